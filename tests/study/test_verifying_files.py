"""`verify` names each file that is no longer as the run wrote it."""

import shutil

import pytest
from support import main

from simstudy import Study, verify

pytestmark = pytest.mark.usefixtures("unrendered")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("result")
    Study(protocols="holdout", replicates=20, figures=[{"plot": "cost"}]).run(folder, 1)
    return folder


@pytest.fixture
def out(original, tmp_path):
    return shutil.copytree(original, tmp_path / "out")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["claims.json", "study.yaml", "tables/summary.csv", "report.html"])
def test_an_edited_or_deleted_file_is_named(name, out):
    with (out / name).open("a") as file:
        file.write("\nn: 31" if name == "study.yaml" else " ")
    assert str(verify(out, n_jobs=1)).splitlines() == [
        "different: recomputed 20 replicates",
        f"  {name} has changed since it was written",
    ]
    (out / name).unlink()
    assert verify(out, n_jobs=1).details == (f"{name} is missing",)


@pytest.mark.slow
@pytest.mark.parametrize("place", [0, 0.1, 0.5, 0.9, 1])
def test_one_byte_of_the_results_is_named(place, out, capsys):
    content = bytearray((out / "results.nc").read_bytes())
    content[int(place * (len(content) - 1))] ^= 1
    (out / "results.nc").write_bytes(content)
    assert main(["verify", str(out), "n_jobs=1"]) == 1
    assert "results.nc has changed" in capsys.readouterr().out


@pytest.mark.slow
def test_our_own_later_commands_change_nothing(out):
    assert main(["report", str(out), "claims=['holdout is optimistic']"]) == 0
    assert verify(out, n_jobs=1).outcome == "identical"
    Study(protocols="holdout", replicates=30).run(out, 1, report=False)
    assert verify(out, n_jobs=1).outcome == "identical"


@pytest.mark.slow
def test_a_folder_without_checksums_says_so(out):
    (out / ".simstudy-files").unlink()
    assert "no file was checked" in str(verify(out, n_jobs=1))
