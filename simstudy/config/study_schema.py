"""The keys of a study of model assessment, and how a dotted override reaches into its parts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from simstudy.config import build
from simstudy.config.build import as_part, label_of, labelled
from simstudy.config.catalogue import KEYED_GROUPS, PART_GROUPS, Catalogue, built_in_option, is_spec
from simstudy.config.factors import Factors, Level
from simstudy.config.interpolation import interpolations, marked, without_interpolations
from simstudy.config.overrides import set_entry
from simstudy.config.schema import SHARED_KEYS, NumericKeys, Schema
from simstudy.config.schema import Config as Config
from simstudy.core.errors import InputError, unknown
from simstudy.core.settings import count


@dataclass(frozen=True)
class StudyNumbers(NumericKeys):
    n: int = count(30, 2)
    truth_samples: int = count(5000, 20)
    points: int | None = count(None, 2)


_TUNING = ("tune", "tune_metric", "tune_rule", "versus")
_DESIGN = ("distribution", "learner", "step", "n", *_TUNING)
_CELL_KEYS = (*PART_GROUPS, *_TUNING, "test", *vars(StudyNumbers()))
ALIASES = {"protocols": "protocol", "metrics": "metric", "steps": "step"}


def set_key(config: Config, key: str, value: Any) -> None:
    """Values inside `config` are replaced, never changed, so they may be shared."""
    head, _, rest = key.partition(".")
    if key == head:
        config[head] = value
    elif head in KEYED_GROUPS:
        parts = labelled(head, config.get(head))
        label, name = build.split_label(head, rest, list(parts))
        config[head] = parts | {label: _amended(parts[label], name, value)}
    elif head in (*PART_GROUPS, "versus"):
        config[head] = _amended(config.get(head), rest, value)
    else:
        set_entry(config, key, value, ("tune", "factors", "names"))


def _amended(spec: Any, name: str, value: Any) -> dict[str, Any]:
    return {**spec, name: value} if isinstance(spec, Mapping) else {"use": spec, name: value}


def has_setting(group: str, spec: Any, name: str) -> bool:
    reaches_in = group == "versus" and name.startswith(("step.", "tune."))
    return reaches_in or name in settings_of(group, spec)


def settings_of(group: str, spec: Any) -> set[str]:
    spec = without_interpolations(spec)
    if group == "versus":
        return {"step", "tune", *as_part("learner", build.separated(spec)[0]).settings()}
    return set(as_part(group, spec).settings())


def _set_in_levels(config: Config, key: str, value: Any) -> bool:
    """Set a key of a swept distribution or learner, in each level that has it."""
    head, _, name = key.partition(".")
    swept, known = False, set()
    for levels in config["factors"].values():
        for i, (label, settings) in enumerate(levels):
            if name and head in settings and head not in KEYED_GROUPS:
                swept = True
                known |= settings_of(head, settings[head])
                if has_setting(head, settings[head], name):
                    known.add(name)
                    amended = _amended(settings[head], name, value)
                    levels[i] = Level(label, {**settings, head: amended})
    if swept and name not in known:
        raise unknown(f"{head} setting", name, sorted(known))
    return swept


def _inlined(group: str, spec: Any) -> Any:
    """A name of the user's, whose file holds interpolations, as the content of that file."""
    own = {"use": spec} if isinstance(spec, str) else spec
    catalogue = Catalogue.current()
    name = own.get("use") if isinstance(own, dict) else None
    if not isinstance(name, str) or not catalogue.is_own(group, name):
        return spec
    option = marked(catalogue.option(group, name))
    if not is_spec(option) and len(option) == 1:
        (option,) = labelled(group, option).values()
    option = _inlined(group, option)
    if not is_spec(option) or not any(interpolations(option)):
        return spec
    return option | {key: value for key, value in own.items() if key != "use"}


class StudySchema(Schema):
    axes, aliases, numbers = ("protocol", "metric"), ALIASES, StudyNumbers
    keys = (*_CELL_KEYS, *SHARED_KEYS, "against", "conditioned")
    set_key = staticmethod(set_key)

    def defaults(self) -> Config:
        """The parts that the built-in primary file names, and the default counts."""
        groups = [entry for entry in built_in_option("", "config")["defaults"] if entry != "_self_"]
        return {key: name for entry in groups for key, name in entry.items()} | super().defaults()

    def unknown_key(self, key: str, known: Iterable[str]) -> InputError:
        """A part's setting, typed without its part, is the usual cause."""
        for group in ("distribution", "learner"):
            name, options = key.removeprefix(f"{group}_"), Catalogue().options(group)
            if any(name in build.built_in_settings(group, one) for one in options):
                return InputError(f"Unknown key {key!r}. Did you mean '{group}.{name}'?")
        return unknown("key", key, known)

    def is_cell_key(self, key: str) -> bool:
        return key in _CELL_KEYS

    def is_design_key(self, key: str) -> bool:
        return key in _DESIGN

    def labels(self, config: Mapping[str, Any], axis: str) -> list[str]:
        if axis == "metric" and not config.get(axis):
            return ["squared", "zero_one"]  # the default, which depends on the target
        return list(labelled(axis, config.get(axis)))

    def override(self, config: Config, key: str, value: Any) -> None:
        if not _set_in_levels(config, key, value):
            if key in KEYED_GROUPS:  # a label that the study has keeps its settings
                own = labelled(key, config.get(key))
                value = {k: own.get(k, v) if v == k else v for k, v in labelled(key, value).items()}
            set_key(config, key, value)

    def label(self, key: str, value: Any) -> str | None:
        if key in PART_GROUPS and not isinstance(value, list):
            return label_of(key, without_interpolations(value))
        return build.rival_label(without_interpolations(value)) if key == "versus" else None

    def with_files(self, settings: Mapping[str, Any]) -> Config:
        found = dict(settings)
        for key in set(PART_GROUPS) & found.keys():
            if key not in KEYED_GROUPS:
                found[key] = _inlined(key, found[key])
            elif Catalogue.current().folders or any(interpolations(found[key])):
                found[key] = {k: _inlined(key, v) for k, v in labelled(key, found[key]).items()}
        return found

    def swept_axes(self, factors: Factors) -> Config:
        found: dict[str, dict[str, Any]] = {}
        for group in set(self.axes) & set(factors):
            found[group] = {}
            for label, settings in factors.pop(group):
                if group in settings and len(settings) > 1:
                    raise InputError(
                        f"The level {label} of {group} also sets other keys, but every {group} "
                        "runs in every cell. Give the factor another name."
                    )
                spec = settings.get(group, settings)
                if isinstance(spec, list):
                    found[group] |= {label_of(group, one): one for one in spec}
                else:
                    found[group][label] = spec
        return found
