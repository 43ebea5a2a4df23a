"""Protocols from users' own splits."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from simstudy.core.arrays import Array, Bools, Ints
from simstudy.core.errors import InputError, cause
from simstudy.core.failures import CODE_ERRORS
from simstudy.core.functions import FunctionPart
from simstudy.core.imports import locate
from simstudy.core.settings import option, setting
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.protocols.base import Protocol
from simstudy.protocols.estimators import HeldOut
from simstudy.protocols.ordered import RollingOrigin
from simstudy.protocols.procedure import Procedure
from simstudy.protocols.random_schemes import Folds
from simstudy.protocols.schemes import Scheme, Structure, Workload

Pair = tuple[Ints, Ints]

_MOST_SPLITS = 100_000
_LISTED = "listed_splits"  # the label of the pairs that scikit-learn's `check_cv` has wrapped


def user_target(sample: Sample) -> Array:
    return sample.target.decoded(sample.y[0].copy())


def users_order(sample: Sample) -> Ints:
    """The rows of one replicate, in the order that they have in the user's table, if any."""
    if sample.user_rows is None or sample.rows is None:
        return np.arange(sample.n)
    return np.argsort(sample.rows[0])


def _users_positions(sample: Sample) -> tuple[Ints, Bools]:
    """The row of the sample at each position of the user's table, and whether it has a target.

    A row without one is not in the sample. The next row stands in for it, to keep the positions.
    """
    order = users_order(sample)
    if not sample.dropped or sample.user_rows is None or sample.rows is None:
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
class _UsersSplits(Scheme):
    """`pairs` gives the training rows and the test rows of each split of one replicate."""

    pairs: Callable[[Sample, np.random.Generator], list[Pair]]
    keeps_groups: bool = True  # positions that the user chose are the user's to judge
    by_group: bool = False

    text = "The splits are the user's own."
    looped = True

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
            raise InputError(f"it cannot split {rows} rows: {cause(error)}") from error

    def workload(self, problem: Problem) -> Workload:
        sizes = [len(train) for train, _ in self._trial(Sample.example_of(problem))]
        return Workload(len(sizes), len(sizes) * problem.n, min(sizes))

    def _gap(self, problem: Problem) -> int:
        """The fewest times, or rows, between a split's last training row and first test row."""
        sample = Sample.example_of(problem)
        times, pairs = sample.time_ranks[0], self._trial(sample)
        return min(int(times[test].min() - times[train].max()) for train, test in pairs) - 1

    def respects(self, structure: Structure, problem: Problem) -> bool:
        if structure == "order":
            return self._gap(problem) >= 0
        return structure == "groups" and self.keeps_groups

    def inner(self, problem: Problem, k: int) -> Scheme | None:
        if (gap := self._gap(problem)) >= 0:
            return RollingOrigin(k, gap=gap)
        return Folds(k, grouped=True) if self.by_group else None


@dataclass(frozen=True)
class SplitFunction(FunctionPart, Protocol):
    """`function(n, rng)` yields pairs of training and test rows; a row may be listed twice."""

    aggregate: str = option("auto", "pooled", "folds")

    def pairs(self, sample: Sample, rng: np.random.Generator) -> list[Pair]:
        rows, present = _users_positions(sample)
        return _located(self.function(len(rows), rng), rows, present)

    def compose(self) -> Procedure:
        return Procedure(_UsersSplits(self.pairs), HeldOut(self.aggregate))


def _shown(sample: Sample, rows: Ints) -> Any:
    """These rows of X, as the user knows it. A DataFrame also takes an array's `X[:, 1]`."""
    if sample.user_rows is None or sample.rows is None:
        return sample.x[0, rows]
    import pandas as pd

    class Frame(pd.DataFrame):
        def __getitem__(self, key: Any) -> Any:
            if isinstance(key, tuple) and self.columns.nlevels == 1:
                return np.asarray(self.iloc[key])
            return super().__getitem__(key)

    x = sample.user_rows(sample.rows[0, rows])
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
class Splitter(Protocol):
    """Any scikit-learn splitter; the run seeds one that shuffles without a `random_state`.

    It splits the rows in the order of the user's table, but `TimeSeriesSplit` splits their times.
    """

    full_name = "a splitter"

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
    def _by_group(self) -> bool:
        if not self._from_scikit_learn:  # it declares nothing, so its name must tell
            return "Group" in self.label
        return bool(self.splitter.get_metadata_routing().consumes("split", ["groups"]))

    @property
    def _chosen_by_user(self) -> bool:
        """Whether it may hold positions: the user's class, `PredefinedSplit`, or listed pairs."""
        predefined = hasattr(self.splitter, "test_fold") or self.label == _LISTED
        return predefined or not self._from_scikit_learn

    def compose(self) -> Procedure:
        scheme = _UsersSplits(self.pairs, self._by_group or self._chosen_by_user, self._by_group)
        return Procedure(scheme, HeldOut(self.aggregate))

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
            _users_positions(sample) if self._chosen_by_user else (users_order(sample), None)
        )
        if (marked := len(getattr(splitter, "test_fold", rows))) != len(rows):
            raise ValueError(f"its test_fold has {marked} entries. Give one for every row")
        x = sample.x[0, rows] if self._from_scikit_learn else _shown(sample, rows)
        y = user_target(sample)[rows]
        counted = self._from_scikit_learn and not self._by_group
        if counted and splitter.get_n_splits(x, y) > _MOST_SPLITS:
            raise ValueError(f"it makes more than {_MOST_SPLITS:,} splits, which is the limit")
        # scikit-learn warns when a splitter is given groups that it ignores.
        wants_groups = self._by_group or not self._from_scikit_learn
        groups = [sample.groups[0, rows]] if wants_groups and sample.groups is not None else []
        return _located(splitter.split(x, y, *groups), rows, present)
