"""Which metric chooses among candidates when `tune_metric` is not given."""

import json

import pytest
from support import assert_same_bits, run

from simstudy import InputError, Study

SMALL = {"protocols": "kfold", "replicates": 20, "truth_samples": 50}
CLASSES = {"distribution": "two_gaussians", "tune": {"penalty": [0.01, 1, 100]}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "chooser"),
    [
        (CLASSES, "brier"),
        (CLASSES | {"metrics": ["calibration_slope", "auc", "brier"]}, "auc"),
        (CLASSES | {"learner": "kernel_ridge"}, "zero_one"),  # it has no probabilities
        ({"tune": {"penalty": [0.1, 10]}}, "squared"),
        ({"tune": {"penalty": [0.1, 10]}, "metrics": "absolute"}, "absolute"),
    ],
)
def test_the_default_is_what_was_asked_for_or_a_proper_score(keys, chooser):
    result = run(**SMALL | keys)
    assert json.loads(result.attrs["config"])["tune_metric"] == chooser
    assert_same_bits(result, run(**SMALL | keys, tune_metric=chooser), ["estimate", "candidate"])


@pytest.mark.slow
def test_the_default_is_not_the_error_rate():
    by_errors = run(**SMALL | CLASSES, tune_metric="zero_one")
    assert (run(**SMALL | CLASSES)["candidate"] != by_errors["candidate"]).any()


@pytest.mark.slow
def test_a_stored_study_whose_cells_differ_chooses_alike(tmp_path):
    tuned = {"tune.penalty": [0.1, 10]}
    levels = {"a": tuned | {"learner": "logistic"}, "b": tuned | {"learner": "kernel_ridge"}}
    factors = {"kind": levels | {"c": {"learner": "lda"}}}
    result = run("two_gaussians", factors=factors, out=tmp_path, **SMALL)
    again = Study.named(tmp_path / "study.yaml")
    assert again.tune_metric == ["brier", "zero_one"]
    assert_same_bits(result, again.run(n_jobs=1))


def test_it_needs_a_grid():
    with pytest.raises(InputError, match="does nothing without tune"):
        run(tune_metric="absolute", **SMALL)
