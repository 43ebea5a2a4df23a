"""What `advise` knows of a problem, from a table or a description, and what stands in for it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from simstudy.advice.layouts import MOST_PLACED_ROWS, thinned
from simstudy.advice.signal_matching import matched
from simstudy.advice.stand_in import NumberStandIn, StandIn, fit_stand_in
from simstudy.core.errors import InputError
from simstudy.core.settings import Part, count
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem, Sample
from simstudy.distributions import Distribution, FromTable
from simstudy.evaluation.findings import Finding, examine, with_roles, without_columns
from simstudy.evaluation.recipes import READING_KEYS, Recipe, problem_of, read_table, sample_of
from simstudy.learners.grid import Grid
from simstudy.tables import Table

FEWEST_ROWS = 20
LARGEST_N = 2000
_ROWS_PER_FEATURE = 20
_FEW_GROUPS = 20
_FEW_EVENTS = 15


class StandInFamily(NamedTuple):
    """A stand-in at each strength of its signal, where 1 is the fitted one, and what it assumes."""

    at: Callable[[float], Distribution]
    assumptions: list[str]


class _Subsamples(FromTable):
    has_missing = False  # the recipe has seen to them, or leaves them to a pipeline


@dataclass(frozen=True)
class Scenario(ABC):
    """`rows` is the n that the advice is for. `table` is the user's, or one of its shape."""

    table: Table
    known: Problem
    rows: int
    seed: int
    rarest: float  # the share of the smallest class, or of the events; 1 for a numeric target
    summary: str
    identity: dict[str, Any]  # what tells this scenario from another
    data: Any  # as the user gave it; None for a description
    findings: Sequence[Finding]  # those that have changed the table

    @property
    def placed(self) -> bool:
        return bool(self.known.times or self.known.coordinates)

    @property
    def on_map(self) -> bool:
        """More rows in the same area are then not so many more independent ones."""
        return bool(self.known.coordinates and not self.known.times)

    @property
    def _per_group(self) -> int:
        return self.known.n // self.known.groups if self.known.groups else 1

    @property
    def smallest_n(self) -> int:
        """Below this, errors would not scale as 1 / sqrt(n) even roughly."""
        return max(250, 5 * self.known.features, 20 * self._per_group, round(25 / self.rarest))

    @property
    def n(self) -> int:
        """The n to simulate: large enough that, beyond it, errors shrink as 1 / sqrt(n)."""
        if self.placed:
            return min(self.rows, self.known.n, MOST_PLACED_ROWS)
        enough = max(LARGEST_N, _ROWS_PER_FEATURE * self.known.features, 50 * self._per_group)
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

    def recipe(self, keys: Mapping[str, Any]) -> Recipe:
        """The learner of these keys, set up for this scenario's rows."""
        table = None if self.data is None else self.table
        return Recipe.of(without_columns(keys, self.findings), self.known, table, self.data)

    def subsamples(self, n: int) -> tuple[Distribution, int] | None:
        """Half of the rows, which leaves as many to take the truth from."""
        if self.data is None or self.placed:
            return None
        n, groups = min(self.known.n // 2, n), self.table.groups
        largest = 1 if groups is None else np.bincount(groups).max()
        enough = self.known.n - n - largest >= FEWEST_ROWS and n * self.rarest >= 5
        return (_Subsamples(data=self.table), n) if enough else None

    @abstractmethod
    def example(self) -> Sample:
        """Rows to time a learner on."""

    @abstractmethod
    def source(self, grid: Grid, n: int) -> StandInFamily:
        """The stand-in on which these candidates do as well as they do here, for samples of n."""


@dataclass(frozen=True)
class _Rows(Part):
    n: int = count(FEWEST_ROWS, 10)


class TableScenario(Scenario):
    @classmethod
    def of(cls, data: Any, y: Any, keys: Mapping[str, Any], seed: int, mend: bool = True) -> Self:
        table = read_table(data, y, keys)
        findings = examine(table, keys, own_features=y is not None) if mend else []
        applied = [one for one in findings if one.applied]
        if applied:
            table = with_roles(read_table(data, y, without_columns(keys, applied)), applied)
        known, rarest = problem_of(table), 1.0
        if known.n < FEWEST_ROWS:
            raise InputError(
                f"{known.n} rows are too few to fit a stand-in to; it takes {FEWEST_ROWS}. "
                "Describe the problem instead, as in: n=15 features=2 r2=0.5."
            )
        n = _Rows(keys.get("n", known.n)).n
        if known.coordinates and not known.times and n > known.n:
            raise InputError(
                f"With coordinates, advise cannot simulate more than the table's {known.n:,} "
                "places. Leave out n, or lower it."
            )
        if table.kind.horizon:
            rarest = float(table.kind.stratum(table.y).mean())
        elif known.classes:
            rarest = float(np.bincount(table.y.astype(int)).min() / known.n)
        identity = {"data": {"digest": table.digest, "target": table.target}, "n": n}
        return cls(table, known, n, seed, rarest, table.describe(), identity, data, applied)

    def example(self) -> Sample:
        return sample_of(thinned(self.table, min(self.n, LARGEST_N)))

    def source(self, grid: Grid, n: int) -> StandInFamily:
        rng = Stream(self.seed, 0, range(1), ("stand-in",)).generator()
        rows = thinned(self.table, self.n if self.placed else max(self.n, self.smallest_n))
        stand_in = matched(fit_stand_in(self.table, rng), rows, grid, self.seed, n / self.n)
        return StandInFamily(stand_in.scaled, self._assumptions(stand_in))

    def _assumptions(self, stand_in: StandIn) -> list[str]:
        tails = "Nothing rarer than what the table holds, such as a wild outlier, matters."
        events = round(self.rarest * self.known.n)
        if 0 < self.known.groups < _FEW_GROUPS and not self.placed:
            tails += f" {self.known.groups} groups hold little, so allow a third more error."
        elif isinstance(stand_in, NumberStandIn) and stand_in.heavy_tailed:
            tails += " The residuals have heavy tails, so allow half as much error again."
        elif self.known.classes and events < _FEW_EVENTS:
            tails += f" {events} rows of a class say little about it, so go by the range."
        return [*stand_in.layout.assumptions(), stand_in.assumption.format(stand_in.shape), tails]


def check_one_source(given: set[str], described: Iterable[str], *, has_table: bool) -> None:
    """The keys that are `given` may read a table, or be among those of a `described` problem."""
    for key in sorted(given & set(described if has_table else READING_KEYS) - {"features"}):
        if has_table:
            raise InputError(f"{key} takes the place of a table. Leave out {key}, or the data.")
        raise InputError(f"{key} says how to read a table, and there is none. Give data=FILE.")
