"""Quick fits of a small forest, which say whether a sign in a table matters.

A forest exploits whatever rows share, and using one for every learner gives a table the same
findings in `evaluate`, in a comparison and in `advise`.
"""

from dataclasses import replace

import numpy as np

from simstudy.assessment.batch import Run
from simstudy.config.cells import build_setup
from simstudy.engine.cell import repeatable
from simstudy.evaluation.defaults import suitable_protocol
from simstudy.evaluation.recipes import problem_of, run_protocols
from simstudy.learners import Forest, Impute, Learner, Screen
from simstudy.learners.transform import Step
from simstudy.metrics import Brier, Squared
from simstudy.protocols.standard_errors import corrected_error
from simstudy.tables import Table

MOST_ROWS = 2000
_MOST_FEATURES = 100
_FOREST = Forest(n_estimators=25, max_features=0.5)
_MATTERS = 1.5  # standard errors of the loss
_CLEARLY_LOWER, _LEVEL = 0.85, 0.05


def _subset(table: Table) -> Table:
    """At most about `MOST_ROWS`, in their order. Groups stay whole, if there are many."""
    table, n, rng = table.without_censoring(), len(table.y), np.random.default_rng(0)
    if n <= MOST_ROWS:
        return table
    keys = rng.random(n)
    if table.groups is not None and np.bincount(table.groups).max() < MOST_ROWS / 20:
        keys = keys[table.groups]
    return table.take(np.sort(np.argsort(keys, kind="stable")[:MOST_ROWS]))


def _run(table: Table, learner: Learner) -> Run:
    """One round of the splits that suit the table, by the Brier score or the squared error."""
    table, steps = replace(table, weights=None), dict[str, Step]()
    if np.isnan(table.x).any() and not any(s.imputes for s in learner.preparation.values()):
        steps["impute"] = Impute()
    if table.x.shape[1] > _MOST_FEATURES and learner is _FOREST:
        steps["screen"] = Screen(_MOST_FEATURES)
    protocol = suitable_protocol(table, tuned=False, quick=True)
    metric = Brier() if table.labels else Squared()
    config = {"learner": learner, "step": steps, "protocol": protocol, "metric": {"loss": metric}}
    with repeatable():
        return run_protocols(build_setup(config, problem_of(table)), table)[protocol.label]


def _loss(run: Run) -> float:
    return float(run.outcome.estimates["loss"].value[0])


def forest_loss(table: Table) -> float:
    """On held-out groups, or forward in time, as the table's roles ask."""
    return _loss(_run(_subset(table), _FOREST))


def roles_matter(table: Table) -> bool:
    """Whether the forest does worse with the table's groups or times than with those shuffled.

    Shuffling keeps the sizes of the splits, so only the dependence between rows makes a difference.
    """
    table = _subset(table)
    order = np.random.default_rng(0).permutation(len(table.y))
    groups = None if table.groups is None else table.groups[order]
    times = None if table.times is None else table.times[order]
    shuffled = _run(replace(table, groups=groups, times=times).in_time_order(), _FOREST)
    tested = shuffled.outcome.tested
    assert tested is not None
    losses = tested.losses(shuffled.validator.metrics["loss"])
    losses = losses[np.broadcast_to(tested.weight > 0, losses.shape)]
    margin = max(_MATTERS * losses.std() / np.sqrt(len(losses)), 0.05 * _loss(shuffled))
    return forest_loss(table) > _loss(shuffled) + margin


def forest_advantage(table: Table, learner: Learner) -> float | None:
    """The share by which the forest lowers the learner's loss, if it clearly does."""
    table = _subset(table)
    own, forest = _run(table, learner), _run(table, _FOREST)
    if not _loss(forest) < _CLEARLY_LOWER * _loss(own):
        return None
    assert own.outcome.tested
    assert forest.outcome.tested
    paired = own.outcome.tested.minus(forest.outcome.tested)
    error = corrected_error(paired, own.validator.metrics["loss"])
    clear = error.p_value(np.array([_loss(own) - _loss(forest)]))[0] < _LEVEL
    return 1 - _loss(forest) / _loss(own) if clear else None
