"""One of a study's replicates, with the models and splits that a run does not keep."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from simstudy.assessment.batch import Batch, Run
from simstudy.assessment.cell import AssessmentCell
from simstudy.core.arrays import Floats
from simstudy.data.sample import Sample
from simstudy.distributions.truth import Truth
from simstudy.learners.base import Models
from simstudy.metrics.base import Metric, Output


@dataclass(frozen=True)
class Example:
    """One replicate of a batch: the one at the slice `some`."""

    cell: AssessmentCell
    batch: Batch
    some: slice

    @cached_property
    def rival(self) -> "Example | None":
        """The same rows and splits, as the second learner of a comparison meets them."""
        if (versus := self.cell.versus) is None:
            return None
        cell = replace(self.cell, grid=versus, versus=self.cell.grid)
        return Example(cell, replace(self.batch, grid=versus), self.some)

    @cached_property
    def sample(self) -> Sample:
        return self.batch.whole.sample.take(self.some)

    @property
    def x(self) -> Floats:
        return self.sample.x[0]

    @property
    def y(self) -> Floats:
        return self.sample.y[0]

    @cached_property
    def truth(self) -> Truth:
        assert self.batch.truth is not None
        return self.batch.truth.take(self.some)

    @cached_property
    def metric(self) -> tuple[str, Metric]:
        """The one that selects, if a single learner is tuned; otherwise the first."""
        if len(self.cell.grid) > 1 and self.cell.versus is None:
            return self.cell.tune_metric.label, self.cell.tune_metric
        return next(iter(self.cell.metrics.items()))

    @cached_property
    def candidates(self) -> Models:
        """(1, 1, C), fitted to all rows."""
        return self.batch.whole.models.take(self.some)

    @cached_property
    def model(self) -> Models:
        """(1, 1, 1): the only candidate, or the choice of the first protocol."""
        if len(self.cell.grid) == 1:
            return self.candidates
        return self.run(next(iter(self.cell.protocols))).model

    def true_values(self, models: Models) -> Floats:
        """(C,) for models (1, 1, C)."""
        name, metric = self.metric
        return self.truth.of(models, {name: metric})[name][0, 0, :, 0]

    def run(self, label: str) -> Run:
        return self.batch.run(label, self.some, dict(self.cell.metrics) | dict([self.metric]))


def examples(cell: AssessmentCell, replicates: range) -> Iterator[Example]:
    for first, batch in cell.batches(replicates, cell.metrics):
        stop = min(replicates.stop - first, cell.batch_size)
        for r in range(max(replicates.start - first, 0), stop):
            yield Example(cell, batch, slice(r, r + 1))


def outputs(models: Models, x: Floats, output: Output = "prediction") -> Floats:
    """(S C, m): what one replicate's models say at x (m, p)."""
    return np.reshape(models.predict(x[None], None, output), (-1, len(x)))
