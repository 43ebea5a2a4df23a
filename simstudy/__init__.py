"""How wrong is my estimate of a model's performance?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simstudy import distributions, learners, metrics, protocols, report
    from simstudy.analysis.claims import judge
    from simstudy.analysis.results import compare, summarise
    from simstudy.api.adviser.advising import advise
    from simstudy.api.evaluator.evaluating import evaluate
    from simstudy.api.study import Study
    from simstudy.api.verifying import verify
    from simstudy.core.errors import InputError, RunError
    from simstudy.store.folder import load

__all__ = [
    "InputError",
    "RunError",
    "Study",
    "advise",
    "compare",
    "distributions",
    "evaluate",
    "judge",
    "learners",
    "load",
    "metrics",
    "protocols",
    "report",
    "summarise",
    "verify",
]

# Names are imported when first used, so that `simstudy --help` need not wait for NumPy.
_HOMES = {
    "InputError": "core.errors",
    "RunError": "core.errors",
    "Study": "api.study",
    "advise": "api.adviser.advising",
    "compare": "analysis.results",
    "evaluate": "api.evaluator.evaluating",
    "judge": "analysis.claims",
    "load": "store.folder",
    "summarise": "analysis.results",
    "verify": "api.verifying",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("simstudy")
    if name in _HOMES:
        return getattr(import_module(f"simstudy.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"simstudy.{name}")
    raise AttributeError(f"module 'simstudy' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
