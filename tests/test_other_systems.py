"""The rules of Windows, imposed on whatever system runs these tests."""

import builtins
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from internals import slabs
from support import changes, main, run

from simstudy import load

STUDY = ["protocol=kfold", "n_jobs=1", "out=out"]


@pytest.fixture
def windows(monkeypatch, tmp_path):
    """Text is cp1252 with CRLF by default, and an open file cannot be renamed or deleted."""
    real_open = io.open

    def text_open(file, mode="r", buffering=-1, encoding=None, errors=None, newline=None, **rest):
        if "b" not in mode:
            encoding = "cp1252" if encoding in (None, "locale") else encoding
            newline = "\r\n" if newline is None and "r" not in mode else newline
        return real_open(file, mode, buffering, encoding, errors, newline, **rest)

    def unless_open(function):
        def guarded(*paths, **options):
            held = {file.path for file in psutil.Process().open_files()}
            if held & {os.path.realpath(path) for path in paths}:
                raise PermissionError(13, "The file is being used by another process")
            return function(*paths, **options)

        return guarded

    for module in (io, builtins):
        monkeypatch.setattr(module, "open", text_open)
    for name in ("replace", "rename", "unlink", "remove"):
        monkeypatch.setattr(os, name, unless_open(getattr(os, name)))
    monkeypatch.chdir(tmp_path)


def write_table(path):
    rows = np.random.default_rng(0).normal(size=(40, 2))
    np.savetxt(path, rows, delimiter=",", header="體重,y", comments="", encoding="utf-8")
    return ["evaluate", f"data={path}", "target=y", "learner=ridge", "report=false", "out=out"]


@pytest.mark.slow
def test_a_study_is_run_reported_extended_and_verified(windows):
    words = [*STUDY, "title=Größe ≥ 體重", "figures=[{plot: errors}]"]
    assert main([*words, "replicates=10"]) == 0
    for name in ("report.html", "study.yaml", "replicates.csv", "claims.json", ".simstudy-files"):
        assert b"\r" not in Path("out", name).read_bytes(), name
    assert "體重".encode() in Path("out/report.html").read_bytes()
    held = load("out")
    assert main([*words, "replicates=15", "report=false"]) == 0
    assert load("out").estimate[..., :10].equals(held.estimate)
    assert main(["verify", "out", "n_jobs=1"]) == 0
    assert not changes(Path("out"))


@pytest.mark.slow
def test_a_ledger_whose_line_ends_were_converted_is_read(tmp_path):
    run(out=tmp_path, protocols="kfold", replicates=5)
    ledger = tmp_path / ".simstudy-files"
    ledger.write_bytes(ledger.read_bytes().replace(b"\n", b"\r\n"))
    assert run(out=tmp_path, protocols="kfold", replicates=8).n_replicates.item() == 8


@pytest.mark.slow
def test_a_large_result_is_extended(windows, monkeypatch):
    monkeypatch.setattr(slabs, "IN_MEMORY_VALUES", 10)
    words = ["-m", "n=20,30", "protocol=[kfold,holdout]", *STUDY[1:], "report=false"]
    for more in (["replicates=20"], ["replicates=30"], ["replicates=30", "recompute=kfold"]):
        assert main([*words, *more]) == 0
    expected = run(protocols=["kfold", "holdout"], factors={"n": [20, 30]}, replicates=30)
    assert load("out").estimate.equals(expected.estimate)


@pytest.mark.slow
def test_predictions_that_are_open_in_a_spreadsheet_give_a_short_error(windows, capsys):
    words = write_table("data.csv")
    assert main(words) == 0
    with Path("out/predictions.csv").open("rb"):
        assert main([*words, "seed=1", "overwrite=true"]) == 1
    message = capsys.readouterr().err
    assert "predictions.csv" in message
    assert "close any program" in message
    assert not changes(Path("out"))
    assert main([*words, "seed=1", "overwrite=true"]) == 0


@pytest.mark.slow_but_first
@pytest.mark.skipif(sys.platform == "win32", reason="there, these would be real folders")
@pytest.mark.parametrize("name", [r"C:\new dir\table (1).csv", r"\\server\share\x.csv"])
def test_backslashes_in_a_path_are_kept(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(write_table(name)) == 0


@pytest.mark.slow
@pytest.mark.parametrize(("asked", "shown"), [("", "體重".encode()), ("cp1252", b"??")])
def test_output_to_a_cp1252_stream(asked, shown, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", asked)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output := io.BytesIO(), "cp1252"))
    monkeypatch.chdir(tmp_path)
    assert main([*STUDY, "title=體重", "replicates=10", "report=false"]) == 0
    sys.stdout.flush()
    assert shown in output.getvalue()


WITHOUT_POSIX = """
import os, signal, sys
import joblib, psutil, filelock, numba, xarray  # each knows the real system
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd"]))
for name in ("SIGHUP", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGXCPU", "getitimer", "pthread_sigmask"):
    vars(signal).pop(name, None)
for name in ("getppid", "fork", "getuid", "killpg"):
    vars(os).pop(name, None)
import runpy
runpy.run_module("simstudy", run_name="__main__")
"""


@pytest.mark.slow
def test_a_study_needs_no_posix_module_or_signal(tmp_path):
    words = [sys.executable, "-c", WITHOUT_POSIX, *STUDY, "replicates=10", "report=false"]
    ended = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("no /home/jane/data/x.csv here", "no x.csv here"),
        ("'/Users/Jane Doe/My Drive/x.csv' is bad", "'x.csv' is bad"),
        (r"C:\Users\Jane Doe\OneDrive - A University\x.csv: locked", "x.csv: locked"),
        (repr(r"C:\Users\jane\x.csv"), "'x.csv'"),
        (r"\\server\share\x.csv or C:/a/y.csv or ~/b/z.csv", "x.csv or y.csv or z.csv"),
        ("/a/x.csv has a share of 1/2", "x.csv has a share of 1/2"),
        ("file:///home/jane/x.csv", "x.csv"),
        ("postgresql://jane:hunter2@db/x", "postgresql://(hidden)@db/x"),
        (f"in {Path.home()}", "in ~"),
        *((same, same) for same in ("a/b/c, 1 / 2 / 3, (a)/b/c", "see https://x.org/a/b.html")),
    ],
)
def test_a_failure_is_stored_without_the_machines_folders(text, stored):
    def sometimes(X, y, fit, rng):
        if y[0] > 0:
            raise ValueError(text)
        return 0.0

    messages = json.loads(run(protocols=sometimes, replicates=8).attrs["messages"])
    assert list(messages.values()) == [f"ValueError: {stored}"]
