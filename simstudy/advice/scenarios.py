"""What `advise` knows of a problem, from a table or a description, and what stands in for it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from simstudy.advice.described_data import DESCRIPTION_KEYS, DescribedData
from simstudy.advice.layouts import MOST_PLACED_ROWS, thinned
from simstudy.advice.signal_matching import matched
from simstudy.advice.stand_in import StandIn
from simstudy.advice.times_stand_in import TimesStandIn
from simstudy.core.errors import InputError
from simstudy.core.settings import Part, count
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem, Sample
from simstudy.distributions import Distribution, FromTable
from simstudy.evaluation.findings import Finding, examine, with_roles, without_columns
from simstudy.evaluation.recipes import (
    READING_KEYS,
    Recipe,
    part_from,
    problem_of,
    read_table,
    sample_of,
)
from simstudy.learners.grid import Grid
from simstudy.tables import Reading, Table, table_from_arrays

FEWEST_ROWS = 20
_LARGEST_N = 2000
_ROWS_PER_FEATURE = 20
_FEW_GROUPS = 20
_FEW_EVENTS = 15


class StandInFamily(NamedTuple):
    """A stand-in at each strength of its signal, where 1 is the fitted one, and what it assumes."""

    at: Callable[[float], Distribution]
    assumptions: list[str]


@dataclass(frozen=True)
class Scenario(ABC):
    """`rows` is the n that the advice is for. `table` is the user's, or one of its shape."""

    table: Table
    known: Problem
    rows: int
    seed: int

    has_data = False

    @property
    def placed(self) -> bool:
        return bool(self.known.times or self.known.coordinates)

    @property
    def on_map(self) -> bool:
        """More rows in the same area are then not so many more independent ones."""
        return bool(self.known.coordinates and not self.known.times)

    @property
    def rarest(self) -> float:
        """The share of the smallest class, or of the events; 1 for a numeric target."""
        y = self.table.y
        if self.table.kind.horizon:
            return float(self.table.kind.stratum(y).mean())
        return float(np.bincount(y.astype(int)).min() / len(y)) if self.known.classes else 1.0

    @property
    def smallest_n(self) -> int:
        """Below this, errors would not scale as 1 / sqrt(n) even roughly."""
        per_group = self.known.n // self.known.groups if self.known.groups else 1
        return max(250, 5 * self.known.features, 20 * per_group, round(25 / self.rarest))

    @property
    def n(self) -> int:
        """The n to simulate: large enough that, beyond it, errors shrink as 1 / sqrt(n)."""
        if self.placed:
            return min(self.rows, self.known.n, MOST_PLACED_ROWS)
        per_group = self.known.n // self.known.groups if self.known.groups else 1
        enough = max(_LARGEST_N, _ROWS_PER_FEATURE * self.known.features, 50 * per_group)
        return min(self.rows, max(enough, round(200 / self.rarest)))

    def scale(self, n: int) -> float:
        """From an RMSE simulated at n to that at `rows`."""
        return 1.0 if self.on_map else float(np.sqrt(n / self.rows))

    def problem(self, n: int) -> Problem:
        if self.placed:
            return problem_of(thinned(self.table, n))
        problem = replace(self.known, n=n, example=None)
        if self.table.groups is None:
            return problem
        sizes = np.bincount(self.table.groups)
        return replace(problem, groups=int(n // np.average(sizes, weights=sizes)))

    @abstractmethod
    def recipe(self, keys: Mapping[str, Any]) -> Recipe:
        """The learner of these keys, set up for this scenario's rows."""

    @abstractmethod
    def example(self) -> Sample:
        """Rows to time a learner on."""

    @abstractmethod
    def source(self, grid: Grid, n: int) -> StandInFamily:
        """The stand-in on which these candidates do as well as they do here, for samples of n."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """What tells this scenario from another."""

    def subsamples(self, n: int) -> tuple[Distribution, int] | None:
        return None

    def applied(self) -> Sequence[Finding]:
        """The findings that have changed the table."""
        return ()


@dataclass(frozen=True)
class _Subsamples(FromTable):
    has_missing = False  # the recipe has seen to them, or leaves them to a pipeline


@dataclass(frozen=True)
class FromData(Scenario):
    data: Any
    findings: Sequence[Finding]

    has_data = True

    def __str__(self) -> str:
        return self.table.describe()

    def recipe(self, keys: Mapping[str, Any]) -> Recipe:
        return Recipe.of(without_columns(keys, self.findings), self.known, self.table, self.data)

    def example(self) -> Sample:
        return sample_of(thinned(self.table, min(self.n, _LARGEST_N)))

    def source(self, grid: Grid, n: int) -> StandInFamily:
        rng = Stream(self.seed, 0, range(1), ("stand-in",)).generator()
        rows = thinned(self.table, self.n if self.placed else max(self.n, self.smallest_n))
        fitted = (TimesStandIn if self.table.kind.horizon else StandIn).of(self.table, rng)
        stand_in = matched(fitted, rows, grid, self.seed, n / self.n)
        return StandInFamily(stand_in.scaled, self._assumptions(stand_in))

    def subsamples(self, n: int) -> tuple[Distribution, int] | None:
        """Half of the rows, which leaves as many to take the truth from."""
        n, groups = min(self.known.n // 2, n), self.table.groups
        largest = 1 if groups is None else np.bincount(groups).max()
        enough = self.known.n - n - largest >= FEWEST_ROWS and n * self.rarest >= 5
        return (_Subsamples(data=self.table), n) if enough and not self.placed else None

    def applied(self) -> Sequence[Finding]:
        return self.findings

    def identity(self) -> dict[str, Any]:
        return {"data": {"digest": self.table.digest, "target": self.table.target}, "n": self.rows}

    def _assumptions(self, stand_in: StandIn) -> list[str]:
        link = "The log-odds are" if self.known.classes else "The target is"
        noise = "" if self.known.classes else ", plus noise like the table's residuals"
        if self.table.kind.horizon:
            link = "The hazards are proportional, and their logarithm is"
            noise = "; censoring does not depend on them"
        tails = "Nothing rarer than what the table holds, such as a wild outlier, matters."
        events = round(self.rarest * self.known.n)
        if 0 < self.known.groups < _FEW_GROUPS and not self.placed:
            tails += f" {self.known.groups} groups hold little, so allow a third more error."
        elif stand_in.heavy_tailed:
            tails += " The residuals have heavy tails, so allow half as much error again."
        elif self.known.classes and events < _FEW_EVENTS:
            tails += f" {events} rows of a class say little about it, so go by the range."
        return [
            *stand_in.layout.assumptions(),
            f"{link} close to a {stand_in.shape} function of the features{noise}.",
            tails,
        ]


@dataclass(frozen=True)
class FromDescription(Scenario):
    description: DescribedData

    def __str__(self) -> str:
        return str(self.description)

    @property
    def rarest(self) -> float:
        prior = self.description.prior
        return min(prior, 1 - prior) if self.known.classes else 1.0

    def recipe(self, keys: Mapping[str, Any]) -> Recipe:
        return Recipe.of(keys, self.known)

    def example(self) -> Sample:
        return self.description.distribution(1.0).example(min(self.n, _LARGEST_N))

    def source(self, grid: Grid, n: int) -> StandInFamily:
        signal = self.description.signal(grid, n, self.seed)
        trend = "The trend is linear, and the noise is normal."
        return StandInFamily(
            lambda strength: self.description.distribution(strength * signal),
            [
                "The rows are independent, and new ones come from the same source.",
                "The features are independent and normal, and all matter equally.",
                "The classes differ in their means alone." if self.known.classes else trend,
            ],
        )

    def identity(self) -> dict[str, Any]:
        return self.description.settings()


def _table_like(description: DescribedData) -> Table:
    """With the rows and class sizes by which `evaluate` would choose its protocol."""
    row = np.arange(min(description.problem.n, 100_000), dtype=float)
    x = np.sin(row)[:, None]
    if description.r2:
        return table_from_arrays(x, row / 3, Reading(task="regression"))
    events = np.clip(round(description.prior * len(row)), 2, len(row) - 2)
    return table_from_arrays(x, (row < events).astype(int), Reading())


def scenario_of(data: Any, y: Any, keys: Mapping[str, Any], seed: int) -> Scenario:
    if data is None:
        for key in sorted(keys.keys() & set(READING_KEYS) - set(DESCRIPTION_KEYS)):
            raise InputError(f"{key} says how to read a table, and there is none. Give data=FILE.")
        description = part_from(DescribedData, keys)
        known = description.problem
        return FromDescription(_table_like(description), known, known.n, seed, description)
    for key in sorted(keys.keys() & set(DESCRIPTION_KEYS) - {"n", "features"}):
        raise InputError(f"{key} describes a table in place of one. Leave out {key}, or the data.")
    table = read_table(data, y, keys)
    findings = [one for one in examine(table, keys, own_features=y is not None) if one.applied]
    if findings:
        table = with_roles(read_table(data, y, without_columns(keys, findings)), findings)
    known = problem_of(table)
    if known.n < FEWEST_ROWS:
        raise InputError(
            f"{known.n} rows are too few to fit a stand-in to; it takes {FEWEST_ROWS}. Describe "
            "the problem instead, as in: n=15 features=2 r2=0.5."
        )
    scenario = FromData(table, known, _Rows(keys.get("n", known.n)).n, seed, data, findings)
    if scenario.on_map and scenario.rows > known.n:
        raise InputError(
            f"With coordinates, advise cannot simulate more than the table's {known.n:,} places. "
            "Leave out n, or lower it."
        )
    return scenario


@dataclass(frozen=True)
class _Rows(Part):
    n: int = count(FEWEST_ROWS, 10)
