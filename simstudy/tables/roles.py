"""The columns that give the rows' groups, times, places, events and weights."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from simstudy.core.arrays import Floats, Ints
from simstudy.core.errors import InputError
from simstudy.tables.column import Column, Sheet
from simstudy.tables.in_memory import from_matrix, from_vector
from simstudy.tables.numbers import numbers, refuse_gaps
from simstudy.tables.reading import Reading, as_names

ROLES = ("groups", "time", "coordinates", "event")
Roles = dict[str, list[Column]]
"""For each of those keys and `weights`, one column or none; a time or a place may have several."""


def names_columns(value: Any) -> bool:
    """Whether the value of one of these keys is a name or a few, and not a value for each row."""
    if value is None or np.isscalar(value):
        return True
    return isinstance(value, list | tuple) and len(value) <= 3 and all(map(np.isscalar, value))


def find_roles(sheet: Sheet, target: Column, reading: Reading, beside: Mapping[str, Any]) -> Roles:
    """From the names in `reading`, or from the values `beside` the sheet."""
    roles, rows = {}, sheet.columns[0].rows
    for role in (*ROLES, "weights"):
        value, names = beside.get(role), getattr(reading, role, None)
        if value is not None and names:
            raise InputError(f"Give {role} as a column's name or as values, not both.")
        if value is None or isinstance(value, str):
            roles[role] = sheet.find_all(as_names(names if value is None else value), role)
        elif role == "coordinates":
            roles[role] = _coordinates(from_matrix(value, reading), rows)
        else:
            roles[role] = [replace(from_vector(value, role, len(rows), reading), rows=rows)]
        if role in ROLES and target in roles[role]:
            raise InputError(f"Column {target.name!r} cannot be both target= and {role}=.")
    if reading.date_format and not roles["time"]:
        raise InputError("date_format= describes the column in time=. Name that too.")
    if roles["event"] and reading.task not in (None, "survival"):
        raise InputError(f"event= makes the target a time, so leave out task={reading.task}.")
    if not roles["event"] and (reading.task == "survival" or reading.horizon):
        key = "horizon=" if reading.horizon else "task=survival"
        raise InputError(f"{key} needs event=, the column that says which times are events.")
    return roles


def _coordinates(axes: Sheet, rows: Ints) -> list[Column]:
    shape = (len(axes.columns[0].rows), len(axes.columns))
    if shape[0] != len(rows) or shape[1] > 3:
        raise InputError(
            f"coordinates needs {len(rows):,} rows of at most three numbers, but its shape is "
            f"{shape}."
        )
    return [
        replace(axis, name=f"coordinate {place if axes.by_position else axis.name}", rows=rows)
        for place, axis in enumerate(axes.columns, 1)
    ]


def read_groups(column: Column, summary: list[str]) -> Ints:
    """Each row's group (n,). The `summary` gains a line."""
    codes = column.codes(column.distinct)
    refuse_gaps(column, codes < 0, "groups")
    if codes.max() == 0:
        raise InputError(f"Column {column.name!r} has one value, but groups= needs at least two.")
    summary.append(f"Groups: {codes.max() + 1:,}, from {column.name}.")
    if len({text.casefold() for text in column.distinct}) < len(column.distinct):
        summary.append(f"In {column.name}, names that differ only in case are different groups.")
    return codes


def read_weights(column: Column, decimal: str, summary: list[str]) -> Floats:
    """Each row's weight (n,). The `summary` gains their effective sample size."""
    weights = numbers(column, decimal)
    if not (usable := np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(
            f"{column.quote(int(usable.argmin()))}, but weights= needs a number of at least 0 in "
            "every row."
        )
    if np.count_nonzero(weights) < 2:
        raise InputError("weights= needs at least two rows with a weight above 0.")
    shares = weights / weights.sum()
    size = f"{1 / (shares @ shares):,.0f}"
    summary.append(f"Weights: from {column.name}. The rows are worth about {size} of equal weight.")
    return weights
