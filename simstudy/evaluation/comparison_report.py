"""A comparison of models in words, and as a table."""

import json
import math

from simstudy.core.arrays import Dataset
from simstudy.evaluation.dataset import DIFFERENCE, estimate_and_limits
from simstudy.plotting import document as doc
from simstudy.plotting.wording import MISSING, digits, metric_name, with_interval


def p_text(p_value: float, level: float) -> str:
    """With digits enough to show on which side of the level it lies."""
    if p_value < min(0.001, level):
        return f"< {min(0.001, level):g}"
    texts = (digits(p_value, count) for count in range(2, 9))
    return next((t for t in texts if t == MISSING or (float(t) < level) == (p_value < level)), "")


def comparison_table(dataset: Dataset) -> doc.Table:
    """A row for each model."""
    several = dataset.sizes["protocol"] > 1
    rows = [["protocol", "metric", "model", "estimate", "interval", "difference", "interval", "p"]]
    for protocol in dataset["protocol"].values:
        for metric in dataset["metric"].values:
            for place, model in enumerate(dataset["model"].values):
                cell = dataset.sel(protocol=protocol, metric=metric, model=model)
                row = [str(protocol), str(metric), str(model)]
                row += [*with_interval(*estimate_and_limits(cell, "model_")), "", "", ""]
                if place:
                    cell = cell.sel(versus=model)
                    p_shown = p_text(float(cell["p_value"]), float(cell["nominal_level"]))
                    row[-3:] = *with_interval(*(float(cell[k]) for k in DIFFERENCE)), p_shown
                rows.append(row)
    headings, *cells = (row if several else row[1:] for row in rows)
    stubs = len(headings) - 5
    return doc.Table(headings, cells, range(stubs, len(headings)), _key(dataset), stubs)


def _key(dataset: Dataset) -> str:
    """How to read the table."""
    text = f"Each difference is {dataset['model'].values[0]} minus the model in its row."
    if tests := ", ".join(dict.fromkeys(filter(None, dataset["test_name"].values.ravel()))):
        where = "on average, when fitted to tables like this one"
        where = "on rows like these" if "given" in dataset.attrs else where
        text += f" The test ({tests}) asks whether the two are equally good {where}."
    if tests and dataset.sizes["versus"] > 1:
        text += (
            " Within each metric, Holm's method has raised the p-values and widened the intervals "
            f"for the {dataset.sizes['versus']} comparisons."
        )
    return " ".join([text, *json.loads(dataset.attrs["comparison"])["remarks"]])


def _hidden(learner: str, low: float, high: float) -> str:
    if not 0 < high - low < math.inf:  # no finite interval, or scores that never varied
        return "That does not make them equal."
    return (
        f"That does not make them equal: {learner}'s could be up to {digits(-low, 2)} lower, or up "
        f"to {digits(high, 2)} higher."
    )


def comparison_finding(cell: Dataset) -> str:
    """A paragraph on one protocol, metric and rival."""
    learner, rival, metric = cell["model"].values[0], cell["versus"].item(), cell["metric"].item()
    name, (difference, low, high) = metric_name(metric), (float(cell[k]) for k in DIFFERENCE)
    if math.isnan(difference):
        return f"{learner} and {rival} could not be compared by the {name}."
    each = (estimate_and_limits(cell.sel(model=model), "model_") for model in (learner, rival))
    own, other = (with_interval(*figures)[0] for figures in each)
    rows = cell.attrs.get("population", "on new rows")
    scores = f"The {name} {rows} is estimated at {own} for {learner} and {other} for {rival}"
    p_value, level = float(cell["p_value"]), float(cell["nominal_level"])
    if math.isnan(p_value):
        return f"{scores}. {cell['protocol'].item()} gives no test of that difference."
    p_shown = f"p = {p_text(p_value, level)}".replace("= <", "<")
    if p_value >= level:
        return f"{scores}. No difference was shown ({p_shown}). {_hidden(learner, low, high)}"
    winner = f"{learner if difference > 0 else rival} has the higher one"
    if metric in json.loads(cell.attrs["comparison"])["selecting"]:
        winner = f"{learner if (difference > 0) == cell['higher_is_better'] else rival} is better"
    if math.isfinite(high - low):
        least, most = (digits(end) for end in sorted([abs(low), abs(high)]))
        p_shown = f"{100 * (1 - level):g}% interval {least} to {most}; {p_shown}"
    return f"{scores}: {winner}, by {digits(abs(difference))} ({p_shown})."
