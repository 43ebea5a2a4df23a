"""What the keys of one kind of study mean to sweeps, overrides and interpolations."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from simstudy.core.errors import InputError, unknown
from simstudy.core.settings import Part, count

Config = dict[str, Any]
SHARED_KEYS = (
    *("factors", "exclude", "claims", "alpha", "multiplicity", "precision"),
    *("title", "question", "topic", "names", "math", "figures", "published"),
)
"""Every kind of study has these, with one value for all of its cells."""


@dataclass(frozen=True)
class NumericKeys(Part):
    """The checked numbers of a study, or of one of its cells. Each kind of study adds its own."""

    n: int = count(30)
    replicates: int = count(2000)
    seed: int = count(0, 0)

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self:
        return cls(**{spec.name: config[spec.name] for spec in fields(cls)})


def by_label(what: str, pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    """From pairs of a label and the part or method that has it."""
    found = {}
    for label, spec in pairs:
        if str(label) in found:
            raise InputError(
                f"The {what} {label} is listed twice. List it once, or give each a label of its "
                "own, in a mapping from labels."
            )
        found[str(label)] = spec
    return found


class Schema(ABC):
    axes: tuple[str, ...]
    """The keys that hold labelled things, and name the dimensions along which these lie. The
    first is that of the methods."""
    aliases: Mapping[str, str]
    """Python's arguments are plural, and configuration keys singular."""
    keys: tuple[str, ...]
    numbers: type[NumericKeys]
    free_names: tuple[str, ...] = ()
    """Of measures that its dataset does not store, so that a factor may have them."""

    @abstractmethod
    def is_cell_key(self, key: str) -> bool:
        """Whether it may differ between the cells."""

    @abstractmethod
    def is_design_key(self, key: str) -> bool:
        """Whether, once it is changed, a published value is about another study."""

    @abstractmethod
    def labels(self, config: Mapping[str, Any], axis: str) -> list[str]:
        """Of what lies along one of the `axes`."""

    @abstractmethod
    def set_key(self, config: Config, key: str, value: Any) -> None:
        """Values inside `config` are replaced, never changed, so they may be shared."""

    @abstractmethod
    def override(self, config: Config, key: str, value: Any) -> None:
        """As `set_key`, for an override, which may also reach into the levels of factors."""

    @abstractmethod
    def label(self, key: str, value: Any) -> str | None:
        """Of a level that is no plain value."""

    def defaults(self) -> Config:
        """The values that an interpolation may refer to although no one gave them."""
        return self.numbers().settings()

    def with_files(self, settings: Mapping[str, Any]) -> Config:
        """With each name whose file holds interpolations replaced by that file's content."""
        return dict(settings)

    def swept_axes(self, factors: dict[str, Any]) -> Config:
        """Take out the factors that extend one of the `axes`, and return what they add."""
        return {}

    def unknown_key(self, key: str, known: Iterable[str]) -> InputError:
        return unknown("key", key, known)

    def may_sweep(self, key: str) -> bool:
        return self.is_cell_key(key.partition(".")[0])

    def has_key(self, key: str) -> bool:
        return key in self.keys or self.is_cell_key(key)

    @property
    def cell_keys(self) -> list[str]:
        return list(filter(self.is_cell_key, self.keys))

    def singular(self, config: Mapping[str, Any]) -> Config:
        """With the configuration's spelling of Python's plural arguments."""
        found: Config = {}
        for key, value in config.items():
            head, dot, rest = str(key).partition(".")
            if (name := self.aliases.get(head, head) + dot + rest) in found:
                raise InputError(f"{name} is given twice, once as {key}. Keep one.")
            found[name] = value
        return found
