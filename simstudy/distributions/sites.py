"""A random generator whose draws keep their distribution, but are alike within a site."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.core.errors import InputError

_Quantile = Callable[..., Array]


def _discrete(name: str) -> _Quantile:
    def quantile(u: Floats, *parameters: Any) -> Array:
        from scipy import stats

        return getattr(stats, name).ppf(np.maximum(u, 1e-300), *parameters).astype(np.int64)

    return quantile


def _integers(u: Floats, low: Array, high: Array | None) -> Ints:
    return np.floor(low * u if high is None else low + u * (high - low)).astype(int)


_QUANTILES: dict[str, tuple[dict[str, Any], _Quantile]] = {
    "random": ({}, lambda u: u),
    "uniform": ({"low": 0.0, "high": 1.0}, lambda u, low, high: low + u * (high - low)),
    "standard_t": ({"df": None}, lambda u, df: special.stdtrit(df, u)),
    "logistic": ({"loc": 0.0, "scale": 1.0}, lambda u, loc, scale: loc + scale * special.logit(u)),
    "exponential": ({"scale": 1.0}, lambda u, scale: -scale * np.log1p(-u)),
    "gamma": ({"shape": None, "scale": 1.0}, lambda u, k, scale: scale * special.gammaincinv(k, u)),
    "beta": ({"a": None, "b": None}, lambda u, a, b: special.betaincinv(a, b, u)),
    "binomial": ({"n": None, "p": None}, _discrete("binom")),
    "poisson": ({"lam": 1.0}, _discrete("poisson")),
    "integers": ({"low": None, "high": None}, _integers),
}
_OF_NORMALS: dict[str, tuple[dict[str, Any], _Quantile]] = {
    "standard_normal": ({}, lambda z: z),
    "normal": ({"loc": 0.0, "scale": 1.0}, lambda z, loc, scale: loc + scale * z),
    "lognormal": ({"mean": 0.0, "sigma": 1.0}, lambda z, mean, sigma: np.exp(mean + sigma * z)),
}
"""By method of NumPy's generator: its parameters, and its value at a normal or a uniform draw."""


@dataclass(frozen=True)
class SiteGenerator:
    """The normals behind two rows of one `site` (n,) correlate by `similarity`.

    Rows are on the axis `row_axis` of what is drawn.
    """

    rng: np.random.Generator
    site: Ints
    similarity: float
    row_axis: int

    def _normals(self, shape: tuple[int, ...]) -> Floats:
        axis = self.row_axis
        if shape[axis : axis + 1] != self.site.shape:
            raise InputError(
                f"clustered makes the rows of a site alike, and cannot find the rows in a draw of "
                f"shape {shape}. Draw all n rows at once, as in rng.normal(size=(n, p))."
            )
        by_site = (*shape[:axis], self.site.max() + 1, *shape[axis + 1 :])
        shared = self.rng.standard_normal(by_site).take(self.site, axis)
        own = self.rng.standard_normal(shape)
        return np.sqrt(self.similarity) * shared + np.sqrt(1 - self.similarity) * own

    def multivariate_normal(self, mean: Any, cov: Any, size: Any = None) -> Floats:
        values, vectors = np.linalg.eigh(cov)
        normals = self._normals((*np.atleast_1d(size).tolist(), len(values)))
        return mean + normals * np.sqrt(np.maximum(values, 0)) @ vectors.T

    def __getattr__(self, method: str) -> Callable[..., Array]:
        if method.startswith("_"):
            raise AttributeError(method)
        if method not in (known := _OF_NORMALS | _QUANTILES):
            raise InputError(
                f"clustered cannot make the draws of rng.{method} alike within a site. Use "
                f"multivariate_normal, {', '.join(known)}."
            )
        defaults, value_at = known[method]

        def draw(*given: Any, **named: Any) -> Array:
            arguments = defaults | dict(zip([*defaults, "size"], given, strict=False)) | named
            size = arguments.pop("size", None)
            parameters = [None if one is None else np.asarray(one) for one in arguments.values()]
            if size is None:
                size = np.broadcast_shapes(*map(np.shape, arguments.values()))
            normals = self._normals(tuple(np.atleast_1d(size).tolist()))
            drawn = normals if method in _OF_NORMALS else special.ndtr(normals)
            return value_at(drawn, *parameters)

        return draw
