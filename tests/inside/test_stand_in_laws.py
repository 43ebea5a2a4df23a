"""The stand-ins of `advise`, against the tables that they are fitted to."""

import numpy as np
import pytest
from internals import (
    Grid,
    Sample,
    StandInStudy,
    classes_or_numbers,
    fit_stand_in,
    job_at,
    read_table,
    rows_needed,
    shuffled_pool,
    substituted,
)
from lightgbm import LGBMClassifier
from scipy import signal, stats
from sklearn.ensemble import RandomForestClassifier as Forest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import simstudy
from simstudy import learners
from simstudy.distributions import Clustered, Linear, Sine, TwoGaussians


def rows_of(distribution, n):
    return simstudy.Study(distribution, n=n).sample()


def stand_in(x, y, groups=None):
    return fit_stand_in(read_table(x, y, {"groups": groups}), np.random.default_rng(0))


def drawn(source, n=20_000):
    return source.draw(np.random.default_rng(1), 1, n)


@pytest.mark.slow
def test_a_stand_in_does_not_take_overfitting_for_signal():
    x, y, _ = rows_of(Linear(dim=50, signal=0), 100)  # least squares would explain half of y
    fitted = stand_in(x, y)
    assert fitted.signal.var() < 0.15 * y.var()
    assert drawn(fitted).y.var() == pytest.approx(y.var(), rel=0.05)


def test_a_stand_in_finds_a_curve_and_its_noise():
    x, y, _ = rows_of(Sine(noise=0.3), 400)
    sample = drawn(stand_in(x, y))
    assert np.std(sample.y - np.sin(2 * np.pi * sample.x[..., 0])) == pytest.approx(0.3, rel=0.12)


@pytest.mark.slow
def test_strength_changes_the_signal_and_keeps_the_prevalence():
    x, y, _ = rows_of(TwoGaussians(dim=1, separation=1.5, prior=0.2), 600)
    samples = [drawn(stand_in(x, y).scaled(strength)) for strength in (0.5, 1, 2)]
    weak, fitted, strong = (simstudy.metrics.roc_auc(s.y[0], s.x[0, :, 0]) for s in samples)
    assert fitted == pytest.approx(simstudy.metrics.roc_auc(y, x[:, 0]), abs=0.02)
    assert weak + 0.05 < fitted < strong - 0.05
    assert [s.y.mean() for s in samples] == pytest.approx([y.mean()] * 3, abs=0.01)


def test_a_stand_in_keeps_the_dependence_within_groups():
    sample = drawn(stand_in(*rows_of(Clustered(sites=100, similarity=0.5), 500)))
    assert set(np.bincount(sample.groups[0])) == {5}
    sites = sample.y[0, np.argsort(sample.groups[0])].reshape(-1, 5)
    assert np.corrcoef(sites.T)[np.triu_indices(5, 1)].mean() == pytest.approx(0.5, abs=0.1)


def test_rows_needed_follows_the_simulated_sizes():
    assert rows_needed([100, 400], [0.4, 0.1], 0.2) == 200
    assert rows_needed([100, 400], [0.4, 0.1], 0.05) == 1600
    assert rows_needed([100, 400], [0.4, 0.1], 0.8) == 25


def test_new_rows_keep_a_skewed_column_with_its_zeros_and_gaps():
    rng = np.random.default_rng(0)
    x = rng.lognormal(sigma=2, size=(300, 2)) * (rng.random((300, 2)) < [0.5, 1])
    x[:30, 1] = np.nan
    new, _ = shuffled_pool(read_table(x, rng.normal(size=300), {}), rng)
    assert np.mean(new[:, 0] == 0) == pytest.approx(np.mean(x[:, 0] == 0), abs=0.02)
    assert np.isnan(new[:, 1]).mean() == pytest.approx(0.1, abs=0.01)
    assert stats.ks_2samp(new[:, 1], x[:, 1], nan_policy="omit").statistic < 0.02
    assert len(np.unique(new[:, 1])) > 0.8 * len(new)


@pytest.mark.parametrize(
    ("each", "planned", "replicates"),
    [(0.065, 128, 128), (0.095, 128, 128), (0.5, 128, 16), (0.15, 128, 64), (0.01, 128, 1024)],
)
def test_the_clock_overrules_the_plan_only_if_ten_seconds_would_be_missed(
    each, planned, replicates, monkeypatch
):
    def pretend(self, replicates):
        self.replicates, self.seconds = replicates, each * replicates

    monkeypatch.setattr(StandInStudy, "run", pretend)
    setup = job_at(simstudy.Study(Linear(dim=1), protocols="holdout", n=20), {}).cell
    run = StandInStudy(Linear(dim=1), setup, seed=0)
    run.run_for(10, planned)
    assert run.replicates == replicates


def test_a_stand_in_has_the_dependence_of_a_series():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(400, 1)), signal.lfilter([0.6], [1, -0.8], rng.normal(size=400))
    table = read_table(x, x[:, 0] + noise, {"time": np.arange(400)})
    drawn = fit_stand_in(table, rng).draw(rng, 20, 400)
    left = drawn.y - drawn.x[..., 0]
    lagged = np.corrcoef(left[:, 1:].ravel(), left[:, :-1].ravel())[0, 1]
    assert lagged == pytest.approx(0.8, abs=0.1)


RNG = np.random.default_rng(0)


X = RNG.normal([5, 0, 0, 0], size=(150, 4))


AMOUNT = X @ [1, 0.5, 0.5, 0] + RNG.normal(size=150)


EVENT = (AMOUNT > 5.5) * 1


def simulated(estimator, tune, sample):
    grid = Grid.of(learners.Estimator(estimator), tune, {})
    substitute, _ = substituted(grid, sample, of_pipelines=True)
    return substitute.candidates


@pytest.mark.parametrize(
    ("estimator", "tune", "expected"),
    [
        (Ridge(), {"alpha": [1, 9]}, [learners.Ridge(1), learners.Ridge(9)]),
        (make_pipeline(StandardScaler(), Ridge(3)), {}, [learners.Ridge(3)]),
        (LogisticRegression(), {}, [learners.Logistic(0.5)]),
        (Forest(30, random_state=1), {}, [learners.Forest(30, "sqrt")]),
    ],
)
def test_an_estimator_that_predicts_alike_is_replaced(estimator, tune, expected):
    numeric = "Ridge" in repr(estimator)
    sample = (
        Sample(X[None], AMOUNT[None])
        if numeric
        else Sample(X[None], EVENT[None] * 1.0, classes_or_numbers(2))
    )
    assert [one.final for one in simulated(estimator, tune, sample)] == expected


@pytest.mark.parametrize(
    ("estimator", "tune"),
    [
        (Forest(10), {"max_leaf_nodes": [2, 8, 64]}),
        (Forest(10), {"max_leaf_nodes": [None, 2]}),
        (Forest(10, class_weight={0: 1, 1: 9}), {}),
        (Forest(10, ccp_alpha=0.05), {}),
        (XGBClassifier(n_estimators=5, n_jobs=1), {"min_child_weight": [1, 20]}),
        (LGBMClassifier(num_trees=2, n_jobs=1, verbose=-1), {}),
        (LogisticRegression(solver="liblinear"), {}),
        (make_pipeline(SelectKBest(k=1), LogisticRegression()), {}),
    ],
)
def test_any_other_is_simulated_itself(estimator, tune):
    found = simulated(estimator, tune, Sample(X[None], EVENT[None] * 1.0, classes_or_numbers(2)))
    assert [type(one.estimator) for one in found] == [type(estimator)] * len(found)
