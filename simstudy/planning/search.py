"""The least number of rows at which enough samples give a model that meets the requirements.

The rows are doubled until enough do. Further samples then go near the crossing, where a logistic
regression of success on log n locates it. Every step depends on the seed, and none on the clock.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, expit, logit

from simstudy.core.arrays import Bools, Floats
from simstudy.planning.requirements import Requirement
from simstudy.planning.simulator import Simulator

_WINDOW = math.log(2.1)
"""Sizes within this distance in log n enter the regression."""
_WIDEST_STEP = 0.35
_PRIOR_PRECISION = np.diag([10.0**-2, 50.0**-2])
"""Of the intercept and the slope. It only keeps them finite where no size has mixed outcomes."""
_MOST_ROUNDS = 30
_LEVEL = 0.005
"""Of the binomial test that one size is by itself too small or too large."""
_FAR_ROWS = 10**6
"""A trend that would not meet a requirement with so many rows, nor in four more doublings, is
taken never to meet it."""


class Answer(NamedTuple):
    """`n` is None if no size that was tried will do. `hopeless` names what no size would meet."""

    n: int | None
    low: float = math.nan
    high: float = math.nan
    hopeless: tuple[str, ...] = ()


class Crossing(NamedTuple):
    """Where the fitted share first reaches the assurance, with 95% limits; infinite if nowhere."""

    n: float
    low: float
    high: float
    slope: float  # of the log-odds of success, in log n

    @property
    def error(self) -> float:
        return max(self.high / self.n, self.n / self.low) - 1 if self.high < math.inf else math.inf


def _regression(x: Floats, successes: Floats, trials: Floats) -> tuple[Floats, Floats]:
    """The coefficients of a logistic regression on the columns of x, and their covariance."""
    from scipy.optimize import minimize

    def loss(at: Floats) -> tuple[float, Floats]:
        score, prior = x @ at, _PRIOR_PRECISION @ at
        value = trials @ np.logaddexp(0, score) - successes @ score + at @ prior / 2
        return float(value), x.T @ (trials * expit(score) - successes) + prior

    def information(at: Floats) -> Floats:
        return (x.T * trials * expit(x @ at) * expit(-x @ at)) @ x + _PRIOR_PRECISION

    fitted = minimize(loss, np.zeros(2), jac=True, hess=information, method="trust-exact").x
    return fitted, np.linalg.inv(information(fitted)).astype(float)


@dataclass
class Search:
    """`budget` is in the simulator's units of cost; `precision` is relative to n."""

    simulator: Simulator
    requirements: Sequence[Requirement]
    assurance: float
    precision: float
    budget: float
    doublings: list[int] = field(default_factory=list)  # the sizes tried on the way up

    def margins(self, n: int) -> Floats:
        """(requirements, samples): by how much each model meets each; negative if it does not."""
        truths = self.simulator.truths(n)
        return np.array([one.margin(truths[one.metric]) for one in self.requirements])

    def met(self, n: int) -> Bools:
        return self.margins(n).min(0) >= 0

    def run(self) -> Answer:
        simulator, n = self.simulator, self.simulator.smallest
        while True:
            simulator.run({n: max(simulator.affordable(n, self.budget / 16, 64), 4)})
            self.doublings.append(n)
            enough = self.met(n).mean() >= self.assurance
            if enough and (answer := self._refined(n / math.sqrt(2), len(self.met(n)))):
                return answer
            if (hopeless := self._out_of_reach()) or n == simulator.largest:
                return Answer(None, n, math.inf, hopeless)
            n = 2 * n if 2.5 * n < simulator.largest else simulator.largest

    def _out_of_reach(self) -> tuple[str, ...]:
        """What would stay unmet even if every further doubling gained as much as the last one.

        That is generous, since learning curves flatten once the rows far outnumber the features.
        """
        if len(self.doublings) < 2 or self.doublings[-2] < self.simulator.ample:
            return ()
        before, last = self.doublings[-2:]
        steps = max(math.log(_FAR_ROWS / last) / math.log(last / before), 4)
        found = []
        margins = self.margins(before), self.margins(last)
        for one, old, new in zip(self.requirements, *margins, strict=True):
            error = math.sqrt(old.var(ddof=1) / len(old) + new.var(ddof=1) / len(new))
            if new.max() + steps * max(new.mean() - old.mean() + 2 * error, 0) < 0:
                found.append(one.metric)
        return tuple(found)

    def _crossing(self, centre: float) -> Crossing:
        """The limits are where the pointwise confidence band crosses, as in Fieller's method."""
        simulator = self.simulator
        near = [n for n in simulator.counts if abs(math.log(n / centre)) <= _WINDOW]
        counts = np.array([(met.sum(), len(met)) for met in map(self.met, near)], float)
        design = np.vander(np.log(near) - np.log(centre), 2, True)
        fitted, covariance = _regression(design, *counts.T)
        sizes = np.geomspace(simulator.smallest, simulator.largest, 20_000)
        x = np.vander(np.log(sizes / centre), 2, True)
        excess, error = x @ fitted - logit(self.assurance), np.sqrt((x @ covariance * x).sum(1))
        n, low, high = (
            float(sizes[excess + z * error >= 0].min(initial=math.inf)) for z in (0, 1.96, -1.96)
        )
        return Crossing(n, low, high, fitted[1])

    def _refined(self, centre: float, count: int) -> Answer | None:
        """Each round takes `count` samples at the estimate, and as many on either side of it.

        None if the size that seemed enough was only lucky.
        """
        simulator, spent = self.simulator, 0
        found = self._crossing(centre := max(centre, simulator.smallest))
        for _ in range(_MOST_ROUNDS):
            centre = min(max(found.n, centre / 1.5), 1.5 * centre, simulator.largest)
            step = float(np.clip(0.7 / max(found.slope, 1e-9), 0.01, _WIDEST_STEP))
            sizes = {simulator.nearest(centre * math.exp(side * step)) for side in (-1, 0, 1)}
            left = (self.budget - simulator.spent) / len(sizes)
            if (count := simulator.affordable(round(centre), left, count)) < 2:
                break
            simulator.run({n: simulator.counts.get(n, 0) + count for n in sizes})
            found, spent = self._crossing(centre), spent + count
            if found.error <= self.precision or found.low == math.inf:
                break
            wanted = spent * (1.15 * (found.error / self.precision) ** 2 - 1)
            count = math.ceil(min(max(wanted, spent / 4), 1.5 * spent))
        n = max(found.n, centre / 1.5)
        if n > 2 * centre:  # the budget ended before the crossing was located
            enough = (k for k in simulator.counts if self.met(k).mean() >= self.assurance)
            n = min((k for k in enough if k >= centre), default=math.inf)
        if n == math.inf:
            return None
        return Answer(math.ceil(n), *self._limits(n, min(found.low, n), max(found.high, n)))

    def _limits(self, found: float, low: float, high: float) -> tuple[float, float]:
        """The regression's, unless a size between them is by itself clearly too small or large."""
        # Far beyond the sizes that were tried, the regression says nothing.
        high = math.ceil(high) if high <= 2 * max(self.simulator.counts) else math.inf
        low = math.floor(low)
        for n, count in self.simulator.counts.items():
            met = self.met(n).sum()
            if low < n < found and bdtr(met, count, self.assurance) < _LEVEL:
                low = n
            if found < n < high and bdtr(count - met, count, 1 - self.assurance) < _LEVEL:
                high = n
        return low, high
