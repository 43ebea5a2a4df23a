"""What makes two studies the same: settings, source files, fitted models and data."""

import importlib
import json
import sys
from functools import partial

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from support import assert_same_bits, main, run

from simstudy import InputError, Study
from simstudy.learners import Estimator, Fixed

pytestmark = pytest.mark.usefixtures("unrendered")
SMALL = {"protocols": "holdout", "replicates": 3, "truth_samples": 20}
X = np.random.default_rng(0).standard_normal((20, 5))


SAMPLER = """
import lab_helpers

def draw(n, rng):
    x = rng.standard_normal((n, 1))
    return x, lab_helpers.smooth(x[:, 0]) + rng.standard_normal(n)
"""


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """Runs a sampler with this helper in another module, as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run_with(helper, **keys):
        (tmp_path / "lab_helpers.py").write_text(helper, newline="")
        (tmp_path / "lab_sampler.py").write_text(SAMPLER)
        importlib.invalidate_caches()
        try:
            return run("lab_sampler.draw", **SMALL | {"out": tmp_path / "out"} | keys)
        finally:
            del sys.modules["lab_helpers"], sys.modules["lab_sampler"]

    return run_with


@pytest.mark.slow
def test_a_changed_helper_in_another_module_is_refused(lab, tmp_path):
    lab("def smooth(x):\n    return x\n")
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    with pytest.raises(InputError, match=r"the code of distribution\.function changed"):
        lab("def smooth(x):\n    return 2 * x\n", replicates=6)
    assert before == {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}


@pytest.mark.slow
def test_a_change_that_shows_only_in_a_late_replicate_is_refused(lab):
    keys = {"learner": "sklearn.linear_model.Ridge", "replicates": 40, "truth_samples": 20}
    lab("def smooth(x):\n    return x\n", **keys)
    rare = "def smooth(x):\n    return x.clip(max=2.8)\n"
    changed = lab(rare, out=None, **keys)["estimate"]
    same = (changed == lab("def smooth(x):\n    return x\n", **keys)["estimate"]).values.ravel()
    assert same[:3].all()
    assert not same.all()
    with pytest.raises(InputError, match="the code of"):
        lab(rare, **keys)


@pytest.mark.slow
@pytest.mark.parametrize(
    "helper",
    [
        "# A comment.\r\ndef smooth(x):\r\n\r\n    return x\r\n",
        "def smooth(x):\n    return x\ndef unrelated(): ...\n",
    ],
)
def test_an_edit_that_changes_no_number_extends(helper, lab):
    lab("def smooth(x):\n    return x\n")
    assert_same_bits(lab(helper, replicates=6), lab(helper, replicates=6, out=None))


@pytest.mark.slow
def test_a_file_that_the_code_reads_is_noticed(lab, tmp_path):
    slope = tmp_path / "slope.txt"
    helper = f"import numpy\nsmooth = lambda x: x * numpy.loadtxt({str(slope)!r})\n"
    slope.write_text("1")
    lab(helper)
    slope.write_text("2")
    with pytest.raises(InputError, match="recomputing gives another estimate of holdout"):
        lab(helper, replicates=6)


def test_closures_of_one_function_are_not_taken_for_each_other():
    def sampler(noise):
        return lambda n, rng: (rng.random((n, 1)), noise * rng.standard_normal(n))

    def loss(factor):
        return lambda y, predicted: factor * (y - predicted) ** 2

    factors = {"distribution": {"quiet": sampler(1), "loud": sampler(3)}}
    result = run(factors=factors, metrics={"once": loss(1), "twice": loss(2)}, **SMALL)
    estimate = result["estimate"].squeeze().values
    np.testing.assert_allclose(estimate[1], 9 * estimate[0])
    np.testing.assert_allclose(estimate[:, 1], 2 * estimate[:, 0])


@pytest.mark.slow
def test_a_setting_that_is_added_later_is_no_difference(tmp_path):
    result = run(learner=Fixed(), **SMALL)
    config = json.loads(result.attrs["config"])
    del config["learner"]["slope"]
    result.assign_attrs(config=json.dumps(config)).to_netcdf(tmp_path / "results.nc")
    with pytest.raises(InputError, match="seed was 0, and is now 1") as refusal:
        run(learner=Fixed(), seed=1, out=tmp_path, **SMALL)
    assert "slope" not in str(refusal.value)
    with pytest.raises(InputError, match="another study"):
        run(learner=Fixed(2.0), out=tmp_path, **SMALL)
    assert run(learner=Fixed(), out=tmp_path, **SMALL | {"replicates": 4}).n_replicates == 4


def line(column):
    return LinearRegression().fit(X, X[:, column])


class Wrapper:
    def __init__(self, model):
        self.model = model

    def fit(self, x, y):
        return self

    def predict(self, x):
        return self.model.predict(x)


def reading(value):
    return lambda n, rng: value


HOLDERS = {
    "frozen": lambda i: FrozenEstimator(line(i)),
    "frozen step": lambda i: make_pipeline(
        FrozenEstimator(StandardScaler().fit(X + i)), LinearRegression()
    ),
    "frozen in a grid": lambda i: GridSearchCV(
        Wrapper(None), {"model": [FrozenEstimator(line(i))]}
    ),
    "grid": lambda i: GridSearchCV(LogisticRegression(), {"C": np.arange(1, 2000) + i}),
    "splitter": lambda i: GridSearchCV(LogisticRegression(), {}, cv=KFold(3 + i)),
    "folds": lambda i: GridSearchCV(LogisticRegression(), {}, cv=PredefinedSplit([0, 1, i])),
    "wrapper": lambda i: Wrapper(line(i)),
    "method": lambda i: FunctionTransformer(line(i).predict),
    "keyword": lambda i: partial(reading, value=line(i)),
    "count or share": lambda i: RandomForestRegressor(max_features=[1, 1.0][i]),
}


class Holder:
    def __init__(self, held=None):
        self.held = held

    def fit(self, x, y):
        return self

    def predict(self, x):
        return x[:, 0]


def key(learner):
    return run(learner=learner, **SMALL | {"replicates": 1}).key.item()


@pytest.mark.slow_but_first
@pytest.mark.parametrize("make", HOLDERS.values(), ids=HOLDERS)
def test_what_shapes_predictions_shapes_the_key(make):
    assert key(Holder(make(0))) == key(Holder(make(0))) != key(Holder(make(1)))


def test_a_fit_that_is_thrown_away_shapes_no_key():
    assert key(line(0)) == key(LinearRegression())


@pytest.mark.slow
def test_another_frozen_estimator_is_another_study(tmp_path):
    run(learner=FrozenEstimator(line(0)), out=tmp_path, **SMALL)
    longer = run(learner=FrozenEstimator(line(0)), out=tmp_path, **SMALL | {"replicates": 4})
    assert longer["n_replicates"] == 4
    with pytest.raises(InputError, match=r"the state of learner\.estimator changed"):
        run(learner=FrozenEstimator(line(1)), out=tmp_path, **SMALL)


def stored(estimator):
    return Study(learner=estimator).describe()["learner"]["estimator"]


def test_an_estimator_is_stored_without_its_defaults():
    assert stored(LogisticRegression(C=3)).keys() == {"_target_", "C", "_version_"}


@pytest.mark.slow
def test_an_installed_package_is_known_by_its_version(tmp_path):
    lightgbm = pytest.importorskip("lightgbm")
    words = "learner=lightgbm.LGBMRegressor learner.verbose=-1 learner.n_estimators=2"
    words += " learner.n_jobs=1 protocol=holdout replicates=2 n_jobs=1 report=false"
    assert main([*words.split(), f"out={tmp_path}"]) == 0
    estimator = Study.named(tmp_path / "study.yaml").learner.estimator
    assert stored(estimator) == {
        "_target_": "lightgbm.LGBMRegressor",
        "_version_": lightgbm.__version__,
        **{"verbose": -1, "n_estimators": 2, "n_jobs": 1},
    }
    nested = Estimator(make_pipeline(estimator)).updated({"lgbmregressor.max_bin": 7})
    assert nested.estimator[0].get_params()["max_bin"] == 7
    with pytest.raises(InputError, match="verbos"):
        Estimator(LogisticRegression()).updated({"verbos": 1})
