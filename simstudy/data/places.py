"""Places in a plane or on the globe, and the distances between them.

A place on the globe is a point in three dimensions, on a sphere where a degree of arc has length 1.
So straight lines between such places know no date line. A further coordinate, such as a depth, may
follow those three.
"""

import numpy as np

from simstudy.core.arrays import Floats

RADIUS = 180 / np.pi


def on_globe(longitude: Floats, latitude: Floats) -> Floats:
    """(..., 3), from degrees. Rounding makes one place of 180 and -180, and of each pole."""
    east, north = np.radians(longitude % 360), np.radians(latitude)
    axes = (np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north))
    return np.round(RADIUS * np.stack(axes, -1), 12) + 0.0


def is_on_globe(places: Floats) -> bool:
    radii = np.linalg.norm(places[..., :3], axis=-1)
    return places.shape[-1] >= 3 and bool(np.allclose(radii, RADIUS, rtol=1e-12, atol=0))


def squared_distances(a: Floats, b: Floats) -> Floats:
    """Between places (..., dimensions) that broadcast; on the globe, along a great circle."""
    squares = np.square(a - b)
    if not is_on_globe(b):
        return squares.sum(-1)
    half_angle = np.arcsin(np.minimum(np.sqrt(squares[..., :3].sum(-1)) / (2 * RADIUS), 1))
    return np.square(2 * RADIUS * half_angle) + squares[..., 3:].sum(-1)


def _angles(points: Floats) -> tuple[Floats, Floats]:
    """Longitude and latitude, in radians."""
    x, y, z = np.moveaxis(points[..., :3], -1, 0)
    return np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))


def in_degrees(places: Floats) -> tuple[Floats, Floats]:
    """Longitude and latitude of places (n, 3) on the globe, unbroken around their centre."""
    east, north = np.degrees(_angles(places))
    middle = np.degrees(_angles(places.mean(0))[0])
    return (east - middle + 180) % 360 + middle - 180, north


def flat_map(places: Floats) -> Floats:
    """Places (n, dimensions) in a plane: those on the globe by Lambert's azimuthal projection.

    It keeps areas, and near the places' centre also distances, wherever on the globe that is.
    """
    if not is_on_globe(places):
        return places
    east, north = np.degrees(_angles(places.mean(0)))
    compass = on_globe(east + np.array([90, 0, 0]), np.array([0, north + 90, north]))
    # Unlike a matrix product, einsum gives equal rows equal results.
    across, up, towards = np.einsum("ad,nd->an", compass / RADIUS, places[:, :3])
    chord, bearing = np.sqrt(across**2 + up**2 + (RADIUS - towards) ** 2), np.arctan2(up, across)
    return np.column_stack([chord * np.cos(bearing), chord * np.sin(bearing), places[:, 3:]])
