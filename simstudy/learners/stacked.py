"""The models of several calls or learners, as one set of candidates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from simstudy.core.arrays import Floats, Ints, choose
from simstudy.learners.base import Models
from simstudy.learners.notes import Note
from simstudy.learners.trained import Trained
from simstudy.metrics.base import Output


@dataclass(frozen=True)
class Stacked(Models):
    """Models of several kinds: `index` (R or 1, S or 1, C) points into them, laid end to end."""

    families: tuple[Models, ...]
    sizes: tuple[int, ...]
    index: Ints

    def each(self, measure: Callable[[Models], Floats]) -> Floats:
        return choose(np.concatenate([f.each(measure) for f in self.families], 2), self.index)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.families[0].shape[:2], self.index.shape[2])

    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        return self.each(lambda family: family.predict(x, rows, output))

    def out_of_bag(self, output: Output) -> Floats:
        return self.each(lambda family: family.out_of_bag(output))

    def _only_family(self) -> Models:
        """That of (1, 1, 1) models."""
        return self.families[np.searchsorted(np.cumsum(self.sizes), self.index.item(), "right")]

    def trained(self) -> Trained | None:
        return self._only_family().trained()

    def for_prediction(self) -> Models:
        return self._only_family().for_prediction()

    def linear_predictor(self, x: Floats) -> Floats | None:
        return self._only_family().linear_predictor(x)

    def pick(self, choice: Ints) -> Self:
        flat, ends = choose(self.index, choice), np.cumsum(self.sizes)
        family, width = np.searchsorted(ends, flat, side="right"), choice.shape[2]
        picked = tuple(
            models.pick(np.where((family == f) & (choice >= 0), flat - ends[f] + size, -1))
            for f, (models, size) in enumerate(zip(self.families, self.sizes, strict=True))
        )
        return type(self)(picked, (width,) * len(picked), family * width + np.arange(width))

    def take(self, replicates: slice) -> Self:
        index = self.index if len(self.index) == 1 else self.index[replicates]
        return type(self)(tuple(f.take(replicates) for f in self.families), self.sizes, index)

    def notes(self) -> list[Note]:
        return [note for family in self.families for note in family.notes()]
