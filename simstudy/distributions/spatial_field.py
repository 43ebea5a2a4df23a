"""A new map for each replicate: smooth random fields over the unit square."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from simstudy.core.arrays import Floats, dot
from simstudy.core.settings import count, number, option
from simstudy.data.sample import Problem, Sample
from simstudy.distributions.base import Distribution, Population
from simstudy.metrics.laws import ResidualLaw


@dataclass(frozen=True)
class SpatialField(Distribution):
    """y = `signal` (sum of the covariates) / sqrt(their number) + `unexplained` u + e.

    The covariates and u are independent standard Gaussian fields, in which places d apart
    correlate by exp(-(d / `range`)^2), and sd(e) = `noise`. The features are the two coordinates
    and the covariates; u is never seen. Rows lie uniformly, or within `cluster_radius` of
    `clusters` centres. The truth is over the whole `same` map, or over the `new` square east of it.
    """

    name = "spatial_field"
    composable = False
    by_replicate = True
    full_name = "a spatial random field"
    text = (
        r"Each sample has a new map of independent standard Gaussian fields $c_1, \ldots, c_q$ and "
        r"$u$, in each of which places at a distance $d$ correlate by $\exp(-(d / r)^2)$. The "
        r"target is $y = s \sum_j c_j / \sqrt{q} + \tau u + e$, with independent $e \sim N(0, "
        r"\sigma^2)$. The features are the two coordinates and $c_1, \ldots, c_q$."
    )
    symbols = {"range": "r", "covariates": "q", "signal": "s", "unexplained": r"\tau"}
    wording = {
        ("sampling", "uniform"): "The rows lie uniformly on the unit square.",
        ("sampling", "clustered"): (
            "The rows are divided evenly among %(clusters)s discs of radius %(cluster_radius)s, "
            "which are their groups. They lie uniformly in their disc, and the discs uniformly "
            "inside the unit square."
        ),
        "clusters": "",
        "cluster_radius": "",
        ("region", "same"): "The truth is taken over the whole square.",
        ("region", "new"): "The truth is taken over the adjoining square, to the east.",
    }

    range: float = number(0.2, 0.02, 10)
    covariates: int = count(2, 0, maximum=50)
    noise: float = number(0.3, 0)
    _: KW_ONLY
    signal: float = number(1.0, 0)
    unexplained: float = number(1.0, 0)
    sampling: str = option("uniform", "clustered")
    clusters: int = count(20)
    cluster_radius: float = number(0.03, 0, 0.5)
    region: str = option("same", "new")

    def problem(self, n: int) -> Problem:
        groups = min(self.clusters, n) if self.sampling == "clustered" else 0
        return Problem(n, 2 + self.covariates, groups=groups, coordinates=2)

    def _bumps(self, coordinate: Floats, extent: float) -> Floats:
        """(m, knots): Gaussian bumps along one axis, so close that their sum is stationary."""
        knots = np.arange(-1.5 * self.range, extent + 2 * self.range, self.range / 2)
        bumps = np.exp(-2 * np.minimum(np.square((coordinate[:, None] - knots) / self.range), 50))
        return bumps / np.sqrt(dot(bumps, bumps))[:, None]

    def surface(self, seed: int, places: Floats) -> tuple[Floats, Floats]:
        """The features (m, p) and the target's mean (m,) at places (m, 2) of the map `seed`."""
        east, north = self._bumps(places[:, 0], 2), self._bumps(places[:, 1], 1)
        rng, shape = np.random.default_rng(seed), (east.shape[1], north.shape[1])
        unseen, *seen = (
            dot(east @ rng.standard_normal(shape), north) for _ in range(self.covariates + 1)
        )
        mean = self.unexplained * unseen + self.signal * sum(seen) / np.sqrt(max(len(seen), 1))
        return np.column_stack([places, *seen]), mean

    def _one(self, rng: np.random.Generator, n: int) -> Sample:
        seed, places, groups = int(rng.integers(2**63)), rng.random((n, 2)), None
        if self.sampling == "clustered":
            clusters, radius = min(self.clusters, n), self.cluster_radius
            groups = np.arange(n)[None] * clusters // n
            distance, angle = radius * np.sqrt(places[:, :1]), 2 * np.pi * places[:, 1]
            centres = rng.uniform(radius, 1 - radius, (clusters, 2))
            places = centres[groups[0]] + distance * np.column_stack([np.cos(angle), np.sin(angle)])
        x, mean = self.surface(seed, places)
        y = mean + self.noise * rng.standard_normal(n)
        own_map = np.array([seed])
        return Sample(x[None], y[None], groups=groups, places=places[None], populations=own_map)

    def draw(self, rng: np.random.Generator, replicates: int, n: int) -> Sample:
        return Sample.joined([self._one(rng, n) for _ in range(replicates)])

    def population(self, rng: np.random.Generator, size: int, sample: Sample) -> Population:
        """Given the map, uniform places are independent rows."""
        assert sample.populations is not None
        places = rng.random((size, 2)) + np.array([self.region == "new", 0])
        x, mean = self.surface(int(sample.populations[0]), places)
        noise = ResidualLaw(-mean, self.noise, np.ones(1), True, mean.var() + self.noise**2)
        return Population(x, mean + self.noise * rng.standard_normal(size), noise=noise)

    def bayes_risk(self) -> float:
        return self.noise**2
