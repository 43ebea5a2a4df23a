"""Parts made from one function of the user's."""

import inspect
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from simstudy.core.errors import InputError
from simstudy.core.imports import locate
from simstudy.core.settings import Part, setting


def _callable(value: Any) -> Any:
    function = locate(value)
    if not callable(function):
        raise ValueError("a function or its dotted path")
    return function


def defaults_of(function: Any) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


def required_arguments(function: Any) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [
        p.name
        for p in parameters
        if p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    ]


@dataclass(frozen=True)
class FunctionPart(Part):
    """The function's arguments that have defaults count as settings, so they can be swept."""

    function: Any = setting(None, _callable)

    @property
    def label(self) -> str:
        function = self.function.func if isinstance(self.function, partial) else self.function
        return getattr(function, "__name__", type(function).__name__).strip("<>")

    def settings(self) -> dict[str, Any]:
        return defaults_of(self.function) | super().settings()

    def _with(self, changes: dict[str, Any]) -> Self:
        own = {key: changes.pop(key) for key in super().settings() if key in changes}
        if changes:
            own["function"] = partial(own.get("function", self.function), **changes)
        return replace(self, **own)

    def _expect(self, *arguments: str) -> None:
        try:
            inspect.signature(self.function).bind(*arguments)
        except TypeError:
            raise InputError(
                f"The function {self.label} must take ({', '.join(arguments)}); give any other "
                "argument a default."
            ) from None
