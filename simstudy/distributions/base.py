"""What a distribution is."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simstudy.core.arrays import Floats, slices
from simstudy.core.settings import Part
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem, Sample
from simstudy.distributions.traits import Traits
from simstudy.learners.base import Models
from simstudy.metrics.base import Metric
from simstudy.metrics.laws import Law, ResidualLaw


@dataclass(frozen=True)
class Population:
    """A test sample x (M, p) with drawn labels y (M,), and whatever is known of p(y | x).

    Knowing p(y | x) takes the labels' noise out of the truth. For K classes, row i counts as class
    k with the weight `shares[k, i]`; each class's weights add up to its prior, and every K-th row
    comes from the same law. For a numeric target, `noise` is the law of 0 - y at each row.
    If the rows are `dependent`, those that depend on each other are near in order.
    """

    x: Floats
    y: Floats
    shares: Floats | None = None
    noise: ResidualLaw | None = None
    dependent: bool = False
    probability: Floats | None = None  # the true one: (M,) of class 1, or (M, K) for more classes

    @property
    def mean(self) -> Floats | None:
        """What the true model predicts: a probability, or the mean of a numeric target."""
        return self.probability if self.noise is None else -self.noise.mean


@dataclass(frozen=True)
class Distribution(Traits, Part):
    """p(x, y). Define `problem` and `draw`; `law` and `population` make the truth more accurate.

    Set `composable` false if the rows have an order, places or groups. All else in `traits.py` has
    a default that is safe, and only slower or more cautious.
    """

    symbols = {"dim": "p", "noise": r"\sigma", "correlation": r"\rho", "informative": "q"}
    wording = {
        ("informative", None): "It has $q = p$.",
        ("noise_df", None): "The noise is normal.",
        "noise_df": "The noise is Student's $t$ with %(noise_df)s degrees of freedom, rescaled.",
        "fixed_counts": "Each class has its expected count, rounded, in every sample.",
    }

    def problem(self, n: int) -> Problem:
        """The shape of a sample of n rows. Raises InputError if none can be drawn."""
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, replicates: int, n: int) -> Sample:
        """So many independent samples of n rows, x (R, n, p) and y (R, n), from `rng` alone."""
        raise NotImplementedError

    def sample(self, stream: Stream, n: int, block_size: int) -> Sample:
        """The stream's replicates. The block is drawn whole, so each is the same in any run."""
        if self.by_replicate:
            return Sample.joined([self.draw(rng, 1, n) for rng in stream.generators()])
        wanted = slice(stream.replicates.start, stream.replicates.stop)
        return self.draw(stream.generator(), block_size, n).take(wanted)

    def batches(
        self, stream: Stream, n: int, block_size: int, batch_size: int, truth_samples: int
    ) -> Iterator[Sample]:
        """The stream's replicates, so many at a time."""
        drawn = self.sample(stream, n, block_size)
        return (drawn.take(some) for some in slices(drawn.replicates, batch_size))

    def example(self, n: int) -> Sample:
        """One replicate, the same every time, to try a plan of splits on."""
        return self.sample(Stream(0, 0, range(1)), n, 1)

    def features_with_gaps(self, n: int) -> Floats:
        """Some rows of x, if they may have missing values; else none."""
        return self.example(n).x[0] if self.has_missing else np.empty((0, 0))

    def law(self, models: Models, metric: Metric) -> Law | None:
        """How (R, S, C) models behave on the population, if that is known well enough."""
        return None

    def own_law(self, sample: Sample, models: Models, metric: Metric) -> Law | None:
        """The same, where each replicate of `sample` has drawn a population of its own."""
        return self.law(models, metric)

    def population(self, rng: np.random.Generator, size: int, sample: Sample) -> Population:
        """A test sample for the models fitted to `sample`, which is one replicate."""
        drawn = self.draw(rng, 1, size)
        return Population(drawn.x[0], drawn.y[0])
