"""From a protocol's run to the columns that are stored."""

from collections.abc import Iterable

import numpy as np

from simstudy.analysis.replicates import Status
from simstudy.assessment.batch import Run
from simstudy.assessment.setup import Setup
from simstudy.core.arrays import Floats, Ints, choose
from simstudy.distributions.truth import Truth
from simstudy.learners.notes import NAN_OUTPUT, Note
from simstudy.protocols.outcome import Estimate, Outcome
from simstudy.store.dataset import column_of_extra, is_number
from simstudy.store.records import Columns, blank, code


def _chosen(setup: Setup, outcome: Outcome) -> Columns:
    """The returned model's candidate, and its settings that are numbers."""
    columns: Columns = {"candidate": outcome.choice}
    for key in setup.grid.tuned:
        values = [settings.get(key, np.nan) for settings in setup.grid.settings]
        if all(map(is_number, values)):
            chosen = np.array([*values, np.nan], float)[outcome.choice]
            between = outcome.settings.get(key, chosen)
            columns[f"chosen_{key}"] = np.where(np.isnan(between), chosen, between)
    return columns


def _codes(notes: list[Note], size: int) -> tuple[Ints, Ints]:
    """Each replicate's first failure, and its first note of any kind."""
    failure, warning = np.zeros((2, size), np.int64)
    for note in sorted(notes, key=lambda note: note.text == NAN_OUTPUT, reverse=True):
        warning[note.replicate] = code(note.text)
        if note.failed:
            failure[note.replicate] = code(note.text)
    return failure, warning


def notes_of(run: Run) -> list[Note]:
    """Of the protocol's own fits, and of those whose truth is stored."""
    notes, some = list(run.validator.log.notes), run.validator.replicates
    run.truth  # noqa: B018  (a looped learner is fitted only when it must predict)
    if len(run.batch.grid) > 1 or run.outcome.models is None:
        run.batch.true_values  # noqa: B018
        notes += [
            note._replace(replicate=note.replicate - some.start)
            for note in run.batch.notes
            if some.start <= note.replicate < some.stop
        ]
    return notes if run.outcome.models is None else notes + run.outcome.models.notes()


def _if_chosen(run: Run, values: Floats) -> Floats:
    """NaN along the first axis where no candidate could be chosen, and so no model is returned."""
    if len(run.batch.grid) == 1:
        return values
    return np.where(run.outcome.choice < 0, np.nan, values.T).T


def _regret(run: Run, name: str) -> Floats:
    """How much worse the chosen settings truly are than the best candidate, on all rows."""
    candidates, at = run.candidates_truth(name), run.outcome.choice[:, None, None]
    chosen = run.truth[name] if run.outcome.settings else choose(candidates, at)
    sign = -1 if run.metrics[name].higher_is_better else 1
    return sign * chosen[:, 0, 0, 0] - np.fmin.reduce(sign * candidates[:, 0, :, 0], -1)


def _truth(runs: list[Run], name: str) -> Columns:
    """The true value of the returned model, or the difference of two."""
    values = [_if_chosen(run, run.truth[name][:, 0, 0]) for run in runs]
    if len(runs) == 1:
        return {"truth": values[0][:, 0], "truth_se": values[0][:, 1]}
    truth, error = Truth.difference(*values)
    return {"truth": truth, "truth_se": error, "truth_versus": values[1][:, 0]}


def columns_of(
    runs: list[Run], label: str, metrics: Iterable[str], notes: list[Note]
) -> dict[str, Columns]:
    """What is stored of a protocol, by metric. `runs` has one for each learner."""
    run, setup = runs[0], runs[0].batch.setup
    protocol, against_tested = setup.protocols[label].procedure, run.validator.whole_test_sample
    size, tuned = len(run.outcome.choice), len(setup.grid) > 1
    estimates = run.estimates(protocol) if len(runs) == 1 else run.minus(runs[1], protocol)
    shared = {"fits": blank("fits", size)} | (_chosen(setup, run.outcome) if tuned else {})
    shared["fits"][:] = sum(each.fits for each in runs)
    chose = np.all([each.outcome.choice >= 0 for each in runs], 0)
    failure, warning = _codes(notes, size)
    series = {}
    for name in metrics:
        estimated = name in estimates
        estimate = estimates[name] if estimated else Estimate(np.full(size, np.nan))
        columns = shared | {"estimate": estimate.value} | _truth(runs, name)
        ok = (np.isfinite(estimate.value) | (not estimated)) & np.isfinite(columns["truth"]) & chose
        if estimate.tested_truth is not None:
            columns["truth_tested"] = estimate.tested_truth
        if against_tested and estimated:
            ok &= np.isfinite(columns.get("truth_tested", np.nan))
        fault = np.where(failure > 0, Status.FAILED, Status.UNDEFINED)
        columns["status"] = np.where(ok, Status.OK, fault)
        for column, values in (("failure", failure * ~ok), ("warning", warning * ok)):
            if values.any():
                columns[column] = values
        if estimate.interval:
            columns["lower"], columns["upper"] = estimate.interval
        for extra, values in estimate.extras.items():
            columns[column_of_extra(extra, label)] = values
        if estimate.p_value is not None:
            columns["p_value"] = estimate.p_value
        if estimate.skipped is not None and estimate.skipped.any():
            columns["skipped"] = np.where(estimate.skipped > 0, estimate.skipped, np.nan)
        if len(runs) == 2 and estimated:
            columns["estimate_versus"] = runs[1].outcome.estimates[name].value
        if len(runs) == 1 and tuned and setup.metrics[name].selects:
            columns["regret"] = _if_chosen(run, _regret(run, name))
        series[name] = columns
    return series
