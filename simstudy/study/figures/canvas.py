"""Panels, their labels and the legend: what all plots share."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, ParamSpec, Self

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter

from simstudy.analysis.measure_types import Measure
from simstudy.analysis.measures import variable
from simstudy.analysis.model_measures import AT_POINTS
from simstudy.analysis.results import Position
from simstudy.core.arrays import Array
from simstudy.core.errors import InputError
from simstudy.plotting import style
from simstudy.plotting.prose import as_mathtext, has_formula, length
from simstudy.study.figures.layout import Limits, PanelGrid, PanelLayout
from simstudy.study.figures.scales import CHARACTER, Points, room, set_x, set_y, wrapped
from simstudy.study.report.view import View, measure_name

MOST_PANELS = 30
_UNITLESS = ("coverage", "n_fits", "rejection_rate", "correct_choice")
_P = ParamSpec("_P")


class Panels(list[Axes]):
    """The axes of a faceted figure."""

    @property
    def figure(self) -> Any:
        return self[0].figure

    def _repr_png_(self) -> bytes:
        return style.as_png(self.figure)


Drawn = Axes | Panels
"""What a plot returns: its axes or, if it has several, a list of them that also has `figure`."""


def plotting(function: Callable[_P, Drawn]) -> Callable[_P, Drawn]:
    """Draw in the house style, unless the caller has brought a style or an `ax`."""

    @functools.wraps(function)
    def plot(*args: _P.args, **kwargs: _P.kwargs) -> Drawn:
        own = style.is_styled() or kwargs.get("ax") is not None
        context = mpl.rc_context({"text.parse_math": False}) if own else style.styled()
        with context, np.errstate(all="ignore"):
            drawn = function(*args, **kwargs)
            _set_formulas(drawn if isinstance(drawn, Panels) else [drawn])
            return drawn

    return plot


def _set_formulas(panels: Sequence[Axes]) -> None:
    """Mathtext is switched on for just the labels that hold a formula."""
    for axis in (axis for ax in panels for axis in (ax.xaxis, ax.yaxis)):
        formatter = axis.get_major_formatter()
        if isinstance(formatter, FuncFormatter):  # as that of fixed labels is
            labels = formatter.format_ticks(list(axis.get_majorticklocs()))
            if any(map(has_formula, labels)):
                axis.set_ticklabels(map(as_mathtext, labels), parse_math=True)
    for text in panels[0].figure.findobj(Text):
        if has_formula(text.get_text()):
            text.set(text=as_mathtext(text.get_text()), parse_math=True)


@dataclass(frozen=True)
class Look:
    color: str
    marker: str = "o"
    linestyle: Any = "-"

    @classmethod
    def of(cls, view: View, dim: str | None, position: Position) -> Self:
        """The methods that are compared have their own colours; other levels run along a ramp."""
        of_models = not view.estimates or (dim and dim == view.compared_factor)
        if of_models and not (dim and view.numeric(dim)):
            slot = position[dim] if dim else 0
            color = style.PALETTE[slot % len(style.PALETTE)]
        elif view.any_estimand and dim in (None, view.method):
            slot = list(view.config["method"]).index(view.levels["method"][position["method"]])
            color = style.PALETTE[slot % len(style.PALETTE)]
        elif dim is None or dim == view.method:
            labels = view.levels[view.method]
            # The whole study's protocols, so that a selection of them changes no colour.
            slots = style.slots([*view.config.get(view.method, {}), *labels])
            slot = slots[labels[position[view.method]]]
            color = style.PALETTE[slot % len(style.PALETTE)]
            slot += slot // len(style.PALETTE)
        else:
            levels, slot = view.levels[dim], position[dim]
            slot = sorted(levels).index(levels[slot]) if view.numeric(dim) else slot
            color = to_hex(mpl.colormaps["viridis"](0.8 * slot / max(1, len(levels) - 1)))
        return cls(color, style.MARKERS[slot % len(style.MARKERS)])

    def handle(self, **changes: Any) -> Line2D:
        return Line2D([], [], **vars(self) | changes)


class Canvas(PanelGrid):
    """Axes for each combination of the dimensions that a plot does not use itself."""

    sideways = False
    """Whether the values run along the x axis."""

    def __init__(
        self,
        view: View,
        used: Sequence[str | None],
        ax: Axes | None,
        layout: PanelLayout,
        *,
        keep: Callable[[Position], bool] = lambda at: True,
        panel: tuple[float, float] = (2.5, 2.0),
        alone: tuple[float, float] = (5.2, 3.3),
        margin: float = 0.5,
        stacked: bool = False,
    ) -> None:
        """`panel` and `alone` are inches for one of many and for the only one."""
        super().__init__(view, used, layout, keep, stacked)
        self.given = ax is not None
        self.legend: dict[str, Artist] = {}
        count = len(self.positions)
        if count > (1 if self.given else MOST_PANELS):
            raise InputError(
                f"This plot needs {count} panels, for {' and '.join(self.facets)}. Select fewer "
                f"levels{', or leave out ax' if self.given else f': at most {MOST_PANELS} fit'}."
            )
        if ax is not None:
            self.axes = Panels([ax])
            return
        rows, columns = (max(own) + 1 for own in zip(*self.places, strict=True))
        title = 0.16 * max(0, len(self.facets) - 1) - 0.3 * bool(self.down)
        width = style.page_width(margin + panel[0] * columns, columns)
        size = (width, 0.7 + (panel[1] + title) * rows)
        _, axes = style.new_figure(rows, columns, size=size if count > 1 else alone)
        self.axes = Panels(axes[place] for place in self.places)
        for spare in set(axes.flat) - set(self.axes):
            spare.remove()

    def __iter__(self) -> Iterator[tuple[Axes, dict[str, int]]]:
        return zip(self.axes, self.positions, strict=True)

    def methods(self, cell: Position) -> list[tuple[Position, Look, str]]:
        """Each method's position in a cell, its look, and its label."""
        view, dim = self.view, self.view.method
        return [(at, Look.of(view, dim, at), view.label(at, dim)) for at in view.along(dim, cell)]

    def axis_name(self, *measures: str) -> str:
        name = ", ".join(dict.fromkeys(map(measure_name, measures)))
        metric, *others = self.view.shown_levels("metric")
        of_metric = [m for m in measures if m not in (*_UNITLESS, *AT_POINTS)]
        if self.view.any_estimand:
            estimand = self.view.names.given.get("estimand")
            in_its_unit = all(getattr(variable(one), "degree", 1) for one in measures)
            return f"{name} ({estimand})" if estimand and in_its_unit else name
        if others or not of_metric:
            return name
        # A bare "bias (squared)" would read as the squared bias.
        metric += " loss" * (metric in ("squared", "absolute", "zero_one"))
        return metric if len(measures) > 2 else f"{name} ({metric})"  # the legend names them

    def set_scales(self, limits: Sequence[Limits], *, log: bool = False) -> None:
        """Give each panel its limits for the values, widened where panels share a scale."""
        limits = self.shared(limits, "x" if self.sideways else "y", log=log)
        for ax, own in zip(self.axes, limits, strict=True):
            (set_x if self.sideways else set_y)(ax, own, log=log)

    def reference_line(self, ax: Axes, value: float | None, **line: Any) -> None:
        if value is not None:
            usual: dict[str, Any] = {"color": style.MUTED, "lw": 0.8, "zorder": 1}
            (ax.axvline if self.sideways else ax.axhline)(value, **usual | line)

    def band(self, ax: Axes, points: Points) -> Array:
        """The ends of their intervals, cut at the limits that the panel already has."""
        axis, reach = ax.xaxis if self.sideways else ax.yaxis, np.outer([-1, 1], points.reach)
        if axis.get_scale() == "log":  # those of the logarithm, which stay above zero
            return np.clip(points.values * np.exp(reach / points.values), *axis.get_view_interval())
        return np.clip(points.values + reach, *axis.get_view_interval())

    def dots(self, ax: Axes, places: Array, points: Points, look: Look, label: str) -> None:
        """Points with their intervals."""
        bars = ax.hlines if self.sideways else ax.vlines
        bars(places, *self.band(ax, points), color=look.color)
        at = (points.values, places) if self.sideways else (places, points.values)
        ax.plot(*at, label=label, ls="", color=look.color, marker=look.marker)
        self.mark(ax, places, points, look)

    def mark(self, ax: Axes, x: Array, points: Points, look: Look, fill: str = "") -> None:
        """Hollow markers for doubtful values, and arrowheads in `fill` for those off scale."""
        y, order = points.values, -1 if self.sideways else 1
        low, high = ax.get_xlim() if self.sideways else ax.get_ylim()
        if (hollow := points.doubtful & (y >= low) & (y <= high)).any():
            at = (x[hollow], y[hollow])[::order]
            ax.plot(*at, ls="", marker=look.marker, c=look.color, mfc="white", zorder=4)
            key = Look(style.MUTED, linestyle="").handle(mfc="white")
            self.legend["heavy tails or missing replicates"] = key
        heads = "<>" if self.sideways else "v^"
        for beyond, edge, head in ((y < low, low, heads[0]), (y > high, high, heads[1])):
            if beyond.any():
                at = (x[beyond], np.full(beyond.sum(), edge))[::order]
                ax.plot(*at, head, c=fill or look.color, mec=style.INK, clip_on=False, zorder=5)
                self.legend["off scale"] = Look(style.MUTED, heads[1], "").handle(mec=style.INK)

    def say_empty(self, ax: Axes, text: str = "no estimate") -> None:
        ax.text(0.5, 0.6, text, transform=ax.transAxes, ha="center", color=style.MUTED)

    def _share(self, name: Literal["x", "y"]) -> None:
        """Panels with one scale have its labels once, at the edge."""
        limits = [getattr(ax, f"get_{name}lim")() for ax in self.axes]
        side: Any = "bottom" if name == "x" else "left"
        kinds = {getattr(ax, f"get_{name}scale")() for ax in self.axes}
        if not (sharing := self.sharing[name]) or len(kinds) > 1:
            return
        for i, ends in enumerate(self.shared(limits, name, log=False)):
            self.axes[i].set(**{f"{name}lim": ends})
            if sharing != ("row" if name == "x" else "col") and not self.is_edge(i, side):
                self.axes[i].tick_params(name, which="both", **{f"label{side}": False})

    def finish(self, xlabel: str, ylabel: str = "", subtitles: Sequence[str] = ()) -> Drawn:
        """Chosen rows are named at the right, and chosen columns at the top."""
        self._share("x")
        self._share("y")
        for i, (ax, at) in enumerate(self):
            width = max(12, int(room(ax)))
            height = max(16, int(width * ax.bbox.height / ax.bbox.width))
            above = [dim for dim in self.facets if dim not in self.down]
            above *= self.is_edge(i, "top") or not self.chosen
            lines = [wrapped(self.view.label(at, dim), width, 3) for dim in above]
            lines += [wrapped(text, int(1.1 * width)) for text in subtitles[i : i + 1]]
            ax.set_title("\n".join(lines), parse_math=False)
            if self.down and self.is_edge(i, "right"):
                name = "\n".join(wrapped(self.view.label(at, dim), height) for dim in self.down)
                ax.text(
                    1.04, 0.5, name, transform=ax.transAxes, rotation=-90, va="center", ma="center"
                )
            if self.is_edge(i, "bottom"):
                ax.set_xlabel(wrapped(xlabel, width), parse_math=False)
            if self.is_edge(i, "left"):
                ax.set_ylabel(wrapped(ylabel, height, 3), parse_math=False)
        if self.legend:
            self._draw_legend()
        return self.axes[0] if len(self.axes) == 1 else self.axes

    def _draw_legend(self) -> None:
        # Plain keys follow the coloured ones, whichever panel first needed them.
        keys = sorted(self.legend, key=lambda key: key.startswith(("best a", "heavy t", "off s")))
        labels, handles = [wrapped(key, 36) for key in keys], [self.legend[key] for key in keys]
        blanks = ["?"] * len(labels)  # Matplotlib would drop a label that starts with "_"
        if self.given:
            legend = self.axes[0].legend(handles, blanks)
        else:
            figure = self.axes.figure
            size = 0.9 * 9 * style.scale()
            columns = _legend_columns(labels, figure.get_figwidth() * 72 / (CHARACTER * size))
            rows = math.ceil(len(labels) / columns) * (1 + any("\n" in label for label in labels))
            figure.set_figheight(figure.get_figheight() + (rows - 1) * 1.6 * size / 72)
            legend = figure.legend(
                handles, blanks, loc="outside upper center", ncols=columns, columnspacing=1.4
            )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)


def _legend_columns(labels: list[str], characters: float) -> int:
    lengths = np.array([max(map(length, label.split("\n"))) + 7 for label in labels])
    for rows in range(1, len(labels)):
        columns = math.ceil(len(labels) / rows)
        if sum(column.max() for column in np.array_split(lengths, columns)) <= characters:
            return columns
    return 1


class RowCanvas(Canvas):
    """Each level of `y` has a row that is `row` inches high, at 0, 1, ... from the top."""

    sideways = True

    def __init__(
        self, view: View, y: str, hue: str | None, ax: Axes | None, layout: PanelLayout, row: float
    ) -> None:
        labels = [wrapped(view.label(at, y), 22) for at in view.across([y])]
        height = row * len(labels)
        many, alone = (2.4, 0.6 + 0.8 * height), (5.6, 1.2 + height)
        super().__init__(view, [y, hue], ax, layout, panel=many, alone=alone, margin=1.3)
        for i, panel in enumerate(self.axes):
            panel.set_yticks(range(len(labels)), labels, parse_math=False)
            panel.tick_params(axis="y", length=0, labelleft=self.is_edge(i, "left"))
            panel.spines["left"].set_visible(False)
            panel.set_ylim(len(labels) - 0.5, -0.7)


def check_plottable(view: View, measure: str) -> None:
    entry = variable(measure)
    if isinstance(entry, Measure) and entry.uses_estimate and not (entry.needs or view.estimates):
        raise InputError("This study estimates nothing. Plot truth, or the measure mean_truth.")
    if isinstance(view.reading(measure, next(view.positions())).value, str):
        raise InputError(f"{measure} is not a number, so it cannot be plotted. Put it in a table.")
