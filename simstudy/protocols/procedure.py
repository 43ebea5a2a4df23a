"""A protocol as it runs: a scheme, an estimator, intervals, tests and a way to tune."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simstudy.core.errors import InputError
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem
from simstudy.learners.base import Learner
from simstudy.metrics.base import Metric
from simstudy.protocols.estimators import ErrorEstimator, HeldOut
from simstudy.protocols.intervals import IntervalMethod
from simstudy.protocols.outcome import Estimate, Interval, Outcome
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.schemes import Scheme, Structure, Workload
from simstudy.protocols.significance import Test
from simstudy.protocols.validator import Validator, noting_failure


@dataclass(frozen=True)
class Tuning:
    """How a candidate is chosen. By default the estimate chooses, so it is the winner's own score,
    whose optimism a study can measure. A subclass keeps the two apart."""

    nests: ClassVar[bool] = False

    def run(self, procedure: "Procedure", validator: Validator, stream: Stream) -> Outcome:
        with noting_failure(validator) if procedure.scheme.looped else nullcontext():
            tested = procedure.predict(validator, stream)
            choice = np.zeros(validator.sample.replicates, np.int64)
            if validator.candidates > 1:
                choice = procedure.estimator.winner(validator, tested)
                validator, tested = validator.using(choice[:, None]), tested.pick(choice[:, None])
            estimates = procedure.estimates(validator, tested, stream)
            return Outcome(estimates, choice, tested, None if procedure.refit else tested.models)
        failed = Estimate(np.full(1, np.nan))
        return Outcome(dict.fromkeys(validator.metrics, failed), np.full(1, -1))

    def workload(self, procedure: "Procedure", problem: Problem) -> Workload:
        return procedure.scheme.workload(problem)

    def chooser(self, procedure: "Procedure", problem: Problem) -> "Procedure":
        """The procedure whose scores choose."""
        return procedure

    def sentences(self, procedure: "Procedure", problem: Problem) -> Iterator[str]:
        """What it does with several candidates."""
        yield "The candidate with the best estimate is returned, with that same estimate."


@dataclass(frozen=True)
class Procedure:
    """Of the `intervals` and the `tests`, the first that suits a metric is used."""

    scheme: Scheme
    estimator: ErrorEstimator = HeldOut()
    intervals: Sequence[IntervalMethod] = ()
    tests: Sequence[Test] = ()
    tuning: Tuning = Tuning()
    confidence: float = 0.95
    refit: bool = True  # it returns the model fitted to all rows, and not the tested one
    shared_splits: str | None = None  # the label whose random splits it takes
    label: str = ""

    def run(self, validator: Validator, stream: Stream) -> Outcome:
        """Estimate each of `validator.metrics`. It fits only through `validator`."""
        return self.tuning.run(self, validator, stream)

    def predict(self, validator: Validator, stream: Stream) -> Predictions:
        return self.estimator.predict(validator, self.scheme, stream)

    def estimates(
        self, validator: Validator, tested: Predictions, stream: Stream
    ) -> dict[str, Estimate]:
        """By metric, from one model per split, with the further scores that an interval needs."""
        estimates = self.estimator.estimates(validator, tested)
        for further in {one.further for one in self.intervals if one.further}:
            for label, scores in further(validator, tested, stream).items():
                estimates[label] = estimates[label]._replace(further_scores=scores)
        return estimates

    def interval(self, metric: Metric, *, paired: bool = False) -> IntervalMethod | None:
        return next((one for one in self.intervals if one.suits(metric, paired)), None)

    def bounds(self, tested: Predictions, metric: Metric, estimate: Estimate) -> Interval | None:
        """The interval (R,), (R,) around an estimate; of a difference if `tested.paired`."""
        method = self.interval(metric, paired=tested.paired)
        return method and method.bounds(tested, metric, estimate, self.confidence)

    def test(self, metric: Metric, *, weighted: bool = False) -> Test | None:
        usable = (one for one in self.tests if one.takes_weights or not weighted)
        return next((one for one in usable if one.suits(metric)), None)

    @contextmanager
    def labelling_errors(self) -> Iterator[None]:
        """Puts the label before a refusal by one of its components."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.label}: {error}") from error.__cause__

    def workload(self, problem: Problem) -> Workload:
        with self.labelling_errors():
            return self.tuning.workload(self, problem)

    def chooser(self, problem: Problem) -> "Procedure":
        return self.tuning.chooser(self, problem)

    def check(
        self, metrics: Iterable[Metric], learners: Iterable[Learner], *, choosing: bool = False
    ) -> None:
        with self.labelling_errors():
            self.estimator.check(list(metrics), choosing=choosing)
            for learner in learners:
                self.estimator.check_learner(learner)

    def check_choice(self, problem: Problem, learners: Iterable[Learner]) -> None:
        """Refuse a target, or learners, that it cannot choose for by any `tune_metric`."""
        with self.labelling_errors():
            own = self.estimator.chooses_by(problem.target)
            for learner in learners:
                self.estimator.check_learner(learner)
                if own and not learner.gives_once_fitted(own.needs, problem):
                    raise InputError(
                        f"it chooses by {own.label}, which needs a {own.needs}, and the learner "
                        f"{learner.label} gives none. Change the learner, or use inner=kfold."
                    )

    def respects(self, structure: Structure, problem: Problem) -> bool:
        """Whether the problem's rows have this structure, and the splits keep to it."""
        has = {"groups": problem.groups, "order": True, "distance": problem.coordinates}
        return bool(has[structure]) and self.scheme.respects(structure, problem)

    @property
    def fits(self) -> tuple[object, ...]:
        """What shapes the fits. Labels with shared splits that agree in this share their fits."""
        further = [one.further for one in self.intervals if one.further]
        return self.scheme, self.estimator, self.tuning, self.refit, further

    @property
    def conditionable(self) -> bool:
        """Whether the conditioned bias is valid, which replaces test scores by true risks.

        Without the refit, what it assumes would be the very thing to be measured.
        """
        return type(self.estimator) is HeldOut and self.scheme.ignores_data and self.refit

    @property
    def expected_bias(self) -> str:
        return self.estimator.expected_bias if self.refit else "unbiased"

    def sentences(
        self, problem: Problem, metrics: Mapping[str, Metric], *, tuned: bool, paired: bool
    ) -> Iterator[tuple[str, list[str]]]:
        """What it does, each sentence with the metrics that it holds for; none stands for all."""
        general = [
            *self.scheme.sentences(problem),
            *(self.tuning.sentences(self, problem) if tuned else ()),
        ]
        general += [] if self.refit else ["The tested model is the one returned."]
        yield from ((text, []) for text in general if text)
        work, by_text = self.scheme.workload(problem), dict[str, list[str]]()
        said = [(self.estimator.sentence(metric, work), label) for label, metric in metrics.items()]
        used: list[tuple[IntervalMethod | Test | None, str]] = [
            (self.interval(metric, paired=paired), label) for label, metric in metrics.items()
        ]
        if paired:
            used += [(self.test(m, weighted=problem.weighted), k) for k, m in metrics.items()]
        for text, label in [*said, *((method.text, label) for method, label in used if method)]:
            by_text.setdefault(text, []).append(label)
        by_text.pop("", None)
        for text, labels in by_text.items():
            yield text, labels if len(labels) < len(metrics) else []
