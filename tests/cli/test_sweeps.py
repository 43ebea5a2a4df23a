"""What a Hydra user writes means what it means in Hydra, or is refused by name."""

import itertools
import json
import shlex
import sys

import pytest
import yaml
from support import main, said

import simstudy
from simstudy import Study

pytestmark = pytest.mark.usefixtures("unrendered")


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    return write


@pytest.fixture
def study(capsys, write):
    """The study of a command line, by way of the file that it would store."""

    def study(line):
        assert main([*shlex.split(line), "--cfg", "job"]) == 0, capsys.readouterr().err
        write("printed.yaml", capsys.readouterr().out)
        return Study.named("printed.yaml")

    return study


def places(study):
    levels = study.levels()
    return [dict(zip(levels, own, strict=True)) for own in itertools.product(*levels.values())]


def dims(study):
    return [study.sample(cell=cell).X.shape[1] for cell in places(study)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "text", ["${n}", "${..n}", "${oc.select:n}", "${truth_samples}", "${oc.select:m,${n}}"]
)
def test_an_interpolation_resolves_in_each_cell(text, study, write):
    keys = f"distribution: {{use: linear, dim: '{text}'}}\ntruth_samples: ${{n}}\n"
    write("swept.yaml", keys + "factors: {n: [20, 40]}")
    write("plain.yaml", keys)
    for found in (
        study("experiment=swept.yaml"),
        study("-m experiment=plain.yaml n=20,40"),
        study(f"-m n=20,40 'distribution.dim=\"{text}\"' 'truth_samples=${{n}}'"),
        Study.named("swept.yaml"),
        Study.named("plain.yaml", factors={"n": [20, 40]}),
    ):
        assert dims(found) == [20, 40]
    assert dims(study("experiment=swept.yaml n=[25,50]")) == [25, 50]
    assert dims(study("experiment=swept.yaml distribution.dim=3")) == [3, 3]


@pytest.mark.slow
def test_a_level_may_follow_another_factor(study, write):
    write("lab/learner/near.yaml", "use: knn\nk: ${distribution.dim}")
    write("lab/experiment/e.yaml", "factors: {learner: [near, ridge], distribution.dim: [2, 3]}")
    cells = [({"use": "knn", "k": 2}, 2), ({"use": "knn", "k": 3}, 3), ("ridge", 2), ("ridge", 3)]
    expected = [Study({"use": "linear", "dim": dim}, learner).replay(0) for learner, dim in cells]
    for found in (
        study("-m -cd lab learner=near,ridge distribution.dim=2,3"),
        study("-m learner=knn,ridge distribution.dim=2,3 'learner.k=${distribution.dim}'"),
        study("-cd lab experiment=e"),
        Study.named("e", config_dir="lab"),
    ):
        assert [found.replay(0, cell) for cell in places(found)] == expected


@pytest.mark.parametrize("levels", ["[loo,holdout,wide]", "[loo,[holdout,wide]]"])
def test_protocols_as_a_factor_beside_a_folder_of_ones_own(levels, study, write):
    write("lab/protocol/wide.yaml", "use: kfold\nk: ${seed}")
    found = study(f"-m -cd lab factors.protocol={levels} seed=3 n=20,30 distribution.dim=${{n}}")
    assert list(found.protocols) == ["loo", "holdout", "wide"]
    assert (found.protocols["wide"].k, dims(found)) == (3, [20, 30])


def test_bundles_defaults_and_candidates_can_be_followed(study, write):
    write(
        "e.yaml",
        "learner: knn\ntune: {k: [1, '${distribution.dim}']}\nprotocol: {kfold: {k: '${seed}'}}\n"
        "distribution: {use: linear, dim: '${protocol.kfold.k}'}\n"
        "factors: {size: {a: {seed: 3}, b: {seed: 4, distribution.dim: 2}}, n: [20, 30]}",
    )
    found = study("experiment=e.yaml")
    assert dims(found) == [3, 3, 2, 2]
    result = found.updated({"replicates": 1, "truth_samples": 20}).run(n_jobs=1)
    assert [cell["settings"][1]["k"] for cell in json.loads(result.attrs["candidates"])] == [
        3,
        3,
        2,
        2,
    ]
    assert result.n_fits.values.ravel().tolist() == [2 * k + 1 for k in (3, 3, 4, 4)]
    assert study("'learner.penalty=${distribution.dim}'").learner.penalty == 5


@pytest.mark.slow
def test_a_result_with_followers_verifies_and_extends():
    line = "-m protocol=holdout replicates=4 report=false n_jobs=1 out=out distribution.dim=${n}"
    for levels in ("n=range(10,11)", "n=20,30"):
        assert main([*line.split(), levels]) == 0
    alone = Study({"use": "linear", "dim": 10}, None, "holdout", 10, 4).run(n_jobs=1)
    assert simstudy.load("out").estimate.sel(n=10).values.tolist() == alone.estimate.values.tolist()
    assert simstudy.verify("out").outcome == "identical"


@pytest.mark.slow
def test_cases_that_were_never_resolved_are_not_guessed(capsys):
    line = ["-m", "protocol=holdout", "replicates=4", "report=false", "n_jobs=1", "out=out"]
    line += ["distribution.dim='${oc.decode:${n}${seed}}'", "learner=constant"]
    assert main([*line, "n=5,6", "seed=1,2"]) == 0
    assert dims(Study.named("out/study.yaml")) == [51, 52, 61, 62]
    assert simstudy.verify("out").outcome == "identical"
    assert main([*line, "n=7,8", "seed=3,4"]) == 2
    assert "list every level" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("word", "levels"),
    [
        ("learner.penalty=range(0.1,0.4,0.1)", [0.1, 0.2, 0.3]),
        ("learner.penalty=range(0.9,0.6,-0.1)", [0.9, 0.8, 0.7]),
        ("n=sort(range(20,55,10),reverse=true)", [50, 40, 30, 20]),
        ("n=sort(range(50,15,-10))", [20, 30, 40, 50]),
        ("n=range(start=20,stop=41,step=20)", [20, 40]),
        ("seed=range(3)", [0, 1, 2]),
        ("learner=glob(l*,exclude=[lasso,lda])", ["logistic"]),
    ],
)
def test_the_levels_of_a_sweep(word, levels, study):
    assert list(study(f"-m '{word}'").levels().values()) == [levels]


HYDRA_EXPERIMENT = """\
# @package _global_
defaults:
  - override /learner: knn
  - override /hydra/launcher: joblib
learner: {k: 3}
protocol: [holdout]
hydra:
  launcher: {n_jobs: 2, prefer: processes}
  sweeper:
    params:
      n: 20,40
      seed: range(2)
"""


@pytest.mark.slow
@pytest.mark.parametrize("line", ["-cd lab experiment=e", "-m experiment=lab/experiment/e.yaml"])
def test_an_experiment_with_a_hydra_block(line, study, write):
    write("lab/experiment/e.yaml", HYDRA_EXPERIMENT)
    found = study(line)
    assert found.levels() == {"n": [20, 40], "seed": [0, 1]}
    assert (found.learner.k, list(found.protocols)) == (3, ["holdout"])
    assert study(f"{line} seed=5").levels() == {"n": [20, 40]}
    slurm = HYDRA_EXPERIMENT.replace("joblib", "submitit_slurm").replace(
        "prefer: processes", "nodes: 2"
    )
    write("lab/experiment/e.yaml", slurm)
    assert "hydra.launcher.nodes would repeat" in said(*shlex.split(line), "--cfg", "job")[1]
    study(f"{line} hydra.launcher.nodes=1")


@pytest.mark.slow
def test_a_primary_file_with_experiments(study, write):
    write(
        "lab/main.yaml",
        "defaults: [{learner: ridge}, _self_, {experiment: null}]\nseed: 7\nlearner: {penalty: 4}\n"
        "distribution: {_target_: simstudy.distributions.Sine, _convert_: all}",
    )
    write("lab/experiment/small.yaml", "# @package _global_\nn: 12")
    assert (study("-cd lab -cn main").seed, study("-cd lab -cn main").n) == (7, 30)
    found = study("-cd lab -cn main experiment=small learner=polynomial")
    assert (found.seed, found.n, found.learner.penalty, found.learner.degree) == (7, 12, 4, 3)
    found = study("-cd lab -cn main experiment=kfold")
    assert (found.seed, found.title) == (7, Study.named("kfold").title)
    assert study("experiment=null").title == ""
    write("lab/open.yaml", "defaults: [{learner: '???'}]\nn: ???")
    assert study("-m -cd lab -cn open learner=knn n=20,30").learner.label == "knn"


def test_a_long_argument(study):
    assert study(f"title={'x' * 300}").title == "x" * 300


@pytest.mark.parametrize(
    "label", [r"$\alpha$-fold", "it's", 'say "k"', "a'b\"c", "for", "1", "a, b"]
)
def test_any_text_is_a_label(label, write):
    write(
        "e.yaml", yaml.safe_dump({"protocol": {label: "kfold"}, "metric": {label: "r2", "m": "r2"}})
    )
    assert Study.named("e.yaml", replicates=1).run(n_jobs=1).protocol.values.tolist() == [label]


def test_an_override_drops_only_what_it_outdates(study, write):
    write("e.yaml", "factors: {n: [20, 30]}\nexclude: {n: 20}")
    assert study("experiment=e.yaml seed=1").exclude == [{"n": [20]}]
    assert study("experiment=e.yaml n=[30,40]").exclude == []


ALIASES = "a0: &a0 [x, x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]\n" for i in range(10)
)
DOUBLING = "claims: [x" + "".join(f", '{f'${{claims.{i}}}' * 9}'" for i in range(15)) + "]"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        ("-m n=range(1,100000000)", "", "20,000 values"),
        ("-m n=range(0,inf,1)", "", "finite"),
        ("-m n=range(10,50,0)", "", "step other than 0"),
        ("-m n=range(2,20000) seed=range(20000)", "", "limit is 20,000"),
        ("tune.penalty=range(1e9)", "", "20,000 values"),
        ("tune.penalty=[range(3)]", "", "inside a list"),
        ("-m seed=1,100000000000000000000000", "", "2^63"),
        ("-m n=20,30 title=${n}", "", "follows a swept key"),
        ("n=${seed} seed=${n}", "", "circle"),
        ("n=${sede}", "", "'sede' not found"),
        ("learner@other=knn", "", "with @"),
        ("hydra/sweeper=optuna", "", "not supported"),
        ("figures=3", "", "figures must be a list"),
        ("distribution.noise=1e200", "", "noise must be"),
        ("distribution=two_gaussians distribution.dim=1e12", "", "dim must be at most"),
        ("distribution=mixture distribution.clusters=1e8", "", "at most 1,000"),
        (
            "protocol=sklearn.model_selection.ShuffleSplit protocol.ShuffleSplit.n_splits=1000000",
            "",
            "100,000 splits",
        ),
        ("out=" + "x" * 300, "", "too long"),
        ("n=" + "[" * 500, "", "nests deeper"),
        ("n=" + "9" * 400, "", "n must be"),
        ("advise n=50 features=2 r2=0.5 precision=1e-300", "", "precision"),
        ("", ALIASES, "aliases"),
        ("", DOUBLING, "grows past"),
        ("", "n: ???", "n needs a value"),
        ("", "factors: {.: {a: {n: 20}}}", "cannot be called"),
        ("seed=1", "factors: {n: [20, 30]}\nexclude: [{n: 25}]", "level of n in exclude"),
        ("n=[20]", "factors: {n: [20, 30]}\nexclude: [{n: 25}]", "level of n in exclude"),
        ("protocol=loo", "claims: [kfodl is optimistic]", "kfodl"),
        ("", "protocol: {1: kfold, '1': loo}", "twice"),
        ("", "protocol: {1: kfold, 01: loo}", "twice"),
        ("", "factors: {size: {1: {n: 20}, 1.0: {n: 30}}}", "twice"),
        ("", "factors: {size: {1e3: {n: 20}, 1000: {n: 30}}}", "twice"),
        ("", "factors: {size: {yes: {n: 20}, on: {n: 30}}}", "twice"),
        ("", 'protocol: {"a\\0b": kfold}', "NUL"),
        ("", "defaults: [{experiment: null}]", "Drop experiment"),
        ("", "protocol: kfold\nprotocols: loo", "twice"),
        ("", "factors: {protocol: {a: {protocol: kfold, n: 20}}}", "another name"),
        ("", "defaults: [{learner: knn}]", "override /learner"),
        ("", "defaults: [e]", "circle"),
        ("", "hydra: {run: {dir: x}}", "out=DIR"),
        ("", "learner: {use: ridge, _recursive_: false}", "_recursive_"),
    ],
    ids=lambda text: text[:30],
)
def test_a_refusal_names_the_cause(line, text, message, write, capsys):
    write("e.yaml", text)
    assert main([*line.split(), *(["experiment=e.yaml"] if text else [])]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "keys",
    [
        {"factors": {"n": range(2, 10**30)}},
        {"tune": {"penalty": range(10**12)}},
        {"tune": {"penalty": range(10**4), "intercept": [True, False]}},
        {"protocols": {1: "kfold", "1": "loo"}},
    ],
)
def test_python_is_refused_alike(keys):
    with pytest.raises(simstudy.InputError):
        Study(**keys)
