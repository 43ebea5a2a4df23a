"""What every part must do. A part is found by its YAML file, so a new one is tested unasked."""

import itertools
import json
import tracemalloc
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import stream

from simstudy import InputError, Study
from simstudy.assessment.batch import Batch
from simstudy.config.build import as_part
from simstudy.config.catalogue import PART_GROUPS, Catalogue
from simstudy.core.describe import describe, fingerprint
from simstudy.data.splits import Splits
from simstudy.distributions import Distribution, Linear
from simstudy.engine.cell import repeatable
from simstudy.learners import Ridge
from simstudy.metrics import Squared
from simstudy.protocols import KFold
from simstudy.study.study import job_at

ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "y"])
NEEDED = {  # by the parts that cannot run on their defaults
    ("distribution", "table"): {"data": ROWS, "target": "y"},
    ("learner", "sklearn"): {"estimator": "sklearn.linear_model.LinearRegression"},
    ("step", "screen"): {"keep": 1},
}
SETTINGS = {
    "distribution": ["linear", "two_gaussians", "sine", "clustered", "spatial_field"],
    "learner": [None, {"use": "forest", "n_estimators": 20}],
    "metric": [None, "auc"],
    "protocol": [{"use": "kfold", "k": 4}],
}


def options(*groups):
    return [(group, name) for group in groups for name in Catalogue().options(group)]


def spec(group, name):
    return {"use": name, **NEEDED.get((group, name), {})}


@cache
def job(group, name, tuned=False):
    """The part, among the first usual others that it accepts."""
    own, refusals = spec(group, name), []
    if group == "protocol" and not as_part(group, own).estimates_loss:
        own = {"use": "nested", "inner": own}
    others = {key: values for key, values in SETTINGS.items() if key != group}
    for values in itertools.product(*others.values()):
        config = dict(zip(others, values, strict=True)) | {group: own}
        config |= {"n": 40, "truth_samples": 200, "tune": {"penalty": [0.1, 30]} if tuned else None}
        try:
            return job_at(Study.from_config(config), {})
        except InputError as error:
            refusals.append(error)
    raise refusals[0]


@pytest.mark.parametrize(("group", "name"), options(*PART_GROUPS))
def test_the_bits_are_the_same_however_the_work_is_cut(group, name):
    own = job(group, name)
    whole = own.cell.compute(own.keys, range(4)).series
    tail = own.cell.compute(own.keys, range(3, 4)).series
    for key, columns in whole.items():
        assert np.isfinite(columns["truth" if name in ("none", "risk_error") else "estimate"]).any()
        for column, values in tail[key].items():
            assert columns[column][3:].tobytes() == values.tobytes(), column


@pytest.mark.parametrize(("group", "name"), options(*PART_GROUPS))
def test_a_part_survives_the_stored_configuration(group, name):
    settings = spec(group, name)
    if "data" in settings:  # a frame made in Python is known by its digest, and is not stored
        assert describe(as_part(group, settings))["_contents_"]
        return
    part = as_part(group, settings)
    rebuilt = as_part(group, json.loads(json.dumps(describe(part))))
    assert fingerprint(rebuilt) == fingerprint(part)
    assert describe(rebuilt) == describe(part)


@pytest.mark.parametrize(("group", "name"), options("learner", "step", "protocol"))
def test_memory_stays_within_the_declared_workload(group, name):
    cell, (label,) = job(group, name).cell, job(group, name).keys
    _, batch = next(cell.batches(range(1), cell.metrics))
    some = slice(0, min(cell.chunk_size(label), 16))
    batch = replace(
        batch, sample=batch.sample.take(some), stream=batch.stream.take(some), truth=None
    )
    with repeatable():
        replace(batch).run(label, some)  # imports and compiles
        tracemalloc.start()
        batch.run(label, some).estimates()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    workspace = max(candidate.workspace(cell.problem) for candidate in cell.candidates)
    declared = (
        some.stop * (cell.numbers(label) + cell.problem.n * cell.problem.features) + workspace
    )
    assert peak < 8 * 12 * declared + 2**18  # the guard allows for several working copies


def spoilt(sample, rows):
    """With other features and targets in these rows (n,)."""
    y = 1 - sample.y if sample.classes else 50 - 3 * sample.y
    x = np.where(rows[:, None], 7 * sample.x + 3, sample.x)
    return replace(sample, x=x, y=np.where(rows, y, sample.y))


@pytest.mark.parametrize(("group", "name"), options("learner", "step"))
@pytest.mark.parametrize("held", [1, 10])
def test_held_out_rows_do_not_reach_a_fit(group, name, held):
    cell = job(group, name).cell
    assert not any(candidate.leaks for candidate in cell.candidates)
    sample = replace(cell.distribution.sample(stream(0, 2), 40, 2), stream=stream(1, 2))
    splits = Splits.holding_out(40, np.tile(np.arange(3 * held).reshape(3, held), (2, 1, 1)))
    output = "score" if sample.classes else "prediction"

    def predictions(sample, splits, points=sample.x):
        return cell.grid.fit(sample, splits).predict(points, None, output)

    before = predictions(sample, splits)
    after = predictions(spoilt(sample, np.arange(40) < held), splits)
    np.testing.assert_allclose(after[:, 0], before[:, 0], rtol=1e-7, atol=1e-7)
    if not cell.candidates[0].looped:  # nor does any other split or replicate in the call
        last = slice(1, 2)
        alone = predictions(
            sample.take(last), splits.take(last).select(slice(2, 3)), sample.x[last]
        )
        np.testing.assert_allclose(alone[0, 0], before[1, 2], rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("name", Catalogue().options("protocol"))
def test_a_split_s_test_rows_do_not_reach_its_model(name):
    protocol = as_part("protocol", name)
    # Those that choose by the test rows, or split by the target, or fit all rows, say so.
    cell = job("protocol", name, tuned=protocol.tunes and protocol.has_fold_spread).cell
    ((label, protocol),) = cell.protocols.items()
    sample = cell.distribution.example(40)

    def tested(sample):
        with repeatable():
            return Batch(cell, cell.grid, sample, stream(), cell.metrics).run(label).outcome.tested

    before = tested(sample)
    splits = before.splits
    rows = np.arange(40) if splits.test is None else splits.test[0, 0]
    held = np.isin(np.arange(40), rows[splits.weight[0, 0] > 0])
    if (splits.counts[0, 0][held] > 0).any():
        assert protocol.splitting.training_error_share > 0 or not protocol.has_fold_spread
        assert not protocol.conditionable
    elif sample.classes or protocol.splitting.steps_see_test_rows:
        assert not protocol.conditionable
    else:
        after = tested(replace(sample, y=spoilt(sample, held).y))
        np.testing.assert_allclose(
            after.outputs["prediction"][0, 0], before.outputs["prediction"][0, 0], atol=1e-8
        )


@pytest.mark.parametrize("name", Catalogue().options("metric"))
def test_a_metric_counts_a_row_as_often_as_its_weight(name):
    metric, rng = as_part("metric", name), np.random.default_rng(1)
    y = rng.normal(size=30) if metric.task == "regression" else rng.integers(2, size=30) * 1.0
    output = rng.random(30) if metric.needs != "prediction" else rng.permutation(y)
    weight = rng.integers(3, size=30)
    value = metric.value(y, output, weight * 1.0)
    repeated = np.repeat(y, weight), np.repeat(output, weight)
    assert value == pytest.approx(metric.value(*repeated, np.ones(weight.sum())))
    if metric.per_row:
        assert value == pytest.approx(metric.losses(*repeated).mean())


def test_a_part_that_defines_a_method_anew_loses_the_trait_that_vouched_for_it():
    class Dependent(Linear):
        def draw(self, rng, replicates, n): ...

    class Median(Squared):
        def value(self, y, output, weight): ...

    class Sorted(KFold):
        def plan(self, sample, stream): ...

    class Peeking(Ridge):
        def fit(self, sample, splits, path): ...

    assert Linear.iid
    assert KFold().conditionable
    assert not any([Distribution.iid, Dependent.iid, Median.per_row, Sorted().conditionable])
    assert Peeking.leaks
