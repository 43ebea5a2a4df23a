"""Parts: immutable objects whose settings are checked when they are made."""

import math
import reprlib
import sys
from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, field, fields, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from simstudy.core.errors import InputError, unknown

_LARGEST_MAGNITUDE = 1e60


def setting(default: Any, convert: Callable[[Any], Any]) -> Any:
    """A field that passes through `convert`, whose ValueError says what the value must be."""
    return field(default=default, metadata={"convert": convert})


def _is_number(value: Any) -> bool:
    """Whether it is one that a float can hold."""
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    plain = value.item() if isinstance(value, np.generic) else value  # a float32 would overflow
    return is_real and bool(abs(plain) <= sys.float_info.max)


def count(
    default: int | None, minimum: int = 1, *, maximum: float = math.inf, optional: bool = False
) -> Any:
    """A whole number; 1e3 counts as one. A default of None makes it optional."""

    def convert(value: Any) -> int | None:
        if value is None and (optional or default is None):
            return None
        if not _is_number(value) or value != int(value) or value < minimum:
            raise ValueError(f"a whole number of at least {minimum}")
        if value > maximum:
            raise ValueError(f"at most {maximum:,}")
        return int(value)

    return setting(default, convert)


def number(
    default: float | None, low: float = -math.inf, high: float = math.inf, *, strict: bool = False
) -> Any:
    """A finite number between `low` and `high`, which are themselves excluded if `strict`."""
    words = ("above", "below") if strict else ("at least", "at most")
    limits = [f"{w} {x:g}" for w, x in zip(words, (low, high), strict=True) if math.isfinite(x)]

    def convert(value: Any) -> float | None:
        if value is None and default is None:
            return None
        if not _is_number(value) or not low <= value <= high or (strict and value in (low, high)):
            raise ValueError(f"a number, {' and '.join(limits)}" if limits else "a number")
        return float(value)

    return setting(default, convert)


def magnitude(default: float, low: float = 0) -> Any:
    """A number in the units of the data, small enough that a squared loss has a finite variance."""
    return number(default, max(low, -_LARGEST_MAGNITUDE), _LARGEST_MAGNITUDE)


def fraction(default: float) -> Any:
    return number(default, 0, 1, strict=True)


def flag(default: bool) -> Any:
    def convert(value: Any) -> bool:
        if not isinstance(value, bool | np.bool_):
            raise ValueError("true or false")
        return bool(value)

    return setting(default, convert)


def option(default: str | None, *others: str | None) -> Any:
    def convert(value: Any) -> str | None:
        if value not in (default, *others):
            raise ValueError("one of " + ", ".join(o or "null" for o in (default, *others)))
        return value

    return field(default=default, metadata={"convert": convert, "choices": (default, *others)})


def part_setting(default: Any, convert: Callable[[Any], Any]) -> Any:
    """A field that holds another part of the same group, which a configuration may name."""
    return field(default=default, metadata={"convert": convert, "part": True})


def holds_part(spec: "Field[Any]") -> bool:
    return "part" in spec.metadata or isinstance(spec.default, Part)


@dataclass(frozen=True)
class Part:
    """A distribution, learner, step, protocol, metric or kind of target."""

    name: ClassVar[str] = ""
    # For the methods section, with formulas as $...$ and citations as [@key]:
    full_name: ClassVar[str] = ""  # a noun phrase, such as "the Brier score"
    text: ClassVar[str] = ""  # the sentences that define it
    symbols: ClassVar[Mapping[str, str]] = {}  # by setting, its symbol in `text`
    # By setting, or by a pair of a setting and one value, a sentence with %(setting)s for values.
    # A subclass adds to the `symbols` and the `wording` of its bases.
    wording: ClassVar[Mapping[Any, str]] = {}

    def __post_init__(self) -> None:
        for spec in fields(self):
            if convert := spec.metadata.get("convert"):
                value = getattr(self, spec.name)
                try:
                    object.__setattr__(self, spec.name, convert(value))
                except InputError:
                    raise
                except (TypeError, ValueError) as wanted:
                    key = f"{self.label}: {spec.name}" if self.name else spec.name
                    raise InputError(
                        f"{key} must be {wanted}, not {reprlib.repr(value)}."
                    ) from None

    @property
    def label(self) -> str:
        """What results call this part unless it is given a label."""
        return self.name or type(self).__name__

    def settings(self) -> dict[str, Any]:
        """Every setting by its key; those of a nested part have dotted keys."""
        found = {spec.name: getattr(self, spec.name) for spec in fields(self)}
        for name, value in list(found.items()):
            if isinstance(value, Part):
                found |= {f"{name}.{key}": inner for key, inner in value.settings().items()}
        return found

    def part_settings(self) -> set[str]:
        """The keys of the settings that are themselves parts, or may be."""
        declared = {spec.name for spec in fields(self) if holds_part(spec)}
        return declared | {k for k, value in self.settings().items() if isinstance(value, Part)}

    def resolved(self) -> Self:
        """With each setting that is `auto` replaced by the value that it stands for."""
        return self

    def contents(self) -> str | None:
        """A digest of whatever shapes the results without being a setting, such as a file."""
        return None

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """A copy with some settings changed."""
        known = self.settings()
        own: dict[str, Any] = {}
        nested: dict[str, dict[str, Any]] = {}
        for key, value in changes.items():
            if key not in known:
                raise unknown(f"{self.label} setting", key, known)
            head, dotted, rest = key.partition(".")
            if dotted:
                nested.setdefault(head, {})[rest] = value
            else:
                own[key] = value
        for head, inner in nested.items():
            own[head] = own.get(head, known[head]).updated(inner)
        return self._with(own) if own else self

    def _with(self, changes: dict[str, Any]) -> Self:
        return replace(self, **changes)
