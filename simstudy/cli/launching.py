"""Hydra's launchers as a place to run jobs: Slurm through submitit, joblib, or another plugin."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.core.utils import JobStatus, env_override
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf

from simstudy.cli.arguments import Arguments
from simstudy.cli.grammar import written
from simstudy.cli.hydra_source import hydra_session
from simstudy.cli.submitting import USEFUL_LOCAL_SECONDS, LocalJobs, SlurmJobs
from simstudy.core.errors import InputError, cause
from simstudy.engine.assignments import Assignment
from simstudy.engine.backends import Backend
from simstudy.engine.launching import LOGS, Launcher
from simstudy.engine.packing import Capacity

_SUBMITIT: dict[str, type[LocalJobs | SlurmJobs]] = {
    "hydra_plugins.hydra_submitit_launcher.submitit_launcher.LocalLauncher": LocalJobs,
    "hydra_plugins.hydra_submitit_launcher.submitit_launcher.SlurmLauncher": SlurmJobs,
}


def _load(overrides: list[str]) -> DictConfig:
    loader = GlobalHydra.instance().config_loader()
    return loader.load_configuration(None, overrides, RunMode.MULTIRUN)


def _run_assignment(assignments: list[Assignment], config: DictConfig) -> None:
    """Hydra's task function: the job whose configuration has `job=i` does assignment i."""
    assignments[config.job]()


@dataclass(frozen=True)
class _PluginJobs:
    """Any other of Hydra's launchers, with `at_once` jobs of one core each."""

    overrides: list[str]
    at_once: int
    variables: dict[str, str]  # of the jobs' environment

    def capacity(self) -> Capacity:
        return Capacity(1, self.at_once, USEFUL_LOCAL_SECONDS)

    def run(self, assignments: list[Assignment], report: Callable[[], None]) -> list[str]:
        # Hydra's sweeper raises at the first failed job and loses the rest, so it is left out.
        # A launcher needs this class, which has no public name.
        from hydra._internal.callbacks import Callbacks

        with env_override(self.variables), hydra_session():
            config = _load(self.overrides)
            context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config))
            task = partial(_run_assignment, assignments)
            plugin = Plugins.instance().instantiate_launcher(context, task, config)
            try:
                returned = plugin.launch([[f"+job={i}"] for i in range(len(assignments))], 0)
            except Exception as error:
                return [f"the launcher failed with {cause(error)}"]
        failed = [job for job in returned if job.status != JobStatus.COMPLETED]
        return [f"a job failed with {cause(job._return_value)}" for job in failed]


def launcher(
    arguments: Arguments, words: list[str], out: Path, backend: Backend
) -> Launcher | None:
    """The launcher that Hydra's own overrides choose, if it is not the basic one."""
    choices = [word for word in words if word.lstrip("+").startswith("hydra/launcher=")]
    if all(word.endswith("=basic") for word in choices):
        if idle := [word for word in words if word not in choices]:
            raise InputError(
                f"{idle[0]} does nothing without hydra/launcher=... Results go to out=DIR."
            )
        return None
    if backend.backend != "local":
        raise InputError("Choose a launcher or backend=dask, not both.")
    logs = written(str(out.resolve() / LOGS))
    overrides = [f"hydra.sweep.dir={logs}", "hydra.output_subdir=null", "hydra/job_logging=none"]
    overrides += ["hydra.job.name=simstudy", *words]
    if places := [f"file://{folder.as_posix()}" for folder in arguments.catalogue.folders]:
        overrides.append(f"hydra.searchpath={written(places)}")  # each job composes anew
    try:
        with hydra_session():
            hydra = _load(overrides).hydra
            settings: Any = OmegaConf.to_container(hydra.launcher, resolve=True)
            variables = dict(hydra.job.env_set)
    except InputError as error:
        raise InputError(
            f'{error} Slurm needs the extra: pip install ".[slurm]" in a clone.'
        ) from None

    # The jobs are new processes, which must find the user's modules as this one does.
    inherited = variables.get("PYTHONPATH", os.environ.get("PYTHONPATH", ""))
    paths = [*map(str, arguments.catalogue.folders), inherited]
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, paths))

    if submitit := _SUBMITIT.get(settings.pop("_target_")):
        if sys.platform == "win32":
            raise InputError("submitit does not run on Windows. Leave out hydra/launcher.")
        return submitit(settings, backend.n_jobs, variables)
    if backend.n_jobs and "n_jobs" in settings:
        overrides.append(f"hydra.launcher.n_jobs={backend.n_jobs}")
    at_once = Backend(n_jobs=backend.n_jobs or settings.get("n_jobs")).workers
    return _PluginJobs(overrides, at_once, variables)
