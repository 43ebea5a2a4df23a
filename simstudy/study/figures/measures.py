"""Plots of summaries with their Monte Carlo errors."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from simstudy.analysis.results import Position
from simstudy.config.factors import as_list
from simstudy.core.arrays import Array
from simstudy.core.errors import InputError
from simstudy.plotting.style import DASHES, INK, MARKERS, MUTED, PALETTE, plain_log_ticks
from simstudy.study.figures import references, scales
from simstudy.study.figures.canvas import (
    Canvas,
    Drawn,
    Look,
    check_estimated,
    check_plottable,
    level_rows,
    plotting,
    rows_canvas,
    say_empty,
    x_and_hue,
)
from simstudy.study.figures.layout import PanelLayout
from simstudy.study.figures.scales import Limits, Points, plotted
from simstudy.study.report.view import SPREADS, MeasureValue, View, measure_name

if TYPE_CHECKING:
    import xarray as xr


MOST_BANDS = 5
"""More curves than this get bars, since their bands would hide each other."""


class _Curve(NamedTuple):
    readings: list[MeasureValue]
    look: Look
    measure: str
    at: Position


def _curves(
    view: View, measures: list[str], x: str, hue: str | None, panel: Position
) -> list[_Curve]:
    curves = []
    for index, measure in enumerate(measures):
        own = []
        for at in view.across([hue] if hue else [], panel):
            look = Look.of(view, hue, at) if hue or x != view.method else Look(INK)
            if len(measures) > 1:
                look = replace(
                    look,
                    color=look.color if hue or view.estimates else PALETTE[index % len(PALETTE)],
                    linestyle=DASHES[index % len(DASHES)],
                    marker=MARKERS[index % len(MARKERS)],
                )
            readings = [plotted(view, measure, point) for point in view.across([x], at)]
            own.append(_Curve(readings, look, measure, at))
        values = np.array([Points.of(curve.readings).values for curve in own])
        # Protocols that return the same model share its truth, which is then no one's colour.
        shared = measure.endswith(("_truth", "_risk")) and hue in (view.method, None)
        shared &= view.estimates
        if shared and len(measures) > 1 and np.allclose(values, values[0], 1e-9, 0, equal_nan=True):
            own = [own[0]._replace(look=replace(own[0].look, color=INK))]
        curves += [curve for curve, y in zip(own, values, strict=False) if not np.isnan(y).all()]
    return curves


def _draw_line(
    canvas: Canvas, ax: Axes, x: Array, curve: _Curve, limits: Limits, *, bands: bool
) -> None:
    order = np.argsort(x)
    x, points, look = x[order], Points.of([curve.readings[i] for i in order]), curve.look
    y, band = points.values, points.band(limits, ax.get_yscale() == "log")
    if bands:
        ax.fill_between(x, *band, color=look.color, alpha=0.16, lw=0)
    known = np.pad(~np.isnan(y), 1)
    alone = known[1:-1] & ~(bands & (known[:-2] | known[2:]))  # a band needs two neighbours
    ax.vlines(x[alone], *band[:, alone], color=look.color, lw=1)
    ax.plot(x, y, label=curve.measure, markevery=1 + len(x) // 25, **vars(look))
    canvas.mark(ax, x, points, look, limits)


def _draw_points(
    canvas: Canvas, ax: Axes, x: Array, points: Points, look: Look, limits: Limits, label: str
) -> None:
    ax.vlines(x, *points.band(limits, ax.get_yscale() == "log"), color=look.color)
    ax.plot(x, points.values, label=label, ls="", color=look.color, marker=look.marker)
    canvas.mark(ax, x, points, look, limits)


def _draw_categories(
    canvas: Canvas, ax: Axes, x: str, curves: list[_Curve], limits: Limits, by_protocol: bool
) -> None:
    view = canvas.view
    for index, curve in enumerate(curves):
        shift = (index - (len(curves) - 1) / 2) * min(0.16, 0.7 / len(curves))
        for at, reading in zip(view.across([x], curve.at), curve.readings, strict=True):
            look = Look.of(view, x, at) if by_protocol else curve.look
            look = replace(look, marker=curve.look.marker) if len(curves) > 1 else look
            _draw_points(
                canvas,
                ax,
                np.array([at[x] + shift]),
                Points.of([reading]),
                look,
                limits,
                curve.measure,
            )


def _add_keys(
    canvas: Canvas, curves: list[_Curve], measures: list[str], hue: str | None, lines: bool
) -> None:
    plain = {} if lines else {"linestyle": ""}
    # With one colour and several measures, a measure's key can name the colour's owner too.
    alone = bool(hue) and len(measures) > 1 and len(canvas.view.levels[hue or ""]) == 1
    for curve in sorted(curves, key=lambda curve: curve.at[hue] if hue else 0):
        if hue and curve.look.color != INK and not alone:
            look = (
                curve.look if len(measures) == 1 else Look(curve.look.color, "" if lines else "o")
            )
            canvas.legend[canvas.view.label(curve.at, [hue])] = look.handle(**plain)
    for measure in measures if len(measures) > 1 else []:
        if looks := [curve.look for curve in curves if curve.measure == measure]:
            colours = {look.color for look in looks}
            key = replace(looks[0], color=colours.pop() if len(colours) == 1 else MUTED)
            name = "conditioned bias" if measure == "bias_conditioned" else measure_name(measure)
            if hue and alone and key.color != INK:
                name = f"{canvas.view.label({hue: 0}, [hue])}: {name}"
            canvas.legend[name] = key.handle(**plain)


@plotting
def plot_measure(
    dataset: "xr.Dataset",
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
    measures = as_list(("bias" if view.estimates else "mean_truth") if measure is None else measure)
    if not measures:
        raise InputError("Give at least one measure to plot.")
    for name in measures:
        check_plottable(view, name)
    x, hue = x_and_hue(view, x, hue, layout)
    canvas = Canvas(view, [x, hue], ax, layout)
    panels = [_curves(view, measures, x, hue, at) for _, at in canvas]
    points = [Points.of([r for curve in curves for r in curve.readings]) for curves in panels]
    best = [references.best(view, measures, x, hue, at) for _, at in canvas]
    spreads = set(measures) <= set(SPREADS)
    if logy is None:
        logy = spreads or ("metric" not in canvas.facets and not view.estimates)
        logy = logy and any(p.wide() for p in points)
        logy = logy and not any((p.values <= 0).any() for p in points)
    reference = None if logy else references.ideal_value(view, measures)
    anchor = 0.0 if spreads or set(measures) & set(SPREADS) else reference
    limits = [p.limits(logy, anchor, *own) for p, own in zip(points, best, strict=True)]
    if not logy and spreads and not {"mse_corrected", "model_bias2"} & set(measures):
        limits = [(0.0, high) for _, high in limits]
    limits = canvas.grid.shared(limits, layout.get("sharey"), log=logy)
    for i, (panel, curves, own) in enumerate(zip(canvas.axes, panels, limits, strict=True)):
        scales.set_y(panel, own, logy)
        if reference is not None:
            panel.axhline(reference, color=MUTED, lw=0.8, zorder=1)
        if view.numeric(x):
            places = scales.numeric_x(panel, view.levels[x], logx)
            for curve in curves:
                _draw_line(canvas, panel, places, curve, own, bands=len(curves) <= MOST_BANDS)
        else:
            places = np.arange(len(view.levels[x]))
            scales.category_ticks(panel, view.shown_levels(x))
            _draw_categories(canvas, panel, x, curves, own, x == view.method and not hue)
        references.draw_best(canvas, i, places, best[i])
        if not curves:
            say_empty(panel)
    _add_keys(
        canvas, [curve for curves in panels for curve in curves], measures, hue, view.numeric(x)
    )
    return canvas.finish("" if x == view.method else view.names.of(x), canvas.axis_name(*measures))


@plotting
def plot_decomposition(
    dataset: "xr.Dataset", *, ax: Axes | None = None, **layout: Unpack[PanelLayout]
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
    check_estimated(view)
    canvas = rows_canvas(view, ax, 0.36, layout)
    canvas.legend["bias²"] = Patch(color=MUTED, lw=0)
    canvas.legend["error variance"] = Patch(color=MUTED, alpha=0.35, lw=0)
    for panel, cell in canvas:
        rows = list(view.across([view.method], cell))
        mse = Points.of([plotted(view, "mse", at) for at in rows])
        edge, y = mse.limits(False, 0.0)[1], np.arange(len(rows))
        colours = [Look.of(view, view.method, at).color for at in rows]
        # The rest of the MSE, rather than the stored variance, so that the parts add up exactly.
        total = np.minimum(np.nan_to_num(mse.values), edge)
        squared = np.minimum(
            np.nan_to_num([plotted(view, "bias", at).value for at in rows]) ** 2, total
        )
        panel.barh(y, squared, 0.62, color=colours)
        panel.barh(y, total - squared, 0.62, left=squared, color=colours, alpha=0.35)
        panel.hlines(y, *mse.band((0.0, edge), False), color=INK, lw=0.9)
        if (hollow := mse.doubtful & (mse.values <= edge)).any():
            panel.plot(total[hollow], y[hollow], "o", color=INK, mfc="white")
            canvas.explain_hollow()
        if (beyond := mse.values > edge).any():
            panel.plot(total[beyond], y[beyond], ">", color=MUTED, mec=INK, clip_on=False)
            canvas.explain_arrowhead(">")
        for row in y[np.isnan(mse.values)]:
            panel.text(0.01 * edge, row, "no estimate", va="center", color=MUTED, size="small")
        level_rows(canvas, panel)
        scales.value_ticks(panel, (0.0, edge))
    return canvas.finish(canvas.axis_name("mse"))


@plotting
def plot_cost(
    dataset: "xr.Dataset", *, ax: Axes | None = None, **layout: Unpack[PanelLayout]
) -> Drawn:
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
    check_estimated(view)
    canvas = Canvas(view, [view.method], ax, layout)
    for panel, cell in canvas:
        rows = list(view.across([view.method], cell))
        readings = [plotted(view, "rmse", at) for at in rows]
        fits = np.maximum([view.at("n_fits", at) for at in rows], 1)
        log = (rmse := Points.of(readings)).wide()
        limits = rmse.limits(log) if log else (0.0, rmse.limits(False, 0.0)[1])
        scales.set_y(panel, limits, log)
        if np.isnan(fits).all():
            say_empty(panel)
            continue
        panel.set_xscale("log")
        panel.set_xlim(np.nanmin(fits) / 1.6, np.nanmax(fits) * 1.6)
        plain_log_ticks(panel.xaxis)
        for at, reading, x in zip(rows, readings, fits, strict=True):
            look, label = Look.of(view, view.method, at), view.label(at, [view.method])
            _draw_points(canvas, panel, np.array([x]), Points.of([reading]), look, limits, label)
            canvas.legend[label] = look.handle(linestyle="")
    return canvas.finish("models fitted per sample", canvas.axis_name("rmse"))
