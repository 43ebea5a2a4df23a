"""Dividing tasks among launched jobs, by the time that they are expected to take."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from simstudy.engine.cell import Cell
from simstudy.engine.schedule import Task

_TIMED_CELLS = 12


@dataclass(frozen=True)
class Capacity:
    """What a launcher offers."""

    workers: int
    """Cores of each job."""
    at_once: int
    """Jobs that can run at the same time."""
    useful_seconds: float
    """The length of a job that repays starting it."""
    most_jobs: int = 1000
    time_limit: float = math.inf

    def jobs_for(self, core_seconds: float) -> int:
        """As many jobs as are useful at once; more if they would need over half of their time."""
        seconds = core_seconds / self.workers
        useful = min(int(seconds / self.useful_seconds), self.at_once)
        needed = math.ceil(2 * seconds / self.time_limit)
        return min(max(useful, needed, 1), self.most_jobs)


def _split(task: Task, count: int) -> tuple[Task, Task]:
    head, rest = task.replicates[:count], task.replicates[count:]
    return replace(task, replicates=head), replace(task, replicates=rest)


def pilot_order(tasks: list[Task]) -> list[Task]:
    """The same work, led by two chunks each of some cells from all over the study."""
    # At random, since even steps through a grid can meet a single level of a factor.
    timed = np.random.default_rng(0).permutation(len(tasks))[:_TIMED_CELLS].tolist()
    heads, rest = [], list(tasks)
    for i in timed:
        head, rest[i] = _split(tasks[i], 2 * tasks[i].chunk_size)
        heads.append(head)
    return heads + [task for task in rest if task.replicates]


def replicate_seconds(cells: Mapping[int, Cell], timed: Mapping[int, float]) -> dict[int, float]:
    """The time of one replicate of each cell: as timed, or scaled from cells that were."""
    loads = {number: cell.load() for number, cell in cells.items()}
    rates: dict[Hashable, list[float]] = {}
    for number, seconds in timed.items():
        family, load = loads[number]
        rates.setdefault(family, []).append(seconds / load)
    rate = {family: median(own) for family, own in rates.items()}
    slowest = max(timed.values(), default=1.0)
    return {
        number: rate[family] * load if family in rate else slowest
        for number, (family, load) in loads.items()
    } | dict(timed)


def pack(tasks: list[Task], seconds: Mapping[int, float], capacity: Capacity) -> list[list[Task]]:
    """Shares of about equal length. Short cells go together, and a long cell spans several."""
    total = sum(seconds[task.job] * len(task.replicates) for task in tasks)
    count = capacity.jobs_for(total)
    assignments: list[list[Task]] = [[] for _ in range(count)]
    share, before = total / count, 0.0
    for task in tasks:
        chunk = task.chunk_size
        while task.replicates:
            index = min(int(before / share), count - 1)
            room = ((index + 1) * share - before) / seconds[task.job]
            start = task.replicates.start
            stop = math.ceil((start + max(room, 1)) / chunk) * chunk
            head, task = _split(task, stop - start)
            assignments[index].append(head)
            before += seconds[task.job] * len(head.replicates)
    return [assignment for assignment in assignments if assignment]
