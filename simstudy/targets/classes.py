"""A target of two or more classes."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.targets.base import Target


@dataclass(frozen=True)
class Classes(Target):
    """Coded 0.0, 1.0, ... Of two, the second is the positive one, and the task is also binary."""

    name = "classification"
    noun = "a class"
    study_learner = "logistic"
    evaluate_learner = "auto_linear"
    proper_score = "brier"
    figures = ("roc", "precision_recall", "calibration", "decision_curve", "confusion")

    classes: int = 2

    @property
    def metrics(self) -> tuple[str, ...]:
        return ("zero_one", "auc", "brier") if self.classes == 2 else ("zero_one", "brier", "auc")

    def example(self, n: int) -> Floats:
        return np.arange(float(n)) % self.classes

    def decoded(self, y: Floats) -> Any:
        return y.astype(int)

    @property
    def strata(self) -> int:
        return self.classes

    def is_among(self, tasks: Collection[str]) -> bool:
        return super().is_among(tasks) or (self.classes == 2 and "binary" in tasks)
