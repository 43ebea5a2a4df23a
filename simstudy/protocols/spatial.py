"""Splits that keep test rows at a distance from the training rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from simstudy.core.arrays import BUDGET, Floats, Ints, gather, slices
from simstudy.core.errors import InputError
from simstudy.core.settings import count, fraction, number, option
from simstudy.core.stream import Stream
from simstudy.data.places import flat_map, squared_distances
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.protocols.base import Comparing, Protocol, interval_option
from simstudy.protocols.dependent_rows import in_space
from simstudy.protocols.estimators import HeldOut
from simstudy.protocols.folds import EachRow
from simstudy.protocols.intervals import CORRECTED_TEXT, NAIVE, IntervalMethod, t_intervals
from simstudy.protocols.ordered import TimeBlocks
from simstudy.protocols.procedure import Procedure
from simstudy.protocols.random_schemes import Folds
from simstudy.protocols.schemes import Scheme, Structure, Workload
from simstudy.protocols.standard_errors import corrected_error
from simstudy.protocols.tiles import even_folds, fold_count, grid_tiles


def _buffered(splits: Splits, places: Floats, gap: float) -> Splits:
    """Without the training rows within `gap` of a test row; `places` is (R, n, dimensions)."""
    assert splits.test is not None
    train, tested = splits.counts.copy(), gather(places, splits.test)
    _, total, rows = splits.test.shape
    at_once = max(BUDGET // places.size, 1)
    # A place exactly `gap` away is within it, even if rounding has put it a little further.
    reach = gap * (1 + 1e-6) + 8 * np.spacing(np.abs(places).max((1, 2)))[:, None, None, None]
    for some in slices(total, at_once // rows):
        for own in slices(rows, at_once):
            squares = squared_distances(tested[:, some, own, None], places[:, None, None])
            train[:, some] *= (squares > reach**2).all(2)
    return replace(splits, train=train)


def _to_tile(places: Floats, groups: Ints | None) -> Floats:
    """One replicate's places on a flat map, with each row of a group at the group's centre."""
    flat = flat_map(places)
    if groups is None:
        return flat
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    centres = np.column_stack([np.bincount(codes, axis) / sizes for axis in flat.T])
    # A group at one place stays exactly there, beside any other group at that place.
    return np.where(np.isclose(centres[codes], flat, rtol=1e-12, atol=0), flat, centres[codes])


@dataclass(frozen=True)
class _Tiles(Scheme):
    k: int
    blocks: int | None = None
    gap: float = 0.0

    def workload(self, problem: Problem) -> Workload:
        if not problem.coordinates:
            raise InputError(
                "the rows have no places. Use distribution=spatial_field, or a "
                "table with coordinates=[A,B]."
            )
        tiles = self.blocks**problem.coordinates if self.blocks else problem.n
        if self.k > (most := min(tiles, problem.n)):
            raise InputError(
                f"k = {self.k} folds need as many tiles with rows, and there are at "
                f"most {most}. Lower k{', or raise blocks' if tiles < problem.n else ''}."
            )
        return Workload(self.k, self.k * problem.n, max(problem.n // 2, 1))

    def respects(self, structure: Structure, problem: Problem) -> bool:
        return structure == "distance" or (structure == "groups" and not self.blocks)

    def inner(self, problem: Problem, k: int) -> Scheme:
        return replace(self, k=k)

    def plan(self, sample: Sample, stream: Stream) -> Splits:
        assert sample.places is not None
        if self.blocks:
            tiles = grid_tiles(np.stack([flat_map(own) for own in sample.places]), self.blocks)
        else:
            groups = [None] * sample.replicates if sample.groups is None else sample.groups
            maps = map(_to_tile, sample.places, groups)
            tiles = np.stack([even_folds(own, self.k) for own in maps])
        splits = Folds(self.k, grouped=True).plan(replace(sample, groups=tiles), stream)
        return _buffered(splits, sample.places, self.gap) if self.gap else splits

    def sentences(self, problem: Problem) -> Iterator[str]:
        yield (
            "The map is cut into tiles, and those that hold rows are dealt into $k$ folds. Each "
            "fold is tested on the model of the others [@roberts2017]."
        )
        if self.blocks:
            yield "The tiles are a grid with $b$ to each side of the rows' bounding box."
        else:
            yield "Tiles are halved until the folds are of like size, and no group is divided."
        yield "Rows within $g$ of a test row are not trained on." * bool(self.gap)


_CALIBRATED_TEXT = (
    "The interval is simstudy's calibrated one, from the corrected resampled standard error of the "
    "folds [@nadeau2003]."
)
_INTERVALS = {
    "corrected_t": t_intervals(corrected_error, CORRECTED_TEXT),
    "naive": NAIVE,
    "calibrated": (IntervalMethod(in_space, _CALIBRATED_TEXT),),
    None: (),
}


@dataclass(frozen=True)
class SpatialKFold(Comparing):
    """Cut the map into tiles, smaller where rows are dense, and deal them to k folds of like size.

    A group lies whole in the tile of its centre. With `blocks`, the tiles are instead a grid of
    `blocks` by `blocks`, dealt at random, that ignores groups. Rows within `gap` of a test row are
    not trained on; it is in the units of the coordinates, which on the globe are degrees of arc.
    """

    name = "spatial_kfold"
    full_name = "spatial block cross-validation"
    symbols: ClassVar = {"k": "k", "blocks": "b", "gap": "g"}

    k: int = count(5, 2)
    blocks: int | None = count(None, 2)
    gap: float = number(0.0, 0)
    aggregate: str = option("auto", "pooled", "folds")
    interval: str | None = interval_option(*_INTERVALS)
    confidence: float = fraction(0.95)

    def compose(self) -> Procedure:
        scheme = _Tiles(self.k, self.blocks, self.gap)
        return Procedure(scheme, HeldOut(self.aggregate), _INTERVALS[self.interval])


def spatial_folds_for(places: Floats, groups: Ints | None = None) -> SpatialKFold:
    """The default for a table's places (n, dimensions) and groups (n,)."""
    if (k := fold_count(_to_tile(places, groups))) < 2:
        raise InputError("All groups have the same centre on the map. Leave out coordinates=.")
    return SpatialKFold(k)


@dataclass(frozen=True)
class _BufferedRows(Scheme):
    gap: float

    text = (
        "Each row is tested on the model of the rows further than $g$ from it: in distance if the "
        "rows have places, and otherwise in time [@burman1994]."
    )

    def respects(self, structure: Structure, problem: Problem) -> bool:
        return structure == "distance" and self.gap > 0

    def workload(self, problem: Problem) -> Workload:
        times = problem.times or problem.n
        left = times - 1 if problem.coordinates else times - 2 * int(self.gap) - 1
        if left < 1:
            raise InputError(f"gap = {self.gap:g} leaves no rows. Lower it.")
        rows = max(problem.n // 2, 1) if problem.coordinates else left * problem.n // times
        return Workload(problem.n, problem.n + problem.n**2 // 8, rows)

    def inner(self, problem: Problem, k: int) -> Scheme:
        return _Tiles(k, gap=self.gap) if problem.coordinates else TimeBlocks(k, gap=int(self.gap))

    def plan(self, sample: Sample, stream: Stream) -> Splits:
        places = sample.places
        if places is None:
            places = sample.time_ranks[..., None].astype(float)
        return _buffered(EachRow().plan(sample, stream), places, self.gap)


@dataclass(frozen=True)
class BufferedLeaveOneOut(Protocol):
    """Test each row on the model fitted to the rows further than `gap` from it.

    The gap is a distance if the rows have places, and otherwise a number of times, or of rows.
    """

    name = "buffered_loo"
    full_name = "buffered leave-one-out cross-validation"
    symbols: ClassVar = {"gap": "g"}

    gap: float = number(0.0, 0)
    aggregate: str = option("auto", "pooled", "folds")

    def compose(self) -> Procedure:
        return Procedure(_BufferedRows(self.gap), HeldOut(self.aggregate))
