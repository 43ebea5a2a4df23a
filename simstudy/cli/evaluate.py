"""`simstudy evaluate`: a model and an honest estimate, from a file."""

from collections.abc import Iterable
from typing import Any

from simstudy.cli.arguments import Arguments, output_folder
from simstudy.cli.composing import composed
from simstudy.core.errors import InputError
from simstudy.engine.progress import heartbeat
from simstudy.evaluation.evaluator import KEYS, Evaluator
from simstudy.evaluation.recipes import given_keys
from simstudy.evaluation.report import evaluation_blocks
from simstudy.plotting.terminal import show

UNRECORDED = ("out", "overwrite", "report", "n_jobs")
"""Keys that change no number, and so stay out of the command that a result records."""


def keys_of(arguments: Arguments, others: Iterable[str]) -> tuple[dict[str, Any], dict[str, str]]:
    """The keys that were typed or are in the user's own file, and the secrets among them."""
    arguments.values()  # refuses sweeps
    found = composed(arguments)
    own = found.config if arguments.config_name != "config" else {}
    keys = given_keys(own | found.changes, ("data", *others))
    return keys | {"out": output_folder(keys.get("out"))}, found.secrets


def evaluate(arguments: Arguments) -> int:
    keys, secrets = keys_of(arguments, (*KEYS, "predict"))
    if "data" not in keys:
        raise InputError("Name the table and its target: simstudy evaluate data=FILE target=COLUMN")
    with heartbeat("Reading and checking the table"):
        evaluator = Evaluator.of(keys["data"], None, keys)
    predict = str(keys["predict"]) if "predict" in keys else None
    rows, features = evaluator.table.x.shape
    with heartbeat(f"Fitting to {rows:,} rows of {features:,} features", evaluator.cores.tally):
        result = evaluator.run(arguments.command(*UNRECORDED), secrets, predict)
    written = ["results.nc", *["predictions.csv"] * ("predicted" in result.dataset)]
    written += ["new_predictions.csv"] * bool(predict) + [
        "report.html"
    ] * evaluator.destination.report
    show(evaluation_blocks(result.dataset))
    print(f"\nWrote {', '.join(written)} in {keys['out']}")
    return int(result.dataset["estimate"].isnull().all())
