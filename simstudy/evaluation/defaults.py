"""The protocol and the metrics that suit a table, and the question that a protocol answers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from simstudy.assessment.setup import Setup
from simstudy.config.build import as_part
from simstudy.config.cells import parts
from simstudy.data.sample import Problem
from simstudy.evaluation.recipes import Recipe, completed_setup, problem_of, settled
from simstudy.metrics import Metric
from simstudy.protocols import Forward, KFold, Nested, Protocol, Tuned
from simstudy.protocols.procedure import Procedure
from simstudy.protocols.spatial import spatial_folds_for
from simstudy.tables import Table
from simstudy.targets import Target

_LARGE_N = 20_000
_FOLDS = 5
_MOST_SITES = 20
_GROUPS_OF_A_COMMON_CLASS = 25


def suitable_protocol(
    table: Table, *, tuned: bool, quick: bool = False, sites: bool = False
) -> Protocol:
    """Forward in time if the rows have times, apart in space if they have places, else k-fold.

    If `quick`, there are at most five splits. If the groups are a few `sites`, each is a fold.
    """
    problem = problem_of(table)
    if problem.times:
        return _in_time(problem.times, tuned=tuned)
    if table.places is not None:
        folds = spatial_folds_for(table.places, table.groups)
        return Tuned(outer=folds, k=max(folds.k - 2, 2)) if tuned else folds
    usual = _folds(table, problem, tuned=tuned, quick=quick)
    if sites and 3 <= problem.groups <= _MOST_SITES:
        return usual.updated({"k": problem.groups, "stratified": False})
    return usual


def _in_time(times: int, *, tuned: bool) -> Protocol:
    def first_training_times(k: int) -> int:
        return times - k * (times // (k + 1))

    needed = 3 if tuned else 1
    possible = range(1, min(_FOLDS, times - 1) + 1)
    k = max((k for k in possible if first_training_times(k) >= needed), default=1)
    if not tuned:
        return Forward(k)
    inner = first_training_times(k) - 2
    if inner >= _FOLDS:
        return Tuned(outer=Forward(k))
    return Tuned(outer=Forward(k), inner=Forward(max(inner, 1)))


def _folds(table: Table, problem: Problem, *, tuned: bool, quick: bool) -> Protocol:
    """A second repeat shows the interval how stable the fits are; more barely help."""
    most, stratified = problem.groups or problem.n // 2, bool(problem.target.strata)
    strata = table.kind.stratum(table.y)
    if stratified and table.groups is None:  # so that each fold has every class
        most = min(most, max(int(np.bincount(strata).min()), 3))
    elif stratified and table.groups is not None:
        # Groups dealt at random leave a fold without a class that few of them have.
        classes = np.unique(np.column_stack([table.groups, strata]), axis=0)[:, 1]
        stratified = bool(np.bincount(classes.astype(int)).min() < _GROUPS_OF_A_COMMON_CLASS)
    settings: dict[str, Any] = {
        "k": max(min(_FOLDS if tuned or quick or problem.groups else 10, most), 3 if tuned else 2),
        "repeats": 1 if quick or problem.groups or problem.n > _LARGE_N else 2,
        "interval": "calibrated",
        "grouped": bool(problem.groups),
        "stratified": stratified,
    }
    return Nested(**settings) if tuned else KFold(**settings)


def usual_metrics(target: Target, *, calibration: bool = False) -> dict[str, Metric]:
    """The target's own, and for a validation also those of the `calibration` of its risks."""
    names = target.metrics
    if calibration and target.strata == 2:
        in_the_large = "observed_expected" if target.horizon else "calibration_intercept"
        names += (in_the_large, "calibration_slope")
    return {name: as_part("metric", name).for_target(target) for name in names}


def usual_setup(
    table: Table, keys: Mapping[str, Any], recipes: Sequence[Recipe], *, sites: bool
) -> Setup:
    """Of the first recipe, with defaults that also suit the others, which are its rivals'."""
    problem, tuned = problem_of(table), any(len(recipe.grid) > 1 for recipe in recipes)
    usual = suitable_protocol(table, tuned=tuned, sites=sites)
    protocols = parts("protocol", settled({"protocol": {usual.label: usual}}, keys)["protocol"])
    procedures = [protocol.procedure for protocol in protocols.values()]
    metrics = usual_metrics(table.kind, calibration="external" in keys)
    for recipe in recipes:
        metrics = recipe.measurable(metrics.values())
    if any(one.estimator.is_opaque for one in procedures):  # it returns one figure
        metrics = dict([next(iter(metrics.items()))])
    elif all(one.workload(problem).leaves_one_out for one in procedures):
        pools = any(one.estimator.aggregate == "pooled" for one in procedures)
        metrics = {label: metric for label, metric in metrics.items() if pools or not metric.ranks}
    config = recipes[0].config | {"protocol": protocols} | settled({"metric": metrics}, keys)
    return completed_setup(config, problem, own_metrics="metric" in keys)


def population(procedure: Procedure, problem: Problem, group: str) -> str:
    """The rows that an estimate is for, as in "on new rows". `group` names one of the groups."""
    if procedure.estimator.training_error_share == 1:
        return "on the training rows"
    if procedure.respects("order", problem):
        return "on later rows"
    if procedure.respects("distance", problem):
        return "in new parts of the map"
    return f"for a new {group}" if procedure.respects("groups", problem) else "on new rows"


def question(procedure: Procedure, problem: Problem) -> str:
    """What the estimate is about, where times or places leave more than one thing to ask."""
    if not problem.times and not problem.coordinates:
        return ""
    if problem.times and procedure.respects("order", problem):
        whose = " of the same groups" if problem.groups else ""
        return f"How well does a model fitted to the past predict later rows{whose}?"
    if procedure.respects("distance", problem):
        return "How well does the model predict in parts of the map where it has seen no rows?"
    among = "period" if problem.times else "area"
    if procedure.respects("groups", problem):
        return f"How well does the model predict new groups in the same {among}?"
    return f"How well does the model fill in rows between known ones, in the same {among}?"
