"""Where the panels of a plot lie, and which of them share an axis."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypedDict

from simstudy.analysis.results import Position
from simstudy.config.factors import as_list
from simstudy.core.errors import InputError, unknown
from simstudy.study.report.view import View

Limits = tuple[float, float]
Sharing = bool | Literal["row", "col"] | None


class PanelLayout(TypedDict, total=False):
    """Keywords of every plot.

    `rows` and `columns` name the dimensions whose levels make the rows and columns of panels.
    `sharex` and `sharey` give one scale to all panels (true), to each "row" or "col", or to none
    (false). By default panels of one metric share a scale unless that would squash one.
    """

    rows: str | Sequence[str] | None
    columns: str | Sequence[str] | None
    sharex: Sharing
    sharey: Sharing


def check_layout(layout: Mapping[str, Any]) -> None:
    for key, value in layout.items():
        if key not in PanelLayout.__annotations__:
            raise unknown("keyword of a plot", key, PanelLayout.__annotations__)
        if key.startswith("share"):
            if not isinstance(value, bool | None) and value not in ("row", "col"):
                raise InputError(f"{key} must be true, false, row or col, not {value!r}.")
        elif not all(isinstance(dim, str) for dim in as_list(value or [])):
            raise InputError(f"A figure's {key} must name a dimension or several, not {value!r}.")


def named_dims(layout: PanelLayout) -> list[str]:
    check_layout(layout)
    return [*as_list(layout.get("rows") or []), *as_list(layout.get("columns") or [])]


def _columns(sizes: list[int]) -> int:
    count = math.prod(sizes)
    if len(sizes) > 1 and sizes[-1] <= 4:
        return sizes[-1]
    return count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 4


@dataclass(frozen=True)
class PanelGrid:
    """Each panel's position in the dataset, and its (row, column) in the figure."""

    facets: list[str]
    positions: list[dict[str, int]]
    places: list[tuple[int, int]]
    down: Sequence[str] = ()  # the facets that are named once for each row, if the user chose

    @classmethod
    def of(
        cls,
        view: View,
        used: Sequence[str | None],
        layout: PanelLayout,
        keep: Callable[[Position], bool],
        *,
        stacked: bool,
    ) -> Self:
        """Dimensions that the plot does not use, nor the layout name, go where it leaves room."""
        view.check_dims(*(named := named_dims(layout)), *dict.fromkeys(used))
        down, along = as_list(layout.get("rows") or []), as_list(layout.get("columns") or [])
        rest = [dim for dim in view.varying if dim not in (*used, *named)]
        rest.sort(key=lambda dim: dim != "metric")
        down, along = (down, rest) if down and not along else ([*rest, *down], along)
        facets = [*down, *along]
        everywhere = list(view.across(facets))
        positions = [at for at in everywhere if keep(at)] or everywhere[:1]
        if named:
            keys = [[tuple(at[dim] for dim in dims) for at in positions] for dims in (down, along)]
            rows, columns = (map(sorted(set(own)).index, own) for own in keys)
            return cls(facets, positions, list(zip(rows, columns, strict=True)), down)
        kept, count = [len({at[dim] for at in positions}) for dim in facets], len(positions)
        sizes = [k for k in kept if k > 1] if math.prod(kept) == count else [count]
        width = 1 if stacked else _columns(sizes)
        return cls(facets, positions, [divmod(i, width) for i in range(count)])

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = zip(*self.places, strict=True)
        return max(rows) + 1, max(columns) + 1

    def is_edge(self, panel: int, side: Literal["top", "bottom", "left", "right"]) -> bool:
        """Whether no other panel lies beyond this one."""
        own, axis = self.places[panel], int(side in ("left", "right"))
        line = [place[axis] for place in self.places if place[1 - axis] == own[1 - axis]]
        return own[axis] == (min(line) if side in ("top", "left") else max(line))

    def shared(self, limits: Sequence[Limits], sharing: Sharing, *, log: bool) -> list[Limits]:
        """Each panel's limits, widened to those of the panels that share its scale."""
        groups: Sequence[Any] = [at["metric"] for at in self.positions]
        if sharing is not None:
            rows, columns = zip(*self.places, strict=True)
            alone, together = range(len(limits)), [0] * len(limits)
            groups = {"row": rows, "col": columns, False: alone, True: together}[sharing]
        scale: Callable[[float], float] = math.log if log else float
        widened = []
        for own, group in zip(limits, groups, strict=True):
            peers = [ends for ends, other in zip(limits, groups, strict=True) if other == group]
            low, high = min(map(min, peers)), max(map(max, peers))
            narrowest = min(abs(scale(b) - scale(a)) for a, b in peers)
            squashes = sharing is None and scale(high) - scale(low) > 2.5 * narrowest
            widened.append(own if squashes else (low, high) if own[0] < own[1] else (high, low))
        return widened
