"""Compiled drawing. Importing this module loads Numba."""

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.learners.kernels import kernel


@kernel
def standard_normal(rng: np.random.Generator, rows: int, columns: int) -> Floats:
    """The very numbers that NumPy draws, and sooner if they are thousands."""
    return rng.standard_normal((rows, columns))
