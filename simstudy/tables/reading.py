"""The options that say how to understand a table."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.errors import InputError
from simstudy.core.settings import Part, count, number, option, setting
from simstudy.targets import as_task

Label = str | bytes | int | float | bool
FILE_OPTIONS = ("separator", "encoding", "sheet", "header")


def _optional(convert: Callable[[Any], Any]) -> Any:
    return setting(None, lambda value: None if value is None else convert(value))


def _label(value: Any) -> Label:
    value = value.item() if isinstance(value, np.generic) else value
    value = value.decode() if isinstance(value, bytes) else value
    if not isinstance(value, str | int | float):
        raise ValueError("a single word or number")
    return value


def _name(value: Any) -> str:
    return str(_label(value))


def as_names(value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    try:
        return tuple(dict.fromkeys(map(_name, value if several else [value])))
    except ValueError:
        raise ValueError("a word or a list of words") from None


def _name_or_names(value: Any) -> str | tuple[str, ...] | None:
    names = as_names(value)
    return names[0] if len(names) == 1 else names or None


def _separator(value: Any) -> str:
    value = {"tab": "\t", "\\t": "\t", "space": " "}.get(_name(value), value)
    if not isinstance(value, str) or len(value) != 1 or value in '"\r\n':
        raise ValueError("one character, tab or space")
    return value


def _encoding(value: Any) -> str:
    try:
        "".encode(value)
    except (LookupError, TypeError, ValueError):
        raise ValueError("a text encoding such as utf-8, cp1252 or utf-16") from None
    return value


@dataclass(frozen=True, kw_only=True)
class Reading(Part):
    """How to understand a table. What is left at None is worked out from the table itself."""

    target: str | None = _optional(_name)
    event: str | None = _optional(_name)
    horizon: float | None = number(None, 0, strict=True)
    features: tuple[str, ...] | None = _optional(as_names)
    ignore: tuple[str, ...] = setting((), as_names)
    groups: str | None = _optional(_name)
    time: str | tuple[str, ...] | None = setting(None, _name_or_names)
    date_format: str | None = _optional(_name)
    coordinates: tuple[str, ...] = setting((), as_names)
    task: str | None = setting(None, as_task)
    positive: Label | None = _optional(_label)
    categorical: tuple[str, ...] = setting((), as_names)
    numeric: tuple[str, ...] = setting((), as_names)
    missing: tuple[str, ...] = setting((), as_names)
    separator: str | None = _optional(_separator)
    decimal: str | None = option(None, ".", ",")
    thousands: str | None = option(None, ",", ".")
    encoding: str = setting("utf-8", _encoding)
    sheet: str | None = _optional(_name)
    header: int | None = count(None, minimum=0)

    @property
    def time_columns(self) -> tuple[str, ...]:
        return as_names(self.time)

    def refuse_options(self, source: str, *options: str) -> None:
        """An option that would do nothing is a mistake."""
        for name in options:
            if getattr(self, name) != getattr(Reading, name):
                raise InputError(f"{name}= does not apply to {source}. Leave it out.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.decimal and self.decimal == self.thousands:
            raise InputError(f'decimal and thousands cannot both be "{self.decimal}".')
        if self.features == ():
            raise InputError("features=[] names no column. Name some, or leave the option out.")
        if len(self.coordinates) > 3:
            raise InputError("coordinates= takes at most three columns.")
        if self.positive is not None and self.task not in (None, "classification", "survival"):
            raise InputError(f"positive= names a class, and task={self.task} has none.")
