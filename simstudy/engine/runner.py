"""Running jobs until nothing is missing."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from simstudy.analysis.replicates import Status
from simstudy.core.errors import RunError
from simstudy.engine.backends import Backend, WorkerDied
from simstudy.engine.progress import Progress
from simstudy.engine.schedule import Done, Job, Pace, Task, missing, perform
from simstudy.store.folder import Folder
from simstudy.store.records import Checkpoint, Records

WORTH_WORKERS = 3.0
"""Seconds of remaining work that repay starting worker processes."""
HOPELESS = 50
"""A cell is given up when every method fails in each of its first so many replicates."""
_RESTARTS = 3


@dataclass
class Runner:
    """Adds to `records`, and to the folder's checkpoints, whatever the jobs still lack."""

    jobs: dict[int, Job]
    records: Records
    folder: Folder | None = None
    backend: Backend = field(default_factory=Backend)
    precision: float | None = None
    fail_fast: bool = False
    progress: Progress = field(default_factory=lambda: Progress(False))
    errors: dict[int, str] = field(default_factory=dict)
    pace: Pace = field(default_factory=Pace)
    computed: int = 0
    processor_seconds: float = 0.0
    _parallel: bool = False

    def run(self) -> None:
        restarts = 0
        for number in self.jobs:
            self._check(number)
        with closing(self.progress), self.progress.watching(), self.backend.session():
            while tasks := missing(self._alive(), self.records, self.precision):
                try:
                    self._work(tasks)
                except WorkerDied:
                    if (restarts := restarts + 1) > _RESTARTS:
                        raise
                    self.progress.say("A worker died; its replicates are computed again.")

    def _alive(self) -> dict[int, Job]:
        return {number: job for number, job in self.jobs.items() if number not in self.errors}

    def _results(self, tasks: list[Task], remaining: Counter[int]) -> Iterator[Done]:
        """Starts in this process, which times the work and compiles once for all workers."""
        queue, turns = self.pace.cut(tasks), 0
        self._parallel |= self.backend.backend != "local"
        while not self._parallel and (task := next(queue, None)):
            yield (done := perform(task))
            # A first task also pays for imports, so it is believed only if it is very slow.
            turns += 1
            timed = turns > 1 or done.seconds > 10 * WORTH_WORKERS
            long = timed and self.pace.expected(remaining) >= WORTH_WORKERS
            self._parallel = long and self.backend.workers > 1
        if self._parallel:
            yield from self.backend.map(queue)

    def _work(self, tasks: list[Task]) -> None:
        remaining: Counter[int] = Counter()
        for task in tasks:
            remaining[task.job] += len(task.replicates)
        results = self._results(tasks, remaining)
        try:
            for done in results:
                if done.job in self.errors:
                    continue
                self._accept(done)
                remaining[done.job] -= done.replicates
                if done.job in self.errors:
                    del remaining[done.job]
                workers = self.backend.workers if self._parallel else 1
                seconds = self.pace.expected(remaining) / workers
                self.progress.update(self.computed, self.computed + remaining.total(), seconds)
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib remarks on cancelled tasks
                results.close()  # type: ignore[attr-defined]

    def _accept(self, done: Done) -> None:
        if done.piece is None:
            self._fail(done.job, done.error)
            return
        self._keep(self.jobs[done.job], done.piece)
        self.pace.note(done)
        self.computed += done.replicates
        self.processor_seconds += done.processor_seconds
        if done.piece.start < HOPELESS:
            self._check(done.job)

    def _keep(self, job: Job, piece: Checkpoint) -> None:
        self.records.add(self.folder.save(piece) if self.folder else piece)

    def _check(self, number: int) -> None:
        job = self.jobs[number]
        if not all("failure" in self.records.names(key) for key in job.all_keys()):
            return
        first = [self.records.first(key, min(HOPELESS, job.replicates)) for key in job.all_keys()]
        if all(np.all(columns["status"] == Status.FAILED.value) for columns in first):
            self.records.drop(job.all_keys())
            reason = self.records.messages[int(first[0]["failure"][0])]
            self._fail(number, f"all replicates failed: {reason}")

    def _fail(self, number: int, reason: str) -> None:
        self.errors[number] = reason
        self.pace.dropped.add(number)
        if len(self.jobs) == 1:
            raise RunError(f"Stopped: {reason}")
        message = f"The cell {self.jobs[number].label} failed: {reason}"
        if self.fail_fast:
            raise RunError(message)
        self.progress.say(message)
