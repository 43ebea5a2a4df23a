"""A user's estimator, against `cross_validate` on the same folds."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as with_resampling
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    StackingClassifier,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_validate
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import main
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from simstudy import InputError, RunError, advise, evaluate

FOLDS = KFold(3, shuffle=True, random_state=0)
RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 3))
AMOUNT = X[:, 0] + RNG.normal(size=90)
EVENT = (AMOUNT > 0.4).astype(int)
WORDS = np.array(["no", "yes"])[EVENT]
THREE = np.array(["b", "a", "C"])[np.digitize(AMOUNT, [-0.5, 0.5])]
GAPS = np.where((EVENT[:, None] == 1) & [False, True, False], np.nan, X)
CODES = RNG.integers(4, size=(90, 2))
FRAME = pd.DataFrame(
    {"shop": pd.Categorical(np.array([*"pqrs"])[CODES[:, 0]]), "kind": CODES[:, 1], "x": X[:, 0]},
    index=np.arange(90)[::-1] * 2,
)
TEXTS = [
    f"{'good fine' if x > 0.4 else 'bad poor'} word{c} n{i}"
    for i, (x, c) in enumerate(zip(X[:, 0], CODES[:, 0], strict=True))
]
SMALL = {"n_estimators": 4, "n_jobs": 1, "random_state": 0}
LIGHT = SMALL | {"verbose": -1, "min_child_samples": 3}


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


def text_model():
    return make_pipeline(TfidfVectorizer(), MultinomialNB())


def picks_text():
    return make_pipeline(make_column_transformer((TfidfVectorizer(), "note")), MultinomialNB())


def boosting(**settings):
    return HistGradientBoostingRegressor(max_iter=4, min_samples_leaf=3, **settings)


CASES = {
    "weights of classes": (LogisticRegression(class_weight={0: 5, 1: 1}), X, EVENT, 0),
    "weights of words": (LogisticRegression(class_weight={"no": 1, "yes": 9}), X, WORDS, "no"),
    "a named class": (DummyClassifier(strategy="constant", constant="a"), X, THREE, None),
    "three words": (GaussianNB(), X, THREE, None),
    "categories by place": (boosting(categorical_features=[0, 1]), FRAME, AMOUNT, None),
    "categories by type": (LGBMRegressor(**LIGHT), FRAME, AMOUNT, None),
    "gaps in a tree": (DecisionTreeClassifier(random_state=0), GAPS, WORDS, None),
    "gaps in LightGBM": (LGBMClassifier(**LIGHT), GAPS, WORDS, "no"),
    "XGBoost": (XGBClassifier(scale_pos_weight=4, **SMALL), GAPS, EVENT, 0),
    "resampling": (
        with_resampling(SMOTE(sampling_strategy={"yes": 70}, random_state=0), GaussianNB()),
        *(X, WORDS, None),
    ),
    "stacking": (StackingClassifier([("bayes", GaussianNB())], cv=2), X, WORDS, None),
    "a search": (
        GridSearchCV(SGDClassifier(random_state=0), {"loss": ["log_loss"]}, cv=2),
        *(X, EVENT, None),
    ),
    "texts": (text_model(), TEXTS, WORDS, None),
    "a series of texts": (text_model(), pd.Series(TEXTS), WORDS, None),
    "a frame of texts": (picks_text(), pd.DataFrame({"note": TEXTS}), WORDS, None),
    "texts among numbers": (picks_text(), FRAME.assign(note=TEXTS), WORDS, None),
    "sparse": (LogisticRegression(), sparse.coo_matrix(X * (X > 0)), WORDS, None),
    "a kernel": (SVC(kernel="precomputed"), X @ X.T, WORDS, "no"),
    "distances": (KNeighborsRegressor(metric="precomputed"), abs(X[:, :1] - X[:, 0]), AMOUNT, None),
    "polars": (Ridge(), pl.DataFrame(X), AMOUNT, None),
    "a counter": (Ridge(), pd.DataFrame({"id": np.arange(90), "x": X[:, 0]}), AMOUNT, None),
}


@pytest.mark.slow
@pytest.mark.parametrize(("estimator", "x", "y", "positive"), CASES.values(), ids=CASES)
def test_it_sees_what_cross_validate_shows(estimator, x, y, positive):
    result = evaluate(x, y, learner=estimator, protocol=FOLDS, positive=positive)
    held_out, model = result.predictions, pickle.loads(pickle.dumps(result.model))
    reference = clone(estimator).fit(x, y)
    expected = cross_val_predict(reference, x, y, cv=FOLDS)  # a stack predicts only once fitted
    assert held_out["predicted"].tolist() == pytest.approx(expected.tolist())
    assert model.predict(x).tolist() == pytest.approx(reference.predict(x).tolist())
    assert model.estimator.predict(x).tolist() == pytest.approx(reference.predict(x).tolist())
    if hasattr(reference, "predict_proba"):
        order = [reference.classes_.tolist().index(label) for label in model.classes_]
        assert model.predict_proba(x) == pytest.approx(reference.predict_proba(x)[:, order])
        assert "brier" in result.dataset["metric"]
    if len(model.classes_) == 2:
        auc = cross_validate(estimator, x, y, cv=FOLDS, scoring="roc_auc")["test_score"].mean()
        assert result.estimates.loc[("KFold", "auc"), "estimate"] == pytest.approx(auc, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_beside_a_target_an_identifier_stays_out_unless_the_pipeline_asks_for_it(kind):
    frame = kind({"id": np.arange(90), "x": X[:, 0], "note": TEXTS, "y": WORDS})
    if not hasattr(GaussianNB().fit(frame[["x"]], WORDS), "feature_names_in_"):
        pytest.skip("scikit-learn 1.6 cannot read the names of a polars 2 frame")
    plain = evaluate(frame, target="y", learner=GaussianNB(), protocol=FOLDS).model
    assert plain.estimator.feature_names_in_.tolist() == ["x"]
    assert plain.predict(frame).tolist() == plain.predict(X[:, :1]).tolist()
    result = evaluate(frame, target="y", learner=picks_text(), protocol=FOLDS)
    expected = cross_val_predict(text_model(), TEXTS, WORDS, cv=FOLDS)
    assert result.predictions["predicted"].tolist() == expected.tolist()
    assert "gets every column as it is, with id, note" in repr(result)


def test_features_pick_the_columns_in_their_order():
    model = evaluate(
        FRAME, AMOUNT, learner=Ridge(), protocol=FOLDS, features=FRAME.columns[:0:-1]
    ).model
    assert model.estimator.coef_ == pytest.approx(Ridge().fit(FRAME[["x", "kind"]], AMOUNT).coef_)


@pytest.mark.slow
def test_advice_for_an_estimator_that_takes_categories_and_gaps():
    frame, forest = FRAME.assign(x=GAPS[:, 1]), LGBMRegressor(**LIGHT)
    advice = advise(frame, AMOUNT, learner=forest, protocols="holdout", replicates=24, checks=False)
    assert json.loads(advice.dataset.attrs["config"])["step"] == {}
    assert np.isfinite(advice.rmse)


def test_new_rows_come_from_files_frames_and_arrays(tmp_path):
    frame = FRAME.assign(id=np.arange(90))
    model = evaluate(frame, AMOUNT, learner=boosting(), protocol=FOLDS).model
    expected = boosting().fit(frame, AMOUNT).predict(frame)
    frame.to_csv(tmp_path / "new.csv", index=False)
    forms = tmp_path / "new.csv", frame.iloc[:, ::-1], frame.astype({"shop": str}), frame.to_numpy()
    for new in forms:
        assert model.predict(new) == pytest.approx(expected)
    with pytest.raises(InputError, match="lack 'id'"):
        model.predict(FRAME)


def test_rows_without_a_target_and_rows_out_of_order_keep_their_features():
    y = np.where(np.arange(90) % 7, AMOUNT, np.nan)
    kept, time = np.isfinite(y), np.arange(90)[::-1]
    result = evaluate(FRAME, y, learner=boosting(), protocol=FOLDS, time=time)
    expected = cross_val_predict(boosting(), FRAME[kept], y[kept], cv=FOLDS)[::-1]
    assert result.predictions["predicted"].to_numpy() == pytest.approx(expected)


class ByPosition(RegressorMixin, BaseEstimator):
    def fit(self, x, y, shift=0.0, offsets=0.0):
        self.level_ = np.mean(y - x[:, 0] - offsets) + shift
        return self

    def predict(self, x):
        return x[:, 0] + self.level_


@pytest.mark.slow
def test_only_an_estimator_that_cannot_take_the_data_gets_it_encoded():
    def predicted(x, y, learner, **keys):
        return evaluate(x, y, learner=learner, protocol=FOLDS, **keys).predictions["predicted"]

    def assert_as(found, estimator, x, y):
        assert found.tolist() == pytest.approx(
            cross_val_predict(estimator, x, y, cv=FOLDS).tolist()
        )

    assert_as(predicted(FRAME, AMOUNT, Ridge()), Ridge(), pd.get_dummies(FRAME), AMOUNT)
    assert_as(predicted(pd.DataFrame(X), AMOUNT, ByPosition()), ByPosition(), X, AMOUNT)
    assert_as(
        predicted(GAPS, AMOUNT, Ridge()), make_pipeline(SimpleImputer(), Ridge()), GAPS, AMOUNT
    )
    assert_as(predicted(sparse.csr_matrix(X), WORDS, GaussianNB()), GaussianNB(), X, WORDS)
    xgboost = XGBClassifier(**SMALL)
    assert_as((predicted(X, WORDS, xgboost) == "yes") * 1, xgboost, X, EVENT)
    numbers = FRAME[["kind", "x"]]
    named = predicted(numbers, AMOUNT, Ridge(), categorical=["kind"])
    assert_as(named, Ridge(), pd.get_dummies(numbers, columns=["kind"]), AMOUNT)


def test_a_setting_that_lists_columns_never_meets_encoded_ones():
    frame = FRAME.assign(colour=np.array(["red", "blue"])[EVENT])
    with pytest.raises(RunError, match="could not convert"):
        evaluate(frame, AMOUNT, learner=boosting(categorical_features=[0, 1]), protocol=FOLDS)


def test_gaps_reach_a_tree_and_are_filled_for_its_rival(tmp_path):
    pd.DataFrame(GAPS).add_prefix("x").assign(y=WORDS).to_csv(tmp_path / "gaps.csv", index=False)
    grid = {"learner": [LogisticRegression(), DecisionTreeClassifier()]}
    result = evaluate(tmp_path / "gaps.csv", target="y", tune=grid, protocol="nested", checks=False)
    assert result.estimate == 0
    assert isinstance(result.model.estimator, DecisionTreeClassifier)
    assert result.model.predict(tmp_path / "gaps.csv").tolist() == WORDS.tolist()
    assert not result.cautions


@pytest.mark.slow
def test_the_svm_is_scikit_learns():
    assert isinstance(evaluate(X, EVENT, learner="svm", protocol=FOLDS).model.estimator, SVC)


def test_out_of_bag_with_labels_of_its_own():
    forest = RandomForestClassifier(30, random_state=0, oob_score=True)
    result = evaluate(pd.DataFrame(X), THREE, learner=forest, protocol="oob")
    assert result.estimate == pytest.approx(1 - clone(forest).fit(X, THREE).oob_score_)


def test_arguments_for_fit_are_cut_to_the_training_rows():
    params = {"shift": 2.0, "offsets": X[:, 1]}
    result = evaluate(X, AMOUNT, learner=ByPosition(), protocol=FOLDS, fit_params=params)
    expected = cross_val_predict(ByPosition(), X, AMOUNT, cv=FOLDS, params=params)
    assert result.predictions["predicted"].to_numpy() == pytest.approx(expected)
    with pytest.raises(InputError, match="is built in"):
        evaluate(X, AMOUNT, fit_params=params)


def test_scikit_learn_checks_its_input():
    with pytest.raises(RunError, match="negative"):
        evaluate(X, AMOUNT, learner=DecisionTreeRegressor(criterion="poisson"), protocol=FOLDS)


def test_an_argument_for_fit_from_the_terminal(tmp_path):
    pd.DataFrame({"x": X[:, 0], "y": AMOUNT}).to_csv(tmp_path / "rows.csv", index=False)
    words = [f"data={tmp_path / 'rows.csv'}", "target=y", "protocol=holdout", "report=false"]
    words += ["learner=sklearn.linear_model.Ridge", "+fit_params.sample_weight=1e-9"]
    assert main(["evaluate", *words, f"out={tmp_path / 'out'}"]) == 0
    assert np.ptp(pd.read_csv(tmp_path / "out" / "predictions.csv")["predicted"]) < 1e-5


class AtTheMedian:
    def __init__(self, pick):
        self.pick = pick

    def get_n_splits(self, *_):
        return 1

    def split(self, X, y=None, groups=None):
        values = np.asarray(self.pick(X), float)
        low = values <= np.median(values)
        yield np.flatnonzero(low), np.flatnonzero(~low)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("pick", [lambda x: np.asarray(x)[:, 1], lambda x: x["dose"]])
@pytest.mark.parametrize("form", ["beside y", "with the target", "in a file"])
def test_a_splitter_sees_the_user_s_columns(pick, form, tmp_path):
    frame = pd.DataFrame({"site": np.array(list("abc"))[np.arange(90) % 3], "dose": X[:, 0]})
    model = make_pipeline(make_column_transformer(("passthrough", ["dose"])), KNeighborsRegressor())
    splitter, whole = AtTheMedian(pick), frame.assign(y=AMOUNT)
    whole.to_csv(tmp_path / "table.csv", index=False)
    data = {"beside y": (frame, AMOUNT), "with the target": (whole,)}
    data = data.get(form, (tmp_path / "table.csv",))
    found = evaluate(*data, target="y", learner=model, protocol=splitter, checks=False)
    scores = cross_validate(model, frame, AMOUNT, cv=splitter, scoring="neg_mean_squared_error")
    assert found.estimate == pytest.approx(-scores["test_score"][0])


def test_a_splitter_that_needs_an_array_gets_one():
    splitter = AtTheMedian(lambda x: x[:, 1])
    found = evaluate(pd.DataFrame(X), AMOUNT, learner=Ridge(), protocol=splitter, checks=False)
    scores = cross_validate(Ridge(), X, AMOUNT, cv=splitter, scoring="neg_mean_squared_error")
    assert found.estimate == pytest.approx(-scores["test_score"][0])


@pytest.mark.slow
def test_an_rmse_that_small_folds_lower_gets_a_warning():
    keys = {"learner": Ridge(), "metrics": "rmse", "checks": False}
    with pytest.warns(UserWarning, match="pooled=true"):
        evaluate(X, AMOUNT, protocol=KFold(89), **keys)
    for folds in (3, 90):
        assert not evaluate(X, AMOUNT, protocol=KFold(folds), **keys).cautions


class NeedsCodes(BaseEstimator):
    def fit(self, x, y):
        self.share_ = np.mean(y)
        return self

    def predict(self, x):
        return (x["x"] > self.share_) * 1


def test_an_estimator_that_needs_codes_keeps_its_columns():
    found = evaluate(FRAME, WORDS, learner=NeedsCodes(), protocol=FOLDS, checks=False).predictions
    expected = cross_val_predict(NeedsCodes(), FRAME, EVENT, cv=FOLDS)
    assert (found["predicted"] == "yes").tolist() == (expected == 1).tolist()


@pytest.mark.parametrize(
    ("estimator", "takes_gaps"),
    [
        (boosting(categorical_features=None), True),
        (make_pipeline(SimpleImputer(add_indicator=True), Ridge()), True),
        (GridSearchCV(boosting(categorical_features=None), {"max_depth": [1]}), True),
        (make_pipeline(Ridge()), False),
    ],
)
def test_encoded_rows_keep_their_gaps_if_the_tags_allow(estimator, takes_gaps):
    frame = FRAME.assign(x=GAPS[:, 1])[["kind", "x", "shop"]]  # in the order of get_dummies
    found = evaluate(frame, AMOUNT, learner=estimator, protocol=FOLDS, checks=False).predictions
    reference = estimator if takes_gaps else make_pipeline(SimpleImputer(), estimator)
    expected = cross_val_predict(reference, pd.get_dummies(frame), AMOUNT, cv=FOLDS)
    assert found["predicted"].to_numpy() == pytest.approx(expected)
