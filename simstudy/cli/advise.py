"""`simstudy advise`: which protocol to use, from a file or from a description."""

import sys

from simstudy.advice.advisor import KEYS, REFUSED_KEYS, Adviser
from simstudy.advice.report import advice_blocks
from simstudy.cli.arguments import Arguments
from simstudy.cli.evaluate import UNRECORDED, keys_of
from simstudy.plotting.terminal import show


def advise(arguments: Arguments) -> int:
    keys, secrets = keys_of(arguments, KEYS + REFUSED_KEYS)
    adviser = Adviser.of(keys.get("data"), None, keys)
    advice = adviser.run(
        arguments.command(*UNRECORDED), secrets, lambda step: print(step, file=sys.stderr)
    )
    written = keys["out"] / ("report.html" if adviser.destination.report else "results.nc")
    show(advice_blocks(advice.dataset))
    print(f"\nWrote {written}")
    return 0
