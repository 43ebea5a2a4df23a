"""`plan` against published values, a closed form, and fresh studies."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from support import main, run

import simstudy
from simstudy import InputError
from simstudy.distributions import Linear, Missing, ProportionalHazards, Sine
from simstudy.learners import Logistic, Ridge

BINARY = {"features": 10, "prevalence": 0.2, "best_auc": 0.85}
QUIET = {"n_jobs": 1, "progress": False, "sensitivity": False}


def plan(*data, **keys):
    return simstudy.plan(*data, **QUIET | keys)


def at(result, n, metric):
    return result.curve.set_index(["n", "metric"]).loc[n, metric]


@pytest.mark.slow
def test_the_published_example_of_samplesizedev():
    keys = {"require": {"calibration_slope": 0.9}, "assurance": 0.5, "metrics": ["risk_error"]}
    found = plan(**BINARY, learner=Logistic(0), n=309, **keys)
    low, high = found.n_interval
    assert low <= 553
    assert high >= 517
    assert 0.95 * found.n <= low < found.n < high <= 1.05 * found.n
    assert found.events == round(0.2 * found.n)
    assert found.formula_n == pytest.approx(309, rel=0.01)  # which rests on a simulated R-squared
    for metric, published in {
        "calibration_slope": 0.837,
        "risk_error": 0.0509,
        "auc": 0.836,
    }.items():
        own = at(found, 309, metric)
        assert abs(own["mean"] - published) < 4 * own["sd"] * np.sqrt(2 / own["samples"])


@pytest.mark.slow
@pytest.mark.parametrize("assurance", [0.5, 0.9])
def test_the_interval_covers_the_exact_size_for_least_squares(assurance):
    """Without an intercept, the excess risk is p / (n - p + 1) times an F(p, n - p + 1)."""
    sizes = np.arange(10, 1000)
    exact = sizes[stats.f.cdf(0.05 * (sizes - 4) / 5, 5, sizes - 4) >= assurance][0]
    keys = {"distribution": Linear(dim=5), "learner": Ridge(0, intercept=False), "effort": 0.1}
    keys |= {"require": {"squared": 1.05}, "assurance": assurance, "precision": 0.1}
    found = [plan(**keys, seed=seed) for seed in range(8)]
    assert sum(one.n_interval[0] <= exact <= one.n_interval[1] for one in found) >= 6
    errors = np.log([one.n / exact for one in found])
    assert abs(errors.mean()) < 4 * errors.std(ddof=1) / np.sqrt(len(errors))


@pytest.mark.slow
def test_a_fresh_study_of_times_meets_the_usual_requirements():
    found = plan(features=3, prevalence=0.6, best_c=0.67213, learner="cox", precision=0.1)
    assert found.requirements["calibration_slope"] == (0.9, np.inf)
    assert found.requirements["harrell_c"] == (0.655, np.inf)
    assert found.binding == "calibration_slope"
    source = ProportionalHazards(dim=3, signal=np.log(2), censoring=0.4)
    fresh = run(source, "cox", [], found.n, 1000, metrics=list(found.requirements))["truth"]
    met = [fresh.sel(metric=m).values.ravel() >= low for m, (low, _) in found.requirements.items()]
    # The study's error is 0.013, and the plan's is about as large.
    assert np.all(met, 0).mean() == pytest.approx(0.8, abs=4 * 0.018)


@pytest.mark.slow
def test_a_weaker_signal_needs_more_rows_and_a_seed_repeats():
    keys = {"features": 4, "best_r2": 0.3, "learner": "ridge", "require": {"r2": 0.26}}
    first, again = (plan(**keys, effort=0.1, sensitivity=True) for _ in range(2))
    assert first.dataset.equals(again.dataset)
    assert first.n_interval == again.n_interval
    weaker, assumed, stronger = first.sensitivity.itertuples()
    assert weaker.best == pytest.approx(0.64 * 0.3 / (0.64 * 0.3 + 0.7))
    assert np.isnan(weaker.n)  # the best is now below the bound
    assert stronger.high < assumed.low


@pytest.mark.slow
def test_with_missing_values_it_is_still_the_signal_that_varies():
    keys = {"learner": "ridge", "require": {"r2": 0.2}, "effort": 0.02, "truth_samples": 2000}
    found = plan(distribution=Missing(Linear(dim=2)), sensitivity=True, **keys)
    # A fifth of the signal's variance is lost with the missing values.
    variance = np.array([0.8, 1, 1.25]) ** 2
    best = found.sensitivity["best"].to_numpy()
    assert best == pytest.approx(0.8 * variance / (1 + variance), abs=0.03)


def test_a_requirement_beyond_the_learner_is_named():
    keys = {"require": {"absolute": 0.9, "r2": 0.7}, "learner": "ridge", "effort": 0.2}
    found = plan(distribution=Sine(), **keys)
    assert found.n is None
    assert found.binding == "r2"
    assert "No number of rows gives this learner R-squared at least 0.7" in repr(found)
    assert found.curve["n"].max() < 20_000


@pytest.mark.slow
def test_a_spent_budget_does_not_pass_for_an_unmet_requirement():
    keys = {"features": 5, "best_r2": 0.5, "learner": "ridge", "require": {"r2": 0.48}}
    assert all(plan(**keys, effort=0.01, seed=seed).n for seed in range(6))


def test_max_n_ends_the_search():
    found = plan(features=30, best_r2=0.3, learner="ridge", max_n=200, effort=0.05)
    assert (found.n, found.n_interval) == (None, (200, np.inf))
    assert "up to 200" in repr(found)


def test_the_answer_names_its_learner():
    found = plan(features=3, best_r2=0.5, learner=Ridge(2), require={"r2": 0.4}, effort=0.01)
    assert "The learner is ridge regression (penalty = 2)." in repr(found)


@pytest.mark.slow
@pytest.mark.parametrize(
    "learner",
    [
        {"learner": "ridge", "steps": "scale", "tune": {"penalty": [0.1, 10]}},
        {"learner": LinearRegression()},
    ],
)
def test_steps_tuning_and_estimators(learner):
    keys = {"require": {"r2": 0.4}, "effort": 0.05, "truth_samples": 1000}
    assert 25 < plan(features=5, best_r2=0.5, **learner, **keys).n < 90  # about 45


@pytest.mark.slow
def test_a_pilot_forecasts_the_known_gain_of_least_squares():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((120, 20))
    y = x.sum(1) / np.sqrt(20) + rng.standard_normal(120)
    found = plan(x, y, learner=Ridge(0), effort=0.1, sensitivity=True)
    curve = found.curve.set_index("n")
    assert list(curve["measured"].dropna().index) == [30, 60, 108]
    assert curve.loc[480, "lower"] < curve.loc[480, "mean"] < curve.loc[480, "upper"]
    # The risk is in proportion to (1 + 1 / n) (n - 2) / (n - p - 2).
    ratio = (1 - curve.loc[480, "mean"]) / (1 - curve.loc[108, "measured"])
    assert ratio == pytest.approx((481 / 480 * 478 / 458) / (109 / 108 * 106 / 86), rel=0.05)
    assert list(found.sensitivity["factor"] > 1) == [False, False, True]
    assert "pilot table of 120 rows" in found.paragraph


@pytest.mark.slow
def test_the_terminal_writes_a_report_that_can_be_rebuilt(tmp_path, capsys):
    words = ["features=3", "best_r2=0.4", "learner=ridge", "require.r2=[0.35,1]", "effort=0.05"]
    assert main(["plan", *words, "n_jobs=1", f"out={tmp_path}"]) == 0
    answer = capsys.readouterr().out.splitlines()[0]
    assert answer.startswith("You need")
    paragraph = (tmp_path / "methods.md").read_text(encoding="utf-8")
    assert "R-squared from 0.35 to 1" in paragraph
    assert "Part I - continuous outcomes" in paragraph
    (tmp_path / "figures" / "sample_size.png").unlink()
    assert main(["report", str(tmp_path)]) == 0
    assert answer in capsys.readouterr().out
    assert (tmp_path / "figures" / "sample_size.png").exists()


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"best_auc": 0.4}, "best_auc must be"),
        ({"prevalence": 0}, "prevalence must be"),
        ({"prevalence": None}, "Give prevalence"),
        ({"best_r2": 0.3}, "one of best_auc"),
        ({"assurance": 80}, "assurance must be"),
        ({"require": {"auc": 0.85}}, "the best possible is 0.85"),
        ({"require": {"brier": 0.05}}, "the best possible is 0.112"),
        ({"require": {"risk_error": 0}}, "No model has"),
        ({"require": {"calibration_slope": 1}}, "perfect"),
        ({"require": {"calibration_slope": (1.1, 0.9)}}, "lower bound first"),
        ({"require": {"auc": "high"}}, "a number or a pair"),
        ({"require": {"r2": 0.5}}, "is for regression"),
        ({"require": 0.9}, "maps a metric"),
        ({"distribution": "sine"}, "its own settings"),
        ({"protocol": "kfold"}, "only serves tune"),
        ({"target": "y"}, "there is none"),
    ],
)
def test_bad_input_is_refused_before_any_work(keys, message, tmp_path):
    with pytest.raises(InputError, match=message):
        plan(**BINARY | keys, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("checks", [True, False])
def test_a_pilot_loses_a_leak_unless_checks_are_off(checks):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["a", "b", "y"])
    table["y"] += table["a"]
    table["again"] = 2 * table["y"]
    found = plan(table, target="y", learner=Ridge(), effort=0.02, max_n=120, checks=checks)
    assert (at(found, 60, "r2")["mean"] > 0.95) != checks


def test_a_pilot_in_time_is_refused():
    table = pd.DataFrame({"y": np.sin(np.arange(40.0)), "x": np.arange(40.0) % 7, "t": range(40)})
    with pytest.raises(InputError, match="independent rows"):
        plan(table, target="y", time="t")
