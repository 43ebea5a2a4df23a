"""Samples that are not IID from the population on which the model will be used."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from simstudy.core.errors import InputError
from simstudy.core.settings import count, number, setting
from simstudy.data.sample import Problem, Sample
from simstudy.distributions.base import Distribution, Population
from simstudy.distributions.regression import Linear
from simstudy.distributions.sampler import Sampler
from simstudy.distributions.sites import SiteGenerator
from simstudy.learners.base import Models
from simstudy.metrics.base import Metric
from simstudy.metrics.laws import Law


def _source(value: Any) -> Distribution:
    source = Sampler(value) if callable(value) else value
    if not isinstance(source, Distribution):
        raise ValueError("a distribution or a sampling function")
    return source


def _composable(value: Any) -> Distribution:
    if not (source := _source(value)).composable:
        raise ValueError("a distribution or a sampling function with one fixed population of rows")
    return source


@dataclass(frozen=True)
class FromField(Distribution):
    """Made from the rows of another distribution, `field`."""

    has_missing = property(lambda self: self.field.has_missing)
    column_features = property(lambda self: self.field.column_features)

    field: Distribution = setting(Linear(), _source)

    def cautions(self) -> list[str]:
        return self.field.cautions()


@dataclass(frozen=True)
class _Departure(FromField):
    """The truth is taken on `field`, the deployment population."""

    composable = False
    integrates = property(lambda self: self.field.integrates)

    field: Distribution = setting(Linear(), _composable)

    def law(self, models: Models, metric: Metric) -> Law | None:
        return self.field.law(models, metric)

    def population(self, rng: np.random.Generator, size: int, sample: Sample) -> Population:
        return self.field.population(rng, size, sample)

    def bayes_risk(self) -> float:
        return self.field.bayes_risk()


@dataclass(frozen=True)
class Clustered(_Departure):
    """A survey at a few `sites`, drawn anew for each sample. The sites are the rows' groups.

    Each row follows `field`, but the draws behind two rows of a site correlate by `similarity`.
    """

    name = "clustered"
    full_name = "rows clustered in sites"
    text = (
        "The rows are divided as evenly as possible among $G$ sites, which are their groups and "
        "are new in each sample. Each random draw behind a row is the quantile of its own law at "
        r"$\Phi(\sqrt{\tau} u + \sqrt{1 - \tau} v)$, where $u$ belongs to the site and $v$ to the "
        "row, and both are standard normal. The truth is taken on independent rows."
    )
    symbols = {"sites": "G", "similarity": r"\tau"}
    wording = {"field": "Each row by itself follows %(field)s"}

    sites: int = count(10)
    similarity: float = number(0.5, 0, 1)

    def problem(self, n: int) -> Problem:
        if self.sites > n:
            raise InputError(f"clustered: {self.sites} sites need more than n = {n} rows. Raise n.")
        if self.field.by_replicate:
            self.example(n)  # refuses a field whose draws cannot be made alike
        return replace(self.field.problem(n), groups=self.sites)

    def draw(self, rng: np.random.Generator, replicates: int, n: int) -> Sample:
        site = np.arange(n) * self.sites // n
        by_site = SiteGenerator(rng, site, self.similarity, self.field.row_axis)
        sample = self.field.draw(cast(np.random.Generator, by_site), replicates, n)
        return replace(sample, groups=np.tile(site, (replicates, 1)))


@dataclass(frozen=True)
class Shift(_Departure):
    """Rows from a `laboratory`, but for a `field_share`, and a model for use in the `field`."""

    name = "shift"
    has_missing = property(lambda self: self.field.has_missing or self.laboratory.has_missing)
    full_name = "a shifted population"
    text = (
        r"Of the $n$ rows, $\mathrm{round}(f n)$ come from the field and the others from the "
        "laboratory. The truth is taken in the field."
    )
    symbols = {"field_share": "f"}
    wording = {
        "field": "The field follows %(field)s",
        "laboratory": "The laboratory follows %(laboratory)s",
    }

    field: Distribution = setting(Linear(offset=1.0), _composable)
    laboratory: Distribution = setting(Linear(noise=0.5), _composable)
    field_share: float = number(0.0, 0, 1)

    def problem(self, n: int) -> Problem:
        laboratory, field = self.laboratory.problem(n), self.field.problem(n)
        labels = self.laboratory.labels, self.field.labels
        if all(labels) and labels[0] != labels[1]:
            raise InputError(
                "shift: the laboratory and the field have other classes. Make them agree."
            )
        if laboratory != field:
            raise InputError(
                f"shift: the laboratory has {laboratory.features} features for "
                f"{laboratory.target.name}, and the field {field.features} for "
                f"{field.target.name}. Make them agree."
            )
        return replace(field, groups=0)

    def draw(self, rng: np.random.Generator, replicates: int, n: int) -> Sample:
        outside = round(self.field_share * n)
        sizes = (self.laboratory, n - outside), (self.field, outside)
        drawn = [source.draw(rng, replicates, size) for source, size in sizes if size]
        x, y = np.hstack([each.x for each in drawn]), np.hstack([each.y for each in drawn])
        return Sample(x, y, drawn[0].target, as_frame=drawn[0].as_frame)
