"""Support vector machines."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, ClassVar, Self

import numpy as np

from simstudy.core.arrays import BUDGET, Array, Floats, slices
from simstudy.core.sample import Problem, Sample, Splits
from simstudy.core.settings import Part, number, option
from simstudy.learners.adapter import Adapter
from simstudy.learners.base import Learner, Models, PathValues, notes_where
from simstudy.learners.kernel_models import KernelModels
from simstudy.learners.linear import LinearModels
from simstudy.metrics.base import Output

WHOLE_MATRIX_ROWS = 1024
"""Up to so many rows, one matrix serves all of a replicate's fits."""
_UNCONVERGED = "svm: the solver did not converge; scale the features, or lower C"


def _scaled_gamma(x: Floats, counts: Array) -> Floats:
    """(R, S): 1 / (p times the variance of all the entries of a training set), or 1 if none."""
    share = counts / counts.sum(-1, keepdims=True)
    means, variances = (np.where(counts, a[:, None], 0.0) for a in (x.mean(-1), x.var(-1)))
    means -= (share * means).sum(-1, keepdims=True)
    variance = (share * (variances + means**2)).sum(-1)
    return 1 / np.where(variance == 0, 1.0, x.shape[2] * variance)


@dataclass(frozen=True)
class SVM(Learner):
    """The models of scikit-learn's SVC or SVR; `gamma` is "scale" unless given.

    With more than two classes, each pair votes. It has no probabilities.
    """

    name = "svm"
    revision = 2
    path = ("C", "gamma")
    flexibility: ClassVar = {"C": 1, "gamma": 1}
    leaks = False
    exact_truth = property(lambda self: self.kernel == "linear")

    C: float = number(1.0, 0, strict=True)
    kernel: str = option("rbf", "linear", "poly", "sigmoid")
    gamma: float | None = number(None, 0, strict=True)

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        from simstudy.learners.kernels.gram import KINDS

        kind, costs = KINDS.index(self.kernel), path["C"].astype(float)
        gamma = self._gamma(sample, splits, path)
        lines = sample.classes if sample.classes > 2 else 1
        weights = np.zeros((*gamma.shape, lines, sample.n))
        intercepts = np.zeros((*gamma.shape, lines, lines))
        converged = np.ones(gamma.shape, bool)
        for some in slices(sample.replicates, BUDGET // 4 // sample.n**2):
            problem = kind, sample.take(some), splits.counts[some], costs[some], gamma[some]
            converged[some] = _solve(*problem, weights[some], intercepts[some])
        remarks = notes_where(~converged, False, _UNCONVERGED)
        if self.kernel == "linear" and lines == 1:
            slopes = weights @ sample.x[:, None, None]
            return LinearModels(slopes, intercepts[..., 0], sample.classes, remarks)
        return KernelModels(sample, kind, gamma, weights, intercepts, remarks)

    def _gamma(self, sample: Sample, splits: Splits, path: PathValues) -> Floats:
        """(R, S, C)."""
        gamma = np.repeat(path["gamma"].astype(float)[:, None], len(splits), 1)  # None is NaN
        if self.kernel == "linear":
            return np.ones_like(gamma)
        if np.isnan(gamma).any():
            scaled = _scaled_gamma(sample.x, splits.counts)
            return np.where(np.isnan(gamma), scaled[..., None], gamma)
        return gamma

    def gives(self, output: Output) -> bool:
        return output != "probability"

    def size(self, problem: Problem) -> int:
        lines = problem.classes if problem.classes > 2 else 1
        return (lines + 2) * problem.n + lines**2 + problem.features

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

    def at_revision(self, revision: int) -> Part:
        if revision == 1:
            return _LoopedSVM(self.C, self.kernel, self.gamma)
        return super().at_revision(revision)


def _solve(
    kind: int,
    sample: Sample,
    counts: Array,
    costs: Floats,
    gamma: Floats,
    weights: Floats,
    intercepts: Floats,
) -> Array:
    """Fill the `weights` and `intercepts` of `KernelModels`; which fits (R, S, C) converged."""
    from simstudy.learners.kernels.gram import all_bases
    from simstudy.learners.kernels.svm import machines
    from simstudy.learners.kernels.working_sets import large_machines

    small = sample.n <= WHOLE_MATRIX_ROWS
    solver = machines if small else large_machines
    shared = all_bases(kind, sample.x, sample.x) if small else sample.x
    y, candidates = sample.y, (costs, gamma, np.lexsort(np.broadcast_arrays(costs[:, None], gamma)))
    if not sample.classes:
        fitted = solver(kind, shared, y, counts, True, *candidates)
        weights[..., 0, :], intercepts[..., 0, 0], converged = fitted
        return converged
    converged = np.ones(gamma.shape, bool)
    for a, b in combinations(range(sample.classes), 2):
        # The lower class is +1, as in libsvm: for the sigmoid kernel, that decides which minimum.
        signs = (y == a).astype(float) - (y == b)
        pair = counts * (signs != 0)[:, None]
        w, intercept, done = solver(kind, shared, signs, pair, False, *candidates)
        converged &= done
        if sample.classes == 2:
            weights[..., 0, :], intercepts[..., 0, 0] = -w, -intercept
        else:
            weights[..., a, :] -= np.minimum(w, 0)
            weights[..., b, :] -= np.maximum(w, 0)
            intercepts[..., a, b] = -intercept
    return converged


@dataclass(frozen=True)
class _LoopedSVM(Adapter):
    """Revision 1: scikit-learn's own SVC or SVR."""

    name = "svm"
    described_as: ClassVar[str] = "simstudy.learners.SVM"
    flexibility: ClassVar = SVM.flexibility

    C: float = number(1.0, 0, strict=True)
    kernel: str = option("rbf", "linear", "poly", "sigmoid")
    gamma: float | None = number(None, 0, strict=True)

    def prototype(self, classes: int) -> Any:
        from sklearn.svm import SVC, SVR

        return (SVC if classes else SVR)(C=self.C, kernel=self.kernel, gamma=self.gamma or "scale")

    def gives(self, output: Output) -> bool:
        return output != "probability"
