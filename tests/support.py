"""What several test files share."""

import subprocess
import sys
from dataclasses import replace
from importlib.metadata import entry_points

import numpy as np
from internals import (
    Batch,
    Grid,
    Run,
    Sample,
    Splits,
    Stream,
    Validator,
    build_setup,
    classes_or_numbers,
)

from simstudy import Study


def run(*parts, out=None, **settings):
    return Study(*parts, **settings).run(out, n_jobs=1, report=False, progress=False)


def one(x, y, classes=0, groups=None):
    """A batch of one sample."""
    x = np.asarray(x, float).reshape(len(y), -1)
    groups = None if groups is None else np.asarray(groups)[None]
    return Sample(
        x[None], np.asarray(y, float)[None], classes_or_numbers(classes), groups, stream()
    )


def stream(seed=0, replicates=1):
    return Stream(seed, 0, range(replicates))


def fit(learner, sample, splits=None, tune=None, steps=None):
    return Grid.of(learner, tune or {}, steps or {}).fit(sample, splits or Splits.whole(sample))


def apply(protocol, sample, seed=0, **config):
    """A protocol's outcome on given rows, and the validator that it used."""
    setup = build_setup(config | {"protocol": protocol}, sample.problem)
    setup.check()
    batch = Batch(setup, setup.grid, sample, stream(seed, sample.replicates), setup.metrics)
    (protocol,) = setup.protocols.values()
    everything = slice(0, sample.replicates)
    validator = Validator(
        batch.whole, everything, setup.metrics, setup.tune_metric, setup.tune_rule
    )
    with np.errstate(all="ignore"):
        outcome = protocol.procedure.run(validator, batch.stream)
        estimates = Run(batch, *setup.protocols, setup.metrics, validator, outcome).estimates()
    return replace(outcome, estimates=estimates), validator


def index_pairs(splits, r=0):
    """Splits as scikit-learn takes them."""
    rows = np.arange(splits.n)
    weight = splits.weight[min(r, len(splits.weight) - 1)]
    return [
        (
            np.repeat(rows, splits.counts[r, s]),
            (rows if splits.test is None else splits.test[r, s])[weight[s] > 0],
        )
        for s in range(len(splits))
    ]


def replayed(study, replicate=0):
    """The numbers of a study's only protocol and metric."""
    (numbers,) = study.replay(replicate).values()
    return numbers


def assert_near(dataset, name, expected, errors=4, at_most=np.inf, **where):
    """Within so many MCSEs of `expected`; `at_most` bounds the MCSE, so that the test has teeth."""
    value, mcse = (dataset[key].sel(**where).item() for key in (name, f"{name}_mcse"))
    assert mcse <= at_most
    assert abs(value - expected) <= errors * mcse + 1e-12, (name, where, value, mcse, expected)


def assert_same_bits(a, b, names=("estimate", "truth", "truth_se", "status")):
    for name in names:
        assert a[name].shape == b[name].shape
        assert a[name].values.tobytes() == b[name].values.tobytes(), name


(_SCRIPT,) = entry_points(group="console_scripts", name="simstudy")


def main(words):
    """The installed command, in this process. It returns the exit status."""
    return _SCRIPT.load()(words)


def command(*words):
    return [sys.executable, "-m", "simstudy", *map(str, words)]


def terminal(*words, cwd, **options):
    return subprocess.run(
        command(*words), cwd=cwd, capture_output=True, text=True, timeout=200, **options
    )
