"""A population that is known from a description, and how strong its best model is."""

from dataclasses import dataclass, fields

from simstudy.core.errors import InputError
from simstudy.core.settings import Part, count, number
from simstudy.distributions import Distribution, Linear, LogisticLabels, ProportionalHazards
from simstudy.planning.formulas import auc_of_signal, concordance_of_signal

_MEASURES = {"best_auc": "auc", "best_r2": "r2", "best_c": "harrell_c"}
_STRONGEST = {"best_auc": 20.0, "best_r2": 1e6, "best_c": 5.0}
"""The greatest signal that each distribution takes."""


@dataclass(frozen=True)
class DescribedPopulation(Part):
    """Independent normal features that matter equally, and what the true model achieves.

    `best_auc` describes two classes, `best_r2` a number, and `best_c`, the concordance, a time to
    an event. `prevalence` is the share of rows with the event.
    """

    features: int | None = count(None, maximum=100_000)
    prevalence: float | None = number(None, 0, 1, strict=True)
    best_auc: float | None = number(None, 0.5, 1, strict=True)
    best_r2: float | None = number(None, 0, 1, strict=True)
    best_c: float | None = number(None, 0.5, 1, strict=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.features is None or sum(getattr(self, key) is not None for key in _MEASURES) != 1:
            raise InputError(
                "Describe the problem by features and one of best_auc, best_r2 and best_c, as in "
                "features=10 prevalence=0.2 best_auc=0.85. Or give a pilot table (data=FILE "
                "target=COLUMN), or a distribution."
            )
        if self.best_r2 and self.prevalence:
            raise InputError("best_r2 describes a number, which has no prevalence. Leave one out.")
        if not self.best_r2 and not self.prevalence:
            raise InputError("Give prevalence too: the share of rows that have the event.")
        least = 0.01 if self.best_c else 0.0001
        if self.prevalence and not least <= self.prevalence <= 0.9999:
            raise InputError(f"prevalence must lie between {least} and 0.9999 to be simulated.")
        if self.best > (most := self._best_at(_STRONGEST[self.key])):
            raise InputError(f"{self.key} can be at most {most - 5e-5:.4f}. Lower it.")

    @property
    def key(self) -> str:
        return next(key for key in _MEASURES if getattr(self, key) is not None)

    @property
    def measure(self) -> str:
        return _MEASURES[self.key]

    @property
    def best(self) -> float:
        return getattr(self, self.key)

    def _at(self, signal: float) -> Distribution:
        assert self.features is not None
        if self.prevalence is None:
            noise = (1 + signal**2) ** -0.5  # the target has a variance of 1
            return Linear(dim=self.features, signal=signal * noise, noise=noise)
        if self.best_auc:
            return LogisticLabels(dim=self.features, signal=signal, prior=self.prevalence)
        return ProportionalHazards(dim=self.features, signal=signal, censoring=1 - self.prevalence)

    def _best_at(self, signal: float) -> float:
        if self.best_r2:
            return signal**2 / (1 + signal**2)
        if self.best_c:
            return concordance_of_signal(signal)
        assert self.prevalence is not None
        return auc_of_signal(signal, LogisticLabels(signal=signal, prior=self.prevalence).intercept)

    def scaled(self, factor: float) -> tuple[Distribution, float]:
        """The distribution with its effects multiplied by `factor`, and the best value there."""
        from scipy.optimize import brentq

        most = _STRONGEST[self.key]
        signal = min(factor * brentq(lambda at: self._best_at(at) - self.best, 0, most), most)
        return self._at(signal), self.best if factor == 1 else self._best_at(signal)

    def __str__(self) -> str:
        truth = f"a linear model with normal errors and an R-squared of {self.best:g}"
        if self.best_auc:
            truth = f"a logistic model with a prevalence of {self.prevalence:g} and an AUC of "
            truth += f"{self.best:g}"
        elif self.best_c:
            truth = f"a proportional hazards model with a concordance of {self.best:g}, and an "
            truth += f"event seen in {self.prevalence:.0%} of the rows"
        return (
            f"We assumed {self.features:,} independent normal features of equal importance, and "
            f"that the outcome follows {truth}."
        )


DESCRIPTION_KEYS = tuple(field.name for field in fields(DescribedPopulation))
