"""The positions in a user's splits are those of the user's table."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, PredefinedSplit, TimeSeriesSplit, cross_val_score

import simstudy
from simstudy import InputError
from simstudy.protocols import Splitter, Tuned

FIRM, YEAR = np.divmod(np.arange(77), 7) + np.array([[0], [2014]])
X, NOISE = np.random.default_rng(0).normal(size=(2, 77))
PANEL = pd.DataFrame({"year": YEAR, "x": X, "y": X + NOISE + (YEAR - 2014) / 2})
LAST = YEAR == 2020
KEYS = {"target": "y", "features": ["x"], "learner": LinearRegression(), "checks": False}


def losses(frame, train, test):
    train, test = frame[train].dropna(), frame[test].dropna()
    return (LinearRegression().fit(train[["x"]], train.y).predict(test[["x"]]) - test.y) ** 2


class LastYear:
    def split(self, X, y=None, groups=None):
        assert len(X) == len(y) == len(LAST)
        yield np.flatnonzero(~LAST), np.flatnonzero(LAST)


def last_year(n, rng):
    assert n == len(LAST)
    yield ~LAST, LAST


OWN = {
    "predefined": PredefinedSplit(np.where(LAST, 0, -1)),
    "class": LastYear(),
    "function": last_year,
    "pairs": [(np.flatnonzero(~LAST), np.flatnonzero(LAST))],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", OWN)
@pytest.mark.parametrize("time", [None, "year"])
@pytest.mark.parametrize("form", ["whole", "gaps", "a file with gaps"])
def test_the_marked_rows_are_tested(name, time, form, tmp_path):
    frame = PANEL.copy()
    if "gaps" in form:
        frame.loc[[0, 13, 30, 76], "y"] = np.nan
    frame.to_csv(tmp_path / "panel.csv", index=False)
    data = tmp_path / "panel.csv" if "file" in form else frame
    result = simstudy.evaluate(data, time=time, protocol=OWN[name], **KEYS)
    assert result.estimate == pytest.approx(losses(frame, ~LAST, LAST).mean())
    assert not any("order in time" in text for text in result.cautions)


def test_a_split_that_tests_only_rows_without_a_target_is_left_out():
    frame = PANEL.assign(y=PANEL.y.mask(FIRM == 2))
    result = simstudy.evaluate(frame, protocol=PredefinedSplit(np.minimum(FIRM, 3)), **KEYS)
    tests = (FIRM == 0, FIRM == 1, FIRM >= 3)
    assert result.estimate == pytest.approx(pd.concat(losses(frame, ~t, t) for t in tests).mean())


def test_folds_for_another_number_of_rows_are_refused():
    with pytest.raises(InputError, match=r"77 rows.*70 entries"):
        simstudy.evaluate(PANEL, protocol=PredefinedSplit(FIRM[:70] % 2), **KEYS)


@pytest.mark.filterwarnings("ignore:.*order in time")
def test_time_does_not_reorder_what_a_splitter_or_a_function_sees():
    def first_firm(X, y, fit, rng):
        return np.mean((fit(X[7:], y[7:]).predict(X[:7]) - y[:7]) ** 2)

    result = simstudy.evaluate(PANEL, time="year", protocol=first_firm, **KEYS)
    assert result.estimate == pytest.approx(losses(PANEL, FIRM > 0, FIRM == 0).mean())
    result = simstudy.evaluate(PANEL, time="year", protocol=KFold(11), **KEYS)
    scores = cross_val_score(
        LinearRegression(), PANEL[["x"]], PANEL.y, cv=KFold(11), scoring="neg_mean_squared_error"
    )
    assert result.estimate == pytest.approx(-scores.mean())


@pytest.mark.parametrize("gap", [0, 1])
def test_time_series_split_takes_whole_times(gap):
    result = simstudy.evaluate(PANEL, time="year", protocol=TimeSeriesSplit(3, gap=gap), **KEYS)
    expected = [losses(PANEL, year - gap > YEAR, year == YEAR) for year in (2018, 2019, 2020)]
    assert result.estimate == pytest.approx(pd.concat(expected).mean())


def test_tuning_inside_it_on_a_panel_is_forward():
    keys = {"target": "y", "time": "year", "learner": "ridge", "tune": {"penalty": [0.1, 10, 1e3]}}
    outers = (Splitter(TimeSeriesSplit(2, test_size=1)), simstudy.protocols.Forward(2, 1))
    theirs, ours = (simstudy.evaluate(PANEL, protocol=Tuned(o, k=2), **keys) for o in outers)
    assert theirs.estimate == pytest.approx(ours.estimate)


def test_a_splitter_that_fails_is_not_tried_on_other_columns():
    seen = []

    class Failing:
        def split(self, X, y=None, groups=None):
            seen.append(X)
            raise ValueError("no such year")

    with pytest.raises(InputError, match="no such year"):
        simstudy.evaluate(PANEL, protocol=Failing(), **KEYS)
    assert len(seen) == 1
