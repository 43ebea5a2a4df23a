"""A table on which predictions are scored, and the columns that a request names or brings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from simstudy.core.errors import InputError
from simstudy.evaluation.recipes import READING_KEYS, read_table
from simstudy.evaluation.subgroups import Subgroups
from simstudy.learners.trained import count_rows, take
from simstudy.plotting.wording import counted, listed
from simstudy.tables import Reading, Table
from simstudy.tables.column import Column, Sheet, text_of, written
from simstudy.tables.events import time_and_event
from simstudy.tables.in_memory import as_pandas, from_vector, is_file, is_frame
from simstudy.tables.load import read_sheet
from simstudy.tables.reading import FILE_OPTIONS
from simstudy.tables.roles import ROLES
from simstudy.tables.words import loose
from simstudy.targets import Classes

_STUB = "(no feature)"
_SPELLINGS = {"yes": "1", "true": "1", "no": "0", "false": "0"}
_ABOUT_FEATURES = ("Numbers (", "Missing values")


@dataclass
class CohortSource:
    """The user's `data` as a sheet, to which values that are given beside it are added."""

    data: Any
    sheet: Sheet
    reading: Reading

    @classmethod
    def of(cls, data: Any, y: Any, keys: Mapping[str, Any]) -> Self:
        """Data that is neither a file nor a frame is only passed on to a model, and needs y."""
        reading = Reading(**{k: keys[k] for k in READING_KEYS if k in keys and k not in ROLES})
        is_table = is_file(data) or is_frame(data)
        if isinstance(y, str):
            raise InputError(f"y must hold a value for each row. Name a column with target={y!r}.")
        if not is_table and y is None:
            raise InputError("Give a file or a DataFrame and target=, or else an array and y.")
        source = cls(data, read_sheet(as_pandas(data), reading) if is_table else Sheet(()), reading)
        if y is not None:
            own = getattr(y, "name", None)
            y, event = time_and_event(y)
            target = source.column(y, reading.target or (own if isinstance(own, str) else "y"))
            event = None if event is None else source.column(event, "event").name
            source.reading = replace(reading, target=target.name, event=event)
        return source

    def column(self, value: Any, key: str) -> Column:
        """The one that `key` names, or a new one of its values."""
        if isinstance(value, str | int):
            return self.sheet.find(str(value), key)
        columns = self.sheet.columns
        rows = columns[0].rows if columns else np.arange(count_rows(self.data))
        if np.ndim(value) and len(value) != len(rows):
            raise InputError(
                f"{key} has {counted(len(value), 'value')} for {counted(len(rows), 'row')}. Give "
                "the name of one column, or a value for each row."
            )
        name = key
        while self.sheet.matches(name):
            name += "'"
        column = replace(from_vector(value, name, len(rows), self.reading), rows=rows)
        self.sheet = replace(self.sheet, columns=(*columns, column))
        return column


def class_places(labels: Sequence[Any], known: Sequence[Any]) -> list[int]:
    """Each label's place among the `known` ones, or -1. Yes, yes, True and 1 are one class."""

    def key(label: Any) -> str:
        return _SPELLINGS.get(text := loose(text_of(label)), text)

    near = {key(label): place for place, label in enumerate(known)}
    exact = {text_of(label): place for place, label in enumerate(known)}
    return [exact.get(text_of(label), near.get(key(label), -1)) for label in labels]


def _with_classes(table: Table, classes: Sequence[Any]) -> Table:
    """Coded by a model's classes, of which the table may lack some."""
    places = class_places(table.labels, classes)
    if min(places) < 0:
        unknown = written(table.labels[np.argmin(places)])
        raise InputError(
            f"The target {table.target!r} has the class {unknown!r}, and the model's classes are "
            f"{listed(classes)}. Recode the column, or drop those rows."
        )
    summary = [line for line in table.summary if not line.startswith("Positive class")]
    summary += [f"Positive class: {written(classes[1])}, as for the model."] * (len(classes) == 2)
    y, kind = np.array(places, float)[table.y.astype(int)], Classes(len(classes))
    return replace(table, y=y, kind=kind, labels=tuple(classes), summary=tuple(summary))


@dataclass(frozen=True)
class Cohort:
    """`table` has the target, groups and weights of the source's usable rows, and no features."""

    source: CohortSource = field(repr=False)
    table: Table
    by: Subgroups | None
    roles: tuple[str, ...]  # the columns that are no model's features

    @classmethod
    def of(
        cls,
        source: CohortSource,
        keys: Mapping[str, Any],
        needed: Sequence[Column] = (),
        classes: Sequence[Any] = (),
    ) -> Self:
        """Without the rows that lack a value in a `needed` column, and coded by any `classes`."""
        keys = {**keys, "event": source.reading.event} if source.reading.event else keys
        roles = ("groups", "weights", "event", "by")
        named = {role: source.column(keys[role], role) for role in roles if role in keys}
        sheet, target = source.sheet, source.reading.target
        rows = sheet.columns[0].rows
        keep = np.logical_and.reduce([rows >= 0, *(column.present for column in needed)])
        if lost := rows[~keep].tolist():
            dropped = f"{counted(len(lost), 'row')} with no prediction ({listed(lost, 5)})"
            columns = tuple(column.take(keep) for column in sheet.columns)
            sheet = replace(sheet, columns=columns, dropped=(*sheet.dropped, dropped))
        if target is not None:  # a table must have a feature
            stub = Column(_STUB, np.zeros(keep.sum()), rows[keep])
            sheet = replace(sheet, columns=(*sheet.columns, stub))
        own = {k: v for k, v in keys.items() if k not in (*FILE_OPTIONS, "ignore")}
        own |= {k: column.name for k, column in named.items()}
        own |= {"target": target, "features": [_STUB]}
        table = read_table(sheet, None, own | ({"task": "classification"} if len(classes) else {}))
        summary = tuple(line for line in table.summary if not line.startswith(_ABOUT_FEATURES))
        table = replace(table, summary=summary, dropped=(*table.dropped, *lost))
        if len(classes):
            table = _with_classes(table, classes)
        by = Subgroups.of(named.pop("by"), table) if "by" in named else None
        unused = {column.name for column in table.unused}
        return cls(source, table, by, tuple(c.name for c in sheet.columns if c.name not in unused))

    @property
    def rows(self) -> Any:
        """The table's rows as the user gave them; those of a file as a sheet."""
        data, sheet = self.source.data, self.source.sheet
        if is_file(data):
            return replace(sheet, columns=tuple(c.at(self.table.rows) for c in sheet.columns))
        return take(data, self.table.rows) if self.table.dropped else data
