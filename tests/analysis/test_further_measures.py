"""Further measures, the numbers of users' protocols, and Holm's correction over claims."""

import json

import numpy as np
import pytest
from scipy import stats
from support_analysis import dataset, measured, noise, series, verdict

from simstudy import InputError, RunError, Study, judge, verify
from simstudy.report import table

pytestmark = pytest.mark.usefixtures("unrendered")
QUIET = {"n_jobs": 1, "progress": False}


def test_measures_of_normal_errors_have_their_closed_forms():
    size = 40_000
    errors = series(2.5 + np.random.default_rng(0).standard_normal(size), 2.0)
    folded, beyond = stats.foldnorm(0.5), stats.foldnorm(0.5).sf(1.5)
    for name, value, sd in [
        ("mae", folded.mean(), folded.std()),
        ("relative_bias", 0.25, 0.5),
        ("share_beyond_1.5", beyond, np.sqrt(beyond * (1 - beyond))),
    ]:
        found, mcse = measured(errors, name)
        assert mcse == pytest.approx(sd / np.sqrt(size), rel=0.02)
        assert found == pytest.approx(value, abs=3.5 * mcse)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "against"), [("relative_bias", "returned"), ("mae", "average")])
def test_the_mcse_includes_the_error_of_the_mean_truth(name, against):
    rng = np.random.default_rng(1)
    truth, estimate = 2 + rng.standard_normal((600, 200)), 4 + 0.3 * rng.standard_normal((600, 200))
    cells = verdict(series(estimate, truth, against=against), f"{name}(a) > 0")["cells"]
    values, errors = np.transpose([(cell["effect"], cell["mcse"]) for cell in cells])
    assert errors.mean() == pytest.approx(values.std(), rel=0.1)


def test_an_error_on_the_bound_is_not_beyond_it_in_any_unit():
    assert measured(series([0.55, 0.45, 0.6, 0.5] * 10, 0.5), "share_beyond_0.05")[0] == 0.25
    assert measured(series([1e60, 3e60] * 20), f"share_beyond_{2 * 10**60}")[0] == 0.5


def test_holm_steps_down_over_the_claims():
    levels = {"a": 0.001, "b": 0.014, "c": 0.04, "d": 0.045}  # Bonferroni would keep only a
    unit = noise(0.0)[0] / noise(0.0).std(ddof=1)
    result = dataset(**{k: unit + stats.t.isf(p, 1999) / 2000**0.5 for k, p in levels.items()})
    settings = json.loads(result.attrs["analysis"]) | {"multiplicity": "holm"}
    corrected = result.assign_attrs(analysis=json.dumps(settings))
    for word, decided in (("pessimistic", "supported"), ("optimistic", "refuted")):
        claims = [f"{name} is {word}" for name in levels]
        assert [v["verdict"] for v in judge(result, claims)] == [decided] * 4
        found = judge(corrected, claims)
        assert [v["verdict"] for v in found] == [decided] * 2 + ["inconclusive"] * 2
        assert found[1]["alpha"] == pytest.approx(0.05 / 3)


@pytest.mark.slow
def test_holm_and_a_topic_change_no_series(tmp_path):
    plain = Study(replicates=30).run(tmp_path, report=False, **QUIET)
    holm = Study(replicates=30, multiplicity="holm", topic="t").run(tmp_path, report=False, **QUIET)
    assert (plain["key"] == holm["key"]).all()
    assert min(v["alpha"] for v in judge(holm)) == 0.01 / 4


def apparent(X, y, fit, rng):
    error = np.mean((fit(X, y).predict(X) - y) ** 2)
    return error, (0, 2 * error), {"twice": 2 * error, "large": error > 0.8, "never": 0}


@pytest.mark.slow
def test_further_numbers_are_stored_extended_verified_and_shown(tmp_path):
    def study(replicates):
        return Study(
            protocols=[apparent, "holdout"],
            replicates=replicates,
            claims=["mean_twice(apparent) > mean_estimate(apparent)"],
            figures=[{"plot": "measure", "measure": ["mean_twice", "share_beyond_0.5"]}],
        )

    study(30).run(tmp_path, report=False, **QUIET)
    result = study(60).run(tmp_path, **QUIET)
    own = result.sel(protocol="apparent").squeeze()
    assert (own["extra_twice"] == 2 * own["estimate"]).all()
    assert own["mean_large"] == (own["estimate"] > 0.8).mean()
    assert own["mean_twice_mcse"] == pytest.approx(2 * own["mean_estimate_mcse"].item())
    assert judge(result)[0]["verdict"] == "supported"
    assert "never varied" in verdict(result, "mean_never(apparent) < 0.001")["reason"]
    assert "no finite twice" in verdict(result, "mean_twice(holdout) > 0")["reason"]
    with pytest.raises(InputError, match="mean_twice"):
        judge(result, "mean_twise(apparent) > 0")
    assert verify(tmp_path, trust=True, n_jobs=1).outcome == "identical"
    assert "mean twice" in (tmp_path / "tables" / "details.md").read_text("utf-8")
    assert len(list((tmp_path / "figures").glob("*.png"))) == 1
    share = (abs(own["estimate"] - own["truth"]) > 0.5).mean().item()
    assert f"{share:.3f}" in table(result, measures=["share_beyond_0.5"])


@pytest.mark.parametrize(
    "named", [{"truth": 1}, {"bias": 1}, {"x_mcse": 1}, {"a b": 1}, {3: 1}, {"x": [1]}, {"x": "1"}]
)
def test_bad_further_numbers_are_refused(named):
    with pytest.raises(RunError, match=r"(own|lambda) returned"):
        Study(protocols={"own": lambda X, y, fit, rng: (1.0, named)}, replicates=2).run(**QUIET)


def test_further_numbers_need_a_protocol_that_has_them_and_a_free_name():
    with pytest.raises(InputError, match="mean_truth"):
        Study(claims=["mean_truht(kfold) > 0"]).run(**QUIET)
    factors = {"mean_twice": {"small": {"n": 20}}}
    with pytest.raises(InputError, match="factor 'mean_twice'"):
        Study(protocols=[apparent], factors=factors, replicates=2).run(**QUIET)
