"""From plain data with `_target_` to the objects that it describes."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import partial
from typing import Any

import numpy as np

from simstudy.core.describe import ObjectSpec, describe
from simstudy.core.errors import InputError, cause
from simstudy.core.failures import CODE_ERRORS
from simstudy.core.imports import is_built_in, locate

WRAPPERS: dict[str, Callable[[Any], Any]] = {
    "_tuple_": tuple,
    "_items_": dict,
    "_float_": float,
    "_array_": np.array,
}
"""How a stored configuration holds the values that JSON lacks."""


def make(spec: ObjectSpec) -> Any:
    path, target = spec.target, locate(spec.target)
    positional = instantiate(list(spec.arguments))
    keywords = {name: instantiate(value) for name, value in spec.settings.items()}
    if spec.partial:
        return partial(target, *positional, **keywords) if positional or keywords else target
    try:
        return target(*positional, **keywords)
    except InputError:
        raise
    except CODE_ERRORS as error:
        raise InputError(f"Cannot make {path} ({cause(error)}). Check its arguments.") from error


def instantiate(value: Any) -> Any:
    """Hydra's `_target_`, `_args_` and `_partial_`, through the guarded import."""
    if isinstance(value, list):
        return [instantiate(item) for item in value]
    if not isinstance(value, Mapping):
        return value
    if "_opaque_" in value:
        raise InputError(f"A {value['_opaque_']} made in Python cannot be rebuilt from a file.")
    for key, unwrap in WRAPPERS.items():
        if key in value:
            return unwrap(instantiate(value[key]))
    if "_target_" in value:
        return make(ObjectSpec.parse(value))
    return {key: instantiate(item) for key, item in value.items()}


def with_defaults(spec: Mapping[str, Any]) -> dict[str, Any]:
    """A mapping with `_target_`, and the settings that it leaves to a built-in class."""
    if not is_built_in(target := str(spec.get("_target_"))) or not is_dataclass(locate(target)):
        return dict(spec)
    defaults = {f.name: f.default for f in fields(locate(target)) if f.default is not MISSING}
    return {"_target_": target, **describe(defaults), **spec}
