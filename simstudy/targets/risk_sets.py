"""Censored times in order, with Kaplan-Meier's curves and their derivatives by the weights."""

from functools import cached_property

import numpy as np

from simstudy.core.arrays import Array, Bools, Floats, Ints, ratio


def suffix_sums(values: Floats) -> Floats:
    """Along the last axis: the sum of each value and all after it."""
    return np.cumsum(values[..., ::-1], -1)[..., ::-1]


def share(top: Array | float, bottom: Floats) -> Floats:
    """top / bottom, and 0 where bottom is 0."""
    return top / np.where(bottom > 0, bottom, np.inf)


def at(values: Array, places: Ints) -> Array:
    return np.take_along_axis(values, places, -1)


def time_keys(y: Floats) -> Array:
    """Integers that order coded times: at one time, events come before censorings."""
    return np.abs(y).view(np.uint64) << np.uint64(1) | np.signbit(y)


def _runs(values: Array) -> tuple[Ints, Ints]:
    """The first and the last place of the run of equal values that each belongs to."""
    size, starts = values.shape[-1], np.ones(values.shape, bool)
    starts[..., 1:] = values[..., 1:] != values[..., :-1]
    first = np.maximum.accumulate(np.where(starts, np.arange(size), 0), -1)
    ends = np.where(np.roll(starts, -1, -1), np.arange(size), size)
    return first, np.minimum.accumulate(ends[..., ::-1], -1)[..., ::-1]


class RiskSets:
    """Weighted rows (..., t) of coded times. Every attribute and result is in order of time."""

    def __init__(self, y: Floats, weight: Floats) -> None:
        y, weight = np.broadcast_arrays(y, weight)
        self.order = np.argsort(time_keys(y), kind="stable")
        self.y, self.weight = self.sorted(y), self.sorted(weight)
        self.time, self.event = np.abs(self.y), ~np.signbit(self.y)
        self.remaining = suffix_sums(self.weight)

    def sorted(self, values: Array) -> Array:
        return at(values, self.order)

    def restored(self, values: Array) -> Array:
        """In the rows' own order again."""
        return at(values, np.argsort(self.order))

    @cached_property
    def ties(self) -> tuple[Ints, Ints]:
        """The first and the last row with each row's time and status."""
        return _runs(time_keys(self.y))

    @cached_property
    def same_time(self) -> tuple[Ints, Ints]:
        """The first and the last row with each row's time."""
        return _runs(self.time)

    def curve(self, steps: Bools) -> Floats:
        """Kaplan-Meier's curve just after each row, where those marked as `steps` lower it."""
        return np.cumprod(1 - steps * share(self.weight, self.remaining), -1, float)

    def curve_influence(self, effects: Floats) -> Floats:
        """The derivative, by each weight, of the sum of `effects` times minus the log of each
        row's factor in `curve`."""
        later = np.zeros_like(self.remaining)
        later[..., :-1] = self.remaining[..., 1:]
        own = share(effects, later)
        return own + np.cumsum(share(effects, self.remaining) * (later > 0) - own, -1)

    def risk(self, horizon: float) -> Floats:
        """(...): Kaplan-Meier's probability of an event by the horizon."""
        return 1 - self.curve(self.event & (self.time <= horizon))[..., -1]

    def risk_influence(self, horizon: float) -> Floats:
        steps = self.event & (self.time <= horizon)
        return self.curve_influence(steps * self.curve(steps)[..., -1:])

    def uncensored(self, horizon: float) -> Floats:
        """G(min(t, horizon)), for Kaplan-Meier's curve G of censoring."""
        return at(self.curve(~self.event & (self.time <= horizon)), self.same_time[1])

    def censoring_influence(self, effects: Floats, horizon: float) -> Floats:
        """The derivative, by each weight, of the sum of `effects` times -log `uncensored`."""
        reached = at(suffix_sums(effects), self.same_time[0])
        return self.curve_influence(reached * (~self.event & (self.time <= horizon)))

    def known(self, horizon: float) -> tuple[Floats, Floats]:
        """Whether each row has its event by the horizon, and its inverse probability of censoring
        weight. That is 0 if it is censored by then, and NaN for all if follow-up ends earlier."""
        case, followed = self.event & (self.time <= horizon), self.uncensored(horizon)
        weight = share(case | (self.time > horizon), followed)
        return case.astype(float), weight * ratio(followed[..., -1:], followed[..., -1:])

    def expected_events(self, hazard_ratio: Floats | float = 1.0) -> Floats:
        """Each row's cumulative hazard at its own time, with Breslow's baseline."""
        at_risk = at(suffix_sums(self.weight * hazard_ratio), self.ties[0])
        baseline = np.cumsum(share(self.weight * self.event, at_risk), -1)
        return at(baseline, self.ties[1]) * hazard_ratio
