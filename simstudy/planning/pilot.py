"""A pilot table: its measured learning curve, and the stand-in that forecasts beyond it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from simstudy.advice.scenarios import Scenario, TableScenario
from simstudy.assessment.setup import Setup
from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError
from simstudy.evaluation.defaults import suitable_protocol
from simstudy.evaluation.recipes import problem_of, run_protocols
from simstudy.planning.simulator import Simulator

_LEVEL = 0.8
"""Of the band around a forecast."""
_ERROR_OF_GAIN = 0.5
"""The share of a forecast gain by which the band allows it to be wrong."""
_STEP = 1.25
_ORDER_WARNING = (
    "Neighbouring rows of this table are alike, as in time. The plan treats them as independent, "
    "so it is too hopeful about later rows."
)


class Score(NamedTuple):
    """A cross-validated score, and the distances to its limits."""

    value: float
    below: float
    above: float


def independent_rows(data: Any, y: Any, keys: Mapping[str, Any], seed: int, mend: bool) -> Scenario:
    """The table without any order in time that was found in it, which more rows would not keep."""
    for key in sorted(keys.keys() & {"time", "coordinates"}):
        raise InputError(
            f"plan draws independent rows or groups, so it cannot use {key}. Leave that out; for a "
            "time to an event, give target=TIME event=COLUMN."
        )
    scenario = TableScenario.of(data, y, {k: v for k, v in keys.items() if k != "n"}, seed, mend)
    table = replace(scenario.table, times=None)
    return replace(scenario, table=table, known=problem_of(table)) if scenario.placed else scenario


@dataclass(frozen=True)
class Pilot:
    """`setup` cross-validates the learner on the table, as `evaluate` would."""

    scenario: Scenario
    setup: Setup

    @classmethod
    def of(cls, scenario: Scenario, planned: Setup) -> Self:
        """Of the `planned` metrics, it measures those that say how good a model is."""
        protocol = suitable_protocol(scenario.table, tuned=planned.tuned)
        metrics = {
            label: metric.pooled_unless_set()
            for label, metric in planned.metrics.items()
            if metric.selects and metric.estimable
        }
        protocols = {"pilot": protocol.updated({"confidence": _LEVEL})}
        setup = replace(planned, protocols=protocols, metrics=metrics, problem=scenario.known)
        setup.check()
        return cls(scenario, setup)

    @property
    def parameters(self) -> int:
        """Of a regression model, in which one level of each category is the reference."""
        table = self.scenario.table
        return max(table.x.shape[1] - sum(bool(f.levels) for f in table.encoder.features), 1)

    def about(self) -> dict[str, Any]:
        findings = self.scenario.findings
        notes = [one.note for one in findings if one.times is None]
        warning = _ORDER_WARNING if len(notes) < len(findings) else ""
        return {"warning": warning, "table": [*self.scenario.summary.splitlines(), *notes]}

    @cached_property
    def _cross_validated(self) -> tuple[int, dict[str, Score]]:
        run = run_protocols(self.setup, self.scenario.table, self.scenario.seed)["pilot"]
        scores = {}
        for label, estimate in run.estimates().items():
            value, (low, high) = estimate.value[0], np.ravel(estimate.interval or (np.nan, np.nan))
            if np.isfinite(value):
                scores[label] = Score(float(value), float(value - low), float(high - value))
        assert run.outcome.tested is not None
        return round(run.outcome.tested.splits.counts.sum(-1).mean()), scores

    @property
    def trained_rows(self) -> int:
        """Of the models that cross-validation tests."""
        return self._cross_validated[0]

    @property
    def scores(self) -> dict[str, Score]:
        return self._cross_validated[1]

    def shift_curves(self, simulator: Simulator, budget: float) -> None:
        """Shift the stand-in's learning curves, so that they pass through the table's scores."""
        simulated = simulator.mean(self.trained_rows, budget, 256)
        gaps = {label: score.value - simulated[label] for label, score in self.scores.items()}
        simulator.offsets = {label: gap for label, gap in gaps.items() if math.isfinite(gap)}

    def measured(self, simulator: Simulator, budget: float) -> dict[int, dict[str, float]]:
        """By training size, the mean score on the table's other rows."""
        found = {self.trained_rows: {label: one.value for label, one in self.scores.items()}}
        setup = replace(self.setup, protocols=simulator.setup.protocols)
        for halvings in (1, 2, 3):
            if subsamples := self.scenario.subsamples(self.scenario.known.n >> halvings):
                source, n = subsamples
                own = replace(simulator.on(source), setup=setup, offsets={})
                if n >= simulator.smallest and own.can_run(n):
                    found[n] = own.mean(n, budget / 3, 64)
        return found

    def band(self, label: str, forecast: Floats) -> tuple[Floats, Floats]:
        """It allows for the sampling error of the table's score, and of the gain from there."""
        score = self.scores.get(label, Score(np.nan, np.nan, np.nan))
        error = _ERROR_OF_GAIN * (forecast - score.value)
        low, high = forecast - np.hypot(score.below, error), forecast + np.hypot(score.above, error)
        if label not in self.setup.metrics:
            return low, high
        limits = self.setup.metrics[label].limits(self.setup.problem.target)
        return low.clip(*limits), high.clip(*limits)

    def signals(self, simulator: Simulator, measure: str, budget: float) -> tuple[float, float]:
        """The factors on the signal that would move the table's score to its two limits."""
        weaker, stronger = (
            simulator.on(source).mean(self.trained_rows, budget / 2, 32)[measure]
            for factor in (1 / _STEP, _STEP)
            if (source := simulator.scaled(factor))
        )
        slope = max((stronger - weaker) / math.log(_STEP**2), 1e-9)
        score = self.scores.get(measure, Score(np.nan, np.inf, np.inf))
        down, up = np.exp(np.nan_to_num(np.array(score[1:]) / slope, nan=1).clip(0.05, 0.7))
        return round(1 / down, 2), round(up, 2)
