"""Time per replicate on one core, beside the scikit-learn loop that does the same work.

    python benchmarks/speed.py [WORKLOAD ... | comparison | workers | simulation]

simstudy is timed through `Study.run`, from checking the study to writing results.nc and
claims.json. The two sides take turns, and each round gives one ratio.
"""

import os
import sys
import tempfile
import time
from typing import NamedTuple

import in_time
import kernel_methods
import loops
import numpy as np
import trees
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from simstudy import Simulation, Study
from simstudy.distributions import Linear, ProportionalHazards, Sine, TwoGaussians
from simstudy.learners import KNN, LDA, Cox, Logistic, Polynomial, Ridge

ROUNDS = 3
LOOP_SECONDS = 1.5
UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6}


class Workload(NamedTuple):
    study: Study
    loop: object
    target: float | None


GAUSSIANS = TwoGaussians(dim=10)
GRID = {"degree": loops.DEGREES, "penalty": loops.PENALTIES}
SAMPLED = {"truth_samples": loops.TEST_ROWS}
WORKLOADS = {
    "polynomial": Workload(
        Study(Sine(), Polynomial(5, 1e-3), "kfold", 50, 2**18), loops.polynomial, 2000
    ),
    "nested_polynomial": Workload(
        Study(Sine(), Polynomial(), "nested", 100, 2**13, tune=GRID), loops.nested_polynomial, 3000
    ),
    "lda": Workload(Study(GAUSSIANS, LDA(), "loo", 100, 2**16), loops.lda, 2000),
    "logistic": Workload(
        Study(TwoGaussians(dim=20), Logistic(0.5), "kfold", 100, 2**14), loops.logistic, 300
    ),
    "cox": Workload(Study(ProportionalHazards(dim=10), Cox(), "kfold", 200, 2**13), loops.cox, 200),
    "nested_knn": Workload(
        Study(GAUSSIANS, KNN(), "nested", 100, 2**12, tune={"k": loops.NEIGHBOURS}, **SAMPLED),
        loops.nested_knn,
        300,
    ),
    "adapter": Workload(
        Study(GAUSSIANS, DecisionTreeClassifier(), "kfold", 100, 2**8, **SAMPLED), loops.tree, 1.3
    ),
    "forward": Workload(in_time.STUDY, in_time.loop, 500),
    "scaled_ridge": Workload(
        Study(Linear(dim=10), Ridge(), "kfold", 100, 2**14, steps="scale"), loops.scaled_ridge, None
    ),
}
for family in (trees, kernel_methods):
    WORKLOADS |= {name: Workload(*parts) for name, parts in family.WORKLOADS.items()}
DEFAULTS = {"truth_samples": Study().truth_samples, "conditioned": Study().conditioned}


def time_study(study, n_jobs=1):
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        study.run(out, n_jobs, report=False, progress=False)
        return (time.perf_counter() - start) / study.replicates


def time_loop(loop, seconds=LOOP_SECONDS):
    rng, results, start = np.random.default_rng(0), [], time.perf_counter()
    while not results or time.perf_counter() - start < seconds:
        results.append(loop(rng))
    return (time.perf_counter() - start) / len(results)


def duration(seconds):
    unit, size = next(pair for pair in UNITS.items() if seconds >= pair[1] or pair[0] == "µs")
    return f"{seconds / size:.3g} {unit}"


def ratio(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def row(name, theirs, ours, target=None):
    ratios = np.divide(theirs, ours)
    cells = [duration(np.median(theirs)), duration(np.median(ours))]
    spread = f"{ratio(np.median(ratios))}x ({ratio(ratios.min())} to {ratio(ratios.max())})"
    print(
        f"| {name} | {' | '.join(cells)} | {spread} | {f'{target:,}x' if target else ''} |",
        flush=True,
    )


def compare(name, workload):
    time_study(workload.study.updated({"replicates": 8}))  # start-up: imports and compiled code
    time_loop(workload.loop, 0)
    studies = [workload.study]
    if not workload.study.conditioned:  # the defaults do more work than the loop
        studies.append(workload.study.updated(DEFAULTS))
    rounds = [(time_loop(workload.loop), *map(time_study, studies)) for _ in range(ROUNDS)]
    theirs, ours, *with_defaults = zip(*rounds, strict=True)
    row(name, theirs, ours, workload.target)
    for times in with_defaults:
        row(f"{name}, with defaults", theirs, times)
    if name == "nested_knn":  # the loop does not find the true risk of the five tested models
        plain = workload.study.updated({"conditioned": False})
        rounds = [(time_loop(workload.loop), time_study(plain)) for _ in range(ROUNDS)]
        row("nested_knn, conditioned=false", *zip(*rounds, strict=True), workload.target)
    if name == "polynomial":
        rounds = [
            (time_loop(loops.polynomial_in_numpy), time_study(workload.study))
            for _ in range(ROUNDS)
        ]
        row("polynomial, against a NumPy loop", *zip(*rounds, strict=True), 20)
        floor = [
            time_loop(lambda rng: Sine().draw(rng, 4096, 50), 0.2) / 4096 for _ in range(ROUNDS)
        ]
        print(f"| polynomial, drawing the samples alone | | {duration(np.median(floor))} | | |")


def simulation():
    """Functions so quick that the bookkeeping shows: it should add under 50 µs a replicate."""

    def generate(n, rng):
        return rng.normal(size=n)

    def mean(x):
        return {"estimate": x.mean(), "se": x.std(ddof=1) / len(x) ** 0.5}

    def one_value(x, rng):
        return x[rng.integers(len(x))]

    def loop(rng):
        return mean(x := generate(30, rng)), one_value(x, rng)

    study = Simulation(generate, [mean, one_value], 0, 30, 2**16)
    time_study(study.updated({"replicates": 8}))
    theirs, ours = np.transpose([(time_loop(loop), time_study(study)) for _ in range(ROUNDS)])
    overhead = duration(np.median(ours - theirs))
    times = " | ".join(duration(np.median(own)) for own in (theirs, ours))
    print(f"| Simulation, against a plain loop | {times} | {overhead} more | under 50 µs more |")


def workers():
    """A run of about half a minute on one worker, with the workers' start-up included."""
    from joblib.externals.loky import get_reusable_executor

    study, rounds = WORKLOADS["logistic"].study.updated({"replicates": 2**17}), []
    time_study(study.updated({"replicates": 8}))
    for _ in range(3):
        rounds.append((time_study(study, 1), time_study(study, 2)))
        get_reusable_executor(reuse=True).shutdown()
    row("logistic, one worker against two", *zip(*rounds, strict=True), 1.7)


def comparison():
    """Two learners in one study. The target is their time alone, plus a fifth."""
    for first, second in ((LDA(), Logistic()), (Logistic(), KNN())):
        size = 2**7 if second == KNN() else 2**12
        alone = [Study(GAUSSIANS, one, "kfold", 100, size, **SAMPLED) for one in (first, second)]
        both = alone[0].updated({"versus": second})
        time_study(both.updated({"replicates": 8}))
        rounds = [(sum(map(time_study, alone)), time_study(both)) for _ in range(ROUNDS)]
        name = f"{first.label} and {second.label} alone, against their comparison"
        row(name, *zip(*rounds, strict=True), 0.83)


def main(names):
    print(
        f"{os.cpu_count()} cores; medians of {ROUNDS} rounds, with the least and greatest ratio\n"
    )
    print("| Workload | Loop | simstudy | Ratio | Target |\n|---|--:|--:|--:|--:|")
    others = {"comparison": comparison, "workers": workers, "simulation": simulation}
    for name in names or [*WORKLOADS, *others]:
        with threadpool_limits(1):
            others[name]() if name in others else compare(name, WORKLOADS[name])


if __name__ == "__main__":
    main(sys.argv[1:])
