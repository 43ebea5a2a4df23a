"""A series or a map, with what one split does with its rows."""

import numpy as np

from simstudy.core.arrays import Bools, Floats
from simstudy.data.places import in_degrees, is_on_globe
from simstudy.data.splits import Splits
from simstudy.study.samples.example import Example
from simstudy.study.samples.panels import DARK, PALE, Mark, Panel

_THIRDS = {"lowest third of y": 0, "middle third": PALE, "highest third": 1}


def has_layout(example: Example) -> bool:
    """Whether the rows lie in time or on a map."""
    return bool(example.cell.problem.times or example.sample.places is not None)


def _positions(example: Example) -> tuple[Floats, Floats, str, str]:
    if example.sample.places is None:
        return example.sample.time_ranks[0] + 1.0, example.y, "time", "y"
    places = example.sample.places[0]
    if is_on_globe(places):
        return *in_degrees(places), "longitude", "latitude"
    if places.shape[1] == 1:
        return places[:, 0], example.y, "place", "y"
    return places[:, 0], places[:, 1], "first coordinate", "second coordinate"


def layout_panel(example: Example) -> Panel:
    """The series as a line, or the map with its rows coloured by their target."""
    across, up, xlabel, ylabel = _positions(example)
    if ylabel == "y":
        order = np.argsort(across, kind="stable")
        line = Mark("line", across[order], up[order], "", DARK)
        return Panel("The series", xlabel, ylabel, [line])
    if example.sample.classes:
        level, colours = example.y, {f"class {k}": k + 2 for k in range(example.sample.classes)}
    else:
        level, colours = np.floor(example.y.argsort().argsort() * 3 / len(up)), _THIRDS
    marks = [
        Mark("rows", across[level == k], up[level == k], name, colour)
        for k, (name, colour) in enumerate(colours.items())
    ]
    return Panel("The map", xlabel, ylabel, marks)


def split_panel(example: Example, label: str, splits: Splits) -> Panel:
    """The middle one of a protocol's splits."""
    across, up, xlabel, ylabel = _positions(example)
    s = len(splits) // 2
    one = splits.select(slice(s, s + 1))
    rows = np.arange(splits.n) if one.test is None else one.test[0, 0]
    tests, trains = np.isin(np.arange(splits.n), rows[one.weight[0, 0] > 0]), one.counts[0, 0] > 0
    uses: dict[str, tuple[Bools, int]] = {
        "trains": (trains & ~tests, DARK),
        "tests": (tests, 0),
        "unused": (~trains & ~tests, PALE),
    }
    marks = [Mark("rows", across[own], up[own], use, colour) for use, (own, colour) in uses.items()]
    return Panel(f"Split {s + 1} of {len(splits)} of {label}", xlabel, ylabel, marks)
