"""Computing stored replicates again, and comparing them with what is stored."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from simstudy.analysis.replicates import Status
from simstudy.core.arrays import Array
from simstudy.engine.backends import Backend
from simstudy.engine.progress import Progress
from simstudy.engine.runner import Runner
from simstudy.engine.schedule import Job
from simstudy.store.records import Checkpoint, DiskRecords, Records, blank

IDENTICAL, ROUNDED, DIFFERENT = range(3)
_TOLERANCE = 1e-8


def agreement(stored: Array, fresh: Array, peers: Array) -> int:
    """IDENTICAL, ROUNDED or DIFFERENT. The usual size of `peers` sets the tolerance near zero."""
    if np.array_equal(stored, fresh, equal_nan=stored.dtype.kind == "f"):
        return IDENTICAL
    if stored.dtype.kind != "f":
        return DIFFERENT
    scale = np.median(np.abs(peers[np.isfinite(peers)])) if np.isfinite(peers).any() else 0
    close = np.allclose(fresh, stored, _TOLERANCE, _TOLERANCE * scale + 1e-14, equal_nan=True)
    return ROUNDED if close else DIFFERENT


@dataclass
class Recomputation(Runner):
    """Compares each piece with what is `stored` as it comes in, and then forgets its numbers.

    It gives no cell up: replicates that failed are compared like any others.
    """

    records: DiskRecords
    stored: Records = field(kw_only=True)
    exhaustive: bool = True  # if not, a cell is left at its first difference
    worst: dict[tuple[str, str, str], int] = field(default_factory=dict)
    """The worst agreement, by the cell's label, the protocol and the column."""

    def _keep(self, job: Job, piece: Checkpoint) -> None:
        protocols = {key: protocol for protocol, own in job.keys.items() for key in own.values()}
        for key, fresh in piece.series.items():
            self.records.mark(key, piece.start, fresh["status"])
            size, stop = len(fresh["status"]), piece.start + len(fresh["status"])
            stored = self.stored.first(key, self.stored.length(key))
            for name in sorted((stored.keys() | fresh.keys()) - {"failure", "warning"}):
                series = stored[name] if name in stored else blank(name, stop)
                new = fresh.get(name, blank(name, size))
                grade = agreement(series[piece.start : stop], new, series)
                where = job.label, protocols[key], name
                self.worst[where] = max(self.worst.get(where, IDENTICAL), grade)
                if grade == DIFFERENT and not self.exhaustive:
                    self._fail(next(n for n, own in self.jobs.items() if own is job), "")

    def _check(self, number: int) -> None:
        pass

    def _fail(self, number: int, reason: str) -> None:
        self.errors[number] = reason
        self.pace.dropped.add(number)


def recompute(
    jobs: Iterable[Job],
    stored: Records,
    most: Callable[[Job, str, str], int | None],
    n_jobs: int | None,
    *,
    progress: bool = True,
    exhaustive: bool = True,
) -> Recomputation:
    """Of each series, the first `most(job, protocol, key)` stored replicates; None is all."""
    wanted = [
        replace(job, replicates=length)
        for job in jobs
        if (length := max(map(stored.length, job.all_keys())))
    ]
    longest, skipped = max((job.replicates for job in wanted), default=0), DiskRecords()
    series = {k: (job, p) for job in wanted for p, own in job.keys.items() for k in own.values()}
    for key, (job, protocol) in series.items():  # the runner computes what is not marked as run
        status = np.full(longest, Status.OK.value, np.int8)
        ran = np.flatnonzero(stored.done(key, longest))
        status[ran[: most(job, protocol, key)]] = Status.NOT_RUN.value
        skipped.mark(key, 0, status)
    recomputation = Recomputation(
        dict(enumerate(wanted)),
        skipped,
        backend=Backend(n_jobs=n_jobs),
        progress=Progress(progress),
        stored=stored,
        exhaustive=exhaustive,
    )
    recomputation.run()
    return recomputation
