"""The candidates of a tuning: one or several learners, each with a grid of settings."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints, choose
from simstudy.core.errors import InputError
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import Learner, Models, Note, PathValues
from simstudy.learners.conventions import reads_columns, takes_missing
from simstudy.learners.estimator import Estimator
from simstudy.learners.estimator_step import EstimatorStep
from simstudy.learners.linear import LinearModels
from simstudy.learners.steps import Columns, Pipeline, Step, with_imputation
from simstudy.learners.trained import Trained
from simstudy.metrics.base import Output

Tune = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]]
"""Values by setting, or a list of such grids. The key `learner` lists whole learners."""


@dataclass(frozen=True)
class Stacked(Models):
    """Models of several kinds: `index` (R or 1, S or 1, C) points into them, laid end to end."""

    families: tuple[Models, ...]
    sizes: tuple[int, ...]
    index: Ints

    def each(self, measure: Callable[[Models], Floats]) -> Floats:
        return choose(np.concatenate([f.each(measure) for f in self.families], 2), self.index)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.families[0].shape[:2], self.index.shape[2])

    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        return self.each(lambda family: family.predict(x, rows, output))

    def out_of_bag(self, output: Output) -> Floats:
        return self.each(lambda family: family.out_of_bag(output))

    def _only_family(self) -> Models:
        """That of (1, 1, 1) models."""
        return self.families[np.searchsorted(np.cumsum(self.sizes), self.index.item(), "right")]

    def trained(self) -> Trained | None:
        return self._only_family().trained()

    def for_prediction(self) -> Models:
        return self._only_family().for_prediction()

    def linear_predictor(self, x: Floats) -> Floats | None:
        return self._only_family().linear_predictor(x)

    def pick(self, choice: Ints) -> Self:
        flat, ends = choose(self.index, choice), np.cumsum(self.sizes)
        family, width = np.searchsorted(ends, flat, side="right"), choice.shape[2]
        picked = tuple(
            models.pick(np.where((family == f) & (choice >= 0), flat - ends[f] + size, -1))
            for f, (models, size) in enumerate(zip(self.families, self.sizes, strict=True))
        )
        return type(self)(picked, (width,) * len(picked), family * width + np.arange(width))

    def take(self, replicates: slice) -> Self:
        index = self.index if len(self.index) == 1 else self.index[replicates]
        return type(self)(tuple(f.take(replicates) for f in self.families), self.sizes, index)

    def notes(self) -> list[Note]:
        return [note for family in self.families for note in family.notes()]


@dataclass(frozen=True)
class Branch:
    """A learner and the values that its settings take, in every combination."""

    learner: Learner
    axes: Mapping[str, tuple[Any, ...]]

    def __post_init__(self) -> None:
        own = getattr(self.learner, "class_weight", False)  # which a pipeline applies
        if own or (own is None and "class_weight" in self.axes):
            object.__setattr__(self, "learner", Pipeline({}, self.learner))

    @cached_property
    def candidates(self) -> list[Learner]:
        return [
            self.learner.updated(dict(zip(self.axes, values, strict=True)))
            for values in itertools.product(*self.axes.values())
        ]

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
    def _families(self) -> list[list[int]]:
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
        return sum(self.candidates[own[0]].path_size(problem, len(own)) for own in self._families)

    def calls(self, replicates: int) -> Iterator[tuple[Learner, PathValues, list[int]]]:
        """The learner and the path of each call that fits some candidates, and which those are."""
        for members in self._families:
            path = {k: np.tile(v[members], (replicates, 1)) for k, v in self._path.items()}
            yield self.candidates[members[0]], path, members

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
        for f, members in enumerate(self._families):
            family[members] = f
        signature = np.column_stack([family[candidate], *(means[key] for key in apart)])
        _, first, index = np.unique(signature, axis=0, return_index=True, return_inverse=True)
        learners = [
            self.candidates[candidate[r]].updated({key: float(means[key][r]) for key in apart})
            for r in first
        ]
        return [one.fit(sample, Splits.whole(sample), path) for one in learners], index.ravel()


def _refuses_gaps(learner: Learner) -> str | None:
    """The built-in step or learner that missing features are sure to reach, if any."""
    for step in learner.preparation.values():
        if step.imputes or isinstance(step, Columns | EstimatorStep):
            return None
        if not step.takes_missing:
            return step.label
    return None if learner.looped or learner.final.name == "constant" else learner.label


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


@dataclass(frozen=True)
class Grid:
    """Every candidate, in order: the last setting listed varies fastest."""

    branches: tuple[Branch, ...]

    @classmethod
    def of(
        cls, learner: Learner, tune: Tune, steps: Mapping[str, Step], *, has_missing: bool = False
    ) -> Self:
        branches = []
        for grid in [tune] if isinstance(tune, Mapping) else tune or [{}]:
            axes = {key: tuple(values) for key, values in grid.items() if key != "learner"}
            if empty := [key for key, values in grid.items() if not len(values)]:
                raise InputError(f"tune.{empty[0]} lists no candidates. Give at least one.")
            for each in grid.get("learner", [learner]):
                takes = isinstance(each, Estimator) and (
                    takes_missing(each.estimator) or reads_columns(each.estimator)
                )
                own = with_imputation(steps, learner_takes_missing=takes) if has_missing else steps
                branches.append(Branch(Pipeline(own, each) if own else each, axes))
        return cls(tuple(branches))

    @cached_property
    def candidates(self) -> list[Learner]:
        return [candidate for branch in self.branches for candidate in branch.candidates]

    @property
    def looped(self) -> bool:
        return any(branch.learner.looped for branch in self.branches)

    def __len__(self) -> int:
        return int(self._ends[-1])

    @cached_property
    def _ends(self) -> Ints:
        return np.cumsum(
            [np.prod([len(v) for v in b.axes.values()], dtype=int) for b in self.branches]
        )

    @cached_property
    def settings(self) -> list[dict[str, Any]]:
        """What sets each candidate apart."""
        labels = [branch.learner.label for branch in self.branches]
        named = len(labels) > 1
        if len(set(labels)) < len(labels):
            labels = [f"{label} #{b + 1}" for b, label in enumerate(labels)]
        return [
            ({"learner": label} if named else {}) | dict(zip(branch.axes, values, strict=True))
            for label, branch in zip(labels, self.branches, strict=True)
            for values in itertools.product(*branch.axes.values())
        ]

    @cached_property
    def tuned(self) -> list[str]:
        """The keys in which candidates differ."""
        return list({key: None for each in self.settings for key in each}) if len(self) > 1 else []

    @cached_property
    def flexibility(self) -> Ints:
        """(C,): the candidates' ranks from the simplest up, by the settings in their order."""
        if len(self.branches) > 1:
            raise InputError(
                "tune_rule=one_se cannot tell which of several learners is the simplest. Tune one "
                "learner, or give a function as the rule."
            )
        (branch,), keys = self.branches, []
        for (key, values), position in zip(branch.axes.items(), branch.positions.T, strict=True):
            sign = branch.learner.flexibility.get(key)
            sizes = branch.sizes(key) if sign else None
            if sign and sizes:
                keys.append(sign * np.array(sizes)[position])
            elif len(values) > 1:
                raise InputError(
                    f"tune_rule=one_se cannot tell which of {key}={list(values)} is the simplest. "
                    "List numbers of one kind for a setting such as a penalty or a depth, or give "
                    "a function as the rule."
                )
        return np.argsort(np.lexsort(keys[::-1])) if keys else np.arange(len(self))

    def size(self, problem: Problem, *, leaves_one_out: bool = False) -> int:
        """About how many numbers the candidates of one split take, their outputs aside."""
        if self.looped:
            # An adapter's seeds follow from how many splits are fitted at once, so this is fixed.
            size = sum(len(b.candidates) * b.learner.size(problem) for b in self.branches)
        else:
            size = sum(branch.size(problem) for branch in self.branches)
        shortcut = leaves_one_out and all(branch.learner.downdates for branch in self.branches)
        if problem.weighted:  # each split then has a weight for each row, and takes no shortcut
            return size + 2 * problem.n
        return size + (0 if shortcut else problem.n // 4)

    def _calls(self, replicates: int) -> tuple[list[tuple[Learner, PathValues]], list[Ints]]:
        calls, members = [], []
        for branch, end in zip(self.branches, self._ends, strict=True):
            for learner, path, own in branch.calls(replicates):
                calls.append((learner, path))
                members.append(np.array(own) + end - len(branch.candidates))
        return calls, members

    def refuse_gaps(self, x: Floats) -> None:
        """Missing features need a step that fills or drops them, or an estimator to judge them."""
        for learner in (branch.learner for branch in self.branches):
            if (refuser := _refuses_gaps(learner)) and np.isnan(x.min(initial=0)):
                raise InputError(
                    f"The features have missing values (NaN) in column "
                    f"{np.argwhere(np.isnan(x))[0, -1]} of X, which {refuser} cannot take. Add "
                    "step=impute, before any other step."
                )

    def fit(self, sample: Sample, splits: Splits) -> Models:
        self.refuse_gaps(sample.x)
        if sample.failure:
            shape = (sample.replicates, len(splits), len(self))
            return LinearModels.failed(shape, sample, sample.failure)
        calls, members = self._calls(sample.replicates)
        families = tuple(learner.fit(sample, splits, path) for learner, path in calls)
        if len(families) == 1:
            return families[0]
        index = np.argsort(np.concatenate(members))[None, None]
        return Stacked(families, tuple(map(len, members)), index)

    def degrees_of_freedom(self, sample: Sample, splits: Splits) -> Floats:
        """(R, S, C)."""
        calls, members = self._calls(sample.replicates)
        found = [learner.degrees_of_freedom(sample, splits, path) for learner, path in calls]
        return np.concatenate(found, 2)[:, :, np.argsort(np.concatenate(members))]

    def average(
        self, sample: Sample, choices: Ints
    ) -> tuple[Ints, dict[str, Floats], Models | None]:
        """The candidate (R,) nearest to the average of each replicate's choices (R, S).

        The most frequent learner wins, and its settings are averaged over the times it was chosen.
        If any is continuous, also returns their means (R,) and the models fitted with them.
        """
        owner = np.searchsorted(self._ends, choices, side="right")
        winner = most_frequent(owner, choices >= 0, len(self.branches))
        nearest, index = np.zeros((2, len(choices)), np.int64)
        settings: dict[str, Floats] = {}
        plans = []
        for b in np.unique(winner):
            branch, won = self.branches[b], winner == b
            start = self._ends[b] - len(branch.candidates)
            counted = (owner == b) & (choices >= 0)
            candidate, means = branch.average(np.where(counted, choices - start, 0), counted)
            nearest[won] = candidate[won] + start
            for key, mean in means.items():
                settings.setdefault(key, np.full(len(choices), np.nan))[won] = mean[won]
            plans.append((branch, won, candidate, means))
        if not settings:
            return nearest, settings, None
        families: list[Models] = []
        for branch, won, candidate, means in plans:
            fitted, which = branch.fit_between(sample, candidate, means)
            index[won] = which[won] + len(families)
            families += fitted
        return (
            nearest,
            settings,
            Stacked(tuple(families), (1,) * len(families), index[:, None, None]),
        )
