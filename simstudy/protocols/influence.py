"""How much a held-out score varies, judged by the influence of each row or group on it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from simstudy.core.arrays import Array, Floats, Ints, dense_ranks, dot, ratio, weighted_mean
from simstudy.metrics.base import Metric
from simstudy.protocols.predictions import Predictions

_JACKKNIFE_BLOCKS = 24


class Spread(NamedTuple):
    """Of the pooled score of some predictions, with the models taken as given. Each is (R,).

    A unit is a group if the rows have groups, and otherwise a row.
    """

    error: Floats  # the standard error; infinite if the score rests on a single unit
    df: Floats
    trials: Floats  # the effective number of rows that the metric rests on
    rise: Floats  # how far the most influential unit raises the score; 0 if that is not known
    fall: Floats  # and how far one lowers it
    instability: Floats  # the variance of a row's loss over fits, as a share of that over rows
    tested_share: Floats  # of the rows
    worsening: Floats | float = 0.0  # the share by which one more bad unit would raise the loss


def sums_by(values: Array, bins: Ints, size: int) -> Floats:
    """(R, size): the sum of the values (R or 1, m) in each of their bins (R or 1, m)."""
    steps, shared = np.diff(bins[0], prepend=-1), bins.strides[0] == 0 or len(bins) == 1
    in_runs = bins[0, -1] == size - 1 and ((steps == 0) | (steps == 1)).all()
    if in_runs and (shared or (bins == bins[0]).all()):  # as times usually are
        sums: Array = (
            values * 1.0 if steps.all() else np.add.reduceat(values, steps.nonzero()[0], 1, float)
        )
        return np.broadcast_to(sums, (max(len(values), len(bins)), size))
    values, bins = np.broadcast_arrays(values, bins)
    offsets = size * np.arange(len(bins))[:, None]
    flat: Array = np.bincount((bins + offsets).ravel(), values.ravel(), len(bins) * size)
    return flat.reshape(-1, size)


def effective_number(weight: Floats) -> Floats:
    """Kish's."""
    return ratio(weight.sum(-1) ** 2, dot(weight, weight))


def tested_rows(tested: Predictions) -> Ints:
    """(R, S t): the row of each prediction."""
    replicates, splits, _, t = tested.y.shape
    rows = np.arange(t) if tested.splits.test is None else tested.splits.test
    return np.broadcast_to(rows, (replicates, splits, t)).reshape(replicates, -1)


def influence_of(pool: Predictions, metric: Metric) -> Floats | None:
    """(R, S t): each prediction's share of the score's error, if the metric has a formula."""
    own = metric.influence(pool.y, pool.outputs[metric.needs], pool.weight)
    if own is None:
        return None
    if pool.paired:
        other = metric.influence(pool.y, pool.versus[metric.needs], pool.weight)
        assert other is not None
        own = own - other
    return np.where(pool.weight > 0, own * pool.weight, 0)[:, 0, 0]


def _jackknife(pool: Predictions, metric: Metric, units: Ints) -> tuple[Floats, Floats]:
    """The influence (R, blocks) of blocks of the units (R, S t), and how many blocks have one."""
    # A fixed shuffle, so that no block follows a pattern in the order of the rows.
    shuffled = np.random.default_rng(0).permutation(pool.splits.n)[units]
    block = dense_ranks(shuffled) % _JACKKNIFE_BLOCKS
    weight = np.broadcast_to(pool.weight[:, 0, 0], block.shape)
    weights = ((weight * (block != b))[:, None, None] for b in range(_JACKKNIFE_BLOCKS))
    without = np.hstack([pool.by_split(metric, own)[:, 0] for own in weights])
    used = np.isfinite(without) & (sums_by(weight, block, _JACKKNIFE_BLOCKS) > 0)
    blocks = used.sum(1, keepdims=True)
    mean = ratio(np.where(used, without, 0).sum(1, keepdims=True), blocks)
    return np.where(used, (mean - without) * ratio(blocks - 1, blocks), 0), blocks[:, 0] * 1.0


def _instability(tested: Predictions, influence: Floats, rows: Ints) -> Floats:
    """From the rows that several models have tested; NaN if there are none.

    Models that each lack t of n rows differ by t / (n - t) of the variance between samples.
    """
    n, counted = tested.splits.n, np.broadcast_to(tested.weight > 0, tested.y.shape)
    times = sums_by(counted.reshape(rows.shape), rows, n)
    means = sums_by(influence, rows, n) / np.maximum(times, 1)
    deviation = (influence - np.take_along_axis(means, rows, 1)) * counted.reshape(rows.shape)
    within = ratio(dot(deviation, deviation), np.maximum(times - 1, 0).sum(1))
    between = dot(means, means) / np.count_nonzero(times, axis=1)
    t = counted.sum(-1).mean((1, 2))
    return ratio(within, between) * (n - t) / t


def prediction_errors(pool: Predictions, metric: Metric) -> Floats:
    """(R, S t), in units of the largest: y less the prediction, probability or decision.

    More than two classes have no such sign, so their errors are taken about their mean.
    """
    y, output, weight = (a[:, 0, 0] for a in (pool.y, pool.outputs[metric.needs], pool.weight))
    if pool.sample.classes > 2:
        right = output == y if output.ndim == y.ndim else output.argmax(-1) == y
        errors = weighted_mean(right * 1.0, weight)[:, None] - right
    elif not (pool.sample.classes or pool.sample.target.is_number):
        errors = pool.sample.target.as_numbers(y, weight)
    else:
        errors = y - (output > 0 if metric.needs == "score" else output)
    errors = errors if weight.all() else np.where(weight > 0, errors, 0)
    largest = np.abs(errors).max(1, keepdims=True)
    return np.where((largest > 0) & (largest < np.inf), errors / largest, 0)


def intraclass_correlation(errors: Floats, weight: Floats, units: Ints) -> Floats:
    """(R,), about 0 and at least 0: of the errors (R, m) of two rows of one unit."""
    size, weighted = int(units.max()) + 1, errors * weight
    terms = weighted, weighted**2, weight, weight**2
    total, squares, mass, mass_squares = (sums_by(term, units, size) for term in terms)
    products = np.nan_to_num(ratio(total**2 - squares, mass)).sum(1)
    pairs = np.nan_to_num(ratio(mass**2 - mass_squares, mass)).sum(1)
    mean_square = ratio(dot(weighted, errors), weight.sum(1))
    return np.clip(np.nan_to_num(ratio(products, pairs * mean_square)), 0, 1)


def tested_groups(tested: Predictions) -> Ints:
    """(R, S t): the group of each prediction or, without groups, its row."""
    rows, groups = tested_rows(tested), tested.sample.groups
    return rows if groups is None else np.take_along_axis(groups, rows, 1)


def spread(tested: Predictions, metric: Metric) -> Spread:
    """Weights count as sampling weights, and all predictions of one unit as one observation."""
    sample, n = tested.sample, tested.splits.n
    pool, rows, units = tested.flat(), tested_rows(tested), tested_groups(tested)
    trials = metric.trials(pool.y, pool.outputs[metric.needs], pool.weight)[:, 0, 0]
    number = effective_number(sums_by(trials, units, n))
    unknown = np.full(len(rows), np.nan)

    influence = influence_of(pool, metric)
    if influence is None:
        by_unit, blocks = _jackknife(pool, metric, units)
        number = np.minimum(number, blocks)
        rise = fall = np.zeros(len(rows))
    else:
        by_unit = sums_by(influence, units, n)
        rise, fall = by_unit.max(1), -by_unit.min(1)
    # Squares are taken in units of the largest influence, so that they cannot underflow.
    scale = np.maximum(np.abs(by_unit).max(1, keepdims=True), np.finfo(float).tiny)
    df = np.maximum(number - 1, 1)
    error = scale[:, 0] * np.sqrt(np.square(by_unit / scale).sum(1) * (df + 1) / df)
    # A few groups may agree by chance, but they tell no more than their rows.
    if sample.groups is not None:
        alone = spread(replace(tested, sample=replace(sample, groups=None)), metric)
        error = np.maximum(error, alone.error * stdtrit(alone.df, 0.975) / stdtrit(df, 0.975))
    # One row still gives an exact interval for a share of decisions, but nothing else does.
    if sample.groups is not None or not metric.decides:
        error = np.where(number < 1.001, np.inf, error)
    return Spread(
        error,
        df,
        effective_number(sums_by(trials, rows, n)),
        rise,
        fall,
        unknown if influence is None else _instability(tested, influence / scale, rows),
        np.count_nonzero(sums_by(pool.weight[:, 0, 0], rows, n), axis=1) / n,
    )
