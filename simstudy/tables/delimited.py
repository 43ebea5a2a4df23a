"""Splitting delimited text into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from simstudy.core.errors import InputError
from simstudy.tables import limits
from simstudy.tables.column import Sheet
from simstudy.tables.layout import TOP, Row, has_name, is_blank, lay_out
from simstudy.tables.numbers import is_number
from simstudy.tables.reading import Reading

# Ties go to the first: a comma is the most likely to be part of a cell.
_SEPARATORS = "\t;|,"


def read_text(file: str, text: str, reading: Reading, anchor: str | None) -> Sheet:
    separator = reading.separator
    if declared := re.match(r'"?sep=(.)"?(?=[\r\n])', text):
        separator, text = separator or declared[1], text[declared.end() :]
    separator = separator or _find_separator(text[:1_000_000], anchor)
    limits.check_cells(file, text.count(separator))
    lines: list[Row] = []
    try:
        lines.extend(_split(text, separator, strict=True))
    except csv.Error as error:
        raise InputError(
            f"Cannot read row {len(lines) + 1} of {file} ({error}). Check its quotes."
        ) from error
    if reading.header != 0 and _has_row_names(lines, text, separator):
        sheet = lay_out(file, [["", *lines[0]], *lines[1:]], reading, anchor, separator)
        note = "The header is one cell short, so the first column is taken for R's row names."
        return replace(sheet, notes=(note, *sheet.notes))
    return lay_out(file, lines, reading, anchor, separator)


def _has_row_names(lines: list[Row], text: str, separator: str) -> bool:
    """Whether each row starts with a name that the header has no cell for, as R writes them."""
    body = [row for row in lines[1:] if not all(map(is_blank, row))]
    if len(body) < 2 or any(len(row) != len(lines[0]) + 1 for row in body):
        return False
    names = [row[0] for row in body]
    if len(set(names)) < len(names) or all(is_blank(row[-1]) for row in body):
        return False
    # Otherwise a separator inside each row's cell may have made the extra one.
    quoted = text.partition("\n")[2].startswith('"')
    counting = names == [str(number) for number in range(1, len(names) + 1)]
    return quoted or counting or separator == "\t"


def _split(text: str, separator: str, *, strict: bool) -> Iterator[list[str]]:
    if separator == " ":  # blanks that only pad a line would count as a cell
        text = re.sub(r"(?<! ) +(?=[\r\n]|\Z)", "", text.replace("\t", " "))
    stream = io.StringIO(text, newline="")
    return csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(text: str, anchor: str | None) -> str:
    def merit(separator: str) -> tuple[bool, int]:
        try:
            rows = list(islice(_split(text, separator, strict=False), TOP))
        except csv.Error:
            return False, 0
        rows = [row for row in rows if len(row) > 1]
        agreeing = max(Counter(map(len, rows)).values(), default=0)
        return any(has_name(row, anchor) for row in rows), agreeing

    best = max(_SEPARATORS, key=merit)
    (named, agreeing), (named_by_blanks, agreeing_by_blanks) = merit(best), merit(" ")
    if best == "\t" and agreeing_by_blanks >= agreeing > 1:  # blanks and tabs may be mixed
        cells = re.split(r"[\t\r\n]", text[:2000])[:-1]
        packed = [c for c in cells if not is_number(c.strip()) and len(c.split()) > 1]
        if sum(all(map(is_number, cell.split())) for cell in packed) > 1:
            return " "
    # Blanks are the most likely of all to be part of a cell, so they need better evidence.
    first = next(iter(text.splitlines()), "")
    if named or has_name([first.strip('"')], anchor) or agreeing_by_blanks < max(agreeing - 1, 2):
        return best
    return " " if named_by_blanks or not agreeing else best
