"""The report of a study: one page, and its figures and tables as files."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from simstudy.analysis.claims import judge
from simstudy.analysis.measures import extra_measures
from simstudy.config.design import Design
from simstudy.engine.plan import Plan
from simstudy.plotting import wording
from simstudy.plotting.html import inline
from simstudy.plotting.page import render
from simstudy.plotting.prose import code
from simstudy.plotting.style import styled
from simstudy.store.files import figure_files
from simstudy.store.folder import REPORT_LIST, Folder
from simstudy.study.figures.gallery import (
    Picture,
    default_specs,
    draw_figures,
    files_of,
    possible_specs,
)
from simstudy.study.methods.documents import PAPER_FILES, Exhibit, Paper
from simstudy.study.methods.sections import sections as ademp
from simstudy.study.report import design
from simstudy.study.report.markup import FORMATS, Table
from simstudy.study.report.notes import notes, partial_note
from simstudy.study.report.tables import (
    PAIRED,
    Names,
    build,
    compared,
    in_labels,
    usual_measures,
    write_replicates,
)
from simstudy.study.report.view import TESTS, View, renamed

if TYPE_CHECKING:
    import xarray as xr

MODEST = 50_000
"""Rows up to which replicates.csv is written unasked."""
_MOST_ROWS_IN_PAPER = 400
_TABLES = ("summary", "tests", "quantiles", "coverage", "comparison", "details")


class _Section(NamedTuple):
    name: str
    heading: str  # prose
    table: Table
    files: dict[str, str]


def _sections(
    view: View, measures: Names, layout: tuple[Names, Names, int | None], reference: str | None
) -> list[_Section]:
    """`layout` is the rows, the columns and the digits of every table."""
    protocols = view.levels["protocol"]
    if reference is None and len(protocols) > 1:
        reference = "kfold" if "kfold" in protocols else protocols[0]
    view = view if reference is None else compared(view, reference)
    details = ["bias"] * (view.best_bias != "bias") + ["error_variance", "rmse", "correlation"]
    if view.has("mean_regret"):
        details += [name for name in ("mean_regret", "correct_choice") if view.has(name)]
    details += [*extra_measures(view.dataset), "n_fits", "n_replicates"]
    details += ["n_failed"] * bool(view.values("n_failed").any())
    wanted = {"summary": ("Summary", measures or usual_measures(view))}
    if view.compares:
        tests = TESTS if view.has("rejection_rate") else TESTS[-1:]
        wanted["tests"] = "Tests and choices", ["mean_truth_versus", "mean_truth", *tests]
    if view.heavy or view.settings_tuned:
        quantiles = ["error_q05", "error_q25", "median_error", "error_q75", "error_q95"]
        wanted["quantiles"] = (
            "Quantiles of the error",
            [*quantiles, "error_iqr", "median_direction"],
        )
    if view.has("coverage"):
        shares = ["coverage", "coverage_low", "coverage_high", "miss_below", "miss_above"]
        wanted["coverage"] = "Intervals", [*shares, "width"]
    if reference is not None:
        name = view.level_name("protocol", reference)
        wanted["comparison"] = f"MSE against {name}, paired by sample", ["mse", *PAIRED]
    wanted["details"] = "Further measures", details
    sections = []
    for name, (heading, names) in wanted.items():
        table = build(view, names, *layout)
        files = {
            f"tables/{name}.{suffix}": writer(
                in_labels(view, names, *layout) if suffix == "csv" and view.names.given else table
            )
            for suffix, writer in FORMATS.values()
        }
        sections.append(_Section(name, heading, table, files))
    return sections


def _paper(view: View, sections: list[_Section], pictures: list[Picture], said: list[str]) -> Paper:
    tables, left_out = [], []
    for section in sections:
        stem = f"tables/{section.name}"
        if len(section.table.labels) <= _MOST_ROWS_IN_PAPER:
            tables.append(Exhibit(stem, f"{section.heading}.", section.files[f"{stem}.tex"]))
        else:
            left_out.append(f"The table in {code(f'{stem}.tex')} is too long to be shown.")
    figures = [Exhibit(f"figures/{p.name}", p.caption) for p in pictures if p.markup]
    return Paper(design.headline(view), ademp(view), [*said, *left_out], tables, figures)


def possible_files(plan: Plan[Design]) -> list[str]:
    """Every file that the report of this study may turn out to have."""
    tuned = list({key: None for job in plan.jobs for key in job.cell.grid.tuned})
    specs = plan.design.figures or possible_specs(tuned, bool(plan.design.factors), plan.compares)
    tables = [f"tables/{name}.{suffix}" for name in _TABLES for suffix, _ in FORMATS.values()]
    return ["report.html", REPORT_LIST, "replicates.csv", *PAPER_FILES, *tables, *files_of(specs)]


def _published(view: View) -> list[dict[str, Any]]:
    if not view.config.get("published"):
        return []
    from simstudy.analysis.published import compare_published

    return compare_published(view.dataset)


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
    names: Mapping[str, Any] | None = None,
    math: bool | None = None,
) -> Path:
    """Write report.html, figures/, tables/ and the methods section, and return the page's path.

    `measures` chooses the summary table's, `rows` and `columns` arrange every table, and
    `reference` is the protocol that the others are compared with. `csv` says whether to write
    replicates.csv; by default it is written unless it would be large. `digits` fixes the tables'
    decimal places, and `names` and `math` add to the study's keys of those names.
    """
    view, folder = View(renamed(dataset, names, math)), Path(folder)
    sections, verdicts = (
        _sections(view, measures, (rows, columns, digits), reference),
        judge(dataset),
    )
    texts = {name: text for section in sections for name, text in section.files.items()}
    if csv is None:
        csv = bool(view.values("n_replicates").sum() <= MODEST)
    others = ["replicates.csv", "report.html"] if csv else ["report.html"]
    figures = files_of(view.config.get("figures") or default_specs(view))
    with (files := Folder(folder)).reporting([*texts, *others, *PAPER_FILES, *figures]) as written:
        with styled(slides):
            pictures = draw_figures(view, folder)
        partial, remarks = partial_note(view), notes(View(view.dataset, named=False))
        paper = _paper(view, sections, pictures, [partial, *remarks] if partial else remarks)
        texts |= paper.files()
        texts["report.html"] = render(
            "report.html.jinja",
            title=design.headline(view),
            question=view.config.get("question"),
            size=design.size_text(view),
            difference=design.difference_text(view),
            partial=partial,
            verdicts=verdicts,
            published=_published(view),
            notes=remarks,
            pictures=pictures,
            sections=sections,
            has_csv=csv,
            paper=paper,
            prose=inline,
            command=dataset.attrs["command"],
            versions=design.versions(view),
            wording=wording,
        )
        if csv:
            with (
                files.replacing("replicates.csv", durable=False) as temporary,
                temporary.open("w", encoding="utf-8", newline="") as file,
            ):
                write_replicates(dataset, file)
            written.append("replicates.csv")
        for name, text in texts.items():
            files.write(name, text, durable=False)  # all of it can be made again
        written += [*texts, *figure_files(*(f"figures/{p.name}" for p in pictures if p.markup))]
    return folder / "report.html"
