"""Splits by time. Rows of one time stay on one side, and sizes count distinct times.

A sample without times is taken in the order of its rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from simstudy.core.arrays import Bools, Ints
from simstudy.core.errors import InputError
from simstudy.core.settings import count, flag, fraction, option
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.protocols.base import Comparing, interval_option
from simstudy.protocols.dependent_rows import in_time
from simstudy.protocols.estimators import HeldOut
from simstudy.protocols.intervals import INTERVALS, IntervalMethod
from simstudy.protocols.procedure import Procedure
from simstudy.protocols.schemes import Scheme, Structure, Workload
from simstudy.protocols.significance import IN_TIME


@dataclass(frozen=True, kw_only=True)
class _Periods(Scheme):
    """`gap` times next to the test rows are not trained on."""

    gap: int = 0

    def periods(self, times: Ints) -> tuple[Ints, Ints]:
        """The first step (R, S) that each split tests and the one after its last, of (R, 1)."""
        raise NotImplementedError

    def trained(self, step: Ints, start: Ints, stop: Ints) -> Bools:
        """Whether a split that tests from `start` to `stop` trains on the rows at `step`."""
        return step < start - self.gap

    def respects(self, structure: Structure, problem: Problem) -> bool:
        return structure == "order"

    def inner(self, problem: Problem, k: int) -> Scheme:
        return RollingOrigin(k, gap=self.gap)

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
                f"{times} {'times' if problem.times else 'rows'} leave nothing to "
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
        tested = (start <= step) & (step < stop)
        splits = Splits.from_vectors(tested, self.trained(step, start, stop))
        return splits.repeated(sample.replicates) if alike else splits

    def sentences(self, problem: Problem) -> Iterator[str]:
        yield self.text
        yield "Rows within $g$ times of a test row are not trained on." * bool(self.gap)


@dataclass(frozen=True)
class RollingOrigin(_Periods):
    k: int
    horizon: int | None = None
    window: int | None = None

    text = (
        "The sample ends with $k$ consecutive test periods, each tested on a model of earlier rows "
        "[@tashman2000]."
    )

    def periods(self, times: Ints) -> tuple[Ints, Ints]:
        horizon = np.full_like(times, self.horizon) if self.horizon else times // (self.k + 1)
        start = times - horizon * np.arange(self.k, 0, -1)
        return start, start + horizon

    def trained(self, step: Ints, start: Ints, stop: Ints) -> Bools:
        past = super().trained(step, start, stop)
        return past & (step >= start - self.gap - self.window) if self.window else past

    def inner(self, problem: Problem, k: int) -> Scheme:
        return RollingOrigin(k, window=self.window, gap=self.gap)

    def sentences(self, problem: Problem) -> Iterator[str]:
        yield from super().sentences(problem)
        yield f"Each period has {'$h$' if self.horizon else 'one in $k + 1$ of the'} times."
        yield "A model is trained on at most $w$ times." * bool(self.window)


@dataclass(frozen=True)
class _LatestPeriod(_Periods):
    test_fraction: float

    text = (
        "The latest share $f$ of the times is tested on the model of the earlier ones "
        "[@bergmeir2012]."
    )

    def periods(self, times: Ints) -> tuple[Ints, Ints]:
        return times - np.rint(self.test_fraction * times).astype(np.int64), times


@dataclass(frozen=True)
class TimeBlocks(_Periods):
    k: int

    text = (
        "Each of $k$ folds of consecutive times is tested on the model of the rows on both sides "
        "of it [@bergmeir2012]."
    )

    def periods(self, times: Ints) -> tuple[Ints, Ints]:
        fold = np.arange(self.k + 1)
        edges = fold * (times // self.k) + np.minimum(fold, times % self.k)
        return edges[:, :-1], edges[:, 1:]

    def trained(self, step: Ints, start: Ints, stop: Ints) -> Bools:
        return super().trained(step, start, stop) | (step >= stop + self.gap)

    def respects(self, structure: Structure, problem: Problem) -> bool:
        return False

    def inner(self, problem: Problem, k: int) -> Scheme:
        return replace(self, k=k)


def _serial(aggregate: str) -> tuple[IntervalMethod, ...]:
    bounds = partial(in_time, aggregate)
    text = (
        "The interval allows for serial dependence, by {}, and for one bad period that the sample "
        "lacks."
    )
    cosines = text.format("the equal-weighted cosine estimate of the variance [@lazarus2018]")
    return (
        IntervalMethod(bounds, cosines, lambda metric, paired: metric.has_influence),
        IntervalMethod(bounds, text.format("a jackknife over blocks of time")),
    )


@dataclass(frozen=True, kw_only=True)
class _InTime(Comparing):
    """`gap` times next to the test rows are not trained on."""

    symbols: ClassVar = {"k": "k", "gap": "g", "horizon": "h", "window": "w", "test_fraction": "f"}
    tests = IN_TIME

    gap: int = count(0, 0)
    aggregate: str = option("auto", "pooled", "folds")
    interval: str | None = interval_option("serial", "naive", None)
    confidence: float = fraction(0.95)

    def _on(self, scheme: Scheme) -> Procedure:
        intervals = (INTERVALS | {"serial": _serial(self.aggregate)})[self.interval]
        return Procedure(scheme, HeldOut(self.aggregate), intervals)


@dataclass(frozen=True)
class Forward(_InTime):
    """Train on the past, and test on the next `horizon` times, from each of k origins.

    The last split ends with the sample. Training sets grow, or slide if `window` limits them.
    """

    name = "forward"
    full_name = "forward validation"

    k: int = count(5)
    horizon: int | None = count(None)
    window: int | None = count(None)

    def compose(self) -> Procedure:
        return self._on(RollingOrigin(self.k, self.horizon, self.window, gap=self.gap))


@dataclass(frozen=True)
class LastBlock(_InTime):
    """Test on the latest share of the times. Return the model refitted on all, or the tested."""

    name = "last_block"
    full_name = "last-block validation"

    test_fraction: float = fraction(0.2)
    refit: bool = flag(True)

    def compose(self) -> Procedure:
        return self._on(_LatestPeriod(self.test_fraction, gap=self.gap))


@dataclass(frozen=True)
class BlockedKFold(_InTime):
    """k folds of consecutive times. Each model is trained on both sides of its fold."""

    name = "blocked_kfold"
    full_name = "blocked cross-validation"

    k: int = count(5, 2)

    def compose(self) -> Procedure:
        return self._on(TimeBlocks(self.k, gap=self.gap))
