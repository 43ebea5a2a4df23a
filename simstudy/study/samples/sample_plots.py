"""The panels of each figure of single samples, in one cell of a study."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.config.cells import StudyJob
from simstudy.config.factors import as_list
from simstudy.core.errors import InputError
from simstudy.learners.base import Models
from simstudy.plotting.wording import metric_name
from simstudy.store.folder import open_result
from simstudy.study.samples.example import Example, examples, outputs
from simstudy.study.samples.fit_panels import Fits, fit_panel, gives, span
from simstudy.study.samples.panels import DARK, Mark, Panel, end_to_end
from simstudy.study.samples.score_curves import KINDS, curve_of, true_curve

_FIXED_MODELS = 300
UNIT = (-0.02, 1.02)


@dataclass(frozen=True)
class Request:
    """A figure's `spec` in the cell of `job`, whose results are in `out`."""

    spec: Mapping[str, Any]
    job: StudyJob
    title: str
    out: Path

    def first(self, count: int) -> list[Example]:
        return list(examples(self.job.cell, range(min(count, self.job.replicates))))


def _fitted_curves(request: Request) -> list[Panel]:
    own, *others = request.first(request.spec.get("samples", 12))
    fits = [Fits([own.model], "line", "fitted to these rows", 1)]
    if others:
        fits.append(Fits([each.model for each in others], "others", "fitted to other samples"))
    return [fit_panel(own, request.title, fits)]


def _lucky_models(request: Request) -> list[Panel]:
    """Models fitted to other samples have not seen this one, so to it they are fixed."""
    own, *others = request.first(_FIXED_MODELS + 1)
    name, metric = own.metric

    def empirical(model: Models) -> float:
        output = model.predict(own.x[None], None, metric.needs)[0, 0]
        return float(metric.value(own.y[None], output, np.ones((1, len(own.y))))[0])

    x, y = np.array([(empirical(s.model), s.true_values(s.model)[0]) for s in (own, *others)]).T
    sign = -1 if metric.higher_is_better else 1
    fixed = (np.arange(len(x)) > 0) & np.isfinite(x + y)
    lucky = sign * x < sign * y
    best = np.flatnonzero(fixed)[np.argsort(sign * x[fixed], kind="stable")[:1]]
    ends = np.array(span(np.append(x, y)))
    marks = [
        Mark("guide", ends, ends),
        Mark("cloud", x[fixed & lucky], y[fixed & lucky], "lucky", 1),
        Mark("cloud", x[fixed & ~lucky], y[fixed & ~lucky], "unlucky", 0),
        Mark("chosen", x[best], y[best], "best of these", DARK),
        Mark("dots", x[:1], y[:1], "fitted to this sample", 2),
    ]
    shown = metric_name(name)
    return [Panel(request.title, f"{shown} on this sample", f"true {shown}", marks)]


def _score_curves(request: Request) -> list[Panel]:
    """Each curve is that of the first replicate's model, on rows that it has not seen."""
    own, *others = request.first(request.spec.get("samples", 8) + 1)
    panels = []
    for kind in as_list(request.spec.get("of", list(KINDS))):
        xlabel, ylabel, needs, _ = KINDS[kind]
        if not gives(own, needs):
            raise InputError(f"a {kind} curve needs two classes, and a learner with a {needs}")
        x, y = end_to_end(curve_of(kind, s.y, outputs(own.model, s.x, needs)[0]) for s in others)
        true, ends = true_curve(kind, own, own.model), np.array([0.0, 1.0])
        # At full recall, precision is the prevalence.
        chance = np.resize(true[1][-1:], 2) if kind == "precision_recall" else ends
        marks = [
            Mark("guide", ends, chance),
            Mark("truth", *true, "true"),
            Mark("others", x, y, f"on samples of {len(own.y):,} rows", 0),
        ]
        panels.append(Panel(request.title, xlabel, ylabel, marks, UNIT, UNIT))
    return panels


def _binomial(request: Request) -> list[Panel]:
    """Of the first protocol and metric."""
    from scipy.stats import binom

    (own,), cell = request.first(1), request.job.cell
    label, (name, metric) = next(iter(cell.protocols)), next(iter(cell.metrics.items()))
    if not metric.binomial or (tested := own.run(label).outcome.tested) is None:
        raise InputError("the binomial law needs a metric that counts rows, such as zero_one")
    dataset = open_result(request.out)
    at = dict(zip(dataset["status"].dims, request.job.index, strict=False))
    series = dataset.isel(at).sel(protocol=label, metric=name)
    estimates = series["estimate"].dropna("replicate").values
    rows = int(np.count_nonzero(tested.weight))
    counts = np.arange(rows + 1)
    samples = np.bincount(np.rint(estimates * rows).astype(int), minlength=rows + 1)
    shares = samples / max(len(estimates), 1)
    law = binom.pmf(counts, rows, series["mean_truth"].item())
    seen = np.maximum(shares, law) > 1e-3 * np.max(shares)
    marks = [
        Mark("bars", counts[seen] / rows, shares[seen], "simulated", label),
        Mark("law", counts[seen] / rows, law[seen], "binomial law"),
    ]
    return [Panel(request.title, f"{name} on the sample", "share of samples", marks)]


PANELS_BY_PLOT: dict[str, Callable[[Request], list[Panel]]] = {
    "fitted_curves": _fitted_curves,
    "lucky_models": _lucky_models,
    "score_curves": _score_curves,
    "binomial": _binomial,
}
