"""Why an estimate is missing or biased by its splits, and why an interval is open or withheld."""

from collections.abc import Iterator, Sequence

import numpy as np

from simstudy.assessment.batch import Run
from simstudy.metrics.base import Metric
from simstudy.metrics.calibration import CalibrationSlope
from simstudy.protocols.influence import tested_groups
from simstudy.protocols.long_tails import long_tails, rests_on_rare_rows
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.standard_errors import time_steps

_ENOUGH_EVENTS = 50  # of the rarer class in a test set, for a calibration slope of its own
_RARE_ROWS = (
    "A squared error has no limit on its bad side here, since {}: rows rarer than any in the "
    "table may cost far more. Go by the absolute error, or {}."
)


def _averages_skewed_folds(tested: Predictions, metric: Metric, aggregate: str) -> bool:
    resampled = tested.splits.train is not None and tested.splits.train.max() > 1
    if len(tested.splits) == 1 or resampled or tested.pools(metric, aggregate):
        return False
    events = (tested.sample.target.stratum(tested.y) * (tested.weight > 0)).sum(-1).mean()
    return min(events, np.count_nonzero(tested.weight, axis=-1).mean() - events) < _ENOUGH_EVENTS


def _lowered_by_folds(tested: Predictions, metric: Metric, aggregate: str) -> bool:
    """A mean of roots is below the root of the mean, and the more so for small test sets."""
    if not metric.pools_single_rows or aggregate != "auto" or metric.pooled:
        return False
    return bool(tested.score(metric)[0, 0] < 0.95 * tested.score(metric, "pooled")[0, 0])


def estimate_cautions(run: Run, name: str, metric: Metric) -> Iterator[str]:
    """A sentence if the estimate is missing, rests on some splits, or suffers from small ones."""
    label, log, tested = run.label, run.validator.log, run.outcome.tested
    if any(note.failed for note in log.notes):
        return
    estimate, aggregate = run.outcome.estimates[name], run.procedure.estimator.aggregate
    if np.isnan(estimate.value[0]) and not log.fits:
        yield f"{name} is undefined on these rows."
    elif np.isnan(estimate.value[0]):
        single = run.batch.setup.workloads[label].leaves_one_out
        why = "cannot be computed from one row" if single else "is undefined on these test sets"
        yield f"{label} gives no {name}: it {why}. Use k-fold, with few folds."
    elif tested and metric.skewed_on_folds and _averages_skewed_folds(tested, metric, aggregate):
        yield (
            f"{name} is a mean over the test sets of {label}, which small ones inflate, so it "
            f"can hide overfitting. Set metric.{name}.pooled=true."
        )
    elif tested and _lowered_by_folds(tested, metric, aggregate):
        yield (
            f"{name} is a mean over the test sets of {label}, which is over 5% below that of "
            f"all their rows together, and so optimistic. Set metric.{name}.pooled=true."
        )
    elif estimate.skipped is not None and estimate.skipped[0]:
        yield (
            f"{name} is undefined on {estimate.skipped[0]:.0f} splits of {label}, and is the "
            "mean of the others. Use fewer folds, stratified if there are classes."
        )


def _long_tail(tested: Predictions) -> str | None:
    tails = long_tails(tested)
    if tails.target[0]:
        return _RARE_ROWS.format("the target has a long tail", "model the target's logarithm")
    if tails.feature[0]:
        cause = "the predictions follow a feature with a few extreme values"
        return _RARE_ROWS.format(cause, "check those values and take the feature's logarithm")
    if tails.errors[0]:
        return _RARE_ROWS.format("a few rows make most of it", "check the rows that are most off")
    return None


def _units(tested: Predictions) -> tuple[int, str]:
    """How many of the units that vary independently were tested, and what one is called."""
    sample, counted = tested.sample, tested.flat().weight[0, 0, 0] > 0
    if sample.times is not None and tested.splits.test is not None:
        return len(np.unique(time_steps(tested)[0, counted])), "time"
    if sample.places is not None:
        return len(tested.splits), "fold"
    groups = len(np.unique(tested_groups(tested)[0, counted]))
    return groups, "row" if sample.groups is None else "group"


def interval_notes(run: Run, metric: Metric, limits: Sequence[float]) -> Iterator[str]:
    """A sentence if the `limits` of one learner's interval are open or NaN, and else none."""
    tested, withheld = run.outcome.tested, np.isnan(limits).any()
    if not (tested and run.procedure.interval(metric)):
        return
    if np.isfinite(limits).all() or tested.failed.any():
        return
    if not withheld and rests_on_rare_rows(metric) and (text := _long_tail(tested)):
        yield text
        return
    if not withheld and isinstance(metric, CalibrationSlope):
        yield (
            "The calibration slope has no upper limit, since the predictions show too little "
            "signal: a model that is nearly constant can have a slope of any size."
        )
        return
    number, unit = _units(tested)
    if number == 1:
        yield f"There is no interval, since one tested {unit} cannot show how much {unit}s differ."
    elif not withheld:
        yield (
            f"The interval of {metric.label} is open on one side, since the {number:,} tested "
            f"{unit}s say too little about how far it may lie that way."
        )
