"""OmegaConf's interpolations, filled in from the keys that a Hydra job would see."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import reduce
from operator import getitem
from typing import Any

from simstudy.config.catalogue import KEYED_GROUPS, PART_GROUPS, Catalogue, is_spec
from simstudy.config.objects import with_defaults
from simstudy.core.describe import map_leaves
from simstudy.core.errors import InputError, cause

Place = tuple[Any, ...]
"""The keys and list positions that lead to a value."""

_FROM_ENVIRONMENT = re.compile(r"(\$\{oc\.env:[^{}]*\})")
_LONGEST_CHAIN = 20
_LARGEST_VALUE = 20_000  # characters
_SWEPT, _PENDING = "_swept_", "_pending_"
"""Keys that do not exist. A value that is not known refers to one, so that reading it fails."""
_VARYING = object()  # stands for a value that differs between cells


class Interpolation(str):
    """Text of a file or of the command line that is yet to be filled in; other text is literal."""

    __slots__ = ()


def marked(value: Any) -> Any:
    """As Hydra would read it: interpolations are marked, and options of `instantiate` go."""
    if isinstance(value, dict):
        if value.get("_recursive_", True) is not True:
            raise InputError("_recursive_ can only be true: a part gets objects. Leave it out.")
        # Parts always get plain lists and dictionaries, which serve for any `_convert_`.
        return {k: marked(v) for k, v in value.items() if k not in ("_convert_", "_recursive_")}
    if isinstance(value, list):
        return [marked(item) for item in value]
    if isinstance(value, str) and ("${" in value or value == "???"):
        return Interpolation(value)
    return value


def interpolations(value: Any, place: Place = ()) -> Iterator[tuple[Place, Interpolation]]:
    if isinstance(value, Interpolation):
        yield place, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from interpolations(item, (*place, key))


def without_interpolations(spec: Any) -> Any:
    """A part's mapping without the settings that are not yet known."""
    if not isinstance(spec, dict):
        return spec
    return {key: value for key, value in spec.items() if not any(interpolations(value))}


def escaped(value: Any) -> Any:
    """So that OmegaConf reads each text as it stands."""
    return map_leaves(
        lambda v: re.sub(r"(\\*)\$\{", r"\1\1\\${", v) if isinstance(v, str) else v, value
    )


def secrets_in(value: Any) -> dict[str, str]:
    """Text that comes from the environment, and the expression that stands for it."""
    sources = [s for _, text in interpolations(value) for s in _FROM_ENVIRONMENT.findall(text)]
    found = Resolution({str(i): Interpolation(source) for i, source in enumerate(sources)})
    return {str(text): sources[int(key)] for (key,), text in found.values.items() if text}


def _spelt_out(group: str, spec: Any) -> Any:
    """With the settings that a name stands for, so that they can be referred to."""
    if group in KEYED_GROUPS and isinstance(spec, str | list):
        names = spec if isinstance(spec, list) else [spec]
        if all(type(name) is str for name in names):
            spec = dict.fromkeys(names)
    if group in KEYED_GROUPS and not is_spec(spec):
        return {label: _with_defaults(group, one or {}, label) for label, one in spec.items()}
    return _with_defaults(group, spec)


def _with_defaults(group: str, spec: Any, label: Any = None) -> Any:
    own = {"use": spec} if type(spec) is str else spec
    if not isinstance(own, dict):
        return spec
    if "_target_" in own:
        return with_defaults(own)
    name, catalogue = own.get("use", label), Catalogue.current()
    if not isinstance(name, str) or not catalogue.file(group, name):
        return spec
    option = catalogue.option(group, name)
    if not is_spec(option):
        option = next(iter(option.values()))
    defaults = _with_defaults(group, option)
    return (without_interpolations(marked(defaults)) if isinstance(defaults, dict) else {}) | own


def _nested(flat: Mapping[Any, Any], into: Any = None) -> dict[Any, Any]:
    """Dotted keys as nested mappings; the more dots a key has, the later it is set."""
    tree = dict(into) if isinstance(into, dict) else {}
    for key in sorted(flat, key=lambda key: str(key).count(".")):
        head, _, rest = key.partition(".") if isinstance(key, str) else (key, "", "")
        if rest:
            tree[head] = _nested({rest: flat[key]}, tree.get(head))
        else:
            tree[key] = _nested(flat[key]) if isinstance(flat[key], dict) else flat[key]
    return tree


class Resolution:
    """What each interpolation among `settings`, whose keys may be dotted, comes to.

    Those that depend on a `swept` key have no value. Each is resolved once, against the values
    of the others, so that none can blow up by repetition.
    """

    def __init__(self, settings: Mapping[str, Any], swept: Iterable[str] = ()) -> None:
        self.values: dict[Place, Any] = {}
        self.problems: dict[Place, str] = {}
        self.found: dict[Place, Interpolation] = {}
        if not any(interpolations(dict(settings))):
            return
        from omegaconf import OmegaConf
        from omegaconf.errors import OmegaConfBaseException

        whole = {k: _spelt_out(k, v) if k in PART_GROUPS else v for k, v in settings.items()}
        if whole.get("versus"):
            whole["versus"] = _spelt_out("learner", whole["versus"])
        tree = _nested(whole)
        for key in sorted(swept, key=lambda key: -key.count(".")):
            tree = _nested({key: _VARYING}, tree)
        self.found = dict(interpolations(tree))
        try:
            root = OmegaConf.create(map_leaves(_stand_in, tree), flags={"allow_objects": True})
        except OmegaConfBaseException as error:
            raise InputError(f"Cannot read the configuration ({cause(error)}).") from None
        waiting = list(self.found)
        for _ in range(_LONGEST_CHAIN):
            before, waiting = waiting, [p for p in waiting if self._must_wait(root, p)]
            if len(waiting) in (0, len(before)):
                break

    def _must_wait(self, root: Any, place: Place) -> bool:
        """Resolve one interpolation, unless it needs another that has no value yet."""
        from omegaconf import OmegaConf
        from omegaconf.errors import OmegaConfBaseException

        parent, key, name = reduce(getitem, place[:-1], root), place[-1], ".".join(map(str, place))
        self.problems.pop(place, None)
        if self.found[place] == "???":
            self.problems[place] = f"{name} needs a value. Add {name}=..."
            return False
        try:
            parent[key] = str(self.found[place])
            value = parent[key]
            if OmegaConf.is_config(value):
                value = OmegaConf.to_container(value, resolve=True)
        except (OmegaConfBaseException, RecursionError) as error:
            waits, is_swept = _PENDING in str(error), _SWEPT in str(error)
            reason = "its references form a circle, or too long a chain" if waits else cause(error)
            if is_swept:
                reason = "it follows a swept key, and a study has one value for it"
            self.problems[place] = f"Cannot fill in {name} ({reason}). Give it another value."
            parent[key] = f"${{{_SWEPT if is_swept else _PENDING}}}"
            return waits
        if len(repr(value)) > _LARGEST_VALUE:
            raise InputError(f"{name} grows past {_LARGEST_VALUE:,} characters. Shorten it.")
        self.values[place], parent[key] = value, escaped(value)
        return False

    def check(self, exempt: Container[str] = ()) -> None:
        """Raise the first problem outside the `exempt` keys. Causes come before their effects."""
        if any(place[0] not in exempt for place in self.problems):
            raise InputError(next(iter(self.problems.values())))

    def fill(self, value: Any) -> Any:
        """`value`, with each of its interpolations that has a value replaced."""
        known = {id(self.found[place]): result for place, result in self.values.items()}
        return map_leaves(lambda leaf: known.get(id(leaf), leaf), value)


def _stand_in(leaf: Any) -> Any:
    if isinstance(leaf, Interpolation):
        return f"${{{_PENDING}}}"
    return f"${{{_SWEPT}}}" if leaf is _VARYING else escaped(leaf)


def _literal(value: Any) -> Any:
    """A stored value, escaped but for the expressions that stand for secrets."""
    if not isinstance(value, str):
        return value
    pieces = _FROM_ENVIRONMENT.split(value)  # every second one is such an expression
    return "".join(piece if i % 2 else escaped(piece) for i, piece in enumerate(pieces))


def as_yaml(stored: dict[str, Any]) -> str:
    """A stored configuration as a study's file. Only what stands for a secret is interpolated."""
    from omegaconf import OmegaConf

    return OmegaConf.to_yaml(map_leaves(_literal, stored))


def revealed(stored: dict[str, Any]) -> dict[str, Any]:
    """A stored configuration with its secrets read from the environment again."""
    written = marked(map_leaves(_literal, stored))
    found = Resolution(written)
    found.check()
    return found.fill(written)
