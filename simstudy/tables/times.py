"""Reading the rows' times, in their true order or not at all."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError
from simstudy.tables import dates, kinds
from simstudy.tables.column import Column
from simstudy.tables.numbers import complete_numbers, holds_numbers, refuse_gaps

# 31012024 and 1.2024 read as numbers, but their order is not that of the dates.
_YEAR_LAST = re.compile(r"([0-3]?\d[0-3]\d|(0?[1-9]|1[0-2])\.?)(19|20)\d\d")
_YEAR_AND_PART = re.compile(r"\d+[.,]([1-9]|[1-4]\d|5[0-3])")


def is_numeric_time(columns: Sequence[Column], date_format: str | None) -> bool:
    if len(columns) != 1 or date_format or columns[0].order:
        return False
    return not kinds.holds_dates(columns[0]) and holds_numbers(columns[0])


def read_times(
    columns: Sequence[Column], date_format: str | None, decimal: str, summary: list[str]
) -> Floats:
    """Each row's time (n,), a number or the seconds since 1970. The `summary` gains a line."""
    for column in columns:
        refuse_gaps(column, ~column.present, "time")
    column, remark = columns[0] if len(columns) == 1 else _joined(columns), ""
    if is_numeric := is_numeric_time(columns, date_format):
        times = complete_numbers(column, "time", decimal)
        _refuse_dates_as_numbers(column)
    elif column.order and not date_format:
        times, remark = column.codes(column.order).astype(float), "in the order of its categories"
    else:
        times, remark = dates.seconds(column, date_format)
    distinct = len(np.unique(times))
    if distinct < 2:
        raise InputError(f"Column {column.name!r} has one value, but time= needs at least two.")
    span = f"{column.texts[times.argmin()]} to {column.texts[times.argmax()]}"
    span = span.replace(" 00:00:00", "") + (f", read {remark}" if remark else "")
    summary.append(f"Times: {distinct:,}, from {column.name} ({span}).")
    if (np.diff(times) < 0).any() or distinct < len(times):
        summary[-1] += " The rows are sorted by time, and keep their numbers."
    if distinct < len(column.distinct):
        summary[-1] += _merged(column, times, is_numeric)
    return times


def _joined(columns: Sequence[Column]) -> Column:
    """One column from its parts, such as a date and a clock time."""
    *parts, last = (column.texts for column in columns)
    days = ([text.removesuffix(" 00:00:00") for text in part] for part in parts)
    cells = map(" ".join, zip(*days, (text.removeprefix("0 days ") for text in last), strict=True))
    name = " and ".join(column.name for column in columns)
    return replace(columns[0], name=name, cells=np.array(list(cells), object), order=())


def _refuse_dates_as_numbers(column: Column) -> None:
    texts = column.distinct
    written = [text for text in texts if not kinds.COMPACT_DATE.fullmatch(text)]
    if written and all(map(_YEAR_LAST.fullmatch, texts)):
        raise InputError(
            f"{column.quote_text(written[0])}, which looks like a date that ends with its year. "
            'Give its format, such as date_format="%d%m%Y".'
        )
    parts = {int(found[1]) if (found := _YEAR_AND_PART.fullmatch(t)) else 0: t for t in texts}
    if 0 not in parts and min(parts) < 10 and (late := parts.get(11) or parts.get(10)):
        raise InputError(
            f"{column.quote_text(late)}, which looks like a year and its month or week, and is "
            'out of order as a number. Give its format, such as date_format="%Y.%m".'
        )


def _merged(column: Column, times: Floats, is_numeric: bool) -> str:
    """A remark on two texts that give one time. They must be spellings of it, or have clocks."""
    seen: dict[float, str] = {}
    for text, time in dict(zip(column.texts, times, strict=True)).items():
        other = seen.setdefault(time, text)
        one, two = (re.findall(r"[1-9]\d*", each) for each in (text, other))
        if other != text:
            remark = f" Spellings such as {other!r} and {text!r} are one time."
        if one != two and (is_numeric or ":" not in text + other):
            raise InputError(
                f"{column.quote_text(text)}, which is read as the same time as {other!r}. Write "
                "them alike, or give a date_format= that tells them apart."
            )
    return remark
