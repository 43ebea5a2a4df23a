"""The sections of a report on calibration, net benefit, subgroups, external rows and stability."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from simstudy.core.arrays import Dataset
from simstudy.evaluation.comparison_report import p_text
from simstudy.evaluation.dataset import EXTERNAL, confidence_level, estimate_and_limits
from simstudy.evaluation.subgroups import FEWEST_EVENTS, FEWEST_GROUPS, FEWEST_ROWS, POOLED
from simstudy.plotting import document as doc
from simstudy.plotting.prose import code
from simstudy.plotting.wording import (
    counted,
    digits,
    limits_text,
    listed,
    metric_name,
    percent,
    with_interval,
)

Figures = Mapping[str, doc.Figure]
_LARGE_DIFFERENCE = 0.25  # in standard deviations
_MOST_COLUMNS = 40
_IDEALS = {"calibration_intercept": 0, "observed_expected": 1, "calibration_slope": 1}


def _with_limits(cell: Dataset, stem: str = "") -> str:
    """As in "0.697 (0.612 to 0.781)"."""
    value, limits = with_interval(*estimate_and_limits(cell, stem))
    return f"{value} ({limits})" if limits else value


def calibration_finding(dataset: Dataset) -> Iterator[str]:
    """For the headline of a validation, beside its first metric."""
    own, others = dataset.isel(protocol=0), dataset["metric"].values[1:]
    figures = [
        f"the {metric_name(name)} is {_with_limits(own.sel(metric=name))}, ideally {ideal}"
        for name, ideal in _IDEALS.items()
        if name in others and own["estimate"].sel(metric=name).notnull()
    ]
    if figures and "given" in dataset.attrs:
        yield f"As to calibration {dataset.attrs['population']}, {'; '.join(figures)}."


def recalibration_blocks(dataset: Dataset) -> Iterator[doc.Block]:
    if not dataset.get("miscalibrated", False):
        return
    intercept, slope = (float(dataset[f"recalibrated_{k}"]) for k in ("intercept", "slope"))
    if math.isfinite(intercept + slope):
        subject, term = "the prediction is", "prediction"
        if "label" in dataset:
            subject, term = "the log-odds are", "logit(p)"
        elif "benefit_estimate" in dataset:  # risks, but of no class
            subject, term = "the risk is 1 - exp(-exp(h)), where h is", "log(-log(1 - p))"
        line = f"{digits(intercept)} {'+' if slope >= 0 else '-'} {digits(abs(slope))} × {term}"
        yield doc.Paragraph(
            f"The predictions are miscalibrated by more than chance. Recalibrated to these rows, "
            f"{subject} {line}. That corrected model would need new rows for its own validation."
        )


def benefit_blocks(dataset: Dataset) -> Iterator[doc.Block]:
    if "benefit_estimate" not in dataset:
        return
    cells = (dataset.sel(threshold=threshold) for threshold in dataset["threshold"].values)
    rows = [
        [f"{c['threshold']:g}", _with_limits(c, "benefit_"), f"{c['benefit_treating_all']:.3f}"]
        for c in cells
    ]
    note = (
        "The thresholds are the quartiles of the probabilities. For your own, give "
        f"{code('metric=net_benefit metric.net_benefit.threshold=T')}. Treating none has 0."
    )
    benefit = f"net benefit ({percent(confidence_level(dataset))} interval)"
    yield doc.Table(["threshold", benefit, "treating all"], rows, (1, 2), note)


def _subgroup_finding(dataset: Dataset) -> str:
    p_values, by = dataset["subgroup_p_value"].to_series().dropna(), dataset.attrs["by"]
    alpha = round(1 - confidence_level(dataset), 12)
    if p_values.empty:
        return f"Fewer than two levels of {by} have enough rows to be compared."
    if not (p_values < alpha).any():
        return (
            f"No figure differs between the levels of {by} by more than chance. That does not "
            "make them equal: see the intervals."
        )
    names = (f"the {metric_name(str(metric))}" for metric in p_values.index[p_values < alpha])
    return f"The levels of {by} differ by more than chance in {listed(names, 8, ', ')}."


def _pooled_table(dataset: Dataset) -> doc.Table:
    rows = []
    for metric in dataset["metric"].values:
        mean, low, high, *new = (float(dataset[f"subgroup_{k}"].sel(metric=metric)) for k in POOLED)
        predicted = limits_text(new[0], new[1], digits)
        rows.append([str(metric), *with_interval(mean, low, high), predicted])
    by, level = dataset.attrs["by"], percent(confidence_level(dataset))
    note = (
        f"Levels with at least {FEWEST_ROWS} rows are pooled by random effects, with a reference "
        f"prior for their variance. The prediction interval is for the true figure of one new "
        f"{by}. Both intervals need three, and allow for one more like the most extreme on each "
        "side. With fewer than ten, they can miss a kind that is not among them."
    )
    headings = ["metric", "pooled", f"{level} interval", f"prediction interval for a new {by}"]
    return doc.Table(headings, rows, (1, 2, 3), note)


def subgroup_blocks(dataset: Dataset, figures: Figures) -> Iterator[doc.Block]:
    if "subgroup" not in dataset.dims:
        return
    level, has_events = confidence_level(dataset), bool(dataset["subgroup_events"].notnull().any())
    headings = ["metric", dataset.attrs["by"], "rows", *["events"] * has_events, "estimate"]
    headings += [f"{percent(level)} interval", "p"]
    rows = []
    for metric in dataset["metric"].values:
        for place, name in enumerate(dataset["subgroup"].values):
            cell = dataset.sel(metric=metric, subgroup=name)
            counts = [f"{cell[f'subgroup_{k}']:,.0f}" for k in ("rows", "events")][: 1 + has_events]
            estimate = with_interval(*estimate_and_limits(cell, "subgroup_"))
            shown = f"{name} (too small)" if cell["subgroup_too_small"] else str(name)
            p_value = "" if place else p_text(float(cell["subgroup_p_value"]), 1 - level)
            rows.append([str(metric), shown, *counts, *estimate, p_value])
    note = (
        "p is from Welch's test of equal figures, raised by Holm's method for the number of "
        "metrics. A loss may differ only because the target does."
    )
    if dataset["subgroup_too_small"].any():
        note += (
            f" A level is too small, and is left out of the test, with under {FEWEST_ROWS} rows, "
            f"{FEWEST_EVENTS} events or non-events, or {FEWEST_GROUPS} groups."
        )
    title, is_external = f"By {dataset.attrs['by']}", "cohort" in dataset.attrs
    yield doc.Heading(f"{title}, in the external table", 3) if is_external else doc.Heading(title)
    yield doc.Paragraph(_subgroup_finding(dataset))
    yield doc.Table(headings, rows, range(2, len(headings)), note, stubs=2)
    if "subgroup_pooled" in dataset:
        yield _pooled_table(dataset)
    yield from filter(None, [figures.get("subgroups")])


def _cohort_table(dataset: Dataset) -> doc.Table:
    """The target and, of a long list, the columns that differ most."""
    mean, sd, missing = (dataset[f"cohort_{k}"].values for k in ("mean", "sd", "missing"))
    with np.errstate(all="ignore"):
        variance = np.where(np.isnan(sd), mean * (1 - mean), sd**2)
        gaps = np.nan_to_num(
            (mean[1] - mean[0]) / np.sqrt(variance.mean(0)), posinf=np.inf, neginf=-np.inf
        )

    def cell(at: tuple[int, int]) -> str:
        text = f"{mean[at]:.1%}" if np.isnan(sd[at]) else f"{digits(mean[at])} ({digits(sd[at])})"
        return text + f", {missing[at]:.1%} missing" * bool(missing[at])

    names, shown = dataset["column"].values, np.argsort(-np.abs(gaps))[:_MOST_COLUMNS]
    rows = [["rows", *(f"{size:,}" for size in dataset["cohort_rows"].values), ""]]
    rows += [
        [str(names[j]), cell((0, j)), cell((1, j)), f"{gaps[j]:+.2f}"] for j in np.union1d(shown, 0)
    ]
    note = "Each is a mean (SD) or a share. The difference is in standard deviations."
    if large := [str(names[j]) for j in shown if abs(gaps[j]) > _LARGE_DIFFERENCE]:
        note += f" It is over {_LARGE_DIFFERENCE} for {listed(large, 8, ', ')}."
    if len(names) > len(shown):
        note += f" The {len(shown)} columns that differ most are shown."
    return doc.Table(["column", "development", "external", "difference"], rows, (1, 2, 3), note)


def external_blocks(dataset: Dataset, external: Dataset, figures: Figures) -> Iterator[doc.Block]:
    internal, rows = dataset.isel(protocol=0), []
    for metric in external["metric"].values:
        cell = external.isel(protocol=0).sel(metric=metric)
        known = metric in internal["metric"].values
        before = _with_limits(internal.sel(metric=metric)) if known else ""
        rows.append([str(metric), before, _with_limits(cell)])
    note = (
        f"In brackets are {percent(confidence_level(external))} intervals. Internal is the "
        f"estimate of {internal['protocol'].item()}."
    )
    yield doc.Heading("External validation")
    yield doc.Table(["metric", "internal", "external"], rows, (1, 2), note)
    yield from recalibration_blocks(external)
    yield from benefit_blocks(external)
    yield doc.Heading("How the two tables differ", 3)
    yield _cohort_table(dataset)
    own = {k.removeprefix(EXTERNAL): v for k, v in figures.items() if k.startswith(EXTERNAL)}
    yield from (figure for name, figure in own.items() if name != "subgroups")
    yield from subgroup_blocks(external, own)


def stability_blocks(dataset: Dataset, figures: Figures) -> Iterator[doc.Block]:
    if "table_row" not in dataset.dims:
        return
    facts = dataset.attrs
    failed = facts["stability_asked"] - facts["stability_refits"]
    tuning = ", with its tuning," if "chosen_by" in facts else ""
    units = "groups" if facts["stability_grouped"] else "rows"
    sentences = [
        f"The model{tuning} was refitted to {facts['stability_asked']:,} bootstrap resamples of "
        f"the {units}{f', of which {failed:,} failed' * bool(failed)}."
    ]
    if "stability_instability" in dataset:
        moved = dataset["stability_instability"].values
        sentences.append(
            f"A row's {facts['stability_of']} moves by {digits(moved.mean(), 2)} on average, and "
            f"for one row in twenty by more than {digits(np.quantile(moved, 0.95), 2)}."
        )
    if "stability_changed" in dataset:
        changed, threshold = dataset["stability_changed"].values, facts.get("stability_threshold")
        decision = f"decision at a probability of {threshold:g}" if threshold else "class"
        sentences.append(
            f"Its {decision} changes in {changed.mean():.1%} of the refits, and for "
            f"{counted(int((changed > 0.25).sum()), 'row')} in over a quarter of them."
        )
    yield doc.Heading("Stability")
    yield doc.Paragraph(" ".join(sentences))
    yield from filter(None, [figures.get("stability")])
