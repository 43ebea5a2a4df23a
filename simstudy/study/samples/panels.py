"""What a figure of single samples shows, as plain numbers that can be stored."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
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


Panels = list[list[Panel]]
"""The rows of a figure."""


def end_to_end(lines: Sequence[Floats]) -> Floats:
    """Several lines as the coordinates of one mark."""
    return np.concatenate([np.empty(0), *(np.append(line, np.nan) for line in lines)])


def _besides(item: Mark | Panel, *names: str) -> dict[str, Any]:
    return {f.name: getattr(item, f.name) for f in fields(item) if f.name not in names}


def write_panels(path: Path, figures: Mapping[int, tuple[str, Panels]]) -> None:
    """Store each figure's kind and panels: the points end to end, and the rest as JSON."""
    import xarray as xr

    points, size = [np.empty((2, 0))], 0

    def placed(mark: Mark) -> dict[str, Any]:
        nonlocal size
        points.append(np.array([mark.x, mark.y], float))
        size += len(mark.x)
        return _besides(mark, "x", "y") | {"points": [size - len(mark.x), size]}

    def described(panel: Panel) -> dict[str, Any]:
        return _besides(panel) | {"marks": [placed(mark) for mark in panel.marks]}

    contents = {
        index: {"plot": plot, "panels": [[described(panel) for panel in row] for row in panels]}
        for index, (plot, panels) in figures.items()
    }
    x, y = np.concatenate(points, 1)
    attributes = {"format_version": FORMAT_VERSION, "figures": json.dumps(contents)}
    write_dataset(path, xr.Dataset({"x": ("point", x), "y": ("point", y)}, attrs=attributes))


def read_panels(path: Path, index: int, plot: str) -> Panels | None:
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
