"""Real processes, real signals, and clusters on this machine."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
import xarray as xr
from support import command, main, terminal

from simstudy import Simulation, load

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("unrendered"),
    pytest.mark.skipif(os.name != "posix", reason="these signals are POSIX's"),
]

# Slow, and so worth workers, for as long as the file `slow` exists.
LEARNER = """
import os, time
import numpy as np

class Sleepy:
    def fit(self, x, y):
        self.level = y.mean()
        open(f"pids/{os.getpid()}", "w").close()
        time.sleep(0.05 * os.path.exists("slow"))

    def predict(self, x):
        return np.full(len(x), self.level)
"""
STUDY = [
    "-m",
    "learner=sleepy.Sleepy",
    "protocol=holdout",
    "n=10,20",
    "replicates=300",
    "truth_samples=20",
    "report=false",
]


def prepare(folder):
    (folder / "pids").mkdir()
    (folder / "sleepy.py").write_text(LEARNER)
    return folder


def here(folder, *words):
    """A command that succeeds, in this process, which spares the start of another."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(sys, "path", list(sys.path))
        assert main(list(words)) == 0
    sys.modules.pop("sleepy", None)


def finish(folder):
    here(folder, *STUDY, "n_jobs=1", "out=out")
    return load(folder / "out")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return finish(prepare(tmp_path_factory.mktemp("unbroken")))


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def start(tmp_path):
    """Starts a process in the prepared folder, and leaves none behind."""
    prepare(tmp_path).joinpath("slow").touch()
    started = []

    def launch(words, **options):
        # Run in the background, pytest ignores Ctrl-C, and its children would inherit that.
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        started.append(
            subprocess.Popen(words, cwd=tmp_path, text=True, start_new_session=True, **options)
        )
        return started[-1]

    yield launch
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def working(folder, main):
    """Waits until two workers have fitted and something is on disk; returns their ids."""

    def workers():
        return [
            int(path.name) for path in (folder / "pids").iterdir() if int(path.name) != main.pid
        ]

    wait_for(lambda: len(workers()) >= 2 and len(list(folder.glob("out/checkpoints/*.npz"))) >= 4)
    return workers()


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, 9])
def test_a_stopped_run_resumes_bit_for_bit(how, tmp_path, start, unbroken):
    main = start(command(*STUDY, "n_jobs=2", "out=out"), stderr=subprocess.PIPE)
    working(tmp_path, main)
    family = psutil.Process(main.pid).children(recursive=True)
    (os.killpg if how == signal.SIGINT else os.kill)(main.pid, how)  # Ctrl-C reaches the group
    _, said = main.communicate(timeout=60)
    wait_for(lambda: all(map(is_gone, family)), 20)
    if how != 9:
        assert main.returncode == 128 + how
        assert "To resume, run:" in said
        assert "Traceback" not in said
    assert 0 < load(tmp_path / "out").n_replicates.sum() < 600
    if how == signal.SIGINT:
        here(tmp_path, "report", "out")
        assert "partial" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8").lower()
    (tmp_path / "slow").unlink()
    xr.testing.assert_equal(finish(tmp_path), unbroken)


@pytest.mark.slow
def test_a_killed_worker_is_replaced_and_a_second_run_kept_out(tmp_path, start, unbroken):
    main = start(command(*STUDY, "n_jobs=2", "out=out"), stderr=subprocess.PIPE)
    os.kill(working(tmp_path, main)[0], 9)
    second = terminal(*STUDY, "out=out", cwd=tmp_path)
    assert (second.returncode, "Another run" in second.stderr) == (2, True)
    (tmp_path / "slow").unlink()
    assert "A worker died" in main.communicate(timeout=90)[1]
    assert main.returncode == 0
    xr.testing.assert_equal(load(tmp_path / "out"), unbroken)


@pytest.mark.parametrize("limit", [5_000, 60_000])
def test_a_full_disk_loses_nothing(limit, tmp_path, unbroken):
    import resource

    def cap_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    failed = terminal(*STUDY, "out=out", cwd=prepare(tmp_path), preexec_fn=cap_file_size)
    assert failed.returncode == 1
    assert "Cannot write" in failed.stderr
    assert "Traceback" not in failed.stderr
    xr.testing.assert_equal(finish(tmp_path), unbroken)


def test_dask_survives_a_killed_worker(tmp_path, start, unbroken):
    distributed = pytest.importorskip("distributed")
    quiet = {"stderr": subprocess.DEVNULL, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        for _ in range(2):
            worker = [
                sys.executable,
                "-m",
                "distributed.cli.dask_worker",
                address,
                "--nthreads",
                "1",
                "--no-nanny",
            ]
            start([*worker, *local], **quiet)
        main = start(command(*STUDY, "backend=dask", f"backend.address={address}", "out=out"))
        os.kill(working(tmp_path, main)[0], 9)
        (tmp_path / "slow").unlink()
        assert main.wait(120) == 0
    xr.testing.assert_equal(load(tmp_path / "out"), unbroken)
    assert address not in str(load(tmp_path / "out").attrs)


@pytest.mark.parametrize(
    ("module", "where"),
    [
        ("distributed", "backend=dask"),
        ("submitit", "hydra/launcher=submitit_local"),
        ("hydra_plugins.hydra_joblib_launcher", "hydra/launcher=joblib"),
    ],
)
def test_other_engines_give_the_local_numbers(module, where, tmp_path, unbroken):
    pytest.importorskip(module)
    words = [*STUDY, where, *["n_jobs=2"] * ("submitit" not in where), "out=out"]
    finished = terminal(*words, cwd=prepare(tmp_path))
    assert finished.returncode == 0, finished.stderr
    xr.testing.assert_equal(load(tmp_path / "out"), unbroken)
    assert 1 <= len(list((tmp_path / "pids").iterdir())) <= (2 if "dask" in where else 3)  # a pilot


@pytest.mark.slow
def test_workers_import_from_a_folder_that_was_added_after_an_earlier_run(
    tmp_path, monkeypatch, in_workers
):
    for name in ("first_place", "second_place"):
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.py").write_text("def draw(n, rng):\n    return rng.random()\n")
        monkeypatch.syspath_prepend(tmp_path / name)
        study = Simulation(__import__(name).draw, {"value": float}, 0.5, replicates=64)
        assert study.run(n_jobs=2, progress=False)["n_replicates"].item() == 64


def test_several_tasks_a_job_are_refused(tmp_path, capsys):
    pytest.importorskip("submitit")
    words = ["hydra/launcher=submitit_slurm", "hydra.launcher.nodes=2", f"out={tmp_path}"]
    assert main(words) == 2
    assert "hydra.launcher.nodes would repeat" in capsys.readouterr().err


STUCK = """
import os, time

class Stuck:
    def fit(self, x, y):
        os.symlink(str(os.getpid()), "job")
        time.sleep(100)

    def predict(self, x):
        return x[:, 0]
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="these signals are POSIX's")
def test_sigterm_cancels_submitted_jobs(tmp_path):
    pytest.importorskip("submitit")
    (tmp_path / "stuck.py").write_text(STUCK)
    words = command("learner=stuck.Stuck", "hydra/launcher=submitit_local", "out=out")
    with subprocess.Popen(words, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as submitter:
        try:
            deadline = time.monotonic() + 90
            while not (tmp_path / "job").is_symlink():
                assert time.monotonic() < deadline
                assert submitter.poll() is None
                time.sleep(0.05)
            job = psutil.Process(int((tmp_path / "job").readlink().name))
        finally:
            submitter.terminate()
        said = submitter.communicate(timeout=20)[1]
    assert submitter.returncode == 128 + signal.SIGTERM
    assert "Traceback" not in said
    assert not job.is_running() or job.status() == psutil.STATUS_ZOMBIE
