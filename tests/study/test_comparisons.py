"""Studies of the difference between two learners."""

import json

import numpy as np
import pytest
from scipy import stats
from sklearn.neighbors import KNeighborsRegressor
from support import assert_near, assert_same_bits, main, run, summary_of
from support_figures import marks

import simstudy
from simstudy import InputError, Study
from simstudy.report import plot_p_values, plot_power

pytestmark = pytest.mark.usefixtures("unrendered")
RIVAL = {"use": "knn", "step": ["scale"], "tune": {"k": [1, 5]}}


def on(*columns):
    return {"columns": {"keep": list(columns)}}


def test_a_comparison_is_the_difference_of_two_studies():
    shared = {"protocols": ["holdout", "kfold", "nested"], "replicates": 12, "truth_samples": 200}
    both = run(learner="ridge", versus=RIVAL, tune_metric="absolute", **shared)
    first = run(learner="ridge", **shared)
    second = run(
        learner="knn", steps=["scale"], tune=RIVAL["tune"], tune_metric="absolute", **shared
    )
    np.testing.assert_allclose(both.estimate, first.estimate - second.estimate, atol=1e-12)
    np.testing.assert_allclose(both.estimate_versus, second.estimate)
    np.testing.assert_allclose(both.truth_versus, second.truth)
    assert "regret" not in both


def test_the_null_of_two_disjoint_feature_sets():
    """The resampled t test rejects it far too often, and corrected it does not."""
    splits = {"use": "random_splits", "splits": "corrected"}
    result = run(
        "two_gaussians",
        "lda",
        {"corrected": splits, "plain": splits | {"test": "paired_t", "confidence": 0.9}},
        steps=on(0),
        versus={"use": "lda", "step": on(1)},
        n=100,
        replicates=400,
    )
    assert_near(result, "mean_truth", 0, protocol="plain", at_most=0.002)
    assert not result.bounded.any()
    assert result.nominal_level.values.ravel().tolist() == [0.05, 0.1]
    rates = (result.p_value < result.nominal_level).mean("replicate")
    np.testing.assert_allclose(result.rejection_rate, rates)
    np.testing.assert_allclose(result.rejection_rate_mcse, np.sqrt(rates * (1 - rates) / 400))
    assert rates.sel(protocol="plain") > 0.3 > 0.12 > rates.sel(protocol="corrected")
    assert_same_bits(*(result.sel(protocol=label) for label in ("plain", "corrected")))
    picks = np.where(abs(result.estimate) < 1e-13, 0.5, result.estimate * result.truth > 0)
    np.testing.assert_allclose(result.correct_choice, picks.mean(-1))
    np.testing.assert_allclose(result.correct_choice_mcse, picks.std(-1) / 20)
    assert [claim["verdict"] for claim in simstudy.judge(result)] == ["supported"] * 2


def test_the_bias_of_a_difference_has_its_known_value():
    """Least squares on 5 features has the risk 1 + 5 / (m - 6), and a fixed model has no bias."""
    learner = {"use": "ridge", "penalty": 0, "intercept": False}
    result = run(learner=learner, versus="fixed", protocols=["holdout"], replicates=4000)
    assert_near(result, "bias_conditioned", 5 / 18 - 5 / 24, at_most=0.003)
    assert_near(result, "bias", 5 / 18 - 5 / 24, at_most=0.05)


def test_correct_choice_of_a_tuned_study():
    result = run(protocols=["kfold"], tune={"penalty": [0.01, 3, 100]}, replicates=200)
    assert 0.2 < result.correct_choice.item() == (result.regret == 0).mean().item() < 0.9


@pytest.mark.slow
def test_a_sweep_of_rivals_is_stored_verified_and_extended(tmp_path, capsys):
    words = ["-m", "versus=knn,constant", "versus.k=3", "versus.step=[scale]", "protocol=kfold"]
    words += ["test=paired_t", "truth_samples=100", "report=false", "n_jobs=1", f"out={tmp_path}"]
    assert main([*words, "replicates=8"]) == main([*words, "replicates=16"]) == 0
    stored = simstudy.load(tmp_path)
    alone = run(
        protocols={"kfold": {"test": "paired_t"}},
        versus={"use": "knn", "k": 3, "steps": ["scale"]},
        replicates=16,
        truth_samples=100,
    )
    assert_same_bits(stored.sel(versus="knn"), alone, ("estimate", "truth", "p_value"))
    assert simstudy.verify(tmp_path, n_jobs=1).outcome == "identical"
    assert main([*words[:2], "versus.k=4", *words[3:], "replicates=16"]) != 0
    assert "another study" in capsys.readouterr().err


@pytest.mark.slow
def test_the_summary_and_figures_say_what_is_subtracted():
    study = Study(versus="constant", protocols=["kfold"], replicates=30, factors={"n": [20, 60]})
    result = study.run(n_jobs=1, progress=False)
    assert "learner (ridge regression) minus versus (a constant model)" in " ".join(
        summary_of(result).split()
    )
    (line,) = (one for one in plot_power(result).lines if one.get_label() == "kfold")
    points = zip(result.mean_truth.values.flat, result.rejection_rate.values.flat, strict=True)
    np.testing.assert_allclose(line.get_xydata(), sorted(points))
    x, shares = plot_p_values(result.sel(n=[20])).lines[0].get_data()
    assert shares[x == 0.05] == result.rejection_rate.sel(n=20).item()
    (_, truth), (_, estimate), *_ = marks(study.show(0, {"n": 20}).axes[-1]).values()
    first = result.sel(n=20, replicate=0)
    assert (*truth, *estimate) == pytest.approx((first.truth.item(), first.estimate.item()))


def test_a_users_estimator_and_test():
    def signs(first, second):
        return stats.binomtest(int((first > second).sum()), len(first))

    shared = {"protocols": ["kfold"], "replicates": 3, "truth_samples": 50, "test": signs}
    own = run(versus=KNeighborsRegressor(3), **shared)
    built_in = run(versus={"use": "knn", "k": 3}, **shared)
    np.testing.assert_allclose(own.estimate, built_in.estimate)
    possible = [stats.binomtest(wins, 10).pvalue for wins in range(11)]
    assert np.isin(own.p_value, possible).all()
    assert json.loads(own.attrs["config"])["versus"]["use"]["estimator"]["n_neighbors"] == 3


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"test": "paired_t"}, "Add versus"),
        ({"versus": "knn", "test": "mcnemar"}, "kfold: test must be"),
        ({"versus": "knn", "test": "t", "protocol": "resubstitution"}, "test does nothing"),
        ({"versus.k": 3}, "versus.k needs a learner"),
        ({"versus": ["knn", "tree"]}, "Sweep several"),
        ({"versus": "knn", "factors.versus": [None, "knn"]}, "Some cells have versus"),
        ({"versus": RIVAL, "factors.versus.k": [1, 2]}, "both swept and tuned"),
        ({"claims": "rejection_rate(kfold) > 0.1"}, "needs a second learner"),
        ({"claims": "correct_choice(kfold) > 0.1"}, "needs a choice"),
        ({"step": on(5)}, "features are 0 to 4"),
        ({"step": on(1, 1)}, "distinct positions"),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(InputError, match=message):
        Study().updated(keys).run(report=False)
