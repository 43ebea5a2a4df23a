"""From simulated replicates to a ranking of the protocols."""

from collections.abc import Collection, Mapping

import numpy as np

from simstudy.analysis.series import Series
from simstudy.core.arrays import Dataset

_LEVEL = 0.05
_NEGLIGIBLE = 1.05
"""A ratio of RMSEs that is no reason to pay more, however surely it is measured."""
_TOO_LARGE = 1.1
"""A ratio that too few replicates must not excuse."""
_MORE_MISSING, _MOST_MISSING = 0.05, 0.3
POWER = 0.8
ByProtocol = dict[str, Series]
Levels = Mapping[str, float | None]
"""By protocol, the level of its test; None unless two learners are compared."""


def _rmse(series: Series) -> tuple[float, float]:
    """Without the noise of the truth's own test sample, and its MCSE."""
    mse, plain = series.measure("mse_corrected"), series.measure("mse")
    if not np.isfinite(mse.value):
        mse = plain
    # The correction is itself noisy, and on a small test sample it can overshoot.
    value = float(np.sqrt(np.maximum(mse.value, plain.value / 4)))
    return value, mse.mcse / (2 * value) if value else 0.0


def _open_share(series: Series) -> float:
    """The share of the replicates whose interval has an infinite limit."""
    lower, upper = (np.isinf(series.columns.get(end, 0.0)) for end in ("lower", "upper"))
    return float(np.mean(lower | upper))


def _tied(own: Series, best: Series) -> bool:
    """By the paired difference of squared errors, on the replicates where both are defined."""
    both = own.ok & best.ok
    mse, least = (series.within(both).measure("mse") for series in (own, best))
    if mse.value <= _NEGLIGIBLE**2 * least.value:
        return True
    return mse.value <= _TOO_LARGE**2 * least.value and (mse - least).p_above(0) > _LEVEL


def _comparison(series: Series, level: float) -> dict[str, float]:
    """Of two learners: how often the test rejects, and the difference that would show with `POWER`.

    That is the shift which takes so many of the intervals clear of 0.
    """
    estimate, p_value = series["estimate"], series["p_value"]
    half_width = (series["upper"] - series["lower"]) / 2
    if not np.isfinite(half_width).any():
        return {"rejection_rate": np.nan, "detectable": np.nan}
    deviation = estimate - estimate.mean()
    needed = np.concatenate([half_width + deviation, half_width - deviation])
    return {
        "rejection_rate": float(np.mean(p_value < level) if np.isfinite(p_value).any() else np.nan),
        "detectable": float(np.nanquantile(needed, POWER)),
    }


def _figures(series: ByProtocol, honest: Collection[str], levels: Levels) -> list[dict[str, float]]:
    """For each protocol, on one metric."""
    rmse = {label: _rmse(own) for label, own in series.items()}
    missing = {label: series[label].missing / series[label].ran for label in honest}
    # With a handful of events, some samples give no protocol an estimate.
    allowed = min(min(missing.values(), default=0) + _MORE_MISSING, _MOST_MISSING)
    usable = [label for label in honest if missing[label] <= allowed]
    best = min(usable, key=lambda label: rmse[label][0], default=None)
    rows = []
    for label, own in series.items():
        bias = own.measure("bias")
        row = {
            "rmse": rmse[label][0],
            "rmse_mcse": rmse[label][1],
            "bias": bias.value,
            "bias_mcse": bias.mcse,
            "coverage": own.measure("coverage").value,
            "open_limits": _open_share(own),
            "mean_estimate": own.measure("mean_estimate").value,
            "mean_truth": own.measure("mean_truth").value,
            "defined": 1 - own.missing / own.ran,
            "heavy_tails": own.tail("bias") > 0.5,  # the squared error then has no mean
            "best": label == best,
            "tied": best is not None and label in usable and _tied(own, series[best]),
        }
        rows.append(row | _comparison(own, level) if (level := levels[label]) else row)
    return rows


def ranked(series: dict[str, ByProtocol], honest: Collection[str], levels: Levels) -> Dataset:
    """Figures from series by metric and protocol. Only the `honest` can be `best`, or `tied`."""
    import xarray as xr

    with np.errstate(all="ignore"):
        columns = [_figures(own, honest, levels) for own in series.values()]
    variables = {
        name: (("protocol", "metric"), np.array([[row[name] for row in c] for c in columns]).T)
        for name in columns[0][0]
    }
    return xr.Dataset(variables, {"protocol": list(levels), "metric": list(series)})


def recommended(figures: Dataset) -> list[str]:
    """For each metric, the cheapest protocol that is tied with the best; "" if there is none."""
    labels, fits = figures["protocol"].values, figures["n_fits"].to_series()
    by_metric = figures["tied"].values.T
    return [min(labels[tied].tolist(), key=lambda k: fits[k], default="") for tied in by_metric]


def rows_needed(sizes: list[int], rmses: list[float], precision: float) -> int:
    """Along a power law through the simulated sizes; outside them, RMSE falls as 1 / sqrt(n)."""
    x, y = np.log(sizes), np.log(rmses)
    wanted = np.log(precision)
    if y[0] > wanted > y[-1]:
        rows = np.exp(np.interp(-wanted, -y, x))
    else:
        nearest = 0 if wanted >= y[0] else -1
        rows = np.exp(x[nearest] + 2 * (y[nearest] - wanted))
    return max(int(float(f"{rows:.2g}")), 10)
