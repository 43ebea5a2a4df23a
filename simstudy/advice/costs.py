"""What the simulations cost, and what fits in the time."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simstudy.assessment.setup import Setup
from simstudy.core.arrays import power_of_two
from simstudy.core.errors import RunError
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.grid import Grid
from simstudy.learners.notes import first_failure
from simstudy.protocols import Protocol

_QUICK_FIT = 4e-3
_FORMULA_HOLDS = 3
"""While a timed fit takes at most so many times as long."""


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


@dataclass(frozen=True)
class Costs:
    """Rough seconds for one replicate.

    They come from a formula where that holds, so that a seed gives the same advice. Other learners
    are timed, and their `slowness` beside the formula is rounded to a power of two.
    """

    setup: Setup
    slowness: float = 1.0

    @classmethod
    def timed(cls, setup: Setup, sample: Sample) -> Self:
        taken = sum(_timed(grid, sample) for grid in setup.grids)
        times = taken / sum(_by_formula(grid, sample.problem) for grid in setup.grids)
        return cls(setup, 1.0 if times < _FORMULA_HOLDS else float(power_of_two(1.5 * times)))

    def at(self, problem: Problem) -> Self:
        return replace(self, setup=replace(self.setup, problem=problem))

    def of(self, protocols: Mapping[str, Protocol]) -> float:
        problem, candidates = self.setup.problem, self.setup.candidates
        downdates = all(candidate.downdates for candidate in candidates)
        workloads = (protocol.procedure.workload(problem) for protocol in protocols.values())
        fits = 1 + sum(5 if downdates and w.leaves_one_out else w.splits for w in workloads)
        one_split = self.slowness * sum(_by_formula(grid, problem) for grid in self.setup.grids)
        truth = (5e-4 if problem.target.is_number else 3e-3) * len(candidates) ** 0.5
        return fits * one_split + truth

    def affordable(
        self, seconds: float, kept: Collection[str], mistakes: Collection[str]
    ) -> dict[str, Protocol]:
        """Drop the slowest protocols until one replicate takes at most `seconds`.

        The `mistakes`, which are optimistic by design, count as three times as slow. Those to be
        `kept` stay, and so do three protocols in all.
        """
        protocols = dict(self.setup.protocols)

        def price(label: str) -> float:
            return self.of({label: protocols[label]}) * (3 if label in mistakes else 1)

        while len(protocols) > 3 and self.of(protocols) > seconds:
            del protocols[max((label for label in protocols if label not in kept), key=price)]
        return protocols
