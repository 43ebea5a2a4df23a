"""Logistic regression."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.settings import number, option
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners import linear
from simstudy.learners.base import Models, PathValues
from simstudy.learners.notes import failure_notes, notes_where
from simstudy.learners.weights import training_weights

_SEPARABLE = "logistic: no optimum, as when classes are separable; raise the penalty"
_UNCONVERGED = (
    "logistic: the solver did not reach the optimum, as when a feature has extreme values; "
    "correct them, or add step=scale"
)


@dataclass(frozen=True)
class Logistic(linear.LinearLearner):
    """Sum of log losses + penalty |w|^2, so scikit-learn's C is 1 / (2 penalty).

    Multinomial for more than two classes. Trained on one class, it predicts that class.
    """

    name = "logistic"
    tasks = ("classification",)
    path = ("penalty",)
    full_name = "logistic regression"
    text = (
        r"The log-odds $a + w^\top x$ minimise the sum of the log losses plus $\lambda \|w\|^2$ "
        "[@lecessie1992]."
    )

    penalty: float = number(0.5, 0)
    class_weight: str | None = option(None, "balanced")

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        from simstudy.learners.kernels.logistic import logistic

        x, rotation = linear.row_space(sample.x)
        lines = 1 if sample.classes == 2 else sample.classes
        weights = training_weights(sample, splits)
        solution, separable = logistic(x, sample.y, weights, lines, path["penalty"])
        sizes = linear.class_sizes(sample, splits)
        one_class = (np.count_nonzero(sizes, axis=-1) == 1)[:, :, None, None]
        intercepts = np.where(one_class, linear.log_priors(sizes)[:, :, None], solution[..., -1])
        remarks = failure_notes(intercepts, sample, weights, _UNCONVERGED)
        remarks += notes_where(separable, False, _SEPARABLE)
        slopes = linear.from_row_space(solution[..., :-1], rotation)
        return linear.LinearModels(slopes, intercepts, sample.classes, remarks=remarks)

    def degrees_of_freedom(self, sample: Sample, splits: Splits, path: PathValues) -> Floats:
        """The trace of (information + penalty)^-1 information."""
        x, _ = linear.row_space(sample.x)
        design = np.concatenate([x, np.ones_like(x[..., :1])], -1)
        shares = self.fit(sample, splits, path).predict(sample.x, None, "probability")
        shares = shares[..., None] if sample.classes == 2 else shares
        lines = np.eye(shares.shape[-1])
        spread = shares[..., None] * (lines - shares[..., None, :])
        spread *= training_weights(sample, splits)[:, :, None, :, None, None]
        information = np.einsum("rscnkl,rni,rnj->rsckilj", spread, design, design, optimize=True)
        information = information.reshape(*spread.shape[:3], *[len(lines) * design.shape[-1]] * 2)
        slopes = np.diag(np.tile(np.arange(design.shape[-1]) < x.shape[-1], len(lines)))
        penalised = information + 2 * path["penalty"][:, None, :, None, None] * slopes
        inverse = np.linalg.pinv(np.nan_to_num(penalised), 1e-12, hermitian=True)
        return np.einsum("...ij,...ji->...", inverse, information)

    def prototype(self, classes: int) -> Any:
        from sklearn.linear_model import LogisticRegression

        cost = 1 / (2 * self.penalty) if self.penalty else np.inf
        return LogisticRegression(
            C=cost, class_weight=self.class_weight, solver="newton-cholesky", tol=1e-10
        )

    def workspace(self, problem: Problem) -> int:
        lines = problem.classes if problem.classes > 2 else 1
        block = (min(problem.n, problem.features) + 16) ** 2
        return super().workspace(problem) + (lines + 1) * (block + problem.n)
