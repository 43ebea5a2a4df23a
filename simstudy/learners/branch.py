"""One learner of a tuning, with its grid of settings and the average of several choices."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import Learner, Models, PathValues
from simstudy.learners.estimator import Estimator
from simstudy.learners.steps import Pipeline


@dataclass(frozen=True)
class Branch:
    """A learner and the values that its settings take, in every combination."""

    learner: Learner
    axes: Mapping[str, tuple[Any, ...]]

    def __post_init__(self) -> None:
        own = getattr(self.learner, "class_weight", False)  # which a pipeline applies
        if own or (own is None and "class_weight" in self.axes):
            object.__setattr__(self, "learner", Pipeline({}, self.learner))

    def combinations(self) -> Iterator[dict[str, Any]]:
        for values in itertools.product(*self.axes.values()):
            yield dict(zip(self.axes, values, strict=True))

    @cached_property
    def candidates(self) -> list[Learner]:
        return [self.learner.updated(changes) for changes in self.combinations()]

    @cached_property
    def positions(self) -> Ints:
        """(C, axes): where on each axis a candidate lies."""
        return np.array(list(np.ndindex(*map(len, self.axes.values()))), np.int64)

    @cached_property
    def _path(self) -> dict[str, Array]:
        return {
            key: np.array([candidate.settings()[key] for candidate in self.candidates])
            for key in self.learner.path
        }

    @cached_property
    def families(self) -> list[list[int]]:
        """Candidates that one call can fit."""
        apart = [key not in self.learner.path for key in self.axes]
        families: dict[tuple[int, ...], list[int]] = {}
        for c, position in enumerate(self.positions):
            families.setdefault(tuple(position[apart]), []).append(c)
        return list(families.values())

    def sizes(self, key: str) -> list[float] | None:
        """A setting's values on one scale, where no limit is infinite; None if they have none."""
        values, final = self.axes[key], self.learner.final
        if not all(value is None or isinstance(value, Real) for value in values):
            return None
        if isinstance(final, Estimator) and not key.startswith("step."):
            return final.sizes(key, values)
        return [np.inf if value is None else value for value in values]

    def size(self, problem: Problem) -> int:
        return sum(self.candidates[own[0]].path_size(problem, len(own)) for own in self.families)

    def calls(self, replicates: int) -> Iterator[tuple[Learner, PathValues]]:
        """The learner and the path of each call that fits some candidates."""
        for members in self.families:
            path = {k: np.tile(v[members], (replicates, 1)) for k, v in self._path.items()}
            yield self.candidates[members[0]], path

    def average(self, choices: Ints, counted: Array) -> tuple[Ints, dict[str, Floats]]:
        """From each replicate's choices (R, S), those `counted`: a candidate (R,), and the means
        (R,) of the continuous settings, which replace that candidate's."""
        share = counted / np.maximum(counted.sum(-1, keepdims=True), 1)
        position, means = [], {}
        for (key, values), chosen in zip(self.axes.items(), self.positions.T, strict=True):
            at = chosen[choices]
            settled = [self.learner.updated({key: v}).settings().get(key, v) for v in values]
            numeric = all(isinstance(v, Real) and not isinstance(v, bool) for v in settled)
            if not (numeric and self.learner.can_average(key, settled)):
                position.append(most_frequent(at, counted, len(values)))
                continue
            axis = np.array(settled, float)
            scale, unscale = (np.log, np.exp) if _log_spaced(axis) else (np.asarray, np.asarray)
            mean = (scale(axis)[at] * share).sum(-1)
            nearest = np.abs(scale(axis) - mean[:, None]).round(12).argmin(-1)
            position.append(nearest)
            if not all(isinstance(v, Integral) for v in settled):
                on_grid = np.isclose(mean, scale(axis)[nearest], rtol=1e-12, atol=1e-300)
                means[key] = np.where(on_grid | ~counted.any(-1), axis[nearest], unscale(mean))
        shape = tuple(map(len, self.axes.values()))
        flat = np.ravel_multi_index(position, shape) if shape else np.zeros(len(choices), np.int64)
        return flat, means

    def fit_between(
        self, sample: Sample, candidate: Ints, means: Mapping[str, Floats]
    ) -> tuple[list[Models], Ints]:
        """Fit each replicate's own settings on all rows: families, and which is whose (R,)."""
        path = {
            key: means.get(key, values[candidate])[:, None] for key, values in self._path.items()
        }
        apart = [key for key in means if key not in path]
        family = np.zeros(len(self.candidates))
        for f, members in enumerate(self.families):
            family[members] = f
        signature = np.column_stack([family[candidate], *(means[key] for key in apart)])
        _, first, index = np.unique(signature, axis=0, return_index=True, return_inverse=True)
        learners = [
            self.candidates[candidate[r]].updated({key: float(means[key][r]) for key in apart})
            for r in first
        ]
        return [one.fit(sample, Splits.whole(sample), path) for one in learners], index.ravel()


def most_frequent(values: Ints, counted: Array, levels: int) -> Ints:
    """Along the last axis; ties go to the first level."""
    return ((values[..., None] == np.arange(levels)) & counted[..., None]).sum(-2).argmax(-1)


def _log_spaced(axis: Floats) -> bool:
    """Whether the steps are more nearly equal in ratio than in difference."""
    axis = np.unique(axis)
    if axis[0] <= 0 or len(axis) < 2:
        return False
    if len(axis) == 2:
        return bool(axis[1] >= 10 * axis[0])
    steps, ratios = np.diff(axis), np.diff(np.log(axis))
    return bool(ratios.std() / ratios.mean() < steps.std() / steps.mean())
