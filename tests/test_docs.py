"""The manual's examples run, its links resolve, and it names all that is public.

A page's blocks run in order, in one namespace and one folder. A block is also appended to a file if
the line before it is "`PATH`:" or "<!-- file: PATH -->".
"""

import json
import re
import runpy
import shlex
import sys

import numpy as np
import pytest
from support import keys_of, main, run
from support_analysis import series
from support_docs import _BLOCK, ROOT, blocks, read, write

import simstudy
from simstudy import InputError, judge

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
COSTLY_COMMANDS = {"advice.md", "teaching.md", "sample-size.md"}
"""The pages whose commands are not run, since they take minutes."""


def commands(block):
    lines = (
        shlex.split(line, comments=True) for line in block.text.replace("\\\n", "").split("\n")
    )
    for words in (words[1:] for words in lines if words[:1] == ["simstudy"]):
        simulates = {"list", "show", "verify", "replay", "report"}.isdisjoint(words)
        yield words + ["report=false", "n_jobs=1"] * simulates  # figures would take the longest


def prose(page):
    return _BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def unmentioned(names, *pages):
    """The names that do not begin any code span."""
    text = "".join(map(read, pages))
    return [name for name in names if not re.search(rf"`{re.escape(name)}[`(]", text)]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # as Python does; the folders that commands add go too
    namespace = {"__name__": "__main__"}
    try:
        for block in blocks(page.read_text(encoding="utf-8")):
            if block.file:
                write(block, tmp_path)
            if block.language == "python":
                exec(compile("\n" * block.line + block.text, page, "exec"), namespace)
            elif block.language == "sh" and page.name not in COSTLY_COMMANDS:
                for words in commands(block):
                    assert main(words) == 0, shlex.join(words)
    finally:
        for module in tmp_path.rglob("*.py"):
            sys.modules.pop(module.stem, None)
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


@pytest.mark.slow
def test_the_generated_pages_are_up_to_date():
    pages = runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]()
    stale = [path.name for path, text in pages.items() if path.read_text("utf-8") != text]
    assert not stale, "run python docs/generate.py"


def test_every_key_is_described():
    keys = [f"{key}s" if key in ("protocol", "metric", "step") else key for key in keys_of("run")]
    assert not unmentioned(keys, "reference/python.md", "reference/configuration.md")


def test_the_example_claims_parse():
    section = read("reference/claims.md").partition("## The claim language")[2].partition("```")[0]
    spans = re.findall(r"`([^`]+)`", section)
    claims = [span for span in spans if re.match(r"\w+(\(\w+\) \S+| is) \S", span)]
    assert len(claims) > 10
    for claim in claims:
        try:
            judge(series(np.arange(40)), claim)
        except InputError as error:  # the claim has been read, and this result lacks what it names
            assert re.search("Unknown (protocol|metric|factor)", str(error)), claim  # noqa: PT017


@pytest.mark.slow
def test_the_format_names_all_that_a_result_holds(tmp_path):
    tune = {"penalty": [0.1, 10]}
    result = run(protocols=["kfold", "nested"], tune=tune, replicates=30, out=tmp_path)
    names = {name.removesuffix("_mcse") for name in result.variables} - {"chosen_penalty"}
    names |= {*result.attrs, *json.loads(result.attrs["provenance"])}
    names |= {*json.loads(result.attrs["analysis"]), *simstudy.judge(result)[0]}
    names |= {path.name for path in tmp_path.iterdir()}
    assert not unmentioned(sorted(names), "reference/results.md")
