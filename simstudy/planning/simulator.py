"""The true performance of models that are fitted to samples of any size from one distribution."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from simstudy.advice.simulating import QuietCell, passes, quietly
from simstudy.assessment.setup import Setup
from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError, RunError
from simstudy.core.stream import Stream
from simstudy.distributions import Distribution
from simstudy.distributions.missing import Missing
from simstudy.distributions.truth import best_value
from simstudy.engine.cell import Keys
from simstudy.engine.progress import Progress
from simstudy.engine.runner import Runner
from simstudy.engine.schedule import Job, Pace
from simstudy.store.records import Checkpoint, Records

_FEWEST_ROWS = 20
_MOST_ROWS = 10**6
_COST_OF_LARGEST = 1.0
"""Unless `max_n` is given, no sample is so large that it costs more than this, or three
times this for a linear model, whose cost is overstated when it has many features."""


class _Cell(QuietCell):
    @property
    def flexible(self) -> bool:
        return any(one.memorises or one.looped for one in self.candidates)

    @property
    def block_size(self) -> int:
        """Small, since many sizes need only a few samples."""
        return min(super().block_size, 2 if self.flexible else 64)

    @property
    def cost(self) -> float:
        """Of one sample, in rough seconds: a formula, so that no result depends on a clock."""
        n, features = self.problem.n, self.problem.features
        fits = 1 + sum(work.splits for work in self.workloads.values()) * self.tuned
        space = max(one.workspace(self.problem) for one in self.candidates)
        each = 4e-6 if self.flexible else 4e-8 * (1 + min(features, n) / 40)
        fitting = fits * len(self.candidates) * (n * features * each + 1e-8 * space)
        ranked = len(self.metrics) if self.problem.target.strata else 0.2
        testing = self.truth_samples * (1e-6 * self.flexible + 7e-7 * ranked + 3e-8 * features)
        return fitting + (testing * len(self.candidates) if self._samples_truth else 1e-3)

    def compute(self, keys: Keys, replicates: range) -> Checkpoint:
        """Without the failures, for which the runner would stop. Few rows may well fail."""
        piece = super().compute(keys, replicates)
        kept = {
            k: {name: values for name, values in own.items() if name in ("status", "truth")}
            for k, own in piece.series.items()
        }
        return Checkpoint(piece.start, kept, piece.messages)


@dataclass
class Simulator:
    """`counts` has the number of samples so far by size, and `spent` their cost.

    `offsets` are added to the truths of some metrics, to tie a stand-in to its table.
    Samples of different sizes are independent of each other, and of a study with the same seed.
    """

    source: Distribution
    setup: Setup
    seed: int
    runner: Runner
    max_n: int | None = None
    truth_samples: int | None = None
    offsets: dict[str, float] = field(default_factory=dict)
    counts: dict[int, int] = field(default_factory=dict)
    spent: float = 0.0
    records: Records = field(default_factory=Records)

    def on(self, source: Distribution) -> "Simulator":
        """The same learner and metrics, on another distribution."""
        return replace(self, source=source, counts={}, spent=0.0, records=Records())

    def scaled(self, factor: float) -> Distribution | None:
        """The distribution with a weaker or stronger signal, if a setting allows that."""
        settings = self.source.settings()
        within = "field." * isinstance(self.source, Missing)  # whose `strength` is not the signal's
        for key in (within + name for name in ("signal", "separation", "strength")):
            if isinstance(settings.get(key), float):
                with suppress(InputError):
                    return self.source.updated({key: factor * settings[key]})
        return self.source if factor == 1 else None

    def cell(self, n: int) -> _Cell:
        problem = replace(self.source.problem(n), example=self.source.example)
        # The test sample grows with n, so that its noise stays small beside the models' spread.
        test_rows = max(min(max(5000, 4 * n), 2**23 // problem.features), 500)
        seed = int(Stream(self.seed, n, range(1), ("plan",)).generator().integers(2**62))
        setup = replace(self.setup, problem=problem)
        return _Cell.of(setup, self.source, seed, self.truth_samples or test_rows)

    def say(self, step: str) -> None:
        if self.runner.progress.shown:
            self.runner.progress.say(step)

    def best(self, label: str) -> float:
        """A metric's value for the true model, if no model does better; NaN if that is unknown."""
        metric, rows = self.setup.metrics[label], self.cell(self.smallest).fixed_rows
        with quietly():
            return best_value(self.source, rows, metric) if metric.selects else np.nan

    def can_run(self, n: int) -> bool:
        return passes(lambda: self.cell(n).check())

    @cached_property
    def shares(self) -> Floats:
        """Of the target's strata, such as its classes, in a large sample; [1] without strata."""
        target, features = self.setup.problem.target, self.setup.problem.features
        if not target.strata:
            return np.ones(1)
        n = max(min(2**17, 2**22 // features), _FEWEST_ROWS)
        while n > _FEWEST_ROWS and not passes(partial(self.source.problem, n)):
            n //= 2
        counts = np.bincount(target.stratum(self.source.example(n).y[0]), minlength=target.strata)
        return counts / n

    @property
    def _rarest(self) -> float:
        """The share of the rarest class, or of events among times."""
        shares = self.shares if self.setup.problem.classes else self.shares[-1:]
        return max(float(shares.min()), 1e-5)

    @property
    def ample(self) -> int:
        """Rows that far outnumber the features, even in the rarest stratum."""
        return round(max(1000, 20 * self.setup.problem.features / self._rarest))

    @cached_property
    def smallest(self) -> int:
        """The least size to try. Raises InputError, with the cause, if no size can run."""
        most = self.max_n or _MOST_ROWS
        first = min(max(_FEWEST_ROWS, round(4 / self._rarest)), most)
        sizes = [first << step for step in range(12) if first << step <= most]
        n = next(filter(self.can_run, sizes), first)
        self.cell(n).check()
        return n

    @cached_property
    def largest(self) -> int:
        """The greatest size to try."""

        def allowed(n: int) -> bool:
            if not self.can_run(n):
                return False
            cell = self.cell(n)
            return bool(self.max_n or cell.cost <= _COST_OF_LARGEST * (1 if cell.flexible else 3))

        n, most = self.smallest, self.max_n or _MOST_ROWS
        for factor in (4, 1.4, 1.1):
            while n < most and allowed(larger := min(round(factor * n), most)):
                n = larger
        return n if n == most else max(self.smallest, n - n % 10 ** (len(str(n)) - 2))

    def nearest(self, n: float) -> int:
        return min(max(round(n), self.smallest), self.largest)

    def affordable(self, n: int, budget: float, most: int) -> int:
        """How many samples of n rows the budget pays for."""
        return min(int(budget / self.cell(n).cost), most)

    def run(self, counts: dict[int, int]) -> None:
        """Bring the samples of each size up to so many."""
        (protocol,), runner = self.setup.protocols, self.runner
        runner.jobs, runner.records, runner.pace = {}, self.records, Pace()
        runner.computed, runner.progress = 0, Progress(runner.progress.shown)
        for n, count in counts.items():
            if (new := count - self.counts.get(n, 0)) > 0:
                cell, keys = self.cell(n), {m: f"{n} {m}" for m in self.setup.metrics}
                runner.jobs[n] = Job(cell, {protocol: keys}, count, label=f"n = {n:,}")
                self.counts[n], self.spent = count, self.spent + new * cell.cost
        runner.run()
        for n in runner.jobs:
            failed = np.isnan(list(self.truths(n).values())).all()
            if failed and n >= min(self.ample, self.largest):
                reasons = "; ".join(list(self.records.messages.values())[-1:])
                raise RunError(f"No model could be fitted to {n:,} rows. {reasons}".strip())

    def truths(self, n: int) -> dict[str, Floats]:
        """(samples,) by metric; NaN where the fit failed or the metric is undefined."""
        count, found = self.counts[n], {}
        for label, metric in self.setup.metrics.items():
            own = self.records.first(f"{n} {label}", count).get("truth", np.full(count, np.nan))
            limits = metric.limits(self.setup.problem.target)
            found[label] = np.clip(own + self.offsets.get(label, 0), *limits)
        return found

    def mean(self, n: int, budget: float, most: int) -> dict[str, float]:
        """The mean truths of as many samples as the budget pays for, and at least of two."""
        self.run({n: max(self.affordable(n, budget, most), 2)})
        defined = {m: own[np.isfinite(own)] for m, own in self.truths(n).items()}
        return {m: float(own.mean()) if len(own) else np.nan for m, own in defined.items()}
