"""What a learner may declare besides its fit. Every default is safe, and only slower."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar

from simstudy.data.sample import Problem, Sample
from simstudy.learners.transform import Step
from simstudy.metrics.base import Output


class Traits:
    """What a learner and its models can do, and what others must beware of."""

    flexibility: ClassVar[Mapping[str, int]] = {}  # by setting: 1 if more is more flexible, or -1
    exact_truth: ClassVar[bool] = False  # a distribution that `integrates` needs no test sample
    memorises: ClassVar[bool] = True  # may reproduce its training labels, whatever they are
    bagged: ClassVar[bool] = False  # its models define `out_of_bag`
    weighted: ClassVar[bool] = False  # `fit` uses the sample's weights
    leaks: ClassVar[bool] = True  # may look at rows outside the training set

    @property
    def preparation(self) -> Mapping[str, Step]:
        """The steps that come first, by label."""
        return {}

    def gives(self, output: Output) -> bool:
        """Whether a classifier's models can predict this kind of output."""
        return True

    def gives_once_fitted(self, output: Output, problem: Problem) -> bool:
        """The same, for a learner that can tell only by trying."""
        return self.gives(output)

    def takes_weights(self) -> bool:
        """Whether `fit` uses `sample.weights`."""
        return self.weighted

    def chosen_settings(self, sample: Sample) -> dict[str, float]:
        """The settings that the learner picks for itself on all rows of one replicate."""
        return {}

    def can_average(self, key: str, values: Sequence[Any]) -> bool:
        """Whether a setting's numbers lie on one scale: 5 may be a count, where 0.5 is a share."""
        return len({isinstance(value, Integral) for value in values}) == 1

    def prototype(self, classes: int) -> Any:
        """An unfitted estimator in scikit-learn's manner that is the same method, or None."""
        return None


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
