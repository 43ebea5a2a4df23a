"""Plots that hold a whole grid of cells in one view."""

import math
from itertools import cycle
from typing import Unpack

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import FixedLocator

from simstudy.core.arrays import Dataset
from simstudy.core.errors import InputError
from simstudy.plotting.style import DASHES, FAINT, INK, MUTED, plain_log_ticks, tick_text
from simstudy.plotting.wording import listed
from simstudy.study.figures import scales
from simstudy.study.figures.canvas import Canvas, Drawn, Look, check_plottable, plotting
from simstudy.study.figures.layout import PanelLayout, named_dims
from simstudy.study.figures.scales import Points
from simstudy.study.report.view import SIGNED, SPREADS, View


def _colour_scale(measure: str, points: Points) -> Normalize:
    log = measure in SPREADS and points.wide()
    if not len(values := points.values[points.inliers(log)]):
        return Normalize(0, 1)
    if log:
        return LogNorm(values.min(), values.max() * 1.001)
    if measure in SIGNED:
        reach = np.abs(values).max() or 1.0
        return Normalize(-reach, reach)
    return Normalize(*scales.padded(values.min(), values.max()))


def _write_values(ax: Axes, mesh: QuadMesh, grid: list[Points]) -> None:
    """The numbers, where they fit; otherwise only the marks of doubt."""
    rows = [row.readings for row in grid]
    texts = [[tick_text(float(f"{r.value:.2g}")) + r.marks.strip("c") for r in row] for row in rows]
    tall = ax.bbox.height * 72 / ax.figure.dpi / len(rows) > 1.2 * mpl.rcParams["font.size"]
    fit = tall and max(len(t) for row in texts for t in row) * len(rows[0]) <= scales.room(ax) * 1.1
    for (y, x), value in np.ndenumerate([row.values for row in grid]):
        text = texts[y][x] if fit else rows[y][x].marks.strip("c") * tall
        if text and math.isfinite(value):
            red, green, blue, _ = mesh.cmap(mesh.norm(value))
            shade = "white" if 0.3 * red + 0.59 * green + 0.11 * blue < 0.5 else INK
            ax.text(x, y, text, ha="center", va="center", color=shade, size="x-small")


@plotting
def plot_heatmap(
    dataset: Dataset,
    measure: str = "bias",
    *,
    x: str | None = None,
    y: str | None = None,
    ax: Axes | None = None,
    **layout: Unpack[PanelLayout],
) -> Drawn:
    """Plot a measure over two dimensions.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one. Unused dimensions become panels.
    measure
        Such as "bias" or "mse".
    x, y
        The dimensions; by default the factors with the most levels.
    ax
        Axes to draw the only panel into; by default a new figure is made.
    **layout
        `rows` and `columns` name the panels' dimensions; `sharex` and `sharey` are as Matplotlib's.
    """
    view = View(dataset)
    check_plottable(view, measure)
    taken = (x, y, *named_dims(layout))
    spare = (dim for dim in (*view.by_size, view.method, "metric") if dim not in taken)
    x, y = x or next(spare, "metric"), y or next(spare, "metric")
    view.check_dims(x, y)
    height = float(np.clip(0.25 * len(view.levels[y]), 1.4, 4))
    many, alone = (2.6, 0.7 + height), (5.6, 1.6 + height)
    canvas = Canvas(view, [x, y], ax, layout, panel=many, alone=alone, margin=1.3)
    colours = mpl.colormaps["PuOr" if measure in SIGNED else "cividis"].with_extremes(bad=FAINT)
    for metric in {at["metric"] for _, at in canvas}:  # each metric has its own units
        grids = {
            panel: [Points.of(view, measure, view.along(x, row)) for row in view.along(y, cell)]
            for panel, cell in canvas
            if cell["metric"] == metric
        }
        points = Points.pooled(row for grid in grids.values() for row in grid)
        norm = _colour_scale(measure, points)
        for panel, grid in grids.items():
            values = np.array([row.values for row in grid])
            edges = (np.arange(size + 1) - 0.5 for size in values.shape[::-1])
            mesh = panel.pcolormesh(*edges, values, cmap=colours, norm=norm)
            _write_values(panel, mesh, grid)
            scales.category_ticks(panel, view.shown_levels(x))
            step = math.ceil(len(grid) / 16)
            shown = view.shown_levels(y)[::step]
            labels = [scales.wrapped(scales.tick_label(v), 20, 1) for v in shown]
            panel.set_yticks(range(0, len(grid), step), labels, parse_math=False)
            panel.tick_params(length=0)
            panel.spines[:].set_visible(False)
        clipped = (np.abs(norm(points.values[~np.isnan(points.values)]) - 0.5) > 0.501).any()
        extend = "both" if clipped else "neither"
        bar = panel.figure.colorbar(mesh, ax=list(grids), extend=extend, aspect=25)
        bar.set_label(scales.wrapped(canvas.axis_name(measure), 28), parse_math=False)
        bar.outline.set_visible(False)
        if isinstance(norm, LogNorm):
            plain_log_ticks(bar.ax.yaxis)
    return canvas.finish(view.names.of(x), view.names.of(y))


def _draw_loops(
    ax: Axes, view: View, factors: list[str], cells: list[dict[str, int]], share: float
) -> None:
    """Each factor's level as a staircase, in the lowest `share` of the axes."""
    band, place = share / len(factors), ax.get_xaxis_transform()
    edges = np.arange(len(cells) + 1) - 0.5
    for index, factor in enumerate(reversed(factors)):
        levels, floor = view.shown_levels(factor), band * (index + 0.08)
        steps = floor + 0.42 * band * np.array([at[factor] for at in cells]) / (len(levels) - 1)
        ax.stairs(steps, edges, baseline=None, color=MUTED, lw=0.8, transform=place)
        text = f"{view.names.of(factor)}: {listed(map(scales.tick_label, levels), 10)}"
        text = scales.wrapped(text, int(scales.room(ax)), 1)
        ax.text(0.005, floor + 0.48 * band, text, transform=ax.transAxes, va="bottom", size="small")


@plotting
def plot_nested_loop(
    dataset: Dataset,
    measure: str = "bias",
    *,
    ax: Axes | None = None,
    **layout: Unpack[PanelLayout],
) -> Drawn:
    """Plot every cell in a row, with the factors' levels as staircases underneath.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one. Unused dimensions become panels.
    measure
        Such as "bias" or "mse".
    ax
        Axes to draw the only panel into; by default a new figure is made.
    **layout
        `rows` and `columns` name the panels' dimensions; `sharex` and `sharey` are as Matplotlib's.
    """
    view = View(dataset)
    check_plottable(view, measure)
    looped = set(view.varying) - set(named_dims(layout))
    if not (factors := [dim for dim in view.factors if dim in looped]):
        raise InputError("A nested-loop plot needs a factor with several levels. Sweep one.")
    height = 2.9 + 0.4 * len(factors)
    many, alone = (7, height), (7.5, height + 0.5)
    used = [*factors, view.method]
    canvas = Canvas(view, used, ax, layout, panel=many, alone=alone, stacked=True)
    share = 0.4 * len(factors) / (height - 0.3)
    for panel, metric in canvas:
        cells, methods = list(view.across(factors, metric)), canvas.methods(metric)
        curves = [Points.of(view, measure, view.across(factors, at)) for at, _, _ in methods]
        everything = Points.pooled(curves)
        log = measure in SPREADS and everything.wide()
        limits = everything.limits(log, 0.0 if measure in (*SIGNED, *SPREADS) else None)
        scales.set_y(panel, limits, log=log)
        edges = np.arange(len(cells) + 1) - 0.5
        for (_, look, label), points, dashes in zip(methods, curves, cycle(DASHES)):
            y = np.clip(points.values, *limits)
            panel.stairs(y, edges, baseline=None, color=look.color, ls=dashes, lw=1.2, label=label)
            canvas.mark(panel, np.arange(len(cells)), points, look)
            canvas.legend[label] = Look(look.color, "", dashes).handle()
        ticks = [tick for tick in panel.get_yticks() if limits[0] <= tick <= limits[1]]
        panel.yaxis.set_major_locator(FixedLocator(ticks))
        low, high = np.log(limits) if log else limits
        bottom = low - (high - low) * share / (1 - share)
        panel.set_ylim(np.exp(bottom) if log else bottom, limits[1])
        panel.set(xlim=(edges[0], edges[-1]), xticks=[])
        if measure in SIGNED:
            panel.axhline(0, color=MUTED, lw=0.8, zorder=0.8)
        if np.isnan(everything.values).all():
            canvas.say_empty(panel)
        _draw_loops(panel, view, factors, cells, share)
    return canvas.finish(f"{len(cells):,} cells, in nested order", canvas.axis_name(measure))
