"""`by=`: the figures of each subgroup or site, and whether they differ."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simstudy.core.arrays import Dataset, Floats, Ints
from simstudy.core.cores import for_each
from simstudy.core.errors import InputError
from simstudy.data.sample import Sample
from simstudy.evaluation.comparing import holm
from simstudy.evaluation.dataset import FIGURES, Runs, confidence_level, held_out_rows
from simstudy.evaluation.heterogeneity import random_effects, smoothed, unbounded, welch_p_value
from simstudy.metrics import Metric
from simstudy.protocols.given import OF_HELD_OUT, AsGiven, sampling_error, untrained
from simstudy.protocols.outcome import Estimate
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.procedure import Procedure
from simstudy.tables import Table
from simstudy.tables.column import Column
from simstudy.tables.words import folded
from simstudy.targets import Target

FEWEST_ROWS, FEWEST_EVENTS, FEWEST_GROUPS = 30, 10, 5
POOLED = ("pooled", "pooled_lower", "pooled_upper", "new_site_lower", "new_site_upper")
_MOST_SUBGROUPS, _ROWS_PER_SUBGROUP, _FEWEST_SITES = 200, 10, 3


@dataclass(frozen=True)
class Subgroups:
    """`codes` (n,) give the level of each of a table's rows. As `sites`, they are its groups."""

    name: str
    levels: tuple[str, ...]
    codes: Ints
    sites: bool

    @classmethod
    def of(cls, column: Column, table: Table) -> Self:
        """`column` has every row of the table's source."""
        column, name = column.at(table.rows), column.name
        if name == table.target:
            raise InputError(f"by= names the target, {name!r}. Name another column.")
        sites = table.groups is not None and _same_partition(
            column.codes(column.distinct), table.groups
        )
        same = str if sites or column.order else folded  # as the levels of a feature are read
        known = (*(column.order or column.levels(caseless=same is folded)), "")
        places = {same(level): place for place, level in enumerate(known)}
        used, codes = np.unique([places[same(text)] for text in column.texts], return_inverse=True)
        if len(used) == 1:
            raise InputError(f"Column {name!r} has one value, but by= needs at least two.")
        if len(used) > min(max(len(codes) // _ROWS_PER_SUBGROUP, 5), _MOST_SUBGROUPS):
            raise InputError(
                f"Column {name!r} has {len(used):,} values in {len(codes):,} rows, too many for "
                "by=. Give a column with a few categories, such as bands of it."
            )
        return cls(name, tuple(known[place] or "(missing)" for place in used), codes, sites)


def _same_partition(first: Ints, second: Ints) -> bool:
    pairs = np.unique(np.column_stack([first, second]), axis=0)
    return len(pairs) == len(np.unique(first)) == len(np.unique(second))


def events(y: Floats, target: Target) -> float:
    """The rows of the positive class, or with an event; NaN for other targets."""
    return float(target.stratum(y).sum()) if target.strata == 2 else np.nan


def is_too_small(sample: Sample) -> bool:
    """With too few rows, groups, events by the horizon, or rows outside its largest class."""
    y = sample.y[0] if sample.weights is None else sample.y[sample.weights > 0]
    if len(y) < FEWEST_ROWS or 0 < sample.problem.groups < FEWEST_GROUPS:
        return True
    target = sample.target
    if target.horizon:
        return np.sum(target.stratum(y) * (y <= target.horizon)) < FEWEST_EVENTS
    return bool(target.strata and len(y) - np.bincount(target.stratum(y)).max() < FEWEST_EVENTS)


def figures_of(tested: Predictions, metric: Metric, procedure: Procedure) -> Floats:
    """The estimate, its bounds, its standard error with degrees of freedom, and its trials."""
    value = tested.score(metric)[:, 0]
    trials = metric.trials(tested.y, tested.outputs[metric.needs], tested.weight)
    bounds = procedure.bounds(tested, metric, Estimate(value))
    error = sampling_error(tested, metric)
    assert bounds is not None
    count = np.count_nonzero(trials, axis=-1).ravel()
    return np.array(np.broadcast_arrays(value, *bounds, *error, count))


def equality_p_value(figures: Floats, metric: Metric, target: Target) -> float:
    """Of equal true values, from the figures (6, k) of subgroups."""
    value, _, _, error, df, trials = figures
    values, errors, _ = unbounded(value, error, trials, metric.limits(target))
    if metric.ranks or metric.rests_on_extremes:  # without its worst rows, one looks certain
        errors = np.maximum(errors, smoothed(errors, trials))
    usable = np.isfinite(values + errors) & (errors > 0)
    return welch_p_value(values[usable], errors[usable], df[usable]) if usable.sum() > 1 else np.nan


def pooled(figures: Floats, metric: Metric, target: Target, confidence: float) -> Floats:
    """`POOLED`, from the figures (6, k) of sites.

    A site's own standard error rises or falls with its estimate, and as a weight would bias the
    mean. So the errors are smoothed.
    """
    (value, _, _, error, _, trials), limits = figures, metric.limits(target)
    values, errors, back = unbounded(value, error, trials, limits)
    usable = np.isfinite(values + errors) & (errors > 0)
    if usable.sum() < _FEWEST_SITES:
        return np.full(len(POOLED), np.nan)
    found = back(
        random_effects(values[usable], smoothed(errors[usable], trials[usable]), confidence)
    )
    # The scale never reaches an end of the range, though a site may.
    found[3:] = np.where(np.isin(limits, value), limits, found[3:])
    return found


def with_subgroups(
    dataset: Dataset, by: Subgroups, runs: Runs, metrics: Mapping[str, Metric], *, fitted: bool
) -> Dataset:
    """From predictions that are given, or are by models `fitted` to the table's other rows."""
    if (held := held_out_rows(runs)) is None:
        return dataset
    run, rows, _, outputs = held
    whole = replace(run.batch.sample, groups=None) if by.sites else run.batch.sample
    confidence = confidence_level(dataset)
    roles = {"grouped": whole.groups is not None, "weighted": whole.weights is not None}
    procedure = AsGiven(confidence=confidence).updated(roles).procedure
    procedure = replace(procedure, intervals=OF_HELD_OUT) if fitted else procedure
    codes, size, target = by.codes[rows], len(by.levels), whole.target
    found = np.full((6, size, len(metrics)), np.nan)
    counts, small = np.full(size, events(whole.y[0, :0], target)), np.full(size, True)

    def measure(code: int) -> None:
        own = codes == code
        sample = whole.subset(rows[own][None])
        tested = untrained(sample, {name: values[own][None] for name, values in outputs.items()})
        counts[code], small[code] = events(sample.y[0], target), is_too_small(sample)
        for m, metric in enumerate(metrics.values()):
            if own.sum() >= (2 if metric.per_row else FEWEST_ROWS):
                found[:, code, m] = figures_of(tested, metric, procedure)[:, 0]
            else:
                found[0, code, m] = tested.score(metric).item()
            if small[code] and not metric.per_row:  # its interval would not hold its level
                found[1:3, code, m] = np.nan

    for_each(measure, np.unique(codes), len(rows))
    sizes, each = np.bincount(codes, minlength=size), list(enumerate(metrics.values()))
    p_values = np.array([equality_p_value(found[:, ~small, m], one, target) for m, one in each])
    by_metric = {"p_value": holm(p_values)[0], "p_unadjusted": p_values}
    if by.sites:  # without those with few events, only the sites of high risk would be pooled
        large = found[:, sizes >= FEWEST_ROWS]
        means = [pooled(large[..., m], one, target, confidence) for m, one in each]
        by_metric |= dict(zip(POOLED, np.transpose(means), strict=True))
    by_level = {"rows": sizes, "events": counts, "too_small": small}
    dataset = dataset.assign_coords(subgroup=list(by.levels)).assign_attrs(by=by.name)
    for dims, variables in (
        (("subgroup", "metric"), dict(zip(FIGURES, found, strict=False))),
        ("subgroup", by_level),
        ("metric", by_metric),
        ("row", {"code": codes}),
    ):
        dataset = dataset.assign({f"subgroup_{k}": (dims, v) for k, v in variables.items()})
    return dataset
