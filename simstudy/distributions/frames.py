"""The DataFrames of a user's sampler as numbers, and back."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError
from simstudy.tables.in_memory import as_pandas

if TYPE_CHECKING:
    import pandas as pd

_MOST_LEVELS = 200


def _numbers(cells: "pd.DataFrame | pd.Series[Any]") -> Floats:
    return cells.to_numpy(float, na_value=np.nan)


def _levels(cells: "pd.Series[Any]") -> "pd.Index[Any] | None":
    """None for numbers."""
    if cells.dtype.name != "category" and cells.dtype.kind not in "mM":
        with suppress(TypeError, ValueError):
            _numbers(cells)
            return None
    levels = cells.astype("category").cat.categories
    if cells.dtype.kind in "mM" or len(levels) > _MOST_LEVELS:
        raise InputError(
            f"The sampler's column {cells.name!r} is neither a number nor a category of at most "
            f"{_MOST_LEVELS} levels. Convert it, or leave it out."
        )
    return levels


@dataclass(frozen=True, eq=False)
class FrameCoding:
    """A category has a column of 0 and 1 for each level, and one more if it is ever missing.

    Any other level is all zeros, as it is for a table.
    """

    levels: "dict[Any, pd.Index[Any] | None]"  # by the name of the column
    widths: tuple[int, ...]

    @classmethod
    def of(cls, example: Any) -> Self:
        frame = as_pandas(example)
        if frame.columns.has_duplicates:
            raise InputError("Two of the sampler's columns have the same name. Rename one.")
        levels = {name: _levels(cells) for name, cells in frame.items()}
        widths = (1 if own is None else len(own) + frame[k].hasnans for k, own in levels.items())
        return cls(levels, tuple(widths))

    def encode(self, frame: Any) -> Floats:
        frame = as_pandas(frame)
        if set(frame.columns) != set(self.levels):
            raise InputError(
                "The sampler's columns differ from call to call. In place of get_dummies, return "
                "the categories themselves."
            )
        blocks = []
        for (name, levels), width in zip(self.levels.items(), self.widths, strict=True):
            if levels is None:
                blocks.append(_numbers(frame[name]))
            else:
                codes = np.where(frame[name].isna(), len(levels), levels.get_indexer(frame[name]))
                blocks.append(codes[:, None] == np.arange(width))
        return np.column_stack(blocks).astype(float, copy=False)

    def decode(self, x: Floats) -> "pd.DataFrame":
        import pandas as pd

        columns: dict[Any, Any] = {}
        blocks = np.split(x, np.cumsum(self.widths)[:-1], 1)
        for (name, levels), block in zip(self.levels.items(), blocks, strict=True):
            if levels is None:
                columns[name] = block[:, 0]
            else:
                marked = block[:, : len(levels)] == 1
                codes = np.where(marked.any(1), marked.argmax(1), -1)
                columns[name] = pd.Categorical.from_codes(codes, levels)
        return pd.DataFrame(columns)
