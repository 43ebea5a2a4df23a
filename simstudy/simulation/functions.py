"""The user's functions: finding them, and giving each the arguments that it names."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from simstudy.config.objects import instantiate, make
from simstudy.core.describe import ObjectSpec
from simstudy.core.errors import InputError, unknown
from simstudy.core.imports import locate
from simstudy.core.sources import is_users

Function = Callable[..., Any]
_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def as_function(key: str, value: Any) -> Function:
    """From a function, its dotted path, or a mapping of `_target_` and keyword arguments."""
    if isinstance(value, Mapping) and "_target_" in value and "_opaque_" not in value:
        spec = ObjectSpec.parse(value)
        if spec.partial is None:
            spec = replace(spec, partial=not inspect.isclass(locate(spec.target)))
        value = make(spec)
    found = locate(instantiate(value))
    if not callable(found):
        raise InputError(f"{key} must be a function or its dotted path, not {value!r:.60}.")
    return found


def unwrapped(function: Function) -> Any:
    return function.func if isinstance(function, partial) else function


def _signature(function: Function) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:  # compiled code may not tell
        return inspect.signature(lambda data, /: None)


@dataclass(frozen=True)
class Call:
    """A function, and all that it is called with in one cell."""

    function: Function
    keywords: Mapping[str, Any]
    takes_data: bool
    rng: str | None  # the argument that takes the generator
    accepts: tuple[str, ...]  # the names of its other arguments


@dataclass(frozen=True)
class CellArguments:
    """What a cell has for its functions, by name."""

    given: Mapping[str, Any]  # for each function that has an argument of that name
    fallbacks: Mapping[str, Any]  # only for an argument that has no default

    def _call(
        self,
        key: str,
        function: Function,
        own: Mapping[str, Any],
        *,
        takes_data: bool,
        rng: str = "rng",
    ) -> Call:
        """`own` are for this function alone."""
        signature = _signature(function)
        parameters = list(signature.parameters.values())
        named = {p.name: p for p in parameters[takes_data:] if p.kind in _NAMED}
        # A library's **kwargs are passed on to code that we cannot see.
        is_open = any(p.kind is p.VAR_KEYWORD for p in parameters)
        takes_all = is_open and is_users(unwrapped(function))
        known = {**self.fallbacks, **self.given}
        keywords = {k: v for k, v in self.given.items() if takes_all or k in named}
        for name in (k for k, p in named.items() if p.default is p.empty and k != rng):
            keywords[name] = known if name == "settings" and name not in known else known.get(name)
            if name not in (*known, *own, "settings"):
                raise InputError(
                    f"{key} takes {name}, which nothing sets. Give it a default or a value, or "
                    "make it a factor."
                )
        accepts = tuple(name for name in named if name != rng)
        for name in own:
            if name not in named and not is_open:
                raise unknown(f"argument of {key}", name, accepts)
        try:
            signature.bind_partial(*[None] * takes_data)
        except TypeError:
            raise InputError(f"{key} must take the data as its first argument.") from None
        return Call(
            function, keywords | dict(own), takes_data, rng if rng in named else None, accepts
        )

    def of_generate(self, function: Function, own: Mapping[str, Any]) -> Call:
        """Its first two arguments may have other names than n and rng."""
        parameters, rng = _signature(function).parameters, "rng"
        free = [k for k, p in parameters.items() if p.default is p.empty and p.kind in _NAMED]
        free = [name for name in free if name not in (*self.given, *own, rng)]
        if "n" not in parameters and free:
            own = {**own, free.pop(0): self.given["n"]}
        if rng not in parameters:
            if not free:
                raise InputError("generate must take (n, rng), and draw from that generator.")
            rng = free[0]
        return self._call("generate", function, own, takes_data=False, rng=rng)

    def of_truth(self, function: Function, own: Mapping[str, Any]) -> Call:
        """It gets the data, unless its first argument is one that is set by name."""
        first = next(iter(_signature(function).parameters.values()), None)
        takes_data = (
            first is not None
            and first.kind not in (first.KEYWORD_ONLY, first.VAR_KEYWORD)
            and first.name not in (*self.given, *self.fallbacks, *own, "rng", "settings")
        )
        return self._call("truth", function, own, takes_data=takes_data)

    def of_method(self, label: str, function: Function, own: Mapping[str, Any]) -> Call:
        """What a partial has bound tells one method from another, and so it stays.

        A default for n stays too: that is more often a number of resamples than of rows.
        """
        kept = set(getattr(function, "keywords", ()))
        if (n := _signature(function).parameters.get("n")) and n.default is not n.empty:
            kept.add("n")
        given = {name: value for name, value in self.given.items() if name not in kept}
        arguments = replace(self, given=given)
        return arguments._call(f"method.{label}", function, own, takes_data=True)
