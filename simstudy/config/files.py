"""Reading a YAML file, within limits."""

import os
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from simstudy.core.errors import InputError, cause

_LARGEST_FILE = 2**20
_MOST_REPEATED = 20_000  # values that aliases may add; 50 characters of text count as one
DEEPEST = 40


def exists(path: str | Path) -> bool:
    """Unlike pathlib, this takes text that is too long to be a path."""
    return os.path.exists(path)  # noqa: PTH110


@dataclass
class _Node:
    """A list or a mapping that is being read."""

    anchor: str | None
    is_mapping: bool
    children: int = 0
    size: int = 1  # values, once aliases are expanded
    keys: set[Any] = field(default_factory=set)


def _meanings(key: Any) -> set[Any]:
    """The text of a key's event, and the value that it would become: 1, 01 and 1.0 are one key."""
    import yaml

    if key.implicit[0] and len(key.value) < 100:  # it has neither quotes nor a tag
        with suppress(ValueError, TypeError, yaml.YAMLError):
            value = yaml.load(key.value, yaml.CSafeLoader)
            return {key.value, float(value) if isinstance(value, str) else value}
    return {key.value}


def _check_shape(text: str, path: Path) -> None:
    """Refuse, without building it, a document that is huge or would lose an entry."""
    import yaml

    nodes, sizes, repeated = [_Node(None, False)], dict[str | None, int](), 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            nodes.append(_Node(event.anchor, isinstance(event, yaml.MappingStartEvent)))
            if len(nodes) > DEEPEST:
                raise InputError(f"{path} nests deeper than {DEEPEST} levels. Flatten it.")
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            node = nodes.pop()
            size = sizes[node.anchor] = node.size
        elif isinstance(event, yaml.ScalarEvent):
            size = sizes[event.anchor] = 1 + len(event.value) // 50
            if "\0" in event.value:
                raise InputError(f"{path} has a NUL character, which no result can hold. Drop it.")
            if nodes[-1].is_mapping and nodes[-1].children % 2 == 0 and event.value != "<<":
                if not nodes[-1].keys.isdisjoint(meanings := _meanings(event)):
                    raise InputError(f"{path} has the key {event.value} twice. Keep one.")
                nodes[-1].keys |= meanings
        elif isinstance(event, yaml.AliasEvent):
            size = sizes.get(event.anchor, 1)
            if (repeated := repeated + size) > _MOST_REPEATED:
                raise InputError(
                    f"The aliases in {path} repeat more than {_MOST_REPEATED:,} values, which is "
                    "the limit. Use fewer."
                )
        else:
            continue
        nodes[-1].children += 1
        nodes[-1].size += size


@lru_cache(maxsize=128)
def _parsed(text: str, path: Path) -> Any:
    from omegaconf import OmegaConf

    _check_shape(text, path)
    return OmegaConf.to_container(OmegaConf.create(text))


def read_yaml(path: Path) -> dict[str, Any]:
    """With interpolations left as they are written."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST_FILE + 1)
        if len(text) > _LARGEST_FILE:
            raise InputError(f"{path} is larger than 1 MB, the limit for a configuration file.")
        content = deepcopy(_parsed(text, path))
    except (InputError, RecursionError):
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
