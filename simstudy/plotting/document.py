"""A document is a list of blocks, which `terminal`, `html`, `markdown` and `latex` each render.

Every string in a block is plain text, which the renderers escape. It may hold the spans of
`prose`, such as `code(...)` and `formula(...)`. A block without content is left out.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Heading:
    """Level 1 is the document's title."""

    text: str
    level: Literal[1, 2, 3] = 2


@dataclass(frozen=True)
class Paragraph:
    """A `lead` is the answer, and a `note` is small print."""

    text: str
    kind: Literal["plain", "lead", "warning", "note"] = "plain"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Definitions:
    """Pairs of a term and its text, or its blocks."""

    items: Collection[tuple[str, "str | Sequence[Block]"]]


@dataclass(frozen=True)
class Table:
    """Cells of text, of which the columns at the places `numeric` are aligned to the right.

    A column's heading may be a tuple, from its widest group to its own name. A row that is a
    single string heads the rows below it. The first `stubs` columns name a row, and are repeated
    where a terminal is too narrow for the whole table.
    """

    headings: Sequence[str | tuple[str, ...]]
    rows: Sequence[Sequence[str] | str]
    numeric: Collection[int] = ()
    note: str = ""
    stubs: int = 1

    @property
    def flat_headings(self) -> list[str]:
        return [one if isinstance(one, str) else ", ".join(one) for one in self.headings]


@dataclass(frozen=True)
class Figure:
    """Files at `stem`, relative to the document. A page embeds the first of the `formats`."""

    stem: str
    caption: str
    formats: tuple[str, ...] = ("svg", "pdf", "png")


@dataclass(frozen=True)
class Preformatted:
    """Lines that are shown as they are, such as a command."""

    text: str


@dataclass(frozen=True)
class Details:
    """Blocks that a page folds away under `summary`, and the other formats leave out."""

    summary: str
    blocks: Sequence["Block"]


Block = Heading | Paragraph | Bullets | Definitions | Table | Figure | Preformatted | Details


def filled(blocks: "str | Iterable[Block]") -> list[Block]:
    """The blocks that have content. Text alone is one paragraph."""

    def has_content(block: Block) -> bool:
        match block:
            case Heading(text) | Paragraph(text) | Preformatted(text):
                return bool(text)
            case Bullets() | Definitions():
                return bool(block.items)
        return True

    return list(filter(has_content, [Paragraph(blocks)] if isinstance(blocks, str) else blocks))
