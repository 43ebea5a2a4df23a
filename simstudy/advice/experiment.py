"""The simulations behind one piece of advice, and the figures that follow from them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy.advice.budget import ENOUGH_REPLICATES, Budget, Simulated
from simstudy.advice.candidates import allows, is_mistake
from simstudy.advice.ranking import recommended, rows_needed
from simstudy.advice.scenarios import Scenario, StandInFamily
from simstudy.advice.signal_matching import sampling_error
from simstudy.advice.stand_in_study import FEWEST_REPLICATES, MOST_REPLICATES, StandInStudy, quietly
from simstudy.assessment.batch import Batch
from simstudy.assessment.setup import Setup
from simstudy.core.arrays import power_of_two
from simstudy.core.stream import Stream
from simstudy.distributions import Distribution
from simstudy.evaluation.recipes import sample_of

if TYPE_CHECKING:
    import xarray as xr

STRENGTHS = {"weaker": 2 / 3, "stronger": 3 / 2}
_SHARE_ALONE, _SHARE_WITH_CHECKS = 0.9, 0.55
"""Of the time, for the fitted stand-in. Each check has a quarter of its replicates."""
_RANGE_ERRORS = 1.645
_MISFIT = np.array([0.1, 0.14])
"""The relative error that a stand-in's form leaves in an RMSE: if too high, and if too low."""


@dataclass(frozen=True)
class Experiment:
    """`asked` has the user's own learners. The processor's clock read `start` when work began."""

    scenario: Scenario
    asked: Setup
    simulated: Simulated
    source: StandInFamily
    budget: Budget
    start: float
    say: Callable[[str], object]

    @property
    def n(self) -> int:
        return self.simulated.setup.problem.n

    @property
    def _honest(self) -> list[str]:
        labels = self.simulated.setup.protocols
        return [label for label in labels if not is_mistake(label, self.asked)]

    def _simulation(self, source: Distribution, n: int, **changes: Any) -> StandInStudy:
        setup = replace(self.simulated.setup, problem=source.problem(n), **changes)
        budget = self.budget
        return StandInStudy(source, setup, self.scenario.seed, budget.n_jobs, budget.progress)

    def _fitted(self) -> tuple[StandInStudy, bool]:
        """Also, whether there is time for the checks."""
        budget, each = self.budget, self.simulated.seconds_each
        simulation = self._simulation(self.source.at(1.0), self.n)
        self.say(f"Simulating the stand-in 'fitted', with n = {self.n:,}.")
        if budget.replicates:
            simulation.run(budget.replicates)
            return simulation, budget.checks
        checks = budget.checks and ENOUGH_REPLICATES * each < budget.seconds * _SHARE_WITH_CHECKS
        share = _SHARE_WITH_CHECKS if checks else _SHARE_ALONE
        left = max(budget.seconds - (time.process_time() - self.start), budget.seconds / 2)
        if (least := FEWEST_REPLICATES * each) > 1.5 * budget.seconds:
            self.say(f"Even the fewest replicates take about {least:.2g} s.")
        planned = MOST_REPLICATES
        if self.simulated.costs.slowness == 1:
            planned = power_of_two(1.2 * share * budget.seconds / each)
        simulation.run_for(share * left, planned)
        return simulation, checks

    def _checks(self, replicates: int) -> dict[str, "xr.Dataset"]:
        plans = {name: (self.source.at(strength), self.n) for name, strength in STRENGTHS.items()}
        if subsamples := self.scenario.subsamples(self.n):
            plans["subsamples"] = subsamples
        found = {}
        for name, (source, n) in plans.items():
            if allows((simulation := self._simulation(source, n)).setup):
                self.say(f"Simulating the stand-in {name!r}, with n = {n:,}.")
                simulation.run(replicates)
                found[name] = simulation.figures(self._honest)
        if "subsamples" in found:  # their truth is too noisy to say what an interval holds
            found["subsamples"]["coverage"] *= np.nan
        return found

    def _range(self, own: "xr.Dataset") -> dict[str, float]:
        """A range for the advised protocol's RMSE, which allows for the table's sampling error,
        Monte Carlo error and the stand-in's misspecification."""
        rmse, setup, scenario = float(own["rmse"]), self.simulated.setup, self.scenario
        variances = (float(own["rmse_mcse"]) / rmse if rmse else 0) ** 2 + _MISFIT**2
        if scenario.has_data:
            metric, n = setup.metrics[own["metric"].item()], min(scenario.known.n, scenario.n)
            with quietly():
                source = self.source.at(1.0)
                spread = sampling_error(source, setup.grids, metric, self.n, scenario.seed)
            variances += np.nan_to_num(spread, nan=1.0) ** 2 * self.n / n
        below, above = np.exp(_RANGE_ERRORS * np.sqrt(variances)).tolist()
        rmse *= scenario.scale(self.n)
        most = max(rmse, 0.5) if setup.metrics[own["metric"].item()].bounded else np.inf
        return {"rmse_low": rmse / below, "rmse_high": min(rmse * above, most)}

    def _at_more_rows(self, own: "xr.Dataset", figure: str, replicates: int) -> float:
        """The figure at four times the rows; NaN unless enough replicates are cheap."""
        label, metric = own["protocol"].item(), own["metric"].item()
        setup, n = self.simulated.setup, 4 * self.n
        protocols = {label: setup.protocols[label]}
        each = self.simulated.costs.at(self.scenario.problem(n)).of(protocols)
        replicates = min(replicates, power_of_two(0.12 * self.budget.seconds / each))
        if replicates < ENOUGH_REPLICATES:  # they would say less than the square-root law does
            return np.nan
        metrics = {metric: setup.metrics[metric]}
        simulation = self._simulation(self.source.at(1.0), n, protocols=protocols, metrics=metrics)
        simulation.run(replicates)
        return float(simulation.figures([label])[figure].item())

    def _rows_needed(self, own: "xr.Dataset", checks: bool) -> dict[str, Any]:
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
            larger = self._at_more_rows(own, figure, int(own["n_replicates"]))
            if 0 < larger < values[0]:
                sizes, values = [*sizes, 4 * self.n], [*values, larger]
        return {key: wanted, "rows_needed": rows_needed(sizes, values, wanted)}

    def _observed(self, own: "xr.Dataset") -> dict[str, float]:
        """The advised protocol's estimate on the table itself, to hold the stand-in against."""
        scenario, setup = self.scenario, self.simulated.setup
        if not (scenario.has_data and self.n == scenario.rows == scenario.known.n):
            return {}
        protocol, metric = setup.protocols[own["protocol"].item()], own["metric"].item()
        setup = replace(setup, protocols={protocol.label: protocol})
        sample, stream = sample_of(scenario.table), Stream(scenario.seed, 0, range(1))
        with quietly():
            batches = (
                Batch(setup, grid, sample, stream, {metric: setup.metrics[metric]})
                for grid in setup.grids
            )
            first, *rival = (b.run(protocol.label).outcome.estimates[metric] for b in batches)
        return {"observed": float(first.value[0] - sum(one.value[0] for one in rival))}

    def run(self) -> "xr.Dataset":
        import xarray as xr

        simulation, checks = self._fitted()
        found = {"fitted": simulation.figures(self._honest)}
        if checks:
            found |= self._checks(max(simulation.replicates // 4, FEWEST_REPLICATES))
        fits = found["fitted"]["n_fits"]
        dataset = xr.concat(list(found.values()), "stand_in", data_vars="all", join="exact")
        dataset = dataset.assign_coords(stand_in=list(found)).assign(
            n_fits=fits, recommended=("metric", recommended(found["fitted"], fits))
        )
        facts: dict[str, Any] = {"scale": self.scenario.scale(self.n)}
        if self.budget.checks and not checks:
            facts["checks_left_out"] = 1
        if label := str(dataset["recommended"].values[0]):
            own = found["fitted"].sel(protocol=label).isel(metric=0)
            facts |= self._range(own) | self._rows_needed(own, checks)
            if self.budget.checks:
                facts |= self._observed(own)
            if np.isfinite(detectable := float(own.get("detectable", np.nan))):
                facts["detectable"] = detectable * facts["scale"]
        return dataset.assign_attrs(facts)
