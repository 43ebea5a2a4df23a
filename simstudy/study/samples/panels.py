"""What a figure of single samples shows, as plain numbers that can be stored."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.store.dataset import FORMAT_VERSION
from simstudy.store.netcdf import read_dataset, write_dataset

Role = Literal[
    "rows", "cloud", "dots", "chosen", "law", "truth", "guide", "line", "others", "bars", "cells"
]
"""What a mark stands for, which settles how it looks."""
DARK, PALE = -1, -2


@dataclass(frozen=True)
class Mark:
    """Points or lines; NaN ends a line.

    `colour` is a protocol's label, a place in the palette, `DARK` or `PALE`.
    """

    role: Role
    x: Floats
    y: Floats
    label: str = ""
    colour: str | int = PALE


@dataclass(frozen=True)
class Panel:
    title: str
    xlabel: str
    ylabel: str
    marks: Sequence[Mark]
    xlim: Sequence[float] | None = None
    ylim: Sequence[float] | None = None
    xticks: Sequence[tuple[float, str]] | None = None
    yticks: Sequence[tuple[float, str]] | None = None
    logy: bool = False


PanelRows = list[list[Panel]]
"""The rows of a figure."""


def end_to_end(lines: Iterable[Floats | tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """Several lines, each a pair of x and y, as the coordinates of one mark."""
    ended = (np.column_stack([line, [np.nan, np.nan]]) for line in lines)
    x, y = np.concatenate([np.empty((2, 0)), *ended], axis=1)
    return x, y


def write_panels(path: Path, figures: Mapping[int, tuple[str, PanelRows]]) -> None:
    """Store each figure's kind and panels: the points end to end, and the rest as JSON."""
    import xarray as xr

    points, size = [np.empty((2, 0))], 0

    def placed(mark: Mark) -> dict[str, Any]:
        nonlocal size
        points.append(np.array([mark.x, mark.y], float))
        size += len(mark.x)
        rest = {key: value for key, value in vars(mark).items() if key not in ("x", "y")}
        return rest | {"points": [size - len(mark.x), size]}

    def described(panel: Panel) -> dict[str, Any]:
        return vars(panel) | {"marks": [placed(mark) for mark in panel.marks]}

    contents = {
        index: {"plot": plot, "panels": [[described(panel) for panel in row] for row in panels]}
        for index, (plot, panels) in figures.items()
    }
    x, y = np.concatenate(points, 1)
    attributes = {"format_version": FORMAT_VERSION, "figures": json.dumps(contents)}
    write_dataset(path, xr.Dataset({"x": ("point", x), "y": ("point", y)}, attrs=attributes))


def read_panels(path: Path, index: int, plot: str) -> PanelRows | None:
    """None unless a figure of this kind was stored at this index."""
    if not path.exists():
        return None
    dataset = read_dataset(path)
    stored = json.loads(dataset.attrs.get("figures", "{}")).get(str(index))
    if stored is None or stored["plot"] != plot:
        return None

    def mark(points: list[int], **rest: Any) -> Mark:
        some = slice(*points)
        return Mark(x=dataset["x"].values[some], y=dataset["y"].values[some], **rest)

    return [
        [Panel(**panel | {"marks": [mark(**each) for each in panel["marks"]]}) for panel in row]
        for row in stored["panels"]
    ]
