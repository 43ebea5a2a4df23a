"""What a built-in part says of itself, from its `full_name`, `text`, `symbols` and `wording`."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from typing import Any

from simstudy.core.errors import InputError
from simstudy.core.imports import is_built_in, locate
from simstudy.core.settings import Part
from simstudy.plotting.prose import code, written
from simstudy.plotting.wording import joined
from simstudy.study.methods.values import choices, equation


def part_class(target: str) -> type[Part] | None:
    """None unless this dotted path is that of a built-in part."""
    try:
        found = locate(target) if is_built_in(target) else None
    except InputError:
        return None
    return found if isinstance(found, type) and issubclass(found, Part) else None


def part_name(target: str) -> str | None:
    """As in "ridge regression"."""
    kind = part_class(target)
    return (written(kind.full_name) or kind.name.replace("_", " ")) if kind else None


def _inherited(kind: type[Part], name: str) -> Mapping[Any, str]:
    return ChainMap(*(vars(base).get(name, {}) for base in kind.__mro__))


def part_sentences(
    kind: type[Part], values: Mapping[str, list[Any]], inner: Callable[[str, Any], str], text: str
) -> str:
    """`text`, and then the settings as prose.

    `values` has, for each setting, every value that it takes in the study. `inner(setting, part)`
    describes a part that this one holds.
    """
    symbols, wording = _inherited(kind, "symbols"), _inherited(kind, "wording")
    equations, sentences, nested, unexplained = [], list[str](), list[str](), []

    def say(name: str, sentence: str, these: list[Any]) -> None:
        shown = {key: choices(own) for key, own in (dict(values) | {name: these}).items()}
        if holds_parts := all(isinstance(one, Mapping) and "_target_" in one for one in these):
            shown[name] = " Or, as the factors say, ".join(inner(name, one) for one in these)
        said = written(sentence) % shown
        if said and len(these) < len(values[name]):
            said = f"Where {code(name)} is {choices(these)}: {said}"
        (nested if holds_parts else sentences).append(said)

    for name, every in values.items():
        special = [v for v in every if not isinstance(v, list | dict) and (name, v) in wording]
        rest = [value for value in every if value not in special and value not in (None, [])]
        if name in symbols:
            if numbers := [value for value in every if value is not None]:
                equations.append(equation(symbols[name], numbers))
        elif rest and name not in wording:
            unexplained.append(f"{code(name)} = {choices(rest)}")
        elif on := [value for value in rest if value is not False]:
            say(name, wording[name], on)
        for value in special if wording.get(name) != "" else []:
            say(name, wording[name, value], [value])
    here = f"Here {joined(equations)}." if equations else ""
    further = f"It has {joined(unexplained)}." if unexplained else ""
    return " ".join(filter(None, [text, here, *sentences, further, *nested]))
