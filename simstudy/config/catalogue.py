"""The YAML files that give parts and studies their names. Listing them imports nothing heavy."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from simstudy.core.errors import InputError, cause, unknown

PART_GROUPS = ("distribution", "learner", "step", "protocol", "metric")
KEYED_GROUPS = ("step", "protocol", "metric")
"""Groups from which several options can be chosen, so that each file is keyed by its labels."""
GROUPS = (*PART_GROUPS, "backend", "experiment")
_LARGEST_FILE = 2**20
_FOLDERS: ContextVar[Sequence[Path]] = ContextVar("folders", default=())


def _built_in(group: str) -> Path:
    if group == "experiment":
        return Path(str(files("simstudy.experiments")))
    return Path(str(files("simstudy.conf"))) / group


def read_yaml(path: Path) -> dict[str, Any]:
    """With interpolations left as they are written."""
    from omegaconf import OmegaConf

    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise InputError(f"{path} is larger than 1 MB, the limit for a configuration file.")
        content = OmegaConf.to_container(OmegaConf.create(path.read_text(encoding="utf-8-sig")))
    except InputError:
        raise
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except Exception as error:
        line = getattr(getattr(error, "problem_mark", None), "line", None)
        problem = (
            cause(error) if line is None else f"line {line + 1}: {getattr(error, 'problem', '')}"
        )
        raise InputError(f"Cannot read {path} ({problem}). Mend the file.") from None
    if not content or not isinstance(content, dict):
        raise InputError(f"{path} must hold lines of the form key: value.")
    return {str(key): value for key, value in content.items()}


@cache
def built_in_option(group: str, name: str) -> dict[str, Any]:
    """Shared between callers: do not change it."""
    return read_yaml(Catalogue().find(group, name))


@dataclass(frozen=True)
class Catalogue:
    """The built-in options, and those in a user's folders."""

    folders: Sequence[Path] = ()

    @classmethod
    def current(cls) -> "Catalogue":
        return cls(_FOLDERS.get())

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Meanwhile, a name anywhere in a configuration may be one of the user's."""
        token = _FOLDERS.set(self.folders)
        try:
            yield
        finally:
            _FOLDERS.reset(token)

    def option(self, group: str, name: str) -> dict[str, Any]:
        """A file's content, on top of the options of its group that its `defaults` list."""
        if not self.folders or (path := self.find(group, name)).is_relative_to(_built_in(group)):
            return built_in_option(group, name)
        from omegaconf import OmegaConf

        content = read_yaml(path)
        bases = [base for base in content.pop("defaults", []) if base not in ("_self_", name)]
        merged: Any = OmegaConf.merge(*(self.option(group, str(base)) for base in bases), content)
        return OmegaConf.to_container(merged)  # type: ignore[return-value]

    def options(self, group: str) -> dict[str, Path]:
        found = {path.stem: path for path in sorted(_built_in(group).glob("*.yaml"))}
        for folder in self.folders:
            for path in sorted((folder / group).glob("*.yaml")):
                if path.stem in found:  # Hydra would silently prefer the built-in one
                    raise InputError(f"{path} has the name of a built-in {group}. Rename it.")
                found[path.stem] = path
        return found

    def find(self, group: str, name: str) -> Path:
        options = self.options(group)
        if name in options:
            return options[name]
        if group == "experiment" and name.lower().endswith((".yaml", ".yml")):
            return Path(name).expanduser()
        for folder in self.folders:
            if (misnamed := folder / group / f"{name}.yml").exists():
                raise InputError(f"Hydra reads only .yaml files. Rename {misnamed}.")
        example = "sklearn.ensemble.RandomForestClassifier" if group == "learner" else "module.name"
        other = f" Any other takes a dotted path, such as {example}." * (group in PART_GROUPS)
        raise InputError(f"{unknown(group, name, options)}{other}")

    def summary(self, group: str, name: str) -> str:
        """The comment with which the file begins."""
        text = self.find(group, name).read_text(encoding="utf-8-sig", errors="replace")
        comments = (line for line in text.splitlines()[:2] if line.startswith("#"))
        return next((line.lstrip("# ") for line in comments if "@package" not in line), "")
