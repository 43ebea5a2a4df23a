"""What a paper takes from an evaluation, against scikit-learn and statsmodels."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit, logit
from sklearn import metrics as sk
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC
from support import main

from simstudy import evaluate, learners, load, metrics, protocols

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
PLAIN = learners.Logistic(penalty=0)
NUMBERS = ["age", "weight"]


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(20, 80, 150), "weight": rng.normal(7e4, 9e3, 150)})
    frame["site"] = rng.choice(["east", "north", "south"], 150)
    risk = expit(0.04 * (frame["age"] - 60) + (frame["site"] == "north"))
    return frame.assign(ill=(rng.random(150) < risk).astype(int))


def said(result):
    return " ".join(repr(result).split())


def prepared(last):
    columns = (OneHotEncoder(), ["site"]), (StandardScaler(), NUMBERS)
    return make_pipeline(make_column_transformer(*columns), last)


def test_apparent_values_are_the_final_models_on_its_own_rows(patients):
    ways = ["stratified_kfold", protocols.OptimismBootstrap(resamples=20)]
    data = evaluate(patients, target="ill", learner=PLAIN, protocol=ways).dataset
    risk, y = (
        smf.logit("ill ~ age + weight + site", patients).fit(disp=0).predict(),
        patients["ill"],
    )
    expected = sk.zero_one_loss(y, risk > 0.5), sk.roc_auc_score(y, risk), np.mean((y - risk) ** 2)
    np.testing.assert_allclose(data["apparent"], [expected] * 2, rtol=1e-6)
    np.testing.assert_allclose(data["apparent"] - data["optimism"], data["estimate"])


@pytest.mark.slow
def test_without_a_refit_the_apparent_value_leaves_out_the_test_rows(patients):
    x, y, weights = patients[["weight"]], patients["age"], np.arange(150) % 3 + 1
    result = evaluate(x, y, protocol=protocols.Holdout(refit=False), weights=weights)
    trained = ~x.index.isin(result.predictions["row"])
    errors = (result.model.predict(x) - y)[trained]
    expected = np.average(errors**2, weights=weights[trained])
    assert result.dataset["apparent"].item() == pytest.approx(expected)


@pytest.mark.parametrize(
    "keys",
    [
        {"learner": PLAIN},
        {"learner": PLAIN, "steps": ["impute", "scale"]},
        {"tune": {"learner": ["fixed", PLAIN]}, "tune_metric": "brier"},
        {"learner": LogisticRegression(C=1e12, tol=1e-10), "steps": "scale"},
        {"learner": prepared(LogisticRegression(C=1e12, tol=1e-10))},
    ],
    ids=["plain", "steps", "chosen", "estimator after a step", "pipeline"],
)
def test_coefficients_are_those_of_a_logistic_regression(patients, keys):
    way = "triple" if "tune" in keys else "holdout"
    result = evaluate(patients, target="ill", protocol=way, **keys)
    fit = smf.logit("ill ~ age + weight + site", patients).fit(disp=0).params
    expected = {"(intercept)": fit["Intercept"], **fit[NUMBERS], "site=east": 0}
    expected |= {f"site={level}": fit[f"site[T.{level}]"] for level in ("north", "south")}
    assert result.coefficients["coefficient"].to_dict() == pytest.approx(expected, rel=1e-4)
    assert f" {np.exp(fit['site[T.north]']):.2f} site=south" in said(result)


def test_coefficients_are_for_the_positive_class(patients):
    x, y = patients[["age"]], patients["ill"].map({1: "ill", 0: "well"})
    result = evaluate(x, y, learner=LogisticRegression(), positive="ill", protocol="holdout")
    expected = -LogisticRegression().fit(x, y).coef_.item()
    assert result.coefficients.loc["age"].item() == pytest.approx(expected)
    assert "log-odds of class ill" in said(result)


def test_coefficients_of_several_classes_and_of_a_rotation():
    x, y = load_iris(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(StandardScaler(), PCA(2), LogisticRegression())
    found = evaluate(x, y, learner=pipeline, protocol="holdout").coefficients
    scores = found.iloc[0] + x @ found.iloc[1:]
    np.testing.assert_allclose(scores, pipeline.fit(x, y).decision_function(x), atol=1e-9)
    assert evaluate(x, y, learner=SVC(kernel="linear"), protocol="holdout").coefficients is None


def test_a_model_that_is_not_linear_in_the_columns_says_what_its_coefficients_are(patients):
    x, y = patients[["ill", "weight"]] / [1, 1e4], patients["age"]
    keys = {"protocol": "holdout"}
    curved = make_pipeline(PolynomialFeatures(include_bias=False), Ridge())
    result = evaluate(x, y, learner=curved, **keys)
    assert result.coefficients.loc["weight^2"].item() == pytest.approx(
        curved.fit(x, y)[-1].coef_[-1]
    )
    assert "not the table's" in said(result)
    result = evaluate(x, y, learner=PoissonRegressor(), **keys)
    assert result.coefficients.values[1:, 0] == pytest.approx(PoissonRegressor().fit(x, y).coef_)
    assert "log of the prediction" in said(result)
    assert evaluate(x, y, learner="knn", **keys).coefficients is None


def test_a_long_list_of_coefficients_keeps_those_that_are_not_zero():
    x = np.random.default_rng(1).normal(size=(50, 60))
    x[3, 0] = np.nan
    result = evaluate(x, 5 * x[:, 40], learner=Lasso(), protocol="holdout", checks=False)
    assert np.flatnonzero(result.coefficients).tolist() == [0, 41]
    assert "Not shown: 59 terms, of which 59 are 0" in said(result)


def test_a_pipeline_is_told_by_its_steps(patients):
    pipeline = prepared(LogisticRegression(C=3, max_iter=500))
    keys = {"target": "ill", "protocol": "triple"}
    text = said(
        evaluate(patients, learner=pipeline, tune={"logisticregression__C": [1, 1]}, **keys)
    )
    assert (
        "Model [OneHotEncoder on site; StandardScaler on age, weight; drop on the other columns], "
        "then LogisticRegression (max_iter=500) Chosen logisticregression__C=1"
    ) in text
    vote = VotingRegressor([("a", Ridge(2)), ("b", make_pipeline(StandardScaler(), Lasso()))])
    text = said(evaluate(patients[["ill"]], patients["age"], learner=vote, protocol="holdout"))
    assert "VotingRegressor of [Ridge (alpha=2); [StandardScaler, then Lasso]]" in text


@pytest.mark.parametrize(
    "keys",
    [{}, {"tune": {"penalty": [0, 0.01]}}, {"groups": "clinic"}, {"time": "clinic"}],
    ids=["plain", "tuned", "groups", "time"],
)
def test_the_default_calibration_slope_shows_overfitting(keys):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(20_240, 14))
    y = (rng.random(len(x)) < expit(x[:, :3].sum(1) / 2 - 1)) * 1
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    rows, new = frame[:240], frame[240:]
    if keys.keys() & {"groups", "time"}:
        rows = rows.assign(clinic=np.arange(240) // 6)
    result = evaluate(rows, target="y", learner=PLAIN, metrics="calibration_slope", **keys)
    new = new.assign(score=result.model.decision_function(new))
    truth = smf.logit("y ~ score", new).fit(disp=0).params["score"]
    assert result.dataset["apparent"].item() == pytest.approx(1, abs=0.01)
    assert result.estimate < 0.85
    assert result.interval[0] < truth
    if "time" in keys or "groups" in keys:  # one round, so the held-out rows are all that it has
        held = result.predictions.assign(score=lambda rows: logit(rows["probability_1"]))
        expected = smf.logit("observed ~ score", held).fit(disp=0).params["score"]
        assert result.estimate == pytest.approx(expected, rel=1e-5)


def test_the_slope_is_pooled_unless_a_mean_of_small_folds_is_asked_for(patients):
    keys = {"target": "ill", "protocol": protocols.KFold(3, stratified=True)}
    pooled = evaluate(patients, metrics=metrics.CalibrationSlope(pooled=True), **keys)
    assert evaluate(patients, metrics="calibration_slope", **keys).estimate == pooled.estimate
    with pytest.warns(UserWarning, match="metric.calibration_slope.pooled=true"):
        evaluate(patients, metrics=metrics.CalibrationSlope(pooled=False), **keys)


def test_several_classes_agree_with_cross_validate():
    x, y = load_iris(return_X_y=True)
    folds, model = StratifiedKFold(3, shuffle=True, random_state=0), LogisticRegression()
    scoring = {"auc": "roc_auc_ovr", "f_measure": "f1_macro", "precision": "precision_macro"}
    result = evaluate(x[:, :2], y, learner=model, protocol=folds, metrics=list(scoring))
    expected = cross_validate(model, x[:, :2], y, cv=folds, scoring=scoring)
    means = [expected[f"test_{name}"].mean() for name in scoring]
    assert result.estimates["estimate"].tolist() == pytest.approx(means)
    assert list(result.figures()) == ["roc", "calibration", "confusion"]


def test_the_decision_curve_is_the_net_benefit_of_the_held_out_rows(patients):
    result = evaluate(patients, target="ill", metrics=metrics.NetBenefit(threshold=0.3))
    model, everyone, nobody, mark = result.figures()["decision_curve"].axes[0].lines
    held, t = result.predictions, model.get_xdata()
    treated, ill = held["probability_1"].values[:, None] >= t, held["observed"].values[:, None]
    expected = (treated * ill).mean(0) - (treated * (1 - ill)).mean(0) * t / (1 - t)
    assert model.get_ydata() == pytest.approx(expected)
    assert everyone.get_ydata() == pytest.approx((ill.mean() - t) / (1 - t))
    assert not np.any(nobody.get_ydata())
    assert mark.get_xdata()[0] == 0.3
    of_all = float(re.search(r"against (\S+) for treating all", said(result))[1])
    assert of_all == pytest.approx((ill.mean() - 0.3) / 0.7, abs=0.005)


@pytest.mark.slow
def test_the_page_says_what_its_figures_show(patients, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patients.rename(columns={"age": "<b>age"}).to_csv("rows.csv", index=False)
    words = ["data=rows.csv", "target=ill", "metric=auc", "protocol=optimism_bootstrap", "out=o"]
    assert main(["evaluate", *words]) == 0
    page, data = Path("o/report.html").read_text(encoding="utf-8"), load("o")
    plotted = sk.roc_auc_score(data["observed"], data["score"])
    assert f"AUC {plotted:.3f} ({data['estimate'].item():.3f} in the table)" in page
    assert data.attrs["held_out_training_share"] == pytest.approx(0.632, abs=0.03)
    assert f">{data['apparent'].item():.3f}<" in page
    assert ">&lt;b&gt;age</td>" in page
    assert Path("o/figures/decision_curve.svg").exists()
