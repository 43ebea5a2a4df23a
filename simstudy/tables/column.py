"""Named columns of cells, whatever they were read from."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Self

import numpy as np

from simstudy.core.arrays import Array, Bools, Floats, Ints
from simstudy.core.errors import InputError, unknown
from simstudy.tables.words import folded, loose, tidy

_MISSING = frozenset(["", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "nat", "null", "\\n"])
_PLAIN = re.compile(r"[0-9eE+\-., ]*")
_WHOLE = re.compile(r"(-?\d+)\.0+")


def written(cell: Any) -> str:
    return tidy(cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell))


def text_of(cell: Any) -> str:
    """A cell as text, the same for 3, 3.0 and "3.0", and for True and "TRUE"."""
    text = "" if cell is None else written(cell)
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    return text.title() if text.lower() in ("true", "false") else text


def is_stored_number(cell: Any) -> bool:
    return isinstance(cell, int | float | Decimal | np.integer | np.floating | np.bool_)


@dataclass(frozen=True, eq=False)
class Column:
    """cells (n,) are numbers or any objects; rows (n,) are what messages call them.

    `order` lists the levels of an ordered category.
    """

    name: str
    cells: Array
    rows: Ints
    missing_words: tuple[str, ...] = ()
    is_categorical: bool = False
    is_named: bool = True
    order: tuple[str, ...] = ()

    @cached_property
    def own_missing_words(self) -> list[str]:
        """`bmi:99` means 99 in the column bmi alone."""
        parts = ((word, *word.rpartition(":")) for word in self.missing_words)
        return [end if loose(name) == loose(self.name) else word for word, name, _, end in parts]

    @property
    def is_stored_as_numbers(self) -> bool:
        return self.cells.dtype.kind in "biuf"

    @cached_property
    def plain(self) -> Floats | None:
        """The fast and usual case: numbers, if any point or comma is taken for a decimal mark."""
        if self.is_stored_as_numbers:
            return self.cells.astype(float)
        try:
            if _PLAIN.fullmatch("".join(self.cells)):
                return np.array([float(cell.replace(",", ".") or "nan") for cell in self.cells])
        except (TypeError, ValueError):
            pass
        return None

    @cached_property
    def texts(self) -> list[str]:
        """Each cell as text, and "" where it is missing."""
        missing = _MISSING | {text_of(word).casefold() for word in self.own_missing_words}
        cells = self.cells.tolist()
        # Equal objects of other kinds may read differently, as 1 and True, or 0.0 and -0.0 do.
        repeats = self.cells.dtype.kind in "biuU" or set(map(type, cells)) <= {str, type(None)}
        distinct = list(dict.fromkeys(cells)) if repeats else cells
        texts = ["" if text.casefold() in missing else text for text in map(text_of, distinct)]
        if not repeats:
            return texts
        known = dict(zip(distinct, texts, strict=True))
        return [known[cell] for cell in cells]

    @cached_property
    def distinct(self) -> list[str]:
        """The texts that are present, in order of first appearance."""
        return [text for text in dict.fromkeys(self.texts) if text]

    @property
    def present(self) -> Bools:
        if self.is_stored_as_numbers and not self.missing_words:
            return ~np.isnan(self.cells)
        return np.array([bool(text) for text in self.texts], dtype=bool)

    @property
    def is_empty(self) -> bool:
        return not self.distinct if self.plain is None else bool(np.isnan(self.plain).all())

    def levels(self, *, caseless: bool = False) -> tuple[str, ...]:
        """The distinct texts in order: whole numbers by value, then words by the alphabet.

        If `caseless`, the commonest spelling stands for those that are equal once `folded`.
        """

        def order(text: str) -> tuple[float, str, str]:
            return float(text) if re.fullmatch(r"-?\d+", text) else np.inf, loose(text), text

        levels = self.distinct
        if caseless:
            sizes = Counter(self.texts)
            rarest_first = sorted(levels, key=lambda text: (sizes[text], text))
            levels = list({folded(text): text for text in rarest_first}.values())
        return tuple(sorted(levels, key=order))

    def codes(self, levels: Sequence[str]) -> Ints:
        """Each cell's place among `levels`, or -1."""
        places = {level: place for place, level in enumerate(levels)}
        return np.array([places.get(text, -1) for text in self.texts], dtype=np.int64)

    def take(self, keep: Bools | Ints) -> Self:
        rows = self.rows[keep]
        same = np.array_equal(rows, self.rows)
        return self if same else replace(self, cells=self.cells[keep], rows=rows)

    def at(self, rows: Ints) -> Self:
        """The cells with these row numbers, such as a table's."""
        return self.take(np.searchsorted(self.rows, rows))

    def quote(self, place: int) -> str:
        """The start of a message about one cell."""
        cell = written(self.cells[place])[:60]
        return f"Column {self.name!r} has {cell!r} in row {self.rows[place]}"

    def quote_text(self, text: str) -> str:
        return self.quote(self.texts.index(text))


@dataclass(frozen=True)
class Sheet:
    """Columns of equal length, with what was noticed while reading them."""

    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    separator: str | None = None
    from_file: bool = False
    by_position: bool = False

    def __post_init__(self) -> None:
        places: dict[str, int] = {}
        for place, column in enumerate(self.columns, 1):
            if (first := places.setdefault(column.name, place)) != place:
                raise InputError(
                    f"Columns {first} and {place} are both named {column.name!r}. Rename one."
                )

    @cached_property
    def _by_loose_name(self) -> dict[str, list[Column]]:
        found: dict[str, list[Column]] = {}
        for column in self.columns:
            found.setdefault(loose(column.name), []).append(column)
        return found

    def matches(self, name: str) -> list[Column]:
        """The column spelt exactly so, or else all that are spelt nearly so."""
        near = self._by_loose_name.get(loose(name), [])
        return [column for column in near if column.name == tidy(name)] or near

    def find(self, name: str, option: str) -> Column:
        found = self.matches(name)
        if not found:
            error = unknown(f"{option}= column", name, (c.name for c in self.columns[:500]))
            raise InputError(" ".join([str(error), *self.notes]))
        if len(found) > 1:
            one, other = found[0].name, found[1].name
            raise InputError(f"{name!r} could be column {one!r} or {other!r}. Spell it exactly.")
        return found[0]

    def find_all(self, names: Iterable[str], option: str) -> list[Column]:
        return list(dict.fromkeys(self.find(name, option) for name in names))
