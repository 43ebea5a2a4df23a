"""From a file, a DataFrame or arrays to a Table."""

from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy.core.arrays import Bools, Floats
from simstudy.core.errors import InputError
from simstudy.plotting.wording import counted, listed
from simstudy.store.files import user_path
from simstudy.tables import limits
from simstudy.tables.column import Column, Sheet
from simstudy.tables.encoder import Encoder, Feature, to_matrix
from simstudy.tables.events import refuse_swap, time_and_event, understand_times
from simstudy.tables.features import FeatureColumns, NamedColumns
from simstudy.tables.files import read_file
from simstudy.tables.in_memory import from_frame, from_matrix, from_vector, is_file
from simstudy.tables.kinds import holds_dates
from simstudy.tables.missing_codes import refuse_missing_codes
from simstudy.tables.numbers import decimal_mark, holds_numbers, is_missing, numbers, thousands_note
from simstudy.tables.places import read_places
from simstudy.tables.reading import FILE_OPTIONS, Reading
from simstudy.tables.roles import Roles, find_roles, read_groups, read_weights
from simstudy.tables.table import Table
from simstudy.tables.target import understand_target
from simstudy.tables.times import is_numeric_time, read_times
from simstudy.tables.words import suggested

if TYPE_CHECKING:
    import pandas as pd


def read_sheet(source: "str | PathLike[str] | pd.DataFrame", reading: Reading) -> Sheet:
    import pandas as pd

    if is_file(source):
        return read_file(user_path(source), reading, anchor=reading.target)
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
    return _understand(sheet, sheet.find(reading.target, "target"), reading, beside, screen=True)


def table_from_arrays(X: Any, y: Any, reading: Reading, **beside: Any) -> Table:
    """X (n,) or (n, p), y (n,) and the roles `beside`, matched by position. `target=` names y."""
    reading.refuse_options("arrays", *FILE_OPTIONS)
    y, event = time_and_event(y)
    if event is not None:
        if reading.event or beside.get("event") is not None:
            raise InputError("A structured y holds the events, so leave out event=.")
        reading = replace(reading, target=reading.target or "time")
        beside = beside | {"event": event}
    if _is_wide_and_plain(X, reading):
        return _widened(table_from_arrays(X[:, :1], y, reading, **beside), X)
    sheet = from_matrix(X, reading)
    own_name = getattr(y, "name", None)
    name = reading.target or (own_name if isinstance(own_name, str) else "y")
    target = from_vector(y, name, len(sheet.columns[0].rows), reading)
    for column in sheet.matches(name):
        wanted = reading.features is None or column in sheet.find_all(reading.features, "features")
        if wanted and column.texts == target.texts and column.name not in reading.ignore:
            raise InputError(f"X contains the target, {column.name!r}. Drop it, or use ignore=.")
    # Columns without names were picked by the caller, so their look is not held against them.
    return _understand(sheet, target, reading, beside, screen=not sheet.by_position)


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
    sheet: Sheet, target: Column, reading: Reading, beside: dict[str, Any], *, screen: bool
) -> Table:
    roles = find_roles(sheet, target, reading, beside)
    event = next(iter(roles["event"]), None)
    # y is not among X's columns, yet categorical= and numeric= may name it.
    whole = sheet if sheet.matches(target.name) else Sheet((*sheet.columns, target))
    named = NamedColumns(whole, reading, screen=screen)
    candidates = _candidates(sheet, target, roles, named, reading)
    refuse_swap(target, event)
    if holds_dates(target):
        raise InputError(
            f"{target.quote(int(target.present.argmax()))}: a date or time cannot be the target."
        )
    is_numeric = reading.task not in (None, "classification") or bool(event)
    is_numeric = is_numeric or named.is_numeric(target)
    keep = _has_target(target, is_numeric, event)

    chosen = FeatureColumns((column.take(keep) for column in candidates), named)
    kept = target.take(keep)
    own = [kept] if is_numeric else []
    groups, time, axes, weights = (
        [column.take(keep) for column in roles[role]]
        for role in ("groups", "time", "coordinates", "weights")
    )
    clock = time if is_numeric_time(time, reading.date_format) else []
    numeric = [*own, *chosen.numeric, *axes, *clock, *roles["weights"]]
    decimal = decimal_mark(numeric, reading, sheet.separator)
    values = numbers(kept, decimal) if is_numeric else None
    if values is not None and target.name not in named.numeric:
        refuse_missing_codes(kept, values)
    if event and values is not None:
        outcome = understand_times(kept, values, event.take(keep), reading)
    else:
        as_typed = target.name in named.categorical | named.numeric
        outcome = understand_target(kept, values, reading, sheet.from_file, as_typed)
    chosen.read(decimal)

    features, offered = tuple(chosen.values), [c for c in sheet.columns if c is not target]
    used = {f.name for f in features} | {c.name for role in roles.values() for c in role}
    summary = [_rows_line(sheet, target, event, keep), *outcome.lines]
    table = Table(
        x=to_matrix(features, list(chosen.values.values())),
        y=outcome.y,
        kind=outcome.kind,
        labels=outcome.labels,
        groups=read_groups(groups[0], summary) if groups else None,
        times=read_times(time, reading.date_format, decimal, summary) if time else None,
        places=read_places(axes, decimal, summary) if axes else None,
        weights=read_weights(weights[0], decimal, summary) if weights else None,
        rows=kept.rows,
        target=target.name,
        feature_names=tuple(name for feature in features for name in feature.names),
        digest="",
        encoder=Encoder(features, tuple(c.name for c in offered), reading, sheet.by_position),
        unused=tuple(c for c in offered if c.name not in used),
        dropped=tuple(target.rows[~keep].tolist()),
    )
    aside = [c for c in roles["time"] + roles["coordinates"] if c not in candidates]
    if names := [c.name for c in aside if c in sheet.columns and holds_numbers(c)]:
        summary.append(f"To predict from {listed(names)} too, give {suggested('numeric', *names)}.")
    summary += [*chosen.lines(), *sheet.notes, *thousands_note(own + chosen.numeric, decimal)]
    return replace(table, summary=tuple(summary)).in_time_order().digested()


def _candidates(
    sheet: Sheet, target: Column, roles: Roles, named: NamedColumns, reading: Reading
) -> list[Column]:
    """Those in features=, or else all that have no role. A time or a place may be asked for."""
    if reading.features is None:
        taken = [target, *roles["groups"], *roles["weights"], *roles["event"]]
        taken += [c for c in roles["time"] + roles["coordinates"] if c.name not in named.wanted]
        return [column for column in sheet.columns if column not in taken]
    columns = sheet.find_all(reading.features, "features")
    for column in (column for column in (target, *roles["event"]) if column in columns):
        key = "target" if column is target else "event"
        raise InputError(f"Column {column.name!r} cannot be both {key}= and in features=.")
    return columns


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


def _rows_line(sheet: Sheet, target: Column, event: Column | None, keep: Bools) -> str:
    dropped = list(sheet.dropped)
    if lost := target.rows[~keep].tolist():
        lacking = f"{target.name} or {event.name}" if event else target.name
        dropped.append(f"{counted(len(lost), 'row')} with no {lacking} ({listed(lost, 5)})")
    return f"Rows: {keep.sum():,}." + (f" Dropped: {'; '.join(dropped)}." if dropped else "")
