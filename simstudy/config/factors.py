"""A study's grid: factors, their levels, and the cells that are left out."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from simstudy.config.catalogue import MOST_CELLS, is_spec
from simstudy.config.interpolation import Interpolation
from simstudy.config.schema import Schema
from simstudy.core.describe import is_ambiguous
from simstudy.core.errors import InputError, unknown
from simstudy.core.redaction import HIDDEN, is_secret, without_secrets
from simstudy.store.dataset import as_text, coordinate

CASES = "_cases_"
"""The key of a level's setting that depends on other factors: a list of `when` and `value`."""
_MOST_FACTORS = 24  # HDF5 allows 32 dimensions, and results add their own


class Level(NamedTuple):
    label: Any
    settings: Mapping[str, Any]


Factors = dict[str, list[Level]]


def as_list(value: Any) -> list[Any]:
    """Several values, or one. 0.30000000000000004 from a range of floats is 0.3."""
    several = isinstance(value, list | tuple | range)
    several = several or (isinstance(value, np.ndarray) and value.ndim > 0)
    if several and len(value[: MOST_CELLS + 1]) > MOST_CELLS:
        raise InputError(f"A list has more than {MOST_CELLS:,} values, the limit. List fewer.")
    values = [v.item() if isinstance(v, np.generic) else v for v in (value if several else [value])]
    return [float(f"{v:.15g}") if isinstance(v, float) else v for v in values]


def _bundle(name: str, label: Any, value: Any, schema: Schema) -> Level:
    return Level(label, {name: value} if is_spec(value) else schema.singular(value))


def _level(name: str, value: Any, schema: Schema) -> Level:
    if isinstance(value, Level):
        return value
    if isinstance(value, Mapping) and "label" in value:
        settings = dict(value)
        return _bundle(name, settings.pop("label"), settings, schema)
    if not is_spec(value):
        label = ", ".join(without_secrets(f"{k}={as_text(v)}") for k, v in value.items())
        return _bundle(name, label, value, schema)
    if not isinstance(value, Interpolation | None) and (own := schema.label(name, value)):
        return Level(own, {name: value})
    if name in ("n", "replicates", "seed") and isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, str) and not isinstance(value, Interpolation):
        return Level(HIDDEN if is_secret(name) else without_secrets(value), {name: value})
    plain = isinstance(value, str | int | float | list | tuple | None)
    return Level(value if plain else getattr(value, "label", type(value).__name__), {name: value})


def _check_size(sizes: list[int]) -> None:
    if len(sizes) > _MOST_FACTORS:
        raise InputError(f"A study has at most {_MOST_FACTORS} factors. Bundle some in levels.")
    if (total := math.prod(sizes)) > MOST_CELLS:
        raise InputError(
            f"The grid has {total:,} cells, and the limit is {MOST_CELLS:,}. Sweep less."
        )


def _check_labels(name: str, labels: list[Any]) -> None:
    if not labels:
        raise InputError(f"The factor {name} has no levels. Give at least one.")
    for label, times in Counter(labels).items():
        if times > 1:
            raise InputError(f"The factor {name} has the level {label} twice. Drop or relabel one.")
        if (isinstance(label, int) and abs(label) >= 2**63) or label != label:
            raise InputError(
                f"The dataset cannot hold {label} as a level of {name}: a number must not be NaN, "
                "nor a whole one reach 2^63. Change it, or give it a label."
            )


def as_factors(given: Any, schema: Schema) -> Factors:
    """Levels are a list of values, or a mapping from labels to values or bundles of settings."""
    if not isinstance(given, Mapping | None) and given not in ([], ()):
        raise InputError("factors must map each key to its levels, as in {'n': [20, 50]}.")
    factors = {}
    given = schema.singular(given or {})
    _check_size([len(v if isinstance(v, Mapping) else as_list(v)) for v in given.values()])
    for name, levels in given.items():
        if isinstance(levels, Mapping):
            factors[name] = [_bundle(name, label, value, schema) for label, value in levels.items()]
        else:
            factors[name] = [_level(name, value, schema) for value in as_list(levels)]
        _check_labels(name, coordinate([level.label for level in factors[name]]))
    return factors


def with_settings(factors: Factors, change: Callable[[str, Any], Any]) -> Factors:
    """With `change(key, value)` in place of each setting of each level."""
    return {
        name: [Level(lv.label, {k: change(k, v) for k, v in lv.settings.items()}) for lv in levels]
        for name, levels in factors.items()
    }


def matches(level: Level, wanted: Any) -> bool:
    return any(level.label == w or as_text(level.label) == as_text(w) for w in as_list(wanted))


def as_claims(claims: Any) -> list[str]:
    is_absent = claims is None or (isinstance(claims, str) and not claims)
    statements = [] if is_absent else as_list(claims)
    for statement in statements:
        if not isinstance(statement, str):
            raise InputError(f"A claim is text, such as 'mse(A) < mse(B)', not {statement!r}.")
    return statements


def as_rules(exclude: Any) -> list[Mapping[str, Any]]:
    rules = [] if exclude is None else as_list(exclude)
    for rule in rules:
        if not isinstance(rule, Mapping) or not rule or not all(map(as_list, rule.values())):
            raise InputError("exclude must list mappings from factors to levels: [{'n': 20}].")
    return rules


def check_levels(factors: Factors, rules: list[Mapping[str, Any]], where: str = "") -> None:
    """Refuse a rule that names a factor or a level that the study lacks."""
    for rule in rules:
        for name, wanted in rule.items():
            if name not in factors:
                raise unknown(f"factor{where}", name, factors)
            for one in as_list(wanted):
                if not any(matches(level, [one]) for level in factors[name]):
                    raise unknown(f"level of {name}{where}", one, (v.label for v in factors[name]))


def grid_cells(
    factors: Factors, exclude: list[Mapping[str, Any]]
) -> Iterator[tuple[tuple[int, ...], dict[str, Level]]]:
    _check_size(list(map(len, factors.values())))
    for index in itertools.product(*(range(len(levels)) for levels in factors.values())):
        cell = {name: levels[i] for (name, levels), i in zip(factors.items(), index, strict=True)}
        if not any(all(matches(cell[name], w) for name, w in rule.items()) for rule in exclude):
            yield index, cell


def cell_label(cell: Mapping[str, Level]) -> str:
    return ", ".join(f"{name}={as_text(level.label)}" for name, level in cell.items())


@contextmanager
def naming(cell: Mapping[str, Level]) -> Iterator[None]:
    """Bad input that is found meanwhile is said to be in this cell."""
    try:
        yield
    except InputError as error:
        error.args = (f"In the cell {cell_label(cell)}: {error}",) if cell else error.args
        raise


def ambiguous_levels(cell: Mapping[str, Level]) -> list[list[str]]:
    """For the keys of series: the levels that only their labels tell apart."""
    return sorted([name, as_text(lv.label)] for name, lv in cell.items() if is_ambiguous(lv))


def cell_settings(cell: Mapping[str, Level]) -> dict[str, Any]:
    """What a cell's levels set."""
    found: dict[str, Any] = {}
    for level in cell.values():
        for key, value in level.settings.items():
            case = _case(key, value, cell) if has_cases(value) else {"value": value}
            if "value" in case:
                if key in found:
                    raise InputError(f"Two factors set {key}. Keep it in one.")
                found[key] = case["value"]
    return found


def has_cases(value: Any) -> bool:
    return isinstance(value, Mapping) and CASES in value


def _case(key: str, value: Mapping[str, Any], cell: Mapping[str, Level]) -> Mapping[str, Any]:
    for case in as_list(value[CASES]):
        when = case.get("when") if isinstance(case, Mapping) else None
        if isinstance(when, Mapping) and all(
            name in cell and matches(cell[name], [label]) for name, label in when.items()
        ):
            return case
    raise InputError(
        f"{key} follows several factors, and has no value for these levels. Run the file with the "
        "interpolation again, and list every level, old and new."
    )


def plain_levels(name: str, levels: list[Level]) -> list[Any]:
    """The inverse of `as_factors`."""
    if all(level.settings == {name: level.label} for level in levels):
        return [level.label for level in levels]
    return [{"label": level.label, **level.settings} for level in levels]
