"""Which dimensions go on a plot's axes and into its panels, and which panels share a scale."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict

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


def named_dims(layout: Mapping[str, Any]) -> list[str]:
    """Those of the rows and the columns, once the keywords of a `PanelLayout` are checked."""
    for key, value in layout.items():
        if key not in PanelLayout.__annotations__:
            raise unknown("keyword of a plot", key, PanelLayout.__annotations__)
        if key.startswith("share"):
            if not isinstance(value, bool | None) and value not in ("row", "col"):
                raise InputError(f"{key} must be true, false, row or col, not {value!r}.")
        elif not all(isinstance(dim, str) for dim in as_list(value or [])):
            raise InputError(f"A figure's {key} must name a dimension or several, not {value!r}.")
    return [*as_list(layout.get("rows") or []), *as_list(layout.get("columns") or [])]


def competing_dim(view: View, taken: Sequence[str | None]) -> str | None:
    """The dimension whose levels are compared: the methods or, without estimates, a factor."""
    if view.estimates or view.method in view.varying:
        return None if view.method in taken else view.method
    return next((dim for dim in view.comparable_factors() if dim not in taken), None)


def x_and_hue(
    view: View, x: str | None, hue: str | None, layout: PanelLayout
) -> tuple[str, str | None]:
    """As given, or else the factor with the most levels, and the methods that are compared."""
    taken = [hue, *named_dims(layout)]
    free = [dim for dim in view.by_size if dim not in taken]
    x = x or ("n" if "n" in free and not view.estimates else next(iter(free), view.method))
    hue = None if x == hue else hue or competing_dim(view, [x, *taken])
    view.check_dims(x, hue)
    return x, hue


def _columns(sizes: list[int]) -> int:
    count = math.prod(sizes)
    if len(sizes) > 1 and sizes[-1] <= 4:
        return sizes[-1]
    return count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 4


class PanelGrid:
    """Each panel's `positions` in the dataset, and its `places` (row, column) in the figure.

    The `facets` are the dimensions that the user has `chosen`, and any that are not `used`.
    """

    def __init__(
        self,
        view: View,
        used: Sequence[str | None],
        layout: PanelLayout,
        keep: Callable[[Position], bool],
        stacked: bool,
    ) -> None:
        view.check_dims(*(named := named_dims(layout)), *dict.fromkeys(used))
        down, along = as_list(layout.get("rows") or []), as_list(layout.get("columns") or [])
        rest = [dim for dim in view.varying if dim not in (*used, *named)]
        rest.sort(key=lambda dim: dim != "metric")
        down, along = (down, rest) if down and not along else ([*rest, *down], along)
        self.view, self.facets, self.chosen = view, [*down, *along], bool(named)
        self.sharing = {"x": layout.get("sharex"), "y": layout.get("sharey")}
        self.down = down if named else []  # the facets that are named once for each row
        everywhere = list(view.across(self.facets))
        self.positions = positions = [at for at in everywhere if keep(at)] or everywhere[:1]
        if named:
            keys = [[tuple(at[dim] for dim in dims) for at in positions] for dims in (down, along)]
            rows, columns = (map(sorted(set(own)).index, own) for own in keys)
            self.places = list(zip(rows, columns, strict=True))
        else:
            kept, count = [len({at[dim] for at in positions}) for dim in down], len(positions)
            sizes = [k for k in kept if k > 1] if math.prod(kept) == count else [count]
            self.places = [divmod(i, 1 if stacked else _columns(sizes)) for i in range(count)]

    def is_edge(self, panel: int, side: Literal["top", "bottom", "left", "right"]) -> bool:
        """Whether no other panel lies beyond this one."""
        own, axis = self.places[panel], int(side in ("left", "right"))
        line = [place[axis] for place in self.places if place[1 - axis] == own[1 - axis]]
        return own[axis] == (min(line) if side in ("top", "left") else max(line))

    def shared(self, limits: Sequence[Limits], axis: str, *, log: bool) -> list[Limits]:
        """Each panel's limits on "x" or "y", widened to those of the panels that share them."""
        groups: Sequence[Any] = [at["metric"] for at in self.positions]
        if (sharing := self.sharing[axis]) is not None:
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
