"""An assignment is one launched job's work. It lies in the shared folder, beside its journal."""

import json
import math
import os
import pickle
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from simstudy.core.failures import stoppable
from simstudy.engine.backends import Backend, WorkerDied
from simstudy.engine.schedule import Done, Pace, Task, perform
from simstudy.store.atomic import atomic
from simstudy.store.folder import Folder

_RESTARTS = 3
_WARM_UP_SECONDS = 30.0
"""The most that a first task is taken to spend on importing and compiling."""


class Entry(NamedTuple):
    """A line of a journal: replicates of a cell that are in a checkpoint, or the cell's error."""

    job: int
    start: int
    replicates: int
    seconds: float
    error: str


def _without(tasks: list[Task], entries: list[Entry]) -> list[Task]:
    """What is left of the tasks after these entries."""
    failed = {entry.job for entry in entries if entry.error}
    finished: dict[int, list[range]] = {}
    for entry in sorted(entries):
        span = range(entry.start, entry.start + entry.replicates)
        finished.setdefault(entry.job, []).append(span)
    left = []
    for task in tasks:
        start, stop = task.replicates.start, task.replicates.stop
        for span in [*finished.get(task.job, []), range(stop, stop)]:
            gap = range(start, min(span.start, stop))
            if gap and task.job not in failed:
                left.append(replace(task, replicates=gap))
            start = max(start, span.stop)
    return left


@dataclass(frozen=True)
class Assignment:
    """Calling it does the work that its journal lacks, so a requeued job carries on.

    Removing the file at `path` withdraws the assignment, and ends the process that works on it.
    With `seconds`, the job leaves the rest undone after about that long.
    """

    path: Path
    workers: int = 1
    seconds: float = math.inf

    @property
    def journal(self) -> Path:
        return self.path.with_suffix(".jsonl")

    def write(self, tasks: list[Task], folder: Folder) -> None:
        from joblib import wrap_non_picklable_objects

        work = wrap_non_picklable_objects((tasks, folder), keep_wrapper=False)
        with atomic(self.path) as temporary:
            temporary.write_bytes(pickle.dumps(work))
        self.journal.touch()

    def entries(self) -> list[Entry]:
        entries = []
        for line in self.journal.read_text(encoding="ascii").splitlines():
            with suppress(ValueError):  # a kill has cut the line short
                entries.append(Entry(*json.loads(line)))
        return entries

    def __call__(self) -> None:
        with stoppable(), self._until_withdrawn():
            tasks, folder = pickle.loads(self.path.read_bytes())
            for _ in range(_RESTARTS):
                with suppress(WorkerDied):
                    self._work(_without(tasks, self.entries()), folder)
                    return
            self._work(_without(tasks, self.entries()), folder)

    @contextmanager
    def _until_withdrawn(self) -> Iterator[None]:
        """Quicker than Slurm, whose SIGTERM submitit ignores, and the same for every launcher."""
        ended = threading.Event()

        def watch() -> None:
            while not ended.wait(1):
                if not self.path.exists():
                    os._exit(1)

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def _work(self, tasks: list[Task], folder: Folder) -> None:
        pace, started, warm_up = Pace(), time.monotonic(), None
        queue = pace.cut(tasks)
        backend = Backend(n_jobs=self.workers)
        for done in backend.map(queue) if backend.workers > 1 else map(perform, queue):
            self._store(done, folder)
            pace.note(done)
            if done.error:
                pace.dropped.add(done.job)
            if warm_up is None:
                warm_up = min(done.seconds, _WARM_UP_SECONDS)
            if time.monotonic() - started - warm_up > self.seconds:
                break

    def _store(self, done: Done, folder: Folder) -> None:
        if done.piece:
            folder.save(done.piece)
        start = done.piece.start if done.piece else 0
        entry = Entry(done.job, start, done.replicates, done.seconds, done.error)
        with self.journal.open("a", encoding="ascii") as journal:
            journal.write("\n" + json.dumps(entry))
