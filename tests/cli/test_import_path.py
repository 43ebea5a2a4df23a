"""A result folder is data, wherever the command is run from."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import main, run, terminal

pytestmark = pytest.mark.usefixtures("unrendered")
SAMPLER = """
import subprocess, sys

def draw(n, rng):
    return rng.random((n, 1)), rng.random(n)

if "pytest" in sys.modules:
    last_place = sys.path[-1]
    found_by_a_worker = subprocess.run([sys.executable, "-c", "import on_demand"]).returncode == 0
"""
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
    (tmp_path / "on_demand.py").write_text(SAMPLER)
    (tmp_path / "numpy.py").write_text("raise SystemExit\n")
    yield tmp_path
    sys.modules.pop("on_demand", None)
    assert "PYTHONSAFEPATH" not in os.environ


SEEN = set()


def probe(X, y, fit, rng):
    worker = subprocess.run([sys.executable, "-c", "import on_demand"], capture_output=True)
    SEEN.add((str(Path.cwd()) in sys.path, worker.returncode == 0))
    return 0.0


@pytest.mark.slow
def test_the_folder_joins_the_path_only_for_a_trusted_name_of_its_own(folder, capsys):
    words = ["replicates=1", "report=false", "n_jobs=1", "truth_samples=20"]
    assert main([f"protocol={__name__}.probe", *words, "out=first"]) == 0
    assert {(False, False)} == SEEN
    stored = run(replicates=2)
    config = json.loads(stored.attrs["config"]) | {"distribution": "on_demand.draw"}
    stored.assign_attrs(config=json.dumps(config)).to_netcdf("results.nc")
    assert main(["verify", "."]) == 2
    assert "trust=true" in capsys.readouterr().err
    assert str(folder) not in sys.path
    assert main(["distribution=on_demand.draw", *words, "out=second"]) == 0
    assert sys.modules["on_demand"].last_place == str(folder)
    assert sys.modules["on_demand"].found_by_a_worker
