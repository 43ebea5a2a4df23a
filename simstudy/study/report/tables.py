"""Which measures a study's tables have, and its replicates as one tidy frame."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TextIO

import numpy as np

from simstudy.analysis.claim_terms import NO_PROTOCOL
from simstudy.analysis.measures import COMPARISONS, extra_measures
from simstudy.analysis.model_measures import AT_POINTS
from simstudy.analysis.replicates import Status
from simstudy.analysis.results import compare
from simstudy.analysis.slabs import slabs
from simstudy.config.names import as_names
from simstudy.core.describe import hide
from simstudy.core.errors import InputError, unknown
from simstudy.plotting.wording import level_text
from simstudy.study.report.measure_table import FORMATS, MeasureTable, Names, csv_text
from simstudy.study.report.view import View

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

DisplayedAs = Mapping[str, str | Mapping[str, str]]
OF_UNCERTAINTY = ("model_se", "model_se_relative_error", "coverage", "bias_eliminated_coverage")
QUANTILES = ("error_q05", "error_q25", "median_error", "error_q75", "error_q95")
TABLES = ("summary", "tests", "quantiles", "coverage", "comparison", "points", "details")
"""The names of all that a report may have."""


def usual_measures(view: View) -> list[str]:
    if not view.estimates:
        others = view.present("mean_truth_versus", "best_truth")
        return ["mean_truth", "sd_truth", "truth_q5", "median_truth", "truth_q95", *others]
    if view.any_estimand:
        usual = ["mean_estimate", "mean_truth", "bias", "sd", "rmse"]
        return usual + view.present("model_se", "coverage", "rejection_rate")
    mse = ["mse", "mse_corrected"] if view.sampled_truth else ["mse"]
    return ["mean_estimate", "mean_truth", view.best_bias, "variance", *mse, "direction"]


def measures_of_tests(view: View) -> list[str]:
    tests = ["test_name", "nominal_level", "rejection_rate"] if view.has("rejection_rate") else []
    return [*tests, "correct_choice"]


def _further_measures(view: View) -> list[str]:
    found = ["bias"] * (view.best_bias != "bias") + ["error_variance", "rmse", "correlation"]
    found = found if view.estimates else []
    if view.has("mean_regret"):
        found += view.present("mean_regret", "correct_choice")
    found += [*extra_measures(view.dataset), "n_fits", "n_replicates"]
    found += ["n_failed"] * bool(view.values("n_failed").any())
    if view.any_estimand:
        return ["variance", "mse", *(m for m in view.present(*found[1:]) if m != "rmse")]
    return found


def of_points(view: View) -> View:
    """Every metric has the same measures at the points, so one stands for all."""
    return View(view.dataset.isel(metric=[0]).assign_coords(metric=["any"]), named=view.named)


def _with_reference(view: View, reference: str) -> View:
    paired = compare(view.dataset, reference)
    return View(view.dataset.assign(paired.data_vars).assign_attrs(reference=reference))


def report_tables(
    view: View, measures: Names, layout: tuple[Names, Names, int | None], reference: str | None
) -> dict[str, tuple[str, MeasureTable]]:
    """By name, each with its heading. `layout` is the rows, the columns and the digits of all."""
    methods = view.levels[view.method]
    estimating = [label for label in methods if view.any_estimand or label != NO_PROTOCOL]
    if reference is None and view.estimates and len(estimating) > 1:
        reference = "kfold" if "kfold" in estimating else estimating[0]
    view = view if reference is None else _with_reference(view, reference)
    wanted = {"summary": ("Summary", measures or usual_measures(view))}
    if at_points := view.present(*AT_POINTS):
        wanted["points"] = "Predictions at fixed points", at_points
    if view.compares and view.estimates:
        shown = ["mean_truth_versus", "mean_truth", *measures_of_tests(view)]
        wanted["tests"] = "Tests and choices", shown
    if view.estimates and (view.heavy_tailed or view.settings_tuned):
        shown = [*QUANTILES, "error_iqr", "median_direction"]
        wanted["quantiles"] = "Quantiles of the error", shown
    if view.has("coverage"):
        rest = ["miss_below", "miss_above", "width"]
        wanted["coverage"] = "Intervals", ["coverage", "coverage_low", "coverage_high", *rest]
        if view.any_estimand:
            shown = view.present(*OF_UNCERTAINTY, *rest)
            wanted["coverage"] = "Standard errors and intervals", shown
    if reference is not None:
        name = view.level_name(view.method, reference)
        wanted["comparison"] = f"MSE against {name}, paired by sample", ["mse", *COMPARISONS]
    if (further := _further_measures(view)) != ["n_fits", "n_replicates"]:
        wanted["details"] = "Further measures", further
    return {
        name: (heading, MeasureTable(of_points(view) if name == "points" else view, own, *layout))
        for name, (heading, own) in wanted.items()
    }


def named_view(dataset: "xr.Dataset", names: Any, math: bool | None) -> View:
    """With these display names on top of the study's own."""
    if names is None and math is None:
        return View(dataset)
    if not isinstance(math, bool | None):
        raise InputError(f"math must be true or false, not {math!r}.")
    if not isinstance(names, Mapping | None):
        raise InputError("names must map keys to their names. Write names.KEY=TEXT.")
    config, names = json.loads(dataset.attrs.get("config", "{}")), as_names(names)
    config["names"] = as_names(config.get("names")) | names
    config["math"] = config.get("math", False) if math is None else math
    view = View(dataset.assign_attrs(config=json.dumps(config)))
    for key in sorted(names.keys() & set(view.unused_names)):
        levels = (f"{dim}.{level_text(lv)}" for dim in view.dims for lv in view.levels[dim])
        raise unknown("key in names", key, [*view.dims, *levels])
    view.names.check(view.levels, view.names.given)
    return view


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
    view = named_view(dataset, names, math)
    if reference is not None:
        view, measures = _with_reference(view, reference), measures or ["mse", *COMPARISONS]
    return MeasureTable(view, measures or usual_measures(view), rows, columns, digits).text(format)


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
    columns = {dim: view.dataset[dim].values[i] for dim, i in zip(dims, ran, strict=True)}
    stored = [str(name) for name, values in view.dataset.items() if "replicate" in values.dims]
    for name in dict.fromkeys(["status", "estimate", "truth", *stored]):
        columns[name] = view.dataset[name].transpose(*dims).values[ran]
    frame = pd.DataFrame(columns)
    frame["status"] = frame["status"].map({status.value: status.name.lower() for status in Status})
    messages = {int(code): text for code, text in hide(view.attribute("messages"), {}).items()}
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
