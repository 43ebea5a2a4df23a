"""Jobs through submitit: on Slurm, or as processes on this machine.

Hydra's plugin supplies the settings, but not the submitting: it keeps its jobs to itself, so that
they cannot be cancelled, and it stops waiting at the first that fails.
"""

import getpass
import re
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

from hydra.core.utils import env_override

from simstudy.core.errors import InputError, RunError, cause
from simstudy.engine.assignments import Assignment
from simstudy.engine.backends import Backend
from simstudy.engine.packing import Capacity

USEFUL_LOCAL_SECONDS = 5.0
_CANCELLED = "was cancelled, or killed for its time or memory"
_USEFUL_SLURM_SECONDS = 60.0
_SLURM_ARRAY_SIZE = 1001
_SLURM_CLOCK_SECONDS = 30
"""How often Slurm looks at its jobs' time limits."""


def _slurm(*command: str) -> str | None:
    """What one of Slurm's commands prints, or None if it fails, as under a busy controller."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None


def _pauses(longest: float) -> Iterator[None]:
    """Sleeps before each turn, for a tenth of the time so far."""
    started = time.monotonic()
    while True:
        time.sleep(min(0.2 + (time.monotonic() - started) / 10, longest))
        yield


@dataclass(frozen=True)
class _Requeueable:
    """An assignment as submitit runs it."""

    assignment: Assignment

    def __call__(self) -> None:
        # SIGTERM must not end the job, since a preemption sends it before the signal to requeue.
        # But a pilot that ends between a cancel and the kill must not lead to more jobs.
        terminated = []
        signal.signal(signal.SIGTERM, lambda signum, frame: terminated.append(signum))
        self.assignment()
        if terminated:
            raise RunError(_CANCELLED)

    def checkpoint(self) -> object:
        """What submitit runs after a requeue."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def _failure(job: Any) -> str:
    """Why a job that has ended did not finish its assignment; empty if it did."""
    if not job.paths.result_pickle.exists():
        return _CANCELLED
    if not (error := job.exception()):
        return ""
    if f"RunError: {_CANCELLED}" in str(error):
        return _CANCELLED
    if "timed-out too many times" in str(error):
        return "reached hydra.launcher.timeout_min"
    raised = re.findall(r"^[\w.]+(?:Error|Died)\b.*", str(error), re.MULTILINE)
    return f"failed with {raised[-1] if raised else 'an exception'}"


@dataclass(frozen=True)
class SubmititJobs(ABC):
    """`settings` are those under `hydra.launcher`."""

    settings: dict[str, Any]
    n_jobs: int | None
    variables: dict[str, str]  # of the jobs' environment

    cluster: ClassVar[str]

    def __post_init__(self) -> None:
        for key in ("nodes", "tasks_per_node"):
            if self.settings[key] != 1:
                raise InputError(
                    f"hydra.launcher.{key} would repeat each job's work. Leave it at 1: jobs "
                    "spread over the nodes, and each uses cpus_per_task cores."
                )

    @property
    def workers(self) -> int:
        """Parallel at one level: a job uses the cores that it asked for."""
        return Backend(n_jobs=self.n_jobs or self.settings["cpus_per_task"] or 1).workers

    def _submit(self, assignments: list[Assignment]) -> list[Any]:
        from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf
        from submitit import AutoExecutor

        common = BaseQueueConf.__dataclass_fields__
        settings = {
            key if key in common else f"{self.cluster}_{key}": value
            for key, value in self.settings.items()
        }
        folder, requeues = settings.pop("submitit_folder"), f"{self.cluster}_max_num_timeout"
        fixed = {requeues: settings.pop(requeues)} if requeues in settings else {}
        executor = AutoExecutor(folder, self.cluster, **fixed)
        executor.update_parameters(**settings)
        return executor.submit_array(list(map(_Requeueable, assignments)))

    @abstractmethod
    def capacity(self) -> Capacity: ...

    @abstractmethod
    def _wait(self, jobs: list[Any], report: Callable[[], None]) -> None:
        """Return once all jobs have ended, and call `report` now and then."""

    @abstractmethod
    def _cancel(self, jobs: list[Any]) -> None: ...

    def run(self, assignments: list[Assignment], report: Callable[[], None]) -> list[str]:
        with env_override(self.variables):
            try:
                jobs = self._submit(assignments)
            except Exception as error:
                return [f"the submission failed with {cause(error)}"]
            try:
                self._wait(jobs, report)
                return [f"job {job.job_id} {reason}" for job in jobs if (reason := _failure(job))]
            except BaseException:
                self._cancel(jobs)
                raise
            finally:
                for job in jobs:
                    job.paths.submitted_pickle.unlink(missing_ok=True)
                    job.paths.result_pickle.unlink(missing_ok=True)


class LocalJobs(SubmititJobs):
    cluster = "local"

    def capacity(self) -> Capacity:
        at_once = max(Backend().workers // self.workers, 1)  # submitit starts all of them
        return Capacity(self.workers, at_once, USEFUL_LOCAL_SECONDS, at_once)

    def _submit(self, assignments: list[Assignment]) -> list[Any]:
        """The jobs inherit a mask that leaves Ctrl-C to this process, which cancels them."""
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return super()._submit(assignments)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _wait(self, jobs: list[Any], report: Callable[[], None]) -> None:
        for _ in _pauses(1):
            report()
            if all(job.done() for job in jobs):
                return

    def _cancel(self, jobs: list[Any]) -> None:
        import psutil

        for job in jobs:
            if not job.done():
                controller = psutil.Process(int(job.job_id))
                for process in [*controller.children(recursive=True), controller]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()


def _array(jobs: list[Any]) -> str:
    """The number of the job array, or of the single job."""
    return str(jobs[0].job_id).partition("_")[0]


class SlurmJobs(SubmititJobs):
    cluster = "slurm"

    def capacity(self) -> Capacity:
        config = _slurm("scontrol", "show", "config") or ""
        found = re.search(r"^MaxArraySize\s*=\s*(\d+)", config, re.MULTILINE)
        array_size = min(int(found[1]), _SLURM_ARRAY_SIZE) if found else _SLURM_ARRAY_SIZE
        until_signal = 60 * self.settings["timeout_min"] - self.settings["signal_delay_s"]
        return Capacity(
            self.workers,
            self.settings["array_parallelism"],
            _USEFUL_SLURM_SECONDS,
            max(array_size, 1),
            max(until_signal, _SLURM_CLOCK_SECONDS),
        )

    def _wait(self, jobs: list[Any], report: Callable[[], None]) -> None:
        """submitit asks `sacct`, and without accounting would wait for ever for a killed job."""
        pauses, listed = _pauses(30), False
        while not all(job.paths.result_pickle.exists() for job in jobs):
            queue = _slurm("squeue", "--all", "--noheader", "--format=%F", "-u", getpass.getuser())
            if _array(jobs) in (queue or "").split():
                listed = True
            elif (listed and queue is not None) or all(job.done() for job in jobs):
                return
            next(pauses)
            report()

    def _cancel(self, jobs: list[Any]) -> None:
        _slurm("scancel", _array(jobs))
