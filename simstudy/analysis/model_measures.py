"""Measures of the fitted models themselves: the law of their truth, and of their predictions."""

import math
import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from simstudy.analysis import formulas
from simstudy.analysis.measure_types import WOODRUFF, Measure, Needs, has_column
from simstudy.analysis.replicates import Replicates
from simstudy.analysis.statistic import Statistic
from simstudy.core.errors import InputError

AT_POINTS = ("model_bias2", "model_variance", "instability")
"""Each is the mean of the column NAME_term. NAME_points has the variance that the points add."""
EXAMPLES = ("truth_q10", "truth_above_0.8", "truth_below_0.1", "truth_within_0.9_1.1")

_NUMBER = r"(-?\d+(?:\.\d+)?)"


def _at_points(name: str, label: str, definition: str) -> Measure:
    term = f"{name}_term"

    def formula(series: Replicates) -> Statistic:
        of_points = Statistic.mean(series[f"{name}_points"]).value
        return replace(Statistic.mean(series[term]), floor=float(np.fmax(of_points, 0)))

    return Measure(
        label,
        "positive",
        definition=definition,
        mcse_by="the jackknife's over the replicates, plus the sampling error of the points",
        formula=formula,
        tail_of=lambda series: series[term],
        degree=0,
        own_scale=True,
        uses_estimate=False,
        needs=Needs(label, lambda series: series.finite(term)),
        stored=has_column(term),
    )


MODEL_MEASURES = {
    "sd_truth": Measure(
        "SD of truth",
        "positive",
        definition="the standard deviation of the $t_i$",
        mcse_by="computed from the fourth moment, without assuming normality",
        formula=lambda series: Statistic.variance(series["truth"]) ** 0.5,
        tail_of=lambda series: formulas.squared_deviations(series["truth"]),
        of_column="truth",
    ),
    "model_bias2": _at_points(
        "model_bias2",
        "model bias²",
        "the mean over the points of the squared gap between the expected prediction and the "
        "true mean of $y$",
    ),
    "model_variance": _at_points(
        "model_variance",
        "model variance",
        "the mean over the points of the variance of the prediction between samples",
    ),
    "instability": _at_points(
        "instability",
        "instability",
        "the mean absolute gap between one model's prediction at a point and the expected one",
    ),
}


def _quantile(percent: str) -> Measure:
    if not 0 < (level := float(percent) / 100) < 1:
        raise InputError(f"truth_q{percent} needs a percentage above 0 and below 100.")
    return Measure(
        f"truth {100 * level:g}%",
        definition=f"the {level:g} quantile of the $t_i$",
        mcse_by=WOODRUFF,
        formula=lambda series: series.quantile(series["truth"], level),
        of_column="truth",
        stored=False,
    )


def _share(label: str, low: float, high: float) -> Measure:
    if not low < high:
        raise InputError(f"No truth lies between {low:g} and {high:g}. Give the lower bound first.")
    # Error rates often land on a bound itself, and rounding must not take them past it.
    low, high = low - 1e-9 * abs(low), high + 1e-9 * abs(high)
    return Measure(
        f"share {label}",
        "share",
        definition=f"the share of the $t_i$ that are {label}",
        mean_of=lambda s: (
            (s.in_own_unit(low) <= s["truth"]) & (s["truth"] <= s.in_own_unit(high))
        ).astype(float),
        of_column="truth",
        stored=False,
    )


_PATTERNS: dict[str, Callable[..., Measure]] = {
    f"truth_q{_NUMBER}": _quantile,
    f"truth_above_{_NUMBER}": lambda a: _share(f"at least {a}", float(a), math.inf),
    f"truth_below_{_NUMBER}": lambda b: _share(f"at most {b}", -math.inf, float(b)),
    f"truth_within_{_NUMBER}_{_NUMBER}": lambda a, b: _share(f"{a} to {b}", float(a), float(b)),
}


def of_truth(name: str) -> Measure | None:
    """The entry of a name like one of the `EXAMPLES`."""
    for pattern, entry in _PATTERNS.items():
        if match := re.fullmatch(pattern, name):
            return entry(*match.groups())
    return None
