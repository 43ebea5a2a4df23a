"""Fits and splits on given rows, as `evaluate` shows them."""

import itertools
import warnings
from dataclasses import dataclass, field, replace

import numpy as np

from simstudy import evaluate


@dataclass(frozen=True)
class Rows:
    """`keys` go to `evaluate`: `weights`, `groups`, `time` or `coordinates`."""

    x: np.ndarray
    y: np.ndarray
    classes: int = 0
    keys: dict = field(default_factory=dict)

    def take(self, rows):
        return replace(self, x=self.x[rows], y=self.y[rows])


def table(x, y, classes=0, **keys):
    x = np.array(x, float).reshape(len(y), -1)
    return Rows(x, np.array(y, int if classes else float), classes, keys)


def evaluated(rows, protocol="resubstitution", learner=None, **keys):
    """With a study's default learner and metric."""
    keys = {"metrics": "zero_one" if rows.classes else "squared", **rows.keys, **keys}
    keys |= {"task": "classification" if rows.classes else "regression", "checks": False}
    learner = ("logistic" if rows.classes else "ridge") if learner is None else learner
    with warnings.catch_warnings(action="ignore"):
        return evaluate(rows.x, rows.y, protocol=protocol, learner=learner, n_jobs=1, **keys)


def fitted(learner, rows, **keys):
    return evaluated(rows, learner=learner, **keys).model


def finest(learner, classes):
    """The most telling kind of output."""
    if classes and learner.label in ("svm", "kernel_ridge"):
        return "score" if classes == 2 else "prediction"
    return "probability" if classes else "prediction"


def output_of(model, x, output):
    """Of our model or of scikit-learn's. Of two probabilities, the second."""
    if output != "probability":
        return model.predict(x) if output == "prediction" else model.decision_function(x)
    shares = model.predict_proba(x)
    return shares[:, 1] if shares.shape[1] == 2 else shares


def held_out(result, output="prediction"):
    """For each row in `result.dataset.row`, from the first model that had not seen it."""
    values = result.dataset["predicted" if output == "prediction" else output].values
    return values[:, 1] if values.shape[1:] == (2,) else values


def by_split(learner, rows, pairs, at, **keys):
    """An evaluation that trains as `pairs` do, and tests each model on its own copy of `at`."""
    n, added = len(rows.y), len(pairs) * len(at)
    probes = n + np.arange(added).reshape(len(pairs), -1)
    x = np.vstack([rows.x, *[at] * len(pairs)])
    y = np.r_[rows.y, np.arange(added) % (rows.classes or 2)]
    if (weights := rows.keys.get("weights")) is not None:
        keys["weights"] = np.r_[weights, np.full(added, np.mean(weights))]
    splits = [(train, own) for (train, _), own in zip(pairs, probes, strict=True)]
    return evaluated(Rows(x, y, rows.classes), splits, learner, **keys)


def outputs_by_split(learner, rows, pairs, at, output="prediction", **keys):
    """(splits, len(at), ...)"""
    values = held_out(by_split(learner, rows, pairs, at, **keys), output)
    return values.reshape(len(pairs), len(at), *values.shape[1:])


def one_fit(X, y, fit, rng):
    """A protocol for the sake of that fit's warnings."""
    fit(X, y)
    return 0.0


def about_fits(result):
    """The cautions that a fit gave rise to."""
    return [text for text in result.cautions if text.startswith("A fit")]


class Spy:
    """Notes the first feature of the rows that each model is trained and tested on."""

    seen = None

    def __init__(self, level=0):
        self.level = level

    def fit(self, x, y):
        self.rows = np.asarray(x)[:, 0].astype(int)

    def predict(self, x):
        Spy.seen.append((self.rows, np.asarray(x)[:, 0].astype(int)))
        return np.full(len(x), self.level)


def spied(protocol, rows, **keys):
    """(train, test) row numbers at each prediction, but for the models of all rows."""
    Spy.seen, every = [], np.arange(len(rows.y))
    evaluated(replace(rows, x=every[:, None] * 1.0), protocol, Spy(), **keys)
    return [
        (np.sort(a), np.unique(b)) for a, b in Spy.seen if not np.array_equal(np.sort(a), every)
    ]


def splits_of(protocol, rows, **keys):
    """As scikit-learn takes them. A protocol's splits follow its label, whatever the learner."""
    return [(train, np.setdiff1d(test, train)) for train, test in spied(protocol, rows, **keys)]


def candidate(index):
    """The `tune_rule` that always takes this one."""
    return lambda losses, candidates: index


def degrees_of_freedom(learner, rows, **keys):
    """Those by which GCV exceeds the training error."""
    found = evaluated(rows, ["resubstitution", "gcv"], learner, **keys).estimates.estimate
    return len(rows.y) * (1 - np.sqrt(found.iloc[0] / found.iloc[1]))


def averaged(learner, rows, tune, choices):
    """The evaluation by `nested`, if its folds choose these candidates."""
    turns = itertools.cycle(choices)
    protocol = {"use": "nested", "k": len(choices), "inner_k": 2}
    return evaluated(rows, protocol, learner, tune=tune, tune_rule=lambda *_: next(turns))
