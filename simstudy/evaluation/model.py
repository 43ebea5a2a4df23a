"""The model that an evaluation returns."""

import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self, get_args

import numpy as np

from simstudy.core.arrays import Array, Floats
from simstudy.core.errors import InputError, cause
from simstudy.evaluation.estimator_inputs import labels_of
from simstudy.evaluation.user_columns import OwnInputs
from simstudy.learners.base import Models
from simstudy.learners.fitted import Fitted
from simstudy.learners.trained import Rows, Trained
from simstudy.learners.weights import relative_weights
from simstudy.metrics.base import Output
from simstudy.tables import Encoder, Table
from simstudy.tables.in_memory import as_pandas
from simstudy.targets import Target

if TYPE_CHECKING:
    import pandas as pd

_CANNOT_PREDICT = "The model cannot predict these rows."


def _equivalent(fitted: Fitted, table: Table) -> Any:
    """A built-in learner's counterpart in scikit-learn, fitted to the table's encoded rows.

    None if it has none, or scikit-learn cannot fit it, as with features beyond single precision.
    """
    if fitted.learner.looped or fitted.target.horizon:
        return None
    if (estimator := fitted.learner.prototype(fitted.classes)) is None:
        return None
    from sklearn.exceptions import ConvergenceWarning

    x, y, weights = table.x, table.y.astype(int) if fitted.classes else table.y, None
    if table.weights is not None:
        weights = relative_weights(table.weights[None])[0]
        x, y, weights = (values[weights > 0] for values in (x, y, weights))
    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("error", ConvergenceWarning)
        try:
            return estimator.fit(x, y, sample_weight=weights)
        except (ConvergenceWarning, ValueError):
            return None


@dataclass(frozen=True, eq=False)
class Model:
    """Takes new rows as a DataFrame, an array or a file, with the columns that it was fitted to.

    `classes_` orders the probabilities; of two classes, the second is the positive one.
    `estimator` is the user's fitted estimator, or scikit-learn's equivalent of a built-in learner,
    or None. The model holds only what it needs to predict, so a saved copy can be passed on.
    """

    label: str
    kind: Target
    classes_: Array
    estimator: Any = field(repr=False)
    models: Models = field(repr=False)
    encoder: Encoder = field(repr=False)
    outputs: tuple[Output, ...] = field(repr=False)
    imputes: bool = field(repr=False)

    @classmethod
    def of(cls, fitted: Fitted, table: Table) -> Self:
        """From the fit to all of a table's rows. `fitted.learner` has the settings of that fit."""
        learner, estimator = fitted.learner, fitted.estimator
        # Linear models have coefficients to show, and importing scikit-learn takes a second.
        if estimator is None and (learner.memorises or table.weights is not None):
            estimator = _equivalent(fitted, table)
        return cls(
            label=learner.label,
            kind=table.kind,
            classes_=labels_of(table),
            estimator=estimator,
            models=fitted.models.for_prediction(),
            encoder=table.encoder,
            outputs=tuple(filter(fitted.gives, get_args(Output))),
            imputes=any(step.imputes for step in learner.preparation.values()),
        )

    def _shown(self, trained: Trained, rows: Any) -> Any:
        if isinstance(trained.inputs, OwnInputs):
            return trained.inputs.new_rows(rows, trained.trained_on)
        x = self.encoder.encode(as_pandas(rows))
        return trained.inputs.features(Rows(x, np.arange(len(x))), None)

    def _output(self, rows: Any, output: Output) -> Floats:
        if output not in self.outputs:
            raise InputError(f"This {self.label} model gives no {output}. Use predict.")
        if trained := self.models.trained():
            shown = self._shown(trained, rows)
            try:
                values = trained.outputs(shown, output)[output]
            except (ValueError, TypeError, KeyError, IndexError) as error:
                raise InputError(f"{_CANNOT_PREDICT} {cause(error)}") from error
        else:
            x = self.encoder.encode(as_pandas(rows))
            self._refuse_gaps(x)
            values = self.models.predict(x[None], None, output)[0, 0, 0]
        if np.isnan(values).any():
            reasons = [note.text for note in self.models.notes() if note.failed]
            raise InputError(f"{_CANNOT_PREDICT} {''.join(reasons[-1:])}")
        return values

    def _refuse_gaps(self, x: Floats) -> None:
        if np.isnan(x).any() and not self.imputes:
            row, column = np.argwhere(np.isnan(x))[0]
            name = [name for feature in self.encoder.features for name in feature.names][column]
            raise InputError(
                f"New row {row + 1} of {len(x)} has no {name!r}, and the model learnt from "
                "complete rows. Fill it in, or evaluate with step=impute."
            )

    def predict(self, rows: Any) -> Array:
        """Numbers, labels as the table had them, or risks of an event by `kind.horizon`."""
        predicted = self._output(rows, "prediction")
        return self.classes_[predicted.astype(int)] if len(self.classes_) else predicted

    def predict_proba(self, rows: Any) -> Floats:
        """(m, K), in the order of `classes_`; or of no event and of one by `kind.horizon`."""
        shares = self._output(rows, "probability")
        return np.column_stack([1 - shares, shares]) if shares.ndim == 1 else shares

    def decision_function(self, rows: Any) -> Floats:
        """Scores that are above 0 for the positive one of two classes, or (m, K) for more.

        For times to an event, risk scores: the higher, the earlier."""
        if len(self.classes_) <= 2:
            return self._output(rows, "score")
        trained = self.models.trained()
        if not (trained and hasattr(trained.estimator, "decision_function")):
            raise InputError("Scores need two classes. Use predict_proba.")
        scores = trained.estimator.decision_function(self._shown(trained, rows))
        by_class = scores.shape[1:] == (len(self.classes_),)
        return scores[:, np.argsort(trained.columns())] if by_class else scores

    def table(self, rows: Any) -> "pd.DataFrame":
        """The predictions, with each class's probability if the model gives it."""
        import pandas as pd

        columns = {"predicted": self.predict(rows)}
        if "probability" in self.outputs and not self.kind.horizon:
            names = (f"probability_{label}" for label in self.classes_)
            columns |= zip(names, self.predict_proba(rows).T, strict=True)
        return pd.DataFrame(columns)
