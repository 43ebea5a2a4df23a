"""Ranking features within training sets."""

import numpy as np
import pytest
from sklearn.feature_selection import f_classif, r_regression
from support_fits import (
    evaluated,
    table,
)

from simstudy import InputError, Study
from simstudy.learners import Screen


class Shown:
    """Notes the first row that each model predicts."""

    def fit(self, x, y):
        pass

    def predict(self, x):
        Shown.rows.append(x[0])
        return np.zeros(len(x), int)


def kept(x, y, classes, counts, **settings):
    """(splits, keep): each model predicts a row that holds its split's and its columns' numbers."""
    (n, p), Shown.rows = x.shape, []
    probes = np.arange(len(counts) * p).reshape(-1, p) + 0.5
    rows = table(np.r_[x, probes], np.r_[y, np.zeros(len(counts))], classes)
    splits = [(np.repeat(np.arange(n), own.astype(int)), [n + s]) for s, own in enumerate(counts)]
    evaluated(rows, splits, Shown(), steps=Screen(**settings))
    seen = {row[0] // p: row % p - 0.5 for row in Shown.rows if (row % 1 == 0.5).all()}
    return np.array([seen[s] for s in range(len(counts))], int)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("features", [20, 500])
@pytest.mark.parametrize(
    ("classes", "ranking"),
    [(0, "absolute"), (0, "signed"), (2, "absolute"), (2, "signed"), (3, "absolute")],
)
def test_the_features_are_those_that_scikit_learn_ranks_first(classes, ranking, features):
    rng = np.random.default_rng(0)
    x = 1e6 + rng.standard_normal((30, features)) * rng.uniform(0.1, 10, features)
    y = np.arange(30) % classes if classes else rng.standard_normal(30)
    counts = rng.multinomial(30, np.full(30, 1 / 30), 8)
    for own, columns in zip(
        counts, kept(x, y, classes, counts, keep=4, ranking=ranking), strict=True
    ):
        rows = np.repeat(np.arange(30), own)
        scores = (f_classif if classes > 2 else r_regression)(x[rows] - 1e6, y[rows])
        scores = scores[0] if classes > 2 else scores if ranking == "signed" else abs(scores)
        assert list(columns) == sorted(np.argsort(-scores)[:4])


@pytest.mark.slow
def test_ties_and_held_out_rows_do_not_depend_on_the_other_splits():
    rng = np.random.default_rng(1)
    x, y, counts = rng.integers(2, size=(16, 400)).astype(float), np.arange(16) % 2, 1 - np.eye(16)
    x[:, 7] = 0.1
    x[3] = 1e12
    together = kept(x, y, 2, counts, keep=5)
    assert (together == [kept(x, y, 2, own[None], keep=5)[0] for own in counts]).all()
    x[3] = 0
    assert (together[3] == kept(x, y, 2, counts, keep=5)[3]).all()


def test_three_classes_have_no_signed_ranking():
    study = Study({"use": "mixture", "classes": 3}, "lda", steps=[Screen(1, "signed")])
    with pytest.raises(InputError, match="no sign"):
        study.run()
