"""The columns that say how rows belong together: their groups, times, places and weights;
and that which says whether a time ended in an event."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from simstudy.core.errors import InputError
from simstudy.tables.column import Column, Sheet
from simstudy.tables.in_memory import from_matrix, from_vector
from simstudy.tables.reading import Reading

ROLES = ("groups", "time", "coordinates", "event")


def names_columns(value: Any) -> bool:
    """Whether the value of one of these keys is a name or a few, and not a value for each row."""
    if value is None or np.isscalar(value):
        return True
    return isinstance(value, list | tuple) and len(value) <= 3 and all(map(np.isscalar, value))


@dataclass(frozen=True)
class Roles:
    groups: Column | None
    time: tuple[Column, ...]
    coordinates: tuple[Column, ...]
    weights: Column | None = None
    event: Column | None = None

    @classmethod
    def of(cls, sheet: Sheet, reading: Reading, beside: Mapping[str, Any]) -> Self:
        """From the names in `reading`, or from the values `beside` the sheet."""
        rows, given = sheet.columns[0].rows, {k: v for k, v in beside.items() if v is not None}
        for role in given.keys() & ROLES:
            if getattr(reading, role):
                raise InputError(f"Give {role} as a column's name or as values, not both.")

        def column(role: str, name: str | None = None) -> Column | None:
            value = given.get(role, name)
            if value is None or isinstance(value, str):
                return None if value is None else sheet.find(value, role)
            return replace(from_vector(value, role, len(rows), reading), rows=rows)

        time = [*filter(None, [column("time")]), *sheet.find_all(reading.time_columns, "time")]
        coordinates = sheet.find_all(reading.coordinates, "coordinates")
        if "coordinates" in given:
            axes = from_matrix(given["coordinates"], reading)
            coordinates = list(axes.columns)
            shape = (len(coordinates[0].rows), len(coordinates))
            if shape[0] != len(rows) or shape[1] > 3:
                raise InputError(
                    f"coordinates needs {len(rows):,} rows of at most three numbers, but its "
                    f"shape is {shape}."
                )
            coordinates = [
                replace(
                    axis, name=f"coordinate {place if axes.by_position else axis.name}", rows=rows
                )
                for place, axis in enumerate(coordinates, 1)
            ]
        if reading.date_format and not time:
            raise InputError("date_format= describes the column in time=. Name that too.")
        groups, event = column("groups", reading.groups), column("event", reading.event)
        if event and reading.task not in (None, "survival"):
            raise InputError(f"event= makes the target a time, so leave out task={reading.task}.")
        if not event and (reading.task == "survival" or reading.horizon):
            key = "horizon=" if reading.horizon else "task=survival"
            raise InputError(f"{key} needs event=, the column that says which times are events.")
        return cls(groups, tuple(time), tuple(coordinates), column("weights"), event)

    @property
    def named(self) -> tuple[Column | None, ...]:
        """The columns that are no features, unless features= lists them."""
        return self.groups, self.weights, self.event

    @property
    def positions(self) -> list[Column]:
        """The columns of the time and the place."""
        return [*self.time, *self.coordinates]

    def refuse_target(self, target: Column) -> None:
        held = [self.groups], self.time, self.coordinates, [self.event]
        for role, columns in zip(ROLES, held, strict=True):
            if target in columns:
                raise InputError(f"Column {target.name!r} cannot be both target= and {role}=.")
