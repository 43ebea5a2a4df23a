from dataclasses import replace

import numpy as np
import pytest
from internals import Truth, standard_normal
from scipy import integrate, stats
from support import assert_near, fit, run, stream

from simstudy import metrics as m
from simstudy.distributions import (
    Clustered,
    Linear,
    LogisticLabels,
    Mixture,
    Shift,
    Sine,
    TwoGaussians,
)
from simstudy.learners import KNN, LDA, Constant, Fixed, Logistic, Polynomial, Ridge

NUMERIC = [m.Squared(), m.RMSE(), m.R2(), m.Absolute(), m.EpsilonInsensitive(0.3)]
BINARY = [
    *(
        m.ZeroOne(),
        m.Cost(matrix=[[0, 1], [4, 0]]),
        m.BalancedAccuracy(),
        m.Precision(threshold=0.3),
    ),
    *(
        m.Recall(threshold=-0.5, on="score"),
        m.FalsePositiveRate(),
        m.FBeta(beta=2),
        m.Hinge(),
        m.Perceptron(),
    ),
    *(m.LogLoss(), m.Brier(), m.AUC(), m.AveragePrecision(), m.EqualErrorRate()),
    *(m.CalibrationSlope(), m.CalibrationIntercept()),
]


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
        (Linear(dim=4, informative=2, correlation=0.6, offset=0.5), Ridge(20), NUMERIC),
        (Linear(noise_df=6), Ridge(), NUMERIC[:3]),
        (Linear(dim=1, offset=1), Polynomial(2), NUMERIC[:3]),
        (Sine(), Polynomial(4), NUMERIC),
        (Sine(), Constant(), NUMERIC),
        (TwoGaussians(dim=3, prior=0.3, correlation=-0.4), LDA(), BINARY),
        (Mixture(separation=2, clusters=1, dim=3), Logistic(), BINARY),
        (Mixture(), Logistic(), BINARY[:3] + BINARY[7:14]),
        (LogisticLabels(dim=4, prior=0.25, correlation=0.5), Logistic(), BINARY),
        (LogisticLabels(dim=1, signal=4), Logistic(), BINARY),
        (
            TwoGaussians(prior=0.3),
            Constant(),
            [m.ZeroOne(), m.Brier(), m.AUC(), m.AveragePrecision()],
        ),
    ],
    ids=lambda value: getattr(value, "label", ""),
)
def test_exact_values_match_plain_draws(distribution, learner, metrics):
    models, values = true_values(distribution, learner, metrics)
    for metric, ((value, error),) in zip(metrics, values, strict=True):
        drawn, noise = by_brute_force(distribution, models, metric)
        assert error == 0, metric
        assert abs(value - drawn) <= 4.5 * noise + 1e-12, (metric, value, drawn, noise)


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


def test_quadrature_on_the_sine_is_exact_to_rounding():
    models, ((found,),) = true_values(Sine(), Polynomial(12), [m.Squared()])

    def square(x):
        return (
            models.predict(np.array([[[x]]]), None, "prediction").item() - np.sin(2 * np.pi * x)
        ) ** 2

    assert found[0] == pytest.approx(
        0.09 + integrate.quad(square, 0, 1, epsabs=1e-13)[0], rel=1e-10
    )


@pytest.mark.parametrize("separation", [0.5, 2, 6])
def test_the_best_rule_on_two_gaussians(separation):
    distribution = TwoGaussians(dim=4, separation=separation)
    metrics = [
        m.ZeroOne(),
        m.EqualErrorRate(),
        m.AUC(),
        m.CalibrationSlope(),
        m.CalibrationIntercept(),
    ]
    _, values = true_values(distribution, Fixed(separation / 2), metrics)
    bayes = stats.norm.cdf(-separation / 2)
    assert distribution.bayes_risk() == pytest.approx(bayes)
    expected = [bayes, bayes, stats.norm.cdf(separation / np.sqrt(2)), 1, 0]
    np.testing.assert_allclose([value[0, 0] for value in values], expected, atol=1e-7)


def test_bayes_risks():
    rare = TwoGaussians(dim=1, separation=3, prior=0.001)
    _, ((found,),) = true_values(rare, Fixed(3, np.log(1 / 999)), [m.ZeroOne()])
    assert rare.bayes_risk() == pytest.approx(found[0])
    labels = LogisticLabels(dim=1, signal=2, prior=0.2)
    _, ((found,),) = true_values(labels, Fixed(2, labels.intercept), [m.ZeroOne()])
    assert labels.bayes_risk() == pytest.approx(found[0], abs=1e-7)
    miss = stats.norm.cdf(-1.5)  # the exclusive-or errs when just one coordinate crosses its axis
    assert Mixture(dim=3).bayes_risk() == pytest.approx(2 * miss * (1 - miss), abs=1e-4)
    assert Linear(noise=2).bayes_risk() == 4


def test_rare_positives_have_an_accurate_sampled_truth():
    rare = TwoGaussians(prior=0.001)
    _, ((found,),) = true_values(rare, KNN(3), [m.ZeroOne()], size=200)
    assert found[0] == pytest.approx(0.001)


def test_features_and_noise_have_their_stated_laws():
    source = Linear(dim=3, informative=1, correlation=0.5, signal=2, noise=3, noise_df=7)
    rows = source.draw(np.random.default_rng(0), 1, 200_000)
    x, y = rows.x[0], rows.y[0]
    np.testing.assert_allclose(np.cov(x.T)[0], [1, 0.5, 0.25], atol=4.5 * np.sqrt(2 / 200_000))
    assert stats.kstest((y - 2 * x[:, 0]) / 3 * np.sqrt(7 / 5), "t", (7,)).pvalue > 1e-3
    labels = LogisticLabels(prior=0.05, signal=3).draw(np.random.default_rng(0), 1, 200_000).y
    assert stats.binomtest(int(labels.sum()), labels.size, 0.05).pvalue > 1e-3


def test_clustered_rows_keep_their_margins_and_resemble_their_site():
    rows = Clustered(Linear(dim=1), sites=3, similarity=0.6).draw(
        np.random.default_rng(0), 40_000, 6
    )
    assert rows.groups[0].tolist() == [0, 0, 1, 1, 2, 2]
    np.testing.assert_allclose(
        np.cov(rows.y.T)[0, :3], [2, 1.2, 0], atol=4.5 * 2 * np.sqrt(2 / 40_000)
    )


def test_the_truth_under_shift_is_the_fields():
    shift = Shift(field=Linear(dim=1, noise=2), laboratory=Linear(dim=1, noise=1), field_share=0.2)
    result = run(shift, Fixed(1), "resubstitution", replicates=4000)
    assert np.allclose(result.truth, 4)
    assert_near(result, "mean_estimate", 0.8 * 1 + 0.2 * 4, at_most=0.01)


def test_compiled_normals_are_numpys_to_the_bit():
    ours, theirs = np.random.default_rng(0), np.random.default_rng(0)
    drawn = standard_normal(ours, (100_000, 10))
    assert np.abs(drawn).max() > 4  # the tails are drawn by another method
    np.testing.assert_array_equal(drawn, theirs.standard_normal((100_000, 10)))
    assert ours.random() == theirs.random()
