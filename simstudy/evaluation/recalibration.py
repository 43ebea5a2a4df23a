"""What a validation adds to its metrics: a corrected model, and the net benefit at thresholds."""

from dataclasses import replace

import numpy as np

from simstudy.core.arrays import Dataset, Floats
from simstudy.evaluation.dataset import FIGURES
from simstudy.evaluation.subgroups import figures_of
from simstudy.metrics import CalibrationIntercept, CalibrationSlope, Metric, NetBenefit
from simstudy.metrics.survival import HazardSlope, ObservedExpected
from simstudy.protocols.given import recalibration
from simstudy.protocols.influence import sums_by, tested_groups
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.procedure import Procedure
from simstudy.protocols.standard_errors import StandardError
from simstudy.targets.risk_sets import RiskSets


def _is_off(tested: Predictions, procedure: Procedure, *metrics: Metric) -> bool:
    """Whether the interval of any of these metrics lacks its ideal value."""
    bounds = ((figures_of(tested, metric, procedure)[1:3, 0], metric.ideal) for metric in metrics)
    return any(low > ideal or high < ideal for (low, high), ideal in bounds)


def _logistic(tested: Predictions, procedure: Procedure) -> tuple[Floats, bool]:
    y, said, weight = (a[0, 0, 0] for a in (tested.y, tested.outputs["probability"], tested.weight))
    is_off = _is_off(tested, procedure, CalibrationIntercept(), CalibrationSlope())
    return np.array(recalibration(y, said, weight)), is_off


def _cox(tested: Predictions, procedure: Procedure) -> tuple[Floats, bool]:
    """Of the log cumulative hazard by the horizon: Cox's slope, and Breslow's baseline."""
    y, said, weight = (a[0, 0, 0] for a in (tested.y, tested.outputs["probability"], tested.weight))
    target, rows, metric = tested.sample.target, RiskSets(y, weight), HazardSlope()
    slope = metric.value(y, said, weight)
    scores = slope * rows.sorted(metric.log_hazards(said, weight))
    last = np.flatnonzero(rows.time <= target.horizon)[-1]
    intercept = np.log(rows.expected_events(np.exp(scores - scores[last]))[last]) - scores[last]
    metrics = ObservedExpected().for_target(target), metric.for_target(target)
    return np.array([intercept, slope]), _is_off(tested, procedure, *metrics)


def _linear(tested: Predictions, procedure: Procedure) -> tuple[Floats, bool]:
    """By least squares. It is off if the errors have a mean, or a slope on the predictions."""
    y, said, weight = (a[0, 0, 0] for a in (tested.y, tested.outputs["prediction"], tested.weight))
    centre, units = np.average(said, weights=weight), tested_groups(tested)
    basis = np.array([np.ones(len(y)), said - centre])
    levers = weight * basis / (basis**2 @ weight)[:, None]
    shift, tilt = gaps = levers @ (y - said)
    by_unit = sums_by(levers * (y - said - gaps @ basis), np.vstack([units, units]), len(y))
    df = len(np.unique(units)) - 1
    error = StandardError(np.sqrt(np.square(by_unit).sum(1) * (df + 1) / df), df)
    is_off = bool((error.p_value(gaps) < 1 - procedure.confidence).any())
    return np.array([shift - tilt * centre, 1 + tilt]), is_off


def with_recalibration(dataset: Dataset, tested: Predictions, procedure: Procedure) -> Dataset:
    """With the line that corrects the predictions on their link scale, and whether they need it."""
    target = tested.sample.target
    if target.strata == 2 and "probability" in tested.outputs:
        (intercept, slope), is_off = (_cox if target.horizon else _logistic)(tested, procedure)
    elif target.is_number:
        (intercept, slope), is_off = _linear(tested, procedure)
    else:
        return dataset
    return dataset.assign(
        recalibrated_intercept=intercept, recalibrated_slope=slope, miscalibrated=is_off
    )


def with_net_benefit(dataset: Dataset, tested: Predictions, procedure: Procedure) -> Dataset:
    """With three points of the decision curve: at the quartiles of the probabilities."""
    target = tested.sample.target
    if target.strata != 2 or "probability" not in tested.outputs:
        return dataset
    quartiles = np.quantile(tested.outputs["probability"], [0.25, 0.5, 0.75])
    thresholds = np.unique(np.clip(quartiles, 0.01, 0.99).round(2))
    metrics = [NetBenefit(threshold=threshold).for_target(target) for threshold in thresholds]
    of_all = replace(tested, outputs={"probability": np.ones(tested.y.shape)})
    found = np.hstack([figures_of(tested, metric, procedure) for metric in metrics])
    variables = dict(zip(FIGURES, found, strict=False))
    variables["treating_all"] = np.array([of_all.score(metric).item() for metric in metrics])
    benefits = {f"benefit_{name}": ("threshold", values) for name, values in variables.items()}
    return dataset.assign(benefits).assign_coords(threshold=thresholds)
