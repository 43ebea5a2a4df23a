"""From a file, a DataFrame or arrays to a Table."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy.core.arrays import Bools, Floats, Ints
from simstudy.core.errors import InputError
from simstudy.plotting.wording import counted, listed
from simstudy.tables import limits
from simstudy.tables.column import Column, Sheet
from simstudy.tables.encoder import Encoder, Feature, to_matrix
from simstudy.tables.events import refuse_swap, time_and_event, understand_times
from simstudy.tables.features import NamedColumns, Selection
from simstudy.tables.files import read_file
from simstudy.tables.in_memory import from_frame, from_matrix, from_vector
from simstudy.tables.kinds import holds_dates
from simstudy.tables.missing_codes import refuse_missing_codes
from simstudy.tables.numbers import (
    decimal_mark,
    holds_numbers,
    is_missing,
    numbers,
    refuse_gaps,
    thousands_note,
)
from simstudy.tables.places import read_places
from simstudy.tables.reading import FILE_OPTIONS, Reading
from simstudy.tables.roles import Roles
from simstudy.tables.table import Table
from simstudy.tables.target import understand_target
from simstudy.tables.times import is_numeric_time, read_times
from simstudy.tables.weights import read_weights
from simstudy.tables.words import suggested

if TYPE_CHECKING:
    import pandas as pd


def read_sheet(source: "str | PathLike[str] | pd.DataFrame", reading: Reading) -> Sheet:
    import pandas as pd

    if isinstance(source, str | PathLike):
        return read_file(Path(source).expanduser(), reading, anchor=reading.target)
    if isinstance(source, pd.DataFrame):
        reading.refuse_options("a DataFrame", *FILE_OPTIONS)
        return from_frame(source, reading)
    raise InputError(f"The data must be a file or a DataFrame, not {type(source).__name__}.")


def load_table(
    source: "str | PathLike[str] | pd.DataFrame | Sheet", reading: Reading, **beside: Any
) -> Table:
    """The table in a file or a DataFrame. `beside` gives roles by value, and weights."""
    sheet = source if isinstance(source, Sheet) else read_sheet(source, reading)
    if reading.target is None:
        names = listed((column.name for column in sheet.columns), 30)
        raise InputError(f"Name the column to predict with target=. The columns are: {names}.")
    target = sheet.find(reading.target, "target")
    return _understand(sheet, target, Roles.of(sheet, reading, beside), reading, trusting=False)


def table_from_arrays(X: Any, y: Any, reading: Reading, groups: Any = None, **beside: Any) -> Table:
    """X (n,) or (n, p), y (n,) and groups (n,), matched by position. `target=` names y."""
    reading.refuse_options("arrays", *FILE_OPTIONS)
    y, event = time_and_event(y)
    if event is not None:
        if reading.event or beside.get("event") is not None:
            raise InputError("A structured y holds the events, so leave out event=.")
        reading = replace(reading, target=reading.target or "time")
        beside = beside | {"event": event}
    if _is_wide_and_plain(X, reading):
        return _widened(table_from_arrays(X[:, :1], y, reading, groups, **beside), X)
    sheet = from_matrix(X, reading)
    length = len(sheet.columns[0].rows)
    own_name = getattr(y, "name", None)
    name = reading.target or (own_name if isinstance(own_name, str) else "y")
    target = from_vector(y, name, length, reading)
    for column in sheet.matches(name):
        wanted = reading.features is None or column in sheet.find_all(reading.features, "features")
        if wanted and column.texts == target.texts and column.name not in reading.ignore:
            raise InputError(f"X contains the target, {column.name!r}. Drop it, or use ignore=.")
    roles = Roles.of(sheet, reading, {"groups": groups, **beside})
    return _understand(sheet, target, roles, reading, trusting=sheet.by_position)


def _is_wide_and_plain(X: Any, reading: Reading) -> bool:
    """Whether it is an array of many measurements, so that no column needs a look of its own."""
    if type(X) is not np.ndarray or X.dtype != float or X.ndim != 2 or X.shape[1] < 1000:
        return False
    if replace(reading, target=None, task=None, positive=None, horizon=None) != Reading():
        return False
    limits.check_cells("The table", X.size)
    # A code for missing values is a whole number, and is the least or greatest of its column.
    return bool(len(X) and (np.abs([X.min(0), X.max(0)]) % 1 > 0).all())


def _widened(first: Table, X: Floats) -> Table:
    """The table of X's first column, with all of them."""
    x, names = X[first.rows], tuple(f"x{j}" for j in range(X.shape[1]))
    line = f"Numbers ({len(names):,}): {listed(names)}."
    return replace(
        first,
        x=x,
        feature_names=names,
        encoder=replace(first.encoder, features=tuple(map(Feature, names)), offered=names),
        summary=tuple(line if own.startswith("Numbers (") else own for own in first.summary),
    ).digested()


def _understand(
    sheet: Sheet, target: Column, roles: Roles, reading: Reading, *, trusting: bool
) -> Table:
    roles.refuse_target(target)
    groups = roles.groups
    # y is not among X's columns, yet categorical= and numeric= may name it.
    whole = sheet if sheet.matches(target.name) else Sheet((*sheet.columns, target))
    wishes = NamedColumns.of(whole, reading)
    offered = [column for column in sheet.columns if column is not target]
    candidates = _candidates(sheet, target, roles, wishes, reading)
    refuse_swap(target, roles.event)
    is_numeric = _is_numeric_target(target, wishes, reading) or bool(roles.event)
    keep = _has_target(target, is_numeric, roles.event)

    selection = Selection(wishes, {column.name for column in whole.columns}, trusting)
    selection.consider(candidates, keep)
    kept = target.take(keep)
    own = [kept] if is_numeric else []
    axes = [axis.take(keep) for axis in roles.coordinates]
    time = [part.take(keep) for part in roles.time]
    clock = time if is_numeric_time(time, reading.date_format) else []
    decimal = decimal_mark(
        [*own, *selection.numeric, *axes, *clock, *filter(None, [roles.weights])],
        reading,
        sheet.separator,
    )
    values = numbers(kept, decimal) if is_numeric else None
    if values is not None and target.name not in wishes.numeric:
        refuse_missing_codes(kept, values)
    as_typed = target.name in wishes.categorical | wishes.numeric
    if roles.event and values is not None:
        outcome = understand_times(kept, values, roles.event.take(keep), reading)
    else:
        outcome = understand_target(
            kept, values, reading, from_file=sheet.from_file, as_typed=as_typed
        )
    selection.read(decimal)

    features = tuple(selection.features)
    x = to_matrix(features, selection.values)
    codes = None if groups is None else _group_codes(groups.take(keep))
    summary = [_rows_line(sheet, target, roles.event, keep), *outcome.lines]
    if groups is not None and codes is not None:
        summary.append(f"Groups: {codes.max() + 1:,}, from {groups.name}.")
        if len({text.casefold() for text in groups.distinct}) < len(groups.distinct):
            summary.append(
                f"In {groups.name}, names that differ only in case are different groups."
            )
    times = places = None
    if time:
        times, line = read_times(time, reading.date_format, decimal)
        summary.append(line)
    if axes:
        places, line = read_places(axes, decimal)
        summary.append(line)
    weights = None
    if roles.weights:
        weights, line = read_weights(roles.weights.take(keep), decimal)
        summary.append(line)
    aside = [c for c in roles.positions if c in sheet.columns and c not in candidates]
    if names := [column.name for column in aside if holds_numbers(column)]:
        summary.append(f"To predict from {listed(names)} too, give {suggested('numeric', *names)}.")
    summary += [*selection.lines(), *sheet.notes, *thousands_note(own + selection.numeric, decimal)]
    used = {one.name for one in features}
    used |= {column.name for column in (*roles.named, *roles.positions) if column}
    table = Table(
        x=x,
        y=outcome.y,
        kind=outcome.kind,
        labels=outcome.labels,
        groups=codes,
        rows=kept.rows,
        target=target.name,
        feature_names=tuple(name for feature in features for name in feature.names),
        digest="",
        encoder=Encoder(features, tuple(c.name for c in offered), reading, sheet.by_position),
        summary=tuple(summary),
        times=times,
        places=places,
        unused=tuple(c for c in offered if c.name not in used),
        weights=weights,
        dropped=tuple(target.rows[~keep].tolist()),
    )
    return table.in_time_order().digested()


def _candidates(
    sheet: Sheet, target: Column, roles: Roles, wishes: NamedColumns, reading: Reading
) -> list[Column]:
    if reading.features is None:
        positions = [column for column in roles.positions if not wishes.wants(column)]
        return [c for c in sheet.columns if c not in (target, *roles.named, *positions)]
    columns = sheet.find_all(reading.features, "features")
    for key, column in (("target", target), ("event", roles.event)):
        if column and column in columns:
            raise InputError(f"Column {column.name!r} cannot be both {key}= and in features=.")
    return columns


def _is_numeric_target(target: Column, wishes: NamedColumns, reading: Reading) -> bool:
    if holds_dates(target):
        raise InputError(
            f"{target.quote(int(target.present.argmax()))}: a date or time cannot be the target."
        )
    return reading.task not in (None, "classification") or wishes.is_numeric(target)


def _has_target(target: Column, is_numeric: bool, event: Column | None) -> Bools:
    keep = ~is_missing(target) if is_numeric else target.present
    if event and not (keep := keep & event.present).any():
        raise InputError(f"No row has both a {target.name} and a {event.name}. Check event=.")
    if keep.sum() < 2:
        raise InputError(
            f"The target {target.name!r} has a value in {counted(int(keep.sum()), 'row')}; "
            "at least 2 are needed."
        )
    return keep


def _group_codes(groups: Column) -> Ints:
    codes = groups.codes(groups.distinct)
    refuse_gaps(groups, codes < 0, "groups")
    if codes.max() == 0:
        raise InputError(f"Column {groups.name!r} has one value, but groups= needs at least two.")
    return codes


def _rows_line(sheet: Sheet, target: Column, event: Column | None, keep: Bools) -> str:
    dropped = list(sheet.dropped)
    if lost := target.rows[~keep].tolist():
        lacking = f"{target.name} or {event.name}" if event else target.name
        dropped.append(f"{counted(len(lost), 'row')} with no {lacking} ({listed(lost, 5)})")
    return f"Rows: {keep.sum():,}." + (f" Dropped: {'; '.join(dropped)}." if dropped else "")
