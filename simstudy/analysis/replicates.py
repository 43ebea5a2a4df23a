"""The replicates of one protocol and metric in one cell, and their errors."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np

from simstudy.analysis.statistic import Statistic
from simstudy.core.arrays import Array, Bools, Floats

_IN_METRIC_UNITS = (
    *("estimate", "truth", "truth_se", "truth_tested", "lower", "upper", "regret"),
    *("estimate_versus", "truth_versus", "se"),
)
_SAFE_EXPONENT = 160
"""Between 2^-160 and 2^160, the fourth powers of values fit in a float with room to spare."""


class Status(IntEnum):
    OK = 0
    FAILED = 1
    UNDEFINED = 2
    NOT_RUN = 3


@dataclass(frozen=True)
class Replicates:
    """`columns` hold a value per replicate. Indexing gives those of the replicates in `ok`."""

    columns: Mapping[str, Array]
    higher_is_better: bool = False
    bounded: bool = False
    conditionable: bool = False
    against: str = "returned"
    only: Bools | None = None
    quantile: Callable[[Floats, float], Statistic] = Statistic.quantile
    nominal_level: float = math.nan  # of the test; in a `Study`, only differences have one
    unit_exponent: int = 0  # the columns are in units of 2 to this power
    any_estimand: bool = False  # whether these are of a `Simulation`

    @property
    def compares(self) -> bool:
        return not (self.any_estimand or math.isnan(self.nominal_level))

    @cached_property
    def ok(self) -> Bools:
        """The replicates in use: those with an estimate, unless `within` has chosen others."""
        return self.columns["status"] == Status.OK.value if self.only is None else self.only

    @property
    def only_truth(self) -> bool:
        """Whether replicates succeed without an estimate, as with `protocol=none`."""
        return bool(self.ok.any() and np.isnan(self["estimate"]).all())

    @cached_property
    def _all_ok(self) -> bool:
        return bool(self.ok.all())

    @cached_property
    def ran(self) -> int:
        return int(np.count_nonzero(self.columns["status"] != Status.NOT_RUN.value))

    @cached_property
    def missing(self) -> int:
        return self.ran - int(np.count_nonzero(self.columns["status"] == Status.OK.value))

    @cached_property
    def exponent(self) -> int:
        """The power of 2 that `rescaled` divides by; 0 for a metric of ordinary size."""
        sizes = (np.abs(self[name]) for name in ("estimate", "truth"))
        exponent = math.frexp(max(s.max(initial=0, where=np.isfinite(s)) for s in sizes))[1]
        return exponent if abs(exponent) > _SAFE_EXPONENT and not self.bounded else 0

    @property
    def rescaled(self) -> Self:
        if not self.exponent:
            return self
        names = (name for name in _IN_METRIC_UNITS if name in self.columns)
        scaled = {name: np.ldexp(self.columns[name], -self.exponent) for name in names}
        return replace(self, columns={**self.columns, **scaled}, unit_exponent=self.exponent)

    def in_own_unit(self, value: float) -> float:
        return float(np.ldexp(value, -self.unit_exponent))

    def within(self, replicates: Bools) -> Self:
        return replace(self, only=replicates)

    def finite(self, name: str) -> Bools:
        """The replicates that have a number in this column, whatever became of their estimate."""
        return np.isfinite(self.columns[name]) if name in self.columns else np.zeros_like(self.ok)

    def __getitem__(self, name: str) -> Floats:
        if name not in self.columns:
            return np.full(np.count_nonzero(self.ok), np.nan)
        return self.columns[name] if self._all_ok else self.columns[name][self.ok]

    @cached_property
    def _other_truths(self) -> Floats:
        """Those of the replicates that are not in use. They count for the average truth."""
        return self.columns["truth"][self.finite("truth") & ~self.ok]

    @cached_property
    def target(self) -> Floats:
        truth = self["truth_tested" if self.against == "tested" else "truth"]
        if self.against != "average":
            return truth
        return np.full_like(truth, Statistic.mean(np.append(truth, self._other_truths)).value)

    @cached_property
    def target_influence(self) -> Floats:
        """Each replicate's part in the Monte Carlo error of the average truth.

        The truth of a replicate that is not in use is added to the part of one that is.
        """
        truths, size = np.append(self["truth"], self._other_truths), len(self.target)
        if not size:
            return self.target
        owners = np.arange(len(truths)) % size
        return np.bincount(owners, truths - self.target[0]).astype(float) * (size / len(truths))

    @cached_property
    def error(self) -> Floats:
        return self["estimate"] - self.target

    @cached_property
    def conditioned(self) -> Floats | None:
        """Differences with the expectation of the error and none of its test noise, where valid."""
        if not self.conditionable or self.missing or self.against == "tested":
            return None
        gap = self["truth_tested"] - self["truth"]
        # If the tested models are as good as the returned one, this would assume the answer.
        differ = np.abs(gap) > 1e-12 * np.abs(self["truth"])
        return gap if np.isfinite(gap).all() and differ.any() else None

    @cached_property
    def plain(self) -> Floats:
        """What the plain bias averages."""
        return self.error - self.target_influence if self.against == "average" else self.error

    @cached_property
    def squared_error(self) -> Floats:
        if self.against != "average":
            return self.error**2
        return self.error**2 - 2 * Statistic.mean(self.error).value * self.target_influence

    def share(self, event: Callable[[Floats, Floats, Floats], Bools]) -> Floats:
        """An event of (lower, target, upper); it fails where the interval is withheld."""
        if np.isnan(self["lower"]).all():
            return self["lower"]
        return event(self["lower"], self.target, self["upper"]).astype(float)
