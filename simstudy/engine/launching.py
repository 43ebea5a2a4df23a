"""Running a study as jobs that a launcher starts elsewhere.

A short pilot job times the cells, and the rest is then packed into jobs of a useful length. Jobs
write checkpoints to the shared folder, from which their results are read back.
"""

import math
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Protocol

from simstudy.core.errors import RunError
from simstudy.engine.assignments import Assignment
from simstudy.engine.packing import Capacity, pack, pilot_order, replicate_seconds
from simstudy.engine.runner import Runner
from simstudy.engine.schedule import Task
from simstudy.store.folder import Folder

LOGS = "launcher"
"""Where launchers write, inside the out folder."""
_SHORTEST_SECONDS = 1e-9


class Launcher(Protocol):
    def capacity(self) -> Capacity: ...

    def run(self, assignments: list[Assignment], report: Callable[[], None]) -> list[str]:
        """Call each assignment in a job of its own, wait for all, and say why any did not finish.

        It may call `report` now and then to show progress. If interrupted, it cancels its jobs.
        """


@contextmanager
def _assignment_folder(logs: Path) -> Iterator[Path]:
    """Removing it stops the jobs that still run, also those of a command that was killed."""

    def remove_all() -> None:
        for folder in logs.glob(".assignments-" + "[0-9a-f]" * 32):
            shutil.rmtree(folder, ignore_errors=True)

    remove_all()
    try:
        yield logs / f".assignments-{uuid.uuid4().hex}"
    finally:
        remove_all()


@dataclass
class LaunchingRunner(Runner):
    launcher: Launcher = field(kw_only=True)
    _piloted: bool = False

    def _work(self, tasks: list[Task]) -> None:
        capacity = self.launcher.capacity()
        if self._piloted:
            cells = {number: job.cell for number, job in self.jobs.items()}
            packed = pack(tasks, replicate_seconds(cells, self.pace.seconds), capacity)
            self._launch(packed, capacity.workers)
            if not all(task.job in self.errors or task.is_in(self.records) for task in tasks):
                raise RunError(
                    "The jobs ended, and some of their results are not in the out folder. Check "
                    "that all nodes share it, and run the same command again."
                )
        else:
            self._piloted = True
            self._launch([pilot_order(tasks)], 1, capacity.useful_seconds / 4)

    def _launch(self, packed: list[list[Task]], workers: int, seconds: float = math.inf) -> None:
        assert self.folder is not None
        shared = Folder(self.folder.path.resolve())
        wanted = sum(len(task.replicates) for tasks in packed for task in tasks)
        with _assignment_folder(shared.path / LOGS) as folder:
            assignments = [
                Assignment(folder / f"{i}.pkl", workers, seconds) for i in range(len(packed))
            ]
            for assignment, tasks in zip(assignments, packed, strict=True):
                assignment.write(tasks, shared)
            failures = self.launcher.run(assignments, partial(self._report, assignments, wanted))
            self._collect(assignments)
        if failures:
            raise RunError(
                f"{len(failures)} of {len(assignments)} jobs did not finish: "
                f"{failures[0].rstrip('.')}. Their logs are in {self.folder.path / LOGS}. What "
                "was finished is kept; run the same command again."
            )

    def _report(self, assignments: list[Assignment], wanted: int) -> None:
        journals = [entries for assignment in assignments if (entries := assignment.entries())]
        if done := sum(entry.replicates for entries in journals for entry in entries):
            spent = sum(entry.seconds for entries in journals for entry in entries)
            left = spent / done * max(wanted - done, 0) / (len(journals) * assignments[0].workers)
            self.progress.update(self.computed + done, self.computed + max(wanted, done), left)

    def _collect(self, assignments: list[Assignment]) -> None:
        assert self.folder is not None
        for piece in self.folder.pieces():
            self.records.add(piece)
        errors: dict[int, str] = {}
        touched: set[int] = set()
        for entry in (entry for assignment in assignments for entry in assignment.entries()):
            if entry.error:
                errors[entry.job] = entry.error
                continue
            touched.add(entry.job)
            self.computed += entry.replicates
            # The fastest task is the one that did not pay for imports and compiling.
            seconds = max(entry.seconds / entry.replicates, _SHORTEST_SECONDS)
            self.pace.seconds[entry.job] = min(seconds, self.pace.seconds.get(entry.job, math.inf))
        for number in sorted(touched - errors.keys()):
            self._check(number)
        for number, reason in sorted(errors.items()):
            self._fail(number, reason)
