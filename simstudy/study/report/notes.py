"""What a reader must know before trusting the numbers: failures, gaps and heavy tails."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from simstudy.analysis.replicates import Status
from simstudy.analysis.significance import FEWEST
from simstudy.core.describe import hide
from simstudy.plotting.wording import cell_text, counted, listed, one_line
from simstudy.study.report.view import View


def partial_note(view: View) -> str:
    if not view.dataset.attrs.get("partial"):
        return ""
    unfinished = int((view.dataset["cell_status"] == "partial").sum())
    where = f" in {counted(unfinished, 'cell')}" if view.factors else ""
    return (
        f"This run is partial: replicates are still missing{where}, and all figures rest on those "
        "that are done. Run the same command with the same out to finish it."
    )


def _causes(view: View, name: str, heading: str) -> Iterator[str]:
    """Once per cause. A replicate counts once, however many metrics it spoils."""
    if name not in view.dataset:
        return
    ran: Counter[int] = Counter()
    counts: dict[int, Counter[int]] = defaultdict(Counter)  # by protocol, then by cause
    for at in view.across([*view.factors, view.method]):
        metrics = [view.series(each).columns for each in view.along("metric", at)]
        statuses, codes = (np.array([own[key] for own in metrics]) for key in ("status", name))
        ran[at[view.method]] += int((statuses != Status.NOT_RUN.value).any(0).sum())
        for code in np.unique(codes[codes != 0]).tolist():
            counts[at[view.method]][code] += int((codes == code).any(0).sum())
    shares: dict[int, list[str]] = defaultdict(list)
    for protocol, label in enumerate(view.levels[view.method]):
        for code, count in sorted(counts[protocol].items()):
            whose = f"{one_line(label)} " * view.estimates
            shares[code].append(f"{whose}{count:,} of {ran[protocol]:,}")
    messages = view.attribute("messages")
    for code, protocols in shares.items():
        cause = one_line(messages.get(str(code), "cause unknown")).rstrip(".")
        yield f"{heading} ({', '.join(protocols)} replicates): {cause}."


def _by_method_and_metric(view: View) -> Iterator[tuple[str, str, list[dict[str, int]]]]:
    """The labels of each pair, and its position in every cell."""
    for at in view.across([view.method, "metric"]):
        cells = list(view.across(view.factors, at))
        yield view.label(at, view.method), view.label(at, "metric"), cells


def _undefined(view: View) -> Iterator[str]:
    for label, metric, cells in _by_method_and_metric(view):
        statuses = (view.series(c).columns["status"] for c in cells if view.at("n_failed", c))
        if count := sum(int((status == Status.UNDEFINED.value).sum()) for status in statuses):
            ran = sum(int(view.at("n_replicates", cell)) for cell in cells)
            metric = "the estimate or the truth" if view.any_estimand else metric
            whose = f"{label}: " if view.estimates else ""
            yield f"{whose}{metric} is undefined in {count:,} of {ran:,} replicates."


def _skipped_folds(view: View) -> Iterator[str]:
    for label, metric, cells in _by_method_and_metric(view) if view.has("n_skipped") else ():
        if not (skipped := sum(int(view.at("n_skipped", cell)) for cell in cells)):
            continue
        note = f"{label}: skipped {counted(skipped, 'fold')} on which {metric} is undefined."
        never = any(view.at("n_skipped", c) and not view.series(c).ok.any() for c in cells)
        if never and "aggregate" in view.config.get(view.method, {}).get(label, {}):
            note += f" To score all folds' rows together, set protocol.{label}.aggregate=pooled."
        yield note


def _cells(view: View) -> Iterator[str]:
    failed, statuses = defaultdict(list), Counter[str]()
    for at in view.across(view.factors):
        statuses[view.at("cell_status", at)] += 1
        if error := view.at("cell_error", at):
            failed[one_line(error).rstrip(".")].append(cell_text(view.cell(at, view.factors)))
    for error, cells in failed.items():
        yield f"{counted(len(cells), 'cell')} failed ({listed(cells, 4, '; ')}): {error}."
    if statuses["skipped"]:
        yield f"The study excludes {counted(statuses['skipped'], 'cell')} of its grid."


def _intervals(view: View) -> Iterator[str]:
    effects = {
        "n_withheld": "withheld in {} replicates, which count as misses",
        "n_open": "open on a side in {} replicates, which the width leaves out",
    }
    for name in filter(view.has, effects):
        for label, metric, cells in _by_method_and_metric(view):
            count, ran = (np.nansum([view.at(v, c) for c in cells]) for v in (name, "n_replicates"))
            if count:
                effect = effects[name].format(f"{count:,.0f} of {ran:,.0f}")
                of = "" if view.any_estimand else f" of {metric}"
                yield f"{label}: the interval{of} is {effect}."


def _heavy_tails(view: View) -> Iterator[str]:
    means = {view.best_bias: "bias", "mse": "MSE"}
    for measure, what in (means if view.estimates else {"mean_truth": "mean truth"}).items():
        heavy = Counter(
            view.label(at, view.method if view.estimates else "metric")
            for at in view.positions()
            if "!" in view.reading(measure, at).marks
        )
        if heavy:
            counts = (f"{label} in {counted(count, 'cell')}" for label, count in heavy.items())
            names = ", ".join(counts if view.factors else heavy)
            advice = "Read the medians and quantiles."
            yield f"Heavy tails ({names}): the {what} may not exist. {advice}"


def notes(view: View) -> list[str]:
    found = [
        *_cells(view),
        *_causes(view, "failure", "Failed"),
        *_causes(view, "warning", "Warned, result kept"),
        *_undefined(view),
        *_skipped_folds(view),
        *_intervals(view),
    ]
    if view.values("n_failed").any() and view.estimates:
        found.append(
            "Where replicates gave no estimate, summaries of the estimate and the error are "
            "conditional on a defined one. Those of the truth alone use every truth."
        )
    if unused := View(view.dataset).unused_names:
        found.append(f"These keys of names match nothing: {listed(map(one_line, unused))}.")
    if view.values("n_replicates").max() < FEWEST:
        found.append(f"With fewer than {FEWEST} replicates no direction or claim is decided.")
    return hide([one_line(note) for note in (*found, *_heavy_tails(view))], {})
