"""Plots of summaries with their Monte Carlo errors."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from simstudy.analysis.results import Position
from simstudy.config.factors import as_list
from simstudy.core.arrays import Array, Dataset
from simstudy.core.errors import InputError
from simstudy.plotting.style import DASHES, INK, MARKERS, MUTED, PALETTE
from simstudy.study.figures import scales
from simstudy.study.figures.canvas import Canvas, Drawn, Look, RowCanvas, check_plottable, plotting
from simstudy.study.figures.layout import PanelLayout, x_and_hue
from simstudy.study.figures.reference_lines import best_values, draw_best, ideal_value
from simstudy.study.figures.scales import Points
from simstudy.study.report.view import SPREADS, View, measure_name

MOST_BANDS = 5
"""More curves than this get bars, since their bands would hide each other."""


class _Curve(NamedTuple):
    points: Points
    look: Look
    measure: str
    at: Position


def _curves(
    view: View, measures: list[str], x: str, hue: str | None, panel: Position
) -> list[_Curve]:
    curves = []
    for index, measure in enumerate(measures):
        own = []
        for at in view.along(hue, panel):
            look = Look.of(view, hue, at) if hue or x != view.method else Look(INK)
            if len(measures) > 1:
                look = replace(
                    look,
                    color=look.color if hue or view.estimates else PALETTE[index % len(PALETTE)],
                    linestyle=DASHES[index % len(DASHES)],
                    marker=MARKERS[index % len(MARKERS)],
                )
            own.append(_Curve(Points.of(view, measure, view.along(x, at)), look, measure, at))
        values = np.array([curve.points.values for curve in own])
        # Protocols that return the same model share its truth, which is then no one's colour.
        shared = measure.endswith(("_truth", "_risk")) and hue in (view.method, None)
        shared &= view.estimates
        if shared and len(measures) > 1 and np.allclose(values, values[0], 1e-9, 0, equal_nan=True):
            own = [own[0]._replace(look=replace(own[0].look, color=INK))]
        curves += [curve for curve in own if not np.isnan(curve.points.values).all()]
    return curves


def _draw_line(canvas: Canvas, ax: Axes, x: Array, curve: _Curve, *, bands: bool) -> None:
    order = np.argsort(x)
    x, points, look = x[order], Points(curve.points.readings[i] for i in order), curve.look
    y, band = points.values, canvas.band(ax, points)
    if bands:
        ax.fill_between(x, *band, color=look.color, alpha=0.16, lw=0)
    known = np.pad(~np.isnan(y), 1)
    alone = known[1:-1] & ~(bands & (known[:-2] | known[2:]))  # a band needs two neighbours
    ax.vlines(x[alone], *band[:, alone], color=look.color, lw=1)
    ax.plot(x, y, label=curve.measure, markevery=1 + len(x) // 25, **vars(look))
    canvas.mark(ax, x, points, look)


def _draw_categories(canvas: Canvas, ax: Axes, x: str, curves: list[_Curve], by_x: bool) -> None:
    """Dots side by side, coloured by their curve or `by_x`."""
    view = canvas.view
    for index, curve in enumerate(curves):
        shift = (index - (len(curves) - 1) / 2) * min(0.16, 0.7 / len(curves))
        for at, reading in zip(view.along(x, curve.at), curve.points.readings, strict=True):
            look = Look.of(view, x, at) if by_x else curve.look
            look = replace(look, marker=curve.look.marker) if len(curves) > 1 else look
            canvas.dots(ax, np.array([at[x] + shift]), Points([reading]), look, curve.measure)


def _add_keys(
    canvas: Canvas, curves: list[_Curve], measures: list[str], hue: str | None, lines: bool
) -> None:
    """A key for each colour and, if there are several, for each measure."""
    view, several, plain = canvas.view, len(measures) > 1, {} if lines else {"linestyle": ""}
    owner = ""
    if hue and several and len(view.levels[hue]) == 1:  # the measures' keys name the only colour
        owner = f"{view.label({hue: 0}, hue)}: "
    elif hue:
        for curve in sorted(curves, key=lambda curve: curve.at[hue]):
            look = Look(curve.look.color, "" if lines else "o") if several else curve.look
            if look.color != INK:
                canvas.legend[view.label(curve.at, hue)] = look.handle(**plain)
    for measure in measures if several else []:
        if looks := [curve.look for curve in curves if curve.measure == measure]:
            colours = {look.color for look in looks}
            key = replace(looks[0], color=colours.pop() if len(colours) == 1 else MUTED)
            name = "conditioned bias" if measure == "bias_conditioned" else measure_name(measure)
            canvas.legend[name if key.color == INK else owner + name] = key.handle(**plain)


@plotting
def plot_measure(
    dataset: Dataset,
    measure: str | Sequence[str] | None = None,
    *,
    x: str | None = None,
    hue: str | None = None,
    logx: bool | None = None,
    logy: bool | None = None,
    ax: Axes | None = None,
    **layout: Unpack[PanelLayout],
) -> Drawn:
    """Plot measures against a factor or the protocols, with 95% Monte Carlo intervals.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one. Unused dimensions become panels.
    measure
        One or several, such as "bias" or "mean_truth"; by default the first that the study has.
    x
        The dimension along the axis; by default the factor with the most levels.
    hue
        The dimension with a colour for each level; by default the methods that are compared.
    logx, logy
        Whether that scale is logarithmic; by default, where the values call for it.
    ax
        Axes to draw the only panel into; by default a new figure is made.
    **layout
        `rows` and `columns` name the panels' dimensions; `sharex` and `sharey` are as Matplotlib's.
    """
    view = View(dataset)
    measures = as_list(view.usual_measure if measure is None else measure)
    if not measures:
        raise InputError("Give at least one measure to plot.")
    for name in measures:
        check_plottable(view, name)
    x, hue = x_and_hue(view, x, hue, layout)
    canvas = Canvas(view, [x, hue], ax, layout)
    panels = [_curves(view, measures, x, hue, at) for _, at in canvas]
    points = [Points.pooled(curve.points for curve in curves) for curves in panels]
    best = [best_values(view, measures, x, hue, at) for _, at in canvas]
    spreads = set(measures) <= set(SPREADS)
    if logy is None:
        logy = spreads or ("metric" not in canvas.facets and not view.estimates)
        logy = logy and any(p.wide() for p in points)
        logy = logy and not any((p.values <= 0).any() for p in points)
    reference = None if logy else ideal_value(view, measures)
    anchor = 0.0 if set(measures) & set(SPREADS) else reference
    limits = [p.limits(logy, anchor, *own) for p, own in zip(points, best, strict=True)]
    if not logy and spreads and not {"mse_corrected", "model_bias2"} & set(measures):
        limits = [(0.0, high) for _, high in limits]
    canvas.set_scales(limits, log=logy)
    for panel, curves, own_best in zip(canvas.axes, panels, best, strict=True):
        canvas.reference_line(panel, reference)
        if view.numeric(x):
            places = scales.numeric_x(panel, view.levels[x], logx)
            for curve in curves:
                _draw_line(canvas, panel, places, curve, bands=len(curves) <= MOST_BANDS)
        else:
            places = np.arange(len(view.levels[x]))
            scales.category_ticks(panel, view.shown_levels(x))
            _draw_categories(canvas, panel, x, curves, x == view.method and not hue)
        draw_best(canvas, panel, places, own_best)
        if not curves:
            canvas.say_empty(panel)
    _add_keys(canvas, list(chain(*panels)), measures, hue, view.numeric(x))
    return canvas.finish("" if x == view.method else view.names.of(x), canvas.axis_name(*measures))


@plotting
def plot_decomposition(
    dataset: Dataset, *, ax: Axes | None = None, **layout: Unpack[PanelLayout]
) -> Drawn:
    """Plot each protocol's MSE as squared bias plus the variance of its error.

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
    check_plottable(view, "mse")
    canvas = RowCanvas(view, view.method, None, ax, layout, 0.36)
    canvas.legend["bias²"] = Patch(color=MUTED, lw=0)
    canvas.legend["error variance"] = Patch(color=MUTED, alpha=0.35, lw=0)
    for panel, cell in canvas:
        rows = view.along(view.method, cell)
        mse, bias = Points.of(view, "mse", rows), Points.of(view, "bias", rows)
        edge, y = mse.limits(False, 0.0)[1], np.arange(len(rows))
        scales.set_x(panel, (0.0, edge))
        colours = [look.color for _, look, _ in canvas.methods(cell)]
        # The rest of the MSE, rather than the stored variance, so that the parts add up exactly.
        total = np.minimum(np.nan_to_num(mse.values), edge)
        squared = np.minimum(np.nan_to_num(bias.values) ** 2, total)
        panel.barh(y, squared, 0.62, color=colours)
        panel.barh(y, total - squared, 0.62, left=squared, color=colours, alpha=0.35)
        panel.hlines(y, *canvas.band(panel, mse), color=INK, lw=0.9)
        canvas.mark(panel, y, mse, Look(INK), fill=MUTED)
        for row in y[np.isnan(mse.values)]:
            panel.text(0.01 * edge, row, "no estimate", va="center", color=MUTED, size="small")
    return canvas.finish(canvas.axis_name("mse"))


@plotting
def plot_cost(dataset: Dataset, *, ax: Axes | None = None, **layout: Unpack[PanelLayout]) -> Drawn:
    """Plot each protocol's RMSE against the number of models that it fits.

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
    check_plottable(view, "rmse")
    canvas = Canvas(view, [view.method], ax, layout)
    for panel, cell in canvas:
        rows = view.along(view.method, cell)
        fits = np.maximum([view.at("n_fits", at) for at in rows], 1)
        log = (rmse := Points.of(view, "rmse", rows)).wide()
        scales.set_y(panel, rmse.limits(log) if log else (0.0, rmse.limits(False, 0.0)[1]), log=log)
        if np.isnan(fits).all():
            canvas.say_empty(panel)
            continue
        scales.set_x(panel, (np.nanmin(fits) / 1.6, np.nanmax(fits) * 1.6), log=True)
        for i, (_, look, label) in enumerate(canvas.methods(cell)):
            canvas.dots(panel, fits[[i]], Points([rmse.readings[i]]), look, label)
            canvas.legend[label] = look.handle(linestyle="")
    return canvas.finish("models fitted per sample", canvas.axis_name("rmse"))
