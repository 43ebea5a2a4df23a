"""The small print of Monte Carlo errors and verdicts, against independent computations."""

import numpy as np
import pytest
from scipy import stats
from support_analysis import (
    dataset,
    holds,
    noise,
    series,
    verdict,
)

from simstudy import Simulation, summarise


def test_the_error_of_a_variance_has_its_second_order_term():
    # Var(s^2) = (m4 - v^2) / N + 2 v^2 / (N (N - 1)), and for a fair coin m4 = v^2.
    found = summarise(series(np.tile([-1.0, 1.0], 10)))
    assert found.variance_mcse.item() == pytest.approx(20 / 19 * np.sqrt(2 / (20 * 19)))


@pytest.mark.slow
def test_the_average_target_brings_its_own_error():
    draws = np.random.default_rng(0).normal([[1], [0]], [[1], [3]], (300, 2, 400))
    found = summarise(series(*draws.swapaxes(0, 1)), against="average")
    for name in ("bias", "mse", "median_error"):
        assert found[f"{name}_mcse"].mean() == pytest.approx(
            found[name].std(ddof=1).item(), rel=0.15
        )


def test_heavy_tails_do_not_stop_a_run():
    def replicates(law):
        def generate(n, rng):
            return getattr(rng, law)()

        study = Simulation(
            generate, {"itself": lambda data: data}, 0, replicates=512, precision=1e3
        )
        return study.run(n_jobs=1, progress=False).n_replicates

    assert replicates("standard_normal") == 128
    assert replicates("standard_cauchy") == 512


@pytest.mark.parametrize("name", ["bias", "plain_bias"])
def test_an_event_that_never_occurred_proves_no_bias(name):
    # No error in 200 samples is the usual outcome at a true rate of 0.001.
    rare = series(np.zeros(200), 0.001 + 1e-4 * noise(0, size=200)[0], bounded=True)
    assert not holds(rare, f"{name}(a) < 0", 0.4)


@pytest.mark.parametrize("size", [50, 100, 400])
def test_full_coverage_is_no_stronger_evidence_than_the_binomial_says(size):
    covered = series(noise(0, size=size), lower=-1.0, upper=1.0)
    nominal = 0.02 ** (1 / size)  # at which every interval holds in one study of fifty
    assert not holds(covered, f"coverage(a) > {nominal}", 0.02 * (1 - 1e-9))
    assert holds(covered, "coverage(a) > 0.8", 0.02)


@pytest.mark.parametrize(
    "statement",
    [
        "a is typically pessimistic",
        "median_error(a) > median_error(b)",
        "error_iqr(c) > error_iqr(d)",
    ],
)
def test_verdicts_on_quantiles_keep_their_error_rate_with_ties(statement):
    # The median of 5 coin flips lies on a jump, and so do the quartiles of 2.
    rng = np.random.default_rng(0)
    flips = {
        name: rng.binomial(m, 0.5, (60, 500)) / m - 0.5
        for name, m in zip("abcd", (5, 5, 2, 2), strict=True)
    }
    used = {
        name: values
        for name, values in flips.items()
        if name in statement.replace("(", " ").replace(")", " ").split()
    }
    cells = verdict(dataset(**used), statement)["cells"]
    assert sum(cell["verdict"] == "holds" for cell in cells) <= 3


def test_ties_do_not_block_a_clear_median():
    errors = np.random.default_rng(0).binomial(5, 0.7, 500) / 5 - 0.5
    assert verdict(dataset(a=errors), "a is typically pessimistic")["verdict"] == "supported"


def errors_at(*p_values):
    """Symmetric errors whose means lie above 0 with these one-sided p-values."""
    values = np.linspace(-1, 1, 200)
    return values + stats.sem(values) * stats.t.isf(p_values, 199)[:, None]


@pytest.mark.parametrize(("p_value", "expected"), [(0.02, "refuted"), (0.03, "inconclusive")])
def test_refuting_an_equality_takes_a_two_sided_test(p_value, expected):
    result = dataset(a=0.5 + errors_at(p_value))
    assert verdict(result, "a is unbiased within 0.5")["verdict"] == expected


@pytest.mark.parametrize(("p_value", "expected"), [(0.02, "supported"), (0.03, "inconclusive")])
def test_an_interior_minimum_pays_for_each_inner_level(p_value, expected):
    ends = 1e-6 * errors_at(0.5)
    result = dataset(a=np.vstack([ends, -errors_at(p_value, 0.5), ends]))
    assert verdict(result, "bias(a) has an interior minimum over n")["verdict"] == expected


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize(("p_value", "expected"), [(0.04, "supported"), (0.06, "inconclusive")])
def test_an_equality_is_tested_at_both_ends_of_its_margin(sign, p_value, expected):
    result = dataset(a=sign * (0.5 - errors_at(p_value)))
    assert verdict(result, "a is unbiased within 0.5")["verdict"] == expected


def test_arithmetic_may_use_a_factor_that_every_term_fixes():
    found = verdict(dataset(a=noise(1, 0)), "bias(a, n=10) > n / 15")
    assert [cell["verdict"] for cell in found["cells"]] == ["holds", "fails"]
