"""Random streams, derived from (seed, block, purpose)."""

import hashlib
import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simstudy.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Stream:
    """The randomness of some consecutive replicates of one block.

    A replicate's numbers do not depend on which others are drawn with it, so a block can be
    computed in pieces of any size.
    """

    seed: int
    block: int
    replicates: range
    purpose: tuple[str, ...] = ()

    def child(self, *purpose: object) -> Self:
        """An independent stream, keyed by name."""
        return replace(self, purpose=(*self.purpose, *map(str, purpose)))

    def take(self, replicates: slice) -> Self:
        return replace(self, replicates=self.replicates[replicates])

    def _bits(self) -> np.random.PCG64:
        digest = hashlib.sha256(repr(self.purpose).encode()).digest()
        key = (self.block, int.from_bytes(digest[:16], "little"))
        return np.random.PCG64(np.random.SeedSequence(self.seed, spawn_key=key))

    def generator(self) -> np.random.Generator:
        """One generator for the whole block."""
        return np.random.Generator(self._bits())

    def generators(self) -> list[np.random.Generator]:
        """A generator of its own for each replicate: for work that dwarfs making one."""
        return [self.child("replicate", index).generator() for index in self.replicates]

    def uniform(self, *shape: int) -> Floats:
        """(R, *shape) numbers in [0, 1)."""
        bits = self._bits()
        bits.advance(self.replicates.start * math.prod(shape))  # a double takes one step
        return np.random.Generator(bits).random((len(self.replicates), *shape))

    def integers(self, bound: int, *shape: int) -> Ints:
        """(R, *shape) whole numbers in [0, bound)."""
        return (self.uniform(*shape) * bound).astype(np.int64)

    def permutations(self, *shape: int) -> Ints:
        """(R, *shape), each last axis a shuffle of range(shape[-1])."""
        # Sorting keys that carry their position in the low bits is several times faster than
        # argsort, and leaves no ties for the platform's sort to break.
        low = (1 << (shape[-1] - 1).bit_length()) - 1
        keys = self.uniform(*shape).view(np.int64)
        keys &= ~low
        keys |= np.arange(shape[-1])
        keys.sort()
        keys &= low
        return keys
