"""The contract of `Distribution`: laws, and the errors of test samples."""

from dataclasses import replace

import numpy as np
import pytest
from internals import Truth
from support_inside import fit, stream

from simstudy import Study
from simstudy import metrics as m
from simstudy.distributions import (
    Autoregressive,
    Linear,
    LogisticLabels,
    Mixture,
    Sine,
    SpatialField,
    TwoGaussians,
)
from simstudy.learners import KNN, Fixed, Impute, Ridge, Scale, Screen, Tree
from simstudy.metrics import AUC, R2, Absolute, Brier, LogLoss, Squared, ZeroOne
from simstudy.protocols import KFold


def truth(distribution, sample, models, metric, size=100):
    judge = Truth(distribution, sample, stream(5, sample.replicates), size, range(9))
    return np.moveaxis(judge.of(models, {"it": metric})["it"], -1, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "steps",
    [
        {},
        {"impute": Impute(), "scale": Scale(inside=False), "screen": Screen(1), "again": Scale()},
        {"scale": Scale(inside=False)},
    ],
    ids=["plain", "inside", "outside"],
)
@pytest.mark.parametrize(
    ("distribution", "metric"),
    [
        (TwoGaussians(3, prior=0.3), ZeroOne()),
        (TwoGaussians(3, informative=2), AUC()),
        (Mixture(3), Brier()),
        (Mixture(classes=3), LogLoss()),
        (Mixture(classes=3), ZeroOne()),
        (Linear(3, 2.0, noise=0.3, offset=1.5, informative=2), Squared()),
        (Linear(2, noise_df=9), R2()),
        (Sine(), Squared()),
    ],
    ids=lambda part: part.label,
)
def test_the_exact_truth_is_that_of_a_large_test_sample(distribution, metric, steps, monkeypatch):
    sample = replace(distribution.draw(np.random.default_rng(1), 2, 60), stream=stream(0, 2))
    tune = {"max_depth": [2, None], "ccp_alpha": [0.0, 0.02]}
    models = fit(Tree(), sample, KFold(2).procedure.scheme.plan(sample, stream(0, 2)), tune, steps)
    exact, no_error = truth(distribution, sample, models, metric)
    monkeypatch.setattr(type(distribution), "law", lambda *_: None)
    sampled, error = truth(distribution, sample, models, metric, 30_000)
    assert not no_error.any()
    assert (np.abs(exact - sampled) <= 4.5 * error + 1e-12).all()


def test_the_error_of_a_test_sample_is_that_of_stratified_sampling():
    distribution = TwoGaussians(dim=1, separation=1, prior=0.3)
    sample = distribution.draw(np.random.default_rng(0), 1, 30)
    models, truth = fit(KNN(5), sample), Truth(distribution, sample, stream(), 400, range(1))
    rows = truth.population(0)
    wrong = models.predict(rows.x[None], None, "prediction").ravel() != np.array([[0], [1]])
    rates = np.average(wrong, axis=1, weights=rows.shares)
    terms = (rows.shares * (wrong - rates[:, None])).sum(0)
    error = np.sqrt(sum(200 * terms[rows.y == k].var() for k in (0, 1)))
    found = truth.of(models, {"risk": ZeroOne()})["risk"]
    assert found.ravel() == pytest.approx([rates @ [0.7, 0.3], error])


NUMERIC = [m.Squared(), m.RMSE(), m.R2(), m.Absolute(), m.EpsilonInsensitive(0.3)]


def true_values(distribution, learner, metrics, replicates=1, size=2000, same=False):
    sample = distribution.draw(np.random.default_rng(1), replicates, 60)
    if same:
        sample = replace(sample, x=sample.x[[0] * replicates], y=sample.y[[0] * replicates])
    models = fit(learner, sample)
    truth = Truth(distribution, sample, stream(0, replicates), size, range(replicates))
    with np.errstate(all="ignore"):
        values = truth.of(models, dict(enumerate(metrics)))
    return models, [values[i][:, 0, 0] for i in range(len(metrics))]


def by_brute_force(distribution, models, metric, batches=20, size=10_000):
    """From plain draws: the mean over batches, and its standard error."""
    rows = distribution.draw(np.random.default_rng(2), 1, batches * size)
    output = models.take(slice(0, 1)).predict(rows.x, None, metric.needs)[0, 0, 0]
    values = metric.value(
        rows.y.reshape(batches, size),
        output.reshape(batches, size, *output.shape[1:]),
        np.ones(size),
    )
    return values.mean(), values.std(ddof=1) / np.sqrt(batches)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("distribution", "learner", "metrics"),
    [
        (Sine(), KNN(3), NUMERIC),
        (Linear(noise_df=5), Ridge(), [m.Absolute()]),
        (TwoGaussians(prior=0.2), KNN(7), [m.ZeroOne(), m.Brier(), m.AUC(), m.FMeasure()]),
        (LogisticLabels(prior=0.3), KNN(7), [m.ZeroOne(), m.AUC()]),
        (Mixture(classes=3), KNN(5), [m.ZeroOne(), m.Brier(), m.BalancedAccuracy()]),
    ],
    ids=lambda value: getattr(value, "label", ""),
)
def test_sampled_values_are_right_and_know_their_error(distribution, learner, metrics):
    models, values = true_values(distribution, learner, metrics, replicates=300, same=True)
    for metric, found in zip(metrics, values, strict=True):
        value, error = found.T
        drawn, noise = by_brute_force(distribution, models, metric, size=5000)
        assert abs(value.mean() - drawn) <= 4.5 * np.hypot(noise, value.std() / np.sqrt(300)), (
            metric
        )
        assert np.sqrt(np.mean(error**2)) == pytest.approx(value.std(), rel=4 / np.sqrt(600)), (
            metric
        )


SERIES = [
    Autoregressive((0.9,), 3),
    Autoregressive((0.4, 0.3), 1, 2, moving_average=(0.7, -0.2)),
    Autoregressive(lags=2, order=3, ma_order=1, season=1.5, period=5),
]


@pytest.mark.parametrize("series", SERIES)
def test_the_exact_truth_is_the_loss_on_a_long_series_and_on_test_rows(series):
    sample, metrics = (
        series.sample(stream(), 200_000, 1),
        {"s": Squared(), "a": Absolute(), "r": R2()},
    )
    models = fit(Ridge(), sample.head(30))
    truth = Truth(series, sample, stream(1), 50_000, range(1))
    exact = truth.of(models, metrics)
    hidden = fit(Ridge(), sample.head(30), steps={"i": Study(steps="impute").steps["impute"]})
    sampled = truth.of(hidden, metrics)
    y, predicted = (
        sample.y.reshape(50, -1),
        models.predict(sample.x, None, "prediction").reshape(50, -1),
    )
    for name, metric in metrics.items():
        runs, (value, error) = metric.value(y, predicted, np.ones(y.shape)), sampled[name].ravel()
        assert exact[name].ravel() == pytest.approx([runs.mean(), 0], abs=4.5 * runs.std() / 7)
        assert exact[name].flat[0] == pytest.approx(value, abs=4 * error + 1e-9)


def test_a_series_starts_in_its_stationary_law_and_rows_are_its_lags():
    sample = Autoregressive((0.6, 0.3), 2).sample(stream(0, 8000), 5, 8000)
    variance = 0.7 / (1.3 * (0.7**2 - 0.6**2))
    assert sample.x[:, 0, 1].var() == pytest.approx(variance, rel=4 * np.sqrt(2 / 8000))
    assert (sample.x[:, 1:, 0] == sample.y[:, :-1]).all()
    assert (sample.x[:, 1:, 1] == sample.x[:, :-1, 0]).all()


def test_the_truth_s_error_allows_for_dependent_rows():
    walk = Autoregressive((1,), horizon=25)
    sample = walk.sample(stream(), 20, 1)
    models = fit(Fixed(0), sample)
    found = np.array(
        [
            Truth(walk, sample, stream(k), 2500, range(1)).of(models, {"": Squared()})[""].ravel()
            for k in range(200)
        ]
    )
    assert found[:, 0].mean() == pytest.approx(
        sample.y[0, -1] ** 2 + 13, abs=4 * found[:, 0].std() / 14
    )
    assert np.sqrt(np.mean(found[:, 1] ** 2)) == pytest.approx(found[:, 0].std(), rel=0.2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "metric"),
    [(Linear(), Squared()), (TwoGaussians(), ZeroOne()), (TwoGaussians(), AUC())],
)
def test_the_error_of_a_true_difference_is_paired(source, metric):
    sample, found = source.sample(stream(), 60, 1), []
    models = [fit(KNN(k), sample) for k in (7, 9)]
    for seed in range(150):
        truth = Truth(source, sample, stream(seed), 1000, range(1), paired=True)
        found.append(np.ravel(Truth.difference(*(truth.of(m, {"": metric})[""] for m in models))))
    values, errors = np.transpose(found)
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(values.std(), rel=0.22)


def test_a_field_has_the_stated_correlation_and_is_new_each_time():
    field, places = SpatialField(0.3, 0), np.array([[0.0, 0.5], [0.18, 0.74], [1.9, 1.0]])
    values = np.array([field.surface(seed, places)[1] for seed in range(3000)])
    expected = [[1, np.exp(-1), 0], [np.exp(-1), 1, 0], [0, 0, 1]]
    np.testing.assert_allclose(np.cov(values.T), expected, atol=4 * np.sqrt(2 / 3000))
