"""Simulating some replicates of a cell."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from simstudy.analysis.series import Status
from simstudy.core.arrays import Floats, Ints, choose, slices
from simstudy.core.stream import Stream
from simstudy.distributions.truth import Truth
from simstudy.engine.batch import Batch, Run
from simstudy.engine.cell import Cell
from simstudy.learners.base import Note
from simstudy.protocols.outcome import Outcome
from simstudy.protocols.validator import NOT_FINITE
from simstudy.store.dataset import column_of_extra, is_number
from simstudy.store.records import Checkpoint, Columns, Records, blank, code, without_blanks

Keys = Mapping[str, Mapping[str, str]]
"""The series to compute: their keys, by protocol and by metric."""


@contextmanager
def repeatable() -> Iterator[None]:
    """One BLAS thread, since more would change the last bits; NaN is a result here, not news."""
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded before it can be limited)
    from threadpoolctl import threadpool_limits

    # Once it has freed a block this large, glibc keeps working arrays instead of returning them to
    # the system, and paging them in again for every chunk. Elsewhere this does nothing.
    np.empty(30 * 2**20, np.uint8)
    with threadpool_limits(1), np.errstate(all="ignore"):
        yield


def batches(cell: Cell, replicates: range, metrics: Iterable[str]) -> Iterator[tuple[int, Batch]]:
    """The batches that hold these replicates, each with the number of its first replicate."""
    size, step, paired = cell.block_size, cell.batch_size, cell.versus is not None
    measured = {name: cell.metrics[name] for name in metrics}
    for block in range(replicates.start // size, (replicates.stop - 1) // size + 1):
        first = block * size
        wanted = range(max(replicates.start - first, 0), min(replicates.stop - first, size))
        stream = Stream(
            cell.seed, block, range(wanted.start // step * step, -(-wanted.stop // step) * step)
        )
        drawn = cell.distribution.batches(
            stream.child("sample"), cell.problem.n, size, step, cell.truth_samples
        )
        for some, sample in zip(slices(len(stream.replicates), step), drawn, strict=True):
            own = stream.take(some)
            truth = Truth(
                cell.distribution, sample, own.child("truth"), cell.truth_samples, wanted, paired
            )
            yield first + own.replicates.start, Batch(cell, cell.grid, sample, own, measured, truth)


def _chosen(cell: Cell, outcome: Outcome) -> Columns:
    """The returned model's candidate, and its settings that are numbers."""
    columns: Columns = {"candidate": outcome.choice}
    for key in cell.grid.tuned:
        values = [settings.get(key, np.nan) for settings in cell.grid.settings]
        if all(map(is_number, values)):
            chosen = np.array([*values, np.nan], float)[outcome.choice]
            between = outcome.settings.get(key, chosen)
            columns[f"chosen_{key}"] = np.where(np.isnan(between), chosen, between)
    return columns


def _codes(notes: list[Note], size: int) -> tuple[Ints, Ints]:
    """Each replicate's first failure, and its first note of any kind."""
    failure, warning = np.zeros((2, size), np.int64)
    for note in sorted(notes, key=lambda note: note.text == NOT_FINITE, reverse=True):
        warning[note.replicate] = code(note.text)
        if note.failed:
            failure[note.replicate] = code(note.text)
    return failure, warning


def _notes(run: Run) -> list[Note]:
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
    return (
        values if len(run.batch.grid) == 1 else np.where(run.outcome.choice < 0, np.nan, values.T).T
    )


def _regret(run: Run, name: str) -> Floats:
    """How much worse the chosen settings truly are than the best candidate, on all rows."""
    candidates, outcome = run.candidates_truth(name), run.outcome
    chosen = (
        run.truth[name] if outcome.settings else choose(candidates, outcome.choice[:, None, None])
    )
    sign = -1 if run.validator.metrics[name].higher_is_better else 1
    return sign * chosen[:, 0, 0, 0] - np.fmin.reduce(sign * candidates[:, 0, :, 0], -1)


def _truth(runs: list[Run], name: str) -> Columns:
    """The true value of the returned model, or the difference of two."""
    values = [_if_chosen(run, run.truth[name][:, 0, 0]) for run in runs]
    if len(runs) == 1:
        return {"truth": values[0][:, 0], "truth_se": values[0][:, 1]}
    truth, error = Truth.difference(*values)
    return {"truth": truth, "truth_se": error, "truth_versus": values[1][:, 0]}


def _columns(
    cell: Cell, runs: list[Run], label: str, metrics: Iterable[str], notes: list[Note]
) -> dict[str, Columns]:
    """What is stored of a protocol, by metric. `runs` has one for each learner."""
    run, protocol = runs[0], cell.protocols[label].procedure
    size, tuned = len(run.outcome.choice), len(cell.grid) > 1
    estimates = run.estimates(protocol) if len(runs) == 1 else run.minus(runs[1], protocol)
    shared = {"fits": blank("fits", size)} | (_chosen(cell, run.outcome) if tuned else {})
    shared["fits"][:] = sum(each.fits for each in runs)
    chose = np.all([each.outcome.choice >= 0 for each in runs], 0)
    failure, warning = _codes(notes, size)
    series = {}
    for name in metrics:
        estimate = estimates[name]
        columns = shared | {"estimate": estimate.value} | _truth(runs, name)
        ok = np.isfinite(estimate.value) & np.isfinite(columns["truth"]) & chose
        if estimate.tested_truth is not None:
            columns["truth_tested"] = estimate.tested_truth
        if cell.against == "tested":
            ok &= np.isfinite(columns.get("truth_tested", np.nan))
        columns["status"] = np.select(
            [ok, failure > 0], [Status.OK, Status.FAILED], Status.UNDEFINED
        )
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
        if len(runs) == 2:
            columns["estimate_versus"] = runs[1].outcome.estimates[name].value
        elif tuned and cell.metrics[name].selects:
            columns["regret"] = _if_chosen(run, _regret(run, name))
        series[name] = columns
    return series


def _chunk(
    cell: Cell, learners: list[Batch], keys: Keys, some: slice
) -> tuple[dict[str, Columns], set[str]]:
    """The series, by key, of protocols that share their fits, and the messages that they cite."""
    label, against_tested = next(iter(keys)), cell.against == "tested"
    metrics = {name: cell.metrics[name] for own in keys.values() for name in own}
    truth_for = tuple(m for m in metrics if against_tested or cell.conditionable(label, m))
    runs = [
        batch.run(label, some, metrics, truth_for, whole_test_sample=against_tested)
        for batch in learners
    ]
    notes = [note for run in runs for note in _notes(run)]
    series = {
        own[name]: columns
        for label, own in keys.items()
        for name, columns in _columns(cell, runs, label, own, notes).items()
    }
    return series, {note.text for note in notes}


def compute(cell: Cell, keys: Keys, replicates: range) -> Checkpoint:
    records = Records()
    metrics = {name: None for own in keys.values() for name in own}
    sharing: dict[str, dict[str, Mapping[str, str]]] = {}
    for label, own in keys.items():
        sharing.setdefault(cell.fitted_by[label], {})[label] = own
    with repeatable():
        for first, batch in batches(cell, replicates, metrics):
            learners = [replace(batch, grid=grid) for grid in cell.grids]
            for label, own_keys in sharing.items():
                for some in slices(cell.batch_size, cell.chunk_size(label)):
                    start = max(first + some.start, replicates.start)
                    stop = min(first + some.stop, replicates.stop)
                    if start >= stop:
                        continue
                    series, messages = _chunk(cell, learners, own_keys, some)
                    kept = slice(start - first - some.start, stop - first - some.start)
                    cut = {key: {k: v[kept] for k, v in c.items()} for key, c in series.items()}
                    records.add(Checkpoint(start - replicates.start, cut, messages))
    series = {key: without_blanks(records.first(key, len(replicates))) for key in records.series}
    return Checkpoint(replicates.start, series, sorted(records.messages.values()))
