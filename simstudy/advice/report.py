"""Advice as text, and as a page."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from simstudy.advice.wording import measured, sentences
from simstudy.core.arrays import Dataset
from simstudy.evaluation.report import write_page
from simstudy.plotting import document as doc
from simstudy.plotting.prose import code
from simstudy.plotting.wording import capitalised, digits, metric_name, one_line, percent, with_mcse

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HEADINGS = ("protocol", "RMSE", "bias", "coverage", "fits", "")
_KEY = (
    "Error = estimate - truth. In brackets: Monte Carlo standard errors. A tied protocol cannot be "
    "told from the best. One that is optimistic by design is never advised."
)
_CAPTION = (
    "RMSE on each stand-in, with two Monte Carlo standard errors either side. Filled points cannot "
    "be told from the best."
)


def _order(data: Dataset) -> list[str]:
    """`data` holds one metric, here and below."""
    return data["protocol"].values[np.argsort(data["rmse"].values[0], kind="stable")].tolist()


def _remark(own: Dataset) -> str:
    defined = float(own["defined"])
    remarks = {
        "ADVISED": own["recommended"].item() == own["protocol"].item(),
        "best": own["best"],
        "tied": own["tied"] and not own["best"],
        "optimistic": own["optimistic"],
        f"defined in {percent(defined)}": defined < 0.99,
        "heavy tails": own["heavy_tails"],
    }
    return ", ".join(text for text, holds in remarks.items() if holds)


def _rows(data: Dataset) -> list[list[str]]:
    rows = []
    for label in _order(data):
        own = data.sel(stand_in="fitted", protocol=label)
        errors = (with_mcse(float(own[key]), float(own[f"{key}_mcse"])) for key in ("rmse", "bias"))
        fits = f"{float(own['n_fits']):,.0f}"
        rows.append([label, *errors, percent(float(own["coverage"])), fits, _remark(own)])
    return rows


def _heading(data: Dataset) -> str:
    fitted = data.sel(stand_in="fitted")
    learners = " minus ".join(data.attrs[key] for key in ("learner", "versus") if key in data.attrs)
    return (
        f"Estimating the {metric_name(data['metric'].item())} of {learners}: "
        f"{int(fitted['n_replicates']):,} samples of {int(fitted['n']):,} rows from the stand-in."
    )


def _ranking(data: Dataset, note: str = "") -> list[doc.Block]:
    return [doc.Paragraph(_heading(data)), doc.Table(_HEADINGS, _rows(data), range(1, 5), note)]


def _advice(dataset: Dataset) -> list[doc.Block]:
    first, *others = sentences(dataset)
    blocks: list[doc.Block] = [doc.Paragraph(first, "lead"), *map(doc.Paragraph, others)]
    blocks.append(doc.Bullets(json.loads(dataset.attrs.get("notes", "[]"))))
    if command := dataset.attrs["next_command"]:
        blocks += [doc.Heading("To follow the advice"), doc.Preformatted(command)]
    assumptions = doc.Bullets(json.loads(dataset.attrs["assumptions"]))
    return [*blocks, doc.Heading("The advice assumes"), assumptions]


def _problem(dataset: Dataset) -> list[doc.Block]:
    return [doc.Heading("The problem"), doc.Bullets(dataset.attrs["problem"].splitlines())]


def summary(dataset: Dataset) -> list[doc.Block]:
    """What the terminal shows: the advice, and the first metric's ranking."""
    return [*_advice(dataset), *_ranking(dataset.isel(metric=0), _KEY), *_problem(dataset)]


def _figure(data: Dataset) -> "Figure":
    """A panel for each stand-in, with the protocols in the order of the fitted one."""
    from simstudy.plotting.style import MUTED, PALETTE, new_figure

    order = _order(data)
    names = [n for n in ("weaker", "fitted", "stronger", "subsamples") if n in data["stand_in"]]
    size = (2.6 + 1.6 * len(names), 1.3 + 0.25 * len(order))
    figure, axes = new_figure(1, len(names), size=size, sharex=True, sharey=True)
    # One wild protocol must not squeeze the others into a corner.
    known = data["rmse"].values[np.isfinite(data["rmse"].values)]
    limit = (1.15 * min(known.max(), 4 * np.median(known)) if known.size else 0) or 1
    for ax, name in zip(axes[0], names, strict=True):
        own = data.sel(stand_in=name, protocol=order)
        for place, (rmse, mcse, tied) in enumerate(
            zip(*(own[key].values for key in ("rmse", "rmse_mcse", "tied")), strict=True)
        ):
            ink = PALETTE[0] if tied else MUTED
            if rmse > limit:
                ax.annotate(f"{digits(rmse, 2)} →", (limit, place), ha="right", va="center", c=ink)
            else:
                face = ink if tied else "white"
                ax.errorbar(rmse, place, xerr=2 * mcse, fmt="o", color=ink, mfc=face, lw=0.9)
        ax.set(title=f"{name}, n = {int(own['n']):,}", xlim=(0, limit))
        ax.locator_params(axis="x", nbins=3)
        ax.grid(axis="y")
    axes[0, 0].set_yticks(range(len(order)), [one_line(label) for label in order])
    axes[0, 0].set_ylim(len(order) - 0.5, -0.5)
    figure.supxlabel(f"RMSE of the estimated {measured(data)}")
    return figure


def figure_names(metrics: int) -> list[str]:
    return [f"ranking_{number}" for number in range(1, metrics + 1)]


def write_report(dataset: Dataset, folder: Path) -> None:
    from simstudy.plotting.style import styled

    blocks, figures = [doc.Heading("Which protocol, and how far off?", 1), *_advice(dataset)], {}
    for m, name in enumerate(figure_names(dataset.sizes["metric"])):
        data = dataset.isel(metric=m)
        with styled():
            figures[name] = _figure(data)
        blocks.append(doc.Heading(capitalised(metric_name(data["metric"].item()))))
        blocks += [*_ranking(data, "" if m else _KEY), doc.Figure(f"figures/{name}", _CAPTION)]
    typed = zip(dataset["protocol"].values, dataset["protocol_keys"].values, strict=True)
    protocols = doc.Definitions([(label, code(keys or "your own")) for label, keys in typed])
    blocks += [*_problem(dataset), doc.Heading("The protocols"), protocols]
    write_page(dataset, folder, blocks, figures, {})
