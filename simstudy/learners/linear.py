"""Linear models, and the two learners that hardly look at their data."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit, softmax

from simstudy.core.arrays import Bools, Floats, Ints, dot, gather, weighted_mean
from simstudy.core.errors import InputError
from simstudy.core.settings import number, setting
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import ArrayModels, Learner, Models, PathValues
from simstudy.learners.notes import Note
from simstudy.learners.weights import training_weights
from simstudy.metrics.base import Output
from simstudy.metrics.hazard_law import log_hazard_of, risk_of
from simstudy.metrics.scores import EPSILON
from simstudy.targets.risk_sets import RiskSets
from simstudy.targets.times import Times


@dataclass(frozen=True)
class LinearScores(ArrayModels):
    """L scores that are linear in the features: slopes (R, S, C, L, p), intercepts (R, S, C, L)."""

    by_candidate = ("slopes", "intercepts")

    slopes: Floats
    intercepts: Floats
    classes: int

    def scores(self, x: Floats, rows: Ints | None) -> Floats:
        """(R, S, C, L, t), at the rows that `predict` takes."""
        replicates, splits, candidates, lines, p = self.slopes.shape
        if rows is None:
            scores = self.slopes.reshape(replicates, -1, p) @ x.swapaxes(1, 2)
        elif rows.shape[2] == 1:
            scores = dot(self.slopes, gather(x, rows)[:, :, None])
        else:
            scores = self.slopes.reshape(replicates, splits, -1, p) @ gather(x, rows).swapaxes(2, 3)
        scores = scores.reshape(replicates, splits, candidates, lines, -1)
        scores += self.intercepts[..., None]
        return scores


class LinearModels(LinearScores):
    """L is 1 for a numeric target and for the log-odds of two classes, and otherwise K."""

    @classmethod
    def failed(cls, shape: tuple[int, ...], sample: Sample, reason: str) -> Self:
        """(R, S, C) models that predict NaN."""
        lines = sample.classes if sample.classes > 2 else 1
        slopes = np.full((*shape, lines, sample.features), np.nan)
        remarks = tuple(Note(r, True, reason) for r in range(shape[0]))
        return cls(slopes, slopes[..., 0], sample.classes, remarks=remarks)

    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        scores = self.scores(x, rows)
        if scores.shape[3] > 1:
            if output == "probability":
                return np.moveaxis(softmax(scores, axis=3), 3, -1)
            return scores.argmax(3) + 0 * scores[:, :, :, 0]
        score = scores[:, :, :, 0]
        if not self.classes or output == "score":
            return score
        return expit(score) if output == "probability" else (score > 0) + 0 * score

    def linear_predictor(self, x: Floats) -> Floats:
        return x @ self.slopes[0, 0, 0].T + self.intercepts[0, 0, 0]


class HazardModels(LinearModels):
    """Of times to an event: the score is the log of the cumulative hazard by the horizon."""

    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        score = self.scores(x, rows)[:, :, :, 0]
        return score if output == "score" else risk_of(score)


def _linear_models(slopes: Floats, intercepts: Floats, sample: Sample) -> LinearModels:
    kind = HazardModels if isinstance(sample.target, Times) else LinearModels
    return kind(slopes, intercepts, sample.classes)


class Basis(NamedTuple):
    """The orthonormal rows of mix (R, n, n) @ rows (R, n, p), a product that is never formed."""

    mix: Floats
    rows: Floats


def row_space(x: Floats) -> tuple[Floats, Basis | None]:
    """x (R, n, p) in at most n dimensions, and the basis if it had more.

    A fit with a squared penalty lies in the span of the rows and does not mind a rotation. Their
    Gram matrix gives that ten times sooner than QR, and serves where it keeps ten digits.
    """
    replicates, n, p = x.shape
    if p <= n:
        return x, None
    reduced, mix = np.empty((2, replicates, n, n))
    by_gram = np.zeros(replicates, bool)
    if p >= 8 * n:
        gram = x @ x.swapaxes(1, 2)
        finite = np.isfinite(gram).all((1, 2), keepdims=True)
        values, vectors = np.linalg.eigh(np.where(finite, gram, 0))
        by_gram = values[:, 0] > 1e-6 * values[:, -1] + 1e-200
        roots, vectors = np.sqrt(values[by_gram, None]), vectors[by_gram]
        reduced[by_gram], mix[by_gram] = vectors * roots, (vectors / roots).swapaxes(1, 2)
    if not by_gram.all():
        basis, triangle = np.linalg.qr(x[~by_gram].swapaxes(1, 2))
        x = x.copy()
        x[~by_gram], reduced[~by_gram] = basis.swapaxes(1, 2), triangle.swapaxes(1, 2)
        mix[~by_gram] = np.eye(n)
    return reduced, Basis(mix, x)


def from_row_space(slopes: Floats, basis: Basis | None) -> Floats:
    if basis is None:
        return slopes
    flat = slopes.reshape(len(slopes), -1, slopes.shape[-1]) @ basis.mix @ basis.rows
    return flat.reshape(*slopes.shape[:-1], -1)


def class_sizes(sample: Sample, splits: Splits) -> Floats:
    """(R, S, K) the total weight of each class's training rows."""
    members = (sample.y[..., None] == np.arange(sample.classes)).astype(float)
    return training_weights(sample, splits) @ members


def log_priors(sizes: Floats) -> Floats:
    """The intercepts (..., L) of a model without slopes; an absent class is all but impossible."""
    logs = np.log(np.maximum(sizes / sizes.sum(-1, keepdims=True), EPSILON))
    return logs[..., 1:] - logs[..., :1] if sizes.shape[-1] == 2 else logs


def with_absent_classes(lines: Floats, absent: Bools) -> Floats:
    """Coefficients (..., K, p + 1), intercept last, in which a class that is `absent` (..., K)
    scores far below the mean of the others, wherever it is asked."""
    absent = absent[..., None]
    unlikely = np.where(absent, 0, lines).sum(-2, keepdims=True) / (~absent).sum(-2, keepdims=True)
    unlikely[..., -1] += np.log(EPSILON)
    return np.where(absent, unlikely, lines)


class LinearLearner(Learner):
    """One whose models are linear in their coefficients, and which takes weights."""

    exact_truth = weighted = True
    memorises = leaks = False
    flexibility = {"penalty": -1}


@dataclass(frozen=True)
class Constant(LinearLearner):
    """The training mean; for classes, the majority, with the training shares as probabilities;
    for times to an event, Kaplan-Meier's risk."""

    name = "constant"
    tasks = ("regression", "classification", "survival")
    full_name = "a constant model"
    text = (
        "The prediction is the training mean or the majority class, with the training shares as "
        "probabilities, or for times to an event the Kaplan-Meier risk."
    )

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        if sample.classes:
            level = log_priors(class_sizes(sample, splits))
        elif isinstance(sample.target, Times):
            rows = RiskSets(sample.y[:, None], training_weights(sample, splits).astype(float))
            level = log_hazard_of(rows.risk(sample.target.horizon))[..., None]
        else:
            weights = training_weights(sample, splits).astype(float)
            level = weighted_mean(sample.y[:, None], weights)[..., None]
        intercepts = level[:, :, None]
        slopes = np.zeros((*intercepts.shape, sample.features))
        return _linear_models(slopes, intercepts, sample)

    def degrees_of_freedom(self, sample: Sample, splits: Splits, path: PathValues) -> Floats:
        return np.full((sample.replicates, len(splits), 1), max(sample.classes - 1, 1.0))

    def prototype(self, classes: int) -> Any:
        from sklearn.dummy import DummyClassifier, DummyRegressor

        return DummyClassifier() if classes else DummyRegressor()


def _slopes(value: Any) -> float | tuple[float, ...]:
    wanted = "a number, or a list with one for each feature"
    try:
        slopes = np.array(value, float)
    except (TypeError, ValueError):
        raise ValueError(wanted) from None
    if slopes.ndim > 1 or not np.isfinite(slopes).all():
        raise ValueError(wanted)
    return tuple(slopes.tolist()) if slopes.ndim else float(slopes)


@dataclass(frozen=True)
class Fixed(LinearLearner):
    """A linear model that ignores its data; for two classes it gives the log-odds, and for times
    to an event the log of the cumulative hazard by the horizon."""

    name = "fixed"
    tasks = Constant.tasks
    full_name = "a fixed linear model"
    text = (
        r"The model $a + w^\top x$ ignores its training rows; for two classes it gives the "
        "log-odds, and for times to an event the log of the cumulative hazard by the horizon."
    )
    symbols = {"slope": "w_j", "intercept": "a"}

    slope: float | tuple[float, ...] = setting(1.0, _slopes)
    intercept: float = number(0.0)

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        shape = (sample.replicates, len(splits), 1, 1)
        slopes = np.full((*shape, sample.features), self.slope)
        return _linear_models(slopes, np.full(shape, self.intercept), sample)

    def degrees_of_freedom(self, sample: Sample, splits: Splits, path: PathValues) -> Floats:
        return np.zeros((sample.replicates, len(splits), 1))

    def check(self, problem: Problem) -> None:
        if problem.classes > 2:
            raise InputError("The learner fixed handles two classes at most. Use learner=constant.")
        if isinstance(self.slope, tuple) and len(self.slope) != problem.features:
            raise InputError(
                f"fixed: slope has {len(self.slope)} numbers for {problem.features} features. "
                "Give one for each feature, or a single number."
            )
