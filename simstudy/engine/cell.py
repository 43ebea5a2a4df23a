"""All that the core knows of one cell of a study."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from simstudy.analysis.series import Series
from simstudy.store.records import Checkpoint, Columns

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

Keys = Mapping[str, Mapping[str, str]]
"""The keys of some series, by method and then by estimand. In model assessment these are the
protocol and the metric."""


class Cell(ABC):
    """One level of every factor. It is pickled to the workers. Define `compute`."""

    @abstractmethod
    def compute(self, keys: Keys, replicates: range) -> Checkpoint:
        """The columns of these series, such as `status`, `estimate` and `truth`.

        A replicate's numbers must not depend on the other series or replicates asked for.
        """

    def series(self, method: str, estimand: str, columns: Columns) -> Series:
        """The stored columns, as `precision` judges them."""
        return Series(columns)

    def chunk_size(self, method: str) -> int:
        """The replicates, a power of two, that cost no more together than one of them does."""
        return 1

    @property
    def batch_size(self) -> int:
        """The replicates, a power of two, that share some work if they are computed together."""
        return 1

    def load(self) -> tuple[Hashable, float]:
        """A family of cells, and a number that within it is proportional to a replicate's time."""
        return None, 1.0

    def fits(self) -> int:
        """About how many models a replicate fits."""
        return 1


@lru_cache(1)
def _thread_pools(modules: int) -> "ThreadpoolController":
    """The search is slow, so it is repeated only once imports may have loaded another library."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def repeatable() -> Iterator[None]:
    """One BLAS thread, since more would change the last bits; NaN is a result here, not news."""
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded before it can be limited)

    # Once it has freed a block this large, glibc keeps working arrays instead of returning them to
    # the system, and paging them in again for every chunk. Elsewhere this does nothing.
    np.empty(30 * 2**20, np.uint8)
    with _thread_pools(len(sys.modules)).limit(limits=1), np.errstate(all="ignore"):
        yield
