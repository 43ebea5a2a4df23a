import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge as SklearnRidge
from support import assert_same_bits, main, run

from simstudy import InputError, Study, judge, load, summarise, verify
from simstudy.learners import KNN, Polynomial, Ridge
from simstudy.protocols import Bootstrap632Plus, KFold

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format_1.nc"
STUDIES = {
    "ridge": Study("linear", Ridge(), ["kfold", "loo", Bootstrap632Plus(10)], 200, 700),
    "nested": Study(
        "sine",
        Polynomial(),
        ["nested", "triple", "kfold"],
        60,
        300,
        tune={"degree": [1, 5], "penalty": [1e-4, 1e-2, 1]},
    ),
    "logistic": Study(
        "two_gaussians",
        "logistic",
        ["stratified_kfold", "holdout"],
        40,
        300,
        metrics=["zero_one", "auc"],
    ),
    "knn": Study(
        "clustered", KNN(), ["grouped_kfold", "kfold"], 33, 150, truth_samples=200, steps="scale"
    ),
    "looped": Study(
        "linear", ExtraTreesRegressor(2), [KFold(2), "holdout"], 20, 9, truth_samples=50
    ),
}


def quietly(study, n_jobs=1, **changes):
    return study.updated(changes).run(n_jobs=n_jobs, progress=False)


@pytest.fixture(scope="module", params=STUDIES)
def pair(request):
    return STUDIES[request.param], quietly(STUDIES[request.param])


@pytest.mark.slow
def test_workers_change_no_bit(pair, in_workers):
    study, alone = pair
    xr.testing.assert_equal(quietly(study, n_jobs=2), alone)


@pytest.mark.slow
def test_a_short_run_is_the_start_of_a_long_one(pair):
    study, whole = pair
    short = study.replicates * 3 // 7
    assert_same_bits(quietly(study, replicates=short), whole.isel(replicate=slice(short)))


@pytest.mark.slow
def test_other_protocols_and_metrics_change_no_bit(pair):
    study, whole = pair
    last, metric = whole.protocol.values[-1], whole.metric.values[0]
    assert_same_bits(
        quietly(study, protocol=last, metric=metric), whole.sel(protocol=[last], metric=[metric])
    )


def test_a_replay_gives_the_stored_numbers(pair):
    study, whole = pair
    for (protocol, metric), columns in study.replay(7).items():
        stored = whole.sel(protocol=protocol, metric=metric, replicate=7)
        assert (columns["estimate"], columns["truth"]) == (stored.estimate, stored.truth)


def test_all_learners_see_the_same_samples_and_splits():
    study = Study(protocols=["kfold", Bootstrap632Plus(5)], replicates=6, truth_samples=20)
    both = quietly(study, factors={"learner": {"batched": Ridge(2), "looped": SklearnRidge(2)}})
    np.testing.assert_allclose(*both.estimate.values, rtol=1e-10)
    x, y, _ = study.sample(5)
    training = (
        run(learner=Ridge(2), protocols="resubstitution", replicates=6).estimate[..., 5].item()
    )
    assert training == pytest.approx(np.mean((SklearnRidge(2).fit(x, y).predict(x) - y) ** 2))


def test_seeds_labels_and_blocks_have_their_own_streams():
    result = run(
        protocols={"a": KFold(), "b": KFold()}, n=2000, replicates=100, factors={"seed": [0, 1]}
    )
    assert result.block_size.values.tolist() == [32, 32]
    assert len(np.unique(result.estimate)) == 400
    assert len(np.unique(result.truth)) == 200


@pytest.mark.slow
def test_precision_stops_each_protocol_by_itself_for_any_workers(in_workers, tmp_path):
    study = Study(
        protocols=["resubstitution", "holdout"],
        replicates=50_000,
        precision=0.01,
        conditioned=False,
    )
    alone = quietly(study)
    assert alone.n_replicates.values.ravel().tolist() == [1024, 8192]
    assert (alone.bias_mcse <= 0.01).all()
    study.updated({"precision": 0.02}).run(tmp_path, 1, report=False)
    xr.testing.assert_equal(study.run(tmp_path, 2, report=False), alone)


def test_the_random_streams_are_pinned():
    protocols = {"own": lambda X, y, fit, rng: rng.random(), "kfold": KFold(3), "holdout": None}
    replayed = Study(protocols=protocols, seed=7).replay(3 * 2048 + 2)
    assert [round(row["estimate"], 9) for row in replayed.values()] == [
        0.245844487,
        0.985723054,
        2.35454921,
    ]
    digests = {
        name: hashlib.sha256(Study(name).sample(5000).X.round(9).tobytes()).hexdigest()[:12]
        for name in ("linear", "sine", "two_gaussians")
    }
    assert digests == {
        "linear": "93cf83936462",
        "sine": "19e568d6364b",
        "two_gaussians": "da68597351db",
    }


@pytest.mark.slow
def test_format_1_opens_whole_and_verifies():
    stored = load(FIXTURE)
    xr.testing.assert_identical(stored, xr.load_dataset(FIXTURE))
    assert stored.attrs["format_version"] == 1
    assert dict(stored.sizes) == {"n": 2, "protocol": 3, "metric": 2, "replicate": 25}
    again, numbers = summarise(stored), stored.drop_vars("direction")
    xr.testing.assert_allclose(again[list(numbers)], numbers)
    # A direction now allows for skewness, so one from 25 replicates may be withdrawn.
    assert ((again.direction == stored.direction) | (again.direction == "not resolved")).all()
    assert [found["statement"] for found in judge(stored)] == ["kfold is optimistic"]
    assert verify(FIXTURE, n_jobs=1).outcome != "different"


@pytest.mark.slow
def test_format_1_can_be_extended(tmp_path):
    (tmp_path / "results.nc").write_bytes(FIXTURE.read_bytes())
    study = Study.from_config(json.loads(load(FIXTURE).attrs["config"]), {"replicates": 30})
    assert_same_bits(study.run(tmp_path, 1, report=False).isel(replicate=slice(25)), load(FIXTURE))


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "figure"), [("evaluation", "roc"), ("advice", "ranking_1")])
def test_format_1_of_evaluate_and_advise_gives_its_report(kind, figure, tmp_path):
    stored = FIXTURE.with_stem(f"format_1_{kind}")
    xr.testing.assert_identical(load(stored), xr.load_dataset(stored))
    (tmp_path / "results.nc").write_bytes(stored.read_bytes())
    assert main(["report", str(tmp_path)]) == 0
    assert (tmp_path / "figures" / f"{figure}.png").exists()
    assert main(["verify", str(tmp_path)]) == main(["replay", str(tmp_path), "replicate=0"]) == 2


@pytest.mark.slow
def test_a_newer_format_is_refused(tmp_path):
    load(FIXTURE).assign_attrs(format_version=2).to_netcdf(tmp_path / "results.nc")
    for attempt in (load, verify, lambda out: run(out=out)):
        with pytest.raises(InputError, match=r"format version 2.*newer simstudy"):
            attempt(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "factor", "outcome"),
    [
        ("truth", 1, "identical"),
        ("truth", 1 + 1e-13, "equal to rounding"),
        ("truth", 1.001, "different"),
        ("mse", 2, "different"),
    ],
)
def test_verify_grades_what_it_finds(name, factor, outcome, tmp_path):
    result = run(replicates=50)
    result[name].values.flat[3] *= factor
    result.to_netcdf(tmp_path / "results.nc")
    assert verify(tmp_path, n_jobs=1).outcome == outcome


@pytest.mark.slow
def test_verify_can_recompute_a_part(tmp_path):
    run(replicates=500, out=tmp_path, factors={"n": [20, 30]})
    found = verify(tmp_path, 10, n_jobs=1)
    assert (found.outcome, found.replicates) == ("identical", 20)


@pytest.mark.slow
def test_verify_imports_named_code_only_on_trust(tmp_path):
    STUDIES["looped"].run(tmp_path, 1, report=False)
    with pytest.raises(InputError, match="trust=true"):
        verify(tmp_path)
    assert verify(tmp_path, trust=True, n_jobs=1).outcome == "identical"


@pytest.mark.slow
@pytest.mark.parametrize(
    "spoil",
    [
        {"learner": {"_target_": "marker.Learner"}},
        {"learner": {"use": "sklearn", "estimator": "marker.Learner"}},
        {"learner": "marker.Learner"},
        {"tune": {"penalty": [{"_target_": "marker.Learner"}]}},
        {"metric": {"own": {"_target_": "simstudy.metrics.Loss", "function": "marker.loss"}}},
    ],
)
def test_no_spelling_imports_code_unasked(spoil, tmp_path, monkeypatch):
    (tmp_path / "marker.py").write_text("open(__file__ + '.imported', 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    result = run(replicates=5)
    config = json.loads(result.attrs["config"]) | spoil
    result.assign_attrs(config=json.dumps(config)).to_netcdf(tmp_path / "results.nc")
    with pytest.raises(InputError, match="trust=true"):
        verify(tmp_path)
    assert not (tmp_path / "marker.py.imported").exists()


def test_the_features_are_numpy_s_normals_from_the_documented_stream():
    purpose = int.from_bytes(hashlib.sha256(b"('sample',)").digest()[:16], "little")
    rng = np.random.default_rng(np.random.SeedSequence(7, spawn_key=(3, purpose)))
    x, y, _ = Study({"use": "linear", "dim": 10, "signal": 0}, n=100_000, seed=7).sample(3)
    assert np.abs(x).max() > 4  # the tails are drawn by another method
    np.testing.assert_array_equal(x, rng.standard_normal((100_000, 10)))
    np.testing.assert_array_equal(y, rng.standard_normal(100_000))
