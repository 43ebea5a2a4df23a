"""The trend of a table's target: as flexible as cross-validation supports."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_softmax

from simstudy.core.arrays import Floats, Ints, dense_ranks, slices
from simstudy.data.places import flat_map
from simstudy.data.sample import Sample
from simstudy.data.splits import Splits
from simstudy.learners import Boosting, Learner, Logistic, Ridge
from simstudy.learners.base import Models
from simstudy.protocols.tiles import even_folds
from simstudy.tables import Table
from simstudy.targets import classes_or_numbers

_FITTED_ROWS = 2000
_LANDMARKS = 40
_MOST_SMOOTH_FEATURES = 50
_FOLDS = 10
_PENALTIES = np.logspace(-2, 3, 8)
_TREES = np.array([10, 20, 40, 80, 160])


class _Basis(NamedTuple):
    """Standardised features, then Gaussian bumps of this `width` around the `landmarks`."""

    mean: Floats
    spread: Floats
    landmarks: Floats | None = None
    width: float = 0.0

    @classmethod
    def standardising(cls, x: Floats) -> Self:
        known = np.ma.masked_invalid(x)
        spread = known.std(0).filled(0)
        return cls(known.mean(0).filled(0), np.where(spread > 0, spread, 1))

    def __call__(self, x: Floats) -> Floats:
        z = np.nan_to_num((x - self.mean) / self.spread)
        if self.landmarks is None:
            return z
        from scipy.spatial.distance import cdist

        distances = cdist(z, self.landmarks, "sqeuclidean") / z.shape[1]
        return np.hstack([z, 4 * np.exp(-distances / self.width)])


@dataclass(frozen=True)
class Trend:
    """`at` gives means (m, 1), or the logarithms of class probabilities (m, K).

    `held_out` are the cross-validated outputs at the `rows` that were fitted.
    """

    shape: str
    at: Callable[[Floats], Floats]
    rows: Table
    held_out: Floats

    @property
    def losses(self) -> Floats:
        return _losses(self.rows, self.held_out)

    @property
    def noise(self) -> float:
        """The squared error or log loss that it seems impossible to get below."""
        # Training loss falls short of the noise by the factor by which held-out loss exceeds it.
        return float(np.sqrt(_losses(self.rows, self.at(self.rows.x)).mean() * self.losses.mean()))

    @property
    def residuals(self) -> Floats:
        """(n, L), of the target or of each class's indicator."""
        y, classes = self.rows.y[:, None], len(self.rows.labels)
        if not classes:
            return y - self.held_out
        return (y == np.arange(classes)) - np.exp(log_softmax(self.held_out, -1))

    def blended(self, other: Self, weight: float) -> Self:
        def at(x: Floats) -> Floats:
            return (1 - weight) * self.at(x) + weight * other.at(x)

        held_out = (1 - weight) * self.held_out + weight * other.held_out
        return replace(other, at=at, held_out=held_out)

    def unless_beaten(self, rivals: list[Self], errors: float) -> Self:
        """The best of the rivals if it gains so many standard errors, and else this one."""
        rival = min(rivals, key=lambda trend: trend.losses.mean())
        gain = self.losses - rival.losses
        return rival if gain.mean() > errors * gain.std() / np.sqrt(len(gain)) else self


def _losses(table: Table, outputs: Floats) -> Floats:
    """(..., n) squared errors or log losses of outputs (..., n, L)."""
    if not table.labels:
        return (outputs[..., 0] - table.y) ** 2
    return -log_softmax(outputs, -1)[..., np.arange(len(table.y)), table.y.astype(int)]


def _outputs(models: Models, x: Floats, classes: int) -> Floats:
    """(S, C, m, L) at the rows x (m, p)."""
    if not classes:
        return models.predict(x[None], None, "prediction")[0, ..., None]
    predicted = models.predict(x[None], None, "probability")[0]
    shares = np.stack([1 - predicted, predicted], -1) if classes == 2 else predicted
    return np.log(shares.clip(1e-12))


def _folds(table: Table, rng: np.random.Generator) -> Ints:
    """Rows that depend on each other share a fold, so that the residuals keep their dependence."""
    n = len(table.y)
    if table.times is not None:
        return np.arange(n) * _FOLDS // n
    units = table.groups
    if table.places is not None:
        units = even_folds(flat_map(table.places), _FOLDS)
    if units is None or not np.ptp(units):
        units = rng.permutation(n)
        if table.labels:
            units = np.argsort(np.lexsort((units, table.y)))
    return dense_ranks(units[None])[0] % _FOLDS


def _cross_validated(
    table: Table, fold: Ints, shape: str, basis: _Basis, learner: Learner, key: str, values: Floats
) -> Trend:
    """With the value of the setting `key` that cross-validates best."""
    n, classes = len(table.y), len(table.labels)
    sample = Sample(basis(table.x)[None], table.y[None], classes_or_numbers(classes))
    train = fold != np.arange(fold.max() + 1)[:, None]
    splits = Splits(n, None, np.ones((1, *train.shape)), train[None].astype(np.uint16))
    outputs = _outputs(learner.fit(sample, splits, {key: values[None]}), sample.x[0], classes)
    held_out = outputs[fold, :, np.arange(n)].swapaxes(0, 1)
    best = np.nan_to_num(_losses(table, held_out).mean(1), nan=np.inf).argmin()
    model = learner.fit(sample, Splits.whole(sample), {key: values[None, [best]]})

    def at(x: Floats) -> Floats:
        blocks = (basis(x[some]) for some in slices(len(x), 4096))
        return np.concatenate([_outputs(model, block, classes)[0, 0] for block in blocks])

    return Trend(shape, at, table, held_out[best])


def fit_trend(table: Table, rng: np.random.Generator) -> Trend:
    """Penalised and linear, unless a smooth fit or boosted trees cross-validate clearly better."""
    if len(table.y) > _FITTED_ROWS:
        table = table.take(np.sort(rng.permutation(len(table.y))[:_FITTED_ROWS]))
    fit = partial(_cross_validated, table, _folds(table, rng))
    linear, features = _Basis.standardising(table.x), table.x.shape[1]
    penalised = (Logistic() if table.labels else Ridge(), "penalty", _PENALTIES)
    trend = fit("linear", linear, *penalised)
    if features <= _MOST_SMOOTH_FEATURES:
        landmarks = linear(table.x[:: -(-len(table.y) // _LANDMARKS)])
        bases = (linear._replace(landmarks=landmarks, width=width) for width in (0.5, 2.0))
        trend = trend.unless_beaten([fit("smooth", basis, *penalised) for basis in bases], 1.5)
    tried = min(features, max(20, min(features // 10, 200)))
    boosting = Boosting(int(_TREES[-1]), min_samples_leaf=5, subsample=0.6, max_features=tried)
    trees = fit("tree-like", linear, boosting, "n_estimators", _TREES)
    return trend.unless_beaten([trend.blended(trees, weight) for weight in (0.5, 0.75, 1)], 1)
