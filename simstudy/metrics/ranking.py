"""Measures of how well scores rank positives above negatives."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Bools, Floats, Ints, dot, ratio
from simstudy.metrics.base import ClassRatio
from simstudy.metrics.laws import Law, ScoreLaw
from simstudy.targets.risk_sets import at


class Sweep(NamedTuple):
    """Rows (..., t) from the highest score down. Tied rows share one step of the curve."""

    score: Floats
    last: Bools  # whether a row ends its run of ties
    negative: Floats
    positive: Floats
    false: Floats  # weight of the negatives with at least this score
    true: Floats
    false_before: Floats  # weight of the negatives with a higher score
    true_before: Floats
    order: Ints  # where each of these rows came from


def sweep(y: Floats, score: Floats, weight: Floats) -> Sweep:
    order = np.argsort(-score, axis=-1)
    score = at(score, order)
    negative, positive = at((1 - y) * weight, order), at(y * weight, order)
    last = np.ones(score.shape, bool)
    last[..., :-1] = score[..., 1:] != score[..., :-1]
    first = np.roll(last, 1, -1)

    def steps(mass: Floats) -> tuple[Floats, Floats]:
        after = np.cumsum(mass, -1)
        before = np.zeros_like(after)
        before[..., 1:] = after[..., :-1]
        if last.all():
            return after, before
        after = np.minimum.accumulate(np.where(last, after, np.inf)[..., ::-1], -1)[..., ::-1]
        return after, np.maximum.accumulate(np.where(first, before, 0), -1)

    (false, false_before), (true, true_before) = steps(negative), steps(positive)
    return Sweep(score, last, negative, positive, false, true, false_before, true_before, order)


@dataclass(frozen=True)
class RankingMetric(ClassRatio):
    """Undefined on rows of one class."""

    tasks = ("binary",)
    needs = "score"
    ranks = True


@dataclass(frozen=True)
class AUC(RankingMetric):
    """Probability that a positive scores above a negative; ties count one half."""

    name = "auc"
    proper = pairwise = macro_averaged = True
    full_name = "the area under the ROC curve"
    text = (
        "It is the probability that a positive row scores above a negative one, where a tie "
        "counts one half [@hanley1982]. With more than two classes, it is the mean over the "
        "classes, each against the rest."
    )

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        rows = sweep(y, output, weight)
        pairs = rows.false[..., -1] * rows.true[..., -1]
        return ratio(dot(rows.negative, rows.true + rows.true_before) / 2, pairs)

    def _placements(self, y: Floats, output: Floats, weight: Floats) -> tuple[Sweep, Floats]:
        """Each row's share of rightly ordered pairs, less the AUC, in the order of the sweep."""
        rows = sweep(y, output, weight)
        of_negative = ratio(rows.true + rows.true_before, 2 * rows.true[..., -1:])
        of_positive = 1 - ratio(rows.false + rows.false_before, 2 * rows.false[..., -1:])
        placements = np.where(rows.positive > 0, of_positive, of_negative)
        return rows, placements - self.value(y, output, weight)[..., None]

    def influence(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        rows, placements = self._placements(y, output, weight)
        own_class = np.where(rows.positive > 0, rows.true[..., -1:], rows.false[..., -1:])
        return at(ratio(placements, own_class), np.argsort(rows.order))

    def variance(
        self, y: Floats, output: Floats, weight: Floats, versus: Floats | None = None
    ) -> Floats:
        """DeLong's estimate, in which weights are sampling weights."""
        rows, placements = self._placements(y, output, weight)
        if versus is not None:
            other, theirs = self._placements(y, versus, weight)
            placements -= at(theirs, at(np.argsort(other.order), rows.order))

        def within(own: Floats, cumulative: Floats) -> Floats:
            pairs = cumulative[..., -1:] ** 2 - (own**2).sum(-1, keepdims=True)
            return dot(ratio(own**2, pairs), placements**2)

        return within(rows.negative, rows.false) + within(rows.positive, rows.true)

    def exact(self, law: Law) -> Floats:
        assert isinstance(law, ScoreLaw)
        positive, false, _ = law.ranking
        return 1 - dot(positive, false) / (law.prevalence * (1 - law.prevalence))


@dataclass(frozen=True)
class AveragePrecision(RankingMetric):
    """Area under the precision-recall curve, as a step sum."""

    name = "average_precision"
    proper = True
    full_name = "the average precision"
    text = "It is the sum, over the distinct scores, of the precision times the step in recall."

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        rows = sweep(y, output, weight)
        precision = rows.true / np.maximum(rows.true + rows.false, 1e-300)
        positives = np.where(rows.false[..., -1] > 0, rows.true[..., -1], 0)
        return ratio(dot(rows.positive, precision), positives)

    def exact(self, law: Law) -> Floats:
        assert isinstance(law, ScoreLaw)
        positive, false, true = law.ranking
        return dot(positive, true / np.maximum(true + false, 1e-300)) / law.prevalence


@dataclass(frozen=True)
class EqualErrorRate(RankingMetric):
    """The false-positive rate where the ROC curve has TPR = 1 - FPR."""

    name = "equal_error_rate"
    proper = True
    higher_is_better = False
    full_name = "the equal error rate"
    text = "It is the false-positive rate at which the ROC curve has as high a false-negative rate."

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        rows = sweep(y, output, weight)
        negatives, positives = rows.false[..., -1:], rows.true[..., -1:]
        false, true = ratio(rows.false, negatives), ratio(rows.true, positives)
        step = np.argmax(false + true >= 1, -1)[..., None]
        false_before = ratio(at(rows.false_before, step), negatives)
        true_before = ratio(at(rows.true_before, step), positives)
        false, true = at(false, step), at(true, step)
        along = ratio(1 - false_before - true_before, false + true - false_before - true_before)
        return (false_before + along * (false - false_before))[..., 0]

    def exact(self, law: Law) -> Floats:
        assert isinstance(law, ScoreLaw)
        low, high = (end(law.edges(), -1, keepdims=True) for end in (np.min, np.max))
        for _ in range(40):
            middle = (low + high) / 2
            false, true = law.rates(middle)
            over = false + true > 1
            low, high = np.where(over, middle, low), np.where(over, high, middle)
        return false[..., 0]
