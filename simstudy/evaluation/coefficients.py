"""The coefficients of a linear model, by the names and in the units of the table's columns.

They are measured: one column at a time is changed, and the model's linear predictor is read. So
any steps that are themselves linear are undone, whoever wrote them. The equation that results must
give the model's own value at every row of the table.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, cast

import numpy as np
from scipy.special import expit, softmax

from simstudy.core.arrays import BUDGET, Dataset, Floats, Ints, slices
from simstudy.core.failures import CODE_ERRORS
from simstudy.learners.fitted import Fitted
from simstudy.learners.trained import Trained
from simstudy.tables import Table
from simstudy.tables.column import written

_MOST_COLUMNS, _MOST_COLUMNS_OF_ESTIMATOR = 10_000, 500  # the cost grows with their square
_CHECKED_ROWS = 50


class Equation(NamedTuple):
    """`values` (1 + terms, L) begin with the intercept. L is 1, or K for several classes."""

    terms: list[str]
    values: Floats
    predicts: str  # prediction, log of the prediction, log-odds, score, and so on
    note: str


def _measured(predictor: Callable[[Floats], Floats], x: Floats, references: Ints) -> Floats | None:
    """(1 + p, L), with 0 for each category's first level; None unless `predictor` is linear."""
    columns, is_level = np.arange(x.shape[1]), references >= 0
    base = np.where(is_level, references == columns, x.min(0))
    moved = np.where(is_level, 1.0, x.max(0))
    at_base, changes = predictor(base[None]), []
    for some in slices(len(columns), 8 * BUDGET // len(columns)):
        own = columns[some]
        probes, rows = np.tile(base, (len(own), 1)), np.arange(len(own))
        probes[rows[is_level[own]], references[own[is_level[own]]]] = 0
        probes[rows, own] = moved[own]
        changes.append(predictor(probes) - at_base)
    change, expected = np.concatenate(changes), predictor(x)
    rounding = 1e-14 * max(np.abs(at_base).max(), np.abs(expected).max())
    change[np.abs(change) <= rounding] = 0
    slopes = change / np.where(moved == base, np.inf, moved - base)[:, None]
    blocks = slices(len(x), BUDGET // len(columns))
    error = np.max([np.abs(at_base + (x[b] - base) @ slopes - expected[b]).max() for b in blocks])
    if not error <= 1e-5 * np.ptp(expected, axis=0).max() + 100 * rounding:
        return None
    return np.vstack([at_base - base @ slopes, slopes])


def _is_log_odds(fitted: Fitted, x: Floats, scores: Floats) -> bool:
    if not fitted.gives("probability"):
        return False
    shares = expit(scores[:, 0]) if fitted.classes == 2 else softmax(scores, 1)
    return np.allclose(fitted.output(x, "probability"), shares, atol=1e-6)


def _on_own_columns(fitted: Fitted, table: Table) -> Equation | None:
    most = _MOST_COLUMNS_OF_ESTIMATOR if fitted.models.trained() else _MOST_COLUMNS
    gaps = np.isnan(table.x)
    x = np.where(gaps, np.nan_to_num(np.fmin.reduce(table.x)), table.x) if gaps.any() else table.x
    if x.shape[1] > most or fitted.models.linear_predictor(x[:1]) is None:
        return None
    predictor = cast(Callable[[Floats], Floats], fitted.models.linear_predictor)
    references, some = table.encoder.references, x[:_CHECKED_ROWS]
    values, predicts = _measured(predictor, x, references), "prediction"
    if fitted.classes:
        predicts = "log-odds" if _is_log_odds(fitted, some, predictor(some)) else "score"
    elif fitted.target.horizon:
        predicts = "log cumulative hazard"
    elif values is None:
        values = _measured(lambda rows: np.log(predictor(rows)), x, references)
        predicts = "log of the prediction"
    if values is None:
        return None
    note = "They are per unit of each column"
    if (references >= 0).any():
        note += ", and against each category's first level"
    if gaps.any():
        note += ". They hold for rows without missing numbers"
    return Equation(list(table.feature_names), values, predicts, f"{note}.")


def _of_last_step(trained: Trained, table: Table) -> Equation | None:
    """scikit-learn's own `coef_`, with the names of the columns that reach the last step."""
    before, last = trained.last_step()
    by_pairs = trained.classes > 2 and hasattr(last, "dual_coef_")  # not one row for each class
    if by_pairs or not hasattr(last, "coef_"):
        return None
    slopes = np.atleast_2d(last.coef_.toarray() if hasattr(last.coef_, "toarray") else last.coef_)
    values = np.vstack([np.broadcast_to(last.intercept_, len(slopes)), slopes.T])
    if trained.classes:
        values = trained.in_coded_order(values)
    if before is not None:
        names = list(before.get_feature_names_out())
        note = "They are for the columns as the pipeline's last step gets them, not the table's."
    else:
        names = list(getattr(last, "feature_names_in_", list(table.feature_names)))
        if len(names) != slopes.shape[1]:
            names = [f"x{place}" for place in range(slopes.shape[1])]
        note = "They are the estimator's own coef_."
    fits = len(names) == slopes.shape[1]
    return Equation(list(map(str, names)), values, "linear predictor", note) if fits else None


def with_coefficients(dataset: Dataset, fitted: Fitted, table: Table) -> Dataset:
    """With the variable `coefficient` (term, equation), if the model is linear.

    A user's pipeline may refuse made-up rows, or not name its columns; it then has none.
    """
    found = None
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        with suppress(*CODE_ERRORS):
            found = _on_own_columns(fitted, table)
        if found is None and (trained := fitted.models.trained()):
            with suppress(*CODE_ERRORS):
                found = _of_last_step(trained, table)
    equations = list(map(written, table.labels)) if fitted.classes > 2 else ["coefficient"]
    if found is None or found.values.shape[1] != len(equations):  # a class was not trained on
        return dataset
    attributes = {"predicts": found.predicts, "note": found.note}
    dataset = dataset.assign(coefficient=(("term", "equation"), found.values, attributes))
    return dataset.assign_coords(term=["(intercept)", *found.terms], equation=equations)
