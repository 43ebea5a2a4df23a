"""From columns to a matrix, in the same way for the table and for new rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.core.errors import InputError
from simstudy.plotting.wording import counted, listed
from simstudy.store.files import user_path
from simstudy.tables import limits
from simstudy.tables.column import Column, Sheet
from simstudy.tables.files import read_file
from simstudy.tables.in_memory import from_matrix, is_file
from simstudy.tables.numbers import decimal_mark, numbers
from simstudy.tables.reading import Reading
from simstudy.tables.words import folded, suggested

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Feature:
    """A number, or a category with `levels`, among which "" stands for a missing value."""

    name: str
    levels: tuple[str, ...] | None = None
    caseless: bool = False  # a text counts as the level that it matches in any letter case

    @property
    def names(self) -> tuple[str, ...]:
        if self.levels is None:
            return (self.name,)
        return tuple(f"{self.name}={level or '(missing)'}" for level in self.levels)

    def clean(self, column: Column, decimal: str) -> Array:
        if self.levels is None:
            return numbers(column, decimal)
        texts = column.texts
        if self.caseless:
            spelling = {folded(level): level for level in self.levels if level}
            usual = {text: spelling.get(folded(text), text) for text in column.distinct}
            texts = [usual.get(text, "") for text in texts]
        return np.array([text or np.nan for text in texts], dtype=object)

    def encode(self, cleaned: Array) -> Array:
        """cleaned (m,) gives (m, len(names))."""
        if self.levels is None:
            return cleaned[:, None]
        places = {level: place for place, level in enumerate(self.levels)}
        codes = [places.get(cell if isinstance(cell, str) else "", -1) for cell in cleaned]
        return np.equal.outer(codes, np.arange(len(self.levels)))

    def decode(self, coded: Floats) -> Array:
        """The cleaned cells, from a column of `Table.coded`."""
        if self.levels is None:
            return coded
        return np.array([*self.levels, np.nan], object)[np.nan_to_num(coded, nan=-1).astype(int)]


@dataclass(frozen=True)
class Encoder:
    """Reads new rows as the table was read. `offered` is every column that X had, in order."""

    features: tuple[Feature, ...]
    offered: tuple[str, ...]
    reading: Reading
    by_position: bool = False

    def encode(self, new: Any) -> Floats:
        """(m, p) for new rows in a DataFrame, an array or a file. An unseen level is all zeros."""
        return to_matrix(self.features, self._values(new))

    @property
    def references(self) -> Ints:
        """For each encoded column of a category, that of its first level; for a number, -1."""
        found: list[int] = []
        for feature in self.features:
            if feature.levels is None:
                found.append(-1)
            else:
                first = next((i for i, level in enumerate(feature.levels) if level), 0)
                found += [len(found) + first] * len(feature.levels)
        return np.array(found)

    def clean(self, new: Any) -> "pd.DataFrame":
        """New rows with the columns and types of the table's `frame`."""
        return to_frame(self.features, self._values(new))

    def unused(self, new: Any) -> "pd.DataFrame":
        """The new rows' other columns, such as an identifier, indexed by their row numbers."""
        import pandas as pd

        sheet = self.sheet(new)
        used = {id(column.cells) for column in self._columns(sheet)}
        others = {c.name: c.texts for c in sheet.columns if id(c.cells) not in used}
        return pd.DataFrame(others, sheet.columns[0].rows)

    def sheet(self, new: Any) -> Sheet:
        """New rows as cells. The other methods take these too, so that a file is read once."""
        if isinstance(new, Sheet):
            return new
        if is_file(new):
            # The place of a sheet or a header belongs to the first file, not to its kind.
            header = 0 if self.reading.header == 0 else None
            reading = replace(self.reading, sheet=None, header=header)
            return read_file(user_path(new), reading, self.features[0].name, strict=False)
        return from_matrix(new, self.reading, width=len(self.features))

    def _values(self, new: Any) -> list[Array]:
        sheet = self.sheet(new)
        pairs = list(zip(self.features, self._columns(sheet), strict=True))
        numeric = [column for feature, column in pairs if feature.levels is None]
        decimal = decimal_mark(numeric, self.reading, sheet.separator)
        return [feature.clean(column, decimal) for feature, column in pairs]

    def _columns(self, sheet: Sheet) -> list[Column]:
        names = [feature.name for feature in self.features]
        absent = [name for name in names if not sheet.matches(name)]
        if sheet.by_position or (absent and self.by_position):
            for order in (names, self.offered):
                if len(order) == len(sheet.columns):
                    columns = dict(zip(order, sheet.columns, strict=True))
                    return [replace(columns[name], name=name) for name in names]
            if absent or not sheet.from_file:
                raise InputError(
                    f"The new rows have {counted(len(sheet.columns), 'column')}, but the model "
                    f"takes {len(names)}: {listed(names)}."
                )
        if absent:
            raise InputError(
                f"The new rows lack {listed(map(repr, absent))}, which the model takes. Add "
                "them, or evaluate with features= naming only the columns that you need."
            )
        return [sheet.find(name, "features") for name in names]


def to_matrix(features: Sequence[Feature], values: Sequence[Array]) -> Floats:
    widths = [len(feature.names) for feature in features]
    widest, remedy = features[int(np.argmax(widths))], "Use fewer rows or columns."
    if widest.levels:
        ignore = suggested("ignore", widest.name)
        remedy = f"{widest.name!r} has {max(widths):,} levels: try {ignore}."
    limits.check_cells("The encoded table", len(values[0]) * sum(widths), remedy)
    parts = [feature.encode(cells) for feature, cells in zip(features, values, strict=True)]
    return np.concatenate(parts, axis=1, dtype=float)


def to_frame(features: Sequence[Feature], values: Sequence[Array]) -> "pd.DataFrame":
    import pandas as pd

    names = [feature.name for feature in features]
    if all(feature.levels is None for feature in features):  # far quicker with many columns
        return pd.DataFrame(np.transpose(values), columns=names, copy=False)
    # Texts stay objects, which pandas would otherwise give a type of its own.
    columns = (pd.Series(v, dtype=object) if v.dtype == object else v for v in values)
    return pd.DataFrame(dict(zip(names, columns, strict=True)))
