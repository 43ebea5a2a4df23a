"""Is one model better than another on the user's table? Both meet the same splits."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from simstudy.assessment.batch import Batch, Run
from simstudy.assessment.setup import Setup
from simstudy.config.cells import with_test
from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError, RunError
from simstudy.core.stream import Stream
from simstudy.evaluation.cautions import cautions
from simstudy.evaluation.dataset import FIGURES, apparent_values
from simstudy.evaluation.recipes import Recipe, completed_setup, sample_of
from simstudy.protocols import Protocol
from simstudy.protocols.calibrated import within_range
from simstudy.protocols.outcome import Estimate
from simstudy.tables import Table

if TYPE_CHECKING:
    import xarray as xr

USUAL_TEST = "guarded_t"
"""For folds and random splits. benchmarks/comparisons.py chose it."""


class Rival(NamedTuple):
    """As `understand` gives them."""

    table: Table
    recipe: Recipe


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


def _own_figures(run: Run, metrics: Sequence[str]) -> list[Floats]:
    estimates, unknown = run.estimates(), (np.full(1, np.nan),) * 2
    return [
        np.concatenate([e.value, *(e.interval or unknown)])
        for e in map(estimates.__getitem__, metrics)
    ]


def with_usual_test(protocol: Protocol) -> Protocol:
    try:
        return with_test({"": protocol}, USUAL_TEST)[""]
    except InputError:  # it has a test of its own already, or other tests, or none
        return protocol


def _checked_as_paired(setup: Setup) -> Setup:
    """Each model has a setup of its own, since each may take the table in another form."""
    paired = replace(setup, versus=setup.grid)
    paired.check()
    return paired


def _same_splits(run: Run, other: Run) -> bool:
    first, second = run.outcome.tested, other.outcome.tested
    if not (first and second):
        return True
    return np.array_equal(first.splits.counts, second.splits.counts)


@dataclass(frozen=True)
class Comparison:
    """The learner's name and, by theirs, the rivals with the setups in which they are fitted."""

    name: str
    rivals: Mapping[str, Rival]
    setups: Mapping[str, Setup]

    @classmethod
    def of(
        cls,
        name: str,
        table: Table,
        setup: Setup,
        rivals: Mapping[str, Rival],
        keys: Mapping[str, Any],
    ) -> tuple[Self, Setup]:
        """Also the learner's own setup, whose protocols now have their tests."""
        labels = {branch.learner.label for branch in setup.grid.branches}
        name = name or (labels.pop() if len(labels) == 1 else "tuned model")
        rivals = {f"{k} (versus)" if k == name else k: rival for k, rival in rivals.items()}
        protocols = with_test(setup.protocols, keys.get("test"))
        protocols = {label: with_usual_test(protocol) for label, protocol in protocols.items()}
        setups = {}
        for label, (own, recipe) in rivals.items():
            if not (np.array_equal(own.rows, table.rows) and np.array_equal(own.y, table.y)):
                raise InputError(
                    f"{name} and {label} would get different rows of this data. Drop the rows "
                    "that one of them cannot take."
                )
            config = recipe.config | {"protocol": protocols, "metric": setup.metrics}
            found = completed_setup(config, recipe.problem, own_metrics="metric" in keys)
            setups[label] = _checked_as_paired(found)
        return cls(name, rivals, setups), _checked_as_paired(replace(setup, protocols=protocols))

    def described(self) -> dict[str, Any]:
        """What the comparison adds to a result's configuration."""
        rivals = self.rivals.items()
        versus = {k: recipe.described | {"data": table.digest} for k, (table, recipe) in rivals}
        for name, setup in self.setups.items():
            versus[name] |= {"chosen_by": setup.tune_metric.label} if len(setup.grid) > 1 else {}
        return {"name": self.name, "versus": versus}

    def runs(self, seed: int) -> dict[str, dict[str, Run]]:
        """By rival and protocol."""
        found = {}
        for name, setup in self.setups.items():
            sample, stream = sample_of(self.rivals[name].table), Stream(seed, 0, range(1))
            batch = Batch(setup, setup.grid, sample, stream, setup.metrics)
            found[name] = {label: batch.run(label) for label in setup.protocols}
        return found

    def cautions(self, known: Sequence[str]) -> list[str]:
        """Those that only a rival gives cause for."""
        return [
            f"For {name}: {text}"
            for name, setup in self.setups.items()
            for text in cautions(setup, self.rivals[name].table)
            if text not in known
        ]

    def remarks(self, told: Sequence[str]) -> list[str]:
        """What the summaries of the rivals' tables add to these lines."""
        return [t for rival in self.rivals.values() for t in rival.table.summary if t not in told]


def with_differences(
    dataset: "xr.Dataset",
    learner: str,
    runs: Mapping[str, Run],
    rivals: Mapping[str, Mapping[str, Run]],
    remarks: Sequence[str] = (),
) -> "xr.Dataset":
    """`estimate` and its bounds become those of the difference from the first rival."""
    metrics, differences = dataset["metric"].values.tolist(), []
    for label, run in runs.items():
        others = [own[label] for own in rivals.values()]
        if not all(_same_splits(run, other) for other in others):
            raise RunError(f"{label} splits the rows differently for each model. Seed it.")
        found = [_only(run, metrics).minus(other) for other in others]
        differences.append([_differences(run, others, m, [f[m] for f in found]) for m in metrics])
    models = [
        [_own_figures(run, metrics) for run in own.values()] for own in (runs, *rivals.values())
    ]
    dims, setup = ("protocol", "metric"), next(iter(runs.values())).batch.setup
    paired = np.transpose(differences, (3, 2, 0, 1))
    names = ("difference", "difference_lower", "difference_upper", "p_value", "p_unadjusted")
    variables: dict[str, Any] = {
        name: (("versus", *dims), values) for name, values in zip(names, paired, strict=True)
    }
    for name, own, first in zip(
        FIGURES, np.moveaxis(np.array(models), -1, 0), paired[:3, 0], strict=True
    ):
        variables |= {name: (dims, first), f"model_{name}": (("model", *dims), own)}
    apparent = [apparent_values(own, setup.metrics) for own in rivals.values()]
    apparent.insert(0, dataset["apparent"].values)
    optimism = apparent - variables["model_estimate"][1]
    for name, own in (("apparent", np.array(apparent)), ("optimism", optimism)):
        variables |= {name: (dims, own[0] - own[1]), f"model_{name}": (("model", *dims), own)}
    tests = [[setup.test_name(label, metric) for metric in metrics] for label in runs]
    variables["test_name"] = dims, np.array(tests, object)
    variables["nominal_level"] = "protocol", [setup.nominal_level(label) for label in runs]
    notes = {"remarks": remarks, "selecting": [m for m in metrics if setup.metrics[m].selects]}
    return (
        dataset.assign(variables)
        .assign_coords(versus=list(rivals), model=[learner, *rivals])
        .assign_attrs(comparison=json.dumps(notes))
    )


def _only(run: Run, metrics: Sequence[str]) -> Run:
    """Without the estimates that only served the held-out predictions."""
    estimates = {name: run.outcome.estimates[name] for name in metrics}
    return replace(run, outcome=replace(run.outcome, estimates=estimates))
