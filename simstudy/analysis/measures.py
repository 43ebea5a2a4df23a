"""The table of measures. Claims, the stored summaries, tables and figures all read it.

A new measure is one entry of `MEASURES`.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

import numpy as np

from simstudy.analysis import formulas
from simstudy.analysis.measure_types import (
    INFLUENCE,
    OF_A_MEAN,
    WOODRUFF,
    Measure,
    Needs,
    Variable,
    column_mean,
    has_column,
    interval_share,
    median_of,
    of_standard_errors,
    variance_of,
)
from simstudy.analysis.model_measures import EXAMPLES, MODEL_MEASURES, of_truth
from simstudy.analysis.replicates import Replicates
from simstudy.analysis.statistic import Statistic
from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError, unknown

EXTRA = "extra_"
"""Begins the column of a number that a user's protocol returns; its measure is `mean_NAME`."""
_SHARE_BEYOND = re.compile(r"share_beyond_(\d+(?:\.\d+)?)")


def _root(label: str, square: str, *, stored: bool) -> Measure:
    return Measure(
        label,
        "positive",
        same_tail_as=square,
        definition=f"the square root of the {square.replace('_', ' ').replace('mse', 'MSE')}",
        mcse_by="that of its square, divided by twice its value",
        formula=lambda series: MEASURES[square].of(series) ** 0.5,
        robust="median_absolute_error" if square == "mse" else "error_iqr",
        root_of=None if stored else square,
        stored=stored,
    )


def _relative_bias(series: Replicates) -> Statistic:
    return MEASURES["plain_bias"].of(series) / abs(MEASURES["reference_truth"].of(series))


def _share_beyond(bound: str) -> Measure:
    def beyond(series: Replicates) -> Floats:
        # Error rates often land on the bound itself, and rounding must not take them past it.
        return (np.abs(series.error) > series.in_own_unit(float(bound)) * (1 + 1e-9)).astype(float)

    text = f"the share of replicates with $|d_i| > {bound}$"
    return Measure(f"share beyond ±{bound}", "share", definition=text, mean_of=beyond, stored=False)


_PLAIN_BIAS = Measure(
    "bias",
    "signed",
    definition=r"$\sum_i d_i / N$",
    robust="median_error",
    mean_of=lambda s: s.plain,
    stored_as="bias",
    stores_pareto_k=True,
)
MEASURES: dict[str, Measure] = {
    "plain_bias": _PLAIN_BIAS,
    "variance": variance_of(lambda s: s["estimate"], "e"),
    "error_variance": variance_of(lambda s: s.error, "d"),
    "sd": _root("SD", "variance", stored=False),
    "error_sd": _root("error SD", "error_variance", stored=False),
    "mse": Measure(
        "MSE",
        "positive",
        definition=r"the mean squared error, $\sum_i d_i^2 / N$",
        robust="median_absolute_error",
        mean_of=lambda s: s.squared_error,
        degree=2,
        stores_pareto_k=True,
    ),
    "mse_corrected": Measure(
        "corrected MSE",
        "positive",
        same_tail_as="mse",
        definition="the MSE less the variance of a truth that is measured on a test sample",
        mean_of=formulas.corrected_squared_error,
        degree=2,
    ),
    "rmse": _root("RMSE", "mse", stored=True),
    "mae": Measure(
        "MAE",
        "positive",
        same_tail_as="plain_bias",
        definition="the mean of the $|d_i|$",
        mean_of=formulas.absolute_error,
    ),
    "relative_bias": Measure(
        kind="signed",
        same_tail_as="plain_bias",
        definition="the mean error over the absolute mean truth, or that of the rival",
        mcse_by=INFLUENCE,
        formula=_relative_bias,
        degree=0,
        own_scale=True,
    ),
    "correlation": Measure(
        "corr(estimate, truth)",
        "signed",
        definition="Pearson's correlation of the $e_i$ and the $t_i$",
        mcse_by=INFLUENCE,
        formula=formulas.correlation,
        degree=0,
    ),
    "mean_estimate": Measure(definition="the mean of the $e_i$", mean_of=lambda s: s["estimate"]),
    "mean_truth": column_mean("truth", "the mean of the $t_i$", robust="median_truth"),
    **MODEL_MEASURES,
    "mean_truth_versus": column_mean(
        "truth_versus", "that of its model alone", "rival's mean truth", stored=lambda s: s.compares
    ),
    "reference_truth": Measure(
        definition="the mean truth, or that of the rival; margins in % are shares of it",
        robust="median_truth",
        mean_of=lambda s: s["truth_versus" if s.compares else "truth"],
        of_column="truth",
        stored=False,
    ),
    "median_estimate": median_of(lambda s: s["estimate"], "the $e_i$"),
    "median_truth": median_of(lambda s: s["truth"], "the $t_i$", of_column="truth"),
    "median_error": Measure(
        kind="signed",
        definition="the median of the $d_i$",
        mcse_by=WOODRUFF,
        formula=formulas.median_error,
    ),
    "median_absolute_error": median_of(
        lambda s: np.abs(s.error), "the $|d_i|$", kind="positive", stored=False
    ),
    "error_iqr": Measure(
        "error IQR",
        "positive",
        definition="the interquartile range of the $d_i$",
        mcse_by=WOODRUFF,
        formula=lambda s: s.quantile(s.error, 0.75) - s.quantile(s.error, 0.25),
    ),
    "coverage": interval_share(
        "", "holds the truth", lambda low, t, high: (low <= t) & (t <= high)
    ),
    "miss_below": interval_share(
        "truth below", "lies above the truth", lambda low, t, high: t < low
    ),
    "miss_above": interval_share(
        "truth above", "lies below the truth", lambda low, t, high: t > high
    ),
    "bias_eliminated_coverage": Measure(
        "bias-eliminated coverage",
        "share",
        definition="the share of replicates with an interval that holds the truth plus the bias, "
        "which for a fixed truth is the mean estimate",
        mean_of=formulas.covers_without_bias,
        stored=lambda s: s.any_estimand and "lower" in s.columns,
    ),
    "model_se": of_standard_errors(
        "model SE",
        "positive",
        "the root mean square of the standard errors that a method gives",
        formula=formulas.model_se,
    ),
    "model_se_relative_error": of_standard_errors(
        "relative error of SE",
        "signed",
        "the model SE over the standard deviation of the $d_i$, minus 1",
        formula=formulas.model_se_relative_error,
        degree=0,
        own_scale=True,
    ),
    "width": Measure(
        "interval width",
        "positive",
        definition="the mean over the intervals with two finite limits",
        mean_of=lambda s: s["upper"] - s["lower"],
        needs=Needs("finite interval", lambda s: s.ok & s.finite("lower") & s.finite("upper")),
        stored=has_column("lower"),
    ),
    "mean_regret": column_mean(
        "regret",
        "how much worse the chosen candidate truly is than the best",
        stored=has_column("regret"),
    ),
    "median_regret": median_of(
        lambda s: s["regret"], "the regret", of_column="regret", stored=False
    ),
    "rejection_rate": Measure(
        kind="share",
        definition="the share of p-values below the level",
        mean_of=formulas.rejections,
        stored=has_column("p_value"),
    ),
    "correct_choice": Measure(
        kind="share",
        definition="the share of replicates in which the truly best model is chosen",
        mean_of=formulas.correct_choices,
        needs=Needs("choice", lambda s: s.ok if s.compares else s.finite("regret")),
        stored=lambda s: s.compares or "regret" in s.columns,
    ),
    "bias": replace(
        _PLAIN_BIAS,
        mean_of=lambda s: s.plain if s.conditioned is None else s.conditioned,
        stored=lambda s: s.conditioned is not None,
        stored_as="bias_conditioned",
    ),
    "n_fits": Measure(
        "fits", "count", mean_of=lambda s: s["fits"].astype(float), degree=0, uses_estimate=False
    ),
}
"""By their names in claims."""

QUANTILES = {"error_q05": 0.05, "error_q25": 0.25, "error_q75": 0.75, "error_q95": 0.95}
_PAIRED = "taken against the reference, on the replicates where both have an estimate"
COMPARISONS = {
    "mse_difference": Variable(
        "MSE difference", same_tail_as="mse", definition=_PAIRED, mcse_by=OF_A_MEAN
    ),
    "mse_ratio": Variable("MSE ratio", same_tail_as="mse", definition=_PAIRED, mcse_by=INFLUENCE),
    "n_pairs": Variable("pairs", "count"),
}
"""What `compare` returns."""
VARIABLES: dict[str, Variable] = {
    **{measure.stored_as or name: measure for name, measure in MEASURES.items()},
    **{
        name: Variable(f"{level:.0%}", "signed", rounded_by="median_error_mcse")
        for name, level in QUANTILES.items()
    },
    "coverage_low": Variable("Wilson low", rounded_by="coverage_mcse"),
    "coverage_high": Variable("Wilson high", rounded_by="coverage_mcse"),
    "test_name": Variable("test"),
    "nominal_level": Variable("level", "count"),
    "n_replicates": Variable("replicates", "count"),
    "n_failed": Variable("no estimate", "count"),
    "n_withheld": Variable("withheld", "count"),
    "n_open": Variable("open", "count"),
    "n_warned": Variable(kind="count"),
    "n_skipped": Variable(kind="count"),
    "bayes_risk": Variable("Bayes risk", "count"),
    "best_truth": Variable("best achievable"),
}
"""By their names in a dataset, a table or a figure."""


def check_extra_name(name: object, who: str) -> None:
    """Of a further number that a user's function returned."""
    if not (isinstance(name, str) and re.fullmatch(r"\w{1,60}", name, re.ASCII)):
        raise InputError(
            f"{who} returned a number called {name!r:.70}. Use up to 60 letters, digits and "
            "underscores."
        )


def extra_column(name: str) -> str | None:
    """The column that `mean_NAME` averages, unless that is a name of ours."""
    is_ours = name in VARIABLES or name.endswith(("_mcse", "_pareto_k"))
    return EXTRA + name.removeprefix("mean_") if name.startswith("mean_") and not is_ours else None


def extra_measures(columns: Iterable[object]) -> list[str]:
    """The measures of those columns that users' protocols returned."""
    names = map(str, columns)
    return [f"mean_{name.removeprefix(EXTRA)}" for name in names if name.startswith(EXTRA)]


@cache
def with_parameter(name: str) -> Measure | None:
    """The entry of `share_beyond_BOUND`, `mean_NAME` or `chosen_SETTING`."""
    if match := _SHARE_BEYOND.fullmatch(name):
        return _share_beyond(match[1])
    if column := extra_column(name):
        return Measure(
            mean_of=lambda s: s[column],
            degree=0,
            own_scale=True,
            uses_estimate=False,
            stored=has_column(column),
            stores_pareto_k=True,
        )
    if name.startswith("chosen_"):
        return column_mean(name, "the mean of the chosen values", degree=0, stored=False)
    return of_truth(name)


def measure(name: str) -> Measure:
    """The entry of a name in a claim."""
    return with_parameter(name) or MEASURES[name]


def averaged(name: str) -> Measure:
    """The entry that says what a measure averages: `mse` for `rmse`."""
    return measure(measure(name).same_tail_as or name)


def unknown_measure(name: str, extras: Iterable[str] = ()) -> InputError:
    return unknown("measure", name, [*MEASURES, "share_beyond_0.05", *EXAMPLES, *extras])


def on_demand(name: str) -> bool:
    """Whether no result stores this measure, so that tables and figures compute it."""
    return bool(_SHARE_BEYOND.fullmatch(name) or of_truth(name)) or name == "median_absolute_error"


def variable(name: str) -> Variable:
    """The entry of a name in a dataset, or a plain one for a name that has none."""
    return VARIABLES.get(name) or COMPARISONS.get(name) or with_parameter(name) or Variable()


def plottable() -> list[str]:
    """Every number that a summary can hold, or that tables derive from it."""
    names = [name for name in VARIABLES if name not in MEASURES or MEASURES[name].stored]
    for name, entry in MEASURES.items():
        if entry.root_of:
            names.append(name)
        if entry.stored and entry.kind != "count":
            names.append(f"{entry.stored_as or name}_mcse")
        if entry.stores_pareto_k:
            names.append(f"{entry.stored_as or name}_pareto_k")
    return names
