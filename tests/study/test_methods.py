"""The methods section, display names, and tables for a paper."""

import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from support import main

from simstudy import InputError, Study, report

HOSTILE = r"\input{x} $y$ 50% & <b>_#^~ é λ 数据"
ONE_FIGURE = [{"plot": "measure", "measure": "mse", "name": "mse"}]


def markdown(study):
    with TemporaryDirectory() as folder:
        study.updated({"figures": ONE_FIGURE}).run(folder, n_jobs=1, progress=False)
        return Path(folder, "methods.md").read_text("utf-8")


@pytest.mark.slow
def test_the_data_can_be_rebuilt_from_the_stated_formulas(saved):
    source = {"use": "linear", "dim": 4, "informative": 2, "correlation": 0.5, "signal": 3}
    study = Study(source | {"offset": 1, "noise": 0.5}, protocols="holdout", replicates=2)
    text = markdown(study)
    for stated in (r"p = 4", "q = 2", r"\rho = 0.5", "s = 3", r"\mu = 1", r"\sigma = 0.5"):
        assert f"${stated}$" in text
    assert r"entries of $b$ are $s / \sqrt{q}$" in text
    x, y, _ = study.updated({"n": 40_000}).sample()
    lag = np.abs(np.subtract.outer(range(4), range(4)))
    assert np.allclose(np.cov(x.T), 0.5**lag, atol=0.03)
    assert np.allclose(x.mean(0), 1, atol=0.02)
    assert np.std(y - x @ ([3 / np.sqrt(2)] * 2 + [0, 0])) == pytest.approx(0.5, abs=0.008)


@pytest.mark.slow
def test_sweeps_tuning_steps_and_a_rival_are_described(saved):
    sizes = {"small": {"n": 20, "distribution.dim": 2}, "large": {"n": 24}}
    study = Study(
        protocols={"nested": {"k": 2, "inner": "loo"}, "kfold": {"k": 2}},
        replicates=2,
        steps=["scale"],
        tune={"penalty": [0.1, 1e-5]},
        versus={"use": "ridge", "penalty": 7, "step": {"screen": {"keep": 1}}},
        factors={"size": sizes, "distribution.noise_df": [None, 5]},
        exclude=[{"size": "large", "distribution.noise_df": 5}],
    )
    text = markdown(study)
    for stated in (
        r"$p \in \lbrace 5, 2\rbrace$",
        "small, with `n` = 20 and `distribution.dim` = 2; large, with `n` = 24",
        "Where `noise_df` is 5: The noise is Student's",
        "Where no level sets it, `distribution.dim` is 5",
        "left out where `size` is large and `distribution.noise_df` is 5",
        r"$\lambda \in \lbrace 0.1, 1 \times 10^{-5}\rbrace$",
        "step before the learner is standardisation",
        "The rival is ridge regression",
        r"$\lambda = 7$",
        "step before the rival is feature screening",
        "The choice is made by leave-one-out cross-validation",
        "(Lachenbruch and Mickey, 1968)",
    ):
        assert stated in text


@pytest.mark.slow
def test_swept_learners_and_estimators_are_each_described(saved):
    learners = {"near": {"use": "knn", "k": 3}, "svr": {"use": "sklearn.svm.SVR", "C": 2}}
    text = markdown(
        Study(protocols="holdout", replicates=2, truth_samples=20, factors={"learner": learners})
    )
    assert "Where `learner` is near, the learner is nearest neighbours" in text
    assert re.search(r"`sklearn.svm.SVR`, in version \S+ \(Pedregosa.*`C` = 2", text)
    assert "ridge" not in text


@pytest.mark.slow
def test_a_setting_that_only_some_grids_tune_keeps_its_value_and_none_is_stated(saved):
    forest = RandomForestRegressor(2, max_features=None)
    tune = [{"learner": ["knn"], "step.screen.keep": [1, 2]}, {"learner": [forest]}]
    text = markdown(
        Study("linear", None, "holdout", 12, 1, steps={"screen": {"keep": 3}}, tune=tune)
    )
    assert r"$m \in \lbrace 3, 1, 2\rbrace$" in text
    assert "`max_features` = `null`" in text


@pytest.mark.slow
def test_a_protocol_states_no_default_for_a_symbol_that_its_text_lacks(saved):
    protocols = ["kfold", {"use": "nested", "inner": "kfold"}, "random_splits", "blocked_kfold"]
    text = markdown(Study(protocols=protocols, replicates=2, tune={"penalty": [1, 2]}))
    assert re.findall(r"Here \$[kJg] .*?\$\.", text) == [
        "Here $k = 10$.",
        "Here $k = 5$.",
        "Here $k = 10$.",
        "Here $J = 15$ and $f = 0.2$.",
        "Here $k = 5$.",
    ]
    repeated = markdown(Study(protocols={"kfold": {"repeats": 2}}, replicates=2))
    assert re.search(r"repeated \$R\$ times.* and \$R = 2\$", repeated)


@pytest.mark.slow
@pytest.mark.parametrize("use", ["none", "nested"])
@pytest.mark.parametrize("others", [[], ["holdout"]])
def test_the_symbols_of_an_inner_protocol_are_named(saved, use, others):
    protocol = {"use": use, "inner": {"use": "kfold", "repeats": 2}}
    text = markdown(Study(protocols=[protocol, *others], replicates=2, tune={"penalty": [1, 2]}))
    assert "Here $k = 10$ and $R = 2$ (`repeats`)." in text
    assert "R = 1" not in text


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("paper")
    Study(
        protocols={"kfold": "kfold", HOSTILE: "holdout"},
        replicates=20,
        factors={"learner.penalty": [0.1, 1.0], "size": {HOSTILE: {"n": 20}}},
        names={"learner.penalty": r"penalty $\lambda$", "protocol": {"kfold": r"$k$-fold, \$1"}},
        math=True,
        title=HOSTILE,
        question=HOSTILE,
        figures=ONE_FIGURE,
    ).run(out, n_jobs=1)
    return out


@pytest.mark.slow
def test_the_files_agree_and_users_text_stays_text(folder):
    tex, bib, page = (
        (folder / name).read_text() for name in ("methods.tex", "references.bib", "report.html")
    )
    cited = {key for keys in re.findall(r"\\citep\{(.*?)\}", tex) for key in keys.split(",")}
    assert cited == set(re.findall(r"^@\w+\{(\w+),", bib, re.M)) >= {"stone1974", "hoerl1970"}
    assert r"\input{x}" not in tex + (folder / "tables/summary.tex").read_text()
    assert "<b>" not in page
    assert "Ridge(" not in page
    assert "The learner is ridge regression" in page
    assert re.search("penalty <math.*?><mrow><mi>&#x003BB;</mi></mrow></math>", page)
    assert r"$k$-fold, \$1" in (folder / "tables/summary.md").read_text()
    assert (folder / "tables/summary.csv").read_text().startswith("learner.penalty,protocol,")
    for path in folder.rglob("*.*"):
        if path.suffix in (".tex", ".md", ".html", ".csv", ".svg"):
            assert not re.search("[\ufdd0-\ufdef]", path.read_text()), path


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("latexmk"), reason="needs LaTeX")
def test_the_documented_command_gives_a_pdf(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    command = ["latexmk", "-pdf", "-cd", "-interaction=nonstopmode", str(copy / "methods.tex")]
    subprocess.run(command, check=True, capture_output=True)
    assert "undefined" not in (copy / "methods.log").read_text(errors="replace")


@pytest.mark.slow
def test_a_stored_result_is_reported_again_under_other_names(folder, tmp_path, capsys):
    copy = str(shutil.copytree(folder, tmp_path / "copy"))
    assert main(["report", copy, "names.protocol.kfold=CV, ten folds", "digits=2"]) == 0
    table = (tmp_path / "copy/tables/summary.md").read_text()
    assert re.search(r"CV, ten folds +\| +\d\.\d\d \(0\.\d\d\)", table)
    for bad in ("names.protocol.kfodl=CV", r"names.n=$\input{x}$", "names.n=$5", "digits=-1"):
        assert main(["report", copy, bad]) == 2


@pytest.mark.slow
def test_names_change_no_key_and_mathematics_is_opt_in():
    study = Study(protocols="kfold", replicates=5, factors={"n": [20, 30]})
    named = study.updated({"names.n": "size $n$", "names.protocol.kfold": "$k$"})
    results = named.run(n_jobs=1)
    assert (results["key"] == study.run(n_jobs=1)["key"]).all()
    label = report.plot_measure(results, "mse").xaxis.label
    assert (label.get_text(), label.get_parse_math()) == ("size $n$", False)
    assert r"size \$n\$" in report.table(results, format="latex")
    assert "size $n$" in report.table(results, format="latex", math=True)
    results = named.updated({"math": True}).run(n_jobs=1)
    assert report.plot_measure(results, "mse").xaxis.label.get_parse_math()
    panel = report.plot_errors(results)[0]
    panel.figure.draw_without_rendering()
    tick = panel.get_yticklabels()[0]
    assert (tick.get_text(), tick.get_parse_math()) == ("$k$", True)


@pytest.mark.parametrize("names", [{"sise": "x"}, {"n": ""}, {"protocol.kfold": "loo"}, ["n"]])
def test_bad_names_are_refused(names):
    with pytest.raises(InputError, match="names"):
        Study(names=names)


def test_a_conditioned_bias_of_the_other_sign_is_explained_visibly():
    results = Study(protocols="kfold", replicates=20).run(n_jobs=1)
    for sign, noted in ((1, False), (-1, True)):
        results["bias"] = sign * results["bias_conditioned"]
        lines = report.table(results, format="latex").splitlines()
        visible = " ".join(line for line in lines if not line.startswith("%"))
        assert "not exactly the mean estimate minus the mean truth" in visible
        assert ("has the other sign (kfold: -" in visible) == noted
