"""`simstudy validate`: the performance of predictions that a file already holds."""

from simstudy.cli.arguments import Arguments
from simstudy.cli.evaluate import UNRECORDED, keys_of, shown
from simstudy.core.errors import InputError
from simstudy.evaluation.validation import KEYS, Validation


def validate(arguments: Arguments) -> int:
    keys, secrets = keys_of(arguments, KEYS)
    if "data" not in keys:
        raise InputError(
            "Name the table and its columns: simstudy validate data=FILE target=COLUMN "
            "predictions=COLUMN"
        )
    validation = Validation.of(keys["data"], None, keys)
    result = validation.run(arguments.command(*UNRECORDED), secrets)
    return shown(result, validation.destination)
