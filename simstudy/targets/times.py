"""A time to an event, which may be censored."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats, Ints
from simstudy.core.errors import InputError
from simstudy.core.settings import number
from simstudy.targets.base import Target
from simstudy.targets.risk_sets import RiskSets

WELL_FOLLOWED = 0.2
"""The probability of being still uncensored that a chosen horizon leaves."""
BARELY_FOLLOWED = 0.05
"""The least that a given horizon must leave."""


def coded_times(time: ArrayLike, event: ArrayLike) -> Floats:
    """Each time, with a negative sign if it is censored; so -0.0 is censored at once."""
    return np.copysign(np.asarray(time, float), np.where(event, 1.0, -1.0))


def rounded_down(time: float) -> float:
    """To two significant digits."""
    unit = 10.0 ** (np.floor(np.log10(time)) - 1)
    return float(f"{np.floor(time / unit + 1e-9) * unit:.2g}")


@dataclass(frozen=True)
class Times(Target):
    """Coded by `coded_times`. A model's prediction, and its probability, is the risk of an event
    by the `horizon`; its score is higher for an earlier event."""

    name = "survival"
    noun = "a time to an event"
    study_learner = "cox"
    evaluate_learner = "auto_linear"
    proper_score = "brier"
    figures = ("risk_groups", "roc", "calibration", "decision_curve")
    metrics = ("harrell_c", "auc", "brier")
    strata = 2
    strata_name = "events and censored rows"

    horizon: float = number(1.0, 0, strict=True)

    @classmethod
    def of(cls, values: Floats, horizon: float | None = None) -> Self:
        """For coded times (n,). Raises InputError unless their follow-up supports the horizon.

        By default that is the median follow-up, by the reverse Kaplan-Meier curve, or the median
        time to the event if that is earlier.
        """
        rows = RiskSets(values, np.ones(len(values)))
        if not rows.event.any():
            raise InputError("There are no events: every time is censored. Check event=.")
        followed, first = rows.uncensored(np.inf), rows.time[rows.event][0]
        usable = (rows.time >= first) & (rows.time > 0) & (rows.time < rows.time[-1])
        usable &= followed >= BARELY_FOLLOWED
        if not usable.any():
            raise InputError("Too few rows are followed beyond the first event to judge a model.")
        if horizon is None:
            early = usable & (followed >= 0.5) & (rows.curve(rows.event) >= 0.5)
            time = rows.time[early][-1] if early.any() else rows.time[usable][0]
            return cls(rounded_down(time) if rounded_down(time) >= first else time)
        target, end = cls(horizon), rows.time[rows.time > rows.time[usable][-1]][0]
        if not first <= target.horizon < end:
            why = "no event has happened" if target.horizon < first else "too few rows are followed"
            raise InputError(
                f"horizon={target.horizon:g} cannot be judged, as {why} by then. Give one from "
                f"{first:g} to below {end:g}, in the units of the target."
            )
        return target

    def example(self, n: int) -> Floats:
        return coded_times(2 * self.horizon * np.arange(1, n + 1) / n, np.arange(n) % 2 == 0)

    def decoded(self, y: Floats) -> Any:
        """A structured array with the fields `event` and `time`, as scikit-survival takes."""
        rows = np.empty(y.shape, [("event", bool), ("time", float)])
        rows["event"], rows["time"] = ~np.signbit(y), np.abs(y)
        return rows

    def as_numbers(self, y: Floats, weight: Floats | None = None) -> Floats:
        """The log-rank scores: each row's events less those expected without features."""
        rows = RiskSets(y, np.ones(y.shape) if weight is None else weight)
        return rows.restored(rows.event - rows.expected_events())

    def stratum(self, y: Floats) -> Ints:
        return (~np.signbit(y)).astype(np.int64)
