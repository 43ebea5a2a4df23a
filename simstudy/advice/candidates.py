"""The protocols that `advise` compares."""

from dataclasses import fields, replace
from typing import Any

from simstudy.assessment.setup import Setup
from simstudy.config.catalogue import Catalogue
from simstudy.core.errors import InputError
from simstudy.core.settings import Part
from simstudy.data.sample import Problem
from simstudy.evaluation.cautions import optimism
from simstudy.evaluation.defaults import suitable_protocol
from simstudy.protocols import (
    BBC,
    BlockedKFold,
    Bootstrap632Plus,
    FiveByTwo,
    Forward,
    Holdout,
    KFold,
    LastBlock,
    LeaveOneOut,
    Nested,
    OptimismBootstrap,
    OutOfBag,
    Protocol,
    Resubstitution,
    Triple,
    Tuned,
    TunedHoldout,
)
from simstudy.tables import Table

DEFAULT = "default"
"""The label of the protocol that `evaluate` would choose."""


def _dealing(problem: Problem) -> dict[str, Any]:
    grouped = bool(problem.groups)
    return {"grouped": grouped, "stratified": bool(problem.target.strata) and not grouped}


def _plain(problem: Problem) -> dict[str, Protocol]:
    dealt = _dealing(problem)
    found: dict[str, Protocol] = {
        "resubstitution": Resubstitution(),
        "holdout": Holdout(**dealt),
        "5_fold": KFold(k=5, **dealt),
        "10_fold": KFold(**dealt),
        "repeated_10_fold": KFold(repeats=5, **dealt),
    }
    if problem.groups:
        return found | {"ungrouped_10_fold": KFold()}
    if problem.classes != 2 and not problem.target.horizon:  # it gives no AUC or concordance
        found["loo"] = LeaveOneOut()
    return found | {
        "oob": OutOfBag(),
        "bootstrap632plus": Bootstrap632Plus(resamples=50),
        "optimism_bootstrap": OptimismBootstrap(resamples=50),
    }


def _tuning(problem: Problem) -> dict[str, Protocol]:
    dealt = _dealing(problem)
    return {
        "winners_own_score": KFold(k=5, **dealt),
        "triple": Triple(test_fraction=0.2, validation_fraction=0.2, **dealt),
        "tuned_holdout": TunedHoldout(refit=True, **dealt),
        "bbc": BBC(resamples=50, **dealt),
        "nested": Nested(**dealt),
        "repeated_nested": Nested(repeats=3, **dealt),
    }


def _comparing(problem: Problem, *, tuned: bool) -> dict[str, Protocol]:
    """Those with a test that keeps its level."""
    dealt = _dealing(problem)
    if tuned:
        return {"tuned_holdout": TunedHoldout(refit=True, **dealt), "nested": Nested(**dealt)}
    return {"holdout": Holdout(**dealt), "five_by_two": FiveByTwo(**dealt)}


def _placed(table: Table, problem: Problem, *, tuned: bool) -> dict[str, Protocol]:
    found: dict[str, Protocol] = {"random_10_fold": KFold()}
    if problem.times:
        found |= {
            "blocked_5_fold": BlockedKFold(),
            "last_block": LastBlock(),
            "forward_10": Forward(10),
            "forward_last_half": Forward(5, horizon=max(problem.times // 10, 1)),
        }
    else:
        found["spatial_10_fold"] = suitable_protocol(table, tuned=False).updated({"k": 10})
    return {label: Tuned(outer=one) if tuned else one for label, one in found.items()}


def usual_candidates(
    table: Table, problem: Problem, *, tuned: bool, paired: bool = False
) -> dict[str, Protocol]:
    """The usual mistakes are among them, so that the advice can say what they would cost."""
    default = suitable_protocol(table, tuned=tuned).resolved(calibrated=True)
    if problem.times or problem.coordinates:
        others = _placed(table, problem, tuned=tuned)
    else:
        others = _tuning(problem) if tuned else _plain(problem)
        others = _comparing(problem, tuned=tuned) if paired else others
    others = {label: one.resolved(calibrated=True) for label, one in others.items()}
    return {label: one for label, one in others.items() if one != default} | {DEFAULT: default}


def is_mistake(label: str, setup: Setup) -> bool:
    """Whether the protocol is optimistic by design, for either learner."""
    return any(any(optimism(label, replace(setup, grid=grid))) for grid in setup.grids)


def allows(setup: Setup) -> bool:
    try:
        setup.check()
    except InputError:
        return False
    return True


def runnable(setup: Setup) -> dict[str, Protocol]:
    """Those that the learner and so few rows allow; if none, the default, to be refused."""
    protocols = setup.protocols.items()
    kept = {k: one for k, one in protocols if allows(replace(setup, protocols={k: one}))}
    return kept or {DEFAULT: setup.protocols[DEFAULT]}


def _keys(part: Part, key: str, prefix: str) -> list[str] | None:
    if part.name not in Catalogue().options("protocol"):
        return None
    words = [f"{key}={part.name}"]
    for spec in fields(part):
        value, name = getattr(part, spec.name), f"{prefix}.{spec.name}"
        if value == spec.default:
            continue
        if not isinstance(value, Part):
            words.append(f"{name}={'null' if value is None else str(value).lower()}")
        elif (inner := _keys(value, name, name)) is None:
            return None
        else:
            words += inner
    return words


def as_keys(protocol: Protocol) -> str:
    """What to type for this protocol; nothing, if it has no name."""
    return " ".join(_keys(protocol, "protocol", f"protocol.{protocol.name}") or [])
