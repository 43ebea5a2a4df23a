"""A single tree's exact true risk."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import ndtr
from sklearn.tree import DecisionTreeClassifier
from support import replayed, run

from simstudy import Study
from simstudy.distributions import Linear, Sine, TwoGaussians
from simstudy.learners import Forest, Tree
from simstudy.metrics import Absolute, Squared, ZeroOne


def test_a_stump_has_the_error_of_its_threshold():
    study = Study(TwoGaussians(1, 2, 0.3), Tree(1), "none", n=30)
    x, y = study.sample(0)[:2]
    stump = DecisionTreeClassifier(max_depth=1).fit(x, y)
    left = x[:, 0] <= stump.tree_.threshold[0]
    cut = (x[left].max() + x[~left].min()) / 2  # in double precision
    assert stump.predict([[-9], [9]]).tolist() == [0, 1]
    found = replayed(study)
    assert found["truth"] == pytest.approx(0.7 * ndtr(-1 - cut) + 0.3 * ndtr(cut - 1), rel=1e-13)
    assert found["truth_se"] == 0


def test_steps_under_the_sine_match_quadrature():
    study = Study(Sine(), Tree(), "none", n=3)
    x, y = study.sample(0)[:2]
    order = np.argsort(x[:, 0])
    cuts = [0, *(x[order, 0][1:] + x[order, 0][:-1]) / 2, 1]
    pieces = zip(cuts[:-1], cuts[1:], y[order], strict=True)
    risk = sum(quad(lambda x, v=v: (np.sin(2 * np.pi * x) - v) ** 2, a, b)[0] for a, b, v in pieces)
    assert replayed(study)["truth"] == pytest.approx(risk + 0.09, rel=1e-12)


@pytest.mark.parametrize(
    ("distribution", "learner", "metric"),
    [
        (TwoGaussians(correlation=0.5), Tree(), ZeroOne()),
        (Linear(correlation=0.5), Tree(), Squared()),
        (Linear(), Tree(), Absolute()),
        (TwoGaussians(), Forest(2), ZeroOne()),
    ],
)
def test_other_cases_take_a_test_sample(distribution, learner, metric):
    study = Study(distribution, learner, "none", metrics=metric, truth_samples=100)
    assert replayed(study)["truth_se"] > 0


def test_a_holdout_score_is_unbiased_for_the_exact_risk_of_its_tree():
    dataset = run("two_gaussians", Tree(), "holdout", 40, 2000, against="tested")
    assert not dataset["truth_se"].any()
    assert abs(dataset["bias"].item()) < 4 * dataset["bias_mcse"].item() < 0.016
