"""Every summary that a result stores for one series."""

import math

import numpy as np

from simstudy.analysis.measures import MEASURES, QUANTILES, VARIABLES, extra_measures, measure
from simstudy.analysis.series import Series
from simstudy.analysis.significance import FEWEST, Tester, obstacle, testable
from simstudy.analysis.statistic import quantiles, wilson


def _direction(series: Series, name: str, alpha: float) -> str:
    if series.only_truth:
        return ""
    statistic, tester = testable(series.rescaled, name), Tester(alpha, [(series, name)])
    if statistic.size < FEWEST or obstacle(series, name):
        return "not resolved"
    worse = -statistic if series.higher_is_better else statistic
    if tester.p_positive(worse) <= alpha:
        return "too high" if series.any_estimand else "pessimistic"
    better = "too low" if series.any_estimand else "optimistic"
    return better if tester.p_positive(-worse) <= alpha else "not resolved"


def summary_of(series: Series, name: str) -> tuple[float, float]:
    """A measure and its MCSE, which for a share of the replicates is binomial."""
    series, entry = series.used_by(name), measure(name)
    (share, mcse), events = series.value_and_mcse(name), entry.mean_of
    if entry.kind != "share" or not series.ok.any():
        return share, mcse
    assert events
    tossed = np.mean(events(series) == 0.5)  # a half varies less than a 0 or a 1
    return share, math.sqrt(np.maximum(share * (1 - share) - tossed / 4, 0) / series.ok.sum())


def summarise_series(series: Series, alpha: float) -> dict[str, float | str]:
    figures: dict[str, float | str] = {}
    extras = {name: measure(name) for name in extra_measures(series.columns)}
    for name, entry in (MEASURES | extras).items():
        if not entry.is_stored(series):
            continue
        variable = entry.stored_as or name
        value, mcse = summary_of(series, name)
        figures[variable] = value
        if entry.kind != "count":
            figures[f"{variable}_mcse"] = mcse
        if f"{variable}_low" in VARIABLES and series.ok.any():
            low, high = map(float, wilson(np.array(value), series.ok.sum(), 0.95))
            figures |= {f"{variable}_low": low, f"{variable}_high": high}
        if entry.stores_pareto_k:
            figures[f"{variable}_pareto_k"] = series.tail(name)
    figures |= zip(QUANTILES, quantiles(series.error, list(QUANTILES.values())), strict=True)
    if not np.isnan(figures.get("coverage", np.nan)):
        limits = np.array([series["lower"], series["upper"]])
        withheld, open_ = np.isnan(limits).any(0), np.isinf(limits).any(0)
        counts = {"n_withheld": withheld.sum(), "n_open": (open_ & ~withheld).sum()}
        figures |= {name: float(count) for name, count in counts.items() if count}
    return figures | {
        "n_replicates": series.ran,
        "n_failed": series.missing,
        "n_warned": int(np.count_nonzero(series.columns.get("warning", 0))),
        "n_skipped": int(np.nansum(series.columns.get("skipped", 0))),
        "bias_estimator": "plain" if series.conditioned is None else "conditioned",
        "direction": _direction(series, "bias", alpha),
        "median_direction": _direction(series, "median_error", alpha),
    }
