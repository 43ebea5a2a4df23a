"""The fit to all rows, which all protocols of a sample share."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from simstudy.core.arrays import Bools, Floats
from simstudy.data.sample import Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import Models
from simstudy.learners.grid import Grid
from simstudy.metrics.base import Metric, Output
from simstudy.protocols.predictions import Predictions

_CHANCE = 1e-3


def failed_models(models: Models, outputs: Mapping[Output, Floats]) -> Bools:
    """(R, S, C): those with an output that is not finite."""
    failed = np.zeros(models.shape, bool)
    for output in outputs.values():
        if not np.isfinite(output.sum()):
            failed |= ~np.isfinite(output).reshape(*failed.shape, -1).all(-1)
    return failed


def outputs_needed(metrics: Iterable[Metric]) -> list[Output]:
    return sorted({metric.needs for metric in metrics})


@dataclass(frozen=True)
class WholeFit:
    """Every candidate fitted to all rows, once for all the protocols that need it."""

    sample: Sample
    grid: Grid
    metrics: tuple[Metric, ...]
    _outputs: dict[Output, Floats] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def splits(self) -> Splits:
        return Splits.whole(self.sample)

    @cached_property
    def models(self) -> Models:
        return self.grid.fit(self.sample, self.splits)

    @cached_property
    def degrees_of_freedom(self) -> Floats:
        """(R, C)."""
        return self.grid.degrees_of_freedom(self.sample, self.splits)[:, 0]

    def outputs(self, names: Collection[Output]) -> dict[Output, Floats]:
        """(R, 1, C, n, ...): of every candidate, at the training rows."""
        if new := [name for name in names if name not in self._outputs]:
            self._outputs.update(self.models.predict_all(self.sample.x, None, new))
        return {name: self._outputs[name] for name in names}

    @cached_property
    def fitted_values(self) -> Predictions:
        outputs = self.outputs(outputs_needed(self.metrics))
        failed = failed_models(self.models, outputs)
        return Predictions.of(self.sample, self.splits, outputs, failed)

    @cached_property
    def out_of_bag(self) -> tuple[Predictions, Bools]:
        """Also, which models (R, 1, C) count as failed for scoring an unrepresentative part.

        A row that some other candidate never left out has weight 0, for all of them.
        """
        outputs = {name: self.models.out_of_bag(name) for name in outputs_needed(self.metrics)}
        first = next(iter(outputs.values()))
        scored = np.isfinite(first.reshape(*first.shape[:4], -1).sum(-1))
        selective = _unrepresentative(self.sample, scored)
        failed = selective | ~scored.any(-1)
        weight = (scored | failed[..., None]).all(2).astype(float)
        splits = Splits(self.sample.n, None, weight, np.zeros_like(self.splits.counts))
        outputs = {name: np.nan_to_num(output) for name, output in outputs.items()}
        return Predictions.of(self.sample, splits, outputs, failed), selective


def _unrepresentative(sample: Sample, scored: Bools) -> Bools:
    """(R, S, C): whether the `scored` rows (R, S, C, n) miss a class, or the heavier rows, wholly
    or beyond chance, by Fisher's exact test."""
    found, total = np.zeros(scored.shape[:3], bool), scored.sum(-1)
    if scored.all():
        return found
    from scipy.stats import hypergeom

    strata = [sample.target.stratum(sample.y) == k for k in range(sample.target.strata)]
    if sample.weights is not None:
        strata.append(sample.weights > 1.001 * sample.weights.mean(-1, keepdims=True))
    for member in (stratum[:, None, None] for stratum in strata):
        size, kept = member.sum(-1), (scored & member).sum(-1)
        beyond_chance = hypergeom.cdf(kept, sample.n, size, total) < _CHANCE
        found |= (size > 0) & (total > 0) & ((kept == 0) | beyond_chance)
    return found
