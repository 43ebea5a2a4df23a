"""What is left to compute, cut into tasks of about half a second."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from simstudy.analysis.series import looks, precise
from simstudy.core.arrays import power_of_two
from simstudy.core.errors import cause
from simstudy.core.failures import CODE_ERRORS, stoppable
from simstudy.engine.cell import Cell, Keys
from simstudy.store.records import Checkpoint, Records

TASK_SECONDS = 0.5


@dataclass(frozen=True)
class Job:
    """A cell, the keys of its series, and its place in the study."""

    cell: Cell
    keys: Keys
    replicates: int
    index: tuple[int, ...] = ()
    label: str = ""

    def all_keys(self) -> list[str]:
        return [key for own in self.keys.values() for key in own.values()]

    def goal(self, method: str, records: Records, precision: float | None) -> int:
        """How many replicates a method needs next. A resumed run replays the same looks."""
        for size in looks(self.replicates)[:-1] if precision else []:
            own = self.keys[method]
            if not all(records.done(key, size).all() for key in own.values()):
                return size
            series = [self.cell.series(method, m, records.first(k, size)) for m, k in own.items()]
            if precision and all(precise(each, precision) for each in series):
                return size
        return self.replicates


@dataclass(frozen=True)
class Task:
    """Some series of job number `job`, on consecutive replicates."""

    job: int
    cell: Cell
    keys: Keys
    replicates: range

    @property
    def chunk_size(self) -> int:
        """The fewest replicates that are worth computing together."""
        return min(map(self.cell.chunk_size, self.keys))

    def is_in(self, records: Records) -> bool:
        start, stop = self.replicates.start, self.replicates.stop
        keys = (key for own in self.keys.values() for key in own.values())
        return all(records.done(key, stop)[start:].all() for key in keys)


@dataclass(frozen=True)
class Done:
    job: int
    replicates: int
    seconds: float
    piece: Checkpoint | None = None
    error: str = ""
    processor_seconds: float = 0.0


@stoppable()
def perform(task: Task) -> Done:
    """Runs in a worker. An exception costs its cell and no other."""
    start, used = time.perf_counter(), time.process_time()
    try:
        piece = task.cell.compute(task.keys, task.replicates)
    except CODE_ERRORS as error:
        return Done(task.job, len(task.replicates), 0.0, error=cause(error))
    seconds, used = time.perf_counter() - start, time.process_time() - used
    return Done(task.job, len(task.replicates), seconds, piece, processor_seconds=used)


def missing(jobs: dict[int, Job], records: Records, precision: float | None) -> list[Task]:
    """One task for each run of replicates in which the same series are missing."""
    tasks, claimed = [], dict[str, int]()
    for number, job in jobs.items():
        goals = {method: job.goal(method, records, precision) for method in job.keys}
        names = [(p, m, key) for p, own in job.keys.items() for m, key in own.items()]
        needed = np.zeros((len(names), max(goals.values()) + 2), bool)
        for row, (method, _, key) in zip(needed, names, strict=True):
            row[1 : goals[method] + 1] = ~records.done(key, goals[method])
            row[: claimed.get(key, 0) + 1] = False  # cells can share a series
            claimed[key] = max(claimed.get(key, 0), goals[method])
        edges = np.flatnonzero((needed[:, 1:] != needed[:, :-1]).any(0)).tolist()
        for start, stop in itertools.pairwise(edges):
            keys: dict[str, dict[str, str]] = {}
            for wanted, (method, estimand, key) in zip(needed[:, start + 1], names, strict=True):
                if wanted:
                    keys.setdefault(method, {})[estimand] = key
            if keys:
                tasks.append(Task(number, job.cell, keys, range(start, stop)))
    return tasks


@dataclass
class Pace:
    """Cuts tasks by how long their cell's replicates have taken; no result depends on the cuts."""

    seconds: dict[int, float] = field(default_factory=dict)  # per replicate, by job
    dropped: set[int] = field(default_factory=set)

    def note(self, done: Done) -> None:
        if done.piece:
            self.seconds[done.job] = done.seconds / done.replicates

    def expected(self, remaining: dict[int, int]) -> float:
        """Seconds on one core for so many replicates of each job."""
        usual = float(np.median(list(self.seconds.values()))) if self.seconds else 0.0
        return sum(self.seconds.get(job, usual) * count for job, count in remaining.items())

    def cut(self, tasks: list[Task]) -> Iterator[Task]:
        for task in tasks:
            start, stop, least = task.replicates.start, task.replicates.stop, task.chunk_size
            while start < stop and task.job not in self.dropped:
                seconds = self.seconds.get(task.job)
                size = max(least, power_of_two(TASK_SECONDS / seconds) if seconds else 1)
                if seconds and seconds * task.cell.batch_size < 10 * TASK_SECONDS:
                    # Every task that takes part of a batch repeats its fit to all rows.
                    size = max(size, task.cell.batch_size)
                end = min((start // size + 1) * size, stop)
                yield Task(task.job, task.cell, task.keys, range(start, end))
                start = end
