"""Friedman's problem, mixed features, missing values, and samplers that return DataFrames."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from simstudy import InputError, Study
from simstudy.distributions import Friedman, Linear, Missing, MixedLinear, MixedLogistic, Sampler

ROWS = 100_000


def drawn(source, n=ROWS):
    return Study(source, n=n).sample()[:2]


def run(source, **keys):
    return Study(source, **{"protocols": "holdout", "replicates": 2} | keys).run()


def assert_mean(values, expected):
    assert (abs(values.mean(0) - expected) <= 4 * values.std(0) / len(values) ** 0.5 + 1e-12).all()


def test_friedman_s_function_is_scikit_learn_s():
    x, y = make_friedman1(50, random_state=0)
    np.testing.assert_allclose(Friedman().mean(x), y)


@pytest.mark.parametrize("source", [Friedman(dim=6), MixedLinear(correlation=-0.8, dim=5)])
def test_the_exact_truth_of_a_linear_model_is_its_mean_loss(source):
    x, y = drawn(source)
    slopes = np.arange(6.0) + 1
    truth = run(source, learner={"use": "fixed", "slope": slopes, "intercept": 2}).truth
    assert np.ptp(truth.values) == 0
    assert_mean((x @ slopes + 2 - y) ** 2, truth.values.flat[0])


def test_mixed_features_have_their_stated_laws_and_correlation():
    x = drawn(MixedLinear(dim=4, skewed=1, binary=1, correlation=0.6, levels=4, rate=0.5))[0]
    assert stats.kstest(x[:, 1], stats.lognorm(0.75).cdf).pvalue > 1e-4
    assert_mean(x[:, 2:], [0.5, 0.25, 0.25, 0.25])
    assert x[:, 3:].sum(1).max() == 1
    assert_mean(x[:, 0] * np.log(x[:, 1]) / 0.75, 0.6)
    assert_mean((x[:, 0] > 0) * x[:, 2], 0.25 + np.arcsin(0.6**2) / (2 * np.pi))  # Sheppard


def test_independent_mixed_features_have_the_stated_signal_and_prevalence():
    y = drawn(MixedLinear(correlation=0, signal=2, noise=0))[1]
    assert_mean((y - y.mean()) ** 2, 4)
    assert_mean(drawn(MixedLogistic(prior=0.07))[1], 0.07)


@pytest.mark.parametrize(
    ("mechanism", "slopes"), [("mcar", [0, 0]), ("MAR", [1.5, 0]), ("mnar", [0, 1.5])]
)
def test_gaps_depend_on_what_the_mechanism_names(mechanism, slopes):
    field = Linear(dim=2, correlation=0.5)
    complete, x = drawn(field, 10_000)[0], drawn(Missing(field, 0.3, mechanism, 1.5), 10_000)[0]
    assert (np.isnan(x) | (x == complete)).all()
    assert_mean(np.isnan(x), [0 if mechanism == "MAR" else 0.3, 0.3])
    fit = sm.Logit(np.isnan(x[:, 1]), sm.add_constant(complete)).fit(disp=0)
    assert (abs(fit.params[1:] - slopes) < 4 * fit.bse[1:]).all()


def test_a_category_goes_missing_as_a_whole():
    gaps = np.isnan(drawn(Missing(MixedLinear(), mechanism="mnar"), 5000)[0])
    assert (gaps[:, -1] == gaps[:, -2]).all()
    assert_mean(gaps, 0.2)


def test_the_truth_has_the_gaps_too():
    """With the true slopes and mean imputation, a missing share of the signal adds to the noise."""
    learner = {"use": "fixed", "slope": 1.0}
    found = run(Missing(Linear(dim=4, signal=2), 0.25), learner=learner, n=4000, replicates=20)
    assert_mean(found.truth.values.ravel(), 1 + 0.25 * 4)


def test_a_learner_that_takes_missing_values_gets_them():
    class Counting(HistGradientBoostingRegressor):
        def predict(self, x):
            return 100.0 * np.isnan(x[:, 0])

    assert (
        run(Missing(share=0.5), learner=Counting(max_iter=1), truth_samples=200).truth.min() > 1000
    )


def patients(n, rng):
    ward, age = rng.choice(["a", "b", "c"], n), rng.normal(size=n)
    smokes = pd.Categorical(rng.choice([0, 1, None], n))
    y = age + 3 * (ward == "b") + 2 * smokes.isna() + rng.normal(size=n)
    frame = pd.DataFrame({"ward": ward, "age": age, "smokes": smokes, "bmi": rng.normal(size=n)})
    return frame.assign(bmi=frame.bmi.astype("Float64").mask(age > 1)), y


@pytest.mark.slow
def test_a_sampler_s_frame_reaches_built_in_learners_and_pipelines_alike():
    columns = make_column_transformer(
        (OneHotEncoder(), ["ward", "smokes"]), (SimpleImputer(), ["age", "bmi"])
    )
    exact, keys = {"use": "ridge", "penalty": 1e-8}, {"n": 300, "truth_samples": 1000}
    ours = run(patients, learner=exact, steps="impute", **keys)
    assert ours.truth.max() < 1.3
    for theirs in (
        run(patients, learner=make_pipeline(columns, LinearRegression()), **keys),
        run(patients, learner=exact, steps=columns, **keys),
    ):
        np.testing.assert_allclose(theirs.truth, ours.truth, rtol=1e-5)


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        (patients, {}, "missing values .* step=impute"),
        (Missing(), {"steps": ["scale", "impute"]}, "which scale cannot take"),
        (Missing(Linear(dim=1), mechanism="mar"), {}, "no other"),
        ({"use": "mixed_linear", "dim": 3}, {}, "Raise dim"),
        (
            Sampler(
                lambda n, rng: (pd.DataFrame({"id": [f"p{i}" for i in range(n)]}), rng.random(n))
            ),
            {},
            "column 'id'",
        ),
    ],
)
def test_bad_data_is_refused_with_its_cause(source, keys, message):
    with pytest.raises(InputError, match=message):
        run(source, **keys)
