"""A result dataset as tables and figures read it: each measure with its MCSE and footnotes."""

import itertools
import json
import math
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from simstudy.analysis.claim_terms import NO_PROTOCOL
from simstudy.analysis.measure_types import Measure
from simstudy.analysis.measures import MEASURES, VARIABLES, on_demand, variable
from simstudy.analysis.model_measures import MODEL_MEASURES
from simstudy.analysis.results import Position, Results
from simstudy.analysis.statistic import HEAVY
from simstudy.analysis.summary import summary_of
from simstudy.config.names import DisplayNames, as_names
from simstudy.core.arrays import Array, Dataset
from simstudy.core.describe import flatten, hide
from simstudy.core.errors import InputError, unknown
from simstudy.plotting.wording import level_text, metric_name, rounded, rounded_mcse
from simstudy.study.methods.sweeps import Sweeps

MARKS = {
    "c": "conditioned estimator: the bias without the noise of the test rows, so not exactly the "
    "mean estimate minus the mean truth",
    "!": f"heavy tails (Pareto k above {HEAVY}): trust neither this mean nor its MCSE",
    "*": "some replicates gave no value; conditional on those that did",
}
ROOTS = {name: entry.root_of for name, entry in MEASURES.items() if entry.root_of}
"""Measures that are not stored, and the variable of which each is the square root."""
_SPELT_OUT = ("auc", "brier", "calibration_intercept", "calibration_slope", "rmse", "r2")
"""Metrics whose labels are not what a paper calls them."""
SIGNED = [name for name, entry in VARIABLES.items() if entry.kind == "signed"]
SPREADS = [*(name for name, entry in VARIABLES.items() if entry.kind == "positive"), "n_fits"]


def measure_name(measure: str) -> str:
    return variable(measure).label or measure.replace("_", " ")


def _is_path(level: Any) -> bool:
    return isinstance(level, str) and (level[:1] in ("/", "\\") or level[1:3] in (":/", ":\\"))


class MeasureValue(NamedTuple):
    """A measure in one series, with its MCSE and its footnote marks."""

    value: Any  # a number, or a word such as a direction
    mcse: float = math.nan
    marks: str = ""
    resolution: float = math.nan  # stands in for a missing MCSE when rounding
    digits: int | None = None  # decimal places, in place of those that the MCSE warrants

    def _fixed(self, value: float) -> str:
        """Empty unless `digits` applies."""
        if self.digits is None or not abs(value) < 1e9:
            return ""
        return f"{round(value, self.digits) + 0.0:.{self.digits}f}"

    @property
    def number(self) -> str:
        resolution = self.resolution if math.isnan(self.mcse) else self.mcse
        return self._fixed(self.value) or rounded(self.value, resolution)

    @property
    def error(self) -> str:
        usual = "" if isinstance(self.value, str) else rounded_mcse(self.value, self.mcse)
        return usual and (self._fixed(self.mcse) or usual)

    @property
    def doubtful(self) -> bool:
        return bool(self.marks.strip("c"))

    def __str__(self) -> str:
        """As in 0.0298 (0.0012)."""
        if isinstance(self.value, str):
            return self.value
        return f"{self.number} ({self.error})" if self.error else self.number


def footnotes(readings: Iterable[MeasureValue]) -> dict[str, str]:
    """What the marks of these readings mean."""
    used = {mark for reading in readings for mark in reading.marks}
    return {mark: meaning for mark, meaning in MARKS.items() if mark in used}


class View(Results):
    """A result with its display names, and its summaries as `MeasureValue`s."""

    def __init__(self, dataset: Dataset, *, named: bool = True) -> None:
        """Unless `named`, labels are those that claims and commands use."""
        super().__init__(dataset)
        self._stored = self.attribute("config")
        names = as_names(self._stored.get("names") if named else None)
        self.names = DisplayNames(names, bool(self._stored.get("math")))
        self.named = named
        self._values: dict[str, Array] = {}

    @cached_property
    def config(self) -> dict[str, Any]:
        """For display: without secrets and this machine's folders, but for what selects levels."""
        return hide(self._stored, {}) | {"figures": self._stored.get("figures")}

    @cached_property
    def sweeps(self) -> Sweeps:
        return Sweeps(self.config)

    def configured(self, key: str) -> list[Any]:
        """The values of one of the study's keys, over all cells."""
        return self.sweeps.values(key, self.config.get(key))

    def attribute(self, name: str) -> Any:
        """One that is stored as JSON; empty if the result has none."""
        return json.loads(self.dataset.attrs.get(name, "{}"))

    @cached_property
    def measures(self) -> list[str]:
        stored = (str(name) for name, v in self.dataset.items() if "replicate" not in v.dims)
        return list(dict.fromkeys([*stored, *ROOTS, "bias_conditioned"]))

    @cached_property
    def varying(self) -> list[str]:
        return [dim for dim in self.dims if len(self.levels[dim]) > 1]

    @cached_property
    def by_size(self) -> list[str]:
        """The factors that vary, the best for an x axis first."""
        factors = [dim for dim in self.factors if dim in self.varying]
        return sorted(factors, key=lambda dim: (not self.numeric(dim), -len(self.levels[dim])))

    def comparable_factors(self) -> list[str]:
        """The factors whose levels could compete in one panel, those with named levels first."""
        few = [dim for dim in self.by_size if len(self.levels[dim]) <= 8]
        own = [dim for dim in few if dim.partition(".")[0] not in ("distribution", "seed")]
        return sorted(own, key=self.numeric)

    @cached_property
    def compared_factor(self) -> str | None:
        """The factor, such as the learner, whose named levels a study's only protocol assesses."""
        if not self.estimates or self.any_estimand or self.compares or self.method in self.varying:
            return None
        return next((dim for dim in self.comparable_factors() if not self.numeric(dim)), None)

    @cached_property
    def settings_tuned(self) -> list[str]:
        chosen = (str(name) for name in self.dataset if str(name).startswith("chosen_"))
        return [name.removeprefix("chosen_") for name in chosen]

    @cached_property
    def best_bias(self) -> str:
        """The measure that directions and verdicts rest on."""
        return "bias_conditioned" if "bias_conditioned" in self.dataset else "bias"

    @cached_property
    def heavy_tailed(self) -> bool:
        tails = (name for name in self.measures if name.endswith("_pareto_k"))
        return any((self.values(name) > HEAVY).any() for name in tails)

    @cached_property
    def sampled_truth(self) -> bool:
        if self.any_estimand:
            return False
        return bool((self.values("mse") - self.values("mse_corrected") > 0).any())

    @property
    def compares(self) -> bool:
        """Whether estimates and truths are differences between two learners."""
        return "nominal_level" in self.dataset and not self.any_estimand

    def present(self, *measures: str) -> list[str]:
        return list(filter(self.has, measures))

    @cached_property
    def estimates(self) -> bool:
        """False for a study of the fitted models alone, whose series have only a truth."""
        if self.any_estimand or self.has("median_estimate") or self.has("rejection_rate"):
            return True
        succeeded = (self.values("n_failed") < self.values("n_replicates")).any()
        return not (succeeded or self.levels["protocol"] == [NO_PROTOCOL])

    @property
    def usual_measure(self) -> str:
        return "bias" if self.estimates else "mean_truth"

    def has(self, measure: str) -> bool:
        return measure in self.dataset.data_vars and bool(np.isfinite(self.values(measure)).any())

    def numeric(self, dim: str) -> bool:
        return self.dataset[dim].dtype.kind in "fiu"

    def confidence(self, *protocols: str) -> float | None:
        """The nominal coverage of these protocols' intervals, if they have one in common."""
        if self.any_estimand:
            stated = np.unique(self.values("nominal_level")[self.values("n_replicates") > 0])
            return 1 - float(stated[0]) if len(stated) == 1 else None
        parts = self.config.get("protocol", {})
        levels = {parts.get(label, {}).get("confidence") for label in protocols} - {None}
        swept = any(factor.endswith("confidence") for factor in self.factors)
        return levels.pop() if len(levels) == 1 and not swept else None

    def check_dims(self, *dims: str | None) -> None:
        given = [dim for dim in dims if dim is not None]
        for dim in given:
            if dim not in self.dims:
                raise unknown("dimension", dim, self.dims)
            if given.count(dim) > 1:
                raise InputError(f"{dim!r} is given twice. Use each dimension once.")

    def values(self, name: str) -> Array:
        """A variable along all of `dims`."""
        if name not in self._values:
            if name not in self.dataset or name not in self.measures:
                raise unknown("measure", name, self.measures)
            self._values[name] = self.broadcast(name)
        return self._values[name]

    def at(self, name: str, position: Position) -> Any:
        return self.values(name)[self.index(position)]

    def along(self, dim: str | None, at: Position) -> list[dict[str, int]]:
        """The position at each level of `dim`; without one, `at` alone."""
        return list(self.across([dim] if dim else [], at))

    def cell(self, position: Position, dims: Sequence[str]) -> dict[str, Any]:
        return {dim: self.levels[dim][position[dim]] for dim in dims}

    def label(self, position: Position, *dims: str) -> str:
        """Levels as prose; a level that is a word itself needs no dimension's name."""
        shown = {dim: self.shown(dim, position[dim]) for dim in dims}
        return ", ".join(
            level if isinstance(level, str) else f"{self.names.of(dim)} = {level_text(level)}"
            for dim, level in shown.items()
        )

    def shown(self, dim: str, index: int) -> Any:
        """A level's name as prose or, if it is a number without one, that number."""
        level = self.levels[dim][index]
        if isinstance(level, str):
            return self.level_name(dim, level)
        return self.names.of_level(dim, level) or level

    def shown_levels(self, dim: str) -> list[Any]:
        return [self.shown(dim, index) for index in range(len(self.levels[dim]))]

    def level_name(self, dim: str, level: Any) -> str:
        """Files are shown without the folder that they share, which is this machine's."""
        if name := self.names.of_level(dim, level):
            return name
        if self.named and dim == "metric" and level in _SPELT_OUT:
            return metric_name(level)
        if self.named and _is_path(level):
            files = filter(_is_path, (level, *self.levels.get(dim, ())))
            paths = [re.split(r"[/\\]", file) for file in files]
            folders = zip(*(path[:-1] for path in paths), strict=False)
            shared = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, folders)))
            level = "/".join(paths[0][shared:])
        return level_text(level)

    @cached_property
    def unused_names(self) -> list[str]:
        """Keys of `names` that are of nothing here. A setting that is no longer swept is let be."""
        unused = self.names.unused(self.levels, (f"tune.{key}" for key in self.settings_tuned))
        return [key for key in unused if key not in flatten(self.config)]

    def reading(self, measure: str, position: Position) -> MeasureValue:
        """`bias_conditioned` falls back on the plain bias where conditioning is not valid."""
        if measure == "bias_conditioned" and (
            self.best_bias == "bias" or self.at("bias_estimator", position) != "conditioned"
        ):
            measure = "bias"
        entry, lacking = variable(measure), self.at("n_failed", position) > 0
        own_replicates = isinstance(entry, Measure) and entry.needs and measure in self.dataset
        afresh = lacking or measure in ("width", *MODEL_MEASURES) or not self.estimates
        if on_demand(measure) or (own_replicates and afresh):
            series = self.series(position)
            with np.errstate(all="ignore"):
                value, mcse = summary_of(series, measure)
                marks = "!" * (series.tail(measure) > HEAVY) + "*" * bool(series.lacking(measure))
            return MeasureValue(value) if math.isnan(value) else MeasureValue(value, mcse, marks)
        stored = ROOTS.get(measure, measure)
        if isinstance(value := self.at(stored, position), str):
            return MeasureValue(value)
        mcse = self.at(f"{stored}_mcse", position) if f"{stored}_mcse" in self.dataset else math.nan
        value, mcse = float(value), float(mcse)
        if measure in ROOTS and value in (0, math.inf):  # the root may fit in a float even so
            with np.errstate(all="ignore"):
                value, mcse = self.series(position).value_and_mcse(measure)
        elif measure in ROOTS and value > 0:
            value, mcse = math.sqrt(value), mcse / (2 * math.sqrt(value))
        if math.isnan(value) or entry.kind == "count":
            return MeasureValue(value)
        heavy = self.pareto_k(measure, position) > HEAVY
        marks = "".join(itertools.compress(MARKS, (measure == "bias_conditioned", heavy, lacking)))
        resolution = self.at(entry.rounded_by, position) if entry.rounded_by else math.nan
        return MeasureValue(value, mcse, marks, resolution)

    def pareto_k(self, measure: str, position: Position) -> float:
        other = variable(measure).same_tail_as
        averaged = MEASURES[other].stored_as or other if other else measure
        if f"{averaged}_pareto_k" in self.dataset:
            return self.at(f"{averaged}_pareto_k", position)
        return math.nan
