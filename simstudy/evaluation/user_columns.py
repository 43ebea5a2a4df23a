"""Rows with the user's own column names and types: from the table, from encoded rows, or new."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.core.errors import InputError
from simstudy.learners.trained import Inputs, Rows, count_rows, take
from simstudy.tables import Encoder, Table
from simstudy.tables.encoder import Feature, to_frame
from simstudy.tables.in_memory import as_pandas, is_file, is_frame
from simstudy.tables.words import tidy

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class ColumnDecoder:
    """The way back from encoded rows to the user's own names, types and category values."""

    features: tuple[Feature, ...]
    names: dict[str, Any]
    types: dict[str, Any]
    values: dict[str, dict[str, Any]]
    as_array: bool

    @classmethod
    def of(cls, table: Table, data: Any) -> Self:
        features, names, types, values = table.encoder.features, {}, {}, {}
        own = {tidy(str(name)): cells for name, cells in data.items()} if is_frame(data) else {}
        for feature in (feature for feature in features if feature.name in own):
            name, cells = feature.name, own[feature.name].iloc[table.rows]
            names[name], types[name] = cells.name, cells.dtype
            if feature.levels is not None:
                pairs = zip(table.frame[name], cells, strict=True)
                values[name] = {text: cell for text, cell in pairs if isinstance(text, str)}
        return cls(features, names, types, values, table.encoder.by_position and not is_frame(data))

    @cached_property
    def width(self) -> int:
        return sum(len(feature.names) for feature in self.features)

    def decode(self, x: Floats) -> Any:
        """From x (m, p), in which each category has a column for each level."""
        cells: list[Array] = []
        ends = np.cumsum([len(feature.names) for feature in self.features])
        for feature, block in zip(self.features, np.split(x, ends[:-1], 1), strict=True):
            if feature.levels is None:
                cells.append(block[:, 0])
            else:
                levels = np.array([level or np.nan for level in feature.levels], object)
                cells.append(np.where(block.any(1), levels[block.argmax(1)], np.nan))
        return self.restore(to_frame(self.features, cells))

    def restore(self, clean: "pd.DataFrame") -> Any:
        """From rows with the columns and types of the table's `frame`."""
        if self.as_array:
            return clean.to_numpy()
        for name, dtype in self.types.items():
            if name in self.values:
                own = [self.values[name].get(text, text) for text in clean[name]]
                clean[name] = np.array(own, object)
            if clean[name].dtype != dtype:
                clean[name] = cast_to(clean[name], dtype)
        return clean.rename(columns=self.names)


def cast_to(cells: "pd.Series[Any]", dtype: Any) -> "pd.Series[Any]":
    """As `dtype`, if that loses nothing."""
    if dtype.name == "category":
        known = cells.dropna().isin(dtype.categories).all()
        return cells.astype(dtype if known else "category")
    if dtype.kind in "iub" or cells.dtype == object:
        with suppress(TypeError, ValueError):
            cast = cells.astype(dtype)
            if cast.astype(object).where(cast.notna(), np.nan).equals(cells.astype(object)):
                return cast
    return cells


class DataForm(NamedTuple):
    """The form of some data, without its rows: a frame's class and types, or else a row's shape."""

    frame_class: Any
    types: Mapping[Any, Any]
    row_shape: tuple[int, ...] | None = None

    @classmethod
    def of(cls, data: Any) -> Self:
        if not is_frame(data):
            return cls(None, {}, _row_shape(data))
        return cls(type(data), dict(as_pandas(take(data, np.arange(1))).dtypes))


@dataclass(frozen=True, eq=False, kw_only=True)
class OwnInputs(Inputs):
    """Shows an estimator the rows of `data`, cut as `cross_validate` would cut them.

    Rows that are not the table's, such as a stand-in's, are decoded; without `data`, all are.
    """

    encoder: Encoder
    columns: ColumnDecoder
    data: Any = None
    cleaned: Ints | None = None  # if `data` is the table as read: where it has each source row
    numbered: Ints | None = None  # if x holds only a number for each row: the row of each number
    schema: DataForm | None = None  # of `data`, if that is as the user gave it
    unread: bool = False  # the encoder knows nothing of the columns
    kernel: bool = False
    series_name: Any = None  # to pass the target as a pandas Series

    def features(self, rows: Rows, trained_on: Ints | None) -> Any:
        places = rows.places
        if self.numbered is not None:
            places = self.numbered[rows.x[:, 0].astype(int)]
        if self.data is None or places is None:
            return self.columns.decode(rows.x)
        assert rows.among.shape[1] == self.columns.width, "these inputs were made for another table"
        places = places if self.cleaned is None else self.cleaned[places]
        return self._for_model(take(self.data, places), trained_on)

    def _for_model(self, shown: Any, trained_on: Ints | None) -> Any:
        if not self.kernel:
            return shown
        if trained_on is None:
            raise ValueError("a kernel matrix needs a protocol that splits the table's own rows")
        return take(shown, trained_on, axis=1)

    def target(self, y: Array, shown: Any) -> Any:
        if self.series_name is None or not hasattr(shown, "iloc"):
            return y
        import pandas as pd

        return pd.Series(y, shown.index, name=self.series_name)

    @property
    def needs_training_places(self) -> bool:
        return self.kernel

    def without_rows(self) -> Self:
        return replace(self, by_row={}, data=None, cleaned=None, numbered=None)

    def new_rows(self, new: Any, trained_on: Ints | None) -> Any:
        """Rows from a frame, an array or a file, in the form that the estimator was fitted to."""
        if self.kernel:
            return self._for_model(new, trained_on)
        if (schema := self.schema) is None:
            return self._restored(as_pandas(new))
        if kind := schema.frame_class:
            frame = self._new_frame(as_pandas(new), schema.types)
            return frame if hasattr(kind, "iloc") else getattr(kind, "from_pandas", kind)(frame)
        in_memory = not (is_frame(new) or is_file(new))
        alike = in_memory and hasattr(new, "__len__") and _row_shape(new) == schema.row_shape
        return new if alike or self.unread else self._restored(as_pandas(new))

    def _restored(self, new: Any) -> Any:
        return self.columns.restore(self.encoder.clean(new))

    def _new_frame(self, new: Any, types: Mapping[Any, Any]) -> "pd.DataFrame":
        """A column of the kind that was fitted passes as it is; any other is read."""
        import pandas as pd

        if isinstance(new, np.ndarray) and new.shape[1:] == (len(types),):
            new = pd.DataFrame(new, columns=list(types)).infer_objects()
        given = dict(new.reset_index(drop=True).items()) if is_frame(new) else {}
        found = {
            name: cells if cells.dtype == types[name] else cast_to(cells, types[name])
            for name, cells in given.items()
            if name in types and _kind(cells.dtype) == _kind(types[name])
        }
        if len(found) < len(types):
            sheet = self.encoder.sheet(new)
            read = {} if self.unread else dict(self._restored(sheet).items())
            found = read | found
            for name in (name for name in types if name not in found):
                if not (matches := sheet.matches(str(name))):
                    raise InputError(
                        f"The new rows lack {name!r}, which the model takes. Add it, or evaluate "
                        "with ignore= naming it."
                    )
                found[name] = _parsed(matches[0].texts, types[name])
        return pd.DataFrame({name: found[name] for name in types})


def _row_shape(values: Any) -> tuple[int, ...] | None:
    if hasattr(values, "shape"):
        return values.shape[1:]
    return np.shape(next(iter(values))) if count_rows(values) else None


def _kind(dtype: Any) -> str:
    return "f" if dtype.kind in "biuf" else dtype.kind


def _parsed(texts: list[str], dtype: Any) -> "pd.Series[Any]":
    """A column that the table left out, and so has no rule to read."""
    import pandas as pd

    cells = pd.Series([text or np.nan for text in texts], dtype=object)
    if _kind(dtype) == "f":
        return pd.to_numeric(cells)
    return pd.to_datetime(cells) if dtype.kind == "M" else cast_to(cells, dtype)
