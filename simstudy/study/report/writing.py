"""The report of a study: one page, and its figures and tables as files."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from simstudy.analysis import published
from simstudy.analysis.claim_terms import NO_PROTOCOL
from simstudy.analysis.claims import judge
from simstudy.analysis.measures import extra_measures
from simstudy.analysis.model_measures import AT_POINTS
from simstudy.config.factors import as_list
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
from simstudy.study.report import design, models
from simstudy.study.report.measure_table import FORMATS, MeasureTable
from simstudy.study.report.notes import notes, partial_note
from simstudy.study.report.tables import (
    PAIRED,
    DisplayedAs,
    Names,
    build,
    compared,
    in_labels,
    usual_measures,
    write_replicates,
)
from simstudy.study.report.verdicts import Verdict, published_results, verdict_list
from simstudy.study.report.view import OF_UNCERTAINTY, QUANTILES, TESTS, View, renamed

if TYPE_CHECKING:
    import xarray as xr

MODEST = 50_000
"""Rows up to which replicates.csv is written unasked."""
_MOST_ROWS_IN_PAPER = 400
_PAPER_FILES = ("methods.tex", "methods.md", "references.bib")
_TABLES = ("summary", "tests", "quantiles", "coverage", "comparison", "points", "details")


class _Section(NamedTuple):
    name: str
    heading: str  # prose
    measures: Sequence[str]
    table: MeasureTable
    files: dict[str, str]


def _sections(
    view: View, measures: Names, layout: tuple[Names, Names, int | None], reference: str | None
) -> list[_Section]:
    """`layout` is the rows, the columns and the digits of every table."""
    protocols = view.levels[view.method]
    estimating = [
        label
        for label in protocols
        if view.any_estimand or (label != NO_PROTOCOL and view.estimates)
    ]
    if reference is None and len(estimating) > 1:
        reference = "kfold" if "kfold" in estimating else estimating[0]
    view = view if reference is None else compared(view, reference)
    details = ["bias"] * (view.best_bias != "bias") + ["error_variance", "rmse", "correlation"]
    details *= view.estimates
    if view.has("mean_regret"):
        details += [name for name in ("mean_regret", "correct_choice") if view.has(name)]
    details += [*extra_measures(view.dataset), "n_fits", "n_replicates"]
    details += ["n_failed"] * bool(view.values("n_failed").any())
    if view.any_estimand:
        details = ["variance", "mse", *(m for m in details[1:] if view.has(m) and m != "rmse")]
    wanted = {"summary": ("Summary", measures or usual_measures(view))}
    if at_points := view.present(*AT_POINTS):
        wanted["points"] = "Predictions at fixed points", at_points
    if view.compares and view.estimates:
        tests = TESTS if view.has("rejection_rate") else TESTS[-1:]
        wanted["tests"] = "Tests and choices", ["mean_truth_versus", "mean_truth", *tests]
    if view.estimates and (view.heavy or view.settings_tuned):
        wanted["quantiles"] = (
            "Quantiles of the error",
            [*QUANTILES, "error_iqr", "median_direction"],
        )
    if view.has("coverage"):
        shares = ["coverage", "coverage_low", "coverage_high", "miss_below", "miss_above"]
        wanted["coverage"] = "Intervals", [*shares, "width"]
        if view.any_estimand:
            shown = view.present(*OF_UNCERTAINTY, *shares[3:], "width")
            wanted["coverage"] = "Standard errors and intervals", shown
    if reference is not None:
        name = view.level_name(view.method, reference)
        wanted["comparison"] = f"MSE against {name}, paired by sample", ["mse", *PAIRED]
    if view.estimates or details != ["n_fits", "n_replicates"]:
        wanted["details"] = "Further measures", details
    sections = []
    for name, (heading, names) in wanted.items():
        own = models.of_points(view) if name == "points" else view
        table = build(own, names, *layout)
        files = {
            f"tables/{name}.{suffix}": writer(
                in_labels(own, names, *layout) if suffix == "csv" else table
            )
            for suffix, writer in FORMATS.values()
        }
        sections.append(_Section(name, heading, as_list(names), table, files))
    return sections


@dataclass(frozen=True)
class _Report:
    """The parts that the page and the paper share."""

    view: View
    verdicts: list[Verdict]
    notes: list[str]
    sections: list[_Section]
    figures: list[doc.Block]

    @cached_property
    def design(self) -> list[doc.Block]:
        specs = self.view.config.get("figures") or default_specs(self.view)
        shown = [measure for section in self.sections for measure in section.measures]
        shown += [measure for spec in specs for measure in as_list(spec.get("measure", []))]
        return design_blocks(self.view, shown, self.verdicts)

    @cached_property
    def works(self) -> list[str]:
        texts = (block.text for block in self.design if isinstance(block, doc.Paragraph))
        return sorted({key for text in texts for key in cited(text)})

    def references(self, level: Literal[2, 3]) -> list[doc.Block]:
        lines = [citations.reference(key) for key in self.works]
        return [doc.Heading("References", level), doc.Bullets(lines)]

    def page(self, *, csv: bool) -> Iterator[doc.Block]:
        view = self.view
        yield doc.Heading(design.headline(view), 1)
        yield doc.Paragraph(one_line(view.config.get("question") or ""), "lead")
        yield doc.Paragraph(design.size_text(view), "note")
        yield doc.Paragraph(design.difference_text(view))
        yield doc.Paragraph(partial_note(view), "warning")
        if self.verdicts:
            yield from (doc.Heading("Verdicts"), verdict_list(self.verdicts, cells=True))
        yield from published_results(published.compare_published(view.dataset))
        if self.notes:
            yield from (doc.Heading("Notes"), doc.Bullets(self.notes))
        yield from (doc.Heading("Figures"), *self.figures, doc.Heading("Tables"))
        for section in self.sections:
            table = section.table.block
            folded = len(table.rows) > (60 if section.name == "summary" else 16)
            yield doc.Heading(section.heading, 3)
            yield doc.Details(f"{len(table.rows)} rows", [table]) if folded else table
            yield _downloads("Files:", section.files)
        how = f"{code('simstudy report DIR csv=true')} writes every replicate to replicates.csv."
        yield (
            _downloads("Every replicate:", ["replicates.csv"])
            if csv
            else doc.Paragraph(how, "note")
        )
        yield from (doc.Heading("Design"), _downloads("For a paper:", _PAPER_FILES))
        yield from (*self.design, *self.references(3))
        yield from (
            doc.Heading("Reproduce"),
            doc.Preformatted(hide(view.dataset.attrs["command"], {})),
        )
        yield from (doc.Paragraph(line, "note") for line in design.versions(view))

    def _exhibits(self) -> Iterator[doc.Block]:
        yield doc.Heading("Figures", 3)
        yield from (block for block in self.figures if isinstance(block, doc.Figure))
        for section in self.sections:
            yield doc.Heading(section.heading, 3)
            too_long = f"The table in {code(f'tables/{section.name}.tex')} is too long to be shown."
            fits = len(section.table.labels) <= _MOST_ROWS_IN_PAPER
            yield section.table.condensed().block if fits else doc.Paragraph(too_long)

    def paper(self) -> dict[str, str]:
        text: list[doc.Block] = [
            *(doc.Heading(design.headline(self.view), 1), doc.Heading("Design"), *self.design),
            *(doc.Heading("Results"), verdict_list(self.verdicts)),
            doc.Bullets(list(filter(None, [partial_note(self.view), *self.notes]))),
        ]
        return {
            "methods.tex": as_latex_document([*text, *self._exhibits()], "references"),
            "methods.md": as_markdown([*text, *self.references(2)]),
            "references.bib": citations.bibtex(self.works),
        }


def _downloads(lead: str, names: Iterable[str]) -> doc.Paragraph:
    links = (link(name.rpartition("/")[2], name) for name in names)
    return doc.Paragraph(f"{lead} {', '.join(links)}", "note")


def possible_files(specs: Sequence[Mapping[str, Any]]) -> list[str]:
    """Every file that a report with these figures may turn out to have."""
    tables = [f"tables/{name}.{suffix}" for name in _TABLES for suffix, _ in FORMATS.values()]
    return ["report.html", REPORT_LIST, "replicates.csv", *_PAPER_FILES, *tables, *files_of(specs)]


def write_report(
    dataset: "xr.Dataset",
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
    view, folder = View(renamed(dataset, names, math)), user_path(folder)
    sections = _sections(view, measures, (rows, columns, digits), reference)
    verdicts: list[Verdict] = list(judge(dataset))
    texts = {name: text for section in sections for name, text in section.files.items()}
    if csv is None:
        csv = bool(view.values("n_replicates").sum() <= MODEST)
    others = ["replicates.csv", "report.html"] if csv else ["report.html"]
    figures = files_of(view.config.get("figures") or default_specs(view))
    with (files := Folder(folder)).reporting([*texts, *others, *_PAPER_FILES, *figures]) as written:
        with styled(slides):
            drawn = draw_figures(view, folder)
        report = _Report(view, verdicts, notes(View(view.dataset, named=False)), sections, drawn)
        texts |= report.paper() | {"report.html": as_html(report.page(csv=csv), folder)}
        if csv:
            with (
                files.replacing("replicates.csv", durable=False) as temporary,
                temporary.open("w", encoding="utf-8", newline="") as file,
            ):
                write_replicates(dataset, file)
            written.append("replicates.csv")
        for name, text in texts.items():
            files.write(name, text, durable=False)  # all of it can be made again
        stems = (block.stem for block in drawn if isinstance(block, doc.Figure))
        written += [*texts, *figure_files(*stems)]
    return folder / "report.html"
