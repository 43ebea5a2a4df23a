"""Cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from simstudy.core.arrays import Floats, Ints
from simstudy.core.errors import InputError
from simstudy.core.settings import count, fraction, option
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.metrics.base import Metric
from simstudy.metrics.ranking import AUC
from simstudy.protocols.base import Comparing, Protocol, interval_option
from simstudy.protocols.estimators import ErrorEstimator, HeldOut
from simstudy.protocols.intervals import INTERVALS, t_intervals
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.procedure import Procedure
from simstudy.protocols.random_schemes import Folds, Shuffled
from simstudy.protocols.schemes import Scheme, Workload
from simstudy.protocols.significance import ON_FIVE_BY_TWO
from simstudy.protocols.standard_errors import five_by_two_error
from simstudy.protocols.validator import Validator
from simstudy.targets import Target


@dataclass(frozen=True)
class KFold(Shuffled, Comparing):
    """k-fold cross-validation, `repeats` times over."""

    name = "kfold"
    full_name = "k-fold cross-validation"
    symbols: ClassVar = {"k": "k", "repeats": "R"}

    k: int = count(10, 2)
    repeats: int = count(1)
    aggregate: str = option("auto", "pooled", "folds")
    interval: str | None = interval_option(*INTERVALS)
    confidence: float = fraction(0.95)

    def compose(self) -> Procedure:
        scheme = Folds(self.k, self.repeats, **self.dealing)
        return Procedure(scheme, HeldOut(self.aggregate), INTERVALS[self.interval])


class _FiveByTwoFolds(Folds):
    text = "Two-fold cross-validation is repeated five times [@dietterich1998]."

    def sentences(self, problem: Problem) -> Iterator[str]:
        return (text for text in super().sentences(problem) if "$R$" not in text)


@dataclass(frozen=True)
class FiveByTwo(Shuffled, Comparing):
    """Dietterich's five repeats of two folds, with his t test or Alpaydin's F test."""

    name = "five_by_two"
    full_name = "5×2 cross-validation"
    tests = ON_FIVE_BY_TWO

    confidence: float = fraction(0.95)

    def compose(self) -> Procedure:
        intervals = t_intervals(
            five_by_two_error,
            "The interval is Student's on five degrees of freedom, from the mean variance of a "
            "repeat's two scores",
        )
        return Procedure(_FiveByTwoFolds(2, 5, **self.dealing), HeldOut(), intervals)


class EachRow(Scheme):
    text = "Each row is tested on the model fitted to all the others [@lachenbruch1968]."
    ignores_data = True

    def workload(self, problem: Problem) -> Workload:
        return Workload(problem.n, problem.n, problem.n - 1, leaves_one_out=True)

    def plan(self, sample: Sample, stream: Stream) -> Splits:
        rows = np.broadcast_to(np.arange(sample.n)[:, None], (sample.replicates, sample.n, 1))
        return Splits.holding_out(sample.n, rows)


@dataclass(frozen=True)
class LeaveOneOut(Comparing):
    """Test each row on the model fitted to all the others."""

    name = "loo"
    full_name = "leave-one-out cross-validation"

    aggregate: str = option("auto", "pooled", "folds")
    interval: str | None = interval_option("naive", "wilson", "calibrated", None)
    confidence: float = fraction(0.95)

    def compose(self) -> Procedure:
        return Procedure(EachRow(), HeldOut(self.aggregate), INTERVALS[self.interval])


@dataclass(frozen=True)
class _Pairs(Scheme):
    pairs: int | None

    def workload(self, problem: Problem) -> Workload:
        pairs = self.pairs or problem.n**2 // 4
        if problem.classes != 2:
            raise InputError("it estimates the AUC of two classes. Use another protocol.")
        if problem.n < 3:
            raise InputError("it needs at least 3 rows. Raise n.")
        return Workload(pairs, 2 * pairs, problem.n - 2)

    def plan(self, sample: Sample, stream: Stream) -> Splits:
        by_class = np.argsort(sample.y, axis=-1, kind="stable")
        positives = sample.y.sum(-1, keepdims=True).astype(np.int64)
        negatives = sample.n - positives
        total = positives * negatives
        if self.pairs:
            pair = (stream.uniform(self.pairs) * total).astype(np.int64)
        else:
            most = max(int(total.max()), 1)
            pair = np.broadcast_to(np.arange(most), (len(total), most))
        real = pair < total
        positive, negative = np.divmod(np.where(real, pair, 0), np.maximum(negatives, 1))
        places = np.stack([negative, np.minimum(negatives + positive, sample.n - 1)], -1)
        test = np.take_along_axis(by_class[:, None], places, -1)
        return Splits(sample.n, test, np.repeat(real[..., None], 2, -1).astype(float))

    def sentences(self, problem: Problem) -> Iterator[str]:
        which = "Random pairs" if self.pairs else "All pairs"
        yield f"{which} of a positive and a negative row are held out in turn [@airola2011]."


class _RankedPairs(ErrorEstimator):
    expected_bias = "unbiased"

    def check(self, metrics: list[Metric], *, choosing: bool) -> None:
        if not choosing and not any(metric.pairwise for metric in metrics):
            raise InputError(
                "it estimates AUC alone, of two classes. Add auc to metric, or use another "
                "protocol."
            )

    def chooses_by(self, target: Target) -> Metric:
        return AUC()

    def predict(self, validator: Validator, scheme: Scheme, stream: Stream) -> Predictions:
        splits = scheme.plan(validator.sample, stream)
        return replace(validator, tune_metric=AUC()).test(splits, splits.weight[..., 0].sum(1))

    def score(self, validator: Validator, tested: Predictions, metric: Metric) -> Floats:
        # Pairs are half positive, whatever the prevalence, so they say nothing of other measures.
        scores = tested.score(metric, "folds")
        return scores if metric.pairwise else np.full_like(scores, np.nan)

    def winner(self, validator: Validator, tested: Predictions) -> Ints:
        return super().winner(replace(validator, tune_metric=AUC()), tested)  # nothing else can

    def sentence(self, metric: Metric, work: Workload) -> str:
        return "The estimate is the share of them that are ranked rightly." * metric.pairwise


@dataclass(frozen=True)
class LeavePairOut(Protocol):
    """AUC from every pair of a positive and a negative, or from so many random `pairs`."""

    name = "leave_pair_out"
    full_name = "leave-pair-out cross-validation"

    pairs: int | None = count(None)

    def compose(self) -> Procedure:
        return Procedure(_Pairs(self.pairs), _RankedPairs())
