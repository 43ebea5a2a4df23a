"""Plots that set many methods or models side by side: dots with intervals, and boxes."""

from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from simstudy.analysis.statistic import quantiles
from simstudy.core.arrays import Floats
from simstudy.plotting.style import INK, MUTED
from simstudy.study.figures import references, scales
from simstudy.study.figures.canvas import (
    Canvas,
    Drawn,
    Look,
    check_plottable,
    compared,
    level_rows,
    plotting,
    rows_canvas,
    say_empty,
    x_and_hue,
)
from simstudy.study.figures.layout import PanelLayout, named_dims
from simstudy.study.figures.scales import Points, plotted
from simstudy.study.report.view import SPREADS, View

if TYPE_CHECKING:
    import xarray as xr

_BOX = {"whislo": 0.05, "q1": 0.25, "med": 0.5, "q3": 0.75, "whishi": 0.95}


def _shifts(count: int, room: float) -> Floats:
    """Offsets that set so many marks side by side around a place."""
    return (np.arange(count) - (count - 1) / 2) * room / count


@plotting
def plot_dots(
    dataset: "xr.Dataset",
    measure: str | None = None,
    *,
    y: str | None = None,
    hue: str | None = None,
    ax: Axes | None = None,
    **layout: Unpack[PanelLayout],
) -> Drawn:
    """Plot a measure as a dot with its 95% Monte Carlo interval, in a row for each method.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one. Unused dimensions become panels.
    measure
        Such as "bias" or "mean_truth"; by default the first that the study has.
    y
        The dimension with a row for each level; by default the methods that are compared.
    hue
        A dimension with a colour for each level.
    ax
        Axes to draw the only panel into; by default a new figure is made.
    **layout
        `rows` and `columns` name the panels' dimensions; `sharex` and `sharey` are as Matplotlib's.
    """
    view = View(dataset)
    measure = measure or ("bias" if view.estimates else "mean_truth")
    check_plottable(view, measure)
    y = y or compared(view, [hue, *named_dims(layout)]) or view.method
    view.check_dims(y, hue)
    shifts = _shifts(len(view.levels[hue]) if hue else 1, 0.7)
    canvas = rows_canvas(view, ax, 0.18 + 0.08 * len(shifts), layout, y, hue)
    reference, places = references.ideal_value(view, [measure]), np.arange(len(view.levels[y]))
    log = (
        measure in SPREADS
        and Points.of([plotted(view, measure, at) for at in view.positions()]).wide()
    )
    panels, limits = [], []
    for _, cell in canvas:
        lines = list(view.across([hue] if hue else [], cell))
        readings = [[plotted(view, measure, at) for at in view.across([y], one)] for one in lines]
        best = references.best(view, [measure], y, hue, cell)
        anchors = [0.0 if measure in SPREADS else reference, *best]
        limits.append(Points.of([r for own in readings for r in own]).limits(log, *anchors))
        panels.append((lines, list(map(Points.of, readings)), best))
    limits = canvas.grid.shared(limits, layout.get("sharex"), log=log)
    for i, (panel, (lines, points, best), own) in enumerate(
        zip(canvas.axes, panels, limits, strict=True)
    ):
        for at, dots, shift in zip(lines, points, shifts, strict=True):
            look = Look.of(view, hue, at) if hue else Look(INK)
            panel.hlines(places + shift, *dots.band(own, log), color=look.color)
            panel.plot(dots.values, places + shift, look.marker, color=look.color, label=measure)
            canvas.mark(panel, places + shift, dots, look, own, sideways=True)
            if hue:
                canvas.legend[view.label(at, [hue])] = look.handle(linestyle="")
        if reference is not None:
            panel.axvline(reference, color=MUTED, lw=0.8, zorder=1)
        references.draw_best(canvas, i, places, best, vertical=True)
        level_rows(canvas, panel, y)
        panel.grid(axis="y")
        scales.value_ticks(panel, own, log=log)
    return canvas.finish(canvas.axis_name(measure))


@plotting
def plot_truth(
    dataset: "xr.Dataset",
    *,
    x: str | None = None,
    hue: str | None = None,
    ax: Axes | None = None,
    **layout: Unpack[PanelLayout],
) -> Drawn:
    """Plot the distribution of the truth over samples as boxes, beside the best achievable.

    A box spans the quartiles, and its whiskers the middle 90%.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one. Unused dimensions become panels.
    x
        The dimension along the axis; by default the factor with the most levels.
    hue
        The dimension with a colour for each level; by default the methods that are compared.
    ax
        Axes to draw the only panel into; by default a new figure is made.
    **layout
        `rows` and `columns` name the panels' dimensions; `sharex` and `sharey` are as Matplotlib's.
    """
    view = View(dataset)
    x, hue = x_and_hue(view, x, hue, layout)
    canvas = Canvas(view, [x, hue], ax, layout)
    shifts = _shifts(len(view.levels[hue]) if hue else 1, 0.8)
    levels = view.levels[x]
    order = np.argsort(levels) if view.numeric(x) else np.arange(len(levels))
    places, panels, limits = np.argsort(order), [], []
    for _, cell in canvas:
        boxes = []
        for at in view.across([x, hue] if hue else [x], cell):
            truths = scales.without_noise(view, at, view.series(at).used_by("mean_truth")["truth"])
            if len(truths):
                boxes.append((at, quantiles(truths, list(_BOX.values()))))
        best = references.best(view, ["mean_truth"], x, hue, cell)
        ends = np.array([box for _, box in boxes]).reshape(-1, len(_BOX))
        limits.append(scales.around_boxes(ends, best))
        panels.append((boxes, best))
    limits = canvas.grid.shared(limits, layout.get("sharey"), log=False)
    for i, (panel, (boxes, best), own) in enumerate(zip(canvas.axes, panels, limits, strict=True)):
        for at, box in boxes:
            look = Look.of(view, hue, at)
            line: dict[str, Any] = {"color": look.color, "lw": 1}
            drawn = panel.bxp(
                [dict(zip(_BOX, box, strict=True))],
                [places[at[x]] + shifts[at[hue] if hue else 0]],
                widths=min(0.65 / len(shifts), 0.45),
                patch_artist=True,
                showcaps=False,
                showfliers=False,
                manage_ticks=False,
                boxprops={"fc": to_rgba(look.color, 0.35), "ec": look.color, "lw": 0.8},
                whiskerprops=line,
                medianprops=line | {"lw": 1.6, "solid_capstyle": "butt"},
            )
            far = Points(box[[0, -1]], np.zeros(2), np.zeros(2, bool))
            canvas.mark(panel, drawn["whiskers"][0].get_xdata(), far, look, own)
            if hue:
                canvas.legend[view.label(at, [hue])] = drawn["boxes"][0]
        if not boxes:
            say_empty(panel, "no truth")
        references.draw_best(canvas, i, places, best)
        shown = view.shown_levels(x) if x != view.method or view.estimates else [""] * len(levels)
        scales.category_ticks(panel, [shown[k] for k in order])
        scales.set_y(panel, own, False)
    return canvas.finish("" if x == view.method else view.names.of(x), canvas.axis_name("truth"))
