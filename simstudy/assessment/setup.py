"""What is fitted, scored and split, and the checks that it can run."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import ClassVar

from simstudy.core.errors import InputError
from simstudy.data.sample import Problem
from simstudy.engine.memory import require
from simstudy.learners.base import Learner
from simstudy.learners.grid import Grid
from simstudy.metrics.base import Metric
from simstudy.protocols.base import Protocol
from simstudy.protocols.procedure import Procedure
from simstudy.protocols.rules import TuneRule
from simstudy.protocols.schemes import Workload

MOST_CANDIDATES = 10_000


@dataclass(frozen=True)
class Setup:
    """What is fitted, scored and split: all that a simulation shares with an evaluation.

    With `versus`, a second learner's candidates, every estimate is that of a difference.
    """

    grid: Grid
    protocols: Mapping[str, Protocol]
    metrics: Mapping[str, Metric]
    tune_metric: Metric
    problem: Problem
    _: KW_ONLY
    tune_rule: TuneRule = field(default_factory=TuneRule)
    versus: Grid | None = None

    intervals_of_tests: ClassVar[bool] = False  # a difference gets its t test's own interval

    @property
    def procedures(self) -> dict[str, Procedure]:
        return {label: protocol.procedure for label, protocol in self.protocols.items()}

    @property
    def grids(self) -> list[Grid]:
        return [self.grid] if self.versus is None else [self.grid, self.versus]

    @property
    def candidates(self) -> list[Learner]:
        """Of both learners, if there are two."""
        return [candidate for grid in self.grids for candidate in grid.candidates]

    @property
    def tuned(self) -> bool:
        return any(len(grid) > 1 for grid in self.grids)

    @cached_property
    def fitted_by(self) -> dict[str, str]:
        """For each protocol, the first label that makes the very same fits."""
        made = {k: (own.shared_splits or k, own.fits) for k, own in self.procedures.items()}
        return {
            label: next(k for k in made if made[k] is own or made[k] == own)
            for label, own in made.items()
        }

    @cached_property
    def workloads(self) -> dict[str, Workload]:
        return {label: own.workload(self.problem) for label, own in self.procedures.items()}

    def numbers(self, label: str) -> int:
        """About how many numbers one replicate of a protocol passes through."""
        work, one_out = self.workloads[label], self.workloads[label].leaves_one_out
        return max(
            work.splits * grid.size(self.problem, leaves_one_out=one_out)
            + work.predictions * len(grid)
            for grid in self.grids
        )

    def estimates(self, label: str, metric: Metric) -> bool:
        """Whether this protocol estimates this metric. If not, the series has only a truth."""
        return metric.estimable and self.protocols[label].procedure.estimator.gives_estimate

    def test_name(self, label: str, metric: str) -> str:
        procedure = self.protocols[label].procedure
        test = procedure.test(self.metrics[metric], weighted=self.problem.weighted)
        tested = self.versus is not None and self.estimates(label, self.metrics[metric])
        return test.name if test and tested else ""

    def nominal_level(self, label: str) -> float | None:
        """The p-value below which a protocol's test rejects; None without a comparison."""
        confidence = self.protocols[label].procedure.confidence
        return None if self.versus is None else round(1 - confidence, 12)

    def check(self) -> None:
        """Refuse, before any work, whatever cannot run."""
        problem, candidates = self.problem, max(map(len, self.grids))
        if candidates > MOST_CANDIDATES:
            raise InputError(
                f"tune has {candidates:,} candidates, and the limit is {MOST_CANDIDATES:,}. "
                "List fewer values."
            )
        what = f"n = {problem.n:,} with {problem.features:,} features"
        workspace = max(candidate.workspace(problem) for candidate in self.candidates)
        require(workspace, what, "n, the features, or the size of the model")
        smallest = min(work.training_rows for work in self.workloads.values())
        metrics = list(self.metrics.values())
        if self.tuned:
            metrics.append(self.tune_metric)
        for candidate in self.candidates:
            candidate.check(replace(problem, n=smallest))
        if problem.weighted:
            self._check_weights()
        for metric in metrics:
            self._check_metric(metric)
            for candidate in self.candidates:
                if not candidate.gives_once_fitted(metric.needs, problem):
                    raise InputError(
                        f"The metric {metric.label} needs a {metric.needs}, which the learner "
                        f"{candidate.label} does not give. Change the metric or the learner."
                    )
        if not self.tune_metric.estimable:
            self.tune_metric.check(problem)
        if not self.tune_metric.selects:
            raise InputError(
                f"tune_metric={self.tune_metric.label} cannot select: neither more nor less of it "
                "is better. Use log_loss or brier."
            )
        for label, protocol in self.protocols.items():
            self._check_protocol(label, protocol)
            outputs = self.workloads[label].predictions * candidates
            what = f"{label} with n = {problem.n:,} and {candidates:,} candidates"
            require(6 * outputs, what, f"n, tune, or the splits of protocol.{label}")

    def _check_metric(self, metric: Metric) -> None:
        """Without a distribution there is no truth, so all must be estimated."""
        metric.check(self.problem)
        for label in (k for k in self.protocols if not self.estimates(k, metric)):
            raise InputError(
                f"protocol={label} estimates nothing, and is for simulation studies. Leave "
                "protocol out, or use kfold."
            )

    def _check_weights(self) -> None:
        for candidate in self.candidates:
            if not candidate.takes_weights():
                raise InputError(
                    f"The learner {candidate.label} cannot take weights. Use another built-in "
                    "learner, or an estimator whose fit has sample_weight."
                )
        for label, own in self.procedures.items():
            chooses = not self.tuned or own.chooser(self.problem).estimator.takes_weights
            tests = not own.tests or any(test.takes_weights for test in own.tests)
            if not (own.estimator.takes_weights and chooses and tests):
                raise InputError(
                    f"{label} cannot take weights as it is set. Use protocol=kfold, holdout or "
                    "nested, with their default settings."
                )
        if self.tuned and self.tune_rule != TuneRule():
            raise InputError("Only tune_rule=best takes weights. Leave out one of the two.")

    def _check_inference(self, protocol: Protocol) -> None:
        """Refuse a test or a confidence level that would do nothing."""
        procedure, settings, name = protocol.procedure, protocol.settings(), protocol.label
        if test := settings.get("test", settings.get("outer.test")):
            if self.versus is None:
                raise InputError(f"{name}: test compares two learners. Add versus=LEARNER.")
            if not any(map(procedure.test, self.metrics.values())):
                raise InputError(
                    f"{name}: test={test} does not suit {', '.join(self.metrics)}. Leave test out, "
                    "for one that does."
                )
        used = procedure.intervals or (procedure.tests and self.versus is not None)
        if not used and procedure.confidence != Procedure.confidence:
            raise InputError(f"{name}: confidence does nothing without an interval.")

    def _check_protocol(self, label: str, protocol: Protocol) -> None:
        procedure, chooser = protocol.procedure, protocol.procedure.chooser(self.problem)
        if not procedure.estimator.estimates_loss:
            criterion = getattr(protocol, "outer", protocol)
            raise InputError(
                f"{label} chooses among candidates, and estimates no loss. Use it inside another: "
                f"protocol=nested protocol.nested.inner={criterion.label}."
            )
        procedure.check((m for m in self.metrics.values() if m.estimable), self.candidates)
        self._check_inference(protocol)
        if self.tuned:
            chooser.check([self.tune_metric], [], choosing=True)
        if self.tuned or procedure.tuning.nests:  # an inner protocol runs even for one candidate
            chooser.check_choice(self.problem, self.candidates)
        if self.tuned and self.tune_rule.needs_spread:
            if not chooser.estimator.has_fold_spread:
                raise InputError(
                    f"tune_rule=one_se needs the spread of folds, and {chooser.label} has none. "
                    "Choose by kfold, or use tune_rule=best."
                )
            for grid in self.grids:
                grid.flexibility  # noqa: B018  (it refuses candidates that have no order)
