"""How the candidates' scores become a choice."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.arrays import Floats, Ints, ratio
from simstudy.core.errors import InputError
from simstudy.core.imports import locate
from simstudy.core.settings import Part, setting
from simstudy.learners.grid import Grid
from simstudy.metrics.base import Metric
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.standard_errors import defined_variance, jackknife_error

_JACKKNIFE_BLOCKS = 20


def _rule(value: Any) -> Any:
    if value in ("best", "one_se"):
        return value
    function = locate(value) if not isinstance(value, str) or "." in value else None
    if not callable(function):
        raise ValueError("best, one_se, or a function or its dotted path")
    return function


def _least(losses: Floats) -> Ints:
    """The least of losses (..., C), the first if tied, and -1 if none is defined."""
    least = losses.min(-1, keepdims=True)
    # Equal counts of errors, summed in another order, differ in their last bits.
    first = (losses <= least + 1e-13 * np.abs(least)).argmax(-1)
    return np.where(np.isfinite(least[..., 0]), first, -1)


def _pooled_errors(tested: Predictions, metric: Metric) -> Floats:
    """(R, C): the standard error of the score of all test rows together.

    It comes from each row's influence, as DeLong's does for the AUC, or else from a jackknife.
    """
    pool = tested.flat()
    influence = metric.influence(pool.y, pool.outputs[metric.needs], pool.weight)
    if influence is not None:
        terms = np.where(pool.weight > 0, influence * pool.weight, 0)
        return np.sqrt(np.square(terms).sum(-1))[:, 0]
    counted = np.cumsum(pool.weight > 0, -1)
    blocks = np.minimum(counted[..., -1], _JACKKNIFE_BLOCKS)
    block = counted % np.maximum(blocks, 1)[..., None]
    without = (pool.by_split(metric, pool.weight * (block != b)) for b in range(_JACKKNIFE_BLOCKS))
    return jackknife_error(np.concatenate(list(without), 1).swapaxes(1, 2), blocks).value


def _standard_errors(tested: Predictions, metric: Metric) -> Floats:
    """(R, C): sd(fold scores) / sqrt(folds). Testing the same rows again adds no folds.

    With fewer than two scores it is that of the pooled rows, and 0 if that is undefined too.
    """
    variance, units = defined_variance(tested.by_unit(metric).swapaxes(1, 2))
    passes = np.maximum(tested.weight.sum((1, 3)) / tested.splits.n, 1)
    errors = np.sqrt(ratio(variance * passes, units))
    if (units < 2).any():
        errors = np.where(units < 2, np.nan_to_num(_pooled_errors(tested, metric)), errors)
    return errors


@dataclass(frozen=True)
class TuneRule(Part):
    """`best`, `one_se`, or a function of the user's.

    `one_se` takes the simplest candidate within one standard error of the best. A function gets
    `losses` (splits, candidates), of which less is better, and the candidates' settings, and
    returns the index of one.
    """

    tune_rule: Any = setting("best", _rule)

    @property
    def needs_spread(self) -> bool:
        return bool(self.tune_rule == "one_se")

    def choose(
        self, scores: Floats, tested: Predictions | None, metric: Metric, grid: Grid
    ) -> Ints:
        """(R,) from scores (R, C) and the predictions behind them, if any; -1 for no choice."""
        sign = -1 if metric.higher_is_better else 1
        losses = np.where(np.isfinite(scores), sign * scores, np.inf)
        best = _least(losses)
        if self.tune_rule == "best":
            return best
        if self.tune_rule == "one_se":
            assert tested is not None
            limit = np.take_along_axis(losses + _standard_errors(tested, metric), best[:, None], 1)
            near = np.isfinite(losses) & (losses <= limit + 1e-13 * np.abs(limit))
            return _least(np.where(near, grid.flexibility, np.inf))
        by_unit = losses[:, None] if tested is None else sign * tested.by_unit(metric)
        for r in np.flatnonzero(best >= 0):
            units = by_unit[r][np.isfinite(by_unit[r]).any(1)]
            best[r] = self._ask(np.where(np.isfinite(losses[r]), units, np.inf), grid)
        return np.where(np.isfinite(np.take_along_axis(losses, best[:, None], 1))[:, 0], best, -1)

    def _ask(self, losses: Floats, grid: Grid) -> int:
        index = self.tune_rule(losses, [dict(settings) for settings in grid.settings])
        if not isinstance(index, int | np.integer) or not 0 <= index < len(grid):
            raise InputError(
                f"tune_rule must return the index of a candidate, from 0 to {len(grid) - 1}, "
                f"not {index!r}."
            )
        return int(index)
