"""Kernel ridge regression."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.arrays import BUDGET, Floats, slices
from simstudy.core.errors import InputError
from simstudy.core.settings import number
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import Learner, Models, PathValues
from simstudy.learners.kernel_models import KernelModels
from simstudy.learners.notes import failure_notes
from simstudy.learners.weights import training_weights
from simstudy.metrics.base import Output

SMALL_ROWS = 200
"""With more rows, LAPACK repays the cost of calling it for each fit."""
_SINGULAR = "kernel_ridge: the kernel matrix is singular; raise the penalty"


@dataclass(frozen=True)
class KernelRidge(Learner):
    """Sum of squares + penalty |f|^2, with the kernel exp(-gamma |x - x'|^2) and no intercept.

    `gamma` is 1 / features unless given. Two classes are fitted as -1 and +1.
    """

    name = "kernel_ridge"
    path = ("penalty", "gamma")
    flexibility = {"penalty": -1, "gamma": 1}
    weighted = True
    leaks = False
    full_name = "kernel ridge regression"
    text = (
        r"The model $f$ minimises $\sum_i (y_i - f(x_i))^2 + \lambda \|f\|^2$ in the space of the "
        r"kernel $\exp(-\gamma \|x - z\|^2)$, without an intercept [@hastie2009]. Two classes are "
        r"coded as $\pm 1$."
    )
    symbols = {"gamma": r"\gamma"}
    wording = {("gamma", None): r"$\gamma$ is one over the number of features."}

    penalty: float = number(1.0, 0, strict=True)
    gamma: float | None = number(None, 0, strict=True)

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        from simstudy.learners.kernels.gram import RBF

        weights, _ = _solve(sample, splits, path, traced=False)
        gamma = np.repeat(_gamma(sample, path)[:, None], len(splits), 1)
        remarks = failure_notes(weights, sample, splits.counts, _SINGULAR)
        weights, intercepts = weights[:, :, :, None], np.zeros((*gamma.shape, 1, 1))
        return KernelModels(
            sample.x, sample.y, sample.classes, RBF, gamma, weights, intercepts, remarks=remarks
        )

    def degrees_of_freedom(self, sample: Sample, splits: Splits, path: PathValues) -> Floats:
        """The trace of the smoother."""
        return _solve(sample, splits, path, traced=True)[1]

    def gives(self, output: Output) -> bool:
        return output != "probability"

    def size(self, problem: Problem) -> int:
        return problem.n

    def workspace(self, problem: Problem) -> int:
        return super().workspace(problem) + problem.n**2 // 2 + 4 * BUDGET

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if problem.classes > 2:
            raise InputError(
                "The learner kernel_ridge handles two classes at most. Use learner=svm."
            )


def _gamma(sample: Sample, path: PathValues) -> Floats:
    return np.nan_to_num(path["gamma"].astype(float), nan=1 / sample.features)  # None is NaN


def _solve(sample: Sample, splits: Splits, path: PathValues, traced: bool) -> tuple[Floats, Floats]:
    """Weights (R, S, C, n), and if `traced` the smoothers' traces (R, S, C)."""
    from simstudy.learners.kernels.gram import RBF, all_bases
    from simstudy.learners.kernels.kernel_ridge import large_fit, small_fits

    x, counts = sample.x, training_weights(sample, splits)
    targets = 2 * sample.y - 1 if sample.classes else sample.y
    penalties, gamma = path["penalty"].astype(float), _gamma(sample, path)
    traces = np.zeros((*counts.shape[:2], gamma.shape[1]))
    weights = np.zeros((*traces.shape, sample.n))
    if sample.n <= SMALL_ROWS:
        for some in slices(len(x), BUDGET // 4 // sample.n**2):
            data = all_bases(RBF, x[some], x[some]), targets[some], counts[some]
            candidates = penalties[some], gamma[some], np.argsort(gamma[some])
            weights[some], traces[some] = small_fits(RBF, *data, *candidates, traced)
        return weights, traces
    for r, s, c in np.ndindex(traces.shape):
        rows = np.flatnonzero(counts[r, s])
        ridge = penalties[r, c] / counts[r, s, rows]
        fitted = large_fit(x[r, rows], targets[r, rows], ridge, float(gamma[r, c]), traced)
        weights[r, s, c, rows], traces[r, s, c] = fitted
    return weights, traces
