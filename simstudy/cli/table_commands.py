"""The commands for a user's own data: `evaluate`, `validate`, `advise` and `plan`."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from simstudy.cli.arguments import Arguments, output_folder
from simstudy.cli.composing import composed
from simstudy.core.errors import InputError
from simstudy.engine.progress import heartbeat
from simstudy.evaluation.destination import TABLES, Destination
from simstudy.evaluation.evaluator import KEYS, Evaluator
from simstudy.evaluation.recipes import given_keys
from simstudy.evaluation.report import evaluation_blocks
from simstudy.evaluation.result import Evaluation
from simstudy.plotting.pdf_process import pdf_process
from simstudy.plotting.terminal import show
from simstudy.plotting.wording import counted
from simstudy.store.folder import Folder

_UNRECORDED = ("out", "overwrite", "report", "n_jobs")
"""Keys that change no number, and so stay out of the command that a result records."""


def _keys(arguments: Arguments, others: Iterable[str]) -> tuple[dict[str, Any], dict[str, str]]:
    """The keys that were typed or are in the user's own file, and the secrets among them."""
    arguments.values()  # refuses sweeps
    found = composed(arguments)
    own = found.config if arguments.config_name != "config" else {}
    keys = given_keys(own | found.changes, ("data", *others))
    return keys | {"out": output_folder(keys.get("out"))}, found.secrets


def _shown(result: Evaluation, destination: Destination) -> int:
    """Prints the report and the names of its files. The exit code is 1 if there is no estimate."""
    assert destination.out is not None
    written = filter(Folder(destination.out).owns, ("results.nc", *TABLES, "report.html"))
    show(evaluation_blocks(result.dataset))
    print(f"\nWrote {', '.join(written)} in {destination.out}")
    return int(result.dataset["estimate"].isnull().all())


def evaluate(arguments: Arguments) -> int:
    keys, secrets = _keys(arguments, (*KEYS, "predict"))
    if "data" not in keys:
        raise InputError("Name the table and its target: simstudy evaluate data=FILE target=COLUMN")
    with heartbeat("Reading and checking the table"):
        evaluator = Evaluator.of(keys["data"], None, keys)
    predict = str(keys["predict"]) if "predict" in keys else None
    rows, features = evaluator.table.x.shape
    task = f"Fitting to {counted(rows, 'row')} of {counted(features, 'feature')}"
    beside = pdf_process(arguments.owns_process and evaluator.cores.count > 1)
    with beside, heartbeat(task, evaluator.cores.tally):
        result = evaluator.run(arguments.command(*_UNRECORDED), secrets, predict)
    return _shown(result, evaluator.destination)


def validate(arguments: Arguments) -> int:
    from simstudy.evaluation.validation import KEYS, Validation

    versus = arguments.only("versus")  # it names columns here, where a study's names a learner
    rest = [word for word in arguments.words if word not in versus.words]
    keys, secrets = _keys(replace(arguments, words=rest), KEYS)
    keys |= versus.values()
    if "data" not in keys:
        raise InputError(
            "Name the table and its columns: simstudy validate data=FILE target=COLUMN "
            "predictions=COLUMN"
        )
    validation = Validation.of(keys["data"], None, keys)
    return _shown(validation.run(arguments.command(*_UNRECORDED), secrets), validation.destination)


def advise(arguments: Arguments) -> int:
    from simstudy.advice.advisor import KEYS, REFUSED_KEYS, Adviser
    from simstudy.advice.report import advice_blocks

    keys, secrets = _keys(arguments, KEYS + REFUSED_KEYS)
    adviser, command = Adviser.of(keys.get("data"), None, keys), arguments.command(*_UNRECORDED)
    advice = adviser.run(command, secrets, lambda step: print(step, file=sys.stderr))
    show(advice_blocks(advice.dataset))
    written = "report.html" if adviser.destination.report else "results.nc"
    print(f"\nWrote {keys['out'] / written}")
    return 0


def plan(arguments: Arguments) -> int:
    from simstudy.planning.planner import KEYS, Planner
    from simstudy.planning.report import plan_blocks

    keys, secrets = _keys(arguments, KEYS)
    planner = Planner.of(keys.get("data"), None, keys)
    show(plan_blocks(planner.run(arguments.command(*_UNRECORDED), secrets).dataset))
    written = "report.html, the figure, a paragraph for a protocol (methods.md) and "
    print(f"\nWrote {written * planner.destination.report}results.nc in {keys['out']}")
    return 0
