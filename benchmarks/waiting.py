"""The jobs that people wait for, each beside its peer on the same cores.

    python benchmarks/waiting.py [JOB ...] [--release PYTHON] [--scale SHARE]

Each side of a job has a process of its own, and warms up on a small table. A command is timed
whole, against the simstudy of the Python given as `--release`. Times are wall-clock medians, and
memory is the peak resident size of simstudy's process, with its table.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

ROUNDS, ENOUGH_SECONDS = 3, 5


class Job(NamedTuple):
    title: str
    peer: str
    target: float  # the peer's time over simstudy's
    shape: tuple[int, int, int] = (600, 10, 2)  # rows, features and classes
    learner: str = ""
    folds: int = 0  # or none, for one fit
    command: str = ""
    compiles: bool = False
    workload: str = ""  # of speed.py


def folds(learner, peer, target, rows, features, k):
    title = f"`evaluate`, {k} folds of `{learner}`, {rows:,} rows of {features:,} features"
    return Job(title, peer, target, (rows, features, 2), learner, k)


def one_fit(learner, rows, classes):
    title = f"one `{learner}` fit and its training error, {rows:,} rows in {classes} classes"
    return Job(title, "scikit-learn", 1, (rows, 20, classes), learner)


COMPARE = "evaluate data=table.csv target=y learner=forest versus=logistic"
FIRST = "a first `evaluate learner=forest versus=logistic` on 600 rows, with its compiling"
JOBS = {
    "forest": folds("forest", "scikit-learn", 11, 20_000, 20, 5),
    "boosting": folds("boosting", "LightGBM", 1.2, 20_000, 20, 5),
    "boosting_long": folds("boosting", "LightGBM", 1, 200_000, 20, 5),
    "first": Job(FIRST, "the release", 2, command=COMPARE, compiles=True),
    "later": Job("the same, later", "the release", 4 / 3, command=COMPARE),
    "study": Job("the default study, with its report", "the release", 4 / 3, command="seed=0"),
    "logistic_100": one_fit("logistic", 5000, 100),
    "logistic_300": one_fit("logistic", 6000, 300),
    "svm_300": one_fit("svm", 3000, 300),
    "logistic_long": folds("logistic", "scikit-learn", 1, 500_000, 20, 10),
    "logistic_wide": folds("logistic", "scikit-learn", 1, 300, 20_000, 10),
    "logistic_study": Job("a replicate of logistic, 10-fold", "the loop", 300, workload="logistic"),
    "lasso_path": Job("a replicate of the lasso's path", "`LassoCV`", 50, workload="lasso_path"),
}


def table(rows, features, classes):
    from sklearn.datasets import make_classification

    informative = min(features - 2, 10 if classes == 2 else 16)
    return make_classification(
        rows, features, n_informative=informative, n_classes=classes, flip_y=0, random_state=0
    )


def ours(job, x, y):
    from simstudy import evaluate

    if job.folds:
        evaluate(x, y, learner=job.learner, protocol={"kfold": {"k": job.folds}})
    else:
        bare = {"metrics": "zero_one", "task": "classification", "checks": False}
        evaluate(x, y, learner=job.learner, protocol="resubstitution", **bare)


def theirs(job, x, y):
    """A forest and boosting have threads of their own, and logistic regression those of BLAS."""
    from lightgbm import LGBMClassifier
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_validate
    from sklearn.svm import SVC

    like_ours = {"max_depth": 3, "num_leaves": 8, "min_child_samples": 1}
    model = {
        "forest": RandomForestClassifier(n_jobs=-1),
        "boosting": LGBMClassifier(**like_ours, n_jobs=-1, verbose=-1),
        "logistic": LogisticRegression(),
        "svm": SVC(),
    }[job.learner]
    return cross_validate(model, x, y, cv=job.folds) if job.folds else model.fit(x, y).score(x, y)


def rounds(measure):
    """The median of what `measure` returns; a slow one is not repeated."""
    start, results = time.perf_counter(), [measure()]
    while len(results) < ROUNDS and time.perf_counter() - start < ENOUGH_SECONDS:
        results.append(measure())
    return median(results)


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def time_here(job, is_ours, scale):
    """Seconds of one side. A study and its loop get one core each."""
    warnings.simplefilter("ignore")
    if job.workload:
        import speed
        from threadpoolctl import threadpool_limits

        study, loop, _ = speed.WORKLOADS[job.workload]
        study = study.updated({"replicates": max(int(scale * study.replicates), 8)})
        speed.time_study(study.updated({"replicates": 8})) if is_ours else speed.time_loop(loop, 0)
        with threadpool_limits(1):
            return rounds(lambda: speed.time_study(study) if is_ours else speed.time_loop(loop))
    side, (rows, features, classes) = ours if is_ours else theirs, job.shape
    side(job, *table(300, 10, min(classes, 3)))
    x, y = table(max(int(scale * rows), 100, 4 * classes), features, classes)
    return rounds(partial(timed, side, job, x, y))


def run(command, **where):
    """The output of a command that must succeed, and its peak megabytes by the system's count."""
    with tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True, **where)
        output, (_, status, usage) = child.stdout.read(), os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            errors.seek(0)
            sys.exit(f"{errors.read()}\n{shlex.join(command)} failed")
    return output, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def time_command(job, python, folder):
    """Seconds and megabytes. Each Python keeps its compiled kernels in `folder`."""
    folder.mkdir(exist_ok=True)
    x, y = table(*job.shape)
    header = ",".join([*(f"x{j}" for j in range(x.shape[1])), "y"])
    np.savetxt(folder / "table.csv", np.c_[x, y], "%.6g", ",", header=header, comments="")
    environment, peaks = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")}, []

    def once():
        with tempfile.TemporaryDirectory() as out:
            command = [python, "-m", "simstudy", *job.command.split(), f"out={out}"]
            peaks.append(run(command, cwd=folder, env=environment)[1])

    compiling = timed(once)
    return (compiling if job.compiles else rounds(partial(timed, once))), peaks[-1]


def time_side(name, is_ours, options, folder):
    job, python = JOBS[name], sys.executable if is_ours else options.release
    if job.command:
        own = folder / ("ours" if is_ours else "release")
        return time_command(job, str(Path(python).absolute()), own) if python else (None, None)
    side = "ours" if is_ours else "peer"
    output, peak = run(
        [sys.executable, __file__, name, f"--side={side}", f"--scale={options.scale}"]
    )
    return float(output.split()[-1]), peak


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of: {', '.join(JOBS)}")
    parser.add_argument("--release", metavar="PYTHON", help="one with an earlier simstudy")
    parser.add_argument("--scale", type=float, default=1, help="of the rows and the replicates")
    parser.add_argument("--side", choices=["ours", "peer"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"no job is called {min(unknown)}; choose from {', '.join(JOBS)}")
    if options.side:
        print(time_here(JOBS[options.jobs[0]], options.side == "ours", options.scale))
        return
    from speed import duration, ratio

    print(f"{os.cpu_count()} cores, at {options.scale:.0%} of the sizes below\n")
    print("| Job | Against | Its time | simstudy | Ratio | Target | Peak memory |")
    print("|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, job in JOBS.items():
            if name in (options.jobs or JOBS):
                peer, _ = time_side(name, False, options, Path(folder))
                own, peak = time_side(name, True, options, Path(folder))
                cells = [job.title, job.peer, duration(peer) if peer else "", duration(own)]
                cells += [f"{ratio(peer / own)}x" if peer else "", f"{ratio(job.target)}x"]
                print("|", " | ".join(cells), f"| {peak:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
