"""Reading the rows' coordinates."""

from collections.abc import Sequence

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError
from simstudy.tables.column import Column
from simstudy.tables.numbers import complete_numbers
from simstudy.tables.words import listed


def read_places(columns: Sequence[Column], decimal: str) -> tuple[Floats, str]:
    """Each row's place (n, dimensions), and the summary's line."""
    places = np.column_stack([complete_numbers(c, "coordinates", decimal) for c in columns])
    distinct, names = len(np.unique(places, axis=0)), listed(column.name for column in columns)
    if distinct < 2:
        raise InputError(f"All rows have the same {names}, but coordinates= needs two places.")
    return places, f"Places: {distinct:,}, from {names}."
