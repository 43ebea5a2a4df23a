"""A table of measures as Markdown, LaTeX or CSV, in which users' text stays text."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from simstudy.plotting import document as doc
from simstudy.plotting.latex import as_latex
from simstudy.plotting.markdown import as_markdown
from simstudy.plotting.prose import mark
from simstudy.plotting.wording import MISSING
from simstudy.study.report.view import MeasureValue, footnotes


@dataclass(frozen=True)
class MeasureTable:
    """Each row has a label under each of the `stubs`, and a reading in each of the `columns`.

    Stubs, headings, labels and notes are prose.
    """

    stubs: list[str]
    headings: list[list[str]]  # each column's, from the widest group to the narrowest
    keys: list[str]  # the columns' names for programs
    labels: list[list[str]]
    readings: list[list[MeasureValue]]
    notes: list[str]

    def condensed(self) -> "MeasureTable":
        """For print: without empty rows, and with a label that all rows share in the note."""
        kept = [i for i, row in enumerate(self.readings) if any(str(one) != MISSING for one in row)]
        shared = [i for i, own in enumerate(zip(*self.labels, strict=True)) if len(set(own)) == 1]
        if not kept or len(shared) == len(self.stubs):
            return self
        rest = [i for i in range(len(self.stubs)) if i not in shared]
        said = [f"The {self.stubs[i]} is {self.labels[0][i]}." for i in shared]
        return replace(
            self,
            stubs=[self.stubs[i] for i in rest],
            labels=[[self.labels[row][i] for i in rest] for row in kept],
            readings=[self.readings[row] for row in kept],
            notes=[*said, *self.notes],
        )

    @property
    def block(self) -> doc.Table:
        stubs, first = len(self.stubs), next(iter(self.readings), [])
        rows = [
            [*labels, *(f"{reading}{mark(reading.marks)}" for reading in readings)]
            for labels, readings in zip(self.labels, self.readings, strict=True)
        ]
        numeric = {stubs + i for i, one in enumerate(first) if not isinstance(one.value, str)}
        used = footnotes(reading for row in self.readings for reading in row)
        marks = (f"{sign}: {meaning}." for sign, meaning in used.items())
        note = " ".join(["In brackets: Monte Carlo standard errors.", *marks, *self.notes])
        return doc.Table([*self.stubs, *map(tuple, self.headings)], rows, numeric, note, stubs)


def csv_text(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    number = re.fullmatch(r"[-+]?(\d+\.?\d*(e[-+]?\d+)?|inf)", text)
    return f"'{text}" if text.lstrip()[:1] in tuple("=+-@") and not number else text


def _bare(number: str) -> str:
    return number.replace(MISSING, "").replace(",", "")


def _csv(table: MeasureTable) -> str:
    """Values, MCSEs and marks each have a column, so that numbers are read as numbers."""
    columns = [
        [stub, *(labels[i] for labels in table.labels)] for i, stub in enumerate(table.stubs)
    ]
    for i, key in enumerate(table.keys):
        own = [readings[i] for readings in table.readings]
        values = (r.value if isinstance(r.value, str) else _bare(r.number) for r in own)
        columns.append([key, *values])
        errors = [_bare(reading.error) for reading in own]
        for suffix, extra in (("mcse", errors), ("marks", [r.marks for r in own])):
            if any(extra):
                columns.append([f"{key}_{suffix}", *extra])
    text = io.StringIO()
    rows = (map(csv_text, row) for row in zip(*columns, strict=True))
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


FORMATS: dict[str, tuple[str, Callable[[MeasureTable], str]]] = {
    "markdown": ("md", lambda table: as_markdown([table.block])),
    "latex": ("tex", lambda table: as_latex([table.block])),
    "csv": ("csv", _csv),
}
"""Each format's file suffix and writer."""
