"""A loss from one function."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError, cause
from simstudy.core.failures import CODE_ERRORS
from simstudy.core.functions import FunctionPart
from simstudy.core.settings import option
from simstudy.data.sample import Problem
from simstudy.metrics.base import Metric, Output


@dataclass(frozen=True)
class Loss(FunctionPart, Metric):
    """`function(y, output)` gives one loss per row of two 1-D arrays; classes are 0, 1, ...

    `on` says whether the output is the model's prediction, score or probability of class 1.
    """

    needs = property(lambda self: self.on)

    on: Output = option("prediction", "score", "probability")

    def losses(self, y: Floats, output: Floats) -> Floats:
        y, output = np.broadcast_arrays(y, output)
        losses = np.asarray(self.function(y.flatten(), output.flatten()), float)
        if losses.shape != (y.size,):
            raise InputError(
                f"The loss {self.label} must return one number per row, not an array of shape "
                f"{losses.shape}. Leave out any mean or sum."
            )
        return losses.reshape(y.shape)

    def check(self, problem: Problem) -> None:
        self._expect("y", "output")
        if self.on != "prediction" and problem.classes != 2:
            raise InputError(f"{self.label}: on={self.on} needs two classes. Use on=prediction.")
        try:
            self.losses(np.array([0.0, 1.0]), np.array([1.0, 1.0]))
        except InputError:
            raise
        except CODE_ERRORS as error:
            raise InputError(f"The loss {self.label} failed: {cause(error)}") from error
