"""One cell of a study: a setup, its distribution, and how its replicates are computed.

- A *block* of replicates is drawn together, from one random stream.
- A *batch* is those replicates of a block that share one fit to all rows, and their test samples.
- A *chunk* is those replicates of a batch that one protocol works on at once.

Their sizes depend on nothing but the cell and one protocol, and a chunk is always computed whole.
So no bit depends on the other protocols, the metrics, the number of replicates or the workers.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from simstudy.analysis.series import Series
from simstudy.assessment.batch import Batch, Run
from simstudy.assessment.before_splitting import as_split, check_outside_samplers, outside_samplers
from simstudy.assessment.columns import columns_of, notes_of
from simstudy.assessment.points import SET_SIZE, PointPredictions
from simstudy.assessment.setup import Setup
from simstudy.core.arrays import BUDGET, power_of_two, slices
from simstudy.core.errors import InputError
from simstudy.core.settings import Part
from simstudy.core.stream import Stream
from simstudy.distributions.base import Distribution, Population
from simstudy.distributions.truth import KEPT_NUMBERS, Truth
from simstudy.engine.cell import Cell, Keys, repeatable
from simstudy.engine.memory import require
from simstudy.metrics.base import Metric, Output
from simstudy.store.records import Checkpoint, Columns, Records, without_blanks
from simstudy.targets import Numbers


def _states(part: Part, trait: str, value: bool = True) -> bool:
    """Whether the part has this trait, which a user's class must declare itself."""
    kind = type(part)
    is_inherited = not kind.__module__.startswith("simstudy.") and trait not in vars(kind)
    return getattr(part, trait) == value and not is_inherited


def _rounded_out(replicates: range, step: int) -> range:
    """Widened at both ends to multiples of `step`."""
    return range(replicates.start // step * step, -(-replicates.stop // step) * step)


@dataclass(frozen=True)
class AssessmentCell(Setup, Cell):
    """A setup, the distribution that it meets, and how its truth is found."""

    distribution: Distribution
    seed: int
    truth_samples: int
    against: str = "returned"
    conditioned: bool = True
    points: int | None = None

    @property
    def block_size(self) -> int:
        """Replicates that are drawn together. Changing this changes every stored number."""
        return min(power_of_two(2**19 / (self.problem.n * (self.problem.features + 1))), 4096)

    @property
    def _samples_truth(self) -> bool:
        return not (self.distribution.integrates and all(c.exact_truth for c in self.candidates))

    @cached_property
    def batch_size(self) -> int:
        if any(one.looped or outside_samplers(one) for one in self.candidates):
            return 1
        whole = max(grid.size(self.problem) + len(grid) * self.problem.n for grid in self.grids)
        size = min(self.block_size, 8 * BUDGET // whole)
        if self._samples_truth:
            size = min(size, 64, KEPT_NUMBERS // (self.truth_samples * (self.problem.features + 3)))
        return power_of_two(size)

    def chunk_size(self, method: str) -> int:
        return max(self._at_once(method), SET_SIZE if self.points else 1)

    def _at_once(self, method: str) -> int:
        own = self.protocols[method].procedure
        # A tuning that nests loops over the replicates itself, where its inner scheme needs that.
        if (own if own.tuning.nests else own.chooser(self.problem)).scheme.looped:
            return 1
        return min(self.batch_size, power_of_two(2 * BUDGET / self.numbers(method)))

    def conditionable(self, protocol: str, metric: str) -> bool:
        """Whether a held-out score is here unbiased for the model that it tests."""
        procedure, own = self.protocols[protocol].procedure, self.metrics[metric]
        return (
            self.conditioned
            and _states(self.distribution, "iid")
            and own.per_row
            and own.estimable
            and procedure.conditionable
            and (not self.tuned or procedure.tuning.nests)
            and all(not c.leaks and _states(c.final, "leaks", False) for c in self.candidates)
        )

    def series(self, method: str, estimand: str, columns: Columns) -> Series:
        bounded = self.metrics[estimand].bounded
        conditionable = self.conditionable(method, estimand)
        return Series(columns, bounded=bounded, conditionable=conditionable, against=self.against)

    def load(self) -> tuple[Hashable, float]:
        learners = [branch.learner for grid in self.grids for branch in grid.branches]
        load = sum(map(self.numbers, self.protocols))
        if any(learner.looped for learner in learners):
            load = self.fits()
        return tuple(learner.label for learner in learners), max(load, 1)

    def fits(self) -> int:
        return len(self.candidates) * sum(work.splits + 1 for work in self.workloads.values())

    def fixed_rows(self, size: int) -> Population:
        """Rows of the population that are the same for every replicate."""
        rng = Stream(self.seed, 0, range(1), ("points",)).generator()
        return self.distribution.population(rng, size, self.distribution.example(self.problem.n))

    @property
    def _point_output(self) -> Output:
        return "prediction" if isinstance(self.problem.target, Numbers) else "probability"

    def _check_points(self, size: int) -> None:
        problem, own = self.problem, self.distribution.example(self.problem.n).populations
        if self.versus is not None:
            raise InputError("points describes one learner. Sweep learner in place of versus.")
        if own is not None or self.fixed_rows(20).dependent:
            raise InputError(
                f"points needs one population for all samples, which {self.distribution.label} "
                "lacks as it is set. Leave points out."
            )
        for one in self.candidates:
            if not one.gives_once_fitted(self._point_output, problem):
                raise InputError(
                    f"points needs probabilities, which the learner {one.label} does not give. "
                    "Change the learner, or leave points out."
                )
        outputs = (10 + len(self.protocols)) * SET_SIZE * max(problem.classes, 1)
        require(size * (3 * problem.features + outputs), f"Predicting at {size:,} points", "points")

    def _check_metric(self, metric: Metric) -> None:
        if metric.estimable:
            metric.check(self.problem)
        elif self.problem.classes != 2 or self.fixed_rows(20).probability is None:
            raise InputError(
                f"The metric {metric.label} needs two classes with known true probabilities, which "
                f"{self.distribution.label} lacks. Use distribution=logistic_labels or "
                "two_gaussians, or another metric."
            )

    def check(self) -> None:
        super().check()
        check_outside_samplers(self)
        for label, protocol in self.protocols.items():
            if self.against == "tested" and protocol.procedure.estimator.is_opaque:
                raise InputError(
                    f"against=tested needs the models that {label} tests, which it does not show. "
                    "Leave out one of the two."
                )
        if self.points:
            self._check_points(self.points)
        if self._samples_truth:
            numbers = 4 * self.truth_samples * (self.problem.features + 2 * len(self.candidates))
            require(numbers, f"A test sample of {self.truth_samples:,} rows", "truth_samples")

    def batches(self, replicates: range, metrics: Iterable[str]) -> Iterator[tuple[int, Batch]]:
        """The batches that hold these replicates, each with the number of its first replicate."""
        size, step, paired = self.block_size, self.batch_size, self.versus is not None
        source, n, truth_rows = self.distribution, self.problem.n, self.truth_samples
        measured = {name: self.metrics[name] for name in metrics}
        for block in range(replicates.start // size, (replicates.stop - 1) // size + 1):
            first = block * size
            wanted = range(max(replicates.start - first, 0), min(replicates.stop - first, size))
            stream = Stream(self.seed, block, _rounded_out(wanted, step))
            drawn = source.batches(stream.child("sample"), n, size, step, truth_rows)
            for some, sample in zip(slices(len(stream.replicates), step), drawn, strict=True):
                own = stream.take(some)
                truth = Truth(source, sample, own.child("truth"), truth_rows, wanted, paired)
                batch = Batch(self, self.grid, as_split(sample, self, own), own, measured, truth)
                yield first + own.replicates.start, batch

    def _chunk(
        self, learners: list[Batch], keys: Keys, some: slice
    ) -> tuple[dict[str, Columns], set[str], Run]:
        """The series by key of protocols that share their fits, their messages, and their run."""
        label, against_tested = next(iter(keys)), self.against == "tested"
        metrics = {name: self.metrics[name] for own in keys.values() for name in own}
        estimated = (name for name, metric in metrics.items() if self.estimates(label, metric))
        truth_for = tuple(m for m in estimated if against_tested or self.conditionable(label, m))
        runs = [
            batch.run(label, some, metrics, truth_for, whole_test_sample=against_tested)
            for batch in learners
        ]
        notes = [note for run in runs for note in notes_of(run)]
        series = {
            own[name]: columns
            for label, own in keys.items()
            for name, columns in columns_of(runs, label, own, notes).items()
        }
        return series, {note.text for note in notes}, runs[0]

    def compute(self, keys: Keys, replicates: range) -> Checkpoint:
        records = Records()
        metrics = {name: None for own in keys.values() for name in own}
        sharing: dict[str, dict[str, Mapping[str, str]]] = {}
        for label, own in keys.items():
            sharing.setdefault(self.fitted_by[label], {})[label] = own
        computed = _rounded_out(replicates, SET_SIZE) if self.points else replicates
        with repeatable():
            points = self.fixed_rows(self.points) if self.points else None
            kept_at = {k: PointPredictions(points, self._point_output) for k in sharing if points}
            for first, batch in self.batches(computed, metrics):
                learners = [replace(batch, grid=grid) for grid in self.grids]
                for label, own_keys in sharing.items():
                    for some in slices(self.batch_size, self._at_once(label)):
                        start = max(first + some.start, computed.start)
                        stop = min(first + some.stop, computed.stop)
                        if start >= stop:
                            continue
                        series, messages, run = self._chunk(learners, own_keys, some)
                        kept = slice(start - first - some.start, stop - first - some.start)
                        cut = {key: {k: v[kept] for k, v in c.items()} for key, c in series.items()}
                        records.add(Checkpoint(start - computed.start, cut, messages))
                        if points:
                            kept_at[label].add(run.model.take(kept), run.outcome.choice[kept] >= 0)
        asked = slice(replicates.start - computed.start, replicates.stop - computed.start)
        series = {}
        for label, own in keys.items():
            at_points = kept_at[self.fitted_by[label]].columns() if points else {}
            for key in own.values():
                columns = records.first(key, len(computed)) | at_points
                series[key] = without_blanks({k: v[asked] for k, v in columns.items()})
        return Checkpoint(replicates.start, series, sorted(records.messages.values()))
