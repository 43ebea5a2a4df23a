"""What to simulate in the time: which learner, which protocols, and how many rows."""

from dataclasses import dataclass, replace
from typing import Self

from simstudy.advice.candidates import DEFAULT, allows, is_mistake, runnable
from simstudy.advice.costs import Costs
from simstudy.advice.pool import pool_rows
from simstudy.advice.scenarios import Scenario
from simstudy.advice.signal_matching import truth_rows
from simstudy.advice.stand_in_study import FEWEST_REPLICATES
from simstudy.advice.substitutes import substituted
from simstudy.assessment.setup import Setup
from simstudy.core.cores import workers
from simstudy.core.errors import InputError
from simstudy.core.settings import Part, count, flag, number, setting
from simstudy.data.sample import Sample

_SAFE_N = 500
_MOST_NUMBERS = 2**25
"""In one array of simulated rows, of which several are held at once."""
_LONGEST_WAIT = 600
"""Seconds. A longer simulation runs only if `seconds` or `replicates` ask for it."""
ENOUGH_REPLICATES = 64
"""To rank protocols. The slowest protocols are left out so that there is time for so many."""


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


def _with_substitutes(setup: Setup, sample: Sample, budget: Budget) -> tuple[Setup, list[str]]:
    """If the protocols and the tuning rule allow. With `replicates`, a pipeline always stays."""
    if callable(setup.tune_rule.tune_rule):  # it reads the estimator's own settings
        return setup, []
    found = [substituted(grid, sample, of_pipelines=not budget.replicates) for grid in setup.grids]
    changed = replace(setup, grid=found[0].grid, versus=setup.versus and found[-1].grid)
    notes = [note for one in found for note in one.notes]
    return (changed, notes) if notes and allows(changed) else (setup, [])


def _refuse_too_wide(scenario: Scenario) -> None:
    known = scenario.known
    rows = truth_rows(min(scenario.n, scenario.smallest_n), known.features)
    rows = max(rows, pool_rows(known.n, known.features))
    if rows * known.features > _MOST_NUMBERS:
        raise InputError(
            f"{known.features:,} features are too many for advise to simulate with "
            f"{scenario.rows:,} rows. Use fewer, or run evaluate, which gives its own interval."
        )


@dataclass(frozen=True)
class Simulated:
    """The `setup` that is simulated in place of the user's, and `notes` on how it differs."""

    setup: Setup
    costs: Costs
    notes: list[str]

    @classmethod
    def of(cls, asked: Setup, scenario: Scenario, budget: Budget, own_protocols: bool) -> Self:
        _refuse_too_wide(scenario)
        sample = scenario.example()
        setup, notes = _with_substitutes(asked, sample, budget)
        if budget.replicates:
            return cls(setup, Costs(setup), notes)
        mistakes = [label for label in asked.protocols if is_mistake(label, asked)]

        def kept(costs: Costs) -> Setup:
            if own_protocols:
                return costs.setup
            each = budget.seconds / ENOUGH_REPLICATES
            return replace(costs.setup, protocols=costs.affordable(each, [DEFAULT], mistakes))

        def too_slow(costs: Costs, replicates: int) -> bool:
            return replicates * costs.of(kept(costs).protocols) > budget.seconds

        costs = Costs.timed(setup, sample)
        while (half := costs.setup.problem.n // 2) >= scenario.smallest_n and not scenario.placed:
            # The fewer the rows, the less the square-root law holds.
            if not too_slow(costs, FEWEST_REPLICATES * (1 if half < _SAFE_N else 2)):
                break
            smaller = costs.at(scenario.problem(half))
            if runnable(smaller.setup).keys() != smaller.setup.protocols.keys():
                break
            costs = smaller
        least = FEWEST_REPLICATES * costs.of(kept(costs).protocols)
        if least > max(_LONGEST_WAIT, 2 * budget.seconds):
            raise InputError(
                f"Even {FEWEST_REPLICATES} replicates of this learner would take about "
                f"{least / 60:,.0f} minutes. Give replicates={FEWEST_REPLICATES} to wait for them, "
                "or use fewer candidates or a built-in learner."
            )
        return cls(kept(costs), costs, notes)

    @property
    def seconds_each(self) -> float:
        return self.costs.of(self.setup.protocols)
