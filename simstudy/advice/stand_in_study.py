"""Replicates of the protocols on one stand-in: so many, or as many as the time allows."""

from dataclasses import dataclass

import numpy as np

from simstudy.advice.ranking import ranked
from simstudy.advice.signal_matching import truth_rows
from simstudy.advice.simulating import QuietCell
from simstudy.analysis.replicates import Status
from simstudy.analysis.series import Series
from simstudy.assessment.setup import Setup
from simstudy.core.arrays import Dataset
from simstudy.core.errors import RunError
from simstudy.distributions import Distribution
from simstudy.engine.backends import Backend
from simstudy.engine.progress import Progress
from simstudy.engine.runner import Runner
from simstudy.engine.schedule import Job
from simstudy.store.records import Records

FEWEST_REPLICATES = 16
MOST_REPLICATES = 4096
_TOO_EARLY, _TOO_LATE = 0.6, 1.3
"""Shares of the time allowed. Between them the planned replicates stand, whatever the clock."""


class _StandInCell(QuietCell):
    intervals_of_tests = True  # as `evaluate` reports them

    @property
    def block_size(self) -> int:
        """Small, so that the clock can stop the work."""
        return min(super().block_size, FEWEST_REPLICATES)


@dataclass
class StandInStudy:
    """A replicate does not depend on how many others there are. `seconds` are the processor's."""

    source: Distribution
    setup: Setup
    seed: int
    n_jobs: int | None = 1
    shown: bool = False
    replicates: int = 0
    seconds: float = 0.0

    def __post_init__(self) -> None:
        setup, problem = self.setup, self.setup.problem
        test_rows = truth_rows(problem.n, problem.features)
        self._cell = _StandInCell.of(setup, self.source, self.seed, test_rows)
        self._keys = {p: {m: repr((p, m)) for m in setup.metrics} for p in setup.protocols}
        backend, progress = Backend(n_jobs=self.n_jobs), Progress(self.shown)
        self._runner = Runner({}, Records(), backend=backend, progress=progress)

    def run(self, replicates: int) -> None:
        """Bring the replicates up to so many."""
        self._runner.jobs = {0: Job(self._cell, self._keys, replicates)}
        self._runner.run()
        self.replicates, self.seconds = replicates, self._runner.processor_seconds

    def run_for(self, seconds: float, planned: int) -> None:
        """Doubles the replicates up to the `planned` ones; further, or less far, if they would miss
        the time by much."""

        def final() -> int:
            count, each = self.replicates, self.seconds / self.replicates
            while count < MOST_REPLICATES and (
                2 * count * each < _TOO_LATE * seconds
                if count < planned
                else count * each < _TOO_EARLY * seconds
            ):
                count *= 2
            return count

        self.run(FEWEST_REPLICATES)
        while final() > self.replicates:
            self.run(2 * self.replicates)

    def figures(self, honest: list[str]) -> Dataset:
        """The ranking, in which only the `honest` protocols can win."""
        setup, records = self.setup, self._runner.records
        series: dict[str, dict[str, Series]] = {name: {} for name in setup.metrics}
        for label, keys in self._keys.items():
            for name, metric in setup.metrics.items():
                columns = records.first(keys[name], self.replicates)
                series[name][label] = Series(columns, metric.higher_is_better, metric.bounded)
        every = (one for own in series.values() for one in own.values())
        if all((one.columns["status"] == Status.FAILED).all() for one in every):
            reason = next(iter(records.messages.values()), "")
            raise RunError(f"No protocol gave an estimate. {reason}".strip())
        levels = {label: setup.nominal_level(label) for label in setup.protocols}
        fits = [np.nanmean(one.columns["fits"]) for one in next(iter(series.values())).values()]
        figures = ranked(series, honest, levels).assign(n_fits=("protocol", np.array(fits, float)))
        return figures.assign(n=setup.problem.n, n_replicates=self.replicates)
