"""`simstudy validate`: the performance of predictions that a file already holds."""

from dataclasses import replace

from simstudy.cli.arguments import Arguments
from simstudy.cli.evaluate import UNRECORDED, keys_of, shown
from simstudy.core.errors import InputError
from simstudy.evaluation.validation import KEYS, Validation


def validate(arguments: Arguments) -> int:
    versus = arguments.only("versus")  # it names columns here, where a study's names a learner
    rest = [word for word in arguments.words if word not in versus.words]
    keys, secrets = keys_of(replace(arguments, words=rest), KEYS)
    keys |= versus.values()
    if "data" not in keys:
        raise InputError(
            "Name the table and its columns: simstudy validate data=FILE target=COLUMN "
            "predictions=COLUMN"
        )
    validation = Validation.of(keys["data"], None, keys)
    result = validation.run(arguments.command(*UNRECORDED), secrets)
    return shown(result, validation.destination)
