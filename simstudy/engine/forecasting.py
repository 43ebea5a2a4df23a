"""What a study would cost, from a short trial of some of its cells."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from simstudy.core.errors import RunError
from simstudy.engine.plan import Plan
from simstudy.engine.schedule import Job, Task, perform

_TRIED_CELLS = 12


@dataclass(frozen=True)
class Forecast:
    cells: int
    replicates: int
    fits: float
    seconds: float
    disk_bytes: float
    workers: int

    def __str__(self) -> str:
        time = timedelta(seconds=max(round(self.seconds / self.workers), 1))
        lines = {
            "cells": f"{self.cells:,}",
            "replicates": f"{self.replicates:,}",
            "fits": f"{self.fits:,.0f}" if self.fits else "",
            "time": f"about {time} on {self.workers} worker{'s' * (self.workers > 1)}",
            "disk": f"about {max(self.disk_bytes / 1e6, 0.1):,.1f} MB",
        }
        return "\n".join(f"{name:12}{text}" for name, text in lines.items() if text)


def _trial(job: Job) -> tuple[float, float, float]:
    """Seconds, fits and bytes for one replicate."""
    chunk = max(job.cell.chunk_size(label) for label in job.keys)
    size = min(chunk if chunk > 1 else 256, job.replicates)  # a task's set-up may dwarf a replicate
    least = min(job.cell.chunk_size(label) for label in job.keys)
    warm = perform(Task(0, job.cell, job.keys, range(least)))  # pays for imports and compiling
    size = int(np.clip(0.5 * least / max(warm.seconds, 1e-3), least, max(size, least)))
    done = perform(Task(0, job.cell, job.keys, range(size)))
    if done.piece is None:
        raise RunError(f"The trial of {job.label or 'the study'} failed: {done.error}")
    series = done.piece.series
    fits = sum(
        np.mean(series[next(iter(own.values()))].get("fits", 0)) for own in job.keys.values()
    )
    columns = {name: values.itemsize for each in series.values() for name, values in each.items()}
    return done.seconds / size, float(fits), len(job.all_keys()) * sum(columns.values())


def forecast(plan: Plan, workers: int) -> Forecast:
    """Cells that are not tried are scaled from the nearest one that was, by their workloads."""
    plan.layout()
    jobs = plan.jobs
    tried = np.unique(np.linspace(0, len(jobs) - 1, _TRIED_CELLS).round().astype(int))
    trials = {int(i): _trial(jobs[i]) for i in tried}

    def load(job: Job) -> np.ndarray:
        return np.array([job.cell.load()[1], job.cell.fits(), len(job.all_keys())], float)

    total = np.zeros(3)
    for i, job in enumerate(jobs):
        nearest = int(tried[np.abs(tried - i).argmin()])
        total += job.replicates * np.array(trials[nearest]) * load(job) / load(jobs[nearest])
    seconds, fits, disk = total.tolist()
    return Forecast(len(jobs), sum(job.replicates for job in jobs), fits, seconds, disk, workers)
