"""Applying overrides to the keys of any kind of study."""

from collections.abc import Container, Mapping
from typing import Any

from simstudy.analysis.language import parse
from simstudy.config.factors import Level, as_claims, as_factors, as_list, as_rules, matches
from simstudy.config.schema import Config, Schema
from simstudy.core.errors import InputError, unknown
from simstudy.store.dataset import as_text, is_number


def set_entry(config: Config, key: str, value: Any, mappings: Container[str]) -> None:
    """Set `HEAD.REST`, if HEAD is one of the keys that hold `mappings`."""
    head, _, rest = key.partition(".")
    if head not in mappings or not isinstance(config.get(head) or {}, Mapping):
        raise InputError(f"{head} is set as a whole, so there is no key {key}. Set {head}=...")
    config[head] = {**(config.get(head) or {}), rest: value}


def _set_levels(config: Config, name: str, value: Any, schema: Schema) -> None:
    """A label of the factor picks that level; anything else is a new level."""
    if not isinstance(value, Mapping):
        old = config["factors"].get(name, [])
        by_text = {as_text(level.label): level for level in old}
        by_number = {level.label: level for level in old if is_number(level.label)}
        value = [
            by_text.get(as_text(one), by_number.get(one, one) if is_number(one) else one)
            for one in as_list(value)
        ]
        # A name that only labels bundles takes no new level.
        labels_only = old and not any(name in level.settings for level in old)
        settable = schema.may_sweep(name) and (name in schema.keys or not labels_only)
        new = [level for level in value if not isinstance(level, Level | Mapping)]
        if new and not settable:
            if old:
                raise unknown(f"level of {name}", new[0], (level.label for level in old))
            raise unknown("key to sweep", name, schema.cell_keys)
    config["factors"] |= as_factors({name: value}, schema)


def _without_outdated(before: Config, config: Config, changed: set[str], schema: Schema) -> Config:
    """The claims, exclusions, figures and published values that overrides leave valid.

    `config` is `before` with the new values of the `changed` keys, which stay as they were given.
    """

    def has(study: Config, name: str, level: Any) -> bool:
        if any(matches(own, [level]) for own in study["factors"].get(name, [])):
            return True
        return name in schema.axes and level in schema.labels(study, name)

    def lost(name: str, levels: Any) -> bool:
        """A level that the study never had is not lost but mistaken, and stays to be refused."""
        if changed.isdisjoint((name, f"factors.{name}", "factors")):
            return False
        return any(has(before, name, one) and not has(config, name, one) for one in as_list(levels))

    def stands(statement: str) -> bool:
        claim = parse(statement)
        named: list[tuple[str, Any]] = list(claim.where.items())
        for term in claim.terms:
            named += [(schema.axes[0], [term.protocol]), ("metric", term.metric or [])]
            named += term.at.items()
        return not any(lost(name, levels) for name, levels in named)

    def figure(spec: Any) -> Any:
        """One that picked levels which are gone shows all of the new ones."""
        if not isinstance(spec, Mapping) or not isinstance(spec.get("select"), Mapping):
            return spec
        return {**spec, "select": {k: v for k, v in spec["select"].items() if not lost(k, v)}}

    rules = (
        {name: [one for one in as_list(v) if not lost(name, [one])] for name, v in rule.items()}
        for rule in as_rules(config.get("exclude"))
    )
    found: Config = {"exclude": [rule for rule in rules if all(rule.values())]}
    if any(schema.is_design_key(key.partition(".")[0]) for key in changed - {*config["factors"]}):
        found["published"] = ()
    if config.get("claims") and "claims" not in changed:
        found["claims"] = list(filter(stands, as_claims(config["claims"])))
    if isinstance(config.get("figures"), list | tuple):
        found["figures"] = list(map(figure, config["figures"]))
    return config | {key: value for key, value in found.items() if key not in changed}


def overridden(base: Mapping[str, Any], changes: Mapping[str, Any], schema: Schema) -> Config:
    """A key that the study sweeps takes new levels; `factors.KEY` sweeps another."""
    config, changes = dict(base), schema.singular(changes)
    before = config | {"factors": as_factors(config.get("factors"), schema)}
    config["factors"] = as_factors(changes.get("factors", before["factors"]), schema)
    # Whole parts and new levels come first, so that the other keys can reach into them.
    for key in sorted(changes, key=lambda key: "." in key and not key.startswith("factors.")):
        head, value = key.partition(".")[0], changes[key]
        if key == "factors":
            continue
        if head == "factors" or key in config["factors"]:
            _set_levels(config, key.removeprefix("factors."), value, schema)
        elif not schema.has_key(head):
            raise schema.unknown_key(head, (*schema.keys, *config["factors"]))
        elif any(key in lv.settings for levels in config["factors"].values() for lv in levels):
            raise InputError(f"{key} is set by this study's factors. Choose among their levels.")
        else:
            schema.override(config, key, value)
    for key in config:
        if not schema.has_key(key):
            raise unknown("key", key, schema.keys)
    return _without_outdated(before, config, set(changes), schema) if changes else config
