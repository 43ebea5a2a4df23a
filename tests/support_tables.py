"""A table as `evaluate` understands it."""

import json
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from simstudy import evaluate


def halves(n, rng):
    """Holds out every row."""
    first = np.arange(n) < n // 2
    return [(first, ~first), (~first, first)]


def read(X, y=None, **options):
    """`x` and `y` as a protocol of one's own gets them, and what the result says of the table.

    `rows` are their numbers in the source, in the order in which they are used.
    """
    seen = {}

    def look(X, y, fit, rng, score):
        seen.update(x=X.copy(), y=y.copy())
        return 0.0

    keys = {"learner": "constant", "protocol": [halves, look], "checks": False, "n_jobs": 1}
    with warnings.catch_warnings(action="ignore"):
        result = evaluate(X, y, **keys | options)
    data = result.dataset
    terms = () if result.coefficients is None else tuple(result.coefficients.index[1:])
    return SimpleNamespace(
        **seen,
        result=result,
        rows=data["row"].values,
        labels=tuple(result.model.classes_.tolist()),
        terms=terms,
        columns={term.partition("=")[0] for term in terms},
        summary=data.attrs["table"],
        digest=json.loads(data.attrs["config"])["data"]["digest"],
    )


class OnlyNumbers(BaseEstimator):
    """It takes no DataFrame, so it gets encoded rows. It keeps those that it last predicted."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, x, y):
        self.answer_ = np.asarray(y)[0]
        self.predict(x)
        return self

    def predict(self, x):
        if not isinstance(x, np.ndarray) or x.dtype != float:
            raise TypeError("only an array of numbers will do")
        OnlyNumbers.last = x
        return np.full(len(x), self.answer_)


def encoded(model, rows):
    """New rows as they reach `OnlyNumbers`."""
    model.predict(rows)
    return OnlyNumbers.last


FRAME = pd.DataFrame(
    {"x": np.cos(np.arange(24)), "city": ["Zürich", "New York"] * 12, "y": np.sqrt(np.arange(24))}
)


WRITERS = {
    **{f"csv.{end}": lambda p: FRAME.to_csv(p, index=False) for end in ("gz", "bz2", "xz", "zip")},
    "dta": FRAME.to_stata,
    "dta.gz": FRAME.to_stata,
    "feather": FRAME.to_feather,
    "json": lambda path: FRAME.to_json(path, double_precision=15),
    "jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True, double_precision=15),
}
