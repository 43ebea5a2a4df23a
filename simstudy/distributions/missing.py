"""Any distribution, with some values of its features missing."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, logit

from simstudy.core.arrays import Floats, Ints
from simstudy.core.errors import InputError
from simstudy.core.settings import number, setting
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem, Sample
from simstudy.distributions.base import Population
from simstudy.distributions.departures import FromField

_REFERENCE_ROWS, _REFERENCE_NUMBERS = 2**15, 2**21
"""The most that are drawn to find each feature's mean, spread and intercept."""


def _mechanism(value: Any) -> str:
    if str(value).lower() not in ("mcar", "mar", "mnar"):
        raise ValueError("one of mcar, mar, mnar")
    return str(value).lower()


@dataclass(frozen=True)
class Missing(FromField):
    """Rows from `field`, in which each feature is missing for a `share`, in the truth too.

    With `mcar` every value is as likely to be missing. With `mar` the first feature is complete,
    and the log-odds of the others rise by `strength` for each of its standard deviations. With
    `mnar` they rise so with the value itself.
    """

    name = "missing"
    has_missing = True
    iid = property(lambda self: self.field.iid)
    composable = property(lambda self: self.field.composable)
    by_replicate = property(lambda self: self.field.by_replicate)
    row_axis = property(lambda self: self.field.row_axis)
    labels = property(lambda self: self.field.labels)
    full_name = "rows with missing values"
    text = (
        "Values of the features go missing, both in the sample and where the truth is taken "
        "[@rubin1976]. Unless a step or the learner deals with them, they get the mean of the "
        "training rows."
    )
    symbols = {"share": "m"}
    wording = {
        ("mechanism", "mcar"): "Each is missing completely at random, with probability $m$.",
        ("mechanism", "mar"): (
            "They are missing at random: the first feature is complete, and each other is missing "
            "for a share $m$ of the rows, with log-odds that are linear in the first."
        ),
        ("mechanism", "mnar"): (
            "They are missing not at random: each feature is missing for a share $m$ of the rows, "
            "with log-odds that are linear in its own value."
        ),
        "strength": "Any such log-odds rise by %(strength)s for each standard deviation.",
        "field": "The complete rows follow %(field)s",
    }

    share: float = number(0.2, 0, 0.99)
    mechanism: str = setting("mcar", _mechanism)
    strength: float = number(1.0, -10, 10)

    def problem(self, n: int) -> Problem:
        problem = self.field.problem(n)
        if self.mechanism == "mar" and self._features(problem.features).max() == 0:
            raise InputError(
                "missing: mar keeps the first feature complete, and there is no other. Use mcar "
                "or mnar, or more features."
            )
        return problem

    def _features(self, columns: int) -> Ints:
        return np.arange(columns) if self.column_features is None else self.column_features

    def _causes(self, x: Floats) -> Floats:
        """What the log-odds depend on: of a category, whether it is at its last level."""
        features = self._features(x.shape[-1])
        last = np.flatnonzero(np.diff(features, append=-1))
        return x[..., last[:1] if self.mechanism == "mar" else last]

    @cached_property
    def _lines(self) -> dict[int, tuple[Floats, Floats, Floats]]:
        return {}

    def _line(self, n: int, columns: int) -> tuple[Floats, Floats, Floats]:
        """The centre, slope and intercept of each cause, for the field's samples of n rows."""
        rows = max(min(_REFERENCE_ROWS, _REFERENCE_NUMBERS // columns), 256)
        n = rows if self.field.composable else n
        if n not in self._lines:
            draws = math.ceil(rows / n)
            x = self.field.sample(Stream(0, 0, range(draws), ("missing",)), n, draws).x
            causes = np.ma.masked_invalid(self._causes(x.reshape(-1, columns)))
            centre, spread = causes.mean(0).filled(0), causes.std(0).filled(0)
            slope = self.strength / np.where(spread > 0, spread, np.inf)
            rise = (causes.filled(centre) - centre) * slope
            intercept = np.full(len(slope), logit(self.share))
            for _ in range(100):  # this step never passes the root
                change = logit(self.share) - logit(expit(intercept + rise).mean(0))
                intercept += change
                if np.abs(change).max() < 1e-5:
                    break
            self._lines[n] = centre, slope, intercept
        return self._lines[n]

    def _with_gaps(self, x: Floats, uniform: Floats, n: int) -> Floats:
        """From a uniform number for each value. A category goes missing as a whole."""
        features, chance = self._features(x.shape[-1]), np.array(self.share)
        if self.mechanism != "mcar" and self.share:
            centre, slope, intercept = self._line(n, x.shape[-1])
            chance = expit(intercept + np.nan_to_num(self._causes(x) - centre) * slope)
        gaps = uniform[..., : features[-1] + 1] < chance
        gaps[..., 0] &= self.mechanism != "mar"
        return np.where(gaps[..., features], np.nan, x)

    def _of_stream(self, sample: Sample, stream: Stream) -> Sample:
        uniform = stream.child("missing").uniform(*sample.x.shape[1:])
        return replace(sample, x=self._with_gaps(sample.x, uniform, sample.n))

    def sample(self, stream: Stream, n: int, block_size: int) -> Sample:
        return self._of_stream(self.field.sample(stream, n, block_size), stream)

    def batches(
        self, stream: Stream, n: int, block_size: int, batch_size: int, truth_samples: int
    ) -> Iterator[Sample]:
        """The field's own, so that a study of complete rows is paired with this one."""
        drawn = self.field.batches(stream, n, block_size, batch_size, truth_samples)
        for batch, sample in enumerate(drawn):
            own = stream.take(slice(batch * batch_size, (batch + 1) * batch_size))
            yield self._of_stream(sample, own)

    def draw(self, rng: np.random.Generator, replicates: int, n: int) -> Sample:
        sample = self.field.draw(rng, replicates, n)
        if self.row_axis:
            uniform = rng.random(sample.x.shape)
        else:
            uniform = np.stack([rng.random(rows.shape) for rows in sample.x])
        return replace(sample, x=self._with_gaps(sample.x, uniform, n))

    def population(self, rng: np.random.Generator, size: int, sample: Sample) -> Population:
        """Given the complete features, the gaps say nothing of y, so what is known of y holds."""
        complete = self.field.population(rng, size, sample)
        x = self._with_gaps(complete.x, rng.random(complete.x.shape), sample.n)
        return replace(complete, x=x)
