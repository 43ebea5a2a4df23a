"""Plots of the replicates themselves."""

from typing import Any, Literal, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from simstudy.analysis.results import Position
from simstudy.analysis.series import Series
from simstudy.analysis.slabs import slabs
from simstudy.analysis.statistic import quantiles
from simstudy.core.arrays import Array, Dataset, Floats
from simstudy.core.errors import InputError, unknown
from simstudy.plotting.style import INK, MUTED
from simstudy.plotting.wording import one_line
from simstudy.study.figures import scales
from simstudy.study.figures.canvas import Canvas, Drawn, Look, RowCanvas, check_plottable, plotting
from simstudy.study.figures.layout import Limits, PanelLayout
from simstudy.study.report.view import View

MOST_DOTS = 1500
MOST_INTERVALS = 200
_HATCHES = ("", "////", "....", "xxxx", "\\\\\\\\")


def _outside(values: Floats, limits: Limits) -> Array:
    return (values < limits[0]) | (values > limits[1])


def _remark(ax: Axes, across: float, row: float, text: str, **look: Any) -> None:
    ax.text(across, row, text, transform=ax.get_yaxis_transform(), color=MUTED, **look)


def _draw_distribution(ax: Axes, row: int, values: Floats, color: str, limits: Limits) -> None:
    """A histogram that stands on a slim box plot."""
    base, inside = row + 0.14, values[~_outside(values, limits)]
    atoms, counts = np.unique(inside.round(12), return_counts=True)
    if 0 < len(atoms) <= min(40, max(1, len(inside) / 4)):  # bins would alias a lattice of values
        ax.vlines(atoms, base, base - 0.68 * counts / counts.max(), color=color, alpha=0.6, lw=2)
    elif len(inside):
        counts, edges = np.histogram(inside, int(np.clip(2 * len(inside) ** 0.5, 10, 70)), limits)
        tops = base - 0.68 * counts / counts.max()
        ax.stairs(tops, edges, baseline=base, fill=True, color=color, alpha=0.45, lw=0)
    low, q1, median, q3, high = quantiles(values, [0.05, 0.25, 0.5, 0.75, 0.95])
    ax.hlines([base + 0.1] * 2, [low, q1], [high, q3], color=color, lw=[1, 3.5])
    ax.plot(median, base + 0.1, "o", color=color, mfc="white", label="median")
    ax.plot(values.mean(), base + 0.1, "|", color=INK, mew=1.3, ms=8, label="mean")
    if hidden := len(values) - len(inside):
        _remark(ax, 1, row - 0.3, f"{hidden:,} off scale", ha="right", va="center", size="x-small")


@plotting
def plot_errors(
    dataset: Dataset,
    *,
    of: Literal["error", "estimate"] = "error",
    ax: Axes | None = None,
    **layout: Unpack[PanelLayout],
) -> Drawn:
    """Plot each protocol's distribution over samples.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one. Unused dimensions become panels.
    of
        The quantity whose distribution is shown.
    ax
        Axes to draw the only panel into; by default a new figure is made.
    **layout
        `rows` and `columns` name the panels' dimensions; `sharex` and `sharey` are as Matplotlib's.
    """
    if of not in ("error", "estimate"):
        raise unknown("quantity to plot", of, ("error", "estimate"))
    view = View(dataset)
    check_plottable(view, "bias")
    canvas = RowCanvas(view, view.method, None, ax, layout, 0.62)
    canvas.legend["median"] = Look(MUTED, linestyle="").handle(mfc="white")
    canvas.legend["mean"] = Look(INK, "|", "").handle(mew=1.3, ms=8)
    canvas.legend["middle 50% and 90%"] = Look(MUTED, "").handle(lw=3.5)
    for panel, cell in canvas:
        methods, samples, targets = canvas.methods(cell), [], list[float]()
        for at, _, _ in methods:
            series = view.series(at)
            values = series.error if of == "error" else series["estimate"]
            samples.append(scales.without_noise(view, at, values[np.isfinite(values)]))
            targets += series.target.tolist() if of == "estimate" else []
        low, high = limits = scales.bulk(*samples)
        anchor = 0.0 if of == "error" else np.median(targets or low)
        if not low <= anchor <= high:
            limits = scales.padded(min(low, anchor), max(high, anchor))
        truths = np.full(len(methods), np.nan)
        for row, ((at, look, _), values) in enumerate(zip(methods, samples, strict=True)):
            if len(values):
                _draw_distribution(panel, row, values, look.color, limits)
                truths[row] = view.series(at).used_by("mean_truth").target.mean()
            else:
                _remark(panel, 0.02, row, "no estimate", size="small")
        if of == "error":
            canvas.reference_line(panel, 0)
        else:
            y = np.arange(len(methods))
            panel.vlines(truths, y - 0.6, y + 0.35, color=INK, lw=0.9, ls=":")
            canvas.legend["mean truth"] = Look(INK, "", ":").handle(lw=0.9)
        scales.set_x(panel, limits)
    return canvas.finish(canvas.axis_name("estimate − truth" if of == "error" else of))


@plotting
def plot_estimate_vs_truth(
    dataset: Dataset, *, ax: Axes | None = None, **layout: Unpack[PanelLayout]
) -> Drawn:
    """Plot each sample's estimate against its truth.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one. Unused dimensions become panels.
    ax
        Axes to draw the only panel into; by default a new figure is made.
    **layout
        `rows` and `columns` name the panels' dimensions; `sharex` and `sharey` are as Matplotlib's.
    """
    view = View(dataset)
    check_plottable(view, "bias")
    canvas = Canvas(view, [], ax, layout, keep=view.planned, panel=(2.3, 2.3), alone=(4.2, 3.9))
    canvas.legend["estimate = truth"] = Look(INK, "").handle(lw=0.8)
    subtitles = []
    for panel, at in canvas:
        peers = [
            scales.without_noise(view, p, np.array([series.target, series["estimate"]]))
            for p in view.along(view.method, at)
            for series in [view.series(p)]
        ]
        x, y = (own := peers[at[view.method]])[:, :MOST_DOTS]
        across = scales.bulk(*(truths for truths, _ in peers))
        up = scales.bulk(*(estimates for _, estimates in peers), own[0])
        color = Look.of(view, view.method, at).color
        panel.plot(x, y, ".", color=color, alpha=0.4, ms=4, mew=0, rasterized=len(x) > 300)
        panel.plot(across, across, color=INK, lw=0.8)
        scales.set_y(panel, up)
        scales.set_x(panel, across)
        if not len(x):
            canvas.say_empty(panel)
        hidden = int((_outside(x, across) | _outside(y, up)).sum())
        r = view.series(at).value_and_mcse("correlation")[0]
        parts = [f"r = {r:.2f}"] * int(np.isfinite(r)) + [f"{hidden:,} off scale"] * bool(hidden)
        subtitles.append(", ".join(parts).replace("-", "−"))
    return canvas.finish(canvas.axis_name("truth"), "estimate", subtitles)


def _draw_zipper(ax: Axes, series: Series, color: str) -> None:
    low, high = series["lower"] - series.target, series["upper"] - series.target
    covered = (low <= 0) & (high >= 0)
    distance = np.nan_to_num(np.abs(low + high) / (high - low), nan=np.inf)
    order = np.lexsort((distance, ~covered))
    count = min(len(order), MOST_INTERVALS)
    rank = (np.arange(count) + 0.5) / count
    shown = order[(rank * len(order)).astype(int)]
    limits = scales.bulk(np.append(low, 0), np.append(high, 0))
    limits = min(limits[0], -0.05 * limits[1]), max(limits[1], -0.05 * limits[0])
    width = min(3, 0.9 * ax.bbox.height * 72 / ax.figure.dpi / count)
    for chosen, shade in ((covered[shown], color), (~covered[shown], INK)):
        ends = np.clip([low[shown][chosen], high[shown][chosen]], *limits)
        ax.hlines(rank[chosen], *ends, color=shade, lw=width, alpha=1 if shade == INK else 0.65)
    ax.axvline(0, color=INK, lw=0.8)
    scales.set_x(ax, limits)


@plotting
def plot_coverage(
    dataset: Dataset, *, ax: Axes | None = None, **layout: Unpack[PanelLayout]
) -> Drawn:
    """Plot intervals around the truth, from the best centred up to the worst misses.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one. Unused dimensions become panels.
    ax
        Axes to draw the only panel into; by default a new figure is made.
    **layout
        `rows` and `columns` name the panels' dimensions; `sharex` and `sharey` are as Matplotlib's.
    """
    view = View(dataset)
    if not view.has("coverage"):
        raise InputError(
            f"No {view.method} here gives an interval, so there is no coverage to plot."
        )

    def has_interval(at: Position) -> bool:
        return np.isfinite(view.at("coverage", at))

    canvas = Canvas(view, [], ax, layout, keep=has_interval, panel=(2.3, 2.5), alone=(4.4, 3.8))
    canvas.legend["misses the truth"] = Look(INK, "").handle()
    subtitles = []
    for panel, at in canvas:
        _draw_zipper(panel, view.series(at), Look.of(view, view.method, at).color)
        if nominal := view.confidence(view.levels[view.method][at[view.method]]):
            panel.axhline(nominal, color=MUTED, lw=0.9, ls="--")
            canvas.legend["nominal coverage"] = Look(MUTED, "", "--").handle(lw=0.9)
        panel.set_ylim(0, 1.01)
        panel.yaxis.set_major_formatter(PercentFormatter(1))
        share, low, high = (view.at(f"coverage{end}", at) for end in ("", "_low", "_high"))
        subtitles.append(f"covers {share:.1%} ({100 * low:.1f}–{100 * high:.1f})")
        if view.has("n_withheld") and (withheld := view.at("n_withheld", at)) > 0:
            subtitles[-1] += f"; {withheld:,.0f} withheld"
    return canvas.finish(canvas.axis_name("interval − truth"), "rank of the interval", subtitles)


def _options(view: View, setting: str, chosen: Array) -> list[Any]:
    """Every candidate's value, in order, whether or not it was ever chosen."""
    grids = view.attribute("candidates")
    tried = [c[setting] for grid in grids for c in grid["settings"] if setting in c]
    if chosen.dtype.kind == "f":
        numbers = {value for value in tried if isinstance(value, int | float)}
        return sorted(numbers or set(chosen[~np.isnan(chosen)].tolist()))
    words = [value for value in tried if isinstance(value, str)]
    return list(dict.fromkeys([*words, *sorted(set(chosen.ravel().tolist()) - {""})]))


def _shares(chosen: Array, options: list[Any]) -> Floats:
    """A value between two candidates, as averaging gives, counts for the nearer."""
    if chosen.dtype.kind != "f":
        counts = np.array([(chosen == option).sum() for option in options])
    else:
        grid = np.array(options, float)
        log = scales.log_spaced(grid)
        borders = np.sqrt(grid[1:] * grid[:-1]) if log else (grid[1:] + grid[:-1]) / 2
        nearest = np.searchsorted(borders, chosen[~np.isnan(chosen)])
        counts = np.bincount(nearest, minlength=len(grid))
    return counts / max(1, len(chosen))


@plotting
def plot_choices(
    dataset: Dataset,
    setting: str | None = None,
    *,
    ax: Axes | None = None,
    **layout: Unpack[PanelLayout],
) -> Drawn:
    """Plot how often each protocol chose each value of a tuned setting.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one. Unused dimensions become panels.
    setting
        By default the first that is tuned.
    ax
        Axes to draw the only panel into; by default a new figure is made.
    **layout
        `rows` and `columns` name the panels' dimensions; `sharex` and `sharey` are as Matplotlib's.
    """
    view = View(dataset)
    if not view.settings_tuned:
        raise InputError("This study tunes nothing, so there are no choices to plot.")
    setting = setting or view.settings_tuned[0]
    if setting not in view.settings_tuned:
        raise unknown("tuned setting", setting, view.settings_tuned)
    # One measure selects, so every metric has the same choices.
    canvas = Canvas(view, [view.method, "metric"], ax, layout)
    chosen = view.dataset[f"chosen_{setting}"].transpose(*view.dims, "replicate").variable
    seen = np.concatenate([np.unique(chosen[slab].values) for slab in slabs(chosen.shape)])
    options = _options(view, setting.removesuffix("_label"), seen) or [""]
    width = 0.8 / len(view.levels[view.method])
    for panel, cell in canvas:
        for index, (at, look, label) in enumerate(canvas.methods(cell)):
            hatch = _HATCHES[index % len(_HATCHES)]
            paint: dict[str, Any] = {"facecolor": look.color, "edgecolor": "white", "lw": 0}
            shares = _shares(chosen[view.index(at)].values[view.series(at).ok], options)
            x = np.arange(len(options)) - 0.4 + (index + 0.5) * width
            panel.bar(x, shares, width, hatch=hatch, **paint)
            if view.estimates:
                canvas.legend[label] = Patch(hatch=hatch, **paint)
        scales.category_ticks(panel, [one_line(o) if isinstance(o, str) else o for o in options])
        scales.set_y(panel, (0.0, max(panel.get_ylim()[1], 0.05)))
        panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    name = view.names.given.get(f"tune.{setting}") or one_line(setting)
    return canvas.finish(f"chosen {name}", "share of samples")
