"""The memory guard heeds the limits of the process."""

import psutil
import pytest
from internals import memory

from simstudy import InputError


@pytest.fixture(autouse=True)
def _afresh():
    memory._limit.cache_clear()
    yield
    memory._limit.cache_clear()


@pytest.mark.parametrize(
    ("membership", "file"),
    [
        ("0::/job/step", "job/memory.max"),
        ("4:memory:/job/step", "memory/job/memory.limit_in_bytes"),
    ],
)
def test_a_control_group_above_ours(membership, file, tmp_path, monkeypatch):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("80000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / "cgroup").write_text(f"1:cpu:/\n{membership}\n")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    memory.require(10**7, "It", "n")
    with pytest.raises(InputError, match="container may use 80 MB"):
        memory.require(10**7 + 1, "It", "n")


@pytest.mark.skipif(not psutil.LINUX, reason="other systems do not enforce it")
def test_a_limit_on_the_address_space(monkeypatch):
    limit = psutil.Process().memory_info().vms + 10**8
    limits = {psutil.RLIMIT_AS: limit, psutil.RLIMIT_DATA: psutil.RLIM_INFINITY}
    monkeypatch.setattr(psutil.Process, "rlimit", lambda _, kind: (limits[kind],) * 2)
    with pytest.raises(InputError, match="ulimit"):
        memory.require(2 * 10**7, "It", "n")
