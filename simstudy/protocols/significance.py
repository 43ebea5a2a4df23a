"""Tests of whether two learners are equally good, from their predictions on the same splits."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import bdtr, fdtrc

from simstudy.core.arrays import Floats, dot, ratio
from simstudy.core.errors import InputError
from simstudy.core.imports import locate
from simstudy.core.settings import setting
from simstudy.metrics.base import Metric
from simstudy.protocols.base import Estimate, Protocol, Resampling
from simstudy.protocols.dependent import long_run_error, near_correlation
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.standard_errors import (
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
    if tested.sample.weights is not None:  # the discordant rows are then not binomial
        return error_over_rows(tested, metric).p_value(_difference(tested, metric))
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
    the smoother a map is, the more of its luck all of its folds share.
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


def _in_time_error(tested: Predictions, metric: Metric) -> StandardError:
    return serial_error(tested, metric, "auto")


def corrected_in_time_error(tested: Predictions, metric: Metric) -> StandardError:
    """The serial error sees the luck of the test rows alone, and not that of the training rows.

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


class Method(NamedTuple):
    """A test, the metrics that it is valid for and, if it is a t test, its standard error."""

    p_value: Callable[[Predictions, Metric], Floats]
    suits: Callable[[Metric], bool] = lambda metric: True
    error: Callable[[Predictions, Metric], StandardError] | None = None


def _t_test(
    error: Callable[[Predictions, Metric], StandardError],
    difference: Callable[[Predictions, Metric], Floats] = _mean_difference,
) -> Method:
    def p_value(tested: Predictions, metric: Metric) -> Floats:
        return error(tested, metric).p_value(difference(tested, metric))

    return Method(p_value, error=error)


ON_ONE_SPLIT = {
    "mcnemar": Method(mcnemar, lambda metric: metric.binomial),
    "paired_t": _t_test(error_over_rows)._replace(suits=lambda metric: metric.per_row),
    "delong": _t_test(delong_error)._replace(suits=lambda metric: metric.pairwise),
}
ON_SEVERAL_SPLITS = {
    "corrected_t": _t_test(corrected_error),
    "guarded_t": _t_test(guarded_error, _difference),
    "paired_t": _t_test(error_over_splits),
}
ON_FIVE_BY_TWO = {"f": Method(alpaydin_f), "t": Method(dietterich_t)}
IN_TIME = {
    "corrected_dm": _t_test(corrected_in_time_error, _difference),
    "diebold_mariano": _t_test(_in_time_error, _difference),
}


def _users_test(function: Callable[..., Any], tested: Predictions, metric: Metric) -> Floats:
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


def _test(value: Any) -> Any:
    test = locate(value) if isinstance(value, str) and "." in value else value
    if not (test is None or isinstance(test, str) or callable(test)):
        raise ValueError("the name of a test, or a function or its dotted path")
    return test


def _label(value: Any) -> str | None:
    return None if value is None else str(value)


@dataclass(frozen=True, kw_only=True)
class WithInference(Resampling):
    """A protocol with an interval and, for two learners, a `test`.

    The default test is the first of `tests` that suits the metric. A function gets each learner's
    scores by split, or by row if there is one split, and returns a p-value. `splits` names another
    label, whose random splits and fits this one shares.
    """

    tests: ClassVar[Mapping[str, Method]] = ON_SEVERAL_SPLITS

    test: Any = setting(None, _test)
    splits: str | None = setting(None, _label)

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.test, str) and self.test not in self.tests:
            raise InputError(
                f"{self.label}: test must be {', '.join(self.tests)} or a function, "
                f"not {self.test!r}."
            )

    @property
    def shared_splits(self) -> str | None:
        return self.splits

    @property
    def takes_weights(self) -> bool:
        return not (self.test == "mcnemar" or callable(self.test))

    def fitting(self) -> dict[str, Any]:
        inference = ("test", "splits", "interval", "confidence")
        return {key: value for key, value in self.settings().items() if key not in inference}

    def test_name(self, metric: Metric) -> str:
        if callable(self.test):
            return getattr(self.test, "__name__", "function")
        names = [self.test] if self.test else self.tests
        return next((name for name in names if self.tests[name].suits(metric)), "")

    def test_error(self, tested: Predictions, metric: Metric) -> StandardError | None:
        method = None if callable(self.test) else self.tests.get(self.test_name(metric))
        return method.error(tested, metric) if method and method.error else None

    def check_comparison(self, metrics: Mapping[str, Metric], *, paired: bool) -> None:
        if self.test and not paired:
            raise InputError(f"{self.label}: test compares two learners. Add versus=LEARNER.")
        if isinstance(self.test, str) and not any(map(self.test_name, metrics.values())):
            raise InputError(
                f"{self.label}: test={self.test} does not suit {', '.join(metrics)}. Leave test "
                "out, for one that does."
            )
        unused = self.settings().get("interval", "") is None and not paired
        if unused and self.confidence != Protocol.confidence:
            raise InputError(f"{self.label}: confidence does nothing without an interval.")

    def p_value(self, tested: Predictions, metric: Metric, estimate: Estimate) -> Floats | None:
        if callable(self.test):
            return _users_test(self.test, tested, metric)
        name = self.test_name(metric)
        return self.tests[name].p_value(tested, metric) if name else None
