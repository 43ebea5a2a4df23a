"""Checking a stored result: `verify` and `replay`."""

from simstudy import verifying
from simstudy.cli.arguments import Arguments
from simstudy.core.errors import InputError
from simstudy.core.imports import trusting
from simstudy.engine.archiving import archived_modules
from simstudy.kinds import kind_of
from simstudy.store.folder import open_result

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
    replicate, trust = cell.pop("replicate"), cell.pop("trust", False) is True
    config = verifying.stored_config(open_result(arguments.folder("replay")), trust)
    with trusting(trust), archived_modules(arguments.folder("replay")):
        study = kind_of(config).from_config(config)
        method = cell.pop(study.schema.axes[0], None)
        replayed = study.replay(replicate, cell, method)
    for labels, columns in replayed.items():
        name = labels if isinstance(labels, str) else " ".join(labels)
        print(f"{name}: estimate {columns['estimate']!r}, truth {columns.get('truth')!r}")
    return 0
