"""What to simulate in the time: which learner, which protocols, and how many rows.

Seconds come from a formula where that holds, so that a seed gives the same advice. Other learners
are timed, and their *slowness* beside the formula is rounded to a power of two.
"""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from simstudy.advice.candidates import DEFAULT, is_mistake, runnable
from simstudy.advice.pool import pool_rows
from simstudy.advice.scenarios import Scenario
from simstudy.advice.signal_matching import truth_rows
from simstudy.advice.simulating import passes
from simstudy.advice.stand_in_study import FEWEST_REPLICATES
from simstudy.advice.substitutes import substituted
from simstudy.assessment.setup import Setup
from simstudy.core.arrays import power_of_two
from simstudy.core.cores import workers
from simstudy.core.errors import InputError, RunError
from simstudy.core.settings import Part, count, flag, number, setting
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.grid import Grid
from simstudy.learners.notes import first_failure

_SAFE_N = 500
_MOST_NUMBERS = 2**25
"""In one array of simulated rows, of which several are held at once."""
_LONGEST_WAIT = 600
"""Seconds. A longer simulation runs only if `seconds` or `replicates` ask for it."""
ENOUGH_REPLICATES = 64
"""To rank protocols. The slowest protocols are left out so that there is time for so many."""
_QUICK_FIT = 4e-3
_FORMULA_HOLDS = 3
"""While a timed fit takes at most so many times as long."""


@dataclass(frozen=True)
class Budget(Part):
    """`seconds` of processor time set the `replicates`, unless those are given."""

    precision: float | None = number(None, 1e-60, strict=True)
    difference: float | None = number(None, 1e-60, strict=True)
    seconds: float = number(25.0, 0, strict=True)
    replicates: int | None = count(None, FEWEST_REPLICATES)
    checks: bool = flag(True)
    n_jobs: int | None = setting(None, workers)
    progress: bool = flag(True)


def _by_formula(grid: Grid, problem: Problem) -> float:
    """Rough seconds to fit and score every candidate on one split, were they linear models."""
    n, p = problem.n, min(problem.n, problem.features)
    if problem.classes:
        each = 4e-5 + n * (6e-7 + 5e-10 * (p * (problem.classes - 1)) ** 2)
    elif problem.target.horizon:
        each = 1e-4 + n * (3e-6 + 1e-9 * p**2)
    else:
        each = 1.5e-5 + n * (5e-8 + 3e-10 * p**2)
    steps = (2e-8 * n * problem.features * bool(c.preparation) for c in grid.candidates)
    return each * len(grid) + sum(steps)


def _timed(grid: Grid, sample: Sample) -> float:
    """Seconds of the processor for the same."""

    def seconds(splits: int) -> float:
        tested = (np.arange(splits)[:, None] + np.arange(0, sample.n, 10)) % sample.n
        held_out, start = Splits.holding_out(sample.n, tested[None]), time.process_time()
        models = grid.fit(sample, held_out)
        if np.isnan(models.predict(sample.x, held_out.test, "prediction")).all():
            raise RunError(f"No model could be fitted: {first_failure(models.notes())}")
        return (time.process_time() - start) / splits

    first = seconds(1)  # which also pays for imports and for loading the kernels
    if first > 1 and any(candidate.looped for candidate in grid.candidates):
        return first
    second = seconds(1)
    return min(second, seconds(10)) if second < 10 * _QUICK_FIT else second


def _slowness(setup: Setup, sample: Sample) -> float:
    taken = sum(_timed(grid, sample) for grid in setup.grids)
    times = taken / sum(_by_formula(grid, sample.problem) for grid in setup.grids)
    return 1.0 if times < _FORMULA_HOLDS else float(power_of_two(1.5 * times))


def replicate_seconds(setup: Setup, slowness: float) -> float:
    downdates = all(candidate.downdates for candidate in setup.candidates)
    workloads = setup.workloads.values()
    fits = 1 + sum(5 if downdates and w.leaves_one_out else w.splits for w in workloads)
    one_split = slowness * sum(_by_formula(grid, setup.problem) for grid in setup.grids)
    truth = (5e-4 if setup.problem.target.is_number else 3e-3) * len(setup.candidates) ** 0.5
    return fits * one_split + truth


def _without_slowest(setup: Setup, slowness: float, seconds: float, mistakes: list[str]) -> Setup:
    """Drop the slowest protocols until one replicate takes at most `seconds`.

    The `mistakes`, which are optimistic by design, count as three times as slow. The default
    stays, and so do three protocols in all.
    """

    def price(label: str) -> float:
        alone = replace(setup, protocols={label: setup.protocols[label]})
        return replicate_seconds(alone, slowness) * (3 if label in mistakes else 1)

    while len(setup.protocols) > 3 and replicate_seconds(setup, slowness) > seconds:
        slowest = max((label for label in setup.protocols if label != DEFAULT), key=price)
        setup = replace(setup, protocols={k: v for k, v in setup.protocols.items() if k != slowest})
    return setup


def _with_substitutes(setup: Setup, sample: Sample, budget: Budget) -> tuple[Setup, list[str]]:
    """If the protocols and the tuning rule allow. With `replicates`, a pipeline always stays."""
    if callable(setup.tune_rule.tune_rule):  # it reads the estimator's own settings
        return setup, []
    grids, notes = list(setup.grids), []
    for place, grid in enumerate(setup.grids):
        grids[place], own = substituted(grid, sample, of_pipelines=not budget.replicates)
        notes += own
    changed = replace(setup, grid=grids[0], versus=setup.versus and grids[-1])
    return (changed, notes) if notes and passes(changed.check) else (setup, [])


def _refuse_too_wide(scenario: Scenario) -> None:
    known = scenario.known
    rows = truth_rows(min(scenario.n, scenario.smallest_n), known.features)
    rows = max(rows, pool_rows(known.n, known.features))
    if rows * known.features > _MOST_NUMBERS:
        raise InputError(
            f"{known.features:,} features are too many for advise to simulate with "
            f"{scenario.rows:,} rows. Use fewer, or run evaluate, which gives its own interval."
        )


def within_budget(
    asked: Setup, scenario: Scenario, budget: Budget, *, own_protocols: bool
) -> tuple[Setup, float, list[str]]:
    """The setup to simulate in place of the user's, its slowness, and notes on how it differs."""
    _refuse_too_wide(scenario)
    sample = scenario.example()
    setup, notes = _with_substitutes(asked, sample, budget)
    if budget.replicates:
        return setup, 1.0, notes
    slowness = _slowness(setup, sample)
    mistakes = [label for label in asked.protocols if is_mistake(label, asked)]
    each = math.inf if own_protocols else budget.seconds / ENOUGH_REPLICATES

    def least_seconds(setup: Setup) -> float:
        kept = _without_slowest(setup, slowness, each, mistakes)
        return FEWEST_REPLICATES * replicate_seconds(kept, slowness)

    while (half := setup.problem.n // 2) >= scenario.smallest_n and not scenario.placed:
        # The fewer the rows, the less the square-root law holds.
        if least_seconds(setup) * (1 if half < _SAFE_N else 2) <= budget.seconds:
            break
        smaller = replace(setup, problem=scenario.problem(half))
        if runnable(smaller).keys() != smaller.protocols.keys():
            break
        setup = smaller
    if (least := least_seconds(setup)) > max(_LONGEST_WAIT, 2 * budget.seconds):
        raise InputError(
            f"Even {FEWEST_REPLICATES} replicates of this learner would take about "
            f"{least / 60:,.0f} minutes. Give replicates={FEWEST_REPLICATES} to wait for them, "
            "or use fewer candidates or a built-in learner."
        )
    return _without_slowest(setup, slowness, each, mistakes), slowness, notes
