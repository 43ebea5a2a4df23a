"""Standard normal features, perhaps correlated, of which only some may matter."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np

from simstudy.core.arrays import Floats, Ints, dot
from simstudy.core.errors import InputError
from simstudy.core.settings import Part, count, number


@dataclass(frozen=True)
class GaussianFeatures(Part):
    """Features i and j have correlation `correlation`^|i - j|. The first `informative` matter."""

    dim: int = count(5, maximum=10**7)
    _: KW_ONLY
    informative: int | None = count(None)
    correlation: float = number(0.0, -1, 1, strict=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.informative or 0) > self.dim:
            raise InputError(
                f"{self.label}: informative = {self.informative} exceeds dim = {self.dim}. "
                "Lower it."
            )

    @cached_property
    def direction(self) -> Floats:
        """The unit vector that is equal in every informative feature."""
        used = self.informative or self.dim
        return (np.arange(self.dim) < used) / np.sqrt(used)

    def features(self, rng: np.random.Generator, *shape: int) -> Floats:
        from simstudy.distributions.kernels import standard_normal

        return self.correlated(standard_normal(rng, (*shape, self.dim)))

    def correlated(self, x: Floats) -> Floats:
        """From independent standard normals, in place."""
        if self.correlation:
            fresh = np.sqrt(1 - self.correlation**2)
            for j in range(1, self.dim):
                x[..., j] = self.correlation * x[..., j - 1] + fresh * x[..., j]
        return x

    def loadings(self, w: Floats) -> Floats:
        """v such that w.x = v.e for the independent standard normals e behind the features."""
        if not self.correlation:
            return w
        v = w.copy()
        for j in range(self.dim - 2, -1, -1):
            v[..., j] += self.correlation * v[..., j + 1]
        v[..., 1:] *= np.sqrt(1 - self.correlation**2)
        return v

    def whiten(self, x: Floats) -> Floats:
        """The independent standard normals behind features x."""
        if not self.correlation:
            return x
        e, fresh = x.copy(), np.sqrt(1 - self.correlation**2)
        e[..., 1:] = (x[..., 1:] - self.correlation * x[..., :-1]) / fresh
        return e

    def variance(self, w: Floats) -> Floats:
        """Of w.x, for w (..., p)."""
        v = self.loadings(w)
        return dot(v, v)


def fixed_labels(u: Floats, priors: Floats) -> Ints:
    """(R, n): classes in the order of uniform draws u, each as often as n times its prior."""
    edges = np.rint(np.cumsum(priors)[:-1] * u.shape[1])
    return np.searchsorted(edges, u.argsort(-1).argsort(-1), side="right")
