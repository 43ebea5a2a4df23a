"""What of the engine no user can set, or reach in a short run."""

import time

from internals import progress


def test_long_work_says_that_it_goes_on(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_LINE_SECONDS", 0.01)
    with progress.heartbeat("Fitting"):
        for _ in range(1000):
            if said := capsys.readouterr().err:
                break
            time.sleep(0.01)
    assert said.startswith("Fitting, 0:00:")
