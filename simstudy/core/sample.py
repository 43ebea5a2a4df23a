"""A batch of samples, and the ways to split it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self, cast

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints, dense_ranks, gather
from simstudy.core.stream import Stream


@dataclass(frozen=True)
class Problem:
    """What is known of the data before any is drawn.

    `classes` is 0 for regression. `groups` and `times` count the distinct ones, and `coordinates`
    the dimensions of a place; each is 0 if the rows have none. `example(n)` gives one
    replicate of n real rows, where there are any.
    """

    n: int
    features: int
    classes: int = 0
    groups: int = 0
    times: int = 0
    coordinates: int = 0
    example: "Callable[[int], Sample] | None" = field(default=None, compare=False, repr=False)
    weighted: bool = False

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression"


@dataclass(frozen=True)
class Sample:
    """x (R, n, p) and y (R, n), where classes are coded 0.0, 1.0, ...

    Splits may need each row's group (R, n), a code below n; its time (R, n); or its place
    (R, n, dimensions). `rows` (R, n) say where in a finite population the rows came from.
    `stream` seeds the learners that are themselves random, unless `seeds` (R,) do, as when several
    replicates here are views of one. `populations` (R,) hold whatever a distribution needs to give
    the truth, where each replicate has drawn a population of its own. `weights` (R, n) are
    sampling weights, for fitting and for scoring. `views(rows)` yields some of one table's `rows`
    in the forms that its user knows, for the user's own splitter.
    """

    x: Floats
    y: Floats
    classes: int = 0
    groups: Ints | None = None
    stream: Stream | None = None
    rows: Ints | None = None
    seeds: Ints | None = None
    times: Floats | None = None
    places: Floats | None = None
    populations: Array | None = None
    weights: Floats | None = None
    views: Callable[[Ints], Iterable[Any]] | None = None
    dropped: tuple[int, ...] = ()  # the rows of the user's table that have no target

    _BY_ROW: ClassVar = ("x", "y", "groups", "rows", "times", "places", "weights")

    @classmethod
    def example_of(cls, problem: Problem) -> Self:
        """One replicate with the shape of a problem, to try a plan of splits on."""
        if problem.example:
            return cast(Self, problem.example(problem.n))
        rng, rows = np.random.default_rng(0), np.arange(problem.n)[None]
        x = rng.standard_normal((1, problem.n, problem.features))
        y = rows % problem.classes if problem.classes else rows / problem.n
        return cls(
            x,
            y.astype(float),
            problem.classes,
            rows % problem.groups if problem.groups else None,
            times=(rows * problem.times // problem.n).astype(float) if problem.times else None,
            places=rng.random((1, problem.n, problem.coordinates)) if problem.coordinates else None,
        )

    @property
    def replicates(self) -> int:
        return self.x.shape[0]

    @property
    def n(self) -> int:
        return self.x.shape[1]

    @property
    def features(self) -> int:
        return self.x.shape[2]

    @cached_property
    def time_ranks(self) -> Ints:
        """(R, n): the rank of each row's time among the distinct times; without times, its own."""
        if self.times is None:
            return np.broadcast_to(np.arange(self.n), self.y.shape)
        return dense_ranks(self.times)

    @property
    def problem(self) -> Problem:
        """With the counts of the first replicate."""
        return Problem(
            self.n,
            self.features,
            self.classes,
            0 if self.groups is None else len(np.unique(self.groups[0])),
            0 if self.times is None else len(np.unique(self.times[0])),
            0 if self.places is None else self.places.shape[2],
            self.take(slice(0, 1)).head,
            self.weights is not None,
        )

    def _mapped(self, names: tuple[str, ...], change: Callable[[Array], Array]) -> dict[str, Any]:
        present = ((name, getattr(self, name)) for name in names)
        return {name: change(values) for name, values in present if values is not None}

    def take(self, replicates: slice) -> Self:
        arrays = self._mapped((*self._BY_ROW, "seeds", "populations"), lambda a: a[replicates])
        return replace(self, stream=self.stream and self.stream.take(replicates), **arrays)

    def subset(self, rows: Ints) -> Self:
        """Each replicate's own rows (R, m), with their groups, times and places."""
        arrays = self._mapped(self._BY_ROW, lambda a: gather(a, rows[:, None])[:, 0])
        if self.groups is not None:
            arrays["groups"] = dense_ranks(arrays["groups"])
        return replace(self, dropped=self.dropped if rows.shape[1] == self.n else (), **arrays)

    @classmethod
    def joined(cls, samples: Sequence[Self]) -> Self:
        """The replicates of all of them."""
        names = samples[0]._mapped((*cls._BY_ROW, "populations"), np.asarray)
        arrays: Any = {name: np.concatenate([getattr(s, name) for s in samples]) for name in names}
        return replace(samples[0], **arrays)

    def head(self, n: int) -> Self:
        """The first n rows."""
        return self.subset(np.tile(np.arange(min(n, self.n)), (self.replicates, 1)))

    def with_versions(self, x: Floats) -> Self:
        """A replicate for each of the versions x (R, S, n, p') of each replicate's features."""
        copies = x.shape[1]
        names = (*self._BY_ROW[1:], "populations")
        arrays = self._mapped(names, lambda a: np.repeat(a, copies, 0))
        stream = self.stream
        if stream:
            own = stream.replicates
            stream = replace(stream, replicates=range(own.start * copies, own.stop * copies))
        seeds = np.repeat(self.replicate_seeds(), copies)
        return replace(self, x=x.reshape(-1, *x.shape[2:]), stream=stream, seeds=seeds, **arrays)

    def replicate_seeds(self) -> Ints:
        """(R,): a seed for each replicate's random learners."""
        if self.seeds is not None:
            return self.seeds
        return self.stream.integers(2**53) if self.stream else np.zeros(self.replicates, np.int64)


@dataclass(frozen=True)
class Splits:
    """S splits of each replicate's n rows.

    `test` (R, S, t) lists the rows to predict; None means all n. `weight` (R or 1, S, t) says how
    much each counts; a short list is padded by repeating a row with weight 0. `train` (R, S, n)
    counts how often each row is trained on; None means once for every row not in `test`, which
    keeps leave-one-out linear in n and lets learners take shortcuts.
    """

    n: int
    test: Ints | None
    weight: Floats
    train: Array | None = None
    repeats: int = 1  # of a round of folds, each of which tests every row once

    @classmethod
    def whole(cls, sample: Sample) -> Self:
        """Train and test on every row."""
        train = np.ones((sample.replicates, 1, sample.n), np.uint16)
        return cls(sample.n, None, np.ones((1, 1, sample.n)), train)

    @classmethod
    def holding_out(cls, n: int, test: Ints) -> Self:
        return cls(n, test, np.ones((1, *test.shape[1:])))

    @classmethod
    def from_vectors(cls, weight: Array, train: Array | None = None) -> Self:
        """From test weights (R, S, n) and training counts (R, S, n)."""
        tested = weight > 0
        width = max(int(tested.sum(-1).max()), 1)
        test = np.argsort(~tested, axis=-1, kind="stable")[..., :width]
        kept = np.take_along_axis(weight, test, -1).astype(float)
        counts = ~tested if train is None else train
        return cls(
            weight.shape[-1],
            np.where(kept > 0, test, test[..., :1]),
            kept,
            counts.astype(np.uint16),
        )

    def __len__(self) -> int:
        return self.weight.shape[1]

    @property
    def leaves_one_out(self) -> bool:
        return self.train is None and self.weight.shape[2] == 1 and len(self) > 1

    @cached_property
    def growing(self) -> Ints | None:
        """(S,): the sizes of the training sets, if those are ever more of the first rows."""
        if self.train is None or len(self) < 2:
            return None
        ends = self.train[0].sum(-1, dtype=np.int64)
        first_rows = np.arange(self.n) < ends[:, None]
        if (np.diff(ends) < 0).any() or (self.train[0] != first_rows).any():
            return None
        return ends if (self.train == self.train[0]).all() else None

    @cached_property
    def counts(self) -> Array:
        """Training counts (R, S, n)."""
        if self.train is not None:
            return self.train
        assert self.test is not None
        replicates, splits, _ = self.test.shape
        counts = np.ones(replicates * splits * self.n, np.uint16)
        starts = np.arange(0, counts.size, self.n).reshape(replicates, splits, 1)
        counts[self.test + starts] = 0
        return counts.reshape(replicates, splits, self.n)

    def seeds(self, sample: Sample) -> Array:
        """(R, S) unsigned 64-bit seeds for a random learner's fits.

        A seed follows from the replicate and the training set alone, so it does not depend on
        which other splits are fitted in the same call.
        """
        row_keys = scramble(np.arange(1, self.n + 1, dtype=np.uint64))
        training_set = np.einsum("rsn,n->rs", self.counts, row_keys)
        return scramble(training_set + scramble(sample.replicate_seeds()[:, None].astype("u8")))

    def select(self, splits: slice) -> Self:
        """Some of the splits."""
        if splits == slice(0, len(self)):
            return self
        return replace(
            self,
            test=None if self.test is None else self.test[:, splits],
            weight=self.weight[:, splits],
            train=None if self.train is None else self.train[:, splits],
        )

    def repeated(self, replicates: int) -> Self:
        """One replicate's splits for so many."""

        def repeat(values: Array | None) -> Any:
            return None if values is None else np.repeat(values, replicates, 0)

        return replace(self, test=repeat(self.test), train=repeat(self.train))

    def take(self, replicates: slice) -> Self:
        return replace(
            self,
            test=None if self.test is None else self.test[replicates],
            weight=self.weight if len(self.weight) == 1 else self.weight[replicates],
            train=None if self.train is None else self.train[replicates],
        )


def scramble(keys: Array) -> Array:
    """SplitMix64's output function: a one-to-one hash of unsigned 64-bit integers."""
    keys = keys * np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> 27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> 31)
