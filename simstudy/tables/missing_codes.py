"""Noticing numbers such as -99 that stand for a missing value."""

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError
from simstudy.tables.column import Column, text_of
from simstudy.tables.words import suggested

_NINES = [*(10**digits - 1 for digits in range(2, 10)), 99.9, 999.9, 9999.9, 99.99, 999.99]
_CODES = {-9, *_NINES, *(-code for code in _NINES)}
# Surveys put these beside the nines, for "refused" and "does not know".
_BESIDE = [77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9997, 9998, 99997, 99998]
_ALL = [*_CODES, -7, -8, *_BESIDE, *(-code for code in _BESIDE)]


class MissingCodeError(InputError):
    """A number looks like a code for a missing value, and no option says whether it is one."""


def refuse_missing_codes(column: Column, values: Floats) -> None:
    """Stop at a run of nines that lies far outside the column's other `values` (n,)."""
    if _CODES.isdisjoint((np.fmin.reduce(values), np.fmax.reduce(values))):
        return
    is_code = np.isin(values, _ALL)
    others = np.unique(values[~is_code & ~np.isnan(values)])
    if len(others) < 2 or np.mean(others % 10 == 9) > 0.5:  # prices end in 9
        return
    codes, sizes = np.unique(values[is_code], return_counts=True)
    gaps = np.maximum(others[0] - codes, codes - others[-1])
    far = gaps > np.maximum(np.ptp(others) / np.minimum(sizes, 4), np.abs(codes) / 5)
    codes = codes[far | ((codes < 0) & (others[0] >= 0))]
    if _CODES.isdisjoint(codes):
        return
    words = [text_of(code) for code in codes]
    everywhere = suggested("missing", *column.missing_words, *words)
    here = suggested("missing", *column.missing_words, *(f"{column.name}:{w}" for w in words))
    raise MissingCodeError(
        f"{column.quote(int(np.isin(values, codes).argmax()))}, which looks like a code for a "
        f"missing value: its other values run from {others[0]:g} to {others[-1]:g}. If it is one, "
        f"give {everywhere}, or {here} for this column alone. If it is a "
        f"real value, give {suggested('numeric', column.name)}."
    )
