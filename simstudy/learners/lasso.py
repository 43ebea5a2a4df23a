"""The lasso and the elastic net."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.arrays import Bools, Floats
from simstudy.core.settings import number
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners import linear
from simstudy.learners.base import Models, PathValues
from simstudy.learners.notes import failure_notes, notes_where
from simstudy.learners.weights import training_weights

_SEPARABLE = "lasso: no optimum was reached, as when classes are separable; raise the penalty"
_UNCONVERGED = (
    "lasso: the solver did not reach the optimum, as when a feature has extreme values; "
    "correct them, add step=scale, or raise the penalty"
)


def _has_one_hessian(n: int, features: int, candidates: int) -> bool:
    """Whether the products of all pairs of features repay their cost in a regression."""
    return features <= 128 or (features <= min(n, 1024) and candidates > 2)


@dataclass(frozen=True)
class Lasso(linear.LinearLearner):
    """Mean loss + penalty (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2), intercept unpenalised.

    The loss is half the squared error, so `penalty` is scikit-learn's alpha. For classes it is the
    log loss, multinomial for more than two, and scikit-learn's C is 1 / (rows x penalty).
    """

    name = "lasso"
    path = ("penalty", "l1_ratio")
    flexibility = {"penalty": -1, "l1_ratio": -1}
    full_name = "the lasso"
    text = (
        r"The model $a + w^\top x$ minimises the mean loss plus $\lambda (\alpha \|w\|_1 + (1 - "
        r"\alpha) \|w\|_2^2 / 2)$, where the loss is half the squared error or, for classes, the "
        "log loss [@tibshirani1996; @zou2005]."
    )
    symbols = {"l1_ratio": r"\alpha"}

    penalty: float = number(0.1, 0)
    l1_ratio: float = number(1.0, 0, 1)

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        solution, separable = _solve(sample, splits, path)
        if sample.classes:
            sizes = linear.class_sizes(sample, splits)
            if sample.classes > 2:
                solution = linear.with_absent_classes(solution, sizes[:, :, None] == 0)
            one_class = np.count_nonzero(sizes, axis=-1) == 1
            solution[one_class], separable[one_class] = 0.0, False
            solution[one_class, :, :, -1] = linear.log_priors(sizes[one_class])[:, None]
        slopes, intercepts = solution[..., :-1].copy(), solution[..., -1]
        remarks = failure_notes(intercepts, sample, splits.counts, _UNCONVERGED)
        remarks += notes_where(separable, False, _SEPARABLE)
        return linear.LinearModels(slopes, intercepts, sample.classes, remarks=remarks)

    def degrees_of_freedom(self, sample: Sample, splits: Splits, path: PathValues) -> Floats:
        """The intercepts and the slopes that are not zero, if their columns are independent.

        With a squared penalty they count for less: the trace of ridge's smoother on those columns,
        which for classes has the weights of Newton's last step.
        """
        from simstudy.learners.kernels.elastic_net import traces

        (solution, _), (_, l2) = _solve(sample, splits, path), _penalties(path)
        weights = training_weights(sample, splits)
        trace = traces(sample.x, sample.y, weights, sample.classes, l2, solution)
        return np.where(l2[:, None] == 0, np.rint(trace), trace)

    def size(self, problem: Problem) -> int:
        return 2 * super().size(problem)

    def workspace(self, problem: Problem) -> int:
        most_chosen = problem.features if self.l1_ratio < 1 else 2 * problem.n
        lines = problem.classes if problem.classes > 2 else 1
        chosen = lines * (min(problem.features, most_chosen) + 1)
        return super().workspace(problem) + 2 * chosen * (chosen + 512)


def _penalties(path: PathValues) -> tuple[Floats, Floats]:
    """Those (R, C) on |w|_1 and on |w|^2 / 2."""
    return path["penalty"] * path["l1_ratio"], path["penalty"] * (1 - path["l1_ratio"])


def _solve(sample: Sample, splits: Splits, path: PathValues) -> tuple[Floats, Bools]:
    """Coefficients (R, S, C, L, p + 1), intercept last, and the fits of separable classes."""
    from simstudy.learners.kernels.elastic_net import by_one_hessian, by_working_sets

    order = np.lexsort((-path["penalty"], path["l1_ratio"]))
    shared = not sample.classes and _has_one_hessian(sample.n, sample.features, order.shape[1])
    solver = by_one_hessian if shared else by_working_sets
    weights = training_weights(sample, splits)
    return solver(sample.x, sample.y, weights, sample.classes, *_penalties(path), order)
