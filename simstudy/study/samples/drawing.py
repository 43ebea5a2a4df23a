"""Drawing panels of marks."""

import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from simstudy.plotting import style
from simstudy.plotting.wording import one_line
from simstudy.study.samples.panels import DARK, PALE, Mark, Panel, PanelRows, Role

_GREYS = {DARK: "#444444", PALE: "#aeb3ba"}
_MOST_VECTOR_POINTS = 3000


def _look(role: Role, colour: str, marker: str) -> dict[str, Any]:
    size = style.scale()
    points = {"ls": "none", "marker": marker, "color": colour}
    looks: dict[Role, dict[str, Any]] = {
        "rows": points | {"ms": 4.4 * size, "mec": "white", "mew": 0.3, "zorder": 4},
        "cloud": points | {"ms": 3 * size, "mew": 0, "alpha": 0.6},
        "dots": points | {"ms": 5.5 * size, "zorder": 5},
        "chosen": points
        | {"marker": "o", "ms": 11 * size, "mfc": "none", "mew": size, "zorder": 6},
        "law": points | {"marker": "_", "color": style.INK, "ms": 8 * size, "mew": 1.4 * size},
        "truth": {"color": style.INK, "ls": style.DASHES[1], "zorder": 4.5},
        "guide": {"color": style.MUTED, "ls": style.DASHES[2], "lw": 0.8 * size, "zorder": 1},
        "line": {"color": colour, "zorder": 3},
        "others": {"color": colour, "lw": 0.8 * size, "alpha": 0.65, "zorder": 1.5},
    }
    return looks[role]


def _draw_mark(ax: Axes, mark: Mark, slots: dict[str, int]) -> None:
    slot = slots[mark.colour] if isinstance(mark.colour, str) else mark.colour
    colour = _GREYS.get(slot, style.PALETTE[slot % len(style.PALETTE)])
    label = one_line(mark.label)
    if mark.role == "bars":
        width = 0.85 * np.diff(mark.x).min(initial=1)
        ax.bar(mark.x, mark.y, width, color=colour, alpha=0.6, label=label)
    elif mark.role == "cells":
        corners = np.array([[-0.5, -0.4], [0.5, -0.4], [0.5, 0.4], [-0.5, 0.4]])
        cells = list(np.column_stack([mark.x, mark.y])[:, None] + corners)
        ax.add_collection(PolyCollection(cells, color=colour, linewidth=0.2, label=label))
    else:
        look = _look(mark.role, colour, style.MARKERS[max(slot, 0) % len(style.MARKERS)])
        ax.plot(mark.x, mark.y, label=label, rasterized=len(mark.x) > _MOST_VECTOR_POINTS, **look)


def _draw_panel(ax: Axes, panel: Panel, slots: dict[str, int], letters: int) -> None:
    for mark in panel.marks:
        if len(mark.x):
            _draw_mark(ax, mark, slots)
    ax.set_title(textwrap.fill(one_line(panel.title), letters))
    ax.set(xlabel=one_line(panel.xlabel), ylabel=one_line(panel.ylabel))
    if panel.logy:
        ax.set_yscale("log")
    ax.set(xlim=panel.xlim, ylim=panel.ylim)
    if panel.logy:
        style.plain_log_ticks(ax.yaxis)
    for axis, ticks in ((ax.xaxis, panel.xticks), (ax.yaxis, panel.yticks)):
        if ticks is not None:
            texts = [one_line(text) for _, text in ticks]
            crowded = axis is ax.xaxis and len(texts) * max(map(len, texts)) > letters
            slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
            axis.set_ticks([at for at, _ in ticks], texts, **slant)  # type: ignore[arg-type]


def _entries(axes: Iterable[Axes]) -> dict[str, Any]:
    """The handles for a legend, by their labels."""
    found = (ax.get_legend_handles_labels() for ax in axes)
    return dict(pair for handles, labels in found for pair in zip(labels, handles, strict=True))


def _legend_columns(labels: Iterable[str], letters: float) -> int:
    return max(1, int(letters / style.crowding()) // (max(map(len, labels), default=0) + 6))


def _figure(panels: PanelRows, size: tuple[float, float] | None, letters: int) -> Figure:
    figure, axes = style.new_figure(len(panels), len(panels[0]), size=size)
    flat = [panel for row in panels for panel in row]
    slots = style.slots(m.colour for p in flat for m in p.marks if isinstance(m.colour, str))
    for ax, panel in zip(axes.flat, flat, strict=False):
        _draw_panel(ax, panel, slots, int(letters / style.crowding()))
    for ax in axes.flat[len(flat) :]:
        ax.remove()
    return figure


def draw_panels(panels: PanelRows) -> Figure:
    """Panels that are alike, under one legend, in the caller's `styled`."""
    across = len(panels[0])
    size = (style.page_width(max(5.2, 0.4 + 2.7 * across), across), 0.9 + 2.3 * len(panels))
    figure = _figure(panels, size, min(34, int(12 * size[0] / across)))
    entries = _entries(figure.axes)
    columns = _legend_columns(entries, 15 * size[0])
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)
    return figure


def draw_sheet(panels: PanelRows, title: str, slides: bool = False) -> Figure:
    """Panels that differ, each with its own legend below it."""
    with style.styled(slides):
        figure = _figure(panels, (4.7 * len(panels[0]), 0.4 + 3.2 * len(panels)), 52)
        heading = textwrap.fill(one_line(title), int(95 / style.crowding()))
        figure.suptitle(heading, fontsize="medium", fontweight="bold")
        for ax in figure.axes:
            if entries := _entries([ax]):
                below = ax.get_tightbbox()
                assert below is not None
                ax.legend(
                    entries.values(),
                    entries,
                    loc="upper center",
                    bbox_to_anchor=(0.5, 0),
                    # In font sizes, so that it clears the labels however the axes are resized.
                    borderaxespad=(ax.bbox.y0 - below.y0) * 72 / figure.dpi / (8 * style.scale()),
                    ncols=_legend_columns(entries, 62),
                    columnspacing=1.2,
                )
    return figure
