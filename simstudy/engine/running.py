"""A run from start to end: what the folder holds, what is computed, and what is written."""

import json
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simstudy.analysis.claims import judge
from simstudy.analysis.estimand import method_dim
from simstudy.analysis.slabs import is_large
from simstudy.core.arrays import Dataset
from simstudy.core.describe import hide
from simstudy.core.errors import InputError, RunError, unknown
from simstudy.core.settings import Part, flag
from simstudy.engine.archiving import Archive
from simstudy.engine.backends import Backend
from simstudy.engine.extending import extension
from simstudy.engine.launching import Launcher, LaunchingRunner
from simstudy.engine.plan import Plan
from simstudy.engine.progress import Progress
from simstudy.engine.runner import Runner
from simstudy.store.dataset import Layout, assemble
from simstudy.store.files import Files
from simstudy.store.folder import ANY_CHECKPOINT, MANIFEST, RESULTS, Folder, Stored
from simstudy.store.netcdf import read_dataset
from simstudy.store.provenance import changed_versions, provenance, requirements
from simstudy.store.records import DiskRecords, Records

STUDY_FILE = "study.yaml"
_told: set[str] = set()


@dataclass(frozen=True)
class Options(Part):
    """How to run. None of it changes a number."""

    out: Path | None = None
    backend: Backend = field(default_factory=Backend)
    recompute: Sequence[str] = ()
    overwrite: bool = flag(False)
    report: bool = flag(True)
    slides: bool = flag(False)
    fail_fast: bool = flag(False)
    progress: bool = flag(True)
    copy_code: bool = flag(False)
    launcher: Launcher | None = None
    command: str = ""

    @property
    def lazy(self) -> bool:
        """A caller in Python gets every replicate back; the terminal can leave them on disk."""
        return bool(self.command and self.out)


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _tell(plan: Plan, options: Options) -> None:
    for text, is_warning in plan.remarks():
        if is_warning and not options.command:
            warnings.warn(text, UserWarning, stacklevel=5)
        elif is_warning or text not in _told:
            _told.add(text)
            _say(f"{'Warning' if is_warning else 'Note'}: {text}")


def _layout(plan: Plan, options: Options) -> Layout:
    """Refuses results for which there is no room."""
    layout = plan.layout()
    if not options.lazy:
        plan.require_memory(len(layout.slots))
    if options.out and plan.precision is None:
        longest = max(slot.replicates for slot in layout.slots)
        Folder(options.out).require_room(len(layout.slots) * longest)
    return layout


def _stamped(
    layout: Layout, plan: Plan, options: Options, earlier: dict[str, Any] | None = None
) -> Layout:
    """With its provenance and its command."""
    now = provenance()
    if earlier:
        history = [*earlier.pop("earlier", []), earlier]
        others = [past for past in history if past | {"date": ""} != now | {"date": ""}]
        if earlier in others:
            changes = "; ".join(changed_versions(earlier))
            _say(f"Note: the stored replicates came from other versions ({changes}).")
        now |= {"earlier": others} if others else {}
    command = options.command or "simstudy experiment=study.yaml"
    origin = {"provenance": now, "command": hide(command, plan.secrets)}
    return replace(layout, attributes=layout.attributes | origin)


def _simulate(
    plan: Plan, layout: Layout, records: Records, folder: Folder | None, options: Options
) -> Dataset:
    _tell(plan, options)
    kind = partial(LaunchingRunner, launcher=options.launcher) if options.launcher else Runner
    runner = kind(
        dict(enumerate(plan.jobs)),
        records,
        folder,
        backend=options.backend,
        precision=plan.precision,
        fail_fast=options.fail_fast,
        progress=Progress(options.progress),
    )
    try:
        runner.run()
        if len(runner.errors) == len(plan.jobs):
            raise RunError(f"Every cell failed. The first: {next(iter(runner.errors.values()))}")
    except RunError as error:
        if folder and runner.errors:  # so that the next run tries the failed cells again
            _store_partial(folder, layout, records)
        raise RunError(hide(str(error), plan.secrets)) from None
    errors = {plan.jobs[number].index: reason for number, reason in runner.errors.items()}
    cells = [
        replace(cell, error=hide(errors.get(cell.index, ""), plan.secrets)) for cell in layout.cells
    ]
    records.messages = hide(records.messages, plan.secrets)
    if options.progress and runner.progress.spoke:
        _say(f"100%  {runner.computed:,} replicates computed")
    return assemble(replace(layout, cells=cells), records, lazy=options.lazy)


def _store_partial(folder: Folder, layout: Layout, records: Records) -> None:
    """Make the folder hold these records and no others."""
    if records.keys():
        folder.commit(assemble(layout, records, finished=False, lazy=True))
    else:
        folder.clear()


def write_claims(dataset: Dataset, out: Path) -> None:
    Files(out).write("claims.json", json.dumps(judge(dataset), indent=2) + "\n")


def is_users_study(out: Path, text: str) -> bool:
    """Whether the user has edited the folder's study.yaml into this study. It then stays."""
    from omegaconf import OmegaConf

    if not (out / STUDY_FILE).is_file() or Files(out).owns(STUDY_FILE):
        return False
    with suppress(Exception):  # a user's file can hold anything
        plain = OmegaConf.to_container(OmegaConf.load(out / STUDY_FILE))
        return plain == OmegaConf.to_container(OmegaConf.create(text))
    return False


def planned_files(plan: Plan, out: Path, options: Options) -> list[str]:
    """Every file that a run may write in `out`."""
    names = [RESULTS, MANIFEST, "claims.json", "requirements.txt", ANY_CHECKPOINT]
    names += Archive(plan, out).outdated if options.copy_code else []
    if not is_users_study(out, plan.as_yaml()):
        names.append(STUDY_FILE)
    return names + (plan.report_files() if options.report else [])


def _run_in(folder: Folder, asked: Plan, layout: Layout, options: Options) -> Dataset:
    stored = Stored({}, DiskRecords(), {}) if options.overwrite else folder.read()
    stale = [key for key, labels in stored.labels.items() if labels[0] in options.recompute]
    stored.records.drop(stale)
    plan, records, earlier = asked, stored.records, None
    if records.keys():
        # A cluster's login node is no place for many workers.
        is_local = options.backend.backend == "local" and not options.launcher
        n_jobs = options.backend.n_jobs if is_local else 1
        plan, records = extension(asked, folder, stored, n_jobs, progress=options.progress)
        layout = layout if plan is asked else _layout(plan, options)
        earlier = stored.attributes.get("provenance")
    else:
        Archive(asked, folder.path).clear()
    layout = _stamped(layout, plan, options, earlier)
    if stale or records is not stored.records or not records.keys():
        _store_partial(folder, layout, records)
        if records.keys():  # the checkpoints that they were read from have gone
            records = folder.read().records
    del stored
    folder.begin(layout)
    if not is_users_study(folder.path, asked.as_yaml()):
        folder.write(STUDY_FILE, plan.as_yaml())
    folder.write("requirements.txt", requirements())
    if options.copy_code:
        Archive(asked, folder.path).write()
    dataset = _simulate(plan, layout, records, folder, options)
    del records  # frees the records, unless the dataset reads from them
    folder.commit(dataset)
    if options.lazy and is_large(dataset["status"].size):  # it read from the checkpoints
        dataset = read_dataset(folder.results, as_written=False, lazy=True)
    write_claims(dataset, folder.path)
    if options.report:
        plan.write_report(dataset, folder.path, slides=options.slides)
    else:
        folder.drop_report()  # it would show the earlier numbers
    return dataset


class Failure(NamedTuple):
    place: dict[str, Any]  # the factors' levels, the protocol and the replicate
    cause: str


def first_failure(dataset: Dataset) -> Failure | None:
    if "failure" not in dataset:
        return None
    for index in np.argwhere(dataset["n_failed"].values > 0):
        if (codes := dataset["failure"][tuple(index)].load()).any():
            first = codes[np.argmax(codes.values != 0)]
            place = {str(d): first[d].item() for d in dataset["failure"].dims if d != "metric"}
            return Failure(place, json.loads(dataset.attrs["messages"])[str(first.item())])
    return None


def _warnings(dataset: Dataset) -> Iterator[str]:
    if failed := int((dataset["cell_status"] == "failed").sum()):
        yield f"{failed} cells failed; cell_error says why."
    if failure := first_failure(dataset):
        cell = dict(failure.place)
        replicate, protocol = cell.pop("replicate"), cell.pop(method_dim(dataset.attrs))
        yield (
            f"Some replicates failed, and n_failed counts them. The first: {failure.cause}. For "
            f"its traceback, call the study's replay({replicate}, {cell}, {protocol!r})."
        )


def run(plan: Plan, options: Options) -> Dataset:
    if options.copy_code and options.out is None:
        raise InputError("copy_code does nothing without out. Give a folder, or leave it out.")
    layout = _layout(plan, options)
    for label in options.recompute:
        if label not in layout.levels[plan.method]:
            raise unknown(f"{plan.method} to recompute", label, layout.levels[plan.method])
    if options.out is None:
        dataset = _simulate(plan, _stamped(layout, plan, options), Records(), None, options)
    else:
        folder, names = Folder(options.out), planned_files(plan, options.out, options)
        with folder.locked(names):
            dataset = _run_in(folder, plan, layout, options)
    if not options.command:  # the terminal prints a summary instead
        for text in _warnings(dataset):
            warnings.warn(text, RuntimeWarning, stacklevel=3)
    return dataset
