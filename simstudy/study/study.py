"""Studies from Python."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from simstudy.config.catalogue import Catalogue
from simstudy.config.design import Design
from simstudy.config.experiments import experiment
from simstudy.config.factors import as_list, matches
from simstudy.config.following import settled
from simstudy.config.interpolation import marked
from simstudy.core.arrays import Array, Floats, Ints
from simstudy.core.errors import InputError, unknown
from simstudy.core.failures import raising
from simstudy.engine.backends import Backend
from simstudy.engine.compute import batches, compute
from simstudy.engine.plan import Plan
from simstudy.engine.schedule import Job
from simstudy.study.running import Options, run

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure


class Rows(NamedTuple):
    """One replicate's sample. Classes are coded 0, 1, ..."""

    X: Floats
    y: Array
    groups: Ints | None


@dataclass(frozen=True)
class Study(Design):
    """Many samples from a distribution, each put through every protocol.

    >>> Study(distribution=Sine(), learner=Polynomial(degree=3), protocols=[KFold(k=5)], n=50).run()

    A part may be an object, a name ("kfold") or a function or estimator of your own. `protocols`,
    `metrics` and `steps` take a list, or a mapping from labels. `factors` maps keys such as "n" or
    "learner.degree" to their levels. docs/configuration.md describes every argument.
    """

    @classmethod
    def named(
        cls,
        name: str | os.PathLike[str],
        /,
        *,
        config_dir: str | os.PathLike[str] | None = None,
        **overrides: Any,
    ) -> Self:
        """A study from `simstudy list`, or from a YAML file.

        Overrides are the command line's keys: `replicates=500`, `**{"learner.penalty": 0}`.
        `config_dir` adds your own YAML files, as --config-dir does.
        """
        catalogue = Catalogue([Path(config_dir).expanduser()] if config_dir else [])
        config = experiment(os.fspath(name), catalogue)
        for key in sorted({"defaults", "hydra"} & config.keys()):
            raise InputError(
                f"{name} has Hydra's key {key}. Run it from the terminal, or name the file that "
                "--cfg job prints there."
            )
        text_keys = ("title", "question", "topic", "names")
        verbatim = [key for key in overrides if key.split(".")[0] in text_keys]
        text = {key: overrides.pop(key) for key in verbatim}
        with catalogue.in_use():
            study = cls.from_config(*settled(marked(config), marked(overrides) | text))
        study.yaml_files.update(catalogue.used)
        return study

    def run(
        self,
        out: str | os.PathLike[str] | None = None,
        n_jobs: int | None = None,
        *,
        overwrite: bool = False,
        recompute: str | Iterable[str] = (),
        report: bool = True,
        slides: bool = False,
        fail_fast: bool = False,
        progress: bool = True,
        backend: str = "local",
        address: str | None = None,
        copy_code: bool = False,
    ) -> "xr.Dataset":
        """Simulate, and return the dataset. With `out`, also store it there, with its report.

        A folder that holds part of this study is resumed or extended; one that holds another
        study is refused, unless `overwrite`. The protocols in `recompute` are computed afresh.
        """
        folder = None if out is None else Path(out).expanduser()
        where = Backend(backend, n_jobs, address)
        switches = overwrite, report, slides, fail_fast, progress, copy_code
        return run(self, Options(folder, where, as_list(recompute), *switches))

    def sample(self, replicate: int = 0, cell: Mapping[str, Any] | None = None) -> Rows:
        """The rows of one replicate, in the `cell` with these levels of the factors."""
        job = job_at(self, cell or {}, replicate)
        first, batch = next(batches(job.cell, range(replicate, replicate + 1), ()))
        sample, r = batch.sample, replicate - first
        groups = None if sample.groups is None else sample.groups[r].copy()
        return Rows(
            sample.x[r].copy(), sample.y[r].astype(int if sample.classes else float), groups
        )

    def show(
        self, replicate: int = 0, cell: Mapping[str, Any] | None = None, *, slides: bool = False
    ) -> "Figure":
        """One replicate, drawn: its rows, its splits, its fitted models and their scores."""
        from simstudy.study.samples.illustrating import show

        return show(self, replicate, cell, slides)

    def replay(
        self, replicate: int, cell: Mapping[str, Any] | None = None, protocol: str | None = None
    ) -> dict[tuple[str, str], dict[str, float]]:
        """Run one replicate here and now, letting any exception through to a debugger.

        Returns its estimate, truth and other columns, by (protocol, metric).
        """
        job = job_at(self, cell or {}, replicate)
        if protocol is not None and protocol not in job.keys:
            raise unknown("protocol", protocol, job.keys)
        keys = {label: own for label, own in job.keys.items() if protocol in (None, label)}
        with raising():
            series = compute(job.cell, keys, range(replicate, replicate + 1)).series
        return {
            (label, metric): {"estimate": np.nan} | {k: v[0].item() for k, v in series[key].items()}
            for label, own in keys.items()
            for metric, key in own.items()
        }


def job_at(design: Design, cell: Mapping[str, Any], replicate: int = 0) -> Job:
    """The job with these levels; a factor with a single level need not be named."""
    if isinstance(replicate, bool) or not isinstance(replicate, int | np.integer) or replicate < 0:
        raise InputError(f"replicate must be a whole number of at least 0, not {replicate!r}.")
    for name in cell.keys() - design.factors.keys():
        raise unknown("factor", name, design.factors)
    factors = {}
    for name, levels in design.factors.items():
        factors[name] = [lv for lv in levels if name not in cell or matches(lv, [cell[name]])]
        if len(factors[name]) != 1:
            raise InputError(
                f"Choose one level of {name}: {', '.join(str(lv.label) for lv in levels)}."
            )
    return Plan(design.updated({"factors": factors})).jobs[0]
