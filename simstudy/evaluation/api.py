"""The public functions `evaluate` and `validate`."""

import os
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from simstudy.config.arguments import Data, LearnerLike, MetricLike, ProtocolLike, Several, StepLike
from simstudy.core.errors import InputError
from simstudy.evaluation.evaluator import Evaluator
from simstudy.evaluation.recipes import keys_of_call
from simstudy.evaluation.result import Evaluation
from simstudy.evaluation.validation import Validation
from simstudy.learners.grid import Tune


def _answer(kind: type[Evaluator | Validation], arguments: Mapping[str, Any]) -> Evaluation:
    """With a warning for each of its cautions."""
    if arguments["X"] is None:
        raise InputError("There is no data. Give X and y, or a table and target=.")
    result = kind.of(arguments["X"], arguments["y"], keys_of_call(arguments, kind.KEYS)).run()
    for text in result.cautions:
        warnings.warn(text, UserWarning, stacklevel=3)
    return result


def evaluate(
    X: Data,
    y: ArrayLike | None = None,
    *,
    learner: LearnerLike | Mapping[str, LearnerLike] | None = None,
    protocol: Several[ProtocolLike] | None = None,
    metrics: Several[MetricLike] | None = None,
    tune: Tune | None = None,
    tune_metric: MetricLike | None = None,
    steps: Several[StepLike] | None = None,
    groups: str | ArrayLike | None = None,
    weights: str | ArrayLike | None = None,
    fit_params: Mapping[str, Any] | None = None,
    versus: Several[LearnerLike] | None = None,
    test: str | Callable[..., Any] | None = None,
    external: "Data | tuple[Data, ArrayLike] | None" = None,
    by: str | ArrayLike | None = None,
    stability: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Evaluation:
    """Fit a model to your rows, and estimate how well it will do on new ones.

    Unless you name a protocol, repeated subjects, an order in time and copied rows are found and
    respected. Unless you name the features, a column that gives the target away is left out. A
    choice of yours that is known to mislead is carried out, and raises a UserWarning.

    Parameters
    ----------
    X : path, DataFrame or array
        A table that holds the column ``target=``, or the features that go with `y`.
    y : array, optional
        The target of each row of `X`.
    learner : name, learner or estimator, optional
        By default a linear model that scales its features and picks its own penalty.
    protocol : name, protocol or splitter, or several, optional
        The first supplies the model. By default repeated k-fold, nested if there is a grid; grouped
        with `groups`, forward with ``time=``, and spatial with ``coordinates=``.
    metrics : name, metric or loss function, or several, optional
        By default the squared error; for classes the error rate, the AUC and the Brier score.
    tune : mapping from settings to their candidates, or a list of such grids, optional
    tune_metric : name or metric, optional
        Chooses among the candidates. By default the first of `metrics`, or else a proper score.
    steps : name or step, or several, optional
        Learnt inside each split, before the learner.
    groups : column name or array, optional
        The rows of one group stay on one side of every split.
    weights : column name or array, optional
        Sampling weights, for fitting and for scoring.
    fit_params : mapping, optional
        Further arguments of an estimator's ``fit``.
    versus : learner, or several, optional
        Rivals, which meet the same splits. The estimate is then a difference.
    test : name or function, optional
        The test of that difference.
    external : path, DataFrame, or a pair (X, y), optional
        Another table with the same columns, on which the final model is validated.
    by : column name or array, optional
        Also gives each subgroup's figures, from the held-out predictions. If it names the `groups`,
        they are sites: up to 20 are left out in turn, and their figures are pooled.
    stability : int, optional
        Refits the model, with its steps and tuning, to so many bootstrap resamples; 200 is usual.
    seed : int
    n_jobs : int, optional
        The cores to use; by default all. It changes no number.
    out : path, optional
        A folder for the result and its report.
    **options
        ``target``, ``time``, ``coordinates`` and the other keys that read a table; ``checks``,
        ``overwrite`` and ``report``; and dotted keys such as ``"learner.penalty"``.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> result = evaluate("cars.csv", target="mpg")
    >>> result.estimate, result.interval, result.model.predict("new_cars.csv")
    """
    return _answer(Evaluator, locals())


def validate(
    X: Data,
    y: ArrayLike | None = None,
    *,
    predictions: ArrayLike | None = None,
    model: Any = None,
    scale: str | None = None,
    metrics: Several[MetricLike] | None = None,
    versus: Any = None,
    test: str | Callable[..., Any] | None = None,
    groups: str | ArrayLike | None = None,
    weights: str | ArrayLike | None = None,
    by: str | ArrayLike | None = None,
    confidence: float = 0.95,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Evaluation:
    """Score a model that already exists, from its predictions. Nothing is fitted.

    The rows must not have helped to fit or to choose the model. A column that could be read in two
    ways raises a UserWarning.

    Parameters
    ----------
    X : path, DataFrame or array
        A table that holds the column ``target=``, or the features that go with `y`.
    y : array, optional
        The target of each row of `X`.
    predictions : column name, a name for each class, or array
        Numbers, classes, scores or probabilities. One column is about the positive class. Several
        are matched to the classes by the ends of their names, or else in the classes' sorted order.
        Rows without a prediction are dropped.
    model : fitted estimator, an evaluation's model, or function
        In place of `predictions`. It gets the columns that it was fitted to, or ``features=``.
    scale : {"probability", "percent", "logit", "score", "label"}, optional
        What a classifier's column holds. By default numbers from 0 to 1 are probabilities, and
        other numbers are scores, which only rank the rows.
    metrics : name, metric or loss function, or several, optional
        By default those of `evaluate`, and for two classes the calibration intercept and slope.
    versus : as `predictions` or `model`, or a list or mapping of them, optional
        Rivals, on the same rows. The estimate is then a difference.
    test : {"mcnemar", "paired_t", "delong", "sandwich_t"} or function, optional
        The test of that difference. By default the first that suits each metric; with `groups`,
        the last.
    groups : column name or array, optional
        The rows of one group count as one unit in intervals and tests.
    weights : column name or array, optional
        Sampling weights.
    by : column name or array, optional
        Also gives each subgroup's figures. If it names the `groups`, they are pooled as sites.
    confidence : float
        The level of the intervals.
    out : path, optional
        A folder for the result and its report.
    **options
        ``target``, ``positive`` and the other keys that read a table; ``overwrite`` and
        ``report``; and dotted keys such as ``"metric.net_benefit.threshold"``.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> result = validate("cohort.csv", target="died", predictions="risk", by="sex")
    >>> result.estimates, result.subgroups
    """
    return _answer(Validation, locals())
