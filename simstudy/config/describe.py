"""From parts back to plain data, and digests that tell one study from another."""

import dis
import hashlib
import inspect
import json
import math
import os
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import fields
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from simstudy.core.settings import Part

_LIBRARIES = {"simstudy", "numpy", "scipy", "sklearn", "pandas", *sys.stdlib_module_names}
_SECRET_KEY = re.compile(r"(^|[_.])(password|passwd|secret|token|api_?key|credentials?)$", re.I)
_URL_LOGIN = re.compile(r"(?<=://)[^/@\s]+@")
_MUTATORS = {"append", "extend", "add", "update", "setdefault", "pop", "clear"}
HIDDEN = "(hidden)"


def _path(named: Any) -> str:
    """The shortest dotted path, which is the public one and outlives a move between modules."""
    steps = (getattr(named, "__module__", None) or "numpy").split(".")
    name = getattr(named, "__qualname__", named.__name__)
    for depth in range(1, len(steps)):
        if vars(sys.modules.get(package := ".".join(steps[:depth]), object)).get(name) is named:
            return f"{package}.{name}"
    return f"{'.'.join(steps)}.{name}"


def _is_users(named: Any) -> bool:
    return (getattr(named, "__module__", None) or "numpy").partition(".")[0] not in _LIBRARIES


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _assigned(function: FunctionType) -> set[str]:
    instructions = (i for code in _codes(function.__code__) for i in dis.get_instructions(code))
    return {
        i.argval for i in instructions if i.opname in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")
    }


def _substance(thing: Any, seen: set[int]) -> Any:
    """What a function or class computes, and the values that it reads; not its place or comments.

    A variable that the code itself changes is its state, such as a counter, and is left out.
    """
    thing = getattr(thing, "__func__", getattr(thing, "fget", getattr(thing, "py_func", thing)))
    if isinstance(thing, bool | int | float | str | bytes | np.generic | None):
        return repr(thing)
    if isinstance(thing, np.ndarray):
        return _array_digest(thing)
    if id(thing) in seen:
        return None
    seen = seen | {id(thing)}
    if isinstance(thing, frozenset | set):
        return sorted(map(repr, thing))
    if isinstance(thing, tuple | list | dict):
        return [
            _substance(item, seen) for item in (thing.items() if isinstance(thing, dict) else thing)
        ]
    if isinstance(thing, CodeType):
        return [thing.co_code.hex(), thing.co_names, _substance(thing.co_consts, seen)]
    if inspect.isclass(thing) and _is_users(thing):
        members = {k: v for c in thing.__mro__[::-1] if _is_users(c) for k, v in vars(c).items()}
        state = {n for m in members.values() if isinstance(m, FunctionType) for n in _assigned(m)}
        return {
            name: _substance(member, seen)
            for name, member in members.items()
            if name in ("__init__", "__call__", "__post_init__")
            or not (name.startswith(("__", "_abc", "_sklearn")) or name in state)
        }
    if isinstance(thing, FunctionType) and _is_users(thing):
        names = {name for code in _codes(thing.__code__) for name in code.co_names}
        read = {name: thing.__globals__[name] for name in names if name in thing.__globals__}
        read |= inspect.getclosurevars(thing).nonlocals
        state = _assigned(thing)
        if names & _MUTATORS:
            state |= {name for name, value in read.items() if isinstance(value, list | dict | set)}
        kept = sorted((name, value) for name, value in read.items() if name not in state)
        return _substance((thing.__code__, thing.__defaults__, thing.__kwdefaults__, kept), seen)
    return None


def _array_digest(array: Any) -> str:
    content = repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
    return hashlib.sha256(repr(array.shape).encode() + content).hexdigest()[:16]


def digest(plain: Any) -> str:
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:16]


def _reference(named: Any) -> dict[str, Any]:
    code = {"_code_": digest(_substance(named, set()))} if _is_users(named) else {}
    return {"_target_": _path(named)} | code


def _object(value: Any, terse: bool) -> dict[str, Any]:
    if isinstance(value, Part):
        settings = {
            field.name: _describe(getattr(value, field.name), terse, tuples=False)
            for field in fields(value)
            # Without its defaults, a part keeps its digest when a release adds a setting.
            if not (
                terse
                and _describe(getattr(value, field.name), True) == _describe(field.default, True)
            )
        }
        contents = value.contents()
        return _reference(type(value)) | settings | ({"_contents_": contents} if contents else {})
    if hasattr(value, "get_params"):
        return _reference(type(value)) | _describe(value.get_params(deep=False), terse)
    rebuildable = _is_users(type(value)) or hasattr(value, "split")
    if not rebuildable or not hasattr(value, "__dict__"):
        import joblib

        return {"_opaque_": type(value).__name__, "_state_": joblib.hash(value)}
    state = vars(value) | getattr(value, "cvargs", {})
    given = {
        name: state.pop(name) for name in inspect.signature(type(value)).parameters if name in state
    }
    rest = {"_state_": digest(_substance(state, set()))} if state and _is_users(type(value)) else {}
    return _reference(type(value)) | _describe(given, terse) | rest


def _describe(value: Any, terse: bool, tuples: bool = True) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return {"_float_": repr(value)}
    if isinstance(value, bool | int | float | str | None):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray) and value.size <= 1000:
        return {"_array_": _describe(value.tolist(), terse)}
    if isinstance(value, list | tuple | range):
        items = [_describe(item, terse, tuples) for item in value]
        return {"_tuple_": items} if tuples and isinstance(value, tuple) else items
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            return {"_items_": _describe([list(item) for item in value.items()], terse)}
        return {
            key: HIDDEN
            if isinstance(item, str) and _SECRET_KEY.search(key)
            else _describe(item, terse, tuples)
            for key, item in value.items()
        }
    if isinstance(value, partial):
        positional = {"_args_": list(value.args)} if value.args else {}
        return _describe(value.func, terse) | _describe(value.keywords | positional, terse)
    if inspect.isclass(value) or inspect.isroutine(value) or isinstance(value, np.ufunc):
        return _reference(value) | {"_partial_": True}
    return _object(value, terse)


def describe(value: Any) -> Any:
    """Plain data from which `build` makes the value again, given the code that it names."""
    return _describe(value, terse=False, tuples=False)


def fingerprint(*values: Any) -> str:
    return digest(_describe(values, terse=True, tuples=False))


def hide(plain: Any, secrets: Mapping[str, str]) -> Any:
    """With logins cut from addresses, and each of `secrets` replaced by what stands for it."""
    if isinstance(plain, dict):
        return {key: hide(item, secrets) for key, item in plain.items()}
    if isinstance(plain, list):
        return [hide(item, secrets) for item in plain]
    if not isinstance(plain, str):
        return plain
    for secret, stand_in in secrets.items():
        if secret == plain or len(secret) >= 8:  # a short one would match inside other words
            plain = plain.replace(secret, stand_in)
    return _URL_LOGIN.sub(f"{HIDDEN}@", plain)


def is_secret(key: str) -> bool:
    return bool(_SECRET_KEY.search(key))


def flatten(plain: Any, prefix: str = "") -> dict[str, Any]:
    """Nested mappings as one with dotted keys."""
    if not isinstance(plain, Mapping):
        return {prefix: plain}
    items = (
        flatten(item, f"{prefix}.{key}" if prefix else str(key)) for key, item in plain.items()
    )
    return {key: value for item in items for key, value in item.items()}
