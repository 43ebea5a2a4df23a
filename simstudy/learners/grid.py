"""The candidates of a tuning: one or several learners, each with a grid of settings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from simstudy.core.arrays import Floats, Ints
from simstudy.core.errors import InputError
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import Learner, Models, PathValues
from simstudy.learners.branch import Branch, most_frequent
from simstudy.learners.concatenated import ConcatenatedModels
from simstudy.learners.conventions import reads_columns, takes_missing
from simstudy.learners.estimator import Estimator
from simstudy.learners.estimator_step import EstimatorStep
from simstudy.learners.feature_steps import Columns
from simstudy.learners.linear import LinearModels
from simstudy.learners.steps import Pipeline, with_imputation
from simstudy.learners.transform import Step

Tune = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]]
"""Values by setting, or a list of such grids. The key `learner` lists whole learners."""


def _refuses_gaps(learner: Learner) -> str | None:
    """The built-in step or learner that missing features are sure to reach, if any."""
    for step in learner.preparation.values():
        if step.imputes or isinstance(step, Columns | EstimatorStep):
            return None
        if not step.takes_missing:
            return step.label
    return None if learner.looped or learner.final.name == "constant" else learner.label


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
        return int(self._starts[-1])

    @cached_property
    def _starts(self) -> Ints:
        """The first candidate of each branch, and last the number of all."""
        return np.cumsum([0, *(math.prod(map(len, b.axes.values())) for b in self.branches)])

    @cached_property
    def settings(self) -> list[dict[str, Any]]:
        """What sets each candidate apart."""
        labels = [branch.learner.label for branch in self.branches]
        named = len(labels) > 1
        if len(set(labels)) < len(labels):
            labels = [f"{label} #{b + 1}" for b, label in enumerate(labels)]
        return [
            ({"learner": label} if named else {}) | changes
            for label, branch in zip(labels, self.branches, strict=True)
            for changes in branch.combinations()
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

    def _calls(self, replicates: int) -> list[tuple[Learner, PathValues]]:
        return [call for branch in self.branches for call in branch.calls(replicates)]

    @cached_property
    def _places(self) -> Ints:
        """(C,): where each candidate is among the models of all calls, laid end to end."""
        by_branch = zip(self.branches, self._starts, strict=False)
        return np.concatenate([np.argsort(np.concatenate(b.families)) + n for b, n in by_branch])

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
        calls = self._calls(sample.replicates)
        families = tuple(learner.fit(sample, splits, path) for learner, path in calls)
        if len(families) == 1:
            return families[0]
        return ConcatenatedModels(families, self._places[None, None])

    def degrees_of_freedom(self, sample: Sample, splits: Splits) -> Floats:
        """(R, S, C)."""
        calls = self._calls(sample.replicates)
        found = [learner.degrees_of_freedom(sample, splits, path) for learner, path in calls]
        return np.concatenate(found, 2)[:, :, self._places]

    def average(
        self, sample: Sample, choices: Ints
    ) -> tuple[Ints, dict[str, Floats], Models | None]:
        """The candidate (R,) nearest to the average of each replicate's choices (R, S).

        The most frequent learner wins, and its settings are averaged over the times it was chosen.
        If any is continuous, also returns their means (R,) and the models fitted with them.
        """
        owner = np.searchsorted(self._starts[1:], choices, side="right")
        winner = most_frequent(owner, choices >= 0, len(self.branches))
        nearest, index = np.zeros((2, len(choices)), np.int64)
        settings: dict[str, Floats] = {}
        plans = []
        for b in np.unique(winner):
            branch, start, won = self.branches[b], self._starts[b], winner == b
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
        return nearest, settings, ConcatenatedModels(tuple(families), index[:, None, None])
