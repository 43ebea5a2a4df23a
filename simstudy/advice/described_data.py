"""A problem known only from a description, and the distribution that fits it."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Self

import numpy as np

from simstudy.advice.scenarios import LARGEST_N, Scenario, StandInFamily
from simstudy.advice.signal_matching import true_score
from simstudy.config.build import as_part
from simstudy.core.errors import InputError
from simstudy.core.settings import Part, count, number
from simstudy.data.sample import Problem, Sample
from simstudy.distributions import Distribution, Linear, TwoGaussians
from simstudy.evaluation.recipes import part_from
from simstudy.learners.grid import Grid
from simstudy.tables import Reading, table_from_arrays
from simstudy.targets import Classes, Numbers

_SIGNALS = (0, 0.25, 0.5, 0.75, 1, 1.3, 1.6, 2, 2.5, 3, 4, 5, 7, 10, 20)
_MEASURES = ("auc", "accuracy", "r2")


@dataclass(frozen=True)
class DescribedData(Part):
    """One of `auc`, `accuracy` and `r2` says how well the fitted model is expected to do."""

    n: int | None = count(None, 10)
    features: int | None = count(None)
    events: int | None = count(None)
    prevalence: float | None = number(None, 0, 1, strict=True)
    auc: float | None = number(None, 0.5, 1, strict=True)
    accuracy: float | None = number(None, 0, 1, strict=True)
    r2: float | None = number(None, 0, 1, strict=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        expected = [name for name in _MEASURES if getattr(self, name) is not None]
        if self.n is None or self.features is None or len(expected) != 1:
            raise InputError(
                "Give a table (data=FILE target=COLUMN), or describe one with n, features and one "
                "of auc, accuracy and r2, as in: n=150 features=8 events=25 auc=0.75."
            )
        if self.events and self.prevalence:
            raise InputError("events and prevalence say the same thing. Keep one.")
        if self.r2 and (self.events or self.prevalence):
            raise InputError("r2 describes a numeric target, which has no events. Give auc.")
        if self.events and self.events >= self.n:
            raise InputError(f"events = {self.events} must be fewer than n = {self.n}.")
        if self.accuracy and self.accuracy <= (majority := max(self.prior, 1 - self.prior)):
            raise InputError(
                f"accuracy = {self.accuracy:g} is no better than always naming the larger class "
                f"({majority:.3g}). Give a higher one, or auc."
            )

    @property
    def problem(self) -> Problem:
        assert self.n is not None
        assert self.features is not None
        return Problem(self.n, self.features, Numbers() if self.r2 else Classes())

    @property
    def prior(self) -> float:
        return self.events / self.problem.n if self.events else self.prevalence or 0.5

    @property
    def measure(self) -> str:
        return next(name for name in _MEASURES if getattr(self, name) is not None)

    def __str__(self) -> str:
        target = "a numeric target of variance 1" if self.r2 else f"prevalence {self.prior:.3g}"
        return (
            f"Described: {self.n:,} rows, {self.features:,} features, {target}, and an expected "
            f"{self.measure} of {getattr(self, self.measure):g}."
        )

    def distribution(self, signal: float) -> Distribution:
        """With this ratio of the signal to the noise."""
        dim = self.problem.features
        if not self.r2:
            return TwoGaussians(dim=dim, separation=signal, prior=self.prior)
        noise = (1 + signal**2) ** -0.5
        return Linear(dim=dim, signal=signal * noise, noise=noise)

    def signal(self, grid: Grid, n: int, seed: int) -> float:
        """The signal at which the learner, trained on n rows, does as well as expected."""
        wanted: float = getattr(self, self.measure)
        metric = as_part("metric", self.measure)

        @cache
        def reached(signal: float) -> float:
            return true_score(self.distribution(signal), grid, metric, n, seed)

        above = bisect_left(_SIGNALS, wanted, key=reached)
        if above == len(_SIGNALS):
            raise InputError(
                f"With {n:,} rows and {self.features:,} features this learner reaches at most "
                f"{self.measure} = {reached(_SIGNALS[-1]):.2f}, however strong the signal. Expect "
                "less, or change n, features or the learner."
            )
        around = _SIGNALS[max(above - 1, 0) : above + 1]
        return float(np.interp(wanted, [reached(signal) for signal in around], around))


DESCRIPTION_KEYS = tuple(field.name for field in fields(DescribedData))


@dataclass(frozen=True)
class DescribedScenario(Scenario):
    """Its table has the rows and class sizes by which `evaluate` would choose a protocol."""

    description: DescribedData

    @classmethod
    def of(cls, keys: Mapping[str, Any], seed: int) -> Self:
        own = part_from(DescribedData, keys)
        known = own.problem
        row = np.arange(min(known.n, 100_000), dtype=float)
        y, reading, rarest = row / 3, Reading(task="regression"), 1.0
        if known.classes:
            events = np.clip(round(own.prior * len(row)), 2, len(row) - 2)
            y, reading, rarest = (row < events) * 1, Reading(), min(own.prior, 1 - own.prior)
        table = table_from_arrays(np.sin(row)[:, None], y, reading)
        return cls(table, known, known.n, seed, rarest, str(own), own.settings(), None, (), own)

    def example(self) -> Sample:
        return self.description.distribution(1.0).example(min(self.n, LARGEST_N))

    def source(self, grid: Grid, n: int) -> StandInFamily:
        signal = self.description.signal(grid, n, self.seed)
        trend = "The trend is linear, and the noise is normal."
        assumptions = [
            "The rows are independent, and new ones come from the same source.",
            "The features are independent and normal, and all matter equally.",
            "The classes differ in their means alone." if self.known.classes else trend,
        ]
        return StandInFamily(lambda by: self.description.distribution(by * signal), assumptions)
