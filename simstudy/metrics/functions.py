"""Measures and curves of one set of labels and outputs.

Labels may be 0/1, -1/+1, booleans or strings. The positive class is `positive`, or else the one
that sorts last, as in scikit-learn. An undefined measure is NaN.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats, ratio
from simstudy.core.errors import InputError, unknown
from simstudy.metrics.base import Metric
from simstudy.metrics.decisions import FBeta, FMeasure
from simstudy.metrics.ranking import AUC, AveragePrecision, EqualErrorRate, sweep


class Curve(NamedTuple):
    """Points of a curve, and the score or the upper bin edge that each belongs to."""

    x: Floats
    y: Floats
    threshold: Floats


class Confusion(NamedTuple):
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int


def _indicators(positive: Any, *labelled: ArrayLike) -> list[Floats]:
    arrays = [np.asarray(labels) for labels in labelled]
    classes = np.unique(np.concatenate([array.ravel() for array in arrays])).tolist()
    if any(label != label for label in classes):
        raise InputError("The labels have missing values. Drop those rows.")
    if len(classes) > 2:
        raise InputError(f"This measure needs two classes, and the labels have {len(classes)}.")
    if positive is None:
        positive = 1 if set(classes) <= {-1, 0, 1} and classes != [-1, 0] else classes[-1]
    elif len(classes) == 2 and positive not in classes:
        raise unknown("positive class", positive, classes)
    return [(array == positive).astype(float) for array in arrays]


def _prepare(
    y: ArrayLike, output: ArrayLike, positive: Any, *, labelled: bool = False
) -> tuple[Floats, Floats]:
    if np.ndim(y) != 1 or np.shape(y) != np.shape(output) or not np.size(y):
        raise InputError(
            f"Labels and outputs must be 1-D, equally long and not empty, not of shapes "
            f"{np.shape(y)} and {np.shape(output)}."
        )
    if labelled:
        labels, values = _indicators(positive, y, output)
    else:
        (labels,), values = _indicators(positive, y), np.asarray(output, float)
    if np.isnan(values).any():
        raise InputError("The outputs have missing values. Drop those rows.")
    return labels, values


def measure(metric: Metric, y: ArrayLike, output: ArrayLike, positive: Any = None) -> float:
    """Any metric of a numeric or two-class target, on the output that the metric needs."""
    if metric.task in ("regression", "any"):
        labels, values = np.asarray(y, float), np.asarray(output, float)
    else:
        labels, values = _prepare(y, output, positive, labelled=metric.needs == "prediction")
    return float(metric.value(labels[None], values[None], np.ones((1, len(labels))))[0])


def roc_auc(y: ArrayLike, scores: ArrayLike, *, positive: Any = None) -> float:
    """Area under the ROC curve; ties count one half."""
    return measure(AUC(), y, scores, positive)


def average_precision(y: ArrayLike, scores: ArrayLike, *, positive: Any = None) -> float:
    """Area under the precision-recall curve, as a step sum."""
    return measure(AveragePrecision(), y, scores, positive)


def equal_error_rate(y: ArrayLike, scores: ArrayLike, *, positive: Any = None) -> float:
    """The false-positive rate where it equals the false-negative rate."""
    return measure(EqualErrorRate(), y, scores, positive)


def f_measure(
    y: ArrayLike, predictions: ArrayLike, alpha: float = 0.5, *, positive: Any = None
) -> float:
    """F-alpha: precision at alpha = 1, recall at 0, their harmonic mean at 0.5."""
    return measure(FMeasure(alpha=alpha), y, predictions, positive)


def f_beta(
    y: ArrayLike, predictions: ArrayLike, beta: float = 1.0, *, positive: Any = None
) -> float:
    """F-beta, which weighs recall beta times as much as precision."""
    return measure(FBeta(beta=beta), y, predictions, positive)


def confusion_counts(y: ArrayLike, predictions: ArrayLike, *, positive: Any = None) -> Confusion:
    """The four counts of the confusion matrix."""
    true, said = _prepare(y, predictions, positive, labelled=True)
    cells = ((1, 1), (0, 1), (1, 0), (0, 0))
    return Confusion(*(int(np.sum((true == a) & (said == b))) for a, b in cells))


def _counts(
    y: ArrayLike, scores: ArrayLike, weight: ArrayLike | None, positive: Any
) -> tuple[Floats, Floats, Floats]:
    labels, values = _prepare(y, scores, positive)
    rows = sweep(labels, values, np.asarray(1.0 if weight is None else weight, float))
    return rows.false[rows.last], rows.true[rows.last], rows.score[rows.last]


def roc_curve(
    y: ArrayLike, scores: ArrayLike, *, weight: ArrayLike | None = None, positive: Any = None
) -> Curve:
    """(FPR, TPR) at the origin and at each distinct score."""
    false, true, score = _counts(y, scores, weight, positive)
    return Curve(
        np.r_[0, ratio(false, false[-1])], np.r_[0, ratio(true, true[-1])], np.r_[np.inf, score]
    )


def precision_recall_curve(
    y: ArrayLike, scores: ArrayLike, *, weight: ArrayLike | None = None, positive: Any = None
) -> Curve:
    """(recall, precision) at each distinct score, from the highest down."""
    false, true, score = _counts(y, scores, weight, positive)
    return Curve(ratio(true, true[-1]), ratio(true, true + false), score)


def calibration_curve(
    y: ArrayLike,
    probabilities: ArrayLike,
    bins: int = 10,
    *,
    weight: ArrayLike | None = None,
    positive: Any = None,
) -> Curve:
    """(mean probability, share of positives) in each occupied bin of equal width."""
    labels, values = _prepare(y, probabilities, positive)
    if values.min() < 0 or values.max() > 1:
        raise InputError("A calibration curve needs probabilities from 0 to 1, not raw scores.")
    weights = np.ones(len(labels)) if weight is None else np.asarray(weight, float)
    edges = np.linspace(0, 1, bins + 1)
    which = np.searchsorted(edges[1:-1], values)
    total, said, true = (np.bincount(which, weights * v, bins) for v in (1, values, labels))
    used = total > 0
    return Curve(said[used] / total[used], true[used] / total[used], edges[1:][used])
