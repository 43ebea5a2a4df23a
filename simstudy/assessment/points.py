"""The bias, variance and instability of a learner's predictions at fixed points.

Each replicate's predictions are compared with those of its *set* of consecutive replicates, and
are then forgotten. What remains is one term for each measure, whose mean over the replicates
estimates it. A set is always computed whole, so the terms are ordinary columns: memory does not
grow with the replicates, and no bit depends on how they are cut.
"""

from dataclasses import dataclass, field

import numpy as np

from simstudy.core.arrays import BUDGET, Bools, Floats, power_of_two, slices
from simstudy.distributions.base import Population
from simstudy.learners.base import Models
from simstudy.metrics.base import Output
from simstudy.store.records import Columns

SET_SIZE = 32


def _by_point(predictions: Floats, true: Floats | None) -> dict[str, Floats]:
    """(m, N): each of m models' terms at each point, from predictions (m, N, K)."""
    m, mean = len(predictions), predictions.mean(0)
    deviation = predictions - mean
    terms = {
        "model_variance": deviation**2 * (m / (m - 1)),
        "instability": np.abs(deviation) * np.sqrt(m / (m - 1)),  # unbiased if they are normal
    }
    if true is not None:
        # A model's error times the others' mean error is unbiased for the squared bias. Doubling
        # its deviation gives the spread of a jackknife's pseudo-values, and leaves the mean.
        product = (predictions - true) * (mean - true - deviation / (m - 1))
        terms["model_bias2"] = 2 * product - product.mean(0)
    return {name: term.sum(-1) for name, term in terms.items()}


def _columns(predictions: Floats, points: Population) -> Columns:
    """Of one set. A model that failed is left out, and has NaN."""
    size, true = len(points.x), points.mean
    true = None if true is None else true.reshape(size, -1)
    weight = np.full(size, 1 / size) if points.shares is None else points.shares.sum(0)
    usable = np.isfinite(predictions).all((1, 2))
    if len(predictions := predictions[usable]) < 4:
        return {}
    columns: Columns = {}
    halves = [_by_point(predictions[start::2], true) for start in (0, 1)]
    for name, terms in _by_point(predictions, true).items():
        # The two halves' errors are independent, so their covariance is that of the points alone.
        first, second = (half[name].mean(0) - half[name].mean(0) @ weight for half in halves)
        of_points = (first * second) @ weight**2 * size / (size - 1)
        for kind, values in (("term", terms @ weight), ("points", of_points)):
            columns[f"{name}_{kind}"] = np.full(SET_SIZE, np.nan)
            columns[f"{name}_{kind}"][usable] = values
    return columns


@dataclass
class PointPredictions:
    """Takes the models of whole sets in order, and keeps only the current set's predictions."""

    points: Population
    output: Output
    _current: list[Floats] = field(default_factory=list)
    _sets: list[Columns] = field(default_factory=list)

    def add(self, models: Models, chosen: Bools) -> None:
        """Models (R, 1, 1), with R a power of two or whole sets; unless `chosen`, there is none."""
        x, usable = self.points.x, np.where(chosen, 1.0, np.nan)
        at_once = min(power_of_two(BUDGET / 2 / x.size), SET_SIZE)
        for some in slices(len(usable), at_once):
            size = some.stop - some.start
            outputs = models.take(some).predict(np.repeat(x[None], size, 0), None, self.output)
            self._current.extend(outputs.reshape(size, len(x), -1) * usable[some, None, None])
            if len(self._current) == SET_SIZE:
                self._sets.append(_columns(np.stack(self._current), self.points))
                self._current.clear()

    def columns(self) -> Columns:
        names, blank = {name for own in self._sets for name in own}, np.full(SET_SIZE, np.nan)
        return {k: np.concatenate([own.get(k, blank) for own in self._sets]) for k in sorted(names)}
