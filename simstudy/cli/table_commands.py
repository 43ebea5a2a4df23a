"""The commands for a user's own data: `evaluate`, `validate`, `advise` and `plan`."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from simstudy.cli.arguments import Arguments, output_folder
from simstudy.cli.composing import composed
from simstudy.core.errors import InputError
from simstudy.engine.progress import heartbeat
from simstudy.evaluation.destination import TABLES
from simstudy.evaluation.evaluator import Evaluator
from simstudy.evaluation.recipes import given_keys
from simstudy.evaluation.report import summary
from simstudy.evaluation.validation import Validation
from simstudy.plotting.document import Block
from simstudy.plotting.pdf_process import pdf_process
from simstudy.plotting.terminal import show
from simstudy.plotting.wording import counted
from simstudy.store.folder import Folder

_UNRECORDED = ("out", "overwrite", "report", "n_jobs")
"""Keys that change no number, and so stay out of the command that a result records."""


def _keys(arguments: Arguments, others: Iterable[str]) -> dict[str, Any]:
    """The keys that were typed or are in the user's own file, and those of a `Destination`."""
    arguments.values()  # refuses sweeps
    found = composed(arguments)
    own = found.config if arguments.config_name != "config" else {}
    keys = given_keys(own | found.changes, ("data", *others))
    origin = {"command": arguments.command(*_UNRECORDED), "secrets": found.secrets}
    return keys | origin | {"out": output_folder(keys.get("out"))}


def _shown(blocks: list[Block], out: Path, *, failed: bool = False) -> int:
    """Prints the report and the names of its files, and gives the exit code."""
    written = filter(Folder(out).owns, ("results.nc", *TABLES, "methods.md", "report.html"))
    show(blocks)
    print(f"\nWrote {', '.join(written)} in {out}")
    return int(failed)


def evaluate(arguments: Arguments) -> int:
    keys = _keys(arguments, (*Evaluator.KEYS, "predict"))
    if "data" not in keys:
        raise InputError("Name the table and its target: simstudy evaluate data=FILE target=COLUMN")
    with heartbeat("Reading and checking the table"):
        evaluator = Evaluator.of(keys["data"], None, keys)
    rows, features = evaluator.table.x.shape
    task = f"Fitting to {counted(rows, 'row')} of {counted(features, 'feature')}"
    beside = pdf_process(arguments.owns_process and evaluator.cores.count > 1)
    with beside, heartbeat(task, evaluator.cores.tally):
        dataset = evaluator.run(str(keys["predict"]) if "predict" in keys else None).dataset
    return _shown(summary(dataset), keys["out"], failed=not dataset["estimate"].count())


def validate(arguments: Arguments) -> int:
    versus = arguments.only("versus")  # it names columns here, where a study's names a learner
    rest = [word for word in arguments.words if word not in versus.words]
    keys = _keys(replace(arguments, words=rest), Validation.KEYS) | versus.values()
    if "data" not in keys:
        raise InputError(
            "Name the table and its columns: simstudy validate data=FILE target=COLUMN "
            "predictions=COLUMN"
        )
    dataset = Validation.of(keys["data"], None, keys).run().dataset
    return _shown(summary(dataset), keys["out"], failed=not dataset["estimate"].count())


def advise(arguments: Arguments) -> int:
    from simstudy.advice import advisor, report

    keys = _keys(arguments, advisor.KEYS)
    adviser = advisor.Adviser.of(keys.get("data"), None, keys)
    dataset = adviser.run(lambda step: print(step, file=sys.stderr)).dataset
    return _shown(report.summary(dataset), keys["out"])


def plan(arguments: Arguments) -> int:
    from simstudy.planning import planner, report

    keys = _keys(arguments, planner.KEYS)
    dataset = planner.Planner.of(keys.get("data"), None, keys).run().dataset
    return _shown(report.summary(dataset), keys["out"])
