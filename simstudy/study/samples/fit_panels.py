"""A sample with models fitted to it, in whatever view its dimensions allow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.distributions.regression import Additive
from simstudy.learners.base import Models
from simstudy.metrics.base import Output
from simstudy.study.samples.example import Example, outputs
from simstudy.study.samples.panels import DARK, PALE, Mark, Panel, Role, end_to_end
from simstudy.targets import Target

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


def gives(example: Example, output: Output) -> bool:
    """Whether every candidate has this output, as one number for two classes."""
    candidates = example.cell.grid.candidates
    return example.sample.classes == 2 and all(each.gives(output) for each in candidates)


def drawable(example: Example) -> bool:
    """Whether a model is a curve or a boundary on the page."""
    sample = example.sample
    return sample.features <= (2 if sample.classes else sample.target.is_number)


def span(values: Floats, margin: float = 0.05) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    room = margin * (high - low) if high > low else 0.5
    return low - room, high + room


def _rows(example: Example, x: Floats, y: Floats) -> list[Mark]:
    x, y, labels = x[:MOST_ROWS], y[:MOST_ROWS], example.y[:MOST_ROWS]
    if not example.sample.classes:
        return [Mark("rows", x, y, "rows", DARK)]
    return [
        Mark("rows", x[labels == k], y[labels == k], f"class {k}", k + 2)
        for k in range(example.sample.classes)
    ]


def _curves(example: Example, title: str, fits: Sequence[Fits]) -> Panel:
    source, x, y = example.cell.distribution, example.x[:, 0], example.y
    # Beyond the sample's own range is where a flexible model goes most wrong.
    reach = np.quantile(example.truth.population(0).x[:, 0], [0.002, 0.998])
    xlim = span(np.append(x, reach), 0)
    grid = np.linspace(*xlim, 200)
    output: Output = "probability" if gives(example, "probability") else "prediction"
    marks = _rows(example, x, y)
    if isinstance(source, Additive):
        marks.append(Mark("truth", grid, source.mean(grid[:, None]), "true mean"))
        y = np.append(y, marks[-1].y)
    for each in fits:
        lines = end_to_end((grid, y) for y in each.at(grid[:, None], output))
        marks.append(Mark(each.role, *lines, each.label, each.colour))
    ylabel = "y, and its fitted probability" if output == "probability" else "y"
    ylim = span(y, 0.05 if example.sample.classes else 0.2)
    return Panel(title, "x", ylabel, marks, span(grid, 0.02), ylim)


def _boundaries(example: Example, title: str, fits: Sequence[Fits]) -> Panel:
    from contourpy import contour_generator  # Matplotlib's own

    xlim, ylim = map(span, example.x.T)
    u, v = np.meshgrid(np.linspace(*xlim, 150), np.linspace(*ylim, 150))
    plane, smooth = np.column_stack([u.ravel(), v.ravel()]), gives(example, "score")
    marks = _rows(example, *example.x.T)
    for each in fits:
        heights = each.at(plane, "score" if smooth else "prediction")
        if not smooth:
            heights = np.concatenate([(heights == k) - 0.5 for k in range(example.sample.classes)])
        contours = (contour_generator(u, v, z.reshape(u.shape)).lines(1e-12) for z in heights)
        lines = end_to_end(np.asarray(line).T for own in contours for line in own)
        marks.append(Mark(each.role, *lines, each.label, each.colour))
    return Panel(title, "feature 1", "feature 2", marks, xlim, ylim)


def against_target(
    title: str, prediction: Floats, y: Floats, label: str, colour: str | int, target: Target
) -> Panel:
    ends, prediction, y = np.array(span(y)), prediction[:MOST_ROWS], y[:MOST_ROWS]
    if target.horizon:
        risk, time, event = prediction, np.abs(y), ~np.signbit(y)
        marks = [
            Mark("rows", time[~event], risk[~event], "censored", PALE),
            Mark("rows", time[event], risk[event], "events", colour),
            Mark("guide", np.full(2, target.horizon), np.array(span(risk)), "horizon"),
        ]
        return Panel(title, "time", "predicted risk by the horizon", marks)
    marks = [Mark("rows", y, prediction, label, colour), Mark("guide", ends, ends, "no error")]
    return Panel(title, "y", "prediction", marks)


def _components(centred: Floats) -> Floats:
    left, spread, _ = np.linalg.svd(centred, full_matrices=False)
    return (left * spread).T


def _projected(example: Example, title: str, fit: Fits) -> Panel:
    """Classes in many dimensions, along the model's score if it has one."""
    x = example.x[:MOST_ROWS]
    centred = np.nan_to_num(x - np.nanmean(x, 0))
    if gives(example, "score") and np.isfinite(score := fit.at(x, "score")[0]).all():
        along = (score - score.mean())[:, None]
        across = _components(centred - along @ np.linalg.lstsq(along, centred)[0])[0]
        marks = _rows(example, score, across)
        marks.append(Mark("line", np.zeros(2), np.array(span(across)), "boundary", fit.colour))
        return Panel(title, "the model's score", "widest direction across it", marks)
    first, second = _components(centred)[:2]
    wrong = fit.at(x, "prediction")[0] != example.y[:MOST_ROWS]
    marks = _rows(example, first, second)
    marks.append(Mark("chosen", first[wrong], second[wrong], "misclassified", DARK))
    return Panel(title, "first principal component", "second principal component", marks)


def fit_panel(example: Example, title: str, fits: Sequence[Fits]) -> Panel:
    """Unless the models are `drawable`, only the first of `fits` is shown."""
    if drawable(example):
        return (_curves if example.sample.features == 1 else _boundaries)(example, title, fits)
    if example.sample.classes:
        return _projected(example, title, fits[0])
    prediction = fits[0].at(example.x, "prediction")[0]
    return against_target(title, prediction, example.y, "rows", DARK, example.sample.target)
