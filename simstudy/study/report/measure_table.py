"""A table of measures as Markdown, LaTeX or CSV, in which users' text stays text."""

import csv
import io
import itertools
import math
import re
from collections.abc import Sequence

import numpy as np

from simstudy.analysis.measures import on_demand, variable
from simstudy.analysis.results import Position
from simstudy.config.factors import as_list
from simstudy.core.errors import InputError, unknown
from simstudy.plotting import document as doc
from simstudy.plotting.latex import as_latex
from simstudy.plotting.markdown import as_markdown
from simstudy.plotting.prose import mark
from simstudy.plotting.wording import MISSING, listed
from simstudy.study.report.overview import tuning_text
from simstudy.study.report.view import MARKS, MeasureValue, View, footnotes, measure_name

Names = str | Sequence[str] | None
MEASURE = "measure"
"""Stands for the list of measures among a table's rows or columns."""
FORMATS = {"markdown": "md", "latex": "tex", "csv": "csv"}
"""With the suffix of each."""


def csv_text(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    number = re.fullmatch(r"[-+]?(\d+\.?\d*(e[-+]?\d+)?|inf)", text)
    return f"'{text}" if text.lstrip()[:1] in tuple("=+-@") and not number else text


def _bare(number: str) -> str:
    return number.replace(MISSING, "").replace(",", "")


def _arranged(view: View, rows: Names, columns: Names) -> tuple[list[str], list[str]]:
    """Dimensions that neither names go to the rows, and the measures to the columns."""
    down, along = as_list(rows or []), as_list(columns or [])
    for dim in (named := [*down, *along]):
        if dim not in (*view.dims, MEASURE):
            raise unknown("dimension", dim, (*view.dims, MEASURE))
        if named.count(dim) > 1:
            raise InputError(f"{dim!r} is given twice. Put it in either rows or columns, once.")
    rest = [dim for dim in view.varying if dim not in (*named, view.method)]
    if view.compared_factor:  # the levels that compete stand next to each other
        rest.sort(key=lambda dim: (dim != "metric", dim == view.compared_factor))
    down = [*rest, *down] if view.method in down else [*down, *rest]
    last = [view.method] if view.estimates else view.varying or ["metric"]
    down += [dim for dim in last if dim not in (*down, *along)]
    return down, along + [MEASURE] * (MEASURE not in named)


class MeasureTable:
    """Its `rows` and `columns` are positions along some dimensions, with `readings` at each pair.

    The `stubs` are the dimensions that name a row.
    """

    def __init__(
        self, view: View, measures: Names, rows: Names, columns: Names, digits: int | None
    ) -> None:
        if digits is not None and (type(digits) is not int or not 0 <= digits <= 15):
            raise InputError(f"digits must be a whole number from 0 to 15, not {digits!r}.")
        self.view, self.digits = view, digits
        self.stubs, along = _arranged(view, rows, columns)
        # Claims call it plain_bias.
        self.measures = ["bias" if m == "plain_bias" else str(m) for m in as_list(measures)]
        for name in self.measures:
            if name not in view.measures and not on_demand(name):
                side = ("_mcse", "_pareto_k")
                raise unknown("measure", name, (m for m in view.measures if not m.endswith(side)))
        self.titles = list(map(measure_name, self.measures))
        if "bias" in self.measures and view.best_bias != "bias":
            self.titles[self.measures.index("bias")] = "plain bias"
        self.columns, self.rows, self.readings = self._combinations(along), [], []
        for row in self._combinations(self.stubs):
            places = [dict.fromkeys(view.dims, 0) | row | column for column in self.columns]
            if any(map(view.planned, places)):
                self.rows.append(row)
                self.readings.append([self._read(self.measures[at[MEASURE]], at) for at in places])
        self.notes = list(filter(None, [tuning_text(view), self._sign_note()]))

    def _combinations(self, dims: list[str]) -> list[dict[str, int]]:
        sizes = (len(self.measures if dim == MEASURE else self.view.levels[dim]) for dim in dims)
        return [dict(zip(dims, i, strict=True)) for i in itertools.product(*map(range, sizes))]

    def _read(self, measure: str, at: Position) -> MeasureValue:
        view, reading = self.view, self.view.reading(measure, at)
        if variable(measure).kind != "count" or measure == "bayes_risk":
            reading = reading._replace(digits=self.digits)
        if measure in ("mse_difference", "mse_ratio") and math.isfinite(reading.value):
            # It is as doubtful as either of its sides.
            reference = view.levels[view.method].index(view.dataset.attrs["reference"])
            marks = reading.marks + view.reading("mse", {**at, view.method: reference}).marks
            return reading._replace(marks="".join(sign for sign in MARKS if sign in marks))
        return reading

    def _sign_note(self) -> str:
        """Where a conditioned bias seems to contradict the mean estimate and the mean truth."""
        if "bias_conditioned" not in self.measures:
            return ""
        view, dims = self.view, self.view.varying or [self.view.method]
        opposed = np.argwhere(view.values("bias") * view.values(view.best_bias) < 0).tolist()
        places = (dict(zip(view.dims, index, strict=True)) for index in opposed)
        plain = listed(
            (f"{view.label(at, *dims)}: {self._read('bias', at)}" for at in places), 4, "; "
        )
        return plain and (
            "The plain mean of the errors estimates the same bias with that noise, and in some "
            f"rows has the other sign ({plain})."
        )

    def _labels(self, view: View, dim: str) -> list[str]:
        """Of each row, in one of the stubs."""
        if dim == MEASURE:
            return [self.titles[row[dim]] for row in self.rows]
        return [view.level_name(dim, view.levels[dim][row[dim]]) for row in self.rows]

    def _headings(self, view: View, measures: list[str]) -> list[tuple[str, ...]]:
        """Of each column, from the widest group to the narrowest."""
        if self.columns == [{}]:  # the measures too are in the rows
            return [("",)]
        return [
            tuple(measures[at[dim]] if dim == MEASURE else view.label(at, dim) for dim in at)
            for at in self.columns
        ]

    def block(self, *, condensed: bool = False) -> doc.Table:
        """If `condensed` for print, it has no empty rows, and a label that all share is a note."""
        stubs = [(self.view.names.of(dim), self._labels(self.view, dim)) for dim in self.stubs]
        kept, notes = list(enumerate(self.readings)), self.notes
        if condensed:
            filled = [(i, row) for i, row in kept if any(str(one) != MISSING for one in row)]
            varied = [(name, own) for name, own in stubs if len(set(own)) > 1]
            if filled and varied:
                shared = (f"The {name} is {own[0]}." for name, own in stubs if len(set(own)) == 1)
                notes, kept, stubs = [*shared, *notes], filled, varied
        rows = [
            [*(own[i] for _, own in stubs), *(f"{one}{mark(one.marks)}" for one in row)]
            for i, row in kept
        ]
        first = kept[0][1] if kept else []
        numeric = {i for i, one in enumerate(first, len(stubs)) if not isinstance(one.value, str)}
        used = footnotes(reading for _, row in kept for reading in row)
        marks = (f"{sign}: {meaning}." for sign, meaning in used.items())
        note = " ".join(["In brackets: Monte Carlo standard errors.", *marks, *notes])
        names, headings = [name for name, _ in stubs], self._headings(self.view, self.titles)
        return doc.Table([*names, *headings], rows, numeric, note, len(stubs))

    def _csv(self) -> str:
        """For programs: with the dataset's own labels, and MCSEs and marks in their own columns."""
        view = View(self.view.dataset, named=False)
        columns = [[view.names.of(dim), *self._labels(view, dim)] for dim in self.stubs]
        for i, key in enumerate(map(", ".join, self._headings(view, self.measures))):
            own = [readings[i] for readings in self.readings]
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

    def text(self, format: str) -> str:
        if format == "csv":
            return self._csv()
        return (as_latex if format == "latex" else as_markdown)([self.block()])
