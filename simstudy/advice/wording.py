"""The sentences with which advice ends."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

from simstudy.advice.candidates import DEFAULT
from simstudy.advice.ranking import POWER
from simstudy.core.arrays import Dataset
from simstudy.plotting.wording import counted, digits, joined, metric_name, percent

_DISAGREEMENT = 1.5
_LOW_COVERAGE = 0.9


def measured(data: Dataset) -> str:
    """What is estimated, as in "the AUC". `data` holds one metric, here and below."""
    name = metric_name(data["metric"].item())
    return f"difference in {name}" if "versus" in data.attrs else name


def _choice(data: Dataset, label: str, name: str) -> str:
    fitted = data.sel(stand_in="fitted")
    best = fitted["protocol"].values[fitted["best"].values][0]
    fits = counted(round(float(data["n_fits"].sel(protocol=label))), "fit")
    why = (
        f"It estimates the {name} best, and no cheaper one does as well."
        if best == label
        else f"For the {name} it is the cheapest that cannot be told from the best, {best}."
    )
    if slow := json.loads(data.attrs["too_slow"]):
        why += f" Left out to save time, and perhaps better: {joined(slow)}."
        why += " Raise seconds to include them."
    if label == DEFAULT:
        return f"Use the default protocol of evaluate ({fits}). {why}"
    return f"Use {label} ({fits}). {why}"


def _error(data: Dataset, label: str, name: str) -> Iterator[str]:
    own, scale = data.sel(stand_in="fitted", protocol=label), data.attrs["scale"]
    rmse, bias, coverage = (float(own[key]) for key in ("rmse", "bias", "coverage"))
    text = (
        f"Expect its estimate to be off by about {digits(rmse * scale, 2)} (RMSE), where the true "
        f"{name} is near {digits(float(own['mean_truth']), 3)}."
    )
    if "rmse_low" in data.attrs:
        low, high = (digits(data.attrs[key], 2) for key in ("rmse_low", "rmse_high"))
        text += f" The real RMSE probably lies between {low} and {high}."
    if scale == 1 and abs(bias) > max(3 * float(own["bias_mcse"]), rmse / 4):
        text += f" It tends to be too {'high' if bias > 0 else 'low'}, by {digits(abs(bias), 2)}."
    if math.isnan(coverage):
        text += " It gives no interval; allow twice that error either way."
        others = data.sel(stand_in="fitted").dropna("protocol", subset=["coverage", "rmse"])
        if others.sizes["protocol"]:
            best = others["protocol"].values[others["rmse"].values.argmin()]
            text += f" The best protocol that gives one is {best}."
    else:
        too_few = ", which is too few" if coverage < _LOW_COVERAGE else ""
        text += f" Its interval held the truth in {percent(coverage)} of the samples{too_few}."
        if (share := float(own.get("open_limits", 0))) > 0:
            text += f" It had an open limit in {percent(share)} of them."
    yield text
    if own["heavy_tails"]:
        yield "Rare samples give far larger errors than the rest, so this RMSE is itself unsure."


def _sensitivity(data: Dataset, label: str) -> Iterator[str]:
    if "weaker" not in data["stand_in"]:
        if data.attrs.get("checks_left_out"):
            yield "There was no time to try weaker and stronger signals; raise seconds for that."
        return
    own = data.sel(protocol=label, stand_in=["weaker", "stronger"])
    weak, strong = (digits(v * data.attrs["scale"], 2) for v in own["rmse"].values)
    errors = f"With a weaker signal the error is roughly {weak}, and with a stronger one {strong}"
    rivals = []
    for name in own["stand_in"].values[~own["tied"].values]:
        there = data.sel(stand_in=name)
        if there["best"].any():
            best = there.isel(protocol=int(there["best"].argmax("protocol")))
            gain = 1 - float(best["rmse"] / there["rmse"].sel(protocol=label))
            rivals.append(f"with the {name}, {best['protocol'].item()} errs {gain:.0%} less")
    yield f"{errors}; {'; '.join(rivals) or 'the choice holds for both'}."


def _other_metrics(dataset: Dataset, label: str) -> Iterator[str]:
    served, rest = [], []
    for metric in dataset["metric"].values[1:]:
        own = dataset.sel(metric=metric, stand_in="fitted")
        name = measured(own)
        if not (chosen := own["recommended"].item()):
            rest.append(f"No protocol reliably gives the {name}.")
            continue
        serves = bool(label) and bool(own["tied"].sel(protocol=label))
        rmse = float(own["rmse"].sel(protocol=label if serves else chosen)) * dataset.attrs["scale"]
        error = f"(off by {digits(rmse, 2)})"
        if serves:
            served.append(f"the {name} {error}")
        else:
            rest.append(f"For the {name} use {chosen} {error}.")
    if served:
        yield f"{label} also serves for {joined(served)}."
    yield from rest


def _doubts(data: Dataset, label: str, name: str) -> Iterator[str]:
    own = data.sel(protocol=label)
    fitted = own.sel(stand_in="fitted")
    rmse, typical = float(fitted["rmse"]), float(fitted["mean_estimate"])
    if abs((observed := data.attrs.get("observed", typical)) - typical) > 2.5 * rmse:
        yield (
            f"The stand-in fits poorly: the {name} is estimated at {digits(observed, 3)} on your "
            f"table and at {digits(typical, 3)} on the stand-in. Take this advice as rough."
        )
    if "subsamples" in data["stand_in"]:
        half = own.sel(stand_in="subsamples")
        scaled = float(half["rmse"] * (half["n"] / data.attrs["rows"]) ** 0.5)
        expected = rmse * data.attrs["scale"]
        agree = expected / _DISAGREEMENT <= scaled <= expected * _DISAGREEMENT
        if math.isfinite(scaled):
            yield (
                f"Subsamples of your own rows, scaled to n = {data.attrs['rows']:,}, put the error "
                f"at {digits(scaled, 2)}"
                + (", which agrees." if agree else ", which disagrees: plan for the larger.")
            )


def _detection(data: Dataset, label: str, name: str) -> Iterator[str]:
    facts = data.attrs
    if "versus" not in facts:
        return
    if "detectable" not in facts:
        yield f"{label} gives no interval, so it cannot show that the two learners differ."
        return
    text = (
        f"With {facts['rows']:,} rows, {label} could detect a {name} of "
        f"{digits(facts['detectable'], 2)} or more: its interval would exclude 0 in "
        f"{percent(POWER)} of such tables."
    )
    own = data.sel(stand_in="fitted", protocol=label)
    if math.isfinite(rate := float(own["rejection_rate"])):
        text += (
            f" On the stand-in, {facts['learner']} minus {facts['versus']} is "
            f"{digits(float(own['mean_truth']), 2)}, and the test found a difference in "
            f"{percent(rate)} of the samples."
        )
    yield text


def _rows_needed(facts: Mapping[str, Any], name: str) -> Iterator[str]:
    if "rows_needed" not in facts:
        if "question" in facts:
            yield "The stand-in cannot say how many rows would do."
        return
    aim = (
        f"To detect a {name} of {facts['difference']:g}"
        if "difference" in facts
        else f"For an error of {facts['precision']:g} in the {name}"
    )
    needed, rows = facts["rows_needed"], facts["rows"]
    yield f"{aim} you need about {needed:,} rows; this advice is for {rows:,}."


def sentences(dataset: Dataset) -> list[str]:
    """A paragraph each. They are about the first metric, unless they name another."""
    data, facts = dataset.isel(metric=0), dataset.attrs
    label, name, n = data["recommended"].item(), measured(data), int(data["n"][0])
    if label:
        found = [_choice(data, label, name), *_error(data, label, name)]
        found += _detection(data, label, name)
        found.append(" ".join([*_sensitivity(data, label), *_doubts(data, label, name)]))
    else:
        found = [
            f"No protocol can be advised for the {name}: each is optimistic by design, or gave no "
            "estimate in too many samples. Try other protocols or another metric."
        ]
    found.append(" ".join(_other_metrics(dataset, label)))
    found += _rows_needed(facts, name)
    if "question" in facts:
        found.insert(1, f"The errors are those of answering this question: {facts['question']}")
    found += json.loads(facts.get("relatives", "[]"))
    if facts["scale"] != 1:
        found.append(
            f"The simulations use n = {n:,}. The errors in these sentences are scaled to your n by "
            "the square-root law; those in the tables are not."
        )
    elif n != facts["rows"]:
        found.append(f"The errors are those of {n:,} of the places; yours are less.")
    return [text for text in found if text]
