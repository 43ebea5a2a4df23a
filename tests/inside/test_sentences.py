"""Every built-in part's sentence, without the run of a study for each."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from internals import PartWriter, Sweeps, citations, html, prose, wrapped
from support import PART_GROUPS, options, said

CONF = Path(__file__).parents[2] / "conf"
PARTS = [(group, name) for group in PART_GROUPS for name in options(group)]


def resolved(group, name):
    return yaml.safe_load(said("list", group, name)[1])


@pytest.mark.parametrize(("group", "name"), PARTS)
def test_every_part_has_a_sentence_that_can_be_set_and_whose_works_are_known(group, name):
    spec = resolved(group, name)
    text = PartWriter(Sweeps({})).describe(group, group, name)
    assert text.endswith(".")
    ElementTree.fromstring(f"<p>{html.inline(text)}</p>")
    cited = re.findall(r"[ \[]@(\w+)", (CONF / group / f"{name}.yaml").read_text())
    assert {*cited, *prose.cited(text)} <= citations.works().keys()
    entries = re.findall(r"^#: (\w+)", (CONF / group / f"{name}.yaml").read_text(), re.M)
    fields = spec.keys() | {"name", "text", "informative", "encoding"}
    assert set(entries) <= fields
    described = prose.plain(text)
    assert not re.search(r"%|(?<![\\\w^_])\{\w+\}", described)


@pytest.mark.parametrize(("group", "name"), PARTS)
def test_no_number_that_shapes_a_part_goes_unsaid(group, name):
    spec, writer = dict(resolved(group, name)), PartWriter(Sweeps({}))
    if "sampling" in spec:
        spec["sampling"] = "clustered"
    if "halvings" in spec:
        spec["interval"] = "conservative_z"
    for key in [key for key, value in spec.items() if type(value) in (int, float)]:
        assert "4321" in writer.describe(group, group, spec | {key: 4321}), key


def test_a_key_is_broken_only_between_its_words():
    assert wrapped("distribution.separation = 2", 14, 3) == "distribution.\nseparation = 2"
    assert wrapped("learner.min_samples_leaf", 12, 3) == "learner.min_\nsamples_leaf"
    assert wrapped("standardisation", 12) == "standardisation"
