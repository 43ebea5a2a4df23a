"""One small sample, what a study's protocol makes of it, and what scikit-learn does."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import linear_model
from support_fits import Spy, table

from simstudy import Study
from simstudy.distributions import Sampler

RNG = np.random.default_rng(0)
X = RNG.standard_normal((43, 6))
Y = 0.5 * X[:, 0] + RNG.standard_normal(43)
LABELS = (Y > 0.3).astype(int)
NUMBERS, CLASSES = table(X, Y), table(X, LABELS, 2)
Z = stats.norm.ppf(0.975)


def study_of(protocol, rows, truth=None, **keys):
    """Every sample is `rows`. The truth is taken on the rows of `truth`, by default the same."""
    test, groups = truth or rows, rows.keys.get("groups")

    def given(n, rng):
        some = np.arange(n) % len(rows.y)
        return (
            rows.x[some],
            rows.y[some],
            *([] if groups is None else [groups[some]]),
            test.x,
            test.y,
        )

    source = Sampler(given, task="classification" if rows.classes else "regression")
    return Study(source, protocols=protocol, n=len(rows.y), **keys)


def applied(protocol, rows, **keys):
    """The stored numbers, by metric."""
    replayed = study_of(protocol, rows, **keys).replay(0)
    return {metric: numbers for (_, metric), numbers in replayed.items()}


def first(outcome):
    return next(iter(outcome.values()))


def figures(outcome, metric=None):
    numbers = outcome[metric] if metric else first(outcome)
    ends = [numbers[end] for end in ("lower", "upper") if end in numbers]
    return numbers["estimate"], *(() if np.isnan(ends).all() else ends)


def seen(protocol, rows, **keys):
    """(train, test) row numbers at each prediction, but for the models of all rows."""
    Spy.seen, every = [], np.arange(len(rows.y))
    numbered, beyond = (
        replace(rows, x=every[:, None] * 1.0),
        replace(rows, x=0 * every[:, None] - 1.0),
    )
    applied(protocol, numbered, truth=beyond, learner=Spy(), **keys)
    return [
        (np.sort(a), np.unique(b))
        for a, b in Spy.seen
        if b[0] >= 0 and not np.array_equal(np.sort(a), every)
    ]


def splits(protocol, rows=NUMBERS, **keys):
    """As scikit-learn takes them. A protocol's splits follow its label, whatever the learner."""
    found = seen(protocol, rows, **keys)
    return [(train, np.setdiff1d(test, train)) for train, test in found]


def outer(pairs):
    """Those of a nested protocol's splits that have the most training rows, but for one."""
    most = max(len(train) for train, _ in pairs)
    return list(
        {tuple(test): (train, test) for train, test in pairs if len(train) >= most - 1}.values()
    )


def ridge(rows, penalty=1.0):
    return linear_model.Ridge(penalty).fit(X[rows], Y[rows])


def losses(train, test, penalty=1.0):
    return (ridge(train, penalty).predict(X[test]) - Y[test]) ** 2


def around(centre, half):
    return pytest.approx((centre, centre - half, centre + half))
