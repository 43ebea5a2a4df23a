"""A document as LaTeX, for pdfLaTeX with natbib, booktabs and graphicx."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from simstudy.plotting import document as doc
from simstudy.plotting.formulas import LETTERS, OPERATORS
from simstudy.plotting.prose import code, converted, length, split_marks

_ROWS_ON_A_PAGE = 40
_CHARACTERS_IN_A_LINE = 115  # of a table that has shrunk to about 8 points
_LONGEST_LABEL = 30
_NUMBER = re.compile(r"-?(\d|inf)([-+\d.,e ()]|inf)*")
_ESCAPES = {
    **{symbol: rf"\ensuremath{{\{name}}}" for name, symbol in (LETTERS | OPERATORS).items()},
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after \\ they would be options
    "−": r"\ensuremath{-}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_PREAMBLE = r"""% For a PDF: latexmk -pdf -cd FILE.tex
% A paper can take the sections as they are. They need natbib, booktabs and graphicx.
\documentclass[11pt]{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern,booktabs,graphicx}
\usepackage[margin=25mm]{geometry}
\usepackage[round]{natbib}
\setlength{\emergencystretch}{3em}"""
_MISSING_CHARACTERS = r"""% A character that pdfLaTeX lacks is shown as its code point.
\newcommand{\iflacking}[2]{\ifdefined\DeclareUnicodeCharacter
  \ifcsname u8:\detokenize{#1}\endcsname\else\DeclareUnicodeCharacter{#2}{{\tiny[U+#2]}}\fi\fi}"""


def _escaped(text: str) -> str:
    composed = unicodedata.normalize("NFC", text)  # pdfLaTeX has no combining accents
    escaped = "".join(_ESCAPES.get(character, character) for character in composed)
    return re.sub(r"-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def inline(prose: str) -> str:
    def typewritten(text: str) -> str:
        breakable = re.sub(r"(\.|\\_|/)(?=[A-Za-z])", r"\1\\allowbreak{}", _escaped(text))
        return rf"\texttt{{{breakable}}}"

    return converted(
        prose,
        _escaped,
        formula="${}$".format,
        code=typewritten,
        citation=lambda keys: rf"\citep{{{','.join(keys)}}}",
        mark=lambda signs: rf"\textsuperscript{{{_escaped(signs)}}}",
    )


def _number(cell: str) -> str:
    """As mathematics, for its minus signs and powers of ten."""
    text = split_marks(cell)[0]
    if not _NUMBER.fullmatch(text):
        return inline(cell)
    tex = re.sub(r"e\+?(-?)0*(\d+)", r"{\\times}10^{\1\2}", text.replace(" ", r"\ "))
    return "$" + tex.replace("inf", r"\infty").replace(",", "{,}") + "$" + inline(cell[len(text) :])


def _head(table: doc.Table) -> Iterator[str]:
    """A line for each level of the headings, with a rule under each group."""
    headings = [(one,) if isinstance(one, str) else one for one in table.headings]
    for level in range(1, max(map(len, headings))):
        cells, rules, first = [], "", 1
        for group, members in groupby(heading[:-1][:level] for heading in headings):
            span = len(list(members))
            if len(group) < level:
                cells += [""] * span
            else:
                cells.append(rf"\multicolumn{{{span}}}{{c}}{{{inline(group[-1])}}}")
                rules += rf"\cmidrule(lr){{{first}-{first + span - 1}}}"
            first += span
        yield from (" & ".join(cells) + r" \\", rules)
    yield " & ".join(inline(heading[-1]) for heading in headings) + r" \\"


def _widths(table: doc.Table) -> list[int]:
    """Of each column in characters, with its margins."""
    rows = [row for row in table.rows if not isinstance(row, str)]
    rows.append([one if isinstance(one, str) else one[-1] for one in table.headings])
    return [2 + max(map(length, column)) for column in zip(*rows, strict=True)]


def _narrow(table: doc.Table) -> Iterator[doc.Table]:
    """A table that would shrink too far comes in parts, each with the labels of the rows."""
    widths = [min(width, _LONGEST_LABEL + 2) for width in _widths(table)]
    labels = list(range(min(table.numeric, default=len(widths))))
    room = max(_CHARACTERS_IN_A_LINE - sum(widths[: len(labels)]), _CHARACTERS_IN_A_LINE // 3)
    total = sum(widths[len(labels) :])
    even = total // max(math.ceil(total / room), 1)  # so that no column is left on its own
    room = min(room, even + max(widths[len(labels) :], default=0))
    parts: list[list[int]] = [[]]
    for column in range(len(labels), len(widths)):
        if sum(widths[i] for i in (*parts[-1], column)) > room:
            parts.append([])
        parts[-1].append(column)
    for own in ([*labels, *part] for part in parts):
        yield replace(
            table,
            headings=[table.headings[i] for i in own],
            rows=[row if isinstance(row, str) else [row[i] for i in own] for row in table.rows],
            numeric={place for place, i in enumerate(own) if i in table.numeric},
            note=table.note if own[len(labels) :] == parts[-1] else "",
        )


def _table(table: doc.Table) -> Iterator[str]:
    """A long table comes in pieces, each with the headings, between which a page can end."""
    numeric = [place in table.numeric for place in range(len(table.headings))]
    columns = "".join(
        "r" if n else "l" if width <= _LONGEST_LABEL + 2 else f"p{{{_LONGEST_LABEL / 2:g}em}}"
        for n, width in zip(numeric, _widths(table), strict=True)
    )
    body = [
        rf"\multicolumn{{{len(numeric)}}}{{l}}{{\emph{{{inline(row)}}}}}"
        if isinstance(row, str)
        else " & ".join((_number if n else inline)(c) for n, c in zip(numeric, row, strict=True))
        for row in table.rows
    ]
    yield r"% Needs \usepackage{booktabs}. With graphicx too, a wide table shrinks to the line."
    for first in range(0, max(len(body), 1), _ROWS_ON_A_PAGE):
        yield from [r"\medskip"] * bool(first)
        yield r"\noindent{\providecommand{\resizebox}[3]{#3}%"
        yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        yield rf"\begin{{tabular}}{{{columns}}}"
        yield from (r"\toprule", *_head(table), r"\midrule")
        yield from (rf"{row} \\" for row in body[first : first + _ROWS_ON_A_PAGE])
        yield from (r"\bottomrule", r"\end{tabular}}}\par")
    if table.note:
        yield rf"\nopagebreak\smallskip{{\noindent\footnotesize {inline(table.note)}\par}}"


def _environment(name: str, lines: Iterable[str]) -> str:
    return "\n".join([rf"\begin{{{name}}}", *lines, rf"\end{{{name}}}"])


def _paragraphs(blocks: str | Iterable[doc.Block]) -> Iterator[str]:
    for block in doc.filled(blocks):
        match block:
            case doc.Heading(text, 1):
                yield _environment("center", [rf"\Large {inline(text)}"])
            case doc.Heading(text, level):
                yield rf"\{'sub' * (level - 2)}section{{{inline(text)}}}"
            case doc.Paragraph(text, "note"):
                yield rf"{{\footnotesize {inline(text)}\par}}"
            case doc.Paragraph(text, kind):
                yield r"\textbf{Warning.} " * (kind == "warning") + inline(text)
            case doc.Bullets(items):
                yield _environment("itemize", (rf"\item {inline(item)}" for item in items))
            case doc.Definitions(items):
                lines = (
                    rf"\item[{{{inline(t)}}}] " + "\n\n".join(_paragraphs(b)) for t, b in items
                )
                yield _environment("description", lines)
            case doc.Table():
                yield "\n\\medskip\n".join("\n".join(_table(part)) for part in _narrow(block))
            case doc.Figure(stem, caption):
                size = r"width=\linewidth,height=0.8\textheight,keepaspectratio"
                yield (
                    "\\bigskip\\noindent\\begin{minipage}{\\linewidth}\n"
                    f"\\centerline{{\\includegraphics[{size}]{{{stem}.pdf}}}}\n"
                    f"\\refstepcounter{{figure}}\\textbf{{Figure \\thefigure.}} {inline(caption)}\n"
                    "\\end{minipage}"
                )
            case doc.Preformatted(text):
                yield _environment("quote", (inline(code(x)) + r"\par" for x in text.splitlines()))


def as_latex(blocks: str | Iterable[doc.Block]) -> str:
    """A fragment, to be put into a document."""
    return "\n\n".join(_paragraphs(blocks)) + "\n"


def as_latex_document(blocks: Iterable[doc.Block], bibliography: str) -> str:
    """A whole document, whose citations are in the .bib file with the stem `bibliography`."""
    body, head = as_latex(blocks), [_PREAMBLE]
    if unusual := sorted({character for character in body if character > "ÿ"}):
        head += [_MISSING_CHARACTERS, *(rf"\iflacking{{{c}}}{{{ord(c):04X}}}" for c in unusual)]
    end = [r"\bibliographystyle{plainnat}", rf"\bibliography{{{bibliography}}}"]
    return "\n".join([*head, _environment("document", ["", body, *end, ""]), ""])
