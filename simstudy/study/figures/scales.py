"""Limits that one wild value cannot flatten, and ticks that do not collide."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from simstudy.analysis.measures import variable
from simstudy.analysis.model_measures import AT_POINTS
from simstudy.analysis.results import Position
from simstudy.analysis.statistic import quantiles
from simstudy.core.arrays import Array, Bools, Floats
from simstudy.plotting.prose import WORD, has_formula, length
from simstudy.plotting.style import plain_log_ticks, tick_text
from simstudy.plotting.wording import level_text
from simstudy.study.figures.layout import Limits
from simstudy.study.report.view import MeasureValue, View

Z = 1.96
"""Bars and bands reach this many MCSEs to each side."""
_LONGEST_WORD = 20
CHARACTER = 0.62
"""The width of a character, in font sizes; a little over the average."""


def _resolution(view: View, at: Position) -> float:
    """The size, in the metric's unit, up to which a value of this series is only rounding."""
    sizes = [abs(view.at(name, at)) for name in ("median_estimate", "median_truth")]
    exact = [view.at(name, at) == 0 for name in ("bayes_risk", "best_truth") if view.has(name)]
    return float(1e-12 * np.fmax.reduce([*sizes, 1e-8 * any(exact)]))  # a perfect fit has no size


def without_noise(view: View, at: Position, values: Floats) -> Floats:
    """A series' values or errors, with 0 in place of rounding errors."""
    return np.where(np.abs(values) <= _resolution(view, at), 0.0, values)


def _plotted(view: View, measure: str, at: Position) -> MeasureValue:
    """The reading of a measure, which is 0 if it is only rounding."""
    reading, degree = view.reading(measure, at), getattr(variable(measure), "degree", 1)
    has_unit = measure in AT_POINTS or (degree and variable(measure).kind != "count")
    if has_unit and abs(reading.value) <= np.power(_resolution(view, at), degree or 1) < np.inf:
        return MeasureValue(0.0, 0.0, reading.marks.replace("!", ""))
    return reading


class Points:
    """Values, the half-widths (`reach`) of their 95% intervals, and which are `doubtful`."""

    def __init__(self, readings: Iterable[MeasureValue]) -> None:
        self.readings = list(readings)
        values = np.array([reading.value for reading in self.readings], float)
        self.values = np.where(np.isfinite(values), values, np.nan)
        self.reach = np.nan_to_num([Z * reading.mcse for reading in self.readings], posinf=0)
        self.doubtful = np.array([reading.doubtful for reading in self.readings], bool)

    @classmethod
    def of(cls, view: View, measure: str, positions: Iterable[Position]) -> Self:
        return cls(_plotted(view, measure, at) for at in positions)

    @classmethod
    def pooled(cls, parts: Iterable[Self]) -> Self:
        return cls(reading for part in parts for reading in part.readings)

    def inliers(self, log: bool = False) -> Bools:
        """False for missing values, and for outliers that would flatten the rest.

        A value with a small MCSE must be far more extreme to count as an outlier.
        """
        inliers = self.values > 0 if log else ~np.isnan(self.values)
        if log and inliers.any():  # a zero but for rounding, as when a model interpolates its rows
            inliers &= self.values > 1e-14 * np.quantile(self.values[inliers], 0.5, method="higher")
        size = np.abs(self.values)
        order = np.flatnonzero(inliers)[np.argsort(size[inliers])]
        for rank in range(max(1, (len(order) + 1) // 2), len(order)):
            i, rest = order[rank], order[:rank]
            shaky = self.doubtful[i] or self.reach[i] > size[i]
            factor = (1e3 if shaky else 1e8) if log else (8 if shaky else 500)
            if 0 < factor * (size[rest[-1]] + np.median(self.reach[rest])) < size[i]:
                inliers[order[rank:]] = False
                break
        return inliers

    def wide(self) -> bool:
        """Whether only a log scale can show all these."""
        known = self.values[~np.isnan(self.values)]
        return bool(len(known) and known.min() > 0 and known.max() > 20 * known.min())

    def limits(self, log: bool = False, *including: float | None) -> Limits:
        anchors = [a for a in including if a is not None and a > (0 if log else -np.inf)]
        if not (inliers := self.inliers(log)).any():
            return (0.1, 10.0) if log else (-1.0, 1.0)
        values, reach = self.values[inliers], self.reach[inliers]
        if log:
            ends = np.maximum(values - reach, values / 2), np.minimum(values + reach, values * 2)
            low, high = padded(
                np.log(min(*ends[0], *anchors, np.inf)), np.log(max(*ends[1], *anchors, 0))
            )
            return float(np.exp(low)), float(np.exp(high))
        reach = np.minimum(reach, max(np.ptp([*values, *anchors]) / 2, 2 * np.median(reach)))
        return padded(min([*(values - reach), *anchors]), max([*(values + reach), *anchors]))


def padded(low: float, high: float) -> Limits:
    flat = high - low <= 1e-9 * max(abs(low), abs(high))
    margin = (0.1 * abs(high) or 1.0) if flat else 0.07 * (high - low)
    return float(low - margin), float(high + margin)


def bulk(*samples: Floats) -> Limits:
    """The range that holds these samples but for their far tails."""
    ends = []
    for sample in samples:
        if len(finite := sample[np.isfinite(sample)]):
            least, low, q1, q3, high, most = quantiles(finite, [0, 0.03, 0.25, 0.75, 0.97, 1])
            reach = 3.5 * (q3 - q1) or 2 * (high - low) or (most - least) * (most - least <= 1)
            ends.append((max(least, q1 - reach), min(most, q3 + reach)))
    if not ends:
        return -1.0, 1.0
    lows, highs = np.array(ends).T
    widths = highs - lows
    usual = widths <= 30 * np.sort(widths)[(len(widths) - 1) // 2]
    if not widths[usual].any():
        usual[:] = True
    return padded(lows[usual].min(), highs[usual].max())


def around_boxes(boxes: Floats, best: Floats) -> Limits:
    """For five quantiles (B, 5) of each box. A few that are far longer than the rest are cut."""
    if not len(boxes):
        return -1.0, 1.0
    anchors = [*best[np.isfinite(best)], *np.quantile(boxes[:, 2], [0.25, 0.75])]
    reach = 8 * (np.median(boxes[:, -1] - boxes[:, 0]) + np.ptp(anchors)) or np.inf
    ends = np.clip([boxes.min(), boxes.max()], min(anchors) - reach, max(anchors) + reach)
    return padded(min(ends[0], *anchors), max(ends[1], *anchors))


def log_spaced(levels: Floats) -> bool:
    """Whether the positive levels lie more evenly on a log scale."""
    positive = np.unique(levels[(levels > 0) & np.isfinite(levels)])
    if len(positive) < 3 or positive[-1] < 8 * positive[0] or (levels < 0).any():
        return False
    linear, log = np.diff(positive), np.diff(np.log(positive))
    return bool(log.max() / log.sum() < 0.8 * linear.max() / linear.sum())


def wrapped(text: str, width: int, lines: int = 2) -> str:
    """Prose, broken between words, or else after the dots and underscores of a key.

    Too long a text loses its middle, since labels tend to differ at their ends.
    """
    if length(text) <= width:
        return text
    pieces = [piece for word in WORD.findall(text) for piece in _pieces(word, width)]
    filled = [""]
    for piece in pieces:
        if filled[-1] and length((filled[-1] + piece).rstrip()) > width:
            filled.append("")
        filled[-1] += piece
    if len(filled) > lines:
        last = pieces.pop()
        while pieces and length(pieces[-1] + last) < width:
            last = pieces.pop() + last
        filled[lines - 1 :] = [f"…{last}"]
    return "\n".join(line.rstrip() for line in filled)


def _pieces(word: str, width: int) -> list[str]:
    """Only a run of letters far longer than the line, as in a script without spaces, is cut."""
    if length(word.rstrip()) <= width or has_formula(word):
        return [word]
    parts = re.split(r"(?<=[._/])(?=[^\W\d])", word)
    longest = max(width, _LONGEST_WORD)
    return [part[i : i + longest] for part in parts for i in range(0, len(part), longest)]


def room(ax: Axes) -> float:
    """How many characters of a tick label fit across the axes, once it is laid out."""
    size = ax.xaxis.get_major_ticks(1)[0].label1.get_fontsize()
    return 0.9 * ax.bbox.width * 72 / ax.figure.dpi / (CHARACTER * float(size))


def tick_label(level: Any) -> str:
    if isinstance(level, str):  # prose already
        return level
    return tick_text(float(f"{level:.3g}")) if isinstance(level, float) else level_text(level)


def category_ticks(ax: Axes, levels: Sequence[Any]) -> None:
    """Levels at 0, 1, ...: upright if they fit, else slanted, or thinned if they are numbers."""
    labels, each = [tick_label(level) for level in levels], room(ax) / len(levels)
    lengths = np.array([length(label) for label in labels])
    neighbours = max((lengths[1:] + lengths[:-1]) / 2, default=0)
    fit = neighbours + 1 <= each and lengths.max() <= 1.4 * each
    longest, slant = int(lengths.max()), dict[str, Any]()
    if not fit and isinstance(levels[0], str):
        labels, longest = [wrapped(label, 24, 1) for label in labels], 3
        slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
        if each < longest + 1:  # a name that is left out cannot be guessed
            slant, longest = {"rotation": 90}, 1
    step = 1 if fit else int(np.ceil((longest + 1) / each))
    ax.set_xticks(range(0, len(levels), step), labels[::step], parse_math=False, **slant)
    ax.set_xlim(-0.5, len(levels) - 0.5)


def numeric_x(ax: Axes, levels: Sequence[Any], log: bool | None) -> Array:
    """Set up the x axis for these levels, and return where each lies."""
    x = np.array(levels, float)
    log = log_spaced(x) if log is None else log
    if not np.isfinite(x).all() or (log and x.min() <= 0):  # no scale holds them: space them evenly
        category_ticks(ax, sorted(levels))
        return np.argsort(np.argsort(x))
    place = np.log(x) if log else x
    low, high = padded(place.min(), place.max())
    if log:
        ax.set_xscale("log")
    ax.set_xlim(tuple(np.exp([low, high])) if log else (low, high))
    ticks, labels, taken = [], [], -np.inf
    for i in np.argsort(x):
        label, centre = tick_label(levels[i]), (place[i] - low) / (high - low) * room(ax)
        if centre - len(label) / 2 > taken + 1:
            ticks.append(x[i])
            labels.append(label)
            taken = centre + len(label) / 2
    ax.set_xticks(ticks, labels)
    ax.xaxis.set_minor_locator(NullLocator())
    return x


def set_x(ax: Axes, limits: Limits, *, log: bool = False) -> None:
    """A continuous x axis with no more ticks than fit."""
    if log:
        ax.set(xscale="log", xlim=limits)
        plain_log_ticks(ax.xaxis)
        return
    ax.set_xlim(limits)
    digits = 3 + np.clip(1 - np.log10(limits[1] - limits[0]), 0, 6)
    digits += np.clip(np.log10(max(map(abs, limits))), 0, 5)
    ax.locator_params(axis="x", nbins=int(np.clip(room(ax) / (digits + 3), 2, 7)))


def set_y(ax: Axes, limits: Limits, *, log: bool = False) -> None:
    if log:
        ax.set(yscale="log", ylim=limits)
        plain_log_ticks(ax.yaxis)
    else:
        ax.set_ylim(limits)
        ax.locator_params(axis="y", nbins=5)
    ax.grid(axis="y")
