"""Net benefit, macro averages, the smooth calibration curve, and odd input to the functions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit, ndtr
from sklearn import metrics as sk
from support import main

import simstudy
from simstudy import InputError, Study, metrics
from simstudy.metrics import MacroAverage, NetBenefit, measure

CURVES = (metrics.roc_curve, metrics.precision_recall_curve, metrics.calibration_curve)
QUIET = {"n_jobs": 1, "progress": False}


def test_net_benefit_of_vickers_and_elkins_example():
    """At 10%, 65 true and 225 false positives among 902 men give 0.0443."""
    y = np.repeat([1, 0, 1, 0], [65, 225, 22, 590])
    risk = np.repeat([0.1, 0.05], [290, 612])
    assert measure(NetBenefit(threshold=0.1), y, risk) == pytest.approx(0.0443, abs=5e-5)


def test_the_true_net_benefit_is_exact():
    gaussians = {"use": "two_gaussians", "dim": 1, "separation": 2, "prior": 0.3}
    metric = {"use": "net_benefit", "threshold": 0.2}
    keys = {"learner": "fixed", "metrics": [metric], "protocols": "holdout"}
    found = Study(gaussians, n=50, replicates=2, **keys).run(**QUIET)
    expected = 0.3 * ndtr(1 - logit(0.2)) - 0.7 * ndtr(-1 - logit(0.2)) / 4
    assert found["truth"].values == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("threshold", [0, 1, None, 20])
def test_net_benefit_needs_a_probability_as_its_threshold(threshold):
    with pytest.raises(InputError, match="threshold must be"):
        NetBenefit(threshold=threshold)


@pytest.mark.slow
@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(3, 6), st.integers(6, 40))
def test_macro_averages_are_scikit_learns(seed, classes, n):
    rng = np.random.default_rng(seed)
    y, said = rng.integers(classes, size=(2, n)) * 1.0
    y[:2], weight = (0, 1), rng.uniform(0.5, 2, n)
    shared = {"average": "macro", "sample_weight": weight, "zero_division": 0}
    for metric, expected in (
        (metrics.Precision(), sk.precision_score(y, said, **shared)),
        (metrics.Recall(), sk.recall_score(y, said, **shared)),
        (metrics.FMeasure(), sk.f1_score(y, said, **shared)),
        (metrics.FBeta(beta=2), sk.fbeta_score(y, said, beta=2, **shared)),
    ):
        assert MacroAverage(metric).value(y, said, weight) == pytest.approx(expected)
    y[:classes] = range(classes)
    votes = rng.multinomial(5, np.full(classes, 1 / classes), n) / 5
    expected = sk.roc_auc_score(y, votes, multi_class="ovr", sample_weight=weight)
    assert MacroAverage().value(y, votes, weight) == pytest.approx(expected)
    names = np.array(list("abcdef"))[y.astype(int)]
    assert metrics.roc_auc(names, votes) == pytest.approx(
        sk.roc_auc_score(y, votes, multi_class="ovr")
    )


def test_a_macro_average_of_one_class_is_undefined():
    y, weight = np.array([0.0, 0, 2]), np.array([1.0, 1, 0])
    assert np.isnan(MacroAverage(metrics.FMeasure()).value(y, np.array([0.0, 1, 2]), weight))


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["lda", {"use": "tree", "max_depth": 3}])
def test_a_study_of_three_classes_knows_the_truth(learner, tmp_path):
    """The tested model is the returned one, so a large holdout is unbiased for its truth."""
    protocols = [{"use": "holdout", "test_fraction": 0.8, "refit": False}]
    protocols += [{"use": "bootstrap632plus", "resamples": 3}]
    keys = {"learner": learner, "metrics": ["auc", "f_measure"], "protocols": protocols}
    study = Study(
        {"use": "mixture", "classes": 3}, n=500, replicates=24, truth_samples=1500, **keys
    )
    found = study.run(out=tmp_path, report=False, **QUIET)
    assert np.isfinite(found["estimate"]).all()
    error = (found["estimate"] - found["truth"]).sel(protocol="holdout")
    assert (abs(error.mean("replicate")) < 3.5 * error.std("replicate") / np.sqrt(24)).all()
    assert main(["verify", str(tmp_path)]) == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"metrics": "auc", "protocols": "leave_pair_out"}, "two classes"),
        ({"metrics": "auc", "protocols": "holdout", "versus": "knn", "test": "delong"}, "delong"),
        ({"metrics": metrics.Recall(threshold=0.2)}, "threshold needs two classes"),
        ({"metrics": "net_benefit"}, "needs two classes"),
    ],
)
def test_what_needs_two_classes_says_so(keys, message):
    with pytest.raises(InputError, match=message):
        simstudy.Study({"use": "mixture", "classes": 3}, replicates=1, **keys).run(**QUIET)


@pytest.mark.parametrize("curve", CURVES)
def test_a_row_of_weight_zero_is_absent_and_a_column_works(curve):
    y, p = [1, 0, 1, 0, 1], [0.95, 0.8, 0.6, 0.3, 0.2]
    expected = curve(y[1:], p[1:], weight=[1, 2, 1, 1])
    columns = (pd.DataFrame(values) for values in (y, p))
    np.testing.assert_array_equal(curve(*columns, weight=np.c_[[0, 1, 2, 1, 1]]), expected)


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize(
    "weight", [[1, -1, 1], [0, 0, 0], [1, 1], [1, np.nan, 1], [1, np.inf, 1], ["a"] * 3, -1]
)
def test_bad_weights_are_refused(curve, weight):
    with pytest.raises(InputError, match=r"[Ww]eights"):
        curve([0, 1, 1], [0.1, 0.5, 0.9], weight=weight)


def test_measure_takes_a_column():
    assert measure(metrics.Squared(), np.c_[[1, 2, 3]], [1, 2, 6]) == 3
    assert measure(metrics.ZeroOne(), pd.DataFrame(list("abb")), np.c_[list("aba")]) == 1 / 3


@pytest.mark.parametrize(
    ("metric", "y", "output"),
    [
        (metrics.Squared(), [1, 2, 3, 4], [2]),
        (metrics.Squared(), [1, 2, 3, 4], 2),
        (metrics.Squared(), [], []),
        (metrics.Squared(), [1, np.nan], [1, 2]),
        (metrics.Squared(), ["a", "b"], [1, 2]),
        (metrics.Squared(), [[1, 2], [3, 4]], [[1, 2], [3, 4]]),
        (metrics.Brier(), [0, 1], [-2, 3]),
        (metrics.Brier(), [0, 1], [[0.9, 0.1], [0.2, 0.8]]),
        (metrics.ZeroOne(), ["a", None], ["a", "b"]),
        (metrics.ZeroOne(), ["a", "b"], [0, 1]),
    ],
)
def test_measure_refuses_what_does_not_match(metric, y, output):
    with pytest.raises(InputError):
        measure(metric, y, output)
