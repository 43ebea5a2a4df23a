"""A study's specification: its keys, parsed and checked once."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from simstudy.config import factors as grid
from simstudy.config.build import as_part
from simstudy.config.catalogue import KEYED_GROUPS, PART_GROUPS
from simstudy.config.cell_interpolation import in_each_cell
from simstudy.config.cells import (
    StudyJob,
    as_rival,
    as_tune,
    checked_cells,
    parts,
    tuning_metrics,
)
from simstudy.config.factors import ALIASES, Level
from simstudy.config.names import DisplayNames, as_names
from simstudy.config.overrides import CELL_KEYS, Config, Counts, overridden
from simstudy.core.describe import Describer, hide
from simstudy.core.errors import InputError, unknown
from simstudy.core.settings import Part, flag, number, option, setting
from simstudy.distributions import Distribution
from simstudy.learners import Learner
from simstudy.learners.grid import Tune
from simstudy.learners.steps import Step
from simstudy.metrics import Metric
from simstudy.protocols import Protocol
from simstudy.store.dataset import check_factor_name, coordinate

_FIELDS = {key: name for name, key in ALIASES.items()}
_TUNING = {"tune", "versus"}


def _text(value: Any) -> str:
    return "" if value is None else str(value)


def _listed(value: Any) -> Sequence[Any]:
    if not isinstance(value, list | tuple | None):
        raise ValueError("a list of mappings")
    return () if value is None else value


def _built(key: str, value: Any) -> Any:
    if grid.has_cases(value):
        return value
    if key in KEYED_GROUPS:
        return parts(key, value) or parts(key, "none" if key == "protocol" else None)
    if key in PART_GROUPS:
        return as_part(key, value)
    if key == "versus":
        return as_rival(value)
    return as_tune(value) if key == "tune" else value


def _parsed(default: Any = None) -> Any:
    """A field that `__post_init__` turns from what the user gave into its declared type."""
    return field(default=default)


@dataclass(frozen=True)
class Design(Part):
    """The fields hold parsed values. `Study` documents what may be given for each."""

    distribution: Distribution = _parsed("linear")
    learner: Learner = _parsed()
    protocols: Mapping[str, Protocol] = _parsed(("resubstitution", "holdout", "kfold", "loo"))
    n: int = Counts.n
    replicates: int = Counts.replicates
    _: KW_ONLY
    metrics: Mapping[str, Metric] = _parsed()
    steps: Mapping[str, Step] = _parsed()
    tune: Tune = _parsed()
    tune_metric: Any = None  # these three are parsed in each cell, since they depend on its parts
    tune_rule: Any = None
    test: Any = None
    versus: Mapping[str, Any] | None = _parsed()
    factors: grid.Factors = _parsed()
    exclude: list[Mapping[str, Any]] = setting(None, grid.as_rules)
    claims: list[str] = setting(None, grid.as_claims)
    seed: int = Counts.seed
    truth_samples: int = Counts.truth_samples
    precision: float | None = number(None, 0, strict=True)
    alpha: float = number(0.01, 0, 0.5, strict=True)
    multiplicity: str = option("none", "holm")
    against: str = option("returned", "average", "tested")
    conditioned: bool = flag(True)
    title: str = setting("", _text)
    question: str = setting("", _text)
    topic: str = setting("", _text)
    names: Mapping[str, str] = setting(None, as_names)
    math: bool = flag(False)
    figures: Sequence[Mapping[str, Any]] = setting((), _listed)
    published: Sequence[Mapping[str, Any]] = setting((), _listed)

    def __post_init__(self) -> None:
        if isinstance(self.n, list | tuple | range):
            raise InputError(
                "n is one number. To sweep it, write -m n=A,B or, in Python, factors={'n': [A, B]}."
            )
        super().__post_init__()
        vars(self).update(Counts.of(vars(self)).settings())
        factors = grid.as_factors(self.factors)
        given = self.config() | grid.swept_parts(factors)
        keys = ("distribution", *KEYED_GROUPS, "tune", "versus")
        built = {key: _built(key, given[key]) for key in keys}
        estimable = [metric.estimable for metric in built["metric"].values()]
        if estimable and not any(estimable) and tuple(built["protocol"]) == Design.protocols:
            built["protocol"] = parts("protocol", "none")  # the usual ones would have nothing to do
        learner = given["learner"]
        if learner is None or (isinstance(learner, Mapping) and learner.get("use", "") is None):
            sizes = (lv.settings.get("n") for levels in factors.values() for lv in levels)
            n = next((size for size in sizes if isinstance(size, int)), self.n)
            usual = built["distribution"].problem(n).target.learner
            learner = {**(learner or {}), "use": usual}
        built["learner"] = as_part("learner", learner)
        built["factors"] = {
            name: [
                Level(lv.label, {k: _built(k, v) for k, v in lv.settings.items()}) for lv in levels
            ]
            for name, levels in factors.items()
        }
        vars(self).update({_FIELDS.get(key, key): value for key, value in built.items()})
        grid.check_exclusions(self.factors, self.exclude)
        for name, levels in self.factors.items():
            check_factor_name(name)
            if not name.strip(".") or not name.isprintable():
                raise InputError(f"A factor cannot be called {name!r}. Rename it.")
            for key in (key for level in levels for key in level.settings):
                if key.partition(".")[0] not in CELL_KEYS:
                    raise unknown("key to sweep", key, CELL_KEYS)
        labels = {"protocol": list(self.protocols), "metric": list(self.metrics)}
        DisplayNames(self.names, self.math).check(self.levels() | labels, CELL_KEYS)

    @classmethod
    def from_config(
        cls,
        config: Mapping[str, Any],
        changes: Mapping[str, Any] | None = None,
        secrets: Mapping[str, str] | None = None,
    ) -> Self:
        """Make a study from the keys of its YAML file.

        Parameters
        ----------
        config : mapping
            The keys, such as `describe` returns.
        changes : mapping, optional
            Overrides, as for `updated`.
        secrets : mapping of str to str, optional
            Text that must not be stored, and what to store in its place.
        """
        defaults: Config = {"distribution": cls.distribution, "protocol": cls.protocols}
        if not {"protocol", "protocols"}.isdisjoint(config):
            del defaults["protocol"]
        try:
            merged, more_secrets = in_each_cell(overridden(defaults | dict(config), changes or {}))
            design = cls(**{_FIELDS.get(key, key): value for key, value in merged.items()})
        except RecursionError:
            raise InputError("The parts' files use each other. Break the circle.") from None
        design.secrets.update({**(secrets or {}), **more_secrets})
        return design

    @cached_property
    def secrets(self) -> dict[str, str]:
        """Text that must not be stored, and what to store in its place."""
        return {}

    @cached_property
    def yaml_files(self) -> dict[str, Path]:
        """The user's files that it was read from, as `Catalogue.used` has them."""
        return {}

    def config(self) -> Config:
        return {ALIASES.get(f.name, f.name): getattr(self, f.name) for f in fields(self)}

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """Return a copy with some keys changed.

        Parameters
        ----------
        changes : mapping
            New values by their keys on the command line, as in ``{"learner.degree": 9}``.
        """
        design = self.from_config(self.config(), changes, self.secrets)
        design.yaml_files.update(self.yaml_files)
        return design

    def cells(self) -> list[StudyJob]:
        return self._cells

    @cached_property
    def _cells(self) -> list[StudyJob]:
        return list(checked_cells(self.config()))

    def _stated_tune_metric(self) -> Any:
        """`tune_metric`, or the label of the default that chooses; a list if cells differ."""
        swept = {k.partition(".")[0] for f in self.factors.values() for v in f for k in v.settings}
        if self.tune_metric is not None or not (self.tune or self.versus or swept & _TUNING):
            return self.tune_metric
        tuned = [checked.cell for checked in self.cells() if checked.cell.tuned]
        labels = list(
            dict.fromkeys(
                label
                for cell in tuned
                for label, metric in tuning_metrics(self.metrics, cell.problem.target).items()
                if metric.for_target(cell.problem.target) == cell.tune_metric
            )
        )
        labels.sort(key=lambda label: (label not in self.metrics, label == "zero_one"))
        return labels if len(labels) > 1 else next(iter(labels), None)

    def levels(self) -> dict[str, list[Any]]:
        """The labels of each factor's levels, as the dataset has them."""
        return {name: coordinate([lv.label for lv in own]) for name, own in self.factors.items()}

    def describe(self) -> Config:
        """The whole configuration as plain data: without secrets, but with the paths of data."""
        factors = {name: grid.plain_levels(name, levels) for name, levels in self.factors.items()}
        stated = {"factors": factors, "tune_metric": self._stated_tune_metric()}
        return hide(
            Describer(self.secrets).describe(self.config() | stated), self.secrets, paths=False
        )
