"""Measures and curves of one set of labels and outputs.

Labels may be 0/1, -1/+1, booleans or strings. The positive class is `positive`, or else the one
that sorts last, as in scikit-learn. An undefined measure is NaN. A table of one column
counts as that column, and a row of weight 0 as absent.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Array, Floats, ratio
from simstudy.core.errors import InputError, unknown
from simstudy.data.sample import Problem
from simstudy.metrics.base import Metric
from simstudy.metrics.ranking import AUC, AveragePrecision, EqualErrorRate, sweep
from simstudy.metrics.rates import FBeta, FMeasure
from simstudy.targets import Classes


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


def _column(values: ArrayLike) -> Array:
    """A table of one column as that column."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError("The rows differ in their length. Give one value for each.") from None
    return array[:, 0] if array.shape[1:] == (1,) else array


def _numbers(values: ArrayLike, what: str) -> Floats:
    try:
        numbers = _column(values).astype(float)
    except (TypeError, ValueError):
        raise InputError(f"The {what} must be numbers, one for each row.") from None
    if np.isnan(numbers).any():
        raise InputError(f"The {what} have missing values. Drop those rows.")
    return numbers


def _weights(weight: ArrayLike | None, rows: int) -> Floats:
    if weight is None:
        return np.ones(rows)
    weights = _numbers(weight, "weights")
    if weights.shape not in ((), (rows,)):
        raise InputError(f"There are {rows} rows, and weights of shape {weights.shape}.")
    if (weights < 0).any() or np.isinf(weights).any() or not weights.any():
        raise InputError("Weights must be finite and at least 0, and not all 0.")
    return np.broadcast_to(weights, rows)


def _rows(
    y: ArrayLike, output: ArrayLike, weight: ArrayLike | None = None, *, by_class: bool = False
) -> tuple[Array, Array, Floats]:
    """Targets, outputs and weights, without the rows of weight 0.

    If `by_class`, the outputs may have a column for each class.
    """
    y, output = _column(y), _column(output)
    shape = output.shape[:1] if by_class and output.ndim == 2 else output.shape
    if y.ndim != 1 or y.shape != shape or not y.size:
        raise InputError(
            f"Labels and outputs must be 1-D, equally long and not empty, not of shapes "
            f"{y.shape} and {output.shape}."
        )
    weights = _weights(weight, len(y))
    present = weights > 0
    return y[present], output[present], weights[present]


def _classes(*labelled: Array) -> list[Any]:
    found = {label for labels in labelled for label in labels.tolist()}
    try:
        if not any(label is None or label != label for label in found):
            return sorted(found)
    except TypeError:
        raise InputError("The labels are of several kinds, or missing. Use one kind.") from None
    raise InputError("The labels have missing values. Drop those rows.")


def _indicators(positive: Any, *labelled: Array) -> list[Floats]:
    classes = _classes(*labelled)
    if len(classes) > 2:
        raise InputError(f"This measure needs two classes, and the labels have {len(classes)}.")
    if positive is None:
        positive = 1 if set(classes) <= {-1, 0, 1} and classes != [-1, 0] else classes[-1]
    elif len(classes) == 2 and positive not in classes:
        raise unknown("positive class", positive, classes)
    return [(labels == positive).astype(float) for labels in labelled]


def _probabilities(output: ArrayLike) -> Floats:
    values = _numbers(output, "outputs")
    if values.min() < 0 or values.max() > 1:
        raise InputError("This measure needs probabilities from 0 to 1, not raw scores.")
    return values


def _of_several_classes(
    metric: Metric, y: Array, output: Array, classes: list[Any]
) -> tuple[Floats, Floats]:
    """Class codes, and predicted codes or a probability for each class."""
    metric.check(Problem(len(y), 1, Classes(len(classes))))
    codes = np.searchsorted(classes, y).astype(float)
    if metric.needs == "prediction":
        return codes, np.searchsorted(classes, output).astype(float)
    if output.shape[1:] != (len(classes),):
        raise InputError(
            f"One output a row needs two classes, and the labels have {len(classes)}. Give a "
            "column of probabilities for each class, in sorted order."
        )
    return codes, _probabilities(output)


def measure(metric: Metric, y: ArrayLike, output: ArrayLike, positive: Any = None) -> float:
    """Any metric, on the output that it needs.

    With more than two classes, probabilities have a column for each, in sorted order.
    """
    numeric, labelled = "regression" in metric.tasks, metric.needs == "prediction"
    y, output, weight = _rows(y, output, by_class=not (numeric or labelled))
    if numeric:
        y, output = _numbers(y, "targets"), _numbers(output, "outputs")
    elif len(classes := _classes(y, output) if labelled else _classes(y)) > 2:
        if positive is not None:
            raise InputError(f"positive needs two classes, and the labels have {len(classes)}.")
        metric = metric.for_target(Classes(len(classes)))
        y, output = _of_several_classes(metric, y, output, classes)
    elif labelled:
        y, output = _indicators(positive, y, output)
    elif output.ndim > 1:
        raise InputError("With two classes, give the outputs of the positive one alone.")
    else:
        (y,) = _indicators(positive, y)
        wants_shares = metric.needs == "probability"
        output = _probabilities(output) if wants_shares else _numbers(output, "outputs")
    return float(metric.value(y[None], output[None], weight[None])[0])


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
    true, said = _indicators(positive, *_rows(y, predictions)[:2])
    cells = ((1, 1), (0, 1), (1, 0), (0, 0))
    return Confusion(*(int(np.sum((true == a) & (said == b))) for a, b in cells))


def _counts(
    y: ArrayLike, scores: ArrayLike, weight: ArrayLike | None, positive: Any
) -> tuple[Floats, Floats, Floats]:
    y, scores, weights = _rows(y, scores, weight)
    (labels,) = _indicators(positive, y)
    rows = sweep(labels, _numbers(scores, "outputs"), weights)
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
    if not isinstance(bins, int | np.integer) or bins < 1:
        raise InputError(f"bins must be a whole number of at least 1, not {bins!r}.")
    y, probabilities, weights = _rows(y, probabilities, weight)
    (labels,), values = _indicators(positive, y), _probabilities(probabilities)
    edges = np.linspace(0, 1, bins + 1)
    which = np.searchsorted(edges[1:-1], values)
    total, said, true = (np.bincount(which, weights * v, bins) for v in (1, values, labels))
    used = total > 0
    return Curve(said[used] / total[used], true[used] / total[used], edges[1:][used])
