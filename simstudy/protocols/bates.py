"""Bates, Hastie and Tibshirani's interval for cross-validation."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simstudy.core.arrays import weighted_mean
from simstudy.core.errors import InputError
from simstudy.core.settings import count, fraction
from simstudy.data.sample import Problem
from simstudy.metrics.base import Metric
from simstudy.protocols.base import Protocol
from simstudy.protocols.estimators import ErrorEstimator
from simstudy.protocols.intervals import IntervalMethod, normal
from simstudy.protocols.outcome import Estimate, Interval
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.procedure import Procedure
from simstudy.protocols.random_schemes import Folds, Shuffled, other_folds
from simstudy.protocols.schemes import Workload
from simstudy.protocols.standard_errors import row_variance
from simstudy.protocols.validator import Validator


class _NestedFolds(Folds):
    def workload(self, problem: Problem) -> Workload:
        units = self.after_folds(problem, self.k)
        if problem.n < 2 * self.k:
            raise InputError(f"it needs two rows in each fold. Lower k = {self.k}, or raise n.")
        rows = self.rows(problem, 2 * units - self.units(problem))
        return Workload(self.repeats * self.k**2 // 2, self.repeats * self.k * problem.n, rows)


class _BiasCorrected(ErrorEstimator):
    expected_bias = "unbiased"

    def check(self, metrics: list[Metric], *, choosing: bool) -> None:
        if not choosing and not any(metric.per_row for metric in metrics):
            raise InputError("it estimates per-row losses alone. Add one to metric.")

    def sentence(self, metric: Metric, work: Workload) -> str:
        return metric.per_row * (
            "The loss on each fold is compared with a cross-validation over the other $k - 1$, "
            "which corrects the estimate's bias [@bates2024]."
        )

    def estimates(self, validator: Validator, tested: Predictions) -> dict[str, Estimate]:
        replicates, k = validator.sample.replicates, len(tested.splits) // tested.splits.repeats
        inner = other_folds(validator.without_truth(), tested.splits, k)
        by_outer = inner.flat()
        everything = inner.regroup(len(tested.splits) * (k - 1)).flat()
        estimates = super().estimates(validator, tested)
        for label, metric in validator.metrics.items():
            if not metric.per_row:
                estimates[label] = Estimate(np.full(replicates, np.nan))
                continue
            outside = weighted_mean(tested.losses(metric), tested.weight)
            gaps = by_outer.by_split(metric).reshape(replicates, -1, 1) - outside
            losses = np.where(everything.weight > 0, everything.losses(metric), np.nan)[:, 0, 0]
            inside = everything.by_split(metric)[:, 0, 0]
            centre = inside - (1 + (k - 2) / k) * (inside - estimates[label].value)
            estimates[label] = estimates[label]._replace(
                value=centre, further_scores=(gaps, losses)
            )
        return estimates


def _bounds(tested: Predictions, metric: Metric, estimate: Estimate, level: float) -> Interval:
    (gaps, inner_losses), k = estimate.further_scores, len(tested.splits) // tested.splits.repeats
    noise = row_variance(tested.losses(metric), tested.weight) / tested.weight.sum(-1)
    variance = (k - 1) / k * (gaps**2 - noise).mean((1, 2))
    counted = np.isfinite(inner_losses).astype(float)
    naive = row_variance(np.nan_to_num(inner_losses), counted) / tested.splits.n
    return normal(estimate.value, np.sqrt(np.clip(variance, naive, k * naive)), level)


_INTERVAL = IntervalMethod(
    _bounds,
    "The interval is normal, with the mean squared error that those comparisons give.",
    lambda metric, paired: metric.per_row,
    independent_rows=True,
)


@dataclass(frozen=True)
class Bates(Shuffled, Protocol):
    """Bates, Hastie and Tibshirani's interval: inner folds measure how far off CV tends to be."""

    name = "bates"
    full_name = "the nested cross-validation interval"
    symbols: ClassVar = {"k": "k", "repeats": "R"}

    k: int = count(10, 3)
    repeats: int = count(20)
    confidence: float = fraction(0.95)

    def compose(self) -> Procedure:
        scheme = _NestedFolds(self.k, self.repeats, **self.dealing)
        return Procedure(scheme, _BiasCorrected(), [_INTERVAL])
