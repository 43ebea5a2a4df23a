"""What each built-in part says of itself. The methods ask only `part_name` and `part_sentences`.

Both read the lines of the part's YAML file that begin with `#: `:

    #: name: ridge regression                what to call it; by default the file's name
    #: text: The model ... [@hoerl1970].     what it does; by default the file's first comment
    #: penalty: $\\lambda$                    a setting's symbol in that text
    #: gap: Rows within % are left out.      a sentence, unless the setting is null or false
    #: refit=false: It is not refitted.      a sentence for one value

In a sentence, % is the setting's value, %% the part that it holds, and {NAME} another setting. An
empty entry says nothing, and a setting without any is listed with its value. shared.yaml has what
several parts have in common.
"""

import json
import re
from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from simstudy.config.catalogue import PART_GROUPS, Catalogue
from simstudy.plotting.prose import code, formula_in, written
from simstudy.store.dataset import is_number
from simstudy.study.methods.values import choices, equation, in_full, joined

_ENTRY = re.compile(r"^#: (\S+):(.*(?:\n#:  .*)*)", re.M)
_PLACEHOLDER = re.compile(r"%%?|\{(\w+)\}")


@cache
def _entries() -> dict[str, dict[str, str]]:
    """Those of each built-in class, by its dotted path."""
    shared = yaml.safe_load((files(__package__) / "shared.yaml").read_text(encoding="utf-8"))
    found = {}
    for group in PART_GROUPS:
        for name, path in Catalogue().options(group).items():
            source = path.read_text(encoding="utf-8")
            own = {k: " ".join(v.replace("#:", "").split()) for k, v in _ENTRY.findall(source)}
            target = re.search(r"_target_: (\S+)", source)
            if target and (own or target[1] not in found):
                common = {k: v for k, v in shared[group].items() if own.get(k.split("=")[0]) != ""}
                usual = {"name": name.replace("_", " "), "text": Catalogue().summary(group, name)}
                found[target[1]] = usual | {k: written(v) for k, v in (common | own).items()}
    return found


def part_name(target: str) -> str | None:
    """As in "ridge regression"; None unless this dotted path is that of a built-in part."""
    return _entries().get(target, {}).get("name")


def _spelt(value: Any) -> str:
    return in_full(value) if is_number(value) else json.dumps(value).strip('"')


def part_sentences(
    target: str, values: Mapping[str, list[Any]], inner: Callable[[str, Any], str]
) -> str:
    """What the built-in class `target` does, as prose.

    `values` has, for each setting, every value that it takes in the study. `inner(setting, part)`
    describes a part that this one holds.
    """
    own = _entries()[target]
    equations: list[str] = []
    sentences: list[str] = []
    nested: list[str] = []
    unexplained: list[str] = []

    def say(name: str, entry: str, these: list[Any]) -> None:
        def filled(match: re.Match[str]) -> str:
            if match[0] == "%%":
                return " Or, as the factors say, ".join(inner(name, one) for one in these)
            if match[0] == "%":
                return choices(these)
            return choices(values[match[1]]) if match[1] in values else match[0]

        text = _PLACEHOLDER.sub(filled, entry)
        if text and len(these) < len(values[name]):
            text = f"Where {code(name)} is {choices(these)}: {text}"
        (nested if "%%" in entry else sentences).append(text)

    for name, every in values.items():
        special = [v for v in every if f"{name}={_spelt(v)}" in own]
        entry = own.get(name)
        if entry and (symbol := formula_in(entry)):
            if numbers := [value for value in every if value is not None]:
                equations.append(equation(symbol, numbers))
        elif rest := [v for v in every if v not in special and v not in (None, [])]:
            if entry is None:
                unexplained.append(f"{code(name)} = {choices(rest)}")
            elif on := [value for value in rest if value is not False]:
                say(name, entry, on)
        for value in special:
            entry = own[f"{name}={_spelt(value)}"]
            if formula_in(entry) and len(every) == 1:
                equations.append(entry)
            else:
                say(name, f"{entry}." if formula_in(entry) else entry, [value])
    here = f"Here {joined(equations)}." if equations else ""
    further = f"It has {joined(unexplained)}." if unexplained else ""
    return " ".join(filter(None, [own["text"], here, *sentences, further, *nested]))
