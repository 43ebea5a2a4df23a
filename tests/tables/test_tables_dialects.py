"""Files from R, Weka and fixed-width printers, and columns that only look odd."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support_tables import read

from simstudy import InputError
from simstudy.learners import Fixed

X = [[1.5, 0, 1], [np.nan, 1, 0], [0.25, 1, 0]]
ARFF = """% a comment
@RELATION doses
@attribute 'dose' numeric
@attribute city {Bern,'New York'}
@attribute y real

@data
1.5,'New York',0.5 % a remark
% another
?, Bern, 2
0.25,"Bern",-1
"""


def from_text(folder, text, **options):
    (folder / "table.txt").write_text(text)
    return read(folder / "table.txt", **{"target": "y"} | options)


def load(columns, **options):
    frame = pd.DataFrame(columns)
    return read(frame.assign(y=np.sqrt(frame.index)), target="y", **options)


@pytest.mark.parametrize(
    "text",
    [
        '"dose" "city" "y"\n"1" 1.5 "New York" 0.5\n"2" NA "Bern" 2\n"7" 0.25 "Bern" -1\n',
        '"dose","city","y"\n"a",1.5,"New York",0.5\n"b",NA,"Bern",2\n"c",0.25,"Bern",-1\n',
        '"dose" "city" "y"\n"1" 1,5 "New York" 0,5\n"2" NA "Bern" 2\n"3" 0,25 "Bern" -1\n',
        "dose\tcity\ty\na\t1.5\tNew York\t0.5\nb\tNA\tBern\t2\nc\t0.25\tBern\t-1\n",
        "  dose  city    y \n   1.5  York  0.5\n    NA  Bern    2  \n  0.25  Bern   -1\n",
        "  dose city   y\n1  1.5 York 0.5\n2   NA Bern   2\n3 0.25 Bern  -1\n",
        ARFF,
        ARFF.replace("\n", "\r\n"),
    ],
)
def test_other_programs_files(tmp_path, text):
    table = from_text(tmp_path, text)
    assert_array_equal(table.x, X)
    assert table.y.tolist() == [0.5, 2, -1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dose city y\n1.5 New York 0.5\n2.5 San Remo 2\n", "one cell more than the header"),
        ("dose city y\n1.5 Bern 0.5\n    Bern 2\n2 Rome 3\n", "Row 3 .* 2 cells"),
        (ARFF + "{0 1, 2 5}\n", "Row 12 .* sparse"),
        (ARFF + "1,Bern\n", "Row 12 .* 2 cells for 3"),
        ("ticket,y\nA/5 21,1\nPC 1,2\nC 7,3\nW 6,1\n" + "3734,2\n" * 9, r"ignore=\[ticket\], or"),
    ],
)
def test_what_cannot_be_read_names_the_remedy(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        from_text(tmp_path, text)


def test_numbers_that_an_arff_header_lists_are_categories(tmp_path):
    text = "@relation r\n@attribute a {1,2,3}\n@attribute y real\n@data\n1,.5\n3,2\n2,1\n1,4\n"
    assert from_text(tmp_path, text).terms == ("a=1", "a=2", "a=3")


def test_letter_case_does_not_make_a_level():
    sex = {"sex": ["male", "Male", "male ", "female", "FEMALE", "female"]}
    table = load(sex)
    assert table.terms == ("sex=female", "sex=male")
    assert table.x[:, 1].tolist() == [1, 1, 1, 0, 0, 0]
    assert "are one level" in table.summary
    model = load(sex, learner=Fixed([1, 10])).result.model
    assert model.predict(pd.DataFrame({"sex": ["MALE"]})) == 10
    assert load(sex, categorical="sex").x.shape[1] == 4


@pytest.mark.parametrize(("name", "first"), [("year", 1990), ("Jahr", 1990), ("age_years", 18)])
def test_a_measure_in_steps_of_one_is_no_counter(name, first):
    columns = {name: range(first, first + 20), "case": range(1, 21), "z": np.cos(range(20))}
    assert load(columns).terms == (name, "z")


def test_the_only_feature_is_no_counter():
    assert load({"x": range(1, 21)}).x.ravel().tolist() == list(range(1, 21))


def test_thousands_of_levels_are_refused_before_they_are_encoded():
    with pytest.raises(InputError, match=r"2,000 levels.*ignore=\[shop\], or groups=shop"):
        load({"shop": [f"s{i % 2000}" for i in range(10_000)]})
