"""What a protocol returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import NamedTuple

from simstudy.core.arrays import Floats, Ints
from simstudy.learners.base import Models
from simstudy.protocols.predictions import Predictions

Interval = tuple[Floats, Floats]


class Estimate(NamedTuple):
    """One metric's estimate (R,), and what goes with it.

    `further_scores` are what an interval needs besides the held-out predictions. Like the value,
    they can be subtracted from another learner's.
    """

    value: Floats
    interval: Interval | None = None
    skipped: Floats | None = None  # how many splits the metric was undefined on
    tested_truth: Floats | None = None  # the tested models' true values, weighted as in `value`
    further_scores: tuple[Floats, ...] = ()
    p_value: Floats | None = None  # of a difference between two learners
    extras: Mapping[str, Floats] = MappingProxyType({})  # further numbers to store, by name


@dataclass(frozen=True)
class Outcome:
    """Estimates by metric, the predictions behind them, and the model that they are offered for.

    That is candidate `choice` (R,) fitted to all rows, unless `models` (R, 1, 1) holds another:
    one trained on fewer rows, or one whose `settings` (R,) lie between the candidates'.
    """

    estimates: Mapping[str, Estimate]
    choice: Ints
    tested: Predictions | None = None
    models: Models | None = None
    settings: Mapping[str, Floats] = field(default_factory=dict)
