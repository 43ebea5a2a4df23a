"""Studies of the fitted model itself: protocol=none, risk_error, points and the best achievable."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

import simstudy
from simstudy import InputError, Study, report

LEAST_SQUARES = {"use": "ridge", "penalty": 0, "intercept": False}
MEAN = {"use": "polynomial", "degree": 0}


def run(*arguments, out=None, **keywords):
    return Study(*arguments, **keywords).run(out, n_jobs=1, report=False, progress=False)


def z(result, name, exact):
    return ((result[name] - exact) / result[f"{name}_mcse"]).item()


def verdicts(result, *claims):
    return [found["verdict"] for found in simstudy.judge(result, claims)]


@pytest.mark.parametrize("none", [[], "none", ["none"]])
def test_the_truths_are_those_of_a_study_that_estimates(none):
    alone, usual = (run("linear", "ridge", own, replicates=50) for own in (none, "kfold"))
    np.testing.assert_array_equal(alone["truth"].values, usual["truth"].values)
    assert alone["estimate"].isnull().all()
    assert (alone["n_failed"].item(), alone["n_fits"].item()) == (0, 1)
    assert simstudy.judge(alone) == []


def test_the_truth_of_a_mean_follows_its_chi_squared_law():
    """With pure noise and n rows, the risk is 1 + chi2(1) / n."""
    result = run({"use": "linear", "dim": 1, "signal": 0}, MEAN, [], 10, 4000)
    law = stats.chi2(1, loc=1, scale=0.1)
    assert abs(z(result, "sd_truth", law.std())) < 4
    exact = {
        "truth_q90": law.ppf(0.9),
        "truth_above_1.2": law.sf(1.2),
        "truth_below_1.05": law.cdf(1.05),
        "truth_within_-1_1.1": law.cdf(1.1),
    }
    for name, value in exact.items():
        found = verdicts(
            result, f"{name}(none) == {value} within 0.04", f"{name}() > {value + 0.05}"
        )
        assert found == ["supported", "refuted"], name
    assert f"{(result['truth'] >= 1.2).mean().item():.4f}" in report.table(
        result, "truth_above_1.2"
    )


def test_a_term_of_the_truth_may_leave_out_the_protocol():
    result = run("logistic_labels", None, [], replicates=40, metrics=["auc", "brier"])
    claims = ["mean_truth(auc) > 0.6", "mean_truth(none, auc) > 0.6", "mean_truth > 0.6 for auc"]
    assert {found["effect"] for found in simstudy.judge(result, claims)} == {
        result["mean_truth"].sel(metric="auc").item() - 0.6
    }


def test_a_grid_is_tuned_by_cross_validation():
    result = run("sine", "polynomial", [], 60, 50, tune={"degree": [0, 3]})
    assert (result["chosen_degree"] == 3).all()
    fixed = run("sine", {"use": "polynomial", "degree": 3}, [], 60, 50)
    np.testing.assert_allclose(result["truth"], fixed["truth"])


def test_precision_is_that_of_the_mean_truth():
    result = run("linear", "ridge", [], replicates=5000, precision=0.01)
    assert result["mean_truth_mcse"].item() <= 0.01
    assert result["n_replicates"].item() < 1000


@pytest.mark.slow
@pytest.mark.parametrize("signal", [0.0, 1.5, 6.0])
def test_risk_error_agrees_with_a_plain_loop(signal):
    source = {"use": "logistic_labels", "dim": 2, "signal": signal}
    study = Study(
        source, {"use": "logistic", "penalty": 0.5}, n=60, replicates=3, metrics="risk_error"
    )
    result = study.run(n_jobs=1, progress=False)
    assert result["protocol"].values.tolist() == ["none"]
    x = np.random.default_rng(0).normal(size=(200_000, 2))
    for r, truth in enumerate(result["truth"].values.ravel()):
        model = LogisticRegression(C=1, tol=1e-10).fit(*study.sample(r)[:2])
        gaps = np.abs(model.predict_proba(x)[:, 1] - expit(x.sum(1) * signal / 2**0.5))
        assert abs(truth - gaps.mean()) < 4 * stats.sem(gaps)


def test_risk_error_on_a_test_sample_weighs_a_rare_class_rightly():
    source = {"use": "two_gaussians", "dim": 1, "separation": 2, "prior": 0.1}
    study = Study(
        source, LinearDiscriminantAnalysis(), ["kfold"], 100, 1, metrics=["risk_error", "brier"]
    )
    result = study.run(n_jobs=1, progress=False).squeeze()
    x = np.linspace(-8, 8, 4001)
    joint = np.array([0.9 * stats.norm.pdf(x, -1), 0.1 * stats.norm.pdf(x, 1)])
    model = LinearDiscriminantAnalysis().fit(*study.sample()[:2])
    gaps = np.abs(model.predict_proba(x[:, None])[:, 1] - joint[1] / joint.sum(0))
    assert (
        abs(result["truth"][0] - np.average(gaps, weights=joint.sum(0))) < 4 * result["truth_se"][0]
    )
    assert np.isfinite(result["estimate"]).values.tolist() == [False, True]


def test_least_squares_has_no_bias_and_its_known_variance():
    result = run("linear", LEAST_SQUARES, [], 30, 1000, points=1000)
    assert abs(z(result, "model_bias2", 0)) < 4
    assert abs(z(result, "model_variance", 5 / 24)) < 4


@pytest.mark.slow
def test_the_errors_at_points_are_honest_over_seeds():
    """A mean of 20 rows of the sine is near normal, with variance 0.59 / 20, and has bias² 0.5."""
    result = run("sine", MEAN, [], 20, 96, points=50, factors={"seed": list(range(100))})
    variance = 0.59 / 20
    exact = {"model_bias2": 0.5, "model_variance": variance}
    for name, value in (exact | {"instability": (2 * variance / np.pi) ** 0.5}).items():
        values, errors = result[name].values, result[f"{name}_mcse"].values
        assert abs(values.mean() - value) < 4 * stats.sem(values, None), name
        assert 0.75 < values.std() / np.sqrt(np.mean(errors**2)) < 1.25, name


@pytest.mark.parametrize(
    "source", ["two_gaussians", {"use": "mixture", "classes": 3, "clusters": 1}]
)
def test_bias_variance_and_noise_add_up_to_the_brier_score(source):
    result = run(source, {"use": "knn", "k": 3}, [], 40, 64, metrics="brier", points=2000)
    excess = (result["mean_truth"] - result["best_truth"]).item()
    error = np.hypot(result["model_bias2_mcse"], result["model_variance_mcse"]).item()
    assert abs((result["model_bias2"] + result["model_variance"]).item() - excess) < 4 * error
    assert excess > 10 * error


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["ridge", {"use": "tree", "max_depth": 2}])
def test_an_extended_study_has_the_bits_of_a_whole_one(tmp_path, learner):
    run("linear", learner, [], replicates=21, points=50, out=tmp_path)
    extended = run("linear", learner, ["none", "holdout"], replicates=75, points=50, out=tmp_path)
    whole = run("linear", learner, ["none", "holdout"], replicates=75, points=50)
    assert whole["model_bias2_term"].notnull().all()
    xr.testing.assert_equal(extended, whole)


@pytest.mark.slow
def test_memory_does_not_grow_with_replicates_times_points():
    run("sine", MEAN, [], replicates=1, points=2)
    tracemalloc.start()
    run("sine", MEAN, [], replicates=4096, points=4000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 4096 * 4000 / 3


@pytest.mark.slow
def test_the_best_achievable_is_that_of_the_true_model():
    metrics = ["auc", "zero_one", "calibration_slope", "recall"]
    best = run("two_gaussians", None, [], replicates=2, metrics=metrics)["best_truth"].squeeze()
    np.testing.assert_allclose(best, [*stats.norm.cdf([2**0.5, -1]), 1, np.nan], 1e-6)
    best = run("linear", None, [], replicates=2, metrics=["absolute", "r2"])["best_truth"].squeeze()
    np.testing.assert_allclose(best, [(2 / np.pi) ** 0.5, 0.5])


@pytest.mark.slow
def test_the_report_describes_no_estimate(tmp_path):
    study = Study("sine", "polynomial", [], replicates=32, points=20, factors={"n": [20, 40]})
    study.run(tmp_path, n_jobs=1, progress=False)
    text = (tmp_path / "methods.md").read_text(encoding="utf-8")
    assert "20 points" in text
    assert not any(word in text for word in ("protocol", "ptimistic", " MSE", "e_i"))
    for table in (tmp_path / "tables").glob("*.csv"):
        assert "protocol" not in (frame := pd.read_csv(table))
        assert frame["n"].tolist() == [20, 40]
    assert "n/a" not in (tmp_path / "tables" / "summary.md").read_text(encoding="utf-8")
    drawn = {path.stem for path in (tmp_path / "figures").glob("*.png")}
    assert drawn == {"mean_truth", "truth", "model_variance", "instability"}


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"claims": "none is unbiased within 1"}, "estimates nothing"),
        ({"claims": "model_bias2 > 0"}, "needs points"),
        ({"claims": "truth_q100() > 0"}, "below 100"),
        ({"claims": "truth_within_2_1() > 0"}, "lower bound first"),
        ({"metrics": "risk_error"}, "true probabilities"),
        ({"points": 1}, "at least 2"),
        ({"points": 10**12}, "points"),
        ({"points": 50, "versus": "knn"}, "one learner"),
        ({"points": 50, "distribution": "spatial_field"}, "one population"),
    ],
)
def test_what_cannot_be_measured_is_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        run(protocols=[], **keywords)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({"protocol": "none"}, "estimates nothing"), ({"metrics": "risk_error"}, "true probability")],
)
def test_a_table_has_no_truth(keywords, message):
    rows = Study("logistic_labels", n=60).sample()
    table = pd.DataFrame(rows.X, columns=list("abcde")).assign(y=rows.y)
    with pytest.raises(InputError, match=message):
        simstudy.evaluate(table, target="y", **keywords)
