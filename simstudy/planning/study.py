"""The simulations behind a plan: the search, the learning curve, and other strengths of signal."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from simstudy.core.arrays import Dataset
from simstudy.core.cores import workers
from simstudy.core.settings import Part, count, flag, fraction, number, setting
from simstudy.planning.description import DescribedPopulation
from simstudy.planning.formulas import riley
from simstudy.planning.pilot import Pilot
from simstudy.planning.requirements import SLOPE, Requirement, usual_requirements
from simstudy.planning.search import Answer, Search
from simstudy.planning.simulator import Simulator

_BUDGET = 24.0
"""For the search, in the simulator's rough seconds. All else takes about as much again."""
_SIGNALS = (0.8, 1.25)
_ROUGH = 0.15
"""The precision of n for the other strengths of signal."""
FORECASTS = (1, 2, 4, 8, 16)
"""Multiples of a pilot table's size."""


@dataclass(frozen=True)
class SearchSettings(Part):
    """`plan` describes them."""

    assurance: float = fraction(0.8)
    n: int | None = count(None, 10, maximum=10**7)
    precision: float = number(0.04, 0.001, 1)
    effort: float = number(1.0, 0.01, 10_000)
    max_n: int | None = count(None, 20, maximum=10**7)
    truth_samples: int | None = count(None, 20)
    sensitivity: bool = flag(True)
    n_jobs: int | None = setting(None, workers)
    progress: bool = flag(True)
    checks: bool = flag(True)


@dataclass
class PlanStudy:
    """`measure` is the metric that says how strong a model is. Without `required`, the usual
    requirements apply."""

    simulator: Simulator
    measure: str
    required: Sequence[Requirement]
    settings: SearchSettings
    description: DescribedPopulation | None
    pilot: Pilot | None

    @property
    def budget(self) -> float:
        return _BUDGET * self.settings.effort

    @property
    def large_n(self) -> int:
        """Where a learning curve has nearly levelled off, if that can be simulated."""
        return min(max(10_000, 10 * self.simulator.ample), self.simulator.largest)

    def _best(self, factor: float) -> float:
        """The true model's value of the measure, with the signal times `factor`; NaN if unknown."""
        if self.description:
            return self.description.scaled(factor)[1]
        source = None if self.pilot else self.simulator.scaled(factor)
        return self.simulator.on(source).best(self.measure) if source else math.nan

    @cached_property
    def _by_own_reach(self) -> bool:
        """Whether what the learner reaches with `large_n` rows takes the place of the best.

        The usual requirements must be within its reach, and only a linear model of a described
        population is sure to approach the best.
        """
        if self.required:
            return math.isnan(self._best(1))
        return not self.description or self.simulator.cell(self.large_n).flexible

    def _at(self, factor: float) -> tuple[Simulator, float] | None:
        """With the signal times `factor`: its simulator, and the value that stands for the best."""
        described = self.description and self.description.scaled(factor)[0]
        if not (source := described or self.simulator.scaled(factor)):
            return None
        own = self.simulator.on(source)
        if not self._by_own_reach:
            return own, self._best(factor)
        return own, own.on(source).mean(self.large_n, self.budget / 48, 8)[self.measure]

    def _search(self, simulator: Simulator, best: float, precision: float, share: float) -> Search:
        with_slope = SLOPE in simulator.setup.metrics
        required = self.required or usual_requirements(self.measure, best, with_slope=with_slope)
        return Search(simulator, required, self.settings.assurance, precision, share * self.budget)

    def _other_signals(self, answer: Answer) -> list[dict[str, Any]]:
        factors, found = _SIGNALS, []
        if self.pilot:
            factors = self.pilot.signals(self.simulator, self.measure, self.budget / 12)
        for factor in factors:
            if other := self._at(factor):
                self.simulator.say(f"Searching with {factor:g} times the signal.")
                if answer.n:  # far larger samples would take most of the time
                    other[0].largest = min(other[0].largest, 16 * answer.n)
                own = self._search(*other, max(_ROUGH, self.settings.precision), 1 / 4).run()
                found.append({"factor": factor, "best": other[1], **own._asdict()})
        return found

    def _shown(self, search: Search, answer: Answer, formula_n: int | None) -> list[int]:
        """Simulates the sizes of the learning curve, and returns them."""
        simulator, asked = search.simulator, self.settings.n
        named = {answer.n, asked} | {formula_n if (formula_n or 0) <= simulator.largest else None}
        around = search.doublings[-7:]
        if answer.n:
            around = [simulator.nearest(answer.n * 2.0**k) for k in (-3, -2, -1, -0.5, 0.5, 1, 2)]
        if self.pilot:
            rows = self.pilot.scenario.known.n
            named |= {rows * k for k in FORECASTS if k <= 2 or rows * k <= simulator.largest}
        around = [n for n in around if not any(one and 0.8 < n / one < 1.25 for one in named)]
        counts = {n: simulator.affordable(n, self.budget / 40, 256) for n in around}
        counts = {n: count for n, count in counts.items() if count >= 4}
        for n in filter(None, named):
            budget = self.budget / (10 if n in (answer.n, asked, formula_n) else 32)
            counts[n] = max(simulator.affordable(n, budget, 1024), 4)
        counts = {n: count for n, count in counts.items() if simulator.can_run(n)}
        simulator.run(counts)
        return sorted(counts.keys() | (() if answer.n else search.doublings[-7:]))

    def _curve(self, search: Search, sizes: list[int]) -> Dataset:
        import pandas as pd

        rows, pilot, required = [], self.pilot, [one.metric for one in search.requirements]
        for n in sizes:
            shares = dict(zip(required, (search.margins(n) >= 0).mean(1), strict=True))
            for label, truths in search.simulator.truths(n).items():
                own = pd.Series(truths[np.isfinite(truths)])
                p10, median, p90 = own.quantile([0.1, 0.5, 0.9])
                rows.append(
                    {"n": n, "metric": label, "mean": own.mean(), "sd": own.std()}
                    | {"p10": p10, "median": median, "p90": p90}
                    | {"share": shares.get(label, np.nan), "assurance": search.met(n).mean()}
                    | {"samples": len(truths), "undefined": len(truths) - len(own)}
                )
        curve = pd.DataFrame(rows).set_index(["n", "metric"])
        if pilot:
            for name, means in curve["mean"].groupby("metric"):
                band = pilot.band(str(name), np.asarray(means, float))
                curve.loc[means.index, ["lower", "upper"]] = np.column_stack(band)
            measured = pilot.measured(search.simulator, self.budget / 8)
            points = {(n, label): v for n, own in measured.items() for label, v in own.items()}
            curve = curve.reindex(sorted({*curve.index, *points}))
            curve["measured"] = pd.Series(points)
        return curve.to_xarray().sel(metric=list(search.simulator.setup.metrics))

    def run(self) -> Dataset:
        settings, problem = self.settings, self.simulator.setup.problem
        if self.pilot:
            self.pilot.shift_curves(self.simulator, self.budget / 12)
        assumed = self._at(1)
        assert assumed is not None
        self.simulator.say("Searching for n.")
        search = self._search(*assumed, settings.precision, 1)
        answer, best = search.run(), assumed[1]
        samples, events = sum(search.simulator.counts.values()), math.nan
        if problem.target.strata == 2:
            events = (self.description and self.description.prevalence) or self.simulator.shares[1]
        parameters = self.pilot.parameters if self.pilot else problem.features
        strength = float(np.nan_to_num(self._best(1), nan=best))
        formula_n = riley(parameters, self.measure, strength, events)
        usual_table = problem.classes < 3 and not problem.groups
        curve = self._curve(search, self._shown(search, answer, formula_n))
        facts = answer._asdict() | {
            "requirements": search.requirements,
            "usual": not self.required,
            "assurance": settings.assurance,
            "precision": settings.precision,
            "samples": samples,
            "smallest": self.simulator.smallest,
            "events": float(events),
            "parameters": parameters,
            "formula_n": formula_n,
            "asked_n": settings.n,
            "measure": self.measure,
            "best": best,
            "best_at": self.large_n if self._by_own_reach else None,
            "pilot_rows": self.pilot and self.pilot.scenario.known.n,
            "band_checked": self.measure in ("auc", "r2") and usual_table,
            "signals": self._other_signals(answer) if settings.sensitivity else [],
        }
        return curve.assign_attrs(plan=json.dumps(facts))
