"""Which test should compare two learners on a user's table?

    python benchmarks/comparisons.py [--scale 1] [--seed 0] [--cells]

One learner is fitted to pairs of features, of which the first four are equally informative and the
others are noise. Pairs that mirror each other are exactly equally good, at every training size.
Prints a Markdown table, and fails unless `evaluate`'s test is the most powerful of those with at
most 6.5% false rejections: over the sizes n together, for every learner, metric and null, and
within two standard errors at each n alone.
"""

import argparse
import itertools
import sys
from collections import defaultdict
from dataclasses import replace

import numpy as np

from simstudy import Study
from simstudy.engine.cell import repeatable
from simstudy.learners import Columns
from simstudy.learners.grid import Grid
from simstudy.study.plan import StudyPlan

LEVEL, TARGET, DEFAULT = 0.05, 0.065, "2 x 10 folds, `guarded_t`"
NULLS = {
    "informative": ((0, 1), (2, 3)),
    "overlapping": ((0, 4), (0, 5)),
    "noise": ((4, 5), (6, 7)),
}
ALTERNATIVES = {"one feature less": ((0, 1), (0, 4)), "two features less": ((2, 3), (6, 7))}
PAIRS = NULLS | ALTERNATIVES
TASKS = {
    "linear": ({}, ["squared"], "ridge"),
    "two_gaussians": ({"prior": 0.4}, ["zero_one", "auc"], "lda"),
}
REPLICATES = {50: 1536, 200: 768, 1000: 256}
"""Trees, which cost the most, get half as many above n = 50."""
SPLITS = {
    "2 x 10 folds": ({"use": "kfold", "repeats": 2}, ["guarded_t", "corrected_t", "paired_t"]),
    "10 folds": ({"use": "kfold"}, ["guarded_t", "corrected_t", "paired_t"]),
    "5 x 2 folds": ({"use": "five_by_two"}, ["f", "t"]),
    "holdout of a third": ({"use": "holdout", "test_fraction": 1 / 3}, [None]),
}


class Remembering:
    """A metric that scores each array of outputs once, however many tests ask."""

    def __init__(self, metric):
        self.metric, self.scored = metric, {}

    def __getattr__(self, name):
        return getattr(self.metric, name)

    def value(self, y, outputs, weight):
        if id(outputs) not in self.scored:  # kept alive, so that its id is not reused
            self.scored[id(outputs)] = outputs, self.metric.value(y, outputs, weight)
        return self.scored[id(outputs)][1]


def rejections(task, learner, n, replicates, seed):
    """For each sample whether a test rejects, by (test, metric, pair)."""
    settings, metrics, _ = TASKS[task]
    stratified = {"stratified": "auc" in metrics}  # as `evaluate` splits classes
    study = Study(
        {"use": task, "dim": 8, "informative": 4} | settings,
        learner,
        {label: protocol | stratified for label, (protocol, _) in SPLITS.items()},
        n,
        metrics=metrics,
        steps=Columns((0, 1)),
        seed=seed,
    )
    cell, rejected = StudyPlan(study).jobs[0].cell, defaultdict(list)
    features = set(itertools.chain(*PAIRS.values()))
    grids = {own: Grid.of(study.learner, {}, {"columns": Columns(own)}) for own in features}
    with repeatable():
        for first, batch in cell.batches(range(replicates), metrics):
            learners = {own: replace(batch, grid=grid, truth=None) for own, grid in grids.items()}
            for label, (_, tests) in SPLITS.items():
                step = cell.chunk_size(label)
                for start in range(0, min(cell.batch_size, replicates - first), step):
                    some = slice(start, start + step)
                    tested = {k: one.run(label, some).outcome.tested for k, one in learners.items()}
                    scoring = {name: Remembering(cell.metrics[name]) for name in metrics}
                    for test, metric, pair in itertools.product(tests, metrics, PAIRS):
                        a, b = (tested[own] for own in PAIRS[pair])
                        protocol = replace(cell.protocols[label], test=test)
                        p_values = protocol.p_value(a.minus(b), scoring[metric], None)
                        name = f"{label}, `{test}`" if test else f"{label}, its default"
                        rejected[name, metric, pair].extend(p_values < LEVEL)
    return {key: np.array(values[:replicates]) for key, values in rejected.items()}


def excess(rejected):
    """How far a rate lies above the target, in standard errors."""
    return (rejected.mean() - TARGET) / np.sqrt(TARGET * (1 - TARGET) / len(rejected))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1, help="of the numbers of samples")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cells", action="store_true", help="also print every cell")
    options = parser.parse_args()
    false, power = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for n, (task, (_, _, linear)) in itertools.product(REPLICATES, TASKS.items()):
        for name, learner in {
            linear: linear,
            "1-NN": {"use": "knn", "k": 1},
            "tree": "tree",
        }.items():
            share = 0.5 if learner == "tree" and n > 50 else 1
            replicates = round(REPLICATES[n] * share * options.scale)
            found = rejections(task, learner, n, replicates, options.seed)
            for (test, metric, pair), rejected in found.items():
                if pair in NULLS:
                    false[test][metric, name, pair].append(rejected)
                else:
                    power[test].append(rejected.mean())
                if options.cells:
                    print(
                        name,
                        n,
                        test,
                        metric,
                        pair,
                        rejected.sum(),
                        replicates,
                        sep="\t",
                        flush=True,
                    )
    print("| Splits and test | Squared error | Error rate | AUC | At any one n | Power |")
    print("|---|--:|--:|--:|--:|--:|")
    valid = []
    for test, cases in false.items():
        worst = defaultdict(float)
        for (metric, *_), by_size in cases.items():
            worst[metric] = max(worst[metric], np.concatenate(by_size).mean())
        cells = list(itertools.chain(*cases.values()))
        rates = " | ".join(f"{rate:.1%}" for rate in (*worst.values(), max(map(np.mean, cells))))
        print(f"| {test} | {rates} | {np.mean(power[test]):.0%} |")
        if max(worst.values()) <= TARGET and max(map(excess, cells)) < 2:
            valid.append(test)
    best = max(valid, key=lambda test: np.mean(power[test]), default=None)
    print(f"\nThe most powerful test with at most {TARGET:.1%} false rejections: {best}")
    return int(best != DEFAULT)


if __name__ == "__main__":
    sys.exit(main())
