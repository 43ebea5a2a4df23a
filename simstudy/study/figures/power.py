"""Plots of the tests that compare two learners."""

from typing import Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from simstudy.core.arrays import Dataset
from simstudy.core.errors import InputError
from simstudy.plotting.style import INK, MUTED
from simstudy.study.figures import scales
from simstudy.study.figures.canvas import Canvas, Drawn, Look, plotting
from simstudy.study.figures.layout import PanelLayout, named_dims
from simstudy.study.figures.scales import Points
from simstudy.study.report.view import View

_SHARES = (0.0, 1.02)


def _view(dataset: Dataset) -> View:
    if not (view := View(dataset)).has("rejection_rate"):
        needed = "a method that returns p_value" if view.any_estimand else "versus, and a test"
        raise InputError(f"There are no p-values to plot. They need {needed}.")
    return view


def _finish_panel(canvas: Canvas, ax: Axes, *, vertical: bool) -> None:
    """With a scale in percent, and a line at each nominal level."""
    if not ax.lines:
        canvas.say_empty(ax, "no test")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    levels = canvas.view.values("nominal_level")
    for level in np.unique(levels[np.isfinite(levels)]):
        (ax.axvline if vertical else ax.axhline)(level, color=MUTED, lw=0.9, ls="--", zorder=1)
    canvas.legend["nominal level"] = Look(MUTED, "", "--").handle(lw=0.9)


@plotting
def plot_power(
    dataset: Dataset,
    *,
    x: str | None = None,
    ax: Axes | None = None,
    **layout: Unpack[PanelLayout],
) -> Drawn:
    """Plot each test's rejection rate against the mean true difference between the learners.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one. Unused dimensions become panels.
    x
        The factor whose levels a line joins; by default the one that moves the difference most.
    ax
        Axes to draw the only panel into; by default a new figure is made.
    **layout
        `rows` and `columns` name the panels' dimensions; `sharex` and `sharey` are as Matplotlib's.
    """
    view = _view(dataset)
    truths = np.ma.masked_invalid(view.values("mean_truth"))
    free = [dim for dim in view.by_size if dim not in named_dims(layout)]
    moved = {dim: truths.std(view.dims.index(dim)).mean() for dim in free}
    x = x or max(moved, key=lambda dim: moved[dim], default=None)
    view.check_dims(x, view.method)
    canvas = Canvas(view, [x, view.method], ax, layout)
    for panel, cell in canvas:
        scales.set_y(panel, _SHARES)
        for at, look, label in canvas.methods(cell):
            tested = [p for p in view.along(x, at) if np.isfinite(view.at("rejection_rate", p))]
            if not tested:
                continue
            tested.sort(key=lambda one: view.at("mean_truth", one))
            differences = np.array([view.at("mean_truth", one) for one in tested])
            rates = Points(view.reading("rejection_rate", one) for one in tested)
            panel.vlines(differences, *canvas.band(panel, rates), color=look.color, lw=1)
            panel.plot(differences, rates.values, label=label, **vars(look))
            canvas.mark(panel, differences, rates, look)
            canvas.legend[label] = look.handle()
        _finish_panel(canvas, panel, vertical=False)
        panel.axvline(0, color=MUTED, lw=0.8, zorder=1)
        scales.set_x(panel, panel.get_xlim())
    difference = "mean true difference" if view.compares else "mean_truth"
    return canvas.finish(canvas.axis_name(difference), "rejection rate")


@plotting
def plot_p_values(
    dataset: Dataset, *, ax: Axes | None = None, **layout: Unpack[PanelLayout]
) -> Drawn:
    """Plot the cumulative distribution of each test's p-values.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one. Unused dimensions become panels.
    ax
        Axes to draw the only panel into; by default a new figure is made.
    **layout
        `rows` and `columns` name the panels' dimensions; `sharex` and `sharey` are as Matplotlib's.
    """
    view = _view(dataset)
    canvas = Canvas(view, [view.method], ax, layout, panel=(2.4, 2.3), alone=(5.2, 3.9))
    levels = np.linspace(0, 1, 401)
    for panel, cell in canvas:
        scales.set_y(panel, _SHARES)
        for at, look, label in canvas.methods(cell):
            if np.isnan(view.at("rejection_rate", at)):
                continue
            p_values = np.sort(view.series(at)["p_value"])
            shares = np.searchsorted(p_values, levels, side="right") / len(p_values)
            every = (20 + 13 * at[view.method] % 80, 80)
            panel.plot(levels, shares, label=label, markevery=every, **vars(look))
            canvas.legend[label] = look.handle()
        _finish_panel(canvas, panel, vertical=True)
        panel.plot([0, 1], [0, 1], color=INK, lw=0.8, ls=":")
        scales.set_x(panel, (-0.01, 1.0))
    canvas.legend["uniform"] = Look(INK, "", ":").handle(lw=0.8)
    return canvas.finish("p-value", "share of samples up to it")
