"""A stand-in for a table of times to an event."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from simstudy.advice.stand_in import LEAST_SIGNAL, StandIn, trend_and_layout
from simstudy.core.arrays import Floats, Ints
from simstudy.data.sample import Sample
from simstudy.distributions.base import Population
from simstudy.metrics.cox_slope import CoxSlope
from simstudy.metrics.hazard_law import risk_of
from simstudy.tables import Table
from simstudy.targets import Target
from simstudy.targets.risk_sets import RiskSets
from simstudy.targets.times import coded_times


def _quantiles(rows: RiskSets, *, of_events: bool) -> tuple[Floats, Floats]:
    """The shares that Kaplan-Meier's curve of the events, or of censoring, loses by some times."""
    steps = rows.event == of_events
    return np.append(0, 1 - rows.curve(steps)[steps]), np.append(0, rows.time[steps])


@dataclass(frozen=True)
class TimesStandIn(StandIn):
    """Hazards are proportional to exp(`signal`), at any strength with the table's Kaplan-Meier
    curve. Times are censored as the table's are, also in the rows that give the truth."""

    kind: Any = None
    events: Any = None
    ends: Any = None
    last: float = 0.0  # the longest follow-up

    @classmethod
    def of(cls, table: Table, rng: np.random.Generator) -> Self:
        trend, layout = trend_and_layout(table.without_censoring(), rng)
        weight, own = np.ones(len(table.y)), trend.at(table.x)[:, 0]
        spread = np.fmax(CoxSlope(table.y, own, weight).standardised, LEAST_SIGNAL)
        fitted, rows = trend.at(layout.pool.x)[:, 0], RiskSets(table.y, weight)
        return cls(
            layout,
            trend.shape,
            (fitted - fitted.mean()) * spread / (fitted.std() or 1),
            kind=table.kind,
            events=_quantiles(rows, of_events=True),
            ends=_quantiles(rows, of_events=False),
            last=rows.time[-1],
        )

    @property
    def _target(self) -> Target:
        return self.kind

    @cached_property
    def _marginal_risk(self) -> tuple[Floats, Floats]:
        """Log cumulative baseline hazards, and the share of all rows with an event by each."""
        scores = self.strength * self.signal[:2000]
        levels = np.linspace(-scores.max() - 12, 3 - scores.min(), 400)
        return levels, risk_of(levels[:, None] + scores).mean(1)

    def _censored(self, rows: Ints, uniform: Floats, rng: np.random.Generator) -> Floats:
        level = np.log(-np.log1p(-uniform)) - self.strength * self.signal[rows]
        rank = np.interp(level, *self._marginal_risk)
        event = np.interp(rank, self.events[0], self.events[1], right=np.inf)
        end = np.interp(rng.random(rows.shape), self.ends[0], self.ends[1], right=self.last)
        return coded_times(np.minimum(event, end), event <= end)

    def draw(self, rng: np.random.Generator, replicates: int, n: int) -> Sample:
        drawn = self.layout.draw(rng, replicates, n)
        y = self._censored(drawn.rows, drawn.y, rng)
        return replace(drawn, y=y, target=self.kind, rows=None)

    def population(self, rng: np.random.Generator, size: int, sample: Sample) -> Population:
        rows = rng.integers(len(self.signal), size=size)
        return Population(self.layout.pool.x[rows], self._censored(rows, rng.random(size), rng))
