"""Spatial folds: of like size, on the globe, with whole groups, and at an exact gap."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import haversine_distances
from support_fits import spied, splits_of
from support_fits import table as as_rows

import simstudy
from simstudy import InputError
from simstudy.protocols import BufferedLeaveOneOut, SpatialKFold, Tuned


def table(**columns):
    frame = pd.DataFrame(columns)
    x, noise = np.random.default_rng(1).normal(size=(2, len(frame)))
    return frame.assign(x=x, y=x + noise)


def pairs(protocol, **coordinates):
    places = pd.DataFrame(coordinates)
    return splits_of(protocol, as_rows(places.index, np.sqrt(places.index), coordinates=places))


def folds(frame, coordinates=("east", "north"), **keys):
    keys |= {"target": "y", "learner": "ridge", "checks": False}
    return simstudy.evaluate(frame, coordinates=list(coordinates), **keys).predictions.split


def with_far_points():
    rng = np.random.default_rng(0)
    return np.vstack([rng.random((288, 2)), rng.uniform(-100, 100, (12, 2))])


MAPS = {
    "far points": with_far_points(),
    "far points, each place thrice": np.repeat(with_far_points()[200:], 3, 0),
    "ever further": np.random.default_rng(0).standard_cauchy((300, 2)),
    "a line": np.column_stack([np.geomspace(1.5, 1e6, 300), np.zeros(300)]),
}


@pytest.mark.parametrize("keys", [{}, {"protocol": "spatial_kfold"}, {"tune": {"penalty": [1, 9]}}])
@pytest.mark.parametrize("name", MAPS)
def test_folds_are_of_like_size_and_keep_a_place_whole(name, keys):
    frame = table(east=MAPS[name][:, 0], north=MAPS[name][:, 1])
    fold = folds(frame, **keys)
    sizes = fold.value_counts()
    assert len(sizes) == 5
    assert sizes.max() <= 1.5 * sizes.min()
    assert (fold.groupby([frame.east, frame.north]).nunique() == 1).all()


@pytest.mark.slow
@pytest.mark.parametrize("outer", [SpatialKFold(), BufferedLeaveOneOut(0.01)])
def test_inner_folds_are_of_like_size(outer):
    """Those that choose the returned model, which divide all rows."""
    places = with_far_points()[200:]
    rows = as_rows(np.arange(100), np.sqrt(np.arange(100)), coordinates=places)
    folds = {tuple(test) for _, test in spied(Tuned(outer, 3), rows, tune={"level": [0, 1]})[-6:]}
    assert sorted(row for fold in folds for row in fold) == [*range(100)]
    assert max(map(len, folds)) <= 1.5 * min(map(len, folds))


def test_a_crowded_place_does_not_shatter_the_rest_of_the_map():
    east, north = np.vstack([np.full((400, 2), 0.5), np.random.default_rng(0).random((400, 2))]).T
    fold = folds(table(east=east, north=north)).to_numpy()[400:]
    distances = np.hypot(*(axis[400:, None] - axis[400:] for axis in (east, north)))
    nearest = distances.argsort(1)[:, 1]
    assert (fold[nearest] == fold).mean() > 0.75  # random folds give a quarter


@pytest.mark.parametrize("sites", [3, 4, 5, 6])
def test_a_few_sites_stay_whole(sites):
    site, rng = np.arange(30 * sites) % sites, np.random.default_rng(0)
    angle = 2 * np.pi * site / sites
    east, north = np.array([np.cos(angle), np.sin(angle)]) + rng.normal(0, 0.01, (2, len(site)))
    fold = folds(table(east=east, north=north))
    assert fold.nunique() == sites
    assert (fold.groupby(site).nunique() == 1).all()


@pytest.mark.parametrize("protocol", [None, SpatialKFold(3)])
def test_a_group_stays_whole(protocol):
    rng, herd = np.random.default_rng(0), np.arange(200) % 40
    east, north = (rng.random((40, 2))[herd] + rng.normal(0, 0.05, (200, 2))).T
    fold = folds(table(east=east, north=north, herd=herd), groups="herd", protocol=protocol)
    assert (fold.groupby(herd).nunique() == 1).all()


@pytest.mark.parametrize("origin", [0, 47.3, 5_432_100])
@pytest.mark.parametrize("protocol", [BufferedLeaveOneOut(0.1), SpatialKFold(gap=0.1)])
def test_a_neighbour_exactly_at_the_gap_is_not_trained_on(protocol, origin):
    i, j = np.divmod(np.arange(64), 8)
    steps = np.abs(i[:, None] - i) + np.abs(j[:, None] - j)
    for train, test in pairs(protocol, east=origin + 0.1 * i, north=origin + 0.1 * j):
        assert train.tolist() == np.flatnonzero(steps[test].min(0) > 1).tolist()


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    "names", [("lon", "lat"), ("Longitude", "Latitude"), ("decimalLongitude", "site_lat")]
)
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("west", "east", "south", "north", "gap"),
    [(177, 183, -3, 3, 1), (0, 360, 86, 90, 1), (0, 360, -90, 90, 60)],
)
def test_the_gap_is_along_great_circles(names, order, west, east, south, north, gap):
    rng = np.random.default_rng(0)
    lon, lat = (rng.uniform(west, east, 60) + 180) % 360 - 180, rng.uniform(south, north, 60)
    arcs = np.degrees(haversine_distances(np.radians(np.column_stack([lat, lon]))))
    columns = dict(list(zip(names, (lon, lat), strict=True))[::order])
    for train, test in pairs(BufferedLeaveOneOut(gap), **columns):
        assert train.tolist() == np.flatnonzero(arcs[test[0]] > gap).tolist()


@pytest.mark.parametrize("protocol", [None, SpatialKFold(blocks=4)])
def test_turning_the_globe_changes_no_fold(protocol):
    lon, lat = np.random.default_rng(0).uniform([-5, 60], [5, 65], (150, 2)).T
    here, there = (
        folds(table(lon=east, lat=lat), ["lon", "lat"], protocol=protocol)
        for east in (lon, lon % 360 - 180)
    )
    assert here.equals(there)


def test_tiles_around_a_pole_are_compact():
    rng = np.random.default_rng(0)
    lon, lat = rng.uniform(-180, 180, 300), np.r_[np.full(20, 90), 90 - 3 * rng.random(280) ** 0.5]
    fold = folds(table(lon=lon, lat=lat), ["lat", "lon"]).to_numpy()
    nearest = haversine_distances(np.radians(np.column_stack([lat, lon]))).argsort(1)[:, 1]
    assert len(set(fold[:20])) == 1
    assert (fold[nearest] == fold).mean() > 0.75


def test_a_depth_counts_in_its_own_units():
    columns = {"lon": [179.5, -179.5, -179.5], "lat": [0.0, 0, 0], "depth": [0, 0.5, 3]}
    columns = {name: np.tile(values, 4) for name, values in columns.items()}
    train, _ = pairs(BufferedLeaveOneOut(1.2), **columns)[0]
    assert train.tolist() == [2, 5, 8, 11]


def test_projected_coordinates_stay_flat_and_a_false_latitude_is_refused():
    metres = 500_000 + 100.5 * np.arange(20)
    train, _ = pairs(BufferedLeaveOneOut(250), lon=metres, lat=np.full(20, 4e6))[0]
    assert train.tolist() == [*range(3, 20)]
    with pytest.raises(InputError, match="-999 in row 3, but a latitude"):
        pairs(SpatialKFold(), lon=np.arange(20) / 3, lat=np.where(np.arange(20) == 3, -999, 50.5))


def test_coordinates_beside_the_table_are_known_by_their_names_too():
    lon, lat = np.random.default_rng(0).uniform([175, 60], [185, 65], (90, 2)).T
    frame = table(lon=(lon + 180) % 360 - 180, lat=lat)
    keys = {"coordinates": frame[["lon", "lat"]], "learner": "ridge", "checks": False}
    beside = simstudy.evaluate(frame[["x"]], frame.y, **keys)
    assert beside.predictions.split.equals(folds(frame, ["lon", "lat"]))
