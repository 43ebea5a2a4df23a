"""Splits of a batch of samples, as training counts and test weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.data.sample import Sample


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
        test = np.where(kept > 0, test, test[..., :1])
        return cls(weight.shape[-1], test, kept, counts.astype(np.uint16))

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

    def _mapped(self, change: Callable[[Array], Array], weight: Floats) -> Self:
        test, train = (None if rows is None else change(rows) for rows in (self.test, self.train))
        return replace(self, test=test, weight=weight, train=train)

    def select(self, splits: slice) -> Self:
        """Some of the splits."""
        if splits == slice(0, len(self)):
            return self
        return self._mapped(lambda rows: rows[:, splits], self.weight[:, splits])

    def repeated(self, replicates: int) -> Self:
        """One replicate's splits for so many."""
        return self._mapped(lambda rows: np.repeat(rows, replicates, 0), self.weight)

    def take(self, replicates: slice) -> Self:
        weight = self.weight if len(self.weight) == 1 else self.weight[replicates]
        return self._mapped(lambda rows: rows[replicates], weight)


def scramble(keys: Array) -> Array:
    """SplitMix64's output function: a one-to-one hash of unsigned 64-bit integers."""
    keys = keys * np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> 27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> 31)
