"""What models predicted on their test rows, and the ways to turn that into a score."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from simstudy.core.arrays import Array, Bools, Floats, Ints, choose, dot, gather, ratio
from simstudy.data.sample import Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import Models
from simstudy.metrics.base import Metric, Output


def effective_weights(weight: Floats) -> Floats:
    """Scaled so that their sum and their sum of squares agree, as those of 0 and 1 do."""
    return weight * ratio(weight.sum(-1), dot(weight, weight))[..., None]


def is_pooled(metric: Metric, aggregate: str, *, single_rows: bool) -> bool:
    """By default per-row losses are pooled, and other measures averaged over the splits."""
    if aggregate != "auto":
        return aggregate == "pooled"
    return metric.per_row or bool(metric.pooled) or (metric.pools_single_rows and single_rows)


def _equal_where_rounding(outputs: Floats, reference: Floats) -> Floats:
    """The `outputs` (R, S, ...), or the `reference` in each split where only rounding differs.

    A test is blind to scale, so it would find a steady difference in the last digit significant.
    The tolerance follows the outputs' size and spread, so their units do not matter.
    """
    shape = np.broadcast_shapes(outputs.shape, reference.shape)
    within = tuple(range(2, len(shape)))
    overall = (1, *within)
    with np.errstate(invalid="ignore"):
        size = np.abs(reference).max(overall, keepdims=True)
        spread = np.ptp(reference * 1.0, overall, keepdims=True)
        gap = np.abs(outputs * 1.0 - reference).max(within, keepdims=True)
        agree = np.isfinite(size) & (gap <= 1e-13 * size + 1e-9 * spread)
    return np.where(agree, reference, outputs)


@dataclass(frozen=True)
class Predictions:
    """y and weight are (R, S, 1, t), each output (R, S, C, t), and `failed` (R, S, C).

    `truth` (R, S, C) holds, by metric, the true values of these models, where they were asked for.
    `choice` (R, S) says which candidate each split's one model is, once they have been picked.
    With `versus`, a second learner's outputs at the same rows, every score is a difference.
    """

    sample: Sample
    splits: Splits
    y: Floats
    weight: Floats
    outputs: Mapping[Output, Floats]
    failed: Bools
    truth: Mapping[str, Floats] = field(default_factory=dict)
    models: Models | None = None
    choice: Ints | None = None
    versus: Mapping[Output, Floats] = field(default_factory=dict)

    @classmethod
    def of(
        cls, sample: Sample, splits: Splits, outputs: Mapping[Output, Floats], failed: Bools
    ) -> Self:
        """With the targets and weights of the splits' test rows."""
        y = sample.y[:, None] if splits.test is None else gather(sample.y, splits.test)
        y = np.broadcast_to(y[:, :, None], (sample.replicates, len(splits), 1, y.shape[-1]))
        weight = splits.weight
        if sample.weights is not None:
            relative = ratio(sample.weights, sample.weights.mean(-1, keepdims=True))
            at_rows = relative[:, None] if splits.test is None else gather(relative, splits.test)
            weight = weight * at_rows
        return cls(sample, splits, y, weight[:, :, None], outputs, failed)

    def effective(self) -> Self:
        """With sampling weights scaled so that each split's sum to Kish's effective size."""
        if self.sample.weights is None:
            return self
        return replace(self, weight=effective_weights(self.weight))

    @property
    def paired(self) -> bool:
        return bool(self.versus)

    def minus(self, other: "Predictions") -> Self:
        """Paired with another learner's predictions on the same splits."""
        shared = (name for name in other.outputs if name in self.outputs)
        versus = {k: _equal_where_rounding(other.outputs[k], self.outputs[k]) for k in shared}
        return replace(self, versus=versus, failed=self.failed | other.failed)

    def sides(self) -> tuple[Self, Self]:
        """Each learner's own predictions, of a pair."""
        return replace(self, versus={}), replace(self, outputs=self.versus, versus={})

    def _changed(self, change: Callable[[Array], Array], weight: Floats) -> Self:
        outputs = {name: change(output) for name, output in self.outputs.items()}
        versus = {name: change(output) for name, output in self.versus.items()}
        return replace(
            self, y=change(self.y), weight=change(weight), outputs=outputs, versus=versus
        )

    def map(self, change: Callable[[Array], Array]) -> Self:
        """With `change` applied to y, the weights and the outputs."""
        return self._changed(change, np.broadcast_to(self.weight, self.y.shape))

    def take(self, replicates: slice) -> Self:
        return replace(
            self.map(lambda values: values[replicates]),
            sample=self.sample.take(replicates),
            splits=self.splits.take(replicates),
            failed=self.failed[replicates],
            models=None,
        )

    def regroup(self, splits: int) -> Self:
        """Each run of so many splits as a replicate of its own."""

        def runs(values: Array) -> Array:
            return values.reshape(-1, splits, *values.shape[2:])

        return replace(self.map(runs), failed=runs(self.failed))

    def pick(self, choice: Ints) -> Self:
        """One candidate (R, S or 1) for each split; -1, for none, counts as failed."""
        choice = np.broadcast_to(choice, self.failed.shape[:2])
        at = choice[..., None]
        return replace(
            self,
            outputs={name: choose(output, at) for name, output in self.outputs.items()},
            failed=choose(self.failed, at) | (at < 0),
            truth={label: choose(truth, at) for label, truth in self.truth.items()},
            models=self.models and self.models.pick(at),
            choice=choice,
        )

    def flat(self) -> Self:
        """All splits' rows as one split."""
        if self.failed.shape[1] == 1:
            return self

        def join(values: Array) -> Array:
            replicates, _, candidates, _, *classes = values.shape
            return values.swapaxes(1, 2).reshape(replicates, candidates, -1, *classes)[:, None]

        return replace(self._changed(join, self.weight), failed=np.any(self.failed, 1)[:, None])

    def losses(self, metric: Metric) -> Floats:
        """(R, S, C, t)."""
        losses = metric.losses(self.y, self.outputs[metric.needs])
        return losses - metric.losses(self.y, self.versus[metric.needs]) if self.paired else losses

    def by_split(self, metric: Metric, weight: Floats | None = None) -> Floats:
        """(R, S, C); NaN where the fit failed or the metric is undefined."""
        weight = self.weight if weight is None else weight
        scores = metric.value(self.y, self.outputs[metric.needs], weight)
        if self.paired:
            scores = scores - metric.value(self.y, self.versus[metric.needs], weight)
        return np.where(self.failed, np.nan, scores)

    def by_unit(self, metric: Metric) -> Floats:
        """(R, units, C): the score of each split or, if there is just one, the loss of each row."""
        if self.failed.shape[1] > 1 or not metric.per_row:
            return self.by_split(metric)
        counted = (self.weight > 0) & ~self.failed[..., None]
        return np.where(counted, self.losses(metric), np.nan)[:, 0].swapaxes(1, 2)

    def mean(self, scores: Floats) -> Floats:
        """(R, C): the mean of the defined scores (R, S, C); NaN if any split's fit failed."""
        defined = ~np.isnan(scores)
        mean = ratio(np.where(defined, scores, 0).sum(1), defined.sum(1))
        return np.where(self.failed.any(1), np.nan, mean)

    def pools(self, metric: Metric, aggregate: str) -> bool:
        single = metric.pools_single_rows and np.count_nonzero(self.weight, axis=-1).max() == 1
        return is_pooled(metric, aggregate, single_rows=bool(single))

    def score(self, metric: Metric, aggregate: str = "auto") -> Floats:
        """(R, C), with rows pooled or splits averaged."""
        if not self.pools(metric, aggregate):
            return self.mean(self.by_split(metric))
        if metric.per_row and self.failed.shape[2] > 1:  # sums need no copy of every output
            total = ratio(dot(self.losses(metric), self.weight).sum(1), self.weight.sum((1, 3)))
            return np.where(self.failed.any(1), np.nan, total)
        return self.flat().by_split(metric)[:, 0]
