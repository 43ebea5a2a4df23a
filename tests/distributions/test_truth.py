import numpy as np
import pytest
from scipy import integrate, optimize, stats
from scipy.special import expit
from support import assert_near, run
from support_fits import fitted, output_of, table

from simstudy import Study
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


def true_values(distribution, learner, metrics, size=2000):
    """The study, and for each metric the truth of its first replicate and that truth's error."""
    labelled = {f"m{i}": metric for i, metric in enumerate(metrics)}
    study = Study(distribution, learner, "none", 60, metrics=labelled, truth_samples=size)
    return study, [(row["truth"], row.get("truth_se", 0)) for row in study.replay(0).values()]


def model_of(study, classes=0):
    return fitted(study.learner, table(*study.sample(0)[:2], classes))


def drawn(distribution, n):
    return Study(distribution, n=n).sample(1)


def best(distribution):
    return run(distribution, protocols="holdout", replicates=1).bayes_risk.item()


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
    study, values = true_values(distribution, learner, metrics)
    x, y, _ = drawn(distribution, 200_000)
    model = model_of(study, 2 * (len(set(y)) == 2))
    for metric, (value, error) in zip(metrics, values, strict=True):
        output = output_of(model, x, metric.needs)
        batches = [
            m.measure(metric, *own)
            for own in zip(*(np.split(a, 20) for a in (y, output)), strict=True)
        ]
        assert error == 0, metric
        assert abs(value - np.mean(batches)) <= 4.5 * stats.sem(batches) + 1e-12, metric


def test_quadrature_on_the_sine_is_exact_to_rounding():
    study, ((truth, _),) = true_values(Sine(), Polynomial(12), [m.Squared()])
    model = model_of(study)

    def square(x):
        return (model.predict(x[:, None]) - np.sin(2 * np.pi * x)) ** 2

    assert truth == pytest.approx(0.09 + integrate.fixed_quad(square, 0, 1, n=200)[0], rel=1e-10)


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
    assert best(distribution) == pytest.approx(bayes)
    expected = [bayes, bayes, stats.norm.cdf(separation / np.sqrt(2)), 1, 0]
    np.testing.assert_allclose([value[0] for value in values], expected, atol=1e-7)


def test_bayes_risks():
    rare = TwoGaussians(dim=1, separation=3, prior=0.001)
    _, (found,) = true_values(rare, Fixed(3, np.log(1 / 999)), [m.ZeroOne()])
    assert best(rare) == pytest.approx(found[0])
    labels = LogisticLabels(dim=1, signal=2, prior=0.2)
    intercept = optimize.brentq(
        lambda a: (
            integrate.quad(lambda x: expit(a + 2 * x) * np.exp(-x * x / 2), -12, 12)[0]
            / np.sqrt(2 * np.pi)
            - 0.2
        ),
        -9,
        0,
    )
    _, (found,) = true_values(labels, Fixed(2, intercept), [m.ZeroOne()])
    assert best(labels) == pytest.approx(found[0], abs=1e-7)
    miss = stats.norm.cdf(-1.5)  # the exclusive-or errs when just one coordinate crosses its axis
    assert best(Mixture(dim=3)) == pytest.approx(2 * miss * (1 - miss), abs=1e-4)
    assert best(Linear(noise=2)) == 4


def test_rare_positives_have_an_accurate_sampled_truth():
    rare = TwoGaussians(prior=0.001)
    _, (found,) = true_values(rare, KNN(3), [m.ZeroOne()], size=200)
    assert found[0] == pytest.approx(0.001)


def test_features_and_noise_have_their_stated_laws():
    source = Linear(dim=3, informative=1, correlation=0.5, signal=2, noise=3, noise_df=7)
    x, y, _ = drawn(source, 200_000)
    np.testing.assert_allclose(np.cov(x.T)[0], [1, 0.5, 0.25], atol=4.5 * np.sqrt(2 / 200_000))
    assert stats.kstest((y - 2 * x[:, 0]) / 3 * np.sqrt(7 / 5), "t", (7,)).pvalue > 1e-3
    labels = drawn(LogisticLabels(prior=0.05, signal=3), 200_000).y
    assert stats.binomtest(int(labels.sum()), labels.size, 0.05).pvalue > 1e-3


def test_clustered_rows_keep_their_margins_and_resemble_their_site():
    _, y, groups = drawn(Clustered(Linear(dim=1), sites=80_000, similarity=0.6), 160_000)
    assert groups[:6].tolist() == [0, 0, 1, 1, 2, 2]
    np.testing.assert_allclose(
        np.cov(y.reshape(-1, 4).T)[0, :3], [2, 1.2, 0], atol=4.5 * 2 * np.sqrt(2 / 40_000)
    )


@pytest.mark.slow
def test_the_truth_under_shift_is_the_fields():
    shift = Shift(field=Linear(dim=1, noise=2), laboratory=Linear(dim=1, noise=1), field_share=0.2)
    result = run(shift, Fixed(1), "resubstitution", replicates=4000)
    assert np.allclose(result.truth, 4)
    assert_near(result, "mean_estimate", 0.8 * 1 + 0.2 * 4, at_most=0.01)
