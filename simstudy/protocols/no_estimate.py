"""Fitting a model without estimating its performance."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from simstudy.core.settings import part_setting
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem
from simstudy.protocols.base import Protocol
from simstudy.protocols.estimators import ErrorEstimator
from simstudy.protocols.outcome import Outcome
from simstudy.protocols.procedure import Procedure, Tuning
from simstudy.protocols.schemes import AllRows, Workload
from simstudy.protocols.selection import plain_protocol
from simstudy.protocols.validator import Validator


class _NoEstimator(ErrorEstimator):
    text = "The model is fitted to all rows, and only its truth is recorded."
    takes_weights = True
    gives_estimate = False


@dataclass(frozen=True)
class _ChoiceOnly(Tuning):
    """`inner` chooses among any candidates, and its estimate is discarded."""

    inner: Procedure | None

    def run(self, procedure: Procedure, validator: Validator, stream: Stream) -> Outcome:
        if self.inner is None or validator.candidates == 1:
            return Outcome({}, np.zeros(validator.sample.replicates, np.int64))
        return Outcome({}, self.inner.run(validator.tuning(), stream).choice)

    def workload(self, procedure: Procedure, problem: Problem) -> Workload:
        return self.chooser(procedure, problem).scheme.workload(problem)

    def chooser(self, procedure: Procedure, problem: Problem) -> Procedure:
        return self.inner or procedure

    def sentences(self, procedure: Procedure, problem: Problem) -> Iterator[str]:
        yield "The candidate with the best validation score is fitted to all rows."


@dataclass(frozen=True)
class NoEstimate(Protocol):
    """Estimate nothing: study the true performance of the model that is fitted to all rows.

    With `tune`, the protocol `inner` chooses the candidate: by default, 10-fold cross-validation.
    """

    name = "none"
    full_name = "no estimation"
    wording = {"inner": "The choice is made by %(inner)s"}

    inner: Protocol | None = part_setting(None, lambda value: value and plain_protocol(value))

    def compose(self) -> Procedure:
        inner = replace(self.inner.procedure, intervals=(), tests=()) if self.inner else None
        return Procedure(AllRows(), _NoEstimator(), tuning=_ChoiceOnly(inner))
