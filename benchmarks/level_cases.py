"""The settings of `levels.py`: populations on which an interval or a test may lose its level.

Each case is the arguments of a `Study`. The constants were set on `TUNING`, and revised once after
`REVISING` had been run. `CONFIRMING` played no part.
"""

from functools import cache

import numpy as np
import pandas as pd
from dependent_comparisons import series
from real_tables import TABLES, RealTable

from simstudy import protocols as p
from simstudy.distributions import (
    Autoregressive,
    Clustered,
    FromTable,
    Linear,
    LogisticLabels,
    Sampler,
    SpatialField,
)
from simstudy.learners import KNN, Constant, Forest, Logistic, Ridge, Tree

SLOPE = {"calibration_slope": {"use": "calibration_slope", "pooled": True}}
NUMBERS, CLASSES = ["squared", "rmse", "r2", "absolute"], ["brier", "auc", "zero_one"]
MORE_TABLES = {
    "heights": RealTable("mosaicData::Galton", "height", "father mother sex nkids", "smooth"),
    "reading": RealTable("Ecdat::Star", "treadssk", "tmathssk totexpk sex freelunk", "smooth"),
    "spending": RealTable("Ecdat::VietNamH", "lntotal", "age educyr farm urban hhsize", "smooth"),
    "incomes": RealTable("wooldridge::k401ksubs", "inc", "marr male age fsize e401k", "skewed"),
    "medical": RealTable("Ecdat::MedExp", "med", "lc idp ndisease linc age", "long tail"),
    "delays": RealTable("nycflights13::flights", "dep_delay", "hour month distance", "long tail"),
    "cards": RealTable("AER::CreditCard", "expenditure", "income age owner months", "long tail"),
    "earnings": RealTable("AER::CPSSW8", "earnings", "gender age region education", "skewed"),
    "births": RealTable("wooldridge::bwght2", "bwght", "mage meduc npvis cigs male", "smooth"),
    "scores": RealTable("mlmRev::Chem97", "gcsescore", "score gender age", "smooth"),
    "wages": RealTable("AER::CPS1988", "wage", "education experience smsa parttime", "long tail"),
    "wealth": RealTable("wooldridge::k401ksubs", "nettfa", "inc marr age fsize", "long tail"),
    "houses": RealTable(
        "modeldata::ames", "Sale_Price", "Lot_Area Gr_Liv_Area Year_Built Misc_Val", "wild values"
    ),
}


def table(name):
    return lambda: (TABLES | MORE_TABLES)[name].distribution


def lognormal_target(sigma):
    def draw(n, rng):
        x = rng.standard_normal((n, 3))
        return x, np.exp(sigma * (0.5 * x[:, 0] + 0.87 * rng.standard_normal(n)))

    return Sampler(draw)


def wild_values(share, size):
    """A share of one feature's values are recording errors, which the target ignores."""

    def draw(n, rng):
        x = rng.standard_normal((n, 3))
        y = x.sum(1) + rng.standard_normal(n)
        x[:, 0] += size * (rng.random(n) < share) * rng.lognormal(0, 0.5, n)
        return x, y

    return Sampler(draw)


def lognormal_feature(sigma):
    """The target is linear in the feature's logarithm."""

    def draw(n, rng):
        x = rng.standard_normal((n, 3))
        y = x.sum(1) + rng.standard_normal(n)
        return np.column_stack([np.exp(sigma * x[:, 0]), x[:, 1:]]), y

    return Sampler(draw)


@cache
def panel(memory, shock):
    """Twenty firms in each of 3,000 years, with a yearly shock. The truth is over 500 years."""
    rng = np.random.default_rng(0)
    years = np.repeat(np.arange(3000), 20)
    paths = np.hstack([series(memory).function(3000, rng)[0] for _ in range(6)])
    x = rng.standard_normal((len(years), 2))
    y = x.sum(1) + shock * paths[years, 20] + paths[:, :20].ravel()
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "year": years, "y": y})
    return FromTable(data=frame, target="y", time="year", horizon=500)


def case(distribution, n, learner=None, protocol=None, metrics=NUMBERS, replicates=1500):
    classes = metrics is CLASSES or metrics is SLOPE
    return {
        "distribution": distribution,
        "learner": learner or (Logistic() if classes else Ridge()),
        "protocols": protocol or p.KFold(repeats=2, stratified=classes, interval="calibrated"),
        "metrics": metrics,
        "n": n,
        "replicates": replicates,
    }


def groups(number, similarity=0.5, n=200, classes=False, learner=None):
    population = Clustered(LogisticLabels() if classes else Linear(), number, similarity)
    folds = p.KFold(min(number, 5), grouped=True, interval="calibrated")
    return case(population, n, learner, folds, CLASSES if classes else NUMBERS, 2000)


def in_time(distribution, n, learner=None, metrics=NUMBERS):
    return case(distribution, n, learner, p.Forward(), metrics, 2000)


def labels(memory):
    def draw(n, rng):
        x, y = series(memory).function(n, rng)
        return x, (y > 0.7).astype(int)

    return Sampler(draw, joint=True)


def years(number, memory=0.5, shock=0.5):
    return in_time(lambda: panel(memory, shock), 20 * number)


def slope(distribution, n, learner=None, protocol=None, replicates=800):
    return case(distribution, n, learner, protocol, SLOPE, replicates)


def null(distribution, learner, protocol, own, other, n=200):
    """One learner on two mirrored sets of features, so that every rejection is false."""
    return case(distribution, n, learner, protocol, ["squared"], 2000) | {
        "steps": {"columns": {"keep": own}},
        "versus": {"use": learner, "step": {"columns": {"keep": other}}},
        "truth_samples": 100,
    }


def on_map(width, learner, n=200, **more):
    folds = p.SpatialKFold(test="guarded_t")
    return null(SpatialField(range=width, **more), learner, folds, [2], [3], n)


FOREST = Forest(n_estimators=25)
NESTED = {"tune": {"penalty": [0.1, 3, 100]}, "tune_metric": "brier"}
TUNING = {
    "ordinary": {
        f"{name}, {n}": case(table(name), n)
        for name in ("log_wages", "grades", "computers", "deliveries")
        for n in (100, 300)
    },
    "tails": {
        **{f"doctor_visits, {n}": case(table("doctor_visits"), n) for n in (100, 500)},
        **{f"physician_visits, {n}": case(table("physician_visits"), n) for n in (100, 200)},
        "diamonds, 200": case(table("diamonds"), 200),
        **{f"lognormal 1, {n}": case(lognormal_target(1), n) for n in (50, 200)},
        "lognormal 0.5, 100": case(lognormal_target(0.5), 100),
        **{f"t(3) noise, {n}": case(Linear(noise_df=3), n) for n in (100, 500)},
        "t(5) noise, 100": case(Linear(noise_df=5), 100),
        "2% wild values, 200": case(wild_values(0.02, 30), 200),
        "0.5% wild values, 200": case(wild_values(0.005, 30), 200),
        **{f"lognormal feature, {n}": case(lognormal_feature(1.5), n) for n in (100, 300)},
    },
    "groups": {
        **{f"{number} groups": groups(number) for number in (3, 5, 10, 20, 40)},
        "5 groups, similarity 0.8": groups(5, 0.8),
        "5 groups, similarity 0.2": groups(5, 0.2),
        **{f"{number} groups, classes": groups(number, classes=True) for number in (5, 10)},
    },
    "time": {
        "the right order, 200": in_time(Autoregressive(order=3), 200),
        "a season, 200": in_time(Autoregressive(season=2), 200),
        **{
            f"errors correlate by {r}, {n}": in_time(Autoregressive((r,)), n, Constant())
            for r, n in ((0.5, 200), (0.8, 200), (0.95, 60), (0.95, 200), (0.95, 1000))
        },
        **{f"a panel of {number} years": years(number) for number in (6, 12, 20)},
        "a persistent panel of 12 years": years(12, 0.9, 1),
    },
    "slope": {
        "credit, 150": slope(table("credit"), 150),
        "churn, 300": slope(table("churn"), 300),
        "weak signal, 100": slope(LogisticLabels(signal=0.5), 100),
        "strong signal, 100": slope(LogisticLabels(dim=10, signal=2.5), 100),
        "credit, nested, 150": slope(
            table("credit"), 150, None, p.Nested(stratified=True, interval="calibrated"), 300
        )
        | NESTED,
    },
    "maps": {
        **{f"range {width}, 1-NN": on_map(width, KNN(1)) for width in (0.05, 0.1, 0.2, 0.4)},
        "range 0.2, ridge": on_map(0.2, Ridge()),
        "range 0.8, 1-NN": on_map(0.8, KNN(1)),
    },
}
REVISING = {
    "ordinary": {
        **{f"{name}, 150": case(table(name), 150) for name in ("earnings", "births", "scores")},
        "earnings, forest, 100": case(table("earnings"), 100, FOREST, replicates=300),
        "60 groups": groups(60, 0.3, 300),
        "a series of 300": in_time(Autoregressive((0.6, 0.2)), 300),
        "a panel of 15 independent years": years(15, 0, 0.2),
    },
    "tails": {
        **{f"{name}, 150": case(table(name), 150) for name in ("wages", "wealth", "houses")},
        "wages, 1000": case(table("wages"), 1000, replicates=500),
        "lognormal 0.75, 100": case(lognormal_target(0.75), 100),
        "lognormal feature 1, 150": case(lognormal_feature(1), 150),
        "1% very wild values, 400": case(wild_values(0.01, 1000), 400),
    },
    "groups": {
        "5 groups, 1-NN": groups(5, 0.6, 100, learner=KNN(1)),
        "7 groups": groups(7, 0.4, 350),
        "10 groups, similarity 0.8": groups(10, 0.8),
        "5 groups, classes, similarity 0.9": groups(5, 0.9, classes=True),
    },
    "time": {
        "errors correlate by 0.9, 100": in_time(Autoregressive((0.9,)), 100, Constant()),
        "errors correlate by 0.95, 120": in_time(Autoregressive((0.95,)), 120, Constant()),
        "errors correlate by 0.98, 400": in_time(Autoregressive((0.98,)), 400, Constant()),
        "features and noise correlate by 0.95, 300": in_time(series(0.95), 300),
        "labels of that, 300": in_time(labels(0.95), 300, metrics=CLASSES),
        "a panel of 9 years": years(9, 0.7, 0.7),
    },
    "slope": {
        **{f"{name}, 200": slope(table(name), 200) for name in ("telecom", "pensions")},
        "loans, default model, 300": slope(table("loans"), 300, "auto_linear", replicates=300),
        "telecom, holdout, 200": slope(
            table("telecom"), 200, None, p.Holdout(stratified=True, interval="calibrated")
        ),
        "telecom, .632+, 150": slope(
            table("telecom"), 150, None, p.Bootstrap632Plus(25, interval="calibrated"), 300
        ),
    },
    "maps": {
        "range 0.2, tree": on_map(0.2, Tree()),
        "range 0.3, 5-NN, 100": on_map(0.3, KNN(5), 100),
        "range 0.3, 1-NN, noisy": on_map(0.3, KNN(1), noise=1.5),
        "range 0.3, 1-NN, clustered": on_map(0.3, KNN(1), sampling="clustered"),
    },
}
CONFIRMING = {
    "ordinary": {
        **{f"{name}, 200": case(table(name), 200) for name in ("heights", "reading", "spending")},
        "spending, forest, 100": case(table("spending"), 100, FOREST, replicates=300),
        "50 groups": groups(50, 0.4, 250),
        "a series of 150": in_time(Autoregressive((0.4, -0.3)), 150),
        "a panel of 10 independent years": years(10, 0, 0.3),
    },
    "tails": {
        **{f"{name}, 200": case(table(name), 200) for name in ("incomes", "medical", "delays")},
        "cards, 100": case(table("cards"), 100),
        "lognormal 0.6, 200": case(lognormal_target(0.6), 200),
        "lognormal feature 1.2, 80": case(lognormal_feature(1.2), 80),
        "3% wild values, 150": case(wild_values(0.03, 100), 150),
        "t(3) noise, 300": case(Linear(noise_df=3), 300),
        "t(4) noise, 150": case(Linear(noise_df=4), 150),
    },
    "groups": {
        "5 groups, 400": groups(5, 0.5, 400),
        "10 groups, similarity 0.7": groups(10, 0.7, 300),
        "6 groups, classes, similarity 0.8": groups(6, 0.8, 240, classes=True),
    },
    "time": {
        "errors correlate by 0.95, 100": in_time(Autoregressive((0.95,)), 100, Constant()),
        "errors correlate by 0.95, 500": in_time(Autoregressive((0.95,)), 500, Constant()),
        "features and noise correlate by 0.95, 150": in_time(series(0.95), 150),
        "labels of that, 150": in_time(labels(0.95), 150, metrics=CLASSES),
        **{f"a panel of {number} years": years(number, 0.6, 0.6) for number in (7, 16)},
    },
    # The maps' constant was not revised. The slope's was, once, after these cases had been run.
    "slope": REVISING.pop("slope"),
    "maps": REVISING.pop("maps"),
}
