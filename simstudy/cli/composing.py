"""What the chosen files and the overrides make of a command's configuration."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from hydra.core.utils import setup_globals

from simstudy.cli.arguments import Arguments, Overrides
from simstudy.cli.grammar import written
from simstudy.cli.hydra_source import compose, groups_of, has_package
from simstudy.config.catalogue import CHOSEN_FILE, KEYED_GROUPS, PART_GROUPS, Catalogue, is_spec
from simstudy.config.cell_interpolation import settled
from simstudy.config.interpolation import marked
from simstudy.config.study_schema import Config, StudySchema
from simstudy.core.describe import flatten
from simstudy.core.errors import InputError
from simstudy.core.redaction import HIDDEN, is_secret
from simstudy.kinds import kind_of
from simstudy.simulation.simulation import Simulation

_GROUPS = (*PART_GROUPS, "backend")
_SWEEPS = "hydra.sweeper.params."


def _looked_up(catalogue: Catalogue, group: str, chosen: Any) -> Any:
    """The user's own options as their mappings. Built-in names need no composing."""
    if group in KEYED_GROUPS and isinstance(chosen, list):
        if not all(isinstance(name, str) for name in chosen):
            return chosen
        found: Config = {}
        for name in chosen:
            one = _looked_up(catalogue, group, name)
            one = one if isinstance(one, dict) else {name.rpartition(".")[2]: one}
            for label in found.keys() & one.keys():
                raise InputError(f"The {group} {label} is listed twice. List it once.")
            found |= one
        return found
    # A mapping, the dotted path of some code, or an interpolation.
    if not isinstance(chosen, str) or "." in chosen or "${" in chosen or chosen == "???":
        return chosen
    path = catalogue.find(group, chosen)
    if not catalogue.is_own(group, chosen):
        return chosen
    content = compose(catalogue, None, [f"+{group}={written(chosen)}"])
    for key in content.keys() - {group}:
        raise InputError(f"{path} also sets {key}. Move that to a file in experiment/.")
    spec = content.get(group, {})
    return {chosen: spec} if group in KEYED_GROUPS and is_spec(spec) else spec


def _with_own_options(catalogue: Catalogue, values: Mapping[str, Any]) -> Config:
    """`values`, with the user's own names looked up."""
    found = dict(values)
    for key, value in values.items():
        if key in _GROUPS and value not in (None, "null", None if key == "protocol" else "none"):
            found[key] = _looked_up(catalogue, key, value)
        elif key in KEYED_GROUPS:
            found[key] = None
        elif key == "versus" and isinstance(value, str):
            found[key] = None if value == "none" else _looked_up(catalogue, "learner", value)
        elif key == "tune.learner" and isinstance(value, list):
            found[key] = [_looked_up(catalogue, "learner", name) for name in value]
    return found


def _files(arguments: Arguments, name: Any) -> tuple[Config, Config]:
    """The primary file with the experiment on top, and the settings that they give to whichever
    distribution or learner the command line chooses."""
    catalogue, primary = arguments.catalogue, arguments.config_name
    own_primary = catalogue.is_own("", primary) or primary != "config"
    study = {} if name is None else catalogue.study(str(name))
    # A study of simstudy's keys alone gives each of them whole; any other is Hydra's to merge.
    path = catalogue.find("experiment", str(name)) if study else None
    merged = path and ("defaults" in study or "hydra" in study or has_package(path))
    typed_generate = arguments.has("generate")
    if not merged and not own_primary:
        return study or ({} if typed_generate else StudySchema().defaults()), {}
    groups, overrides = groups_of(catalogue, primary), []
    if path and merged:
        catalogue = replace(catalogue, experiment=path)
        overrides = [f"{'' if 'experiment' in groups else '+'}experiment={CHOSEN_FILE}"]
    elif path and "experiment" in groups:
        overrides = ["~experiment"]
    chosen = {group for group in _GROUPS if arguments.has(group)}
    replaced = [group for group in ("distribution", "learner") if group in chosen & groups]
    listed = catalogue.read("", primary).get("defaults", [])
    overrides += [f"~{group}" for group in chosen if {group: "???"} in listed]
    config, settings = compose(catalogue, primary, overrides), Config()
    if typed_generate or kind_of(config | study) is Simulation:
        usual = {} if own_primary else compose(catalogue, primary, [])  # the parts of a Study
        config = {k: v for k, v in config.items() if k not in PART_GROUPS or v != usual.get(k)}
    elif replaced:
        bare = compose(catalogue, primary, [*{*overrides, *(f"~{group}" for group in replaced)}])
        for group in (group for group in replaced if not is_spec(bare.get(group))):
            final = flatten(config[group], group)
            settings |= {k: v for k, v in flatten(bare[group], group).items() if final.get(k) == v}
    return config | ({} if merged else study), settings


def _with_hydra_keys(arguments: Arguments, config: Config) -> Arguments:
    """Move Hydra's own keys from `config` to the arguments, as the words that would set them."""
    words = [f"{key}={config.pop(key)}" for key in list(config) if key.startswith("hydra/")]
    block = flatten(config.pop("hydra", {}), "hydra")
    for key, value in block.items():
        if key.startswith(_SWEEPS):
            text = value if isinstance(value, str) else written(value)
            words.append(f"{key.removeprefix(_SWEEPS)}={text}")
        else:
            words.append(f"++{key}={written(value)}")
    return arguments.after(words, sweeps=any(key.startswith(_SWEEPS) for key in block))


@dataclass(frozen=True)
class Composed:
    """A configuration and the changes to it; sweeps are the changes `factors.KEY`.

    Interpolations that follow a swept key are still to be filled in.
    """

    config: Config
    changes: Config
    secrets: dict[str, str]
    hydra: list[str]

    def pop(self, key: str, default: Any = None) -> Any:
        """Take out a key that is not the study's."""
        return self.changes.pop(key, self.config.pop(key, default))


def _factor(key: str) -> str:
    return f"factors.{key.removeprefix('factors.')}"


def _swept(catalogue: Catalogue, key: str, levels: list[Any]) -> Config:
    if key in ("protocol", "metric"):
        names = [n for level in levels for n in (level if isinstance(level, list) else [level])]
        distinct = [name for i, name in enumerate(names) if name not in names[:i]]
        return {key: _looked_up(catalogue, key, distinct)}
    if key in (*PART_GROUPS, "versus"):
        specs = (_with_own_options(catalogue, {key: level})[key] for level in levels)
        levels = [
            level if spec == level else {"label": level, key: spec}
            for level, spec in zip(levels, specs, strict=True)
        ]
    return {_factor(key): levels}


def _with_parts(catalogue: Catalogue, base: Config, found: Overrides, *, named: bool) -> Config:
    """The changes to a `Study`. In these and in `base`, the user's own names are looked up."""
    if catalogue.folders:
        own = {key: base[key] for key in PART_GROUPS if isinstance(base.get(key), str | list)}
        base |= _with_own_options(catalogue, own)
    ridge = ("ridge", Catalogue().option("learner", "ridge"))
    if not named and base.get("learner") in ridge and "learner" not in found.values | found.sweeps:
        base["learner"] = None  # ridge or logistic, by the task
    changes = _with_own_options(catalogue, found.values)
    for key, levels in found.sweeps.items():
        changes |= _swept(catalogue, key, levels)
    return changes


def composed(arguments: Arguments) -> Composed:
    catalogue = arguments.catalogue
    catalogue.used.clear()  # of a suite's earlier studies
    name = arguments.only("experiment").overrides().values.get("experiment")
    base, settings = _files(arguments, name)
    arguments = _with_hydra_keys(arguments, base)
    kind = Simulation if arguments.has("generate") else kind_of(base)
    found = replace(arguments, reads_tables=kind is not Simulation).overrides()
    if found.values.pop("experiment", None) != name or "experiment" in found.sweeps:
        raise InputError("Named studies cannot be swept. Run each, or simstudy suite.")
    if kind is Simulation:  # no key of its own names a file
        changes = dict(found.values)
        for key, levels in found.sweeps.items():
            changes[key if key in ("method", "methods") else _factor(key)] = levels
    else:
        changes = {key: value for key, value in settings.items() if key not in found.sweeps}
        changes |= _with_parts(catalogue, base, found, named=name is not None)
    setup_globals()  # Hydra's resolvers, such as ${now:...}
    config, changes, secrets = settled(marked(base), marked(changes), kind.schema)
    typed = (value for key, value in found.values.items() if is_secret(key))
    secrets |= {value: HIDDEN for value in typed if isinstance(value, str) and value}
    return Composed(config, changes, secrets, found.hydra)
