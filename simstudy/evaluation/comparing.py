"""Is one model better than another on the user's table? Both meet the same splits."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from simstudy.assessment.batch import Run
from simstudy.assessment.setup import Setup
from simstudy.config.cells import with_test
from simstudy.core.arrays import Dataset, Floats
from simstudy.core.errors import InputError, RunError
from simstudy.evaluation.cautions import about_fits, cautions
from simstudy.evaluation.dataset import DIFFERENCE, FIGURES, Runs, performance, with_cautions
from simstudy.evaluation.recipes import Recipe, completed_setup, run_protocols
from simstudy.protocols import Protocol
from simstudy.protocols.calibrated import within_range
from simstudy.protocols.outcome import Estimate
from simstudy.tables import Table

USUAL_TEST = "guarded_t"
"""For folds and random splits. benchmarks/comparisons.py chose it."""


def holm(p_values: Floats) -> tuple[Floats, Floats]:
    """Holm's adjusted p-values, and the number of tests left at each one's step. NaN stays NaN."""
    order = np.argsort(p_values)[: np.count_nonzero(np.isfinite(p_values))]
    adjusted, left = np.full(len(p_values), np.nan), np.ones(len(p_values))
    left[order] = np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(left[order] * p_values[order]), 1)
    return adjusted, left


def _interval(
    run: Run, other: Run, name: str, difference: Estimate, confidence: float
) -> tuple[float, float]:
    """The test's own if it is a t test, and otherwise the protocol's."""
    first, second, bounds = run.outcome.tested, other.outcome.tested, difference.interval
    metric, procedure = run.validator.metrics[name], run.procedure
    if first and second and difference.p_value is not None:
        paired = first.minus(second)
        test = procedure.test(metric, weighted=paired.sample.weights is not None)
        if test and test.error:
            bounds = test.error(paired, metric).interval(difference.value, confidence)
        else:
            bounds = replace(procedure, confidence=confidence).bounds(paired, metric, difference)
        bounds = bounds and within_range(bounds, paired, metric)
    low, high = np.concatenate(bounds) if bounds else np.full(2, np.nan)
    return low, high


def _agreeing(value: float, low: float, high: float, *, shown: bool) -> tuple[float, float]:
    """An interval that contradicts its test ends at 0."""
    if not shown:
        return np.minimum(low, 0), np.maximum(high, 0)
    return (np.maximum(low, 0), high) if value > 0 else (low, np.minimum(high, 0))


def _differences(run: Run, others: Sequence[Run], name: str, found: Sequence[Estimate]) -> Floats:
    """(rivals, 5): the difference, its bounds, and its p-value with and without Holm's method."""
    alpha = round(1 - run.procedure.confidence, 12)
    plain = np.array([np.nan if one.p_value is None else one.p_value[0] for one in found])
    adjusted, left = holm(plain)
    # Holm's method stops at its first failure, and that step's level stands for all the rest.
    left[adjusted >= alpha] = left[adjusted >= alpha].max(initial=1)
    rows = []
    for other, one, p_value, tests in zip(others, found, adjusted, left, strict=True):
        bounds = _interval(run, other, name, one, 1 - alpha / tests)
        if np.isfinite(p_value):
            bounds = _agreeing(one.value[0], *bounds, shown=p_value < alpha)
        rows.append([one.value[0], *bounds, p_value])
    return np.column_stack([rows, plain])


def with_usual_tests(protocols: Mapping[str, Protocol]) -> dict[str, Protocol]:
    found = dict(protocols)
    for label, protocol in protocols.items():
        with suppress(InputError):  # it has a test of its own already, or other tests, or none
            found |= with_test({label: protocol}, USUAL_TEST)
    return found


def _checked_as_paired(setup: Setup) -> Setup:
    """Each model has a setup of its own, since each may take the table in another form."""
    paired = replace(setup, versus=setup.grid)
    paired.check()
    return paired


def _paired(run: Run, other: Run, metrics: Collection[str]) -> dict[str, Estimate]:
    """The differences, without those of metrics that only served the held-out predictions."""
    first, second = run.outcome.tested, other.outcome.tested
    if first and second and not np.array_equal(first.splits.counts, second.splits.counts):
        raise RunError(f"{run.label} splits the rows differently for each model. Seed it.")
    estimates = {name: run.outcome.estimates[name] for name in metrics}
    return replace(run, outcome=replace(run.outcome, estimates=estimates)).minus(other)


def with_differences(
    dataset: Dataset, models: Mapping[str, Runs], remarks: Sequence[str] = ()
) -> Dataset:
    """From the runs of the dataset's own model and then of its rivals, by name and protocol.

    Each of its figures, such as `estimate`, becomes that of the difference from the first rival.
    """
    runs, *rivals = models.values()
    setup, differences = next(iter(runs.values())).batch.setup, []
    metrics, dims = setup.metrics, ("protocol", "metric")
    for label, run in runs.items():
        others = [own[label] for own in rivals]
        found = [_paired(run, other, metrics) for other in others]
        differences.append([_differences(run, others, m, [f[m] for f in found]) for m in metrics])
    paired = np.transpose(differences, (3, 2, 0, 1))
    names = (*DIFFERENCE, "p_value", "p_unadjusted")
    variables: dict[str, Any] = {
        name: (("versus", *dims), values) for name, values in zip(names, paired, strict=True)
    }
    of_rivals = [performance(own, metrics) for own in rivals]
    for name in of_rivals[0]:
        own = np.array([dataset[name].values, *(one[name] for one in of_rivals)])
        first = paired[FIGURES.index(name), 0] if name in FIGURES else own[0] - own[1]
        variables |= {name: (dims, first), f"model_{name}": (("model", *dims), own)}
    tests = [[setup.test_name(label, metric) for metric in metrics] for label in runs]
    variables["test_name"] = dims, np.array(tests, object)
    variables["nominal_level"] = "protocol", [setup.nominal_level(label) for label in runs]
    notes = {"remarks": remarks, "selecting": [k for k, m in metrics.items() if m.selects]}
    return (
        dataset.assign(variables)
        .assign_coords(versus=list(models)[1:], model=list(models))
        .assign_attrs(comparison=json.dumps(notes))
    )


class Comparison:
    """The learner's `name` and `setup`, whose protocols now have their tests, and its rivals'.

    `described` is what the comparison adds to a result's configuration.
    """

    def __init__(
        self,
        name: str,
        table: Table,
        setup: Setup,
        rivals: Mapping[str, tuple[Table, Recipe]],
        keys: Mapping[str, Any],
    ) -> None:
        labels = {branch.learner.label for branch in setup.grid.branches}
        self.name = name or (labels.pop() if len(labels) == 1 else "tuned model")
        rivals = {f"{k} (versus)" if k == self.name else k: one for k, one in rivals.items()}
        protocols = with_usual_tests(with_test(setup.protocols, keys.get("test")))
        self.rivals: dict[str, tuple[Setup, Table]] = {}
        versus = {}
        for label, (own, recipe) in rivals.items():
            if not (np.array_equal(own.rows, table.rows) and np.array_equal(own.y, table.y)):
                raise InputError(
                    f"{self.name} and {label} would get different rows of this data. Drop the "
                    "rows that one of them cannot take."
                )
            config = recipe.config | {"protocol": protocols, "metric": setup.metrics}
            found = completed_setup(config, recipe.problem, own_metrics="metric" in keys)
            self.rivals[label] = _checked_as_paired(found), own
            tuning = {"chosen_by": found.tune_metric.label} if len(found.grid) > 1 else {}
            versus[label] = recipe.described | {"data": own.digest} | tuning
        self.setup = _checked_as_paired(replace(setup, protocols=protocols))
        self.described, self._summary = {"name": self.name, "versus": versus}, table.summary

    def added_to(self, dataset: Dataset, runs: Runs, seed: int) -> Dataset:
        """Runs the rivals. Of their cautions and their tables' summaries, it adds what is new."""
        told, known = self._summary, json.loads(dataset.attrs["cautions"])
        rivals = {name: run_protocols(*own, seed) for name, own in self.rivals.items()}
        remarks = [t for _, table in self.rivals.values() for t in table.summary if t not in told]
        texts = [(k, t) for k, own in self.rivals.items() for t in cautions(*own) if t not in known]
        texts += [(name, text) for name, own in rivals.items() for text in about_fits(own)]
        dataset = with_differences(dataset, {self.name: runs, **rivals}, remarks)
        return with_cautions(dataset, (f"For {name}: {text}" for name, text in texts))
