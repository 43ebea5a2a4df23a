"""Cox regressions on one covariate, for many sets of weighted rows at once."""

import numpy as np

from simstudy.core.arrays import Bools, Floats, dot, ratio, weighted_mean
from simstudy.targets.risk_sets import RiskSets, at, share, suffix_sums

_MOST_STEPS = 60
_TOLERANCE = 1e-7


class CoxSlope:
    """Of coded times y on x (..., t), with Efron's ties.

    `slope` is NaN where x is constant, or orders the events perfectly.
    """

    def __init__(self, y: Floats, x: Floats, weight: Floats) -> None:
        self.rows = rows = RiskSets(y, weight)
        x, present = rows.sorted(x), rows.weight > 0
        x = x - at(x, present.argmax(-1)[..., None])  # so that a constant is exactly 0
        x = np.where(present, x - weighted_mean(x, rows.weight)[..., None], 0)
        self.scale = np.sqrt(weighted_mean(x * x, rows.weight))
        self.x = share(x, self.scale[..., None])
        # Each of d tied events has their mean weight, and lacks 0, 1 / d, ... of them all.
        events = (rows.event & present).astype(float)
        tied = self._over_ties(suffix_sums(events))
        self.mass = events * share(self._over_ties(rows.remaining), tied)
        self.gone = events * share(
            at(suffix_sums(events), rows.ties[0]) - suffix_sums(events), tied
        )
        self.standardised = self._solved()
        self.slope = ratio(self.standardised, self.scale)

    def _over_ties(self, suffix: Floats) -> Floats:
        """The sum over each row's ties, from suffix sums."""
        first, last = self.rows.ties
        padded = np.concatenate([suffix, np.zeros_like(suffix[..., :1])], -1)
        return at(padded, first) - at(padded, last + 1)

    def _moments(self, slope: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The hazard ratios; each risk set's size and mean of x; and the information."""
        hazard = np.exp(np.clip(slope[..., None] * self.x, -300, 300))
        sums = (suffix_sums(self.rows.weight * hazard * power) for power in (1, self.x, self.x**2))
        size, first, second = (
            at(own, self.rows.ties[0]) - self.gone * self._over_ties(own) for own in sums
        )
        mean = share(first, size)
        return hazard, size, mean, dot(self.mass, share(second, size) - mean**2)

    def _has_maximum(self) -> Bools:
        """Whether some event is below the greatest x of its risk set, and some above the least."""
        rows, found = self.rows, []
        for x in (self.x, -self.x):
            most = np.maximum.accumulate(np.where(rows.weight > 0, x, -np.inf)[..., ::-1], -1)
            found.append(((self.mass > 0) & (x < at(most[..., ::-1], rows.ties[0]))).any(-1))
        return np.asarray(found[0] & found[1])

    def _solved(self) -> Floats:
        """By Newton's method, with bisection where a step would leave the bracket."""
        exists = self._has_maximum()
        slope, going = np.zeros(exists.shape), exists
        low, high = slope - np.inf, slope + np.inf
        observed = dot(self.x, self.rows.weight * self.rows.event)
        for _ in range(_MOST_STEPS):
            if not going.any():
                break
            _, _, mean, information = self._moments(slope)
            score, size = observed - dot(self.mass, mean), 1 + np.abs(slope)
            low, high = np.where(score > 0, slope, low), np.where(score < 0, slope, high)
            step = np.clip(score / np.maximum(information, 1e-100), -size, size)
            moved = np.clip(slope + step, (low + slope) / 2, (high + slope) / 2)
            inside = (low <= slope + step) & (slope + step <= high)
            slope = np.where(going, np.where(inside, slope + step, moved), slope)
            going = going & (np.abs(step) > _TOLERANCE * size)
        return np.where(exists & ~going, slope, np.nan)

    def influence(self) -> Floats:
        """Each row's score residual over the information; with ties, it is approximate."""
        hazard, size, mean, information = self._moments(self.standardised)
        rows, jumps = self.rows, share(self.mass, size)
        total, centre = (at(np.cumsum(term, -1), rows.ties[1]) for term in (jumps, jumps * mean))
        residual = rows.event * (self.x - mean) - hazard * (self.x * total - centre)
        return rows.restored(ratio(residual, (information * self.scale)[..., None]))
