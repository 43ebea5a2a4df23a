"""`simstudy plan`: how many rows a model needs."""

from simstudy.cli.arguments import Arguments
from simstudy.cli.evaluate import UNRECORDED, keys_of
from simstudy.planning.planner import KEYS, Planner
from simstudy.planning.report import plan_blocks
from simstudy.plotting.terminal import show


def plan(arguments: Arguments) -> int:
    keys, secrets = keys_of(arguments, KEYS)
    planner = Planner.of(keys.get("data"), None, keys)
    result = planner.run(arguments.command(*UNRECORDED), secrets)
    show(plan_blocks(result.dataset))
    written = "report.html, the figure, a paragraph for a protocol (methods.md) and "
    print(f"\nWrote {written * planner.destination.report}results.nc in {keys['out']}")
    return 0
