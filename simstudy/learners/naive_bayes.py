"""Gaussian naive Bayes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from simstudy.core.arrays import Floats, Ints, gather
from simstudy.core.settings import number
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import ArrayModels, Learner, Models, PathValues
from simstudy.learners.weights import training_weights
from simstudy.metrics.base import Output

_ABSENT = -1e300
"""The log prior of a class without training rows."""
_UNINFORMATIVE = 1e200
"""The variance given to a constant feature, so that no value of it favours a class."""


@dataclass(frozen=True)
class NaiveBayesModels(ArrayModels):
    """Log priors (R, S, K), means (R, S, K, p) and variances (R, S, C, K, p)."""

    by_candidate = ("variances",)
    by_replicate = ("log_priors", "means")

    log_priors: Floats
    means: Floats
    variances: Floats

    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        points = x[:, None] if rows is None else gather(x, rows)
        classes = self.means.shape[2]
        joint = np.empty((*self.shape, points.shape[2], classes))
        for s, k in np.ndindex(self.shape[1], classes):
            squares = np.square(points[:, s % points.shape[1]] - self.means[:, s, k, None])
            variances = self.variances[:, s, :, k]
            distance = (1 / variances) @ squares.swapaxes(1, 2)
            spread = np.log(variances).sum(-1, keepdims=True)
            joint[:, s, :, :, k] = self.log_priors[:, s, k, None, None] - (distance + spread) / 2
        if output == "prediction":
            return joint.argmax(-1) + 0 * joint[..., 0]
        if classes > 2:
            return softmax(joint, -1)
        log_odds = np.clip(joint[..., 1] - joint[..., 0], -1e100, 1e100)
        return log_odds if output == "score" else expit(log_odds)


def _moments(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Means and variances (R, S, p) of x (R, n, p), under weights (R, S, n)."""
    total = weights.sum(-1, keepdims=True)
    share = (weights / np.where(total > 0, total, 1))[:, :, None]
    means = share @ x[:, None]
    deviations = x[:, None] - means
    rounding = share @ deviations
    variances = share @ np.square(deviations, out=deviations)
    # A constant feature deviates by nothing but the rounding error of its mean.
    constant = variances <= rounding**2 * (1 + 1e-9)
    return (means + constant * rounding)[:, :, 0], np.where(constant, 0, variances)[:, :, 0]


@dataclass(frozen=True)
class NaiveBayes(Learner):
    """Features are normal and independent within a class, as in scikit-learn's GaussianNB.

    Every variance is raised by `var_smoothing` times the largest variance of any feature.
    """

    name = "naive_bayes"
    tasks = ("classification",)
    path = ("var_smoothing",)
    memorises = leaks = False
    weighted = True
    full_name = "Gaussian naive Bayes"
    text = (
        "Within each class the features are taken to be independent and Gaussian [@hastie2009]. "
        r"Each variance is raised by $\epsilon$ times the largest variance of any feature."
    )
    symbols = {"var_smoothing": r"\epsilon"}

    var_smoothing: float = number(1e-9, 0, strict=True)

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        weights = training_weights(sample, splits) * 1.0
        members = [weights * (sample.y == k)[:, None] for k in range(sample.classes)]
        by_class = [_moments(sample.x, own) for own in members]
        means, variances = (np.stack(each, 2) for each in zip(*by_class, strict=True))
        overall = _moments(sample.x, weights)[1]
        variances = np.where(overall[:, :, None] == 0, _UNINFORMATIVE, variances)
        floor = path["var_smoothing"][:, None] * overall.max(-1, keepdims=True)
        sizes = np.stack([own.sum(-1) for own in members], -1)
        log_priors = np.log(sizes, out=np.full(sizes.shape, _ABSENT), where=sizes > 0)
        return NaiveBayesModels(log_priors, means, variances[:, :, None] + floor[..., None, None])

    def size(self, problem: Problem) -> int:
        return problem.n * (problem.features + problem.classes)
