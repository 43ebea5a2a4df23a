"""Steps that prepare the features before a learner, inside each split or once on all rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from simstudy.core.arrays import Floats, Ints, dot, gather
from simstudy.core.errors import InputError
from simstudy.core.settings import count, option, setting
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import Learner, Models, Note, PathValues
from simstudy.learners.linear import LinearModels
from simstudy.learners.screening import moments, strongest
from simstudy.learners.transform import Step, Transform
from simstudy.learners.weights import training_weights
from simstudy.metrics.base import Output

__all__ = [
    "Columns",
    "Impute",
    "Pipeline",
    "PipelineModels",
    "Scale",
    "Screen",
    "Step",
    "Transform",
    "with_imputation",
]


@dataclass(frozen=True)
class Scale(Step):
    """Give each feature mean 0 and standard deviation 1."""

    name = "scale"
    supervised = False
    full_name = "standardisation"
    text = "Each feature is given mean 0 and standard deviation 1."

    def learn(self, x: Floats, sample: Sample, share: Floats) -> Transform:
        mean, _, variance = moments(x, share)
        return Transform(centre=mean, scale=np.sqrt(np.where(variance > 0, variance, 1.0)))


@dataclass(frozen=True)
class Impute(Step):
    """Replace a missing value by its feature's mean."""

    name = "impute"
    supervised = False
    imputes = True
    full_name = "mean imputation"
    text = "A missing value is replaced by the mean of its feature."

    def learn(self, x: Floats, sample: Sample, share: Floats) -> Transform:
        known = ~np.isnan(x)
        total, weight = share @ np.where(known, x, 0.0), share @ known
        mean = total / np.where(weight > 0, weight, 1.0)
        # A constant feature must stay constant, or `scale` would magnify the mean's rounding error.
        row = (known & (share.swapaxes(2, 3) > 0)).argmax(2, keepdims=True)
        first = np.take_along_axis(x, row, 2)
        return Transform(fill=np.where(np.isclose(mean, first, 1e-13, 0), first, mean)[:, :, 0])


@dataclass(frozen=True)
class Screen(Step):
    """Keep the features most correlated with the target; for classes, those with the largest F.

    The `signed` ranking takes the largest correlations with their sign: features that rise with the
    target, or are higher in class 1.
    """

    name = "screen"
    flexibility: ClassVar = {"keep": 1}
    full_name = "feature screening"
    text = (
        "The $m$ features most correlated with the target are kept; for classes, those with the "
        "largest $F$ statistic. Screening that sees the test rows biases an estimate "
        "[@ambroise2002]."
    )
    symbols = {"keep": "m"}
    wording = {
        ("ranking", "absolute"): "The direction of a feature's effect is ignored.",
        ("ranking", "signed"): (
            "Correlations are ranked with their sign, so the features kept are those that rise "
            "most with the target."
        ),
    }

    keep: int = count(10)
    ranking: str = option("absolute", "signed")

    def learn(self, x: Floats, sample: Sample, share: Floats) -> Transform:
        return Transform(strongest(x, sample, share, self.keep, self.ranking == "signed"))

    def check(self, problem: Problem) -> None:
        if self.ranking == "signed" and problem.classes > 2:
            raise InputError(
                f"screen: a correlation with {problem.classes} classes has no sign. "
                "Use ranking=absolute."
            )

    def features(self, before: int) -> int:
        if self.keep > before:
            raise InputError(f"screen: keep = {self.keep} exceeds the {before} features. Lower it.")
        return self.keep


def _positions(value: Any) -> tuple[int, ...]:
    listed = [value] if np.ndim(value) == 0 else list(value)
    whole = all(isinstance(v, int | np.integer) and not isinstance(v, bool) for v in listed)
    if not (listed and whole) or min(listed) < 0 or len(set(listed)) < len(listed):
        raise ValueError("a list of distinct positions of features, counted from 0")
    return tuple(map(int, listed))


@dataclass(frozen=True)
class Columns(Step):
    """Keep the features at these positions, counted from 0."""

    name = "columns"
    supervised = False
    full_name = "a choice of features"
    text = "Only some features are kept."
    wording = {
        "keep": "Their positions, counted from 0, are %(keep)s.",
        "inside": "",
    }

    keep: tuple[int, ...] = setting((0,), _positions)

    def learn(self, x: Floats, sample: Sample, share: Floats) -> Transform:
        return Transform(np.broadcast_to(self.keep, (*x.shape[:2], len(self.keep))))

    def features(self, before: int) -> int:
        if max(self.keep) >= before:
            raise InputError(
                f"columns: keep has {max(self.keep)}, and the features are 0 to {before - 1}."
            )
        return len(self.keep)


def with_imputation(steps: Mapping[str, Step]) -> dict[str, Step]:
    """For rows with missing values: `impute` comes first, unless a step already fills them."""
    imputes = any(step.imputes for step in steps.values())
    return dict(steps) if imputes else {"impute": Impute(), **steps}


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
        return (
            self.inner.shape[0] // self.spread,
            self.inner.shape[1] * self.spread,
            self.inner.shape[2],
        )

    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        points = x[:, None] if rows is None or self.spread == 1 else gather(x, rows)
        for transform in self.transforms:
            points = transform.apply(points)
        if self.spread == 1:
            return self.inner.predict(points[:, 0], rows, output)
        outputs = self.inner.predict(points.reshape(-1, *points.shape[2:]), None, output)
        return outputs.reshape(len(x), self.spread, *outputs.shape[2:])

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
        inner = self.inner.take(
            slice(replicates.start * self.spread, replicates.stop * self.spread)
        )
        return type(self)(tuple(t.take(replicates) for t in self.transforms), inner, self.spread)

    def notes(self) -> list[Note]:
        return [n._replace(replicate=n.replicate // self.spread) for n in self.inner.notes()]


@dataclass(frozen=True)
class Pipeline(Learner):
    """Steps, then a learner. A step's settings have the keys `step.LABEL.NAME`."""

    steps: Mapping[str, Step]
    learner: Learner

    @property
    def label(self) -> str:
        return self.learner.label

    path = property(lambda self: self.learner.path)
    looped = property(lambda self: self.learner.looped)
    exact_truth = property(lambda self: self.learner.exact_truth)
    memorises = property(lambda self: self.learner.memorises)
    final = property(lambda self: self.learner)
    preparation = property(lambda self: self.steps)
    bagged = property(lambda self: self.learner.bagged)

    @property
    def leaks(self) -> bool:  # type: ignore[override]
        return self.learner.leaks or not all(step.inside for step in self.steps.values())

    @property
    def has_degrees_of_freedom(self) -> bool:
        """A step that looks at the target spends some that nobody counts."""
        supervised = any(step.supervised for step in self.steps.values())
        return self.learner.has_degrees_of_freedom and not supervised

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
        x, transforms, widths = sample.x[:, None], [], []
        for step in self.steps.values():
            learnt_on = splits if step.inside else Splits.whole(sample)
            weights = training_weights(sample, learnt_on)[:, :, None]
            widths.append(x.shape[-1])
            transforms.append(step.learn(x, sample, weights / weights.sum(-1, keepdims=True)))
            x = transforms[-1].apply(x)
        if (spread := x.shape[1]) == 1:
            return transforms, widths, (replace(sample, x=x[:, 0]), splits, path)
        counts = splits.counts.reshape(-1, 1, sample.n)
        each_alone = Splits(sample.n, None, np.ones((1, 1, sample.n)), counts)
        path = {key: np.repeat(values, spread, 0) for key, values in path.items()}
        return transforms, widths, (sample.with_versions(x), each_alone, path)

    def degrees_of_freedom(self, sample: Sample, splits: Splits, path: PathValues) -> Floats:
        found = self.learner.degrees_of_freedom(*self._prepared(sample, splits, path)[2])
        return found.reshape(sample.replicates, len(splits), -1)

    def chosen_settings(self, sample: Sample) -> dict[str, float]:
        return self.learner.chosen_settings(self._prepared(sample, Splits.whole(sample), {})[2][0])

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        transforms, widths, prepared = self._prepared(sample, splits, path)
        inner, replicates = self.learner.fit(*prepared), sample.replicates
        spread = inner.shape[0] // replicates
        models = PipelineModels(tuple(transforms), inner, spread)
        if not isinstance(inner, LinearModels) or any(t.fill is not None for t in transforms):
            return models
        # Still linear in the raw features, which keeps the true risk exact.
        linear = LinearModels(
            inner.slopes.reshape(replicates, len(splits), *inner.slopes.shape[2:]),
            inner.intercepts.reshape(replicates, len(splits), *inner.intercepts.shape[2:]),
            sample.classes,
            tuple(models.notes()),
        )
        for transform, width in zip(reversed(transforms), reversed(widths), strict=True):
            linear = _absorb(transform, linear, width)
        return linear

    def gives(self, output: Output) -> bool:
        return self.learner.gives(output)

    def gives_once_fitted(self, output: Output, problem: Problem) -> bool:
        if self.gives(output):
            return True
        return self.learner.gives_once_fitted(output, replace(problem, example=None))

    def takes_weights(self, classes: int) -> bool:
        return self.learner.takes_weights(classes)

    def can_average(self, key: str, values: Sequence[Any]) -> bool:
        return self.learner.can_average(key, values)

    def size(self, problem: Problem) -> int:
        return self.learner.size(problem) + problem.n * problem.features

    def path_size(self, problem: Problem, candidates: int) -> int:
        """The candidates share one prepared copy. Linear models return to the raw features."""
        seen = problem if self.exact_truth else self._after_steps(problem)
        return self.learner.path_size(seen, candidates) + problem.n * problem.features

    def workspace(self, problem: Problem) -> int:
        return self.learner.workspace(problem)

    def _after_steps(self, problem: Problem) -> Problem:
        for step in self.steps.values():
            problem = replace(problem, features=step.features(problem.features))
        return problem

    def check(self, problem: Problem) -> None:
        for step in self.steps.values():
            step.check(problem)
        self.learner.check(self._after_steps(problem))
