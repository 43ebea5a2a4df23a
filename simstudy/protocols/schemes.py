"""A scheme makes splits, and nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from simstudy.core.stream import Stream
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits

Structure = Literal["groups", "order", "distance"]


class Workload(NamedTuple):
    """One replicate's work for each candidate. It sizes the batches and the memory guard."""

    splits: int
    predictions: int
    training_rows: int  # in the smallest training set, copies included
    leaves_one_out: bool = False  # each split holds out one row, and trains on all the others


@dataclass(frozen=True)
class Scheme:
    """A way to split samples. Define `plan`, and `text` for the methods section."""

    text: ClassVar[str] = ""
    looped: ClassVar[bool] = False  # it runs a user's code, on one replicate at a time

    def plan(self, sample: Sample, stream: Stream) -> Splits:
        """The S splits of each of the sample's R replicates, drawn from `stream`."""
        raise NotImplementedError

    def workload(self, problem: Problem) -> Workload:
        """By default that of one sample's plan. Raises InputError if the rows cannot be split."""
        splits = self.plan(Sample.example_of(problem), Stream(0, 0, range(1)))
        if splits.leaves_one_out:
            return Workload(len(splits), len(splits), problem.n - 1, leaves_one_out=True)
        return Workload(len(splits), splits.weight[0].size, int(splits.counts.sum(-1).min()))

    def respects(self, structure: Structure, problem: Problem) -> bool:
        """Whether no model is tested on its own groups, on earlier rows, or on nearby places."""
        return False

    @property
    def ignores_data(self) -> bool:
        """Whether the splits depend on nothing but n."""
        return False

    def inner(self, problem: Problem, k: int) -> "Scheme | None":
        """k splits for tuning that respect what these do; None for random folds of rows."""
        return None

    def plan_within(self, sample: Sample, stream: Stream, outer: Splits) -> Splits | None:
        """The splits of all the `outer` training sets at once, if there is such a shortcut."""
        return None

    def sentences(self, problem: Problem) -> Iterator[str]:
        yield self.text


class AllRows(Scheme):
    """No split: one model is fitted to all rows."""

    def plan(self, sample: Sample, stream: Stream) -> Splits:
        return Splits.whole(sample)

    def workload(self, problem: Problem) -> Workload:
        return Workload(1, problem.n, problem.n)
