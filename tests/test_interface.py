"""The names, arguments, keys and commands that a manual has shown stay.

Before a release, pin what the manual has added with: python tests/test_interface.py
"""

import inspect
import re
from functools import reduce
from pathlib import Path

import internals
from internals import GROUPS, PART_GROUPS, Catalogue, built_in_settings

import simstudy

ROOT = Path(__file__).parents[1]
PINNED = ROOT / "tests" / "fixtures" / "interface.txt"
RESULTS = ("Evaluation", "Model", "Advice", "Verification")
BASES = ("Distribution", "Learner", "Metric", "Protocol", "InputError", "RunError")


def arguments(function):
    """One that may be given by its position has that too, as in k@0."""
    for place, (name, one) in enumerate(inspect.signature(function).parameters.items()):
        if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            yield name
        if one.kind < one.VAR_POSITIONAL:
            yield f"{name}@{place}"


def python():
    paths = [f"Study.{name}" for name in dir(simstudy.Study) if not name.startswith("_")]
    for name in simstudy.__all__:
        paths += [f"{name}.{k}" for k in getattr(getattr(simstudy, name), "__all__", ())] or [name]
    for path in paths:
        value = reduce(getattr, path.split("."), simstudy)
        yield path, arguments(value) if callable(value) and not path.endswith(BASES) else ()
    for name in RESULTS:
        kind = getattr(internals, name)
        yield name, [*dir(kind), *getattr(kind, "__dataclass_fields__", ())]


def terminal():
    data = (*internals.recipes.PART_KEYS, *internals.recipes.READING_KEYS)
    yield "commands", internals._COMMANDS
    yield "keys of run", (*internals.STUDY_KEYS, *internals.simulate.RUN_KEYS)
    yield "keys of suite", internals.suite._KEYS
    yield "keys of report", internals.report._KEYS
    yield "keys of evaluate", (*data, *internals.evaluator.KEYS)
    yield "keys of advise", (*data, *internals.advisor.KEYS)
    yield "measures", internals.MEASURES
    for group in GROUPS:
        for name in Catalogue().options(group):
            yield f"{group}={name}", built_in_settings(group, name) if group in PART_GROUPS else ()


def interface():
    return {owner: set(words) for owner, words in (*python(), *terminal())}


def pinned():
    lines = (line.partition(":") for line in PINNED.read_text(encoding="utf-8").splitlines())
    return {owner: set(words.split()) for owner, _, words in lines}


def test_nothing_that_a_manual_has_shown_is_gone():
    now = interface()
    assert not sorted(pinned().keys() - now.keys())
    assert not {owner: gone for owner, words in pinned().items() if (gone := words - now[owner])}


def pin(found, root):
    """Add those of the names that occur in the code of the manual under `root`."""
    pages = [root / "README.md", *(root / "docs").rglob("*.md")]
    text = "".join(page.read_text("utf-8") for page in pages if page.stem != "architecture")
    shown = set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.S))))
    kept = pinned()
    for owner, words in found.items():
        if (
            re.split("[.=]", owner)[-1] in shown
            or owner in RESULTS
            or re.fullmatch("[a-z ]+", owner)
        ):
            public = {w for w in words if w.partition("@")[0] in shown and not w.startswith("_")}
            kept[owner] = kept.get(owner, set()) | public
    lines = []
    for owner, words in sorted(kept.items()):
        placed = {word.partition("@")[0] for word in words if "@" in word}
        lines.append(" ".join([f"{owner}:", *sorted(words - placed)]) + "\n")
    PINNED.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    pin(interface(), ROOT)
