"""The distance of predicted probabilities from the true ones, which only a simulation knows."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import expit

from simstudy.core.arrays import Floats, dot
from simstudy.core.errors import InputError
from simstudy.data.sample import Problem
from simstudy.metrics.laws import Law, ScoreLaw, normal_density
from simstudy.metrics.scores import ProbabilityMetric

_REACH = 6.0  # of a standard normal


def _mean_gap(score: Floats, mean: Floats, sd: Floats, risk: Floats) -> Floats:
    """E |expit(score) - expit(t)| for t ~ N(mean, sd^2), given that E expit(t) = `risk`.

    It is the signed gap, mended by twice the integral over the lesser side of t = score.
    """
    predicted, side = expit(score), np.where(score < mean, -1.0, 1.0)
    start = np.minimum(np.abs(score - mean) / np.maximum(sd, 1e-100), _REACH)
    half, tail = (_REACH - start) / 2, np.zeros_like(score)
    for node, weight in zip(*leggauss(16), strict=True):
        u = start + half * (1 + node)
        tail += weight * normal_density(u) * np.abs(expit(mean + side * sd * u) - predicted)
    return side * (predicted - risk) + 2 * half * tail


@dataclass(frozen=True)
class RiskError(ProbabilityMetric):
    """Mean absolute gap between predicted and true probability. It has a truth and no estimate."""

    name = "risk_error"
    tasks = ("binary",)
    estimable = selects = False
    bounded = True
    ideal = 0.0
    full_name = "the mean absolute error of the predicted risk"
    text = (
        r"It is the mean of $|\hat{p} - p|$, for a row's predicted and true probabilities. No "
        "sample shows the latter, so it is not estimated."
    )

    def check(self, problem: Problem) -> None:
        raise InputError(
            f"The metric {self.label} needs each row's true probability, so no data can estimate "
            "it. Use brier, or make it a metric of a simulation study."
        )

    def losses(self, y: Floats, output: Floats) -> Floats:
        """Here `y` is the true probability."""
        return np.abs(output - y)

    def exact(self, law: Law) -> Floats | None:  # type: ignore[override]
        if not isinstance(law, ScoreLaw) or (true := law.true_log_odds()) is None:
            return None
        intercept, along, across = true
        scale = np.where(law.constant, 0.0, law.scale)
        crossing = (intercept - law.loc) / np.where(scale == along, np.inf, scale - along)
        bends = law.standardise((-16, -7, -2.5, 0, 2.5, 7, 16))
        z, negative, positive = law.nodes(np.concatenate([bends, crossing], -1))
        mass = negative + positive
        risk = positive / np.maximum(mass, 1e-300)
        return dot(_mean_gap(law.loc + scale * z, intercept + along * z, across, risk), mass)
