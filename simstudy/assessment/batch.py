"""Running a protocol on a batch of samples: for a study, an evaluation and a figure alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from simstudy.assessment.setup import Setup
from simstudy.core.arrays import Floats, choose
from simstudy.core.cores import for_each
from simstudy.core.stream import Stream
from simstudy.data.sample import Sample
from simstudy.distributions.truth import Truth
from simstudy.learners.base import Models
from simstudy.learners.grid import Grid
from simstudy.learners.notes import Note
from simstudy.metrics.base import Metric
from simstudy.protocols.calibrated import within_range
from simstudy.protocols.outcome import Estimate, Outcome
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.procedure import Procedure
from simstudy.protocols.validator import Validator
from simstudy.protocols.whole_fit import WholeFit


@dataclass(frozen=True)
class Batch:
    """Replicates whose sample, fit to all rows and truth all protocols share, for one learner."""

    setup: Setup
    grid: Grid
    sample: Sample
    stream: Stream
    metrics: Mapping[str, Metric]
    truth: Truth | None = None

    @cached_property
    def whole(self) -> WholeFit:
        metrics = list(self.metrics.values())
        if len(self.grid) > 1:
            metrics.append(self.setup.tune_metric)
        sample = replace(self.sample, stream=self.stream.child("learner"))
        return WholeFit(sample, self.grid, tuple(metrics))

    @cached_property
    def true_values(self) -> dict[str, Floats]:
        """By metric, as `Truth.of` gives them, of every candidate fitted to all rows."""
        assert self.truth is not None
        return self.truth.of(self.whole.models, self.metrics)

    @cached_property
    def notes(self) -> list[Note]:
        """Of the fit to all rows. Looped learners have theirs only once they have predicted."""
        return self.whole.models.notes()

    def run(
        self,
        label: str,
        replicates: slice = slice(0, 1),
        metrics: Mapping[str, Metric] | None = None,
        truth_for: tuple[str, ...] = (),
        *,
        whole_test_sample: bool = False,
    ) -> "Run":
        """The protocol with this label, on some replicates. See `Validator` for the rest."""
        setup, procedure = self.setup, self.setup.protocols[label].procedure
        metrics = self.metrics if metrics is None else metrics
        validator = Validator(
            self.whole,
            replicates,
            {name: metric for name, metric in metrics.items() if setup.estimates(label, metric)},
            setup.tune_metric,
            setup.tune_rule,
            self.truth and self.truth.take(replicates),
            truth_for,
            whole_test_sample,
        )
        stream = self.stream.take(replicates).child("splits", procedure.shared_splits or label)
        return Run(self, label, metrics, validator, procedure.run(validator, stream))


@dataclass(frozen=True)
class Run:
    """What one protocol made of some replicates."""

    batch: Batch
    label: str
    metrics: Mapping[str, Metric]  # the validator has those that are estimated
    validator: Validator
    outcome: Outcome

    @property
    def procedure(self) -> Procedure:
        return self.batch.setup.protocols[self.label].procedure

    @cached_property
    def model(self) -> Models:
        """(R, 1, 1): the model that the protocol returns."""
        candidates = self.batch.whole.models.take(self.validator.replicates)
        return self.outcome.models or candidates.pick(self.outcome.choice[:, None, None])

    @property
    def fits(self) -> Floats | float:
        """For each replicate, the returned model included."""
        log = self.validator.log
        refits = self.outcome.models is None or bool(self.outcome.settings)
        return log.fits + max(log.whole_fits, refits)

    @property
    def notes(self) -> list[Note]:
        """Of the fits that the estimates rest on, given that the batch has one replicate."""
        log = self.validator.log
        return log.notes + (self.batch.notes if log.whole_fits else [])

    def candidates_truth(self, metric: str) -> Floats:
        """(R, 1, C, ...): of each candidate fitted to all rows."""
        return self.batch.true_values[metric][self.validator.replicates]

    @cached_property
    def truth(self) -> dict[str, Floats]:
        """(R, 1, 1, ...) by metric, as `Truth.of` gives them: of the returned model."""
        validator, at = self.validator, self.outcome.choice[:, None, None]
        if self.outcome.models is None:
            return {name: choose(self.candidates_truth(name), at) for name in self.metrics}
        assert validator.truth is not None
        return validator.truth.of(self.outcome.models, self.metrics)

    def estimates(self, procedure: Procedure | None = None) -> dict[str, Estimate]:
        """By metric, with the intervals of this protocol, or of another that shares its fits."""
        tested, procedure = self.outcome.tested, procedure or self.procedure
        if tested is None:
            return dict(self.outcome.estimates)
        found, metrics = self.outcome.estimates, self.validator.metrics
        bounds = for_each(
            lambda k: procedure.bounds(tested, metrics[k], found[k]), found, tested.y.size
        )
        return {k: found[k]._replace(interval=own) for k, own in zip(found, bounds, strict=True)}

    def minus(self, other: "Run", procedure: Procedure | None = None) -> dict[str, Estimate]:
        """These estimates less another learner's on the same splits, with p-values."""
        procedure = procedure or self.procedure
        first, second = self.outcome.tested, other.outcome.tested
        paired = first and second and first.minus(second)

        def of(name: str) -> Estimate:
            found = _difference(self.outcome.estimates[name], other.outcome.estimates[name])
            return self._tested(found, paired, self.metrics[name], procedure) if paired else found

        names = self.outcome.estimates
        return dict(zip(names, for_each(of, names, first.y.size if first else 0), strict=True))

    def _tested(
        self, difference: Estimate, paired: Predictions, metric: Metric, procedure: Procedure
    ) -> Estimate:
        """With its interval and p-value. Where the two learners predict the same, it is 0."""
        same = paired.outputs[metric.needs] == paired.versus[metric.needs]
        same = same.reshape(len(difference.value), -1).all(1) & np.isfinite(difference.value)
        difference = difference._replace(value=(value := np.where(same, 0.0, difference.value)))
        test = procedure.test(metric, weighted=paired.sample.weights is not None)
        p_value = test and np.where(np.isnan(value), np.nan, test.p_value(paired, metric))
        if self.batch.setup.intervals_of_tests and test and test.error:
            own = test.error(paired, metric).interval(value, procedure.confidence)
            return difference._replace(interval=within_range(own, paired, metric), p_value=p_value)
        interval = procedure.bounds(paired, metric, difference)
        return difference._replace(interval=interval, p_value=p_value)


def _difference(first: Estimate, second: Estimate) -> Estimate:
    truth = None
    if first.tested_truth is not None and second.tested_truth is not None:
        truth = first.tested_truth - second.tested_truth
    skipped = first.skipped
    if skipped is not None and second.skipped is not None:
        skipped = np.maximum(skipped, second.skipped)
    further = zip(first.further_scores, second.further_scores, strict=True)
    value = first.value - second.value
    extras = {name: own - second.extras.get(name, np.nan) for name, own in first.extras.items()}
    return Estimate(value, None, skipped, truth, tuple(a - b for a, b in further), extras=extras)
