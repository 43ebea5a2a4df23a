"""The simulations behind one piece of advice, and the figures that follow from them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simstudy.advice.budget import ENOUGH_REPLICATES, Budget, replicate_seconds, within_budget
from simstudy.advice.candidates import is_mistake
from simstudy.advice.ranking import recommended, rows_needed
from simstudy.advice.scenarios import Scenario
from simstudy.advice.signal_matching import sampling_error
from simstudy.advice.simulating import passes, quietly
from simstudy.advice.stand_in_study import FEWEST_REPLICATES, MOST_REPLICATES, StandInStudy
from simstudy.assessment.setup import Setup
from simstudy.core.arrays import Dataset, power_of_two
from simstudy.distributions import Distribution
from simstudy.evaluation.recipes import run_protocols
from simstudy.metrics import Metric

STRENGTHS = {"weaker": 2 / 3, "stronger": 3 / 2}
_SHARE_ALONE, _SHARE_WITH_CHECKS = 0.9, 0.55
"""Of the time, for the fitted stand-in. Each check has a quarter of its replicates."""
_RANGE_ERRORS = 1.645
_MISFIT = np.array([0.1, 0.14])
"""The relative error that a stand-in's form leaves in an RMSE: if too high, and if too low."""


@dataclass
class Experiment:
    """`asked` has the user's own learners, and `setup` those that are simulated.

    Making one fits the stand-in.
    """

    scenario: Scenario
    asked: Setup
    own_protocols: bool
    budget: Budget
    say: Callable[[str], object]

    def __post_init__(self) -> None:
        self._start = time.process_time()
        self.say("Fitting the stand-in.")
        with quietly():
            self.setup, self.slowness, self.substitutions = within_budget(
                self.asked, self.scenario, self.budget, own_protocols=self.own_protocols
            )
            self.n = self.setup.problem.n
            self.source = self.scenario.source(self.setup.grid, self.n)
        self._honest = [k for k in self.setup.protocols if not is_mistake(k, self.asked)]

    def _simulation(self, setup: Setup, source: Distribution, n: int) -> StandInStudy:
        setup, budget = replace(setup, problem=source.problem(n)), self.budget
        return StandInStudy(source, setup, self.scenario.seed, budget.n_jobs, budget.progress)

    def _fitted(self) -> tuple[StandInStudy, bool]:
        """Also, whether there is time for the checks."""
        budget, each = self.budget, replicate_seconds(self.setup, self.slowness)
        simulation = self._simulation(self.setup, self.source.at(1.0), self.n)
        self.say(f"Simulating the stand-in 'fitted', with n = {self.n:,}.")
        if budget.replicates:
            simulation.run(budget.replicates)
            return simulation, budget.checks
        checks = budget.checks and ENOUGH_REPLICATES * each < budget.seconds * _SHARE_WITH_CHECKS
        share = _SHARE_WITH_CHECKS if checks else _SHARE_ALONE
        left = max(budget.seconds - (time.process_time() - self._start), budget.seconds / 2)
        if (least := FEWEST_REPLICATES * each) > 1.5 * budget.seconds:
            self.say(f"Even the fewest replicates take about {least:.2g} s.")
        planned = MOST_REPLICATES
        if self.slowness == 1:
            planned = power_of_two(1.2 * share * budget.seconds / each)
        simulation.run_for(share * left, planned)
        return simulation, checks

    def _checks(self, replicates: int) -> dict[str, Dataset]:
        plans = {name: (self.source.at(strength), self.n) for name, strength in STRENGTHS.items()}
        if subsamples := self.scenario.subsamples(self.n):
            plans["subsamples"] = subsamples
        found = {}
        for name, (source, n) in plans.items():
            simulation = self._simulation(self.setup, source, n)
            if passes(simulation.setup.check):
                self.say(f"Simulating the stand-in {name!r}, with n = {n:,}.")
                simulation.run(replicates)
                found[name] = simulation.figures(self._honest)
        if "subsamples" in found:  # their truth is too noisy to say what an interval holds
            found["subsamples"]["coverage"] *= np.nan
        return found

    def _range(self, own: Dataset, metric: Metric) -> dict[str, float]:
        """A range for the advised protocol's RMSE, which allows for the table's sampling error,
        Monte Carlo error and the stand-in's misspecification."""
        rmse, scenario, grids = float(own["rmse"]), self.scenario, self.setup.grids
        variances = (float(own["rmse_mcse"]) / rmse if rmse else 0) ** 2 + _MISFIT**2
        if scenario.data is not None:
            with quietly():
                spread = sampling_error(self.source.at(1.0), grids, metric, self.n, scenario.seed)
            rows = min(scenario.known.n, scenario.n)
            variances += np.nan_to_num(spread, nan=1.0) ** 2 * self.n / rows
        below, above = np.exp(_RANGE_ERRORS * np.sqrt(variances)).tolist()
        rmse *= scenario.scale(self.n)
        most = max(rmse, 0.5) if metric.bounded else np.inf
        return {"rmse_low": rmse / below, "rmse_high": min(rmse * above, most)}

    def _at_more_rows(self, advised: Setup, figure: str, replicates: int) -> float:
        """The figure at four times the rows; NaN unless enough replicates are cheap."""
        n = 4 * self.n
        each = replicate_seconds(replace(advised, problem=self.scenario.problem(n)), self.slowness)
        replicates = min(replicates, power_of_two(0.12 * self.budget.seconds / each))
        if replicates < ENOUGH_REPLICATES:  # they would say less than the square-root law does
            return np.nan
        simulation = self._simulation(advised, self.source.at(1.0), n)
        simulation.run(replicates)
        return float(simulation.figures(list(advised.protocols))[figure].item())

    def _rows_needed(self, own: Dataset, advised: Setup, checks: bool) -> dict[str, Any]:
        """For the wanted RMSE or, with two learners, for the difference that is to be detected."""
        scenario, budget = self.scenario, self.budget
        key, figure, wanted = "precision", "rmse", budget.precision
        if "detectable" in own and (budget.difference or not budget.precision):
            key, figure, wanted = "difference", "detectable", budget.difference
        sizes, values, scale = [self.n], [float(own[figure])], scenario.scale(self.n)
        if not values[0] > 0 or scenario.on_map:
            return {}
        wanted = wanted or float(f"{values[0] * scale / 2:.2g}")
        if checks and wanted < values[0] and scale == 1 and not scenario.placed:
            larger = self._at_more_rows(advised, figure, int(own["n_replicates"]))
            if 0 < larger < values[0]:
                sizes, values = [*sizes, 4 * self.n], [*values, larger]
        return {key: wanted, "rows_needed": rows_needed(sizes, values, wanted)}

    def _observed(self, advised: Setup, label: str, metric: str) -> float:
        """The estimate on the table itself, to hold the stand-in against."""
        protocol, estimates = advised.protocols[label], []
        for grid in advised.grids:  # under the label that gives it the splits of `evaluate`
            setup = replace(advised, grid=grid, protocols={protocol.label: protocol})
            with quietly():
                (run,) = run_protocols(setup, self.scenario.table, self.scenario.seed).values()
            estimates.append(run.outcome.estimates[metric].value[0])
        return float(estimates[0] - sum(estimates[1:]))

    def _of_advised(self, own: Dataset, checks: bool) -> dict[str, Any]:
        """What follows from the figures of the advised protocol, on the first metric."""
        label, name, scenario = own["protocol"].item(), own["metric"].item(), self.scenario
        protocol, metric = self.setup.protocols[label], self.setup.metrics[name]
        advised = replace(self.setup, protocols={label: protocol}, metrics={name: metric})
        facts = self._range(own, metric) | self._rows_needed(own, advised, checks)
        at_own_size = scenario.data is not None and self.n == scenario.rows == scenario.known.n
        if self.budget.checks and at_own_size:
            facts["observed"] = self._observed(advised, label, name)
        if np.isfinite(detectable := float(own.get("detectable", np.nan))):
            facts["detectable"] = detectable * scenario.scale(self.n)
        return facts

    def run(self) -> Dataset:
        import xarray as xr

        simulation, checks = self._fitted()
        fitted = simulation.figures(self._honest)
        found = {"fitted": fitted}
        if checks:
            found |= self._checks(max(simulation.replicates // 4, FEWEST_REPLICATES))
        dataset = xr.concat(list(found.values()), "stand_in", data_vars="all", join="exact")
        dataset = dataset.assign_coords(stand_in=list(found)).assign(
            n_fits=fitted["n_fits"], recommended=("metric", recommended(fitted))
        )
        facts: dict[str, Any] = {"scale": self.scenario.scale(self.n)}
        if self.budget.checks and not checks:
            facts["checks_left_out"] = 1
        if label := str(dataset["recommended"].values[0]):
            facts |= self._of_advised(fitted.sel(protocol=label).isel(metric=0), checks)
        return dataset.assign_attrs(facts)
