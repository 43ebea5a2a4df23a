"""Spreading the fits of one table over the processor's cores. A study uses worker processes."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np

from simstudy.core.context import temporarily
from simstudy.core.settings import Part, setting

T = TypeVar("T")
_ROWS_FOR_THREADS, _ROWS_AT_ONCE = 20_000, 10_000_000


def workers(value: Any) -> int | None:
    """Checks the setting `n_jobs`."""
    if value is not None and (isinstance(value, bool) or not isinstance(value, int) or value == 0):
        raise ValueError("a number of workers, or -1 for all cores")
    return value


@dataclass
class Tally:
    """The fits that are planned, and those that are done."""

    planned: float = 0
    done: float = 0
    started: float = field(default_factory=time.monotonic)
    latest: float = 0.0

    def add(self, fits: float) -> None:
        self.done, self.latest = self.done + fits, time.monotonic()

    def seconds_left(self) -> float | None:
        if not 0 < self.done < self.planned:
            return None
        end = self.started + (self.latest - self.started) * self.planned / self.done
        return max(end - time.monotonic(), 0)


@dataclass(frozen=True)
class Cores(Part):
    """`n_jobs` as joblib counts them, except that None is all."""

    n_jobs: int | None = setting(None, workers)
    tally: Tally = field(default_factory=Tally, compare=False)

    @property
    def count(self) -> int:
        from joblib import cpu_count

        wanted = self.n_jobs or -1
        return wanted if wanted > 0 else max(cpu_count() + 1 + wanted, 1)

    def in_use(self) -> AbstractContextManager[None]:
        """Meanwhile, `current_cores` gives these, but not in the threads that they run."""
        return temporarily(_IN_USE, self)

    def in_threads(self, tasks: Sequence[Callable[[], T]], most: int) -> list[T]:
        """Their results, from at most so many at once. Meanwhile this thread can take a Ctrl-C."""
        from multiprocessing.pool import ThreadPool

        def run(task: Callable[[], T]) -> T:
            with np.errstate(all="ignore"):
                return task()

        # Unlike those of concurrent.futures, these threads do not keep the process from ending.
        with ThreadPool(max(min(self.count, most, len(tasks)), 1)) as pool:
            return pool.map(run, tasks, chunksize=1)


_IN_USE: ContextVar[Cores | None] = ContextVar("cores", default=None)
current_cores = _IN_USE.get


def for_each(function: Callable[[Any], T], items: Iterable[Any], rows: int) -> list[T]:
    """Its result for each item; in threads, if cores are in use and so many `rows` repay it."""
    tasks, cores = [partial(function, item) for item in items], current_cores()
    if cores is None or rows < _ROWS_FOR_THREADS:
        return [task() for task in tasks]
    return cores.in_threads(tasks, _ROWS_AT_ONCE // rows)
