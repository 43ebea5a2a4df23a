"""Splits by time. Rows of one time stay on one side, and sizes count distinct times.

A sample without times is taken in the order of its rows.
"""

from dataclasses import dataclass, replace

import numpy as np

from simstudy.core.arrays import Bools, Ints
from simstudy.core.errors import InputError
from simstudy.core.sample import Problem, Sample, Splits
from simstudy.core.settings import count, flag, fraction, option
from simstudy.core.stream import Stream
from simstudy.metrics.base import Metric
from simstudy.protocols import intervals
from simstudy.protocols.base import Estimate, Interval, Resampling, Workload
from simstudy.protocols.dependent import in_time
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.significance import IN_TIME, WithInference


@dataclass(frozen=True, kw_only=True)
class _InTime(WithInference):
    """`gap` times next to the test rows are not trained on."""

    tests = IN_TIME
    assumes_independent_rows = property(lambda self: self.interval != "serial")

    gap: int = count(0, 0)
    aggregate: str = option("auto", "pooled", "folds")
    interval: str | None = option("serial", "naive", None)
    confidence: float = fraction(0.95)

    def periods(self, times: Ints) -> tuple[Ints, Ints]:
        """The first step (R, S) that each split tests and the one after its last, of (R, 1)."""
        raise NotImplementedError

    def trained(self, step: Ints, start: Ints, stop: Ints) -> Bools:
        """Whether a split that tests from `start` to `stop` trains on the rows at `step`."""
        return step < start - self.gap

    def keeps_order(self, problem: Problem) -> bool:
        return True

    def inner_folds(self, problem: Problem, k: int) -> Resampling:
        return Forward(k, gap=self.gap, aggregate=self.aggregate)

    def workload(self, problem: Problem) -> Workload:
        times = problem.times or problem.n
        start, stop = (ends[0] for ends in self.periods(np.array([[times]])))
        fewest = min(
            int(self.trained(np.arange(times), start[s], stop[s]).sum())
            for s in {0, len(start) // 2, len(start) - 1}
        )
        if fewest < 1 or (stop <= start).any():
            lacking = "train" if (stop > start).all() else "test"
            raise InputError(
                f"{self.label}: {times} {'times' if problem.times else 'rows'} leave nothing to "
                f"{lacking} on in some split. Use fewer or shorter splits or a smaller gap, or "
                "raise n."
            )
        tested = len(start) * int((stop - start).max()) * problem.n // times
        return Workload(len(start), tested, fewest * problem.n // times)

    def plan(self, sample: Sample, stream: Stream) -> Splits:
        alike = sample.times is None  # one replicate's splits then serve all
        step = sample.time_ranks[:1] if alike else sample.time_ranks
        start, stop = (ends[..., None] for ends in self.periods(step.max(-1, keepdims=True) + 1))
        step = step[:, None]
        splits = Splits.from_vectors(
            (start <= step) & (step < stop), self.trained(step, start, stop)
        )
        return splits.repeated(sample.replicates) if alike else splits

    def bounds(self, tested: Predictions, metric: Metric, estimate: Estimate) -> Interval | None:
        if self.interval != "serial":
            return intervals.named(self.interval, tested, metric, estimate.value, self.confidence)
        return in_time(tested, metric, estimate.value, self.confidence, self.aggregate)


@dataclass(frozen=True)
class Forward(_InTime):
    """Train on the past, and test on the next `horizon` times, from each of k origins.

    The last split ends with the sample. Training sets grow, or slide if `window` limits them.
    """

    name = "forward"

    k: int = count(5)
    horizon: int | None = count(None)
    window: int | None = count(None)

    def periods(self, times: Ints) -> tuple[Ints, Ints]:
        horizon = np.full_like(times, self.horizon) if self.horizon else times // (self.k + 1)
        start = times - horizon * np.arange(self.k, 0, -1)
        return start, start + horizon

    def trained(self, step: Ints, start: Ints, stop: Ints) -> Bools:
        past = super().trained(step, start, stop)
        return past & (step >= start - self.gap - self.window) if self.window else past

    def inner_folds(self, problem: Problem, k: int) -> Resampling:
        return Forward(k, window=self.window, gap=self.gap, aggregate=self.aggregate)


@dataclass(frozen=True)
class LastBlock(_InTime):
    """Test on the latest share of the times. Return the model refitted on all, or the tested."""

    name = "last_block"

    test_fraction: float = fraction(0.2)
    refit: bool = flag(True)

    def periods(self, times: Ints) -> tuple[Ints, Ints]:
        return times - np.rint(self.test_fraction * times).astype(np.int64), times


@dataclass(frozen=True)
class BlockedKFold(_InTime):
    """k folds of consecutive times. Each model is trained on both sides of its fold."""

    name = "blocked_kfold"

    k: int = count(5, 2)

    def periods(self, times: Ints) -> tuple[Ints, Ints]:
        fold = np.arange(self.k + 1)
        edges = fold * (times // self.k) + np.minimum(fold, times % self.k)
        return edges[:, :-1], edges[:, 1:]

    def trained(self, step: Ints, start: Ints, stop: Ints) -> Bools:
        return super().trained(step, start, stop) | (step >= stop + self.gap)

    def keeps_order(self, problem: Problem) -> bool:
        return False

    def inner_folds(self, problem: Problem, k: int) -> Resampling:
        return replace(self, k=k, test=None, splits=None)
