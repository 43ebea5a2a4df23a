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

from simstudy import InputError, Study
from simstudy.data.sample import Sample
from simstudy.data.splits import Splits
from simstudy.learners import SVM, Boosting, Logistic, Oversample, Smote, Tree, Undersample
from simstudy.learners.grid import Grid
from simstudy.targets import Classes


def rows(classes=2, n=120):
    """Two replicates, each with a fold and a bootstrap sample to train on."""
    rng = np.random.default_rng(0)
    y = rng.choice(classes, (2, n), p=[0.75, 0.25] if classes == 2 else [0.15, 0.6, 0.25]) * 1.0
    x = rng.normal(size=(2, n, 3)) + y[..., None] / 2
    counts = np.stack([rng.random((2, n)) < 0.6, rng.multinomial(n, [1 / n] * n, 2)], 1)
    splits = Splits(n, None, np.ones((1, 2, n)), counts.astype(np.uint16))
    return Sample(x, y, Classes(classes), seeds=np.arange(2)), splits


def training_set(sample, splits, r, s):
    r, s = (r, s) if len(splits) > 1 else (2 * r + s, 0)
    return [np.repeat(values[r], splits.counts[r, s], 0) for values in (sample.x, sample.y)]


@pytest.mark.parametrize("kind", [Undersample, Oversample, Smote])
@pytest.mark.parametrize(("classes", "ratio"), [(2, 1), (2, 0.7), (3, 1)])
def test_the_classes_get_the_sizes_that_imbalanced_learn_gives(kind, classes, ratio):
    from imblearn.over_sampling import RandomOverSampler
    from imblearn.under_sampling import RandomUnderSampler

    given = rows(classes)
    resampled = kind(ratio=ratio).resample(*given)
    theirs = RandomUnderSampler if kind is Undersample else RandomOverSampler
    theirs = theirs(sampling_strategy="auto" if ratio == 1 else ratio)
    for r, s in np.ndindex(2, 2):
        expected = theirs.fit_resample(*training_set(*given, r, s))[1]
        assert sorted(training_set(*resampled, r, s)[1]) == sorted(expected)


@pytest.mark.parametrize("kind", [Undersample, Oversample])
def test_every_row_of_a_class_is_as_likely(kind):
    replicates, y = 4000, np.array([0.0] * 7 + [1.0] * 3)
    x, y = np.zeros((replicates, 10, 1)), np.tile(y, (replicates, 1))
    sample = Sample(x, y, Classes(), seeds=np.arange(replicates))
    counts = kind().resample(sample, Splits.whole(sample))[1].counts[:, 0]
    expected = np.repeat([3 / 7, 1] if kind is Undersample else [1, 7 / 3], [7, 3])
    assert (abs(counts.mean(0) - expected) <= 4 * counts.std(0) / replicates**0.5).all()


def test_smote_s_rows_lie_uniformly_between_neighbours_in_the_training_set():
    given = rows(n=300)
    resampled, shares, ranks = Smote(k=3).resample(*given), [], []
    for r, s in np.ndindex(2, 2):
        x, y = training_set(*given, r, s)
        own = x[y == 1]
        steps = own[NearestNeighbors(n_neighbors=3).fit(own).kneighbors()[1]] - own[:, None]
        for new in training_set(*resampled, r, s)[0][len(x) :]:
            offset = (new - own)[:, None]
            share = ((offset * steps).sum(-1) / (steps**2).sum(-1).clip(1e-300)).clip(0, 1)
            on_line = np.abs(offset - share[..., None] * steps).max(-1) < 1e-9
            assert on_line.any()
            if s == 0:  # mutual neighbours share a line, so its ends cannot be told apart
                shares.append(abs(share[on_line][0] - 0.5))
                ranks.append(on_line.any(0).argmax())
    assert abs(np.mean(shares) - 0.25) < 4 * (0.5 / 12**0.5) / len(shares) ** 0.5
    assert set(ranks) == {0, 1, 2}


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
    sample, splits = rows()
    output = "score" if isinstance(ours, SVM) else "probability"
    grid = Grid.of(replace(ours, class_weight="balanced"), {}, {})
    found = grid.fit(sample, splits).predict(sample.x, None, output)
    for r, s in np.ndindex(2, 2):
        x, y = training_set(sample, splits, r, s)
        theirs.fit(x, y, compute_sample_weight("balanced", y))
        x = sample.x[r]
        expected = (
            theirs.decision_function(x) if output == "score" else theirs.predict_proba(x)[:, 1]
        )
        np.testing.assert_allclose(found[r, s, 0], expected, atol=tolerance)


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
