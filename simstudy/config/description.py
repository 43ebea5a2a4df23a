"""An object as a configuration describes it: the dotted path of its class, and its settings."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

from simstudy.core.errors import InputError

Plain: TypeAlias = "bool | int | float | str | Sequence[Plain] | Mapping[str, Plain] | None"
"""What JSON and YAML can hold."""

_CALL = ("_target_", "_args_", "_partial_")


def is_remark(key: Any) -> bool:
    """Whether it is a note about an object, such as `_code_`, and no argument."""
    return bool(re.fullmatch(r"_[a-z]+_", str(key))) and key not in _CALL


@dataclass(frozen=True)
class Description:
    """A mapping with `_target_`, parsed. The settings may hold further descriptions."""

    target: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    arguments: Sequence[Any] = ()  # the positional ones
    partial: bool | None = None  # whether the target is passed on uncalled; None if not said
    remarks: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, spec: Mapping[str, Any]) -> Self:
        if not isinstance(arguments := spec.get("_args_", ()), list | tuple):
            raise InputError(f"_args_ must be a list, not {arguments!r}.")
        remarks = {key: str(value) for key, value in spec.items() if is_remark(key)}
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


def descriptions_in(plain: Plain) -> Iterator[Description]:
    """Every object that a configuration describes, at any depth."""
    if isinstance(plain, Mapping):
        if isinstance(plain.get("_target_"), str):
            yield Description.parse(plain)
        plain = list(plain.values())
    if isinstance(plain, list):
        for item in plain:
            yield from descriptions_in(item)


def map_leaves(change: Callable[[Any], Any], nested: Any) -> Any:
    """A copy of nested dictionaries and lists, with `change` applied to all else that they hold."""
    if isinstance(nested, dict):
        return {key: map_leaves(change, item) for key, item in nested.items()}
    if isinstance(nested, list):
        return [map_leaves(change, item) for item in nested]
    return change(nested)
