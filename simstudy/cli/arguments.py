"""A command line's words, in Hydra's override grammar."""

import re
import shlex
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from simstudy.config.catalogue import Catalogue
from simstudy.core.errors import InputError, unknown

_TEXT_KEYS = re.compile(
    r"\+*((?:distribution\.)?(?:out|data|target|groups|positive|sheet|separator|decimal|thousands)|predict|question|title|backend\.address|experiment)=(.*)",
    re.S,
)
"""Keys whose value is taken as typed: paths and names have spaces, accents and commas."""
_LIST_KEYS = (
    *("protocol", "metric", "step", "claims", "recompute", "studies", "measures", "rows"),
    *("columns", "features", "ignore", "categorical", "numeric", "missing"),
)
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

    @cached_property
    def positional(self) -> list[str]:
        return [w for w in self.words if ("=" not in w and w[:1] != "~") or Path(w).is_dir()]

    def folder(self, command: str) -> Path:
        if len(self.positional) != 1:
            raise InputError(f"Give one folder of results: simstudy {command} DIR.")
        return Path(self.positional[0]).expanduser()

    def overrides(self, *, positional: bool = False) -> Overrides:
        if self.positional and not positional:
            word = self.positional[0]
            example = f", such as {shlex.quote(f'data={word}')}" * Path(word).is_file()
            raise InputError(f"Write {word!r} as KEY=VALUE, without spaces{example}.")
        found = Overrides()
        for word in self.words:
            if word.lstrip("+~").startswith(("hydra/", "hydra.")):
                found.hydra.append(word)
            elif word not in self.positional:
                self._read(word, found)
        return found

    def values(
        self, known: Iterable[str] | None = None, *, positional: bool = False
    ) -> dict[str, Any]:
        """The settings of a command that does not sweep."""
        found = self.overrides(positional=positional)
        if found.sweeps or found.hydra or self.dry_run or self.print_config:
            raise InputError("Sweeps, launchers, --dry-run and --cfg are for simulations only.")
        for key in found.values if known is not None else []:
            if key not in (known := list(known or [])):
                raise unknown("key", key, known)
        return found.values

    def _read(self, word: str, found: Overrides) -> None:
        from hydra.core.override_parser.overrides_parser import OverridesParser
        from hydra.core.override_parser.types import Glob
        from hydra.errors import HydraException

        text = _TEXT_KEYS.fullmatch(word)
        if text and text[2][:1] not in ("'", '"') and not (self.multirun and "," in text[2][1:]):
            found.values[text[1]] = text[2]
            return
        try:
            override = OverridesParser.create().parse_override(word)
        except HydraException:
            if not (listed := _LIST.fullmatch(word)):
                raise InputError(
                    f"Cannot read {word!r}. Write KEY=VALUE or KEY=[A,B], with quotes that reach "
                    "simstudy around text: 'KEY=\"some text\"'."
                ) from None
            found.values[listed[1]] = [item.strip() for item in listed[2].split(",")]
            return
        key = override.key_or_group
        if override.is_delete():
            raise InputError(f"Keys cannot be deleted with ~. Give {key} the value that you want.")
        if key in found.sweeps or (key in found.values and override.is_sweep_override()):
            raise InputError(f"{key} is given twice. Keep one.")
        if not override.is_sweep_override():
            found.values[key] = override.value()
            return
        if isinstance(pattern := override.value(), Glob):
            levels: list[Any] = pattern.filter(list(self.catalogue.options(key)))
        elif override.is_discrete_sweep():
            levels = [_unquoted(level) for level in override.sweep_iterator()]
        else:
            raise InputError(f"{word} is not a list of values. Use {key}=A,B,C or range(...).")
        levels = [
            float(f"{v:.12g}") if isinstance(v, float) and override.is_range_sweep() else v
            for v in levels
        ]
        if key.startswith("tune.") and not any(isinstance(level, list) for level in levels):
            found.values[key] = levels
        elif self.multirun:
            found.sweeps[key] = levels
        else:
            listing = f", or list them: {key}=[A,B]" * (key in _LIST_KEYS)
            raise InputError(f"{word} has several values. Add -m to sweep them{listing}.")

    def how_to_resume(self, out: Path | None) -> str:
        again = f"{self.command('out', 'overwrite', 'recompute')} {shlex.quote(f'out={out}')}"
        return f"What was finished is kept. To resume, run:\n  {again}"

    def command(self, *without: str) -> str:
        """The command as typed, without some keys."""
        kept = (
            word
            for word in self.argv
            if word.lstrip("+").split("=")[0].split(".")[0].split("/")[0] not in without
        )
        return shlex.join(["simstudy", *kept])


def _unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    return getattr(value, "text", value)


def output_folder(given: Any) -> Path:
    """The folder given, or the name of a fresh one."""
    if given not in (None, ""):
        return Path(str(given)).expanduser()
    return Path("results", "runs", f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{uuid.uuid4().hex[:4]}")
