"""Ways to keep the choice of a candidate apart from the estimate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from simstudy.core.arrays import Ints, slices
from simstudy.core.errors import InputError
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem
from simstudy.data.splits import Splits
from simstudy.protocols.estimators import HeldOut
from simstudy.protocols.outcome import Outcome
from simstudy.protocols.procedure import Procedure, Tuning
from simstudy.protocols.random_schemes import Folds, RandomHoldouts, other_folds
from simstudy.protocols.schemes import Workload
from simstudy.protocols.validator import Validator

_RETUNED = "The returned model is tuned anew on all rows."


def choose_within(inner: Procedure, validator: Validator, outer: Splits, stream: Stream) -> Ints:
    """(R, S): the winner of `inner` inside each training set of the `outer` splits.

    Each training set's distinct rows become a sample of their own, so nothing else can leak.
    """
    replicates = validator.sample.replicates
    if (splits := inner.scheme.plan_within(validator.sample, stream, outer)) is not None:
        tested = validator.tuning().test(splits).regroup(len(splits) // len(outer))
        return inner.estimator.winner(validator, tested).reshape(-1, len(outer))
    choices = np.empty((replicates, len(outer)), np.int64)
    for s in range(len(outer)):
        trained = outer.select(slice(s, s + 1)).counts[:, 0] > 0
        sizes = trained.sum(-1)
        together = not inner.scheme.looped and (sizes == sizes[0]).all()
        for some in slices(replicates, replicates if together else 1):
            if sizes[some.start] < 2:
                choices[some, s] = -1
                continue
            rows = np.nonzero(trained[some])[1].reshape(some.stop - some.start, -1)
            with validator.on_rows(some, rows) as own:
                tested = inner.predict(own, stream.take(some).child(s))
                choices[some, s] = inner.estimator.winner(own, tested)
    return choices


def _workload_within(inner: Procedure, problem: Problem, rows: int) -> Workload:
    """Of `choose_within`, for each outer split with so many training rows."""
    smaller = replace(
        problem,
        n=rows,
        groups=problem.groups and max(problem.groups * rows // problem.n, 1),
        times=problem.times and max(problem.times * rows // problem.n, 1),
    )
    try:
        return inner.workload(smaller)
    except InputError as error:
        raise InputError(f"Inside a training set of {rows} rows, {error}") from None


def _about_inner(inner: Procedure | None, problem: Problem, otherwise: str) -> list[str]:
    if inner is None:
        return [otherwise]
    texts = [*inner.scheme.sentences(problem), inner.estimator.text]
    return [f"For that choice: {text}" for text in texts if text]


@dataclass(frozen=True)
class ValidationSet(Tuning):
    """Choose on a further random share of the rows, beside the scheme's test rows."""

    nests = True

    validation_fraction: float

    def workload(self, procedure: Procedure, problem: Problem) -> Workload:
        scheme = procedure.scheme
        assert isinstance(scheme, RandomHoldouts)
        shares = {"validation_fraction": self.validation_fraction}
        units = scheme.after_fractions(problem, **shares, test_fraction=scheme.test_fraction)
        return Workload(2, problem.n - scheme.rows(problem, units), scheme.rows(problem, units))

    def run(self, procedure: Procedure, validator: Validator, stream: Stream) -> Outcome:
        scheme = procedure.scheme
        assert isinstance(scheme, RandomHoldouts)
        fractions = [self.validation_fraction, scheme.test_fraction]
        validation, test = scheme.held_out(validator.sample, stream, fractions)
        train = validation.counts * test.counts
        validated = validator.tuning().test(replace(validation, train=train))
        choice = procedure.estimator.winner(validator, validated)
        chosen, refit = validator.using(choice[:, None]), procedure.refit
        tested = chosen.test(test) if refit else chosen.test(replace(test, train=train), fits=0)
        estimates = procedure.estimates(chosen, tested, stream)
        return Outcome(estimates, choice, tested, None if refit else tested.models)

    def sentences(self, procedure: Procedure, problem: Problem) -> Iterator[str]:
        yield "The candidate is chosen on a further share $v$ of the rows."
        yield f"It is {'' if procedure.refit else 'not '}refitted with those before the test."


@dataclass(frozen=True)
class InsideEachSplit(Tuning):
    """Choose inside each training set by `inner`, and anew on all rows for the returned model.

    Without `inner`, k splits choose that respect what the outer ones do.
    """

    nests = True
    retunes: ClassVar[bool] = True  # or else the returned model has the tested one's choice

    inner: Procedure | None
    folds: Folds

    def chooser(self, procedure: Procedure, problem: Problem) -> Procedure:
        scheme = procedure.scheme.inner(problem, self.folds.k) or self.folds
        aggregate = procedure.estimator.aggregate
        if isinstance(scheme, Folds):
            scheme = replace(self.folds, grouped=self.folds.grouped or scheme.grouped)
            aggregate = "auto"
        return self.inner or Procedure(scheme, HeldOut(aggregate), label="the tuning")

    def workload(self, procedure: Procedure, problem: Problem) -> Workload:
        outer = procedure.scheme.workload(problem)
        inner = _workload_within(self.chooser(procedure, problem), problem, outer.training_rows)
        each = max(inner.predictions, self.folds.k * problem.n)
        splits = outer.splits * (inner.splits + 1)
        return Workload(splits, outer.predictions + outer.splits * each, inner.training_rows)

    def run(self, procedure: Procedure, validator: Validator, stream: Stream) -> Outcome:
        inner, own = self.chooser(procedure, validator.sample.problem), stream.child("inner")
        tuned = validator.selecting(lambda outer: choose_within(inner, validator, outer, own))
        outcome = Tuning().run(procedure, tuned, stream)
        returned = tuned.resubstitution if self.retunes else outcome.tested
        choice = returned.choice if returned else None
        assert choice is not None
        return replace(outcome, choice=choice[:, 0])

    def sentences(self, procedure: Procedure, problem: Problem) -> Iterator[str]:
        yield "The candidate is chosen anew inside each training set [@varma2006]."
        usual = (
            f"The choice is made on {self.folds.k} inner splits, which respect the groups, order "
            "or distance that the outer ones do."
        )
        yield from _about_inner(self.inner, problem, usual)
        yield _RETUNED if self.retunes else "The returned model has that choice."


class InsideHoldout(InsideEachSplit):
    """Choose inside the one training set, and keep that choice."""

    retunes = False

    def workload(self, procedure: Procedure, problem: Problem) -> Workload:
        scheme, k = procedure.scheme, self.folds.k
        assert isinstance(scheme, RandomHoldouts)
        units = scheme.after_fractions(problem, test_fraction=scheme.test_fraction)
        if not self.inner:
            rows = scheme.rows(problem, self.folds.after_folds(problem, k, units))
            return Workload(k + 1, problem.n, rows)
        inner = _workload_within(self.inner, problem, scheme.rows(problem, units))
        return Workload(inner.splits + 1, inner.predictions + problem.n, inner.training_rows)


@dataclass(frozen=True)
class InsideFolds(Tuning):
    """Choose inside each outer fold: on the other folds, on `inner_k` new ones, or by `inner`."""

    nests = True

    inner: Procedure | None
    inner_k: int | None
    final: str

    def chooser(self, procedure: Procedure, problem: Problem) -> Procedure:
        outer = procedure.scheme
        assert isinstance(outer, Folds)
        folds = replace(outer, k=self.inner_k or outer.k, repeats=1)
        return self.inner or Procedure(folds, procedure.estimator, label="the tuning")

    def workload(self, procedure: Procedure, problem: Problem) -> Workload:
        folds = procedure.scheme
        assert isinstance(folds, Folds)
        units, outer = folds.after_folds(problem, folds.k), folds.k * folds.repeats
        if self.inner:
            inner = _workload_within(self.inner, problem, folds.rows(problem, units))
            predictions = folds.repeats * problem.n + inner.predictions
            return Workload(outer * (inner.splits + 1), predictions, inner.training_rows)
        if self.inner_k:
            units = folds.after_folds(problem, self.inner_k, units, "inner_k")
        elif folds.k < 3:
            raise InputError("k = 2 leaves no folds to tune on. Raise k, or set inner_k.")
        else:
            units = 2 * units - folds.units(problem)
        splits = outer * (self.inner_k + 1) if self.inner_k else outer * (folds.k + 1) // 2
        return Workload(splits, outer * problem.n, folds.rows(problem, units))

    def run(self, procedure: Procedure, validator: Validator, stream: Stream) -> Outcome:
        sample, inner = validator.sample, self.chooser(procedure, validator.sample.problem)
        outer = procedure.scheme.plan(sample, stream)
        if on_outer_folds := not (self.inner or self.inner_k):
            inside = other_folds(validator.tuning(), outer, len(outer) // outer.repeats)
            choices = inner.estimator.winner(validator, inside).reshape(-1, len(outer))
        else:
            choices = choose_within(inner, validator, outer, stream.child("inner"))
        chosen = validator.using(choices)
        tested = chosen.test(outer)
        estimates = procedure.estimates(chosen, tested, stream)
        if self.final == "average":
            choice, settings, models = validator.grid.average(sample, choices)
            return Outcome(estimates, choice, tested, models, settings)
        if on_outer_folds:
            choice = procedure.estimator.winner(validator, validator.tuning().test(outer))
        else:
            whole = Splits.whole(sample)
            choice = choose_within(inner, validator, whole, stream.child("final"))[:, 0]
        return Outcome(estimates, choice, tested)

    def sentences(self, procedure: Procedure, problem: Problem) -> Iterator[str]:
        yield "In each fold the candidate is chosen on the other rows [@varma2006]."
        folds = f"{self.inner_k} new" if self.inner_k else "the other $k - 1$"
        usual = f"The choice is made by cross-validation over {folds} folds."
        yield from _about_inner(self.inner, problem, usual)
        if self.final == "retune":
            yield _RETUNED
        else:
            yield (
                "The returned model is fitted to all rows with the mean of the folds' choices: on "
                "a log scale for a log-spaced grid, the nearest candidate for integers, and the "
                "most frequent for categories."
            )
