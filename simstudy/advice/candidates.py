"""The protocols that `advise` compares."""

from dataclasses import fields, replace
from typing import Any

from simstudy import protocols
from simstudy.advice.simulating import passes
from simstudy.assessment.setup import Setup
from simstudy.config.catalogue import Catalogue
from simstudy.core.settings import Part
from simstudy.data.sample import Problem
from simstudy.evaluation.cautions import optimism
from simstudy.evaluation.defaults import suitable_protocol
from simstudy.protocols import KFold, Protocol
from simstudy.tables import Table

DEFAULT = "default"
"""The label of the protocol that `evaluate` would choose."""


def _unordered(problem: Problem, *, tuned: bool, paired: bool) -> dict[str, Protocol]:
    """For rows without times or places. If `paired`, those with a test that keeps its level."""
    grouped = bool(problem.groups)
    split: dict[str, Any] = {"grouped": grouped}
    split["stratified"] = bool(problem.target.strata) and not grouped
    if tuned:
        tuning: dict[str, Protocol] = {
            "winners_own_score": KFold(k=5, **split),
            "triple": protocols.Triple(test_fraction=0.2, validation_fraction=0.2, **split),
            "tuned_holdout": protocols.TunedHoldout(refit=True, **split),
            "bbc": protocols.BBC(resamples=50, **split),
            "nested": protocols.Nested(**split),
            "repeated_nested": protocols.Nested(repeats=3, **split),
        }
        return {label: tuning[label] for label in ("tuned_holdout", "nested")} if paired else tuning
    if paired:
        return {"holdout": protocols.Holdout(**split), "five_by_two": protocols.FiveByTwo(**split)}
    found: dict[str, Protocol] = {
        "resubstitution": protocols.Resubstitution(),
        "holdout": protocols.Holdout(**split),
        "5_fold": KFold(k=5, **split),
        "10_fold": KFold(**split),
        "repeated_10_fold": KFold(repeats=5, **split),
    }
    if grouped:
        return found | {"ungrouped_10_fold": KFold()}
    if problem.classes != 2 and not problem.target.horizon:  # it gives no AUC or concordance
        found["loo"] = protocols.LeaveOneOut()
    return found | {
        "oob": protocols.OutOfBag(),
        "bootstrap632plus": protocols.Bootstrap632Plus(resamples=50),
        "optimism_bootstrap": protocols.OptimismBootstrap(resamples=50),
    }


def _in_time_or_space(table: Table, problem: Problem, *, tuned: bool) -> dict[str, Protocol]:
    found: dict[str, Protocol] = {"random_10_fold": KFold()}
    if problem.times:
        found |= {
            "blocked_5_fold": protocols.BlockedKFold(),
            "last_block": protocols.LastBlock(),
            "forward_10": protocols.Forward(10),
            "forward_last_half": protocols.Forward(5, horizon=max(problem.times // 10, 1)),
        }
    else:
        found["spatial_10_fold"] = suitable_protocol(table, tuned=False).updated({"k": 10})
    return {label: protocols.Tuned(outer=one) if tuned else one for label, one in found.items()}


def usual_candidates(
    table: Table, problem: Problem, *, tuned: bool, paired: bool
) -> dict[str, Protocol]:
    """The usual mistakes are among them, so that the advice can say what they would cost."""
    default = suitable_protocol(table, tuned=tuned).resolved(calibrated=True)
    if problem.times or problem.coordinates:
        others = _in_time_or_space(table, problem, tuned=tuned)
    else:
        others = _unordered(problem, tuned=tuned, paired=paired)
    others = {label: one.resolved(calibrated=True) for label, one in others.items()}
    return {label: one for label, one in others.items() if one != default} | {DEFAULT: default}


def is_mistake(label: str, setup: Setup) -> bool:
    """Whether the protocol is optimistic by design, for either learner."""
    return any(any(optimism(label, replace(setup, grid=grid))) for grid in setup.grids)


def runnable(setup: Setup) -> dict[str, Protocol]:
    """Those that the learner and so few rows allow; if none, the default, to be refused."""
    offered = setup.protocols.items()
    kept = {k: one for k, one in offered if passes(replace(setup, protocols={k: one}).check)}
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
