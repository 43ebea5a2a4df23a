"""Reading the rows' coordinates."""

from collections.abc import Sequence

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError
from simstudy.data.places import on_globe
from simstudy.plotting.wording import listed
from simstudy.tables.column import Column
from simstudy.tables.numbers import complete_numbers
from simstudy.tables.words import words_of

_LONGITUDE = {"lon", "long", "lng", "longitude"}
_LATITUDE = {"lat", "latitude"}


def _named(columns: Sequence[Column], words: set[str]) -> list[int]:
    """The positions of the columns that have such a word in their name."""
    return [i for i, column in enumerate(columns) if words & set(words_of(column.name))]


def read_places(columns: Sequence[Column], decimal: str, summary: list[str]) -> Floats:
    """Each row's place (n, dimensions). The `summary` gains a line.

    Columns named for longitude and latitude give places on the globe, unless their values are far
    too large for degrees, as projected ones are.
    """
    places = np.column_stack([complete_numbers(c, "coordinates", decimal) for c in columns])
    east, north, where = _named(columns, _LONGITUDE), _named(columns, _LATITUDE), ""
    is_pair = len(east) == len(north) == 1 and east != north
    if is_pair and np.median(np.abs(places[:, east + north]).max(1)) <= 360:
        for (axis,), kind, limit in ((east, "longitude", 360), (north, "latitude", 90)):
            for row in np.flatnonzero(np.abs(places[:, axis]) > limit):
                raise InputError(
                    f"Column {columns[axis].name!r} has {places[row, axis]:g} in row "
                    f"{columns[axis].rows[row]}, but a {kind} lies between -{limit} and {limit}. "
                    "Correct it, or rename a column that holds no degrees."
                )
        others = np.delete(places, east + north, 1)
        places = np.column_stack([on_globe(places[:, east[0]], places[:, north[0]]), others])
        where = ", on the globe; distances are in degrees of arc"
    distinct, names = len(np.unique(places, axis=0)), listed(column.name for column in columns)
    if distinct < 2:
        raise InputError(f"All rows have the same {names}, but coordinates= needs two places.")
    summary.append(f"Places: {distinct:,}, from {names}{where}.")
    return places
