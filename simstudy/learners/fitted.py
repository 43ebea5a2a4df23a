"""One fitted model, with the methods that scikit-learn users expect."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Array, Floats
from simstudy.core.errors import InputError
from simstudy.learners.base import Learner, Models
from simstudy.learners.conventions import has_output
from simstudy.metrics.base import Output
from simstudy.targets import Target


def as_rows(x: ArrayLike) -> Floats:
    """(m, p), where a 1-D array is one feature."""
    rows = np.asarray(x, float)
    return rows[:, None] if rows.ndim == 1 else rows


@dataclass(frozen=True)
class Fitted:
    """`models` holds (1, 1, 1) models. Classes are coded 0, 1, ..."""

    models: Models
    learner: Learner
    target: Target

    @property
    def classes(self) -> int:
        return self.target.classes

    @property
    def estimator(self) -> Any:
        """The fitted scikit-learn estimator; None for a batched learner, or after steps."""
        trained = self.models.trained()
        return trained and trained.estimator

    def gives(self, output: Output) -> bool:
        if output == "prediction" or (output == "score" and self.target.horizon):
            return True
        return not self.target.is_number and (
            self.learner.gives(output) or has_output(self.estimator, output)
        )

    def output(self, x: ArrayLike, output: Output) -> Floats:
        if not self.gives(output):
            raise InputError(f"This {self.learner.label} model gives no {output}. Use predict.")
        return self.models.predict(as_rows(x)[None], None, output)[0, 0, 0]

    def predict(self, x: ArrayLike) -> Array:
        """Numbers, class codes, or risks of an event by the horizon."""
        return self.output(x, "prediction")

    __call__ = predict

    def predict_proba(self, x: ArrayLike) -> Floats:
        """(m, K) class probabilities, or those of no event and of one by the horizon."""
        shares = self.output(x, "probability")
        return np.column_stack([1 - shares, shares]) if shares.ndim == 1 else shares

    def decision_function(self, x: ArrayLike) -> Floats:
        """Scores that are positive for class 1."""
        if self.classes > 2:
            raise InputError("Scores need two classes. Use predict_proba.")
        return self.output(x, "score")
