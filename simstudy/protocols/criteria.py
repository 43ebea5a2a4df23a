"""Estimates and criteria from the fit to all rows alone, without a split."""

from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from simstudy.core.arrays import Floats, Ints, ratio
from simstudy.core.errors import InputError
from simstudy.core.settings import fraction
from simstudy.core.stream import Stream
from simstudy.learners.base import Learner
from simstudy.metrics.base import Metric
from simstudy.metrics.laws import ResidualLaw
from simstudy.metrics.regression import Squared
from simstudy.metrics.scores import LogLoss
from simstudy.protocols.base import Protocol, interval_option
from simstudy.protocols.estimators import ErrorEstimator
from simstudy.protocols.intervals import INTERVALS
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.procedure import Procedure
from simstudy.protocols.schemes import AllRows, Scheme, Workload
from simstudy.protocols.validator import Validator
from simstudy.targets import Target


class _OutOfBagScore(ErrorEstimator):
    text = (
        "Each row is scored by those members of the returned ensemble that were not trained on it "
        "[@breiman2001]."
    )
    uses_all_rows = takes_weights = True

    def check_learner(self, learner: Learner) -> None:
        if not learner.bagged:
            if learner.final.bagged:
                raise InputError("it cannot follow a sampler, or a step of your own. Use kfold.")
            raise InputError(
                f"it needs an ensemble of resamples, and {learner.label} is none. Use "
                "learner=forest or a scikit-learn forest or bagging with bootstrap=true, or kfold."
            )

    def predict(self, validator: Validator, scheme: Scheme, stream: Stream) -> Predictions:
        return validator.out_of_bag


@dataclass(frozen=True)
class OutOfBag(Protocol):
    """Score each row by those members of the returned ensemble that were not trained on it."""

    name = "oob"
    full_name = "the out-of-bag estimate"

    confidence: float = fraction(0.95)
    _: KW_ONLY
    interval: str | None = interval_option("wilson", "calibrated", None)

    def compose(self) -> Procedure:
        return Procedure(AllRows(), _OutOfBagScore(), INTERVALS[self.interval])


class _Criterion(ErrorEstimator):
    """The fit to the training rows, penalised by its degrees of freedom."""

    has_fold_spread = False
    expected_bias = "unbiased"

    def check_learner(self, learner: Learner) -> None:
        if not learner.has_degrees_of_freedom:
            own = learner.final.has_degrees_of_freedom
            what = "a step that looks at the target" if own else learner.label
            raise InputError(
                f"it needs degrees of freedom, which are not known for {what}. Use kfold, or "
                f"{'leave the step out' if own else 'a learner such as ridge or lasso'}."
            )

    def chooses_by(self, target: Target) -> Metric | None:
        if not (target.is_number or target.classes):
            raise InputError(
                f"it cannot choose where the target is {target.noun}, for which it has no measure "
                "of fit. Use inner=kfold."
            )
        return None

    def predict(self, validator: Validator, scheme: Scheme, stream: Stream) -> Predictions:
        return validator.resubstitution

    def winner(self, validator: Validator, tested: Predictions) -> Ints:
        return validator.choose(self.score(validator, tested, validator.tune_metric))


def _training_loss(validator: Validator, metric: Metric) -> tuple[Floats, Floats]:
    """(R, C) of every candidate, with its degrees of freedom."""
    whole, some = validator.whole, validator.replicates
    output = whole.models.take(some).predict(validator.sample.x, None, metric.needs)
    loss = metric.losses(validator.sample.y[:, None, None], output).mean(-1)[:, 0]
    return loss, whole.degrees_of_freedom[some]


def _from_mean_square(metric: Metric, mean_square: Floats, variance: Floats) -> Floats | None:
    """The metric, if the mean squared error and the target's variance determine it."""
    if metric.tasks != ("regression",):
        return None
    residual = np.sqrt(mean_square)[..., None]
    return metric.exact(ResidualLaw(residual, 0.0, np.ones(1), False, variance))


def _residual_df(df: Floats, n: int) -> Floats:
    """n - df, and 0 for a fit that interpolates, to rounding."""
    return np.where(n - df > 1e-8 * n, n - df, 0)


def _follows_from_mean_square(metric: Metric) -> bool:
    return _from_mean_square(metric, np.ones(1), np.ones(1)) is not None


class _SquaredErrorCriterion(_Criterion):
    def mean_square(self, error: Floats, df: Floats, n: int) -> Floats:
        """(R, C), from every candidate's training error and degrees of freedom."""
        raise NotImplementedError

    def check(self, metrics: list[Metric], *, choosing: bool) -> None:
        if not any(map(_follows_from_mean_square, metrics)):
            raise InputError(
                "it estimates squared, rmse and r2 alone, and not "
                f"{', '.join(metric.label for metric in metrics)}. Use one of those, or kfold."
            )

    def sentence(self, metric: Metric, work: Workload) -> str:
        return self.text * _follows_from_mean_square(metric)

    def score(self, validator: Validator, tested: Predictions, metric: Metric) -> Floats:
        sample = validator.sample
        squares = self.mean_square(*_training_loss(validator, Squared()), sample.n)
        if tested.choice is not None:
            squares = np.take_along_axis(squares, tested.choice, 1)
        scores = _from_mean_square(metric, squares, sample.y.var(-1, keepdims=True))
        return np.full(squares.shape, np.nan) if scores is None else scores


class _GeneralisedCV(_SquaredErrorCriterion):
    text = (
        "The training error is divided by $(1 - d / n)^2$, where $d$ is the fit's degrees of "
        "freedom [@golub1979]."
    )

    def mean_square(self, error: Floats, df: Floats, n: int) -> Floats:
        return ratio(error, (_residual_df(df, n) / n) ** 2)


class _Mallows(_SquaredErrorCriterion):
    text = (
        "The training error is raised by $2 d s^2 / n$, where $d$ is the fit's degrees of freedom, "
        "and $s^2$ the residual variance of the candidate that has the most [@mallows1973]."
    )
    expected_bias = "optimistic"  # it estimates the risk at the training rows' own features

    def mean_square(self, error: Floats, df: Floats, n: int) -> Floats:
        richest = np.nan_to_num(df, nan=-1).argmax(-1)[:, None]
        noise = np.take_along_axis(ratio(n * error, _residual_df(df, n)), richest, 1)
        return error + 2 * df * noise / n


class _Akaike(_Criterion):
    text = (
        r"The criterion is $-2 \log L + 2 d$, for a fit with the likelihood $L$ and $d$ degrees of "
        "freedom [@akaike1974]."
    )
    estimates_loss = False

    def penalty(self, n: int) -> float:
        return 2.0

    def chooses_by(self, target: Target) -> Metric:
        super().chooses_by(target)
        return LogLoss() if target.classes else Squared()

    def winner(self, validator: Validator, tested: Predictions) -> Ints:
        n, metric = validator.sample.n, self.chooses_by(validator.sample.target)
        loss, df = _training_loss(validator, metric)
        deviance = 2 * n * loss if validator.sample.classes else n * np.log(loss + 1e-300)
        criterion = np.where(_residual_df(df, n) > 0, deviance + self.penalty(n) * df, np.nan)
        return replace(validator, tune_metric=metric).choose(criterion)


class _Schwarz(_Akaike):
    text = (
        r"The criterion is $-2 \log L + d \log n$, for a fit with the likelihood $L$ and $d$ "
        "degrees of freedom [@schwarz1978]."
    )

    def penalty(self, n: int) -> float:
        return float(np.log(n))


@dataclass(frozen=True)
class GCV(Protocol):
    """Generalised cross-validation: the training error over (1 - df / n)^2."""

    name = "gcv"
    full_name = "generalised cross-validation"

    def compose(self) -> Procedure:
        return Procedure(AllRows(), _GeneralisedCV())


@dataclass(frozen=True)
class Cp(Protocol):
    """Mallows's: the training error plus 2 df s2 / n, with s2 from the richest candidate."""

    name = "cp"
    full_name = "Mallows's Cp"

    def compose(self) -> Procedure:
        return Procedure(AllRows(), _Mallows())


@dataclass(frozen=True)
class AIC(Protocol):
    """Akaike's -2 log L + 2 df. It chooses, as an `inner`, and estimates no loss."""

    name = "aic"
    full_name = "Akaike's criterion"

    def compose(self) -> Procedure:
        return Procedure(AllRows(), _Akaike())


@dataclass(frozen=True)
class BIC(Protocol):
    """Schwarz's -2 log L + df log n. It chooses, as an `inner`, and estimates no loss."""

    name = "bic"
    full_name = "Schwarz's criterion"

    def compose(self) -> Procedure:
        return Procedure(AllRows(), _Schwarz())
