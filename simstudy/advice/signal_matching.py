"""Matching a stand-in to its table by the learner's score, and the table's sampling error."""

from dataclasses import replace

import numpy as np

from simstudy.advice.stand_in import StandIn
from simstudy.core.arrays import Floats
from simstudy.core.errors import RunError
from simstudy.core.stream import Stream
from simstudy.data.sample import Sample
from simstudy.data.splits import Splits
from simstudy.distributions import Distribution
from simstudy.distributions.truth import Truth
from simstudy.evaluation.defaults import suitable_protocol
from simstudy.evaluation.recipes import sample_of
from simstudy.learners.base import Models
from simstudy.learners.grid import Grid
from simstudy.learners.notes import first_failure
from simstudy.metrics import AUC, Brier, Metric, Squared, ZeroOne
from simstudy.metrics.concordance import HarrellC
from simstudy.protocols.validator import Validator
from simstudy.protocols.whole_fit import WholeFit
from simstudy.tables import Table

_STEP = np.log(1.5)
_MOST_STEPS = 4
_TOLERANCE = 0.03
"""A relative miss of the loss that weighs as much as changing the strength by a factor of e."""
_OTHER_TABLES = 48
_JACKKNIFE_BLOCKS = 50


def truth_rows(n: int, features: int) -> int:
    """The size of a test sample. Its noise is taken out of the RMSE, so it need not be large."""
    return max(min(2000, 2**21 // features), 4 * n)


def _drawn(source: Distribution, stream: Stream, n: int) -> Sample:
    sample = source.sample(stream, n, len(stream.replicates))
    return replace(sample, stream=stream.child("learner"))


def true_score(source: Distribution, grid: Grid, metric: Metric, n: int, seed: int) -> float:
    """The best candidate's typical true score. The random numbers depend on the seed alone."""
    from scipy.stats import trim_mean

    quick = all(learner.exact_truth for learner in grid.candidates)
    scores = []
    for block in range(8 if quick and source.problem(n).features < n else 3):
        stream = Stream(seed, block, range(4), ("matching",))
        sample = _drawn(source, stream, n)
        size = truth_rows(n, sample.features) // 2
        truth = Truth(source, sample, stream.child("truth"), size, stream.replicates)
        models = grid.fit(sample, Splits.whole(sample))
        scores.append(truth.of(models, {"": metric})[""][:, 0, :, 0])
    defined = (own[np.isfinite(own)] for own in np.concatenate(scores).T)
    means = [trim_mean(own, 0.15) if len(own) else np.nan for own in defined]
    return float((np.fmax if metric.higher_is_better else np.fmin).reduce(means))


def _matching_metric(table: Table, grid: Grid) -> Metric:
    if table.kind.horizon:
        return HarrellC()
    classes = len(table.labels)
    offered = [AUC(), Brier(), ZeroOne()][classes > 2 :] if classes else [Squared()]
    return next(m for m in offered if all(c.gives(m.needs) for c in grid.candidates))


def _best_on_table(table: Table, grid: Grid, metric: Metric, seed: int) -> tuple[Grid, float, int]:
    """The candidate that cross-validates best, its score, and the size of its training sets."""
    protocol = suitable_protocol(table, tuned=False)
    if len(grid) * len(table.y) > 500 and "repeats" in protocol.settings():
        protocol = protocol.updated({"repeats": 1})
    stream = Stream(seed, 0, range(1), ("matching",))
    whole = WholeFit(replace(sample_of(table), stream=stream), grid, (metric,))
    validator = Validator(whole, slice(0, 1), {"": metric}, metric)
    tested = protocol.procedure.predict(validator, stream.child("splits"))
    scores = tested.score(metric)
    if tested.failed.all():
        raise RunError(f"No model could be fitted: {first_failure(validator.log.notes)}")
    best = max(int(validator.choose(scores).item()), 0)
    rows = int(tested.splits.counts.sum(-1).mean())
    return Grid.of(grid.candidates[best], {}, {}), float(scores[0, best]), rows


def matched(stand_in: StandIn, table: Table, grid: Grid, seed: int, share: float) -> StandIn:
    """With the strength at which the learner scores on it what it scores on the table.

    On the stand-in it is trained on this `share` of the rows, where fewer must do to save time.
    The strength stays near 1 where it hardly moves the score, as for a learner that learns nothing.
    """
    metric = _matching_metric(table, grid)
    candidate, score, rows = _best_on_table(table, grid, metric, seed)

    def loss(score: float) -> float:
        return 1 - score if metric.higher_is_better else score

    wanted = loss(score)
    if metric.pairwise:
        # A handful of events often rank perfectly by chance, so with m of them the share
        # 2 / (m² + 2) of the AUC is put down to chance.
        events = np.count_nonzero(metric.trials(table.y, table.y, np.ones(len(table.y))))
        chance = 2 / (events**2 + 2)
        wanted = float((1 - chance) * wanted + chance / 2)
    if not wanted > 0:
        return stand_in

    def miss(step: int) -> float:
        source = stand_in.scaled(np.exp(step * _STEP))
        reached = loss(true_score(source, candidate, metric, round(share * rows), seed))
        return float(np.log(max(reached, 1e-3 * wanted) / wanted))

    misses = {0: miss(0)}
    if not np.isfinite(misses[0]):
        return stand_in
    direction = 1 if misses[0] > 0 else -1
    for step in range(direction, direction * (_MOST_STEPS + 1), direction):
        misses[step] = miss(step)
        if direction * misses[step] <= 0:
            break
    steps = sorted(step for step in misses if np.isfinite(misses[step]))
    between = np.linspace(steps[0], steps[-1], 401)
    curve = np.interp(between, steps, [misses[step] for step in steps])
    best = between[np.argmin((curve / _TOLERANCE) ** 2 + (between * _STEP) ** 2)]
    return stand_in.scaled(float(np.exp(best * _STEP)))


def _jackknife(sample: Sample, models: list[Models], metric: Metric) -> Floats:
    """(R,): the standard error of a model's score on each sample, or of two models' difference."""
    units = np.arange(sample.n)[None] if sample.groups is None else sample.groups
    if sample.times is not None:
        units = sample.time_ranks
    total = int(units.max()) + 1
    blocks = min(total, _JACKKNIFE_BLOCKS)
    kept = (units * blocks // total)[:, None] != np.arange(blocks)[:, None]
    weight = kept[:, :, None].astype(float)
    shape = (sample.replicates, blocks, 1, sample.n)
    y, scores = np.broadcast_to(sample.y[:, None, None], shape), np.zeros(shape[:2])
    for sign, model in zip((1, -1), models, strict=False):
        output = model.predict(sample.x.reshape(1, -1, sample.features), None, metric.needs)
        output = output.reshape(sample.replicates, 1, 1, sample.n, *output.shape[4:])
        output = np.broadcast_to(output, shape + output.shape[4:])
        scores += sign * metric.value(y, output, weight)[..., 0]
    return np.ma.masked_invalid(scores).std(1).filled(np.nan) * np.sqrt(blocks - 1)


def sampling_error(
    source: Distribution, grids: list[Grid], metric: Metric, n: int, seed: int
) -> Floats:
    """How far below and above a table's own error the real one may lie, as two log factors.

    Other tables from the stand-in would each suggest another standard error. Those that suggest
    too much give the first factor, and those that suggest too little the second: each is the root
    mean square of their log ratios to the median.
    """
    errors = []
    for block in range(_OTHER_TABLES // 8):
        trained = _drawn(source, Stream(seed, block, range(1), ("luck", "trained")), n)
        middles = (Grid.of(grid.candidates[len(grid) // 2], {}, {}) for grid in grids)
        models = [grid.fit(trained, Splits.whole(trained)) for grid in middles]
        tables = _drawn(source, Stream(seed, block, range(8), ("luck", "tables")), n)
        errors.append(_jackknife(tables, models, metric))
    known = np.concatenate(errors)
    known = known[np.isfinite(known)]
    if len(known) < 2:
        return np.full(2, np.nan)
    ratios = known / (np.median(known) or known.mean()) if known.any() else known + 1
    logs = np.log(ratios.clip(1 / 3, 3))
    return np.sqrt(2 * np.mean([logs.clip(min=0) ** 2, logs.clip(max=0) ** 2], 1))
