"""An estimator turns the predictions on a scheme's splits into an estimate."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simstudy.core.arrays import Floats, Ints, weighted_mean
from simstudy.core.stream import Stream
from simstudy.learners.base import Learner
from simstudy.metrics.base import Metric
from simstudy.protocols.outcome import Estimate
from simstudy.protocols.predictions import Predictions, is_pooled
from simstudy.protocols.schemes import Scheme, Workload
from simstudy.protocols.validator import Validator
from simstudy.targets import Target


@dataclass(frozen=True)
class ErrorEstimator:
    """Define `score`, and `text` for the methods section. The other defaults are safe."""

    text: ClassVar[str] = ""
    expected_bias: ClassVar[str] = "pessimistic"  # the default claim; or optimistic, or unbiased
    training_error_share: ClassVar[float] = 0.0  # roughly, of the scored rows, those trained on
    uses_all_rows: ClassVar[bool] = False  # it tests the model that was fitted to all rows
    takes_weights: ClassVar[bool] = False  # it holds for rows with sampling weights
    gives_estimate: ClassVar[bool] = True  # false for `none`, which only fits
    has_fold_spread: ClassVar[bool] = True  # its scores have a spread, for `tune_rule=one_se`
    estimates_loss: ClassVar[bool] = True  # false for a criterion that can only choose
    is_opaque: ClassVar[bool] = False  # it hides its models, and may return further numbers

    aggregate: str = "auto"  # or pooled, or folds

    def score(self, validator: Validator, tested: Predictions, metric: Metric) -> Floats:
        """The estimate (R, C) for each candidate."""
        return tested.score(metric, self.aggregate)

    def predict(self, validator: Validator, scheme: Scheme, stream: Stream) -> Predictions:
        """Fit and test on the scheme's splits."""
        return validator.test(scheme.plan(validator.sample, stream))

    def winner(self, validator: Validator, tested: Predictions) -> Ints:
        """(R,): the candidate that these predictions choose."""
        return validator.choose(self.score(validator, tested, validator.tune_metric), tested)

    def estimates(self, validator: Validator, tested: Predictions) -> dict[str, Estimate]:
        """By metric, from one model per split."""
        estimates = {}
        for label, metric in validator.metrics.items():
            value = self.score(validator, tested, metric)[:, 0]
            sizes, skipped, truth = tested.weight.sum(-1)[..., 0], None, None
            if not tested.pools(metric, self.aggregate):
                sizes = (sizes > 0).astype(float)
                if not metric.per_row and sizes.shape[1] > 1:
                    undefined = np.isnan(tested.by_split(metric)) & ~tested.failed
                    skipped = (sizes * undefined[..., 0]).sum(1)
            if label in tested.truth:
                truth = weighted_mean(tested.truth[label][..., 0], sizes)
            estimates[label] = Estimate(value, None, skipped, truth)
        return estimates

    def check(self, metrics: list[Metric], *, choosing: bool) -> None:
        """Refuse metrics that it cannot estimate or, if `choosing`, cannot choose by."""

    def check_learner(self, learner: Learner) -> None:
        """Refuse a learner that it cannot use."""

    def chooses_by(self, target: Target) -> Metric | None:
        """The metric that takes the place of `tune_metric`, if any. It may refuse the target."""
        return None

    def sentence(self, metric: Metric, work: Workload) -> str:
        """What it does for this metric."""
        return self.text


class HeldOut(ErrorEstimator):
    """The score of the held-out rows: pooled, or averaged over the splits."""

    takes_weights = True

    def score(self, validator: Validator, tested: Predictions, metric: Metric) -> Floats:
        repeats = tested.splits.repeats
        if repeats == 1 or metric.per_row or not tested.pools(metric, self.aggregate):
            return super().score(validator, tested, metric)
        # A pool holds each row once.
        each = tested.regroup(len(tested.splits) // repeats).score(metric, "pooled")
        return each.reshape(-1, repeats, each.shape[1]).mean(1)

    def sentence(self, metric: Metric, work: Workload) -> str:
        if work.splits == 1:
            return ""
        if is_pooled(metric, self.aggregate, single_rows=work.predictions == work.splits):
            return "The held-out rows are scored together."
        return "The scores of the splits are averaged."


class TrainingError(HeldOut):
    """The score of the model on the rows that it was fitted to."""

    expected_bias = "optimistic"
    training_error_share = 1.0
    uses_all_rows = True

    def predict(self, validator: Validator, scheme: Scheme, stream: Stream) -> Predictions:
        return validator.resubstitution

    def sentence(self, metric: Metric, work: Workload) -> str:
        return "The model is fitted to all rows and scored on those same rows."
