"""`validate`, against scikit-learn, statsmodels and closed forms."""

import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, logit, softmax
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC
from statsmodels.stats.contingency_tables import mcnemar

import simstudy
from simstudy import InputError, evaluate, validate
from simstudy.cli.main import main


@pytest.fixture
def cohort():
    """`risk` is overconfident, with a true slope of a half, and `old` is noisier."""
    rng, n = np.random.default_rng(1), 600
    z, noise = rng.normal(size=(2, n))
    died = np.where(rng.random(n) < expit(z - 1), "yes", "no")
    columns = {"id": [f"p{i}" for i in range(n)], "z": z, "noise": noise, "died": died}
    columns |= {"ward": rng.integers(0, 40, n), "w": rng.uniform(0.5, 3, n)}
    return pd.DataFrame(columns | {"risk": expit(2 * z - 1), "old": expit(z + noise - 1)})


def figures(result):
    return result.estimates.droplevel("protocol")


def logistic_fit(rows, **options):
    x = sm.add_constant(logit(rows.risk.to_numpy()))
    return sm.Logit((rows.died == "yes").to_numpy(), x).fit(disp=0, **options)


def placements(y, score):
    wins = np.sign(score[y][:, None] - score[~y]) / 2 + 0.5
    return wins.mean(1), wins.mean(0)


def test_probabilities_score_as_in_scikit_learn_and_statsmodels(cohort):
    result = validate(cohort, target="died", predictions="risk")
    found, y, fit = figures(result), cohort.died == "yes", logistic_fit(cohort)
    offset = sm.GLM(y, np.ones(len(y)), sm.families.Binomial(), offset=logit(cohort.risk))
    expected = [sk.zero_one_loss(y, cohort.risk > 0.5), sk.roc_auc_score(y, cohort.risk)]
    expected += [sk.brier_score_loss(y, cohort.risk), offset.fit().params.iloc[0], fit.params[1]]
    assert found.estimate.tolist() == pytest.approx(expected)
    error = max(fit.bse[1], logistic_fit(cohort, cov_type="HC0").bse[1])
    assert found.upper["calibration_slope"] - fit.params[1] == pytest.approx(1.96 * error, 0.005)
    data = result.dataset
    assert [data.recalibrated_intercept, data.recalibrated_slope] == pytest.approx(fit.params)
    assert data.baseline.sel(metric="brier") == pytest.approx(y.var(ddof=0))
    assert "miscalibrated" in repr(result)
    assert {"calibration", "decision_curve"} <= result.figures().keys()


def test_groups_get_the_clustered_standard_error(cohort):
    thrice = pd.concat([cohort] * 3, ignore_index=True)
    found = figures(validate(thrice, target="died", predictions="risk", groups="id"))
    fit = logistic_fit(thrice, cov_type="cluster", cov_kwds={"groups": pd.factorize(thrice.id)[0]})
    slope = found.loc["calibration_slope"]
    assert slope.upper - slope.estimate == pytest.approx(1.96 * fit.bse[1], 0.005)
    once = figures(validate(cohort, target="died", predictions="risk"))
    ratios = (found.upper - found.lower) / (once.upper - once.lower)
    assert ratios.drop("calibration_slope").tolist() == pytest.approx([1] * 4, 0.05)


def test_weights_are_sampling_weights(cohort):
    cohort.loc[:20, "w"] = 0
    result = validate(cohort, target="died", predictions="risk", weights="w", by=cohort.z > 0)
    found = figures(result).estimate
    y = cohort.died == "yes"
    assert found["auc"] == pytest.approx(sk.roc_auc_score(y, cohort.risk, sample_weight=cohort.w))
    assert found["brier"] == pytest.approx(np.average((y - cohort.risk) ** 2, weights=cohort.w))


def test_two_columns_get_the_textbook_tests(cohort):
    result = validate(cohort, target="died", predictions="risk", versus="old")
    found, y = result.comparisons.p_value.droplevel([0, 1]), (cohort.died == "yes").to_numpy()
    first, second = cohort.risk.to_numpy(), cohort.old.to_numpy()
    gaps = [a - b for a, b in zip(placements(y, first), placements(y, second), strict=True)]
    z = gaps[0].mean() / np.sqrt(sum(gap.var(ddof=1) / len(gap) for gap in gaps))
    assert found["auc"] == pytest.approx(2 * stats.norm.sf(abs(z)))
    right = pd.crosstab((first > 0.5) == y, (second > 0.5) == y)
    assert found["zero_one"] == pytest.approx(mcnemar(right).pvalue)
    assert found["brier"] == pytest.approx(stats.ttest_rel((y - first) ** 2, (y - second) ** 2)[1])


@pytest.mark.parametrize(
    ("change", "cause", "remedy"),
    [
        (lambda p: 100 * p, "percentages", {"scale": "percent"}),
        (logit, "logits", {"scale": "logit"}),
        (lambda p: 1 - p, "other class", {"positive": "no"}),
    ],
)
def test_an_ambiguous_column_is_named_and_its_remedy_works(cohort, change, cause, remedy):
    other = cohort.assign(risk=change(cohort.risk))
    with pytest.warns(UserWarning, match=cause):
        validate(other, target="died", predictions="risk")
    with warnings.catch_warnings(action="error"):
        mended = validate(other, target="died", predictions="risk", **remedy)
    usual = validate(cohort, target="died", predictions="risk")
    same = ["zero_one", "auc", "brier", "calibration_slope"]
    assert figures(mended).loc[same].to_numpy() == pytest.approx(
        figures(usual).loc[same].to_numpy()
    )


def test_labels_scores_and_numbers(cohort):
    said = np.where(cohort.risk > 0.5, "YES", "no")
    labels = validate(cohort, target="died", predictions=said)
    assert labels.estimate == pytest.approx((cohort.died != np.char.lower(said)).mean())
    scores = validate(cohort, target="died", predictions="z", scale="score")
    assert scores.estimate == pytest.approx(sk.roc_auc_score(cohort.died, cohort.z))
    assert set(scores.figures()) == {"roc", "precision_recall"}
    numbers = validate(cohort, target="z", predictions="old", metrics=["rmse", "r2"])
    expected = sk.root_mean_squared_error(cohort.z, cohort.old), sk.r2_score(cohort.z, cohort.old)
    assert figures(numbers).estimate.tolist() == pytest.approx(expected)
    line = [numbers.dataset.recalibrated_slope, numbers.dataset.recalibrated_intercept]
    assert line == pytest.approx(np.polyfit(cohort.old, cohort.z, 1))


def test_columns_of_several_classes_are_matched_by_name():
    rng = np.random.default_rng(2)
    shares = softmax(rng.normal(size=(300, 3)), 1)
    y = np.array(["cat", "dog", "emu"])[(rng.random((300, 1)) > shares.cumsum(1)).sum(1)]
    rows = pd.DataFrame(shares, columns=["p_cat", "p_dog", "p_emu"]).assign(y=y)
    keys = {"target": "y", "metrics": ["log_loss", "auc"]}
    expected = sk.log_loss(y, shares), sk.roc_auc_score(y, shares, multi_class="ovr")
    for predictions in (["p_emu", "p_cat", "p_dog"], shares):
        found = figures(validate(rows, predictions=predictions, **keys))
        assert found.estimate.tolist() == pytest.approx(expected)
    with pytest.raises(InputError, match="scale=percent"):
        validate(rows, predictions=100 * shares, **keys)


def test_fitted_models_are_scored_and_never_refitted(cohort, tmp_path):
    train, rows, names = cohort[:300], cohort[300:], ["noise", "z"]
    model = LogisticRegression().fit(train[names], train.died)
    expected = sk.brier_score_loss(rows.died == "yes", model.predict_proba(rows[names])[:, 1])
    rows.to_csv(tmp_path / "rows.csv", index=False)
    on_arrays = LogisticRegression().fit(train[names].to_numpy(), train.died)
    for result in (
        validate(rows, target="died", model=model, metrics="brier"),
        validate(rows, target="died", model=model, metrics="brier", positive="no"),
        validate(tmp_path / "rows.csv", target="died", model=model, metrics="brier"),
        validate(rows[names].to_numpy(), rows.died, model=on_arrays, metrics="brier"),
        validate(rows, target="died", model=on_arrays, features=names, metrics="brier"),
    ):
        assert result.estimate == pytest.approx(expected)
    svm = LinearSVC().fit(train[names], train.died)
    both = validate(rows, target="died", model=model, versus={"svm": svm})
    assert both.dataset.metric.values.tolist() == ["zero_one", "auc"]
    line = LinearRegression().fit(train[["risk"]], train.z)
    found = validate(rows, target="z", model=line, metrics="r2").estimate
    assert found == pytest.approx(line.score(rows[["risk"]], rows.z))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "predictions=COLUMN"),
        ({"predictions": "rsk"}, "risk"),
        ({"predictions": "died"}, "its own prediction"),
        ({"predictions": "id"}, "no class of the target"),
        ({"predictions": [0.1, 0.2]}, "2 values for 600 rows"),
        ({"predictions": ["risk", "old"]}, "versus="),
        ({"predictions": "z", "metrics": "brier"}, "scale=logit"),
        ({"predictions": "z", "scale": "probability"}, "does not suit"),
        ({"predictions": "risk", "learner": "forest"}, "fits nothing"),
        ({"predictions": "risk", "by": "z"}, "too many"),
        ({"predictions": "risk", "versus": "old", "groups": "ward", "test": "delong"}, "groups"),
        ({"model": "model.pkl"}, "fitted model"),
        ({"model": LogisticRegression(), "features": "z"}, "must be fitted"),
    ],
)
def test_bad_input_names_its_cause(cohort, keys, message):
    with pytest.raises(InputError, match=message):
        validate(cohort, target="died", **keys)


def test_evaluate_points_a_column_of_predictions_to_validate(cohort):
    with pytest.warns(UserWarning, match="simstudy validate with predictions=old"):
        evaluate(cohort[["old", "died"]], target="died", checks=False)


def test_the_command_stores_a_result_that_joins_back(cohort, tmp_path, capsys):
    cohort.loc[3, "risk"], cohort.loc[7, "died"] = np.nan, None
    cohort["patient_name"] = "Ada " + cohort.id
    cohort.to_csv(tmp_path / "rows.csv", index=False, sep=";", decimal=",")
    words = [f"data={tmp_path / 'rows.csv'}", "target=died", "predictions=risk", "versus=old"]
    assert main(["validate", *words, f"out={tmp_path / 'out'}", "report=false"]) == 0
    assert "1 row with no prediction (5)" in " ".join(capsys.readouterr().out.split())
    stored = pd.read_csv(tmp_path / "out" / "predictions.csv")
    own = cohort.iloc[stored["index"]]
    assert len(stored) == 598
    assert "patient_name" not in stored
    assert stored.id.tolist() == own.id.tolist()
    assert stored.probability_yes.tolist() == pytest.approx(own.risk.tolist())
    assert simstudy.load(tmp_path / "out").versus.values.tolist() == ["old"]


def test_the_method_names_each_protocol_interval_test_and_threshold(cohort):
    keys = {"metrics": ["auc", "net_benefit"], "metric.net_benefit.threshold": 0.3}
    keys |= {"protocol": ["holdout", "kfold"], "versus": "logistic", "checks": False}
    text = " ".join(repr(evaluate(cohort[["z", "died"]], target="died", **keys)).split())
    for words in ("tested on round(f n) random", "For auc, the test is DeLong's", "t = 0.3"):
        assert words in text
    assert "corrected resampled t test" in text.partition("K-fold cross-validation")[2]
