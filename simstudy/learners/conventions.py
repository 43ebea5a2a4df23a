"""What scikit-learn's conventions let us find out about an estimator, and do to it."""

import copy
import inspect
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import is_dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from simstudy.learners.survival_estimators import gives_risk, is_lifelines
from simstudy.metrics.base import Output

_METHODS: dict[Output, tuple[str, ...]] = {
    "prediction": ("predict",),
    "score": ("decision_function", "predict_proba"),
    "probability": ("predict_proba",),
}
_COUNT_OR_SHARE = (
    *("min_samples", "min_df", "min_frequency", "max_samples", "max_features", "max_df"),
    *("n_", "step", "validation_fraction"),
)
"""How the names begin of scikit-learn's parameters that read 1 as a count, and 1.0 as a share."""


def has_output(estimator: Any, output: Output) -> bool:
    """Of a class, this counts the methods that its instances may have only once fitted."""
    return any(hasattr(estimator, method) for method in _METHODS[output]) or gives_risk(estimator)


def fresh(estimator: Any) -> Any:
    """An unfitted copy."""
    if not hasattr(estimator, "get_params"):
        return copy.deepcopy(estimator)
    from sklearn.base import clone

    return clone(estimator)


def parameters(estimator: Any) -> dict[str, Any]:
    if hasattr(estimator, "get_params"):
        return estimator.get_params()
    names = inspect.signature(type(estimator)).parameters
    return {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}


def with_parameters(estimator: Any, changes: Mapping[str, Any]) -> Any:
    """An unfitted copy, with some parameters changed."""
    if hasattr(estimator, "set_params"):
        return fresh(estimator).set_params(**changes)
    if is_dataclass(estimator):
        return replace(estimator, **changes)  # type: ignore[type-var]
    return type(estimator)(**{**parameters(estimator), **changes})


def components(value: Any) -> Iterator[Any]:
    """Every estimator and splitter in a value, even in a search's grid, where `get_params` ends."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from components(item)
    elif inspect.isclass(value) or isinstance(value, str | bytes):
        return
    elif hasattr(value, "get_params"):
        yield value
        yield from components(value.get_params(deep=False))
    elif hasattr(value, "fit") or hasattr(value, "split"):
        yield value


def classes_in(estimator: Any) -> list[type]:
    """The classes of all its `components`, with their bases."""
    return [kind for part in components(estimator) for kind in type(part).__mro__]


@contextmanager
def global_seed(seed: int) -> Iterator[None]:
    """For code that draws from NumPy's global generator, as `mutual_info_classif` does."""
    before = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(before)  # noqa: NPY002


def is_xgboost(estimator: Any) -> bool:
    """Whether it is or holds one of XGBoost's, which take the classes 0 to K - 1, none absent."""
    return any(kind.__module__.startswith("xgboost.") for kind in classes_in(estimator))


def reads_columns(estimator: Any) -> bool:
    """Whether it picks columns or encodes categories, and so needs them as the user has them."""
    return any(k.__name__.endswith(("ColumnTransformer", "Encoder")) for k in classes_in(estimator))


def _input_tag(estimator: Any, name: str) -> bool:
    from sklearn.utils import get_tags

    try:
        return bool(getattr(get_tags(estimator).input_tags, name))
    except AttributeError:  # it has no tags
        return False


def takes_kernel(estimator: Any) -> bool:
    """Whether its columns are the training rows, as in a kernel or distance matrix."""
    return _input_tag(estimator, "pairwise")


def takes_missing(estimator: Any) -> bool:
    """By the tag `allow_nan`: a search's estimator's, or a pipeline's up to its first imputer."""
    if hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions"):
        return takes_missing(estimator.estimator)
    if not hasattr(estimator, "steps"):
        return _input_tag(estimator, "allow_nan")
    for step in (step for _, step in estimator.steps if hasattr(step, "fit")):
        if not takes_missing(step):
            return False
        if type(step).__name__.endswith("Imputer"):
            break
    return True


def is_continuous(owner: Any, name: str) -> bool:
    """Whether a parameter is known to mean the same by 1 and by 1.0, not a count and a share."""
    return is_scikit_learns(owner) and not name.startswith(_COUNT_OR_SHARE)


def is_scikit_learns(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("sklearn.")


def invalid_parameter(estimator: Any) -> str | None:
    """scikit-learn's objection to a parameter of one of its estimators, also inside another.

    `fit` validates the parameters before it looks at the data, so it is called without any.
    """
    for part in components(estimator):
        if is_scikit_learns(part) and hasattr(part, "fit") and len(list(components(part))) == 1:
            try:
                with warnings.catch_warnings(action="ignore"):
                    fresh(part).fit(None, None)
            except Exception as error:  # any other is about the data
                if type(error).__name__ == "InvalidParameterError":
                    return str(error)
    return None


def weight_argument(estimator: Any) -> str | None:
    """The argument of `fit` that carries row weights to the final estimator, if there is one."""
    from sklearn import get_config

    if is_lifelines(estimator):
        return "sample_weight"
    if steps := getattr(estimator, "steps", None):
        (name, last), resamples = steps[-1], any(hasattr(s, "fit_resample") for _, s in steps)
        if resamples or (inner := weight_argument(last)) is None:
            return None
        return inner if get_config()["enable_metadata_routing"] else f"{name}__{inner}"
    arguments = inspect.signature(estimator.fit).parameters
    own = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
    wrapped = [own.get("estimator"), own.get("regressor")]
    wrapped += [member[1] for member in own.get("estimators") or () if isinstance(member, tuple)]
    inside = {weight_argument(member) for member in wrapped if hasattr(member, "fit")}
    if "sample_weight" in arguments:
        return "sample_weight" if inside <= {"sample_weight"} else None
    passes_on = any(argument.kind is argument.VAR_KEYWORD for argument in arguments.values())
    return inside.pop() if passes_on and len(inside) == 1 else None


class Template(NamedTuple):
    """An unfitted estimator, and what is found out about it once for all its fits."""

    estimator: Any
    seed_keys: list[str]
    composite: bool  # it holds other estimators or splitters, or is not scikit-learn's own
    needs_consecutive_classes: bool

    @classmethod
    def of(cls, unfitted: Any) -> Self:
        estimator = fresh(unfitted)
        given = parameters(estimator).items()
        plain = is_scikit_learns(estimator) and not any(
            callable(value) or key in ("cv", "estimator") for key, value in given
        )
        return cls(
            estimator,
            [key for key, value in given if key.endswith("random_state") and value is None],
            not plain or len(list(components(estimator))) > 1,
            is_xgboost(estimator),
        )

    def seeded(self, seed: int) -> Any:
        """A new estimator, in which every `random_state` left at None is set."""
        model = copy.deepcopy(self.estimator)
        for key in self.seed_keys:
            if "__" in key:
                model.set_params(**{key: seed})
            else:
                object.__setattr__(model, key, seed)
        for part in list(components(model)) if self.composite else ():
            if getattr(part, "random_state", 0) is None:
                object.__setattr__(part, "random_state", seed)
        return model

    def fitting(self, seed: int) -> AbstractContextManager[None]:
        """The context in which a copy is fitted."""
        if self.composite:
            return global_seed(seed)
        from sklearn import config_context

        # `check` has validated the parameters; doing so again costs more than many fits.
        return config_context(skip_parameter_validation=True)
