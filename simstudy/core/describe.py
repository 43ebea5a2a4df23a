"""From parts back to plain data, and the fingerprints that tell one series from another."""

import inspect
import json
import math
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from simstudy.core.errors import InputError, without_paths
from simstudy.core.functions import defaults_of
from simstudy.core.imports import is_built_in
from simstudy.core.redaction import HIDDEN, is_secret, without_secrets
from simstudy.core.settings import Part
from simstudy.core.sources import (
    LIBRARIES,
    code_digest,
    digest,
    is_users,
    package_of,
    state_digest,
)

Plain: TypeAlias = "bool | int | float | str | Sequence[Plain] | Mapping[str, Plain] | None"
"""What JSON and YAML can hold."""

DIGESTS = ("_code_", "_state_", "_contents_")
"""The remarks that stand for a user's code and data."""

_CALL = ("_target_", "_args_", "_partial_")


def is_remark(key: Any) -> bool:
    """Whether it is a note about an object, such as `_code_`, and no argument."""
    return bool(re.fullmatch(r"_[a-z]+_", str(key))) and key not in _CALL


@dataclass(frozen=True)
class ObjectSpec:
    """A mapping with `_target_`, parsed. The settings may hold further descriptions."""

    target: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    arguments: Sequence[Any] = ()  # the positional ones
    partial: bool | None = None  # whether the target is passed on uncalled; None if not said
    remarks: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(cls, spec: Mapping[str, Any]) -> Self:
        if not isinstance(arguments := spec.get("_args_", ()), list | tuple):
            raise InputError(f"_args_ must be a list, not {arguments!r}.")
        remarks = {key: value for key, value in spec.items() if is_remark(key)}
        settings = {key: value for key, value in spec.items() if key not in (*_CALL, *remarks)}
        return cls(spec["_target_"], settings, arguments, spec.get("_partial_"), remarks)

    def plain(self) -> dict[str, Plain]:
        """The inverse of `parse`."""
        found: dict[str, Plain] = {"_target_": self.target, **self.settings, **self.remarks}
        if self.arguments:
            found["_args_"] = list(self.arguments)
        if self.partial:
            found["_partial_"] = True
        return found


def specs_in(plain: Plain) -> Iterator[ObjectSpec]:
    """Every object that a configuration describes, at any depth."""
    if isinstance(plain, Mapping):
        if isinstance(plain.get("_target_"), str):
            yield ObjectSpec.parse(plain)
        plain = list(plain.values())
    if isinstance(plain, list):
        for item in plain:
            yield from specs_in(item)


def map_leaves(change: Callable[[Any], Any], nested: Any) -> Any:
    """A copy of nested dictionaries and lists, with `change` applied to all else that they hold."""
    if isinstance(nested, dict):
        return {key: map_leaves(change, item) for key, item in nested.items()}
    if isinstance(nested, list):
        return [map_leaves(change, item) for item in nested]
    return change(nested)


def path_of(named: Any) -> str:
    """The shortest dotted path, which is the public one and outlives a move between modules."""
    steps = (getattr(named, "__module__", None) or "numpy").split(".")
    name = getattr(named, "__qualname__", named.__name__)
    for depth in range(1, len(steps)):
        if vars(sys.modules.get(package := ".".join(steps[:depth]), object)).get(name) is named:
            return f"{package}.{name}"
    return f"{'.'.join(steps)}.{name}"


def _has_own_path(named: Any) -> bool:
    """Unlike a lambda, a closure or a bound method, which may share theirs with others."""
    package, *steps = path_of(named).split(".")
    found = reduce(lambda owner, step: getattr(owner, step, None), steps, sys.modules.get(package))
    return bool(found == named)


def _is_fitted(estimator: Any) -> bool:
    """By scikit-learn's convention."""
    return any(name[-1] == "_" and name[0] != "_" for name in getattr(estimator, "__dict__", ()))


def _keeps_fit_when_cloned(estimator: Any) -> bool:
    """As a FrozenEstimator does."""
    clone = getattr(type(estimator), "__sklearn_clone__", None)
    if clone is None or clone.__module__ == "sklearn.base":
        return False
    copy = clone(estimator)
    return copy is estimator or _is_fitted(copy)


def _same(one: Any, other: Any) -> bool:
    """To an estimator, 1 and 1.0 may be one feature and all of them."""
    other = other.item() if isinstance(other, np.generic) else other
    return type(one) is type(other) and repr(one) == repr(other)


def _masked(value: Any, secrets: dict[str, str]) -> Any:
    """A secret setting's value, with its text and long numbers moved to `secrets`."""
    if isinstance(value, list | tuple):
        return [_masked(item, secrets) for item in value]
    if isinstance(value, dict):
        return {
            k: v if k in ("label", "_target_") else _masked(v, secrets) for k, v in value.items()
        }
    is_text = isinstance(value, str | bytes) and value and not str(value).startswith("${oc.env:")
    if is_text or (type(value) is int and value > 999):  # `low_pass=5` is no secret
        return secrets.setdefault(str(value), HIDDEN)
    return value


@dataclass(frozen=True)
class Describer:
    """Turns objects into the plain data of a stored configuration."""

    secrets: dict[str, str] = field(default_factory=dict)  # gains each value that is hidden
    terse: bool = False  # for keys: without defaults and versions, so that an upgrade changes none
    tuples: bool = False  # whether tuples differ from lists, as they may to foreign code
    cloned: bool = True  # whether an estimator here loses its fit before it is used

    def describe(self, value: Any) -> Any:
        """Plain data from which `build` makes the value again, given the code that it names."""
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, float) and not math.isfinite(value):
            return {"_float_": repr(value)}
        if isinstance(value, bool | int | float | str | None):
            return value
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, np.ndarray) and value.size <= 1000:
            return {"_array_": self._foreign(value.tolist())}
        if isinstance(value, list | tuple | range):
            items = [self.describe(item) for item in value]
            return {"_tuple_": items} if self.tuples and isinstance(value, tuple) else items
        if isinstance(value, Mapping):
            return self._mapping(value)
        if isinstance(value, partial):
            positional = {"_args_": list(value.args)} if value.args else {}
            bound = self._foreign(value.keywords | positional, cloned=False)
            return self._foreign(value.func) | bound
        if inspect.isclass(value) or inspect.isroutine(value) or isinstance(value, np.ufunc):
            return replace(self._reference(value), partial=True).plain()
        if isinstance(value, Part):
            return self._part(value).plain()
        return self._object(value)

    def _foreign(self, value: Any, *, cloned: bool = True) -> Any:
        return replace(self, tuples=True, cloned=self.cloned and cloned).describe(value)

    def _mapping(self, value: Mapping[Any, Any]) -> dict[str, Plain]:
        if not all(isinstance(key, str) for key in value):
            return {"_items_": self._foreign([list(item) for item in value.items()])}
        return {
            key: self.describe(_masked(item, self.secrets) if is_secret(key) else item)
            for key, item in value.items()
        }

    def _reference(self, named: Any) -> ObjectSpec:
        """A class or function: the user's by its code, and an installed one by its version."""
        remarks, package = dict[str, Any](), package_of(named)
        if is_users(named):
            remarks["_code_"] = code_digest(getattr(named, "__func__", named))
            if inspect.isfunction(named) and not self.terse:
                simple = bool | int | float | str | None
                own = {k: v for k, v in defaults_of(named).items() if isinstance(v, simple)}
                remarks |= {"_defaults_": self.describe(own)} if own else {}
        elif package != "simstudy" and not self.terse:
            version = getattr(sys.modules.get(package), "__version__", None)
            remarks |= {"_version_": str(version)} if version else {}
        if package != "simstudy" and not _has_own_path(named):
            remarks["_state_"] = state_digest(getattr(named, "__self__", None))
        return ObjectSpec(path_of(named), remarks=remarks)

    def _part(self, part: Part) -> ObjectSpec:
        own, strict = replace(self, tuples=False, cloned=True), replace(self, tuples=True)
        settings = {}
        part = part.resolved()
        for spec in fields(part):
            value = getattr(part, spec.name)
            if not (self.terse and strict.describe(value) == strict.describe(spec.default)):
                settings[spec.name] = value
        reference = self._reference(type(part))
        remarks = {**reference.remarks}
        if contents := part.contents():
            remarks["_contents_"] = contents
        return replace(reference, settings=own.describe(settings), remarks=remarks)

    def _object(self, value: Any) -> dict[str, Plain]:
        cls = type(value)
        if hasattr(value, "get_params"):
            if _keeps_fit_when_cloned(value) or (not self.cloned and _is_fitted(value)):
                state = state_digest(value)
                return {"_target_": path_of(cls), "_opaque_": cls.__name__, "_state_": state}
            return self._estimator(value).plain()
        is_known = package_of(cls) in LIBRARIES
        if (is_known and not hasattr(value, "split")) or not hasattr(value, "__dict__"):
            return {"_opaque_": cls.__name__, "_state_": state_digest(value)}
        rest = vars(value) | getattr(value, "cvargs", {})
        given = {name: rest.pop(name) for name in inspect.signature(cls).parameters if name in rest}
        plain = replace(self._reference(cls), settings=self._foreign(given, cloned=False)).plain()
        return plain | ({"_state_": state_digest(rest)} if rest and not is_known else {})

    def _estimator(self, estimator: Any) -> ObjectSpec:
        """An installed one goes without its defaults, which change from version to version."""
        cls, settings = type(estimator), estimator.get_params(deep=False)
        defaults = {} if is_users(cls) else defaults_of(cls)
        given = {k: v for k, v in settings.items() if not (k in defaults and _same(defaults[k], v))}
        return replace(self._reference(cls), settings=self._foreign(given))


def describe(value: Any) -> Any:
    """Plain data from which `build` makes the value again, given the code that it names."""
    return Describer().describe(value)


def fingerprint(*values: Any) -> str:
    """A digest of these values' settings, code and data."""
    return digest(Describer(terse=True).describe(values))


def is_ambiguous(value: Any) -> bool:
    """Whether another value may share its fingerprint: it holds a secret, a closure or a fit."""
    text = json.dumps(describe(value))
    return '"_state_"' in text or HIDDEN in text


def hide(plain: Any, secrets: Mapping[str, str], *, paths: bool = True) -> Any:
    """Without passwords and absolute `paths`, and with a stand-in for each of `secrets`."""
    if isinstance(plain, dict):
        return {
            key: hide(_masked(item, {}) if is_secret(str(key)) else item, secrets, paths=paths)
            for key, item in plain.items()
        }
    if isinstance(plain, list):
        return [hide(item, secrets, paths=paths) for item in plain]
    if not isinstance(text := plain, str) or is_built_in(text):
        return plain
    for secret, stand_in in secrets.items():
        if len(secret) >= 8 or (secret == text and stand_in != HIDDEN):
            text = text.replace(secret, stand_in)
        elif len(secret) >= 4:  # as a whole word: a short one would match inside others
            text = stand_in.join(re.split(rf"(?<![\w.]){re.escape(secret)}(?!\.?\w)", text))
    if paths:  # one below the current folder stays usable
        here = rf"(?<![\w/]){re.escape(str(Path.cwd()))}[/\\](?=\w)"
        text = without_paths(re.sub(here, "", text))
    return without_secrets(text)


def flatten(plain: Any, prefix: str = "") -> dict[str, Any]:
    """Nested mappings as one with dotted keys."""
    if not isinstance(plain, Mapping):
        return {prefix: plain}
    items = (
        flatten(item, f"{prefix}.{key}" if prefix else str(key)) for key, item in plain.items()
    )
    return {key: value for item in items for key, value in item.items()}
