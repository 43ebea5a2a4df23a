"""What a distribution may declare besides its samples and its truth."""

import math
from typing import Any, ClassVar

from simstudy.core.arrays import Ints


class Traits:
    iid: ClassVar[bool] = False  # rows are independent draws from the population of the truth
    integrates: ClassVar[bool] = False  # `law` gives the default metric of linear models exactly
    by_replicate: ClassVar[bool] = False  # slow to draw, so each replicate has its own stream
    composable: ClassVar[bool] = True  # the distributions in departures.py may be built on it
    row_axis: ClassVar[int] = 1  # the axis of rows in the random arrays that `draw` asks for

    @property
    def has_missing(self) -> bool:
        return False

    @property
    def labels(self) -> tuple[Any, ...]:
        """What the classes 0, 1, ... stand for, if they have names."""
        return ()

    @property
    def column_features(self) -> Ints | None:
        """The feature that each column of x codes, if a category may have several columns."""
        return None

    def cautions(self) -> list[str]:
        """Signs that the truth would not be what the user means."""
        return []

    def bayes_risk(self) -> float:
        """The least possible squared error or error rate; NaN if unknown."""
        return math.nan
