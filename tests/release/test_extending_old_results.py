"""An old result is extended where today's code gives its numbers, and is otherwise refused."""

import numpy as np
import pinned
import pinned_d5d8d17
import pytest
from support import main

from simstudy import load, verify

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unrendered")]
SAME = ("identical", "equal to rounding")  # another processor may round otherwise
RUNS = {"1.0.0": pinned, "d5d8d17": pinned_d5d8d17}


def command(release, name, folder, *more):
    """Release 1.0.0 listed no files as its own, so those that a run writes anew must go first."""
    if release == "1.0.0":
        for path in ("claims.json", "study.yaml", "requirements.txt"):
            (folder / path).unlink(missing_ok=True)
    return RUNS[release].words(name, *more)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("release", "name", "keys"),
    [
        ("1.0.0", "shift", []),
        ("1.0.0", "own_code", []),
        ("1.0.0", "old_sklearn", []),
        ("d5d8d17", "ensembles", []),
        ("d5d8d17", "versus", []),
        ("d5d8d17", "own_modules", []),
        ("d5d8d17", "tuned_classes", ["tune_metric=zero_one"]),
    ],
)
def test_the_same_command_extends(release, name, keys, folder):
    stored = load(folder)
    more = stored.sizes["replicate"] + 1
    assert main(command(release, name, folder, f"replicates={more}", *keys)) == 0
    extended = load(folder)
    assert (extended["n_replicates"] == more).all()
    assert extended["estimate"].isel(replicate=slice(more - 1)).equals(stored["estimate"])
    assert verify(folder, trust=True, n_jobs=1).outcome in SAME


@pytest.mark.parametrize(("release", "name"), [("d5d8d17", "unfinished")])
def test_an_unfinished_run_resumes(release, name, folder):
    stored = load(folder)["estimate"]
    assert stored.isnull().any()
    assert main(command(release, name, folder)) == 0
    resumed = load(folder)["estimate"]
    assert resumed.notnull().all()
    np.testing.assert_array_equal(resumed.where(stored.notnull()), stored)


@pytest.mark.parametrize(("release", "name"), [("d5d8d17", "ensembles")])
def test_a_single_value_grows_into_a_sweep(release, name, folder):
    stored = load(folder)["estimate"]
    assert main(command(release, name, folder, "-m", "seed=7,8")) == 0
    assert load(folder)["estimate"].sel(seed=7, drop=True).equals(stored)


@pytest.mark.parametrize(
    ("release", "name", "named"),
    [
        ("1.0.0", "loo_rmse", "of loo"),  # it stored the mean absolute error
        ("1.0.0", "unfinished", "of holdout"),  # its tree was scikit-learn's
        ("d5d8d17", "tuned_classes", "tune_metric was null"),
    ],
)
def test_other_numbers_are_refused_and_nothing_is_lost(release, name, named, folder, capsys):
    words = command(release, name, folder, "replicates=50")
    before = contents(folder)
    assert main(words) == 2
    error = capsys.readouterr().err
    assert named in error
    assert "overwrite=true" in error
    assert contents(folder) == before


@pytest.mark.parametrize(("release", "name"), [("d5d8d17", "map")])
def test_the_remedy_replaces_one_protocol_alone(release, name, folder, capsys):
    stored = load(folder)["estimate"].sel(protocol="kfold")
    assert main(command(release, name, folder)) == 2
    assert "recompute=[spatial_kfold]" in capsys.readouterr().err
    assert main(command(release, name, folder, "recompute=[spatial_kfold]")) == 0
    assert load(folder)["estimate"].sel(protocol="kfold").equals(stored)
