"""Any transformer or sampler in scikit-learn's manner as a step, one training set at a time."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.core.errors import InputError, unknown
from simstudy.core.imports import locate
from simstudy.core.settings import setting
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners import conventions
from simstudy.learners.base import Learner, Models, PathValues
from simstudy.learners.linear import LinearModels
from simstudy.learners.notes import Note, noting
from simstudy.learners.transform import Step, each_alone
from simstudy.learners.weights import training_counts
from simstudy.metrics.base import Output

_AFFINE = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "PCA", "TruncatedSVD")
_MOST_AFFINE_FEATURES = 300  # reading such a map off takes their square


def _instance(value: Any) -> Any:
    own = locate(value)
    own = own() if inspect.isclass(own) else own
    if inspect.isroutine(own) or (callable(own) and not hasattr(own, "fit")):
        from sklearn.preprocessing import FunctionTransformer

        return FunctionTransformer(own)
    if not (hasattr(own, "fit_resample") or (hasattr(own, "fit") and hasattr(own, "transform"))):
        raise InputError(
            f"{repr(own)[:80]} is not a step. Give a name such as 'scale', an object with fit and "
            "transform or with fit_resample, or a function of X."
        )
    return own


def _matrix(x: Any, rows: int) -> Floats:
    x = np.asarray(x.toarray() if hasattr(x, "toarray") else x, float)
    if x.shape[:1] != (rows,) or not x.size:
        raise ValueError(f"a step returned the shape {x.shape}, in place of ({rows}, features)")
    return x.reshape(rows, -1)


@dataclass(frozen=True)
class _Learnt:
    """A fitted transformer, which is shown `as_frame(x)` if there is one."""

    estimator: Any
    as_frame: Callable[[Floats], Any] | None

    def shown(self, x: Floats) -> Any:
        return self.as_frame(x) if self.as_frame else x.copy()

    def __call__(self, x: Floats) -> Floats:
        return _matrix(self.estimator.transform(self.shown(x)), len(x))

    def absorbed(self, models: LinearModels, x: Floats) -> LinearModels | None:
        """The models as functions of the features x (n, p), if they are known to be linear."""
        own, p = self.estimator, x.shape[1]
        if not conventions.is_scikit_learns(own):
            return None
        if hasattr(own, "get_support"):
            slopes = np.zeros((*models.slopes.shape[:-1], p))
            slopes[..., own.get_support()] = models.slopes
            return replace(models, slopes=slopes)
        affine = type(own).__name__ in _AFFINE and not getattr(own, "clip", False)
        if not affine or p > _MOST_AFFINE_FEATURES or np.isnan(x).any():
            return None
        origin, lengths = x[0], np.where(np.ptp(x, 0) > 0, np.ptp(x, 0), 1.0)
        start, *ends = self(np.vstack([origin, origin + np.diag(lengths)]))
        slopes = models.slopes @ ((ends - start).T / lengths)
        shift = models.slopes @ start - slopes @ origin
        return replace(models, slopes=slopes, intercepts=models.intercepts + shift)


@dataclass(frozen=True)
class EstimatorStep(Step):
    """An object with `fit` and `transform`, one with `fit_resample`, or a function of X.

    Its settings are `inside` and the object's own parameters. Classes reach it as 0, 1, ...
    """

    full_name = "a step"

    estimator: Any = setting(None, _instance)

    label = property(lambda self: type(self.estimator).__name__)
    resamples = adds_rows = property(lambda self: hasattr(self.estimator, "fit_resample"))
    imputes = property(lambda self: self.label.endswith("Imputer"))

    @property
    def takes_missing(self) -> bool:  # type: ignore[override]
        """A library's object says so by its tags. Any other is given the rows as they are."""
        own = self.estimator
        tagged = type(own).__module__.startswith(("sklearn.", "imblearn."))
        return not tagged or conventions.reads_columns(own) or conventions.takes_missing(own)

    @cached_property
    def _template(self) -> conventions.Template:
        return conventions.Template.of(self.estimator)

    def settings(self) -> dict[str, Any]:
        return conventions.parameters(self.estimator) | {"inside": self.inside}

    def updated(self, changes: Mapping[str, Any]) -> Self:
        own = {key.replace(".", "__"): value for key, value in changes.items()}
        for key in own.keys() - self.settings().keys():
            raise unknown(f"{self.label} setting", key, self.settings())
        inside = own.pop("inside", self.inside)
        estimator = conventions.with_parameters(self.estimator, own) if own else self.estimator
        return replace(self, estimator=estimator, inside=inside) if changes else self

    def check(self, problem: Problem) -> None:
        if objection := conventions.invalid_parameter(self.estimator):
            raise InputError(objection)
        if type(self.estimator).__module__.startswith("imblearn.") and not problem.classes:
            raise InputError(f"{self.label} is for classes, and the task is {problem.target.name}.")

    def _applied(self, sample: Sample, rows: Ints, seed: int) -> tuple[_Learnt | None, Sample]:
        """What is learnt from these rows of one replicate, and what becomes of them."""
        own, some = self._template.seeded(seed), sample.subset(rows[None])
        as_coded = self.resamples and not sample.classes  # it returns y, which must stay numbers
        y = some.y[0] if as_coded else sample.target.decoded(some.y[0])
        with conventions.global_seed(seed):
            if self.resamples:
                x, y = own.fit_resample(some.x[0], y)
                x, y = _matrix(x, len(y)), np.asarray(y, float)
                return None, sample.with_rows(x[None], y[None])
            learnt = _Learnt(own, sample.as_frame if conventions.reads_columns(own) else None)
            if hasattr(own, "fit_transform"):  # a target encoder's is cross-fitted
                x = _matrix(own.fit_transform(learnt.shown(some.x[0]), y), len(y))
            else:
                own.fit(learnt.shown(some.x[0]), y)
                x = learnt(some.x[0])
        return learnt, replace(some, x=x[None], as_frame=None)

    def resampled(self, sample: Sample) -> Sample:
        seed = int(sample.replicate_seeds()[0] % 2**30)
        return self._applied(sample, np.arange(sample.n), seed)[1]

    def prepare(self, sample: Sample, split: Splits) -> tuple[_Learnt | None, Sample, Splits]:
        """For one split of one replicate: what is learnt, and what the learner is fitted to."""
        learnt_on = split if self.inside else Splits.whole(sample)
        rows = np.repeat(np.arange(sample.n), training_counts(sample, learnt_on)[0, 0])
        learnt, result = self._applied(sample, rows, int(learnt_on.seeds(sample)[0, 0] % 2**30))
        if self.inside:
            return learnt, result, Splits.whole(result)
        counts = split.counts[0, 0, rows]
        if self.resamples:
            counts = _counts_among(result.x[0], sample.x[0, rows], counts)
        return learnt, result, each_alone(counts[None, None])


def _counts_among(resampled: Floats, x: Floats, counts: Array) -> Array:
    """One copy of each row of x has that row's count, and all other rows count once."""
    waiting: dict[bytes, list[int]] = {}
    for row, count in zip(x, counts, strict=True):
        waiting.setdefault(row.tobytes(), []).append(count)
    return np.array([(waiting.get(row.tobytes()) or [1]).pop() for row in resampled], counts.dtype)


@dataclass
class _Fit:
    """A split's transformer and its (1, 1, C) models, which are None if the fit failed."""

    learnt: _Learnt | None = None
    models: Models | None = None
    remarks: list[Note] = field(default_factory=list)

    def seen(self, x: Floats) -> Floats:
        return self.learnt(x) if self.learnt else x

    def changed(self, change: Callable[..., Models], *arguments: Any) -> Self:
        return replace(self, models=self.models and change(self.models, *arguments))


@dataclass(frozen=True)
class _SeparateModels(Models):
    """A fit for each replicate and split."""

    fits: list[list[_Fit]]
    candidates: int
    classes: int

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.fits), len(self.fits[0]), self.candidates

    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        by_class = (self.classes,) if output == "probability" and self.classes > 2 else ()
        size = x.shape[1] if rows is None else rows.shape[2]
        outputs = np.full((*self.shape, size, *by_class), np.nan)
        for r, s in np.ndindex(self.shape[:2]):
            fit, points = self.fits[r][s], x[r] if rows is None else x[r, rows[r, s]]
            if fit.models:
                with noting(fit.remarks, 0):
                    outputs[r, s] = fit.models.predict(fit.seen(points)[None], None, output)[0, 0]
        return outputs

    def linear_predictor(self, x: Floats) -> Floats | None:
        fit = self.fits[0][0]
        return fit.models.linear_predictor(fit.seen(x)) if fit.models else None

    def for_prediction(self) -> Models:
        return replace(self, fits=[[self.fits[0][0].changed(lambda own: own.for_prediction())]])

    def pick(self, choice: Ints) -> Self:
        choice = np.broadcast_to(choice, (*self.shape[:2], choice.shape[2]))[:, :, None, None]
        fits = [
            [fit.changed(lambda own, c: own.pick(c), choice[r, s]) for s, fit in enumerate(fits)]
            for r, fits in enumerate(self.fits)
        ]
        return replace(self, fits=fits, candidates=choice.shape[-1])

    def take(self, replicates: slice) -> Self:
        return replace(self, fits=self.fits[replicates])

    def notes(self) -> list[Note]:
        return [
            note._replace(replicate=r)
            for r, fits in enumerate(self.fits)
            for fit in fits
            for note in (*fit.remarks, *(fit.models.notes() if fit.models else ()))
        ]

    def as_linear(self, x: Floats) -> LinearModels | None:
        """As functions of the features x (R, n, p), if every fit is linear in them."""
        lines = self.classes if self.classes > 2 else 1
        slopes = np.full((*self.shape, lines, x.shape[2]), np.nan)
        kind, intercepts = LinearModels, slopes[..., 0].copy()
        for r, s in np.ndindex(self.shape[:2]):
            fit = self.fits[r][s]
            if (own := fit.models) is None:
                continue
            if isinstance(own, LinearModels) and fit.learnt:
                own = fit.learnt.absorbed(own, x[r])
            if not isinstance(own, LinearModels):
                return None
            kind, slopes[r, s], intercepts[r, s] = type(own), own.slopes[0, 0], own.intercepts[0, 0]
        return kind(slopes, intercepts, self.classes, remarks=tuple(self.notes()))


@dataclass(frozen=True)
class AfterEstimatorStep(Learner):
    """Fits `step` and then `rest` to one training set after another."""

    looped = True

    step: EstimatorStep
    rest: Learner

    def check(self, problem: Problem) -> None:
        """What depends on the features that the step returns is checked in each fit."""
        for step in (self.step, *self.rest.preparation.values()):
            step.check(problem)
            if self.step.inside and not step.inside:
                raise InputError(
                    f"{step.label} cannot learn from all rows after {self.step.label}, which "
                    "sees only the training rows. List it first, or set inside=false for both."
                )
        self.rest.final.check(problem)

    def chosen_settings(self, sample: Sample) -> dict[str, float]:
        return self.rest.chosen_settings(self.step.prepare(sample, Splits.whole(sample))[1])

    def _one(self, sample: Sample, split: Splits, path: PathValues) -> _Fit:
        fit = _Fit()
        if self.step.resamples and not self.step.inside and sample.resampled:
            return _Fit(None, self.rest.fit(sample, split, path))
        with noting(fit.remarks, 0):
            fit.learnt, prepared, split = self.step.prepare(sample, split)
            try:  # only now are its rows and features known
                self.rest.check(Problem(int(split.counts.sum()), prepared.features, sample.target))
            except InputError as error:
                raise ValueError(f"after {self.step.label}, {error}") from None
            seeded = replace(prepared, seeds=sample.replicate_seeds())
            fit.models = self.rest.fit(seeded, split, path)
        return fit

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        fits = []
        for one in (slice(r, r + 1) for r in range(sample.replicates)):
            own, values = sample.take(one), {key: value[one] for key, value in path.items()}
            each = (each_alone(counts[None, None]) for counts in splits.counts[one][0])
            fits.append([self._one(own, split, values) for split in each])
        candidates = max((values.shape[1] for values in path.values()), default=1)
        models = _SeparateModels(fits, candidates, sample.classes)
        return models.as_linear(sample.x) or models
