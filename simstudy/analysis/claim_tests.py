"""The test of a claim in each cell."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from simstudy.analysis.arithmetic import Scaled, aligned, calculate, scaled
from simstudy.analysis.claim_terms import Claim, Expression, Operation, Term, leaves
from simstudy.analysis.measures import measure
from simstudy.analysis.results import Position, Results
from simstudy.analysis.series import Series
from simstudy.analysis.significance import FEWEST, Tester, obstacle, testable
from simstudy.analysis.statistic import Statistic


class Untestable(Exception):
    pass


class CellTest(NamedTuple):
    """A claim's test in one cell. The statistics are in units of 2 to the power `exponent`."""

    effect: Statistic
    room: Statistic  # how far the effect lies inside what is claimed
    p_holds: float
    p_opposite: float
    exponent: int = 0
    obstacle: str | None = None


def _find(results: Results, dim: str, level: Any) -> int:
    text = f"{level:g}" if isinstance(level, float) else level
    for index, known in enumerate(results.levels[dim]):
        if known == level or str(known) == text:
            return index
    raise Untestable(f"the results have no {dim} = {text}")


def _position(results: Results, term: Term, cell: Position) -> Position:
    at = {results.method: term.protocol, **term.levels}
    return {**cell} | {dim: _find(results, dim, level) for dim, level in at.items()}


class Evidence:
    """Expressions at some cells, all on the replicates where every term is defined."""

    def __init__(self, results: Results, claim: Claim, cells: Sequence[Position]) -> None:
        self.results = results
        self._read: dict[tuple[int, ...], Series] = {}
        used = [(term, self._series(term, cell)) for cell in cells for term in claim.terms]
        self.common = np.logical_and.reduce([s.used_by(term.measure).ok for term, s in used])
        self.estimators = {
            "plain" if series.conditioned is None else "conditioned"
            for term, series in used
            if term.measure == "bias" and not results.any_estimand
        }
        # A margin in percent only sets the scale, so its tails do not matter.
        tested = list(leaves(claim.effect))
        self.tested = [(term, series) for term, series in used if term in tested]
        alpha = results.alpha(min(series.ran for _, series in used))
        self.tester = Tester(alpha, [(series, term.measure) for term, series in self.tested])

    def _series(self, term: Term, cell: Position) -> Series:
        position = _position(self.results, term, cell)
        if (index := self.results.index(position)) not in self._read:
            self._read[index] = self.results.series(position)
        return self._read[index]

    def obstacle(self) -> str | None:
        """Why there can be no verdict either way."""
        for term, series in self.tested:
            if found := obstacle(series, term.measure):
                return f"{term.protocol}: {found}"
        return f"fewer than {FEWEST} replicates" if self.common.sum() < FEWEST else None

    def heaviest(self) -> tuple[str, float]:
        """The protocol with the heaviest tail, and its Pareto k."""
        tails = {term.protocol: 0.0 for term, _ in self.tested}
        for term, series in self.tested:
            tails[term.protocol] = max(tails[term.protocol], series.tail(term.measure))
        return max(tails.items(), key=lambda item: item[1])

    def value(self, expression: Expression, cell: Position) -> Scaled:
        if isinstance(expression, Operation):
            operands = [self.value(operand, cell) for operand in expression.operands]
            return calculate(expression.operator, *operands)
        if isinstance(expression, Term):
            series = self._series(expression, cell).within(self.common)
            statistic = testable(series.rescaled, expression.measure)
            if expression.towards_worse and series.higher_is_better:
                statistic = -statistic
            return scaled(statistic, series.exponent * measure(expression.measure).degree)
        if isinstance(expression, float):
            return scaled(Statistic(expression))
        if isinstance(level := self.results.levels[expression][cell[expression]], str):
            raise Untestable(f"the levels of {expression} are not numbers")
        return scaled(Statistic(float(level)))


def cell_groups(results: Results, claim: Claim) -> Iterator[list[dict[str, int]]]:
    """The cells of each test: one, two neighbours along a factor, or all its levels."""
    terms = claim.terms
    axes: dict[str, list[int]] = {}
    for dim in (*results.factors, "metric"):
        if claim.fixes(dim):
            continue
        levels = claim.where.get(dim, results.levels[dim])
        axes[dim] = sorted(_find(results, dim, level) for level in levels)
    along: list[dict[str, int]] = [{}]
    if claim.along:
        order, levels = axes.pop(claim.along, []), results.levels[claim.along]
        if not isinstance(levels[0], str):
            order.sort(key=lambda index: levels[index])
        if len(order) < claim.fewest_levels:
            raise Untestable(f"it takes at least {claim.fewest_levels} levels of {claim.along}")
        along = [{claim.along: index} for index in order]
    for index in itertools.product(*axes.values()):
        cells = [dict(zip(axes, index, strict=True)) | level for level in along]
        cells = [c for c in cells if all(results.planned(_position(results, t, c)) for t in terms)]
        if claim.form == "rises":
            yield from map(list, itertools.pairwise(cells))
        elif len(cells) >= (3 if claim.along else 1):
            yield cells


FORMS = {
    "positive": "An inequality or a direction takes one one-sided test.",
    "similar": "An equality within a margin takes two one-sided tests.",
    "rises": "A trend takes a one-sided test between each two neighbouring levels.",
    "minimum": "An interior extremum is tested against both ends, with Bonferroni's correction.",
}
"""What `_test_form` does, as sentences of the methods section."""


def _test_form(
    claim: Claim, values: list[Statistic], margin: Statistic, p: Callable[[Statistic], float]
) -> CellTest:
    """`values` are the claim's expression in each cell; `p` tests that a statistic is positive."""
    if claim.form == "similar":
        sides = (margin - values[0], margin + values[0])
        room = min(sides, key=lambda side: side.value)
        return CellTest(values[0], room, max(map(p, sides)), 2 * min(p(-side) for side in sides))
    sign = Statistic(-1.0 if claim.flipped else 1.0)
    if claim.form == "minimum":
        # Some interior level lies below both ends; the opposite is an end below all of them.
        drops = [[sign * (end - v) for end in (values[0], values[-1])] for v in values[1:-1]]
        p_holds = len(drops) * min(max(map(p, ends)) for ends in drops)
        p_opposite = 2 * min(max(p(-ends[end]) for ends in drops) for end in (0, 1))
        depth = max((min(ends, key=lambda d: d.value) for ends in drops), key=lambda d: d.value)
        return CellTest(depth, depth, p_holds, p_opposite)
    effect = values[1] - values[0] if claim.form == "rises" else values[0]
    room = sign * effect
    return CellTest(effect, room, p(room), p(-room))


def cell_test(evidence: Evidence, claim: Claim, cells: Sequence[Position]) -> CellTest:
    (*values, margin), exponent = aligned(
        *(evidence.value(claim.effect, cell) for cell in cells),
        evidence.value(claim.margin, cells[0]),
    )
    test = _test_form(claim, values, margin, evidence.tester.p_positive)._replace(exponent=exponent)
    found = evidence.obstacle()
    if not found and not math.isfinite(test.room.value):
        found = "the measure is undefined"
    if not found and claim.form == "similar" and margin.value <= 0:
        found = "the margin is not above 0"
    return test._replace(p_holds=1.0, p_opposite=1.0, obstacle=found) if found else test
