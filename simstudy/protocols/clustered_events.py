"""What the interval of one split allows for where a few groups hold most of the events.

A sample may then lack the groups with the most events. It looks both good and certain, and no
standard error shows that. So the score is taken again with one more group, which has only events.
Of several classes, the rarest counts as the event.
The constants were set on the cases of benchmarks/validation.py.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Bools, Floats, ratio, weighted_mean
from simstudy.metrics.base import Metric
from simstudy.protocols.influence import (
    effective_number,
    intraclass_correlation,
    sums_by,
    tested_groups,
)
from simstudy.protocols.predictions import Predictions

# The effective share of the groups that hold events, at which the allowance is whole and is none.
_FEW, _MANY = 0.3, 0.5
_ALIKE = 0.25  # the intraclass correlation of the events at which it is whole in any case
_POWER = 1.5


def _events(tested: Predictions) -> tuple[Bools, Floats]:
    """The rows (R, n) with an event, or of the rarest class; and (R, 1) the first such target."""
    y, target = tested.sample.y, tested.sample.target
    if target.horizon:
        events = target.stratum(y) == 1
        return events, np.nan_to_num(np.where(events, y, np.inf).min(1, keepdims=True), posinf=0)
    rarest = (y[..., None] == np.arange(target.classes)).sum(1).argmin(1)[:, None] * 1.0
    return y == rarest, rarest


class Clustering(NamedTuple):
    """Each is (R,). The numbers of groups are Kish's effective ones."""

    degree: Floats  # from 0, for events that are spread as if there were no groups, to 1
    groups: Floats
    holding: Floats  # the groups that hold the events


def clustering(tested: Predictions) -> Clustering:
    sample = tested.sample
    if sample.groups is None or not sample.target.strata:
        return Clustering(np.zeros(sample.replicates), *np.ones((2, sample.replicates)))
    events, units = _events(tested)[0], tested_groups(tested)
    weight = np.broadcast_to(tested.weight[:, 0, 0], events.shape)
    groups = effective_number(sums_by(weight, units, sample.n))
    holding = np.nan_to_num(effective_number(sums_by(weight * events, units, sample.n)))
    alike = intraclass_correlation(events - weighted_mean(events, weight)[:, None], weight, units)
    degree = np.maximum((_MANY - holding / groups) / (_MANY - _FEW), alike / _ALIKE)
    return Clustering(np.minimum(degree, 1), groups, holding)


def widened(reach: Floats, shift: Floats) -> Floats:
    """A limit's distance from the estimate: between their sum and their root sum of squares."""
    return np.where(shift > 0, (np.abs(reach) ** _POWER + shift**_POWER) ** (1 / _POWER), reach)


def unseen_shifts(tested: Predictions, metric: Metric) -> tuple[Floats, Floats]:
    """(R,) each: how far the added group may lower and raise the score, or a difference.

    Its predictions are like those of the sample's events, or else like those of all rows.
    """
    found, y, weight = clustering(tested), tested.y, tested.weight
    if not found.degree.any():
        return found.degree, found.degree
    # Of the rows' weight. It is less one row, which every interval allows for.
    share = found.degree * np.maximum(1 / found.groups - 1 / effective_number(weight[:, 0, 0]), 0)
    share, (events, event) = share[:, None, None, None], _events(tested)
    events, event = events[:, None, None], event[:, None, None]
    of_events = np.nan_to_num(ratio(events, weighted_mean(events, weight)[..., None]))
    foreseen = tested.by_split(metric, weight * (1 + share * of_events))
    twice = tested.map(lambda values: np.concatenate([values, values], 3))
    added = np.arange(2 * y.shape[-1]) >= y.shape[-1]
    twice = replace(twice, y=np.where(added, event, twice.y))
    unforeseen = twice.by_split(metric, twice.weight * np.where(added, share, 1))
    shifts = np.nan_to_num(np.array([foreseen, unforeseen]) - tested.by_split(metric))[..., 0, 0]
    return -shifts.min(0, initial=0), shifts.max(0, initial=0)
