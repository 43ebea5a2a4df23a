import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import assert_near, run
from support_analysis import dataset, noise, series, verdict

from simstudy import InputError, Study, compare, judge, summarise
from simstudy.distributions import Linear, TwoGaussians
from simstudy.learners import KNN, Fixed, Polynomial, Ridge, Scale
from simstudy.protocols import Holdout, KFold


def test_the_bias_error_is_that_of_the_paired_difference():
    own = series([0.1, 0.2, 0.3, 0.4], [0.11, 0.19, 0.31, 0.39])
    assert summarise(own).bias_mcse.item() == pytest.approx(0.005774, abs=1e-6)


def test_the_rmse_error_of_normal_errors():
    assert summarise(series(noise(0, size=1000))).rmse_mcse.item() == pytest.approx(
        0.022, abs=0.002
    )


@pytest.mark.slow
def test_shards_are_merged_before_they_are_summarised(tmp_path):
    for replicates in (4, 8):
        result = run(protocols="holdout", replicates=replicates, out=tmp_path)
    errors = (result.estimate - result.truth).values.ravel()
    assert (len(errors), result.rmse.item()) == pytest.approx((8, np.sqrt(np.mean(errors**2))))


@pytest.mark.slow
@given(st.lists(st.floats(-1e3, 1e3), min_size=2, max_size=50))
def test_the_mse_decomposes_and_quantiles_match_numpy(errors):
    found = summarise(series(errors))
    bias, variance, mse = (found[name].item() for name in ("bias", "error_variance", "mse"))
    assert mse == pytest.approx(bias**2 + variance * (len(errors) - 1) / len(errors), abs=1e-9)
    assert variance == pytest.approx(np.var(errors, ddof=1), abs=1e-9)
    for level in (5, 25, 75, 95):
        expected = np.percentile(errors, level)
        np.testing.assert_allclose(found[f"error_q{level:02}"], expected, atol=1e-9)


@pytest.mark.slow
def test_each_mcse_matches_the_spread_over_repeated_studies():
    studies = 300
    result = run(
        Linear(),
        Ridge(0),
        ["holdout", "kfold"],
        60,
        400,
        factors={"seed": range(studies)},
        claims="kfold is pessimistic",
    )
    result = result.merge(
        compare(result, "kfold").drop_attrs().sel(protocol="holdout", drop=True), compat="override"
    )
    for name in (name for name in result.data_vars if f"{name}_mcse" in result):
        ratio = np.sqrt((result[f"{name}_mcse"] ** 2).mean("seed")) / result[name].std(
            "seed", ddof=1
        )
        assert abs(ratio - 1).max() < 4 / np.sqrt(2 * studies), name


def test_the_variance_error_does_not_assume_normality():
    values = np.random.default_rng(0).exponential(size=200_000)
    assert summarise(series(values)).variance_mcse.item() == pytest.approx(
        np.sqrt(8 / 200_000), rel=0.05
    )


@pytest.mark.parametrize("shape", [0.0, 0.5, 1.0])
def test_pareto_k_recovers_the_shape(shape):
    values = stats.genpareto(shape).rvs(200_000, random_state=0)
    assert summarise(series(values)).bias_pareto_k.item() == pytest.approx(
        shape, abs=4 * (1 + shape) / np.sqrt(1341)
    )


def test_heavy_tails_block_verdicts_on_means_but_not_on_medians():
    result = run("sine", Polynomial(9), "holdout", 20, 2000)
    assert result.bias_pareto_k > 0.7
    assert result.direction == "not resolved"
    on_mean, on_median = judge(result, ["holdout is pessimistic", "median_truth(holdout) > 0.09"])
    assert (on_mean["verdict"], on_median["verdict"]) == ("inconclusive", "supported")
    assert "heavy tails" in on_mean["reason"]


@pytest.mark.parametrize(("lost", "expected"), [(20, "supported"), (21, "inconclusive")])
def test_over_one_percent_missing_blocks_a_verdict(lost, expected):
    errors = noise(1)
    errors[0, :lost] = np.nan
    assert verdict(dataset(a=errors), "a is pessimistic")["verdict"] == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("a is pessimistic", "supported"),
        ("a is optimistic", "refuted"),
        ("a is typically pessimistic for loss", "supported"),
        ("b is pessimistic", "refuted"),
        ("b is pessimistic where n = 30", "supported"),
        ("b is pessimistic where n in [20, 30]", "inconclusive"),
        ("b is pessimistic where n = 99", "inconclusive"),
        ("b is unbiased within 0.1 where n = 20", "supported"),
        ("b is unbiased within 10% where n = 20", "supported"),
        ("b is unbiased within 0.01 where n = 20", "inconclusive"),
        ("b is unbiased within 0.1", "refuted"),
        ("bias(a) > bias(b) where n in [10, 20]", "supported"),
        ("bias(a, n=10) > 2 * bias(a, loss, n=20)", "supported"),
        ("abs(bias(b, n=10)) > 0.5", "supported"),
        ("bias(b) rises with n", "supported"),
        ("bias(b) falls with n", "refuted"),
        ("bias(a) falls with n", "refuted"),
        ("bias(a) has an interior minimum over n", "supported"),
        ("bias(a) has an interior maximum over n", "refuted"),
        ("bias(b) has an interior minimum over n", "refuted"),
        ("bias(b) == (n - 20) / 10 within 0.1", "supported"),
        ("mse(a) == bias(a)^2 + variance(a) within 0.002", "supported"),
        ("sqrt(variance(a)) is similar to sd(b) within 10%", "supported"),
    ],
)
def test_verdicts(statement, expected):
    assert (
        verdict(dataset(a=noise(2, 0.5, 1), b=noise(-1, 0, 1, seed=1)), statement)["verdict"]
        == expected
    )


def test_a_verdict_names_its_effect_and_its_failing_cells():
    errors = noise(-1, 0, 1)
    found = verdict(dataset(a=errors), "bias(a) > 0")
    assert found["failing_cells"] == [{"n": 10}]
    assert found["effect"] == pytest.approx(-1)
    assert found["interval"] == pytest.approx(
        stats.ttest_1samp(errors[0], 0).confidence_interval(0.9), abs=1e-4
    )
    json.dumps(found, allow_nan=False)


def test_too_high_is_optimistic_for_a_score():
    result = dataset(higher_is_better=True, a=noise(1))
    assert (
        verdict(result, "a is optimistic")["verdict"]
        == verdict(result, "bias(a) > 0")["verdict"]
        == "supported"
    )
    assert summarise(result).direction == "optimistic"


def test_refuting_takes_holms_correction():
    slightly_low = -2 / np.sqrt(2000)  # p = 0.023
    assert verdict(dataset(a=noise(slightly_low)), "bias(a) > 0")["verdict"] == "refuted"
    assert (
        verdict(dataset(a=noise(slightly_low, 1, 1, 1)), "bias(a) > 0")["verdict"] == "inconclusive"
    )
    assert (
        len(verdict(dataset(a=noise(slightly_low, -1, -1, -1)), "bias(a) > 0")["failing_cells"])
        == 4
    )


def test_replicates_needed_gives_four_in_five():
    needed = verdict(dataset(a=noise(0.01)), "bias(a) > 0")["replicates_needed"]
    assert needed == pytest.approx((2.486 / 0.01) ** 2, rel=0.1)


def test_comparisons_are_paired_on_common_replicates():
    a = noise(0)
    b = a + 0.001 + 1e-4 * noise(0, seed=1)
    b[0, np.argsort(-a[0])[:15]] = np.nan  # unpaired, b would look the lower
    result = dataset(a=a, b=b)
    assert verdict(result, "bias(b) > bias(a)")["verdict"] == "supported"
    paired = compare(result, "a").sel(protocol="b").squeeze()
    gaps = (b**2 - a**2)[~np.isnan(b)]
    assert (paired.mse_difference, paired.mse_difference_mcse) == pytest.approx(
        (gaps.mean(), stats.sem(gaps))
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "draw"),
    [
        ("bias(a) > 0", lambda rng, shape: rng.standard_normal(shape)),
        ("bias(a) < 0", lambda rng, shape: rng.exponential(size=shape) - 1),
        ("a is unbiased within 0.3", lambda rng, shape: 0.3 + rng.standard_normal(shape)),
        ("variance(a) < 1", lambda rng, shape: rng.standard_normal(shape)),
        ("mse(a) < mse(b)", lambda rng, shape: rng.standard_normal(shape)),
        ("median_error(a) > 0", lambda rng, shape: rng.standard_cauchy(shape)),
    ],
)
def test_a_false_claim_is_supported_no_more_often_than_stated(statement, draw):
    rng, studies = np.random.default_rng(0), 1000
    errors = {name: draw(rng, (studies, 100)) for name in ("ab" if "(b)" in statement else "a")}
    cells = verdict(dataset(**errors), statement)["cells"]
    wrong = sum(cell["verdict"] == "holds" for cell in cells)
    assert 5 < wrong < 50 + 3 * np.sqrt(50 * 0.95)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("__import__('os').getcwd() > 0", "Unknown measure"),
        ("bais(kfold) > 0", "Did you mean 'bias'"),
        ("bias(kflod) > 0", "Did you mean 'kfold'"),
        ("bias(kfold) > [1][0]", "not a number"),
        ("kfold is unbiased", "needs a margin"),
        ("kfold is pessimistic for auc", "Unknown metric"),
        ("bias(kfold) falls with n", "Unknown factor"),
        ("kfold is nice", "Write it like"),
        ("1 > 0", "names no measure"),
    ],
)
def test_bad_claims_are_refused_before_any_work(statement, message, tmp_path):
    with pytest.raises(InputError, match=message):
        Study(claims=[statement]).run(tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_conditioning_resolves_a_small_bias_from_200_replicates():
    settings = {"protocols": "kfold", "n": 100, "replicates": 200, "learner": Ridge(0, False)}
    result = run(**settings)
    assert_near(result, "bias_conditioned", 5 / 84 - 5 / 94, at_most=2e-4)
    assert (judge(result)[0]["verdict"], judge(result)[0]["bias_estimator"]) == (
        "supported",
        "conditioned",
    )
    plain = judge(run(**settings, conditioned=False))[0]
    assert (plain["verdict"], plain["bias_estimator"]) == ("inconclusive", "plain")


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {
            "protocols": {"uneven": KFold(4), "folds": KFold(4, aggregate="folds")},
            "n": 14,
            "learner": Ridge(3),
        },
        {"protocols": ["nested", "triple"], "tune": {"penalty": [1, 10, 100]}, "n": 20},
        {
            "distribution": TwoGaussians(prior=0.3),
            "learner": KNN(3),
            "protocols": KFold(3),
            "n": 20,
            "truth_samples": 100,
        },
        {
            "distribution": "sine",
            "learner": KNN(3),
            "protocols": ["loo", "random_splits"],
            "n": 12,
            "truth_samples": 100,
        },
    ],
)
def test_the_conditioned_and_the_plain_bias_agree(settings):
    result = run(**settings, replicates=6000)
    assert (result.bias_estimator == "conditioned").all()
    gap = result.estimate - result.truth_tested
    assert (abs(gap.mean("replicate")) < 4 * gap.std("replicate") / np.sqrt(6000)).all()
    assert (result.bias_conditioned > 8 * result.bias_conditioned_mcse).all()


class Brittle:
    def fit(self, x, y):
        self.level = y.mean() if len(y) == 30 or y.min() > -3.5 else np.nan

    def predict(self, x):
        return np.full(len(x), self.level)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {
            "protocols": [
                "resubstitution",
                "bootstrap632",
                "loo_bootstrap",
                "bates",
                "splitter",
                Holdout(refit=False),
            ]
        },
        {"protocols": ["kfold", "holdout", "bbc", "tuned_holdout"], "tune": {"penalty": [1, 10]}},
        {"protocols": "kfold", "steps": Scale(inside=False)},
        {"protocols": "stratified_kfold", "distribution": "two_gaussians"},
        {"protocols": ["kfold", "grouped_kfold"], "distribution": "clustered"},
        {"protocols": "kfold", "distribution": "shift"},
        {"protocols": "kfold", "metrics": ["rmse", "r2"]},
        {"protocols": "kfold", "against": "tested"},
        {"protocols": "kfold", "learner": Fixed()},
        {"protocols": "holdout", "learner": Brittle(), "truth_samples": 20},
    ],
)
def test_conditioning_is_never_used_where_it_is_invalid(settings):
    result = run(**settings, replicates=40)
    assert (result.bias_estimator == "plain").all()
    assert "bias_conditioned" not in result


def test_a_study_stops_only_at_a_look():
    results = [
        run(Linear(dim=1), Fixed(1), "resubstitution", 200, 1000, precision=0.1 / size**0.5)
        for size in (100, 200, 400, 800)
    ]
    assert [result.n_replicates.item() for result in results] == [128, 256, 512, 1000]


@pytest.mark.slow
def test_verdicts_under_precision_keep_their_error_rate():
    studies = 400
    result = run(
        Linear(dim=1), Fixed(1), "resubstitution", 4, 2000, precision=0.044, alpha=0.1,
        factors={"seed": range(studies)}, claims="resubstitution is optimistic",
    )  # fmt: skip
    assert set(result.n_replicates.values.ravel()) == {256, 512}
    holds = sum(cell["verdict"] == "holds" for cell in judge(result)[0]["cells"])
    assert holds < studies * 0.1 / 6 + 3 * np.sqrt(studies * 0.1 / 6)


def test_a_rare_event_that_has_not_occurred_stops_nothing():
    def stopped_at(separation, precision):
        source = TwoGaussians(dim=1, separation=separation)
        return run(source, Fixed(), "resubstitution", 10, 512, precision=precision)

    assert stopped_at(4.1, 0.01).n_replicates == 128  # one row in fifty is an error
    rare = stopped_at(9, 0.1)
    assert (rare.n_replicates, rare.direction) == (512, "not resolved")
