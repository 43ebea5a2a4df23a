"""What a validation adds to its metrics: a corrected model, and the net benefit at thresholds."""

from typing import TYPE_CHECKING

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.evaluation.dataset import FIGURES
from simstudy.evaluation.recipes import sample_of
from simstudy.evaluation.subgroups import figures_of
from simstudy.metrics import CalibrationIntercept, CalibrationSlope, NetBenefit
from simstudy.protocols.given import Outputs, recalibration, untrained
from simstudy.protocols.influence import sums_by, tested_groups
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.procedure import Procedure
from simstudy.protocols.standard_errors import StandardError
from simstudy.tables import Table

if TYPE_CHECKING:
    import xarray as xr


def _tested(table: Table, outputs: Outputs) -> Predictions:
    return untrained(sample_of(table), {name: values[None] for name, values in outputs.items()})


def _logistic(tested: Predictions, procedure: Procedure) -> tuple[Floats, bool]:
    y, said, weight = (a[0, 0, 0] for a in (tested.y, tested.outputs["probability"], tested.weight))
    ideals = (CalibrationIntercept(), 0), (CalibrationSlope(), 1)
    gaps = [figures_of(tested, metric, procedure)[1:3, 0] - ideal for metric, ideal in ideals]
    return np.array(recalibration(y, said, weight)), any(low * high > 0 for low, high in gaps)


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


def with_recalibration(
    dataset: "xr.Dataset", table: Table, outputs: Outputs, procedure: Procedure
) -> "xr.Dataset":
    """With the line that corrects the predictions, or their log-odds, and whether they need it."""
    if table.kind.classes == 2 and "probability" in outputs:
        (intercept, slope), is_off = _logistic(_tested(table, outputs), procedure)
    elif table.kind.is_number:
        (intercept, slope), is_off = _linear(_tested(table, outputs), procedure)
    else:
        return dataset
    return dataset.assign(
        recalibrated_intercept=intercept, recalibrated_slope=slope, miscalibrated=is_off
    )


def with_net_benefit(
    dataset: "xr.Dataset", table: Table, outputs: Outputs, procedure: Procedure
) -> "xr.Dataset":
    """With three points of the decision curve: at the quartiles of the probabilities."""
    if table.kind.strata != 2 or "probability" not in outputs:
        return dataset
    quartiles = np.quantile(outputs["probability"], [0.25, 0.5, 0.75])
    thresholds = np.unique(np.clip(quartiles, 0.01, 0.99).round(2))
    metrics = [NetBenefit(threshold=threshold).for_target(table.kind) for threshold in thresholds]
    tested, of_all = _tested(table, outputs), _tested(table, {"probability": np.ones(len(table.y))})
    found = np.hstack([figures_of(tested, metric, procedure) for metric in metrics])
    variables = dict(zip(FIGURES, found, strict=False))
    variables["treating_all"] = np.array([of_all.score(metric).item() for metric in metrics])
    benefits = {f"benefit_{name}": ("threshold", values) for name, values in variables.items()}
    return dataset.assign(benefits).assign_coords(threshold=thresholds)
