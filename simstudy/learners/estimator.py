"""The learner for anything with `fit` and `predict`."""

import inspect
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, Self

from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError
from simstudy.core.imports import locate
from simstudy.core.sample import Problem
from simstudy.core.settings import setting
from simstudy.learners.adapter import Adapter
from simstudy.learners.base import Learner
from simstudy.learners.conventions import fresh, has_output, is_continuous, parameters
from simstudy.metrics.base import Output

_FLEXIBILITY = dict.fromkeys(
    ("C", "degree", "max_depth", "max_leaf_nodes", "num_leaves", "n_estimators", "n_components"), 1
) | dict.fromkeys(
    ("alpha", "ccp_alpha", "min_samples_leaf", "min_samples_split", "n_neighbors"), -1
)
"""The parameters that mean the same throughout scikit-learn and its relatives."""


def _instance(value: Any) -> Any:
    estimator = locate(value)
    if inspect.isclass(estimator):
        estimator = estimator()
    # The class has those methods too that appear only once an instance is fitted.
    predicts = hasattr(estimator, "predict") or hasattr(type(estimator), "predict")
    if not (hasattr(estimator, "fit") and predicts):
        raise ValueError("an object with fit and predict, or the dotted path of such a class")
    return estimator


def _arguments(value: Any) -> dict[str, Any] | None:
    named = isinstance(value, Mapping) and all(isinstance(name, str) for name in value)
    if not (value is None or named):
        raise ValueError("a mapping from the names of fit's arguments to their values")
    return dict(value) if value else None


@dataclass(frozen=True)
class Estimator(Adapter):
    """Any scikit-learn estimator or pipeline, or any object with `fit(X, y)` and `predict(X)`.

    Its settings are the estimator's own parameters. `fit_params` go to every call of `fit`.
    """

    estimator: Any = setting(None, _instance)
    fit_params: Mapping[str, Any] | None = setting(None, _arguments)

    @property
    def fit_arguments(self) -> Mapping[str, Any]:
        return self.fit_params or {}

    def fit_weights(self, weights: Floats) -> Floats:
        return weights

    @property
    def label(self) -> str:
        return type(self.estimator).__name__

    def prototype(self, classes: int) -> Any:
        return self.estimator

    @property
    def bagged(self) -> bool:  # type: ignore[override]
        own = type(self.estimator).__module__.startswith("sklearn.ensemble.")
        return own and "oob_score" in self.settings() and bool(self.settings()["bootstrap"])

    @property
    def flexibility(self) -> Mapping[str, int]:  # type: ignore[override]
        signs = {key: _FLEXIBILITY.get(key.rpartition("__")[2], 0) for key in self.settings()}
        return signs | {key.replace("__", "."): sign for key, sign in signs.items()}

    def settings(self) -> dict[str, Any]:
        return parameters(self.estimator)

    def updated(self, changes: Mapping[str, Any]) -> Self:
        changes = {key.replace(".", "__"): value for key, value in changes.items()}
        known = self.settings()
        further = {k: v for k, v in changes.items() if k not in known and self._takes_any(k)}
        return Adapter.updated(self._with(further) if further else self, changes)

    def _takes_any(self, key: str) -> bool:
        """Whether the estimator that `key` reaches takes further keywords, as LightGBM's do."""
        path = key.rpartition("__")[0]
        owner = self.settings().get(path) if path else self.estimator
        if not hasattr(owner, "set_params"):
            return False
        arguments = inspect.signature(type(owner)).parameters.values()
        return any(argument.kind is argument.VAR_KEYWORD for argument in arguments)

    def _with(self, changes: dict[str, Any]) -> Self:
        if hasattr(self.estimator, "set_params"):
            return replace(self, estimator=fresh(self.estimator).set_params(**changes))
        if is_dataclass(self.estimator):
            return replace(self, estimator=replace(self.estimator, **changes))  # type: ignore[type-var]
        return replace(self, estimator=type(self.estimator)(**self.settings() | changes))

    def gives(self, output: Output) -> bool:
        return output == "prediction" or has_output(self.estimator, output)

    def can_average(self, key: str, values: Sequence[Any]) -> bool:
        path, _, name = key.replace(".", "__").rpartition("__")
        owner = self.settings().get(path) if path else self.estimator
        finite = all(map(math.isfinite, values))
        return finite and (is_continuous(owner, name) or super().can_average(key, values))

    def check(self, problem: Problem) -> None:
        if not hasattr(self.estimator, "__sklearn_tags__"):
            return
        from sklearn.base import BaseEstimator, is_classifier, is_regressor

        if (is_regressor if problem.classes else is_classifier)(self.estimator):
            raise InputError(
                f"{self.label} is a {'regressor' if problem.classes else 'classifier'}, and the "
                f"task is {problem.task}. Use an estimator of the other kind."
            )
        for part in (self.estimator, *self.settings().values()):
            if isinstance(part, BaseEstimator) and hasattr(part, "_parameter_constraints"):
                try:
                    part._validate_params()
                except ValueError as error:
                    raise InputError(str(error)) from None


def find_twin(learner: Learner) -> Learner | None:
    """The built-in learner of a scikit-learn estimator's own method."""
    from simstudy import learners

    if not isinstance(learner, Estimator):
        return None
    if not type(learner.estimator).__module__.startswith("sklearn."):
        return None
    for name in learners.__all__:
        if issubclass(kind := getattr(learners, name), Learner):
            with suppress(InputError):  # a setting that only scikit-learn takes
                if twin := kind.twin_of(learner.label, learner.settings()):
                    return twin
    return None


def batched_twin(learner: Learner) -> str | None:
    """The call that makes that learner."""
    if not (twin := find_twin(learner)):
        return None
    defaults = type(twin)().settings()
    changed = (f"{k}={v!r}" for k, v in twin.settings().items() if v != defaults[k])
    return f"{type(twin).__name__}({', '.join(changed)})"
