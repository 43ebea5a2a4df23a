"""Array types and the few operations that every layer needs.

Axes are named throughout as R replicates, S splits, C candidates, n rows, t test rows of a split,
p features and K classes.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import xarray as xr

Dataset: TypeAlias = "xr.Dataset"
"""For annotations, since xarray is slow to import."""
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Array = NDArray[Any]

BUDGET = 2**19
"""Numbers in a working array: enough to hide Python's overhead, few enough to stay in cache."""


def dot(a: Array, b: Array) -> Floats:
    """Sum of products over the last axis."""
    return np.einsum("...i,...i->...", a, b)


def ratio(top: Array | float, bottom: Array | float) -> Floats:
    """top / bottom, and NaN (undefined) where bottom is zero."""
    return top / np.where(bottom == 0, np.nan, bottom)


def weighted_mean(values: Array, weight: Array) -> Floats:
    """Mean over the last axis."""
    return ratio(dot(values, weight), np.einsum("...i->...", weight))


def gather(values: Array, rows: Ints) -> Array:
    """Each replicate's own rows: values (R, n, ...) and rows (R, S, t) give (R, S, t, ...)."""
    replicates, n = values.shape[:2]
    flat = rows + n * np.arange(replicates)[:, None, None]
    return values.reshape(replicates * n, *values.shape[2:]).take(flat, axis=0)


def choose(values: Array, choice: Ints) -> Array:
    """values (R, S, C, ...) at the candidates in choice (R or 1, S or 1, any number)."""
    return np.take_along_axis(values, choice.reshape(choice.shape + (1,) * (values.ndim - 3)), 2)


def dense_ranks(values: Array) -> Ints:
    """Along the last axis: 0 for the least value, 1 for the next, and the same for equal ones."""
    order = np.argsort(values, axis=-1, kind="stable")
    ordered = np.take_along_axis(values, order, -1)
    ranks = np.empty_like(order)
    np.put_along_axis(
        ranks, order, np.cumsum(np.diff(ordered, prepend=ordered[..., :1]) > 0, -1), -1
    )
    return ranks


def power_of_two(at_most: float) -> int:
    """The largest power of two up to `at_most`, and at least 1."""
    return 1 << max(int(at_most).bit_length() - 1, 0)


def slices(total: int, size: int) -> Iterator[slice]:
    """range(total) in consecutive pieces."""
    size = max(size, 1)
    return (slice(start, min(start + size, total)) for start in range(0, total, size))
