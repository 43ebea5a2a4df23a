"""What a learner is, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.core.errors import InputError
from simstudy.core.sample import Problem, Sample, Splits
from simstudy.core.settings import Part
from simstudy.metrics.base import Output

Path = Mapping[str, Array]
"""The values (R, C) that each replicate's candidates give to some settings."""


class Note(NamedTuple):
    """Why a fit in some replicate failed, or what it warned of."""

    replicate: int
    failed: bool
    text: str


class Models(ABC):
    """(R, S, C) fitted models. A fit that failed predicts NaN."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """(R, S, C)."""

    @abstractmethod
    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        """Outputs (R, S, C, t) at each split's rows (R, S, t) of x (R, m, p), or at all rows."""

    @abstractmethod
    def pick(self, choice: Ints) -> Self:
        """The candidates choice (R, S, any number); what -1 yields will not be used."""

    @abstractmethod
    def take(self, replicates: slice) -> Self:
        """The models of some replicates."""

    def notes(self) -> list[Note]:
        return []

    def each(self, measure: Callable[["Models"], Floats]) -> Floats:
        """`measure` (R, S, C, ...) applied to each kind of model that these consist of."""
        return measure(self)


@dataclass(frozen=True)
class Learner(Part):
    """Fits (replicates x splits x candidates) models in one call."""

    task: ClassVar[Literal["regression", "classification", "any"]] = "any"
    path: ClassVar[tuple[str, ...]] = ()  # the settings in which one call's candidates may differ
    looped: ClassVar[bool] = False  # fits one model at a time, so it is given one replicate
    parametric: ClassVar[bool] = False  # its models have a form that distributions can integrate
    downdates: ClassVar[bool] = False  # leaves one row out without visiting the others
    leaks: ClassVar[bool] = False  # looks at rows outside the training set

    def fit(self, sample: Sample, splits: Splits, path: Path) -> Models:
        raise NotImplementedError

    def gives(self, output: Output) -> bool:
        return True

    def size(self, problem: Problem) -> int:
        """About how many numbers one fitted model takes, with the work on it."""
        return problem.features * max(problem.classes, 1)

    def workspace(self, problem: Problem) -> int:
        """About how many numbers a call needs however few models it fits."""
        return 4 * problem.n * problem.features

    def check(self, problem: Problem) -> None:
        """Refuse a problem that cannot be fitted; `problem.n` is the smallest training set."""
        if self.task not in ("any", problem.task):
            kind = "a classifier" if self.task == "classification" else "for regression"
            usual = "logistic" if problem.classes else "ridge"
            raise InputError(
                f"The learner {self.label} is {kind}, and the task is {problem.task}. "
                f"Use learner={usual}, for one, or data of the other kind."
            )


def from_shares(shares: Floats, output: Output) -> Floats:
    """An output from the probability of class 1 (R, S, C, t) or of each class (R, S, C, t, K)."""
    if output == "probability":
        return shares
    if output == "score":
        return 2 * shares - 1
    if shares.ndim == 4:
        return np.rint(shares)  # a half rounds to class 0, and NaN stays NaN
    return shares.argmax(-1) + 0 * shares[..., 0]
