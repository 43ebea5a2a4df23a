"""A document as one HTML page that works offline."""

import base64
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from latex2mathml.converter import convert

from simstudy.plotting import document as doc
from simstudy.plotting.prose import TONES, anchor, converted, link, plain, split_marks

_MEDIA = {"svg": "image/svg+xml", "png": "image/png"}
_FEWEST_SECTIONS_FOR_A_MENU = 4
_FRAME = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<main>
{body}
</main>
</body>
</html>
"""


def inline(prose: str) -> str:
    def linked(text: str, target: str) -> str:
        address = f"#{quote(target[1:])}" if target[:1] == "#" else quote(target.lstrip("/"))
        return f'<a href="{address}">{escape(text)}</a>'

    def badge(text: str) -> str:
        return f'<span class="badge {TONES.get(text.rpartition(" ")[2], "")}">{escape(text)}</span>'

    return converted(
        prose,
        escape,
        formula=convert,
        code=lambda text: f"<code>{escape(text)}</code>",
        link=linked,
        badge=badge,
    )


def _table(table: doc.Table) -> Iterator[str]:
    def cell(tag: str, place: int, prose: str) -> str:
        text, marks = split_marks(prose)
        body = inline(text) + f"<sup>{escape(marks)}</sup>" * bool(marks)
        kind = "number" if place in table.numeric else "short" if len(text) < 16 else "long"
        return f'<{tag} class="{kind}">{body}</{tag}>'

    head = "".join(cell("th", *each) for each in enumerate(table.flat_headings))
    yield f'<div class="scroll"><table>\n<thead><tr>{head}</tr></thead>\n<tbody>'
    group: list[str] = []
    for row in table.rows:
        if isinstance(row, str):
            yield f'<tr class="first"><th colspan="{len(table.headings)}">{inline(row)}</th></tr>'
            continue
        previous, group = group, list(row[: max(table.stubs - 1, 0)])
        kind = ' class="first"' if group != previous else ""
        yield f"<tr{kind}>{''.join(cell('td', *each) for each in enumerate(row))}</tr>"
    yield "</tbody>\n</table></div>"
    if table.note:
        yield f'<p class="note">{inline(table.note)}</p>'


def _figure(figure: doc.Figure, folder: Path) -> str:
    suffix = figure.formats[0]
    picture = base64.b64encode((folder / f"{figure.stem}.{suffix}").read_bytes()).decode()
    links = " ".join(link(one.upper(), f"{figure.stem}.{one}") for one in figure.formats)
    return (
        f'<figure><img class="{suffix}" alt="{escape(plain(figure.caption))}" '
        f'src="data:{_MEDIA[suffix]};base64,{picture}">\n<figcaption>{inline(figure.caption)} '
        f'<span class="files">{inline(links)}</span></figcaption></figure>'
    )


def _markup(blocks: str | Iterable[doc.Block], folder: Path) -> Iterator[str]:
    for block in doc.filled(blocks):
        match block:
            case doc.Heading(text, 1):
                yield f"<h1>{inline(text)}</h1>"
            case doc.Heading(text, level):
                yield f'<h{level} id="{anchor(text)}">{inline(text)}</h{level}>'
            case doc.Paragraph(text, "plain"):
                yield f"<p>{inline(text)}</p>"
            case doc.Paragraph(text, kind):
                yield f'<p class="{kind}">{inline(text)}</p>'
            case doc.Bullets(items):
                yield from ["<ul>", *(f"<li>{inline(item)}</li>" for item in items), "</ul>"]
            case doc.Definitions(items):
                yield "<dl>"
                for term, body in items:
                    yield f"<dt>{inline(term)}</dt><dd>{''.join(_markup(body, folder))}</dd>"
                yield "</dl>"
            case doc.Table():
                yield from _table(block)
            case doc.Figure():
                yield _figure(block, folder)
            case doc.Preformatted(text):
                yield f"<pre>{escape(text)}</pre>"
            case doc.Details(summary, inner):
                yield f"<details><summary>{inline(summary)}</summary>"
                yield from [*_markup(inner, folder), "</details>"]


def as_html(blocks: Iterable[doc.Block], folder: Path) -> str:
    """The page, with the figures that are already saved in `folder` embedded."""
    blocks = doc.filled(blocks)
    headings = [block for block in blocks if isinstance(block, doc.Heading)]
    sections = [heading for heading in headings if heading.level == 2]
    parts = ["\n".join(_markup([block], folder)) for block in blocks]
    if len(sections) >= _FEWEST_SECTIONS_FOR_A_MENU:
        menu = " ".join(link(plain(one.text), f"#{anchor(one.text)}") for one in sections)
        parts.insert(blocks.index(sections[0]), f"<nav>{inline(menu)}</nav>")
    return _FRAME.format(
        title=escape(plain(headings[0].text)) if headings else "simstudy",
        style=(files(__package__) / "page.css").read_text(encoding="utf-8"),
        body="\n".join(parts),
    )
