"""The YAML files that give parts and studies their names. Listing them imports nothing heavy."""

from collections.abc import Container, Mapping, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from simstudy.config.files import exists, read_yaml
from simstudy.core.context import temporarily
from simstudy.core.errors import InputError, unknown
from simstudy.store.files import user_path

PART_GROUPS = ("distribution", "learner", "step", "protocol", "metric")
KEYED_GROUPS = ("step", "protocol", "metric")
"""Groups from which several options can be chosen, so that each file is keyed by its labels."""
GROUPS = (*PART_GROUPS, "backend", "experiment")
_EXAMPLE_PATHS = {
    "learner": "sklearn.ensemble.RandomForestClassifier",
    "step": "sklearn.decomposition.PCA",
}
MOST_CELLS = 20_000
CHOSEN_FILE = "the-chosen-file"
"""The name of a catalogue's `experiment`, whose own may be no name to Hydra."""
_BUILT_IN = "-built-in"
"""With this ending, a name means the built-in option even if a user's file hides it."""
_IN_USE: ContextVar["Catalogue"] = ContextVar("catalogue")


def _built_in(group: str) -> Path:
    if group == "experiment":
        return Path(str(files("simstudy.experiments")))
    return Path(str(files("simstudy.conf"))) / group


def is_spec(value: Any) -> bool:
    """Whether this gives one part or value, unlike a mapping of labels or of settings."""
    return not isinstance(value, Mapping) or "use" in value or "_target_" in value


def _pinned(content: dict[str, Any], names: Container[str]) -> dict[str, Any]:
    """A copy in which `use` of any of `names` means the built-in option."""
    copy = {k: _pinned(v, names) if isinstance(v, dict) else v for k, v in content.items()}
    if isinstance(used := copy.get("use"), str) and used in names:
        copy["use"] = used + _BUILT_IN
    return copy


@cache
def built_in_option(group: str, name: str) -> dict[str, Any]:
    """Shared between callers: do not change it."""
    return read_yaml(Catalogue().find(group, name))


@dataclass(frozen=True)
class Catalogue:
    """The built-in options, and those in a user's folders."""

    folders: Sequence[Path] = ()
    experiment: Path | None = None  # the chosen file, whose `defaults` may name those beside it
    used: dict[str, Path] = field(default_factory=dict, compare=False)
    """The user's files that have been read, by their paths in a folder for --config-dir."""

    @classmethod
    def current(cls) -> "Catalogue":
        return _IN_USE.get(cls())

    def in_use(self) -> AbstractContextManager[None]:
        """Meanwhile, a name anywhere in a configuration may be one of the user's."""
        return temporarily(_IN_USE, self)

    def places(self, group: str) -> list[Path]:
        """The folders of a group. A name means the file in the first one that has it."""
        beside = [self.experiment.parent] if self.experiment and group == "experiment" else []
        return [*beside, *(folder / group for folder in self.folders), _built_in(group)]

    def options(self, group: str) -> dict[str, Path]:
        found: dict[str, Path] = {}
        for place in reversed(self.places(group)):
            found |= {path.stem: path for path in sorted(place.glob("*.yaml"))}
        return found

    def file(self, group: str, name: str) -> Path | None:
        if (group, name) == ("experiment", CHOSEN_FILE):
            return self.experiment
        if name.endswith(_BUILT_IN):
            return Catalogue().options(group).get(name.removesuffix(_BUILT_IN))
        return self.options(group).get(name)

    def is_own(self, group: str, name: str) -> bool:
        """Whether the name means a file of the user's."""
        has_files = bool(self.folders or self.experiment)
        return has_files and self.file(group, name) != Catalogue().file(group, name)

    def read(self, group: str, name: str) -> dict[str, Any]:
        """A file's content. A built-in stays in reach of the file that hides it, by their name.

        The names inside a built-in file keep their meaning, whatever the user's folders hold.
        """
        files = self.options(group)
        hidden = {one for one, path in Catalogue().options(group).items() if files[one] != path}
        if not self.is_own(group, name) and Catalogue().file(group, name):
            return _pinned(built_in_option(group, name), hidden)
        content = read_yaml(path := self.find(group, name))
        in_group = any(path.parent == folder / group for folder in self.folders) and group
        self.used[f"{group}/{path.name}" if in_group else path.name] = path.absolute()
        if name not in hidden:
            return content
        if isinstance(bases := content.get("defaults"), list):
            own = (name, f"/{group}/{name}")
            content["defaults"] = [name + _BUILT_IN if base in own else base for base in bases]
        elif group in KEYED_GROUPS and is_spec(content):
            content = {name: content}  # like the file it hides, which others list beside theirs
        elif group in KEYED_GROUPS:
            for label, spec in content.items():
                if spec == name:
                    content[label] = {"use": name}
                elif label == name and not is_spec(spec or {}):
                    content[label] = {"use": name, **(spec or {})}
        return _pinned(content, {name})

    def option(self, group: str, name: str) -> dict[str, Any]:
        """A file's content, on top of the options of its group that its `defaults` list."""
        if not self.folders:
            return built_in_option(group, name)
        from omegaconf import OmegaConf

        content = self.read(group, name)
        if (order := content.pop("defaults", None)) is None:
            return content
        if not isinstance(order, list) or not all(isinstance(base, str) for base in order):
            raise InputError(f"The defaults of the {group} {name} must list names of {group}s.")
        layers = [
            content if base == "_self_" else self.option(group, base)
            for base in dict.fromkeys([*order, "_self_"])
        ]
        return OmegaConf.to_container(OmegaConf.merge(*layers))  # type: ignore[return-value]

    def find(self, group: str, name: str) -> Path:
        if path := self.file(group, name):
            return path
        if group == "experiment" and name.lower().endswith((".yaml", ".yml")):
            return user_path(name)
        for folder in self.folders:
            if exists(misnamed := folder / group / f"{name}.yml"):
                raise InputError(f"Hydra reads only .yaml files. Rename {misnamed}.")
        raise self._unknown(group, name)

    def _unknown(self, group: str, name: str) -> InputError:
        if group not in PART_GROUPS:
            return unknown(group, name, self.options(group))
        # Only a slip of the keys gets a suggestion: a word that is merely alike gets none.
        close = get_close_matches(name.lower(), self.options(group), n=1, cutoff=0.75)
        hint = f"Did you mean {close[0]!r}?" if close else f"simstudy list {group} names them."
        for other in (other for other in PART_GROUPS if name in self.options(other)):
            hint = f"It is a {other}: write {other}={name}."
        example = _EXAMPLE_PATHS.get(group, "module.name")
        return InputError(
            f"Unknown {group} {name!r}. {hint} Any other takes a dotted path, as {example}."
        )

    def study(self, name: str) -> dict[str, Any]:
        """The configuration of a named study, or of the YAML file at that path."""
        title = self.find("experiment", name).stem.replace("_", " ").capitalize()
        return {"title": title} | self.read("experiment", name)

    def summary(self, group: str, name: str) -> str:
        """The comment with which the file begins."""
        text = self.find(group, name).read_text(encoding="utf-8-sig", errors="replace")
        comments = (line for line in text.splitlines()[:2] if line.startswith("#"))
        return next((line.lstrip("# ") for line in comments if "@package" not in line), "")
