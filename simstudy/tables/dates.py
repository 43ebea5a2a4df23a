"""Dates and clock times. pandas parses them, and one format must fit the whole column."""

import re
from collections.abc import Sequence

import numpy as np

from simstudy.core.arrays import Array, Floats
from simstudy.core.errors import InputError, cause
from simstudy.tables.column import Column, is_stored_number
from simstudy.tables.kinds import CLOCK

_DAY = 86_400.0
_DATE_AND_CLOCK = re.compile(rf"(.*?)(?:(?:^|[ t,]+\+?)({CLOCK}))?", re.IGNORECASE)
# A leading weekday, or the end of a period as pandas writes it.
_IDLE = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=-\d\d)/\d{4}-\d\d-\d\d$")
_FIELD = re.compile(r"(\d+)(?:st|nd|rd|th)?|([a-z]{1,3})[a-z]*|([^-/., ])")
_QUARTER = re.compile(r"(\d{4}) q ([1-4])|q ([1-4]) (\d{4})")
_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d"),
    *("%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y"),
    *("%Y %m", "%m %Y", "%b %Y", "%Y %b", "%b %y", "%G W %V", "%G W %V %u"),
)
_UNITS = ("YyGxc", "mbBjUWVxc", "djUWVxc", "HIXc", "MXc", "SXc")  # directives, year to second


def seconds(column: Column, date_format: str | None) -> tuple[Floats, str]:
    """Each cell's seconds since 1970, and a remark if day and month could have been swapped.

    No cell is missing. A format without an hour describes the date, and a clock time may follow.
    """
    dates, clocks = column.distinct, np.zeros(len(column.distinct))
    if not re.search("%[HIMXc]", date_format or ""):
        parts = [found for text in dates if (found := _DATE_AND_CLOCK.fullmatch(text))]
        dates = [part[1] for part in parts]
        clocks = _since_midnight([part[2] or "00:00" for part in parts])
    if date_format:
        readings = {date_format: _as_told(column, dates, date_format) + clocks}
    else:
        readings = {form: days + clocks for form, days in _by_each_format(dates).items()}
    form, values = min(readings.items(), key=lambda reading: np.isnan(reading[1]).sum())

    def quote(where: Array) -> str:
        return column.quote_text(column.distinct[where.argmax()])

    if (unread := np.isnan(values)).any():
        if re.search(r"\b(1[0-6]\d\d|9999)\b", dates[unread.argmax()]):
            raise InputError(f"{quote(unread)}, but a date must lie in the years 1678 to 2261.")
        if date_format:
            raise InputError(f"{quote(unread)}, which does not fit date_format={date_format!r}.")
        what = "or a number" if unread.all() else "like the others"
        raise InputError(
            f"{quote(unread)}, which is not a date {what}. Correct it, or give the format, such "
            'as date_format="%d/%m/%Y".'
        )
    for other, rival in readings.items():
        if not np.isnan(rival).any() and (rival != values).any():
            mark = re.findall(r"[-/. ]", dates[0])[:1] or [""]
            one, two = (f'date_format="{f.replace(" ", mark[0])}"' for f in (form, other))
            raise InputError(
                f"{quote(rival != values)}, which can be read in two ways. Give {one} or {two}."
            )
    if "%y" in form and np.ptp(values) > 50 * 365 * _DAY:
        raise InputError(f"{quote(values)}, whose century is in doubt. Write years in full.")
    remark = "" if date_format else {"%d %m": "day first", "%m %d": "month first"}.get(form[:5], "")
    return values[column.codes(column.distinct)], remark


def _parse(texts: Sequence[str], form: str) -> Floats:
    """Seconds since 1970, or NaN where a text does not fit."""
    import pandas as pd

    if re.search("%[UWV]", form) and not re.search("%[aAuwdj]", form):  # a week needs a day
        texts, form = [f"{text} {int('%U' not in form)}" for text in texts], f"{form} %w"
    known = [None if text in ("now", "today") else text for text in texts]  # these fit any format
    moments = pd.to_datetime(pd.Index(known, dtype=object), format=form, errors="coerce", utc=True)
    micro = moments.tz_localize(None).to_numpy().astype("datetime64[us]")
    return np.asarray((micro - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


def _since_midnight(clocks: list[str]) -> Floats:
    texts = (f"1970-01-01 {clock}".upper().replace("01 24:", "02 00:") for clock in clocks)
    # dateutil, under pandas, would turn the sign of UTC+01 round.
    return _parse([re.sub("UTC|GMT", "", text) for text in texts], "mixed")


def _fields(date: str) -> str:
    """The text "Mon, 1st March 2024" gives "1 mar 2024", and a quarter its first month."""
    fields = " ".join("".join(found) for found in _FIELD.findall(_IDLE.sub("", date.lower())))
    if quarter := _QUARTER.fullmatch(fields):
        return f"{quarter[1] or quarter[4]} {3 * int(quarter[2] or quarter[3]) - 2}"
    return fields


def _by_each_format(dates: list[str]) -> dict[str, Floats]:
    distinct, codes = np.unique(dates, return_inverse=True)
    fields = list(map(_fields, distinct))
    # A format that fits none of a few dates is not tried on them all.
    forms = [f for f in _FORMATS if np.isfinite(_parse(fields[:: len(fields) // 20 + 1], f)).any()]
    readings = {form: _parse(fields, form) for form in forms}
    if np.isfinite(readings.get("%b %y", np.nan)).all():  # Jan-24 may be a day
        readings["%b %d"] = _parse([f"2000 {text}" for text in fields], "%Y %b %d")
    spans = (re.fullmatch(r"(-?\d+) days?|", date) for date in distinct)  # or a clock time alone
    readings[""] = np.array([_DAY * int(span[1] or 0) if span else np.nan for span in spans])
    return {form: values[codes] for form, values in readings.items()}


def _as_told(column: Column, dates: list[str], form: str) -> Floats:
    units = "".join("x" if re.search(f"%[{letters}]", form) else " " for letters in _UNITS)
    if len(units.split()) != 1 or ("%I" in form) != ("%p" in form):
        raise InputError(
            f"date_format={form!r} leaves out a part of the time. %Y is the year, %m the month, "
            "%d the day, %H the hour (or %I with %p) and %M the minute."
        )
    if is_stored_number(column.cells[0]) and any(re.search(r"\.\d$", date) for date in dates):
        raise InputError(
            f"Column {column.name!r} is stored as numbers, in which 2019.10 and 2019.1 are the "
            "same. Store it as text, or give the year and the month as two columns of time=."
        )
    # Digits alone may have been stored as a number, and so have lost a leading 0.
    if re.fullmatch(r"(?!.*(%.).*\1)(%[YymdHMS])+", form) and form != "%Y%m":
        width = len(form) + 2 * ("%Y" in form)
        short = [date for date in dates if len(date) < width]
        if short and np.isfinite(_parse([f"{d[:2]}0{d[2:]}" for d in short], form)).all():
            raise InputError(
                f"{column.quote_text(column.distinct[dates.index(short[0])])}, which can be read "
                f"in two ways. Write it with all {width} digits."
            )
        dates = [date.zfill(width) for date in dates]
    try:
        values = _parse(dates, form)
    except (ValueError, re.error) as error:  # the second is for a repeated directive
        raise InputError(f"date_format={form!r} cannot be used ({cause(error)}).") from error
    if re.match("%Y.*%[UW]", form):  # the weeks at a year's ends stay inside it
        start = _parse([date[:4] for date in dates], "%Y")
        return np.clip(values, start, _parse([f"{date[:4]}1231" for date in dates], "%Y%m%d"))
    return values
