"""Classes that are Gaussians, or mixtures of them."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logit, ndtr

from simstudy.core.arrays import Floats, Ints
from simstudy.core.errors import InputError
from simstudy.core.settings import count, flag, fraction, magnitude
from simstudy.data.sample import Problem, Sample
from simstudy.distributions.base import Distribution, Population
from simstudy.distributions.features import GaussianFeatures, fixed_labels
from simstudy.distributions.leaves import Leaves
from simstudy.learners.base import Models
from simstudy.learners.linear import LinearModels
from simstudy.learners.shares import from_shares
from simstudy.metrics.base import Metric
from simstudy.metrics.laws import DiscreteLaw, Law, ScoreLaw, normal_density
from simstudy.targets import Classes


class Components(NamedTuple):
    """Component j has class j mod K; those of one class are equally likely."""

    means: Floats  # (J, p)
    priors: Floats  # (K,)

    @property
    def weights(self) -> Floats:
        per_class = len(self.means) // len(self.priors)
        return np.tile(self.priors / per_class, per_class)


class _MixtureLaw(ScoreLaw):
    """Within component j, z is normal with mean centres[..., j] and variance 1."""

    def __init__(self, models: LinearModels, scale: Floats, components: Components) -> None:
        super().__init__(models.intercepts, scale, float(components.priors[1]))
        slopes = models.slopes.reshape(-1, models.slopes.shape[-1])
        self.centres = (slopes @ components.means.T).reshape(*scale.shape[:-1], -1) / self.scale
        self.weights = components.weights

    def _by_class(self, function: Callable[[Floats], Floats], z: Floats) -> tuple[Floats, Floats]:
        parts = [w * function(self.centres[..., j, None] - z) for j, w in enumerate(self.weights)]
        return sum(parts[2::2], parts[0]), sum(parts[3::2], parts[1])

    def density(self, z: Floats) -> tuple[Floats, Floats]:
        return self._by_class(normal_density, z)

    def tails(self, z: Floats) -> tuple[Floats, Floats]:
        return self._by_class(ndtr, z)

    def edges(self) -> Floats:
        around = self.centres[..., None] + np.linspace(-8, 8, 9)
        return around.reshape(*self.centres.shape[:-1], -1)


@dataclass(frozen=True)
class GaussianClasses(Distribution, GaussianFeatures):
    """With `fixed_counts`, every sample has each class as often as its prior makes it expected."""

    iid = property(lambda self: not self.fixed_counts)

    _: KW_ONLY
    fixed_counts: bool = flag(False)

    @cached_property
    def components(self) -> Components:
        raise NotImplementedError

    def problem(self, n: int) -> Problem:
        return Problem(n, self.dim, Classes(len(self.components.priors)))

    def _at(self, rng: np.random.Generator, component: Ints) -> Floats:
        x = self.features(rng, *component.shape)
        x += self.components.means.take(component, axis=0)
        return x

    def draw(self, rng: np.random.Generator, replicates: int, n: int) -> Sample:
        u, classes = rng.random((replicates, n)), len(self.components.priors)
        if self.fixed_counts:
            labels = fixed_labels(u, self.components.priors)
            clusters = len(self.components.means) // classes
            cluster = (rng.random(u.shape) * clusters).astype(np.int64) % clusters
            component = labels + classes * cluster
        else:
            component = np.asarray(sum(u >= at for at in np.cumsum(self.components.weights)[:-1]))
        y = (component % classes).astype(float)
        return Sample(self._at(rng, component), y, Classes(classes))

    def likelihoods(self, x: Floats) -> Floats:
        """(K, M): p(x | class) at x (M, p), up to a factor for each row."""
        means = self.whiten(self.components.means)
        logs = means @ self.whiten(x).T - (means**2).sum(-1, keepdims=True) / 2
        densities = np.exp(logs - logs.max(0))
        return densities.reshape(-1, len(self.components.priors), len(x)).sum(0)

    def population(self, rng: np.random.Generator, size: int, sample: Sample) -> Population:
        """Equally many rows from each class, however rare, weighted back to the priors."""
        means, priors = self.components
        classes = len(priors)
        labels = np.tile(np.arange(classes), -(-size // classes))
        cluster = rng.integers(len(means) // classes, size=len(labels))
        x = self._at(rng, labels + classes * cluster)
        shares = self.likelihoods(x)
        shares /= shares.sum(0)
        true = shares.T * priors / (priors @ shares)[:, None]
        shares *= (priors / shares.sum(1))[:, None]
        y = labels.astype(float)
        return Population(x, y, shares, probability=true if classes > 2 else true[:, 1])

    def _cumulative(self, feature: Ints, threshold: Floats) -> Floats:
        return ndtr(threshold[:, None] - self.components.means.T[feature])[..., None]

    def law(self, models: Models, metric: Metric) -> Law | None:
        if not self.correlation and (leaves := Leaves.of(models, self.dim, self._cumulative)):
            classes, mass = len(self.components.priors), leaves.mass * self.components.weights
            shares = leaves.values if classes > 2 else leaves.values[..., 0]
            by_class = mass.reshape(*mass.shape[:-1], -1, classes).sum(-2)
            return DiscreteLaw(from_shares(shares, metric.needs), by_class)
        if not isinstance(models, LinearModels) or models.classes > 2:
            return None
        return _MixtureLaw(models, np.sqrt(self.variance(models.slopes)), self.components)


@dataclass(frozen=True)
class TwoGaussians(GaussianClasses):
    """P(y = 1) = `prior`, and x given y is N(+-m, I), with means `separation` apart."""

    name = "two_gaussians"
    integrates = True
    full_name = "two Gaussian classes"
    text = (
        r"Each row has the class $y = 1$ with probability $\pi$, and otherwise $y = 0$. Its $p$ "
        r"features are $N(m, \Sigma)$ in class 1 and $N(-m, \Sigma)$ in class 0, with $\Sigma_{ij} "
        r"= \rho^{|i-j|}$. The first $q$ entries of $m$ are $\Delta / (2 \sqrt{q})$ and any others "
        "are 0."
    )
    symbols = {"separation": r"\Delta", "prior": r"\pi"}

    separation: float = magnitude(2.0)
    prior: float = fraction(0.5)

    @cached_property
    def components(self) -> Components:
        means = np.outer([-0.5, 0.5], self.separation * self.direction)
        return Components(means, np.array([1 - self.prior, self.prior]))

    def bayes_risk(self) -> float:
        distance = float(np.linalg.norm(self.whiten(self.separation * self.direction)))
        if distance == 0:
            return min(self.prior, 1 - self.prior)
        tilt = logit(self.prior) / distance
        missed, false = ndtr(-distance / 2 - tilt), ndtr(-distance / 2 + tilt)
        return float(self.prior * missed + (1 - self.prior) * false)


@dataclass(frozen=True)
class Mixture(GaussianClasses):
    """Equally likely `classes`, each `clusters` Gaussians, in turn around a circle.

    Neighbours are `separation` apart, and the circle lies in the first two features. Two classes
    of two clusters are the exclusive-or, which no line separates.
    """

    name = "mixture"
    integrates = property(lambda self: self.classes == 2)
    full_name = "a Gaussian mixture"
    text = (
        "Each row comes from one of $J = K L$ equally likely clusters, $L$ for each of $K$ "
        r"classes. Cluster $c = 0, \ldots, J - 1$ has the class $c$ modulo $K$, and its $p$ "
        r"features are $N(m_c, \Sigma)$ with $\Sigma_{ij} = \rho^{|i-j|}$. The mean is $m_c = r "
        r"(\cos \theta_c, \sin \theta_c, 0, \ldots, 0)$, with $\theta_c = 2 \pi (c + 1/2) / J$ and "
        r"$r = \Delta / (2 \sin(\pi / J))$."
    )
    symbols = {"classes": "K", "clusters": "L", "separation": r"\Delta"}
    wording = {"informative": ""}

    dim: int = count(2, 2, maximum=10**5)
    classes: int = count(2, 2)
    clusters: int = count(2)
    separation: float = magnitude(3.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.informative is not None:
            raise InputError("mixture: the first two features are the informative ones. Set dim.")
        if self.classes * self.clusters > 1000:
            raise InputError("mixture: classes times clusters must be at most 1,000. Lower one.")

    @cached_property
    def components(self) -> Components:
        total = self.classes * self.clusters
        angle = 2 * np.pi * (np.arange(total) + 0.5) / total
        means = np.zeros((total, self.dim))
        means[:, 0], means[:, 1] = np.cos(angle), np.sin(angle)
        radius = self.separation / (2 * np.sin(np.pi / total))
        return Components(radius * means, np.full(self.classes, 1 / self.classes))

    def bayes_risk(self) -> float:
        """To about 1e-5, on a fine grid around each component in the plane that holds them all."""
        means = self.whiten(self.components.means)
        plane = means @ np.linalg.svd(means, full_matrices=False)[2][:2].T
        axis = np.linspace(-7, 7, 281)
        offsets = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
        weight = normal_density(offsets).prod(-1)
        right = 0.0
        for centre in plane:
            logs = plane @ (centre + offsets).T - (plane**2).sum(-1, keepdims=True) / 2
            by_class = np.exp(logs - logs.max(0)).reshape(self.clusters, self.classes, -1).sum(0)
            right += np.average(by_class.max(0) / by_class.sum(0), weights=weight) / len(plane)
        return 1 - right
