"""From DataFrames, arrays and lists to sheets."""

from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from simstudy.core.arrays import Array
from simstudy.core.errors import InputError
from simstudy.tables import limits
from simstudy.tables.column import Column, Sheet, text_of
from simstudy.tables.reading import Reading
from simstudy.tables.words import tidy

if TYPE_CHECKING:
    import pandas as pd


def from_frame(frame: "pd.DataFrame", reading: Reading, first_row: int = 0) -> Sheet:
    if frame.empty:
        raise InputError(f"The table is empty: its shape is {frame.shape}.")
    limits.check_cells("The table", frame.size)
    columns = (_column(tidy(str(name)), cells, reading, first_row) for name, cells in frame.items())
    numbered = np.array_equal(frame.columns, np.arange(frame.shape[1]))
    return Sheet(tuple(columns), by_position=numbered)


def from_matrix(matrix: Any, reading: Reading, width: int = 1) -> Sheet:
    """A DataFrame, or columns x0, x1, ... A vector is one column, or one row of `width` cells."""
    import pandas as pd

    if isinstance(matrix, pd.Series) and matrix.name is not None and width == 1:
        matrix = matrix.to_frame()
    if isinstance(matrix, pd.DataFrame):
        return from_frame(matrix, reading)
    cells = _array(matrix, "X")
    if cells.ndim == 1:
        cells = cells[None] if len(cells) == width else cells[:, None]
    if cells.dtype.kind in "biuf" and cells.size:  # pandas is slow to hand out many columns
        limits.check_cells("The table", cells.size)
        rows = np.arange(len(cells), dtype=np.int64)
        columns = (Column(f"x{j}", own, rows, reading.missing) for j, own in enumerate(cells.T))
        return Sheet(tuple(columns), by_position=True)
    frame = pd.DataFrame(cells).infer_objects().add_prefix("x")
    return replace(from_frame(frame, reading), by_position=True)


def from_vector(vector: Any, name: str, length: int, reading: Reading) -> Column:
    import pandas as pd

    if isinstance(vector, pd.DataFrame) and vector.shape[1] == 1:
        vector = vector.iloc[:, 0]
    if not isinstance(vector, pd.Series | pd.Categorical):
        vector = _array(vector, name)
        if vector.shape[1:] not in ((), (1,)):
            raise InputError(f"{name} must be one column, but its shape is {vector.shape}.")
        vector = vector.ravel()
    if len(vector) != length:
        raise InputError(f"X has {length:,} rows, but {name} has {len(vector):,}.")
    return _column(name, pd.Series(vector).infer_objects(), reading, first_row=0)


def _array(values: Any, name: str) -> Array:
    if hasattr(values, "toarray"):
        limits.check_cells(name, values.shape[0] * values.shape[-1])
        values = values.toarray()
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    # As objects, the numbers in a list do not turn into text beside a word.
    cells = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if cells.ndim not in (1, 2):
        raise InputError(f"{name} must have one or two dimensions, not shape {cells.shape}.")
    if cells.dtype == object and cells.ndim == 1 and any(map(np.ndim, cells[:100])):
        raise InputError(f"The rows of {name} differ in length.")
    return cells


def _column(name: str, series: "pd.Series[Any]", reading: Reading, first_row: int) -> Column:
    if series.dtype.kind == "c":
        raise InputError(f"Column {name!r} holds complex numbers. Give their parts as two columns.")
    cells, is_categorical = series.to_numpy(), series.dtype.name == "category"
    if cells.dtype.kind not in "biuf" or is_categorical:
        cells = np.where(series.isna(), np.array(None), series.astype(object))
    rows = np.arange(len(cells), dtype=np.int64) + first_row
    order = map(text_of, series.cat.categories) if is_categorical and series.cat.ordered else ()
    return Column(name, cells, rows, reading.missing, is_categorical, order=tuple(order))


def as_pandas(data: Any) -> Any:
    """A polars or Arrow table as a pandas DataFrame, and anything else as it is."""
    return data.to_pandas() if hasattr(data, "to_pandas") and hasattr(data, "columns") else data


def is_file(data: Any) -> TypeGuard[str | PathLike[str]]:
    return isinstance(data, str | PathLike)


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns") and hasattr(data, "shape")
