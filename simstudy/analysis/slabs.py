"""Going through a result that may be larger than memory.

A slab is a rectangular group of whole series: as many as make a quick read, and at least one.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from simstudy.core.arrays import Array, Dataset

SLAB_VALUES = 2**16
IN_MEMORY_VALUES = 2**20
"""Replicates of all series together, up to which a result is simply held in memory."""


def is_large(values: int) -> bool:
    return values > IN_MEMORY_VALUES


def slab_shape(shape: Sequence[int]) -> tuple[int, ...]:
    """For an array whose last axis is the replicates."""
    sizes, room = [shape[-1]], SLAB_VALUES // max(shape[-1], 1)
    for length in reversed(shape[:-1]):
        sizes.append(max(min(length, room), 1))
        room //= max(length, 1)
    return tuple(reversed(sizes))


def slabs(shape: Sequence[int]) -> Iterator[tuple[slice, ...]]:
    """Indices that cover the array, in the order of its series."""
    steps = zip(shape[:-1], slab_shape(shape), strict=False)
    return itertools.product(
        *([slice(i, i + step) for i in range(0, length, step)] for length, step in steps)
    )


class SeriesReader:
    """The numbers of one series after another, of which only the latest slab is kept."""

    def __init__(self, dataset: Dataset, dims: Sequence[str]) -> None:
        self.variables = {
            str(name): array.variable.transpose(*dims, "replicate")
            for name, array in dataset.data_vars.items()
            if "replicate" in array.dims and array.dtype.kind in "fiu"
        }
        status = self.variables["status"]
        self._steps = (slab_shape(status.shape) if is_large(status.size) else status.shape)[:-1]
        self._latest: dict[str, tuple[list[int], Array]] = {}

    def __getitem__(self, index: Sequence[int]) -> Mapping[str, Array]:
        return _Columns(self, index)

    def read(self, name: str, index: Sequence[int]) -> Array:
        within = tuple(i % step for i, step in zip(index, self._steps, strict=True))
        corner = [i - offset for i, offset in zip(index, within, strict=True)]
        if name not in self._latest or self._latest[name][0] != corner:
            slab = tuple(slice(i, i + step) for i, step in zip(corner, self._steps, strict=True))
            self._latest[name] = corner, self.variables[name][slab].values
        return self._latest[name][1][within]


class _Columns(Mapping[str, Array]):
    """The replicates of one series. A column is read, perhaps from disk, when first used."""

    def __init__(self, reader: SeriesReader, index: Sequence[int]) -> None:
        self._reader, self._index = reader, index
        self._read: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._read:
            self._read[name] = self._reader.read(name, self._index)
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self._reader.variables

    def __iter__(self) -> Iterator[str]:
        return iter(self._reader.variables)

    def __len__(self) -> int:
        return len(self._reader.variables)
