"""A table as it was understood."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.tables.column import Column
from simstudy.tables.encoder import Encoder, Feature, to_frame
from simstudy.tables.reading import Label
from simstudy.targets import Numbers, Target

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Table:
    """x (n, p) has NaN where a number is missing; y, groups and rows are (n,).

    Classes are coded 0, 1, ... in the order of `labels`; of two, the second is the positive one.
    `rows` are the row numbers in the source.
    With `times` (n,), the rows are in time order. `places` are (n, dimensions).
    The `unused` columns have no role, and stay as they were in the source. `user_rows` is as
    in `Sample`. `dropped` has the row numbers in the source of the rows that have no target.
    """

    x: Floats
    y: Floats
    kind: Target
    labels: tuple[Label, ...]
    groups: Ints | None
    rows: Ints
    target: str
    feature_names: tuple[str, ...]
    digest: str
    encoder: Encoder
    summary: tuple[str, ...] = field(default=(), repr=False)
    times: Floats | None = None
    places: Floats | None = None
    unused: tuple[Column, ...] = field(default=(), repr=False)
    weights: Floats | None = None
    dropped: tuple[int, ...] = field(default=(), repr=False)
    user_rows: Callable[[Ints], Any] | None = field(default=None, repr=False)

    def coded(self) -> Floats:
        """(n, features): x with each category as the number of its level, or NaN if missing."""
        features = self.encoder.features
        if not any(feature.levels for feature in features):
            return self.x
        ends = np.cumsum([len(feature.names) for feature in features])
        columns = []
        for feature, block in zip(features, np.split(self.x, ends[:-1], 1), strict=True):
            codes = [i if level else np.nan for i, level in enumerate(feature.levels or ())]
            columns.append(np.array(codes, float)[block.argmax(1)] if codes else block[:, 0])
        return np.column_stack(columns)

    @cached_property
    def frame(self) -> "pd.DataFrame":
        """The features before encoding."""
        features = self.encoder.features
        return to_frame(features, list(map(Feature.decode, features, self.coded().T)))

    def without_censoring(self) -> Self:
        """With a number in place of a time to an event, for checks that know only the others."""
        if not self.kind.horizon:
            return self
        return replace(self, y=self.kind.as_numbers(self.y), kind=Numbers())

    def take(self, rows: Ints) -> Self:
        """These rows, in this order. The digest stays that of the whole."""
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays: dict[str, Any] = {k: v[rows] for k, v in own.items() if isinstance(v, np.ndarray)}
        if self.groups is not None:
            arrays["groups"] = appearance_codes(self.groups[rows])
        return replace(self, **arrays)

    def in_time_order(self) -> Self:
        """Rows of one time are ordered by their values, so the source's order leaves no trace."""
        if self.times is None:
            return self
        order = np.argsort(self.times)
        if len(np.unique(self.times)) < len(order):
            places = () if self.places is None else self.places.T
            weights = () if self.weights is None else (self.weights,)
            order = np.lexsort((*weights, *places, *self.x.T, self.y, self.times))
        return self.take(order)

    def digested(self) -> Self:
        """With the digest of its present contents."""
        others = {"times": self.times, "places": self.places, "weights": self.weights}
        if self.kind.horizon:
            others["events"] = np.append(self.kind.stratum(self.y), self.kind.horizon)
        return replace(self, digest=digest_of(self.x, self.y, self.groups, **others))

    def describe(self) -> str:
        """How the table was understood, in a few lines."""
        return "\n".join(self.summary)


def digest_of(x: Floats, y: Floats, groups: Ints | None, **others: Floats | None) -> str:
    given = {name: values for name, values in others.items() if values is not None}
    digest = hashlib.sha256((repr(x.shape) + ",".join(given)).encode())
    for values in (x, y, *([] if groups is None else [groups]), *given.values()):
        # NaN and zero each have several bit patterns.
        plain = np.add(values, 0.0, dtype="<f8", order="C")
        plain[np.isnan(plain)] = np.nan
        digest.update(plain.data)
    return digest.hexdigest()


def appearance_codes(values: Array) -> Ints:
    """Codes 0, 1, ... in the order of first appearance. Each NaN has a code of its own."""
    _, first, codes = np.unique(values, return_index=True, return_inverse=True, equal_nan=False)
    return np.argsort(np.argsort(first))[codes]
