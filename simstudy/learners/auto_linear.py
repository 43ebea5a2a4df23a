"""A linear model that needs no settings: the default of `evaluate` and `advise`."""

from dataclasses import dataclass, replace

import numpy as np

from simstudy.core.arrays import Floats, dot, ratio
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import Learner, Models, PathValues
from simstudy.learners.cox import Cox
from simstudy.learners.feature_steps import Scale
from simstudy.learners.least_squares import Ridge
from simstudy.learners.linear import LinearLearner, LinearModels, from_row_space, row_space
from simstudy.learners.logistic import Logistic
from simstudy.learners.steps import Pipeline
from simstudy.learners.weights import training_weights
from simstudy.targets import Target
from simstudy.targets.risk_sets import RiskSets

_MOST_UPDATES = 30
_TOLERANCE = 0.02  # in effective parameters
_LEAST_PENALTY, _MOST_PENALTY = 1e-9, 1e4  # for each row


def _penalised_learner(target: Target) -> Learner:
    """Ridge regression for a number, logistic for classes, and Cox's for times to an event."""
    return Ridge() if target.is_number else Logistic() if target.classes else Cox()


def _eigenvalues(x: Floats, curvature: Floats) -> Floats:
    """(R, L min(n, p)): of x' W x with x (R, n, p) centred, for each W in curvature (R, L, n)."""
    found = []
    for weight in curvature.swapaxes(0, 1):
        centre = np.nan_to_num(ratio(weight[:, None] @ x, weight.sum(-1)[:, None, None]))
        rows = (x - centre) * np.sqrt(weight)[..., None]
        rows = rows if rows.shape[1] < rows.shape[2] else rows.swapaxes(1, 2)
        found.append(np.linalg.eigvalsh(np.nan_to_num(rows @ rows.swapaxes(1, 2))))
    return np.maximum(np.concatenate(found, -1), 0)


def _effective_parameters(spectrum: Floats, penalty: Floats, classes: int) -> Floats:
    """(R,), from the eigenvalues. K lines of scores have K - 1 free ones."""
    free = (classes - 1) / classes if classes > 2 else 1.0
    return free * (spectrum / (spectrum + penalty[:, None])).sum(-1)


@dataclass(frozen=True)
class _MarginalLikelihood(Learner):
    """Takes one split of standardised features, as `Scale` leaves them."""

    def _search(self, sample: Sample, splits: Splits) -> tuple[Floats, LinearModels]:
        """The penalties (R,) at MacKay's fixed point, and the models fitted with them."""
        learner, classes = _penalised_learner(sample.target), sample.classes
        x, rotation = row_space(sample.x)
        sample = replace(sample, x=x)
        weight = training_weights(sample, splits)[:, 0].astype(float)
        rows = weight.sum(-1)
        penalty, moving = np.ones(sample.replicates), np.full(sample.replicates, True)
        for update in range(_MOST_UPDATES + 1):
            models = learner.fit(sample, splits, {"penalty": penalty[:, None]})
            assert isinstance(models, LinearModels)
            fitted = models.predict(sample.x, None, "probability" if classes else "score")
            fitted = np.moveaxis(fitted.reshape(sample.replicates, sample.n, -1), 1, 2)
            if classes:  # half a log loss's Hessian meets the penalty
                spectrum = _eigenvalues(sample.x, weight[:, None] * fitted * (1 - fitted) / 2)
            elif not sample.target.is_number:  # the curvature of the equivalent Poisson model
                times = RiskSets(sample.y[:, None], weight[:, None])
                ratios = np.exp(times.sorted(fitted - fitted.max(-1, keepdims=True)))
                expected = times.restored(times.expected_events(ratios) * times.weight)
                spectrum = _eigenvalues(sample.x, expected / 2)
            elif update == 0:  # for squared error it does not change
                spectrum = _eigenvalues(sample.x, weight[:, None])
            used = _effective_parameters(spectrum, penalty, classes)
            noise = np.full(sample.replicates, 0.5)
            if sample.target.is_number:
                noise = ratio(dot(weight, (sample.y - fitted[:, 0]) ** 2), rows - 1 - used)
            size = np.square(models.slopes).sum((1, 2, 3, 4))
            better = np.nan_to_num(ratio(noise * used, size), nan=np.inf)
            better = np.clip(better, _LEAST_PENALTY * rows, _MOST_PENALTY * rows)
            moving &= np.abs(_effective_parameters(spectrum, better, classes) - used) > _TOLERANCE
            if not moving.any() or update == _MOST_UPDATES:
                break
            penalty = np.where(moving, better, penalty)
        assert isinstance(models, LinearModels)
        return penalty, replace(models, slopes=from_row_space(models.slopes, rotation))

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        return self._search(sample, splits)[1]

    def chosen_settings(self, sample: Sample) -> dict[str, float]:
        return {"penalty": float(self._search(sample, Splits.whole(sample))[0][0])}

    def degrees_of_freedom(self, sample: Sample, splits: Splits, path: PathValues) -> Floats:
        path = {"penalty": self._search(sample, splits)[0][:, None]}
        return _penalised_learner(sample.target).degrees_of_freedom(sample, splits, path)


_STANDARDISED = Pipeline({"scale": Scale()}, _MarginalLikelihood())


@dataclass(frozen=True)
class AutoLinear(LinearLearner):
    """Ridge, logistic or Cox regression on standardised features, which picks its penalty.

    In each training set the penalty maximises the marginal likelihood of a Gaussian prior on the
    slopes, by MacKay's updates; except for ridge, under Laplace's approximation.
    """

    name = "auto_linear"
    tasks = ("regression", "classification", "survival")
    full_name = "a penalised linear model"
    text = (
        "The features are standardised, and ridge regression, or logistic regression for classes, "
        "or Cox regression for times to an event, is fitted with the penalty that maximises the "
        "marginal likelihood."
    )

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        return _STANDARDISED.fit(sample, splits, path)

    def chosen_settings(self, sample: Sample) -> dict[str, float]:
        return _STANDARDISED.chosen_settings(sample)

    def degrees_of_freedom(self, sample: Sample, splits: Splits, path: PathValues) -> Floats:
        return _STANDARDISED.degrees_of_freedom(sample, splits, path)

    def size(self, problem: Problem) -> int:
        return super().size(problem) + 3 * problem.n * problem.features

    def workspace(self, problem: Problem) -> int:
        return _penalised_learner(problem.target).workspace(problem) + self.size(problem)
