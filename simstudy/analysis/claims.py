"""Verdicts on claims."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.special import ndtri

from simstudy.analysis.claim_terms import Claim, Term, leaves
from simstudy.analysis.claim_tests import (
    FORMS,
    Evidence,
    Untestable,
    cell_groups,
    cell_test,
)
from simstudy.analysis.language import parse
from simstudy.analysis.measures import extra_measures
from simstudy.analysis.results import Position, Results
from simstudy.analysis.significance import Tester, how_tested
from simstudy.analysis.statistic import HEAVY, NO_MEAN
from simstudy.core.arrays import Dataset
from simstudy.core.errors import InputError

_JUMP = "a quantile lies at a gap between the values"


@dataclass(frozen=True)
class _Finding:
    """What is reported of a cell's test. It keeps no replicates, so many fit in memory."""

    row: dict[str, Any]  # of claims.json, as if the test were unresolved
    size: int
    alpha: float
    p_holds: float
    p_opposite: float
    room: float  # how far the effect lies inside what is claimed
    replicates_per_error: float  # with this many, the room would be one standard error
    bias_estimators: set[str]
    bias_tail: float  # the Pareto k of a bias whose test is undecided; otherwise NaN


def _named(results: Results, claim: Claim, cells: Sequence[Position]) -> dict[str, Any]:
    levels = results.levels
    named = {d: levels[d][i] for d, i in cells[0].items() if d != "metric" or len(levels[d]) > 1}
    if claim.along:
        named[claim.along] = [levels[claim.along][cell[claim.along]] for cell in cells]
    return named


def _finding(results: Results, claim: Claim, cells: Sequence[Position]) -> _Finding:
    evidence = Evidence(results, claim, cells)
    effect, room, p_holds, p_opposite, exponent, reason = cell_test(evidence, claim, cells)
    tester = evidence.tester
    low, high = tester.interval(effect)
    undecided = not reason and min(p_holds, p_opposite) > tester.alpha
    tails = (series.tail("bias") for term, series in evidence.tested if term.measure == "bias")
    bias_tail = max(tails, default=math.nan) if undecided else math.nan
    if not reason and math.isinf(high - low) and tester.has_heavy_term:
        reason = "{}: heavy tails (Pareto k = {:.2f})".format(*evidence.heaviest())
    if not reason and any(room.slack):
        reason = _JUMP
    replicates_per_error = math.nan
    if not reason and p_holds > tester.alpha and room.value and room.mcse > 0:
        replicates_per_error = room.size * float(np.square(tester.error(abs(room)) / room.value))
    value, mcse, low, high, room_value = map(
        float, np.ldexp([effect.value, effect.mcse, low, high, room.value], exponent)
    )
    if effect.value and not value:  # too small for a float, which is not to say 0
        value = mcse = low = high = math.nan
    row = {
        "cell": _named(results, claim, cells),
        "verdict": "unresolved",
        "effect": _number(value),
        "mcse": _number(mcse),
        "interval": [_number(low), _number(high)],
        "reason": reason,
    }
    return _Finding(
        row=row,
        size=room.size,
        alpha=tester.alpha,
        p_holds=p_holds,
        p_opposite=p_opposite,
        room=room_value,
        replicates_per_error=replicates_per_error,
        bias_estimators=evidence.estimators,
        bias_tail=bias_tail,
    )


def _or_by_median(results: Results, claim: Claim, cells: Sequence[Position]) -> _Finding:
    """The finding on the mean or, if that is heavy-tailed and undecided, on the median.

    A median of the other sign refutes nothing while the mean may exist, since errors are skewed.
    """
    mean = _finding(results, claim, cells)
    if not mean.bias_tail > HEAVY:
        return mean
    median = _finding(results, claim.by_medians, cells)
    median.row["by_median"] = True
    return mean if mean.bias_tail < NO_MEAN and median.p_holds > median.alpha else median


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _needed(finding: _Finding, tests: int) -> float:
    """Replicates with which a true effect of this size would be resolved four times in five."""
    z = ndtri(1 - finding.alpha / (1 if finding.room > 0 else tests)) + ndtri(0.8)
    return float(np.maximum(z**2 * finding.replicates_per_error, 1.5 * finding.size))


def _judge(results: Results, claim: Claim, *, default: bool) -> dict[str, Any]:
    find = _or_by_median if default else _finding
    findings = [find(results, claim, cells) for cells in cell_groups(results, claim)]
    estimators = {estimator for finding in findings for estimator in finding.bias_estimators}
    if not findings:
        raise Untestable("no cell has all that it names")
    verdicts = ["holds" if f.p_holds <= f.alpha else "unresolved" for f in findings]
    by_evidence = np.argsort([f.p_opposite / f.alpha for f in findings], kind="stable")
    for rank, i in enumerate(by_evidence):  # Holm's step-down
        if findings[i].p_opposite > findings[i].alpha / (len(findings) - rank):
            break
        verdicts[i] = "fails"
    rows = [
        finding.row | ({} if verdict == "unresolved" else {"verdict": verdict, "reason": None})
        for finding, verdict in zip(findings, verdicts, strict=True)
    ]
    unresolved = [i for i, verdict in enumerate(verdicts) if verdict == "unresolved"]
    verdict = "refuted" if "fails" in verdicts else "inconclusive" if unresolved else "supported"
    weakest = max(
        unresolved or range(len(findings)),
        key=lambda i: (bool(rows[i]["reason"]), findings[i].p_holds, -findings[i].room),
    )
    telling = rows[by_evidence[0] if verdict == "refuted" else weakest]
    needed = None
    if verdict == "inconclusive":
        most = np.max([_needed(findings[i], len(findings)) for i in unresolved])
        needed = int(float(f"{most * 1.05:.2g}")) if most < 1e300 else None
    return {
        "verdict": verdict,
        **{key: telling[key] for key in ("effect", "mcse", "interval", "cell", "reason")},
        "replicates_needed": needed,
        "bias_estimator": " and ".join(sorted(estimators)) or None,
        "failing_cells": [row["cell"] for row in rows if row["verdict"] == "fails"],
        "cells": rows,
    }


def _untested(reason: Exception) -> dict[str, Any]:
    blank = dict.fromkeys(("effect", "mcse", "replicates_needed", "bias_estimator"))
    found = {"verdict": "inconclusive", "reason": str(reason), "interval": [None, None]}
    return found | blank | {"cell": {}, "failing_cells": [], "cells": []}


def _verdict(results: Results, statement: str, *, stored: bool) -> dict[str, Any]:
    methods, metrics = results.levels[results.method], results.levels["metric"]
    try:
        claim = parse(statement).of_models(methods, metrics)
        claim.check_extras(methods, extra_measures(results.dataset))
    except InputError as error:
        if not stored:
            raise
        return _untested(error)  # the run accepted it, and its result must still open
    claim.check(methods, metrics, results.factors, results.method)
    default = stored and results.settings["claims"] == results.settings.get("default_claims")
    try:
        with np.errstate(all="ignore"):
            return _judge(results, claim, default=default)
    except Untestable as reason:
        return _untested(reason)


def _holm(verdict_at: Callable[[int, int], dict[str, Any]], count: int) -> list[dict[str, Any]]:
    """Holm's step-down over the claims, once for support and once for refutation.

    `verdict_at(i, parts)` judges claim i with one of so many parts of the error rate.
    """
    verdicts = {i: verdict_at(i, count) for i in range(count)}
    for word in ("supported", "refuted"):
        left = list(range(count))
        while passed := [i for i in left if verdict_at(i, len(left))["verdict"] == word]:
            verdicts |= {i: verdict_at(i, len(left)) for i in passed}
            left = [i for i in left if i not in passed]
    return list(verdicts.values())


def judge(dataset: Dataset, claims: Iterable[str] | str | None = None) -> list[dict[str, Any]]:
    """Test claims about a study's measures.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one.
    claims
        Statements such as ``"mse(kfold) < mse(holdout)"``; by default the study's own. If the
        study has ``multiplicity="holm"``, the claims of one call share its error rate.

    Returns
    -------
    list of dict
        One for each claim, as in claims.json, with its ``statement`` and its ``verdict``:
        "supported", "refuted" or "inconclusive".
    """
    results = Results(dataset)
    given = [claims] if isinstance(claims, str) else claims
    statements = list(results.settings["claims"] if given is None else given)

    @cache
    def verdict_at(i: int, parts: int) -> dict[str, Any]:
        alpha, strict = results.settings["alpha"] / parts, copy(results)
        strict.settings = results.settings | {"alpha": alpha}
        found = _verdict(strict, statements[i], stored=claims is None)
        return {"statement": statements[i], **found, "alpha": alpha}

    if results.settings.get("multiplicity") == "holm":
        return _holm(verdict_at, len(statements))
    return [verdict_at(i, 1) for i in range(len(statements))]


def claims_of(verdicts: Iterable[Mapping[str, Any]]) -> Iterator[Claim]:
    """What `judge` tested to reach these verdicts."""
    for verdict in verdicts:
        if verdict["cells"]:
            yield (claim := parse(verdict["statement"]))
            if any("by_median" in cell for cell in verdict["cells"]):
                yield claim.by_medians


def how_judged(results: Results, verdicts: Sequence[Mapping[str, Any]]) -> list[str]:
    """The sentences of the methods section on the tests that gave these verdicts."""
    claims, settings = list(claims_of(verdicts)), results.settings
    measures = [t.measure for claim in claims for t in leaves(claim.effect) if isinstance(t, Term)]
    cells = [verdict["cells"] for verdict in verdicts]
    applies = {
        f"Directions and claims are tested at an error rate of {settings['alpha']:g}.": True,
        "That rate is shared among the checks of the precision.": settings["sequential"],
        Tester.description: True,
        **dict.fromkeys(
            [*(FORMS[claim.form] for claim in claims), *map(how_tested, measures)], True
        ),
        "Where heavy tails leave a mean undecided, quantiles stand in for the moments.": any(
            "by_median" in cell for own in cells for cell in own
        ),
        "A claim is supported if it holds in every cell, and refuted if its opposite holds in some "
        "cell after Holm's correction [@holm1979].": any(len(own) > 1 for own in cells),
        "Holm's correction is applied across the claims [@holm1979].": (
            settings.get("multiplicity") == "holm"
        ),
    }
    return [sentence for sentence, used in applies.items() if sentence and used]
