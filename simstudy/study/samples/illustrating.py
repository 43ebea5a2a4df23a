"""Figures of single samples: `show`, and those that a run stores for its report."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.config.cells import StudyJob
from simstudy.config.design import Design
from simstudy.config.factors import check_levels, matches
from simstudy.config.specification import check_replicate
from simstudy.core.errors import InputError
from simstudy.engine.cell import repeatable
from simstudy.plotting.wording import cell_text
from simstudy.store.files import SAMPLES, Files
from simstudy.study.samples.example import examples
from simstudy.study.samples.panels import PanelRows, write_panels
from simstudy.study.samples.sample_plots import PANELS_BY_PLOT, Request
from simstudy.study.samples.show_panels import show_panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CELLS = 12
_MOST_COLUMNS = 4


def _selected(
    design: Design, jobs: Sequence[StudyJob], select: Mapping[str, Any]
) -> Sequence[StudyJob]:
    """A figure that asks for none of the study's levels gets them all."""
    for axis, (name, levels) in enumerate(design.factors.items()):
        if name in select:
            jobs = [job for job in jobs if matches(levels[job.index[axis]], select[name])] or jobs
    return jobs


def _levels(design: Design, job: StudyJob) -> dict[str, Any]:
    factors = design.factors.items()
    return {name: levels[i].label for (name, levels), i in zip(factors, job.index, strict=True)}


def _panels(
    design: Design, jobs: Sequence[StudyJob], spec: Mapping[str, Any], out: Path
) -> PanelRows:
    jobs = _selected(design, jobs, spec.get("select", {}))[:_MOST_CELLS]
    counts = {name: len({job.index[i] for job in jobs}) for i, name in enumerate(design.factors)}
    varying = [name for name, count in counts.items() if count > 1]
    cells = []
    for job in jobs:
        levels = _levels(design, job)
        title = cell_text({name.rpartition(".")[2]: levels[name] for name in varying})
        cells.append(PANELS_BY_PLOT[spec["plot"]](Request(spec, job, title, out)))
    if not varying:
        return cells
    columns = min(counts[varying[-1]], _MOST_COLUMNS)
    return [
        list(row)
        for start in range(0, len(cells), columns)
        for row in zip(*cells[start : start + columns], strict=True)
    ]


def store_illustrations(design: Design, jobs: Sequence[StudyJob], out: Path) -> None:
    """Write what the study's figures of single samples need to samples.nc."""
    specs = {i: spec for i, spec in enumerate(design.figures) if spec["plot"] in PANELS_BY_PLOT}
    if not specs:
        Files(out).remove([SAMPLES])
        return
    figures = {}
    for index, spec in specs.items():
        try:
            with repeatable():
                figures[index] = spec["plot"], _panels(design, jobs, spec, out)
        except InputError as error:  # the results are in, and deserve their report
            warnings.warn(f"Figure {index + 1} is left out: {error}.", RuntimeWarning, stacklevel=2)
    write_panels(out / SAMPLES, figures)


def show(
    design: Design, replicate: int = 0, cell: Mapping[str, Any] | None = None, slides: bool = False
) -> "Figure":
    """One replicate: its rows, its splits, the fitted models, and each score beside the truth.

    `cell` gives levels of the factors; one that it leaves out takes its first level.
    """
    from simstudy.study.samples.drawing import draw_sheet

    check_replicate(replicate)
    check_levels(design.factors, [{name: [level] for name, level in (cell or {}).items()}])
    job = _selected(design, design.cells, cell or {})[0]
    with repeatable():
        panels = show_panels(next(examples(job.cell, range(replicate, replicate + 1))))
    grid, versus = job.cell.grid, job.cell.versus
    learners = [dict.fromkeys(b.learner.label for b in own.branches) for own in job.cell.grids]
    own = grid.candidates[0].settings() if len(learners[0]) == 1 and versus is None else {}
    facts = {k: v for k, v in own.items() if k in {"degree", "penalty", "k"} - set(grid.tuned)}
    facts |= {key.removeprefix("learner."): v for key, v in _levels(design, job).items()}
    facts |= {"n": job.cell.problem.n, "replicate": replicate}
    names = " versus ".join(map(", ".join, learners))
    title = f"{names} on {job.cell.distribution.label}: {cell_text(facts)}"
    return draw_sheet(panels, title, slides)
