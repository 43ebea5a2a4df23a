"""A table as Markdown, LaTeX or CSV, in which users' text stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby

from simstudy.plotting.latex import inline as as_latex
from simstudy.plotting.markdown import inline as as_markdown
from simstudy.plotting.wording import MISSING
from simstudy.study.report.view import MARKS, Reading

_ROWS_ON_A_PAGE = 40


@dataclass(frozen=True)
class Table:
    """Each row has a label under each of the `stubs`, and a reading in each of the `columns`.

    Stubs, headings, labels and notes are prose.
    """

    stubs: list[str]
    headings: list[list[str]]  # each column's, from the widest group to the narrowest
    keys: list[str]  # the columns' names for programs
    labels: list[list[str]]
    readings: list[list[Reading]]
    notes: list[str]

    @property
    def columns(self) -> list[str]:
        return [", ".join(heading) for heading in self.headings]

    @property
    def rows(self) -> list[tuple[list[str], list[Reading]]]:
        return list(zip(self.labels, self.readings, strict=True))

    @property
    def numeric(self) -> list[bool]:
        first = self.readings[0] if self.readings else [Reading("")] * len(self.columns)
        return [not isinstance(reading.value, str) for reading in first]

    @property
    def footnotes(self) -> list[str]:
        used = {mark for row in self.readings for reading in row for mark in reading.marks}
        marks = [f"{mark}: {meaning}." for mark, meaning in MARKS.items() if mark in used]
        return ["In brackets: Monte Carlo standard errors.", *marks, *self.notes]


def csv_text(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    number = re.fullmatch(r"[-+]?(\d+\.?\d*(e[-+]?\d+)?|inf)", text)
    return f"'{text}" if text.lstrip()[:1] in tuple("=+-@") and not number else text


def _markdown(table: Table) -> str:
    rows = [[*table.stubs, *table.columns]]
    rows += [[*labels, *(f"{r}{r.marks}" for r in readings)] for labels, readings in table.rows]
    rows = [list(map(as_markdown, row)) for row in rows]
    right = [False] * len(table.stubs) + table.numeric
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * (w - 1) + "-:"[r] for w, r in zip(widths, right, strict=True)])
    lines = (
        " | ".join(f"{text:{'<>'[r]}{w}}" for text, w, r in zip(row, widths, right, strict=True))
        for row in rows
    )
    return (
        "".join(f"| {line} |\n" for line in lines) + f"\n{as_markdown(' '.join(table.footnotes))}\n"
    )


def _latex_reading(reading: Reading) -> str:
    if isinstance(reading.value, str) or reading.number == MISSING:
        return as_latex(str(reading))
    text = re.sub(r"e\+?(-?)0*(\d+)", r"{\\times}10^{\1\2}", str(reading).replace(" ", r"\ "))
    marks = f"{{}}^{{\\mathrm{{{reading.marks}}}}}" if reading.marks else ""
    return "$" + text.replace("inf", r"\infty") + marks + "$"


def _latex_head(table: Table) -> Iterator[str]:
    """A line for each level of the headings, with a rule under each group."""
    depth = max(map(len, table.headings), default=1)
    for level in range(1, depth):
        cells, rules, first = [""] * len(table.stubs), "", len(table.stubs) + 1
        for group, members in groupby(heading[:level] for heading in table.headings):
            span = len(list(members))
            cells.append(rf"\multicolumn{{{span}}}{{c}}{{{as_latex(group[-1])}}}")
            rules += rf"\cmidrule(lr){{{first}-{first + span - 1}}}"
            first += span
        yield " & ".join(cells) + r" \\"
        yield rules
    last = [*table.stubs, *(heading[-1] for heading in table.headings)]
    yield " & ".join(map(as_latex, last)) + r" \\"


def _latex(table: Table) -> str:
    """A long table comes in pieces, each with the headings, between which a page can end."""
    alignment = "l" * len(table.stubs) + "".join("lr"[numeric] for numeric in table.numeric)
    body = [
        " & ".join([*map(as_latex, labels), *map(_latex_reading, readings)]) + r" \\"
        for labels, readings in table.rows
    ]
    lines = [r"% Needs \usepackage{booktabs}. With graphicx too, a wide table shrinks to the line."]
    for first in range(0, max(len(body), 1), _ROWS_ON_A_PAGE):
        if first:
            lines.append(r"\medskip")
        lines += [
            r"\noindent{\providecommand{\resizebox}[3]{#3}%",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *(f"\\begin{{tabular}}{{{alignment}}}", r"\toprule", *_latex_head(table), r"\midrule"),
            *body[first : first + _ROWS_ON_A_PAGE],
            *(r"\bottomrule", r"\end{tabular}}}\par"),
        ]
    notes = as_latex(" ".join(table.footnotes))
    return "\n".join([*lines, rf"\nopagebreak\smallskip{{\noindent\footnotesize {notes}\par}}", ""])


def _csv(table: Table) -> str:
    """Values, MCSEs and marks each have a column, so that numbers are read as numbers."""
    columns = [
        [stub, *(labels[i] for labels in table.labels)] for i, stub in enumerate(table.stubs)
    ]
    for i, key in enumerate(table.keys):
        own = [readings[i] for readings in table.readings]
        values = (
            r.value if isinstance(r.value, str) else r.number.replace(MISSING, "") for r in own
        )
        columns.append([key, *values])
        errors = [reading.error for reading in own]
        for suffix, extra in (("mcse", errors), ("marks", [r.marks for r in own])):
            if any(extra):
                columns.append([f"{key}_{suffix}", *extra])
    text = io.StringIO()
    rows = (map(csv_text, row) for row in zip(*columns, strict=True))
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


FORMATS: dict[str, tuple[str, Callable[[Table], str]]] = {
    "markdown": ("md", _markdown),
    "latex": ("tex", _latex),
    "csv": ("csv", _csv),
}
"""Each format's file suffix and writer."""
