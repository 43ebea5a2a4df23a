"""Measures, default claims and the methods text say what was computed."""

import json
from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn.ensemble import HistGradientBoostingRegressor

import simstudy
from simstudy import InputError, Study, report
from simstudy.distributions import Sampler

ONE_FIGURE = [{"plot": "cost"}]


def run(*parts, **settings):
    return Study(*parts, **settings).run(n_jobs=1, progress=False)


def methods(results, folder):
    report.write_report(results, folder, csv=False)
    return (folder / "methods.md").read_text("utf-8")


def line(n, rng, slope=2.5, noise=0.25):
    x = rng.normal(size=(n, 2))
    return x, slope * x[:, 0] + noise * rng.normal(size=n)


def with_gaps(n, rng):
    x, y = line(n, rng)
    x[rng.random(n) < 0.1, 1] = np.nan
    return x, y


@pytest.fixture(scope="module")
def plain():
    return run(protocols=["holdout", "kfold"], replicates=200, figures=ONE_FIGURE)


@pytest.fixture
def censored(plain):
    """Holdout gives no estimate for the worse half of the models."""
    results = plain.copy(deep=True)
    truth = results["truth"].values[0, 0]
    results["estimate"].values[0, 0, truth > np.median(truth)] = np.nan
    results["status"].values[0, 0, truth > np.median(truth)] = 2
    return results


def test_a_measure_of_the_truth_uses_every_truth(censored):
    truth = censored["truth"].values[0, 0]
    holdout = simstudy.summarise(censored).sel(protocol="holdout").squeeze()
    assert float(holdout.mean_truth) == pytest.approx(truth.mean())
    assert float(holdout.mean_truth_mcse) == pytest.approx(stats.sem(truth))
    assert float(holdout.median_truth) == pytest.approx(np.median(truth))
    rows = report.table(simstudy.summarise(censored), ["mean_truth"]).splitlines()[2:4]
    assert rows[0].split("|")[2] == rows[1].split("|")[2]
    claims = ["mean_truth(holdout) > 1", "mean_estimate(holdout) > 0"]
    verdicts = simstudy.judge(simstudy.summarise(censored), claims)
    assert [one["verdict"] for one in verdicts] == ["supported", "inconclusive"]


def test_the_average_target_is_that_of_every_truth(censored):
    estimate, truth = (censored[name].values[0, 0] for name in ("estimate", "truth"))
    holdout = simstudy.summarise(censored, "average").sel(protocol="holdout").squeeze()
    assert float(holdout.bias) == pytest.approx(np.nanmean(estimate) - truth.mean())
    assert float(holdout.mse) == pytest.approx(np.nanmean((estimate - truth.mean()) ** 2))
    drawn = np.random.default_rng(0).integers(200, size=(2000, 200))
    bootstrap = (np.nanmean(estimate[drawn], 1) - truth[drawn].mean(1)).std()
    assert float(holdout.bias_mcse) == pytest.approx(bootstrap, rel=0.1)


def test_open_and_withheld_intervals(plain):
    results = plain.copy(deep=True)
    low, high, truth = (results[name].values[1, 0] for name in ("lower", "upper", "truth"))
    high[:40], low[40:50], high[40:50] = np.inf, np.nan, np.nan
    results = simstudy.summarise(results)
    kfold = results.sel(protocol="kfold").squeeze()
    assert float(kfold.coverage) == np.mean((low <= truth) & (truth <= high))
    assert (float(kfold.n_open), float(kfold.n_withheld)) == (40, 10)
    assert float(kfold.width) == pytest.approx((high - low)[50:].mean())
    assert float(kfold.width_mcse) == pytest.approx(stats.sem((high - low)[50:]))
    assert simstudy.judge(results, "width(kfold) < 100")[0]["verdict"] == "inconclusive"
    assert ["*" in row for row in report.table(results, "width").splitlines()[2:4]] == [False, True]
    panel = report.plot_coverage(results.sel(protocol="kfold"))
    assert np.isfinite(panel.get_xlim()).all()
    assert sum(len(one) == 2 for lines in panel.collections for one in lines.get_segments()) == 190


@pytest.mark.slow
def test_a_default_claim_falls_back_on_the_median_and_a_users_does_not(tmp_path):
    settings = {"protocols": "resubstitution", "n": 20, "factors": {"learner.degree": [1, 9]}}
    results = run("sine", "polynomial", replicates=500, **settings)
    (default,) = simstudy.judge(results)
    assert default["verdict"] == "supported"
    assert ["by_median" in cell for cell in default["cells"]] == [False, True]
    errors = (results.estimate - results.truth).values
    assert default["cells"][1]["effect"] == pytest.approx(np.median(errors[1]))
    assert simstudy.judge(results, default["statement"])[0]["verdict"] == "inconclusive"
    text = methods(results, tmp_path)
    assert "**supported:** resubstitution is optimistic (by the median error in 1 of 2" in text
    assert "Median error, in place of the bias" in (tmp_path / "report.html").read_text("utf-8")


def test_the_default_claim_of_a_comparison_states_its_yardstick():
    results = run(versus="constant", protocols="holdout", metrics=["squared"], replicates=30)
    (verdict,) = simstudy.judge(results)
    assert verdict["statement"] == "abs(bias(holdout)) < 0.25 * error_sd(holdout)"


@pytest.mark.slow
@pytest.mark.parametrize("joint", [False, True])
def test_the_methods_state_a_samplers_own_settings(joint, tmp_path):
    source = Sampler(partial(line, slope=3), joint=joint)
    claims = ["holdout is typically optimistic"]
    settings = {"replicates": 20, "truth_samples": 50, "claims": claims, "figures": ONE_FIGURE}
    text = methods(run(source, protocols="holdout", **settings), tmp_path)
    assert "It has `slope` = 3 and `noise` = 0.25." in text
    assert "joint" not in text
    assert ("One call draws a sample and the test rows" in text) == joint
    assert "A test of a quantile" in text
    assert "delta" not in text
    assert "A mean fails a test" not in text


@pytest.mark.slow
def test_a_tuned_study_names_the_metric_that_chose(tmp_path):
    tuning = {"tune": {"penalty": [1, 9]}, "tune_metric": "absolute", "figures": ONE_FIGURE}
    results = run(protocols="holdout", replicates=5, **tuning)
    assert "compared by the mean absolute error" in methods(results, tmp_path)
    for name in ("report.html", "tables/summary.md", "tables/summary.tex"):
        assert "chosen by the mean absolute error" in (tmp_path / name).read_text("utf-8")


@pytest.mark.slow
def test_a_paper_has_no_path_of_this_machine(plain, tmp_path):
    results = plain.copy(deep=True)
    results["warning"] = (results["status"] * 0 + 9).astype("uint32")
    paths = r"'/home/ann/My Data/a.csv' or C:\Users\ann\b.csv, at 3/4 of https://x.org/c/d"
    config = json.loads(results.attrs["config"])
    config["distribution"] = {"_target_": "mine.draw", "path": "/home/ann/c.csv"}
    results.attrs |= {"messages": json.dumps({"9": paths}), "config": json.dumps(config)}
    text = methods(results, tmp_path)
    assert "'a.csv' or b.csv, at 3/4 of https://x.org/c/d" in text
    assert "`c.csv`" in text
    assert "ann/" not in text + (tmp_path / "methods.tex").read_text("utf-8")


@pytest.mark.parametrize(
    ("source", "settings", "cause"),
    [
        (lambda n, rng: (np.full((n, 1), "f"), rng.random(n)), {}, "'f'.* return a DataFrame"),
        (with_gaps, {}, "missing values .* column 1 .* step=impute"),
        (with_gaps, {"learner": "tree", "steps": ["scale"]}, "step=impute"),
        (lambda n, rng: (line(n, rng)[0], with_gaps(n, rng)[0][:, 1]), {}, "values in y"),
    ],
)
def test_a_samplers_bad_columns_are_named(source, settings, cause):
    with pytest.raises(InputError, match=cause):
        run(source, **settings)


@pytest.mark.parametrize(
    "settings", [{"steps": ["impute"]}, {"learner": HistGradientBoostingRegressor(max_iter=1)}]
)
def test_missing_features_run_where_they_can(settings):
    results = run(with_gaps, protocols="holdout", replicates=2, truth_samples=20, **settings)
    assert not results.n_failed.any()
