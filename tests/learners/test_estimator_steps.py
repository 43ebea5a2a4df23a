"""Transformers and samplers as steps, against scikit-learn's and imbalanced-learn's pipelines."""

import pickle

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)

from simstudy import InputError, Study, evaluate

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 4)) * [1, 2, 3, 4] + 5
Y = (X[:, 0] + RNG.normal(size=120) > 5.8).astype(int)
FOLDS = StratifiedKFold(3)
NOISE = {"use": "logistic_labels", "signal": 0, "prior": 0.2, "dim": 4}


class Centre:
    def fit(self, x, y):
        self.mean = x.mean(0)

    def transform(self, x):
        return np.abs(x - self.mean)


def evaluated(steps, x=X, learner="logistic", **keys):
    keys = {"protocol": FOLDS, "metrics": "brier", "checks": False} | keys
    return evaluate(x, Y, learner=learner, steps=steps, **keys)


def assert_as_pipeline(result, steps, x=X):
    theirs = make_pipeline(*steps, LogisticRegression(tol=1e-10, solver="newton-cholesky"))
    expected = -cross_val_score(theirs, x, Y, cv=FOLDS, scoring="neg_brier_score").mean()
    assert result.dataset.estimate.item() == pytest.approx(expected, abs=1e-6)
    found = pickle.loads(pickle.dumps(result.model)).predict_proba(x)
    np.testing.assert_allclose(found, theirs.fit(x, Y).predict_proba(x), atol=1e-5)


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([PCA(2, whiten=True)], None),
        (["scale", SelectKBest(k=2)], [StandardScaler(), SelectKBest(k=2)]),
        ([PolynomialFeatures(), "scale"], [PolynomialFeatures(), StandardScaler()]),
        ([StandardScaler(), SMOTE(random_state=0), PCA(0.8)], None),
        ({"use": "sklearn.decomposition.PCA", "n_components": 1}, [PCA(1)]),
        ([np.tanh], [FunctionTransformer(np.tanh)]),
    ],
)
def test_steps_do_what_a_pipeline_does(ours, theirs):
    assert_as_pipeline(evaluated(ours), theirs or ours)


def test_a_step_gets_missing_values_and_named_columns():
    frame = pd.DataFrame({"a": np.where(X[:, 1] > 7, np.nan, X[:, 0]), "b": ["u", "v", "w"] * 40})
    step = make_column_transformer(
        (SimpleImputer(strategy="median"), ["a"]), (OneHotEncoder(), ["b"])
    )
    assert_as_pipeline(evaluated(step, frame), [step], frame)


@pytest.mark.filterwarnings("ignore:.*best of 4 candidates")
def test_a_users_own_step_is_tuned_and_has_a_learner_of_any_kind():
    tune = {"step.PCA.n_components": [1, 4], "n_neighbors": [3, 9]}
    result = evaluated([PCA(), Centre()], learner=KNeighborsClassifier(), tune=tune)
    best = result.chosen
    pca = PCA(best["step.PCA.n_components"]).fit(X)
    x = np.abs(pca.transform(X))
    expected = KNeighborsClassifier(best["n_neighbors"]).fit(x, Y).predict_proba(x)
    np.testing.assert_allclose(result.model.predict_proba(X), expected)


@pytest.mark.parametrize("step", [StandardScaler(), RandomOverSampler(), SelectKBest(k=2)])
def test_the_truth_of_a_linear_model_stays_exact(step):
    found = Study(
        distribution=NOISE, steps=step, metrics="auc", protocols="holdout", replicates=2
    ).run()
    np.testing.assert_allclose(found.truth, 0.5, atol=1e-6)


@pytest.mark.slow
def test_a_selector_outside_the_splits_is_as_the_built_in_screen():
    keys = {"distribution": {"use": "two_gaussians", "dim": 30}, "n": 40, "replicates": 3}
    theirs = Study(steps={"use": SelectKBest(k=3), "inside": False}, **keys).run()
    ours = Study(steps={"use": "screen", "keep": 3, "inside": False}, **keys).run()
    np.testing.assert_allclose(theirs.estimate, ours.estimate)
    np.testing.assert_allclose(theirs.truth, ours.truth)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ours", "theirs"), [("oversample", RandomOverSampler), ("smote", SMOTE), (SMOTE(), SMOTE)]
)
def test_a_sampler_outside_the_splits_is_as_optimistic_as_resampling_first(ours, theirs):
    rng, expected = np.random.default_rng(1), []
    for seed in range(20):
        x, y = theirs(random_state=seed).fit_resample(
            rng.normal(size=(120, 4)), rng.random(120) < 0.2
        )
        folds = StratifiedKFold(3, shuffle=True, random_state=seed)
        expected.append(cross_val_score(KNeighborsClassifier(1), x, y, cv=folds).mean())
    found = Study(
        distribution=NOISE,
        n=120,
        steps={"use": ours, "inside": False},
        learner={"use": "knn", "k": 1},
        protocols={"use": "stratified_kfold", "k": 3},
        metrics="accuracy",
        replicates=20,
        truth_samples=200,
    ).run()
    error = np.hypot(np.std(expected), found.estimate.std().item()) / 20**0.5
    assert abs(found.estimate.mean() - np.mean(expected)) < 4 * error
    assert found.truth.mean() < 0.7 < found.estimate.mean()


@pytest.mark.parametrize("sampler", ["oversample", RandomOverSampler()])
def test_evaluate_warns_of_a_sampler_outside_the_splits(sampler):
    keys = {"x": X[:, 1:], "learner": {"use": "knn", "k": 1}, "metrics": "recall"}
    with pytest.warns(UserWarning, match="resamples before the rows are split"):
        leaky = evaluated({"use": sampler, "inside": False}, **keys)
    assert evaluated(sampler, **keys).dataset.estimate < 0.5 < leaky.dataset.estimate


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (SMOTE(), "n_neighbors"),
        ({"use": SMOTE(k_neighbors=7), "inside": False}, "n_neighbors"),
        ({"use": "undersample", "inside": False}, "too few rows"),
    ],
)
def test_a_step_that_fails_costs_its_replicate_and_names_the_cause(step, cause):
    folds = {"use": "kfold", "k": 16 if "rows" in cause else 4}
    found = Study(distribution=NOISE, n=40, steps=step, protocols=folds, replicates=8).run()
    assert 0 < found.n_failed.item() < 8
    assert cause in found.attrs["messages"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"steps": LogisticRegression()}, "is not a step"),
        ({"steps": PCA(-1)}, "n_components"),
        ({"steps": {"use": PCA(), "components": 2}}, "n_components"),
        ({"steps": SMOTE(), "distribution": "linear"}, "is for classes"),
        ({"steps": [PCA(), {"use": "scale", "inside": False}]}, "List it first"),
        ({"steps": ["scale", {"use": "smote", "inside": False}]}, "List it first"),
        ({"steps": {"use": "smote", "inside": False}, "versus": "lda"}, "Sweep"),
    ],
)
def test_bad_steps_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        Study(**{"distribution": NOISE, "replicates": 2} | keys).run()
