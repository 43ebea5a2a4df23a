"""Fitting and asking the models of scikit-survival and lifelines, with one sign for both."""

from typing import Any

import numpy as np

from simstudy.core.arrays import Array, Floats
from simstudy.metrics.base import Output
from simstudy.metrics.hazard_law import log_hazard_of

_TIME, _EVENT, _WEIGHT = "(time)", "(event)", "(weight)"


def _searched(estimator: Any) -> Any:
    """What a search has chosen, or will choose a form of."""
    if hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions"):
        return getattr(estimator, "best_estimator_", estimator.estimator)
    return estimator


def _last_step(estimator: Any) -> Any:
    estimator = _searched(estimator)
    return estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator


def _is_from(package: str, estimator: Any) -> bool:
    return any(kind.__module__.startswith(f"{package}.") for kind in type(estimator).__mro__)


def is_lifelines(estimator: Any) -> bool:
    """Whether it is one of lifelines' regression models."""
    names = {kind.__name__ for kind in type(estimator).__mro__}
    return _is_from("lifelines", estimator) and "RegressionFitter" in names


def is_survival_estimator(estimator: Any) -> bool:
    last = _last_step(estimator)
    return is_lifelines(last) or _is_from("sksurv", last) or gives_risk(estimator)


def _predicts_times(estimator: Any) -> bool:
    """scikit-survival's own mark of a model whose `predict` is higher for a later event."""
    return not getattr(_last_step(estimator), "_predict_risk_score", True)


def gives_risk(estimator: Any) -> bool:
    last = _last_step(estimator)
    has_curves = hasattr(last, "predict_survival_function") and not _predicts_times(last)
    return is_lifelines(last) or (has_curves and getattr(last, "fit_baseline_model", True))


def _frame(x: Any) -> Any:
    import pandas as pd

    return x.reset_index(drop=True) if hasattr(x, "iloc") else pd.DataFrame(x).add_prefix("x")


def fit_lifelines(model: Any, x: Any, y: Array, sample_weight: Any = None, **options: Any) -> None:
    """As a scikit-survival model is fitted, to a structured y."""
    columns = {_TIME: y["time"], _EVENT: y["event"]}
    if sample_weight is not None:
        columns[_WEIGHT], options["weights_col"] = sample_weight, _WEIGHT
    model.fit(_frame(x).assign(**columns), _TIME, _EVENT, **options)


def _risk(model: Any, x: Any, horizon: float) -> Floats:
    if is_lifelines(model):
        # A stratified model returns its rows by stratum, and Aalen's returns all its times.
        curves = model.predict_survival_function(_frame(x), times=[horizon]).sort_index(axis=1)
        early = curves.loc[:horizon].to_numpy()
        return np.clip(1 - early[-1], 0, 1) if len(early) else np.zeros(curves.shape[1])
    curves = _searched(model).predict_survival_function(x)
    return np.array([1 - s(min(horizon, s.x[-1])) if s.x[0] <= horizon else 0.0 for s in curves])


def survival_outputs(model: Any, x: Any, horizon: float, output: Output) -> dict[Output, Floats]:
    """That output, with any others of the same call. A model that only ranks predicts its score."""
    found: dict[Output, Floats]
    if is_lifelines(model) or (output != "score" and gives_risk(model)):
        risk = _risk(model, x, horizon)
        found = {"prediction": risk, "probability": risk}
        return found | {"score": log_hazard_of(risk)} if is_lifelines(model) else found
    score = np.asarray(model.predict(x), float).ravel() * (-1 if _predicts_times(model) else 1)
    return {"score": score} if gives_risk(model) else {"score": score, "prediction": score}
