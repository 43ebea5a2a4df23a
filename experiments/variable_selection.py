"""The functions of the study variable_selection. The data are a design matrix and a response."""

import numpy as np
from scipy.special import stdtrit

from simstudy.core.arrays import Floats

Data = tuple[Floats, Floats]
_KEPT = 2  # the first columns, the intercept and the exposure, are in every model


def generate(n: int, rng: np.random.Generator, confounding: float, effect: float) -> Data:
    """Five independent standard normal covariates explain 80% of the variance of a standard
    normal exposure. The response is linear, with standard normal noise: the exposure's coefficient
    is the effect, and that of each covariate is the confounding."""
    covariates = rng.standard_normal((n, 5))
    total = covariates.sum(1)
    exposure = 0.4 * total + 0.2**0.5 * rng.standard_normal(n)
    y = effect * exposure + confounding * total + rng.standard_normal(n)
    return np.column_stack([np.ones(n), exposure, covariates]), y


def backward(data: Data, stay: float, confidence: float) -> dict[str, float]:
    """It fits least squares, and drops the covariate with the largest p-value until none is above
    the level to stay. It reports the last model's t interval, as if that model had been fixed."""
    x, y = data
    while True:
        inverse, freedom = np.linalg.inv(x.T @ x), len(y) - x.shape[1]
        coefficients = inverse @ (y @ x)
        errors = np.sqrt(np.diag(inverse) * np.sum((y - x @ coefficients) ** 2) / freedom)
        t = np.abs(coefficients / errors)[_KEPT:]
        if not len(t) or t.min() >= stdtrit(freedom, 1 - stay / 2):
            break
        x = np.delete(x, _KEPT + t.argmin(), axis=1)
    estimate, reach = coefficients[1], stdtrit(freedom, 0.5 + confidence / 2) * errors[1]
    limits = {"lower": estimate - reach, "upper": estimate + reach}
    return {"estimate": estimate, "se": errors[1], **limits, "covariates_kept": len(t)}


def full(data: Data, confidence: float) -> dict[str, float]:
    """It fits least squares with every covariate, and reports the t interval."""
    return backward(data, 1.0, confidence)
