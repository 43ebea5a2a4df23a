"""A study's grid: factors, their levels, and the cells that are left out."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from simstudy.config.build import label_of
from simstudy.config.catalogue import KEYED_GROUPS, PART_GROUPS
from simstudy.core.errors import InputError, unknown
from simstudy.store.dataset import as_text, coordinate

MOST_CELLS = 20_000
ALIASES = {"protocols": "protocol", "metrics": "metric", "steps": "step"}
"""Python's arguments are plural, and configuration keys singular."""


class Level(NamedTuple):
    label: Any
    settings: Mapping[str, Any]


Factors = dict[str, list[Level]]


def as_list(value: Any) -> list[Any]:
    """Several values, or one. 0.30000000000000004 from a range of floats is 0.3."""
    several = isinstance(value, list | tuple | range | np.ndarray)
    values = [v.item() if isinstance(v, np.generic) else v for v in (value if several else [value])]
    return [float(f"{v:.15g}") if isinstance(v, float) else v for v in values]


def _is_spec(value: Any) -> bool:
    return not isinstance(value, Mapping) or bool({"use", "_target_"} & set(value))


def _bundle(name: str, label: Any, value: Any) -> Level:
    if _is_spec(value):
        return Level(label, {name: value})
    return Level(label, {ALIASES.get(key, key): item for key, item in value.items()})


def _level(name: str, value: Any) -> Level:
    if isinstance(value, Level):
        return value
    if isinstance(value, Mapping) and "label" in value:
        return _bundle(name, value["label"], {k: v for k, v in value.items() if k != "label"})
    if not _is_spec(value):
        return _bundle(name, ", ".join(f"{k}={as_text(v)}" for k, v in value.items()), value)
    if name in PART_GROUPS and not isinstance(value, list | None):
        return Level(label_of(name, value), {name: value})
    if name in ("n", "replicates", "seed") and isinstance(value, float) and value.is_integer():
        value = int(value)
    plain = isinstance(value, str | int | float | list | tuple | None)
    return Level(value if plain else getattr(value, "label", type(value).__name__), {name: value})


def as_factors(given: Any) -> Factors:
    """Levels are a list of values, or a mapping from labels to values or bundles of settings."""
    if not isinstance(given or {}, Mapping):
        raise InputError("factors must map each key to its levels, as in {'n': [20, 50]}.")
    factors = {}
    for key, levels in (given or {}).items():
        name = ALIASES.get(key, str(key))
        if isinstance(levels, Mapping):
            factors[name] = [_bundle(name, label, value) for label, value in levels.items()]
        else:
            factors[name] = [_level(name, value) for value in as_list(levels)]
        labels = coordinate([level.label for level in factors[name]])
        if not labels:
            raise InputError(f"The factor {name} has no levels. Give at least one.")
        if len(set(labels)) < len(labels):
            twice = next(label for label in labels if labels.count(label) > 1)
            raise InputError(f"The factor {name} has the level {twice} twice. Drop or relabel one.")
    return factors


def swept_parts(factors: Factors) -> dict[str, dict[str, Any]]:
    """Take out the factors `protocol` and `metric`, which extend those dimensions."""
    found: dict[str, dict[str, Any]] = {}
    for group in set(KEYED_GROUPS[1:]) & set(factors):
        found[group] = {}
        for label, settings in factors.pop(group):
            spec = settings.get(group, settings)
            several = isinstance(spec, list)
            found[group] |= (
                {label_of(group, one): one for one in spec} if several else {label: spec}
            )
    return found


def matches(level: Level, wanted: Any) -> bool:
    return any(level.label == w or as_text(level.label) == as_text(w) for w in as_list(wanted))


def check_exclusions(factors: Factors, exclude: list[Mapping[str, Any]]) -> None:
    for rule in exclude:
        if not isinstance(rule, Mapping) or not rule:
            raise InputError("exclude must list mappings from factors to levels: [{'n': 20}].")
        for name, wanted in rule.items():
            if name not in factors:
                raise unknown("factor in exclude", name, factors)
            for one in as_list(wanted):
                if not any(matches(level, [one]) for level in factors[name]):
                    raise unknown(
                        f"level of {name} in exclude", one, (v.label for v in factors[name])
                    )


def cells(
    factors: Factors, exclude: list[Mapping[str, Any]]
) -> Iterator[tuple[tuple[int, ...], dict[str, Level]]]:
    if (total := math.prod(map(len, factors.values()))) > MOST_CELLS:
        raise InputError(
            f"The grid has {total:,} cells, and the limit is {MOST_CELLS:,}. Sweep less."
        )
    for index in itertools.product(*(range(len(levels)) for levels in factors.values())):
        cell = {name: levels[i] for (name, levels), i in zip(factors.items(), index, strict=True)}
        if not any(all(matches(cell[name], w) for name, w in rule.items()) for rule in exclude):
            yield index, cell


def plain_levels(name: str, levels: list[Level]) -> list[Any]:
    """The inverse of `as_factors`."""
    if all(level.settings == {name: level.label} for level in levels):
        return [level.label for level in levels]
    return [{"label": level.label, **level.settings} for level in levels]
