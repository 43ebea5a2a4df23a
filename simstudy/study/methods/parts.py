"""A part of a stored configuration in prose. No code of the user's is imported."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from simstudy.config.build import built_in_settings
from simstudy.config.catalogue import Catalogue
from simstudy.config.objects import with_defaults
from simstudy.core.describe import ObjectSpec
from simstudy.core.errors import InputError
from simstudy.core.imports import is_built_in, locate
from simstudy.core.settings import Part
from simstudy.plotting.prose import code, formulas_in, written
from simstudy.plotting.wording import joined, one_line
from simstudy.study.methods.sweeps import Sweeps, distinct
from simstudy.study.methods.values import choices, equation, value_text

_ADAPTED = ("estimator", "function", "splitter")
"""The settings under which a built-in adapter holds a user's object."""
_SAID_BY_PROCEDURE = {
    *("outer", "interval", "test", "stratified", "grouped", "refit", "aggregate", "final")
}
_Values = dict[str, list[Any]]
"""For each setting, every value that it takes in the study."""
USUAL = object()
"""Among given values, those that the part or a factor has."""


def _part_class(target: str) -> type[Part] | None:
    """None unless this dotted path is that of a built-in part."""
    try:
        found = locate(target) if is_built_in(target) else None
    except InputError:
        return None
    return found if isinstance(found, type) and issubclass(found, Part) else None


def _full_name(kind: type[Part]) -> str:
    return written(kind.full_name) or kind.name.replace("_", " ")


def _inherited(kind: type[Part], name: str) -> Mapping[Any, str]:
    return ChainMap(*(vars(base).get(name, {}) for base in kind.__mro__))


def _resolved(group: str, spec: Any) -> Any:
    """A part that is given by a built-in name, with its class and its settings."""
    given = {"use": spec} if isinstance(spec, str) else spec
    if not isinstance(given, Mapping) or "use" not in given:
        return spec
    base, settings = given["use"], {key: value for key, value in given.items() if key != "use"}
    if isinstance(base, str) and base in Catalogue().options(group):
        base = built_in_settings(group, base)
    return {**(base if isinstance(base, Mapping) else {"_target_": base}), **settings}


def _adapted(spec: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The user's own object in place of its adapter, and the adapter's other settings."""
    settings = dict(ObjectSpec.parse(spec).settings)
    if is_built_in(str(spec["_target_"])):
        for key in _ADAPTED:
            if own := settings.pop(key, None):
                return own if isinstance(own, Mapping) else {"_target_": own}, settings
    return spec, {}


def name_of(group: str, spec: Any) -> str:
    """What a title calls it."""
    spec = _resolved(group, spec)
    if not isinstance(spec, Mapping) or "_target_" not in spec:
        return f"a {group}"
    target = str(_adapted(spec)[0].get("_target_", f"a {group}"))
    kind = _part_class(target)
    return _full_name(kind) if kind else one_line(target).rpartition(".")[2]


@dataclass(frozen=True)
class PartWriter:
    """`given` has the values of keys that neither the part nor a factor decides, as by tuning."""

    sweeps: Sweeps
    given: Mapping[str, list[Any]] = field(default_factory=dict)

    def describe(self, group: str, key: str, spec: Any, text: str = "") -> str:
        """Its name, to end a sentence such as "The learner is ...", and then what it does.

        `text` replaces the part's own.
        """
        spec = _resolved(group, spec)
        if not isinstance(spec, Mapping) or "_target_" not in spec:
            return f"{value_text(spec)}."
        inner, outer = _adapted(spec)
        if inner is not spec:
            said = self._foreign(key, inner, outer), self._adapter(key, spec, outer), text
            return " ".join(filter(None, said))
        if not (kind := _part_class(target := str(spec["_target_"]))):
            return self._foreign(key, spec, {})
        values = self._values(key, ObjectSpec.parse(with_defaults(spec)).settings)
        held = values.get("outer", [])
        if group == "protocol":  # its text says the rest
            usual = with_defaults({"_target_": target})
            changed = {k for k, v in values.items() if v != [usual.get(k)]}
            changed -= _SAID_BY_PROCEDURE if text else set()
            if tex := " ".join(formulas_in(text)):
                needed = {k for k, symbol in kind.symbols.items() if symbol in tex}
                if values.get("repeats") == [1]:  # any R in the text is an inner protocol's
                    needed.discard("repeats")
            else:  # a gap of 0 or a single repeat goes without saying
                needed = {k for k in kind.symbols if values.get(k) not in ([0], [1])}
            values = {k: v for k, v in values.items() if k in needed | changed}
        text = text or written(kind.text)
        undefined = group == "protocol" and not text
        text += f" {self._sentences(group, key, kind, values, name_symbols=undefined)}"
        for part in held:
            text += f" The outer protocol is {self.describe(group, f'{key}.outer', part, ' ')}"
        return " ".join(f"{_full_name(kind)}. {text}".split())

    def _sentences(
        self, group: str, key: str, kind: type[Part], values: _Values, *, name_symbols: bool
    ) -> str:
        """A built-in part's settings, from its `symbols` and its `wording`."""
        symbols, wording = _inherited(kind, "symbols"), _inherited(kind, "wording")
        equations, sentences, nested, unexplained = [], list[str](), list[str](), []

        def say(name: str, sentence: str, these: list[Any]) -> None:
            shown = {k: choices(own) for k, own in (values | {name: these}).items()}
            if holds_parts := all(isinstance(one, Mapping) and "_target_" in one for one in these):
                parts = (self.describe(group, f"{key}.{name}", one) for one in these)
                shown[name] = " Or, as the factors say, ".join(parts)
            said = written(sentence) % shown
            if said and len(these) < len(values[name]):
                said = f"Where {code(name)} is {choices(these)}: {said}"
            (nested if holds_parts else sentences).append(said)

        for name, every in values.items():
            special = [v for v in every if not isinstance(v, list | dict) and (name, v) in wording]
            rest = [value for value in every if value not in special and value not in (None, [])]
            if name in symbols:
                if numbers := [value for value in every if value is not None]:
                    setting = f" ({code(name)})" if name_symbols and symbols[name] != name else ""
                    equations.append(equation(symbols[name], numbers) + setting)
            elif rest and name not in wording:
                unexplained.append(f"{code(name)} = {choices(rest)}")
            elif on := [value for value in rest if value is not False]:
                say(name, wording[name], on)
            for value in special if wording.get(name) != "" else []:
                say(name, wording[name, value], [value])
        here = f"Here {joined(equations)}." if equations else ""
        further = f"It has {joined(unexplained)}." if unexplained else ""
        return " ".join([here, *sentences, further, *nested])

    def _values(self, key: str, settings: Mapping[str, Any]) -> _Values:
        values = {}
        for name, value in settings.items():
            usual = self.sweeps.values(f"{key}.{name}", value)
            given = self.given.get(f"{key}.{name}") or [USUAL]
            values[name] = distinct(v for one in given for v in (usual if one is USUAL else [one]))
        return values

    def _foreign(self, key: str, spec: Mapping[str, Any], adapter: Mapping[str, Any]) -> str:
        """A user's object, with its own settings and not those of its `adapter`."""
        if "_target_" not in spec or "_opaque_" in spec:
            return f"{value_text(spec)}."
        described = ObjectSpec.parse(spec)
        target, remarks = str(described.target), described.remarks
        settings = {**remarks.get("_defaults_", {}), **described.settings}
        # An estimator's defaults are not stored, so a swept or tuned setting may be absent.
        varied = [name.removeprefix(f"{key}.") for name in self.given if name.startswith(f"{key}.")]
        if not self.sweeps.of(key):
            varied += self.sweeps.below(key)
        defaults = {name: "its default" for name in varied if name not in adapter}
        values = self._values(key, defaults | settings)
        text = code(target)
        if "_code_" in remarks:
            text += ", which is defined by the study's own code"
        if "_version_" in remarks:
            text += f", in version {one_line(remarks['_version_'])}"
        if target.startswith("sklearn."):
            text += written(" [@pedregosa2011]")
        listed = [f"{code(name)} = {choices(own)}" for name, own in values.items()]
        if described.arguments:
            listed.insert(0, f"the arguments {value_text(list(described.arguments))}")
        listed += ["otherwise its defaults"] * (bool(listed) and "_defaults_" not in remarks)
        return f"{text}. It has {joined(listed)}." if listed else f"{text}."

    def _adapter(self, key: str, spec: Mapping[str, Any], settings: Mapping[str, Any]) -> str:
        """How a user's object is run, where that is not the default."""
        defaults = with_defaults({"_target_": spec["_target_"]})
        values = self._values(key, settings)
        changed = {name: own for name, own in values.items() if own != [defaults.get(name)]}
        sentences = []
        if changed.get("joint") == [True]:
            sentences.append("One call draws a sample and the test rows that give its truth.")
            del changed["joint"]
        if listed := [f"{code(name)} = {choices(own)}" for name, own in changed.items()]:
            sentences.append(f"simstudy runs it with {joined(listed)}.")
        return " ".join(sentences)
