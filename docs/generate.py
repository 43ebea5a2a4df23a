"""Write the reference pages that follow from the code: python docs/generate.py."""

import inspect
import re
from pathlib import Path

from numpydoc.docscrape import NumpyDocString

import simstudy
from simstudy.analysis.measures import MEASURES
from simstudy.cli.listing import settings_lines
from simstudy.config.build import as_part
from simstudy.config.catalogue import PART_GROUPS, Catalogue
from simstudy.config.files import read_yaml
from simstudy.core.settings import Part
from simstudy.data.sample import Problem
from simstudy.metrics import Squared
from simstudy.plotting.markdown import inline
from simstudy.plotting.prose import written
from simstudy.targets import Classes

FOLDER = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by docs/generate.py, from the code. -->"
RESULTS = {
    "Evaluation": "simstudy.evaluation.result",
    "Model": "simstudy.evaluation.model",
    "Advice": "simstudy.advice.result",
    "SampleSize": "simstudy.planning.result",
}
"""The classes that users get back, and do not make."""


def prose(lines):
    return " ".join(" ".join(lines).split()).replace("``", "`").replace("|", r"\|")


def table(headings, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))


def signature(item):
    """Without annotations, which the table of parameters gives in words."""
    found = inspect.signature(item)
    kept = [p.replace(annotation=p.empty) for p in found.parameters.values() if p.name != "self"]
    return re.sub(r"<[^>]+>", "...", str(inspect.Signature(kept)))


def entry(name, item, level):
    doc = NumpyDocString(inspect.getdoc(item))
    yield f"{'#' * level} {name}"
    if name not in RESULTS and not (inspect.isclass(item) and issubclass(item, Exception)):
        yield f"`{name}{signature(item)}`"
    yield prose(doc["Summary"])
    yield from (prose([text]) for text in "\n".join(doc["Extended Summary"]).split("\n\n"))
    if doc["Parameters"]:
        rows = [
            [", ".join(f"`{one}`" for one in p.name.split(", ")), prose([p.type]), prose(p.desc)]
            for p in doc["Parameters"]
        ]
        yield table(["Parameter", "Type", "Meaning"], rows)
    yield from (f"Returns {prose([p.type])}. {prose(p.desc)}".strip() for p in doc["Returns"])
    if not inspect.isclass(item):
        return
    members = {k: getattr(item, k) for k in dir(item) if k[0] != "_" and not hasattr(Part, k)}
    described = {k: v for k, v in members.items() if callable(v) or isinstance(v, property)}
    described = {k: v for k, v in described.items() if v.__doc__ and k != "of"}
    if name in RESULTS:
        yield table(
            ["Member", "Is"], [[f"`{k}`", prose([v.__doc__])] for k, v in described.items()]
        )
    else:
        for key in (key for key, member in described.items() if "Parameters" in member.__doc__):
            yield from entry(f"{name}.{key}", members[key], level + 1)


def python():
    yield "# Python"
    yield "These names are the public interface. The classes of [parts](parts.md) are listed there."
    for package in (simstudy, simstudy.report, simstudy.metrics):
        yield f"## {package.__name__}"
        for name in package.__all__:
            item = getattr(package, name)
            if (package is simstudy and inspect.isclass(item)) or inspect.isfunction(item):
                yield from entry(name, item, 3)
    yield "## What is returned"
    for name, module in RESULTS.items():
        yield from entry(name, getattr(__import__(module, fromlist=[name]), name), 3)


def definition(group, name, kind):
    if group != "protocol" or name == "splitter":
        return kind.text
    problem = Problem(100, 2, Classes(), groups=100, times=100, coordinates=2)
    procedure = as_part(group, name).procedure
    said = procedure.sentences(problem, {"": Squared()}, tuned=procedure.tuning.nests, paired=False)
    return " ".join(text for text, _ in said)


def parts():
    catalogue = Catalogue()
    yield "# Parts"
    yield "Each is given by its name, or in Python by its class, with its settings as keywords."
    for group in PART_GROUPS:
        yield f"## {group.capitalize()}s"
        package = getattr(simstudy, "learners" if group == "step" else f"{group}s")
        for name, path in catalogue.options(group).items():
            source = path.read_text(encoding="utf-8")
            target, *settings = settings_lines(group, name, source)
            kind = getattr(package, target.rpartition(".")[2])
            symbols = {
                k: v
                for base in kind.__mro__[::-1]
                for k, v in vars(base).get("symbols", {}).items()
            }
            text = inline(written(definition(group, name, kind)))
            used = [f"`{k}` is ${v}$" for k, v in symbols.items() if hasattr(kind, k) and v in text]
            yield f"### {name}"
            yield f"`{package.__name__}.{kind.__name__}`. {prose([catalogue.summary(group, name)])}"
            yield f"{text} Here {', '.join(used)}." if used else text
            if settings:
                yield "\n".join(["```yaml", *settings, "```"])


def measures():
    yield "# Measures"
    yield (
        "In replicate $i$ a protocol gives the estimate $e_i$ of the truth $t_i$, with the error "
        "$d_i = e_i - t_i$. These are the names in [claims](claims.md). There are also "
        "`share_beyond_BOUND`, the share of errors beyond a bound such as 0.05; `chosen_SETTING`; "
        "and `mean_NAME`, of a [further number](../guides/own-parts.md#further-numbers)."
    )
    rows = [
        [
            f"`{name}`",
            *(inline(written(text)) for text in (one.definition or one.label, one.mcse_by)),
        ]
        for name, one in MEASURES.items()
    ]
    yield table(["Measure", "It is", "Its MCSE is"], rows)


def studies():
    catalogue = Catalogue()
    yield "# Named studies"
    yield (
        "Run one with `simstudy experiment=NAME`. [`results/`](../../results/README.md) has their "
        "verdicts, beside the published values that some of them repeat."
    )
    rows = [
        [
            read_yaml(path).get("topic", ""),
            f"`{name}`",
            prose([catalogue.summary("experiment", name)]),
        ]
        for name, path in catalogue.options("experiment").items()
    ]
    yield table(["Topic", "Name", "On trial"], sorted(rows))


def pages():
    """Their text, by path."""
    return {
        FOLDER / f"{page.__name__}.md": "\n\n".join(filter(None, [NOTICE, *page()])) + "\n"
        for page in (python, parts, measures, studies)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
