"""Plots that set many methods or models side by side: dots with intervals, and boxes."""

from typing import Any, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from simstudy.analysis.statistic import quantiles
from simstudy.core.arrays import Dataset, Floats
from simstudy.plotting.style import INK
from simstudy.study.figures import scales
from simstudy.study.figures.canvas import Canvas, Drawn, Look, RowCanvas, check_plottable, plotting
from simstudy.study.figures.layout import PanelLayout, competing_dim, named_dims, x_and_hue
from simstudy.study.figures.reference_lines import best_values, draw_best, ideal_value
from simstudy.study.figures.scales import Points
from simstudy.study.report.view import SPREADS, MeasureValue, View

_BOX = {"whislo": 0.05, "q1": 0.25, "med": 0.5, "q3": 0.75, "whishi": 0.95}


def _shifts(count: int, room: float) -> Floats:
    """Offsets that set so many marks side by side around a place."""
    return (np.arange(count) - (count - 1) / 2) * room / count


@plotting
def plot_dots(
    dataset: Dataset,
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
    measure = measure or view.usual_measure
    check_plottable(view, measure)
    y = y or competing_dim(view, [hue, *named_dims(layout)]) or view.method
    view.check_dims(y, hue)
    shifts = _shifts(len(view.levels[hue]) if hue else 1, 0.7)
    canvas = RowCanvas(view, y, hue, ax, layout, 0.18 + 0.08 * len(shifts))
    reference, places = ideal_value(view, [measure]), np.arange(len(view.levels[y]))
    log = measure in SPREADS and Points.of(view, measure, view.positions()).wide()
    anchor = 0.0 if measure in SPREADS else reference
    panels, limits = [], []
    for panel, cell in canvas:
        series = [(at, Points.of(view, measure, view.along(y, at))) for at in view.along(hue, cell)]
        best = best_values(view, [measure], y, hue, cell)
        limits.append(Points.pooled(points for _, points in series).limits(log, anchor, *best))
        panels.append((panel, series, best))
    canvas.set_scales(limits, log=log)
    for panel, series, best in panels:
        for (at, points), shift in zip(series, shifts, strict=True):
            look = Look.of(view, hue, at) if hue else Look(INK)
            canvas.dots(panel, places + shift, points, look, measure)
            if hue:
                canvas.legend[view.label(at, hue)] = look.handle(linestyle="")
        canvas.reference_line(panel, reference)
        draw_best(canvas, panel, places, best)
        panel.grid(axis="y")
    return canvas.finish(canvas.axis_name(measure))


@plotting
def plot_truth(
    dataset: Dataset,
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
    for panel, cell in canvas:
        boxes = []
        for at in view.across([x, hue] if hue else [x], cell):
            truths = scales.without_noise(view, at, view.series(at).used_by("mean_truth")["truth"])
            if len(truths):
                boxes.append((at, quantiles(truths, list(_BOX.values()))))
        best = best_values(view, ["mean_truth"], x, hue, cell)
        ends = np.array([box for _, box in boxes]).reshape(-1, len(_BOX))
        limits.append(scales.around_boxes(ends, best))
        panels.append((panel, boxes, best))
    canvas.set_scales(limits)
    for panel, boxes, best in panels:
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
            far = Points(map(MeasureValue, box[[0, -1]]))
            canvas.mark(panel, drawn["whiskers"][0].get_xdata(), far, look)
            if hue:
                canvas.legend[view.label(at, hue)] = drawn["boxes"][0]
        if not boxes:
            canvas.say_empty(panel, "no truth")
        draw_best(canvas, panel, places, best)
        shown = view.shown_levels(x) if x != view.method or view.estimates else [""] * len(levels)
        scales.category_ticks(panel, [shown[k] for k in order])
    return canvas.finish("" if x == view.method else view.names.of(x), canvas.axis_name("truth"))
