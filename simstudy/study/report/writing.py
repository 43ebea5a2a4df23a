"""The report of a study: one page, and its figures and tables as files."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from simstudy.analysis import published
from simstudy.analysis.claims import judge
from simstudy.config.factors import as_list
from simstudy.core.arrays import Dataset
from simstudy.core.describe import hide
from simstudy.plotting import citations
from simstudy.plotting import document as doc
from simstudy.plotting.html import as_html
from simstudy.plotting.latex import as_latex_document
from simstudy.plotting.markdown import as_markdown
from simstudy.plotting.prose import cited, code, link
from simstudy.plotting.style import styled
from simstudy.plotting.wording import one_line
from simstudy.store.files import figure_files, user_path
from simstudy.store.folder import REPORT_LIST, Folder
from simstudy.study.figures.gallery import default_specs, draw_figures, files_of
from simstudy.study.methods.sections import design_blocks
from simstudy.study.report import overview
from simstudy.study.report.measure_table import FORMATS, MeasureTable, Names
from simstudy.study.report.notes import notes, partial_note
from simstudy.study.report.tables import (
    TABLES,
    DisplayedAs,
    named_view,
    report_tables,
    write_replicates,
)
from simstudy.study.report.verdicts import published_results, verdict_list
from simstudy.study.report.view import View

_MOST_REPLICATES_UNASKED = 50_000
"""Rows up to which replicates.csv is written unasked."""
_MOST_ROWS_IN_PAPER = 400
_PAPER_FILES = ("methods.tex", "methods.md", "references.bib")


def _table_files(name: str) -> dict[str, str]:
    """With the format of each."""
    return {f"tables/{name}.{suffix}": format for format, suffix in FORMATS.items()}


def _downloads(lead: str, names: Iterable[str]) -> doc.Paragraph:
    links = (link(name.rpartition("/")[2], name) for name in names)
    return doc.Paragraph(f"{lead} {', '.join(links)}", "note")


class _Report:
    """The parts that the page and the paper share."""

    def __init__(self, view: View, tables: Mapping[str, tuple[str, MeasureTable]]) -> None:
        self.view, self.tables, self.verdicts = view, tables, judge(view.dataset)
        self.notes = notes(View(view.dataset, named=False))
        self.specs = view.config.get("figures") or default_specs(view)
        shown = [measure for _, table in tables.values() for measure in table.measures]
        shown += [measure for spec in self.specs for measure in as_list(spec.get("measure", []))]
        self.design = design_blocks(view, shown, self.verdicts)
        texts = (block.text for block in self.design if isinstance(block, doc.Paragraph))
        self.works = sorted({key for text in texts for key in cited(text)})
        self.references = doc.Bullets([citations.reference(key) for key in self.works])

    def page(self, figures: list[doc.Block], *, csv: bool) -> Iterator[doc.Block]:
        view = self.view
        yield doc.Heading(overview.headline(view), 1)
        yield doc.Paragraph(one_line(view.config.get("question") or ""), "lead")
        yield doc.Paragraph(overview.size_text(view), "note")
        yield doc.Paragraph(overview.difference_text(view))
        yield doc.Paragraph(partial_note(view), "warning")
        if self.verdicts:
            yield from (doc.Heading("Verdicts"), verdict_list(self.verdicts, cells=True))
        yield from published_results(published.compare_published(view.dataset))
        if self.notes:
            yield from (doc.Heading("Notes"), doc.Bullets(self.notes))
        yield from (doc.Heading("Figures"), *figures, doc.Heading("Tables"))
        for name, (heading, table) in self.tables.items():
            block, folded = table.block(), len(table.rows) > (60 if name == "summary" else 16)
            yield doc.Heading(heading, 3)
            yield doc.Details(f"{len(table.rows)} rows", [block]) if folded else block
            yield _downloads("Files:", _table_files(name))
        if csv:
            yield _downloads("Every replicate:", ["replicates.csv"])
        else:
            command = code("simstudy report DIR csv=true")
            yield doc.Paragraph(f"{command} writes every replicate to replicates.csv.", "note")
        yield from (doc.Heading("Design"), _downloads("For a paper:", _PAPER_FILES), *self.design)
        yield from (doc.Heading("References", 3), self.references, doc.Heading("Reproduce"))
        yield doc.Preformatted(hide(view.dataset.attrs["command"], {}))
        yield from (doc.Paragraph(line, "note") for line in overview.versions(view))

    def paper(self, figures: list[doc.Figure]) -> dict[str, str]:
        text: list[doc.Block] = [
            *(doc.Heading(overview.headline(self.view), 1), doc.Heading("Design"), *self.design),
            *(doc.Heading("Results"), verdict_list(self.verdicts)),
            doc.Bullets(list(filter(None, [partial_note(self.view), *self.notes]))),
        ]
        exhibits: list[doc.Block] = [doc.Heading("Figures", 3), *figures]
        for name, (heading, table) in self.tables.items():
            too_long = f"The table in {code(f'tables/{name}.tex')} is too long to be shown."
            fits = len(table.rows) <= _MOST_ROWS_IN_PAPER
            exhibits.append(doc.Heading(heading, 3))
            exhibits.append(table.block(condensed=True) if fits else doc.Paragraph(too_long))
        return {
            "methods.tex": as_latex_document([*text, *exhibits], "references"),
            "methods.md": as_markdown([*text, doc.Heading("References"), self.references]),
            "references.bib": citations.bibtex(self.works),
        }


def possible_files(specs: Sequence[Mapping[str, Any]]) -> list[str]:
    """Every file that a report with these figures may turn out to have."""
    tables = [file for name in TABLES for file in _table_files(name)]
    return ["report.html", REPORT_LIST, "replicates.csv", *_PAPER_FILES, *tables, *files_of(specs)]


def write_report(
    dataset: Dataset,
    folder: str | os.PathLike[str],
    *,
    measures: Names = None,
    rows: Names = None,
    columns: Names = None,
    reference: str | None = None,
    csv: bool | None = None,
    slides: bool = False,
    digits: int | None = None,
    names: DisplayedAs | None = None,
    math: bool | None = None,
) -> Path:
    """Write a study's report.html, figures/, tables/ and methods section.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one.
    folder
        Where to write. An earlier report there is replaced, and other files are left alone.
    measures
        Those of the summary table.
    rows, columns
        The layout of every table: dimensions, or "measure".
    reference
        The protocol that the others' MSEs are compared with; by default kfold, or the first.
    csv
        Whether to write replicates.csv; by default, up to 50,000 rows.
    slides
        Whether figures have large type.
    digits
        Decimal places in the tables, in place of rounding to the MCSE.
    names
        Display names of factors and levels, on top of the study's.
    math
        Whether text between dollar signs in the names is a formula.

    Returns
    -------
    pathlib.Path
        That of report.html.
    """
    view, folder = named_view(dataset, names, math), user_path(folder)
    report = _Report(view, report_tables(view, measures, (rows, columns, digits), reference))
    texts = {
        file: table.text(format)
        for name, (_, table) in report.tables.items()
        for file, format in _table_files(name).items()
    }
    if csv is None:
        csv = bool(view.values("n_replicates").sum() <= _MOST_REPLICATES_UNASKED)
    others = ["replicates.csv", "report.html"] if csv else ["report.html"]
    planned = [*texts, *others, *_PAPER_FILES, *files_of(report.specs)]
    with (files := Folder(folder)).reporting(planned) as written:
        with styled(slides):
            blocks = draw_figures(view, folder)
        figures = [block for block in blocks if isinstance(block, doc.Figure)]
        texts |= report.paper(figures)
        texts["report.html"] = as_html(report.page(blocks, csv=csv), folder)
        if csv:
            with (
                files.replacing("replicates.csv", durable=False) as temporary,
                temporary.open("w", encoding="utf-8", newline="") as file,
            ):
                write_replicates(dataset, file)
            written.append("replicates.csv")
        for name, text in texts.items():
            files.write(name, text, durable=False)  # all of it can be made again
        written += [*texts, *figure_files(*(figure.stem for figure in figures))]
    return folder / "report.html"
