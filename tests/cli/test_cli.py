import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import yaml
from support import PART_GROUPS, assert_same_bits, main, options, run, said

from simstudy import Study, load
from simstudy.distributions import FromTable
from simstudy.learners import KNN, Polynomial, Ridge
from simstudy.protocols import KFold

pytestmark = pytest.mark.usefixtures("unrendered")
QUICK = ["replicates=30", "report=false", "n_jobs=1", "truth_samples=50"]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def simulate(line, *more, out="out"):
    assert main([*line.split(), *more, *QUICK, f"out={out}"]) == 0
    return xr.load_dataset(f"{out}/results.nc")


def same_as(result, *parts, **settings):
    xr.testing.assert_equal(result, run(*parts, replicates=30, truth_samples=50, **settings))


@pytest.mark.slow
def test_the_default_study(tmp_path, capsys):
    assert main([]) == 0
    (out,) = (tmp_path / "results" / "runs").iterdir()
    claims = {
        claim["statement"]: claim["verdict"]
        for claim in json.loads((out / "claims.json").read_text())
    }
    assert claims["resubstitution is optimistic"] == claims["holdout is pessimistic"] == "supported"
    assert "holdout is pessimistic" in (out / "report.html").read_text(encoding="utf-8")
    assert "optimistic" in capsys.readouterr().out
    assert f"numpy=={np.__version__}\n" in (out / "requirements.txt").read_text()
    xr.testing.assert_equal(load(out), Study().run(n_jobs=1))


@pytest.mark.slow
def test_a_multirun_equals_the_same_factors():
    result = simulate(
        "distribution=sine -m learner=polynomial learner.penalty=1e-3 n=20,5e1 learner.degree=1,3,9"
    )
    assert dict(result.sizes) == {
        "n": 2,
        "learner.degree": 3,
        "protocol": 4,
        "metric": 1,
        "replicate": 30,
    }
    same_as(
        result,
        "sine",
        Polynomial(penalty=1e-3),
        factors={"n": [20, 50], "learner.degree": [1, 3, 9]},
    )
    alone = simulate(
        "distribution=sine learner=polynomial learner.penalty=1e-3 n=50 learner.degree=9",
        out="alone",
    )
    assert_same_bits(result.sel({"n": 50, "learner.degree": 9}), alone)


@pytest.mark.slow
def test_sweeps_over_parts():
    result = simulate(
        "-m learner=ridge,knn learner.penalty=3 distribution=linear,sine "
        "protocol=kfold,loo metric=squared,absolute protocol.kfold.k=5"
    )
    factors = {"learner": [Ridge(3), KNN()], "distribution": ["linear", "sine"]}
    same_as(result, protocols=[KFold(5), "loo"], metrics=["squared", "absolute"], factors=factors)


@pytest.mark.slow
def test_a_sweep_over_tasks_has_both_losses():
    result = simulate("-m distribution=linear,two_gaussians learner=knn protocol=holdout")
    assert result.n_replicates.squeeze().values.tolist() == [[30, 0], [0, 30]]


@pytest.mark.slow
def test_ranges_give_clean_coordinates():
    result = simulate("-m protocol=holdout protocol.holdout.test_fraction=range(0.1,0.35,0.1)")
    assert result["protocol.holdout.test_fraction"].values.tolist() == [0.1, 0.2, 0.3]


@pytest.mark.slow
def test_tuning_and_steps():
    result = simulate(
        "distribution=two_gaussians +tune.learner=[lda,knn] "
        "step=[scale,screen] step.screen.keep=3 protocol=nested"
    )
    assert set(result.chosen_learner.values.ravel()) == {"lda", "knn"}
    result = simulate(
        "step=screen +tune.step.screen.keep=[1,5] tune.penalty=[0.1,1] protocol=nested",
        out="second",
    )
    assert 5 in result["chosen_step.screen.keep"]


@pytest.mark.slow
def test_scikit_learn_from_the_terminal():
    line = (
        "learner=sklearn learner.estimator=sklearn.linear_model.Ridge "
        "+learner.alpha=2 protocol=holdout"
    )
    np.testing.assert_allclose(
        simulate(line).estimate, run(learner=Ridge(2), protocols="holdout", replicates=30).estimate
    )
    short = simulate(
        "learner=sklearn.linear_model.Ridge learner.alpha=2 protocol=holdout", out="short"
    )
    assert_same_bits(short, load("out"))
    splitter = (
        "protocol=splitter "
        "protocol.splitter.splitter=sklearn.model_selection.KFold protocol.splitter.n_splits=3"
    )
    assert simulate(splitter, out="split").n_fits == 4


@pytest.mark.slow
def test_a_batched_twin_is_mentioned_once(capsys):
    simulate(
        "-m learner=sklearn.neighbors.KNeighborsRegressor learner.n_neighbors=1,2 protocol=holdout"
    )
    assert capsys.readouterr().err.count("simstudy.learners.KNN(k=1)") == 1


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")


@pytest.mark.slow
def test_a_config_dir_of_ones_own(tmp_path, capsys):
    write(
        tmp_path / "my conf é",
        {
            "learner/stiff.yaml": "# A stiff ridge.\ndefaults: [ridge, _self_]\npenalty: 30\n",
            "protocol/two.yaml": (
                "five: {use: kfold, k: 5}\nall:\n  _target_: simstudy.protocols.KFold\n  k: ${n}\n"
            ),
            "experiment/mine.yaml": "learner: stiff\nprotocol: [holdout]\nfactors: {n: [20, 30]}\n",
            "base.yaml": "defaults: [config, {override learner: stiff}, _self_]\nn: 12\n",
        },
    )
    folder = ("--config-dir", "my conf é")
    result = simulate("-m learner=stiff protocol=two protocol.five.k=4 n=10,20", *folder)
    assert result.n_fits.squeeze().values.tolist() == [[5, 11], [5, 21]]
    same_as(
        simulate("experiment=mine n=25", *folder, out="b"),
        learner=Ridge(30),
        protocols="holdout",
        factors={"n": [25]},
    )
    same_as(simulate("--config-name base", *folder, out="c"), learner=Ridge(30), n=12)
    nested = "learner: {use: stiff, intercept: false}\nfactors: {learner: [knn, stiff]}\n"
    write(tmp_path / "my conf é", {"experiment/nested.yaml": nested})
    study = Study.named("nested", config_dir="my conf é")
    assert study.learner == Ridge(30, intercept=False)
    assert simulate("experiment=nested", *folder, out="d").learner.values.tolist() == [
        "knn",
        "stiff",
    ]
    assert main(["list", *folder]) == 0
    assert "A stiff ridge." in capsys.readouterr().out


@pytest.mark.slow
def test_the_stored_study_file_reproduces_the_result():
    result = simulate("-m learner=ridge,knn n=20,30 protocol=[nested] step=scale metric=[r2]")
    xr.testing.assert_equal(simulate("experiment=out/study.yaml", out="again"), result)
    assert main(["verify", "out"]) == 0


def test_a_study_file_as_people_save_it(tmp_path, capsys):
    text = "title: Zoë\nlearner:\n  use: ridge\n  penalty: 1e-3\n"
    (tmp_path / "S.YAML").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (Study.named("S.YAML").title, Study.named("S.YAML").learner) == ("Zoë", Ridge(0.001))
    for content, message in [
        (b"", "key: value"),
        (text.encode("utf-16"), "UTF-8"),
        (b"a:\n\tb: 1", "line 2"),
    ]:
        (tmp_path / "bad.yaml").write_bytes(content)
        assert main(["experiment=bad.yaml"]) == 2
        assert message in capsys.readouterr().err


@pytest.mark.slow
def test_text_that_looks_like_an_interpolation_stays_text():
    title = r"costs ${n}, \${ and $x$"
    run(title=title, replicates=5, out="out")
    assert Study.named("out/study.yaml").title == title
    assert main(["verify", "out", "trust=true"]) == 0


@pytest.mark.slow
def test_replay_prints_the_stored_numbers(capsys):
    result = simulate("-m n=20,30 protocol=kfold")
    assert main(["replay", "out", "replicate=7", "n=30"]) == 0
    assert repr(result.estimate.sel(n=30, replicate=7).item()) in capsys.readouterr().out


@pytest.mark.slow
def test_no_secret_is_stored(tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE", "hunter2-from-the-environment")
    write(
        tmp_path,
        {
            "guarded.py": (
                "def sample(n, rng, source='', api_key=''):\n    return "
                "rng.random((n, 1)), rng.random(n)\n"
            ),
            "study.yaml": (
                "distribution: {_target_: guarded.sample, source: '${oc.env:DATABASE}'}\n"
            ),
        },
    )
    simulate("experiment=study.yaml distribution.api_key=hunter2-typed")
    for path in filter(Path.is_file, (tmp_path / "out").rglob("*")):
        assert b"hunter2" not in path.read_bytes(), path
    assert main(["verify", "out"]) == 2
    assert main(["verify", "out", "trust=true"]) == 0


def test_a_dry_run_writes_nothing(tmp_path, capsys):
    assert main(["-m", "n=20,40", "protocol=[kfold,loo]", "replicates=1000", "--dry-run"]) == 0
    printed = dict(line.split(None, 1) for line in capsys.readouterr().out.splitlines())
    assert (printed["cells"], printed["fits"]) == ("2", f"{1000 * (11 + 21 + 11 + 41):,}")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_refuted_claim_is_a_result(tmp_path):
    simulate("protocol=resubstitution", 'claims=["resubstitution is pessimistic"]')
    assert json.loads((tmp_path / "out" / "claims.json").read_text())[0]["verdict"] == "refuted"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("nn=3", "Did you mean 'n'"),
        ("+nn=3", "Did you mean 'n'"),
        ("-m +nn=3,4", "Did you mean 'n'"),
        ("overwite=true", "Did you mean 'overwrite'"),
        ("+learner.penality=3", "Did you mean 'penalty'"),
        ("-m learner=ridge,knn learner.degree=3", "setting 'degree'"),
        ("-m learner=ridge,knn learner.degree=3,4", "setting 'degree'"),
        ("+tune.degree=[1,2]", "setting 'degree'"),
        ("learner=rigde", "Did you mean 'ridge'"),
        ("protocol=[kfold,kfold]", "listed twice"),
        ("protocol=loo protocol.kfold.k=5", "kfold is not in this run"),
        ("protocol.k=5", "protocol.LABEL"),
        ("protocol.kfold.k=31", "k = 31 folds need at least 31 rows"),
        ("-m n=5,30", "In the cell n=5"),
        ("learner.penalty=-1", "at least 0, not -1"),
        ("learner.penalty=nan", "a number"),
        ("n=2.5", "whole number"),
        ("replicates=0", "at least 1"),
        ("seed=-1", "at least 0"),
        ("n_jobs=many", "number of workers"),
        ("report=maybe", "true or false"),
        ("protocol.holdout.test_fraction=0.01", "nothing to test on"),
        ("protocol.holdout.test_fraction=0.99", "nothing to train on"),
        ("learner=logistic", "is for classification, and the task is regression"),
        ("learner=sklearn.svm.SVC", "is a classifier"),
        ("learner=sklearn.linear_model.Ridge learner.alpha=-1", "'alpha' parameter"),
        ("learner=no.such.Thing", "Cannot import"),
        ("learner=sklearn", "estimator must be"),
        ("learner=polynomial", "takes one feature"),
        ("learner=knn learner.k=25", "exceeds the 24 rows"),
        ("metric=auc", "is for classification"),
        ("distribution=two_gaussians learner=svm metric=brier", "needs a probability"),
        ("distribution=table", "distribution.data=FILE"),
        ("protocol=grouped_kfold", "has no groups"),
        ("tune_metric=absolute", "does nothing without tune"),
        ("-m learner.penalty=1,2 +tune.penalty=[1,2]", "both swept and tuned"),
        ("protocol=random_splits protocol.random_splits.halvings=3", "does nothing"),
        ("protocol.kfold.interval=null protocol.kfold.confidence=0.9", "does nothing"),
        ("claims='mean_regret(kfold)>0'", "needs a grid"),
        ("+tune.penalty=[1,2] claims='chosen_penality(kfold)>0'", "Did you mean 'penalty'"),
        ("n=20,30", "Add -m"),
        ("n=[20,30]", "-m n=A,B"),
        ("protocol=kfold,loo", "protocol=[A,B]"),
        ("noise=0.5", "Did you mean 'distribution.noise'"),
        ("learner=perceptron", "sklearn.ensemble.RandomForestClassifier"),
        ("holdout", "experiment=holdout"),
        ("show learner.penalty=1,2", "tune.penalty=[A,B]"),
        ("-m n=20,20", "twice"),
        ("n=[", "Cannot read"),
        ("n=1e12", "GB of memory"),
        ("replicates=1e12", "Lower replicates"),
        (
            "n=1e5 protocol=bootstrap632 protocol.bootstrap632.resamples=1e6",
            "protocol.bootstrap632",
        ),
        ("experiment=missing.yaml", "Cannot read"),
        ("reprot out", "Did you mean 'report'"),
        ("verify nowhere", "holds no results.nc"),
        ("--config-dir nowhere", "not a folder"),
        ("--frobnicate", "--help"),
        ("hydra/launcher=nothing", "Hydra cannot compose"),
        ("backend.address=tcp://127.0.0.1:1", "without backend=dask"),
    ],
)
def test_bad_input_gets_a_short_error_before_any_work(line, message, tmp_path, capsys):
    assert main(line.split()) == 2
    error = capsys.readouterr().err
    assert message in error
    assert error.count("\n") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", ["--help", "list", "nn=3", "protocol.kfold.k=99", "learner=tree learner.depth=2"]
)
def test_small_jobs_load_nothing_heavy(line):
    script = (
        f"import sys; from simstudy.cli.main import main; main({line.split()!r})\n"
        "sys.exit(sorted({'matplotlib', 'sklearn', 'numba', 'xarray', "
        "'pandas'} & set(sys.modules)) or 0)"
    )
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize("group", [*PART_GROUPS, "backend", "experiment"])
def test_every_option_is_described(group):
    assert options(group)
    assert all(options(group).values())


@pytest.mark.parametrize("group", PART_GROUPS)
def test_yaml_and_python_have_the_same_defaults(group):
    key = group if group in ("distribution", "learner") else f"{group}s"
    compared = 0
    for name in options(group).keys() - {"sklearn", "table"}:
        part = getattr(Study(**{key: name}), key)
        part = part[name] if isinstance(part, Mapping) else part
        if part.name == name:
            compared += 1
            assert part == type(part)()
    assert compared
    if group == "distribution":  # a table has no default data
        listed = yaml.safe_load(said("list", group, "table")[1])
        del listed["_target_"]
        assert FromTable(**listed) == FromTable()
