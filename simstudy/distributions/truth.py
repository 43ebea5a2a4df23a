"""The true value of each metric for fitted models."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self, cast

import numpy as np
from scipy.special import expit, logit

from simstudy.core.arrays import BUDGET, Floats, Ints, dot, power_of_two, ratio, slices
from simstudy.core.stream import Stream
from simstudy.data.sample import Sample
from simstudy.distributions.base import Distribution, Population
from simstudy.learners.base import Models
from simstudy.learners.linear import LinearModels
from simstudy.learners.shares import from_shares
from simstudy.metrics.base import Metric
from simstudy.metrics.laws import DiscreteLaw, Law, ScoreLaw

KEPT_NUMBERS = 2**24
"""How much of its test samples a batch keeps; the rest are drawn again when needed."""
_RUNS = 20
"""The runs of consecutive test rows whose spread gives a standard error."""


def _exact(law: Law | None, metric: Metric) -> Floats | None:
    if law is not None and not metric.estimable:  # labels cannot stand in for probabilities
        return metric.exact(law)
    if isinstance(law, DiscreteLaw):
        failed = np.isnan(law.mass[..., 0, 0])
        return np.where(failed, np.nan, metric.value(*law.population()))
    value = None if law is None else metric.exact(law)
    if value is not None and isinstance(law, ScoreLaw) and law.constant.any():
        outputs = {"score": law.loc, "probability": expit(law.loc), "prediction": law.loc > 0}
        output = np.repeat(outputs[metric.needs].astype(float), 2, -1)
        y, weight = np.array([[[[0.0, 1.0]]]]), np.array([[[[1 - law.prevalence, law.prevalence]]]])
        value = np.where(law.constant[..., 0], metric.value(y, output, weight), value)
    return value


@dataclass(frozen=True)
class _TestSamples:
    """The test samples of some replicates. Each array has the axes (R, S or 1, 1, M)."""

    population: Population  # the first, for what they have in common
    y: Floats
    shares: list[Floats]
    noise_mean: Floats | None
    probability: Floats | None

    @classmethod
    def of(cls, populations: list[Population], rows: Ints | None) -> Self:
        def stack(arrays: list[Floats]) -> Floats:
            stacked = np.stack(arrays)
            return (stacked[:, None] if rows is None else stacked[:, rows])[:, :, None]

        classes = 0 if populations[0].shares is None else len(populations[0].shares)
        shares = [p.shares for p in populations if p.shares is not None]
        means = [p.noise.mean for p in populations if p.noise]
        risks = [p.probability for p in populations if p.probability is not None]
        return cls(
            populations[0],
            stack([p.y for p in populations]),
            [stack([each[k] for each in shares]) for k in range(classes)],
            stack(means) if means else None,
            stack(risks) if risks and classes <= 2 else None,
        )

    def expected(self, metric: Metric, output: Floats, size: int) -> Floats | None:
        """The metric on each run of `size` rows, averaged over the noise if its law is known."""
        if self.population.noise is None or self.noise_mean is None:
            return None
        residual = _runs(output + self.noise_mean, size)
        weight = np.full(size, 1 / size)
        return metric.exact(replace(self.population.noise, mean=residual, weight=weight))

    def per_row(self, metric: Metric, output: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean loss, its standard error, and the rows' losses or weighted deviations."""
        size = self.y.shape[-1]

        def against(y: Floats) -> Floats:
            known = not metric.estimable and self.probability is not None
            return metric.losses(cast(Floats, self.probability) if known else y, output)

        if not self.shares:
            losses = self.expected(metric, output, 1)
            losses = against(self.y) if losses is None else losses
            return losses.mean(-1), losses.std(-1) / np.sqrt(max(size - 1, 1)), losses
        from simstudy.distributions.kernels import weigh

        # Each class's weights were scaled to its prior, so rows vary about their class's mean loss.
        value, deviation = np.zeros(output.shape[:3]), np.zeros((*output.shape[:3], size))
        for k, share in enumerate(self.shares):
            losses = against(np.full((1, 1, 1, 1), float(k)))
            assert losses.shape == deviation.shape
            value += weigh(losses, share, deviation)
        strata = len(self.shares)
        between = sum(deviation[..., k::strata].sum(-1) ** 2 for k in range(strata)) * strata / size
        assert self.population.shares is not None
        whole = self.population.shares.shape[1] / size  # 1, unless these rows are a slice
        error = np.sqrt(np.maximum(dot(deviation, deviation) - between, 0))
        return value * whole, error * whole, deviation

    def on_runs(self, metric: Metric, output: Floats, size: int) -> Floats:
        """(R, S, C, runs): a metric that is not per-row, on each run of `size` rows."""
        if (expected := self.expected(metric, output, size)) is not None:
            return expected
        # Probabilities of several classes keep their axis last.
        output = np.moveaxis(_runs(np.moveaxis(output, 3, -1), size), (-2, -1), (3, 4))
        if not self.shares:
            return metric.value(_runs(self.y, size), output, np.ones((1, 1, 1, 1, size)))
        weights = [
            ratio(runs := _runs(share, size), runs.sum(-1, keepdims=True))
            * share.sum(-1)[..., None, None]
            for share in self.shares
        ]
        y = np.repeat(np.arange(float(len(weights))), size)[None, None, None, None]
        repeated = np.concatenate([output] * len(weights), 4)
        return metric.value(y, repeated, np.concatenate(weights, -1))

    def measure(self, metric: Metric, output: Floats, *, with_runs: bool) -> Floats:
        """(R, S, C, 2): the value and its standard error; `with_runs` adds the runs' values."""
        size, strata = self.y.shape[-1], max(len(self.shares), 1)
        run = max(size // int(np.clip(size // 50, 2, _RUNS)) // strata, 1) * strata
        if not metric.per_row:
            value = self.on_runs(metric, output, size)[..., 0]
            runs = self.on_runs(metric, output, run)
            error = _spread(runs)
        else:
            value, error, by_row = self.per_row(metric, output)
            if with_runs or self.population.dependent:
                runs = _runs(by_row, run).mean(-1) * (size if self.shares else 1)
            if self.population.dependent:
                error = np.fmax(error, _spread(runs))
        values = np.stack([value, error], -1)
        if with_runs:
            padded = np.full((*value.shape, _RUNS), np.nan)
            padded[..., : runs.shape[-1]] = runs[..., :_RUNS]
            values = np.concatenate([values, padded], -1)
        failed = ~np.isfinite(output.reshape(*output.shape[:3], -1).sum(-1))
        return np.where(failed[..., None], np.nan, values)


def _spread(runs: Floats) -> Floats:
    """The standard error of the mean of the defined runs."""
    defined = np.ma.masked_invalid(runs)
    return (defined.std(-1, ddof=1) / np.sqrt(defined.count(-1))).filled(np.nan)


def _runs(values: Floats, size: int) -> Floats:
    """The last axis as (runs, size), without the rows left over."""
    return values[..., : values.shape[-1] // size * size].reshape(*values.shape[:-1], -1, size)


@dataclass(frozen=True)
class Truth:
    """Judges the models of a batch: exactly if it can, else on each replicate's own test sample.

    Test samples are drawn only for the `wanted` replicates of the block; the rest give NaN.
    If `paired`, each value carries what `difference` needs.
    """

    distribution: Distribution
    sample: Sample
    stream: Stream
    size: int
    wanted: range
    paired: bool = False
    drawn: dict[int, Population] = field(default_factory=dict)

    def take(self, replicates: slice) -> Self:
        sample, stream = self.sample.take(replicates), self.stream.take(replicates)
        return replace(self, sample=sample, stream=stream)

    @staticmethod
    def difference(first: Floats, second: Floats) -> tuple[Floats, Floats]:
        """Of two models' paired true values, with its standard error.

        Where both come from the test sample, their errors largely cancel.
        """
        errors = first[..., 1], second[..., 1]
        both_sampled = np.minimum(*errors) > 0
        error = np.where(both_sampled, _spread(first[..., 2:] - second[..., 2:]), np.add(*errors))
        return first[..., 0] - second[..., 0], error

    def population(self, r: int) -> Population:
        one, index = slice(r, r + 1), self.stream.replicates[r]
        if index in self.drawn:
            return self.drawn[index]
        (rng,) = self.stream.take(one).generators()
        population = self.distribution.population(rng, self.size, self.sample.take(one))
        if (len(self.drawn) + 1) * (population.x.size + 3 * self.size) <= KEPT_NUMBERS:
            self.drawn[index] = population
        return population

    def of(
        self,
        models: Models,
        metrics: Mapping[str, Metric],
        shared_by: tuple[slice, int] | None = None,
    ) -> dict[str, Floats]:
        """(R, S, C, 2) for each metric: the value and its standard error.

        With `shared_by` = (these splits, all splits), each split is tested on its own slice of a
        test sample. Their mean then costs one pass, and is paired with the returned model's truth.
        """
        values = models.each(lambda family: self._family(family, list(metrics.values()), shared_by))
        return {label: values[:, :, :, m] for m, label in enumerate(metrics)}

    def _family(
        self, models: Models, metrics: list[Metric], shared_by: tuple[slice, int] | None
    ) -> Floats:
        replicates, splits, candidates = models.shape
        values = np.zeros((replicates, splits, candidates, len(metrics), 2 + self.paired * _RUNS))
        sampled = []
        for m, metric in enumerate(metrics):
            for some in slices(replicates, BUDGET // (32 * splits * candidates)):
                law = self.distribution.own_law(self.sample.take(some), models.take(some), metric)
                if (exact := _exact(law, metric)) is None:
                    sampled.append(m)
                    values[:, :, :, m] = np.nan
                    break
                values[some, :, :, m, 0] = exact
        predictions = candidates * (1 if shared_by else splits)
        per_replicate = self.size * (self.sample.features + predictions)
        alike = self.sample.populations is None  # in their size, and in what is known of them
        at_once = power_of_two(BUDGET / 2 / per_replicate) if alike else 1
        needs = sorted({metrics[m].needs for m in sampled})
        for some in slices(replicates if sampled else 0, at_once):
            own = self.stream.replicates[some]
            if own.stop <= self.wanted.start or self.wanted.stop <= own.start:
                continue
            populations = [self.population(r) for r in range(some.start, some.stop)]
            rows = shared_by and _slices(populations[0], *shared_by)
            tests, x = _TestSamples.of(populations, rows), np.stack([p.x for p in populations])
            every = None if rows is None else np.broadcast_to(rows, (len(x), *rows.shape))
            outputs = models.take(some).predict_all(x, every, needs)
            for m in sampled:
                output = outputs[metrics[m].needs]
                values[some, :, :, m] = tests.measure(metrics[m], output, with_runs=self.paired)
        return values


def _as_linear(rows: Population) -> LinearModels | None:
    """The true model, if its log-odds are linear in the features."""
    if rows.probability is None or rows.probability.ndim > 1 or len(rows.x) < 2 * rows.x.shape[1]:
        return None
    x, log_odds = np.column_stack([rows.x, np.ones(len(rows.x))]), logit(rows.probability)
    if not np.isfinite(log_odds).all():
        return None
    b = np.linalg.lstsq(x, log_odds, rcond=None)[0].round(12)
    model = LinearModels(b[None, None, None, None, :-1], b[None, None, None, -1:], 2)
    return model if np.allclose(x @ b, log_odds, 0, 1e-6) else None


def best_value(source: Distribution, rows: Callable[[int], Population], metric: Metric) -> float:
    """The metric of the true model, if no other does better; NaN if that is not known.

    `rows` draws a population. Without an exact form the value is measured on a large one.
    """
    if metric.ideal is not None:
        return metric.ideal
    is_bayes_loss = metric.proper and metric.name in ("squared", "zero_one")
    if is_bayes_loss and math.isfinite(risk := source.bayes_risk()):
        return risk
    if not metric.proper or source.has_missing or source.example(20).populations is not None:
        return math.nan
    if (some := rows(1000)).mean is None:
        return math.nan
    if (model := _as_linear(some)) and (exact := _exact(source.law(model, metric), metric)):
        return float(exact.item())
    many = rows(min(2**17, KEPT_NUMBERS // 4 // some.x.shape[1]))
    true = cast(Floats, many.mean)[None, None, None]
    output = true if many.noise else from_shares(true, metric.needs)
    return float(_TestSamples.of([many], None).measure(metric, output, with_runs=False).flat[0])


def _slices(population: Population, splits: slice, total: int) -> Ints:
    """(S, t): the rows of a test sample that each of these splits is tested on."""
    size, strata = len(population.y), 1 if population.shares is None else len(population.shares)
    width = max(size // total // strata, 1) * strata
    return np.arange(splits.start * width, splits.stop * width).reshape(-1, width) % size
