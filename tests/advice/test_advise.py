"""`advise`, against known errors."""

import re
import shlex
from itertools import count, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import main

import simstudy
from simstudy import InputError, advise, learners, protocols
from simstudy.distributions import Clustered, Linear, LogisticLabels, Sine, TwoGaussians

pytestmark = pytest.mark.usefixtures("unrendered")
QUICK = {"replicates": 24, "checks": False}


def rows_of(distribution, n):
    return simstudy.Study(distribution, n=n).sample()


@pytest.mark.slow
def test_a_description_gives_the_binomial_error_of_a_holdout():
    tested = protocols.Holdout(test_fraction=0.25, refit=False)
    advice = advise(
        n=200, features=3, accuracy=0.8, protocols=tested, metrics="zero_one", replicates=256
    )
    assert advice.dataset["mean_truth"][0].item() == pytest.approx(0.2, abs=0.01)
    assert advice.rmse == pytest.approx(np.sqrt(0.2 * 0.8 / 50), rel=0.15)


@pytest.mark.slow
def test_a_large_n_is_scaled_from_a_smaller_one():
    keys = {"protocols": "kfold", "replicates": 256, "precision": 0.001}
    advice = advise(n=200_000, features=2, r2=0.5, **keys)
    assert advice.rmse == pytest.approx(0.5 * np.sqrt(2 / 200_000), rel=0.15)
    assert advice.rows_needed == pytest.approx(2 * 0.5**2 / 0.001**2, rel=0.3)


@pytest.mark.slow
def test_the_error_predicted_for_few_events_is_the_real_one():
    source = LogisticLabels(dim=8, signal=1.2, prior=1 / 6)
    keys = {"protocols": protocols.KFold(k=5, stratified=True), "metrics": ["auc", "brier"]}
    study = simstudy.Study(source, n=150, replicates=512, conditioned=False, **keys)
    real = study.run(n_jobs=1, progress=False)["rmse"].values
    tables = islice((rows for r in count() if (rows := study.sample(r)).y.sum() == 25), 5)
    advice = [advise(rows.X, rows.y, replicates=128, checks=False, **keys) for rows in tables]
    # One table's signal is itself uncertain, and about one in eight is further off.
    typical = np.median([one.dataset["rmse"].values[0] for one in advice], 0)
    assert typical == pytest.approx(real, rel=0.25)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "allows"),
    [(Linear(), []), (Linear(noise_df=3), ["half as much"]), (Clustered(), ["a third more"])],
)
def test_advice_says_when_it_tends_to_understate(source, allows):
    x, y, groups = rows_of(source, 400)
    said = advise(x, y, groups=groups, protocols="holdout", **QUICK).dataset.attrs["assumptions"]
    assert re.findall("allow (.*?) error", said) == allows


@pytest.mark.slow
def test_the_cheapest_of_the_best_is_advised_and_never_a_mistake():
    x, y, _ = rows_of(Linear(dim=1), 300)
    advice = advise(x, y, replicates=128, checks=False)
    ranking = advice.ranking.loc["squared"]
    assert advice.recommended == {"squared": "5_fold"}
    assert ranking.index[-1] == "holdout"
    assert not ranking.loc["holdout", "tied"]
    # Here the training error is as accurate as any, and cheaper.
    assert ranking.loc["resubstitution", "rmse"] < 1.05 * advice.rmse


def test_groups_show_what_ignoring_them_costs():
    x, y, groups = rows_of(Clustered(sites=20, similarity=0.8), 120)
    advice = advise(x, y, groups=groups, learner=learners.KNN(k=1), **QUICK)
    assert advice.protocol.grouped
    leaky = advice.dataset.sel(protocol="ungrouped_10_fold")
    assert leaky["bias"].item() < -4 * leaky["bias_mcse"].item()


@pytest.mark.slow
def test_a_grid_gets_a_protocol_that_tunes():
    x, y, _ = rows_of(Sine(), 60)
    advice = advise(x, y, learner="polynomial", tune={"degree": [1, 3, 5]}, **QUICK)
    assert advice.protocol.label in ("nested", "triple", "tuned_holdout", "tuned", "bbc")


@pytest.mark.slow
def test_a_slow_pipeline_gets_its_columns_and_fewer_protocols():
    x, y, _ = rows_of(Linear(dim=2), 40)
    frame = pd.DataFrame({"dose": np.where(x[:, 0] > 1, np.nan, x[:, 0]), "side": x[:, 1] > 0})
    frame["side"] = frame["side"].map({True: "left", False: "right"})
    sides = OneHotEncoder(categories=[["left", "right"]])
    columns = make_column_transformer((sides, ["side"]), (SimpleImputer(), ["dose"]))
    keys = {"learner": make_pipeline(columns, Ridge()), "checks": False}
    own = advise(frame, y, protocols="holdout", replicates=16, **keys)
    assert (own.dataset["defined"] == 1).all()
    assert own.dataset.attrs["relatives"] == "[]"
    hurried = advise(frame, y, seconds=0.01, **keys)
    assert hurried.dataset.sizes["protocol"] == 3
    assert "default" in hurried.dataset["protocol"]
    said = " ".join(str(hurried).split())
    assert "Left out to save time" in said
    assert "Pipeline was simulated by ridge" in said


@pytest.mark.slow
def test_the_printed_command_reproduces_the_advised_protocol(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    x, y, _ = rows_of(TwoGaussians(dim=2), 100)
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "<y>": y}).to_csv("table.csv", index=False)
    table = ["data=table.csv", "target=<y>", "metric=auc", "learner=lda"]
    assert main(["advise", *table, "replicates=24", "out=advice"]) == 0
    printed = capsys.readouterr().out.split("To follow the advice\n")[1]
    command = shlex.split(printed.strip().splitlines()[0])
    advice = simstudy.load("advice")
    assert advice["stand_in"].values.tolist() == ["fitted", "weaker", "stronger", "subsamples"]
    assert main([*command[1:], "report=false", "out=estimate"]) == 0
    assert simstudy.load("estimate")["estimate"].item() == advice.attrs["observed"]
    page = Path("advice/report.html").read_text(encoding="utf-8")
    assert "<y>" not in page
    Path("advice/report.html").unlink()
    assert main(["report", "advice"]) == 0
    assert Path("advice/report.html").read_text(encoding="utf-8") == page


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "or describe one"),
        ({"n": 50, "features": 2, "auc": 0.8, "events": 50}, "fewer than n"),
        ({"n": 50, "features": 2, "accuracy": 0.8, "events": 5}, "no better than"),
        ({"n": 50, "features": 2, "r2": 0.5, "target": "y"}, "Give data=FILE"),
        ({"n": 20, "features": 200, "r2": 0.9}, "reaches at most"),
        ({"X": np.eye(30), "y": np.arange(30.0), "auc": 0.7}, "Leave out auc"),
        ({"X": np.eye(9), "y": np.arange(9.0)}, "too few"),
        ({"X": np.eye(30), "y": np.arange(30.0), "weights": np.ones(30)}, "cannot use weights"),
        ({"X": np.eye(30), "y": np.arange(30.0), "fit_params.a": 1}, "cannot use fit_params"),
        ({"n": 50, "features": 2, "r2": 0.5, "difference": 0.1}, "Add versus"),
        ({"n": 50, "features": 2, "r2": 0.5, "tune_rule": "one_se"}, "without tune"),
        ({"n": 50, "features": 2, "r2": 0.5, "versus": ["knn", "tree"]}, "one learner at a time"),
    ],
)
def test_bad_input(keys, message):
    with pytest.raises(InputError, match=message):
        advise(**keys)
