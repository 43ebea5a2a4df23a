import shutil
import tarfile

import pinned
import pinned_d5d8d17
import pytest

RELEASES = {"1.0.0": pinned, "d5d8d17": pinned_d5d8d17}


@pytest.fixture(scope="session")
def archives(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    for release, runs in RELEASES.items():
        with tarfile.open(runs.ARCHIVE) as archive:
            archive.extractall(folder / release, filter="data")
    return folder


@pytest.fixture
def folder(release, name, archives, tmp_path, monkeypatch):
    """A stored result, copied with its inputs to the current folder."""
    shutil.copytree(archives / release / name, tmp_path / name)
    for path in filter(lambda path: path.is_file(), (archives / release).iterdir()):
        shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path / name
