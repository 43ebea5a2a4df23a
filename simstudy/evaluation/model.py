"""The model that an evaluation returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from simstudy.core.arrays import Array, Floats
from simstudy.core.errors import InputError, cause
from simstudy.evaluation.estimator_inputs import labels_of
from simstudy.evaluation.user_columns import OwnInputs, as_pandas
from simstudy.learners.fitted import Fitted
from simstudy.learners.trained import Trained
from simstudy.metrics.base import Output
from simstudy.tables import Encoder, Table

if TYPE_CHECKING:
    import pandas as pd

_CANNOT_PREDICT = "The model cannot predict these rows."


@dataclass(frozen=True, eq=False)
class Model:
    """Takes new rows as a DataFrame, an array or a file, with the columns that it was fitted to.

    `classes_` orders the probabilities; of two classes, the second is the positive one.
    """

    fitted: Fitted = field(repr=False)
    encoder: Encoder = field(repr=False)
    classes_: Array

    @classmethod
    def of(cls, fitted: Fitted, table: Table) -> Self:
        """From the fit to all of a table's rows."""
        return cls(fitted, table.encoder, labels_of(table))

    @property
    def estimator(self) -> Any:
        """The fitted scikit-learn estimator; None if there is none, or steps come before it."""
        return self.fitted.estimator

    def _shown(self, trained: Trained, rows: Any) -> Any:
        if isinstance(trained.inputs, OwnInputs):
            return trained.inputs.new_rows(rows, trained.trained_on)
        return self.encoder.encode(as_pandas(rows))

    def _output(self, rows: Any, output: Output) -> Floats:
        if not self.fitted.gives(output):
            raise InputError(
                f"This {self.fitted.learner.label} model gives no {output}. Use predict."
            )
        if trained := self.fitted.models.trained():
            shown = self._shown(trained, rows)
            try:
                values = trained.outputs(shown, output)[output]
            except (ValueError, TypeError, KeyError, IndexError) as error:
                raise InputError(f"{_CANNOT_PREDICT} {cause(error)}") from error
        else:
            x = self.encoder.encode(as_pandas(rows))
            self._refuse_gaps(x)
            values = self.fitted.output(x, output)
        if np.isnan(values).any():
            reasons = [note.text for note in self.fitted.models.notes() if note.failed]
            raise InputError(f"{_CANNOT_PREDICT} {''.join(reasons[-1:])}")
        return values

    def _refuse_gaps(self, x: Floats) -> None:
        steps = self.fitted.learner.preparation.values()
        if np.isnan(x).any() and not any(step.imputes for step in steps):
            row, column = np.argwhere(np.isnan(x))[0]
            name = [name for feature in self.encoder.features for name in feature.names][column]
            raise InputError(
                f"New row {row + 1} of {len(x)} has no {name!r}, and the model learnt from "
                "complete rows. Fill it in, or evaluate with step=impute."
            )

    def predict(self, rows: Any) -> Array:
        """Numbers, or labels as the table had them."""
        predicted = self._output(rows, "prediction")
        return self.classes_[predicted.astype(int)] if len(self.classes_) else predicted

    def predict_proba(self, rows: Any) -> Floats:
        """(m, K), in the order of `classes_`."""
        shares = self._output(rows, "probability")
        return np.column_stack([1 - shares, shares]) if shares.ndim == 1 else shares

    def decision_function(self, rows: Any) -> Floats:
        """Scores that are above 0 for the positive one of two classes, or (m, K) for more."""
        if len(self.classes_) <= 2:
            return self._output(rows, "score")
        trained = self.fitted.models.trained()
        if not (trained and hasattr(trained.estimator, "decision_function")):
            raise InputError("Scores need two classes. Use predict_proba.")
        scores = trained.estimator.decision_function(self._shown(trained, rows))
        by_class = scores.shape[1:] == (len(self.classes_),)
        return scores[:, np.argsort(trained.columns())] if by_class else scores

    def table(self, rows: Any) -> "pd.DataFrame":
        """The predictions, with each class's probability if the model gives it."""
        import pandas as pd

        columns = {"predicted": self.predict(rows)}
        if self.fitted.gives("probability"):
            names = (f"probability_{label}" for label in self.classes_)
            columns |= zip(names, self.predict_proba(rows).T, strict=True)
        return pd.DataFrame(columns)
