"""Random folds and held-out sets: of rows, by class, or of whole groups."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints, dot, gather
from simstudy.core.errors import InputError
from simstudy.core.settings import Part, flag
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.schemes import Scheme, Structure, Workload
from simstudy.protocols.validator import Validator


def _sorted_by(order: Ints, keys: Array) -> Ints:
    return np.take_along_axis(order, np.argsort(keys, axis=-1, kind="stable"), -1)


def _strata(sample: Sample, order: Ints) -> Array:
    """Of the rows in `order` (R, S, n), as 16-bit integers, which sort in linear time."""
    return gather(sample.target.stratum(sample.y).astype(np.int16), order)


def _balanced_groups(sample: Sample, stream: Stream, k: int, counts: Array) -> Ints:
    """(R, S, n): folds of whole groups that keep the class shares as well as they can.

    From the largest down, each group joins the fold that has the least of its classes.
    """
    assert sample.groups is not None
    groups = np.broadcast_to(sample.groups[:, None], counts.shape)
    r, s = np.meshgrid(*map(np.arange, counts.shape[:2]), indexing="ij")
    shares = np.zeros((*counts.shape, sample.target.strata))
    labels = sample.target.stratum(sample.y[:, None])
    np.add.at(shares, (r[..., None], s[..., None], groups, labels), counts)
    shares /= np.maximum(shares.sum(2, keepdims=True), 1)
    order = stream.permutations(*counts.shape[1:])
    # Groups within a factor of two stay in random order, so that repeats differ.
    size = np.floor(np.log2(np.maximum(shares.max(-1), 1e-300)))
    order = _sorted_by(order, -np.take_along_axis(size, order, -1))
    filled, fold = np.zeros((*r.shape, k, sample.target.strata)), np.zeros(counts.shape, np.int64)
    for group in np.moveaxis(order, -1, 0)[: shares.any(-1).sum(-1).max()]:
        own = shares[r, s, group]
        crowding = dot(filled, own[:, :, None]) + 1e-12 * filled.sum(-1)
        fold[r, s, group] = emptiest = crowding.argmin(-1)
        filled[r, s, emptiest] += own
    return np.take_along_axis(fold, groups, -1)


@dataclass(frozen=True, kw_only=True)
class Shuffled(Part):
    """`stratified` keeps the class shares in every split; `grouped` never divides a group."""

    stratified: bool = flag(False)
    grouped: bool = flag(False)

    @property
    def dealing(self) -> dict[str, Any]:
        return {"stratified": self.stratified, "grouped": self.grouped}


@dataclass(frozen=True, kw_only=True)
class _Shuffling(Scheme):
    stratified: bool = False
    grouped: bool = False

    @property
    def ignores_data(self) -> bool:
        return not (self.stratified or self.grouped)

    def respects(self, structure: Structure, problem: Problem) -> bool:
        return structure == "groups" and self.grouped

    def inner(self, problem: Problem, k: int) -> Scheme | None:
        return Folds(k, grouped=True) if self.grouped else None

    def sentences(self, problem: Problem) -> Iterator[str]:
        yield self.text
        yield f"Every split keeps the shares of {problem.target.strata_name}." * self.stratified
        yield "No group is divided, and fractions and folds count groups." * self.grouped

    @property
    def noun(self) -> str:
        return "groups" if self.grouped else "rows"

    def units(self, problem: Problem) -> int:
        """How many rows, or groups, there are to divide."""
        if self.stratified and not problem.target.strata:
            raise InputError("a numeric target has no classes. Set stratified=false.")
        if self.grouped and not problem.groups:
            raise InputError(
                "the data has no groups. Set grouped=false, or use data with "
                "groups, such as distribution=clustered or a table with groups=COLUMN."
            )
        return problem.groups if self.grouped else problem.n

    def rows(self, problem: Problem, units: int) -> int:
        """About how many rows so many units hold."""
        return units * problem.n // self.units(problem)

    def _ranks(self, sample: Sample, stream: Stream, counts: Array) -> Ints:
        """(R, S, n): the turn in which each row is dealt, among those that `counts` includes."""
        order, present = stream.permutations(*counts.shape[1:]), counts > 0
        if self.grouped:
            assert sample.groups is not None
            groups = np.broadcast_to(sample.groups[:, None], counts.shape)
            r, s, i = np.nonzero(present)
            present = np.zeros(counts.shape, bool)
            present[r, s, groups[r, s, i]] = True
        keys = np.where(np.take_along_axis(present, order, -1), 0, 2**15 - 1).astype(np.int16)
        if self.stratified:
            keys = np.maximum(keys, _strata(sample, order))
        ranks = np.empty_like(order)
        np.put_along_axis(ranks, _sorted_by(order, keys), np.arange(sample.n), -1)
        return np.take_along_axis(ranks, groups, -1) if self.grouped else ranks


@dataclass(frozen=True)
class Folds(_Shuffling):
    """k random folds, `repeats` times over."""

    k: int
    repeats: int = 1

    text = (
        "The rows are dealt at random into $k$ folds, and each fold is tested on the model fitted "
        "to the others [@stone1974; @geisser1975]."
    )

    def after_folds(
        self, problem: Problem, k: int, units: int | None = None, key: str = "k"
    ) -> int:
        """The units left for training beside the largest of k folds."""
        units = self.units(problem) if units is None else units
        if k > units:
            raise InputError(
                f"{key} = {k} folds need at least {k} {self.noun}, and there are {units}. "
                f"Lower {key}, or raise n."
            )
        return units - -(-units // k)

    def workload(self, problem: Problem) -> Workload:
        rows = self.rows(problem, self.after_folds(problem, self.k))
        return Workload(self.k * self.repeats, problem.n * self.repeats, rows)

    def _within(self, sample: Sample, stream: Stream, counts: Array) -> Splits:
        """k folds of each training set (R, S, n). The copies of a row stay on one side."""
        k = self.k
        if self.stratified and self.grouped:
            fold = _balanced_groups(sample, stream, k, counts)
        else:
            fold = self._ranks(sample, stream, counts) % k
        held = fold[:, :, None] == np.arange(k)[:, None]
        weight, train = (
            (counts[:, :, None] * side).reshape(len(counts), -1, sample.n) for side in (held, ~held)
        )
        return Splits.from_vectors(weight, train)

    def plan_within(self, sample: Sample, stream: Stream, outer: Splits) -> Splits | None:
        return self._within(sample, stream, outer.counts) if self.repeats == 1 else None

    def plan(self, sample: Sample, stream: Stream) -> Splits:
        n, k, repeats = sample.n, self.k, self.repeats
        if self.grouped:
            everything = np.ones((sample.replicates, repeats, n), np.uint16)
            return replace(self._within(sample, stream, everything), repeats=repeats)
        order = stream.permutations(repeats, n)
        if self.stratified:
            order = _sorted_by(order, _strata(sample, order))
        turns = np.arange(k)[:, None] + k * np.arange(-(-n // k))
        test = order.take(np.where(turns < n, turns, turns[:, :1]), axis=-1)
        weight = np.tile(turns < n, (repeats, 1))[None].astype(float)
        return Splits(n, test.reshape(sample.replicates, repeats * k, -1), weight, repeats=repeats)

    def sentences(self, problem: Problem) -> Iterator[str]:
        yield from super().sentences(problem)
        yield "That is repeated $R$ times, and the estimates are averaged." * (self.repeats > 1)


@dataclass(frozen=True)
class RandomHoldouts(_Shuffling):
    """`repeats` independent splits, each of which tests the same share of the rows."""

    test_fraction: float
    repeats: int = 1

    text = r"A model is tested on $\mathrm{round}(f n)$ random rows, and fitted to the others."

    def after_fractions(self, problem: Problem, **fractions: float) -> int:
        """The units left for training beside these shares of them."""
        if self.stratified and self.grouped:
            raise InputError("choose stratified or grouped, not both. Folds can be both.")
        units = self.units(problem)
        left = units - sum(round(share * units) for share in fractions.values())
        for key, share in fractions.items():
            if left < 1 or round(share * units) < 1:
                raise InputError(
                    f"{key} = {share:g} of {units} {self.noun} leaves nothing to "
                    f"{'train' if left < 1 else 'test'} on. Change {key}, or raise n."
                )
        return left

    def workload(self, problem: Problem) -> Workload:
        rows = self.rows(problem, self.after_fractions(problem, test_fraction=self.test_fraction))
        copies = 1 if self.repeats == 1 else 2 * self.repeats  # with room for two halves
        return Workload(copies, copies * (problem.n - rows), rows)

    def plan(self, sample: Sample, stream: Stream) -> Splits:
        return self.held_out(sample, stream, [self.test_fraction])[0]

    def sentences(self, problem: Problem) -> Iterator[str]:
        yield from super().sentences(problem)
        yield "There are $J$ such splits, drawn independently [@nadeau2003]." * (self.repeats > 1)

    def held_out(self, sample: Sample, stream: Stream, fractions: list[float]) -> list[Splits]:
        """Disjoint random sets with these shares of the rows, each as splits that hold it out."""
        n, repeats = sample.n, self.repeats
        if self.grouped:
            ranks = self._ranks(sample, stream, np.ones((sample.replicates, repeats, n), np.uint16))
            sizes = np.rint(np.multiply.outer(fractions, ranks.max(-1, keepdims=True) + 1))
            return [
                Splits.from_vectors((end - size <= ranks) & (ranks < end))
                for size, end in zip(sizes, sizes.cumsum(0), strict=True)
            ]
        order = stream.permutations(repeats, n)
        if self.stratified:
            # Spread each class evenly, from a random start, so that any run of rows is balanced.
            labels = _strata(sample, order)
            starts = stream.child("start").uniform(repeats, sample.target.strata)
            place: Floats = np.zeros(order.shape)
            for k in range(sample.target.strata):
                member = labels == k
                seen = np.cumsum(member, -1)
                place += member * (seen - starts[..., k, None]) / np.maximum(seen[..., -1:], 1)
            order = _sorted_by(order, place)
        ends = np.cumsum([round(share * n) for share in fractions])
        return [Splits.holding_out(n, rows) for rows in np.split(order, ends, -1)[:-1]]


def other_folds(validator: Validator, outer: Splits, k: int) -> Predictions:
    """Inside each outer fold i, test on each other fold j the model trained without both.

    The result has a replicate for each (replicate, outer split), with k - 1 splits. Folds i and j
    leave the same rows as j and i, so half of the models serve twice.
    """
    assert outer.test is not None
    _, total, t = outer.test.shape
    pairs = np.array(list(combinations(range(k), 2)))
    pair_of = np.zeros((k, k), np.int64)
    pair_of[tuple(pairs.T)] = pair_of[tuple(pairs.T[::-1])] = np.arange(len(pairs))
    i, j = np.nonzero(~np.eye(k, dtype=bool))
    repeat = np.arange(total // k)[:, None]
    pair = (pair_of[i, j] + len(pairs) * repeat).ravel()
    side = np.tile(j > i, total // k).astype(np.int64)
    both = (pairs + k * repeat[..., None]).reshape(-1, 2)
    test = outer.test[:, both].reshape(-1, len(both), 2 * t)
    weight = outer.weight[:, both].reshape(-1, len(both), 2 * t)
    tested = validator.test(Splits(outer.n, test, weight), fits=len(pair))

    def halves(values: Array) -> Array:
        split = values.reshape(*values.shape[:3], 2, t, *values.shape[4:])
        return np.moveaxis(split, 3, 2)[:, pair, side]

    return replace(tested.map(halves), failed=tested.failed[:, pair]).regroup(k - 1)
