"""The built-in steps that prepare the features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError
from simstudy.core.settings import count, option, setting
from simstudy.data.sample import Problem, Sample
from simstudy.learners.screening import moments, strongest
from simstudy.learners.transform import Step, Transform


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
    imputes = takes_missing = True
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
    flexibility = {"keep": 1}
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
    wording = {"keep": "Their positions, counted from 0, are %(keep)s.", "inside": ""}

    keep: tuple[int, ...] = setting((0,), _positions)

    def learn(self, x: Floats, sample: Sample, share: Floats) -> Transform:
        return Transform(np.broadcast_to(self.keep, (*x.shape[:2], len(self.keep))))

    def features(self, before: int) -> int:
        if max(self.keep) >= before:
            raise InputError(
                f"columns: keep has {max(self.keep)}, and the features are 0 to {before - 1}."
            )
        return len(self.keep)
