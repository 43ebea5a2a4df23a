"""Measures of the predicted risk of an event by a horizon, from censored times.

The curve G of censoring is Kaplan-Meier's, from the rows that are scored. As in scikit-survival,
an event at t has the weight 1 / G(t), and comes before a censoring at t.
"""

from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar

import numpy as np

from simstudy.core.arrays import Floats, dot, ratio, weighted_mean
from simstudy.core.errors import InputError
from simstudy.core.settings import number
from simstudy.data.sample import Problem
from simstudy.metrics.base import Metric, Output, influence_on_mean, register_form
from simstudy.metrics.calibration import CalibrationSlope
from simstudy.metrics.cox_slope import CoxSlope
from simstudy.metrics.decisions import NetBenefit
from simstudy.metrics.hazard_law import HazardLaw, log_hazard_of
from simstudy.metrics.laws import Law
from simstudy.metrics.ranking import AUC
from simstudy.metrics.scores import Brier
from simstudy.targets import Target
from simstudy.targets.risk_sets import RiskSets, at
from simstudy.targets.times import Times

_WEIGHTED = (
    "Rows with an event at $t \\leq T$ have the weight $1 / G(t)$, and rows followed beyond $T$ "
    "have $1 / G(T)$, where $G$ is the Kaplan-Meier curve of censoring in the scored rows"
)


@dataclass(frozen=True)
class SurvivalMetric(Metric):
    tasks = ("survival",)
    per_row = False

    def trials(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        """The rows with an event."""
        return weight * ~np.signbit(y)

    def representative_labels(self, y: Floats, target: Target) -> tuple[Floats, Floats]:
        """An event at once, and one that never comes."""
        assert isinstance(target, Times)
        risk = RiskSets(y, np.ones(y.shape)).risk(target.horizon)
        shares = np.stack([risk, 1 - risk], -1)
        return np.broadcast_to([0.0, np.inf], shares.shape), shares


@dataclass(frozen=True)
class AtHorizon(SurvivalMetric):
    """It takes its `horizon` from the target."""

    needs: ClassVar[Output] = "probability"
    symbols = {"horizon": "T"}

    _: KW_ONLY
    horizon: float | None = number(None, 0, strict=True)

    @property
    def until(self) -> float:
        return np.inf if self.horizon is None else self.horizon

    def trials(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return weight * (~np.signbit(y) | (np.abs(y) > self.until))

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if problem.target != Times(self.until):
            raise InputError(
                f"{self.label} takes its horizon from the data. Set horizon=, or in a study "
                "distribution.horizon=, instead."
            )


@dataclass(frozen=True)
class SurvivalRanking(SurvivalMetric):
    """The share of some pairs of rows in which the earlier event has the higher score."""

    needs: ClassVar[Output] = "score"
    higher_is_better = bounded = ranks = pairwise = proper = True
    unseen_loss = 0.25

    def variance(
        self, y: Floats, output: Floats, weight: Floats, versus: Floats | None = None
    ) -> Floats:
        """The infinitesimal jackknife's, in which weights are sampling weights."""
        own = self.influence(y, output, weight)
        other = 0.0 if versus is None else self.influence(y, versus, weight)
        assert own is not None
        assert other is not None
        trials = np.count_nonzero(self.trials(y, output, weight), axis=-1)
        return np.square((own - other) * weight).sum(-1) * ratio(trials, trials - 1)


@dataclass(frozen=True)
class HorizonAUC(SurvivalRanking, AtHorizon):
    """Probability that a row with an event by the horizon scores above one without."""

    name = "auc"
    full_name = "the area under the ROC curve at the horizon"
    text = (
        "It is the probability that a row with an event by the time $T$ scores above one without, "
        f"where a tie counts one half. {_WEIGHTED} [@uno2007]."
    )

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        rows = RiskSets(y, weight)
        case, known = rows.known(self.until)
        return AUC().value(case, rows.sorted(output), known * rows.weight)

    def influence(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        rows = RiskSets(y, weight)
        case, known = rows.known(self.until)
        direct = known * AUC().influence(case, rows.sorted(output), known * rows.weight)
        return rows.restored(direct + rows.censoring_influence(direct * rows.weight, self.until))

    def trials(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        case = ~np.signbit(y) & (y <= self.until)
        return AUC().trials(case.astype(float), output, weight * (case | (np.abs(y) > self.until)))

    def exact(self, law: Law) -> Floats:
        return AUC().exact(law)


@dataclass(frozen=True)
class HorizonBrier(AtHorizon):
    """Squared error of the risk by the horizon."""

    name = "brier"
    pooled = bounded = nonnegative = proper = True
    unseen_loss = Brier.unseen_loss
    full_name = "the Brier score at the horizon"
    text = (
        "It is the mean of $(p - y)^2$, for the predicted risk $p$ and the indicator $y$ of an "
        f"event by the time $T$. {_WEIGHTED} [@graf1999]."
    )

    def _losses(self, rows: RiskSets, output: Floats) -> Floats:
        case, known = rows.known(self.until)
        return known * (rows.sorted(output) - case) ** 2

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        rows = RiskSets(y, weight)
        return weighted_mean(self._losses(rows, output), rows.weight)

    def influence(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        rows = RiskSets(y, weight)
        losses = self._losses(rows, output)
        shares = ratio(losses * rows.weight, rows.remaining[..., :1])
        through_weights = rows.censoring_influence(shares, self.until)
        return rows.restored(influence_on_mean(losses, rows.weight) + through_weights)

    def exact(self, law: Law) -> Floats:
        assert isinstance(law, HazardLaw)
        return Brier().value(*law.risks())


@dataclass(frozen=True)
class ObservedExpected(AtHorizon):
    """Observed over mean predicted risk by the horizon: ideally 1, and above if risks are low."""

    name = "observed_expected"
    pooled = nonnegative = True
    selects = False
    ideal = 1.0
    full_name = "the ratio of observed to expected risk"
    text = (
        "It is the Kaplan-Meier estimate of the risk of an event by the time $T$ [@kaplan1958], "
        "over the mean predicted risk."
    )

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return ratio(RiskSets(y, weight).risk(self.until), weighted_mean(output, weight))

    def influence(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        rows, value = RiskSets(y, weight), self.value(y, output, weight)[..., None]
        observed = rows.restored(rows.risk_influence(self.until))
        expected = weighted_mean(output, weight)[..., None]
        return ratio(observed - value * influence_on_mean(output, weight), expected)

    def exact(self, law: Law) -> Floats:
        assert isinstance(law, HazardLaw)
        _, risk, weight = law.risks()
        return ratio(law.prevalence, dot(risk, weight))


@dataclass(frozen=True)
class HorizonNetBenefit(AtHorizon, NetBenefit):
    """The net benefit of treating the rows whose risk by the horizon is at least `threshold`."""

    name = "net_benefit"
    pooled = True
    full_name = "the net benefit at the horizon"
    text = (
        r"It is $s\,(r - (1 - r)\,t / (1 - t))$, where $s$ is the share of the rows with a "
        "predicted risk of at least $t$, and $r$ is their Kaplan-Meier risk of an event by the "
        "time $T$ [@vickers2008]."
    )

    def _gain(self, risk: Floats) -> Floats:
        return risk - (1 - risk) * self.odds

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        treated = self.decisions(output)
        risk = RiskSets(y, weight * treated).risk(self.until)
        return weighted_mean(treated, weight) * self._gain(risk)

    def influence(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        treated = self.decisions(output)
        rows = RiskSets(y, weight * treated)
        of_risk = treated * rows.restored(rows.risk_influence(self.until)) * (1 + self.odds)
        of_share = influence_on_mean(treated, weight) * self._gain(rows.risk(self.until))[..., None]
        return of_share + of_risk * weighted_mean(treated, weight)[..., None]

    def exact(self, law: Law) -> Floats:
        assert isinstance(law, HazardLaw)
        false, true = law.tails(law.standardise([log_hazard_of(np.array(self.threshold)).item()]))
        return (true - false * self.odds)[..., 0]


@dataclass(frozen=True)
class HazardSlope(SurvivalMetric, CalibrationSlope):
    """The Cox slope on log(-log(1 - risk)): ideally 1, and below 1 for an overconfident model."""

    name = "calibration_slope"
    rests_on_extremes = True
    text = (
        r"It is the coefficient of $\log(-\log(1 - p))$, for the predicted risk $p$, in a Cox "
        "regression over the whole follow-up [@vanhouwelingen2000]."
    )

    def log_hazards(self, output: Floats, weight: Floats) -> Floats:
        return log_hazard_of(1 / (1 + np.exp(-self.log_odds(output, weight))))

    def _fitted(self, y: Floats, output: Floats, weight: Floats) -> CoxSlope:
        return CoxSlope(y, self.log_hazards(output, weight), weight)

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return self._fitted(y, output, weight).slope

    def influence(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return self._fitted(y, output, weight).influence()

    def unseen_fall(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        """How far it falls with one more row of the highest risk, which outlasts 3 in 4 events.

        A few such rows can govern a population's slope, and most samples lack them.
        """
        present = weight > 0
        times = np.sort(np.where(present & ~np.signbit(y), y, np.inf))
        late = at(times, np.isfinite(times).sum(-1, keepdims=True) * 3 // 4)
        highest = np.where(present, output, 0).max(-1, keepdims=True)
        usual = ratio(weight.sum(-1, keepdims=True), present.sum(-1, keepdims=True))
        more = (np.concatenate(p, -1) for p in ((y, -late), (output, highest), (weight, usual)))
        return np.nan_to_num(self.value(y, output, weight) - self.value(*more))

    def exact(self, law: Law) -> Floats | None:  # type: ignore[override]
        assert isinstance(law, HazardLaw)
        return law.cox_slope() if self.clip is None else None


_FORMS: dict[type[Metric], type[Metric]] = {
    AUC: HorizonAUC,
    Brier: HorizonBrier,
    CalibrationSlope: HazardSlope,
    NetBenefit: HorizonNetBenefit,
}


@register_form
def _for_times(target: Times, metric: Metric) -> Metric:
    if form := _FORMS.get(type(metric)):
        metric = form(**metric.settings())
    if isinstance(metric, AtHorizon) and metric.horizon is None:
        return replace(metric, horizon=target.horizon)
    return metric
