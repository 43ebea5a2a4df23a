"""A numeric target."""

from dataclasses import dataclass

from simstudy.targets.base import Target


@dataclass(frozen=True)
class Numbers(Target):
    """Any real number. A model predicts its mean."""

    name = "regression"
    noun = "a number"
    study_learner = "ridge"
    evaluate_learner = "auto_linear"
    proper_score = "squared"
    is_number = True
    figures = ("predictions", "residuals")
