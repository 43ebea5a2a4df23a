"""Random numbers and bit counting for the trees' inner loops."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from simstudy.learners.kernels import internal

inlined = internal(allocates=False, inline=True)
"""For a helper that is merged into its caller. It can neither make arrays nor return them.

In return its views of arrays are not reference-counted, which would cost more than a small node's
whole work.
"""
signed: Any = np.int64
"""Numba's own `int` keeps a narrow or unsigned type, and compiles a callee anew for a constant."""


def _trailing_zeros(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], context.get_constant(numba.boolean, True))

    return word(word), generate


trailing_zeros = intrinsic(_trailing_zeros)
"""Of an unsigned integer that is not zero."""


@inlined
def bits_of(value: float) -> int:
    """A whole number that orders as `value` does, if that is not negative."""
    return signed(np.float64(value).view(np.int64))


@inlined
def advance(state: np.uint64) -> np.uint64:
    """The next state of a SplitMix64 generator."""
    return state + np.uint64(0x9E3779B97F4A7C15)


@inlined
def below(state: np.uint64, limit: int) -> np.uint64:
    """That generator's whole number from 0 to `limit` - 1."""
    mixed = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((mixed >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32)
