"""How wrong is my estimate of a model's performance?"""

from importlib import import_module

# Not from typing: under `python -m`, a new import here would look in the current folder first.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from simstudy import distributions, learners, metrics, protocols, report
    from simstudy.advice.advisor import advise
    from simstudy.analysis.claims import judge
    from simstudy.analysis.results import compare, summarise
    from simstudy.core.errors import InputError, RunError
    from simstudy.evaluation.api import evaluate, validate
    from simstudy.planning.planner import plan
    from simstudy.simulation.simulation import Simulation
    from simstudy.store.folder import load
    from simstudy.study.study import Study
    from simstudy.verifying import verify

__all__ = [
    "InputError",
    "RunError",
    "Simulation",
    "Study",
    "advise",
    "compare",
    "distributions",
    "evaluate",
    "judge",
    "learners",
    "load",
    "metrics",
    "plan",
    "protocols",
    "report",
    "summarise",
    "validate",
    "verify",
]

# Names are imported when first used, so that `simstudy --help` need not wait for NumPy.
_HOMES = {
    "InputError": "core.errors",
    "RunError": "core.errors",
    "Simulation": "simulation.simulation",
    "Study": "study.study",
    "advise": "advice.advisor",
    "compare": "analysis.results",
    "evaluate": "evaluation.api",
    "judge": "analysis.claims",
    "load": "store.folder",
    "plan": "planning.planner",
    "summarise": "analysis.results",
    "validate": "evaluation.api",
    "verify": "verifying",
}


def __getattr__(name: str) -> "Any":
    if name == "__version__":
        return import_module("importlib.metadata").version("simstudy")
    if name in _HOMES:
        return getattr(import_module(f"simstudy.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"simstudy.{name}")
    raise AttributeError(f"module 'simstudy' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
