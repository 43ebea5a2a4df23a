"""The samplers and class weights, against their definitions and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight
from support_fits import (
    by_split,
    finest,
    output_of,
    outputs_by_split,
    table,
)

from simstudy import InputError, Study
from simstudy.learners import SVM, Boosting, Logistic, Oversample, Smote, Tree, Undersample


def rows(classes=2, n=120, seed=0):
    """A table, with a fold and a bootstrap sample to train on."""
    rng = np.random.default_rng(seed)
    y = rng.choice(classes, n, p=[0.75, 0.25] if classes == 2 else [0.15, 0.6, 0.25])
    x = rng.normal(size=(n, 3)) + y[..., None] / 2
    trains = np.flatnonzero(rng.random(n) < 0.6), np.sort(rng.integers(n, size=n))
    return table(x, y, classes), [(train, None) for train in trains]


class Keeper:
    """Notes its training set once it predicts a row of zeros."""

    def fit(self, x, y):
        self.rows = x, y

    def predict(self, x):
        if not x.any():
            Keeper.seen.append(self.rows)
        return np.zeros(len(x), int)


def resampled(step, sample, pairs):
    """Each split's training set, before and after the step."""
    Keeper.seen = []
    by_split(Keeper(), sample, pairs, np.zeros((1, sample.x.shape[1])), steps=step)
    return zip((sample.take(train) for train, _ in pairs), Keeper.seen, strict=True)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("kind", [Undersample, Oversample, Smote])
@pytest.mark.parametrize(("classes", "ratio"), [(2, 1), (2, 0.7), (3, 1)])
def test_the_classes_get_the_sizes_that_imbalanced_learn_gives(kind, classes, ratio):
    from imblearn.over_sampling import RandomOverSampler
    from imblearn.under_sampling import RandomUnderSampler

    theirs = RandomUnderSampler if kind is Undersample else RandomOverSampler
    theirs = theirs(sampling_strategy="auto" if ratio == 1 else ratio)
    for seed in range(2):
        for before, (_, y) in resampled(kind(ratio=ratio), *rows(classes, seed=seed)):
            assert sorted(y) == sorted(theirs.fit_resample(before.x, before.y)[1])


def test_smote_s_rows_lie_uniformly_between_neighbours_in_the_training_set():
    shares, ranks = [], []
    for seed in range(2):
        for s, (before, (x, _)) in enumerate(resampled(Smote(k=3), *rows(n=300, seed=seed))):
            own = before.x[before.y == 1]
            steps = own[NearestNeighbors(n_neighbors=3).fit(own).kneighbors()[1]] - own[:, None]
            for new in x[len(before.x) :]:
                offset = (new - own)[:, None]
                share = ((offset * steps).sum(-1) / (steps**2).sum(-1).clip(1e-300)).clip(0, 1)
                on_line = np.abs(offset - share[..., None] * steps).max(-1) < 1e-9
                assert on_line.any()
                if s == 0:  # mutual neighbours share a line, so its ends cannot be told apart
                    shares.append(abs(share[on_line][0] - 0.5))
                    ranks.append(on_line.any(0).argmax())
    assert abs(np.mean(shares) - 0.25) < 4 * (0.5 / 12**0.5) / len(shares) ** 0.5
    assert set(ranks) == {0, 1, 2}


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("ours", "theirs", "tolerance"),
    [
        (Logistic(5), LogisticRegression(C=0.1, tol=1e-10), 1e-5),
        (Boosting(5, max_depth=1), GradientBoostingClassifier(n_estimators=5, max_depth=1), 1e-6),
        (SVM(), SVC(tol=1e-6), 0.01),
        (Tree(2), DecisionTreeClassifier(max_depth=2, random_state=0), 1e-9),
    ],
)
def test_class_weights_are_those_of_scikit_learn_in_each_training_set(ours, theirs, tolerance):
    learner, output = replace(ours, class_weight="balanced"), finest(ours, 2)
    for sample, pairs in (rows(seed=seed) for seed in range(2)):
        found = outputs_by_split(learner, sample, pairs, sample.x, output)
        for own, (train, _) in zip(found, pairs, strict=True):
            theirs.fit(sample.x[train], y := sample.y[train], compute_sample_weight("balanced", y))
            np.testing.assert_allclose(own, output_of(theirs, sample.x, output), atol=tolerance)


@pytest.mark.parametrize(
    "correction",
    [{"steps": name} for name in ("undersample", "oversample", "smote")]
    + [{"learner": Logistic(class_weight="balanced")}],
)
def test_balancing_moves_the_calibration_intercept_to_the_logit_of_the_prevalence(correction):
    keys = {"learner": "logistic", "protocols": "holdout", "metrics": "calibration_intercept"}
    source = {"use": "logistic_labels", "prior": 0.1, "signal": 1, "dim": 3}
    found = Study(distribution=source, n=1500, replicates=16, **keys | correction).run()
    assert abs(found.truth.mean() - np.log(0.1 / 0.9)) < 0.1
    assert "truth_se" not in found or not found.truth_se.any()


@pytest.mark.parametrize("keys", [{"steps": "smote"}, {"learner": Tree(class_weight="balanced")}])
def test_a_numeric_target_cannot_be_balanced(keys):
    with pytest.raises(InputError, match="balances classes"):
        Study(distribution="linear", **keys).run()
