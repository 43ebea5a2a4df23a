"""Whatever a release made public stays: names, arguments, defaults, keys and commands.

After adding to the interface, pin the additions with: python tests/test_interface.py
"""

import inspect
import json
import re
from dataclasses import is_dataclass
from pathlib import Path

import simstudy
from simstudy.advice import advising
from simstudy.advice.result import Advice
from simstudy.analysis.measures import MEASURES
from simstudy.cli import main, report, simulate, suite
from simstudy.config.build import built_in_settings
from simstudy.config.catalogue import GROUPS, KEYED_GROUPS, PART_GROUPS, Catalogue, built_in_option
from simstudy.config.overrides import STUDY_KEYS
from simstudy.core.describe import flatten
from simstudy.evaluation import evaluating, intake
from simstudy.evaluation.model import Model
from simstudy.evaluation.result import Evaluation
from simstudy.study.verifying import Verification

PINNED = Path(__file__).parent / "fixtures" / "interface.txt"
BASES = ("Distribution", "Learner", "Metric", "Protocol", "InputError", "RunError")
STUDY_METHODS = ("named", "from_config", "updated", "describe", "run", "sample", "replay", "show")


def plain(default):
    if is_dataclass(default):
        return type(default).__name__
    return "" if default is inspect.Parameter.empty else repr(default)


def signature(name, function):
    for place, (key, argument) in enumerate(inspect.signature(function).parameters.items()):
        position = f" at {place}" * (argument.kind < argument.VAR_POSITIONAL)
        yield f"{name}: {key}={plain(argument.default)}{position}"


def python():
    for name in simstudy.__all__:
        found = getattr(simstudy, name)
        inside = {f"{name}.{k}": getattr(found, k) for k in getattr(found, "__all__", ())}
        for path, value in (inside or {name: found}).items():
            yield path
            if value.__name__ not in BASES:
                yield from signature(path, value)
    for name in STUDY_METHODS:
        yield from signature(f"Study.{name}", getattr(simstudy.Study, name))
    for kind in (Evaluation, Model, Advice, Verification):
        names = {*vars(kind), *kind.__annotations__} - {"fitted", "encoder"}
        yield from (f"{kind.__name__}.{name}" for name in names if not name.startswith("_"))


def terminal():
    data = (*intake.PART_KEYS, *intake.READING_KEYS)
    words = {
        "command": main._COMMANDS,
        "key of run": (*STUDY_KEYS, *simulate.RUN_KEYS),
        "key of suite": suite._KEYS,
        "key of report": report._KEYS,
        "key of evaluate": (*data, *evaluating.KEYS),
        "key of advise": (*data, *advising.KEYS),
        "measure": MEASURES,
    }
    yield from (f"{kind}: {word}" for kind, some in words.items() for word in some)
    for group in GROUPS:
        for name in Catalogue().options(group):
            yield f"{group}={name}"
            if group != "experiment":
                read = built_in_settings if group in PART_GROUPS else built_in_option
                own = read(group, name)
                settings = flatten({name: own} if group in KEYED_GROUPS else own).items()
                yield from (f"{group}={name}: {k}={json.dumps(v)}" for k, v in settings)


def interface():
    return {*python(), *terminal()}


def pinned():
    return set(PINNED.read_text(encoding="utf-8").splitlines())


def test_nothing_public_is_gone_or_changed():
    assert not sorted(pinned() - interface())


def test_all_that_is_public_is_pinned():
    """But for whole new parts, which need no file beside their own until they are released."""
    known = {line.partition(":")[0] for line in pinned()}
    new_parts = re.compile(rf"({'|'.join(PART_GROUPS)})(s\.[A-Z]|=)")
    added = sorted(interface() - pinned())
    assert not [a for a in added if a.partition(":")[0] in known or not new_parts.match(a)]


if __name__ == "__main__":
    lines = sorted(pinned() | interface())
    PINNED.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
