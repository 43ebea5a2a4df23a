"""Why an interval has an open limit, or is withheld."""

from collections.abc import Iterator

import numpy as np

from simstudy.metrics.base import Metric
from simstudy.metrics.calibration import CalibrationSlope
from simstudy.protocols.influence import tested_groups
from simstudy.protocols.long_tails import long_tails, rests_on_rare_rows
from simstudy.protocols.outcome import Interval
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.standard_errors import time_steps

_RARE_ROWS = (
    "A squared error has no limit on its bad side here, since {}: rows rarer than any in the "
    "table may cost far more. Go by the absolute error, or {}."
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


def interval_notes(
    tested: Predictions | None, metric: Metric, interval: Interval | None
) -> Iterator[str]:
    """A sentence if the `interval` of one learner's predictions is open or NaN, and else none."""
    if tested is None or interval is None or np.isfinite(interval).all() or tested.failed.any():
        return
    withheld = np.isnan(interval).any()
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
