"""How columns are understood, and how new rows follow them."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support_tables import OnlyNumbers, encoded, read

from simstudy import InputError
from simstudy.learners import Fixed

AGES = [31, 45, 22, 67, 45, 38, 52, 29, 71, 60, 33, 48]
SICK = ["yes", "no", "no"] * 4


def load(columns=(), **options):
    frame = pd.DataFrame({"age": AGES, **dict(columns), "sick": SICK})
    return read(frame, **{"target": "sick"} | options)


def with_target(y, **options):
    return read(np.arange(len(y)), y, **options)


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("y", "options", "labels"),
    [
        ([0, 1, 1], {}, (0, 1)),
        ([True, True, False], {}, (False, True)),
        (["Yes", "Yes", "No"], {}, ("No", "Yes")),
        (["1", "1", "0"], {}, ("0", "1")),
        (["cat", "dog", "dog"], {}, ("dog", "cat")),
        ([2, 4, 4], {}, (4, 2)),
        ([0, 1, 1], {"positive": 0}, (1, 0)),
        (["yes", "no", "no"], {"positive": False}, ("yes", "no")),
        (["mild", "none", "severe"] * 2, {}, ("mild", "none", "severe")),
        ([0, 1, 2] * 3, {}, (0, 1, 2)),
        ([3, 5, 8] * 3, {"task": "classification"}, (3, 5, 8)),
        (["1", "2", "3+"] * 2, {"categorical": "y"}, ("1", "2", "3+")),
    ],
)
def test_classes_keep_their_labels(y, options, labels):
    table = with_target(y, **options)
    assert repr(table.labels) == repr(labels)
    assert [table.labels[int(code)] for code in table.y] == y
    assert (f"Positive class: {labels[1]}" in table.summary) == (len(labels) == 2)


@pytest.mark.parametrize(
    ("y", "options", "remark"),
    [
        ([0.5, 1.5, 2.5] * 3, {}, False),
        (AGES, {}, False),
        ([3, 5, 8] * 3, {}, True),
        ([0, 1, 1], {"task": "regression"}, False),
    ],
)
def test_regression(y, options, remark):
    table = with_target(y, **options)
    assert (table.labels, table.y.tolist()) == ((), y)
    assert ("task=classification" in table.summary) == remark


@pytest.mark.parametrize(
    ("name", "cells", "option"),
    [
        ("PatientID", [7, 7, 90, 90] * 3, "categorical"),
        ("Unnamed: 0", AGES, "numeric"),
        ("n", range(1, 13), "numeric"),
        ("shuffled", [5, 2, 9, 0, 11, 3, 7, 1, 10, 4, 8, 6], "features"),
        ("who", list("abcdefghijkl"), "categorical"),
        ("zip", ["02139", "10001"] * 6, "categorical"),
        ("day", [20240131, 20231205] * 6, "numeric"),
    ],
)
def test_identifiers_come_in_only_by_name(name, cells, option):
    table = load({name: cells})
    assert table.terms == ("age",)
    assert f"Left out: {name} (" in table.summary
    assert name in load({name: cells}, **{option: name}).columns


@pytest.mark.parametrize(
    "date",
    ["2024-01-31", "31.01.2024", "1/31/24 9:05 PM", "Jan 31, 2024", pd.Timestamp(2024, 1, 31)],
)
def test_dates_are_never_features(date):
    assert "seen (a date or time)" in load({"seen": date}).summary
    with pytest.raises(InputError, match="a date or time cannot be a feature"):
        load({"seen": date}, categorical="seen")


def test_weak_doubts_are_said_and_not_acted_on():
    table = load({"visit": [45300, 45412] * 6, "gene": ["AA", "Aa", "aa"] * 4})
    assert table.x.shape == (12, 5)
    assert "spreadsheet dates, give ignore=[visit]" in table.summary
    assert "'AA' and 'Aa' are different levels" in table.summary


def test_categories_and_missing_values():
    columns = {
        "stage": pd.Categorical([10, 2, None] * 4),
        "dose": pd.array([1, None, 5] * 4, dtype="Int64"),
        "smokes": [True, False, None] * 4,
    }
    table = load(columns, ignore="age")
    assert table.terms == ("stage=2", "stage=10", "stage=(missing)", "dose", "smokes")
    assert_array_equal(table.x[:3], [[0, 1, 0, 1, 1], [1, 0, 0, np.nan, 0], [0, 0, 1, 5, np.nan]])
    assert "Missing values: stage (4), dose (4), smokes (4)." in table.summary


def test_a_stray_word_stops_even_where_it_is_the_commonest_value():
    with pytest.raises(InputError, match=re.escape("'dose' has 'n.d.' in row 2")):
        load({"dose": [1.5, 2.5] + ["n.d."] * 10})


def test_groups_are_coded_and_are_not_a_feature():
    table = load({"site": list("bbac") * 3}, groups="Site")
    assert table.result.dataset["group"].values.tolist() == [0, 0, 1, 2] * 3
    assert table.terms == ("age",)
    assert table.digest != load().digest


def test_arrays_are_matched_by_position_and_taken_as_they_are():
    y = pd.Series([0.5, None, 2.5, 3.5, 4.5, 5.5], index=range(6, 0, -1), name="gain")
    table = read(range(6), y, groups=[9, 9, 4, 4, 9, 1])
    assert table.x[:, 0].tolist() == table.rows.tolist() == [0, 2, 3, 4, 5]
    assert table.result.dataset.attrs["target"] == "gain"
    assert table.result.dataset["group"].values.tolist() == [0, 1, 1, 0, 2]


def test_new_rows_follow_the_table(tmp_path):
    table = load({"lot": [1, 2] * 6}, categorical="lot", learner=OnlyNumbers())
    model = pickle.loads(pickle.dumps(table.result.model))
    new = pd.DataFrame({"extra": "?", "LOT": [2.0, 3.0], "Age": [40.5, None]})
    new.to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",", float_format="%g")
    for rows in (new, tmp_path / "new.csv", [[40.5, 2], [None, 3]]):
        assert_array_equal(encoded(model, rows), [[40.5, 0, 1], [np.nan, 0, 0]])
    assert_array_equal(encoded(model, [40.5, 1]), [[40.5, 1, 0]])
    assert_array_equal(encoded(model, pd.DataFrame({"age": AGES, "lot": [1, 2] * 6})), table.x)
    with pytest.raises(InputError, match="lack 'lot'"):
        model.predict(new[["Age"]])
    with pytest.raises(InputError, match="3 columns, but the model takes 2"):
        model.predict(np.ones((2, 3)))


def test_new_arrays_may_have_the_columns_that_were_left_out():
    model = read(np.eye(3), [1.5, 2, 3], features=["x2", "x0"], learner=Fixed([10, 1])).result.model
    assert model.predict([[7, 8, 9]]) == model.predict([[9, 7]]) == 97


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": None}, "target=.*age, sick"),
        ({"target": "sik"}, "Did you mean 'sick'"),
        ({"features": "sick"}, "both target= and in features="),
        ({"features": "age", "ignore": "age"}, "both features= and ignore="),
        ({"ignore": "age"}, "No column is left"),
        ({"positive": "maybe"}, "Choose from: no, yes"),
        ({"task": "regression"}, "'yes' in row 0"),
        ({"target": "age", "task": "classification"}, "too many to be classes"),
        ({"sheet": 1}, "does not apply"),
        ({"decimal": ";"}, "decimal must be"),
        ({"encoding": "klingon"}, "encoding must be"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        load(**options)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([1, 2, 3], [1, 2], "X has 3 rows, but y has 2"),
        ([[1, 2], [3]], [1, 2], "differ in length"),
        ([1, np.inf], [1, 2], "row 1, which is infinite"),
        ([1, 2], np.eye(2), "one column"),
        (pd.DataFrame({"x": [5, 2], "y": [1, 2]}), [1, 2], "X contains the target"),
    ],
)
def test_bad_arrays(X, y, message):
    with pytest.raises(InputError, match=message):
        read(X, y)


def test_options_are_normalised(tmp_path):
    (path := tmp_path / "t.txt").write_text("a\t2\t3\tb\n1.5\t-999\t0.5\t7\n4\t6\t2.5\t1\n")
    table = read(path, target=3, features=["a", 2], missing=-999, separator="tab", header=1)
    assert_array_equal(table.x, [[1.5, np.nan], [4, 6]])
    assert table.labels == (0.5, 2.5)
