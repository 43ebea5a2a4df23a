"""Numbers as people write them, read to the last digit."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from simstudy.core.arrays import Bools, Floats
from simstudy.core.errors import InputError
from simstudy.tables.column import Column, is_stored_number, written
from simstudy.tables.reading import Reading
from simstudy.tables.words import suggested, tidy

_OTHER = {".": ",", ",": "."}
_SPACERS = " '\u2019"
_SYMBOL = re.compile(r" ?([$€£¥₹%]) ?")
_INFINITE = re.compile(r"[+-]?(inf|infinity|∞)", re.IGNORECASE)
_GRAMMAR = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{other}{_SPACERS}]\d{{3}})+)"
        rf"([{mark}]\d*)?([eE][+-]?\d{{1,4}})?"
    )
    for mark, other in _OTHER.items()
}
_TO_PLAIN = {mark: str.maketrans(mark, ".", other + _SPACERS) for mark, other in _OTHER.items()}
_TRUTH = {"False": 0.0, "True": 1.0}


def _bare(text: str) -> str:
    """Without its currency or percent sign, and with any minus written in front."""
    text = _SYMBOL.sub("", text).replace("−", "-")
    if text.startswith("(") and text.endswith(")"):
        return "-" + text[1:-1]
    return "-" + text[:-1] if text.endswith("-") else text


def _parse(text: str, decimal: str) -> float | None:
    if _GRAMMAR[decimal].fullmatch(text):
        return float(text.translate(_TO_PLAIN[decimal]))
    return math.inf if _INFINITE.fullmatch(text) else _TRUTH.get(text)


def is_number(text: str) -> bool:
    return any(_parse(_bare(text), decimal) is not None for decimal in _OTHER)


def holds_numbers(column: Column) -> bool:
    """Whether a column is meant as numbers, so that a word in it is a mistake and not a level."""
    if column.plain is not None:
        return True
    words = {text for text in column.distinct if not is_number(text)}
    if 2 * len(words) < len(column.distinct):
        return True
    return 2 * sum(text in words for text in column.texts) <= int(column.present.sum())


def _find_mark(columns: Sequence[Column], mark: str, *, settles: bool) -> str | None:
    """A cell that reads with `mark` as its decimal mark: in that way only, or in both ways."""
    other = _OTHER[mark]
    for column in (column for column in columns if not column.is_stored_as_numbers):
        for place, cell in enumerate(column.cells):
            if isinstance(cell, str) and (mark in cell or cell.count(other) > 1):
                text = _bare(tidy(cell))
                only = _GRAMMAR[other].fullmatch(text) is None
                if only == settles and _GRAMMAR[mark].fullmatch(text):
                    return column.quote(place)
    return None


def decimal_mark(columns: Sequence[Column], reading: Reading, separator: str | None) -> str:
    """The decimal mark of a table's number columns. One cell such as 0,5 settles it for all."""
    if reading.decimal:
        return reading.decimal
    if reading.thousands:
        return _OTHER[reading.thousands]
    point, comma = (_find_mark(columns, mark, settles=True) for mark in ".,")
    if point and comma:
        raise InputError(
            f"The table mixes decimal points and decimal commas. {point}. {comma}. "
            "Write them one way, or name a column of codes in categorical=."
        )
    if point or comma:
        return "." if point else ","
    # Semicolons come from countries where 1.234 may well be a thousand and more.
    for mark in ",." if separator == ";" else ",":
        if doubt := _find_mark(columns, mark, settles=False):
            raise InputError(
                f'{doubt}, which can be read in two ways. Give decimal="{mark}" or '
                f'thousands="{mark}".'
            )
    return "."


def thousands_note(columns: Sequence[Column], decimal: str) -> list[str]:
    """A reading that changes a number a thousandfold is shown, however good the evidence."""
    cell = _find_mark(columns, _OTHER[decimal], settles=False)
    return [f'{cell}: "{_OTHER[decimal]}" is read as a thousands mark.'] if cell else []


def _missing_codes(column: Column) -> list[float]:
    return [code for word in column.own_missing_words if (code := _parse(word, ".")) is not None]


def is_missing(column: Column) -> Bools:
    """Where a number column is missing, as far as can be told without its decimal mark."""
    if column.is_stored_as_numbers and not column.missing_words:
        return ~column.present
    absent = {"", "None"}
    if codes := _missing_codes(column):
        absent |= {t for t in column.distinct for mark in ".," if _parse(_bare(t), mark) in codes}
    return np.array([text in absent for text in column.texts], dtype=bool)


def numbers(column: Column, decimal: str) -> Floats:
    """A column's finite numbers, with NaN where it is missing."""
    if column.plain is not None and (
        column.is_stored_as_numbers or _OTHER[decimal] not in "".join(column.cells)
    ):
        values = column.plain.copy()
    else:
        values = _parse_cells(column, decimal)
    for code in _missing_codes(column):
        values[values == code] = np.nan
    if (infinite := np.isinf(values)).any():
        place = int(infinite.argmax())
        raise InputError(
            f"{column.quote(place)}, which is infinite. Correct it, or treat it as missing with "
            f"{suggested('missing', column.texts[place])}."
        )
    return values


def _parse_cells(column: Column, decimal: str) -> Floats:
    values = np.full(len(column.cells), np.nan)
    unit = None
    for place, (cell, text) in enumerate(zip(column.cells, column.texts, strict=True)):
        if text in ("", "None"):
            continue
        if is_stored_number(cell):
            values[place] = float(cell)
            continue
        # `texts` has shortened 2.000 to 2, which is wrong where the point marks thousands.
        value = _parse(text if text in _TRUTH else _bare(written(cell)), decimal)
        if value is None:
            raise _not_a_number(column, place, decimal)
        symbol = "".join(_SYMBOL.findall(text))
        if unit not in (None, symbol):
            raise InputError(
                f"{column.quote(place)}, but the rows above have {unit or 'no symbol'}. "
                "Write the whole column in one unit."
            )
        unit = symbol
        values[place] = float(Decimal(repr(value)) / 100) if unit == "%" else value
    return values


def _not_a_number(column: Column, place: int, decimal: str) -> InputError:
    text = column.texts[place]
    ignore, categorical = (suggested(key, column.name) for key in ("ignore", "categorical"))
    if is_number(text):
        return InputError(
            f'{column.quote(place)}, which is not a number with decimal="{decimal}". '
            f'Correct it, or give decimal="{_OTHER[decimal]}".'
        )
    if (words := sum(not is_number(other) for other in column.distinct)) > 3:
        return InputError(
            f"{column.quote(place)}, one of {words:,} different words among its numbers. Leave "
            f"the column out with {ignore}, or give {categorical} if it holds categories."
        )
    return InputError(
        f"{column.quote(place)}, which is not a number. Correct it, or give "
        f"{suggested('missing', text[:60])} if it means missing, {categorical} if the column "
        f"holds categories, or {ignore}."
    )


def complete_numbers(column: Column, option: str, decimal: str) -> Floats:
    """The numbers of the column that `option` names, which needs one in every row."""
    refuse_gaps(column, is_missing(column), option)
    if column.plain is None or np.isinf(column.plain).any():
        for text in column.distinct:
            if not is_number(text) or "inf" in text.lower():
                raise InputError(
                    f"{column.quote_text(text)}, but {option}= needs a finite "
                    "number there. Correct it, or remove the row."
                )
    return numbers(column, decimal)


def refuse_gaps(column: Column, missing: Bools, option: str) -> None:
    if missing.any():
        raise InputError(
            f"Column {column.name!r} has no value in row {column.rows[missing.argmax()]}, but "
            f"{option}= needs one in every row."
        )
