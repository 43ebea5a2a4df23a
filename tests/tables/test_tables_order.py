"""A column of times is read in its true order, or refused."""

import numpy as np
import pandas as pd
import pytest
from support_tables import read

from simstudy import InputError

WEEKS = pd.date_range("2019-01-07", periods=150, freq="7D")
DAYS = pd.date_range("2021-11-01", periods=400)
HOURS = pd.date_range("2024-01-11", periods=30, freq="5h")
MONTHS = [f"{year}.{month}" for year in (2019, 2020) for month in range(1, 13)]
SEASONS = ["spring", "summer", "autumn", "winter"]


def load(*parts, **options):
    """With the rows reversed."""
    columns = {f"t{place}": cells for place, cells in enumerate(parts)}
    frame = pd.DataFrame(columns).assign(x=lambda f: np.cos(f.index), y=lambda f: f.index + 0.5)
    return read(frame[::-1], target="y", time=list(columns), **options)


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("parts", "date_format"),
    [
        *(([WEEKS.strftime(f)], f) for f in ("%Y-W%W", "%Y-%U", "%G-W%V", "%G%V", "%Y%W")),
        ([WEEKS.strftime("%G-W%V")], None),
        ([WEEKS.strftime("%G-W%V")], "%Y-W%W"),
        ([DAYS.strftime("%Y-W%W").unique()], "%Y-W%W"),
        ([WEEKS.to_period("W")], None),
        ([WEEKS.to_period("W").astype(str)], None),
        ([MONTHS], "%Y.%m"),
        ([[float(f"2019.{month:02}") for month in range(1, 13)]], None),
        ([np.arange(2019, 2022, 1 / 12).round(2)], None),
        *(([DAYS.strftime(f).astype(int)], f) for f in ("%m%d%Y", "%d%m%Y", "%m%d%y", "%Y%m%d")),
        ([pd.Categorical(SEASONS, SEASONS, ordered=True)], None),
        ([HOURS.strftime("%d/%m/%Y"), HOURS.strftime("%H:%M")], None),
        ([HOURS.normalize(), HOURS.time], None),
        ([HOURS.date, HOURS - HOURS.normalize()], None),
        ([HOURS.strftime("%d/%m/%Y"), HOURS.hour], "%d/%m/%Y %H"),
        ([DAYS.year, DAYS.month, DAYS.day], None),
        ([["January 31st, 2024", "February 2nd, 2024", "Sept. 3rd, 2024"]], None),
        ([["2023 Q4", "2024 Q1", "2024 Q3"]], None),
        ([["2024-01-01 12:00 UTC+02:00", "2024-01-01 11:00 UTC", "2024-01-01 9:00-03"]], None),
        ([["2024-01-01 23:00", "2024-01-01 24:00", "2024-01-02 01:00"]], None),
    ],
)
def test_times_are_in_their_true_order(parts, date_format):
    table = load(*parts, date_format=date_format)
    assert table.rows.tolist() == list(range(len(parts[0])))[::-1]
    assert f"Times: {len(parts[0])}," in table.summary
    assert table.terms == ("x",)
    assert "sorted by time" in table.summary


@pytest.mark.parametrize(
    ("cells", "date_format", "message"),
    [
        (MONTHS, None, 'date_format="%Y.%m"'),
        (list(map(float, MONTHS)), None, "out of order as a number"),
        (list(map(float, MONTHS)), "%Y.%m", "stored as numbers"),
        ([1152022, 1162022, 12252022], "%m%d%Y", "two ways"),
        (DAYS.strftime("%Y-%m-%d"), "%Y-%M-%d", "%m the month"),
        (HOURS.strftime("%Y-%m-%d %I:%M %p"), "%Y-%m-%d %H:%M %p", "%I with %p"),
        (WEEKS.strftime("%G-W%V"), "%Y-W%V", "%G"),
        (DAYS.strftime("%Y-%m-%d"), "%Y-%m-%m", "cannot be used"),
        (DAYS.strftime("%Y-%m-%d"), "mixed", "date_format"),
        ([2**60, 2**60 + 1, 2**61], None, "same time as"),
        (["2024-01-01", "2024-01-02", "11:34"], None, "'11:34' in row 0"),
        (["2024-01-01", "today", "2024-01-02"], "%Y-%m-%d", "'today' in row 1"),
        (["2024-01-01 10:00", "2024-01-01 27:00", "2024-01-02"], None, "in row 1"),
        (["Jan 5", "Jan 16", "Feb 7"], None, "not a date"),
        (pd.Categorical(SEASONS), None, "not a date"),
    ],
)
def test_a_doubtful_order_is_refused(cells, date_format, message):
    with pytest.raises(InputError, match=message):
        load(cells, date_format=date_format)


def test_two_spellings_of_one_time_are_mentioned():
    table = load(["2024-01-05", "2024-1-5", "2024-01-06"])
    assert "'2024-1-5' and '2024-01-05' are one time" in table.summary
