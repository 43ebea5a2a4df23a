"""time= and coordinates=: reading them, evaluating by them, and windows of a table."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from support import main, run
from support_tables import read

import simstudy
from simstudy import InputError
from simstudy.distributions import FromTable

DAYS = pd.date_range("2023-12-20", periods=60)


def daily(**columns):
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    y = x + np.arange(60) / 10 + rng.normal(size=60)
    return pd.DataFrame({"day": DAYS, "x": x, "y": y} | columns)


def panel(sizes):
    rng = np.random.default_rng(1)
    rows = [(t, f"firm{g}") for t, size in enumerate(sizes) for g in rng.permutation(9)[:size]]
    frame = pd.DataFrame(rows, columns=["t", "firm"])
    return frame.assign(x=rng.normal(size=len(rows)), y=rng.normal(size=len(rows)))


def times_of(cells, **options):
    frame = pd.DataFrame({"day": cells, "x": np.sqrt(np.arange(len(cells)))})
    return read(frame.assign(y=frame.x**3), target="y", time="day", **options)


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%y", "%A, %B %d, %Y",
     "%d%b%Y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p"],
)  # fmt: skip
def test_dates_are_read_as_pandas_wrote_them(form):
    table = times_of(DAYS.strftime(form)[::-1])
    assert f"Times: 60, from day ({DAYS[0]:{form}} to {DAYS[-1]:{form}}" in table.summary
    assert table.rows.tolist() == list(range(59, -1, -1))


@pytest.mark.parametrize(
    "cells",
    [
        pd.date_range("2024-10-27", periods=8, freq="30min", tz="Europe/Berlin"),
        pd.period_range("2019Q3", periods=8, freq="Q"),
        pd.period_range("2019-08", periods=8, freq="M"),
        pd.to_timedelta(np.arange(-3, 5) * 7, "h"),
        ["12:10 AM", "1:00 AM", "11:59 AM", "12:00 PM", "1:00 PM"],
        ["9", "10", "10.5", "100"],
    ],
)
def test_other_kinds_of_time_keep_their_order(cells):
    table = times_of(cells)
    assert table.rows.tolist() == list(range(len(cells)))
    assert f"Times: {len(cells)}," in table.summary


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "01/02/2024", "01/03/2024"], 'row 1, .* two ways.*"%d/%m/%Y"'),
        (["2024-01-01", "2024-02-30", "2024-03-01"], "'2024-02-30' in row 1"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "in row 2"),
        (["2024-01-01", "2024-01-02", None], "no value in row 2"),
        (["1", "2", "soon", "4"], "'soon' in row 2"),
        ([1.0, np.inf, 3.0], "row 1"),
        (["31012024", "01022024", "02022024"], "ends with its year"),
        (["12/31/67", "12/31/68", "12/31/69"], "century"),
        (["Jan-24", "Feb-24", "Jan-25"], "two ways"),
        ([5, 5, 5], "one value"),
    ],
)
def test_a_bad_time_is_refused_by_its_row(cells, message):
    with pytest.raises(InputError, match=message):
        times_of(cells)


def test_a_format_settles_the_doubt():
    cells = ["01/02/2024", "02/01/2024", "03/01/2024"]
    assert times_of(cells, date_format="%d/%m/%Y").rows.tolist() == [1, 2, 0]
    assert times_of(cells, date_format="%m/%d/%Y").rows.tolist() == [0, 1, 2]
    clocked = ["01/02/2024 1:00:30 PM", "01/02/2024 11:00", "02/01/2024 23:00"]
    assert times_of(clocked, date_format="%d/%m/%Y").rows.tolist() == [2, 1, 0]


def test_the_default_is_time_series_split_in_any_row_order():
    frame = daily()
    expected = -cross_val_score(
        LinearRegression(), frame[["x"]], frame.y, cv=TimeSeriesSplit(),
        scoring="neg_mean_squared_error",
    ).mean()  # fmt: skip
    mixed = frame.sample(frac=1, random_state=0)
    named = simstudy.evaluate(mixed, target="y", time="day", learner=LinearRegression())
    beside = simstudy.evaluate(
        mixed[["x"]].values, mixed.y, time=mixed.day.values, learner=LinearRegression()
    )
    assert [named.estimate, beside.estimate] == pytest.approx([expected] * 2)
    assert "later rows" in repr(named)
    assert named.model.predict(frame[["x"]]).shape == (60,)
    assert np.array_equal(named.predictions.observed, mixed.y.values[named.predictions.row])


@pytest.mark.slow
@pytest.mark.parametrize("tune", [None, {"penalty": [0.1, 10]}])
@pytest.mark.parametrize("sizes", [[9] * 4, [5, 9, 7, 8, 6, 9, 4], [8] * 12, [6] * 50])
def test_a_panel_goes_forward_without_a_caution(sizes, tune):
    frame, keys = panel(sizes), {"target": "y", "time": "t", "groups": "firm", "tune": tune}
    result, mixed = (simstudy.evaluate(f, **keys) for f in (frame, frame.sample(frac=1)))
    assert result.cautions == []
    assert result.estimate == mixed.estimate
    assert result.dataset.attrs["config"] == mixed.dataset.attrs["config"]
    splits = result.predictions.groupby(frame.t.values[result.predictions.row]).split
    assert (splits.nunique() == 1).all()


@pytest.mark.parametrize("tune", [None, {"penalty": [0.1, 10]}])
def test_places_give_spatial_folds(tune):
    site = np.arange(60) % 6
    frame = daily(east=site**3.0, north=site % 2 / 3).drop(columns="day")
    result = simstudy.evaluate(frame, target="y", coordinates=["east", "north"], tune=tune)
    assert (result.predictions.groupby(site).split.nunique() == 1).all()
    assert result.model.predict(frame[["x"]]).shape == (60,)
    values = frame[["east", "north"]].values
    beside = simstudy.evaluate(frame[["x"]], frame.y, coordinates=values, tune=tune)
    assert beside.estimate == result.estimate


def test_a_protocol_that_ignores_order_or_places_is_cautioned():
    with pytest.warns(UserWarning, match="order in time"):
        simstudy.evaluate(daily(), target="y", time="day", protocol="kfold")
    frame = daily(day=np.sqrt(np.arange(60)))
    with pytest.warns(UserWarning, match="ignores the places"):
        simstudy.evaluate(frame, target="y", coordinates="day", protocol="kfold")


def test_the_digest_follows_times_and_places():
    frame = daily(day=np.arange(60) / 2)
    keys = [{}, {"time": "day"}, {"coordinates": "day"}]
    digests = {read(frame, target="y", features="x", **k).digest for k in keys}
    assert len(digests) == 3


def test_the_terminal_takes_a_format(tmp_path, capsys):
    daily(day=DAYS.strftime("%d%m%Y")).to_csv(tmp_path / "d.csv", index=False)
    keys = [f"data={tmp_path}/d.csv", "target=y", "time=day", "date_format=%d%m%Y"]
    assert main(["evaluate", *keys, f"out={tmp_path}/out", "report=false"]) == 0
    assert "Times: 60, from day (20122023 to 17022024)" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [[1] * 60, [5, 9, 7, 8, 6, 9, 4] * 3])
def test_windows_are_judged_on_the_times_that_follow(sizes):
    frame = panel(sizes)
    source = FromTable(frame.sample(frac=1), target="y", time="t", groups="firm", horizon=2)
    study = simstudy.Study(
        source, learner=LinearRegression(), protocols="last_block", n=30, replicates=6
    )
    truth = study.run()["truth"].values.ravel()
    for replicate in range(6):
        x, y = study.sample(replicate)[:2]
        last = frame.t[frame.y.isin(y)].max()
        assert frame.y[frame.t == last].isin(y).all()
        later = frame[frame.t.between(last + 1, last + 2)]
        errors = LinearRegression().fit(x, y).predict(later[["x"]].values) - later.y
        assert truth[replicate] == pytest.approx(np.mean(errors**2))
    with pytest.raises(InputError, match="do not fit"):
        simstudy.Study(source, n=len(frame)).run()


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [[1] * 60, [5, 9, 7, 8, 6, 9, 4] * 3])
def test_folds_are_limited_by_the_window_with_the_fewest_times_or_groups(sizes):
    frame = panel(sizes)
    source = FromTable(frame, target="y", time="t", groups="firm", horizon=2)
    study = simstudy.Study(source, n=30)
    windows = [frame[frame.y.isin(study.sample(replicate)[1])] for replicate in range(60)]
    for name, column in (("blocked_kfold", "t"), ("grouped_kfold", "firm")):
        most = min(window[column].nunique() for window in windows)
        assert not run(source, protocols={"use": name, "k": most}, replicates=60).n_failed
        with pytest.raises(InputError):
            run(source, protocols={"use": name, "k": most + 1}, replicates=60)


@pytest.mark.slow
def test_places_reach_the_samples_of_a_table():
    frame = daily(east=np.sqrt(np.arange(60)), north=np.cos(np.arange(60)))
    source = FromTable(frame, target="y", coordinates=["east", "north"])
    study = simstudy.Study(source, "constant", {"use": "buffered_loo", "gap": 1}, n=40)
    for replicate in range(2):
        drawn = frame.set_index("y").loc[y := study.sample(replicate)[1], ["east", "north"]]
        far = np.linalg.norm(drawn.values[:, None] - drawn.values, axis=-1) > 1
        (found,) = study.replay(replicate).values()
        assert found["estimate"] == pytest.approx(np.mean((far @ y / far.sum(1) - y) ** 2))
    result = simstudy.Study(source, protocols="spatial_kfold", n=40, replicates=3).run()
    assert np.isfinite(result["estimate"]).all()
