"""The works in references.bib, which prose cites by their keys."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def works() -> dict[str, Any]:
    """pybtex's entries, by their keys."""
    from pybtex.database.input.bibtex import Parser

    source = (files(__package__) / "references.bib").read_text(encoding="utf-8")
    return dict(Parser().parse_string(source).entries)


def _text(latex: object) -> str:
    from pybtex.richtext import Text

    return str(Text.from_latex(str(latex)))


def author_year(keys: Iterable[str]) -> str:
    """As in (Stone, 1974; Hastie et al., 2009)."""

    def label(work: Any) -> str:
        names = [_text(person).partition(",")[0] for person in work.persons["author"]]
        authors = " and ".join(names) if len(names) < 3 else f"{names[0]} et al."
        return f"{authors}, {work.fields['year']}"

    return f"({'; '.join(label(works()[key]) for key in keys)})"


def reference(key: str) -> str:
    """A work's line in a list of references."""
    work = works()[key]
    fields = {name: _text(value) for name, value in work.fields.items()}
    authors = "; ".join(map(_text, work.persons["author"])).replace("; others", " et al.")
    title = fields["title"] + "." * (not fields["title"].endswith("?"))
    place = (fields.get(name) for name in ("journal", "booktitle", "publisher", "volume", "pages"))
    return f"{authors} ({fields['year']}). {title} {', '.join(filter(None, place))}."


def bibtex(keys: Iterable[str]) -> str:
    """A .bib file of these works."""

    def entry(key: str, work: Any) -> str:
        fields = {"author": " and ".join(map(str, work.persons["author"])), **work.fields}
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
        return f"@{work.type}{{{key},\n{lines}}}\n"

    return "\n".join(entry(key, works()[key]) for key in keys)
