"""Interpolations of swept keys: resolved in each cell, and then kept in the factors' levels.

A stored study thus holds values only, and is verified or extended without resolving anything.
"""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from simstudy.config import factors as grid
from simstudy.config.catalogue import KEYED_GROUPS, PART_GROUPS, is_spec
from simstudy.config.factors import CASES, Factors, Level
from simstudy.config.interpolation import Resolution, interpolations, secrets_in
from simstudy.config.schema import Config, Schema
from simstudy.core.errors import InputError

_ABSENT = object()


def settled(
    config: Config, changes: Config, schema: Schema
) -> tuple[Config, Config, dict[str, str]]:
    """Both with the interpolations that need no swept key filled in; and the secrets."""
    if not any(interpolations([config, changes])):
        return config, changes, {}
    settings = schema.defaults() | schema.singular(config) | schema.singular(changes)
    factors = settings.get("factors")
    factors = dict(factors) if isinstance(factors, Mapping) else {}
    for key, value in changes.items():
        if key.startswith("factors.") or key in factors:
            factors[key.removeprefix("factors.")] = value
    swept = set(factors)
    for given in factors.values():
        levels = given.values() if isinstance(given, Mapping) else grid.as_list(given)
        swept |= {key for level in levels if not is_spec(level) for key in level} - {"label"}
    if factors:  # apart from their levels, so that a relative reference waits for its cell
        settings = {k: v for k, v in settings.items() if k.removeprefix("factors.") not in factors}
        settings["factors"] = [text for _, text in interpolations(factors)]
    found = Resolution(settings, [schema.aliases.get(key, str(key)) for key in swept])
    of_cells = filter(schema.is_cell_key, (key.partition(".")[0] for key in settings))
    found.check(exempt=(*of_cells, "factors") if factors else ())
    return found.fill(config), found.fill(changes), secrets_in([config, changes])


class _Dependent(NamedTuple):
    """A setting with an interpolation, in the study itself or in a level of the factor `owner`."""

    owner: str | None
    key: str


def _split(settings: Mapping[str, Any], prefix: str = "") -> tuple[Config, Config]:
    """The settings that are known; and by their dotted keys, those that are interpolated."""
    known, apart = Config(), Config()
    for name, value in settings.items():
        key = f"{prefix}{name}"
        head, dots = key.partition(".")[0], key.count(".")
        holds_settings = head in (*PART_GROUPS, "tune", "versus") and dots <= (head in KEYED_GROUPS)
        if not any(interpolations(value)):
            known[name] = value
        elif holds_settings and isinstance(value, dict):
            for own in value.keys() & {"use", "_target_", "_args_"}:
                if any(interpolations(value[own])):
                    raise InputError(f"{key}.{own} cannot follow a swept key. Sweep {head} itself.")
            known[name], inner = _split(value, f"{key}.")
            apart |= inner
        else:
            apart[key] = value
    return known, apart


def _resolved(
    base: Config, cell: Mapping[str, Level], schema: Schema, hidden: Iterable[str] = ()
) -> dict[_Dependent, Any]:
    """Each dependent setting that no level overrides, and that needs none of the `hidden` keys."""
    settings = schema.defaults() | {key: value for key, value in base.items() if value is not None}
    for level in cell.values():
        settings |= level.settings
    found = Resolution(settings, hidden)
    if not hidden:
        found.check()
    values = {}
    for owner, own in [(None, base), *((name, level.settings) for name, level in cell.items())]:
        for key, value in _split(own)[1].items():
            if not any(interpolations(filled := found.fill(value))):
                values[_Dependent(owner, key)] = filled
    return values


_ByCell = dict[tuple[int, ...], Any]
"""A dependent setting's value in each cell, by the positions of the cell's levels."""


def _depends_on(
    dependent: _Dependent, table: _ByCell, base: Config, factors: Factors, schema: Schema
) -> list[int]:
    """The positions of the factors on which a setting depends, that of its owner first."""
    names = list(factors)
    index = next(index for index, value in table.items() if value is not _ABSENT)
    cell = {name: factors[name][i] for name, i in zip(names, index, strict=True)}
    needed = sorted(range(len(names)), key=lambda f: names[f] != dependent.owner)
    for f, name in enumerate(names):
        others = [g for g in needed if g != f]
        seen = {(tuple(at[g] for g in others), repr(value)) for at, value in table.items()}
        varies = len(seen) > len({place for place, _ in seen})
        # A factor with one level shows no variation, yet the study may be extended along it.
        hidden = [key for key in cell[name].settings if not dependent.key.startswith(f"{key}.")]
        reads = bool(hidden) and dependent not in _resolved(base, cell, schema, hidden)
        if name != dependent.owner and not varies and not reads:
            needed = others
    return needed


def _attach(key: str, table: _ByCell, needed: list[int], factors: Factors) -> None:
    """Put the values into the levels of the first factor needed, by case if there are more."""
    names = list(factors)
    first, *others = needed
    cases: dict[int, dict[tuple[int, ...], Any]] = {}
    for index, value in table.items():
        cases.setdefault(index[first], {})[tuple(index[f] for f in others)] = value
    levels = factors[names[first]]
    for i, own in cases.items():
        if all(value is _ABSENT for value in own.values()):
            continue
        listed = []
        for at, value in own.items():
            when = {names[f]: factors[names[f]][j].label for f, j in zip(others, at, strict=True)}
            listed.append({"when": when} | ({} if value is _ABSENT else {"value": value}))
        setting = {CASES: listed} if others else own[()]
        levels[i] = Level(levels[i].label, {**levels[i].settings, key: setting})


def in_each_cell(config: Config, schema: Schema) -> tuple[Config, dict[str, str]]:
    """A study's keys without any interpolation left; and the secrets that were filled in."""
    factors = dict(config["factors"])
    base = schema.with_files({key: config[key] for key in config if schema.is_cell_key(key)})
    base |= schema.with_files(schema.swept_axes(factors))  # their levels are parts of every cell
    for name, levels in factors.items():
        factors[name] = [Level(level.label, schema.with_files(level.settings)) for level in levels]
    written = [base, [dict(level.settings) for level in itertools.chain(*factors.values())]]
    if not any(interpolations(written)):
        return config, {}
    cells = {index: _resolved(base, cell, schema) for index, cell in grid.grid_cells(factors, [])}
    known = _split(base)[0]
    plain = {
        name: [Level(lv.label, _split(lv.settings)[0]) for lv in levels]
        for name, levels in factors.items()
    }
    for dependent in dict.fromkeys(itertools.chain(*cells.values())):
        table = {index: values.get(dependent, _ABSENT) for index, values in cells.items()}
        if needed := _depends_on(dependent, table, base, factors, schema):
            _attach(dependent.key, table, needed, plain)
        if dependent.owner is None:  # the study's own part is built too, as in the first cell
            first = next(value for value in table.values() if value is not _ABSENT)
            schema.set_key(known, dependent.key, first)
    rest = {key: value for key, value in config.items() if not schema.is_cell_key(key)}
    return rest | known | {"factors": plain}, secrets_in(written)
