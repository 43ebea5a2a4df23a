"""Predictions that are given. Nothing was fitted, so only the test rows vary."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self, get_args

import numpy as np
from scipy.special import expit, stdtrit

from simstudy.core.arrays import Floats, Ints, dot, ratio, weighted_mean
from simstudy.core.errors import InputError
from simstudy.core.settings import flag, fraction
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import Learner, Models, PathValues
from simstudy.metrics.base import Metric, Output
from simstudy.metrics.calibration import CalibrationIntercept, CalibrationSlope
from simstudy.metrics.ranking import AUC
from simstudy.protocols.base import Comparing
from simstudy.protocols.calibrated import calibrated, within_range
from simstudy.protocols.clustered_events import clustering, unseen_shifts, widened
from simstudy.protocols.estimators import HeldOut
from simstudy.protocols.influence import effective_number, spread, sums_by, tested_groups
from simstudy.protocols.intervals import CALIBRATED_TEXT, NAIVE, Bounds, IntervalMethod
from simstudy.protocols.outcome import Estimate, Interval
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.procedure import Procedure
from simstudy.protocols.schemes import AllRows, Scheme
from simstudy.protocols.significance import ON_ONE_SPLIT, t_test
from simstudy.protocols.standard_errors import StandardError, delong_variance
from simstudy.protocols.validator import Validator

Outputs = Mapping[Output, Floats]
"""What one model says of n rows: each is (n,), or (n, K) for the probabilities of K > 2 classes."""
_Calibration = CalibrationSlope | CalibrationIntercept


def untrained(sample: Sample, outputs: Mapping[Output, Floats]) -> Predictions:
    """The outputs (R, n, ...) at all of a sample's rows, as one split that trains on none."""
    splits = Splits.whole(sample)
    splits = replace(splits, train=np.zeros_like(splits.counts))
    shaped = {name: values[:, None, None] for name, values in outputs.items()}
    return Predictions.of(sample, splits, shaped, np.zeros((sample.replicates, 1, 1), bool))


@dataclass(frozen=True, eq=False)
class _StoredModel(Models):
    outputs: Outputs

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, 1, 1

    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        return self.outputs[output][None, None, None]

    def pick(self, choice: Ints) -> Self:
        return self

    def take(self, replicates: slice) -> Self:
        return self


@dataclass(frozen=True, eq=False)
class StoredOutputs(Learner):
    """Stands in for the learner of a model that is known only by its outputs at a table's rows."""

    outputs: Any = field(default=None, repr=False)

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        return _StoredModel(self.outputs)

    def gives(self, output: Output) -> bool:
        return output in self.outputs


def recalibration(y: Floats, probability: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """a and b in logit P(y = 1) = a + b logit(p), fitted together."""
    slope = CalibrationSlope().value(y, probability, weight)
    stretched = slope[..., None] * CalibrationSlope().log_odds(probability, weight)
    return CalibrationIntercept().value(y, expit(stretched), weight), slope


def _columns(own: Predictions) -> tuple[Floats, Floats, Floats]:
    """The targets, the probabilities and the weights, each (R, n)."""
    return own.y[:, 0, 0], own.outputs["probability"][:, 0, 0], own.weight[:, 0, 0]


def _calibration_terms(own: Predictions, metric: _Calibration) -> tuple[Floats, Floats]:
    """Each row's influence (R, n), and the variance (R,) if the logistic model is right."""
    y, said, weight = _columns(own)
    x, fits_slope = metric.log_odds(said, weight), isinstance(metric, CalibrationSlope)
    if fits_slope:
        x = x * metric.value(y, said, weight)[:, None]
    fitted = expit(x + CalibrationIntercept().value(y, expit(x), weight)[:, None])
    curvature, lever = weight * fitted * (1 - fitted), np.ones_like(x)
    if fits_slope:
        lever = metric.log_odds(said, weight)
        lever = lever - weighted_mean(lever, curvature)[:, None]
    lever = ratio(lever, dot(curvature, lever**2)[:, None])
    return weight * (y - fitted) * lever, dot(weight * curvature, lever**2)


def _sampling(tested: Predictions, metric: Metric) -> tuple[StandardError, Floats]:
    """The standard error, and (2, R) how far the most influential units lower and raise a score."""
    if not isinstance(metric, _Calibration) or metric.has_influence:
        found = spread(tested, metric)
        steps = np.maximum([found.fall, found.rise], metric.unseen_loss / (found.trials + 1))
        return StandardError(found.error, found.df), steps
    first, second = tested.sides()
    influence, variance = _calibration_terms(first, metric)
    if tested.paired:
        influence, variance = influence - _calibration_terms(second, metric)[0], 0 * variance
    units, n = tested_groups(tested), tested.sample.n
    by_unit = sums_by(influence, units, n)
    df = effective_number(sums_by(tested.weight[:, 0, 0], units, n)) - 1
    error = np.sqrt(np.maximum(dot(by_unit, by_unit) * ratio(df + 1, df), variance))
    if tested.paired:  # no model-based variance guards it, and it rests on the groups with events
        degree, groups, holding = clustering(tested)
        df = np.maximum(df - degree * np.maximum(groups - holding, 0), np.minimum(df, 1))
    return StandardError(error, df), np.array([-by_unit.min(1), by_unit.max(1)])


def sampling_error(tested: Predictions, metric: Metric) -> StandardError:
    """Of the score of one split, or of a difference, from the influence of each row or group."""
    error, steps = _sampling(tested, metric)
    if not metric.rests_on_extremes:
        return error
    # It gets the error that its 95% interval implies.
    added = _added_reach(*error, steps, 0.95).mean(0) / stdtrit(error.df, 0.975)
    return error._replace(value=error.value + added)


def _wald(tested: Predictions, metric: Metric, estimate: Estimate, level: float) -> Interval:
    return sampling_error(tested, metric).interval(estimate.value, level)


def _added_reach(error: Floats, df: Floats | float, steps: Floats, level: float) -> Floats:
    """How far a limit moves with one more unit of this influence, on the estimate and its error.

    Where influences are skewed, a sample that lacks the largest has both a biased estimate and a
    small standard error. Clopper and Pearson's limits for a share likewise add one trial each.
    """
    return steps + np.nan_to_num(stdtrit(df, (1 + level) / 2) * (np.hypot(error, steps) - error))


def _with_unseen_row(steps: Floats, tested: Predictions, metric: Metric) -> Floats:
    """The fall and the rise (2, R). A fall of the second model's Cox slope raises a difference."""
    unseen = np.zeros_like(steps)
    if metric.rests_on_extremes:
        for way, side in enumerate(tested.sides()[: 1 + tested.paired]):
            unseen[way] = metric.unseen_fall(*_columns(side))
    return np.maximum(steps, unseen)


def _one_more(tested: Predictions, metric: Metric, estimate: Estimate, level: float) -> Interval:
    error, steps = _sampling(tested, metric)
    low, high = error.interval(estimate.value, level)
    down, up = _added_reach(*error, _with_unseen_row(steps, tested, metric), level)
    return within_range((low - down, high + up), tested, metric)


def _skewed(
    tested: Predictions, metric: Metric, estimate: Estimate, level: float, *, fitted: bool = False
) -> Interval:
    value, centres, sample = estimate.value, [], tested.sample
    unequal = sample.weights is not None or not (sample.groups is None or metric.pairwise)
    if metric.rests_on_extremes or (unequal and metric.bounded):
        found = spread(tested, metric)
        steps = _with_unseen_row(np.array([found.fall, found.rise]), tested, metric)
        down, up = _added_reach(found.error, found.df, steps, level)
        centres = [value - down, value + up]
    return calibrated(tested, metric, value, level, centres, fitted=fitted)


def _of_two_aucs(tested: Predictions, metric: Metric, estimate: Estimate, level: float) -> Interval:
    """Zou and Donner's, from each AUC's own limits, since an AUC that is too high looks certain."""
    reaches, variances = [], []
    for side in tested.sides():
        value = side.score(metric)[:, 0]
        reaches.append(np.abs(NAIVE[1].bounds(side, metric, Estimate(value), level) - value))
        variances.append(delong_variance(side, metric)[:, 0, 0])
    twice_covariance = variances[0] + variances[1] - delong_variance(tested, metric)[:, 0, 0]
    correlation = np.nan_to_num(ratio(twice_covariance, 2 * np.sqrt(variances[0] * variances[1])))
    first, second = reaches[0], reaches[1][::-1]
    down, up = np.sqrt(np.maximum(first**2 + second**2 - 2 * correlation * first * second, 0))
    return estimate.value - down, estimate.value + up


def _with_unseen_group(
    bounds: Bounds, tested: Predictions, metric: Metric, estimate: Estimate, level: float
) -> Interval:
    value, (low, high) = estimate.value, bounds(tested, metric, estimate, level)
    down, up = unseen_shifts(tested, metric)
    wider = value - widened(value - low, down), value + widened(high - value, up)
    return within_range(wider, tested, metric)


def _error_of_difference(tested: Predictions, metric: Metric) -> StandardError:
    """With the allowances that its 95% interval makes on the side of 0."""
    value, df = tested.score(metric)[:, 0], _sampling(tested, metric)[0].df
    low, high = _with_unseen_group(_one_more, tested, metric, Estimate(value), 0.95)
    reach = np.where(value > 0, value - low, high - value)
    return StandardError(reach / stdtrit(df, 0.975), df)


_TWO_AUCS = IntervalMethod(
    _of_two_aucs,
    "The interval joins the two AUCs' logit intervals and their correlation [@delong1988], by "
    "the method of variance estimates recovery [@zou2008].",
    lambda metric, paired: type(metric) is AUC and paired,
    independent_rows=True,
)
_FOR_GROUPS_TOO = (
    IntervalMethod(
        _one_more,
        "Each limit is Wald's, with a sandwich or jackknife standard error, after adding one more "
        "row or group like the one with the most influence in that direction. For a Cox slope, "
        "that may be a row of the highest risk that outlasts three quarters of the events.",
        lambda metric, paired: paired or metric.rests_on_extremes,
    ),
    IntervalMethod(
        _wald,
        "The interval is Wald's, with the larger of the model-based and the sandwich standard "
        "error.",
        lambda metric, paired: isinstance(metric, _Calibration),
    ),
    IntervalMethod(
        _skewed,
        "The interval is simstudy's calibrated one, which allows for a standard error that grows "
        "with the loss, and for one large loss that the sample lacks.",
    ),
)
OF_HELD_OUT = (IntervalMethod(partial(_skewed, fitted=True), CALIBRATED_TEXT),)
"""For a subgroup of the predictions by models that were fitted to the other rows."""
_DELONG = ON_ONE_SPLIT[2]._replace(suits=lambda metric: type(metric) is AUC)
_SANDWICH_T = t_test(
    "sandwich_t",
    _error_of_difference,
    "a $t$ test with a sandwich or jackknife standard error, and its interval's allowances",
)


@dataclass(frozen=True)
class _NoTraining(AllRows):
    grouped: bool = False

    def sentences(self, problem: Problem) -> Iterator[str]:
        yield "Nothing is fitted, so intervals and tests allow only for the sampling of the rows."
        if self.grouped:
            yield (
                "The rows of one group count as one unit. Where events, or the rarest class, "
                "cluster in groups, intervals and tests allow for one more group of only those."
            )


class _AsStored(HeldOut):
    def predict(self, validator: Validator, scheme: Scheme, stream: Stream) -> Predictions:
        sample, models = validator.sample, validator.whole.models
        names = filter(validator.grid.candidates[0].gives, get_args(Output))
        return untrained(sample, {k: models.predict(sample.x, None, k)[:, 0, 0] for k in names})


@dataclass(frozen=True)
class AsGiven(Comparing):
    """Score the outputs of a `StoredOutputs` learner on every row."""

    name = "given"
    full_name = "the scoring of given predictions"
    tests = (*ON_ONE_SPLIT[:2], _DELONG, _SANDWICH_T)

    grouped: bool = flag(False)
    weighted: bool = flag(False)
    confidence: float = fraction(0.95)

    def compose(self) -> Procedure:
        if self.grouped and isinstance(self.test, str) and self.test != _SANDWICH_T.name:
            raise InputError(f"test={self.test} ignores the groups. Leave it out.")
        delong = () if self.grouped or self.weighted else (_TWO_AUCS,)
        others = list(_FOR_GROUPS_TOO)
        if self.grouped:
            others = [m._replace(bounds=partial(_with_unseen_group, m.bounds)) for m in others]
        return Procedure(_NoTraining(self.grouped), _AsStored(), (*delong, *others))

    def _passed_on(self) -> dict[str, Any]:
        usual = super()._passed_on()
        tests = [_SANDWICH_T] if self.grouped and not self.test else usual["tests"]
        # A difference of losses is skewed, so it takes these intervals and not its t test's.
        return usual | {"tests": [test._replace(error=None) for test in tests]}
