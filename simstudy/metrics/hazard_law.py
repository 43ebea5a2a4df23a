"""The exact behaviour of a linear risk score where hazards are proportional."""

import numpy as np
from scipy.special import ndtr, softmax

from simstudy.core.arrays import Floats, dot, ratio
from simstudy.metrics.laws import ScoreLaw, normal_density

_MOST_STEPS = 12


def risk_of(log_hazard: Floats) -> Floats:
    """The probability of an event, from the log of the cumulative hazard."""
    return -np.expm1(-np.exp(np.minimum(log_hazard, 50)))


def log_hazard_of(risk: Floats) -> Floats:
    """Its inverse, which takes a risk of 0 or 1 as one that rounding would barely tell from it."""
    return np.log(-np.log1p(-np.clip(risk, 2.0**-52, 1 - 2.0**-52)))


def normal_rule(spread: float) -> tuple[Floats, Floats]:
    """Nodes u and weights that average `risk_of(a + spread u)` over a standard normal u."""
    step = min(0.7, 0.5 / max(spread, 1e-9))
    nodes = step * np.arange(-int(6.5 / step), int(6.5 / step) + 1, dtype=float)
    return nodes, normal_density(nodes) / normal_density(nodes).sum()


class HazardLaw(ScoreLaw):
    """The label is an event by the horizon, and the score `loc + scale * z` a log hazard by then.

    The true log cumulative hazard at the horizon is normal, with the mean `level`, the standard
    deviation `spread`, and the covariance `along` (..., 1) with the standard normal z.
    """

    def __init__(self, loc: Floats, scale: Floats, along: Floats, level: float, spread: float):
        self.level, self.spread, self.rule = level, spread, normal_rule(spread)
        prevalence = float(risk_of(level + spread * self.rule[0]) @ self.rule[1])
        self.varies = scale[..., 0] != 0
        super().__init__(loc, np.maximum(scale, 1e-100), prevalence)
        self.along, self.across = along, np.sqrt(np.maximum(spread**2 - along**2, 0))

    def density(self, z: Floats) -> tuple[Floats, Floats]:
        mean = self.level + self.along * z
        risk = sum(w * risk_of(mean + self.across * u) for u, w in zip(*self.rule, strict=True))
        return normal_density(z) * (1 - risk), normal_density(z) * risk

    def edges(self) -> Floats:
        panels = max(8, int(np.ceil(6 * self.spread)))
        return np.broadcast_to(np.linspace(-7, 7, panels + 1), (*self.loc.shape[:-1], panels + 1))

    def risks(self) -> tuple[Floats, Floats, Floats]:
        """Labels, predicted risks and weights that average exactly what is smooth in the risk."""
        labels, scores, weight = self.population((-16, -7, -3, -1, 0, 1, 2, 3.5))
        return labels, risk_of(scores), weight

    def concordance(self, *, truncated: bool) -> Floats:
        """Over all pairs, or those whose first event is by the horizon.

        It is an integral over the standardised gap between two rows' true log hazards.
        """
        gap = np.exp(np.arange(-18, 2.1, 0.15))
        half, weight = self.spread * gap / np.sqrt(2), gap * normal_density(gap)
        if truncated:
            both = self.level + np.logaddexp(half, -half)[:, None]
            weight *= risk_of(both + self.spread * self.rule[0] / np.sqrt(2)) @ self.rule[1]
        agree = ndtr(gap * self.along / np.maximum(self.across, 1e-100))
        return 0.5 + dot(agree - 0.5, np.tanh(half) * weight / weight.sum())

    def cox_slope(self) -> Floats:
        """The limit of a Cox regression on the score, without censoring."""
        reach = 5.5 * self.spread
        times = np.arange(-reach - 16, reach + 3, 0.5)[:, None]  # as log baseline hazards
        z, mass = self.rule
        slopes = np.empty(self.along.shape[:-1])
        for model in np.ndindex(slopes.shape):
            along, across = self.along[model][0], self.across[model][0]
            hazard = np.exp(times[..., None] + along * z[:, None] + across * z)
            surviving = np.exp(-hazard)
            at_risk, events = surviving @ mass * mass, (hazard * surviving) @ mass * mass
            slope = along / np.hypot(1, across)
            for _ in range(_MOST_STEPS):
                shares = softmax(np.log(at_risk + 1e-300) + slope * z, -1)
                mean = shares @ z
                score = (events * (z - mean[:, None])).sum()
                slope += score / (events.sum(-1) @ (shares @ z**2 - mean**2))
            slopes[model] = slope
        return ratio(slopes, self.scale[..., 0] * self.varies)
