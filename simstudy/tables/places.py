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


def _axis_named(columns: Sequence[Column], words: set[str]) -> int | None:
    """The position of the one column that has such a word in its name."""
    found = [i for i, column in enumerate(columns) if words & set(words_of(column.name))]
    return found[0] if len(found) == 1 else None


def _degrees(column: Column, values: Floats, limit: int, kind: str) -> Floats:
    if (beyond := np.abs(values) > limit).any():
        row = beyond.argmax()
        raise InputError(
            f"Column {column.name!r} has {values[row]:g} in row {column.rows[row]}, but a {kind} "
            f"lies between -{limit} and {limit}. Correct it, or rename a column that holds no "
            "degrees."
        )
    return values


def read_places(columns: Sequence[Column], decimal: str) -> tuple[Floats, str]:
    """Each row's place (n, dimensions), and the summary's line.

    Columns named for longitude and latitude give places on the globe, unless their values are far
    too large for degrees, as projected ones are.
    """
    places = np.column_stack([complete_numbers(c, "coordinates", decimal) for c in columns])
    east, north = _axis_named(columns, _LONGITUDE), _axis_named(columns, _LATITUDE)
    where = ""
    if (
        east is not None
        and north is not None
        and east != north
        and np.median(np.abs(places[:, [east, north]]).max(1)) <= 360
    ):
        longitude = _degrees(columns[east], places[:, east], 360, "longitude")
        latitude = _degrees(columns[north], places[:, north], 90, "latitude")
        others = np.delete(places, [east, north], 1)
        places = np.column_stack([on_globe(longitude, latitude), others])
        where = ", on the globe; distances are in degrees of arc"
    distinct, names = len(np.unique(places, axis=0)), listed(column.name for column in columns)
    if distinct < 2:
        raise InputError(f"All rows have the same {names}, but coordinates= needs two places.")
    return places, f"Places: {distinct:,}, from {names}{where}."
