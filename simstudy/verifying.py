"""Checking a stored result: its files against their checksums, and its numbers by recomputing."""

import json
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.config.interpolation import as_yaml, revealed
from simstudy.core.arrays import Dataset
from simstudy.core.errors import InputError
from simstudy.core.imports import trusting
from simstudy.core.settings import Part, count, flag
from simstudy.engine.archiving import archived_modules
from simstudy.engine.recomputing import DIFFERENT, IDENTICAL, agreement, recompute
from simstudy.engine.running import STUDY_FILE, is_users_study
from simstudy.kinds import kind_of
from simstudy.store.dataset import assemble, disassemble
from simstudy.store.files import Files, user_path
from simstudy.store.folder import RESULTS, open_result
from simstudy.store.provenance import changed_versions

OUTCOMES = ("identical", "equal to rounding", "different")
_MOST_LISTED = 8


@dataclass(frozen=True)
class Verification:
    """What `verify` found.

    Attributes
    ----------
    outcome : {"identical", "equal to rounding", "different"}
        The worst agreement of any number. A changed or missing file makes it "different".
    replicates : int
        How many were recomputed.
    details : tuple of str
        The files and variables that differ, and the versions that have changed.
    """

    outcome: str
    replicates: int
    details: tuple[str, ...]

    def __str__(self) -> str:
        head = f"{self.outcome}: recomputed {self.replicates:,} replicates"
        return "\n".join([head, *(f"  {line}" for line in self.details)])


@dataclass(frozen=True)
class _Request(Part):
    replicates: int | None = count(None)
    trust: bool = flag(False)


def stored_config(dataset: Dataset, trust: bool) -> dict[str, Any]:
    """With `trust`, its secrets are filled in from the environment."""
    if "key" not in dataset:
        raise InputError("This is not the result of a study. Run its command again to check it.")
    config = json.loads(dataset.attrs["config"])
    return revealed(config) if trust else config


def verify(
    out: str | os.PathLike[str],
    replicates: int | None = None,
    *,
    trust: bool = False,
    n_jobs: int | None = None,
) -> Verification:
    """Check that a study's files are as it wrote them, and that its numbers can be recomputed.

    Parameters
    ----------
    out : str or path-like
        The study's folder, or its ``results.nc``.
    replicates : int, optional
        Recompute only so many replicates of each series, from the first. By default, all.
    trust : bool, default False
        Import the code outside this package that the result names: from where Python finds it,
        or else from the copies in the folder. Without it, such a result is refused.
    n_jobs : int, optional
        Worker processes. By default, one for each core.

    Returns
    -------
    Verification
        The outcome, and what differs.
    """
    request, path = _Request(replicates, trust), user_path(out)
    files = Files(path.parent if path.is_file() else path)
    changes = {k: v for k, v in files.changes().items() if not path.is_file() or k == path.name}
    try:
        dataset = open_result(path, as_written=False)
        if STUDY_FILE in changes and is_users_study(
            path, as_yaml(json.loads(dataset.attrs["config"]))
        ):
            del changes[STUDY_FILE]  # the user edited it, and then ran it
        with archived_modules(path):
            numbers = _recomputed(dataset, request, n_jobs)
    except Exception:
        if RESULTS not in changes:  # a damaged file can fail in any way
            raise
        numbers = Verification(OUTCOMES[DIFFERENT], 0, ())
    details = [
        f"{name} {'is missing' if change == 'missing' else 'has changed since it was written'}"
        for name, change in sorted(changes.items(), key=lambda item: ("/" in item[0], item[0]))
    ]
    if not files.written():
        details.append(f"no file was checked, since {files.ledger.path.name} is missing")
    outcome = OUTCOMES[DIFFERENT] if changes else numbers.outcome
    return Verification(outcome, numbers.replicates, (*details, *numbers.details))


def _recomputed(dataset: Dataset, request: _Request, n_jobs: int | None) -> Verification:
    with trusting(request.trust):
        config = stored_config(dataset, request.trust)
        plan = kind_of(config).from_config(config).plan()
        layout = plan.layout()
    if [len(levels) for levels in layout.levels.values()] != list(dataset["key"].shape):
        details = ["the configuration does not describe this dataset"]
        return Verification(OUTCOMES[DIFFERENT], 0, tuple(details))
    # Series are matched by their place: a key changes with the user's code, or with an upgrade.
    keys = np.full(dataset["key"].shape, "", object)
    for slot in layout.slots:
        keys[slot.index] = slot.key
    stored = disassemble(dataset, keys)
    check = recompute(plan.jobs, stored, lambda *_: request.replicates, n_jobs)
    grades = {(f"{column} of {label}", grade) for (_, label, column), grade in check.worst.items()}
    grades |= {
        (f"the cell {check.jobs[i].label}, which now fails", DIFFERENT) for i in check.errors
    }
    # The summaries must follow from the stored replicates too.
    for name, variable in assemble(layout, stored, lazy=True).data_vars.items():
        if name in dataset and "replicate" not in variable.dims and variable.dtype.kind in "fi":
            values = dataset[name].values
            grades.add((str(name), agreement(values, variable.values, values)))
    worst = max(grade for _, grade in grades)
    details = sorted(f"{what}: {OUTCOMES[worst]}" for what, g in grades if g == worst != IDENTICAL)
    if (more := len(details) - _MOST_LISTED) > 0:
        details[_MOST_LISTED:] = [f"and {more} more"]
    if worst != IDENTICAL:
        details += plan.differences(json.loads(dataset.attrs["config"])).values()
    details += changed_versions(json.loads(dataset.attrs["provenance"]))
    return Verification(OUTCOMES[worst], check.computed, tuple(details))
