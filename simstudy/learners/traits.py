"""What a learner may say besides its fit. Every default is safe, and only slower."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from simstudy.data.sample import Problem


class Footprint:
    """What a fit costs, from which the size of a batch is planned."""

    looped: ClassVar[bool] = False  # fits one model at a time, so it is given one replicate
    downdates: ClassVar[bool] = False  # leaves one row out without visiting the others

    def size(self, problem: Problem) -> int:
        """About how many numbers one fitted model takes, with the work on it."""
        return problem.features * max(problem.classes, 1)

    def path_size(self, problem: Problem, candidates: int) -> int:
        """As `size`, for so many candidates that one call of `fit` makes."""
        return candidates * self.size(problem)

    def workspace(self, problem: Problem) -> int:
        """About how many numbers a call needs however few models it fits."""
        return 4 * problem.n * problem.features


class Counterpart:
    """The same method in scikit-learn."""

    def prototype(self, classes: int) -> Any:
        """An unfitted estimator in scikit-learn's manner that is the same method, or None."""
        return None

    @classmethod
    def twin_of(cls, name: str, parameters: Mapping[str, Any]) -> Self | None:
        """This learner, set to act as scikit-learn's class `name` with these parameters.

        None unless it is the same method, with every parameter accounted for.
        """
        return None
