"""A batch of samples, and what is known of them before they are drawn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self, cast

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints, dense_ranks, gather
from simstudy.core.stream import Stream
from simstudy.targets import Numbers, Target


@dataclass(frozen=True)
class Problem:
    """What is known of the data before any is drawn.

    `groups` and `times` count the distinct ones, and `coordinates`
    the dimensions of a place; each is 0 if the rows have none. `example(n)` gives one
    replicate of n real rows, where there are any.
    """

    n: int
    features: int
    target: Target = Numbers()
    groups: int = 0
    times: int = 0
    coordinates: int = 0
    example: "Callable[[int], Sample] | None" = field(default=None, compare=False, repr=False)
    weighted: bool = False

    @property
    def classes(self) -> int:
        return self.target.classes


@dataclass(frozen=True)
class Sample:
    """x (R, n, p) and y (R, n), which is coded as `target` says.

    Splits may need each row's group (R, n), a code below n; its time (R, n); or its place
    (R, n, dimensions). `rows` (R, n) say where in a finite population the rows came from.
    `stream` seeds the learners that are themselves random, unless `seeds` (R,) do, as when several
    replicates here are views of one. `populations` (R,) hold whatever a distribution needs to give
    the truth, where each replicate has drawn a population of its own. `weights` (R, n) are
    sampling weights, for fitting and for scoring. `user_rows(rows)` gives some `rows` of one
    table in the form that its user knows, for the user's own splitter.
    """

    x: Floats
    y: Floats
    target: Target = Numbers()
    groups: Ints | None = None
    stream: Stream | None = None
    rows: Ints | None = None
    seeds: Ints | None = None
    times: Floats | None = None
    places: Floats | None = None
    populations: Array | None = None
    weights: Floats | None = None
    user_rows: Callable[[Ints], Any] | None = None
    dropped: tuple[int, ...] = ()  # the rows of the user's table that have no target
    absolute_weights: bool = False  # a fit takes `weights` as they are, not scaled to a mean of 1
    resampled: bool = False  # the samplers outside the splits have been applied
    failure: str = ""  # why they could not be, so that no model can be fitted
    as_frame: Callable[[Floats], Any] | None = None  # rows of x with the user's own columns

    _BY_ROW: ClassVar = ("x", "y", "groups", "rows", "times", "places", "weights")

    @classmethod
    def example_of(cls, problem: Problem) -> Self:
        """One replicate with the shape of a problem, to try a plan of splits on."""
        if problem.example:
            return cast(Self, problem.example(problem.n))
        rng, rows = np.random.default_rng(0), np.arange(problem.n)[None]
        x = rng.standard_normal((1, problem.n, problem.features))
        return cls(
            x,
            problem.target.example(problem.n)[None],
            problem.target,
            rows % problem.groups if problem.groups else None,
            times=(rows * problem.times // problem.n).astype(float) if problem.times else None,
            places=rng.random((1, problem.n, problem.coordinates)) if problem.coordinates else None,
        )

    @property
    def classes(self) -> int:
        return self.target.classes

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
            self.target,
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

    def with_rows(self, x: Floats, y: Floats) -> Self:
        """The same replicates with made-up rows, of which nothing else is known."""
        unknown: Any = dict.fromkeys((*self._BY_ROW[2:], "user_rows", "as_frame"))
        return replace(self, x=x, y=y, dropped=(), **unknown)

    def replicate_seeds(self) -> Ints:
        """(R,): a seed for each replicate's random learners."""
        if self.seeds is not None:
            return self.seeds
        return self.stream.integers(2**53) if self.stream else np.zeros(self.replicates, np.int64)
