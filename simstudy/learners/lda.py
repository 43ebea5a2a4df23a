"""Linear discriminant analysis."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.arrays import Array, Bools, Floats, dot, gather
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import Models, PathValues
from simstudy.learners.linear import LinearLearner, LinearModels, log_priors, with_absent_classes
from simstudy.learners.weights import training_weights

_SINGULAR = 1e-6
"""Below this relative pivot the pooled covariance is treated through its singular values."""
_RANK_TOLERANCE = 1e-4  # scikit-learn's


def _contrasts(means: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """From class means (..., K, p): differences (..., L, p) to solve for, and midpoints."""
    if means.shape[-2] == 2:
        reference, means = means[..., :1, :], means[..., 1:, :]
    else:
        reference = (sizes / sizes.sum(-1, keepdims=True))[..., None, :] @ means
    return means - reference, (means + reference) / 2


def _discriminants(solved: Floats, midpoints: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Slopes and intercepts, given scatter^-1 applied to the contrasts."""
    present = sizes > 0
    usable = present.all(-1, keepdims=True) if sizes.shape[-1] == 2 else present
    slopes = solved * (sizes.sum(-1, keepdims=True) * usable)[..., None]
    intercepts = log_priors(sizes) - dot(slopes, midpoints)
    if sizes.shape[-1] == 2 or present.all():
        return slopes, intercepts
    lines = np.concatenate([slopes, intercepts[..., None]], -1)
    lines = with_absent_classes(lines, ~present)
    return lines[..., :-1], lines[..., -1]


def _fit_one(x: Floats, y: Floats, weights: Array, classes: int) -> tuple[Floats, Floats]:
    """One fit of any rank, by the pseudo-inverse of the within-class correlations."""
    rows = np.flatnonzero(weights)
    x, labels, weights = x[rows], y[rows].astype(int), weights[rows].astype(float)
    sizes = np.bincount(labels, weights, classes).astype(float)
    members = (labels == np.arange(classes)[:, None]) * weights
    # Measured from one row, a constant feature has deviations of exactly zero.
    offsets = members @ (x - x[0]) / np.where(sizes > 0, sizes, 1)[:, None]
    centred = (x - x[0] - offsets[labels]) * np.sqrt(weights)[:, None]
    means, sd = x[0] + offsets, np.sqrt(np.square(centred).sum(0) / sizes.sum())
    sd[sd == 0] = 1.0
    _, singular, directions = np.linalg.svd(centred / sd, full_matrices=False)
    kept = singular > _RANK_TOLERANCE * np.sqrt(sizes.sum())
    whiten = directions[kept] / sd / singular[kept, None]
    contrasts, midpoints = _contrasts(means, sizes)
    return _discriminants(contrasts @ whiten.T @ whiten, midpoints, sizes)


def _all_vary(sizes: Floats, means: Floats, scatter: Floats) -> Bools:
    """(R, S): whether each feature's scatter is more than the rounding error of its means."""
    rounding = sizes.sum(-1, keepdims=True) * np.square(1e-13 * means).max(-2)
    return (np.diagonal(scatter, 0, -2, -1) > rounding).all(-1)


def _fit_all(sample: Sample, counts: Array) -> tuple[Floats, Floats, Bools]:
    from simstudy.learners.kernels.cholesky import solve_symmetric
    from simstudy.learners.kernels.class_scatter import class_scatter

    sizes, means, scatter = class_scatter(sample.x, sample.y, counts, sample.classes)
    contrasts, midpoints = _contrasts(means, sizes)
    by_fit = (a.reshape(-1, *a.shape[2:]) for a in (scatter, contrasts))
    solved, pivots = solve_symmetric(*by_fit)
    slopes, intercepts = _discriminants(solved.reshape(contrasts.shape), midpoints, sizes)
    safe = pivots.reshape(counts.shape[:2]) > _SINGULAR
    return slopes, intercepts, safe & _all_vary(sizes, means, scatter)


def _leave_one_out(sample: Sample, splits: Splits) -> tuple[Floats, Floats, Bools]:
    """A row with deviation u from its class of size m takes u u' m / (m - 1) from the scatter."""
    from simstudy.learners.kernels.cholesky import solve_symmetric
    from simstudy.learners.kernels.class_scatter import class_scatter

    assert splits.test is not None
    counts = Splits.whole(sample).counts
    sizes, means, scatter = class_scatter(sample.x, sample.y, counts, sample.classes)
    varied = _all_vary(sizes, means, scatter)
    identity = np.broadcast_to(np.eye(sample.features), scatter[:, 0].shape)
    inverse, pivots = solve_symmetric(scatter[:, 0], identity)
    own = (gather(sample.y, splits.test) == np.arange(sample.classes)).astype(float)
    deviation = gather(sample.x, splits.test)[:, :, 0] - own @ means[:, 0]
    others = np.maximum(dot(own, sizes) - 1, 1)
    sizes = sizes - own
    means = means - (own / others[..., None])[..., None] * deviation[:, :, None]
    contrasts, midpoints = _contrasts(means, sizes)
    pulled, share = deviation @ inverse, 1 + 1 / others
    remaining = 1 - share * dot(pulled, deviation)
    along = dot(contrasts, pulled[:, :, None]) * (share / np.maximum(remaining, 1e-4))[..., None]
    solved = (contrasts.reshape(len(means), -1, sample.features) @ inverse).reshape(contrasts.shape)
    solved += along[..., None] * pulled[:, :, None]
    safe = (remaining > 1e-4) & (pivots[:, None] * remaining > _SINGULAR)
    return *_discriminants(solved, midpoints, sizes), safe & varied


@dataclass(frozen=True)
class LDA(LinearLearner):
    """Linear discriminant analysis, with the maximum-likelihood covariance, as scikit-learn's."""

    name = "lda"
    tasks = ("classification",)
    full_name = "linear discriminant analysis"
    text = (
        "The classes are taken to be Gaussian with one covariance matrix [@fisher1936; "
        "@hastie2009]. Priors, means and covariance are estimated by maximum likelihood."
    )

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        if sample.features >= sample.n:
            shape = (sample.replicates, len(splits), 1 if sample.classes == 2 else sample.classes)
            slopes, intercepts = np.empty((*shape, sample.features)), np.empty(shape)
            safe = np.zeros(shape[:2], bool)
        elif splits.leaves_one_out and sample.weights is None:
            slopes, intercepts, safe = _leave_one_out(sample, splits)
        else:
            slopes, intercepts, safe = _fit_all(sample, training_weights(sample, splits))
        for r, s in np.argwhere(~safe):
            one, split = sample.take(slice(r, r + 1)), splits.take(slice(r, r + 1))
            weights = training_weights(one, split.select(slice(s, s + 1)))[0, 0]
            slopes[r, s], intercepts[r, s] = _fit_one(one.x[0], one.y[0], weights, one.classes)
        return LinearModels(slopes[:, :, None], intercepts[:, :, None], sample.classes)

    def size(self, problem: Problem) -> int:
        return problem.features * min(problem.features, problem.n)
