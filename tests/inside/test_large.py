"""A result that stays on disk gives just what one in memory gives."""

import json
import re
import shutil
import tracemalloc

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from internals import Backend, Folder, open_result, plan, running, select, slabs
from support import main, run

from simstudy import InputError, RunError, Study, load, report, verify


@pytest.fixture
def little_memory(monkeypatch):
    def shrink(values=50, slab=70):
        monkeypatch.setattr(slabs, "IN_MEMORY_VALUES", values)
        monkeypatch.setattr(slabs, "SLAB_VALUES", slab)

    return shrink


def from_terminal(out, *, recompute=(), **settings):
    options = running.Options(
        out,
        Backend(n_jobs=1),
        recompute=recompute,
        report=False,
        progress=False,
        command="simstudy",
    )
    return running.run(Study(**settings).plan(), options)


def notes(dataset, folder):
    config = json.loads(dataset.attrs["config"]) | {"figures": [{"plot": "cost"}]}
    dataset = dataset.assign_attrs(config=json.dumps(config))
    page = report.write_report(dataset, folder, csv=False).read_text("utf-8")
    return re.findall(r"(?m)^.*(?:too high|undefined|failed).*$", page)


def moody(X, y, fit, rng, score):
    if y[0] > 1:
        raise ValueError("too high")
    return score(fit(X, y), X, y) if y[1] > -1 else np.nan


MIXED = {
    "protocols": ["kfold", moody],
    "metrics": ["squared", "absolute"],
    "tune": {"penalty": [0.1, 10], "intercept": [True, False]},
    "factors": {"n": [20, 25, 30]},
    "exclude": [{"n": 25}],
}


@given(st.lists(st.integers(1, 6), min_size=1, max_size=4), st.integers(1, 40_000))
def test_slabs_cover_each_series_once_and_in_order(lengths, replicates):
    series = np.arange(np.prod(lengths)).reshape(lengths)
    parts = [series[slab].ravel() for slab in slabs.slabs([*lengths, replicates])]
    np.testing.assert_array_equal(np.concatenate(parts), series.ravel())
    assert max(map(len, parts)) * replicates <= max(slabs.SLAB_VALUES, replicates)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.usefixtures("unrendered")
def test_running_extending_and_verifying_on_disk(tmp_path, little_memory):
    expected = run(out=tmp_path / "small", replicates=30, **MIXED)
    remarks = notes(expected, tmp_path / "first")
    assert expected.chosen_intercept.dtype == object
    assert any("too high" in remark for remark in remarks)
    little_memory()
    from_terminal(out := tmp_path / "large", replicates=12, **MIXED)
    result = from_terminal(out, replicates=30, recompute=["kfold"], **MIXED)
    for found in (result.compute(), load(out)):
        xr.testing.assert_equal(found, expected)
    xr.testing.assert_identical(load(out).status, load(tmp_path / "small").status)
    xr.testing.assert_equal(select(result, {"n": [30, 20]}), select(expected, {"n": [30, 20]}))
    assert notes(result, tmp_path / "second") == remarks
    xr.testing.assert_equal(run(out=out, replicates=30, **MIXED), expected)
    with pytest.raises(RunError, match="replaced while it was in use"):
        result.estimate.load()
    assert verify(out, trust=True, n_jobs=1).outcome == "identical"


@pytest.mark.slow
def test_an_unfinished_run_is_read_from_its_checkpoints(tmp_path, little_memory, monkeypatch):
    settings = {"protocols": ["kfold", "holdout"], "factors": {"n": [20, 30]}, "replicates": 40}
    expected = run(**settings)
    little_memory()
    with monkeypatch.context() as patch:
        patch.setattr(Folder, "commit", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            from_terminal(tmp_path, **settings)
    xr.testing.assert_equal(open_result(tmp_path), expected)
    xr.testing.assert_equal(
        open_result(tmp_path).estimate[1, 0, 0, 3:], expected.estimate[1, 0, 0, 3:]
    )
    assert verify(tmp_path, n_jobs=1).outcome == "identical"
    resumed = from_terminal(tmp_path, recompute=["holdout"], **settings)
    xr.testing.assert_equal(resumed, expected)


@pytest.mark.slow
def test_the_report_is_the_same(tmp_path, little_memory):
    small, large = tmp_path / "small", tmp_path / "large"
    words = ["-m", "n=20,30", "replicates=30", "tune.intercept=[true,false]", "n_jobs=1"]
    assert main([*words, "protocol=kfold", "figures=[{plot: choices}]", f"out={small}"]) == 0
    shutil.copytree(small, large)
    little_memory(slab=30)
    assert main(["report", str(large)]) == 0
    for name in ("report.html", "replicates.csv", "claims.json"):
        assert (large / name).read_text() == (small / name).read_text()


@pytest.mark.slow
def test_damage_is_noticed_on_disk(tmp_path, little_memory):
    little_memory()
    estimate = from_terminal(tmp_path, replicates=40).estimate.values[-1].tobytes()
    (tmp_path / ".simstudy-files").unlink()
    path = tmp_path / "results.nc"
    path.write_bytes(path.read_bytes().replace(estimate, bytes(len(estimate))))
    with pytest.raises(InputError, match=r"damaged \(in estimate"):
        open_result(tmp_path)


@pytest.mark.slow
def test_memory_does_not_follow_the_cells(tmp_path, little_memory):
    def sweep(cells):
        settings = {"n": 10, "distribution": {"use": "linear", "dim": 1}, "replicates": 5_000}
        out, factors = tmp_path / str(cells), {"seed": list(range(cells))}
        from_terminal(out, protocols="resubstitution", factors=factors, **settings)

    def peak(cells):
        tracemalloc.start()
        try:
            sweep(cells)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    little_memory(5_000, 5_000)
    sweep(2)  # pays for imports and compiling
    few, many = peak(3), peak(9)
    assert many - few < 6 * 5_000 * 24  # less than holding the further replicates would take


@pytest.mark.slow
def test_the_guard_on_memory_counts_what_is_held(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(plan, "require", lambda numbers, *_: asked.append(numbers))
    settings = {"protocols": "kfold", "factors": {"seed": [0, 1, 2]}, "replicates": 5}
    from_terminal(tmp_path, **settings)
    one_cell = max(asked)
    run(out=tmp_path, **settings)
    assert max(asked) == 3 * one_cell


def test_a_result_too_large_for_the_disk_is_refused(tmp_path, little_memory, monkeypatch):
    little_memory()
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(InputError, match="GB of disk"):
        from_terminal(tmp_path / "new", replicates=100)
