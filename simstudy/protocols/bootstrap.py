"""Estimates from resamples of the rows."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar

import numpy as np

from simstudy.core.arrays import Array, Floats, ratio, weighted_mean
from simstudy.core.settings import count, fraction
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.metrics.base import Metric
from simstudy.protocols.base import Protocol, interval_option
from simstudy.protocols.calibrated import calibrated
from simstudy.protocols.estimators import ErrorEstimator
from simstudy.protocols.intervals import CALIBRATED_TEXT, IntervalMethod
from simstudy.protocols.outcome import Estimate, Interval
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.procedure import Procedure
from simstudy.protocols.schemes import Scheme, Workload
from simstudy.protocols.validator import Validator

_RESAMPLES_FOR_SPREAD = 50


def resample_counts(stream: Stream, resamples: int, n: int) -> Array:
    """(R, resamples, n): how often each row is drawn in n draws with replacement."""
    rows = stream.integers(n, resamples, n)
    rows += np.arange(0, rows.size, n).reshape(*rows.shape[:2], 1)
    return np.bincount(rows.ravel(), minlength=rows.size).reshape(rows.shape).astype(np.uint16)


def blend_632(apparent: Floats, left_out: Floats) -> Floats:
    return 0.368 * apparent + 0.632 * left_out


def blend_632_plus(apparent: Floats, left_out: Floats, no_information: Floats) -> Floats:
    """Efron and Tibshirani's .632+, for a loss."""
    excess = np.minimum(left_out, no_information) - apparent
    overfit = np.where(excess > 0, ratio(excess, no_information - apparent), 0)
    return blend_632(apparent, left_out) + excess * 0.368 * 0.632 * overfit / (1 - 0.368 * overfit)


def _left_out(tested: Predictions) -> Predictions:
    """With each resample tested only on the rows that it lacks."""
    return replace(tested, weight=tested.weight * (tested.splits.counts == 0)[:, :, None])


def _left_out_score(tested: Predictions, metric: Metric) -> Floats:
    if not metric.per_row:
        return tested.score(metric, "folds")
    times = tested.weight.sum(1)
    by_row = (tested.losses(metric) * tested.weight).sum(1) / np.maximum(times, 1)
    return np.where(tested.failed.any(1), np.nan, weighted_mean(by_row, (times > 0) * 1.0))


def _plus(validator: Validator, left_out: Floats, metric: Metric) -> Floats:
    """.632+, for a loss or a score."""
    whole = validator.resubstitution
    chance = metric.no_information(whole.y, whole.outputs[metric.needs], validator.sample.target)
    scores = whole.score(metric), left_out, chance[:, 0]
    sign = -1 if metric.higher_is_better else 1
    return sign * blend_632_plus(*(sign * score for score in scores))


@dataclass(frozen=True)
class _Resamples(Scheme):
    """Each resample's model is tested on the rows that it lacks, or on all rows."""

    resamples: int
    tests_all: bool

    text = "Models are fitted to $B$ resamples of the rows, drawn with replacement."

    def workload(self, problem: Problem) -> Workload:
        return Workload(self.resamples, 2 * self.resamples * problem.n, problem.n)

    def plan(self, sample: Sample, stream: Stream) -> Splits:
        counts = resample_counts(stream, self.resamples, sample.n)
        weight = np.ones((1, *counts.shape[1:])) if self.tests_all else (counts == 0).astype(float)
        return Splits(sample.n, None, weight, counts)


class _LeftOut(ErrorEstimator):
    def score(self, validator: Validator, tested: Predictions, metric: Metric) -> Floats:
        return _left_out_score(tested, metric)

    def sentence(self, metric: Metric, work: Workload) -> str:
        how = "The resamples' scores on the rows that they omit are averaged"
        if metric.per_row:
            how = "Each row's loss is averaged over the resamples that omit it, then over the rows"
        return f"{how}, which gives $E_1$ [@efron1983; @efron1997]. {self.text}".strip()


class _Point632(_LeftOut):
    text = "The estimate is $0.368 E_0 + 0.632 E_1$, where $E_0$ is the training score."
    expected_bias = "unbiased"
    training_error_share = 0.368

    def score(self, validator: Validator, tested: Predictions, metric: Metric) -> Floats:
        return blend_632(validator.resubstitution.score(metric), _left_out_score(tested, metric))


class _Point632Plus(_LeftOut):
    text = (
        r"Let $E_0$ be the training loss, $\gamma$ the loss over all pairs of a target and a "
        r"prediction, and $D = \min(E_1, \gamma) - E_0$. The estimate is "
        r"$0.368 E_0 + 0.632 E_1 + 0.368 \cdot 0.632 D R / (1 - 0.368 R)$, where "
        r"$R = D / (\gamma - E_0)$, or 0 unless both terms are positive. For a score the signs are "
        "reversed."
    )
    expected_bias = "unbiased"

    def score(self, validator: Validator, tested: Predictions, metric: Metric) -> Floats:
        return _plus(validator, _left_out_score(tested, metric), metric)


class _OptimismCorrected(ErrorEstimator):
    text = (
        "The training score is corrected by the mean score of those models on all rows, less that "
        "on their own resamples [@efron1983; @harrell1996]."
    )
    expected_bias = "unbiased"
    training_error_share = 0.632  # of the rows that score a resample's model are its own

    def score(self, validator: Validator, tested: Predictions, metric: Metric) -> Floats:
        own = tested.by_split(metric, tested.splits.counts[:, :, None].astype(float))
        return validator.resubstitution.score(metric) + tested.mean(tested.by_split(metric) - own)


def _centres(
    validator: Validator, tested: Predictions, stream: Stream
) -> dict[str, tuple[Floats, ...]]:
    """The left-out score, which is too harsh, and .632+, which can flatter."""
    found: dict[str, tuple[Floats, ...]] = {}
    for label, metric in validator.metrics.items():
        left_out = _left_out_score(_left_out(tested), metric)
        found[label] = left_out[:, 0], _plus(validator, left_out, metric)[:, 0]
    return found


def _bounds(tested: Predictions, metric: Metric, estimate: Estimate, level: float) -> Interval:
    some = _left_out(tested).map(lambda values: values[:, :_RESAMPLES_FOR_SPREAD])
    some = replace(some, failed=tested.failed[:, :_RESAMPLES_FOR_SPREAD])
    return calibrated(some, metric, estimate.value, level, estimate.further_scores)


_INTERVAL = IntervalMethod(
    _bounds,
    f"{CALIBRATED_TEXT} It covers both the left-out score and the .632+ one.",
    further=_centres,
)


@dataclass(frozen=True)
class LooBootstrap(Protocol):
    """Each row's mean loss under the resamples that left it out, averaged over the rows."""

    name = "loo_bootstrap"
    full_name = "the leave-one-out bootstrap"
    symbols: ClassVar = {"resamples": "B"}
    _estimator: ClassVar[ErrorEstimator] = _LeftOut()

    resamples: int = count(200)
    _: KW_ONLY
    interval: str | None = interval_option(None, "calibrated")
    confidence: float = fraction(0.95)

    def compose(self) -> Procedure:
        scheme = _Resamples(self.resamples, isinstance(self._estimator, _OptimismCorrected))
        return Procedure(scheme, self._estimator, [_INTERVAL] if self.interval else [])


@dataclass(frozen=True)
class Bootstrap632(LooBootstrap):
    """0.368 of the training error and 0.632 of the leave-one-out bootstrap."""

    name = "bootstrap632"
    full_name = "the .632 bootstrap"
    _estimator = _Point632()


@dataclass(frozen=True)
class Bootstrap632Plus(LooBootstrap):
    """.632, with more weight on the left-out rows the more the learner overfits."""

    name = "bootstrap632plus"
    full_name = "the .632+ bootstrap"
    _estimator = _Point632Plus()


@dataclass(frozen=True)
class OptimismBootstrap(LooBootstrap):
    """Harrell's: the training score, less the mean optimism of the resamples' own models."""

    name = "optimism_bootstrap"
    full_name = "the optimism bootstrap"
    _estimator = _OptimismCorrected()
