"""Support vector machines."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simstudy.core.arrays import BUDGET, Array, Floats, Ints, dot, slices
from simstudy.core.settings import number, option
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import Learner, Models, PathValues
from simstudy.learners.kernel_models import KernelModels, majority_vote
from simstudy.learners.linear import LinearModels, LinearScores
from simstudy.learners.notes import failure_notes
from simstudy.learners.weights import training_counts, training_weights
from simstudy.metrics.base import Output

WHOLE_MATRIX_ROWS = 1024
"""Up to so many rows, one matrix serves all of a replicate's fits, or else a pair of classes."""
_FAR = 1e4
"""A linear kernel measures a feature from its median if that is larger: products lose digits."""
_LIBSVM_ITERATIONS = 2_000_000
_UNCONVERGED = (
    "svm: the solver did not converge, as when features differ greatly in scale; "
    "add step=scale, or lower C"
)


def _scaled_gamma(x: Floats, counts: Array) -> Floats:
    """(R, S): 1 / (p times the variance of all the entries of a training set), or 1 if none."""
    share = counts / counts.sum(-1, keepdims=True)
    means, variances = (np.where(counts, a[:, None], 0.0) for a in (x.mean(-1), x.var(-1)))
    means -= (share * means).sum(-1, keepdims=True)
    variance = (share * (variances + means**2)).sum(-1)
    return 1 / np.where(variance == 0, 1.0, x.shape[2] * variance)


class PairwiseModels(LinearScores):
    """A linear score for each pair of classes, which votes for the higher one if it is positive."""

    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        size, winners = x.shape[1] if rows is None else rows.shape[2], []
        ends = np.arange(self.classes - 1, 0, -1).cumsum()  # of each class's pairs with later ones
        for some in slices(size, 8 * BUDGET // self.intercepts.size):
            asked = (x[:, some], None) if rows is None else (x, rows[..., some])
            scores = np.moveaxis(self.scores(*asked), 3, 0)
            winners.append(majority_vote(np.split(scores, ends), self.classes))
        return np.concatenate(winners, -1)


@dataclass(frozen=True)
class SVM(Learner):
    """The models of scikit-learn's SVC or SVR; `gamma` is "scale" unless given.

    With more than two classes, each pair votes. It has no probabilities.
    """

    name = "svm"
    path = ("C", "gamma")
    flexibility = {"C": 1, "gamma": 1}
    weighted = True
    leaks = False
    exact_truth = property(lambda self: self.kernel == "linear")
    full_name = "a support vector machine"
    text = (
        "The model is that of scikit-learn's SVC or SVR, with the cost $C$ [@cortes1995; "
        "@smola2004]."
    )
    symbols = {"C": "C", "gamma": r"\gamma"}
    wording = {
        ("gamma", None): (
            r"Any $\gamma$ is one over the number of features times the variance of all their "
            "training values."
        ),
        ("kernel", "rbf"): r"The kernel is $\exp(-\gamma \|x - z\|^2)$.",
        ("kernel", "linear"): r"The kernel is $x^\top z$.",
        ("kernel", "poly"): r"The kernel is $(\gamma x^\top z)^3$.",
        ("kernel", "sigmoid"): r"The kernel is $\tanh(\gamma x^\top z)$.",
    }

    C: float = number(1.0, 0, strict=True)
    kernel: str = option("rbf", "linear", "poly", "sigmoid")
    gamma: float | None = number(None, 0, strict=True)
    class_weight: str | None = option(None, "balanced")

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        from simstudy.learners.kernels.gram import KINDS

        costs, weights = path["C"].astype(float), training_weights(sample, splits)
        if self.kernel == "linear":
            slopes, intercepts = _hyperplanes(sample, weights, costs)
            remarks = failure_notes(intercepts, sample, weights, _UNCONVERGED)
            linear = PairwiseModels if sample.classes > 2 else LinearModels
            return linear(slopes, intercepts, sample.classes, remarks=remarks)
        kind, gamma = KINDS.index(self.kernel), self._gamma(sample, splits, path)
        duals, intercepts = _solve(kind, sample, weights, costs, gamma)
        remarks = failure_notes(intercepts, sample, weights, _UNCONVERGED)
        return KernelModels(
            sample.x, sample.y, sample.classes, kind, gamma, duals, intercepts, remarks=remarks
        )

    def _gamma(self, sample: Sample, splits: Splits, path: PathValues) -> Floats:
        """(R, S, C). As in scikit-learn, "scale" does not weigh the training rows."""
        gamma = np.repeat(path["gamma"].astype(float)[:, None], len(splits), 1)  # None is NaN
        if np.isnan(gamma).any():
            scaled = _scaled_gamma(sample.x, training_counts(sample, splits))
            return np.where(np.isnan(gamma), scaled[..., None], gamma)
        return gamma

    def prototype(self, classes: int) -> Any:
        """With a limit on the iterations, which libsvm would never end where it loses precision."""
        from sklearn.svm import SVC, SVR

        settings = {key: value for key, value in self.settings().items() if value is not None}
        return (SVC if classes else SVR)(**settings, max_iter=_LIBSVM_ITERATIONS)

    def gives(self, output: Output) -> bool:
        return output != "probability"

    def size(self, problem: Problem) -> int:
        lines = problem.classes if problem.classes > 2 else 1
        return (lines + 2) * problem.n + lines**2 + _pairs(problem.classes) * problem.features

    def workspace(self, problem: Problem) -> int:
        return super().workspace(problem) + 4 * min(problem.n, WHOLE_MATRIX_ROWS) ** 2


def _solve(
    kind: int, sample: Sample, weights: Array, costs: Floats, gamma: Floats
) -> tuple[Floats, Floats]:
    """The weights and intercepts of `KernelModels`. The intercept of a failed fit is NaN."""
    from simstudy.learners.kernels.gram import all_bases
    from simstudy.learners.kernels.svm import machines
    from simstudy.learners.kernels.working_sets import large_machine

    classes, lines = sample.classes, sample.classes if sample.classes > 2 else 1
    duals = np.zeros((*gamma.shape, lines, sample.n))
    intercepts = np.zeros((*gamma.shape, lines, lines))
    order = np.lexsort(np.broadcast_arrays(costs[:, None], gamma))
    shared = sample.n if sample.n <= WHOLE_MATRIX_ROWS else 0
    for some in slices(sample.replicates, BUDGET // 4 // sample.n**2):
        x, y = sample.x[some], sample.y[some]
        problem = x, all_bases(kind, x[:, :shared], x[:, :shared]), y, weights[some], classes
        candidates = costs[some], gamma[some], order[some]
        machines(kind, *problem, *candidates, WHOLE_MATRIX_ROWS, duals[some], intercepts[some])
    for r, s, a, b in np.argwhere(np.isposinf(intercepts[:, :, 0])):
        y, high = sample.y[r], max(b, 1)
        rows = np.flatnonzero((weights[r, s] > 0) & ((y == a) | (y == high) | (not classes)))
        target, sign = (np.where(y[rows] == a, 1.0, -1.0), -1) if classes else (y[rows], 1)
        own = sample.x[r, rows], target, weights[r, s, rows], not classes
        w, levels = large_machine(kind, *own, costs[r], gamma[r, s], order[r, s])
        duals[r, s][:, np.where(target > 0, b, a), rows] = sign * w
        intercepts[r, s, :, a, b] = sign * levels
    return duals, intercepts


def _pairs(classes: int) -> int:
    return max(classes * (classes - 1) // 2, 1)


def _hyperplanes(sample: Sample, weights: Array, costs: Floats) -> tuple[Floats, Floats]:
    """The linear kernel's slopes (R, S, C, pairs, p) and intercepts (R, S, C, pairs)."""
    from simstudy.learners.kernels.gram import LINEAR

    shape = (*weights.shape[:2], costs.shape[1], _pairs(sample.classes))
    slopes, intercepts = np.empty((*shape, sample.features)), np.empty(shape)

    def solve(part: Sample, fits: tuple[slice, slice]) -> None:
        gamma = np.ones(intercepts[fits].shape[:3])
        duals, levels = _solve(LINEAR, part, weights[fits], costs[fits[0]], gamma)
        if sample.classes <= 2:
            slopes[fits], intercepts[fits] = duals @ part.x[:, None, None], levels[..., 0]
            return
        sums = np.empty((*levels.shape, sample.features))  # by class, and by line
        for r, k in np.ndindex(part.replicates, sample.classes):
            own = part.y[r] == k
            sums[r, :, :, k] = duals[r].compress(own, -1) @ part.x[r, own]
        a, b = np.triu_indices(sample.classes, 1)
        slopes[fits] = sums[:, :, :, a, b] + sums[:, :, :, b, a]
        intercepts[fits] = levels[..., a, b]

    if not np.abs(sample.x).max() > _FAR:
        solve(sample, np.s_[:, :])
        return slopes, intercepts
    for r, s in np.ndindex(shape[:2]):
        part, fit = sample.take(slice(r, r + 1)), np.s_[r : r + 1, s : s + 1]
        origin = np.median(sample.x[r, weights[r, s] > 0], 0)
        origin[np.abs(origin) <= _FAR] = 0.0
        solve(replace(part, x=part.x - origin), fit)
        intercepts[fit] -= dot(slopes[fit], origin)
    return slopes, intercepts
