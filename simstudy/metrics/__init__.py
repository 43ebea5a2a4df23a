"""Losses, confusion measures, ranking and calibration, with their curves."""

from simstudy.core.registry import export_parts
from simstudy.metrics.base import Metric
from simstudy.metrics.calibration import CalibrationIntercept, CalibrationSlope
from simstudy.metrics.custom import Loss
from simstudy.metrics.decisions import (
    Accuracy,
    Cost,
    FalseNegatives,
    FalsePositives,
    NetBenefit,
    TrueNegatives,
    TruePositives,
    ZeroOne,
)
from simstudy.metrics.functions import (
    average_precision,
    calibration_curve,
    confusion_counts,
    equal_error_rate,
    f_beta,
    f_measure,
    measure,
    precision_recall_curve,
    roc_auc,
    roc_curve,
)
from simstudy.metrics.macro import MacroAverage
from simstudy.metrics.ranking import AUC, AveragePrecision, EqualErrorRate
from simstudy.metrics.rates import (
    BalancedAccuracy,
    FalsePositiveRate,
    FBeta,
    FMeasure,
    Precision,
    Recall,
    TruePositiveRate,
)
from simstudy.metrics.regression import R2, RMSE, Absolute, EpsilonInsensitive, Squared
from simstudy.metrics.risk_error import RiskError
from simstudy.metrics.scores import Brier, Hinge, LogLoss, Perceptron

__all__ = [
    "AUC",
    "R2",
    "RMSE",
    "Absolute",
    "Accuracy",
    "AveragePrecision",
    "BalancedAccuracy",
    "Brier",
    "CalibrationIntercept",
    "CalibrationSlope",
    "Cost",
    "EpsilonInsensitive",
    "EqualErrorRate",
    "FBeta",
    "FMeasure",
    "FalseNegatives",
    "FalsePositiveRate",
    "FalsePositives",
    "Hinge",
    "LogLoss",
    "Loss",
    "MacroAverage",
    "Metric",
    "NetBenefit",
    "Perceptron",
    "Precision",
    "Recall",
    "RiskError",
    "Squared",
    "TrueNegatives",
    "TruePositiveRate",
    "TruePositives",
    "ZeroOne",
    "average_precision",
    "calibration_curve",
    "confusion_counts",
    "equal_error_rate",
    "f_beta",
    "f_measure",
    "measure",
    "precision_recall_curve",
    "roc_auc",
    "roc_curve",
]

export_parts(__name__)
