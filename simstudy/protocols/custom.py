"""Protocols from users' own splits, or from one function."""

import inspect
import re
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Array, Bools, Ints
from simstudy.core.errors import InputError, cause
from simstudy.core.failures import CODE_ERRORS, tolerated
from simstudy.core.functions import FunctionPart
from simstudy.core.imports import locate
from simstudy.core.sample import Problem, Sample, Splits
from simstudy.core.settings import option, setting
from simstudy.core.stream import Stream
from simstudy.learners.base import Learner, Note
from simstudy.learners.fitted import Fitted, as_rows
from simstudy.learners.grid import Grid
from simstudy.metrics.base import Metric
from simstudy.protocols.base import Estimate, Outcome, Protocol, Resampling, Workload
from simstudy.protocols.ordered import Forward
from simstudy.protocols.validator import Validator

Pair = tuple[Ints, Ints]

_MOST_SPLITS = 100_000
_LISTED = "listed_splits"  # the label of the pairs that scikit-learn's `check_cv` has wrapped
_EXTRA_NAME = re.compile(r"\w{1,60}", re.ASCII)


def _target(sample: Sample) -> Array:
    return sample.y[0].astype(int if sample.classes else float)


def _noting_failure(validator: Validator) -> AbstractContextManager[None]:
    return tolerated(lambda reason: validator.log.notes.append(Note(0, True, reason)))


def _users_order(sample: Sample) -> Ints:
    """The rows of one replicate, in the order that they have in the user's table, if any."""
    if sample.views is None or sample.rows is None:
        return np.arange(sample.n)
    return np.argsort(sample.rows[0])


def _users_positions(sample: Sample) -> tuple[Ints, Bools]:
    """The row of the sample at each position of the user's table, and whether it has a target.

    A row without one is not in the sample. The next row stands in for it, to keep the positions.
    """
    order = _users_order(sample)
    if not sample.dropped or sample.views is None or sample.rows is None:
        return order, np.ones(sample.n, bool)
    kept = sample.rows[0, order]
    numbers = np.union1d(kept, sample.dropped)
    return order[np.minimum(np.searchsorted(kept, numbers), sample.n - 1)], np.isin(numbers, kept)


def _located(pairs: Iterable[Any], rows: Ints, present: Bools | None = None) -> list[Pair]:
    """Pairs of positions or masks as pairs of `rows`, less the positions that are not `present`."""
    positions, found = np.arange(len(rows)), []
    for train, test in pairs:
        sides = positions[train], positions[test]
        if any(side.ndim != 1 for side in sides):
            raise ValueError("each side of a split must be one list of row numbers")
        train, test = (rows[s if present is None else s[present[s]]] for s in sides)
        if len(test) or not len(sides[1]):  # else it tests only rows that have no target
            found.append((train, test))
    return found


@dataclass(frozen=True)
class _OwnSplits(Resampling):
    looped = True
    takes_weights = property(lambda self: True)
    keeps_groups = property(lambda self: True)  # the user's splits are the user's to judge

    def pairs(self, sample: Sample, rng: np.random.Generator) -> list[Pair]:
        """The training rows and the test rows of each split of one replicate."""
        raise NotImplementedError

    def _rows(self, sample: Sample, rng: np.random.Generator) -> list[Pair]:
        pairs = self.pairs(sample, rng)
        if not pairs or not all(len(train) and len(test) for train, test in pairs):
            raise ValueError("it gave no splits, or a split with an empty side")
        return pairs

    def plan(self, sample: Sample, stream: Stream) -> Splits:
        train, test = (
            np.array([[np.bincount(side, minlength=sample.n) for side in sides]])
            for sides in zip(*self._rows(sample, stream.generators()[0]), strict=True)
        )
        return Splits.from_vectors(test, train)

    def _trial(self, sample: Sample) -> list[Pair]:
        try:
            return self._rows(sample, np.random.default_rng(0))
        except CODE_ERRORS as error:
            rows = sample.n + len(sample.dropped)
            raise InputError(f"{self.label} cannot split {rows} rows: {cause(error)}") from error

    def workload(self, problem: Problem) -> Workload:
        sizes = [len(train) for train, _ in self._trial(Sample.example_of(problem))]
        return Workload(len(sizes), len(sizes) * problem.n, min(sizes))

    def _gap(self, problem: Problem) -> int:
        """The fewest times, or rows, between a split's last training row and first test row."""
        sample = Sample.example_of(problem)
        times, pairs = sample.time_ranks[0], self._trial(sample)
        return min(int(times[test].min() - times[train].max()) for train, test in pairs) - 1

    def keeps_order(self, problem: Problem) -> bool:
        return self._gap(problem) >= 0

    def inner_folds(self, problem: Problem, k: int) -> Resampling | None:
        return Forward(k, gap=self._gap(problem)) if self.keeps_order(problem) else None

    def run(self, validator: Validator, stream: Stream) -> Outcome:
        with _noting_failure(validator):
            return super().run(validator, stream)
        return Outcome(
            {label: Estimate(np.full(1, np.nan)) for label in validator.metrics}, np.full(1, -1)
        )


@dataclass(frozen=True)
class SplitFunction(FunctionPart, _OwnSplits):
    """`function(n, rng)` yields pairs of training and test rows; a row may be listed twice."""

    aggregate: str = option("auto", "pooled", "folds")

    def pairs(self, sample: Sample, rng: np.random.Generator) -> list[Pair]:
        rows, present = _users_positions(sample)
        return _located(self.function(len(rows), rng), rows, present)


def _shown(sample: Sample, rows: Ints) -> Any:
    """These rows of X, as the user knows it. A DataFrame also takes an array's `X[:, 1]`."""
    if sample.views is None or sample.rows is None:
        return sample.x[0, rows]
    import pandas as pd

    class Frame(pd.DataFrame):
        def __getitem__(self, key: Any) -> Any:
            if isinstance(key, tuple) and self.columns.nlevels == 1:
                return np.asarray(self.iloc[key])
            return super().__getitem__(key)

    x = next(iter(sample.views(sample.rows[0, rows])))
    return Frame(x) if isinstance(x, pd.DataFrame) else x


def _by_whole_times(splitter: Any, times: Ints) -> list[Pair]:
    """The splitter divides the distinct times, and each time brings all its rows."""
    return [
        (np.flatnonzero(np.isin(times, train)), np.flatnonzero(np.isin(times, test)))
        for train, test in splitter.split(np.unique(times)[:, None])
    ]


def _splitter(value: Any) -> Any:
    splitter = locate(value)
    splitter = splitter() if inspect.isclass(splitter) else splitter
    if not hasattr(splitter, "split"):
        raise ValueError("an object with a split method, or the dotted path of such a class")
    return splitter


@dataclass(frozen=True)
class Splitter(_OwnSplits):
    """Any scikit-learn splitter; the run seeds one that shuffles without a `random_state`.

    It splits the rows in the order of the user's table, but `TimeSeriesSplit` splits their times.
    """

    splitter: Any = setting(None, _splitter)
    aggregate: str = option("auto", "pooled", "folds")

    @property
    def label(self) -> str:
        name = type(self.splitter).__name__
        return _LISTED if name == "_CVIterableWrapper" else name

    @property
    def _from_scikit_learn(self) -> bool:
        return type(self.splitter).__module__.startswith("sklearn.")

    @property
    def splits_by_group(self) -> bool:
        if not self._from_scikit_learn:  # it declares nothing, so its name must tell
            return "Group" in self.label
        return bool(self.splitter.get_metadata_routing().consumes("split", ["groups"]))

    @property
    def _chosen_by_user(self) -> bool:
        """Whether it may hold positions: the user's class, `PredefinedSplit`, or listed pairs."""
        predefined = hasattr(self.splitter, "test_fold") or self.label == _LISTED
        return predefined or not self._from_scikit_learn

    @property
    def keeps_groups(self) -> bool:
        return self.splits_by_group or self._chosen_by_user

    def _parameters(self) -> dict[str, Any]:
        known = vars(self.splitter) | getattr(self.splitter, "cvargs", {})
        names = inspect.signature(type(self.splitter)).parameters
        return {name: known[name] for name in names if name in known}

    def settings(self) -> dict[str, Any]:
        return self._parameters() | {"aggregate": self.aggregate}

    def _with(self, changes: dict[str, Any]) -> Self:
        aggregate = changes.pop("aggregate", self.aggregate)
        try:
            return type(self)(type(self.splitter)(**self._parameters() | changes), aggregate)
        except ValueError as error:
            raise InputError(f"{self.label}: {error}") from error

    def pairs(self, sample: Sample, rng: np.random.Generator) -> list[Pair]:
        from sklearn.model_selection import TimeSeriesSplit

        splitter, settings = self.splitter, self._parameters()
        if settings.get("random_state", 0) is None and settings.get("shuffle", True):
            splitter = type(splitter)(**settings | {"random_state": int(rng.integers(2**31))})
        if isinstance(splitter, TimeSeriesSplit) and sample.times is not None:
            return _by_whole_times(splitter, sample.time_ranks[0])
        rows, present = (
            _users_positions(sample) if self._chosen_by_user else (_users_order(sample), None)
        )
        if (marked := len(getattr(splitter, "test_fold", rows))) != len(rows):
            raise ValueError(f"its test_fold has {marked} entries. Give one for every row")
        x = sample.x[0, rows] if self._from_scikit_learn else _shown(sample, rows)
        y = _target(sample)[rows]
        counted = self._from_scikit_learn and not self.splits_by_group
        if counted and splitter.get_n_splits(x, y) > _MOST_SPLITS:
            raise ValueError(f"it makes more than {_MOST_SPLITS:,} splits, which is the limit")
        # scikit-learn warns when a splitter is given groups that it ignores.
        wants_groups = self.splits_by_group or not self._from_scikit_learn
        groups = [sample.groups[0, rows]] if wants_groups and sample.groups is not None else []
        return _located(splitter.split(x, y, *groups), rows, present)


@dataclass(frozen=True)
class EstimateFunction(FunctionPart, Protocol):
    """`function(X, y, fit, rng)` returns an estimate, or an estimate and an interval.

    A dictionary of further numbers may come last.

    `fit(X, y)` returns a model with `predict`, and with the fitted scikit-learn `estimator` if
    there is one. If the function also takes `score`, it is called for each metric, and
    `score(model, X, y)` gives that metric on those rows.
    """

    looped = True
    shows_its_models = False
    returns_extras = True
    has_fold_spread = False
    keeps_groups = property(lambda self: True)
    expected_bias = "unbiased"

    @property
    def _takes_score(self) -> bool:
        return "score" in inspect.signature(self.function).parameters

    def check(self, metrics: Mapping[str, Metric]) -> None:
        self._expect("X", "y", "fit", "rng", *["score"] * self._takes_score)
        if len(metrics) > 1 and not self._takes_score:
            raise InputError(
                f"{self.label} returns one estimate, and there are {len(metrics)} metrics. Keep "
                "one, or give the function a fifth argument, score(model, X, y)."
            )

    def _call(
        self, validator: Validator, learner: Learner, metric: Metric, stream: Stream
    ) -> Estimate:
        sample, grid, fits = validator.sample, Grid.of(learner, {}, {}), 0

        def fit(x: ArrayLike, y: ArrayLike) -> Fitted:
            nonlocal fits
            fits += 1
            rows = Sample(as_rows(x)[None], np.asarray(y, float)[None], sample.classes)
            rows = replace(rows, stream=stream.child("fit", fits))
            model = Fitted(grid.fit(rows, Splits.whole(rows)), learner, sample.classes)
            if learner.looped:
                model.predict(rows.x[0, :1])  # makes it fit now
            notes = model.models.notes()
            validator.log.notes += notes
            if any(note.failed for note in notes):
                raise RuntimeError("a fit failed")
            return model

        def score(model: Fitted, x: ArrayLike, y: ArrayLike) -> float:
            labels = np.asarray(y, float)[None]
            output = model.output(x, metric.needs)[None]
            return float(metric.value(labels, output, np.ones(labels.shape))[0])

        estimate = Estimate(np.full(1, np.nan))
        with _noting_failure(validator):
            extra = {"score": score} if self._takes_score else {}
            rows = _users_order(sample)
            result = self.function(
                sample.x[0, rows], _target(sample)[rows], fit, *stream.generators(), **extra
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
            if not (isinstance(name, str) and _EXTRA_NAME.fullmatch(name)):
                raise InputError(
                    f"{self.label} returned a number called {str(name)[:70]!r}. Use up to 60 "
                    "letters, digits and underscores."
                )
            if not isinstance(number, Real | np.bool_):
                raise InputError(
                    f"{self.label} returned {name} as {type(number).__name__}. Make it one number."
                )
            extras[name] = np.array([number], float)
        interval = (bounds[0], bounds[1]) if bounds and not np.isnan(bounds[0][0]) else None
        return Estimate(value, interval, extras=extras)

    def run(self, validator: Validator, stream: Stream) -> Outcome:
        candidates, choice = validator.grid.candidates, np.zeros(1, np.int64)
        if len(candidates) > 1:
            scores = [
                self._call(validator, one, validator.tune_metric, stream).value[0]
                for one in candidates
            ]
            choice = validator.choose(np.array([scores]))
        estimates = {
            label: self._call(validator, candidates[choice[0]], metric, stream)
            for label, metric in validator.metrics.items()
        }
        return Outcome(estimates, choice)
