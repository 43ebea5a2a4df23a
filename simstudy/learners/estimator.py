"""The learner for anything with `fit` and `predict`."""

import inspect
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from simstudy.core.errors import InputError
from simstudy.core.imports import locate
from simstudy.core.settings import setting
from simstudy.data.sample import Problem
from simstudy.learners import conventions
from simstudy.learners.adapter import Adapter
from simstudy.learners.base import Learner
from simstudy.learners.survival_estimators import is_lifelines, is_survival_estimator
from simstudy.learners.twins import twin_of
from simstudy.metrics.base import Output

_LIMITS = ("max_depth", "max_leaf_nodes", "max_leaves")
"""For these, LightGBM and XGBoost read 0 or less as no limit."""
_MORE_IS_FLEXIBLE = (*_LIMITS, "C", "degree", "num_leaves", "n_estimators", "n_components")
_MORE_IS_SIMPLE = ("alpha", "ccp_alpha", "min_samples_leaf", "min_samples_split", "n_neighbors")
_FLEXIBILITY = dict.fromkeys(_MORE_IS_FLEXIBLE, 1) | dict.fromkeys(_MORE_IS_SIMPLE, -1)
"""The parameters that mean the same throughout scikit-learn and its relatives."""


def _instance(value: Any) -> Any:
    estimator = locate(value)
    if inspect.isclass(estimator):
        estimator = estimator()
    # The class has those methods too that appear only once an instance is fitted.
    predicts = hasattr(estimator, "predict") or hasattr(type(estimator), "predict")
    if not ((hasattr(estimator, "fit") and predicts) or is_lifelines(estimator)):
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

    For times to an event, any model of scikit-survival, or any regression model of lifelines.
    Its settings are the estimator's own parameters. `fit_params` go to every call of `fit`.
    """

    full_name = "an estimator"
    text = "It has scikit-learn's interface [@pedregosa2011]."

    estimator: Any = setting(None, _instance)
    fit_params: Mapping[str, Any] | None = setting(None, _arguments)

    @property
    def label(self) -> str:
        return type(self.estimator).__name__

    @property
    def bagged(self) -> bool:  # type: ignore[override]
        own = type(self.estimator).__module__.startswith("sklearn.ensemble.")
        return own and "oob_score" in self.settings() and bool(self.settings()["bootstrap"])

    @property
    def flexibility(self) -> Mapping[str, int]:  # type: ignore[override]
        signs = {key: _FLEXIBILITY.get(key.rpartition("__")[2], 0) for key in self.settings()}
        return signs | {key.replace("__", "."): sign for key, sign in signs.items()}

    def settings(self) -> dict[str, Any]:
        return conventions.parameters(self.estimator)

    def updated(self, changes: Mapping[str, Any]) -> Self:
        changes = {key.replace(".", "__"): value for key, value in changes.items()}
        known = self.settings()
        further = {k: v for k, v in changes.items() if k not in known and self._takes_any(k)}
        return Adapter.updated(self._with(further) if further else self, changes)

    def _owner(self, key: str) -> tuple[Any, str]:
        """The estimator that a setting's key reaches, and the setting's name there."""
        path, _, name = key.replace(".", "__").rpartition("__")
        return self.settings().get(path) if path else self.estimator, name

    def _takes_any(self, key: str) -> bool:
        """Whether the estimator that `key` reaches takes further keywords, as LightGBM's do."""
        owner = self._owner(key)[0]
        if not hasattr(owner, "set_params"):
            return False
        arguments = inspect.signature(type(owner)).parameters.values()
        return any(argument.kind is argument.VAR_KEYWORD for argument in arguments)

    def _with(self, changes: dict[str, Any]) -> Self:
        return replace(self, estimator=conventions.with_parameters(self.estimator, changes))

    def gives(self, output: Output) -> bool:
        return output == "prediction" or conventions.has_output(self.estimator, output)

    def can_average(self, key: str, values: Sequence[Any]) -> bool:
        sizes = self.sizes(key, values)
        return sizes is not None and all(map(math.isfinite, sizes))

    def sizes(self, key: str, values: Sequence[float | None]) -> list[float] | None:
        """A setting's values on one scale, where no limit is infinite; None if they have none."""
        owner, name = self._owner(key)
        if None in values and conventions.is_xgboost(owner):
            return None  # there None is a default, such as a depth of 6
        sizes = [math.inf if v is None or (name in _LIMITS and v <= 0) else v for v in values]
        finite = [size for size in sizes if math.isfinite(size)]
        continuous = conventions.is_continuous(owner, name)
        return sizes if not finite or continuous or super().can_average(key, finite) else None

    def check(self, problem: Problem) -> None:
        target, of_times = problem.target, is_survival_estimator(self.estimator)
        if of_times and not target.horizon:
            raise InputError(
                f"{self.label} predicts a time to an event, and the task is {target.name}. Give "
                "event=, or a structured y."
            )
        if of_times or not hasattr(self.estimator, "__sklearn_tags__"):
            return
        from sklearn.base import is_classifier, is_regressor

        remedy = "an estimator of the other kind"
        if target.horizon:
            remedy = "learner=cox, or a model of scikit-survival or lifelines"
        for kind, is_one, suits in (
            ("regressor", is_regressor, target.is_number),
            ("classifier", is_classifier, target.classes),
        ):
            if is_one(self.estimator) and not suits:
                raise InputError(
                    f"{self.label} is a {kind}, and the task is {target.name}. Use {remedy}."
                )
        if self._objection:
            raise InputError(self._objection)

    @cached_property
    def _objection(self) -> str | None:
        return conventions.invalid_parameter(self.estimator)


def find_twin(learner: Learner) -> Learner | None:
    """The built-in learner of a scikit-learn estimator's own method."""
    own = isinstance(learner, Estimator) and conventions.is_scikit_learns(learner.estimator)
    return twin_of(learner.label, learner.settings()) if own else None


def batched_twin(learner: Learner) -> str | None:
    """The call that makes that learner."""
    if not (twin := find_twin(learner)):
        return None
    defaults = type(twin)().settings()
    changed = (f"{k}={v!r}" for k, v in twin.settings().items() if v != defaults[k])
    return f"{type(twin).__name__}({', '.join(changed)})"
