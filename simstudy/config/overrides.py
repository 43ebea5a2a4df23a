"""The keys of a study, and changing them by dotted overrides."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from simstudy.analysis.language import parse
from simstudy.config.build import as_part, built_in_settings, labelled, rival_settings, split_label
from simstudy.config.catalogue import KEYED_GROUPS, PART_GROUPS, Catalogue, built_in_option
from simstudy.config.factors import (
    Level,
    as_claims,
    as_factors,
    as_list,
    as_rules,
    matches,
    singular,
)
from simstudy.config.interpolation import without_interpolations
from simstudy.core.errors import InputError, unknown
from simstudy.core.settings import Part, count
from simstudy.store.dataset import as_text, is_number


@dataclass(frozen=True)
class Counts(Part):
    """The whole numbers of a study, or of one of its cells."""

    n: int = count(30, 2)
    replicates: int = count(2000)
    seed: int = count(0, 0)
    truth_samples: int = count(5000, 20)

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> "Counts":
        return cls(**{key: config[key] for key in asdict(cls())})


CELL_KEYS = (*PART_GROUPS, "tune", "tune_metric", "tune_rule", "versus", "test", *asdict(Counts()))
"""What may differ between the cells of a study."""
STUDY_KEYS = (
    *CELL_KEYS,
    *("factors", "exclude", "claims", "alpha", "multiplicity"),
    *("precision", "against", "conditioned"),
    *("title", "question", "topic", "names", "math", "figures", "published"),
)
Config = dict[str, Any]


def default_study() -> Config:
    """The parts that the built-in primary file names, and the default counts."""
    groups = [entry for entry in built_in_option("", "config")["defaults"] if entry != "_self_"]
    return {group: name for entry in groups for group, name in entry.items()} | asdict(Counts())


def unknown_key(key: str, known: Iterable[str]) -> InputError:
    """A part's setting, typed without its part, is the usual cause."""
    catalogue = Catalogue()
    for group in ("distribution", "learner"):
        name = key.removeprefix(f"{group}_")
        if any(name in built_in_settings(group, one) for one in catalogue.options(group)):
            return InputError(f"Unknown key {key!r}. Did you mean '{group}.{name}'?")
    return unknown("key", key, known)


def set_key(config: Config, key: str, value: Any) -> None:
    """Values inside `config` are replaced, never changed, so they may be shared."""
    head, _, rest = key.partition(".")
    if key == head:
        config[head] = value
    elif head in KEYED_GROUPS:
        parts = labelled(head, config.get(head))
        label, name = split_label(head, rest, list(parts))
        config[head] = parts | {label: _amended(parts[label], name, value)}
    elif head in (*PART_GROUPS, "versus"):
        config[head] = _amended(config.get(head), rest, value)
    elif head in ("tune", "factors", "names") and isinstance(config.get(head) or {}, Mapping):
        config[head] = {**(config.get(head) or {}), rest: value}
    else:
        raise InputError(f"{head} is set as a whole, so there is no key {key}. Set {head}=...")


def _amended(spec: Any, name: str, value: Any) -> dict[str, Any]:
    return {**spec, name: value} if isinstance(spec, Mapping) else {"use": spec, name: value}


def has_setting(group: str, spec: Any, name: str) -> bool:
    if group == "versus" and name.startswith(("step.", "tune.")):
        return True
    return name in settings_of(group, spec)


def settings_of(group: str, spec: Any) -> set[str]:
    if group == "versus":
        return rival_settings(without_interpolations(spec))
    return set(as_part(group, without_interpolations(spec)).settings())


def _set_in_levels(config: Config, key: str, value: Any) -> bool:
    """Set a key of a swept distribution or learner, in each level that has it."""
    head, _, name = key.partition(".")
    swept, known = False, set()
    for levels in config["factors"].values():
        for i, (label, settings) in enumerate(levels):
            if key in settings:
                raise InputError(
                    f"{key} is set by this study's factors. Choose among their levels."
                )
            if name and head in settings and head not in KEYED_GROUPS:
                swept = True
                known |= settings_of(head, settings[head])
                if has_setting(head, settings[head], name):
                    known.add(name)
                    levels[i] = Level(
                        label, {**settings, head: _amended(settings[head], name, value)}
                    )
    if swept and name not in known:
        raise unknown(f"{head} setting", name, sorted(known))
    return swept


def _set_levels(config: Config, name: str, value: Any) -> None:
    """A label of the factor picks that level; anything else is a new level."""
    if isinstance(value, Mapping):
        config["factors"] |= as_factors({name: value})
        return
    old = config["factors"].get(name, [])
    by_text = {as_text(level.label): level for level in old}
    by_number = {level.label: level for level in old if is_number(level.label)}
    levels = [
        by_text.get(as_text(one), by_number.get(one, one) if is_number(one) else one)
        for one in as_list(value)
    ]
    for level in levels:
        if not isinstance(level, Level | Mapping) and name.partition(".")[0] not in CELL_KEYS:
            raise (
                unknown(f"level of {name}", level, (lv.label for lv in old))
                if old
                else unknown("key to sweep", name, CELL_KEYS)
            )
    config["factors"] |= as_factors({name: levels})


_DESIGN = ("distribution", "learner", "step", "tune", "tune_metric", "tune_rule", "n", "versus")
"""With any of these changed, a published value is about another study."""


def _has(config: Mapping[str, Any], name: str, level: Any) -> bool:
    if any(matches(own, [level]) for own in config["factors"].get(name, [])):
        return True
    if name == "metric" and not config.get(name):
        return level in ("squared", "zero_one")  # the default, which depends on the target
    return name in ("protocol", "metric") and level in list(labelled(name, config.get(name)))


@dataclass(frozen=True)
class _OutdatedKeys:
    """Claims, exclusions, figures and published values that overrides have made obsolete.

    `config` is `before` with the new values of the `changed` keys.
    """

    before: Mapping[str, Any]
    config: Mapping[str, Any]
    changed: set[str]

    def _lost(self, name: str, wanted: Any) -> bool:
        """Whether an override took away any of these levels, protocols or metrics.

        One that the study never had is not lost but mistaken, and stays to be refused.
        """
        if self.changed.isdisjoint((name, f"factors.{name}", "factors")):
            return False
        return any(
            _has(self.before, name, one) and not _has(self.config, name, one)
            for one in as_list(wanted)
        )

    def _stands(self, statement: str) -> bool:
        claim = parse(statement)
        named: list[tuple[str, Any]] = list(claim.where.items())
        for term in claim.terms:
            named += [("protocol", [term.protocol]), ("metric", term.metric or [])]
            named += term.at.items()
        return not any(self._lost(name, wanted) for name, wanted in named)

    def _figure(self, spec: Any) -> Any:
        """One that picked levels which are gone shows all of the new ones."""
        if not isinstance(spec, Mapping) or not isinstance(spec.get("select"), Mapping):
            return spec
        kept = {name: v for name, v in spec["select"].items() if not self._lost(name, v)}
        return {**spec, "select": kept}

    def dropped(self) -> dict[str, Any]:
        """The new values of those four keys, unless the user gave them too."""
        config, found = self.config, dict[str, Any]()
        if any(k.partition(".")[0] in _DESIGN for k in self.changed - config["factors"].keys()):
            found["published"] = ()
        rules = (
            {name: [w for w in as_list(v) if not self._lost(name, [w])] for name, v in rule.items()}
            for rule in as_rules(config.get("exclude"))
        )
        found["exclude"] = [rule for rule in rules if all(rule.values())]
        if config.get("claims") and "claims" not in self.changed:
            found["claims"] = list(filter(self._stands, as_claims(config["claims"])))
        if isinstance(config.get("figures"), list | tuple):
            found["figures"] = list(map(self._figure, config["figures"]))
        return {key: value for key, value in found.items() if key not in self.changed}


def overridden(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Config:
    """A key that the study sweeps takes new levels; `factors.KEY` sweeps another."""
    config, changes = singular(base), singular(changes)
    before = config | {"factors": as_factors(config.get("factors"))}
    config["factors"] = as_factors(changes.get("factors", before["factors"]))
    # Whole parts and new levels come first, so that the other keys can reach into them.
    for key in sorted(changes, key=lambda key: "." in key and not key.startswith("factors.")):
        head, value = key.partition(".")[0], changes[key]
        if key == "factors":
            continue
        if head == "factors" or key in config["factors"]:
            _set_levels(config, key.removeprefix("factors."), value)
        elif head not in STUDY_KEYS:
            raise unknown_key(head, (*STUDY_KEYS, *config["factors"]))
        elif not _set_in_levels(config, key, value):
            if key in KEYED_GROUPS:  # a label that the study has keeps its settings
                own = labelled(key, config.get(key))
                value = {k: own.get(k, v) if v == k else v for k, v in labelled(key, value).items()}
            set_key(config, key, value)
    for key in config:
        if key not in STUDY_KEYS:
            raise unknown("key", key, STUDY_KEYS)
    if changes:
        config |= _OutdatedKeys(before, config, set(changes)).dropped()
    return config
