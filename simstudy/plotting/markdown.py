"""A document as Markdown, in the dialect of git hosts."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from simstudy.plotting import document as doc
from simstudy.plotting.prose import TONES, converted, plain
from simstudy.plotting.wording import one_line

_IN_FORMULAS = {
    **{r"\|": r"\Vert ", "|": r"\vert ", "<": r"\lt ", ">": r"\gt ", "*": r"\ast "},
    **{r"\{": r"\lbrace ", r"\}": r"\rbrace ", "](": "] ("},
}
"""What Markdown would read before the formula is set."""


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|$~&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def inline(prose: str) -> str:
    def formula(tex: str) -> str:
        for sign, command in _IN_FORMULAS.items():
            tex = tex.replace(sign, command)
        return f"${tex.strip()}$"

    return converted(
        prose,
        _escaped,
        formula=formula,
        code=lambda text: _escaped(text) if not text or "`" in text else f"`{text}`",
        link=lambda text, target: f"[{_escaped(text)}]({quote(target.lstrip('/'), '/#')})",
        badge=lambda text: ("**{}**" if text in TONES else "{}").format(_escaped(text)),
    )


def _line(prose: str) -> str:
    """Text that does not turn into a heading, a list or code by starting a line."""
    return re.sub(r"^(\d+(?=[.)] )|(?=[-+=#]))", r"\1\\", inline(prose).strip())


def _table(table: doc.Table) -> Iterator[str]:
    count = len(table.headings)
    rows = [
        [f"**{inline(row)}**", *[""] * (count - 1)]
        if isinstance(row, str)
        else [re.sub(r"(?<!\\)\|", r"\\|", inline(cell)) for cell in row]
        for row in (table.flat_headings, *table.rows)
    ]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    if sum(widths) > 200:  # padding would only lengthen the lines
        widths = [3] * count
    rows.insert(1, ["-" * (w - 1) + "-:"[i in table.numeric] for i, w in enumerate(widths)])
    forms = [f"{'<>'[i in table.numeric]}{width}" for i, width in enumerate(widths)]
    yield "\n".join(f"| {' | '.join(map(format, row, forms))} |" for row in rows)
    if table.note:
        yield _line(table.note)


def _paragraphs(blocks: str | Iterable[doc.Block]) -> Iterator[str]:
    for block in doc.filled(blocks):
        match block:
            case doc.Heading(text, level):
                yield f"{'#' * level} {inline(text)}"
            case doc.Paragraph(text, kind):
                yield "**Warning.** " * (kind == "warning") + _line(text)
            case doc.Bullets(items):
                yield "\n".join(f"- {_line(item)}" for item in items)
            case doc.Definitions(items):
                for term, body in items:
                    text = textwrap.indent("\n\n".join(_paragraphs(body)), "  ").lstrip()
                    yield f"- **{_escaped(plain(term))}:** {text}"
            case doc.Table():
                yield from _table(block)
            case doc.Figure(stem, caption):
                yield f"![{_escaped(plain(caption))}]({quote(stem)}.png)"
                yield _line(caption)
            case doc.Preformatted(text):
                yield "\n".join(f"    {one_line(line)}" for line in text.splitlines())


def as_markdown(blocks: Iterable[doc.Block]) -> str:
    return "\n\n".join(filter(None, _paragraphs(blocks))) + "\n"
