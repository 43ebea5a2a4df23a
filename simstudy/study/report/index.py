"""The index of a suite: every study's verdicts, as a page and as Markdown for a git host."""

import base64
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from simstudy.plotting.markdown import inline as as_markdown
from simstudy.plotting.page import render
from simstudy.plotting.wording import counted, evidence, one_line, with_mcse
from simstudy.store.folder import Folder

_VERDICTS = ("supported", "refuted", "inconclusive")
_AGREEMENT = {True: "agrees", False: "disagrees", None: "undecided"}
_SHRINK = 0.6
"""Of a report's PNG, which is made for print."""
_BLOCK_MARK = re.compile(r"^[-+=](?![\d.])|#")


@dataclass(frozen=True)
class Entry:
    """One study. `picture` is its first figure, and `error` says why all or part of it failed."""

    name: str
    title: str
    question: str
    verdicts: Sequence[Mapping[str, Any]] = ()
    published: Sequence[Mapping[str, Any]] = ()
    picture: Path | None = None
    caption: str = ""
    error: str = ""
    topic: str = ""


def first_figure(folder: Path, specs: Sequence[Mapping[str, Any]]) -> tuple[Path | None, str]:
    """The first picture of the report in `folder`, and its caption."""
    written = Folder(folder).report_files()
    pictures = [folder / name for name in written if name.endswith(".png")]
    # If some figure was not drawn, the first picture may belong to another caption.
    caption = specs[0].get("caption", "") if specs and len(specs) == len(pictures) else ""
    return next(iter(pictures), None), str(caption)


def tally(entries: Sequence[Entry]) -> str:
    counts = Counter(verdict["verdict"] for entry in entries for verdict in entry.verdicts)
    return ", ".join(f"{counts[word]} {word}" for word in _VERDICTS if counts[word]) or "no verdict"


def _summary(entries: Sequence[Entry]) -> str:
    claims = counted(sum(len(entry.verdicts) for entry in entries), "claim")
    studies = "1 study" if len(entries) == 1 else f"{len(entries)} studies"
    failed = sum(bool(entry.error) for entry in entries)
    return f"{claims} in {studies}: {tally(entries)}." + f" {failed} failed to run." * bool(failed)


def _by_topic(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Topics in the order of the alphabet, and last the studies that declare none."""
    topics: dict[str, list[Entry]] = {}
    for entry in sorted(entries, key=lambda entry: (not entry.topic, entry.topic.casefold())):
        topics.setdefault(entry.topic or "Other studies", []).append(entry)
    return topics


def _published(row: Mapping[str, Any]) -> str:
    return (
        "in words" if row["published"] is None else f"{row['published']:g} ± {row['tolerance']:g}"
    )


def _comparisons(entries: Sequence[Entry]) -> list[dict[str, str]]:
    return [
        {
            "study": entry.name,
            **{key: row[key] for key in ("source", "quantity", "note")},
            "published": _published(row),
            "ours": with_mcse(row["ours"], row["mcse"]),
            "agreement": _AGREEMENT[row["agrees"]],
        }
        for entry in entries
        for row in entry.published
    ]


def _shrink(source: Path, files: Folder, name: str) -> Path:
    from PIL import Image  # Matplotlib's own

    with Image.open(source) as image, files.replacing(name, durable=False) as temporary:
        size = (round(image.width * _SHRINK), round(image.height * _SHRINK))
        small = image.convert("RGB").resize(size, Image.Resampling.LANCZOS)
        small.save(temporary, "png", optimize=True)
    return files.path / name


def _plain(text: object) -> str:
    """Text that Markdown leaves as it is."""
    return _BLOCK_MARK.sub(r"\\\g<0>", as_markdown(one_line(text).strip()))


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = (headings, ["---"] * len(headings), *rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _stressed(word: str) -> str:
    return f"**{word}**" if word in ("refuted", "disagrees") else word


def _study(entry: Entry, pictures: Mapping[str, Path]) -> Iterator[str]:
    yield f"### {_plain(entry.title)}"
    yield _plain(entry.question)
    if entry.error:
        yield f"**Failed.** {_plain(entry.error)}"
    if entry.verdicts:
        yield _table(
            ["Claim", "Verdict", "Evidence"],
            [
                [_plain(v["statement"]), _stressed(v["verdict"]), _plain(" ".join(evidence(v)))]
                for v in entry.verdicts
            ],
        )
    if entry.name in pictures:
        yield f"![{_plain(entry.title)}](figures/{quote(pictures[entry.name].name)})"
        yield _plain(entry.caption)


def _markdown(
    entries: Sequence[Entry], pictures: Mapping[str, Path], command: str
) -> Iterator[str]:
    yield f"# Verdicts\n\n{_summary(entries)} To compute them again:\n\n    {one_line(command)}"
    yield _table(
        ["Topic", "Study", "Name", "Verdicts"],
        [
            ["" if i else _plain(topic), _plain(entry.title), _plain(entry.name), tally([entry])]
            for topic, own in _by_topic(entries).items()
            for i, entry in enumerate(own)
        ],
    )
    if comparisons := _comparisons(entries):
        keys = ("source", "quantity", "published", "ours")
        yield "## Published results"
        yield _table(
            [
                "Source",
                "Quantity or finding",
                "Published ± tolerance",
                "Ours (MCSE)",
                "Result",
                "Note",
            ],
            [
                [*(_plain(row[k]) for k in keys), _stressed(row["agreement"]), _plain(row["note"])]
                for row in comparisons
            ],
        )
    for topic, own in _by_topic(entries).items():
        yield f"## {_plain(topic)}"
        for entry in own:
            yield from _study(entry, pictures)


def index_files(pictured: Iterable[str]) -> list[str]:
    """What `write_index` writes, if the studies of these names have a picture."""
    return ["README.md", "index.html", *(f"figures/{name}.png" for name in pictured)]


def write_index(entries: Sequence[Entry], out: Path, command: str) -> None:
    """Write index.html, README.md and figures/ in `out`, which holds a folder for each study."""
    files, topics = Folder(out), _by_topic(entries)
    entries = [entry for own in topics.values() for entry in own]
    pictures = {
        entry.name: _shrink(entry.picture, files, f"figures/{entry.name}.png")
        for entry in entries
        if entry.picture
    }
    paragraphs = filter(None, _markdown(entries, pictures, command))
    files.write("README.md", "\n\n".join(paragraphs) + "\n")
    page = render(
        "index.html.jinja",
        topics=topics,
        summary=_summary(entries),
        command=command,
        comparisons=_comparisons(entries),
        reported={e.name for e in entries if (out / e.name / "report.html").exists()},
        pictures={name: base64.b64encode(p.read_bytes()).decode() for name, p in pictures.items()},
        evidence=evidence,
    )
    files.write("index.html", page)
