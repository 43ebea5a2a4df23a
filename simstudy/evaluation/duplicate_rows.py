"""Telling copied rows from rows that tie by nature."""

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.data.splits import scramble
from simstudy.tables import Table
from simstudy.tables.table import appearance_codes

_FEWEST = 0.02  # of the rows


def copy_groups(table: Table) -> Ints | None:
    """(n,): a code that equal rows share, if there are more of them than chance would give."""
    n = len(table.y)
    first_cells = _hashes(np.column_stack([table.y, table.x[:, :8]]))  # these settle most tables
    if np.count_nonzero(np.diff(np.sort(first_cells.sum(1)))) + 1 > n * (1 - _FEWEST):
        return None
    cells = _hashes(np.column_stack([table.y, table.coded()]))
    whole = cells.sum(1)
    _, first, sizes = np.unique(whole, return_index=True, return_counts=True)
    if len(sizes) > n * (1 - _FEWEST) or len(sizes) < 10:
        return None
    all_repeated = np.gcd.reduce(sizes) > 1
    if not all_repeated and not _too_many(cells, first, sizes):
        return None
    return appearance_codes(whole)


def _hashes(values: Floats) -> Array:
    """(n, columns): equal for equal cells of one column."""
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    return scramble(scramble(bits) + np.arange(values.shape[1], dtype=np.uint64))


def _pairs(sizes: Ints) -> float:
    return float(sizes @ (sizes - 1) / 2)


def _too_many(cells: Array, first: Ints, sizes: Ints) -> bool:
    """Natural ties are of common values, and come with many rows that differ in just one cell."""
    n, whole, ties = len(cells), cells.sum(1), _pairs(sizes)
    log_chance, natural = np.zeros(len(first)), 0.0
    for column in cells.T:
        _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        log_chance += np.log(counts[codes[first]] / n)
        agreement = _pairs(counts) / _pairs(np.array([n]))
        if agreement < 0.75:
            near = _pairs(np.unique(whole - column, return_counts=True)[1]) - ties
            natural = max(natural, near * agreement / (1 - agreement))
    unlikely = log_chance + np.log(n) < np.log(0.01)
    return bool((sizes[unlikely] - 1).sum() >= max(_FEWEST * n, 3) and ties > 3 * natural)
