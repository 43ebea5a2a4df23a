"""Reading the rows' times."""

import re

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError
from simstudy.tables import dates, kinds
from simstudy.tables.column import Column
from simstudy.tables.numbers import complete_numbers, holds_numbers, refuse_gaps
from simstudy.tables.reading import Reading

# 31012024 and 1.2024 read as numbers, but their order is not that of the dates.
_YEAR_LAST = re.compile(r"([0-3]?\d[0-3]\d|(0?[1-9]|1[0-2])\.?)(19|20)\d\d")


def is_numeric_time(column: Column, reading: Reading) -> bool:
    return not reading.date_format and not kinds.holds_dates(column) and holds_numbers(column)


def read_times(column: Column, reading: Reading, decimal: str) -> tuple[Floats, str]:
    """Each row's time (n,), a number or the seconds since 1970, and the summary's line."""
    remark = ""
    if is_numeric_time(column, reading):
        times = complete_numbers(column, "time", decimal)
        written = [text for text in column.distinct if not kinds.COMPACT_DATE.fullmatch(text)]
        if written and all(map(_YEAR_LAST.fullmatch, column.distinct)):
            raise InputError(
                f"{column.quote(column.texts.index(written[0]))}, which looks like a date that "
                'ends with its year. Give its format, such as date_format="%d%m%Y".'
            )
    else:
        refuse_gaps(column, ~column.present, "time")
        times, remark = dates.seconds(column, reading.date_format)
    distinct = len(np.unique(times))
    if distinct < 2:
        raise InputError(f"Column {column.name!r} has one value, but time= needs at least two.")
    first, last = column.texts[times.argmin()], column.texts[times.argmax()]
    span = f"{first} to {last}".replace(" 00:00:00", "")
    remark = f", read {remark}" if remark else ""
    return times, f"Times: {distinct:,}, from {column.name} ({span}{remark})."
