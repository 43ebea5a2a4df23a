"""A document as plain text, and in colour on a terminal."""

import math
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from simstudy.plotting import document as doc
from simstudy.plotting.formulas import as_characters
from simstudy.plotting.prose import TONES, converted, split_marks
from simstudy.plotting.wording import one_line

_WIDEST_PARAGRAPH = 100
_COLOURS = {"blue": "dodger_blue2", "orange": "dark_orange3"}
_STYLES = {"plain": "", "lead": "bold", "warning": "", "note": "dim"}


def _inline(prose: str, style: str = "") -> Text:
    """`Text`, so that nothing of a user's is read as Rich's markup."""
    pieces = converted(prose, str, formula=as_characters, badge="\0{}\0".format).split("\0")
    text = Text()
    for i, piece in enumerate(pieces):
        colour = _COLOURS.get(TONES.get(piece.rpartition(" ")[2], ""), "")
        text.append(piece, f"bold {colour}" if i % 2 else style)
    return text


def _hanging(lead: Text, lines: Iterable[Text]) -> Iterator[Text]:
    for number, line in enumerate(lines):
        yield Text.assemble(" " * lead.cell_len if number else lead, line)


def _wrapped(prose: str, width: int, style: str = "", lead: str = "") -> Iterator[Text]:
    """Broken at spaces alone, so that a path or a key can be copied."""
    text, room = _inline(prose, style), min(width, _WIDEST_PARAGRAPH) - len(lead)
    breaks, used, offset = [], 0, 0
    for word in text.plain.split(" "):
        if used and word and used + cell_len(word) > room:
            breaks.append(offset)
            used = 0
        used, offset = used + cell_len(word) + 1, offset + len(word) + 1
    return _hanging(Text(lead), text.divide(breaks))


def _column(heading: str, cells: Sequence[str], numeric: bool) -> list[Text]:
    """The heading and the cells at one width, with footnote marks hanging to the right."""
    split = [split_marks(cell) for cell in (heading, *cells)]
    texts = [_inline(text, "" if i else "bold") for i, (text, _) in enumerate(split)]
    width, margin = max(t.cell_len for t in texts), max(len(marks) for _, marks in split)
    for text, (_, marks) in zip(texts, split, strict=True):
        (text.pad_left if numeric else text.pad_right)(width - text.cell_len)
        text.append(marks.ljust(margin))
    return texts


def _pieces(columns: list[list[Text]], room: int) -> list[list[list[Text]]]:
    """The fewest runs of equally many columns that fit. No column is ever squeezed."""
    for count in range(1, len(columns) + 1):
        size = math.ceil(len(columns) / count)
        pieces = [columns[first : first + size] for first in range(0, len(columns), size)]
        if all(sum(column[0].cell_len + 2 for column in piece) <= room for piece in pieces):
            return pieces
    return [columns]


def _table(table: doc.Table, width: int) -> Iterator[Text]:
    rows = [row for row in table.rows if not isinstance(row, str)]
    columns = [
        _column(heading, [row[i] for row in rows], i in table.numeric)
        for i, heading in enumerate(table.flat_headings)
    ]
    stubs = columns[: table.stubs]
    room = width + 2 - sum(column[0].cell_len + 2 for column in stubs)
    for number, piece in enumerate(_pieces(columns[table.stubs :], room)):
        lines = (Text("  ").join(cells) for cells in zip(*stubs, *piece, strict=True))
        yield from [Text()] * bool(number)
        yield next(lines)
        for row in table.rows:
            if isinstance(row, str):
                yield from _wrapped(row, width, "italic", "-- ")
            else:
                yield next(lines)
    if table.note:
        yield Text()
        yield from _wrapped(table.note, width, "dim")


def _block(block: doc.Block, width: int) -> Iterator[Text]:
    match block:
        case doc.Heading(text):
            yield from _wrapped(text, width, "bold")
        case doc.Paragraph(text, kind):
            yield from _wrapped(text, width, _STYLES[kind], "Warning: " * (kind == "warning"))
        case doc.Bullets(items):
            yield from (line for item in items for line in _wrapped(item, width, lead="- "))
        case doc.Definitions(items):
            terms = [_inline(term) for term, _ in items]
            indent = max(term.cell_len for term in terms) + 2
            room = min(width, _WIDEST_PARAGRAPH) - indent
            for term, (_, body) in zip(terms, items, strict=True):
                term.pad_right(indent - term.cell_len)
                yield from _hanging(term, (x for b in doc.filled(body) for x in _block(b, room)))
        case doc.Table():
            yield from _table(block, width)
        case doc.Preformatted(text):
            yield from (Text(f"  {one_line(line)}") for line in text.splitlines())


def _lines(blocks: Iterable[doc.Block], width: int) -> Iterator[Text]:
    spaced = False
    for block in doc.filled(blocks):
        if lines := list(_block(block, width)):
            for line in [Text()] * spaced + lines:
                line.rstrip()
                yield line
            spaced = not isinstance(block, doc.Heading)


def as_text(blocks: Iterable[doc.Block], width: int = 88) -> str:
    """Without its figures."""
    return "\n".join(line.plain for line in _lines(blocks, width))


def show(blocks: Iterable[doc.Block]) -> None:
    """Print it at the terminal's width, with ? for a character that its encoding lacks."""
    console = Console(highlight=False)
    for line in _lines(blocks, console.width):
        line.plain = line.plain.encode(console.encoding, "replace").decode(console.encoding)
        console.print(line, soft_wrap=True)
