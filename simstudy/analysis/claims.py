"""Verdicts on claims."""

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from simstudy.analysis.language import Claim, Expression, Operation, Term, leaves, parse
from simstudy.analysis.results import Position, Results
from simstudy.analysis.series import Series
from simstudy.analysis.statistic import Statistic
from simstudy.analysis.summary import FEWEST, testable

if TYPE_CHECKING:
    import xarray as xr

_OPERATIONS: dict[str, Callable[..., Statistic]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": lambda base, exponent: base**exponent.value,
    "abs": abs,
    "sqrt": lambda value: value**0.5,
}
_JUMP = "a quantile lies at a gap between the values"


class _Untestable(Exception):
    pass


@dataclass(frozen=True)
class _Test:
    """The evidence in one cell. `room` is how far the effect lies inside what is claimed."""

    cell: dict[str, Any]
    effect: Statistic
    p_holds: float
    p_opposite: float
    room: Statistic
    doubt: str | None = None


def _find(results: Results, dim: str, level: Any) -> int:
    text = f"{level:g}" if isinstance(level, float) else level
    for index, known in enumerate(results.levels[dim]):
        if known == level or str(known) == text:
            return index
    raise _Untestable(f"the results have no {dim} = {text}")


def _position(results: Results, term: Term, cell: Position) -> Position:
    at = {"protocol": term.protocol, **term.at} | ({"metric": term.metric} if term.metric else {})
    return {**cell} | {dim: _find(results, dim, level) for dim, level in at.items()}


class _Evidence:
    """Expressions at some cells, all on the replicates where every term is defined."""

    def __init__(self, results: Results, claim: Claim, cells: list[Position]) -> None:
        self.results = results
        terms = claim.terms
        used = [(term, self._series(term, cell)) for cell in cells for term in terms]
        self.ran = min(series.ran for _, series in used)
        self.common = np.logical_and.reduce([series.ok for _, series in used])
        self.estimators = {
            "plain" if series.conditioned is None else "conditioned"
            for term, series in used
            if term.measure == "bias"
        }
        # A margin in percent only sets the scale, so its tails do not matter.
        tested = list(leaves(claim.effect))
        doubts = (
            f"{term.protocol}: {doubt}"
            for term, series in used
            if term in tested and (doubt := series.doubt(term.measure))
        )
        few = f"fewer than {FEWEST} replicates" if self.common.sum() < FEWEST else None
        self.doubt = next(doubts, few)

    def _series(self, term: Term, cell: Position) -> Series:
        return self.results.series(_position(self.results, term, cell))

    def value(self, expression: Expression, cell: Position) -> Statistic:
        if isinstance(expression, Operation):
            operands = (self.value(operand, cell) for operand in expression.operands)
            return _OPERATIONS[expression.operator](*operands)
        if isinstance(expression, Term):
            series = self._series(expression, cell).within(self.common)
            statistic = testable(series, expression.measure)
            return -statistic if expression.towards_worse and series.higher_is_better else statistic
        if isinstance(expression, float):
            return Statistic(expression)
        if isinstance(level := self.results.levels[expression][cell[expression]], str):
            raise _Untestable(f"the levels of {expression} are not numbers")
        return Statistic(float(level))


def _cells(results: Results, claim: Claim) -> Iterator[list[dict[str, int]]]:
    """The cells of each test: one, two neighbours along a factor, or all its levels."""
    terms = claim.terms
    axes: dict[str, list[int]] = {}
    for dim in (*results.factors, "metric"):
        fixed = all(term.metric if dim == "metric" else dim in term.at for term in terms)
        if fixed and dim not in claim.leaves():
            continue
        levels = claim.where.get(dim, results.levels[dim])
        axes[dim] = sorted(_find(results, dim, level) for level in levels)
    along: list[dict[str, int]] = [{}]
    if claim.along:
        order, levels = axes.pop(claim.along, []), results.levels[claim.along]
        if not isinstance(levels[0], str):
            order.sort(key=lambda index: levels[index])
        if len(order) < (fewest := 3 if claim.form == "minimum" else 2):
            raise _Untestable(f"it takes at least {fewest} levels of {claim.along}")
        along = [{claim.along: index} for index in order]
    for index in itertools.product(*axes.values()):
        cells = [dict(zip(axes, index, strict=True)) | level for level in along]
        cells = [c for c in cells if all(results.planned(_position(results, t, c)) for t in terms)]
        if claim.form == "rises":
            yield from map(list, itertools.pairwise(cells))
        elif len(cells) >= (3 if claim.along else 1):
            yield cells


def _test(evidence: _Evidence, claim: Claim, cells: list[dict[str, int]]) -> _Test:
    levels = evidence.results.levels
    where = {d: levels[d][i] for d, i in cells[0].items() if d != "metric" or len(levels[d]) > 1}
    if claim.along:
        where[claim.along] = [levels[claim.along][cell[claim.along]] for cell in cells]
    values = [evidence.value(claim.effect, cell) for cell in cells]
    sign = Statistic(-1.0 if claim.flipped else 1.0)
    if claim.form == "similar":
        effect, margin = values[0], evidence.value(claim.margin, cells[0])
        sides = (margin - effect, margin + effect)
        p_holds = max(side.p_above(0) for side in sides)
        p_opposite = 2 * min(side.p_below(0) for side in sides)
        return _Test(where, effect, p_holds, p_opposite, min(sides, key=lambda side: side.value))
    if claim.form == "minimum":
        # Some interior level lies below both ends; the opposite is an end below all of them.
        drops = [[sign * (end - v) for end in (values[0], values[-1])] for v in values[1:-1]]
        p_holds = len(drops) * min(max(drop.p_above(0) for drop in ends) for ends in drops)
        p_opposite = 2 * min(max(ends[e].p_below(0) for ends in drops) for e in (0, 1))
        depth = max((min(ends, key=lambda d: d.value) for ends in drops), key=lambda d: d.value)
        return _Test(where, depth, p_holds, p_opposite, depth)
    effect = values[1] - values[0] if claim.form == "rises" else values[0]
    room = sign * effect
    return _Test(where, effect, room.p_above(0), room.p_below(0), room)


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _needed(test: _Test, alpha: float, tests: int) -> float:
    """Replicates with which a true effect of this size would be resolved four times in five."""
    if test.doubt or any(test.room.slack) or not test.room.value or not test.room.mcse > 0:
        return math.nan
    z = ndtri(1 - alpha / (1 if test.room.value > 0 else tests)) + ndtri(0.8)
    return test.room.size * max((z * test.room.mcse / test.room.value) ** 2, 1.5)


def _judge(results: Results, claim: Claim) -> dict[str, Any]:
    tests, alphas, estimators = [], [], set()
    for cells in _cells(results, claim):
        evidence = _Evidence(results, claim, list(cells))
        test = _test(evidence, claim, cells)
        doubt = evidence.doubt or (
            "the measure is undefined" if math.isnan(test.room.value) else None
        )
        tests.append(replace(test, p_holds=1.0, p_opposite=1.0, doubt=doubt) if doubt else test)
        alphas.append(results.alpha(evidence.ran))
        estimators |= evidence.estimators
    if not tests:
        raise _Untestable("no cell has all that it names")
    verdicts = [
        "holds" if t.p_holds <= a else "unresolved" for t, a in zip(tests, alphas, strict=True)
    ]
    by_evidence = sorted(range(len(tests)), key=lambda i: tests[i].p_opposite / alphas[i])
    for rank, i in enumerate(by_evidence):  # Holm's step-down
        if tests[i].p_opposite > alphas[i] / (len(tests) - rank):
            break
        verdicts[i] = "fails"
    cells_out = [
        {
            "cell": test.cell,
            "verdict": verdict,
            "effect": _number(test.effect.value),
            "mcse": _number(test.effect.mcse),
            "interval": [_number(end) for end in test.effect.interval(alpha)],
            "reason": test.doubt
            or (_JUMP if verdict == "unresolved" and any(test.room.slack) else None),
        }
        for test, verdict, alpha in zip(tests, verdicts, alphas, strict=True)
    ]
    unresolved = [i for i, verdict in enumerate(verdicts) if verdict == "unresolved"]
    verdict = "refuted" if "fails" in verdicts else "inconclusive" if unresolved else "supported"
    telling = max(
        unresolved or range(len(tests)),
        key=lambda i: (bool(tests[i].doubt), tests[i].p_holds, -tests[i].room.value),
    )
    needed = None
    if verdict == "refuted":
        telling = by_evidence[0]
    elif unresolved:
        most = np.max([_needed(tests[i], alphas[i], len(tests)) for i in unresolved])
        needed = int(float(f"{most * 1.05:.2g}")) if np.isfinite(most) else None
    return {
        "verdict": verdict,
        **{
            key: cells_out[telling][key] for key in ("effect", "mcse", "interval", "cell", "reason")
        },
        "replicates_needed": needed,
        "bias_estimator": " and ".join(sorted(estimators)) or None,
        "failing_cells": [cell["cell"] for cell in cells_out if cell["verdict"] == "fails"],
        "cells": cells_out,
    }


def judge(dataset: "xr.Dataset", claims: Iterable[str] | str | None = None) -> list[dict[str, Any]]:
    """A verdict on each claim: by default those of the study, as in claims.json."""
    results = Results(dataset)
    statements = [claims] if isinstance(claims, str) else claims
    verdicts = []
    for statement in results.settings["claims"] if statements is None else statements:
        claim = parse(statement)
        claim.check(results.levels["protocol"], results.levels["metric"], results.factors)
        try:
            with np.errstate(all="ignore"):
                found = _judge(results, claim)
        except _Untestable as reason:
            blank = dict.fromkeys(("effect", "mcse", "replicates_needed", "bias_estimator"))
            found = {"verdict": "inconclusive", "reason": str(reason), "interval": [None, None]}
            found |= blank | {"cell": {}, "failing_cells": [], "cells": []}
        verdicts.append({"statement": statement, **found, "alpha": results.settings["alpha"]})
    return verdicts
