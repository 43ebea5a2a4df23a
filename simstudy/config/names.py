"""The names under which a report shows factors, levels, protocols and metrics."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from simstudy.core.describe import flatten
from simstudy.core.errors import InputError, unknown
from simstudy.plotting.prose import with_formulas
from simstudy.plotting.wording import level_text, one_line
from simstudy.store.dataset import as_text

_LONGEST = 200


def as_names(given: Any) -> dict[str, str]:
    """With dotted keys: `KEY` names a dimension, and `KEY.LEVEL` one of its levels."""
    if not isinstance(given, Mapping | None):
        raise ValueError("a mapping such as {n: sample size, n.20: small}")
    names = flatten(given or {})
    for key, name in names.items():
        if isinstance(name, bool) or not isinstance(name, str | int | float):
            raise InputError(f"names.{key} must be text, not {name!r:.60}. Put it in quotes.")
        if not 0 < len(str(name).strip()) <= _LONGEST:
            raise InputError(f"names.{key} must have 1 to {_LONGEST} characters.")
    return {key: str(name) for key, name in names.items()}


def level_keys(dim: str, level: Any) -> list[str]:
    """The ways to write it, as 1.0 may also be 1."""
    return [f"{dim}.{text}" for text in (as_text(level), str(level), level_text(level))]


class DisplayNames:
    """Each name as prose: with `math`, what it has between dollar signs is a formula."""

    def __init__(self, names: Mapping[str, str], math: bool) -> None:
        read = with_formulas if math else one_line
        self.given = {key: read(name) for key, name in names.items()}

    def of(self, key: str) -> str:
        return self.given.get(key) or one_line(key)

    def of_level(self, dim: str, level: Any) -> str | None:
        if not self.given:
            return None
        return next((self.given[key] for key in level_keys(dim, level) if key in self.given), None)

    def unused(self, levels: Mapping[str, Iterable[Any]], others: Iterable[str] = ()) -> list[str]:
        """The keys that are no dimension, no level, and none of the `others`."""
        known = {key for dim, own in levels.items() for lv in own for key in level_keys(dim, lv)}
        return sorted(self.given.keys() - known - {*levels, *others})

    def check(self, levels: Mapping[str, Sequence[Any]], heads: Iterable[str]) -> None:
        """A key may be of a level that an override has dropped, but must begin with a known one."""
        known = [*levels, *heads]
        for key in self.given:
            if not any(f"{key}.".startswith(f"{head}.") for head in known):
                raise unknown("key in names", key, known)
        for dim, own in levels.items() if self.given else ():
            shown = Counter(self.of_level(dim, level) or as_text(level) for level in own)
            for name in (name for name, times in shown.items() if times > 1):
                raise InputError(
                    f"names gives two levels of {dim} the name {one_line(name)!r}. Change one."
                )
