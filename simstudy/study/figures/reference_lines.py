"""The lines that values are compared with: zero, a nominal level, or the best achievable."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from simstudy.analysis.measures import variable
from simstudy.analysis.results import Position
from simstudy.core.arrays import Array, Floats
from simstudy.plotting.style import INK
from simstudy.study.figures.canvas import Canvas, Look
from simstudy.study.report.view import SIGNED, View

BEST = Look(INK, "", (0, (5, 2)))


def ideal_value(view: View, measures: Sequence[str]) -> float | None:
    """The nominal coverage, the nominal level of a test, or 0 for a signed measure."""
    if all(name.endswith("coverage") for name in measures):
        return view.confidence(*view.levels[view.method])
    if list(measures) == ["rejection_rate"]:
        levels = np.unique(view.values("nominal_level")[np.isfinite(view.values("rejection_rate"))])
        return float(levels[0]) if len(levels) == 1 else None
    return 0.0 if set(measures) <= set(SIGNED) else None


def _is_metric_value(name: str) -> bool:
    is_centre = name in ("mean_truth", "median_truth", "mean_estimate", "median_estimate")
    return is_centre or (name.startswith("truth_q") and bool(variable(name).definition))


def best_values(
    view: View, measures: list[str], x: str, hue: str | None, panel: Position
) -> Floats:
    """Along `x`, the metric's best value; NaN where that is unknown, or differs with `hue`."""
    values = np.full(len(view.levels[x]), math.nan)
    if view.has("best_truth") and any(map(_is_metric_value, measures)):
        for i, at in enumerate(view.along(x, panel)):
            own = np.array([view.at("best_truth", p) for p in view.along(hue, at)])
            if len(own := own[np.isfinite(own)]) and np.allclose(own, own[0], 2e-4, 1e-12):
                values[i] = own[0]
    return values


def draw_best(canvas: Canvas, ax: Axes, places: Array, values: Floats) -> None:
    """One line if the best value is the same at all places, and otherwise a dash at each."""
    if not len(known := values[np.isfinite(values)]):
        return
    line: dict[str, Any] = {"color": BEST.color, "ls": BEST.linestyle, "lw": 0.9, "zorder": 1.5}
    if np.allclose(known, known[0], 2e-4, 1e-12):
        canvas.reference_line(ax, known[0], **line)
    else:
        order = np.argsort(places)
        points = (places[order], values[order])[:: -1 if canvas.sideways else 1]
        ax.plot(*points, marker="|" if canvas.sideways else "_", **line)
    canvas.legend["best achievable"] = BEST.handle(lw=0.9)
