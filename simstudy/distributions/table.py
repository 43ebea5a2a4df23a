"""A table as the population."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from simstudy.core.arrays import Ints, dense_ranks
from simstudy.core.errors import InputError
from simstudy.data.sample import Problem, Sample
from simstudy.distributions.base import Distribution, Population
from simstudy.tables import Reading, Table, load_table
from simstudy.tables.events import refuse_unnamed_event

FEWEST_LEFT = 10


def _fewest_groups(groups: Ints, ends: Ints, n: int) -> int:
    """In any window of the n rows before one of `ends`."""
    order = np.argsort(groups, kind="stable")
    previous = np.full(len(groups), -1)
    previous[order[1:]] = np.where(np.diff(groups[order]) == 0, order[:-1], -1)
    # A row is its group's first in the windows that start after the previous one, and reach it.
    row = np.arange(len(groups))
    opened = np.bincount(np.maximum(previous, row - n) + 1, minlength=len(groups))
    return int((np.cumsum(opened) - row)[ends - n].min())


@dataclass(frozen=True)
class FromTable(Distribution, Reading):
    """Draw n rows of `data`, a file or a DataFrame, and take the truth from the rows not drawn.

    With `groups`, whole groups are drawn, and the truth comes from the other groups. With
    `time`, a window of n consecutive rows is drawn, and the truth comes from the `horizon` times
    that follow it: by default, a fifth as many as the window has. With `event`, the
    `horizon` is instead the time by which risks are predicted, and the rows not drawn give the
    truth as they give any estimate: with their censoring.
    """

    name = "table"
    composable = False
    full_name = "a table of data"
    text = (
        "A table serves as the population. Each sample is drawn from it without replacement, and "
        "the truth is taken on rows that were not drawn. Missing features, if any, get the mean "
        "of the training rows, unless a step or the learner deals with them."
    )
    wording = {
        "data": "The table is %(data)s.",
        "target": "The target is its column %(target)s.",
        "groups": (
            "The column %(groups)s gives each row's group. Unless rows are drawn by time, whole "
            "groups are drawn, and the truth is taken on the others."
        ),
        "time": (
            "By the column %(time)s, each sample is a random window of consecutive rows, and the "
            "truth is taken on the times that follow: as many as the horizon, or else a fifth as "
            "many as the window has."
        ),
        "event": "The target is a time of follow-up, and the column %(event)s marks the events.",
        ("encoding", "utf-8"): "",
    }

    data: Any = None

    @cached_property
    def table(self) -> Table:
        if self.data is None:
            raise InputError("table needs distribution.data=FILE and distribution.target=COLUMN.")
        if isinstance(self.data, Table):
            return self.data
        keys: Any = {f.name: getattr(self, f.name) for f in fields(Reading)}
        table = load_table(self.data, Reading(**keys | ({} if self.event else {"horizon": None})))
        refuse_unnamed_event(table)
        return table

    @property
    def _times_ahead(self) -> int | None:
        if self.event or not self.horizon:
            return None
        if self.horizon % 1:
            raise InputError(f"table: horizon must be a whole number, not {self.horizon}.")
        return int(self.horizon)

    @property
    def has_missing(self) -> bool:
        return bool(np.isnan(self.table.x).any())

    @property
    def column_features(self) -> Ints:
        widths = [len(feature.names) for feature in self.table.encoder.features]
        return np.repeat(np.arange(len(widths)), widths)

    def contents(self) -> str:
        return self.table.digest

    def problem(self, n: int) -> Problem:
        table = self.table
        coordinates = 0 if table.places is None else table.places.shape[1]
        shape = Problem(n, table.x.shape[1], table.kind, coordinates=coordinates)
        if table.times is not None:
            return self._problem_in_time(shape)
        if self._times_ahead:
            raise InputError("table: horizon counts times. Give distribution.time=COLUMN too.")
        largest = 1 if table.groups is None else int(np.bincount(table.groups).max())
        if n > (most := len(table.y) - FEWEST_LEFT - largest + 1):
            raise InputError(
                f"table: n = {n} leaves too few of the {len(table.y)} rows to take the truth "
                f"from. Use n of at most {most}."
            )
        return shape if table.groups is None else replace(shape, groups=-(-n // largest))

    @cached_property
    def _edges(self) -> Ints:
        """The first row of each time, and last the number of rows."""
        assert self.table.times is not None
        return np.append(np.unique(self.table.times, return_index=True)[1], len(self.table.y))

    def _horizon(self, n: int) -> int:
        return self._times_ahead or max(n * (len(self._edges) - 1) // (5 * len(self.table.y)), 1)

    def _window_ends(self, n: int) -> Ints:
        """The rows before which a window can end: between two times, with a horizon after it."""
        ends = self._edges[: -self._horizon(n)]
        return ends[ends >= n]

    def _problem_in_time(self, shape: Problem) -> Problem:
        """With the fewest times and groups that a window has."""
        n, groups = shape.n, self.table.groups
        ends = self._window_ends(n)
        if not len(ends):
            raise InputError(
                f"table: n = {n} and a horizon of {self._horizon(n)} times do not fit in the "
                f"{len(self.table.y)} rows. Lower n or distribution.horizon."
            )
        first, last = (np.searchsorted(self._edges, row, "right") for row in (ends - n, ends - 1))
        shape = replace(shape, times=int((last - first).min()) + 1)
        return shape if groups is None else replace(shape, groups=_fewest_groups(groups, ends, n))

    def draw(self, rng: np.random.Generator, replicates: int, n: int) -> Sample:
        table, groups, ends = self.table, None, None
        if table.times is not None:
            ends = rng.choice(self._window_ends(n), replicates)
            rows = ends[:, None] + np.arange(-n, 0)
            groups = None if table.groups is None else dense_ranks(table.groups[rows])
        elif table.groups is None:
            rows = np.stack([rng.choice(len(table.y), n, replace=False) for _ in range(replicates)])
        else:
            turns = (rng.permutation(table.groups.max() + 1) for _ in range(replicates))
            rows = np.stack([np.argsort(turn[table.groups], kind="stable")[:n] for turn in turns])
            drawn = table.groups[rows]
            groups = np.cumsum(np.diff(drawn, prepend=drawn[:, :1]) != 0, 1)
        return Sample(
            table.x[rows],
            table.y[rows],
            table.kind,
            groups,
            rows=rows,
            times=None if table.times is None else table.times[rows],
            places=None if table.places is None else table.places[rows],
            populations=ends if ends is not None and np.ptp(np.diff(self._edges)) else None,
        )

    def population(self, rng: np.random.Generator, size: int, sample: Sample) -> Population:
        assert sample.rows is not None
        table, drawn = self.table, sample.rows[0]
        if table.times is not None:
            following = np.searchsorted(self._edges, drawn[-1] + 1)
            rows = np.arange(*self._edges[[following, following + self._horizon(sample.n)]])
            if len(rows) > size:
                rows = np.sort(rng.choice(rows, size, replace=False))
            return Population(table.x[rows], table.y[rows], dependent=True)
        units = np.arange(len(table.y)) if table.groups is None else table.groups
        left = np.flatnonzero(~np.isin(units, units[drawn]))
        # As many as every replicate is sure to have.
        sure = len(units) - sample.n - int(np.bincount(units).max()) + 1
        rows = rng.choice(left, min(size, sure), replace=False)
        return Population(table.x[rows], table.y[rows])
