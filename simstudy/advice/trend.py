"""The trend of a table's target: as flexible as cross-validation supports."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_softmax

from simstudy.core.arrays import Floats, Ints, dense_ranks, slices
from simstudy.data.places import flat_map
from simstudy.data.sample import Sample
from simstudy.data.splits import Splits
from simstudy.learners import Boosting, Learner, Logistic, Ridge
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


class _TrendFit(NamedTuple):
    """Its outputs are means (m, 1), or the logarithms of class probabilities (m, K)."""

    shape: str
    at: Callable[[Floats], Floats]
    held_out: Floats


@dataclass(frozen=True)
class _Training:
    """Some rows of a table, and the fold of each."""

    x: Floats
    y: Floats
    classes: int
    fold: Ints

    def losses(self, outputs: Floats) -> Floats:
        """(..., n) squared errors or log losses of outputs (..., n, L)."""
        if not self.classes:
            return (outputs[..., 0] - self.y) ** 2
        return -log_softmax(outputs, -1)[..., np.arange(len(self.y)), self.y.astype(int)]

    def _outputs(self, predicted: Floats) -> Floats:
        """(R, S, C, t, L) from predictions or probabilities."""
        if not self.classes:
            return predicted[..., None]
        shares = np.stack([1 - predicted, predicted], -1) if self.classes == 2 else predicted
        return np.log(shares.clip(1e-12))

    def fit(
        self, shape: str, basis: _Basis, learner: Learner, key: str, values: Floats
    ) -> _TrendFit:
        """With the value of the setting `key` that cross-validates best."""
        sample = Sample(basis(self.x)[None], self.y[None], classes_or_numbers(self.classes))
        rows = len(self.y)
        output = "probability" if self.classes else "prediction"
        train = self.fold != np.arange(self.fold.max() + 1)[:, None]
        splits = Splits(rows, None, np.ones((1, *train.shape)), train[None].astype(np.uint16))
        models = learner.fit(sample, splits, {key: values[None]})
        outputs = self._outputs(models.predict(sample.x, None, output))  # type: ignore[arg-type]
        held_out = outputs[0, self.fold, :, np.arange(rows)].swapaxes(0, 1)
        best = np.nan_to_num(self.losses(held_out).mean(1), nan=np.inf).argmin()
        model = learner.fit(sample, Splits.whole(sample), {key: values[None, [best]]})

        def at(x: Floats) -> Floats:
            blocks = (basis(x[some])[None] for some in slices(len(x), 4096))
            predicted = [model.predict(block, None, output) for block in blocks]  # type: ignore[arg-type]
            return self._outputs(np.concatenate(predicted, 3))[0, 0, 0]

        return _TrendFit(shape, at, held_out[best])

    def clearly_better(
        self, simple: _TrendFit, rivals: list[_TrendFit], errors: float
    ) -> _TrendFit:
        """The best of the rivals if it gains so many standard errors, and else the simple fit."""
        rival = min(rivals, key=lambda fit: self.losses(fit.held_out).mean())
        gain = self.losses(simple.held_out) - self.losses(rival.held_out)
        return rival if gain.mean() > errors * gain.std() / np.sqrt(len(gain)) else simple

    def best_fit(self) -> _TrendFit:
        linear, features = _Basis.standardising(self.x), self.x.shape[1]
        penalised = (Logistic() if self.classes else Ridge(), "penalty", _PENALTIES)
        fit = self.fit("linear", linear, *penalised)
        if features <= _MOST_SMOOTH_FEATURES:
            landmarks = linear(self.x[:: -(-len(self.y) // _LANDMARKS)])
            bases = (linear._replace(landmarks=landmarks, width=width) for width in (0.5, 2.0))
            fit = self.clearly_better(fit, [self.fit("smooth", b, *penalised) for b in bases], 1.5)
        tried = min(features, max(20, min(features // 10, 200)))
        boosting = Boosting(int(_TREES[-1]), min_samples_leaf=5, subsample=0.6, max_features=tried)
        trees = self.fit("tree-like", linear, boosting, "n_estimators", _TREES)
        return self.clearly_better(fit, [_blend(fit, trees, w) for w in (0.5, 0.75, 1)], 1)


def _blend(smooth: _TrendFit, trees: _TrendFit, weight: float) -> _TrendFit:
    return _TrendFit(
        trees.shape,
        lambda x: (1 - weight) * smooth.at(x) + weight * trees.at(x),
        (1 - weight) * smooth.held_out + weight * trees.held_out,
    )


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


@dataclass(frozen=True)
class Trend:
    """A penalised linear fit, unless a smooth one or boosted trees cross-validate clearly better.

    `noise` is the squared error or log loss that it seems impossible to get below. `held_out`
    are the cross-validated outputs at the `rows` that were fitted.
    """

    shape: str
    at: Callable[[Floats], Floats]
    noise: float
    rows: Table
    held_out: Floats

    @classmethod
    def of(cls, table: Table, rng: np.random.Generator) -> Self:
        if len(table.y) > _FITTED_ROWS:
            table = table.take(np.sort(rng.permutation(len(table.y))[:_FITTED_ROWS]))
        training = _Training(table.x, table.y, len(table.labels), _folds(table, rng))
        fit = training.best_fit()
        # Training loss falls short of the noise by the factor by which held-out loss exceeds it.
        losses = (training.losses(outputs).mean() for outputs in (fit.at(table.x), fit.held_out))
        return cls(fit.shape, fit.at, float(np.sqrt(np.prod(list(losses)))), table, fit.held_out)

    @property
    def residuals(self) -> Floats:
        """(n, L), of the target or of each class's indicator."""
        y, classes = self.rows.y[:, None], len(self.rows.labels)
        if not classes:
            return y - self.held_out
        return (y == np.arange(classes)) - np.exp(log_softmax(self.held_out, -1))
