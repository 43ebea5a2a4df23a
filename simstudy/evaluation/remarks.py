"""What an evaluation says beside its estimates: its findings, its tuning, and a better model."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from simstudy.assessment.setup import Setup
from simstudy.core.arrays import Dataset, Floats
from simstudy.core.errors import InputError, RunError
from simstudy.evaluation.dataset import estimate_and_limits
from simstudy.evaluation.findings import Finding
from simstudy.evaluation.forest_trials import forest_advantage
from simstudy.learners import Forest
from simstudy.learners.grid import Grid
from simstudy.plotting.wording import level_text, metric_name, percent, with_interval
from simstudy.tables import Table

Repeat = Callable[[Sequence[Finding]], Mapping[str, Floats]]
"""By metric, the learner's estimate and limits with these findings in place of the table's."""

_FEWEST_ROWS_FOR_FOREST = 50


def _figures(dataset: Dataset, metric: str) -> tuple[float, float, float]:
    return estimate_and_limits(dataset.isel(protocol=0).sel(metric=metric))


def _other_estimates(repeat: Repeat, findings: Sequence[Finding]) -> dict[str, Floats]:
    """Of the first metric and the AUC; none if that evaluation fails."""
    try:
        found = repeat(findings)
    except (InputError, RunError):
        return {}
    shown = (next(iter(found)), "auc")
    return {name: own for name, own in found.items() if name in shown and np.isfinite(own[0])}


def _is_worse(dataset: Dataset, metric: str, other: float) -> bool:
    """By a quarter of the interval's shorter side, or without an interval by a twentieth."""
    value, low, high = _figures(dataset, metric)
    margin = min(high - value, value - low) / 4
    sign = -1 if dataset["higher_is_better"].sel(metric=metric) else 1
    return bool(sign * (other - value) > (margin if np.isfinite(margin) else abs(value) / 20))


def with_findings(
    dataset: Dataset, findings: Sequence[Finding], setup: Setup, repeat: Repeat
) -> Dataset:
    """Applied findings become notes, with the unmended estimate once; the others are cautions."""
    applied, cautions = [one for one in findings if one.applied], []
    unmended = _other_estimates(repeat, []) if applied else {}
    notes = [one.note for one in applied]
    records = [(one, unmended) for one in applied]
    if unmended:
        numbers = (f"{metric_name(k)} {with_interval(*v)[0]}" for k, v in unmended.items())
        notes.append(f"Taking the table as it stands (checks=false) gives {' and '.join(numbers)}.")
    first = next(iter(setup.procedures.values()))
    has_order = first.respects("order", setup.problem) or first.estimator.training_error_share == 1
    for one in findings:
        if one.applied or (has_order and one.kind != "leak"):
            continue
        mended = _other_estimates(repeat, [*applied, one._replace(applied=True)])
        if mended and not any(_is_worse(dataset, name, own[0]) for name, own in mended.items()):
            continue
        numbers = (
            f"the {metric_name(name)} is {with_interval(*own)[0]}, against "
            f"{with_interval(*_figures(dataset, name))[0]} here"
            for name, own in mended.items()
        )
        comparison = f"If {one.mended}, {', and '.join(numbers)}. " if mended else ""
        cautions.append(f"{one.fault}. {comparison}{one.remedy}")
        records.append((one, mended))
    checks = [
        {"kind": one.kind, "columns": one.columns, "applied": one.applied}
        | {"unmended" if one.applied else "estimates": {k: v[0] for k, v in others.items()}}
        for one, others in records
    ]
    return dataset.assign_attrs(
        checks=json.dumps(checks),
        notes=json.dumps([*notes, *json.loads(dataset.attrs["notes"])]),
        cautions=json.dumps([*cautions, *json.loads(dataset.attrs["cautions"])]),
    )


def about_edges(grid: Grid, choice: int, chosen: Mapping[str, Any]) -> Iterator[str]:
    """The tuned numbers that are the least or the greatest of at least three, and could go on."""
    ends = np.cumsum([len(branch.candidates) for branch in grid.branches])
    for key, values in grid.branches[np.searchsorted(ends, choice, "right")].axes.items():
        numbers = [v for v in values if isinstance(v, Real) and not isinstance(v, bool)]
        value = chosen[key]
        if len(set(numbers)) < 3 or value not in numbers:
            continue
        least = 1 if all(isinstance(v, Integral) for v in numbers) and key != "penalty" else 0
        if value == max(numbers) and None not in values:
            side = "greatest"
        elif value == min(numbers) and value > least:
            side = "least"
        else:
            continue
        yield (
            f"The chosen {key}, {level_text(value)}, lies at the edge of its grid: it is the "
            f"{side} value tried, and a better one may lie beyond. Extend tune.{key}."
        )


def about_flexibility(table: Table, grid: Grid, choice: int) -> Iterator[str]:
    """Whether a forest clearly beats the default model, which is linear."""
    if len(table.y) < _FEWEST_ROWS_FOR_FOREST or not table.kind.is_among(Forest.tasks):
        return
    if gain := forest_advantage(table, grid.candidates[choice]):
        loss = metric_name("brier" if table.labels else "squared")
        yield (
            f"A flexible model does clearly better: in a quick trial, a forest's {loss} was "
            f"{percent(gain)} lower than this linear model's. Try learner=forest."
        )
