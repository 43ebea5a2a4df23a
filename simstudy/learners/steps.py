"""Steps before a learner, inside each split or once on all rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from simstudy.core.arrays import Floats, Ints, dot, gather
from simstudy.core.errors import InputError
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import Learner, Models, PathValues
from simstudy.learners.estimator_step import AfterEstimatorStep, EstimatorStep
from simstudy.learners.feature_steps import Impute
from simstudy.learners.linear import LinearModels
from simstudy.learners.notes import Note
from simstudy.learners.resampling import ClassWeights
from simstudy.learners.transform import RowStep, Step, Transform, each_alone
from simstudy.learners.weights import training_weights
from simstudy.metrics.base import Output


def with_imputation(
    steps: Mapping[str, Step], *, learner_takes_missing: bool = False
) -> dict[str, Step]:
    """For rows with missing values: unless a step fills them, `impute` comes where it is needed."""
    listed = list(steps.items())
    place = next((i for i, (_, step) in enumerate(listed) if not step.takes_missing), len(listed))
    if any(step.imputes for _, step in listed) or (place == len(listed) and learner_takes_missing):
        return dict(steps)
    return dict([*listed[:place], ("impute", Impute()), *listed[place:]])


def _resampled(step: RowStep, sample: Sample, splits: Splits) -> tuple[Sample, Splits]:
    """Outside the splits, added rows are in every training set, whatever they came from."""
    if step.inside:
        return step.resample(sample, splits)
    if sample.resampled:
        return sample, splits
    resampled, whole = step.resample(sample, Splits.whole(sample))
    counts = np.repeat(whole.counts, len(splits), 1)
    own = counts[..., : sample.n]
    own[...] = np.where(own > 0, own - 1 + splits.counts, 0)
    return resampled, Splits(resampled.n, None, np.ones((1, *counts.shape[1:])), counts)


def _absorb(transform: Transform, models: LinearModels, features: int) -> LinearModels:
    """The same linear models, as functions of the features before the transform."""
    if transform.columns is not None:
        slopes = np.zeros((*models.slopes.shape[:-1], features))
        np.put_along_axis(slopes, transform.columns[:, :, None, None], models.slopes, -1)
        return replace(models, slopes=slopes)
    assert transform.centre is not None
    assert transform.scale is not None
    slopes = models.slopes / transform.scale[:, :, None, None]
    shift = dot(slopes, transform.centre[:, :, None, None])
    return replace(models, slopes=slopes, intercepts=models.intercepts - shift)


@dataclass(frozen=True)
class PipelineModels(Models):
    """If the transforms differ by split, `inner` has each split as a replicate of its own."""

    transforms: tuple[Transform, ...]
    inner: Models
    spread: int  # splits per replicate that `inner` holds as replicates

    @property
    def shape(self) -> tuple[int, ...]:
        replicates, splits, candidates = self.inner.shape
        return replicates // self.spread, splits * self.spread, candidates

    def predict_all(
        self, x: Floats, rows: Ints | None, names: Iterable[Output]
    ) -> dict[Output, Floats]:
        points = x[:, None] if rows is None or self.spread == 1 else gather(x, rows)
        for transform in self.transforms:
            points = transform.apply(points)
        if self.spread == 1:
            return self.inner.predict_all(points[:, 0], rows, names)
        points = np.broadcast_to(points, (len(x), self.spread, *points.shape[2:]))
        found = self.inner.predict_all(points.reshape(-1, *points.shape[2:]), None, names)
        return {k: own.reshape(len(x), self.spread, *own.shape[2:]) for k, own in found.items()}

    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        return self.predict_all(x, rows, [output])[output]

    def linear_predictor(self, x: Floats) -> Floats | None:
        points = x[None, None]
        for transform in self.transforms:
            points = transform.apply(points)
        return self.inner.linear_predictor(points[0, 0])

    def for_prediction(self) -> Models:
        return replace(self, inner=self.inner.for_prediction())

    def out_of_bag(self, output: Output) -> Floats:
        outputs = self.inner.out_of_bag(output)
        return outputs.reshape(*self.shape, *outputs.shape[3:])

    def pick(self, choice: Ints) -> Self:
        spread = choice.reshape(len(choice) * self.spread, -1, choice.shape[2])
        return replace(self, inner=self.inner.pick(spread))

    def take(self, replicates: slice) -> Self:
        own = slice(replicates.start * self.spread, replicates.stop * self.spread)
        transforms = tuple(transform.take(replicates) for transform in self.transforms)
        return replace(self, transforms=transforms, inner=self.inner.take(own))

    def notes(self) -> list[Note]:
        return [n._replace(replicate=n.replicate // self.spread) for n in self.inner.notes()]


@dataclass(frozen=True)
class Pipeline(Learner):
    """Steps, then a learner. A step's settings have the keys `step.LABEL.NAME`.

    It also applies a built-in learner's `class_weight`, as a last step.
    """

    steps: Mapping[str, Step]
    learner: Learner

    @property
    def label(self) -> str:
        return self.learner.label

    path = property(lambda self: self.learner.path)
    memorises = property(lambda self: self.learner.memorises)
    final = property(lambda self: self.learner)
    preparation = property(lambda self: self.steps)

    @cached_property
    def _stages(self) -> tuple[list[Step], Learner]:
        """The first steps, which are batched, and the learner of all that follows them."""
        labels, steps = list(self.steps), list(self.steps.values())
        for place, step in enumerate(steps):
            if isinstance(step, EstimatorStep):
                rest = Pipeline({k: self.steps[k] for k in labels[place + 1 :]}, self.learner)
                return steps[:place], AfterEstimatorStep(step, rest)
        weighs = getattr(self.learner, "class_weight", None)
        return [*steps, *([ClassWeights()] if weighs else [])], self.learner

    _batched = property(lambda self: self._stages[0])
    _inner = property(lambda self: self._stages[1])
    looped = property(lambda self: self._inner.looped)
    exact_truth = property(lambda self: self._inner.exact_truth)

    @property
    def bagged(self) -> bool:  # type: ignore[override]
        """After a sampler, the members' rows are no longer the sample's."""
        return self._inner.bagged and not any(step.resamples for step in self.steps.values())

    @property
    def leaks(self) -> bool:  # type: ignore[override]
        return self.learner.leaks or not all(step.inside for step in self.steps.values())

    @property
    def has_degrees_of_freedom(self) -> bool:
        """A step that looks at the target spends some that nobody counts."""
        supervised = any(step.supervised for step in self._batched)
        return self._inner.has_degrees_of_freedom and not supervised

    @property
    def flexibility(self) -> Mapping[str, int]:  # type: ignore[override]
        return dict(self.learner.flexibility) | {
            f"step.{label}.{key}": sign
            for label, step in self.steps.items()
            for key, sign in step.flexibility.items()
        }

    def settings(self) -> dict[str, Any]:
        return self.learner.settings() | {
            f"step.{label}.{key}": value
            for label, step in self.steps.items()
            for key, value in step.settings().items()
        }

    def updated(self, changes: Mapping[str, Any]) -> Self:
        rest, steps = dict(changes), {}
        for label, step in self.steps.items():
            prefix = f"step.{label}."
            own = [key for key in changes if key.startswith(prefix)]
            steps[label] = step.updated({key.removeprefix(prefix): rest.pop(key) for key in own})
        return type(self)(steps, self.learner.updated(rest))

    def _prepared(
        self, sample: Sample, splits: Splits, path: PathValues
    ) -> tuple[list[Transform], list[int], tuple[Sample, Splits, PathValues]]:
        """The transforms, the number of features before each, and what the learner is given."""
        replicates, n, transforms, widths = sample.replicates, sample.n, [], []
        for step in self._batched:
            if isinstance(step, RowStep):
                sample, splits = _resampled(step, sample, splits)
                continue
            learnt_on = splits if step.inside else Splits.whole(sample)
            if not step.inside and sample.n > n:  # some of the added rows are only padding
                learnt_on = replace(splits, train=splits.counts | (np.arange(sample.n) < n))
            x, weights = sample.x[:, None], training_weights(sample, learnt_on)[:, :, None]
            transform = step.learn(x, sample, weights / weights.sum(-1, keepdims=True))
            transforms.append(transform.by_replicate(replicates))
            widths.append(sample.features)
            sample = replace(sample, as_frame=None)
            if (x := transform.apply(x)).shape[1] == 1:
                sample = replace(sample, x=x[:, 0])
            else:
                sample, splits = sample.with_versions(x), each_alone(splits.counts)
        spread = sample.replicates // replicates
        path = {key: np.repeat(values, spread, 0) for key, values in path.items()}
        return transforms, widths, (sample, splits, path)

    def degrees_of_freedom(self, sample: Sample, splits: Splits, path: PathValues) -> Floats:
        found = self.learner.degrees_of_freedom(*self._prepared(sample, splits, path)[2])
        return found.reshape(sample.replicates, len(splits), -1)

    def chosen_settings(self, sample: Sample) -> dict[str, float]:
        return self._inner.chosen_settings(self._prepared(sample, Splits.whole(sample), {})[2][0])

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        transforms, widths, prepared = self._prepared(sample, splits, path)
        inner, replicates = self._inner.fit(*prepared), sample.replicates
        spread = inner.shape[0] // replicates
        if spread == 1 and not transforms:
            return inner
        models = PipelineModels(tuple(transforms), inner, spread)
        if not isinstance(inner, LinearModels) or any(t.fill is not None for t in transforms):
            return models
        # Still linear in the raw features, which keeps the true risk exact.
        slopes = inner.slopes.reshape(replicates, len(splits), *inner.slopes.shape[2:])
        intercepts = inner.intercepts.reshape(slopes.shape[:-1])
        linear = replace(inner, slopes=slopes, intercepts=intercepts, remarks=tuple(models.notes()))
        for transform, width in zip(reversed(transforms), reversed(widths), strict=True):
            linear = _absorb(transform, linear, width)
        return linear

    def gives(self, output: Output) -> bool:
        return self.learner.gives(output)

    def gives_once_fitted(self, output: Output, problem: Problem) -> bool:
        if self.gives(output):
            return True
        return self.learner.gives_once_fitted(output, replace(problem, example=None))

    def takes_weights(self) -> bool:
        return self.learner.takes_weights()

    def prototype(self, classes: int) -> Any:
        return None if self.steps else self.learner.prototype(classes)

    def can_average(self, key: str, values: Sequence[Any]) -> bool:
        return self.learner.can_average(key, values)

    def size(self, problem: Problem) -> int:
        problem = self._with_added_rows(problem)
        return self.learner.size(problem) + problem.n * problem.features

    def path_size(self, problem: Problem, candidates: int) -> int:
        """The candidates share one prepared copy. Linear models return to the raw features."""
        problem = self._with_added_rows(problem)
        seen = problem if self.exact_truth else self._after_steps(problem)
        return self.learner.path_size(seen, candidates) + problem.n * problem.features

    def workspace(self, problem: Problem) -> int:
        return self.learner.workspace(self._with_added_rows(problem))

    def _with_added_rows(self, problem: Problem) -> Problem:
        """At most, a sampler makes every class as large as the sample."""
        adds = any(step.adds_rows and step.inside for step in self.steps.values())
        return replace(problem, n=problem.n * max(problem.classes, 1)) if adds else problem

    def _after_steps(self, problem: Problem) -> Problem:
        for step in self._batched:
            problem = replace(problem, features=step.features(problem.features))
        return problem

    def check(self, problem: Problem) -> None:
        for label, step in self.steps.items():
            if step.resamples and problem.weighted:
                raise InputError(
                    f"The step {label} cannot take weights. Use learner.class_weight=balanced."
                )
        for step in self._batched:
            step.check(problem)
        self._inner.check(self._after_steps(problem))
