"""The functions of the study conformal. The data are a fitted model's errors and its residuals."""

import math

import numpy as np
from scipy.special import betainc, ndtr

from simstudy.core.arrays import Floats

Data = tuple[Floats, Floats]
_NOISE, _TRAINING_ROWS = 0.3, 50
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)


def generate(n: int, rng: np.random.Generator) -> Data:
    """The feature x is uniform between −1 and 1, and y is sin(πx) plus normal noise of standard
    deviation 0.3. A cubic is fitted to 50 rows, and scored by its absolute residuals on n
    calibration rows."""
    x = rng.uniform(-1, 1, _TRAINING_ROWS + n)
    y, powers = np.sin(np.pi * x) + rng.normal(0, _NOISE, len(x)), np.vander(x, 4)
    cubic = np.linalg.lstsq(powers[:_TRAINING_ROWS], y[:_TRAINING_ROWS], rcond=None)[0]
    errors = np.polyval(cubic, _NODES) - np.sin(np.pi * _NODES)
    return errors, np.sort(np.abs(y - powers @ cubic)[_TRAINING_ROWS:])


def _rank(rows: int, target: float) -> int:
    return math.ceil(round(rows * target, 9))


def _coverage(data: Data, rank: int, target: float) -> dict[str, float]:
    """Of the band at the score of this rank, by quadrature; and its place in the Beta law."""
    errors, scores = data
    n, k = len(scores), _rank(len(scores) + 1, target)
    half = scores[rank - 1] if rank <= n else np.inf
    coverage = _WEIGHTS @ (ndtr((errors + half) / _NOISE) - ndtr((errors - half) / _NOISE)) / 2
    place = betainc(k, n + 1 - k, coverage) if k <= n else np.nan
    return {"estimate": coverage, "p_value": place, "in_central_90": 0.05 <= place <= 0.95}


def conformal(data: Data, n: int, target: float) -> dict[str, float]:
    """Its band reaches to the k-th smallest score, where k is (n + 1) times the target, rounded up.
    The estimate is that band's exact coverage, and the p-value is the distribution function of
    Beta(k, n + 1 − k) at that coverage."""
    return _coverage(data, _rank(n + 1, target), target)


def uncorrected(data: Data, n: int, target: float) -> dict[str, float]:
    """Its band reaches to the empirical quantile of the scores, without the correction from n to
    n + 1. It is held against the same Beta law."""
    return _coverage(data, _rank(n, target), target)


def beta_mean(n: int, target: float) -> float:
    """It is k / (n + 1), the mean of Beta(k, n + 1 − k)."""
    return _rank(n + 1, target) / (n + 1)
