"""`advise`, against known errors, and its stand-ins against the tables that they are fitted to."""

import re
import shlex
from itertools import count, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from internals import Reading, StandIn, rows_needed, table_from_arrays, within_correlation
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


def stand_in(x, y, groups=None):
    return StandIn.of(table_from_arrays(x, y, Reading(), groups), np.random.default_rng(0))


def drawn(source, n=20_000):
    return source.draw(np.random.default_rng(1), 1, n)


@pytest.mark.slow
def test_a_stand_in_does_not_take_overfitting_for_signal():
    x, y, _ = rows_of(Linear(dim=50, signal=0), 100)  # least squares would explain half of y
    fitted = stand_in(x, y)
    assert fitted.signal.var() < 0.15 * y.var()
    assert drawn(fitted).y.var() == pytest.approx(y.var(), rel=0.05)


def test_a_stand_in_finds_a_curve_and_its_noise():
    x, y, _ = rows_of(Sine(noise=0.3), 400)
    sample = drawn(stand_in(x, y))
    assert np.std(sample.y - np.sin(2 * np.pi * sample.x[..., 0])) == pytest.approx(0.3, rel=0.12)


def test_strength_changes_the_signal_and_keeps_the_prevalence():
    x, y, _ = rows_of(TwoGaussians(dim=1, separation=1.5, prior=0.2), 600)
    samples = [drawn(stand_in(x, y).scaled(strength)) for strength in (0.5, 1, 2)]
    weak, fitted, strong = (simstudy.metrics.roc_auc(s.y[0], s.x[0, :, 0]) for s in samples)
    assert fitted == pytest.approx(simstudy.metrics.roc_auc(y, x[:, 0]), abs=0.02)
    assert weak + 0.05 < fitted < strong - 0.05
    assert [s.y.mean() for s in samples] == pytest.approx([y.mean()] * 3, abs=0.01)


def test_a_stand_in_keeps_the_dependence_within_groups():
    sample = drawn(stand_in(*rows_of(Clustered(sites=100, similarity=0.5), 500)))
    assert set(np.bincount(sample.groups[0])) == {5}
    assert within_correlation(sample.y[0], sample.groups[0]) == pytest.approx(0.5, abs=0.1)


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


def test_rows_needed_follows_the_simulated_sizes():
    assert rows_needed([100, 400], [0.4, 0.1], 0.2) == 200
    assert rows_needed([100, 400], [0.4, 0.1], 0.05) == 1600
    assert rows_needed([100, 400], [0.4, 0.1], 0.8) == 25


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
    assert advice.protocol.procedure.tuning.nests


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
