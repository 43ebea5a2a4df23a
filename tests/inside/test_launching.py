"""Launched jobs: how work is packed, and what a time-out, a requeue or a cancel leaves."""

import os
import pickle
import signal
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import (
    Backend,
    Capacity,
    Task,
    assignments,
    pack,
    pilot_order,
    replicate_seconds,
    running,
    schedule,
)
from support import run

from simstudy import RunError, Study, load

pytestmark = pytest.mark.skipif(os.name != "posix", reason="these signals are POSIX's")

FITS = []
SIGNAL_AT = set()


class Swallowing:
    """Goes on with a wrong model after any exception, as one that stops early at Ctrl-C does."""

    def fit(self, x, y):
        FITS.append(len(y))
        self.level = y.mean()
        try:
            if len(FITS) in SIGNAL_AT:
                signal.raise_signal(signal.SIGUSR2)
        except BaseException:
            self.level = 1e6

    def predict(self, x):
        return np.full(len(x), self.level)


STUDY = {"protocols": "holdout", "replicates": 10, "truth_samples": 20, "factors": {"n": [10, 20]}}


class TimedOut(RuntimeError):
    pass


@dataclass
class FakeLauncher:
    """Runs its jobs here, one after the other, with a time-out that raises as submitit's does."""

    requeues: int = 0
    offer: Capacity = field(default_factory=lambda: Capacity(1, 3, 1e-9))
    rounds: list = field(default_factory=list)

    def capacity(self):
        return self.offer

    def run(self, jobs, report):
        self.rounds.append([pickle.loads(job.path.read_bytes())[0] for job in jobs])
        return [reason for job in jobs if (reason := self.attempt(pickle.loads(pickle.dumps(job))))]

    def attempt(self, job):
        for _ in range(self.requeues + 1):
            try:
                return job()
            except TimedOut:
                continue
        return "it timed out"


@pytest.fixture(autouse=True)
def time_outs(monkeypatch):
    def time_out(signum, frame):
        raise TimedOut

    monkeypatch.setattr(assignments, "_WARM_UP_SECONDS", 0)
    previous = signal.signal(signal.SIGUSR2, time_out)
    FITS.clear()
    SIGNAL_AT.clear()
    yield
    signal.signal(signal.SIGUSR2, previous)


@pytest.fixture(scope="module")
def local():
    """The result of a local run, and its number of fits."""
    FITS.clear()
    return run(learner=Swallowing(), **STUDY), len(FITS)


def launch(out, launcher):
    options = running.Options(out, Backend(), report=False, progress=False, launcher=launcher)
    running.run(Study(learner=Swallowing(), **STUDY).plan(), options)
    return load(out)


@pytest.mark.slow
def test_a_pilot_and_packed_jobs_give_the_local_numbers(tmp_path, local):
    launcher = FakeLauncher()
    xr.testing.assert_equal(launch(tmp_path, launcher), local[0])
    assert len(FITS) == local[1]
    assert [len(jobs) for jobs in launcher.rounds] == [1, 3]
    cells = [{task.cell.problem.n for task in tasks} for tasks in launcher.rounds[1]]
    assert (cells[0], cells[-1]) == ({10}, {20})
    assert not list(tmp_path.rglob("*.pkl"))


@pytest.mark.slow
def test_a_short_study_ends_in_its_pilot(tmp_path, local):
    launcher = FakeLauncher(offer=Capacity(1, 256, 600))
    xr.testing.assert_equal(launch(tmp_path, launcher), local[0])
    assert [len(jobs) for jobs in launcher.rounds] == [1]


@pytest.mark.slow
def test_a_time_out_is_no_result_and_the_other_jobs_are_kept(tmp_path, local):
    SIGNAL_AT.add(7)
    with pytest.raises(RunError, match="1 of 3 jobs did not finish: it timed out"):
        launch(tmp_path, FakeLauncher())
    partial = load(tmp_path)
    assert 10 < partial.n_replicates.sum() < 20
    assert partial.n_failed.sum() == 0
    xr.testing.assert_equal(launch(tmp_path, FakeLauncher()), local[0])


@pytest.mark.slow
def test_a_requeued_job_carries_on(tmp_path, local, monkeypatch):
    monkeypatch.setattr(schedule, "TASK_SECONDS", 1e-9)  # one replicate a task
    SIGNAL_AT.update([9, 21, 33])
    result = launch(tmp_path, FakeLauncher(3, Capacity(1, 1, 1e-9)))
    xr.testing.assert_equal(result, local[0])
    assert local[1] < len(FITS) <= local[1] + 3 * 2


def test_jobs_that_leave_nothing_are_not_launched_for_ever(tmp_path):
    launcher = FakeLauncher()
    launcher.attempt = lambda job: None
    with pytest.raises(RunError, match="not in the out folder"):
        launch(tmp_path, launcher)


@pytest.fixture(scope="module")
def job():
    return Study(learner=Swallowing(), **STUDY).plan().jobs[0]


def replicates_of(tasks):
    return sorted((task.job, r) for task in tasks for r in task.replicates)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(1, 99), st.floats(1e-6, 99)), min_size=1),
    st.integers(1, 20),
)
def test_packing_keeps_each_replicate_once_in_jobs_of_equal_length(job, cells, most):
    tasks = [Task(i, job.cell, job.keys, range(a, a + n)) for i, (a, n, _) in enumerate(cells)]
    seconds = {i: each for i, (*_, each) in enumerate(cells)}
    capacity = Capacity(1, 256, 60, most)
    packed = pack(tasks, seconds, capacity)
    assert replicates_of(task for own in packed for task in own) == replicates_of(tasks)
    assert replicates_of(pilot_order(tasks)) == replicates_of(tasks)
    lengths = [sum(seconds[task.job] * len(task.replicates) for task in own) for own in packed]
    assert len(packed) <= most
    share = sum(lengths) / capacity.jobs_for(sum(lengths))
    assert max(lengths) <= 1.01 * share + max(seconds.values())


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("cell_seconds", "jobs"),
    [(0.001, 1), (0.125, 10), (30, 256), (180, 500), (10_000, 1001)],
)
def test_five_thousand_cells_make_few_jobs(job, cell_seconds, jobs):
    tasks = [Task(i, job.cell, job.keys, range(1)) for i in range(5000)]
    seconds = dict.fromkeys(range(5000), cell_seconds)
    assert len(pack(tasks, seconds, Capacity(1, 256, 60, 1001, 3600))) == jobs


def test_an_untimed_cell_is_scaled_by_its_fits(job):
    tenfold = Study(learner=Swallowing(), protocols={"kfold": {"k": 9}}).plan().jobs[0].cell
    expected = replicate_seconds({0: job.cell, 1: replace(job.cell), 2: tenfold}, {0: 2.0})
    assert expected == {0: 2.0, 1: 2.0, 2: 10.0}
