"""Splits by time, by place, and by group and class at once."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from sklearn import linear_model, model_selection
from support import run
from support_fits import about_fits, evaluated, held_out, spied, table
from support_protocols import applied

from simstudy import InputError, protocols
from simstudy.learners import KNN, Ridge

RNG = np.random.default_rng(5)
X = np.column_stack([np.arange(90.0), RNG.normal(size=90)])
Y = X[:, 1] + RNG.normal(size=90)
SAMPLE = table(X, Y)


def pairs(protocol, sample=SAMPLE):
    return [(train.tolist(), test.tolist()) for train, test in spied(protocol, sample)]


def theirs(splitter):
    return [(train.tolist(), test.tolist()) for train, test in splitter.split(X)]


@pytest.mark.slow
@given(
    st.integers(2, 12),
    st.none() | st.integers(1, 30),
    st.none() | st.integers(1, 60),
    st.integers(0, 9),
)
def test_forward_splits_are_those_of_time_series_split(k, horizon, window, gap):
    forward = protocols.Forward(k, horizon, window, gap=gap)
    splitter = model_selection.TimeSeriesSplit(k, max_train_size=window, test_size=horizon, gap=gap)
    try:
        expected = theirs(splitter)
    except ValueError:
        with pytest.raises(InputError):
            pairs(forward)
        assume(False)
    assert pairs(forward) == expected
    fewest = len(expected[0][0])
    with pytest.raises(InputError, match=rf"\b{fewest} "):
        evaluated(SAMPLE, forward, KNN(fewest + 1))


def test_blocked_folds_are_unshuffled_folds_less_the_gap():
    assert pairs(protocols.BlockedKFold(7)) == theirs(model_selection.KFold(7))
    train, test = pairs(protocols.BlockedKFold(3, gap=4))[1]
    assert (test, train) == ([*range(30, 60)], [*range(26), *range(64, 90)])
    assert pairs(protocols.LastBlock(0.1, gap=2)) == [([*range(79)], [*range(81, 90)])]


@pytest.mark.parametrize("name", ["forward", "last_block"])
@pytest.mark.parametrize("inner", [None, "last_block"])
def test_no_model_is_tested_on_an_earlier_row_at_any_depth(name, inner):
    """With shuffled rows, three to a time, and a step before the learner."""
    times, seen = RNG.permutation(90) // 3, []

    class Spy:
        def __init__(self, level=0):
            self.level = level

        def fit(self, x, y):
            self.latest = x[:, 0].max()

        def predict(self, x):
            seen.append(x[:, 0].min() - self.latest)
            return np.full(len(x), self.level)

    sample = table(times, Y, time=times)
    protocol = {"use": "tuned", "outer": {"use": name, "gap": 1}, "inner": inner}
    protocol |= {} if inner else {"k": 2}
    evaluated(sample, protocol, Spy(), tune={"level": [0, 1]}, steps="impute")
    held_out = [gap for gap in seen if gap != -29]  # the fit to all rows also predicts them
    assert len(held_out) >= 5
    assert min(held_out) == (1 if inner else 2)


def test_tuning_inside_a_time_series_split_keeps_the_order():
    outer, grid = model_selection.TimeSeriesSplit(3), [0.1, 30, 3000]
    tuned = protocols.Tuned(protocols.Splitter(outer), k=2)
    outcome = applied(tuned, SAMPLE, learner="ridge", tune={"penalty": grid})
    scoring = "neg_mean_squared_error"
    inner = model_selection.TimeSeriesSplit(2)
    search = model_selection.GridSearchCV(
        linear_model.Ridge(), {"alpha": grid}, cv=inner, scoring=scoring
    )
    expected = -model_selection.cross_val_score(search, X, Y, cv=outer, scoring=scoring).mean()
    assert outcome["squared"]["estimate"] == pytest.approx(expected)


def test_the_serial_interval_uses_the_cosine_estimate_of_the_long_run_variance():
    from scipy.fft import dct

    result = evaluated(SAMPLE, protocols.Forward(60, 1))
    losses = (held_out(result) - Y[30:]) ** 2
    df = int(0.4 * 60 ** (2 / 3))
    error = np.sqrt(np.mean(dct(losses, norm="ortho")[1 : df + 1] ** 2) / 60)
    factor = np.exp(stats.t.ppf(0.975, df) * error / losses.mean())
    low, high = result.interval
    assert low == pytest.approx(losses.mean() / factor)
    assert 1 <= high / (losses.mean() * factor) < 1.01  # these errors hardly persist
    timed = evaluated(
        SAMPLE, protocols.Forward(60, 1), time=X[:, 0] ** 2, metrics=["squared", "r2"]
    )
    assert timed.interval == pytest.approx([low, high])


PLACES = RNG.random((90, 2)) * [1000, 10]
MAPPED = table(X, Y, coordinates=PLACES)
DISTANCES = np.linalg.norm(PLACES[:, None] - PLACES, axis=-1)


def test_spatial_folds_hold_whole_tiles_and_keep_their_distance():
    scaled = (PLACES - PLACES.min(0)) / np.ptp(PLACES, axis=0)
    tiles = np.minimum(scaled * 3, 2).astype(int) @ [1, 3]
    plain = pairs(protocols.SpatialKFold(4, 3), MAPPED)
    assert sorted(row for _, test in plain for row in test) == [*range(90)]
    assert all(set(tiles[train]).isdisjoint(tiles[test]) for train, test in plain)
    for train, test in pairs(protocols.SpatialKFold(4, 3, 20), MAPPED):
        assert train == np.flatnonzero(DISTANCES[test].min(0) > 20).tolist()


def test_buffered_leave_one_out_by_place_and_by_order():
    for row, (train, test) in enumerate(pairs(protocols.BufferedLeaveOneOut(50), MAPPED)):
        assert (train, test) == (np.flatnonzero(DISTANCES[row] > 50).tolist(), [row])
    assert pairs(protocols.BufferedLeaveOneOut(2))[5][0] == [0, 1, 2, *range(8, 90)]


def test_a_gap_that_leaves_nothing_is_a_failure_with_its_cause():
    result = evaluated(MAPPED, protocols.BufferedLeaveOneOut(600))
    assert np.isnan(result.estimate)
    assert "no rows to train on" in about_fits(result)[0]


def test_a_splitter_is_tried_on_real_rows():
    class Apart:
        def split(self, x, y, groups=None):
            for row in range(5):
                yield np.flatnonzero(np.abs(x[:, 0] - x[row, 0]) > 50), [row]

    def wide(n, rng):
        return rng.random((n, 1)) * 1000, rng.normal(size=n)

    result = run(wide, Ridge(), Apart(), replicates=3, truth_samples=50)
    assert np.isfinite(result["estimate"]).all()


@pytest.mark.parametrize("seed", range(3))
def test_folds_can_be_stratified_and_grouped(seed):
    rng = np.random.default_rng(seed)
    groups = np.unique(rng.integers(40, size=200), return_inverse=True)[1]
    y = (groups % 4 == 0) * 1
    folds = pairs(
        protocols.KFold(5, stratified=True, grouped=True), table(np.zeros(200), y, 2, groups=groups)
    )
    assert sorted(row for _, test in folds for row in test) == [*range(200)]
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in folds)
    reference = model_selection.StratifiedGroupKFold(5).split(y, y, groups)
    spreads = [np.std([y[test].sum() for _, test in each]) for each in (folds, reference)]
    assert spreads[0] <= spreads[1] + 1.5
