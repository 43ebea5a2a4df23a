"""What a protocol works with: fitting and testing on splits, and choosing among candidates."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from simstudy.core.arrays import BUDGET, Bools, Floats, Ints, slices
from simstudy.core.failures import tolerated
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.distributions.truth import Truth
from simstudy.learners.base import Models, Note
from simstudy.learners.grid import Grid
from simstudy.learners.weights import training_counts
from simstudy.metrics.base import Metric, Output
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.rules import TuneRule

_MOST_SPLITS = 4096
NOT_FINITE = "the model's output is NaN or infinite"
_NO_TRAINING_ROWS = "a split leaves no rows to train on; lower the gap"
_NO_TRAINING_WEIGHT = "a split leaves no row with a weight above 0 to train on; use more folds"
_SELECTIVE_BAGS = (
    "oob cannot score the rows of a class, or the heavier rows, since they are in every member's "
    "resample, as happens with class or row weights; use kfold"
)
_ALWAYS_IN_BAG = (
    "oob leaves out {} of the rows, which are in every member's resample; use more members"
)
_CHANCE = 1e-3


def _predict(
    models: Models, sample: Sample, splits: Splits, needs: Iterable[Output]
) -> tuple[dict[Output, Floats], Bools]:
    """The outputs at the test rows, and which models (R, S, C) failed."""
    outputs = {name: models.predict(sample.x, splits.test, name) for name in needs}
    failed = np.zeros(models.shape, bool)
    for output in outputs.values():
        if not np.isfinite(output.sum()):
            failed |= ~np.isfinite(output).reshape(*failed.shape, -1).all(-1)
    return outputs, failed


def _needs(metrics: Iterable[Metric]) -> list[Output]:
    return sorted({metric.needs for metric in metrics})


@dataclass(frozen=True)
class WholeFit:
    """Every candidate fitted to all rows, once for all the protocols that need it."""

    sample: Sample
    grid: Grid
    metrics: tuple[Metric, ...]

    @cached_property
    def splits(self) -> Splits:
        return Splits.whole(self.sample)

    @cached_property
    def models(self) -> Models:
        return self.grid.fit(self.sample, self.splits)

    @cached_property
    def degrees_of_freedom(self) -> Floats:
        """(R, C)."""
        return self.grid.degrees_of_freedom(self.sample, self.splits)[:, 0]

    @cached_property
    def fitted_values(self) -> Predictions:
        outputs, failed = _predict(self.models, self.sample, self.splits, _needs(self.metrics))
        return Predictions.of(self.sample, self.splits, outputs, failed)

    @cached_property
    def out_of_bag(self) -> tuple[Predictions, Bools]:
        """Also, which models (R, 1, C) count as failed for scoring an unrepresentative part.

        A row that some other candidate never left out has weight 0, for all of them.
        """
        outputs = {name: self.models.out_of_bag(name) for name in _needs(self.metrics)}
        first = next(iter(outputs.values()))
        scored = np.isfinite(first.reshape(*first.shape[:4], -1).sum(-1))
        selective = _unrepresentative(self.sample, scored)
        failed = selective | ~scored.any(-1)
        weight = (scored | failed[..., None]).all(2).astype(float)
        splits = Splits(self.sample.n, None, weight, np.zeros_like(self.splits.counts))
        outputs = {name: np.nan_to_num(output) for name, output in outputs.items()}
        return Predictions.of(self.sample, splits, outputs, failed), selective


def _unrepresentative(sample: Sample, scored: Bools) -> Bools:
    """(R, S, C): whether the `scored` rows (R, S, C, n) miss a class, or the heavier rows, wholly
    or beyond chance, by Fisher's exact test."""
    found, total = np.zeros(scored.shape[:3], bool), scored.sum(-1)
    if scored.all():
        return found
    from scipy.stats import hypergeom

    strata = [sample.target.stratum(sample.y) == k for k in range(sample.target.strata)]
    if sample.weights is not None:
        strata.append(sample.weights > 1.001 * sample.weights.mean(-1, keepdims=True))
    for member in (stratum[:, None, None] for stratum in strata):
        size, kept = member.sum(-1), (scored & member).sum(-1)
        beyond_chance = hypergeom.cdf(kept, sample.n, size, total) < _CHANCE
        found |= (size > 0) & (total > 0) & ((kept == 0) | beyond_chance)
    return found


@dataclass
class FitLog:
    """How many fits a protocol made, as a plain loop would count them, and how they went.

    For figures it also keeps the first scores (R, C) that chose among candidates, and any single
    validation split.
    """

    fits: Floats | float = 0.0
    whole_fits: int = 0
    notes: list[Note] = field(default_factory=list)
    candidate_scores: Floats | None = None
    validation: list[Splits] = field(default_factory=list)

    def record(self, notes: list[Note], failed: Bools, reason: str = NOT_FINITE) -> None:
        self.notes += notes
        if failed.any():
            self.notes += [Note(int(r), True, reason) for r in np.flatnonzero(failed.any((1, 2)))]


@dataclass(frozen=True)
class Validator:
    """Fits and tests for one protocol, on some `replicates` of the sample of a whole fit.

    Without a `selector` every candidate is tested. A selector names one (R, S or 1) for each split,
    which is how selection nests. For the metrics in `truth_for`, the tested models' true values are
    found too: each on a `whole_test_sample`, or else on its own slice of one.
    """

    whole: WholeFit
    replicates: slice
    metrics: Mapping[str, Metric]
    tune_metric: Metric
    rule: TuneRule = field(default_factory=TuneRule)
    truth: Truth | None = None
    truth_for: tuple[str, ...] = ()
    whole_test_sample: bool = False
    selector: Callable[[Splits], Ints] | None = None
    log: FitLog = field(default_factory=FitLog)

    @cached_property
    def sample(self) -> Sample:
        return self.whole.sample.take(self.replicates)

    @property
    def grid(self) -> Grid:
        return self.whole.grid

    @property
    def candidates(self) -> int:
        return 1 if self.selector else len(self.grid)

    def selecting(self, selector: Callable[[Splits], Ints]) -> Self:
        return replace(self, selector=selector)

    def using(self, choice: Ints) -> Self:
        """With the candidates choice (R, S or 1)."""
        return self.selecting(lambda _: choice)

    def tuning(self) -> Self:
        """For inner splits, where only the selecting metric matters."""
        return replace(self, metrics={}, truth_for=(), selector=None)

    def without_truth(self) -> Self:
        """For splits whose models are not the ones that the estimate describes."""
        return replace(self, truth_for=())

    @contextmanager
    def on_rows(self, replicates: slice, rows: Ints) -> Iterator["Validator"]:
        """For tuning on rows (r, m) of some replicates as a sample of their own."""
        sample = self.sample.take(replicates).subset(rows)
        whole = WholeFit(sample, self.grid, (self.tune_metric,))
        inner = Validator(whole, slice(0, len(rows)), {}, self.tune_metric, self.rule)
        yield inner
        fits = np.zeros(self.sample.replicates)
        fits[replicates] = inner.log.fits + inner.log.whole_fits
        self.log.fits = self.log.fits + fits
        start = replicates.start
        self.log.notes += [n._replace(replicate=n.replicate + start) for n in inner.log.notes]
        if self.log.candidate_scores is None:
            self.log.candidate_scores = inner.log.candidate_scores

    def choose(self, scores: Floats, tested: Predictions | None = None) -> Ints:
        """The rule's choice by `tune_metric` among scores (..., C); -1 if none is defined."""
        flat = scores.reshape(-1, scores.shape[-1])
        if self.log.candidate_scores is None:
            self.log.candidate_scores = flat
        if scores.shape[-1] == 1:
            return np.zeros(scores.shape[:-1], np.int64)
        choice = self.rule.choose(flat, tested, self.tune_metric, self.grid)
        return choice.reshape(scores.shape[:-1])

    def _true_values(self, models: Models, shared_by: tuple[slice, int]) -> dict[str, Floats]:
        if not (self.truth_for and self.truth):
            return {}
        metrics = {label: self.metrics[label] for label in self.truth_for}
        truth = self.truth.of(models, metrics, None if self.whole_test_sample else shared_by)
        return {label: values[..., 0] for label, values in truth.items()}

    def _trainable(self, splits: Splits) -> tuple[Splits, Bools]:
        """Learners never meet an empty training set: its split (R, S, 1) is marked as failed."""
        weighted = self.sample.weights is not None
        train = training_counts(self.sample, splits) if weighted else splits.train
        if train is None or not (empty := train.max(-1, keepdims=True) == 0).any():
            return splits, np.zeros((1, len(splits), 1), bool)
        failed = empty & splits.weight.any(-1, keepdims=True)
        self.log.record([], failed, _NO_TRAINING_WEIGHT if weighted else _NO_TRAINING_ROWS)
        return replace(splits, train=train + empty), failed

    def test(self, splits: Splits, fits: Floats | float | None = None) -> Predictions:
        """Fit on each split's training rows, and predict its test rows.

        `fits` are counted for each candidate: by default, one a split.
        """
        sample, total = self.sample, len(splits)
        choice = None
        trainable, unusable = self._trainable(splits)
        if self.selector:
            choice = np.broadcast_to(self.selector(trainable), (sample.replicates, total))
            unusable = unusable | (choice[..., None] < 0)
        if not self.metrics and total == 1:
            self.log.validation.append(splits)
        metrics = list(self.metrics.values())
        if self.candidates > 1 or not metrics:
            metrics.append(self.tune_metric)
        weighted = sample.weights is not None
        problem = Problem(sample.n, sample.features, sample.target, weighted=weighted)
        size = self.grid.size(problem, leaves_one_out=splits.leaves_one_out) * sample.replicates
        outputs, failures, truths = [], [], []
        for some in slices(total, min(8 * BUDGET // size, _MOST_SPLITS)):
            selected = trainable.select(some)
            models = self.grid.fit(sample, selected)
            if choice is not None:
                models = models.pick(choice[:, some, None])
            output, failed = _predict(models, sample, selected, _needs(metrics))
            outputs.append(output)
            failures.append(failed | unusable[:, some])
            truths.append(self._true_values(models, (some, total)))
            self.log.record(models.notes(), failed & ~unusable[:, some])
        self.log.fits = self.log.fits + self.candidates * (total if fits is None else fits)
        return replace(
            Predictions.of(sample, splits, _joined(outputs), np.concatenate(failures, 1)),
            truth=_joined(truths),
            models=models if len(outputs) == 1 else None,
            choice=choice,
        )

    def _of_whole_fit(self, predictions: Predictions) -> Predictions:
        tested = predictions.take(self.replicates)
        self.log.record([], tested.failed)
        self.log.whole_fits = max(self.log.whole_fits, self.candidates)
        if self.whole_test_sample:
            models = self.whole.models.take(self.replicates)
            tested = replace(tested, truth=self._true_values(models, (slice(0, 1), 1)))
        return tested.pick(self.selector(Splits.whole(self.sample))) if self.selector else tested

    @cached_property
    def resubstitution(self) -> Predictions:
        """Of the fit to all rows, at those rows."""
        return self._of_whole_fit(self.whole.fitted_values)

    @cached_property
    def out_of_bag(self) -> Predictions:
        """Of the ensemble fitted to all rows, each row by the members that did not see it."""
        predictions, selective = self.whole.out_of_bag
        self.log.record([], selective[self.replicates], _SELECTIVE_BAGS)
        left_out = (predictions.splits.weight[self.replicates, 0] == 0).mean(-1)
        for r in np.flatnonzero(left_out):
            share = f"{left_out[r]:.0%}" if left_out[r] >= 0.01 else "under 1%"
            self.log.notes.append(Note(int(r), False, _ALWAYS_IN_BAG.format(share)))
        return self._of_whole_fit(predictions)


def noting_failure(validator: Validator) -> AbstractContextManager[None]:
    """For a user's code on one replicate: an exception ends the block, and fails the replicate."""
    return tolerated(lambda reason: validator.log.notes.append(Note(0, True, reason)))


K = TypeVar("K")


def _joined(parts: list[dict[K, Floats]]) -> dict[K, Floats]:
    """Arrays by name, each joined along the splits."""
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts], 1) for name in parts[0]}
