"""What one estimator is shown, and how its answers become coded outputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints, ratio
from simstudy.learners.survival_estimators import gives_risk, survival_outputs
from simstudy.metrics.base import Output
from simstudy.metrics.hazard_law import log_hazard_of

_TINY_SHARE = 1e-6
_LOG_RANGE = 750  # from that share down to the least positive float


class Rows(NamedTuple):
    """Rows `chosen` (m,) of `among` (n, p) and, in a table, their `places` (m,) in its source."""

    among: Floats
    chosen: Ints
    places: Ints | None = None

    @property
    def x(self) -> Floats:
        return self.among[self.chosen]


@dataclass(frozen=True, eq=False)
class Inputs:
    """Shows an estimator encoded rows and class codes, unless there are `labels` for the codes.

    `by_row` holds those arguments of `fit` that have an entry for each row of the table. With
    `kept`, only those of the encoded columns are shown.
    """

    labels: Array | None = None
    by_row: Mapping[str, Any] = field(default_factory=dict)
    kept: Ints | None = None

    def features(self, rows: Rows, trained_on: Ints | None) -> Any:
        """`trained_on` are the places of the training rows, which a kernel matrix needs."""
        return rows.x if self.kept is None else rows.x[:, self.kept]

    def target(self, y: Array, shown: Any) -> Any:
        return y

    @property
    def needs_training_places(self) -> bool:
        return False

    def without_rows(self) -> Self:
        """With only what it takes to show an estimator new rows."""
        return replace(self, by_row={})

    def arguments(self, rows: Rows) -> dict[str, Any]:
        if self.by_row and rows.places is None:
            raise ValueError("fit_params with an entry for each row need the table's own rows")
        return {name: take(values, rows.places) for name, values in self.by_row.items()}


def take(values: Any, places: Ints | None, axis: int = 0) -> Any:
    """As scikit-learn's cross-validation indexes arrays, frames, lists and sparse matrices."""
    from sklearn.utils import _safe_indexing  # public, in spite of its name

    return _safe_indexing(values, places, axis=axis)


class OneClass:
    """What a classifier can learn from one class; most refuse to."""

    def __init__(self, label: Array) -> None:
        self.classes_ = label

    def predict(self, x: Any) -> Array:
        return np.repeat(self.classes_, count_rows(x))

    def predict_proba(self, x: Any) -> Floats:
        return np.ones((count_rows(x), 1))


def count_rows(values: Any) -> int:
    return values.shape[0] if hasattr(values, "shape") else len(values)


def ordered_scores(shares: Floats) -> Floats:
    """2p - 1, except that probabilities which would round to -1 are spread by their logarithms."""
    tiny = (shares > 0) & (shares < _TINY_SHARE)
    depth = np.log(np.where(tiny, shares, _TINY_SHARE) / _TINY_SHARE) / _LOG_RANGE
    return 2 * np.where(tiny, _TINY_SHARE * (1 + depth), shares) - 1


def call(model: Any, method: str, x: Any, *y: Any, **arguments: Any) -> Any:
    """With `check_input=False` for scikit-learn's trees, whose checks slow a small fit."""
    is_tree = type(model).__module__.startswith("sklearn.tree.")
    plain = type(x) is np.ndarray and x.dtype == float and x.ndim == 2
    if is_tree and plain and np.abs(x).max() < 1e38:
        x, arguments = np.ascontiguousarray(x, np.float32), arguments | {"check_input": False}
    return getattr(model, method)(x, *y, **arguments)


@dataclass(frozen=True, eq=False)
class Trained:
    """A fitted estimator. It knows the class with code `codes[i]` as `labels[i]`.

    For a numeric target, `classes` is 0 and both are empty.
    """

    estimator: Any
    classes: int
    labels: Array
    codes: Ints
    inputs: Inputs
    trained_on: Ints | None  # the places of its training rows, if they are a table's

    def without_rows(self) -> Self:
        places = self.trained_on if self.inputs.needs_training_places else None
        return replace(self, inputs=self.inputs.without_rows(), trained_on=places)

    def shown(self, rows: Rows) -> Any:
        """These rows, in the form in which the estimator takes them."""
        return self.inputs.features(rows, self.trained_on)

    def _coded(self, labels: Any) -> Ints:
        matches = self.labels[:, None] == np.ravel(labels)
        if not matches.any(0).all():
            known = ", ".join(map(repr, self.labels[:10].tolist()))
            raise ValueError(f"predict must return the classes that fit was given: {known}")
        return self.codes @ matches

    def columns(self) -> Ints:
        """The codes of the classes, in the estimator's own order."""
        own = getattr(self.estimator, "classes_", None)
        return self.codes[np.argsort(self.labels)] if own is None else self._coded(own)

    def _from_shares(self, shares: Floats, output: Output) -> Floats:
        """Probabilities or scores, from the shares (m, K) of the classes."""
        if self.classes > 2:
            return shares
        return ordered_scores(shares[:, 1]) if output == "score" else shares[:, 1]

    def outputs(self, x: Any, output: Output) -> dict[Output, Floats]:
        """That output at rows x, with any other that the same call gives."""
        model, rows = self.estimator, count_rows(x)
        if output == "prediction":
            predicted = np.asarray(call(model, "predict", x)).reshape(rows)
            coded = self._coded(predicted) if self.classes else predicted
            return {output: np.asarray(coded, float)}
        decides = hasattr(model, "decision_function")
        if output == "score" and decides:
            scores = np.asarray(model.decision_function(x), float).reshape(rows)
            return {output: self.in_coded_order(scores)}
        shares = np.zeros((rows, self.classes))
        shares[:, self.columns()] = call(model, "predict_proba", x)
        found: dict[Output, Floats] = {"probability": self._from_shares(shares, "probability")}
        if self.classes == 2 and not decides:
            found["score"] = self._from_shares(shares, "score")
        return found

    def last_step(self) -> tuple[Any, Any]:
        """A pipeline's other steps, or None, and the estimator that ends it or won a search."""
        model = getattr(self.estimator, "best_estimator_", self.estimator)
        if not hasattr(model, "named_steps"):
            return None, model
        return model[:-1] if len(model) > 1 else None, model[-1]

    def in_coded_order(self, scores: Floats) -> Floats:
        """A classifier's scores (m, 1 or K) as those of class 1, or of the classes 0, 1, ..."""
        if self.classes == 2:
            return scores if self.columns()[-1] == 1 else -scores
        return scores[:, np.argsort(self.columns())]

    def linear_predictor(self, x: Floats) -> Floats | None:
        """As `Models.linear_predictor`, for an estimator that has `coef_`."""
        if not hasattr(self.last_step()[1], "coef_"):
            return None
        method = "decision_function" if self.classes else "predict"
        shown = self.shown(Rows(x, np.arange(len(x))))
        scores = np.asarray(getattr(self.estimator, method)(shown), float).reshape(len(x), -1)
        return self.in_coded_order(scores) if self.classes else scores

    def out_of_bag(self, x: Any, output: Output) -> Floats:
        """At the training rows x of a scikit-learn forest or bagging, from its own members."""
        ensemble, classes, rows = self.estimator, self.classes, count_rows(x)
        if isinstance(ensemble, OneClass):
            return self.outputs(x, output)[output]
        x = x.tocsr() if hasattr(x, "tocsr") else np.asarray(x)
        members, codes = ensemble.estimators_, self.columns() if classes else self.codes
        features = getattr(ensemble, "estimators_features_", [slice(None)] * len(members))
        total, votes = np.zeros((rows, classes or 1)), np.zeros((rows, 1))
        bags = ensemble.estimators_samples_
        for member, bag, columns in zip(members, bags, features, strict=True):
            unseen = np.flatnonzero(np.bincount(bag, minlength=rows) == 0)
            if not len(unseen):
                continue
            points = x[unseen][:, columns]
            votes[unseen] += 1
            if not classes:
                total[unseen, 0] += member.predict(points)
            elif hasattr(member, "predict_proba"):  # a member's classes index the ensemble's
                known = codes[member.classes_.astype(int)]
                total[np.ix_(unseen, known)] += member.predict_proba(points)
            else:
                total[unseen, codes[member.predict(points).astype(int)]] += 1
        means = ratio(total, votes)
        if not classes:
            return means[:, 0]
        if output == "prediction":  # a tie goes to the ensemble's first class; NaN stays NaN
            return codes[means[:, codes].argmax(1)] + 0 * means[:, 0]
        return self._from_shares(means, output)


@dataclass(frozen=True, eq=False)
class TrainedOnTimes(Trained):
    """A fitted model of times to an event."""

    horizon: float

    def outputs(self, x: Any, output: Output) -> dict[Output, Floats]:
        return survival_outputs(self.estimator, x, self.horizon, output)

    def linear_predictor(self, x: Floats) -> Floats | None:
        last = self.last_step()[1]
        if not (gives_risk(last) and (hasattr(last, "coef_") or hasattr(last, "params_"))):
            return None
        shown = self.shown(Rows(x, np.arange(len(x))))
        return log_hazard_of(self.outputs(shown, "probability")["probability"])[:, None]
