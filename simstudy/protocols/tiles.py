"""Cutting a flat map of places (n, dimensions) into tiles, and dealing those to folds."""

from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Ints, dense_ranks

_TILES_ACROSS = 3  # at least, along the map's longest side
_UNEVEN = 1.5  # the largest fold over the smallest
_SITE_WIDTH = 0.1  # the most, as a share of the map's, at which a tile counts as one site


def grid_tiles(places: Floats, blocks: int) -> Ints:
    """(..., n): a code for each place's tile, where each side of the bounding box has `blocks`."""
    offsets = places - places.min(-2, keepdims=True)
    extent = np.maximum(offsets.max(-2, keepdims=True), 1e-300)
    index = np.minimum(np.floor(offsets / extent * blocks), blocks - 1)
    return dense_ranks(index @ float(blocks) ** np.arange(index.shape[-1]))


class _Tile(NamedTuple):
    """Some rows, with the axis and the length of the longest side of their bounding box."""

    rows: Ints
    axis: int
    width: float


def _tile(places: Floats, rows: Ints) -> _Tile:
    sides = np.ptp(places[rows], axis=0)
    return _Tile(rows, int(sides.argmax()), float(sides.max()))


def _halves(places: Floats, tile: _Tile) -> list[_Tile]:
    """Cut across the longest side, at a wide gap near its middle, which spares clusters."""
    rows = tile.rows[np.argsort(places[tile.rows, tile.axis])]
    along = (places[rows, tile.axis] - places[rows[0], tile.axis]) / tile.width
    middles = (along[1:] + along[:-1]) / 2
    cut = int((np.diff(along) * np.minimum(middles, 1 - middles) ** 2).argmax()) + 1
    return [_tile(places, rows[:cut]), _tile(places, rows[cut:])]


def _coarse_tiles(places: Floats) -> list[_Tile]:
    tiles = [_tile(places, np.arange(len(places)))]
    widest = tiles[0].width / _TILES_ACROSS
    while wide := [tile for tile in tiles if tile.width > widest]:
        tiles = [tile for tile in tiles if tile.width <= widest]
        tiles += [half for tile in wide for half in _halves(places, tile)]
    return tiles


def _dealt(tiles: list[_Tile], k: int) -> tuple[Ints, list[int]]:
    """Each row's fold, and the folds' sizes. From the fullest down, a tile joins the least fold."""
    fold, sizes = np.empty(sum(len(tile.rows) for tile in tiles), np.int64), [0] * k
    for tile in sorted(tiles, key=lambda tile: -len(tile.rows)):
        fold[tile.rows] = least = sizes.index(min(sizes))
        sizes[least] += len(tile.rows)
    return fold, sizes


def even_folds(places: Floats, k: int) -> Ints:
    """(n,): each row's fold. The fullest tile is halved until the folds are of like size.

    Rows at one place stay together, so a crowded place can leave its fold larger than the others.
    """
    tiles = _coarse_tiles(places)
    while True:
        fold, sizes = _dealt(tiles, k)
        divisible = [len(tile.rows) if tile.width else 0 for tile in tiles]
        # A tile that is small beside the least fold cannot be what makes its own too large.
        if max(sizes) <= _UNEVEN * min(sizes) or max(divisible) <= (_UNEVEN - 1) * min(sizes):
            return fold
        tiles += _halves(places, tiles.pop(int(np.argmax(divisible))))


def fold_count(places: Floats) -> int:
    """Five; or, if the rows lie in a few sites, a number of even folds that cuts none of them."""
    tiles = _coarse_tiles(places)
    if max(tile.width for tile in tiles) <= _SITE_WIDTH * np.ptp(places, axis=0).max():
        for k in (5, 6, 7, 4, 3):
            _, sizes = _dealt(tiles, k)
            if max(sizes) <= _UNEVEN * min(sizes):
                return k
    return min(5, len(np.unique(places, axis=0)))
