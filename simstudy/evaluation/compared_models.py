"""The models that are compared, by name: each learner's own keys, or each one's predictions."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from simstudy.config.build import rival_label, separated
from simstudy.config.catalogue import is_spec
from simstudy.config.study_schema import Config, set_key
from simstudy.core.errors import InputError
from simstudy.evaluation.cohort import CohortSource
from simstudy.evaluation.recipes import heads, with_shared_steps
from simstudy.learners.survival_estimators import is_survival_estimator
from simstudy.tables.column import Column
from simstudy.tables.in_memory import as_pandas, is_frame

_OF_THE_LEARNER = ("learner", "step", "tune", "fit_params", "versus")
_OF_A_TUNING = ("tune_metric", "tune_rule")


def _by_name(versus: Any) -> dict[str, Any]:
    if not is_spec(versus):
        return {str(name): spec for name, spec in versus.items()}
    named: dict[str, Any] = {}
    for number, spec in enumerate(versus if isinstance(versus, list | tuple) else [versus], 1):
        label = rival_label(spec)
        named[f"{label} #{number}" if label in named else label] = spec
    return named


def _rivals(keys: Mapping[str, Any]) -> dict[str, Any]:
    """By name, with what `versus.SETTING` or, of several, `versus.NAME.SETTING` sets."""
    if not (rivals := _by_name(keys.get("versus", []))):
        raise InputError("versus names no learner. Give one, as in versus=logistic.")
    for key in (key for key in keys if key.startswith("versus.")):
        rest = key.removeprefix("versus.")
        owners = [name for name in rivals if rest.startswith(f"{name}.")]
        if not owners and len(rivals) > 1:
            raise InputError(f"Write versus.NAME.{rest}. The names are: {', '.join(rivals)}.")
        name = max(owners or rivals, key=len)
        own = {"versus": rivals[name]}
        set_key(own, f"versus.{rest.removeprefix(f'{name}.')}", keys[key])
        rivals[name] = own["versus"]
    return rivals


def keys_by_learner(keys: Mapping[str, Any]) -> tuple[str, Config, dict[str, Config]]:
    """The learner's name, if it was given one, and its keys; and each rival's keys, by name."""
    if "versus" not in heads(keys):
        if "test" in keys:
            raise InputError("test compares two learners. Add versus=LEARNER.")
        return "", dict(keys), {}
    name, own = "", {k: v for k, v in keys.items() if k.partition(".")[0] not in ("versus", "test")}
    if "learner" in keys and not is_spec(learner := keys["learner"]):
        if len(learner) != 1:
            raise InputError("learner takes one name and its model. Put the others in versus.")
        ((name, own["learner"]),) = learner.items()
    shared = {k: v for k, v in keys.items() if k.partition(".")[0] not in _OF_THE_LEARNER}
    rivals = {}
    for label, spec in _rivals(keys).items():
        learner, more = separated(spec)
        rivals[label] = with_shared_steps(shared | {"learner": learner} | more, own)
    untuned = [one for one in (own, *rivals.values()) if "tune" not in heads(one)]
    if len(untuned) <= len(rivals):  # the keys of a tuning are then meant for the others
        for one, key in product(untuned, _OF_A_TUNING):
            one.pop(key, None)
    return str(name), own, rivals


def _is_model(value: Any) -> bool:
    return hasattr(value, "predict") or is_survival_estimator(value) or callable(value)


def _columns_of(value: Any, source: CohortSource, key: str) -> list[Column]:
    """From a name, a name for each class, or values (n,) or (n, K)."""
    if is_frame(value):
        found = [source.column(cells, str(name)) for name, cells in as_pandas(value).items()]
    elif np.ndim(value) == 2:
        found = [source.column(v, f"{key} {place}") for place, v in enumerate(np.transpose(value))]
    elif _lists_columns(value, source):
        found = [source.column(name, key) for name in value]
    else:
        found = [source.column(value, key)]
    if not found:
        raise InputError(f"{key} names no column. Name one, or one for each class.")
    for column in found:
        if column.is_empty:
            raise InputError(f"Column {column.name!r} is empty, so it holds no predictions.")
    return found


def _lists_columns(value: Any, source: CohortSource) -> bool:
    """Whether it is a list of names, and not of a label for each row."""
    if not (isinstance(value, list | tuple) and all(isinstance(one, str) for one in value)):
        return False
    return len(value) != len(source.sheet.columns[0].rows)


def given_sources(keys: Mapping[str, Any], source: CohortSource) -> dict[str, Any]:
    """By name, the model or the columns of each model. The first is the one to validate."""
    if ("predictions" in keys) == ("model" in keys):
        raise InputError("Give either predictions=COLUMN or, in Python, model=FITTED.")
    if "model" in keys and not _is_model(keys["model"]):
        raise InputError(
            "model= takes a fitted model or a function, in Python. Put its predictions in a "
            "column, and name that with predictions=."
        )
    first, versus = keys.get("predictions", keys.get("model")), keys.get("versus", [])
    if isinstance(versus, Mapping):
        rivals: list[tuple[Any, Any]] = list(versus.items())
    else:
        numbers = (
            isinstance(versus, list | tuple)
            and np.size(versus[:1])
            and not (isinstance(versus[0], str) or _is_model(versus[0]) or np.ndim(versus[0]))
        )
        by_class = _lists_columns(first, source) and first[1:] and _lists_columns(versus, source)
        several = isinstance(versus, list | tuple) and not (numbers or (by_class and versus))
        rivals = [(None, one) for one in (versus if several else [versus])]
    if "test" in keys and not rivals:
        raise InputError("test compares two models. Add versus=COLUMN.")
    found: dict[str, Any] = {}
    for number, (name, value) in enumerate([(None, first), *rivals]):
        if _is_model(value):
            own = getattr(value, "label", None) or getattr(value, "__name__", type(value).__name__)
        else:
            value = _columns_of(value, source, "versus" if number else "predictions")
            own = ", ".join(column.name for column in value[:3]) + ", ..." * (len(value) > 3)
        name = str(own if name is None else name)
        found[f"{name} #{number + 1}" if name in found else name] = value
    return found
