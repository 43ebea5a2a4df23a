"""What a fitted model's true performance must be."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError
from simstudy.metrics import Metric
from simstudy.plotting.wording import level_text, metric_name
from simstudy.targets import Target

CHANCE = {"harrell_c": 0.5, "r2": 0.0, "auc": 0.5, "accuracy": 0.0}
"""The first of these metrics that applies says how strong a model is. Each has its value without
a signal."""
SLOPE = "calibration_slope"
_USUAL_SLOPE = 0.9
_USUAL_SHORTFALL = 0.02


class Requirement(NamedTuple):
    """The true value of the metric with this label must lie between `low` and `high`."""

    metric: str
    low: float = -math.inf
    high: float = math.inf

    def __str__(self) -> str:
        name, low, high = metric_name(self.metric), level_text(self.low), level_text(self.high)
        if math.isinf(self.high):
            return f"{name} at least {low}"
        return f"{name} at most {high}" if math.isinf(self.low) else f"{name} from {low} to {high}"

    def margin(self, truths: Floats) -> Floats:
        """The distance to the nearer bound: negative outside, and NaN for a failed model."""
        return np.minimum(truths - self.low, self.high - truths)


def asked(keys: Mapping[str, Any]) -> dict[Any, Any]:
    """The bounds by metric, from the keys `require` and `require.METRIC`."""
    whole = keys.get("require", {})
    if not isinstance(whole, Mapping):
        raise InputError(
            "require maps a metric to a bound: require.auc=0.8 or, in Python, require={'auc': 0.8}."
        )
    dotted = {key.partition(".")[2]: keys[key] for key in keys if key.startswith("require.")}
    return {**whole, **dotted}


def requirement(label: str, metric: Metric, bound: Any) -> Requirement:
    """A number means at least that good, and a pair means between."""
    values = list(bound) if isinstance(bound, list | tuple | np.ndarray) else [bound]
    numeric = all(isinstance(v, Real) and not isinstance(v, bool) and v == v for v in values)
    if not numeric or len(values) not in (1, 2) or not np.isfinite(values).any():
        raise InputError(f"require.{label} must be a number or a pair [LOW,HIGH], not {bound!r}.")
    low, high = float(values[0]), float(values[-1])
    if len(values) == 2:
        if low >= high:
            raise InputError(f"require.{label} must have its lower bound first, not {bound!r}.")
        return Requirement(label, low, high)
    is_error = metric.ideal == 0 and (metric.bounded or metric.nonnegative)
    if metric.ideal is None or metric.selects or is_error:
        return Requirement(label, low) if metric.higher_is_better else Requirement(label, high=high)
    if metric.name != SLOPE:  # a low slope is the mark of overfitting, so one bound is customary
        low, high = sorted((low, round(2 * metric.ideal - low, 12)))
    if low >= metric.ideal:
        raise InputError(
            f"require.{label}={bound:g} is no less than perfect, which is {metric.ideal:g}. Give "
            f"a pair, such as [{metric.ideal - 0.1:g},{metric.ideal + 0.1:g}]."
        )
    return Requirement(label, low) if metric.name == SLOPE else Requirement(label, low, high)


def check_attainable(wanted: Requirement, metric: Metric, target: Target, best: float) -> None:
    """`best` is the true model's value, where no model can do better, and else NaN."""
    least, greatest = metric.limits(target)
    if wanted.low >= greatest or wanted.high <= least:
        raise InputError(
            f"No model has {wanted}: it lies between {least:g} and {greatest:g}. Change "
            f"require.{wanted.metric}."
        )
    if wanted.low >= best if metric.higher_is_better else wanted.high <= best:
        raise InputError(
            f"No number of rows gives {wanted}, since the best possible is {best:.4g}. Ask for "
            f"less in require.{wanted.metric}."
        )


def usual_requirements(measure: str, best: float, *, with_slope: bool) -> list[Requirement]:
    """Within 0.02 of the best, or a tenth of its lead over chance if that is less."""
    shortfall = min(_USUAL_SHORTFALL, max(best - CHANCE[measure], 0.01) / 10)
    near_best = Requirement(measure, round(best - shortfall, 3 if shortfall > 0.005 else 4))
    return [Requirement(SLOPE, _USUAL_SLOPE), near_best] if with_slope else [near_best]
