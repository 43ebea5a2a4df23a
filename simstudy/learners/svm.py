"""Support vector machines."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, ClassVar, Self

import numpy as np

from simstudy.core.arrays import BUDGET, Array, Floats, Ints, dot, slices
from simstudy.core.settings import number, option
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import Learner, Models, Note, PathValues, failure_notes
from simstudy.learners.kernel_models import KernelModels, elect
from simstudy.learners.linear import LinearModels
from simstudy.learners.weights import training_counts, training_weights
from simstudy.metrics.base import Output

WHOLE_MATRIX_ROWS = 1024
"""Up to so many rows, one matrix serves all of a replicate's fits."""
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


@dataclass(frozen=True)
class PairwiseModels(Models):
    """A linear score for each pair of classes, which votes for the higher one if it is positive."""

    pairs: LinearModels

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pairs.shape

    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        size, elected = x.shape[1] if rows is None else rows.shape[2], []
        for some in slices(size, 8 * BUDGET // self.pairs.intercepts.size):
            asked = (x[:, some], None) if rows is None else (x, rows[..., some])
            elected.append(elect(np.moveaxis(self.pairs.scores(*asked), 3, 0), self.pairs.classes))
        return np.concatenate(elected, -1)

    def pick(self, choice: Ints) -> Self:
        return type(self)(self.pairs.pick(choice))

    def take(self, replicates: slice) -> Self:
        return type(self)(self.pairs.take(replicates))

    def notes(self) -> list[Note]:
        return self.pairs.notes()


@dataclass(frozen=True)
class SVM(Learner):
    """The models of scikit-learn's SVC or SVR; `gamma` is "scale" unless given.

    With more than two classes, each pair votes. It has no probabilities.
    """

    name = "svm"
    path = ("C", "gamma")
    flexibility: ClassVar = {"C": 1, "gamma": 1}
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

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        from simstudy.learners.kernels.gram import KINDS

        costs, weights = path["C"].astype(float), training_weights(sample, splits)
        if self.kernel == "linear":
            slopes, intercepts = _hyperplanes(sample, weights, costs)
            remarks = failure_notes(intercepts, sample, weights, _UNCONVERGED)
            models = LinearModels(slopes, intercepts, sample.classes, remarks)
            return PairwiseModels(models) if sample.classes > 2 else models
        kind, gamma = KINDS.index(self.kernel), self._gamma(sample, splits, path)
        lines = sample.classes if sample.classes > 2 else 1
        duals = np.zeros((*gamma.shape, lines, sample.n))
        intercepts = np.zeros((*gamma.shape, lines, lines))
        for some in _replicate_slices(sample):
            solved = _solve(kind, sample.take(some), weights[some], costs[some], gamma[some])
            if lines == 1:
                duals[some, ..., 0, :], intercepts[some, ..., 0, 0] = next(solved)
            for (a, b), (w, intercept) in zip(combinations(range(lines), 2), solved, strict=True):
                duals[some, ..., a, :] += np.maximum(w, 0)
                duals[some, ..., b, :] += np.minimum(w, 0)
                intercepts[some, ..., a, b] = intercept
        remarks = failure_notes(intercepts, sample, weights, _UNCONVERGED)
        return KernelModels(sample, kind, gamma, duals, intercepts, remarks)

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

        settings = self.settings() | {"gamma": self.gamma or "scale"}
        return (SVC if classes else SVR)(**settings, max_iter=_LIBSVM_ITERATIONS)

    def gives(self, output: Output) -> bool:
        return output != "probability"

    def size(self, problem: Problem) -> int:
        lines = problem.classes if problem.classes > 2 else 1
        return (lines + 2) * problem.n + lines**2 + _pairs(problem.classes) * problem.features

    def workspace(self, problem: Problem) -> int:
        return super().workspace(problem) + 4 * min(problem.n, WHOLE_MATRIX_ROWS) ** 2

    @classmethod
    def twin_of(cls, name: str, parameters: Mapping[str, Any]) -> Self | None:
        fixed = {"coef0": 0, "degree": 3, "epsilon": 0.1, "class_weight": None, "max_iter": -1}
        fixed |= {"break_ties": False}
        kernel, gamma = parameters.get("kernel"), parameters.get("gamma")
        if (
            name not in ("SVC", "SVR")
            or kernel not in ("rbf", "linear", "poly", "sigmoid")
            or gamma in ("auto", 0)
            or not np.isfinite(parameters["C"])
            or parameters.get("probability") is True
            or any(parameters.get(key, value) != value for key, value in fixed.items())
        ):
            return None
        return cls(parameters["C"], kernel, None if gamma == "scale" else gamma)


def _problems(sample: Sample, weights: Array) -> list[tuple[Floats, Array]]:
    """The targets (R, n) and row weights (R, S, n) of a regression, or of each pair of classes."""
    if not sample.classes:
        return [(sample.y, weights)]
    # The lower class is +1, as in libsvm: for the sigmoid kernel, that decides which minimum.
    pairs = combinations(range(sample.classes), 2)
    signs = [(sample.y == a).astype(float) - (sample.y == b) for a, b in pairs]
    return [(sign, weights * (sign != 0)[:, None]) for sign in signs]


def _solve(
    kind: int, sample: Sample, weights: Array, costs: Floats, gamma: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """For each of the `_problems`, dual coefficients (R, S, C, n) and intercepts (R, S, C).

    A pair's score is positive for its higher class. The intercept of a failed fit is NaN.
    """
    from simstudy.learners.kernels.gram import all_bases
    from simstudy.learners.kernels.svm import machines
    from simstudy.learners.kernels.working_sets import large_machines

    small, regression = sample.n <= WHOLE_MATRIX_ROWS, not sample.classes
    solver = machines if small else large_machines
    shared = all_bases(kind, sample.x, sample.x) if small else sample.x
    order = np.lexsort(np.broadcast_arrays(costs[:, None], gamma))
    for targets, own in _problems(sample, weights):
        duals, intercepts = solver(kind, shared, targets, own, regression, costs, gamma, order)
        yield (duals, intercepts) if regression else (-duals, -intercepts)


def _replicate_slices(sample: Sample) -> Iterator[slice]:
    return slices(sample.replicates, BUDGET // 4 // sample.n**2)


def _pairs(classes: int) -> int:
    return max(classes * (classes - 1) // 2, 1)


def _hyperplanes(sample: Sample, weights: Array, costs: Floats) -> tuple[Floats, Floats]:
    """The linear kernel's slopes (R, S, C, pairs, p) and intercepts (R, S, C, pairs)."""
    from simstudy.learners.kernels.gram import LINEAR

    shape = (*weights.shape[:2], costs.shape[1], _pairs(sample.classes))
    slopes, intercepts = np.empty((*shape, sample.features)), np.empty(shape)

    def solve(part: Sample, fits: tuple[slice, slice]) -> None:
        gamma = np.ones(intercepts[fits].shape[:3])
        solved = _solve(LINEAR, part, weights[fits], costs[fits[0]], gamma)
        for pair, (duals, intercept) in enumerate(solved):
            slopes[fits][..., pair, None, :] = duals[..., None, :] @ part.x[:, None, None]
            intercepts[fits][..., pair] = intercept

    if not np.abs(sample.x).max() > _FAR:
        for some in _replicate_slices(sample):
            solve(sample.take(some), np.s_[some, :])
        return slopes, intercepts
    for r, s in np.ndindex(shape[:2]):
        part, fit = sample.take(slice(r, r + 1)), np.s_[r : r + 1, s : s + 1]
        origin = np.median(sample.x[r, weights[r, s] > 0], 0)
        origin[np.abs(origin) <= _FAR] = 0.0
        solve(replace(part, x=part.x - origin), fit)
        intercepts[fit] -= dot(slopes[fit], origin)
    return slopes, intercepts
