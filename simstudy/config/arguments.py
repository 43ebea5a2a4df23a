"""The types of the arguments with which public functions take data and parts."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

from numpy.typing import ArrayLike

from simstudy import protocols
from simstudy.distributions import Distribution
from simstudy.learners import Learner
from simstudy.learners.transform import Step
from simstudy.metrics import Metric

if TYPE_CHECKING:
    import pandas as pd


class SupportsFit(Protocol):
    """An estimator or a transformer in scikit-learn's manner."""

    def fit(self, X: Any, y: Any, /) -> Any: ...


class SupportsSplit(Protocol):
    """A splitter in scikit-learn's manner."""

    def split(self, X: Any, y: Any, /) -> Any: ...


T = TypeVar("T")

Spec: TypeAlias = str | Mapping[str, Any]
"""A part's name or dotted path, or a mapping with `use` or `_target_` and its settings."""

Several: TypeAlias = T | Sequence[T] | Mapping[str, T]
"""One, a list, or a mapping from labels."""

Data: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | ArrayLike"
DistributionLike: TypeAlias = Spec | Distribution | Callable[..., Any]
LearnerLike: TypeAlias = Spec | Learner | SupportsFit
StepLike: TypeAlias = Spec | Step | SupportsFit
ProtocolLike: TypeAlias = Spec | protocols.Protocol | SupportsSplit | Callable[..., Any]
MetricLike: TypeAlias = Spec | Metric | Callable[..., Any]
