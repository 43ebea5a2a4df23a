"""What is chosen unasked: identifiers, counts, the positive class and codes for missing values."""

import pickle

import numpy as np
import pandas as pd
import pytest
from support_tables import OnlyNumbers, encoded, read

from simstudy import InputError

N = 240


def draw():
    return np.random.default_rng(0)


def load(columns, **options):
    size = len(next(iter(columns.values())))
    frame = pd.DataFrame({"z": np.cos(np.arange(size)), "y": np.sin(np.arange(size))} | columns)
    return read(frame, target="y", **options)


def repeated(sizes, first=0):
    return np.repeat(np.arange(len(sizes)) + first, sizes)


SPARSE = draw().choice(10**6, N, replace=False)
PEOPLE = [f"{a} {b}" for a in ("Ann", "Émile", "Li") for b in ("Quist", "van Ruy")] * (N // 6)


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, SPARSE) for name in ("pid", "rownames", "X", "seqn", "case", "record_no")),
        ("filtered", np.sort(SPARSE)),
        ("shuffled", draw().choice(3 * N, N, replace=False)),
        ("by_site", draw().permutation(repeated([N // 4] * 4) * 10_000 + np.arange(N))),
        ("with_copies", np.r_[np.arange(N - 9), np.arange(9)]),
        *((name, repeated([N // 6] * 6)) for name in ("subject", "Patient", "patnr", "USUBJID")),
        *((name, repeated([4] * (N // 4))) for name in ("pid", "childid", "family")),
        *((name, PEOPLE) for name in ("patient_name", "Name", "surname", "surgeon")),
        ("reach", [f"u{i % 8}@example.org" for i in range(N)]),
        ("phone", 4155550000 + SPARSE % 7),
        ("home_address", [f"{i % 9} Quist Road" for i in range(N)]),
    ],
)
def test_an_identifier_is_no_feature_and_leaves_no_value(name, cells):
    table = load({name: cells})
    assert table.terms == ("z",)
    assert f"Left out: {name} (" in table.summary
    if len(text := str(cells[0])) > 4:
        assert text not in table.summary
        assert text.encode() not in pickle.dumps(table.result.model)
    assert name in load({name: cells}, features=[name]).columns


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("platelets", draw().normal(250_000, 60_000, N).round()),
        ("sorted", np.unique(draw().lognormal(11, 0.6, N).round())),
        ("growing", np.cumsum(draw().integers(2000, 2600, N))),
        ("pulse", draw().integers(50, 120, N)),
        ("patient", repeated([N // 2] * 2)),
        ("case", repeated([N // 2] * 2)),
        ("family", draw().integers(1, 9, N)),
        ("PID", draw().integers(0, 7, N)),
        *((name, draw().integers(0, 90, N)) for name in ("NO", "uric_acid", "paid", "address")),
        ("index", draw().normal(size=N)),
        ("phone", ["yes", "no"] * (N // 2)),
        ("species_name", ["Poa annua", "Poa alpina", "Zea mays"] * (N // 3)),
    ],
)
def test_a_predictor_that_resembles_an_identifier_stays(name, cells):
    assert name in load({name: cells}).columns


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("name", "cells", "are_classes"),
    [
        ("visits", repeated([414, 78, 17, 3, 2, 1, 1, 1, 1, 1]), False),
        ("n_falls", repeated([50, 40, 30]), False),
        ("out", draw().poisson(0.7, 400), False),
        ("out", draw().poisson(2.5, 400), False),
        ("out", repeated([300, 12, 30, 35, 20, 9, 3]), False),
        ("out", repeated([50, 50, 50], 1), True),
        ("out", repeated([165, 30, 18], 1), True),
        ("out", draw().integers(0, 10, 400), True),
        ("out", repeated([90, 10, 70, 5, 8]), True),
        ("class", repeated([490, 33, 9, 8, 3]), True),
        ("species", repeated([50, 30, 9, 4]), True),
        ("Type", np.repeat([1, 2, 3, 5, 6, 7], 12), True),
        ("deaths", repeated([50, 5]), True),
    ],
)
def test_a_count_is_a_number_and_a_code_a_class(name, cells, are_classes):
    frame = pd.DataFrame({"z": np.cos(np.arange(len(cells))), name: cells})
    table = read(frame, target=name)
    assert bool(table.labels) == are_classes
    other = "regression" if are_classes else "classification"
    assert f"task={other}" in table.summary or len(table.labels) == 2
    assert bool(read(frame, target=name, task=other).labels) != are_classes


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    "pair",
    ["control/PD", "Healthy Control/AD", "normal/abnormal", "benign/cancer", "0_placebo/1_drug",
     "none/some", "Alive/Deceased", "nonsmoker/smoker", "healthy/not healthy", "No/Churned",
     "no event/event", "-/+", "0/2"],
)  # fmt: skip
@pytest.mark.parametrize("sizes", [(3, 9), (9, 3)])
def test_a_control_is_the_negative_class_however_common(pair, sizes):
    labels = tuple(pair.split("/"))
    assert load({"y": np.repeat(labels, sizes)}).labels == labels


@pytest.mark.slow_but_first
@pytest.mark.parametrize("code", [-9, -99, -999, 999, 9999, 99999, 999.9])
@pytest.mark.parametrize("name", ["bmi", "y"])
def test_a_code_for_missing_stops_until_an_option_settles_it(name, code):
    cells = np.r_[draw().normal(28, 5, 50).round(1), [code] * 3]
    with pytest.raises(InputError, match=rf"row 50.*missing=\[{code}\].*numeric=\[{name}\]"):
        load({name: cells})
    real, absent = load({name: cells}, numeric=name), load({name: cells}, missing=code)
    assert code in np.c_[real.x, real.y]
    assert code not in np.c_[absent.x, absent.y]


@pytest.mark.parametrize(
    "cells",
    [
        [-9, *range(-7, 25, 2), 3],
        [*range(20, 96, 3), 99, 99, 50],
        [199, 249, 299, 399, 999, 999],
        [120, 999, 999, 4000, 15000],
        [92, 93, 95, 99] * 3,
        [-99, -80, -31, 12, 140],
    ],
)
def test_nines_that_are_natural_pass(cells):
    assert load({"v": cells}).x[:, 1].tolist() == cells


def test_a_code_can_be_missing_in_one_column_alone():
    columns = {"kids": [0, 1, 2, 98, 99], "kg": [71, 99, 85, 104, 98]}
    with pytest.raises(InputError, match=r"missing=\[kids:98,kids:99\]"):
        load(columns)
    table = load(columns, missing=["kids:98", "kids:99"], learner=OnlyNumbers())
    assert np.isnan(table.x).sum(0).tolist() == [0, 2, 0]
    assert np.isnan(encoded(table.result.model, [[0, 99, 99]])).tolist() == [[False, True, False]]
