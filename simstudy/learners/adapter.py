"""Learners that fit an estimator to one training set after another."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pickle import PicklingError
from typing import Any, Self

import numpy as np

from simstudy.core.arrays import Floats, Ints, choose
from simstudy.core.cores import Cores, current_cores
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners import conventions
from simstudy.learners.base import Learner, Models, PathValues
from simstudy.learners.notes import Note, notes_of, noting
from simstudy.learners.survival_estimators import fit_lifelines, is_lifelines
from simstudy.learners.trained import Inputs, OneClass, Rows, Trained, TrainedOnTimes, call
from simstudy.metrics.base import Output

_SLOW_FIT_SECONDS, _WORTH_WORKERS_SECONDS = 0.05, 6.0
_TRIAL_ROWS = 60
_TRIAL_ROWS_A_CLASS = 10


@dataclass(frozen=True)
class LoopedModels(Models):
    """Models that are fitted when first asked to predict, so only those picked cost anything."""

    learner: "Adapter"
    sample: Sample
    splits: Splits
    wanted: Ints  # (R, S, C): 0, or -1 for a model that nobody needs
    replicates: range  # of `sample` and `splits`
    fitted: dict[tuple[int, int], Trained | None] = field(default_factory=dict)
    remarks: list[Note] = field(default_factory=list)
    at_test_rows: dict[tuple[int, int], dict[Output, Floats]] = field(default_factory=dict)

    def model(self, r: int, s: int) -> Trained | None:
        """None if the fit failed."""
        if (r, s) not in self.fitted:
            self.fitted[r, s] = None
            rows = np.repeat(np.arange(self.sample.n), self.splits.counts[r, s])
            self.fitted[r, s] = self.learner.train(self.sample, r, rows, self._seeds[r] + s)
        return self.fitted[r, s]

    @cached_property
    def _seeds(self) -> list[int]:
        stream = self.sample.stream
        return stream.integers(2**30).tolist() if stream else [0] * self.sample.replicates

    def _attempt(self, r: int, s: int) -> tuple[Trained | None, list[Note]]:
        """One fit, with its own notes."""
        alone = self._alone()
        with noting(alone.remarks, r), np.errstate(all="warn", under="ignore"):
            alone.model(r, s)
        return alone.fitted[r, s], alone.remarks

    def _fit_on(self, cores: Cores, places: list[tuple[int, int]]) -> None:
        """Make these fits: here, or in worker processes once that is seen to pay.

        An estimator that keeps several cores busy by itself stays here.
        """
        from joblib import Parallel, delayed

        places = [place for place in places if place not in self.fitted]
        while places:
            start, used = time.perf_counter(), time.process_time()
            fits = [self._attempt(*places[0])]
            seconds, used = time.perf_counter() - start, time.process_time() - used
            left = max(len(places), cores.tally.planned - cores.tally.done) * used
            alone = 0.1 * seconds < used < 1.2 * seconds  # neither in processes nor in threads
            slow = used > _SLOW_FIT_SECONDS and left > _WORTH_WORKERS_SECONDS and cores.tally.done
            if alone and slow and cores.count > 1 and len(places) > 2:
                calls = (delayed(self._alone()._attempt)(*place) for place in places[1:])
                # An estimator that cannot be sent to a worker is fitted here.
                with suppress(PicklingError, BrokenExecutor):
                    fits += Parallel(cores.count, "loky")(calls)
            for place, (model, notes) in zip(places, fits, strict=False):
                self.fitted[place] = model and replace(model, inputs=self.learner.inputs)
                self.remarks.extend(notes)
            cores.tally.add(len(fits))
            places = places[len(fits) :]

    def _alone(self) -> Self:
        return replace(self, fitted={}, remarks=[], at_test_rows={})

    @property
    def shape(self) -> tuple[int, ...]:
        return self.wanted.shape

    def _outputs(
        self, rows: int, output: Output, compute: Callable[[Trained, int, int], Floats]
    ) -> Floats:
        """`compute(model, replicate, split)` for each wanted model that can be fitted."""
        classes, shape = self.sample.classes, (*self.wanted.shape, rows)
        several = output == "probability" and classes > 2
        outputs = np.full((*shape, classes) if several else shape, np.nan)
        wanted = np.argwhere((self.wanted >= 0).any(-1)).tolist()
        if cores := current_cores():
            self._fit_on(cores, [(self.replicates[i], s) for i, s in wanted])
        for i, s in wanted:
            with noting(self.remarks, self.replicates[i]), np.errstate(all="warn", under="ignore"):
                if (model := self.model(self.replicates[i], s)) is not None:
                    outputs[i, s] = compute(model, i, s)
        return outputs

    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        sample = self.sample
        is_sample = x.shape == sample.x.shape and np.may_share_memory(x, sample.x)

        def compute(model: Trained, i: int, s: int) -> Floats:
            r, some = self.replicates[i], np.arange(x.shape[1]) if rows is None else rows[i, s]
            tested = is_sample and rows is self.splits.test
            known = self.at_test_rows.setdefault((r, s), {}) if tested else {}
            if output not in known:
                points = _rows_of(sample, r, some) if is_sample else Rows(x[i], some)
                known |= model.outputs(model.shown(points), output)
            return known.pop(output)

        return self._outputs(x.shape[1] if rows is None else rows.shape[2], output, compute)

    def out_of_bag(self, output: Output) -> Floats:
        def compute(model: Trained, i: int, s: int) -> Floats:
            r = self.replicates[i]
            assert (self.splits.counts[r, s] == 1).all()
            rows = _rows_of(self.sample, r, np.arange(self.sample.n))
            return model.out_of_bag(model.shown(rows), output)

        return self._outputs(self.sample.n, output, compute)

    def trained(self) -> Trained | None:
        return self.model(self.replicates[0], 0)

    def for_prediction(self) -> Models:
        trained = self.trained()
        return OneModel(trained.without_rows()) if trained else self

    def linear_predictor(self, x: Floats) -> Floats | None:
        trained = self.trained()
        return trained.linear_predictor(x) if trained else None

    def pick(self, choice: Ints) -> Self:
        return replace(self, wanted=np.where(choice < 0, -1, choose(self.wanted, choice)))

    def take(self, replicates: slice) -> Self:
        return replace(self, wanted=self.wanted[replicates], replicates=self.replicates[replicates])

    def notes(self) -> list[Note]:
        return list(notes_of(self.remarks, self.replicates))


@dataclass(frozen=True)
class OneModel(Models):
    """(1, 1, 1) models that hold a fitted estimator, and nothing of its sample."""

    model: Trained

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, 1, 1

    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        points = Rows(x[0], np.arange(x.shape[1]) if rows is None else rows[0, 0])
        return self.model.outputs(self.model.shown(points), output)[output][None, None, None]

    def trained(self) -> Trained:
        return self.model

    def pick(self, choice: Ints) -> Self:
        return self

    def take(self, replicates: slice) -> Self:
        return self


def _rows_of(sample: Sample, r: int, rows: Ints) -> Rows:
    return Rows(sample.x[r], rows, None if sample.rows is None else sample.rows[r, rows])


@dataclass(frozen=True)
class Adapter(Learner):
    """Fits an `estimator` to one training set at a time. A row that counts twice is passed twice.

    `Estimator` adds the estimator's settings.
    """

    looped = True
    leaks = False

    estimator: Any = None
    fit_params: Mapping[str, Any] | None = None  # those that are the same for every training set

    @property
    def inputs(self) -> Inputs:
        return _ENCODED

    @cached_property
    def _template(self) -> conventions.Template:
        return conventions.Template.of(self.estimator)

    def takes_weights(self) -> bool:
        return conventions.weight_argument(self.estimator) is not None

    def train(self, sample: Sample, r: int, rows: Ints, seed: int) -> Trained:
        """Fit to some rows of one replicate."""
        classes, inputs, template = sample.classes, self.inputs, self._template
        if sample.as_frame and inputs is _ENCODED and conventions.reads_columns(self.estimator):
            inputs = _AsFrame(decode=sample.as_frame)
        y, codes, training = sample.y[r, rows], np.arange(classes), _rows_of(sample, r, rows)
        labels = codes if inputs.labels is None else inputs.labels
        if classes:
            y = labels[y.astype(int)]
            if (y == y[0]).all():
                return Trained(OneClass(y[:1]), classes, labels, codes, inputs, training.places)
            if template.needs_consecutive_classes and set(labels) == set(codes):
                _, first, y = np.unique(y, return_index=True, return_inverse=True)
                codes, labels = sample.y[r, rows[first]].astype(int), np.arange(len(first))
        model = template.seeded(seed)
        arguments = {**(self.fit_params or {}), **inputs.arguments(training)}
        if sample.weights is not None:
            arguments[str(conventions.weight_argument(model))] = sample.weights[r, rows]
        with template.fitting(seed):
            x = inputs.features(training, training.places)
            if horizon := sample.target.horizon:
                fit = partial(fit_lifelines, model) if is_lifelines(model) else model.fit
                fit(x, sample.target.decoded(y), **arguments)
                return TrainedOnTimes(model, 0, labels, codes, inputs, training.places, horizon)
            checks_target = getattr(model, "criterion", "") == "poisson"
            fit = model.fit if checks_target else partial(call, model, "fit")
            fit(x, inputs.target(y, x), **arguments)
        return Trained(model, classes, labels, codes, inputs, training.places)

    def trial(self, sample: Sample) -> Trained | None:
        """A model that could be fitted to a few typical rows, or else to all, and then predict."""
        for rows in _typical_rows(sample), np.arange(sample.n):
            some = sample.subset(rows[None])
            models = self.fit(some, Splits.whole(some), {})
            few = np.arange(min(len(rows), 4 * _TRIAL_ROWS))[None, None]
            if np.isfinite(models.predict(some.x, few, "prediction")).all():
                return models.trained()
            if len(rows) == sample.n:
                break
        return None

    def gives_once_fitted(self, output: Output, problem: Problem) -> bool:
        if self.gives(output) or (output == "score" and problem.target.horizon):
            return True
        if not conventions.has_output(type(self.estimator), output):
            return False
        if problem not in self._trials:
            self._trials[problem] = self.trial(Sample.example_of(problem))
        model = self._trials[problem]
        return model is not None and conventions.has_output(model.estimator, output)

    @cached_property
    def _trials(self) -> dict[Problem, Trained | None]:
        return {}

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        wanted = np.zeros((sample.replicates, len(splits), 1), np.int64)
        return LoopedModels(self, sample, splits, wanted, range(sample.replicates))

    def size(self, problem: Problem) -> int:
        return problem.n * problem.features


_ENCODED = Inputs()


@dataclass(frozen=True, eq=False, kw_only=True)
class _AsFrame(Inputs):
    decode: Callable[[Floats], Any]

    def features(self, rows: Rows, trained_on: Ints | None) -> Any:
        return self.decode(rows.x)


def _typical_rows(sample: Sample) -> Ints:
    """A few of the first replicate, with every class, and every column's extremes and gaps."""
    x, y = sample.x[0], sample.y[0]
    spaced = np.linspace(1, sample.n - 1, _TRIAL_ROWS).astype(int)
    by_class = (np.flatnonzero(y == k)[:_TRIAL_ROWS_A_CLASS] for k in range(sample.classes))
    gaps = np.isnan(x)
    odd = [gaps.argmax(0)[gaps.any(0)], x.argmax(0)[:_TRIAL_ROWS], x.argmin(0)[:_TRIAL_ROWS]]
    return np.unique(np.concatenate([spaced, *by_class, *odd]))
