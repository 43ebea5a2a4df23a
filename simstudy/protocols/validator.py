"""What a protocol works with: fitting and testing on splits, and choosing among candidates."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from simstudy.core.arrays import BUDGET, Bools, Floats, Ints, slices
from simstudy.core.cores import current_cores
from simstudy.core.failures import tolerated
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.distributions.truth import Truth
from simstudy.learners.base import Models
from simstudy.learners.grid import Grid
from simstudy.learners.notes import NAN_OUTPUT, Note, notes_where
from simstudy.learners.weights import training_counts
from simstudy.metrics.base import Metric, Output
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.rules import TuneRule
from simstudy.protocols.whole_fit import WholeFit, failed_models, outputs_needed

_MOST_SPLITS = 4096
_NUMBERS_AT_ONCE = 2**26  # in the models of all threads
_NO_TRAINING_ROWS = "a split leaves no rows to train on; lower the gap"
_NO_TRAINING_WEIGHT = "a split leaves no row with a weight above 0 to train on; use more folds"
_SELECTIVE_BAGS = (
    "oob cannot score the rows of a class, or the heavier rows, since they are in every member's "
    "resample, as happens with class or row weights; use kfold"
)
_ALWAYS_IN_BAG = (
    "oob leaves out {} of the rows, which are in every member's resample; use more members"
)


class _Tested(NamedTuple):
    """What one call of a learner gave. The models are kept only if there is no other call."""

    outputs: dict[Output, Floats]
    failed: Bools
    truth: dict[str, Floats]
    notes: list[Note]
    models: Models | None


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

    def record(self, notes: list[Note], failed: Bools, reason: str = NAN_OUTPUT) -> None:
        self.notes += notes
        if failed.any():
            self.notes += notes_where(failed, True, reason)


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

    def _pieces_for_threads(self) -> int:
        """Into how many calls to cut the splits of one table; 0 if threads would not pay.

        It does not depend on the number of cores, and so no bit does.
        """
        sample, candidates = self.sample, self.grid.candidates
        if self.grid.looped:
            return 0
        if any(one.memorises for one in candidates):
            return 32 if sample.n >= 256 else 0
        is_large = sample.x.size * len(candidates) >= 2**19
        return 4 if is_large and not all(one.downdates for one in candidates) else 0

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
        needs, weighted = outputs_needed(metrics), sample.weights is not None
        problem = Problem(sample.n, sample.features, sample.target, weighted=weighted)
        size = self.grid.size(problem, leaves_one_out=splits.leaves_one_out) * sample.replicates
        step, cores = min(8 * BUDGET // size, _MOST_SPLITS), current_cores()

        def fit_and_predict(some: slice) -> _Tested:
            selected = trainable.select(some)
            models = self.grid.fit(sample, selected)
            if choice is not None:
                models = models.pick(choice[:, some, None])
            outputs = models.predict_all(sample.x, selected.test, needs)
            failed = failed_models(models, outputs)
            truth, notes = self._true_values(models, (some, total)), models.notes()
            if cores and not self.grid.looped:  # a looped learner counts its own fits
                cores.tally.add(len(selected) * self.candidates)
            return _Tested(outputs, failed, truth, notes, models if step >= total else None)

        if cores and (pieces := self._pieces_for_threads()):
            step = min(step, -(-total // pieces))
            tasks: list[Callable[[], Any]] = [lambda: self.whole.models] if self.metrics else []
            tasks += [partial(fit_and_predict, some) for some in slices(total, step)]
            most = max(_NUMBERS_AT_ONCE // (size * max(step, 1)), 2)
            parts = cores.in_threads(tasks, most)[bool(self.metrics) :]
        else:
            parts = [fit_and_predict(some) for some in slices(total, step)]
        outputs, failures, truths, notes, models = map(list, zip(*parts, strict=True))
        failed = np.concatenate(failures, 1)
        self.log.record([note for own in notes for note in own], failed & ~unusable)
        self.log.fits = self.log.fits + self.candidates * (total if fits is None else fits)
        return replace(
            Predictions.of(sample, splits, _joined(outputs), failed | unusable),
            truth=_joined(truths),
            models=models[0],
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
