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
class ConcatenatedModels(Models):
    """Models of several kinds: `index` (R or 1, S or 1, C) points into them, laid end to end."""

    families: tuple[Models, ...]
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
        ends = np.cumsum([family.shape[2] for family in self.families])
        return self.families[np.searchsorted(ends, self.index.item(), "right")]

    def trained(self) -> Trained | None:
        return self._only_family().trained()

    def for_prediction(self) -> Models:
        return self._only_family().for_prediction()

    def linear_predictor(self, x: Floats) -> Floats | None:
        return self._only_family().linear_predictor(x)

    def pick(self, choice: Ints) -> Self:
        flat, width = choose(self.index, choice), choice.shape[2]
        starts = np.cumsum([0, *(family.shape[2] for family in self.families)])
        owner = np.searchsorted(starts[1:], flat, side="right")
        picked = tuple(
            family.pick(np.where((owner == f) & (choice >= 0), flat - starts[f], -1))
            for f, family in enumerate(self.families)
        )
        return type(self)(picked, owner * width + np.arange(width))

    def take(self, replicates: slice) -> Self:
        index = self.index if len(self.index) == 1 else self.index[replicates]
        return type(self)(tuple(f.take(replicates) for f in self.families), index)

    def notes(self) -> list[Note]:
        return [note for family in self.families for note in family.notes()]
