"""Training error, and one or many random splits."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError
from simstudy.core.settings import count, flag, fraction, option
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem
from simstudy.data.splits import Splits
from simstudy.metrics.base import Metric
from simstudy.protocols.base import Comparing, Protocol, interval_option
from simstudy.protocols.estimators import HeldOut, TrainingError
from simstudy.protocols.intervals import INTERVALS, IntervalMethod, normal
from simstudy.protocols.outcome import Estimate, Interval
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.procedure import Procedure
from simstudy.protocols.random_schemes import RandomHoldouts, Shuffled
from simstudy.protocols.schemes import AllRows, Workload
from simstudy.protocols.significance import ON_ONE_SPLIT
from simstudy.protocols.validator import Validator

_MOST_HALVINGS = 1000
_CONSERVATIVE = "The interval is the conservative normal one, from $M$ random halvings of the rows."


@dataclass(frozen=True)
class Resubstitution(Protocol):
    """Training error: test the model on the rows that it was fitted to."""

    name = full_name = "resubstitution"

    def compose(self) -> Procedure:
        return Procedure(AllRows(), TrainingError())


@dataclass(frozen=True)
class Holdout(Shuffled, Comparing):
    """Test on a random share of the rows. Return the model refitted on all, or the tested one."""

    name = "holdout"
    full_name = "the holdout method"
    symbols: ClassVar = {"test_fraction": "f"}
    tests = ON_ONE_SPLIT

    test_fraction: float = fraction(0.2)
    refit: bool = flag(True)
    confidence: float = fraction(0.95)
    _: KW_ONLY
    interval: str | None = interval_option("wilson", "calibrated", None)

    def compose(self) -> Procedure:
        scheme = RandomHoldouts(self.test_fraction, **self.dealing)
        return Procedure(scheme, HeldOut(), INTERVALS[self.interval])


@dataclass(frozen=True)
class _WithHalves(RandomHoldouts):
    """Also splits each of two disjoint halves of the rows, with test sets of the usual size."""

    halvings: int = 1
    aggregate: str = "auto"

    def workload(self, problem: Problem) -> Workload:
        work = super().workload(problem)
        rows = problem.n // 2 - (problem.n - work.training_rows)
        if not self.ignores_data or rows < 1:
            raise InputError(
                "conservative_z splits each half of the rows plainly. Use a test_fraction well "
                "below 0.5, and neither stratified nor grouped."
            )
        return work._replace(training_rows=rows)

    def _on_halves(self, validator: Validator, stream: Stream) -> Predictions:
        replicates, n = validator.sample.y.shape
        halves = stream.permutations(n)[:, : n // 2 * 2].reshape(replicates, 2, 1, -1)
        shuffles = stream.child("splits").permutations(2, self.repeats, n // 2)
        rows = np.take_along_axis(halves, shuffles, -1).reshape(replicates, -1, n // 2)
        test, train = np.split(rows, [round(self.test_fraction * n)], -1)
        counts = np.zeros((*rows.shape[:2], n), np.uint16)
        np.put_along_axis(counts, train, 1, -1)
        splits = Splits(n, test, np.ones((1, *test.shape[1:])), counts)
        return validator.without_truth().test(splits).regroup(self.repeats)

    def gaps(
        self, validator: Validator, tested: Predictions, stream: Stream
    ) -> dict[str, tuple[Floats, ...]]:
        """By metric, the difference between the two halves' estimates in each halving."""
        found: dict[str, tuple[Floats, ...]] = dict.fromkeys(validator.metrics, ())
        for halving in range(self.halvings):
            halves = self._on_halves(validator, stream.child("halving", halving))
            for label, metric in validator.metrics.items():
                first, second = halves.score(metric, self.aggregate).reshape(-1, 2).T
                found[label] += (first - second,)
        return found


def _conservative(
    tested: Predictions, metric: Metric, estimate: Estimate, level: float
) -> Interval:
    gaps = estimate.further_scores
    return normal(estimate.value, np.sqrt(sum(gap**2 / (2 * len(gaps)) for gap in gaps)), level)


@dataclass(frozen=True)
class RandomSplits(Shuffled, Comparing):
    """The mean of repeated holdouts, with one of Nadeau and Bengio's intervals."""

    name = "random_splits"
    full_name = "repeated random splits"
    symbols: ClassVar = {"repeats": "J", "test_fraction": "f", "halvings": "M"}

    repeats: int = count(15, 2)
    test_fraction: float = fraction(0.2)
    interval: str | None = interval_option("corrected_t", "conservative_z", "calibrated", None)
    halvings: int = count(10, maximum=_MOST_HALVINGS)
    aggregate: str = option("auto", "pooled", "folds")
    confidence: float = fraction(0.95)

    def compose(self) -> Procedure:
        scheme = RandomHoldouts(self.test_fraction, self.repeats, **self.dealing)
        estimator = HeldOut(self.aggregate)
        if self.interval == "conservative_z":
            own = _WithHalves(**vars(scheme), halvings=self.halvings, aggregate=self.aggregate)
            interval = IntervalMethod(_conservative, _CONSERVATIVE, further=own.gaps)
            return Procedure(own, estimator, [interval])
        if self.halvings != RandomSplits.halvings:
            raise InputError(
                "random_splits: halvings does nothing without interval=conservative_z."
            )
        return Procedure(scheme, estimator, INTERVALS[self.interval])
