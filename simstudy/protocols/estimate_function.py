"""A protocol from one function of the user's."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.analysis.measures import check_extra_name
from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError
from simstudy.core.functions import FunctionPart
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import Learner
from simstudy.learners.fitted import Fitted, as_rows
from simstudy.learners.grid import Grid
from simstudy.metrics.base import Metric
from simstudy.protocols.base import Protocol
from simstudy.protocols.estimators import ErrorEstimator
from simstudy.protocols.outcome import Estimate, Outcome
from simstudy.protocols.procedure import Procedure, Tuning
from simstudy.protocols.schemes import AllRows, Structure
from simstudy.protocols.splitters import user_target, users_order
from simstudy.protocols.validator import Validator, noting_failure
from simstudy.tables.events import time_and_event
from simstudy.targets.times import coded_times


def _coded(y: ArrayLike) -> Floats:
    """From the form in which the function got y, which is structured for times to an event."""
    values, event = time_and_event(y)
    return np.asarray(values, float) if event is None else coded_times(values, event)


class _HiddenSplits(AllRows):
    """Whatever splits the function makes."""

    looped = True

    def respects(self, structure: Structure, problem: Problem) -> bool:
        return structure == "groups"


@dataclass(frozen=True, kw_only=True)
class _UsersEstimator(ErrorEstimator):
    part: "EstimateFunction"

    text = "The estimate is that of the user's own function."
    expected_bias = "unbiased"
    has_fold_spread = False
    is_opaque = True

    def check(self, metrics: list[Metric], *, choosing: bool) -> None:
        self.part.check(len(metrics))


@dataclass(frozen=True)
class _EachCandidate(Tuning):
    part: "EstimateFunction"

    def run(self, procedure: Procedure, validator: Validator, stream: Stream) -> Outcome:
        candidates, choice = validator.grid.candidates, np.zeros(1, np.int64)
        estimate = partial(self.part.estimate, validator, stream)
        if len(candidates) > 1:
            scores = [estimate(one, validator.tune_metric).value[0] for one in candidates]
            choice = validator.choose(np.array([scores]))
        chosen = candidates[choice[0]]
        return Outcome({k: estimate(chosen, m) for k, m in validator.metrics.items()}, choice)


@dataclass(frozen=True)
class EstimateFunction(FunctionPart, Protocol):
    """`function(X, y, fit, rng)` returns an estimate, or an estimate and an interval.

    A dictionary of further numbers may come last.

    `fit(X, y)` returns a model with `predict`, and with the fitted scikit-learn `estimator` if
    there is one. If the function also takes `score`, it is called for each metric, and
    `score(model, X, y)` gives that metric on those rows.
    """

    def compose(self) -> Procedure:
        return Procedure(_HiddenSplits(), _UsersEstimator(part=self), tuning=_EachCandidate(self))

    @property
    def _takes_score(self) -> bool:
        return "score" in inspect.signature(self.function).parameters

    def check(self, metrics: int) -> None:
        self._expect("X", "y", "fit", "rng", *["score"] * self._takes_score)
        if metrics > 1 and not self._takes_score:
            raise InputError(
                f"it returns one estimate, and there are {metrics} metrics. Keep "
                "one, or give the function a fifth argument, score(model, X, y)."
            )

    def estimate(
        self, validator: Validator, stream: Stream, learner: Learner, metric: Metric
    ) -> Estimate:
        sample, grid, fits = validator.sample, Grid.of(learner, {}, {}), 0

        def fit(x: ArrayLike, y: ArrayLike) -> Fitted:
            nonlocal fits
            fits += 1
            rows = Sample(as_rows(x)[None], _coded(y)[None], sample.target)
            rows = replace(rows, stream=stream.child("fit", fits))
            model = Fitted(grid.fit(rows, Splits.whole(rows)), learner, sample.target)
            if learner.looped:
                model.predict(rows.x[0, :1])  # makes it fit now
            notes = model.models.notes()
            validator.log.notes += notes
            if any(note.failed for note in notes):
                raise RuntimeError("a fit failed")
            return model

        def score(model: Fitted, x: ArrayLike, y: ArrayLike) -> float:
            labels = _coded(y)[None]
            output = model.output(x, metric.needs)[None]
            return float(metric.value(labels, output, np.ones(labels.shape))[0])

        estimate = Estimate(np.full(1, np.nan))
        with noting_failure(validator):
            extra = {"score": score} if self._takes_score else {}
            rows = users_order(sample)
            result = self.function(
                sample.x[0, rows], user_target(sample)[rows], fit, *stream.generators(), **extra
            )
            estimate = self._read(list(result) if isinstance(result, tuple | list) else [result])
        validator.log.fits += fits / len(validator.metrics)
        return estimate

    def _read(self, returned: list[Any]) -> Estimate:
        named = returned.pop() if returned and isinstance(returned[-1], Mapping) else {}
        numbers = np.hstack(returned or [[]])
        if numbers.shape not in ((1,), (3,)) or numbers.dtype.kind not in "fiu":
            raise InputError(
                f"{self.label} must return a number, or (number, (low, high)). A dictionary of "
                "further numbers may follow either."
            )
        value, *bounds = numbers.astype(float)[:, None]
        if bounds and bounds[0] > bounds[1]:
            raise InputError(f"{self.label} returned its interval as (high, low). Swap them.")
        extras = {}
        for name, number in named.items():
            check_extra_name(name, self.label)
            if not isinstance(number, Real | np.bool_):
                raise InputError(
                    f"{self.label} returned {name} as {type(number).__name__}. Make it one number."
                )
            extras[name] = np.array([number], float)
        interval = (bounds[0], bounds[1]) if bounds and not np.isnan(bounds[0][0]) else None
        return Estimate(value, interval, extras=extras)
