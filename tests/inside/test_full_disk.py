"""A write that fails at any point of results.nc is an error, and never a crash of HDF5.

HDF5 reads back some of what it wrote. Given other bytes it raises, or now and then crashes.
"""

import errno
import io
import os
import subprocess
import sys

import pytest
from internals import _DeferredErrorFile

SCRIPT = """
import resource, sys
from pathlib import Path
from simstudy import RunError, Study, load
from simstudy.analysis import slabs
from simstudy.store.netcdf import write_dataset

study = Study(protocols="kfold", tune={"intercept": [True, False]}, replicates=300)
result = study.run("out", n_jobs=1, report=False, progress=False)
path = Path("out/results.nc")
before = path.read_bytes()
for slabs.IN_MEMORY_VALUES in (10**6, 100):  # at once, and a slab at a time
    for share in (0.05, 0.15, 0.4, 0.7, 0.95):
        limit = int(share * len(before))
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        try:
            write_dataset(path, result)
        except RunError as error:
            print(error)
assert path.read_bytes() == before and not list(path.parent.glob("*.tmp"))
assert load(path).equals(result)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size")
def test_a_file_size_limit_in_a_process_that_has_run_a_study(tmp_path):
    env = os.environ | {"MALLOC_PERTURB_": "165"}  # glibc then fills fresh memory with junk
    ended = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert (ended.returncode, ended.stderr) == (0, "")
    assert ended.stdout.count(f"Cannot write out/results.nc: {os.strerror(errno.EFBIG)}.") == 10


def test_what_could_not_be_written_is_still_read_back(tmp_path):
    """HDF5 reads its own metadata back once a large file has pushed it out of the cache."""
    expected = io.BytesIO()
    with _DeferredErrorFile(tmp_path / "file") as file:
        for start, data in [
            (0, b"on the disk"),
            (7, b"memory, and beyond"),
            (9, b"--"),
            (30, b"!"),
        ]:
            for each in (file, expected):
                each.seek(start)
                each.write(data)
            file.failure = OSError(errno.ENOSPC, "full")
        file.seek(3)
        file.readinto(found := bytearray(b"?" * 32))
    assert found == expected.getvalue()[3:].ljust(32, b"\0")
    assert (tmp_path / "file").read_bytes() == b"on the disk"
