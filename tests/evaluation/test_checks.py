"""A table's faults are mended unless the user named the choice, and a clean table is left alone."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from support import main

import simstudy
from simstudy import InputError

N = 200
NEAREST = KNeighborsRegressor(2)


def evaluate(*data, **keys):
    with warnings.catch_warnings(action="ignore"):
        return simstudy.evaluate(*data, **({} if len(data) > 1 else {"target": "y"}), **keys)


def findings(result):
    found = json.loads(result.dataset.attrs["checks"])
    return [(one["kind"], *one["columns"], one["applied"]) for one in found]


def said(result):
    return " ".join(repr(result).split())


def plain(seed=0, n=N):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    return frame.assign(y=frame.a + rng.normal(size=n))


def visits(name, prefix=None):
    who = np.random.default_rng(1).permutation(N) // 4
    frame = plain().iloc[who].reset_index(drop=True) + 0.05 * plain(2)
    return frame.assign(**{name: who if prefix is None else [f"{prefix}{i}" for i in who]})


def series():
    walks = np.random.default_rng(3).normal(size=(2, N)).cumsum(1)
    return plain().assign(b=walks[0] + np.arange(N) / 2, y=plain().y + walks[1])


def panel(drift):
    """20 firms in 10 years, each with a level of its own, and a drift that they share."""
    firm, year = np.divmod(np.arange(N), 10)
    level = np.random.default_rng(4).normal(size=(2, 20))[:, firm]
    frame = plain().assign(firm=[f"f{i}" for i in firm], year=2000 + year, b=level[0])
    return frame.assign(y=frame.y / 3 + 2 * level[1] + drift * year**2)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "prefix"), [("patient_id", None), ("who", "p"), ("k", None)])
def test_repeated_subjects_are_kept_together(name, prefix):
    frame = visits(name, prefix)
    result, grouped = (evaluate(frame, learner=NEAREST, **k) for k in ({}, {"groups": name}))
    assert findings(result) == [("identifier", name, True)]
    assert (result.estimate, result.interval) == (grouped.estimate, grouped.interval)
    assert result.predictions.equals(grouped.predictions)
    assert result.cautions == []
    flattering = evaluate(frame, learner=NEAREST, checks=False).estimate
    assert 3 * flattering < result.estimate
    assert said(result).startswith(f"The mean squared error for a new {name} is estimated at")
    assert said(result).count(f"{flattering:.3g}") == said(result).count("checks=false") == 1


@pytest.mark.slow
def test_a_named_protocol_is_carried_out_with_a_warning_and_the_subject_is_no_feature():
    frame = visits("k")
    result = evaluate(frame, learner=NEAREST, protocol="kfold")
    without = evaluate(frame.drop(columns="k"), learner=NEAREST, protocol="kfold", checks=False)
    assert result.estimate == without.estimate
    warning = result.cautions[0]
    assert f"is {evaluate(frame, learner=NEAREST, groups='k').estimate:.3g}" in warning
    assert "groups=[k]" in warning


@pytest.mark.slow
def test_no_name_of_a_patient_is_written(tmp_path, capsys):
    visits("patient_name", "Ada Lovelace ").to_csv(tmp_path / "t.csv", index=False)
    assert (
        main(["evaluate", f"data={tmp_path / 't.csv'}", "target=y", f"out={tmp_path / 'o'}"]) == 0
    )
    printed = capsys.readouterr().out
    assert printed.startswith("The mean squared error for a new patient_name")
    stored = simstudy.load(tmp_path / "o")
    texts = [
        (tmp_path / "o" / name).read_text("utf-8") for name in ("report.html", "predictions.csv")
    ]
    assert not any("Lovelace" in text for text in (printed, str(stored.to_dict()), *texts))


@pytest.mark.slow
def test_dated_rows_are_tested_on_the_future():
    frame = series()
    expected = -cross_val_score(
        NEAREST, frame[["a", "b", "c"]], frame.y, cv=TimeSeriesSplit(),
        scoring="neg_mean_squared_error",
    ).mean()  # fmt: skip
    dated = frame.assign(day=pd.date_range("2024-01-01", periods=N)).sample(frac=1, random_state=0)
    result = evaluate(dated, learner=NEAREST)
    assert findings(result) == [("time", "day", True)]
    assert result.estimate == pytest.approx(expected)
    assert "on later rows" in said(result)
    assert dated.y.iloc[result.predictions["row"]].tolist() == result.predictions.observed.tolist()


@pytest.mark.slow
def test_rows_in_an_order_that_no_column_names():
    frame = series().assign(b=np.random.default_rng(4).normal(size=N).cumsum())
    frame["y"] += np.arange(N) / 5
    result = evaluate(frame)
    assert findings(result) == [("order", True)]
    assert result.estimate == pytest.approx(evaluate(frame, protocol="forward").estimate)
    assert findings(evaluate(frame.sort_values("y"))) == []


@pytest.mark.slow
@pytest.mark.parametrize(("drift", "keys"), [(0, {}), (0.3, {"time": "year"})])
def test_a_panel_gets_one_answer_which_is_the_harder_one(drift, keys):
    result = evaluate(panel(drift), learner="forest")
    expected = evaluate(panel(drift), learner="forest", groups="firm", checks=False, **keys)
    assert (result.estimate, result.interval) == (expected.estimate, expected.interval)
    assert said(result).count("checks=false") == 1


def test_a_running_number_of_subjects_is_found_though_sorting_by_time_scatters_it():
    who, week = np.divmod(np.arange(N), 10)
    own = 3 * np.random.default_rng(7).normal(size=N)[who]
    frame = plain().assign(chick=who + 1, week=week, y=plain().y + own + 10 * week)
    assert list(evaluate(frame, time="week").coefficients.index) == ["(intercept)", "a", "b", "c"]


def test_a_subject_gets_no_coefficient_in_time_either():
    frame = panel(0).assign(firm=np.arange(N) // 10 + 1).rename(columns={"firm": "unit"})
    assert "unit" not in evaluate(frame, time="year").coefficients.index


def test_a_shared_trend_is_no_leak():
    trend = np.arange(N) + np.random.default_rng(5).normal(size=(2, N))
    frame = plain().assign(t=np.arange(N), year=1800 + np.arange(N), b=trend[0], y=trend[1])
    assert findings(evaluate(frame, time="t")) == []


@pytest.mark.slow
@pytest.mark.parametrize("copied", [N // 5, N])
def test_copies_are_kept_together(copied):
    rows = np.r_[:N, :copied]
    result = evaluate(plain().iloc[rows], learner=NEAREST)
    assert f"{copied} rows are copies" in said(result)
    assert result.estimate == evaluate(plain().iloc[rows], learner=NEAREST, groups=rows).estimate


@pytest.mark.slow
@pytest.mark.parametrize("columns", [3, 7, 12, 16])
def test_ties_among_discrete_features_are_no_copies(columns):
    rng = np.random.default_rng(columns)
    party = rng.random(400) < 0.5
    votes = party[:, None] ^ (rng.random((400, columns)) < 0.15)
    assert findings(evaluate(1.0 * votes, party)) == []
    assert findings(evaluate(1.0 * votes.repeat(2, 0), party.repeat(2))) == [("copies", True)]


NUMBER, CLASS, NOISE = plain(), plain().assign(y=plain().y > 0), plain(5)
LEAKS = {
    "restated": (NUMBER, {"z": 3 * NUMBER.y + 0.6 * NOISE.a}),
    "two": (NUMBER, {"z": np.exp(NUMBER.y / 3), "w": NUMBER.y * -2}),
    "ranges": (NUMBER, {"low": 1 * (NUMBER.y < -0.5)}),
    "sum": (NUMBER, {"z": NUMBER.y / 2 + NOISE.a, "w": NUMBER.y / 2 - NOISE.a}),
    "mean": (NUMBER, {"mean": (NUMBER.y + 3 * NOISE.a) / 2 + NOISE.b / 100, "low": 3 * NOISE.a}),
    "logarithm": (
        CLASS,
        {"spent": (SPENT := np.exp(NOISE.a) * CLASS.y), "log": np.log(SPENT + 0.1)},
    ),
    "category": (CLASS, {"z": np.where(CLASS.y, "ward", "home")}),
    "missing": (CLASS, {"z": NOISE.a.where(CLASS.y & (NOISE.b < 1.3))}),
    "zero": (CLASS, {"spent": np.exp(NOISE.a) * (CLASS.y & (NOISE.b < 2))}),
}


@pytest.mark.slow
@pytest.mark.parametrize("leak", LEAKS)
def test_a_column_that_gives_the_target_away_is_left_out_unless_it_is_named(leak):
    frame, extra = LEAKS[leak]
    result = evaluate(frame.assign(**extra), learner="tree")
    assert findings(result) == [("leak", *extra, True)]
    assert result.estimate == evaluate(frame, learner="tree").estimate
    named = evaluate(frame.assign(**extra), learner="tree", features=["a", "b", "c", *extra])
    assert findings(named) == [("leak", *extra, False)]
    assert named.estimate < result.estimate
    assert "out of the features" in named.cautions[0]


@pytest.mark.slow
def test_the_time_of_follow_up_is_no_predictor_of_the_event():
    times = np.random.default_rng(6).exponential(size=(2, N)) * [np.exp(-NUMBER.a), np.ones(N)]
    frame = NUMBER.drop(columns="y").assign(futime=times.min(0), status=1 * (times[0] < times[1]))
    frame["protime"] = 12 + NOISE.a
    result = simstudy.evaluate(frame, target="status", task="classification")
    assert list(result.coefficients.index) == ["(intercept)", "a", "b", "c", "protime"]


def test_the_one_real_predictor_is_kept():
    assert findings(evaluate(NUMBER.assign(y=NUMBER.a + 0.17 * NOISE.a))) == []
    assert findings(evaluate(NUMBER.assign(y=NUMBER.a + 0.2 * NOISE.a > 0))) == []


@pytest.mark.slow
def test_a_comparison_and_advice_follow_the_findings():
    frame = visits("subject").assign(z=lambda rows: 2 * rows.y)
    keys = {"learner": "knn", "versus": "ridge"}
    careful = evaluate(frame, groups="subject", ignore="z", **keys)
    assert evaluate(frame, **keys).comparisons.equals(careful.comparisons)
    effort = {"target": "y", "learner": "ridge", "replicates": 16, "checks": False}
    advice = simstudy.advise(frame, **effort)
    assert advice.ranking.equals(
        simstudy.advise(frame, groups="subject", ignore="z", **effort).ranking
    )
    assert advice.candidates["default"].grouped


@pytest.mark.slow
@pytest.mark.parametrize("load", [load_iris, load_wine, load_diabetes, load_breast_cancer])
def test_a_clean_table_has_no_finding(load):
    frame = load(as_frame=True).frame.rename(columns={"target": "y"})
    assert findings(evaluate(frame)) == []


def test_a_date_without_dependence_is_no_fault():
    assert findings(evaluate(plain().assign(day=pd.date_range("2024-01-01", periods=N)))) == []


def test_the_key_is_true_or_false():
    with pytest.raises(InputError, match="checks"):
        evaluate(plain(), checks="few")
