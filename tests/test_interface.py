"""The names, arguments, keys and commands that a manual has shown stay.

Before a release, pin what the manual has added with: python tests/test_interface.py
"""

import inspect
import re
from functools import reduce
from pathlib import Path

import numpy as np
import yaml
from support import PART_GROUPS, choices, keys_of, options, said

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
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    keys = {"learner": "ridge", "checks": False}
    evaluation = simstudy.evaluate(x[:, None], y, protocol="holdout", **keys)
    advice = simstudy.advise(x[:, None], y, protocols="holdout", replicates=16, **keys)
    verification = simstudy.verify(PINNED.with_name("format_1.nc"), 1, n_jobs=1)
    results = evaluation, evaluation.model, advice, verification
    yield from zip(RESULTS, map(dir, results), strict=True)


def terminal():
    yield "commands", choices(said("zzzz")[1])
    for command in ("run", "suite", "report", "evaluate", "advise"):
        yield f"keys of {command}", keys_of(command)
    yield "measures", choices(said("claims=['zzzz(kfold) > 0']", "--dry-run")[1])
    for group in (*PART_GROUPS, "backend", "experiment"):
        for name in options(group):
            settings = yaml.safe_load(said("list", group, name)[1]) if group in PART_GROUPS else ()
            yield f"{group}={name}", settings or ()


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
