"""A saved model predicts as before, and holds no training rows that it does not need."""

import io
import struct

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from simstudy import evaluate
from simstudy.learners import SVM, Boosting, Forest, Tree

QUICK = {"protocol": "holdout", "checks": False}


def patients(n):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n)})
    frame["ward"] = rng.choice(["north", "south"], n)
    frame["name"] = pd.Categorical([f"Patient {row:04}" for row in range(n)])
    frame["amount"] = frame["a"] + rng.normal(size=n)
    frame["event"] = np.where(frame["amount"] > 0, "yes", "no")
    frame["w"] = rng.lognormal(size=n)
    return frame.set_axis([f"Record {row:04}" for row in range(n)])


def saved(frame, target, **keys):
    model = evaluate(frame, target=target, features=["a", "b", "ward"], **QUICK, **keys).model
    file = io.BytesIO()
    joblib.dump(model, file)
    loaded = joblib.load(io.BytesIO(file.getvalue()))
    assert loaded.table(frame).equals(model.table(frame))
    return file.getvalue()


def found_in(content, values):
    return np.array([struct.pack("d", value) in content for value in values])


def encoding(estimator):
    columns = make_column_transformer((OneHotEncoder(), ["ward"]), remainder="passthrough")
    return make_pipeline(columns, estimator)


SMALL = {"max_depth": 2, "min_samples_leaf": 5}
CASES = {
    "default": ("event", {}),
    "weighted ridge": ("amount", {"learner": "ridge", "weights": "w"}),
    "tree": ("amount", {"learner": Tree(**SMALL)}),
    "tuned tree": ("amount", {"learner": Tree(**SMALL), "tune": {"max_depth": [2, 30]}}),
    "forest": ("event", {"learner": Forest(5, **SMALL), "weights": "w"}),
    "boosting after steps": ("amount", {"learner": Boosting(5, **SMALL), "steps": "scale"}),
    "several learners": ("event", {"tune": {"learner": ["lda", Forest(1, max_depth=1)]}}),
    "linear svm after steps": ("event", {"learner": SVM(kernel="linear"), "steps": "scale"}),
    "estimator": ("event", {"learner": LogisticRegression()}),
    "estimator after steps": ("amount", {"learner": Ridge(), "steps": "scale"}),
    "weighted pipeline": ("amount", {"learner": encoding(Ridge()), "weights": "w"}),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_a_saved_model_holds_no_rows(case):
    target, keys = CASES[case]
    frame = patients(600)
    content = saved(frame, target, **keys)
    assert not found_in(content, frame[["a", "b", "amount", "w"]].to_numpy().ravel()).any()
    assert b"Patient" not in content
    assert b"Record" not in content
    assert len(content) < len(saved(frame[:100], target, **keys)) + 500  # a byte for each new row


@pytest.mark.slow
def test_a_saved_svm_holds_its_support_vectors_alone():
    frame = patients(200)
    frame["event"] = np.where(frame["a"] > 0, "yes", "no")
    x = pd.get_dummies(frame[["a", "b", "ward"]], dtype=float)
    support = SVC(tol=1e-8).fit(x.to_numpy(), frame["event"]).support_
    kept = found_in(saved(frame, "event", learner="svm"), frame["a"])
    assert np.flatnonzero(kept).tolist() == sorted(support)


def test_a_tree_tells_apart_classes_that_single_precision_cannot():
    y = np.arange(40) % 2
    x = 1.7e9 + 10.0 * y[:, None]
    result = evaluate(x, y, learner="tree", metric="zero_one", checks=False)
    assert result.estimate == 0
    assert result.model.predict(x).tolist() == y.tolist()
    assert isinstance(result.model.estimator, DecisionTreeClassifier)


@pytest.mark.slow
def test_an_svm_ignores_a_class_of_weight_zero():
    y = np.arange(90) % 3
    x = 5.0 * y[:, None] + np.random.default_rng(0).normal(0, 0.3, (90, 2))
    result = evaluate(x, y, learner="svm", metric="zero_one", weights=1.0 * (y > 0), checks=False)
    assert result.estimate == 0
    assert result.model.estimator.predict(x[y > 0]).tolist() == y[y > 0].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["ridge", "constant", "svm", Tree(**SMALL)])
def test_the_estimator_of_a_weighted_fit_predicts_as_the_model_does(learner):
    frame = patients(80)
    x = frame[["a", "b"]].to_numpy()
    model = evaluate(x, frame["amount"], learner=learner, weights=frame["w"], **QUICK).model
    assert model.estimator.predict(x) == pytest.approx(model.predict(x), abs=5e-3)
