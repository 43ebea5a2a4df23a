"""What every kind of study has: a grid of factors, claims, a report, and ways to load and run."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from simstudy.config import factors as grid
from simstudy.config.catalogue import Catalogue
from simstudy.config.cell_interpolation import in_each_cell, settled
from simstudy.config.interpolation import marked
from simstudy.config.names import DisplayNames, as_names
from simstudy.config.overrides import overridden
from simstudy.config.schema import SHARED_KEYS, Config, Schema
from simstudy.core.arrays import Dataset
from simstudy.core.describe import Describer, hide
from simstudy.core.errors import InputError, unknown
from simstudy.core.failures import raising
from simstudy.core.settings import Part, flag, number, option, setting
from simstudy.engine.backends import Backend
from simstudy.engine.plan import Plan
from simstudy.engine.running import Options, run
from simstudy.store.dataset import check_factor_name, coordinate
from simstudy.store.files import user_path


def text(value: Any) -> str:
    return "" if value is None else str(value)


def _listed(value: Any) -> Sequence[Any]:
    if not isinstance(value, list | tuple | None):
        raise ValueError("a list of mappings")
    return () if value is None else value


def check_replicate(replicate: Any) -> None:
    if isinstance(replicate, bool) or not isinstance(replicate, int | np.integer) or replicate < 0:
        raise InputError(f"replicate must be a whole number of at least 0, not {replicate!r}.")


def parsed(default: Any = None) -> Any:
    """A field that `__post_init__` turns from what the user gave into its declared type."""
    return field(default=default)


@dataclass(frozen=True, kw_only=True)
class Specification(Part):
    """A subclass adds `n`, `replicates`, `seed` and its own keys, and parses the factors."""

    schema: ClassVar[Schema]
    _usual_parts: ClassVar[Config] = {}  # the defaults that an override may reach into

    factors: grid.Factors = parsed()
    exclude: list[Mapping[str, Any]] = setting(None, grid.as_rules)
    claims: list[str] = setting(None, grid.as_claims)
    precision: float | None = number(None, 0, strict=True)
    alpha: float = number(0.01, 0, 0.5, strict=True)
    multiplicity: str = option("none", "holm")
    title: str = setting("", text)
    question: str = setting("", text)
    topic: str = setting("", text)
    names: Mapping[str, str] = setting(None, as_names)
    math: bool = flag(False)
    figures: Sequence[Mapping[str, Any]] = setting((), _listed)
    published: Sequence[Mapping[str, Any]] = setting((), _listed)

    def __post_init__(self) -> None:
        if isinstance(vars(self)["n"], list | tuple | range):
            raise InputError(
                "n is one number. To sweep it, write -m n=A,B or, in Python, factors={'n': [A, B]}."
            )
        super().__post_init__()
        vars(self).update(self.schema.numbers.of(vars(self)).settings())

    def _check_grid(self) -> None:
        grid.check_levels(self.factors, self.exclude, " in exclude")
        for name, levels in self.factors.items():
            if name not in self.schema.free_names:
                check_factor_name(name)
            if not name.strip(".") or not name.isprintable():
                raise InputError(f"A factor cannot be called {name!r}. Rename it.")
            for key in (key for level in levels for key in level.settings):
                if not self.schema.may_sweep(key):
                    raise unknown("key to sweep", key, self.schema.cell_keys)
        config = self.config()
        labels = {axis: list(config[axis]) for axis in self.schema.axes}
        heads = (key for key in config if self.schema.is_cell_key(key) or key == "estimand")
        DisplayNames(self.names, self.math).check(self.levels() | labels, heads)

    def plan(self) -> Plan:
        """Its checked cells, for the core to run."""
        raise NotImplementedError

    @classmethod
    def _arguments(cls, config: Mapping[str, Any]) -> Config:
        """The inverse of `config`."""
        plural = {key: name for name, key in cls.schema.aliases.items()}
        return {plural.get(key, key): value for key, value in config.items()}

    def config(self) -> Config:
        names = sorted((spec.name for spec in fields(self)), key=SHARED_KEYS.__contains__)
        return self.schema.singular({name: getattr(self, name) for name in names})

    def beside(self, stored: Mapping[str, Any], metrics: Sequence[str]) -> Config:
        """Its `config`, as it must be to extend a stored study that has these metrics."""
        return self.config()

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
        if "generate" in config and "generate" not in cls.schema.keys:
            raise InputError("A study with the key generate is a Simulation. Use that class.")
        given = cls._usual_parts | cls.schema.singular(config)
        try:
            changed = overridden(given, changes or {}, cls.schema)
            merged, more_secrets = in_each_cell(changed, cls.schema)
            study = cls(**cls._arguments(merged))
        except RecursionError:
            raise InputError("The parts' files use each other. Break the circle.") from None
        study.secrets.update({**(secrets or {}), **more_secrets})
        return study

    @cached_property
    def secrets(self) -> dict[str, str]:
        """Text that must not be stored, and what to store in its place."""
        return {}

    @cached_property
    def yaml_files(self) -> dict[str, Path]:
        """The user's files that it was read from, as `Catalogue.used` has them."""
        return {}

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """Return a copy with some keys changed.

        Parameters
        ----------
        changes : mapping
            New values by their keys on the command line, as in ``{"learner.degree": 9}``.
        """
        study = self.from_config(self.config(), changes, self.secrets)
        study.yaml_files.update(self.yaml_files)
        return study

    def levels(self) -> dict[str, list[Any]]:
        """The labels of each factor's levels, as the dataset has them."""
        return {name: coordinate([lv.label for lv in own]) for name, own in self.factors.items()}

    def _stated(self) -> Config:
        """The keys whose stored value says more than the given one."""
        return {}

    def describe(self) -> Config:
        """The whole configuration as plain data: without secrets, but with the paths of data."""
        factors = {name: grid.plain_levels(name, levels) for name, levels in self.factors.items()}
        stated = self.config() | {"factors": factors} | self._stated()
        return hide(Describer(self.secrets).describe(stated), self.secrets, paths=False)

    @classmethod
    def named(
        cls,
        name: str | os.PathLike[str],
        /,
        *,
        config_dir: str | os.PathLike[str] | None = None,
        **overrides: Any,
    ) -> Self:
        """Make a named study, or the study of a YAML file.

        Parameters
        ----------
        name : str or path-like
            A name from ``simstudy list experiment``, or the path of a file.
        config_dir : str or path-like, optional
            A folder with YAML files of your own, as for ``--config-dir``.
        **overrides
            The command line's keys: ``replicates=500``, ``**{"learner.penalty": 0}``.
        """
        catalogue = Catalogue([user_path(config_dir)] if config_dir else [])
        config = catalogue.study(os.fspath(name))
        for key in sorted({"defaults", "hydra"} & config.keys()):
            raise InputError(
                f"{name} has Hydra's key {key}. Run it from the terminal, or name the file that "
                "--cfg job prints there."
            )
        text_keys = ("title", "question", "topic", "estimand", "names")
        verbatim = [key for key in overrides if key.split(".")[0] in text_keys]
        texts = {key: overrides.pop(key) for key in verbatim}
        with catalogue.in_use():
            study = cls.from_config(*settled(marked(config), marked(overrides) | texts, cls.schema))
        study.yaml_files.update(catalogue.used)
        return study

    def run(
        self,
        out: str | os.PathLike[str] | None = None,
        n_jobs: int | None = None,
        *,
        overwrite: bool = False,
        recompute: str | Iterable[str] = (),
        report: bool = True,
        slides: bool = False,
        fail_fast: bool = False,
        progress: bool = True,
        backend: str = "local",
        address: str | None = None,
        copy_code: bool = False,
    ) -> Dataset:
        """Simulate. No argument here changes a number.

        Parameters
        ----------
        out : str or path-like, optional
            A folder for the result and its report. One that holds part of this study is resumed
            or extended, once stored replicates have been recomputed and found to agree.
        n_jobs : int, optional
            Worker processes. By default one for each core; a short run starts none.
        overwrite : bool, default False
            Replace the results in `out`. Without it, a folder of another study is refused.
        recompute : str or list of str
            Labels of protocols or methods whose stored numbers are to be replaced.
        report : bool, default True
            Write the report, besides the data.
        slides : bool, default False
            Large type in the figures.
        fail_fast : bool, default False
            Stop at the first cell that fails.
        progress : bool, default True
            Show progress on standard error.
        backend : {"local", "dask"}
            Where the workers run.
        address : str, optional
            Of Dask's scheduler. By default a local cluster is started.
        copy_code : bool, default False
            Copy your study file and modules into `out`, as they are, and list them.

        Returns
        -------
        xarray.Dataset
            Every replicate and its summaries, by factor, and by protocol and metric or by method.
        """
        folder = None if out is None else user_path(out)
        where = Backend(backend, n_jobs, address)
        switches = overwrite, report, slides, fail_fast, progress, copy_code
        return run(self.plan(), Options(folder, where, grid.as_list(recompute), *switches))

    def only(self, cell: Mapping[str, Any], replicate: int = 0) -> Self:
        """The study of one cell, in which to look at one replicate."""
        check_replicate(replicate)
        for name in (name for name in cell if name not in self.factors):
            raise unknown("factor", name, self.factors)
        factors = {}
        for name, own in self.factors.items():
            factors[name] = [lv for lv in own if name not in cell or grid.matches(lv, [cell[name]])]
            if len(factors[name]) != 1:
                labels = ", ".join(str(level.label) for level in own)
                raise InputError(f"Choose one level of {name}: {labels}.")
        return self.updated({"factors": factors})

    def _replay(
        self, replicate: int, cell: Mapping[str, Any] | None, method: str | None
    ) -> dict[tuple[str, str], dict[str, float]]:
        job = self.only(cell or {}, replicate).plan().jobs[0]
        if method is not None and method not in job.keys:
            raise unknown(self.schema.axes[0], method, job.keys)
        keys = {label: own for label, own in job.keys.items() if method in (None, label)}
        with raising():
            series = job.cell.compute(keys, range(replicate, replicate + 1)).series
        return {
            (label, metric): {"estimate": np.nan} | {k: v[0].item() for k, v in series[key].items()}
            for label, own in keys.items()
            for metric, key in own.items()
        }
