"""A command line's words, in Hydra's override grammar."""

import re
import uuid
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from simstudy.config.catalogue import Catalogue
from simstudy.config.files import exists
from simstudy.core.errors import InputError, unknown
from simstudy.core.redaction import HIDDEN, is_secret, without_secrets
from simstudy.core.shell import command_line
from simstudy.store.files import user_path

_TABLE_KEYS = (
    r"(?:distribution\.)?(?:data|target|event|groups|time(?!=\[)|date_format|positive|sheet|separator"
    r"|decimal|thousands)|predict|predictions(?!=\[)|external|by"
)
_TEXT_KEYS = r"out|question|estimand|title|topic|names\.[^=]+|backend\.address|experiment"
"""Keys whose value is taken as typed: paths and names have spaces, accents and commas."""
_LIST_KEYS = (
    *("protocol", "method", "metric", "step", "claims", "recompute", "studies", "measures", "rows"),
    *("columns", "features", "ignore", "categorical", "numeric", "missing", "versus"),
)
_SWEEP = re.compile(r".,|^(choice|range|glob|sort|shuffle|tag)\(")
_LIST = re.compile(r"\+*([\w.]+)=\[([^\[\]{}'\"]*)\]")


@dataclass
class Overrides:
    values: dict[str, Any] = field(default_factory=dict)
    sweeps: dict[str, list[Any]] = field(default_factory=dict)
    hydra: list[str] = field(default_factory=list)  # Hydra's own, such as hydra/launcher=...


@dataclass(frozen=True)
class Arguments:
    words: list[str]
    argv: list[str]
    catalogue: Catalogue
    config_name: str = "config"
    multirun: bool = False
    dry_run: bool = False
    print_config: bool = False
    owns_process: bool = False  # as against a call of `main` from a program
    reads_tables: bool = True  # if not, a key such as `target` is the user's, and may be a number

    @cached_property
    def positional(self) -> list[str]:
        return [
            word
            for word in self.words
            if ("=" not in word and word[:1] != "~") or (exists(word) and Path(word).is_dir())
        ]

    def folder(self, command: str) -> Path:
        if len(self.positional) != 1:
            raise InputError(f"Give one folder of results: simstudy {command} DIR.")
        return user_path(self.positional[0])

    def overrides(self, *, positional: bool = False) -> Overrides:
        if self.positional and not positional:
            word = self.positional[0]
            example = f", such as {command_line([f'data={word}'])}" if exists(word) else ""
            raise InputError(f"Write {word!r} as KEY=VALUE, without spaces{example}.")
        found = Overrides()
        for word in self.words:
            if word.lstrip("+~").startswith(("hydra/", "hydra.")):
                found.hydra.append(word)
            elif word not in self.positional:
                self._read(word, found)
        return found

    def values(
        self, known: Collection[str] | None = None, *, positional: bool = False
    ) -> dict[str, Any]:
        """The settings of a command that does not sweep."""
        found = self.overrides(positional=positional)
        if found.sweeps or found.hydra or self.dry_run or self.print_config:
            raise InputError("Sweeps, launchers, --dry-run and --cfg are for simulations only.")
        for key in found.values:
            if known is not None and key not in known:
                raise unknown("key", key, known)
        return found.values

    def only(self, key: str) -> "Arguments":
        return replace(self, words=[word for word in self.words if _key(word) == key])

    def has(self, key: str) -> bool:
        return bool(self.only(key).words)

    def after(self, words: list[str], *, sweeps: bool) -> "Arguments":
        """With the words of a file's `hydra` block first, so that the typed ones win.

        `hydra.mode` becomes -m, as do the block's `sweeps`, since a sweep is one study.
        """
        multirun, kept, typed = self.multirun or sweeps, [], set(map(_key, self.words))
        for word in [word for word in words if _key(word) not in typed] + self.words:
            if _key(word) == "hydra.mode":
                multirun |= "MULTIRUN" in word.upper()
            elif not _key(word).startswith(("hydra.sweeper", "hydra/sweeper")):
                kept.append(word)
            elif not word.endswith("hydra/sweeper=basic"):
                raise InputError(f"{word} is not supported: a sweep is a grid. Use -m KEY=A,B.")
        return replace(self, words=kept, multirun=multirun)

    def _read(self, word: str, found: Overrides) -> None:
        key, value, swept = self._parsed(word)
        if key in found.sweeps or (key in found.values and swept):
            raise InputError(f"{key} is given twice. Keep one.")
        tunes = swept and key.startswith(("tune.", "versus.tune."))
        if not swept or (tunes and not any(isinstance(one, list) for one in value)):
            found.values[key] = value
        elif self.multirun:
            found.sweeps[key] = value
        else:
            listing = f", or list them: {key}=[A,B]" if key in _LIST_KEYS else ""
            raise InputError(f"{word} has several values. Add -m to sweep them{listing}.")

    def _parsed(self, word: str) -> tuple[str, Any, bool]:
        """The key, its value or its levels, and whether it has levels."""
        from hydra.core.override_parser.types import Glob

        from simstudy.cli.grammar import parse, plain

        keys = f"{_TEXT_KEYS}|{_TABLE_KEYS}" if self.reads_tables else _TEXT_KEYS
        if text := re.fullmatch(rf"\+*({keys})=(?!['\"])(.*)", word, re.S):  # unless it is quoted
            if text[1] in ("experiment", "out", "backend.address") and text[2] == "null":
                return text[1], None, False
            if not (self.multirun and _SWEEP.search(text[2])):
                return text[1], text[2], False
            if "\\" in text[2]:  # Windows paths, whose backslashes the grammar reads as escapes
                return text[1], text[2].split(","), True
        if (override := parse(word)) is None:
            if listed := _LIST.fullmatch(word):
                return listed[1], [item.strip() for item in listed[2].split(",")], False
            raise InputError(
                f"Cannot read {word[:200]!r}. Write KEY=VALUE or KEY=[A,B], with quotes that reach "
                "simstudy around text: 'KEY=\"some text\"'."
            )
        key = override.key_or_group
        if override.is_delete():
            raise InputError(f"Keys cannot be deleted with ~. Give {key} the value that you want.")
        if override.package is not None:
            raise InputError(f"{word} moves {key} with @, which is not supported. Write {key}=...")
        if not override.is_sweep_override():
            return key, plain(override.value()), False
        if isinstance(pattern := override.value(), Glob):
            return key, pattern.filter(list(self.catalogue.options(key))), True
        if not override.is_discrete_sweep():
            raise InputError(f"{word} is not a list of values. Use {key}=A,B,C or range(...).")
        return key, plain(list(override.sweep_iterator())), True

    def how_to_resume(self, out: Path | None) -> str:
        again = f"{self.command('out', 'overwrite', 'recompute')} {command_line([f'out={out}'])}"
        return f"What was finished is kept. To resume, run:\n  {again}"

    def command(self, *without: str) -> str:
        """The command as typed, without some keys, and with its secrets hidden."""
        kept = [word for word in self.argv if re.split("[=./]", word.lstrip("+"))[0] not in without]
        return command_line(["simstudy", *map(_without_secret, kept)])


def _key(word: str) -> str:
    return word.lstrip("+~").partition("=")[0]


def _without_secret(word: str) -> str:
    hidden = without_secrets(word)
    return f"{_key(word)}={HIDDEN}" if hidden != word and is_secret(_key(word)) else hidden


def output_folder(given: Any) -> Path:
    """The folder given, or the name of a fresh one."""
    if given not in (None, ""):
        return user_path(str(given))
    return Path("results", "runs", f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{uuid.uuid4().hex[:4]}")
