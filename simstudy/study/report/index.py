"""The index of a suite: every study's verdicts, as a page and as Markdown for a git host."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simstudy.plotting import document as doc
from simstudy.plotting.html import as_html
from simstudy.plotting.markdown import as_markdown
from simstudy.plotting.prose import anchor, link
from simstudy.plotting.wording import counted, one_line
from simstudy.store.folder import Folder
from simstudy.study.report.verdicts import published_results, verdict_list

_VERDICTS = ("supported", "refuted", "inconclusive")
_SHRINK = 0.6
"""Of a report's PNG, which is made for print."""


@dataclass(frozen=True)
class IndexEntry:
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


def tally(entries: Sequence[IndexEntry]) -> str:
    counts = Counter(verdict["verdict"] for entry in entries for verdict in entry.verdicts)
    return ", ".join(f"{counts[word]} {word}" for word in _VERDICTS if counts[word]) or "no verdict"


def _summary(entries: Sequence[IndexEntry]) -> str:
    claims = counted(sum(len(entry.verdicts) for entry in entries), "claim")
    studies = "1 study" if len(entries) == 1 else f"{len(entries)} studies"
    failed = sum(bool(entry.error) for entry in entries)
    return f"{claims} in {studies}: {tally(entries)}." + f" {failed} failed to run." * bool(failed)


def _by_topic(entries: Sequence[IndexEntry]) -> dict[str, list[IndexEntry]]:
    """Topics in the order of the alphabet, and last the studies that declare none."""
    topics: dict[str, list[IndexEntry]] = {}
    for entry in sorted(entries, key=lambda entry: (not entry.topic, entry.topic.casefold())):
        topics.setdefault(entry.topic or "Other studies", []).append(entry)
    return topics


def _shrink(source: Path, files: Folder, name: str) -> None:
    from PIL import Image  # Matplotlib's own

    with Image.open(source) as image, files.replacing(name, durable=False) as temporary:
        size = (round(image.width * _SHRINK), round(image.height * _SHRINK))
        small = image.convert("RGB").resize(size, Image.Resampling.LANCZOS)
        small.save(temporary, "png", optimize=True)


def _index(
    entries: Sequence[IndexEntry], command: str, reported: Sequence[str]
) -> Iterator[doc.Block]:
    """It links to the reports of the studies that are `reported`."""
    topics, rows = _by_topic(entries), list[str | list[str]]()
    for topic, own in topics.items():
        rows.append(one_line(topic))
        for entry in own:
            title, failed = link(entry.title, f"#{anchor(entry.title)}"), bool(entry.error)
            rows.append([title, one_line(entry.name), tally([entry]) + ", failed" * failed])
    yield doc.Heading("Verdicts", 1)
    yield doc.Paragraph(f"{_summary(entries)} To compute them again:", "lead")
    yield doc.Preformatted(command)
    yield doc.Table(["study", "name", "verdicts"], rows)
    published = [row for own in topics.values() for entry in own for row in entry.published]
    yield from published_results(published)
    for topic, own in topics.items():
        yield doc.Heading(one_line(topic))
        for entry in own:
            report = link("Full report", f"./{entry.name}/report.html") * (entry.name in reported)
            yield doc.Heading(one_line(entry.title), 3)
            yield doc.Paragraph(f"{one_line(entry.question)} {report}".strip())
            yield doc.Paragraph(entry.error and f"Failed. {one_line(entry.error)}", "warning")
            yield verdict_list(entry.verdicts)
            if entry.picture:
                caption = one_line(entry.caption or entry.title)
                yield doc.Figure(f"figures/{entry.name}", caption, ("png",))


def index_files(pictured: Iterable[str]) -> list[str]:
    """What `write_index` writes, if the studies of these names have a picture."""
    return ["README.md", "index.html", *(f"figures/{name}.png" for name in pictured)]


def write_index(entries: Sequence[IndexEntry], out: Path, command: str) -> None:
    """Write index.html, README.md and figures/ in `out`, which holds a folder for each study."""
    files = Folder(out)
    for entry in entries:
        if entry.picture:
            _shrink(entry.picture, files, f"figures/{entry.name}.png")
    reported = [entry.name for entry in entries if (out / entry.name / "report.html").exists()]
    files.write("README.md", as_markdown(_index(entries, command, [])))  # it stands alone
    files.write("index.html", as_html(_index(entries, command, reported), out))
