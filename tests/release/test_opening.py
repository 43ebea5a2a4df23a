"""Every result of every release opens whole, and is reported."""

import pinned
import pinned_d5d8d17
import pytest
import xarray as xr
from support import main

import simstudy

pytestmark = pytest.mark.usefixtures("unrendered")
RESULTS = [
    *(("1.0.0", name) for name in pinned.COMMANDS),
    *(("d5d8d17", name) for name in pinned_d5d8d17.COMMANDS),
]


@pytest.mark.slow
@pytest.mark.parametrize(("release", "name"), RESULTS)
def test_a_result_loads_whole(name, folder):
    loaded = simstudy.load(folder)
    if name == "unfinished":
        assert loaded.attrs["partial"] == 1
        assert loaded["estimate"].notnull().any()
        return
    with xr.open_dataset(folder / "results.nc", engine="h5netcdf") as stored:
        for variable in stored.data_vars:
            xr.testing.assert_equal(loaded[variable], stored[variable])


@pytest.mark.slow
@pytest.mark.parametrize(("release", "name"), RESULTS)
def test_a_result_is_reported(name, folder):
    before = {path: path.read_bytes() for path in folder.glob("*.nc")}
    assert main(["report", name]) == 0
    assert before == {path: path.read_bytes() for path in before}
    page = max(folder.rglob("report.html"), key=lambda path: path.stat().st_mtime).read_text(
        "utf-8"
    )
    assert max(path.stat().st_mtime for path in folder.rglob("report.html")) > 0  # 0 in the archive
    assert all(protocol in page for protocol in simstudy.load(folder)["protocol"].values)
