"""Running again in the same folder, and what a failure costs."""

import json
import shutil
import warnings

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import assert_same_bits, run

from simstudy import InputError, RunError, Study, load
from simstudy.protocols import KFold

pytestmark = pytest.mark.usefixtures("unrendered")
BASE = {"protocols": ["holdout", "kfold"], "replicates": 60, "factors": {"n": [20, 30]}}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    run(out=(out := tmp_path_factory.mktemp("base")), **BASE)
    return out


@pytest.fixture
def out(base, tmp_path):
    return shutil.copytree(base, tmp_path / "out")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("asked", "whole", "new"),
    [
        ({}, {}, 0),
        ({"replicates": 100}, None, 4 * 40),
        ({"replicates": 10}, {}, 0),
        ({"against": "average"}, None, 0),
        ({"factors": {"n": [20, 25, 30]}}, None, 2 * 60),
        ({"factors": {"n": [40]}}, {"factors": {"n": [20, 30, 40]}}, 2 * 60),
        ({"protocols": ["loo", "holdout", "kfold"]}, None, 2 * 60),
        ({"protocols": ["loo"]}, {"protocols": ["holdout", "kfold", "loo"]}, 2 * 60),
        ({"metrics": ["squared", "absolute"]}, None, 4 * 60),
        ({"metrics": ["absolute"]}, {"metrics": ["squared", "absolute"]}, 4 * 60),
        ({"claims": ["mse(kfold) < mse(holdout)"], "alpha": 0.05}, None, 0),
    ],
)
def test_only_what_is_new_is_computed(asked, whole, new, out, computed):
    extended = run(out=out, **BASE | asked)
    assert len(computed) == new
    xr.testing.assert_equal(extended, run(**BASE | (asked if whole is None else whole)))
    xr.testing.assert_equal(load(out), extended)


@pytest.mark.slow
def test_stored_replicates_are_never_dropped(tmp_path):
    run(out=tmp_path, protocols="kfold", replicates=10**6, precision=0.1)
    assert run(out=tmp_path, protocols="kfold", replicates=50).n_replicates == 128
    sized = {"protocols": "kfold", "out": tmp_path / "sized"}
    run(factors={"size": {"small": {"replicates": 40}}}, **sized)
    with pytest.raises(InputError, match="more replicates"):
        run(factors={"size": {"small": {"replicates": 20}}}, **sized)


@pytest.mark.slow
def test_a_single_run_grows_into_a_sweep(tmp_path, computed):
    run(out=tmp_path, protocols="kfold", n=20, replicates=10)
    run(out=tmp_path, protocols="kfold", factors={"n": [20, 30]}, replicates=10)
    assert len(computed) == 20


def test_cells_share_the_series_that_they_have_in_common(computed):
    run(protocols=["holdout", "kfold"], factors={"protocol.kfold.k": [2, 5, 10]}, replicates=10)
    assert len(computed) == 40


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed was 0, and is now 1"),
        ({"learner": {"use": "ridge", "penalty": 2}}, "learner.penalty was 1.0, and is now 2.0"),
        ({"learner": "knn"}, "learner was .*Ridge.*KNN"),
        ({"protocols": [KFold(5)]}, "protocol.kfold.k was 10, and is now 5"),
        ({"factors": None}, "n was swept"),
        ({"tune": {"penalty": [1, 2]}}, "tune.penalty was null"),
        ({"steps": "scale"}, "step.scale"),
    ],
)
def test_any_other_change_is_refused_by_name(change, message, out):
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(InputError, match=message):
        run(out=out, **BASE | change)
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before


@pytest.mark.slow
def test_overwrite_keeps_no_stored_number_and_every_file_of_the_users(out):
    (out / "notes.txt").write_text("mine")
    changed = BASE | {"protocols": ["holdout", KFold(5)], "factors": None, "replicates": 10}
    replaced = Study(**changed).run(out, 1, overwrite=True, report=False)
    xr.testing.assert_equal(replaced, run(**changed))
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.slow
def test_no_figure_outlives_its_numbers(tmp_path):
    Study(protocols="kfold", replicates=30, figures=[{"plot": "errors"}]).run(tmp_path, 1)
    (tmp_path / "figures" / "mine.png").touch()
    run(protocols="kfold", replicates=40, out=tmp_path)
    assert [path.name for path in tmp_path.glob("*/*")] == ["mine.png"]
    assert not (tmp_path / "report.html").exists()


def defined(source):
    namespace = {"__name__": "notebook", "np": np}
    exec(source, namespace)
    return namespace["own"]


@pytest.mark.slow
def test_changed_code_is_refused_and_comments_are_not(tmp_path):
    source = (
        "POWER = 2\nWEIGHTS = [1.0]\ndef size(v): return abs(v)\n"
        "def own(y, output): return WEIGHTS[0] * size(y - output) ** POWER"
    )
    settings = {"protocols": "holdout", "replicates": 3, "truth_samples": 20, "out": tmp_path}
    run(metrics=defined(source), **settings)
    run(metrics=defined("# a remark\n\n" + source), **settings)
    edits = {
        "y - output": "output - 2 * y",
        "POWER = 2": "POWER = 4",
        "abs(": "np.sin(",
        "[1.0]": "[3.0]",
    }
    for edit in edits.items():
        with pytest.raises(InputError, match="recomputing gives another estimate of holdout"):
            run(metrics=defined(source.replace(*edit)), **settings)


@pytest.mark.slow
def test_a_changed_data_file_is_refused(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["x", "y"])
    source = {"use": "table", "data": tmp_path / "rows.csv", "target": "y"}
    table.to_csv(source["data"], index=False)
    run(source, replicates=5, out=tmp_path / "out")
    table.assign(y=table.y + (table.index == 3)).to_csv(source["data"], index=False)
    with pytest.raises(InputError, match="the contents of distribution changed"):
        run(source, replicates=9, out=tmp_path / "out")


@pytest.mark.slow
def test_a_mended_protocol_is_recomputed_alone(tmp_path, computed):
    source = "def own(X, y, fit, rng): return 1.0"
    run(protocols=["kfold", defined(source)], replicates=5, out=tmp_path)
    computed.clear()
    study = Study(protocols=["kfold", defined(source.replace("1.0", "2.0"))], replicates=5)
    with pytest.raises(InputError, match=r"recompute=\[own\]"):
        study.run(tmp_path, 1)
    result = study.run(tmp_path, 1, recompute="own", report=False)
    assert {protocol for _, protocol, _, _ in computed} == {"own"}
    assert (result.estimate.sel(protocol="own") == 2).all()


@pytest.mark.slow
def test_two_runs_cannot_share_a_folder(tmp_path):
    def second_run(X, y, fit, rng):
        with pytest.raises(InputError, match="Another run"):
            run(out=tmp_path)
        return 1.0

    assert run(protocols=second_run, replicates=1, out=tmp_path).estimate == 1


class Moody:
    """Raises, returns NaN or warns, by the rows that it is trained on."""

    def __init__(self, limit=2.5):
        self.limit = limit

    def fit(self, x, y):
        if len(y) < 20 and y.max() > self.limit:
            raise ArithmeticError("too high")
        if y.mean() > 0.3:
            warnings.warn("rather high", stacklevel=1)
        self.level = np.nan if len(y) < 20 and y.min() < -3 else y.mean()

    def predict(self, x):
        return np.full(len(x), self.level)


SMALL = {"n": 20, "replicates": 60, "truth_samples": 20}


@pytest.mark.slow
def test_failures_cost_only_their_own_replicates_in_any_order():
    protocols = ["resubstitution", "holdout", "kfold"]
    result = run(learner=Moody(), protocols=protocols, **SMALL)
    backwards = run(learner=Moody(), protocols=protocols[::-1], **SMALL)
    assert_same_bits(
        backwards.sel(protocol=protocols), result, ("estimate", "status", "failure", "warning")
    )
    ys = np.array([Study(n=20).sample(r).y for r in range(60)])
    folds = result.sel(protocol="kfold", metric="squared")
    np.testing.assert_array_equal(folds.status == 1, (ys.max(1) > 2.5) | (ys.min(1) < -3))
    none, some, most = result.n_failed.values.ravel()
    assert 0 == none < some < most == np.isnan(folds.estimate).sum()
    assert result.n_warned.sel(protocol="resubstitution") == (ys.mean(1) > 0.3).sum() > 0
    assert sorted(json.loads(result.attrs["messages"]).values()) == [
        "ArithmeticError: too high",
        "UserWarning: rather high",
        "the model's output is NaN or infinite",
    ]


def test_a_replay_lets_the_exception_through():
    study = Study(learner=Moody(-9), protocols="holdout", **SMALL)
    with pytest.raises(ArithmeticError, match="too high"):
        study.replay(3)


@pytest.mark.slow
def test_a_failed_candidate_never_wins():
    result = run(learner=Moody(), protocols=["kfold", "nested"], tune={"limit": [-9, 99]}, **SMALL)
    ok = result.status == 0
    assert ok.sum() > 60
    assert (result.chosen_limit.where(ok, 99) == 99).all()


@pytest.mark.slow
def test_a_run_stops_at_once_if_every_fit_raises(tmp_path, computed):
    with pytest.raises(RunError, match="all replicates failed: ArithmeticError: too high"):
        run(learner=Moody(-9), protocols="holdout", out=tmp_path, **SMALL | {"replicates": 10**6})
    assert len(computed) < 2000
    assert run(learner=Moody(99), protocols="holdout", out=tmp_path, **SMALL).n_replicates == 60


@pytest.mark.slow
def test_a_sweep_keeps_its_other_cells_when_one_fails(tmp_path, capsys):
    study = Study(
        learner=Moody(), protocols="holdout", factors={"learner.limit": [-9, 99]}, **SMALL
    )
    with pytest.raises(RunError, match=r"learner\.limit=-9 failed"):
        study.run(n_jobs=1, fail_fast=True)
    with pytest.warns(RuntimeWarning, match="1 cells failed"):
        study.run(tmp_path, 1, report=False)
    assert "learner.limit=-9 failed" in capsys.readouterr().err
    result = load(tmp_path)
    assert result.cell_status.values.tolist() == ["failed", "ok"]
    assert result.n_replicates.values.ravel().tolist() == [0, 60]
    assert "too high" in result.cell_error.values[0]


def test_a_protocol_that_raises_is_heard_of_in_python():
    study = Study(
        protocols=["kfold", defined("def own(X, y, fit, rng): return typo")], replicates=5
    )
    with pytest.warns(RuntimeWarning, match=r"NameError.*replay\(0, \{\}, 'own'\)"):
        study.run(n_jobs=1, progress=False)
    with pytest.raises(NameError):
        study.replay(0, {}, "own")


def test_an_interval_the_wrong_way_round_is_refused():
    with pytest.raises((InputError, RunError), match="Swap them"):
        run(protocols=defined("def own(X, y, fit, rng): return 1.0, (2.0, 0.5)"), replicates=5)
