"""On every kind of target, a protocol either works, or is refused before any work."""

import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold
from sklearn.multiclass import OutputCodeClassifier
from support import assert_same_bits, run

from simstudy import InputError, protocols

SMALL = {"n": 40, "replicates": 2, "truth_samples": 200}
PENALTIES = {"penalty": [1, 100]}
TARGETS = {
    "number": ("linear", "ridge"),
    "two classes": ("two_gaussians", "logistic"),
    "three classes": ({"use": "mixture", "classes": 3}, "logistic"),
    "time": ("proportional_hazards", "cox"),
}
PAIRS = {"use": "leave_pair_out", "pairs": 8}
CHOOSERS = ["aic", "gcv", "oob", "last_block", PAIRS, protocols.Splitter(KFold(2))]


def nested(inner):
    return {"use": "nested", "k": 2, "inner": inner}


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("use", ["nested", "none"])
def test_an_inner_protocol_works_or_is_refused(target, use):
    for inner in CHOOSERS:
        protocol = nested(inner) if use == "nested" else {"use": use, "inner": inner}
        try:
            result = run(*TARGETS[target], protocol, tune=PENALTIES, **SMALL)
        except InputError:
            continue
        assert not result["status"].any(), inner


TIMES = "proportional_hazards", "auto_linear"


@pytest.mark.parametrize(
    ("parts", "tune", "cause"),
    [
        ((*TIMES, nested("aic")), {"learner": ["auto_linear", "fixed"]}, "time to an event.*kfold"),
        (("proportional_hazards", "fixed", nested("bic")), {"slope": [0, 1]}, "time to an event"),
        ((*TIMES, nested("gcv")), None, "time to an event"),
        (("two_gaussians", "kernel_ridge", nested("aic")), PENALTIES, "needs a probability"),
        (
            ("two_gaussians", OutputCodeClassifier(RidgeClassifier()), nested(PAIRS)),
            None,
            "a score",
        ),
        (("linear", "knn", nested("aic")), None, "degrees of freedom"),
        (("linear", "ridge", nested("oob")), None, "ensemble"),
        (("linear", "ridge", {"use": "tuned", "outer": "aic"}), PENALTIES, "inner=aic"),
    ],
)
def test_a_choice_that_cannot_be_made_is_refused_with_its_cause(parts, tune, cause):
    with pytest.raises(InputError, match=cause):
        run(*parts, tune=tune, **SMALL)


def test_pairs_choose_by_auc_whatever_the_metric():
    by_default, by_auc = (
        run(*TARGETS["two classes"], nested(PAIRS), tune=PENALTIES, tune_metric=metric, **SMALL)
        for metric in ("brier", "auc")
    )
    assert_same_bits(by_default, by_auc)
