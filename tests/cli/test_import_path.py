"""A result folder is data, wherever the command is run from."""

import os
import subprocess
import sys

import pytest
from internals import locate, modules_on_demand, trusting
from support import run, terminal

pytestmark = pytest.mark.usefixtures("unrendered")
MARKER = "open({!r}, 'w').close()\n"


@pytest.mark.slow
def test_no_module_of_a_result_folder_runs(tmp_path):
    """Libraries try to import some of these, and need the others."""
    run(out=tmp_path, protocols="holdout", replicates=5)
    for name in ("bottleneck", "numexpr", "cupy", "numpy", "typing", "argparse"):
        (tmp_path / f"{name}.py").write_text(MARKER.format(f"{name}.ran"))
    finished = terminal("verify", ".", cwd=tmp_path)
    assert finished.stdout.startswith("identical"), finished.stderr
    assert not list(tmp_path.glob("*.ran"))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "on_demand.py").write_text("value = 7\n")
    (tmp_path / "json.py").write_text("raise SystemExit\n")
    with modules_on_demand([tmp_path]):
        yield tmp_path
    sys.modules.pop("on_demand", None)
    assert "PYTHONSAFEPATH" not in os.environ


def a_worker_finds(module):
    code = f"import {module}"
    return subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_the_folder_joins_the_path_only_for_a_trusted_name_of_its_own(folder):
    locate("json.dumps")
    with trusting(False), pytest.raises(ValueError, match="trust=true"):
        locate("on_demand.value")
    assert str(folder) not in sys.path
    assert not a_worker_finds("on_demand")
    assert locate("on_demand.value") == 7
    assert sys.path[-1] == str(folder)
    assert a_worker_finds("on_demand")
