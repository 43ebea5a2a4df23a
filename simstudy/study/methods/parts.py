"""A part of a stored configuration in prose. No code of the user's is imported."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from simstudy.config.build import built_in_settings
from simstudy.config.catalogue import Catalogue
from simstudy.config.objects import with_defaults
from simstudy.core.describe import ObjectSpec
from simstudy.core.imports import is_built_in
from simstudy.plotting.prose import code, written
from simstudy.plotting.wording import joined, one_line
from simstudy.study.methods.sentences import part_class, part_name, part_sentences
from simstudy.study.methods.sweeps import Sweeps, distinct
from simstudy.study.methods.values import choices, value_text

_ADAPTED = ("estimator", "function", "splitter")
"""The settings under which a built-in adapter holds a user's object."""
_SAID_BY_PROCEDURE = (
    "outer",
    "interval",
    "test",
    "stratified",
    "grouped",
    "refit",
    "aggregate",
    "final",
)
USUAL = object()
"""Among given values, those that the part or a factor has."""


def resolved(group: str, spec: Any) -> Any:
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
    spec = resolved(group, spec)
    if not isinstance(spec, Mapping) or "_target_" not in spec:
        return f"a {group}"
    target = str(_adapted(spec)[0].get("_target_", f"a {group}"))
    return part_name(target) or one_line(target).rpartition(".")[2]


@dataclass(frozen=True)
class PartWriter:
    """`given` has the values of keys that neither the part nor a factor decides, as by tuning."""

    sweeps: Sweeps
    given: Mapping[str, list[Any]] = field(default_factory=dict)

    def describe(self, group: str, key: str, spec: Any, text: str = "") -> str:
        """Its name, to end a sentence such as "The learner is ...", and then what it does.

        `text` replaces the part's own.
        """
        spec = resolved(group, spec)
        if not isinstance(spec, Mapping) or "_target_" not in spec:
            return f"{value_text(spec)}."
        inner, outer = _adapted(spec)
        if inner is not spec:
            said = self._foreign(key, inner, outer), self._adapter(key, spec, outer), text
            return " ".join(filter(None, said))
        if not (kind := part_class(target := str(spec["_target_"]))):
            return self._foreign(key, spec, {})
        values = self._values(key, ObjectSpec.parse(with_defaults(spec)).settings)
        held = values.get("outer", [])
        if group == "protocol":  # its text says the rest
            usual = with_defaults({"_target_": target})
            changed = {k for k, v in values.items() if v != [usual.get(k)]}
            changed -= set(_SAID_BY_PROCEDURE) if text else set()
            values = {k: v for k, v in values.items() if k in kind.symbols or k in changed}

        def inner_text(setting: str, part: Any) -> str:
            return self.describe(group, f"{key}.{setting}", part)

        text = part_sentences(kind, values, inner_text, text or written(kind.text))
        for part in held:
            text += f" The outer protocol is {self.describe(group, f'{key}.outer', part, ' ')}"
        return " ".join(f"{part_name(target)}. {text}".split())

    def _values(self, key: str, settings: Mapping[str, Any]) -> dict[str, list[Any]]:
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
        values = self._values(
            key, {k: "its default" for k in varied if k not in adapter} | settings
        )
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
