"""Tables of summaries, and the replicates as one tidy frame."""

import itertools
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TextIO

import numpy as np

from simstudy.analysis.measures import COMPARISONS, on_demand, variable
from simstudy.analysis.replicates import Status
from simstudy.analysis.results import Position, compare
from simstudy.analysis.slabs import slabs
from simstudy.config.factors import as_list
from simstudy.core.describe import hide
from simstudy.core.errors import InputError, unknown
from simstudy.plotting.wording import listed
from simstudy.study.report import models
from simstudy.study.report.design import tuning_text
from simstudy.study.report.measure_table import FORMATS, MeasureTable, csv_text
from simstudy.study.report.view import MARKS, MeasureValue, View, measure_name, renamed

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

Names = str | Sequence[str] | None
DisplayedAs = Mapping[str, str | Mapping[str, str]]
MEASURE = "measure"
"""Stands for the list of measures among a table's rows or columns."""
PAIRED = tuple(COMPARISONS)


def usual_measures(view: View) -> list[str]:
    if not view.estimates:
        return models.truth_measures(view)
    if view.any_estimand:
        usual = ["mean_estimate", "mean_truth", "bias", "sd", "rmse"]
        return usual + view.present("model_se", "coverage", "rejection_rate")
    corrected = ["mse_corrected"] * view.sampled_truth
    return [
        "mean_estimate",
        "mean_truth",
        view.best_bias,
        "variance",
        "mse",
        *corrected,
        "direction",
    ]


def compared(view: View, reference: str) -> View:
    paired = compare(view.dataset, reference)
    return View(view.dataset.assign(paired.data_vars).assign_attrs(reference=reference))


def _reading(view: View, measure: str, at: Position, digits: int | None) -> MeasureValue:
    reading = view.reading(measure, at)
    if variable(measure).kind != "count" or measure == "bayes_risk":
        reading = reading._replace(digits=digits)
    if measure in PAIRED[:2] and np.isfinite(reading.value):  # as doubtful as either of its sides
        reference = view.levels[view.method].index(view.dataset.attrs["reference"])
        marks = reading.marks + view.reading("mse", {**at, view.method: reference}).marks
        return reading._replace(marks="".join(mark for mark in MARKS if mark in marks))
    return reading


def _sign_notes(view: View, digits: int | None) -> list[str]:
    """Where a conditioned bias seems to contradict the mean estimate and the mean truth."""
    opposed = view.values("bias") * view.values(view.best_bias) < 0
    places = [dict(zip(view.dims, index, strict=True)) for index in np.argwhere(opposed).tolist()]
    dims = view.varying or [view.method]
    plain = [f"{view.label(at, dims)}: {_reading(view, 'bias', at, digits)}" for at in places]
    if not plain:
        return []
    return [
        "The plain mean of the errors estimates the same bias with that noise, and in some rows "
        f"has the other sign ({listed(plain, 4, '; ')})."
    ]


def _arranged(view: View, rows: Names, columns: Names) -> tuple[list[str], list[str]]:
    """Dimensions that neither names go to the rows, and the measures to the columns."""
    down, along = as_list(rows or []), as_list(columns or [])
    for dim in (named := [*down, *along]):
        if dim not in (*view.dims, MEASURE):
            raise unknown("dimension", dim, (*view.dims, MEASURE))
        if named.count(dim) > 1:
            raise InputError(f"{dim!r} is given twice. Put it in either rows or columns, once.")
    rest = [dim for dim in view.varying if dim not in (*named, view.method)]
    if view.contrasted:  # the levels that compete stand next to each other
        rest.sort(key=lambda dim: (dim != "metric", dim == view.contrasted))
    down = [*rest, *down] if view.method in down else [*down, *rest]
    last = [view.method] if view.estimates else models.row_dims(view)
    down += [dim for dim in last if dim not in (*down, *along)]
    return down, along + [MEASURE] * (MEASURE not in named)


def build(
    view: View,
    measures: Names = None,
    rows: Names = None,
    columns: Names = None,
    digits: int | None = None,
) -> MeasureTable:
    if digits is not None and (type(digits) is not int or not 0 <= digits <= 15):
        raise InputError(f"digits must be a whole number from 0 to 15, not {digits!r}.")
    wanted = map(str, as_list(measures or usual_measures(view)))
    names = ["bias" if name == "plain_bias" else name for name in wanted]  # as claims call it
    down, along = _arranged(view, rows, columns)
    for name in names:
        if name not in view.measures and not on_demand(name):
            side = ("_mcse", "_pareto_k")
            raise unknown("measure", name, (m for m in view.measures if not m.endswith(side)))
    titles = [measure_name(name) for name in names]
    if "bias" in names and view.best_bias != "bias":
        titles[names.index("bias")] = "plain bias"

    def combinations(dims: list[str]) -> list[dict[str, int]]:
        sizes = (len(names if dim == MEASURE else view.levels[dim]) for dim in dims)
        return [dict(zip(dims, i, strict=True)) for i in itertools.product(*map(range, sizes))]

    def heading(column: dict[str, int], words: list[str]) -> list[str]:
        return [words[i] if d == MEASURE else view.label(column, [d]) for d, i in column.items()]

    labels, readings, heads = [], [], combinations(along)
    for row in combinations(down):
        places = [dict.fromkeys(view.dims, 0) | row | column for column in heads]
        if any(view.planned(at) for at in places):
            labels.append(
                [
                    titles[i] if d == MEASURE else view.level_name(d, view.levels[d][i])
                    for d, i in row.items()
                ]
            )
            readings.append([_reading(view, names[at[MEASURE]], at, digits) for at in places])
    signs = _sign_notes(view, digits) if "bias_conditioned" in names else []
    return MeasureTable(
        list(map(view.names.of, down)),
        [heading(column, titles) for column in heads],
        [", ".join(heading(column, names)) for column in heads],
        labels,
        readings,
        list(filter(None, [tuning_text(view), *signs])),
    )


def in_labels(view: View, *layout: Any) -> MeasureTable:
    """As `build`, without display names: CSV is for programs, and keeps the dataset's labels."""
    return build(View(view.dataset, named=False), *layout)


def table(
    dataset: "xr.Dataset",
    measures: Names = None,
    rows: Names = None,
    columns: Names = None,
    format: Literal["markdown", "latex", "csv"] = "markdown",
    *,
    reference: str | None = None,
    digits: int | None = None,
    names: DisplayedAs | None = None,
    math: bool | None = None,
) -> str:
    """Lay out a study's measures, each rounded to its Monte Carlo standard error.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one.
    measures
        Such as ``["bias", "mse"]``; by default those of the report's summary.
    rows, columns
        Dimensions, or "measure". Those that neither names go to the rows.
    format
        The language of the text that is returned.
    reference
        A protocol to compare the others with. It adds the measures ``mse_difference``,
        ``mse_ratio`` and ``n_pairs``, and makes them the default.
    digits
        Decimal places, in place of rounding to the MCSE.
    names
        Display names of factors and levels, on top of the study's.
    math
        Whether text between dollar signs in the names is a formula.

    Returns
    -------
    str
    """
    if format not in FORMATS:
        raise unknown("table format", format, FORMATS)
    view = View(renamed(dataset, names, math))
    if reference is not None:
        view, measures = compared(view, reference), measures or ["mse", *PAIRED]
    built = (in_labels if format == "csv" else build)(view, measures, rows, columns, digits)
    return FORMATS[format][1](built)


def replicates_frame(dataset: "xr.Dataset") -> "pd.DataFrame":
    """List every replicate of a study.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one.

    Returns
    -------
    pandas.DataFrame
        A row for each cell, protocol, metric and replicate that was run.
    """
    import pandas as pd

    view = View(dataset)
    dims = [*view.dims, "replicate"]
    ran = np.nonzero(view.dataset["status"].transpose(*dims).values != Status.NOT_RUN.value)
    columns: dict[str, Any] = {
        dim: view.dataset[dim].values[i] for dim, i in zip(dims, ran, strict=True)
    }
    stored = [str(name) for name, values in view.dataset.items() if "replicate" in values.dims]
    for name in dict.fromkeys(["status", "estimate", "truth", *stored]):
        columns[name] = view.dataset[name].transpose(*dims).values[ran]
    frame = pd.DataFrame(columns)
    frame["status"] = frame["status"].map({status.value: status.name.lower() for status in Status})
    stated = hide(json.loads(dataset.attrs["messages"]), {})
    messages = {int(code): text for code, text in stated.items()}
    for name in {"failure", "warning"} & set(stored):
        frame[name] = frame[name].map({0: ""} | messages)
    return frame


def write_replicates(dataset: "xr.Dataset", file: TextIO) -> None:
    """`replicates_frame` as CSV, a slab at a time."""
    view = View(dataset)
    shape = [view.dataset.sizes[dim] for dim in (*view.dims, "replicate")]
    for number, slab in enumerate(slabs(shape)):
        frame = replicates_frame(view.dataset.isel(dict(zip(view.dims, slab, strict=True))))
        for name in frame.select_dtypes(exclude=["number", "bool"]):
            inert = {text: csv_text(str(text)) for text in frame[name].unique()}
            frame[name] = frame[name].map(inert)
        frame = frame.rename(columns=csv_text)
        frame.to_csv(file, index=False, header=number == 0, lineterminator="\n")
