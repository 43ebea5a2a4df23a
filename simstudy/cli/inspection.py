"""Checking a stored result: `verify` and `replay`."""

from simstudy.cli.arguments import Arguments
from simstudy.core.errors import InputError
from simstudy.core.imports import trusting
from simstudy.engine.archiving import archived_modules
from simstudy.store.folder import open_result
from simstudy.study import verifying
from simstudy.study.study import Study

_EXIT = {"identical": 0, "different": 1, "equal to rounding": 3}


def verify(arguments: Arguments) -> int:
    values = arguments.values(("replicates", "trust", "n_jobs"), positional=True)
    verification = verifying.verify(arguments.folder("verify"), **values)
    print(verification)
    return _EXIT[verification.outcome]


def replay(arguments: Arguments) -> int:
    """An exception in the user's code is not caught, so that a debugger can stop on it."""
    cell = arguments.values(positional=True)
    if "replicate" not in cell:
        raise InputError("Say which replicate: simstudy replay DIR replicate=17.")
    replicate, protocol, trust = (
        cell.pop("replicate"),
        cell.pop("protocol", None),
        cell.pop("trust", False),
    )
    config = verifying.stored_config(open_result(arguments.folder("replay")), trust is True)
    with trusting(trust is True), archived_modules(arguments.folder("replay")):
        replayed = Study.from_config(config).replay(replicate, cell, protocol)
    for (label, metric), columns in replayed.items():
        print(f"{label} {metric}: estimate {columns['estimate']!r}, truth {columns.get('truth')!r}")
    return 0
