"""Bootstrap bias correction of a tuned score."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar

import numpy as np

from simstudy.core.arrays import Floats, ratio
from simstudy.core.settings import count, fraction
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem
from simstudy.data.splits import Splits
from simstudy.metrics.base import Metric
from simstudy.protocols.base import Protocol, interval_option
from simstudy.protocols.bootstrap import resample_counts
from simstudy.protocols.calibrated import calibrated
from simstudy.protocols.estimators import HeldOut
from simstudy.protocols.intervals import CALIBRATED_TEXT, IntervalMethod
from simstudy.protocols.outcome import Estimate, Interval, Outcome
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.procedure import Procedure, Tuning
from simstudy.protocols.random_schemes import Folds, Shuffled
from simstudy.protocols.schemes import Workload
from simstudy.protocols.validator import Validator


class _OutOfResampleScore(HeldOut):
    takes_weights = has_fold_spread = False

    def sentence(self, metric: Metric, work: Workload) -> str:
        return (
            "Every candidate's out-of-fold predictions are resampled $B$ times. Each resample "
            "picks a winner, which its omitted rows score; the estimate is the mean of those "
            "scores [@tsamardinos2018]."
        )


@dataclass(frozen=True)
class _InEachResample(Tuning):
    nests = True

    resamples: int
    grouped: bool

    def workload(self, procedure: Procedure, problem: Problem) -> Workload:
        work = procedure.scheme.workload(problem)
        return work._replace(predictions=self.resamples * problem.n // 2)

    def _counts(self, validator: Validator, splits: Splits, stream: Stream) -> Floats:
        """(R, resamples, tested rows): how often a resample has each, drawn by group if grouped."""
        assert splits.test is not None
        sample, units = validator.sample, splits.test.reshape(len(splits.test), -1)
        if not self.grouped:
            counts = resample_counts(stream, self.resamples, sample.n)
            return np.take_along_axis(counts, units[:, None], -1).astype(float)
        assert sample.groups is not None
        drawn = []
        for r, groups in enumerate(sample.groups):
            names, codes = np.unique(groups, return_inverse=True)
            counts = resample_counts(stream.take(slice(r, r + 1)), self.resamples, len(names))
            drawn.append(counts[0][:, codes[units[r]]])
        return np.array(drawn, float)

    def run(self, procedure: Procedure, validator: Validator, stream: Stream) -> Outcome:
        tested = procedure.predict(validator, stream)
        pool = tested.flat()
        counts = self._counts(validator, tested.splits, stream.child("resamples"))[:, :, None]
        winners, choice = np.zeros(counts.shape[:2], np.int64), np.zeros(len(counts), np.int64)
        if validator.candidates > 1:
            winners = validator.choose(pool.by_split(validator.tune_metric, counts * pool.weight))
            choice = validator.choose(pool.by_split(validator.tune_metric)[:, 0])
        failed = np.repeat(pool.failed, self.resamples, 1)
        won = replace(pool, failed=failed, truth={}, models=None).pick(winners)
        tested, estimates = tested.pick(choice[:, None]), {}
        for label, metric in validator.metrics.items():
            scores = won.by_split(metric, (counts == 0) * pool.weight)[..., 0]
            defined, truth = np.isfinite(scores).sum(1), tested.truth.get(label)
            estimates[label] = Estimate(
                ratio(np.nansum(np.sort(scores), 1), defined),
                skipped=self.resamples - defined,
                tested_truth=None if truth is None else truth.mean((1, 2)),
                further_scores=(scores,),
            )
        return Outcome(estimates, choice, tested)

    def sentences(self, procedure: Procedure, problem: Problem) -> Iterator[str]:
        yield "The winner of the $k$ folds is returned."


def _percentiles(tested: Predictions, metric: Metric, estimate: Estimate, level: float) -> Interval:
    scores, tail = np.sort(estimate.further_scores[0]), (1 - level) / 2
    last = np.maximum(np.isfinite(scores).sum(1) - 1, 0)
    ends = np.rint(np.outer(last, [tail, 1 - tail])).astype(int)
    low, high = np.take_along_axis(scores, ends, 1).T
    return low, high


def _calibrated(tested: Predictions, metric: Metric, estimate: Estimate, level: float) -> Interval:
    return calibrated(tested, metric, estimate.value, level, [estimate.value])


_INTERVALS = {
    "percentile": IntervalMethod(_percentiles, "The interval is of those scores' percentiles."),
    "calibrated": IntervalMethod(_calibrated, CALIBRATED_TEXT),
}


@dataclass(frozen=True)
class BBC(Shuffled, Protocol):
    """Bootstrap bias correction of a tuned CV score (Tsamardinos et al.), without new fits.

    Each resample of the out-of-fold predictions picks a winner, which its left-out rows then score.
    """

    name = "bbc"
    full_name = "bootstrap bias-corrected cross-validation"
    symbols: ClassVar = {"k": "k", "resamples": "B"}

    k: int = count(10, 2)
    resamples: int = count(200)
    confidence: float = fraction(0.95)
    _: KW_ONLY
    interval: str = interval_option(*_INTERVALS)

    def compose(self) -> Procedure:
        scheme = Folds(self.k, **self.dealing)
        tuning = _InEachResample(self.resamples, self.grouped)
        return Procedure(scheme, _OutOfResampleScore(), [_INTERVALS[self.interval]], tuning=tuning)
