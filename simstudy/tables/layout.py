"""Finding the table among a file's rows: below titles, above notes, between blank lines."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from simstudy.core.errors import InputError
from simstudy.plotting.wording import counted, listed
from simstudy.tables import limits
from simstudy.tables.column import Column, Sheet, text_of
from simstudy.tables.numbers import is_number
from simstudy.tables.reading import Reading
from simstudy.tables.words import loose, tidy

Row = Sequence[Any]
Rows = dict[int, Row]

TOP = 100
"""The header is looked for in this many rows."""

_PROSE = re.compile(r"^[#*`]|: | .+ ")
_TOTALS = {"total", "totals", "sum", "grand total"}


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def has_name(row: Row, name: str | None) -> bool:
    return name is not None and loose(name) in {loose(text_of(cell)) for cell in row}


def lay_out(
    file: str, lines: Sequence[Row], reading: Reading, anchor: str | None, separator: str | None
) -> Sheet:
    """The table in `lines`. `anchor` is a column known to be in it, which marks the header."""
    rows = {number: row for number, row in enumerate(lines, 1) if not all(map(is_blank, row))}
    if not rows:
        raise InputError(f"{file} is empty.")
    start = _find_header(rows, anchor) if reading.header is None else reading.header
    if start and start not in rows:
        raise InputError(f"header={start} is an empty row of {file}. Rows count from 1.")
    header = rows.get(start, ())
    body = {number: row for number, row in rows.items() if number > start}
    dropped = []
    for reason, numbers in _not_data(body, header).items():
        if numbers:
            dropped.append(f"{counted(len(numbers), 'row')} {reason} ({listed(numbers, 5)})")
        for number in numbers:
            body.pop(number, None)
    if not body:
        raise InputError(f"{file} has no rows below its header, in row {start}.")
    if separator:
        _check_widths(file, body, header or next(iter(body.values())), separator)
    columns = columns_of(file, body, header, reading)
    notes = tuple(_header_notes(rows, start))
    return Sheet(columns, notes, tuple(dropped), separator, from_file=True, by_position=not start)


def _filled(row: Row) -> int:
    return sum(not is_blank(cell) for cell in row)


def _find_header(rows: Rows, anchor: str | None) -> int:
    filled = {number: _filled(rows[number]) for number in list(rows)[:TOP]}
    usual = Counter(filled.values()).most_common(1)[0][0]
    first, *later = (number for number in filled if 2 * filled[number] > usual)
    if has_name(rows[first], anchor) and filled[first] >= max(usual - 1, min(usual, 3)):
        return first
    # In a narrow table, a line such as "Exported,May 2024" is as wide as the header.
    for number in later:
        if has_name(rows[number], anchor) and not any(map(is_number, map(text_of, rows[number]))):
            return number
    return first


def _header_notes(rows: Rows, start: int) -> Iterator[str]:
    if start > min(rows):
        yield f"The header is row {start}; the rows above it are skipped (header=)."
    names = [text_of(cell) for cell in rows.get(start, ()) if not is_blank(cell)]
    if names and 2 * sum(map(is_number, names)) >= len(names):
        yield f"Row {start} is read as the header; header=0 says that there is none."


def _not_data(body: Rows, header: Row) -> dict[str, list[int]]:
    def first(number: int) -> str:
        return next(text_of(cell) for cell in body[number] if not is_blank(cell))

    def is_remark(number: int) -> bool:
        """One cell of words, which unlike a sparse row of data stands apart or reads as prose."""
        if not _filled(body[number]) == 1 < _filled(header) or is_number(first(number)):
            return False
        return number - 1 not in body or bool(_PROSE.search(first(number)))

    numbers = list(body)
    remarks: list[int] = []
    while numbers and is_remark(numbers[-1]):
        remarks.insert(0, numbers.pop())
    totals = [number for number in numbers[-1:] if first(number).lower().rstrip(":") in _TOTALS]
    if totals and any(first(number) == first(totals[0]) for number in numbers[:-1]):
        totals = []
    comments = [n for n in numbers if str(body[n][0]).startswith("#") and is_remark(n)]
    return {
        "repeating the header": [number for number in numbers if body[number] == header],
        "of totals": totals,
        "of remarks": comments + remarks,
    }


def _check_widths(file: str, body: Rows, header: Row, separator: str) -> None:
    named = max(place for place, cell in enumerate(header, 1) if not is_blank(cell))
    for number, row in body.items():
        if len(row) < named or not all(map(is_blank, row[len(header) :])):
            if len(body) > 1 and all(len(row) == len(header) + 1 for row in body.values()):
                raise InputError(
                    f"Row {number} of {file}, like every row, has one cell more than the header. "
                    "If the first holds row names, start the header with a name for it. A cell "
                    f"that contains {separator!r} needs quotes."
                )
            raise InputError(
                f"Row {number} of {file} has {counted(len(row), 'cell')} where {len(header)} are "
                f"expected. Correct the row (a cell that contains {separator!r} needs quotes), or "
                "give separator= or header=."
            )


def columns_of(file: str, body: Rows, header: Row, reading: Reading) -> tuple[Column, ...]:
    width = max(len(header), *map(len, body.values()))
    limits.check_cells(file, len(body) * width)
    grid = np.full((len(body), width), "", dtype=object)
    for cells, row in zip(grid, body.values(), strict=True):
        cells[: len(row)] = row
    numbers = np.array(list(body), dtype=np.int64)
    columns = []
    for place in range(width):
        name = "" if place >= len(header) or is_blank(header[place]) else tidy(str(header[place]))
        column = Column(name or f"column{place + 1}", grid[:, place], numbers, reading.missing)
        if name:
            columns.append(column)
        elif not column.is_empty:
            columns.append(replace(column, is_named=not header))
    return tuple(columns)
