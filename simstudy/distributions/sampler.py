"""A distribution from one sampling function."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints, dense_ranks, slices
from simstudy.core.errors import InputError, cause
from simstudy.core.failures import CODE_ERRORS
from simstudy.core.functions import FunctionPart
from simstudy.core.settings import flag, number, setting
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem, Sample
from simstudy.distributions.base import Distribution, Population
from simstudy.distributions.frames import FrameCoding
from simstudy.learners.fitted import as_rows
from simstudy.tables.events import time_and_event
from simstudy.targets import TASKS, Classes, Target, as_task
from simstudy.targets.times import Times, coded_times

_PROBE_ROWS = 2000
_MOST_CLASSES = 10
_PROBED_FEATURES = 1000
_FEWEST_GROUPS = 4


class _Returned(NamedTuple):
    """What one call gave."""

    x: Floats
    y: Array
    groups: Array | None = None
    test: tuple[Floats, Array] | None = None


def _moments(calls: list[Floats]) -> Floats:
    """(call, quarter, moment): the means of the columns, and of their products with the last.

    They are taken on ranks, so that no tail can sway them.
    """
    columns = np.stack(calls)
    ranks = dense_ranks(np.nan_to_num(columns.reshape(-1, columns.shape[-1]).T)).T
    scores = (ranks - ranks.mean(0)).reshape(len(calls), 4, -1, columns.shape[-1])
    return np.concatenate([scores.mean(2), (scores * scores[..., -1:]).mean(2)], -1)


def _stands_out(moments: Floats, ratio: float) -> bool:
    """Whether any moment's F ratio, for its first axis against its second, exceeds `ratio`."""
    between = moments.shape[1] * moments.mean(1).var(0, ddof=1)
    return bool((between > ratio * moments.var(1, ddof=1).mean(0) + 1e-9).any())


def _are_sorted(calls: list[Floats]) -> bool:
    """Whether the quarters of a call differ, and in the same way in every call."""
    return _stands_out(_moments(calls).swapaxes(0, 1), 20)


def _differ_plainly(calls: list[Floats], groups: list[Array | None]) -> bool:
    """Whether calls differ from each other far more than the quarters of one call do.

    Groups stay together, and so do neighbours unless rows are sorted: the quarters then show how
    much dependent rows vary by chance.
    """
    rng, shuffle, dealt = np.random.default_rng(0), _are_sorted(calls), []
    for rows, codes in zip(calls, groups, strict=True):
        if codes is None:
            dealt.append(rng.permutation(rows) if shuffle else rows)
        elif codes.max() + 1 < _FEWEST_GROUPS:
            return False
        else:
            dealt.append(rows[np.argsort(rng.permutation(codes.max() + 1)[codes], kind="stable")])
    return _stands_out(_moments(dealt), 8)


@dataclass(frozen=True)
class Sampler(FunctionPart, Distribution):
    """`function(n, rng)` returns X and y, and perhaps groups. The truth comes from a test sample.

    X is an array, or a DataFrame, which may hold categories. Missing values are NaN.

    The test sample is another call, unless the function also returns its own test rows, X_test and
    y_test, last. With `joint`, one call draws the sample and then the test rows, so that both come
    from the population that this call drew. Unless `task` says otherwise, text, booleans, two
    values or a few integers are classes. A structured y, as scikit-survival takes, holds times to
    an event, whose risk is predicted by the `horizon`.
    """

    by_replicate = True
    row_axis = 0

    task: str | None = setting(None, as_task)
    joint: bool = flag(False)
    horizon: float | None = number(None, 0, strict=True)

    def _rows(self, x: Any, y: Any, n: int | None) -> tuple[Floats, Array]:
        coding = self._coding if hasattr(x, "columns") else None
        try:
            x, y = coding.encode(x) if coding else as_rows(x), np.asarray(y)
        except InputError:
            raise
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{self.label} returned X that is no table of numbers ({error}). For categories, "
                "return a DataFrame."
            ) from None
        size = max(len(x), 1) if n is None else n
        if x.ndim != 2 or len(x) != size or y.shape not in ((size,), (size, 1)):
            asked = "As test rows" if n is None else f"Asked for {n} rows"
            raise InputError(
                f"{asked}, {self.label} returned X of shape {x.shape} and y of shape "
                f"{y.shape}. Return shapes (n, features) and (n,)."
            )
        return x, y.ravel()

    def _unread(self, n: int, rng: np.random.Generator) -> Sequence[Any]:
        first = next(iter(inspect.signature(self.function).parameters), "")
        result = self.function(rng, n) if first == "rng" else self.function(n, rng)
        if not isinstance(result, tuple | list) or not 2 <= len(result) <= 5:
            raise InputError(
                f"The function {self.label} must return (X, y) or (X, y, groups), and may add "
                "X_test and y_test."
            )
        return result

    @cached_property
    def _coding(self) -> FrameCoding | None:
        x = self._unread(_PROBE_ROWS, np.random.default_rng(0))[0]
        return FrameCoding.of(x) if hasattr(x, "columns") else None

    @property
    def column_features(self) -> Ints | None:
        widths = self._coding and self._coding.widths
        return np.repeat(np.arange(len(widths)), widths) if widths else None

    def _call(self, n: int, rng: np.random.Generator) -> _Returned:
        result = self._unread(n, rng)
        x, y = self._rows(result[0], result[1], n)
        groups = np.unique(result[2], return_inverse=True)[1] if len(result) % 2 else None
        test = self._rows(result[-2], result[-1], None) if len(result) > 3 else None
        if test and (self.joint or test[0].shape[1] != x.shape[1]):
            remedy = "Leave out joint" if self.joint else "Give them the features of X"
            raise InputError(f"The function {self.label} returns its own test rows. {remedy}.")
        return _Returned(x, y, groups, test)

    def _probe(self, n: int, seed: int = 0) -> _Returned:
        self._expect("n", "rng")
        try:
            return self._call(n, np.random.default_rng(seed))
        except InputError:
            raise
        except CODE_ERRORS as error:
            raise InputError(f"The function {self.label} failed: {cause(error)}") from error

    @cached_property
    def _first(self) -> _Returned:
        return self._probe(_PROBE_ROWS)

    @property
    def composable(self) -> bool:  # type: ignore[override]
        return not (self.joint or self._first.test)

    @property
    def labels(self) -> tuple[Any, ...]:
        return tuple(self._labels.tolist())

    @cached_property
    def _labels(self) -> Any:
        """The classes in order; none for regression."""
        y = self._first.y
        labels = np.unique(y)
        few = y.dtype.kind in "iu" and len(labels) <= _MOST_CLASSES
        looks_like_classes = y.dtype.kind not in "iuf" or few or len(labels) <= 2
        if y.dtype.names or not (
            self.task == "classification" if self.task else looks_like_classes
        ):
            return labels[:0]
        return np.array([0, 1]) if set(labels.tolist()) <= {0, 1} else labels

    @cached_property
    def _target(self) -> Target:
        if len(self._labels):
            return Classes(len(self._labels))
        if self._first.y.dtype.names:
            return Times.of(self._coded(self._first.y), self.horizon)
        if self.horizon or self.task == "survival":
            raise InputError(f"For times to an event, {self.label} must return a structured y.")
        return TASKS[self.task or "regression"].of(self._first.y.astype(float))

    def problem(self, n: int) -> Problem:
        x, _, groups, _ = self._probe(n + 5000 * self.joint)
        if np.isinf(self._first.x).any():
            raise InputError(f"{self.label} returns infinite values in X. Return finite numbers.")
        if any(v is None or v != v or v in (np.inf, -np.inf) for v in self._first.y.tolist()):
            raise InputError(
                f"{self.label} returns missing or infinite values in y. Draw them anew."
            )
        distinct = 0 if groups is None else len(np.unique(groups[:n]))
        return Problem(n, x.shape[1], self._target, distinct)

    def features_with_gaps(self, n: int) -> Floats:
        return self._first.x

    def cautions(self) -> list[str]:
        if self._first.test:
            return []
        try:
            drawn = [self._probe(400, seed) for seed in range(16)]
            calls = [np.column_stack([c.x[:, :_PROBED_FEATURES], self._coded(c.y)]) for c in drawn]
            groups = [call.groups for call in drawn]
            suspect = _are_sorted(calls) if self.joint else _differ_plainly(calls, groups)
        except ValueError:  # the run will meet the same, and say so in its place
            return []
        if not suspect:
            return []
        if self.joint:
            return [
                f"{self.label} seems to return its rows sorted, and with joint the first n are the "
                "sample, so the truth would come from other kinds of rows. Unless that is meant, "
                "as for a drift in time, shuffle the rows before returning them."
            ]
        return [
            f"Each call of {self.label} seems to draw from another population, so the truth would "
            "come from another than the sample. If it draws its own coefficients, series or map, "
            "set distribution.joint=true, or in Python Sampler(function, joint=True)."
        ]

    def _coded(self, y: Array) -> Floats:
        if y.dtype.names:
            time, event = time_and_event(y)
            if not (time >= 0).all():
                raise InputError(f"{self.label} drew a time that is negative or missing.")
            return coded_times(time, event)
        if not len(self._labels):
            return y.astype(float)
        if not np.isin(y, self._labels).all():
            raise InputError(
                f"{self.label} drew a label outside the classes {self._labels.tolist()}. If y is a "
                "number, wrap the function as Sampler(function, task='regression')."
            )
        return np.searchsorted(self._labels, y).astype(float)

    def _one(self, rng: np.random.Generator, n: int, truth_samples: int = 5000) -> Sample:
        x, y, groups, test = self._call(n + truth_samples * self.joint, rng)
        test, own = (x[n:], y[n:]) if self.joint else test, None
        if test:
            own = np.array([Population(test[0], self._coded(test[1]), dependent=True)], object)
        groups = None if groups is None else dense_ranks(groups[None, :n])
        y = self._coded(y[None, :n])
        decode = self._coding.decode if self._coding else None
        return Sample(x[None, :n].copy(), y, self._target, groups, populations=own, as_frame=decode)

    def draw(self, rng: np.random.Generator, replicates: int, n: int) -> Sample:
        return Sample.joined([self._one(rng, n) for _ in range(replicates)])

    def batches(
        self, stream: Stream, n: int, block_size: int, batch_size: int, truth_samples: int
    ) -> Iterator[Sample]:
        """A batch at a time, since its replicates may hold their test rows."""
        for some in slices(len(stream.replicates), batch_size):
            generators = stream.take(some).generators()
            yield Sample.joined([self._one(rng, n, truth_samples) for rng in generators])

    def population(self, rng: np.random.Generator, size: int, sample: Sample) -> Population:
        if sample.populations is None:
            return super().population(rng, size, sample)
        return sample.populations[0]
