"""What every part must do. A part is found by its YAML file, so a new one is tested unasked."""

import itertools
import json
import tracemalloc
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from internals import TASKS, Batch, Splits, as_part, job_at, repeatable
from support import PART_GROUPS, run
from support import options as listed
from support_inside import stream

from simstudy import InputError, Study
from simstudy.distributions import Linear
from simstudy.learners import Ridge

N = 40
ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "y"])
NEEDED = {  # by the parts that cannot run on their defaults, or would take long
    ("distribution", "table"): {"data": ROWS, "target": "y"},
    ("learner", "sklearn"): {"estimator": "sklearn.linear_model.LinearRegression"},
    ("learner", "forest"): {"n_estimators": 20},
    ("learner", "boosting"): {"n_estimators": 10},
    ("protocol", "kfold"): {"k": 4},
    ("protocol", "bates"): {"repeats": 3},
    ("step", "screen"): {"keep": 1},
}
CHOOSE_INSIDE = {"nested", "triple", "tuned", "tuned_holdout"}
WITHOUT_ESTIMATE = {"risk_error", "none"}
TESTS_ON_TRAINING_ROWS = {"resubstitution", "optimism_bootstrap", "cp", "gcv"}


def options(*groups):
    return [(group, name) for group in groups for name in listed(group)]


def spec(group, name):
    return {"use": name, **NEEDED.get((group, name), {})}


@cache
def distributions():
    """Each with its kind of target, the plainest first."""
    names = dict.fromkeys(["linear", "two_gaussians", "sine", *listed("distribution")])
    specs = [spec("distribution", name) for name in names]
    return [(one, as_part("distribution", one).problem(N).target) for one in specs]


def first_study(group, own, task=None, **config):
    """The part, among the first usual others that it accepts."""
    others = {
        "learner": [None, spec("learner", "forest")],
        "metric": [None, "auc"],
        "protocol": [spec("protocol", "kfold")],
        "distribution": [one for one, target in distributions() if task in (None, target.name)],
    } | {group: [own]}
    refusals = []
    for values in itertools.product(*others.values()):
        chosen = dict(zip(others, values, strict=True))
        try:
            study = Study.from_config(chosen | {"n": N, "truth_samples": 200} | config)
            job_at(study, {})
            return study
        except InputError as error:
            refusals.append(error)
    raise refusals[0]


def first_job(*part, **config):
    return job_at(first_study(*part, **config), {})


@cache
def jobs(group, name):
    return [job_at(study, {}) for study in studies(group, name)]


@cache
def studies(group, name):
    """One; or for a learner or a step, one for each kind of target that it serves."""
    own, found = spec(group, name), []
    if group == "protocol" and not as_part(group, own).procedure.estimator.estimates_loss:
        own = {"use": "nested", "inner": own}
    if group == "learner" and name != "sklearn":
        served = [one.name for _, one in distributions() if one.is_among(as_part(group, own).tasks)]
        found = [first_study(group, own, task) for task in dict.fromkeys(served)]
    if group == "step":
        for task in TASKS:
            with suppress(InputError):
                found.append(first_study(group, own, task))
    return found or [first_study(group, own)]


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_a_target_s_default_parts_serve_it(task):
    source, target = next(pair for pair in distributions() if pair[1].name == task)
    metrics = list(dict.fromkeys([*target.metrics, target.proper_score]))
    for learner in {target.study_learner, target.evaluate_learner, target.baseline}:
        study = Study(source, learner, "holdout", metrics=metrics, n=200, replicates=2)
        result = study.updated({"truth_samples": 500}).run(n_jobs=1, progress=False)
        assert np.isfinite(result.estimate.sel(metric=target.proper_score)).all(), learner
    example = target.example(N)
    assert example.shape == (N,)
    assert len(set(example)) > 1
    assert type(target.of(example)) is type(target)


@pytest.mark.slow_but_first
@pytest.mark.parametrize(("group", "name"), options(*PART_GROUPS))
def test_the_bits_are_the_same_however_the_work_is_cut(group, name):
    for own in jobs(group, name):
        whole = own.cell.compute(own.keys, range(4)).series
        tail = own.cell.compute(own.keys, range(3, 4)).series
        assert whole
        for key, columns in whole.items():
            assert np.isfinite(columns["truth" if name in WITHOUT_ESTIMATE else "estimate"]).any()
            for column, values in tail[key].items():
                assert columns[column][3:].tobytes() == values.tobytes(), column


@pytest.mark.slow_but_first
@pytest.mark.parametrize(("group", "name"), options(*PART_GROUPS))
def test_a_part_survives_the_stored_configuration(group, name):
    settings = spec(group, name)
    study = Study.from_config(
        {group: settings if group in ("distribution", "learner") else [settings]}
    )
    if "data" in settings:  # a frame made in Python is known by its digest, and is not stored
        assert study.describe()[group]["_contents_"]
        return
    rebuilt = Study.from_config(json.loads(json.dumps(study.describe())))
    assert rebuilt.describe() == study.describe()
    for usual in studies(group, name):
        stored = json.loads(json.dumps(usual.describe()))
        assert job_at(Study.from_config(stored), {}).keys == job_at(usual, {}).keys


@pytest.mark.slow_but_first
@pytest.mark.parametrize(("group", "name"), options("learner", "step", "protocol"))
def test_memory_stays_within_the_declared_workload(group, name):
    own = jobs(group, name)[0]
    cell, (label,) = own.cell, own.keys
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


def spoilt(sample, rows, features=True, targets=True):
    """With other values in these rows (n,). A target comes from another row, to be valid."""
    low, high = sample.y.min(), sample.y.max()
    y = np.where(rows & targets, np.where(sample.y > (low + high) / 2, low, high), sample.y)
    return replace(sample, x=np.where(rows[:, None] & features, 7 * sample.x + 3, sample.x), y=y)


def same(a, b):
    assert np.isfinite(a).all()
    return np.allclose(a, b, rtol=1e-7, atol=1e-7)


def fits_ignore_held_out_rows(cell, held):
    sample = replace(cell.distribution.sample(stream(0, 2), N, 2), stream=stream(1, 2))
    splits = Splits.holding_out(N, np.tile(np.arange(3 * held).reshape(3, held), (2, 1, 1)))
    (metric,) = cell.metrics.values()
    output = "score" if sample.classes else metric.needs

    def predictions(sample, splits, points=sample.x):
        with repeatable():
            return cell.grid.fit(sample, splits).predict(points, None, output)

    before = predictions(sample, splits)
    if not cell.candidates[0].looped:  # no other split or replicate in the call matters
        last = slice(1, 2)
        alone = splits.take(last).select(slice(2, 3))
        assert same(predictions(sample.take(last), alone, sample.x[last])[0, 0], before[1, 2])
    return same(before[:, 0], predictions(spoilt(sample, np.arange(N) < held), splits)[:, 0])


@pytest.mark.parametrize(("group", "name"), options("learner", "step"))
@pytest.mark.parametrize("held", [1, 10])
def test_held_out_rows_do_not_reach_a_fit(group, name, held):
    for own in jobs(group, name):
        assert fits_ignore_held_out_rows(own.cell, held), own.cell.problem.target


def splits_ignore_their_test_rows(cell):
    """Whether the first split's predictions stay as they are when its test rows change."""
    (label,), sample = cell.protocols, cell.distribution.example(N)

    def first_split(sample):
        with repeatable():
            run = Batch(cell, cell.grid, sample, stream(), cell.metrics).run(label)
        tested = run.outcome.tested
        splits, (output,) = tested.splits, tested.outputs.values()
        scored = splits.weight[0, 0] > 0
        rows = np.arange(N) if splits.test is None else splits.test[0, 0]
        return rows[scored], output[0, 0, 0][scored]

    rows, before = first_split(sample)
    moved, after = first_split(spoilt(sample, np.isin(np.arange(N), rows), features=False))
    if np.array_equal(moved, rows):
        return same(before, after)
    # These splits follow the target, so change the features, of all test rows but one.
    assert len(rows) > 1
    moved, after = first_split(spoilt(sample, np.isin(np.arange(N), rows[1:]), targets=False))
    assert np.array_equal(moved, rows)
    return same(before[0], after[0])


PENALTIES = {"penalty": np.geomspace(0.1, 1000, 30).tolist()}


@pytest.mark.parametrize("name", sorted(set(listed("protocol")) - WITHOUT_ESTIMATE))
def test_a_split_s_test_rows_do_not_reach_its_model(name):
    own = spec("protocol", name)
    if name in ("aic", "bic"):  # they only choose, inside the training rows
        own = {"use": "nested", "inner": own}
    if name == "oob":  # whose members share one fit; see protocols/test_one_se_and_oob.py
        return
    # bbc keeps the winner's own predictions, and corrects their score.
    nests = as_part("protocol", own).procedure.tuning.nests and name != "bbc"
    study = first_study("protocol", own, tune=PENALTIES if nests or name in CHOOSE_INSIDE else None)
    leaks = not splits_ignore_their_test_rows(job_at(study, {}).cell)
    assert leaks == (name in TESTS_ON_TRAINING_ROWS)
    if leaks:
        assert not study.updated({"replicates": 2}).run(n_jobs=1).conditionable.any()


def test_the_search_for_leaks_finds_those_that_are_known():
    outside = first_job("step", {"use": "scale", "inside": False}).cell
    assert not fits_ignore_held_out_rows(outside, 1)
    assert not splits_ignore_their_test_rows(first_job("protocol", "resubstitution").cell)
    assert not splits_ignore_their_test_rows(first_job("protocol", "holdout", tune=PENALTIES).cell)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("name", sorted(set(listed("metric")) - WITHOUT_ESTIMATE))
def test_a_row_s_weight_acts_as_so_many_copies(name):
    weight, served = np.random.default_rng(1).integers(3, size=N), 0
    for task in TASKS:
        try:
            cell = first_job("metric", spec("metric", name), task, learner=None).cell
        except InputError:
            continue
        sample, (metric,), served = cell.distribution.example(N), cell.metrics.values(), served + 1
        models = cell.grid.fit(sample, Splits.whole(sample))
        y, output = sample.y[0], models.predict(sample.x, None, metric.needs)[0, 0, 0]
        value = metric.value(y, output, weight * 1.0)
        repeated = np.repeat(y, weight), np.repeat(output, weight, 0)
        # To Efron's method the copies of a row are tied events, and one heavier row is not.
        tolerance = 0.05 if (name, task) == ("calibration_slope", "survival") else 1e-6
        expected = metric.value(*repeated, np.ones(weight.sum()))
        assert value == pytest.approx(expected, rel=tolerance), task
        if metric.per_row:
            assert value == pytest.approx(metric.losses(*repeated).mean()), task
    assert served


def test_a_user_s_subclass_does_not_inherit_the_traits_that_the_conditioned_bias_needs():
    class MaybeDependent(Linear): ...

    class MaybePeeking(Ridge): ...

    def conditioned(distribution, learner):
        result = run(distribution, learner, "kfold", n=20, replicates=4)
        return "bias_conditioned" in result and np.isfinite(result.bias_conditioned).all()

    assert conditioned(Linear(), Ridge())
    assert not conditioned(MaybeDependent(), Ridge())
    assert not conditioned(Linear(), MaybePeeking())
