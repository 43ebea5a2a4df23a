"""make.py keeps a usable environment, and no other."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest


@pytest.fixture
def make(tmp_path):
    spec = importlib.util.spec_from_file_location("make", Path(__file__).parents[1] / "make.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.VENV, module.BIN = tmp_path / ".venv", Path(sys.executable).parent
    return module


def test_a_python_that_is_too_old_is_neither_kept_nor_used(make):
    assert make.venv_is_usable()
    make.OLDEST_PYTHON = (3, 99)
    assert not make.venv_is_usable()
    with pytest.raises(SystemExit, match=r"needs Python 3\.99"):
        make.install()
    assert not make.VENV.exists()


@pytest.mark.parametrize(
    ("task", "failing"),
    [
        *(("test", step) for step in ("ruff", "mypy", "python", "pytest")),
        ("check", "ruff"),
        ("check", "pytest"),
    ],
)
def test_a_failing_step_fails_the_task(task, failing, make, monkeypatch):
    def call(words, cwd):
        return 3 * words[0].endswith(os.sep + failing)

    monkeypatch.setattr(make.subprocess, "call", call)
    with pytest.raises(SystemExit, match="3"):
        getattr(make, task)()
