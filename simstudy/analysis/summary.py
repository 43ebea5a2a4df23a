"""Every figure that a result stores for one series."""

import math
from dataclasses import replace

import numpy as np

from simstudy.analysis.series import SHARES, Series
from simstudy.analysis.statistic import Statistic, quantiles
from simstudy.protocols.intervals import wilson

FEWEST = 20
"""Replicates below which nothing is decided."""

STORED = (
    *("bias", "variance", "error_variance", "mse", "mse_corrected", "rmse", "correlation"),
    *("mean_estimate", "mean_truth", "median_estimate", "median_truth"),
    *("median_error", "error_iqr"),
)
"""The variables with an MCSE that every result has."""
QUANTILES = {"error_q05": 0.05, "error_q25": 0.25, "error_q75": 0.75, "error_q95": 0.95}


def testable(series: Series, name: str) -> Statistic:
    """A measure whose error allows for jumps, and for a rare event that has not yet occurred."""
    statistic = replace(series, quantile=Statistic.lumpy_quantile).measure(name)
    bounded = name in SHARES or (series.bounded and name != "n_fits")
    if not (statistic.size and bounded):
        return statistic
    still = name in ("bias", "plain_bias") and not np.ptp(series["estimate"])
    if statistic.mcse < 1e-12 or still:
        return replace(statistic, floor=(2 / statistic.size) ** 2)
    return statistic


def _direction(series: Series, name: str, alpha: float) -> str:
    statistic = testable(series, name)
    if statistic.size < FEWEST or series.doubt(name):
        return "not resolved"
    worse = -statistic if series.higher_is_better else statistic
    if worse.p_above(0) <= alpha:
        return "pessimistic"
    return "optimistic" if worse.p_below(0) <= alpha else "not resolved"


def summarise_series(series: Series, alpha: float) -> dict[str, float | str]:
    stored = {name: name for name in STORED} | {"bias": "plain_bias"}
    if "lower" in series.columns:
        stored |= {name: name for name in (*SHARES, "width")}
    if "regret" in series.columns:
        stored["mean_regret"] = "mean_regret"
    if series.conditioned is not None:
        stored["bias_conditioned"] = "bias"
    figures: dict[str, float | str] = {}
    for variable, name in stored.items():
        statistic = series.measure(name)
        figures[variable], figures[f"{variable}_mcse"] = statistic.value, statistic.mcse
        if name in SHARES and statistic.size:
            share, size = np.array(statistic.value), np.array(statistic.size)
            figures[f"{variable}_mcse"] = math.sqrt(share * (1 - share) / size)
            if name == "coverage":
                figures["coverage_low"], figures["coverage_high"] = map(
                    float, wilson(share, size, 0.95)
                )
    figures |= zip(QUANTILES, quantiles(series.error, list(QUANTILES.values())), strict=True)
    for variable in ("bias", "bias_conditioned", "variance", "error_variance", "mse"):
        if variable in stored:
            figures[f"{variable}_pareto_k"] = series.tail(stored[variable])
    return figures | {
        "n_replicates": series.ran,
        "n_failed": series.missing,
        "n_warned": int(np.count_nonzero(series.columns.get("warning", 0))),
        "n_skipped": int(np.nansum(series.columns.get("skipped", 0))),
        "n_fits": series.measure("n_fits").value,
        "bias_estimator": "plain" if series.conditioned is None else "conditioned",
        "direction": _direction(series, "bias", alpha),
        "median_direction": _direction(series, "median_error", alpha),
    }
