"""A pool of many new rows: the table's, blurred.

Plain copies of rows would let a flexible learner meet its training rows again.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from simstudy.core.arrays import Floats, Ints, slices
from simstudy.tables import Table

_MOST_ROWS = 40_000
_MOST_NUMBERS = 2**23
_FITTED_ROWS = 2000
_FEWEST_VALUES = 10
"""A column with no more values than this is a category or a count, and is not blurred."""


def within_correlation(values: Floats, groups: Ints | None) -> float:
    """Between two rows of one group, for values (n,) or on average over their columns (n, K)."""
    if groups is None:
        return 0.0
    centred = (values - values.mean(0)).reshape(len(values), -1)
    sizes, squares = np.bincount(groups), (centred**2).sum()
    sums = np.stack([np.bincount(groups, column) for column in centred.T])
    pairs = (sizes * (sizes - 1)).sum()
    if not pairs or not squares:
        return 0.0
    return float(np.clip(((sums**2).sum() - squares) / pairs / (squares / len(values)), 0, 1))


def correlated_normals(rng: np.random.Generator, groups: Ints, correlation: Floats) -> Floats:
    """(m, q) standard normals, whose columns have these correlations (q,) within a group."""
    if not correlation.any():
        return rng.standard_normal((len(groups), len(correlation)))
    shared = rng.standard_normal((groups.max() + 1, len(correlation)))[groups]
    own = rng.standard_normal(shared.shape)
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own


def pool_rows(n: int, p: int) -> int:
    """Enough rows that a sample seldom holds one twice, as far as memory allows."""
    return int(np.clip(_MOST_NUMBERS // p, min(20 * n, 4000), _MOST_ROWS))


def shuffled_pool(table: Table, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """x (M, p) in random order, with each group's rows together, and where each group starts."""
    n = len(table.y)
    units = np.arange(n) if table.groups is None else table.groups
    sizes = np.bincount(units)
    wanted = pool_rows(*table.x.shape) * len(sizes) // n + 2
    drawn = rng.permutation(np.resize(rng.permutation(len(sizes)), wanted))
    owner = np.repeat(np.arange(len(drawn)), sizes[drawn])
    starts = np.cumsum(sizes[drawn]) - sizes[drawn]
    places = (np.cumsum(sizes) - sizes)[drawn][owner] + np.arange(len(owner)) - starts[owner]
    return _blurred(table, np.argsort(units, kind="stable")[places], owner, rng), starts


def ordered_pool(table: Table, rng: np.random.Generator) -> Floats:
    """x (M, p): whole copies of the table, one after another."""
    n, p = table.x.shape
    rows = np.tile(np.arange(n), -(-pool_rows(n, p) // n))
    return _blurred(table, rows, np.arange(len(rows)), rng)


def _blurred(table: Table, rows: Ints, owner: Ints, rng: np.random.Generator) -> Floats:
    """These rows, moved on the scale of normal scores.

    Each column thus keeps its distribution, however skewed, and its missing values.
    """
    x = table.x[rows]
    smooth = np.array([len(np.unique(column)) > _FEWEST_VALUES for column in table.x.T])
    if not smooth.any():
        return x
    columns, shuffle = x.T[smooth], rng.permutation(len(x))
    order = shuffle[np.argsort(columns[:, shuffle], kind="stable")]  # ties fall at random
    known = np.isfinite(columns).sum(1, keepdims=True)
    scores = np.empty(columns.shape)
    np.put_along_axis(scores, order, ndtri((np.arange(len(x)) + 0.5) / known), 1)
    own = np.unique(rows, return_index=True)[1]
    groups = None if table.groups is None else table.groups[rows[own]]
    del order
    noise = _noise_like(np.nan_to_num(scores[:, own].T), groups, owner, rng).T
    p = len(columns)
    width = min((4 / (p + 2) / len(table.y)) ** (1 / (p + 4)), 0.95)  # Silverman's rule
    for some in slices(p, 256):  # a few columns at a time, to save memory
        level = ndtr(np.sqrt(1 - width**2) * np.nan_to_num(scores[some]) + width * noise[some])
        at = np.flatnonzero(smooth)[some]
        x[:, at] = np.where(np.isnan(columns[some]), np.nan, _quantiles(table.x.T[at], level)).T
    return x


def _quantiles(columns: Floats, level: Floats) -> Floats:
    """(p, M) between the columns' (p, n) values, so that new rows tie only where those do."""
    values = np.sort(columns)
    last = np.isfinite(values).sum(1, keepdims=True) - 1
    position = np.clip(level * (last + 1) - 0.5, 0, last)
    below = np.minimum(position.astype(np.int64), last - 1)
    low, high = (np.take_along_axis(values, at, 1) for at in (below, below + 1))
    return low + (position - below) * (high - low)


def _noise_like(
    scores: Floats, groups: Ints | None, owner: Ints, rng: np.random.Generator
) -> Floats:
    """(M, p) normals that correlate as the scores (n, p) do, across columns and within groups."""
    from sklearn.covariance import ledoit_wolf_shrinkage

    some = scores[rng.permutation(len(scores))[:_FITTED_ROWS]]
    _, scales, axes = np.linalg.svd(some / np.sqrt(len(some)), full_matrices=False)
    within = within_correlation(scores, groups)
    along = correlated_normals(rng, owner, np.full(len(scales), within)) * scales @ axes
    across = correlated_normals(rng, owner, np.full(scores.shape[1], within))
    shrinkage = ledoit_wolf_shrinkage(some, assume_centered=True)
    return np.sqrt(1 - shrinkage) * along + np.sqrt(shrinkage) * across
