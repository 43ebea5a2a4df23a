"""The exact behaviour of a model on a population, in the forms that metrics can integrate.

Leading axes (...) run over models.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import legendre
from scipy.special import ndtr

from simstudy.core.arrays import Floats, dot

_NODES, _WEIGHTS = legendre.leggauss(10)
# Row i integrates, from node i to the panel's end, the polynomial through the nodes' masses.
_TO_END = (
    -legendre.legval(
        _NODES, legendre.legint(np.linalg.inv(legendre.legvander(_NODES, 9)), lbnd=1)
    ).T
    / _WEIGHTS
)
FAR = 1e3
"""A standard score beyond which no population has any mass."""


def normal_density(z: Floats) -> Floats:
    return np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)


@dataclass(frozen=True)
class ResidualLaw:
    """Prediction minus target: a mixture with means (..., Q), weights (..., Q) and a spread.

    `sd` broadcasts against `mean`. Unless `normal`, only these two moments are known.
    """

    mean: Floats
    sd: Floats | float
    weight: Floats
    normal: bool
    target_variance: Floats | float

    def mean_square(self) -> Floats:
        if isinstance(self.sd, float):
            return dot(self.mean * self.mean, self.weight) + self.sd**2
        return dot(self.mean**2 + self.sd**2, self.weight)

    def mean_excess(self, margin: float) -> Floats | None:
        """E max(|residual| - margin, 0)."""
        if not self.normal:
            return None
        sd = np.maximum(self.sd, 1e-100)
        total = np.zeros_like(self.mean)
        for over in (self.mean - margin, -self.mean - margin):
            z = np.clip(over / sd, -FAR, FAR)
            total += over * ndtr(z) + sd * normal_density(z)
        return dot(total, self.weight)


class ScoreLaw(ABC):
    """The joint law of a binary label and the log-odds score `loc + scale * z`; both (..., 1)."""

    def __init__(self, loc: Floats, scale: Floats, prevalence: float) -> None:
        self.loc, self.prevalence = loc, prevalence
        self.constant = scale == 0
        self.scale = np.where(self.constant, 1.0, scale)

    @abstractmethod
    def density(self, z: Floats) -> tuple[Floats, Floats]:
        """p(z, y = 0) and p(z, y = 1) at z (..., Q)."""

    @abstractmethod
    def edges(self) -> Floats:
        """(..., E) points that span the mass of z, and between which its density is smooth."""

    def true_log_odds(self) -> tuple[float, Floats, Floats] | None:
        """(a, b, s) if, given z, the true log-odds are normal with mean a + b z and SD s."""
        return None

    def tails(self, z: Floats) -> tuple[Floats, Floats]:
        """P(Z > z, y = 0) and P(Z > z, y = 1) at z (..., 1)."""
        nodes, negative, positive = self.nodes(z)
        above = nodes > z
        return dot(negative, above)[..., None], dot(positive, above)[..., None]

    def standardise(self, scores: Sequence[float]) -> Floats:
        return np.clip((np.array(scores) - self.loc) / self.scale, -FAR, FAR)

    def nodes(self, kinks: Floats) -> tuple[Floats, Floats, Floats]:
        """Gauss-Legendre nodes on panels that end at every kink, and each class's mass there."""
        edges = self.edges()
        kinks = np.clip(kinks, edges.min(-1, keepdims=True), edges.max(-1, keepdims=True))
        edges = np.sort(np.concatenate([edges, kinks], -1))[..., None]
        half = np.diff(edges, axis=-2) / 2
        z = (edges[..., :-1, :] + half * (1 + _NODES)).reshape(*kinks.shape[:-1], -1)
        weight = (half * _WEIGHTS).reshape(z.shape)
        negative, positive = self.density(z)
        return z, negative * weight, positive * weight

    def population(self, kinks: Sequence[float]) -> tuple[Floats, Floats, Floats]:
        """Labels, scores and weights that average exactly what is smooth between `kinks`."""
        z, negative, positive = self.nodes(self.standardise(kinks))
        score = self.loc + self.scale * z
        labels = np.repeat([0.0, 1.0], z.shape[-1])[(None,) * (z.ndim - 1)]
        return labels, np.concatenate([score, score], -1), np.concatenate([negative, positive], -1)

    @cached_property
    def ranking(self) -> tuple[Floats, Floats, Floats]:
        """At each node: the positives' mass there, and the negatives' and positives' above it."""
        _, negative, positive = self.nodes(self.loc[..., :0])

        def above(mass: Floats) -> Floats:
            panels = mass.reshape(*mass.shape[:-1], -1, len(_NODES))
            later = np.zeros(panels.shape[:-1])
            later[..., -2::-1] = np.cumsum(panels.sum(-1)[..., :0:-1], -1)
            return np.maximum(panels @ _TO_END.T + later[..., None], 0).reshape(mass.shape)

        return positive, above(negative), above(positive)

    def rates(self, z: Floats) -> tuple[Floats, Floats]:
        """False- and true-positive rates of the rule Z > z."""
        negative, positive = self.tails(z)
        return negative / (1 - self.prevalence), positive / self.prevalence


@dataclass(frozen=True)
class DiscreteLaw:
    """A classifier with L outputs, and the `mass` (..., L, K) of each output and class.

    The `outputs` (..., L), or (..., L, K) for probabilities, are those that the metric needs.
    """

    outputs: Floats
    mass: Floats

    def population(self) -> tuple[Floats, Floats, Floats]:
        """Labels, outputs and weights of rows on which any metric has its population value."""
        *models, size, classes = self.mass.shape
        labels = np.tile(np.arange(float(classes)), size)[(None,) * len(models)]
        return labels, np.repeat(self.outputs, classes, len(models)), self.mass.reshape(*models, -1)


Law = ResidualLaw | ScoreLaw | DiscreteLaw
