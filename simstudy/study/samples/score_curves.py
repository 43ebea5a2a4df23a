"""ROC, precision-recall and calibration curves of a model: on a sample, and on the population."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from simstudy.core.arrays import Floats
from simstudy.learners.base import Models
from simstudy.metrics.base import Output
from simstudy.metrics.functions import Curve, calibration_curve, precision_recall_curve, roc_curve
from simstudy.metrics.laws import ScoreLaw
from simstudy.metrics.ranking import AUC
from simstudy.study.samples.example import Example, outputs

_POINTS = 400
Coordinates = tuple[Floats, Floats]


class Kind(NamedTuple):
    xlabel: str
    ylabel: str
    needs: Output
    of_rows: Callable[..., Curve]


KINDS = {
    "roc": Kind("false-positive rate", "true-positive rate", "score", roc_curve),
    "precision_recall": Kind("recall", "precision", "score", precision_recall_curve),
    "calibration": Kind(
        "predicted probability", "share of positives", "probability", calibration_curve
    ),
}


def curve_of(kind: str, y: Floats, output: Floats, weight: Floats | None = None) -> Coordinates:
    """Empty if the fit failed."""
    if not np.isfinite(output).all():
        return np.empty(0), np.empty(0)
    curve = KINDS[kind].of_rows(y, output, weight=weight, positive=1)
    kept = np.linspace(0, len(curve.x) - 1, min(len(curve.x), 2 * _POINTS)).round().astype(int)
    return curve.x[kept], curve.y[kept]


def _exact_curve(kind: str, law: ScoreLaw) -> Coordinates:
    edges = law.edges()
    z = np.linspace(edges.max(), edges.min(), _POINTS).reshape(*edges.shape[:-1], -1)
    if kind == "calibration":
        negative, positive = law.density(z)
        x, y = expit(law.loc + law.scale * z), positive / (negative + positive)
        return x.ravel(), y.ravel()
    false, true = np.array([law.rates(at) for at in np.split(z, _POINTS, -1)]).reshape(-1, 2).T
    if kind == "roc":
        return false, true
    found = law.prevalence * true
    precision = found / (found + (1 - law.prevalence) * false)
    return true[true > 1e-6], precision[true > 1e-6]


def true_curve(kind: str, example: Example, model: Models) -> Coordinates:
    """Exact if the law of the score is known, else from a test sample."""
    laws = []

    def find_law(family: Models) -> Floats:
        laws.append(example.cell.distribution.law(family, AUC()))
        return np.full(family.shape, len(laws) - 1)

    own = int(model.each(find_law).item())  # a tuned model is one of several families
    law = laws[own]
    if isinstance(law, ScoreLaw) and not law.constant.any() and np.isfinite(law.scale).all():
        return _exact_curve(kind, law)
    population = example.truth.population(0)
    (output,) = outputs(model, population.x, KINDS[kind].needs)
    if population.shares is None:
        return curve_of(kind, population.y, output)
    labels = np.repeat([0.0, 1.0], len(output))
    return curve_of(kind, labels, np.tile(output, 2), population.shares.ravel())
