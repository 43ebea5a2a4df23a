"""Simulation: studies of any estimand, from Python and from the terminal."""

import re
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from scipy.special import stdtrit
from support import main

import simstudy
from simstudy import InputError, RunError, Simulation

FOREIGN = re.compile(r"protocol|learner|optimis|pessimis|risk|(?<![a-z])metric", re.I)


def normal(n, rng, mu=1.0, sd=2.0):
    return rng.normal(mu, sd, n)


def t_test(x):
    se = x.std(ddof=1) / len(x) ** 0.5
    reach = stdtrit(len(x) - 1, 0.975) * se
    mean = x.mean()
    return {"estimate": mean, "se": se, "lower": mean - reach, "upper": mean + reach}


def shifted(x, by=0.5):
    return {"estimate": x.mean() + by, "se": 1 / len(x) ** 0.5, "positive": x.mean() > 0}


def resampled(x, rng):
    return rng.spawn(1)[0].choice(x, len(x)).mean() + rng.random()


def run(*arguments, out=None, **keywords):
    return Simulation(*arguments, **keywords).run(out, 1, progress=False, report=False)


def near(row, name, expected):
    return abs(row[name] - expected) < 4 * row[f"{name}_mcse"]


@pytest.mark.slow
def test_measures_have_their_closed_forms():
    found = run(normal, [t_test, shifted], 1, 10, 4000)
    assert found["estimate"].dims == ("method", "replicate")
    assert not FOREIGN.search(" ".join([*map(str, found.variables), *found.attrs]))
    t, off = found.sel({"method": "t_test"}), found.sel({"method": "shifted"})
    assert near(t, "bias", 0)
    assert near(t, "variance", 0.4)
    assert near(t, "coverage", 0.95)
    assert near(t, "model_se", 0.4**0.5)
    assert near(off, "model_se_relative_error", -0.5)
    reach = stats.norm.ppf(0.975) / 2  # of Wald's interval, in true standard errors
    assert near(off, "coverage", np.diff(stats.norm.cdf([-reach, reach], 0.5 / 0.4**0.5))[0])
    assert near(off, "bias_eliminated_coverage", 2 * stats.norm.cdf(reach) - 1)
    assert near(off, "mean_positive", stats.norm.cdf(0.4**-0.5))
    assert off["direction"] == "too high"


def test_the_formulas_of_morris_white_and_crowther():
    found = run(normal, t_test, 1, 10, 500).sel({"method": "t_test"})
    se, estimates = found["se"].values, found["estimate"].values
    model = np.sqrt(np.mean(se**2))
    covered = (found["lower"] <= estimates.mean()) & (estimates.mean() <= found["upper"])
    expected = {
        "model_se": model,
        "model_se_mcse": np.sqrt(np.var(se**2, ddof=1) / (4 * 500 * model**2)),
        "model_se_relative_error": model / estimates.std(ddof=1) - 1,
        "bias_eliminated_coverage": float(covered.mean()),
    }
    assert {name: found[name].item() for name in expected} == pytest.approx(expected)


def test_a_test_rejects_at_one_minus_the_confidence():
    def z_test(x):
        return {"estimate": x.mean(), "p_value": stats.norm.sf(x.mean())}

    factors = {"mu": [0, 2], "confidence": [0.9, 0.99]}
    found = run(normal, z_test, lambda mu: mu, 4, 400, factors=factors)
    for mu in factors["mu"]:
        for confidence in factors["confidence"]:
            power, cell = stats.norm.sf(stats.norm.ppf(confidence) - mu), (mu, confidence, "z_test")
            error = abs(found["rejection_rate"].loc[cell] - power)
            assert error < 4 * (power * (1 - power) / 400) ** 0.5
    at_the_level = run(normal, lambda x: {"estimate": 0, "p_value": 1 / 20}, 0, 4, 5)
    assert at_the_level["rejection_rate"] == 1


@pytest.mark.parametrize(
    "truth",
    [
        lambda mu: mu,
        lambda data, mu: mu,
        lambda data, **settings: settings["mu"],
        lambda data, settings: settings["mu"],
        lambda data, n, sd, mu: mu * sd * len(data) / (2 * n),
    ],
)
def test_a_truth_gets_what_it_names(truth):
    found = run(normal, np.mean, truth, replicates=2, factors={"mu": [3, 5]})
    assert found["mean_truth"].values.ravel().tolist() == [3, 5]


def test_arguments_reach_the_functions_that_name_them():
    def generate(size, random, distribution, steps, sd, alpha):
        return [size, len(distribution), steps, sd, alpha]

    def method(data, alpha=0, steps=0, n=7):
        return {"estimate": np.prod(data), "alpha": alpha, "steps": steps, "n": n}

    factors = {"distribution": ["t", "normal"], "steps": [2], "sd": [3], "alpha": [0.5]}
    methods = {"plain": method, "bound": partial(method, alpha=9)}
    found = run(generate, methods, 0, 5, 2, factors=factors, parameters={"method.plain.steps": 4})
    found = found.squeeze()
    assert found["mean_estimate"].sel({"method": "plain"}).values.tolist() == [15, 90]
    own = found.sel(distribution="t")
    assert [own[f"mean_{name}"].values.tolist() for name in ("alpha", "steps", "n")] == [
        [0.5, 9],
        [4, 2],
        [7, 7],
    ]


@pytest.mark.slow_but_first
@pytest.mark.parametrize("wrap", [np.array, list, pd.Series, lambda x: {"x": (x,)}])
def test_a_method_changes_nothing_for_the_others(wrap):
    def inner(data):
        return data["x"][0] if isinstance(data, dict) else data

    def vandal(data, rng):
        inner(data)[0] = rng.random()
        return 0

    def first(data, rng):
        return inner(data)[0] + rng.random()

    def estimates(*methods):
        study = Simulation(lambda n, rng: wrap(rng.normal(size=n)), methods, 0, replicates=5)
        return study.run(progress=False)["estimate"].sel({"method": "first"})

    xr.testing.assert_identical(estimates(vandal, first), estimates(first))


def test_streams_differ_by_method_replicate_and_seed():
    methods = dict.fromkeys("ab", lambda x, rng: rng.random()) | {"data": lambda x: x}
    found = [run(lambda rng: rng.random(), methods, 0.5, 1, 1000, seed=s) for s in (0, 1)]
    draws = np.concatenate([one["estimate"].values for one in found])
    assert len(np.unique(draws)) == draws.size
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 1e-4
    assert np.abs(np.corrcoef(draws) - np.eye(6)).max() < 4 / 1000**0.5


@pytest.mark.slow
def test_an_extended_study_has_the_bits_of_a_whole_one(tmp_path):
    run(normal, resampled, 1, 5, 7, factors={"sd": [1]}, out=tmp_path)
    arguments = normal, [resampled, t_test], 1, 10, 20
    with pytest.raises(InputError, match="n was 5, and is now 10"):
        run(*arguments, factors={"sd": [1]}, out=tmp_path)
    arguments = normal, [resampled, np.median], 1, 5, 20
    extended = run(*arguments, factors={"sd": [3]}, out=tmp_path)
    xr.testing.assert_equal(extended, run(*arguments, factors={"sd": [1, 3]}))
    xr.testing.assert_equal(extended, simstudy.load(tmp_path))
    assert simstudy.verify(tmp_path, trust=True, n_jobs=1).outcome == "identical"
    assert simstudy.compare(extended, "median")["mse_ratio"].dims == ("sd", "method")
    assert simstudy.summarise(extended).variables.keys() == extended.variables.keys()
    study = Simulation(*arguments, factors={"sd": [1, 3]})
    assert np.median(study.sample(9, {"sd": 3})) == extended["estimate"].loc[3, "median", 9]
    replayed = study.replay(9, {"sd": 3})["resampled"]["estimate"]
    assert replayed == extended["estimate"].loc[3, "resampled", 9]


def test_precision_stops_each_method_on_its_own():
    methods = {"mean": np.mean, "first": lambda x: x[0]}
    found = run(normal, methods, 1, 100, 10_000, precision=0.08)
    assert found["n_replicates"].values.tolist() == [128, 1024]


def test_failures_cost_one_replicate_of_one_method():
    def fragile(x):
        return 1 / int(x[0] > 1) + np.log(x[1] - 1)

    study = Simulation(normal, [fragile, np.mean], 1, 2, 100)
    with pytest.warns(RuntimeWarning, match="ZeroDivisionError.*'fragile'"):
        found = study.run(progress=False)
    data = np.array([study.sample(i) for i in range(100)])
    expected = np.where(data[:, 0] > 1, np.where(data[:, 1] > 1, 0, 2), 1)
    assert found["status"].values.tolist() == [expected.tolist(), [0] * 100]
    assert found["n_warned"].values.tolist() == [(expected == 2).sum(), 0]
    with pytest.raises(ZeroDivisionError):
        study.replay(int(np.argmax(expected == 1)))


def test_a_factor_may_be_named_as_a_measure_that_is_not_stored():
    factors = {"correlation": [0, 0.5], "sd": [1]}
    found = run(lambda rng, correlation, sd: correlation * sd, float, 0, 1, 2, factors=factors)
    assert found["bias"].values.ravel().tolist() == [0, 0.5]
    assert "correlation_mcse" not in found
    assert "0.5" in simstudy.report.table(found)


def test_unseeded_draws_are_noted():
    found = run(lambda n, rng: np.random.normal(size=n), np.mean, 0, 5, 3)  # noqa: NPY002
    assert "global state" in found.attrs["messages"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"generate": lambda n: 0}, r"must take \(n, rng\)"),
        ({"generate": lambda n, rng, rho: 0}, "takes rho, which nothing sets"),
        ({"generate": lambda n, rng: None}, "returned None"),
        ({"generate": lambda n, rng: 1 / 0}, "In generate: ZeroDivisionError"),
        ({"factors": {"muu": [1]}}, "Did you mean 'mu'"),
        ({"factors": {"generate.muu": [1]}}, "Did you mean 'mu'"),
        ({"methods": {}}, "no method"),
        ({"methods": {"a": 3}}, "method.a must be a function"),
        ({"methods": lambda: 0}, "must take the data"),
        ({"methods": lambda x: (1, 2)}, "returned a tuple"),
        ({"methods": lambda x: {"se": 1}}, "no number called estimate"),
        ({"methods": lambda x: {"estimate": 0, "lower": 1, "upper": 0}}, "lower above upper"),
        ({"methods": lambda x: {"estimate": 0, "p_value": 5}}, "outside 0 to 1"),
        ({"truth": None}, "no truth"),
        ({"truth": np.nan}, "finite number"),
        ({"claims": "bias(maen) > 0"}, "Unknown method 'maen'"),
        ({"claims": "mean is nice"}, "Write it like"),
        ({"figures": [{"plot": "measure", "measure": "zzz"}]}, "Unknown measure"),
        ({"figures": [{"plot": "zzz"}]}, "Unknown plot"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises((InputError, RunError), match=message) as error:
        run(**{"generate": normal, "methods": np.mean, "truth": 1} | changes)
    assert not FOREIGN.search(str(error.value))


MODULE = '''
def draw(n, rng, distribution, centre=9, scale=1):
    """Values <scatter> about a centre."""
    return getattr(rng, distribution)(centre, scale, n)

def mean(x):
    if x[0] > 3.5:
        raise ValueError("too large")
    return {"estimate": x.mean(), "se": x.std() / len(x) ** 0.5, "p_value": 0.5, "size": len(x)}
'''
STUDY = """
estimand: the centre of symmetry
generate: located.draw
methods: {mean: located.mean, median: numpy.median, largest: numpy.max}
distribution: normal
centre: 1
truth: ${centre}
replicates: 40
claims: [bias(largest) > 0, mse(mean) < 1]
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "located.py").write_text(MODULE)
    (tmp_path / "s.yaml").write_text(STUDY)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    sys.modules.pop("located", None)


@pytest.mark.slow
def test_a_sweep_from_a_file_is_reported_in_its_own_words(folder, capsys):
    words = ["experiment=s.yaml", "method=[mean,median]", "out=out", "n_jobs=1"]
    assert main(["-m", "distribution=normal,laplace", "centre=0,2", *words]) == 0
    with xr.open_dataset(folder / "out/results.nc") as found:
        assert found["bias"].dims == ("distribution", "centre", "method")
        assert found["mean_truth"].loc["laplace", :, "median"].values.tolist() == [0, 2]
    assert main(["verify", "out", "trust=true", "n_jobs=1"]) == 0
    texts = [path.read_text() for path in folder.glob("out/**/*.*[dvxl]")]
    texts += [re.sub("<!--.*?-->", "", path.read_text()) for path in folder.glob("out/*/*.svg")]
    for text in (*capsys.readouterr(), *texts):
        assert not FOREIGN.findall(re.sub('base64,[^"]*', "", text))
    methods = (folder / "out/methods.md").read_text()
    assert "The estimand is the centre of symmetry." in methods
    assert "= 9" not in methods
    assert "about a centre." in methods
    assert "with `scale` = 1" in methods
    assert "<scatter>" not in (folder / "out/report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("extra", ["", "hydra: {sweeper: {params: {n: '5,9'}}}"])
def test_the_stored_file_repeats_the_study(folder, extra):
    (folder / "s.yaml").write_text(STUDY + extra)
    quiet = ["n_jobs=1", "report=false"]
    assert main(["experiment=s.yaml", "generate.centre=-1", "out=a", *quiet]) == 0
    assert main(["experiment=a/study.yaml", "out=b", *quiet]) == 0
    xr.testing.assert_equal(simstudy.load("a"), simstudy.load("b"))
    assert (simstudy.load("a")["mean_estimate"].sel({"method": "mean"}) < 0).all()


@pytest.mark.slow
def test_a_simulation_needs_no_file(folder):
    words = ["generate=located.draw", "method=[numpy.mean]", "truth=3", "centre=3", "replicates=5"]
    assert main([*words, "distribution=laplace", "out=a", "report=false", "n_jobs=1"]) == 0
    assert simstudy.load("a")["method"].values.tolist() == ["mean"]
    assert main(["replay", "a", "replicate=2", "method=mean", "trust=true"]) == 0
    assert main(["verify", "a"]) == 2  # it names code that is not ours


@pytest.mark.slow
def test_conformal_coverage_has_its_beta_law(tmp_path):
    study = Simulation.named("conformal", n=100, replicates=1000)
    coverage = study.run(tmp_path, 1, report=False)["estimate"].loc[100]
    assert stats.kstest(coverage.loc["conformal"], stats.beta(91, 10).cdf).pvalue > 1e-3
    assert stats.kstest(coverage.loc["uncorrected"], stats.beta(90, 11).cdf).pvalue > 1e-3
    assert simstudy.verify(tmp_path, 5, n_jobs=1).outcome == "identical"
