"""A sample with models fitted to it, in whatever view its dimensions allow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simstudy.api.samples.specimen import Specimen, outputs
from simstudy.core.arrays import Floats
from simstudy.distributions.regression import Additive
from simstudy.learners.base import Models
from simstudy.metrics.base import Output
from simstudy.report.samples_panels import DARK, PALE, Mark, Panel, Role, joined

MOST_ROWS = 2000
_MOST_MODELS = 20


class Fits(NamedTuple):
    """Models that are drawn alike."""

    models: Sequence[Models]
    role: Role
    label: str
    colour: str | int = PALE

    def at(self, x: Floats, output: Output) -> Floats:
        return np.concatenate([outputs(each, x, output)[:_MOST_MODELS] for each in self.models])


def gives(specimen: Specimen, output: Output) -> bool:
    """Whether every candidate has this output, as one number for two classes."""
    candidates = specimen.cell.grid.candidates
    return specimen.sample.classes == 2 and all(each.gives(output) for each in candidates)


def drawable(specimen: Specimen) -> bool:
    """Whether a model is a curve or a boundary on the page."""
    return specimen.sample.features <= (2 if specimen.sample.classes else 1)


def span(values: Floats, margin: float = 0.05) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    room = margin * (high - low) if high > low else 0.5
    return low - room, high + room


def _rows(specimen: Specimen, x: Floats, y: Floats) -> list[Mark]:
    x, y, labels = x[:MOST_ROWS], y[:MOST_ROWS], specimen.y[:MOST_ROWS]
    if not specimen.sample.classes:
        return [Mark("rows", x, y, "rows", DARK)]
    return [
        Mark("rows", x[labels == k], y[labels == k], f"class {k}", k + 2)
        for k in range(specimen.sample.classes)
    ]


def _curves(specimen: Specimen, title: str, fits: Sequence[Fits]) -> Panel:
    source, x, y = specimen.cell.distribution, specimen.x[:, 0], specimen.y
    # Beyond the sample's own range is where a flexible model goes most wrong.
    reach = np.quantile(specimen.truth.population(0).x[:, 0], [0.002, 0.998])
    xlim = span(np.append(x, reach), 0)
    grid = np.linspace(*xlim, 200)
    output: Output = "probability" if gives(specimen, "probability") else "prediction"
    marks = _rows(specimen, x, y)
    if isinstance(source, Additive):
        marks.append(Mark("truth", grid, source.mean(grid[:, None]), "true mean"))
        y = np.append(y, marks[-1].y)
    for each in fits:
        lines = list(each.at(grid[:, None], output))
        marks.append(Mark(each.role, joined([grid] * len(lines)), joined(lines), *each[2:]))
    ylabel = "y, and its fitted probability" if output == "probability" else "y"
    ylim = span(y, 0.05 if specimen.sample.classes else 0.2)
    return Panel(title, "x", ylabel, marks, span(grid, 0.02), ylim)


def _boundaries(specimen: Specimen, title: str, fits: Sequence[Fits]) -> Panel:
    from contourpy import contour_generator  # Matplotlib's own

    xlim, ylim = map(span, specimen.x.T)
    u, v = np.meshgrid(np.linspace(*xlim, 150), np.linspace(*ylim, 150))
    plane, smooth = np.column_stack([u.ravel(), v.ravel()]), gives(specimen, "score")
    marks = _rows(specimen, *specimen.x.T)
    for each in fits:
        heights = each.at(plane, "score" if smooth else "prediction")
        if not smooth:
            heights = np.concatenate([(heights == k) - 0.5 for k in range(specimen.sample.classes)])
        lines = [
            np.asarray(line)
            for height in heights
            for line in contour_generator(u, v, height.reshape(u.shape)).lines(1e-12)
        ]
        x, y = (joined([line[:, axis] for line in lines]) for axis in (0, 1))
        marks.append(Mark(each.role, x, y, *each[2:]))
    return Panel(title, "feature 1", "feature 2", marks, xlim, ylim)


def against_target(
    title: str, prediction: Floats, y: Floats, label: str, colour: str | int
) -> Panel:
    ends = np.array(span(y))
    marks = [
        Mark("rows", y[:MOST_ROWS], prediction[:MOST_ROWS], label, colour),
        Mark("guide", ends, ends, "no error"),
    ]
    return Panel(title, "y", "prediction", marks)


def _components(centred: Floats) -> Floats:
    left, spread, _ = np.linalg.svd(centred, full_matrices=False)
    return (left * spread).T


def _projected(specimen: Specimen, title: str, fit: Fits) -> Panel:
    """Classes in many dimensions, along the model's score if it has one."""
    x = specimen.x[:MOST_ROWS]
    centred = np.nan_to_num(x - np.nanmean(x, 0))
    if gives(specimen, "score") and np.isfinite(score := fit.at(x, "score")[0]).all():
        along = (score - score.mean())[:, None]
        across = _components(centred - along @ np.linalg.lstsq(along, centred)[0])[0]
        marks = _rows(specimen, score, across)
        marks.append(Mark("line", np.zeros(2), np.array(span(across)), "boundary", fit.colour))
        return Panel(title, "the model's score", "widest direction across it", marks)
    first, second = _components(centred)[:2]
    wrong = fit.at(x, "prediction")[0] != specimen.y[:MOST_ROWS]
    marks = _rows(specimen, first, second)
    marks.append(Mark("chosen", first[wrong], second[wrong], "misclassified", DARK))
    return Panel(title, "first principal component", "second principal component", marks)


def fit_panel(specimen: Specimen, title: str, fits: Sequence[Fits]) -> Panel:
    """Unless the models are `drawable`, only the first of `fits` is shown."""
    if drawable(specimen):
        return (_curves if specimen.sample.features == 1 else _boundaries)(specimen, title, fits)
    if specimen.sample.classes:
        return _projected(specimen, title, fits[0])
    prediction = fits[0].at(specimen.x, "prediction")[0]
    return against_target(title, prediction, specimen.y, "rows", DARK)
