"""Which exceptions in users' code are results, and which are not."""

import errno
import os
import signal
import sys
from contextlib import contextmanager, suppress
from subprocess import CalledProcessError

import numpy as np
import pytest
from support import main, run

from simstudy import RunError, evaluate, load

pytestmark = pytest.mark.usefixtures("unrendered")
posix = pytest.mark.skipif(os.name != "posix", reason="these signals are POSIX's")
SMALL = {"protocols": "holdout", "replicates": 6, "truth_samples": 20, "n": 12}
WORDS = ["protocol=holdout", "replicates=6", "truth_samples=20", "n=12", "report=false", "n_jobs=1"]

TROUBLE = []
"""What the next calls of `trouble` do, in order."""


def trouble():
    if TROUBLE and (action := TROUBLE.pop(0)):
        action()


class Troubled:
    def fit(self, x, y):
        self.level = y.mean()
        trouble()

    def predict(self, x):
        return np.full(len(x), self.level)


def exiting_sampler(n, rng):
    sys.exit(0)


def late_exiting_sampler(n, rng):
    x, y = rng.normal(size=(n, 1)), rng.normal(size=n)
    if n == 20:  # only the sample for the truth, and no check before the run, has that size
        sys.exit(0)
    return x, y


def exiting_splits(n, rng):
    sys.exit(0)


def exiting_loss(y, prediction):
    sys.exit(0)


@pytest.fixture(autouse=True)
def no_trouble():
    yield
    TROUBLE.clear()


@contextmanager
def handling(signum, action):
    previous = signal.signal(signum, lambda *_: action())
    try:
        yield
    finally:
        signal.signal(signum, previous)


def throw(error):
    def action():
        raise error

    return action


def test_a_learner_that_exits_fails_that_replicate():
    TROUBLE.extend([None] * 4 + [lambda: sys.exit(0)])
    with pytest.warns(RuntimeWarning, match="SystemExit: 0"):
        assert run(learner=Troubled(), **SMALL).n_failed.sum() == 1


@pytest.mark.parametrize(
    "word",
    [
        f"distribution={__name__}.exiting_sampler",
        f"distribution={__name__}.late_exiting_sampler",
        f"protocol={__name__}.exiting_splits",
        f"metric={__name__}.exiting_loss",
        "learner=script_that_exits.Model",
    ],
)
def test_any_code_that_exits_is_a_failure_with_its_cause(word, tmp_path, capsys, monkeypatch):
    (tmp_path / "script_that_exits.py").write_text("raise SystemExit(0)")
    monkeypatch.syspath_prepend(tmp_path)
    words = [each for each in WORDS if each.partition("=")[0] != word.partition("=")[0]]
    assert main([*words, word, f"out={tmp_path / 'out'}"]) in (1, 2)
    assert "SystemExit: 0" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize(
    "error",
    [MemoryError(), OSError(errno.ENOSPC, "full"), TimeoutError(), CalledProcessError(-9, "fit")],
)
def test_a_failure_of_the_machine_is_not_stored(error, tmp_path):
    TROUBLE.extend([None] * 6 + [throw(error)])
    with pytest.raises(RunError, match=f"{type(error).__name__}.*not stored"):
        run(learner=Troubled(), out=tmp_path, **SMALL)
    resumed = run(learner=Troubled(), out=tmp_path, **SMALL)
    np.testing.assert_array_equal(resumed.estimate, run(learner=Troubled(), **SMALL).estimate)


@posix
def test_sigterm_ends_a_run_whose_learner_swallows_it(tmp_path):
    def swallow():
        with suppress(BaseException):
            signal.raise_signal(signal.SIGTERM)

    TROUBLE.extend([None] * 4 + [swallow])
    assert main([*WORDS, f"learner={__name__}.Troubled", f"out={tmp_path}"]) == 143
    assert 0 < load(tmp_path).n_replicates.sum() < 3


@posix
def test_a_callers_handler_that_exits_ends_an_evaluation():
    TROUBLE.append(lambda: signal.raise_signal(signal.SIGTERM))
    x = np.arange(20.0)
    with handling(signal.SIGTERM, lambda: sys.exit(7)), pytest.raises(SystemExit, match="7"):
        evaluate(x[:, None], x, learner=Troubled())


@posix
def test_a_handler_that_returns_stops_nothing_and_is_put_back():
    calls = []
    with handling(signal.SIGUSR1, lambda: calls.append(1)):
        handler = signal.getsignal(signal.SIGUSR1)
        TROUBLE.extend([None] * 4 + [lambda: signal.raise_signal(signal.SIGUSR1)])
        assert run(learner=Troubled(), **SMALL).n_failed.sum() == 0
        assert (calls, signal.getsignal(signal.SIGUSR1)) == ([1], handler)


@posix
def test_an_alarm_stops_the_run_only_if_the_caller_set_it():
    alarm = [None] * 4 + [lambda: signal.raise_signal(signal.SIGALRM)]
    with handling(signal.SIGALRM, throw(ValueError("too slow"))):
        TROUBLE.extend(alarm)
        with pytest.warns(RuntimeWarning, match="ValueError: too slow"):
            assert run(learner=Troubled(), **SMALL).n_failed.sum() == 1
        TROUBLE.extend(alarm)
        signal.alarm(100)
        try:
            with pytest.raises(ValueError, match="too slow"):
                run(learner=Troubled(), **SMALL)
        finally:
            signal.alarm(0)


def test_an_exit_anywhere_else_is_no_success(monkeypatch, capsys):
    with monkeypatch.context() as patch:  # pytest itself needs that function
        patch.setattr("shutil.get_terminal_size", lambda *_, **keys: sys.exit())
        assert main(["list"]) == 1
    assert "SystemExit" in capsys.readouterr().err
