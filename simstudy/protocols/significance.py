"""Tests of whether two learners are equally good, from their predictions on the same splits."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr, fdtrc

from simstudy.core.arrays import Floats, dot, ratio
from simstudy.core.errors import InputError
from simstudy.metrics.base import Metric
from simstudy.protocols.dependent_rows import long_run_error, near_correlation
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.standard_errors import (
    ErrorOf,
    StandardError,
    corrected_error,
    delong_variance,
    five_by_two_error,
    row_variance,
    serial_error,
    split_variance,
)


def _mean_difference(tested: Predictions, metric: Metric) -> Floats:
    return tested.mean(tested.by_split(metric))[:, 0]


def _difference(tested: Predictions, metric: Metric) -> Floats:
    return tested.score(metric)[:, 0]


def mcnemar(tested: Predictions, metric: Metric) -> Floats:
    """Exact, from the rows on which just one of the two has a loss."""
    gaps = tested.losses(metric)
    first, second = (dot(gaps == sign, tested.weight)[:, 0, 0] for sign in (1, -1))
    return np.minimum(2 * bdtr(np.minimum(first, second), (first + second).astype(int), 0.5), 1)


def delong_error(tested: Predictions, metric: Metric) -> StandardError:
    return StandardError(np.sqrt(delong_variance(tested, metric))[:, 0, 0], np.inf)


def error_over_rows(tested: Predictions, metric: Metric) -> StandardError:
    gaps, weight = tested.losses(metric)[:, 0, 0], tested.effective().weight[:, 0, 0]
    rows = weight.sum(-1)
    return StandardError(np.sqrt(row_variance(gaps, weight) / rows), rows - 1)


def error_over_splits(tested: Predictions, metric: Metric) -> StandardError:
    """As if the splits were independent."""
    variance, splits = split_variance(tested, metric)
    return StandardError(np.sqrt(ratio(variance, splits)), splits - 1)


def guarded_error(tested: Predictions, metric: Metric) -> StandardError:
    """The corrected error, guarded where benchmarks/comparisons.py finds it too small.

    Repeats test the same rows again, so they add no degrees of freedom. An AUC below one half is
    off by at least its shortfall. Shares that always agree may yet differ in the next row. And
    the smoother a map is, the more of its error all of its folds share.
    """
    corrected, n = corrected_error(tested, metric), tested.splits.n
    variance = corrected.value**2
    if tested.sample.places is not None:
        variance = variance * (1 + 2 * near_correlation(tested))
    if metric.pairwise:
        for side in tested.sides():
            variance = variance + np.minimum(_difference(side, metric) - 0.5, 0) ** 2
    if metric.binomial or metric.pairwise:
        variance = np.maximum(variance, 1 / n**2)
    folds = np.rint(n / np.count_nonzero(tested.weight, axis=-1).mean((1, 2)))
    return StandardError(np.sqrt(variance), np.minimum(corrected.df, np.maximum(folds - 1, 1)))


def corrected_in_time_error(tested: Predictions, metric: Metric) -> StandardError:
    """The serial error allows for the variation of the test rows, and not of the training rows.

    So its variance grows by the factor that Nadeau and Bengio apply to independent splits.
    """
    serial, sizes = long_run_error(tested, metric), np.count_nonzero(tested.weight, axis=-1)
    rows = sizes.sum((1, 2))
    error = serial.value * np.sqrt(1 + rows / (tested.splits.n - sizes.mean((1, 2))))
    if metric.binomial or metric.pairwise:  # shares that always agree may differ in the next row
        error = np.maximum(error, 1 / rows)
    return StandardError(error, serial.df)


def dietterich_t(tested: Predictions, metric: Metric) -> Floats:
    return five_by_two_error(tested, metric).p_value(tested.by_split(metric)[:, 0, 0])


def alpaydin_f(tested: Predictions, metric: Metric) -> Floats:
    mean_square = np.square(tested.by_split(metric)).mean((1, 2))
    f = mean_square / five_by_two_error(tested, metric).value ** 2
    return np.where(mean_square == 0, 1.0, fdtrc(10, 5, f))


class Test(NamedTuple):
    """`p_value(paired predictions, metric)`, with its sentence in a methods section."""

    name: str
    p_value: Callable[[Predictions, Metric], Floats]
    text: str
    suits: Callable[[Metric], bool] = lambda metric: True
    error: ErrorOf | None = None  # of a t test
    takes_weights: bool = True


def t_test(
    name: str,
    error: ErrorOf,
    text: str,
    difference: Callable[[Predictions, Metric], Floats] = _mean_difference,
    suits: Callable[[Metric], bool] = lambda metric: True,
) -> Test:
    def p_value(tested: Predictions, metric: Metric) -> Floats:
        return error(tested, metric).p_value(difference(tested, metric))

    return Test(name, p_value, f"The test is {text}.", suits, error)


ON_ONE_SPLIT = (
    Test(
        "mcnemar",
        mcnemar,
        "The test is McNemar's [@mcnemar1947], in its exact form.",
        lambda metric: metric.binomial,
        takes_weights=False,
    ),
    t_test(
        "paired_t", error_over_rows, "the paired $t$ test over the rows", suits=lambda m: m.per_row
    ),
    t_test("delong", delong_error, "DeLong's [@delong1988]", suits=lambda m: m.pairwise),
)
ON_SEVERAL_SPLITS = (
    t_test("corrected_t", corrected_error, "the corrected resampled $t$ test [@nadeau2003]"),
    t_test(
        "guarded_t",
        guarded_error,
        "the corrected resampled $t$ test [@nadeau2003], with simstudy's guards against too many "
        "degrees of freedom and too small a standard error",
        _difference,
    ),
    t_test("paired_t", error_over_splits, "the paired $t$ test over the splits"),
)
ON_FIVE_BY_TWO = (
    Test("f", alpaydin_f, "The test is the combined $F$ test [@alpaydin1999]."),
    Test("t", dietterich_t, "The test is Dietterich's $t$ test."),
)
IN_TIME = (
    t_test(
        "corrected_dm",
        corrected_in_time_error,
        "Diebold and Mariano's [@diebold1995], with its variance corrected for the training rows "
        "as in the resampled $t$ test [@nadeau2003]",
        _difference,
    ),
    t_test("diebold_mariano", serial_error, "Diebold and Mariano's [@diebold1995]", _difference),
)


def _users_p_value(function: Callable[..., Any], tested: Predictions, metric: Metric) -> Floats:
    first, second = (side.by_unit(metric)[..., 0] for side in tested.sides())
    sizes = {
        "n_test": np.broadcast_to(tested.weight.sum(-1).mean((1, 2)), len(first)),
        "n_train": tested.splits.counts.sum(-1).mean(1),
    }
    wanted = sizes.keys() & inspect.signature(function).parameters.keys()
    p_values = np.full(len(first), np.nan)
    for r in np.flatnonzero(~tested.failed.any((1, 2))):
        defined = np.isfinite(first[r] - second[r])
        a, b = first[r, defined], second[r, defined]
        if (a == b).all():
            p_values[r] = 1 if defined.any() else np.nan
            continue
        result = function(a, b, **{name: float(sizes[name][r]) for name in wanted})
        p = np.asarray(getattr(result, "pvalue", result))
        if p.shape or p.dtype.kind not in "fiu" or p < 0 or p > 1:
            raise InputError(f"A test must return a p-value from 0 to 1, not {result!r:.60}.")
        p_values[r] = p
    return p_values


def users_test(function: Callable[..., Any]) -> Test:
    """`function` gets each learner's scores by split, or by row if there is one split."""
    name, text = getattr(function, "__name__", "function"), "The test is the study's own function."
    return Test(name, partial(_users_p_value, function), text, takes_weights=False)
