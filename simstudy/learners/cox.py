"""Cox's proportional hazards model."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.settings import number
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import Models, PathValues
from simstudy.learners.linear import HazardModels, LinearLearner, from_row_space, row_space
from simstudy.learners.notes import failure_notes, notes_where
from simstudy.learners.weights import training_counts, training_weights
from simstudy.targets.risk_sets import time_keys
from simstudy.targets.times import Times

_NO_EVENTS = "cox: the training rows hold no event; use stratified folds, or more rows"
_DIVERGED = (
    "cox: a coefficient diverges, as when a feature orders the events perfectly or a category has "
    "none; raise the penalty"
)


@dataclass(frozen=True)
class Cox(LinearLearner):
    """Minus the log partial likelihood + penalty |w|^2, so scikit-survival's alpha is 2 penalty.

    Ties are handled by Efron's method, and the baseline hazard is Breslow's.
    """

    name = "cox"
    tasks = ("survival",)
    path = ("penalty",)
    full_name = "Cox regression"
    text = (
        r"The hazard is $h_0(t) \exp(w^\top x)$ [@cox1972], where $w$ maximises the log partial "
        r"likelihood, with Efron's handling of ties [@efron1977], less $\lambda \|w\|^2$. The "
        "baseline $h_0$ is Breslow's estimate."
    )

    penalty: float = number(0.5, 0)

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        from simstudy.learners.kernels.cox import cox

        assert isinstance(sample.target, Times)
        x, rotation = row_space(sample.x)
        order = np.argsort(time_keys(sample.y), kind="stable")[:, ::-1]
        counts = training_counts(sample, splits).astype(np.uint16, copy=False)
        weights = training_weights(sample, splits).astype(float)
        penalties = np.asarray(path["penalty"], float)
        fitted = cox(x, sample.y, order, counts, weights, penalties, sample.target.horizon)
        no_events = weights @ ~np.signbit(sample.y)[..., None] == 0
        slopes, levels = from_row_space(fitted[..., None, :-1], rotation), fitted[..., -1:]
        with_events = np.where(no_events[..., None], 0, levels)
        remarks = notes_where(no_events, True, _NO_EVENTS)
        remarks += failure_notes(with_events, sample, counts, _DIVERGED)
        return HazardModels(slopes, levels, 0, remarks=remarks)

    def size(self, problem: Problem) -> int:
        return problem.features + problem.n

    def workspace(self, problem: Problem) -> int:
        return super().workspace(problem) + 3 * min(problem.n, problem.features) ** 2
