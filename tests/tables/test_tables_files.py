"""However a table is saved, it is read the same, or refused with the cause."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from support_tables import read

from simstudy import InputError

SHARED = Path(__file__).parents[3] / "shared" / "data"
CLEAN = "dose,city,y\n1.5,Zürich,0.25\n1200,Bern,1.5\n,Bern,-2\n0.125,,4\n"
X = [[1.5, 0, 1, 0], [1200, 1, 0, 0], [np.nan, 1, 0, 0], [0.125, 0, 0, 1]]
Y = [0.25, 1.5, -2, 4]


@pytest.fixture
def from_text(tmp_path):
    def from_text(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path, **{"target": "y"} | options)

    return from_text


@pytest.fixture
def frame():
    cities = ["Zürich", "Bern", "Bern", None]
    return pd.DataFrame({"dose": [1.5, 1200, None, 0.125], "city": cities, "y": Y})


SAVINGS = {
    "clean": CLEAN,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "declared separator": "sep=|\n" + CLEAN.replace(",", "|"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "titles": "Trial of y, second wave\nExported,2024-05-01\n\n" + CLEAN,
    "spaces and case": CLEAN.replace("dose,city,y", " Dose ,CITY, Y").replace(",B", ", B"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "NA spellings": CLEAN.replace("\n,", "\n#N/A,").replace(",,", ",NULL,"),
    "thousands": CLEAN.replace("1200", '"1,200.0"').replace("-", "−"),
    "accounting": CLEAN.replace("-2", "(2)"),
    "currency": CLEAN.replace("\n1", "\n$1").replace("\n0", "\n$0"),
    "percent": CLEAN.replace("1.5,Z", "150%,Z").replace("00,", "0000%,").replace("0.125", "12.5%"),
    "totals and remarks": CLEAN + "Total,,3.75\n\nSource: the trial\n",
    "a Markdown fence": f"```csv\n{CLEAN}```\n",
    "a full stop after a level": CLEAN.replace("\n,Bern", "\n,Bern."),
    "repeated header": CLEAN.replace("\n,", "\ndose,city,y\n,"),
}


@pytest.mark.slow_but_first
@pytest.mark.parametrize("saving", SAVINGS)
def test_savings_give_the_clean_result(from_text, frame, saving):
    table = from_text(SAVINGS[saving])
    assert_array_equal(table.x, X)
    assert_array_equal(table.y, Y)
    assert table.digest == read(frame, target="y").digest


@pytest.mark.slow
def test_workbooks_and_parquet(tmp_path, frame):
    frame.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["a trial"]}).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    for name, first in (("t.parquet", 1), ("t.xlsx", 4)):
        table = read(tmp_path / name, target="y")
        assert_array_equal(table.x, X)
        assert table.rows[0] == first


def test_two_likely_sheets_need_a_choice(tmp_path, frame):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as book:
        frame.to_excel(book, sheet_name="2023", index=False)
        frame[:3].to_excel(book, sheet_name="2024", index=False)
    with pytest.raises(InputError, match="sheet="):
        read(path, target="y")
    for sheet in (2024, 2):
        assert len(read(path, target="y", sheet=sheet).y) == 3


def test_rows_are_numbered_as_in_the_file_and_drops_are_counted(from_text):
    table = from_text("Title\n\nx,y\n7,1.5\n3,\n\n9,2.5\n4,-9.50\n", missing=-9.5)
    assert table.rows.tolist() == [4, 7]
    assert "Rows: 2. Dropped: 2 rows with no y (5, 8)." in table.summary


@pytest.mark.parametrize(
    ("content", "message", "options", "x"),
    [
        ("x,y\n4,1\n?,2\n9,3\n", r"'x' has '\?' in row 3", {"missing": "?"}, [4, np.nan, 9]),
        ("x,y\n4,1\ninf,2\n", r"row 3.*missing=\[inf\]", {"missing": "inf"}, [4, np.nan]),
        ('x,y\n"1,234",1\n5,2\n', "'1,234' in row 2.*decimal=", {"decimal": ","}, [1.234, 5]),
        ("x;y\n2.000;1\n5;2\n", "'2.000' in row 2.*thousands=", {"thousands": "."}, [2000, 5]),
        ("x,y,é\n4,1,\n5,2,\n".encode("cp1252"), "encoding=", {"encoding": "cp1252"}, [4, 5]),
        ("x,y\n4,1\n5,2\n".encode("utf-16"), "encoding=", {"encoding": "utf-16"}, [4, 5]),
        ("4,1\n5,2\n", "header=0", {"header": 0, "target": "column2"}, [4, 5]),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(from_text, content, message, options, x):
    with pytest.raises(InputError, match=message):
        from_text(content)
    assert_array_equal(from_text(content, **options).x[:, 0], x)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "is empty"),
        ("x,y\n", "t.csv", "no rows"),
        ("x,x,y\n1,2,3\n", "t.csv", "Columns 1 and 2 are both named 'x'"),
        ("x,y\n1,2\n1,2,3\n4,5\n", "t.csv", "Row 3 of t.csv has 3 cells"),
        ("x,z,y\n1,2,3\n1,2\n4,5,6\n", "t.csv", "Row 3 of t.csv has 2 cells"),
        ('x,y\n1,2\n3,"4\n5,6\n', "t.csv", "row 3.*quotes"),
        ("x;y\n1,5;2\n1.5;3\n", "t.csv", "mixes decimal points and decimal commas"),
        ("x,y\n5%,2\n7,3\n", "t.csv", "one unit"),
        ("x,y\n1,2\n3,2\n", "t.csv", "nothing to predict"),
        ("x,y\n1,no\n3,yes\n9,no.\n", "t.csv", "Spell them alike"),
        ("x,y\n1,no\n3,yes\n9,\uff4e\uff4f\n", "t.csv", "Spell them alike"),
        (CLEAN, "t.xlsx", "as a workbook"),
        (CLEAN, "t.parquet", "as Parquet"),
        (CLEAN, "t.xls", "Save it as"),
    ],
)
def test_bad_files(from_text, content, name, message):
    with pytest.raises(InputError, match=message):
        from_text(content, name)


@pytest.mark.slow
@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    values=st.lists(st.floats(allow_infinity=False), min_size=1, max_size=8),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    top=st.sampled_from(["", "\ufeff", "A title\n"]),
)
def test_numbers_come_back_to_the_last_bit(tmp_path_factory, values, marks, newline, top):
    separator, decimal = marks
    x = [0.5, *values]
    y = [place + 0.5 for place in range(len(x))]
    lines = [f"{a!r}{separator}{b!r}".replace(".", decimal) for a, b in zip(x, y, strict=True)]
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_bytes((top + newline.join([f"x{separator}y", *lines])).encode())
    table = read(path, target="y")
    assert_array_equal(table.x[:, 0], x)
    assert table.digest == read(x, y).digest


@pytest.mark.slow
def test_importing_does_not_import_pandas():
    code = (
        "import sys, simstudy; simstudy.distributions.FromTable; sys.exit('pandas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.skipif(not SHARED.is_dir(), reason="the public data in ../shared/data is absent")
def test_public_data():
    auto = read(SHARED / "Auto.csv", target="mpg")
    assert auto.x.shape == (392, 7)
    assert "name (named as an identifier)" in auto.summary
    hormone = read(SHARED / "hormone.csv", target="amount")
    fitted = hormone.x @ np.linalg.lstsq(hormone.x, hormone.y)[0]
    assert np.mean((hormone.y - fitted) ** 2) == pytest.approx(2.195218, abs=5e-7)
    filip = read(SHARED / "nist_filip.csv", target="y")
    assert (filip.y[0], filip.x[0, 0]) == (0.8116, -6.860120914)
