"""How a stand-in's rows are laid out, and how their noise depends on each other."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from simstudy.advice.pool import correlated_normals, ordered_pool, shuffled_pool, within_correlation
from simstudy.advice.trend import Trend
from simstudy.core.arrays import Floats, Ints, dense_ranks
from simstudy.data.sample import Problem, Sample
from simstudy.evaluation.recipes import problem_of, sample_of
from simstudy.tables import Table

MOST_PLACED_ROWS = 2000
_LIKELIHOOD_ROWS = 400
_SHARES = np.array([0, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97])
_RUNS = 6
_IN_TIME = (
    "The future is like the past. The stand-in cannot simulate drift or a change to come, and the "
    "error is then larger than stated."
)
_IN_SPACE = (
    "A new area has features like this one's, and noise of its own. The stand-in cannot simulate "
    "an area that differs in more."
)


def _latent(correlation: float, trend: Trend) -> float:
    """From the correlation of two events to that of the normals behind them."""
    return float(np.sin(np.pi / 2 * correlation)) if trend.rows.labels else correlation


@dataclass(frozen=True)
class IndependentRows:
    """Independent rows of the pool `x`, or independent groups that begin there at `starts`, within
    which the noise has this `correlation`."""

    x: Floats
    starts: Ints | None
    correlation: float

    @classmethod
    def of(cls, table: Table, trend: Trend, rng: np.random.Generator) -> Self:
        x, starts = shuffled_pool(table, rng)
        correlation = within_correlation(trend.residuals, trend.rows.groups)
        return cls(x, None if table.groups is None else starts, _latent(correlation, trend))

    def problem(self, n: int) -> Problem:
        """With about as many groups as a sample has at the least."""
        if self.starts is None:
            return Problem(n, self.x.shape[1])
        sizes = np.diff(self.starts, append=len(self.x))
        groups = min(int(np.ceil(n / np.average(sizes, weights=sizes))), n)
        return Problem(n, self.x.shape[1], groups=groups)

    def draw(self, rng: np.random.Generator, replicates: int, n: int) -> Sample:
        """With the pool's `rows`, and uniform numbers for y."""
        if self.starts is None:
            rows = rng.integers(len(self.x), size=(replicates, n))
            return Sample(self.x[rows], rng.random(rows.shape), rows=rows)
        # The pool is in random order, so a run of it will do.
        rows = (rng.choice(self.starts, (replicates, 1)) + np.arange(n)) % len(self.x)
        groups = np.cumsum(np.isin(rows, self.starts), 1) - 1
        apart = (groups + n * np.arange(replicates)[:, None]).ravel()
        uniform = ndtr(correlated_normals(rng, apart, np.array([self.correlation])))
        return Sample(self.x[rows], uniform.reshape(rows.shape), groups=groups, rows=rows)

    def assumptions(self) -> list[str]:
        units = "rows" if self.starts is None else "groups"
        return [f"The {units} are independent, and new ones come from the same source."]


def _distances(table: Table) -> Floats:
    """(n, n), in distinct times if the rows have times, and else on the map."""
    from scipy.spatial.distance import cdist

    points = table.places if table.times is None else dense_ranks(table.times[None]).T
    return cdist(points, points)


def thinned(table: Table, n: int) -> Table:
    """The latest n rows of a table in time, and else n of its rows, the same ones every time."""
    size = len(table.y)
    if size <= n:
        return table
    if table.times is not None:
        return table.take(np.arange(size - n, size))
    units = np.arange(size) if table.groups is None or table.places is not None else table.groups
    turns = np.random.default_rng(0).permutation(units.max() + 1)[units]
    return table.take(np.sort(np.argsort(turns, kind="stable")[:n]))


def _correlation(trend: Trend) -> tuple[float, float]:
    """The share and reach of most Gaussian likelihood; a share of 0 unless it is clearly more."""
    with_residuals = replace(trend.rows, y=trend.residuals[:, -1])
    rows = thinned(with_residuals, _LIKELIHOOD_ROWS)
    distances, residuals = _distances(rows), rows.y - rows.y.mean()
    if not (distances.any() and residuals.any()):
        return 0.0, 1.0
    nearest = np.median(np.where(distances > 0, distances, np.inf).min(1))
    reaches, deviances = np.geomspace(nearest / 3, distances.max() / 2, 10), []
    for reach in reaches:
        eigenvalues, vectors = np.linalg.eigh(np.exp(-distances / reach))
        variances = 1 + _SHARES[:, None] * (eigenvalues - 1)
        scale = ((residuals @ vectors) ** 2 / variances).mean(1)
        deviances.append(len(residuals) * np.log(scale) + np.log(variances).sum(1))
    penalised = np.array(deviances) + 4 * (_SHARES > 0)  # Akaike's, for two parameters
    reach, share = np.unravel_index(penalised.argmin(), penalised.shape)
    return float(_SHARES[share]), float(reaches[reach])


@dataclass(frozen=True)
class PlacedRows:
    """Rows at the table's own times or places, with noise that is alike between near ones.

    At a distance d the noise correlates by `share` exp(-d / `reach`). In time, the features come
    in runs of consecutive rows; on a map, each place keeps its own.
    """

    x: Floats  # the pool
    table: Table
    share: float
    reach: float
    _layouts: dict[int, tuple[Table, Floats]] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, trend: Trend, rng: np.random.Generator) -> Self:
        share, reach = _correlation(trend)
        return cls(ordered_pool(table, rng), table, _latent(share, trend), reach)

    def _layout(self, n: int) -> tuple[Table, Floats]:
        """n of the rows, numbered as in the pool, and the Cholesky factor of their correlation."""
        if n not in self._layouts:
            rows = thinned(replace(self.table, rows=np.arange(len(self.table.y))), n)
            correlation = self.share * np.exp(-_distances(rows) / self.reach)
            np.fill_diagonal(correlation, 1)
            self._layouts[n] = rows, np.linalg.cholesky(correlation).astype(float)
        return self._layouts[n]

    def problem(self, n: int) -> Problem:
        return problem_of(self._layout(n)[0])

    def draw(self, rng: np.random.Generator, replicates: int, n: int) -> Sample:
        """With the pool's `rows`, and uniform numbers for y."""
        layout, factor = self._layout(n)
        rows, size = layout.rows, len(self.table.y)
        if self.table.times is not None:
            starts = rng.integers(size, size=(replicates, _RUNS))
            rows = (starts[:, np.arange(n) * _RUNS // n] + np.arange(n)) % size
        rows = rows + size * rng.integers(len(self.x) // size, size=(replicates, n))
        uniform = ndtr(rng.standard_normal((replicates, n)) @ factor.T)
        alike = Sample.joined([sample_of(layout)] * replicates)
        return replace(alike, x=self.x[rows], y=uniform, rows=rows)

    def assumptions(self) -> list[str]:
        in_time = self.table.times is not None
        near = f"rows that are near in {'time' if in_time else 'space'}"
        noise = f"The noise of {near} is independent: the residuals show no dependence."
        if self.share:
            noise = (
                f"The noise of {near} correlates as the residuals do: by {self.share:.2f} "
                f"exp(-d / {self.reach:.3g}) for rows d {'times apart' if in_time else 'apart'}."
            )
        if self.share and self.reach > np.max(_distances(self.table)) / 10:
            noise += " That reaches so far that one table cannot measure it: expect more error."
        found = [noise, _IN_TIME if in_time else _IN_SPACE]
        if self.table.groups is not None:
            found.append("The stand-in cannot simulate what else the rows of a group share.")
        if in_time and self.table.places is not None:
            found.append("The stand-in cannot simulate dependence in space as well as in time.")
        return found
