"""Calibration: logistic regression of the labels on a model's own log-odds."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy.special import logit

from simstudy.core.arrays import Floats, dot, ratio, weighted_mean
from simstudy.core.settings import number, setting
from simstudy.metrics.base import Poolable, optional_flag
from simstudy.metrics.scores import ProbabilityMetric

_USUAL_CLIP = 0.001
_ROUNDING = 1e-15  # a probability this near to 0 or 1 counts as exactly that
_MAX_STEPS = 200
_TOLERANCE = 1e-7


def _newton_step(
    y: Floats, x: Floats, weight: Floats, coefficients: Floats, *, fits_slope: bool
) -> tuple[Floats, Floats]:
    """The log-likelihood's gradient at intercepts and slopes (P, 2), and Newton's step."""
    odds_against = np.exp(np.minimum(-coefficients[:, :1] - coefficients[:, 1:] * x, 700))
    fitted = 1 / (1 + odds_against)
    residual, curvature = weight * (y - fitted), weight * fitted * (fitted * odds_against)
    gradient = np.column_stack([residual.sum(-1), dot(residual, x)])
    step = np.zeros_like(coefficients)
    step[:, 0] = ratio(gradient[:, 0], curvature.sum(-1))
    if fits_slope:
        centre = weighted_mean(x, curvature)
        centred = x - centre[:, None]
        step[:, 1] = ratio(dot(residual, centred), dot(curvature * centred, centred))
        step[:, 0] -= centre * step[:, 1]
    return gradient, step


def _maximum_likelihood(
    y: Floats, x: Floats, weight: Floats, start: Floats, *, fits_slope: bool
) -> Floats:
    """Intercepts and slopes (P, 2) of P logistic regressions of y on x (P, t).

    A slope needs |x| <= 1. A Newton step is halved until it is sure to raise the likelihood: it
    stops short of the maximum along its line, or moves no log-odds by more than 1. The result is
    NaN unless the likelihood equations come to hold, in that a whole step moves nothing.
    """
    solved, active = np.full_like(start, np.nan), np.arange(len(start))
    at, step = start, np.zeros_like(start)
    for _ in range(_MAX_STEPS):
        gradient, newton = _newton_step(y, x, weight, at + step, fits_slope=fits_slope)
        length = np.abs(newton).sum(1)
        accepted = (dot(gradient, step) >= 0) | (np.abs(step).sum(1) <= 1)
        at = np.where(accepted[:, None], at + step, at)
        size = 1 + np.abs(at).sum(1)
        # Where the likelihood is nearly flat, Newton's step is far too long.
        shortened = newton / np.maximum(length / (4 * size), 1)[:, None]
        step = np.where(accepted[:, None], shortened, step / 2)
        converged = accepted & (length < _TOLERANCE * size)
        solved[active[converged]] = (at + step)[converged]
        going = ~converged & np.isfinite(step).all(1)
        if not going.any():
            break
        if not going.all():
            active, at, step = active[going], at[going], step[going]
            y, x, weight = y[going], x[going], weight[going]
    return solved


@dataclass(frozen=True)
class _Calibration(ProbabilityMetric, Poolable):
    tasks = ("binary",)
    per_row = False
    higher_is_better = True
    selects = False
    wording = {
        ("clip", None): (
            "Probabilities of 0 and 1 are moved to 0.001 and 0.999, or as far out as the most "
            "extreme of the others."
        ),
        "clip": "Probabilities are kept at least %(clip)s from 0 and 1.",
    }

    _: KW_ONLY
    clip: float | None = number(None, 0, 0.5, strict=True)

    @property
    def kinks(self) -> tuple[float, ...]:
        return () if self.clip is None else (logit(self.clip), -logit(self.clip))

    def log_odds(self, probability: Floats, weight: Floats) -> Floats:
        """Of the probabilities (..., t), kept within [`clip`, 1 - `clip`].

        By default only 0 and 1 are moved: to 0.001 and 0.999, or as far out as the most extreme
        of the other probabilities.
        """
        x = logit(np.clip(probability, 0, 1))
        if self.clip is not None:
            return np.clip(x, logit(self.clip), -logit(self.clip))
        if not (np.abs(x) >= -logit(_ROUNDING)).any():
            return x
        distance = np.where(weight > 0, np.abs(x), 0)
        others = np.where(distance < -logit(_ROUNDING), distance, 0)
        limit = others.max(-1, keepdims=True, initial=-logit(_USUAL_CLIP))
        return np.clip(x, -limit, limit)

    def _problems(
        self, y: Floats, output: Floats, weight: Floats
    ) -> tuple[tuple[int, ...], list[Floats]]:
        """The shape of the P problems, and their labels, log-odds and weights as (P, t)."""
        shares = ratio(weight, weight.sum(-1, keepdims=True))
        full = np.broadcast_arrays(y, self.log_odds(output, weight), shares)
        return full[0].shape[:-1], [array.reshape(-1, array.shape[-1]) for array in full]


@dataclass(frozen=True)
class CalibrationSlope(_Calibration):
    """b in logit P(y = 1) = a + b logit(p): ideally 1, and below 1 for an overconfident model.

    Undefined where the probabilities are constant or separate the classes. The slope of a small
    test set is skewed far upwards, so a mean over folds hides overfitting; `pooled` avoids that.
    `clip` keeps the probabilities from 0 and 1: see `log_odds`.
    """

    name = "calibration_slope"
    ideal = 1.0
    skewed_on_folds = True
    full_name = "the calibration slope"
    text = (
        r"It is $b$ in $\mathrm{logit}\,P(y = 1) = a + b\,\mathrm{logit}\,p$, for the predicted "
        "probability $p$ [@cox1958]."
    )

    pooled: bool | None = setting(None, optional_flag)  # here it may be given by position

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        shape, (y, x, weight) = self._problems(y, output, weight)
        (low0, high0), (low1, high1) = (
            (np.where(rows, x, np.inf).min(-1), np.where(rows, x, -np.inf).max(-1))
            for rows in ((1 - y) * weight > 0, y * weight > 0)
        )
        slope, overlap = np.full(len(y), np.nan), (low0 < high1) & (low1 < high0)
        low, high = np.minimum(low0, low1)[overlap], np.maximum(high0, high1)[overlap]
        y, x, weight = y[overlap], x[overlap], weight[overlap]
        # On a range of 1, the tolerance does not depend on how far the probabilities spread.
        x = (x - dot(x, weight)[:, None]) / (high - low)[:, None]
        start = np.column_stack([_observed_log_odds(y, weight), np.zeros(len(y))])
        fitted = _maximum_likelihood(y, x, weight, start, fits_slope=True)
        slope[overlap] = fitted[:, 1] / (high - low)
        return slope.reshape(shape)


@dataclass(frozen=True)
class CalibrationIntercept(_Calibration):
    """a in logit P(y = 1) = a + logit(p): ideally 0, and above 0 if probabilities are too low.

    `clip` keeps the probabilities from 0 and 1: see `log_odds`.
    """

    name = "calibration_intercept"
    ideal = 0.0
    full_name = "the calibration intercept"
    text = (
        r"It is $a$ in $\mathrm{logit}\,P(y = 1) = a + \mathrm{logit}\,p$, for the predicted "
        "probability $p$ [@cox1958]."
    )

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        shape, (y, x, weight) = self._problems(y, output, weight)
        intercept, both = np.full(len(y), np.nan), (dot(y, weight) > 0) & (dot(1 - y, weight) > 0)
        y, x, weight = y[both], x[both], weight[both]
        start = np.column_stack([_observed_log_odds(y, weight) - dot(x, weight), np.ones(len(y))])
        intercept[both] = _maximum_likelihood(y, x, weight, start, fits_slope=False)[:, 0]
        return intercept.reshape(shape)


def _observed_log_odds(y: Floats, weight: Floats) -> Floats:
    return np.log(dot(y, weight)) - np.log(dot(1 - y, weight))
