"""The values that a key of a stored configuration takes over the cells of its study."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from simstudy.config.factors import CASES, has_cases


class Setting(NamedTuple):
    """What one level of a factor gives one key."""

    factor: str
    label: Any
    key: str
    value: Any
    when: Mapping[str, Any]  # the levels of other factors, if the value depends on them


def distinct(values: Iterable[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


def _settings(factor: str, level: Any) -> Iterator[Setting]:
    bundle = level if isinstance(level, Mapping) and "label" in level else {factor: level}
    label = bundle.get("label", level)
    for key, value in bundle.items():
        for case in value[CASES] if has_cases(value) else [{"value": value}]:
            if key != "label" and "value" in case:
                yield Setting(factor, label, key, case["value"], case.get("when", {}))


class Sweeps:
    """The settings of all levels of all factors, by key."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.factors: Mapping[str, list[Any]] = config.get("factors") or {}
        self.by_key: dict[str, list[Setting]] = {}
        for factor, levels in self.factors.items():
            for setting in (each for level in levels for each in _settings(factor, level)):
                self.by_key.setdefault(setting.key, []).append(setting)

    def of(self, key: str) -> list[Setting]:
        return self.by_key.get(key, [])

    def replaces(self, key: str) -> bool:
        """Whether every cell has its value from a factor, and none has the study's own."""
        setters = {(setting.factor, repr(setting.label)) for setting in self.of(key)}
        return any(
            sum(name == factor for name, _ in setters) == len(levels)
            for factor, levels in self.factors.items()
        )

    def values(self, key: str, usual: Any) -> list[Any]:
        """The swept values of a key, after the `usual` one if some cell has that."""
        swept = [setting.value for setting in self.of(key)]
        return distinct(swept if self.replaces(key) else [usual, *swept])

    def below(self, key: str) -> list[str]:
        """The swept settings of the part at `key`."""
        return [one.removeprefix(f"{key}.") for one in self.by_key if one.startswith(f"{key}.")]
