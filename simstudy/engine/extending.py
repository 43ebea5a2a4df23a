"""Whether a run may add to the study that a folder holds.

Settings, source files and data must be the stored ones, as far as their digests can tell. What no
digest sees, such as a notebook's variables or an upgrade, shows when stored replicates are
computed again: today's code must give the stored numbers.
"""

import sys
from typing import Any

import numpy as np

from simstudy.core.describe import DIGESTS, flatten, hide, specs_in
from simstudy.core.errors import InputError
from simstudy.core.imports import is_built_in
from simstudy.engine.plan import Plan
from simstudy.engine.recomputing import DIFFERENT, recompute
from simstudy.engine.schedule import Job, missing
from simstudy.store.dataset import as_text
from simstudy.store.folder import Folder, Stored
from simstudy.store.provenance import changed_versions
from simstudy.store.records import Checkpoint, DiskRecords, Records

_FEWEST_CHECKED = 3


def _keys_by_place(plan: Plan, folder: Folder, config: dict[str, Any]) -> dict[str, str]:
    """For each stored key, today's key of the series with the same levels, protocol and metric."""
    layout, stored, values = plan.layout(), folder.dataset(lazy=True)["key"], flatten(config)
    labels = [list(map(as_text, levels)) for levels in layout.levels.values()]
    today = {
        tuple(own[i] for own, i in zip(labels, slot.index, strict=True)): slot.key
        for slot in layout.slots
    }
    found = {}
    coordinates = {dim: stored[dim].values.tolist() for dim in stored.dims}
    for index, key in np.ndenumerate(stored.values):
        # A key that is swept only now had the value that the stored configuration gives it.
        at = values | {dim: coordinates[dim][i] for dim, i in zip(stored.dims, index, strict=True)}
        if (place := tuple(as_text(at.get(dim)) for dim in layout.levels)) in today:
            found[str(key)] = today[place]
    return found if set(stored.dims) <= layout.levels.keys() else {}


def _renamed(records: Records, keys: dict[str, str]) -> Records:
    renamed = DiskRecords(messages=records.messages)
    for old in sorted(records.keys()):

        def read(_key: str, old: str = old) -> Any:
            return records.first(old, records.length(old))

        renamed.add(Checkpoint(0, {keys.get(old, old): read(old)}, reread=read))
    return renamed


def _refusal(folder: Folder, reasons: list[str], protocols: set[str]) -> InputError:
    """`protocols` are those whose stored numbers cannot stay, if all others can."""
    alone = f"Add recompute=[{','.join(sorted(protocols))}] to replace those numbers alone, choose"
    return InputError(
        f"{folder.path} holds another study: {'; '.join(reasons[:5])}. Nothing was changed. "
        f"{alone if protocols else 'Choose'} another out, or add overwrite=true to replace all."
    )


def extension(
    asked: Plan, folder: Folder, stored: Stored, n_jobs: int | None, *, progress: bool
) -> tuple[Plan, Records]:
    """The plan that covers both studies, and the stored replicates under that plan's keys.

    Raises InputError, and changes nothing, if the two are different studies.
    """
    records, config = stored.records, stored.attributes.get("config")
    plan = asked.covering(stored) if config else asked  # without a manifest, keys alone tell
    wanted, labels = plan.describe(), stored.labels
    kept = {labels[key][0] for key in records.keys() & labels.keys()}
    methods = f"{plan.method}."
    changes = {
        key: text
        for key, text in (plan.differences(config) if config else {}).items()
        if not key.startswith(methods) or key.startswith(tuple(f"{methods}{p}." for p in kept))
    }
    upgrades = changed_versions(stored.attributes["provenance"]) if config else []
    suspect: set[str] = set()
    if outdated := records.keys() - plan.replicates.keys():
        # An upgrade may change defaults and digests, so after one the numbers alone decide.
        comparable = config and (upgrades or all(key.endswith(DIGESTS) for key in changes))
        today = _keys_by_place(plan, folder, config) if config and comparable else {}
        if outdated - today.keys():
            own = {labels[key][0] for key in outdated & labels.keys()}
            reasons = list(changes.values()) or ["its checkpoints are of other settings"]
            raise _refusal(folder, reasons, own if own < kept else set())
        records = _renamed(records, {key: today[key] for key in outdated})
        if any(not key.endswith(".interval") for key in changes):  # that shows in any replicate
            suspect = {today[key] for key in outdated}
    if any(records.length(key) > most for key, most in plan.replicates.items()):
        raise InputError(
            f"{folder.path} holds more replicates than these factors ask for. Ask for at least as "
            "many, choose another out, or add overwrite=true."
        )
    jobs = plan.jobs
    if not upgrades and all(is_built_in(spec.target) for spec in specs_in(wanted)):
        tasks = missing(dict(enumerate(jobs)), records, plan.precision)
        growing = {task.job for task in tasks}
        jobs = [job for i, job in enumerate(jobs) if i in growing or suspect & {*job.all_keys()}]

    def most(job: Job, protocol: str, key: str) -> int | None:
        """A change of code or data may show in any replicate. A chunk costs no more than one."""
        return None if key in suspect else max(job.cell.chunk_size(protocol), _FEWEST_CHECKED)

    if suspect and progress:
        print(f"Note: {'; '.join(changes.values())}. Recomputing, to compare.", file=sys.stderr)
    check = recompute(jobs, records, most, n_jobs, progress=progress, exhaustive=False)
    if check.errors:
        wrong = [where for where, grade in check.worst.items() if grade == DIFFERENT]
        own = {protocol for _, protocol, _ in wrong}
        if wrong:
            cell, protocol, column = wrong[0]
            found = f"recomputing gives another {column} of {protocol}" + f" at {cell}" * bool(cell)
        else:
            found = f"its stored replicates now fail ({next(iter(check.errors.values()))})"
        causes = [*changes.values(), *upgrades] or [
            "your code, or what it reads, has changed, or it draws unseeded random numbers"
        ]
        reasons = hide([found, *causes], plan.secrets)
        raise _refusal(folder, reasons, own if own < kept else set())
    return plan, records
