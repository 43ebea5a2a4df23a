"""`external=`, `by=` and `stability=`."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from statsmodels.stats.oneway import anova_oneway

import simstudy
from simstudy import InputError, evaluate, validate
from simstudy.cli.main import main

QUICK = {"target": "ill", "checks": False, "n_jobs": 1}


def patients(seed, n=400, shift=0.0, sites=4):
    rng = np.random.default_rng(seed)
    age, sex = rng.normal(50 + 10 * shift, 10, n), rng.choice(["female", "male"], n)
    ill = rng.random(n) < expit((age - 55) / 8 + (sex == "male") / 2 + shift)
    site = np.char.add("s", (np.arange(n) % sites).astype(str))
    return pd.DataFrame({"age": age, "sex": sex, "site": site, "ill": np.where(ill, "yes", "no")})


@pytest.mark.parametrize("learner", [None, LogisticRegression()])
def test_external_is_what_validate_gives_for_the_final_model(learner):
    other = patients(1, shift=0.8)
    result = evaluate(patients(0), external=other, by="sex", learner=learner, **QUICK)
    direct = validate(other, target="ill", model=result.model, by="sex")
    pd.testing.assert_frame_equal(result.external.estimates, direct.estimates)
    pd.testing.assert_frame_equal(result.external.subgroups, direct.subgroups)
    pd.testing.assert_frame_equal(result.external.predictions, direct.predictions)
    area = roc_auc_score(other.ill, result.model.predict_proba(other)[:, 1])
    assert result.external.estimates.estimate["given", "auc"] == pytest.approx(area)
    assert result.dataset.cohort_mean.sel(column="age")[1] == pytest.approx(other.age.mean())
    assert "Recalibrated" in repr(result)


def test_other_spellings_and_another_rarer_class_change_nothing():
    other = patients(1, shift=0.8)
    untidy = pd.DataFrame({"ILL": (other.ill == "yes") * 1, "Sex": other.sex.str.upper()})
    untidy = untidy.assign(AGE=other.age, site=other.site)
    first, second = (evaluate(patients(0), external=t, **QUICK).external for t in (other, untidy))
    pd.testing.assert_frame_equal(first.estimates, second.estimates)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="age"), "lack 'age'"),
        (lambda t: t.drop(columns="ill"), "target= column 'ill'"),
        (lambda t: t.assign(sex=t.sex.str[0]), "Spell them alike"),
        (lambda t: t.assign(ill=t.ill.replace("yes", "maybe")), "class 'maybe'"),
        (lambda t: t.assign(age=t.age.where(t.age > 40)), "step=impute"),
    ],
)
def test_a_bad_external_table_is_refused_before_any_fit(change, message, tmp_path):
    with pytest.raises(InputError, match=f"In the external table.*{message}"):
        evaluate(patients(0), external=change(patients(1)), out=tmp_path / "out", **QUICK)
    assert not (tmp_path / "out").exists()


def test_unseen_levels_and_shared_rows_are_cautions():
    with pytest.warns(UserWarning, match="site = s4"):
        evaluate(patients(0), external=patients(1, sites=5), **QUICK)
    with pytest.warns(UserWarning, match="also in the table"):
        evaluate(patients(0), external=patients(0)[:200], **QUICK)


def test_a_subgroup_is_validate_on_its_rows():
    rows = patients(2).assign(risk=lambda t: expit((t.age - 55) / 8))
    rows.loc[:11, "sex"] = None
    result = validate(rows, target="ill", predictions="risk", by="sex")
    alone = validate(rows[rows.sex == "male"], target="ill", predictions="risk").estimates
    found = result.subgroups
    assert found.loc["male", list(alone)].to_numpy() == pytest.approx(alone.to_numpy())
    assert found.events["male", "auc"] == ((rows.sex == "male") & (rows.ill == "yes")).sum()
    assert found.too_small.xs("auc", level="metric").to_dict() == {
        "female": False,
        "male": False,
        "(missing)": True,
    }
    assert "(missing) (too small)" in repr(result)


def test_subgroups_differ_by_welchs_test():
    """A loss without limits is compared on its own scale, where statsmodels has the same test."""
    rng = np.random.default_rng(3)
    site = np.repeat([0, 1, 2], [40, 90, 200])
    rows = pd.DataFrame({"site": site, "p": rng.normal(size=330)})
    rows["y"] = rows.p + rng.normal(site / 4, 1 + site)
    bias = simstudy.metrics.Loss(lambda y, predicted: y - predicted)
    found = validate(rows, target="y", predictions="p", by="site", metrics=bias).subgroups
    assert found.p_value.iloc[0] == pytest.approx(anova_oneway(rows.y - rows.p, site).pvalue)


def test_a_real_difference_is_found():
    rows = patients(4, 800)
    noise = np.random.default_rng(4).random(800)
    rows["risk"] = np.where(rows.sex == "male", expit((rows.age - 55) / 8), noise)
    result = validate(rows, target="ill", predictions="risk", by="sex", metrics="auc")
    assert "differ by more than chance in the AUC" in repr(result)


def test_sites_that_differ_far_beyond_chance_get_students_intervals():
    rng = np.random.default_rng(5)
    site, effects = np.repeat(np.arange(6), 200), rng.normal(0, 30, 6)
    rows = pd.DataFrame({"site": site, "p": rng.normal(size=1200)})
    rows["y"] = rows.p + rng.normal(effects[site])
    bias = simstudy.metrics.Loss(lambda y, predicted: y - predicted)
    found = validate(rows, target="y", predictions="p", groups="site", by="site", metrics=bias)
    own = found.subgroups
    assert own.pooled.iloc[0] == pytest.approx(own.estimate.mean(), abs=1e-3)
    seen = own.estimate.to_numpy()
    samples = seen, np.r_[seen, seen.min()], np.r_[seen, seen.max()]
    for name, of_one_site in (("pooled", 0), ("new_site", 1)):
        limits = [
            stats.t.interval(
                0.95, len(x) - 1, x.mean(), x.std(ddof=1) * (1 / len(x) + of_one_site) ** 0.5
            )
            for x in samples
        ]
        found = own[[f"{name}_lower", f"{name}_upper"]].iloc[0].tolist()
        assert found == pytest.approx([np.min(limits), np.max(limits)], abs=0.01 * np.ptp(limits))


def test_each_site_is_left_out_in_turn():
    rows = patients(6, 700, sites=7)
    result = evaluate(rows, groups="site", by="site", **QUICK)
    held = result.predictions
    assert (held.groupby("split").subgroup.nunique() == 1).tolist() == [True] * 7
    own = held[held.subgroup == "s2"]
    area = roc_auc_score(own.observed, own.probability_yes)
    assert result.subgroups.estimate["s2", "auc"] == pytest.approx(area)
    assert "prediction interval for a new site" in repr(result)


def test_instability_of_logistic_regression_follows_from_its_information():
    rows = patients(7, 1000)[["age", "ill"]]
    keys = {"learner": "logistic", "learner.penalty": 0, "stability": 400}
    found = evaluate(rows, **keys, **QUICK).stability
    x = sm.add_constant(rows.age.to_numpy())
    fit = sm.Logit((rows.ill == "yes").to_numpy(), x).fit(disp=0)
    assert found.prediction.to_numpy() == pytest.approx(fit.predict(), abs=1e-5)
    error = np.sqrt(np.einsum("ij,jk,ik->i", x, fit.cov_params(), x))
    # The width between two quantiles of 400 draws has a standard error of 5%.
    assert np.mean((logit(found.upper) - logit(found.lower)) / (3.92 * error)) == pytest.approx(
        1, 0.15
    )
    expected = stats.norm.sf(np.abs(x @ fit.params) / error)
    assert found.changed.mean() == pytest.approx(expected.mean(), 0.2)


def test_stability_repeats_the_tuning():
    """On a weak signal the choice between two very different models varies."""
    rng = np.random.default_rng(8)
    x = rng.normal(size=(100, 1))
    y = 0.15 * x[:, 0] + rng.normal(size=100)
    keys = {"learner": "ridge", "stability": 100, "checks": False, "n_jobs": 1}
    found = evaluate(x, y, tune={"penalty": [0, 1e9]}, **keys).stability
    flat, free = (evaluate(x, y, **keys, **{"learner.penalty": p}).stability for p in (1e9, 0))
    assert not np.allclose(found.upper, flat.upper)
    assert not np.allclose(found.upper, free.upper)


@pytest.mark.slow
def test_one_command_reports_all_and_is_redrawn_from_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in (("old.csv", patients(0)), ("new cohort.csv", patients(1, shift=0.5))):
        rows.replace("male", "<b>$m").to_csv(name, index=False)
    words = ["data=old.csv", "target=ill", "external=new cohort.csv", "by=sex", "stability=20"]
    assert main(["evaluate", *words, "checks=false", "n_jobs=1", "out=out"]) == 0
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "<b>$m" not in page
    for name in ("subgroups", "stability", "external_calibration", "external_subgroups"):
        assert f"figures/{name}.png" in page
    assert main(["report", "out"]) == 0
    assert (tmp_path / "out" / "report.html").read_text("utf-8") == page


def followed(seed, longest):
    rng = np.random.default_rng(seed)
    x, end = rng.normal(size=300), rng.uniform(0, longest, 300)
    time = rng.exponential(10 / 2**x)
    columns = {"x": x, "time": np.minimum(time, end), "died": (time <= end) * 1}
    return pd.DataFrame(columns | {"sex": rng.choice(["f", "m"], 300)})


def test_times_to_an_event_get_a_horizon_that_both_tables_support():
    other, keys = followed(1, 6), {"target": "time", "event": "died", "by": "sex"}
    result = evaluate(followed(0, 60), external=other, stability=20, checks=False, **keys)
    horizon, risk = result.model.kind.horizon, result.model.predict(other)
    assert horizon < 6
    for direct in (
        validate(other, model=result.model, **keys),
        validate(other, predictions=risk, horizon=horizon, **keys),
    ):
        pd.testing.assert_frame_equal(result.external.subgroups, direct.subgroups)
    cox = sm.PHReg(other.time, np.log(-np.log1p(-risk))[:, None], other.died).fit()
    slope = result.external.estimates.estimate["given", "calibration_slope"]
    assert slope == pytest.approx(cox.params[0])
    assert "External validation" in repr(result)
    with pytest.raises(InputError, match="horizon="):
        validate(other, predictions=risk, **keys)
