"""Where tasks run: local processes or a Dask cluster, both through joblib."""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simstudy.core.cores import workers
from simstudy.core.errors import InputError, RunError, cause
from simstudy.core.settings import Part, option, setting
from simstudy.engine.schedule import Done, Task, perform
from simstudy.store.provenance import code_version

_WORKER_WAIT = 300


class WorkerDied(RunError):
    pass


def _start_worker(parent: int, *_folders: str) -> None:
    """In each local worker: leave Ctrl-C to the parent, and do not outlive it, however it ends.

    joblib reuses workers while these arguments stay the same. So with the folders that modules are
    imported from among them, a worker is never left with an earlier run's.
    """
    import psutil

    for name in {"SIGINT", "SIGUSR2"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], signal.SIG_IGN)  # SIGUSR2 is Slurm's time-out

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):  # os.getppid() never changes on Windows
            process = psutil.Process(parent)
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _check_cluster(client: Any) -> None:
    try:
        found = {client.run_on_scheduler(code_version), *client.run(code_version).values()}
    except Exception as error:
        found = {cause(error)}
    if found != {code_version()}:
        raise InputError(
            "The Dask scheduler and workers must have this very simstudy "
            f"({code_version()}), and they answer: {', '.join(sorted(found))}. Install it there."
        )


def _pack(task: Task) -> tuple[int, bytes]:
    """As bytes, a task passes through Dask's scheduler without its importing the user's code."""
    import cloudpickle

    return task.job, cloudpickle.dumps(task)


def _perform_packed(job: int, packed: bytes) -> Done:
    try:
        task = pickle.loads(packed)
    except ImportError as error:
        return Done(job, 0, 0.0, error=f"a worker lacks some code ({error}); install it there")
    return perform(task)


@dataclass(frozen=True)
class Backend(Part):
    """`address` is that of a Dask scheduler; without one, Dask starts a local cluster."""

    backend: str = option("local", "dask")
    n_jobs: int | None = setting(None, workers)
    address: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.address and self.backend != "dask":
            raise InputError("An address does nothing without backend=dask. Add that.")

    @property
    def workers(self) -> int:
        from joblib import effective_n_jobs

        return effective_n_jobs(self.n_jobs or -1)

    def _client(self, stack: ExitStack) -> Any:
        try:
            from distributed import Client, LocalCluster
        except ImportError:
            raise InputError(
                'backend=dask needs the extra: pip install ".[dask]" in a clone.'
            ) from None
        if not self.address:
            cluster = LocalCluster(
                n_workers=self.workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
            )
            return stack.enter_context(Client(stack.enter_context(cluster)))
        try:
            return stack.enter_context(Client(self.address, timeout="10s"))
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers ({cause(error)}). Check the address."
            ) from None

    @contextmanager
    def session(self) -> Iterator[None]:
        """Keeps a cluster for all rounds of a run."""
        with ExitStack() as stack:
            if self.backend == "dask":
                from joblib import parallel_config

                client = self._client(stack)
                try:
                    client.wait_for_workers(1, timeout=_WORKER_WAIT)
                except TimeoutError:
                    raise RunError(
                        f"The Dask scheduler has had no worker for {_WORKER_WAIT} s. Start some, "
                        "and run the same command again."
                    ) from None
                _check_cluster(client)
                dask = stack.enter_context(parallel_config(backend="dask"))["backend"]
                # joblib counts the threads once, and would compute here if it found just one.
                threads = max(sum(client.nthreads().values()), self.n_jobs or 0, 2)
                dask.effective_n_jobs = lambda n_jobs: threads
            yield

    def map(self, tasks: Iterator[Task]) -> Iterator[Done]:
        """Results as they arrive. Tasks are taken as workers free up, across cells."""
        from joblib import Parallel, delayed
        from joblib.externals.loky.process_executor import TerminatedWorkerError

        where: dict[str, Any] = {"n_jobs": -1}
        calls = (delayed(_perform_packed)(*_pack(task)) for task in tasks)
        if self.backend == "local":
            calls = (delayed(perform)(task) for task in tasks)
            where = {"n_jobs": self.workers, "backend": "loky"}
            arguments = os.getpid(), str(Path.cwd()), *sys.path
            where |= {"initializer": _start_worker, "initargs": arguments}
        parallel = Parallel(return_as="generator_unordered", batch_size=1, **where)
        try:
            yield from parallel(calls)
        except TerminatedWorkerError:
            raise WorkerDied(
                "Workers keep dying, perhaps for lack of memory. What was finished is kept; run "
                "the same command with a smaller n_jobs."
            ) from None
