"""Progress lines and suggested commands, which a short run does not reach."""

import shlex
import shutil
import subprocess
import sys
import time

import pytest
from internals import command_line, progress

WORDS = ["n=20", "protocol=[a,b]", "ignore=['my col']", r"out=C:\a b", 'x="$y"', "é!'", ""]


@pytest.mark.slow
def test_long_work_says_that_it_goes_on(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_LINE_SECONDS", 0.01)
    with progress.heartbeat("Fitting"):
        for _ in range(1000):
            if said := capsys.readouterr().err:
                break
            time.sleep(0.01)
    assert said.startswith("Fitting, 0:00:")


@pytest.mark.skipif(not shutil.which("sh") or sys.platform == "win32", reason="needs sh")
def test_sh_reads_a_suggested_command():
    line = command_line(["printf", "%s\\n", *WORDS])
    assert subprocess.check_output(["sh", "-c", line]).decode().split("\n")[:-1] == WORDS
    assert shlex.split(line)[2:] == WORDS


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        ("learner.k=3", "learner.k=3"),
        ("protocol=[a,b]", '"protocol=[a,b]"'),
        ("ignore=['my col']", "\"ignore=['my col']\""),
        (r"data=C:\R&D\x.csv", r'"data=C:\R&D\x.csv"'),
        ("out=a b\\", r'"out=a b\\"'),
        ('title="a"', '"title=""a"""'),
        ("k=${n}", "'k=${n}'"),
    ],
)
def test_a_suggested_command_on_windows(word, quoted, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        line = command_line(["simstudy", word])
    assert line == f"simstudy {quoted}"
