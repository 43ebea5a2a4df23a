"""Ridge and polynomial regression."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from simstudy.core.arrays import BUDGET, Array, Floats, Ints, dot, gather, slices
from simstudy.core.errors import InputError
from simstudy.core.settings import count, flag, number
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import ArrayModels, Models, PathValues
from simstudy.learners.linear import LinearLearner, LinearModels, from_row_space, row_space
from simstudy.learners.weights import training_weights
from simstudy.metrics.base import Output

DOMINANT = 1 - 1e-4
"""A row with more than this share of a sum is not subtracted from it: its split is refitted."""


def _solve(
    x: Floats, sample: Sample, splits: Splits, basis: int, penalties: Floats, widths: Ints
) -> tuple[Floats, ...]:
    """Least squares for candidates with penalties (R, C) and numbers of coefficients (R, C).

    Returns coefficients (R, S, C, width), and the origin (R, S, p) and span (R, S) of their basis.
    """
    from simstudy.learners.kernels import least_squares as kernels

    (replicates, n, _), y, unweighted = x.shape, sample.y, sample.weights is None
    penalty_of = np.arange(penalties.shape[1])
    if (penalties == penalties[0]).all():
        _, first, penalty_of = np.unique(penalties[0], return_index=True, return_inverse=True)
        penalties = penalties[:, first]

    def fit(owner: Ints, counts: Array, factors: bool = False) -> tuple[Floats, ...]:
        return kernels.solve(x, y, owner, counts, basis, penalties, penalty_of, widths, factors)

    if unweighted and basis != kernels.CHEBYSHEV and (ends := splits.growing) is not None:
        from simstudy.learners.kernels.running_fits import solve_growing

        intercept = int(basis == kernels.INTERCEPT)
        coefficients = solve_growing(x, y, ends, intercept, penalties)[:, :, penalty_of]
        origin = np.broadcast_to(intercept * x[:, :1], (replicates, len(splits), x.shape[2]))
        return coefficients, origin, np.ones(origin.shape[:2])
    sizes = splits.train[0].sum(-1) if splits.train is not None else np.ones(1)
    if sizes.max() > 2 * sizes.min():
        # Fits that run side by side all take as long as the largest, so keep like with like.
        owner = np.tile(np.arange(replicates), len(splits))
        solved = fit(owner, training_weights(sample, splits).swapaxes(0, 1).reshape(-1, n))[:3]
        by_split = (a.reshape(len(splits), replicates, *a.shape[1:]) for a in solved)
        return tuple(a.swapaxes(0, 1) for a in by_split)
    if not (unweighted and splits.leaves_one_out):
        owner = np.repeat(np.arange(replicates), len(splits))
        solved = fit(owner, training_weights(sample, splits).reshape(-1, n))[:3]
        return tuple(a.reshape(replicates, len(splits), *a.shape[1:]) for a in solved)

    assert splits.test is not None
    whole, origin, span, factors = fit(np.arange(replicates), np.ones(y.shape, np.uint16), True)
    design = gather(x, splits.test)[:, :, 0] - origin[:, None]
    if basis == kernels.CHEBYSHEV:
        design = chebvander(design[..., 0] / span[:, None], whole.shape[-1] - 1).astype(float)
    elif basis == kernels.INTERCEPT:
        design = np.concatenate([np.ones_like(design[..., :1]), design], -1)
    held = gather(y, splits.test)[..., 0]
    coefficients, leverage = kernels.remove_rows(design, held, whole, factors, penalty_of, widths)
    solution = coefficients, *(np.repeat(a[:, None], len(splits), 1) for a in (origin, span))

    squares = (y - y.mean(-1, keepdims=True)) ** 2
    # An outlying target drags the mean along, which caps its share at (n - 1) / n.
    limit = DOMINANT * (1 - 1 / n) * squares.sum(-1, keepdims=True)
    unsafe = np.argwhere(~(leverage < DOMINANT) | (gather(squares, splits.test)[..., 0] > limit))
    for some in slices(len(unsafe), BUDGET // n):
        owner, split = unsafe[some].T
        counts = Splits.holding_out(n, splits.test[owner, split][None]).counts[0]
        for stored, refitted in zip(solution, fit(owner, counts), strict=False):
            stored[owner, split] = refitted
    return solution


def _smoother_trace(design: Floats, counts: Array, penalties: Floats) -> Floats:
    """(R, S, C): of ridge regression on a design (R, S or 1, n, width), with penalties (R, C)."""
    singular = np.linalg.svd(np.sqrt(counts, dtype=float)[..., None] * design, compute_uv=False)
    spanned = singular > singular[..., :1] * max(design.shape[2:]) * np.finfo(float).eps
    squares = np.where(spanned, singular**2, np.nan)[:, :, None]
    return np.nansum(squares / (squares + penalties[:, None, :, None]), -1)


@dataclass(frozen=True)
class Ridge(LinearLearner):
    """Least squares + penalty |w|^2, intercept unpenalised; penalty 0 gives the minimum norm."""

    name = "ridge"
    tasks = ("regression",)
    path = ("penalty",)
    downdates = True
    full_name = "ridge regression"
    text = (
        r"The model $a + w^\top x$ minimises $\sum_i (y_i - a - w^\top x_i)^2 + \lambda \|w\|^2$ "
        "[@hoerl1970]."
    )
    wording = {
        ("penalty", 0): (
            r"At $\lambda = 0$ this is least squares, with the minimum norm where the fit is not "
            "unique."
        ),
        ("intercept", True): "",
        ("intercept", False): "The intercept $a$ is fixed at 0.",
    }

    penalty: float = number(1.0, 0)
    intercept: bool = flag(True)

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        from simstudy.learners.kernels.least_squares import INTERCEPT, PLAIN

        x, rotation = row_space(sample.x)
        widths = np.full(path["penalty"].shape, x.shape[2] + self.intercept)
        basis = INTERCEPT if self.intercept else PLAIN
        coefficients, origin, _ = _solve(x, sample, splits, basis, path["penalty"], widths)
        slopes = coefficients[..., int(self.intercept) :]
        intercepts = self.intercept * coefficients[..., 0] - dot(slopes, origin[:, :, None])
        slopes = from_row_space(slopes, rotation)
        return LinearModels(slopes[:, :, :, None], intercepts[..., None], 0)

    def degrees_of_freedom(self, sample: Sample, splits: Splits, path: PathValues) -> Floats:
        design, counts = sample.x[:, None], training_weights(sample, splits)
        if self.intercept:
            design = design - (counts @ sample.x / counts.sum(-1, keepdims=True))[:, :, None]
        return self.intercept + _smoother_trace(design, counts, path["penalty"])

    def prototype(self, classes: int) -> Any:
        from sklearn import linear_model

        if not self.penalty:
            return linear_model.LinearRegression(fit_intercept=self.intercept)
        return linear_model.Ridge(self.penalty, fit_intercept=self.intercept, solver="svd")


@dataclass(frozen=True)
class PolynomialModels(ArrayModels):
    """Chebyshev series, coefficients (R, S, C, width), in (x - origin) / span, both (R, S)."""

    by_candidate = ("coefficients",)
    by_replicate = ("origin", "span")

    coefficients: Floats
    origin: Floats
    span: Floats

    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        from simstudy.learners.kernels.least_squares import chebyshev_values

        points = x[:, None, :, 0] if rows is None else gather(x[..., 0], rows)
        return chebyshev_values(points, self.origin, self.span, self.coefficients)


@dataclass(frozen=True)
class Polynomial(LinearLearner):
    """A polynomial in one feature; the penalty acts on the coefficient of every raw power."""

    name = "polynomial"
    tasks = ("regression",)
    path = ("degree", "penalty")
    flexibility = {"degree": 1, "penalty": -1}
    downdates = True
    full_name = "polynomial regression"
    text = (
        r"The model $\sum_{j=0}^d w_j x^j$ minimises the sum of squared residuals plus $\lambda "
        r"\sum_{j=0}^d w_j^2$."
    )
    symbols = {"degree": "d"}

    degree: int = count(3, 0)
    penalty: float = number(0.0, 0)

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        from simstudy.learners.kernels.least_squares import CHEBYSHEV

        penalties, widths = path["penalty"], path["degree"] + 1
        coefficients, origin, span = _solve(sample.x, sample, splits, CHEBYSHEV, penalties, widths)
        return PolynomialModels(coefficients, origin[..., 0], span)

    def degrees_of_freedom(self, sample: Sample, splits: Splits, path: PathValues) -> Floats:
        degrees, penalties = path["degree"], path["penalty"]
        x, counts = sample.x[:, None, :, 0], training_weights(sample, splits)
        # Raw powers lose rank to rounding, which matters only without a penalty.
        scaled = (x - x.mean(-1, keepdims=True)) / (np.ptp(x, axis=-1, keepdims=True) / 2 + 1e-300)
        found = np.empty((sample.replicates, len(splits), degrees.shape[1]))
        for degree in np.unique(degrees):
            rank = _smoother_trace(chebvander(scaled, degree), counts, np.zeros_like(penalties))
            trace = _smoother_trace(x[..., None] ** np.arange(degree + 1), counts, penalties)
            own = np.where(penalties[:, None] == 0, rank, trace)
            np.copyto(found, own, where=degrees[:, None] == degree)
        return found

    def size(self, problem: Problem) -> int:
        return self.degree + 1

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if problem.features != 1:
            raise InputError(
                f"The learner polynomial takes one feature, and the data has {problem.features}. "
                "Use data with one, such as distribution=sine, or learner=ridge."
            )
        if self.degree > 50:
            raise InputError(
                f"polynomial: degree must be at most 50, not {self.degree}; beyond that, raw "
                "powers leave the range of floating-point numbers."
            )
