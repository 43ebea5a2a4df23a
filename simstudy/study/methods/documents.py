"""methods.tex, methods.md and references.bib."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from simstudy.plotting.latex import inline as as_latex
from simstudy.plotting.markdown import inline as as_markdown
from simstudy.plotting.prose import cited
from simstudy.study.methods.wordings import Reference, references

PAPER_FILES = ("methods.tex", "methods.md", "references.bib")
_PREAMBLE = r"""% For a PDF: latexmk -pdf -cd methods.tex
% A paper can take the sections as they are. They need natbib, booktabs and graphicx.
\documentclass[11pt]{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern,booktabs,graphicx}
\usepackage[margin=25mm]{geometry}
\usepackage[round]{natbib}
\setlength{\emergencystretch}{3em}"""
_STAND_INS = r"""% A character that pdfLaTeX lacks is shown as its code point.
\newcommand{\iflacking}[2]{\ifdefined\DeclareUnicodeCharacter
  \ifcsname u8:\detokenize{#1}\endcsname\else\DeclareUnicodeCharacter{#2}{{\tiny[U+#2]}}\fi\fi}"""


class Exhibit(NamedTuple):
    """A table or a figure of the report."""

    stem: str  # its files' path without the suffix
    caption: str  # prose
    latex: str = ""  # a table's file


def _bibtex(key: str, work: Reference) -> str:
    fields = {"author": work.authors, "title": work.title, "year": work.year}
    if work.volume:
        fields |= {"journal": work.venue, "volume": work.volume, "pages": work.pages}
    else:
        fields["publisher"] = work.venue
    fields = {name: as_latex(text) for name, text in fields.items()}
    fields["title"] = f"{{{fields['title']}}}"  # so that no style changes its capitals
    if work.volume:
        fields["pages"] = work.pages.replace("-", "--")
    lines = "".join(f"  {name} = {{{text}}},\n" for name, text in fields.items())
    return f"@{'article' if work.volume else 'book'}{{{key},\n{lines}}}\n"


@dataclass(frozen=True)
class Paper:
    """The title, the paragraphs and the notes are prose."""

    title: str
    sections: Mapping[str, Sequence[str]]
    notes: Sequence[str]
    tables: Sequence[Exhibit]
    figures: Sequence[Exhibit]

    @cached_property
    def works(self) -> dict[str, Reference]:
        keys = {key for texts in self.sections.values() for text in texts for key in cited(text)}
        return {key: references()[key] for key in sorted(keys)}

    @cached_property
    def labels(self) -> dict[str, str]:
        return {key: work.label for key, work in self.works.items()}

    def _markdown(self) -> Iterator[str]:
        yield f"# {as_markdown(self.title)}"
        for heading, paragraphs in self.sections.items():
            yield f"## {heading}"
            yield from (as_markdown(paragraph) for paragraph in paragraphs)
        if self.notes:
            yield "## Notes"
            yield from (f"Note: {as_markdown(note)}" for note in self.notes)
        yield "## References"
        yield "\n".join(f"- {as_markdown(str(work))}" for work in self.works.values())

    def _body(self) -> Iterator[str]:
        yield rf"\begin{{center}}\Large {as_latex(self.title)}\end{{center}}"
        yield r"\section{Design}"
        for heading, paragraphs in self.sections.items():
            yield rf"\subsection{{{heading}}}"
            yield from map(as_latex, paragraphs)
        yield r"\section{Results}"
        yield from map(as_latex, self.notes)
        for number, table in enumerate(self.tables, 1):
            yield (
                rf"\bigskip\noindent\textbf{{Table {number}.}} {as_latex(table.caption)}"
                + f"\n\\par\\nopagebreak\\smallskip\n\\input{{{table.stem}.tex}}"
            )
        for number, figure in enumerate(self.figures, 1):
            size = r"width=0.85\linewidth,height=0.8\textheight,keepaspectratio"
            yield (
                "\\bigskip\\noindent\\begin{minipage}{\\linewidth}\n"
                f"\\centerline{{\\includegraphics[{size}]{{{figure.stem}.pdf}}}}\n"
                f"\\textbf{{Figure {number}.}} {as_latex(figure.caption)}\n\\end{{minipage}}"
            )
        yield "\\bibliographystyle{plainnat}\n\\bibliography{references}"

    def _latex(self) -> str:
        body, head = "\n\n".join(self._body()), [_PREAMBLE]
        used = set(body).union(*(table.latex for table in self.tables))
        if beyond_latin := sorted(character for character in used if character > "ÿ"):
            head += [_STAND_INS, *(rf"\iflacking{{{c}}}{{{ord(c):04X}}}" for c in beyond_latin)]
        return "\n".join([*head, r"\begin{document}", "", body, r"\end{document}", ""])

    def files(self) -> dict[str, str]:
        bibliography = "\n".join(_bibtex(key, work) for key, work in self.works.items())
        texts = self._latex(), "\n\n".join(self._markdown()) + "\n\n", bibliography
        return dict(zip(PAPER_FILES, texts, strict=True))
