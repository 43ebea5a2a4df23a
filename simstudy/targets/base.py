"""What a kind of target is."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from simstudy.core.arrays import Floats, Ints
from simstudy.core.settings import Part


@dataclass(frozen=True)
class Target(Part):
    """A kind of outcome, which is coded as one float for each row.

    Set `name`, the value of `task=` that asks for it, and name its default parts. Learners and
    metrics list the `tasks` that they serve; a subclass is also served by those of its bases.
    """

    noun: ClassVar[str]  # as in "The target is a number"
    study_learner: ClassVar[str]  # the default learner of a study
    evaluate_learner: ClassVar[str]  # and that of `evaluate`
    baseline: ClassVar[str] = "constant"  # the learner that ignores the features
    proper_score: ClassVar[str]  # the metric that tunes, and by default the only one of `metrics`
    figures: ClassVar[tuple[str, ...]] = ()  # of held-out predictions
    is_number: ClassVar[bool] = False  # y less a prediction is an error, in the units of y
    strata_name: ClassVar[str] = "the classes"  # as in "Every split keeps the shares of ..."
    classes = 0  # K, for classes
    horizon = 0.0  # the time by which a risk is predicted, for times to an event

    @property
    def metrics(self) -> tuple[str, ...]:
        """The defaults of `evaluate`. A study takes the first."""
        return (self.proper_score,)

    @classmethod
    def of(cls, values: Floats) -> Self:
        """Check the finite values (n,) of a column, and return their target or raise InputError."""
        return cls()

    def example(self, n: int) -> Floats:
        """(n,) values that differ and that `of` accepts, to try a plan of splits on."""
        return np.arange(n) / n

    def decoded(self, y: Floats) -> Any:
        """y (n,) in the form that a user's code gets."""
        return y

    def as_numbers(self, y: Floats, weight: Floats | None = None) -> Floats:
        """Numbers (..., n) for a feature to be correlated with. Rows of weight 0 are ignored."""
        return y

    @property
    def strata(self) -> int:
        """How many strata stratified splits keep in proportion; 0 if there are none."""
        return 0

    def stratum(self, y: Floats) -> Ints:
        """Each row's stratum."""
        return y.astype(np.int64)

    def is_among(self, tasks: Collection[str]) -> bool:
        return any(vars(kind).get("name") in tasks for kind in type(self).__mro__)
