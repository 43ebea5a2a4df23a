"""The concordance of risk scores with censored times, in n log n steps."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.arrays import Floats, Ints, dot, ratio
from simstudy.metrics.hazard_law import HazardLaw
from simstudy.metrics.laws import Law
from simstudy.metrics.survival import AtHorizon, SurvivalRanking
from simstudy.targets.risk_sets import RiskSets, at, share

_FEW_ROWS = 32  # among which it is quicker to compare all pairs


def _inversions(ranks: Ints, weight: Floats) -> Floats:
    """For each row, the weight of the rows before it that have a greater rank, which is below t.

    Such a pair is counted at the highest bit in which the two ranks differ.
    """
    size, total = ranks.shape[-1], np.zeros(weight.shape)
    ranks = ranks.astype(np.min_scalar_type(size))  # short integers are sorted in linear time
    starts, offsets = np.ones(ranks.shape, bool), np.arange(0, total.size, size)
    for bit in range((size - 1).bit_length()):
        order = np.argsort(ranks >> (bit + 1), kind="stable")
        order += offsets.reshape(*order.shape[:-1], 1)
        leading = ranks.take(order) >> bit
        greater = weight.take(order) * (leading & 1)
        starts[..., 1:] = leading[..., 1:] >> 1 != leading[..., :-1] >> 1
        before = np.cumsum(greater, -1) - greater
        before -= np.maximum.accumulate(before * starts, -1)
        total.ravel()[order] += before * (1 - (leading & 1))
    return total


def _later_and_lower(ranks: Ints, score: Floats, weight: Floats) -> Floats:
    """For rows in order of rank: the weight of those of greater rank and lower score; ties half."""
    if score.shape[-1] <= _FEW_ROWS:
        own, other = score[..., None], score[..., None, :]
        halves = (other < own).view(np.uint8) + (other <= own)
        return dot(halves * (ranks[..., None, :] > ranks[..., None]), weight[..., None, :]) / 2
    ranks, score, weight = np.broadcast_arrays(ranks, score, weight)
    orders = [np.argsort(score, kind="stable")]
    if (np.diff(at(score, orders[0])) == 0).any():  # then ties are broken in both ways
        orders.append(score.shape[-1] - 1 - np.argsort(score[..., ::-1], kind="stable"))
    total = np.zeros(score.shape)
    for order in orders:
        total += at(_inversions(at(ranks, order), at(weight, order)), np.argsort(order))
    return total / len(orders)


@dataclass(frozen=True)
class HarrellC(SurvivalRanking):
    """Of the pairs in which one row's event comes first, the share where it has the higher score.

    It depends on the censoring. Its truth in a simulation is that without any.
    """

    name = "harrell_c"
    full_name = "Harrell's concordance"
    text = (
        "Of the pairs of rows in which one is seen to have its event first, it is the share in "
        "which that row has the higher risk score, where a tie counts one half [@harrell1996]."
    )

    def _event_weights(self, rows: RiskSets) -> Floats:
        """Of the pairs in which each row comes first."""
        return rows.event * 1.0

    def _through_censoring(self, rows: RiskSets, effects: Floats) -> Floats | float:
        """The influence by way of those weights, given the effects of their logarithms."""
        return 0.0

    def _pairs(self, rows: RiskSets, score: Floats) -> tuple[Floats, Floats, Floats]:
        """The weight of each row's concordant and of all its later rows, and the concordance."""
        later = at(rows.remaining - rows.weight, rows.ties[1])
        concordant = _later_and_lower(rows.ties[0], score, rows.weight)
        first = rows.weight * self._event_weights(rows)
        return concordant, later, np.clip(ratio(dot(first, concordant), dot(first, later)), 0, 1)

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        rows = RiskSets(y, weight)
        return self._pairs(rows, rows.sorted(output))[2]

    def influence(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        rows = RiskSets(y, weight)
        score, events = rows.sorted(output), self._event_weights(rows)
        concordant, later, value = self._pairs(rows, score)
        first, ranks = rows.weight * events, score.shape[-1] - 1 - rows.ties[0]
        as_first = events * (concordant - value[..., None] * later)
        earlier = at(np.cumsum(first, -1) - first, rows.ties[0])
        as_second = _later_and_lower(ranks[..., ::-1], -score[..., ::-1], first[..., ::-1])
        total = as_first + as_second[..., ::-1] - value[..., None] * earlier
        total += self._through_censoring(rows, as_first * rows.weight)
        return rows.restored(ratio(total, dot(first, later)[..., None]))

    def exact(self, law: Law) -> Floats | None:
        assert isinstance(law, HazardLaw)
        return law.concordance(truncated=False)


@dataclass(frozen=True)
class UnoC(HarrellC, AtHorizon):
    """The concordance of events before the horizon, weighted so as not to depend on censoring."""

    name = "uno_c"
    full_name = "Uno's concordance"
    text = (
        "Of the pairs of rows in which one has its event first, at a time $t < T$, it is the share "
        "in which that row has the higher risk score, where a tie counts one half. A pair has the "
        "weight $1 / G(t)^2$, where $G$ is the Kaplan-Meier curve of censoring in the scored rows "
        "[@uno2011]."
    )

    def _event_weights(self, rows: RiskSets) -> Floats:
        return share(
            1.0 * (rows.event & (rows.time < self.until)), rows.uncensored(self.until) ** 2
        )

    def _through_censoring(self, rows: RiskSets, effects: Floats) -> Floats:
        return 2 * rows.censoring_influence(effects, self.until)

    def trials(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return weight * (~np.signbit(y) & (y < self.until))

    def exact(self, law: Law) -> Floats:
        assert isinstance(law, HazardLaw)
        return law.concordance(truncated=True)
