"""A table as it was understood."""

import hashlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from simstudy.core.arrays import Floats, Ints
from simstudy.tables.encoder import Encoder
from simstudy.tables.reading import Label

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Table:
    """x (n, p) has NaN where a number is missing; y, groups and rows are (n,).

    Classes are coded 0, 1, ... in the order of `labels`; of two, the second is the positive one.
    `frame` holds the features before encoding, and `rows` their row numbers in the source.
    """

    x: Floats
    y: Floats
    labels: tuple[Label, ...]
    groups: Ints | None
    frame: "pd.DataFrame" = field(repr=False)
    rows: Ints
    target: str
    feature_names: tuple[str, ...]
    digest: str
    encoder: Encoder
    summary: tuple[str, ...] = field(default=(), repr=False)

    def describe(self) -> str:
        """How the table was understood, in a few lines."""
        return "\n".join(self.summary)


def digest_of(x: Floats, y: Floats, groups: Ints | None) -> str:
    digest = hashlib.sha256(repr(x.shape).encode())
    for values in (x, y) if groups is None else (x, y, groups):
        # NaN and zero each have several bit patterns.
        digest.update(np.where(np.isnan(values), np.nan, values + 0.0).astype("<f8").tobytes())
    return digest.hexdigest()
