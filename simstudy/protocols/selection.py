"""Protocols that tune."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

from simstudy.core.errors import InputError
from simstudy.core.settings import count, flag, fraction, option, part_setting
from simstudy.protocols.base import Protocol
from simstudy.protocols.bootstrap import Bootstrap632Plus
from simstudy.protocols.folds import KFold
from simstudy.protocols.holdout import Holdout
from simstudy.protocols.procedure import Procedure, Tuning
from simstudy.protocols.random_schemes import Folds, Shuffled
from simstudy.protocols.tuning import InsideEachSplit, InsideFolds, InsideHoldout, ValidationSet


def plain_protocol(value: Any) -> Protocol:
    if hasattr(value, "split") and not isinstance(value, str):
        raise ValueError("a protocol, such as Splitter(your_splitter)")
    if not isinstance(value, Protocol):
        raise ValueError("a protocol, such as KFold() or SplitFunction(your_function)")
    if value.procedure.tuning != Tuning() or not value.procedure.refit:
        raise ValueError("a protocol that neither tunes nor returns the tested model")
    return value


@dataclass(frozen=True, kw_only=True)
class _WithInner(Shuffled, Protocol):
    """Chooses inside each training set by `inner`: any plain protocol, or aic or bic."""

    wording: ClassVar = {"inner": "The choice is made by %(inner)s"}

    inner: Protocol | None = part_setting(None, lambda value: value and plain_protocol(value))

    def _inner(self, key: str, given: bool) -> Procedure | None:
        """`key` sets the inner folds, and is refused if it was `given` beside `inner`."""
        if self.inner and given:
            raise InputError(f"{self.label}: {key} does nothing beside inner. Set inner.k instead.")
        return replace(self.inner.procedure, intervals=(), tests=()) if self.inner else None


@dataclass(frozen=True)
class Triple(Holdout):
    """Choose on a validation set, refit with it, test on a test set, and refit on all rows.

    With `refit=false` the model trained on the training set alone is tested and returned.
    """

    name = "triple"
    full_name = "a split into training, validation and test rows"
    symbols: ClassVar = {"test_fraction": "f", "validation_fraction": "v"}

    test_fraction: float = fraction(0.1)
    validation_fraction: float = fraction(0.1)

    def compose(self) -> Procedure:
        return replace(super().compose(), tuning=ValidationSet(self.validation_fraction))


@dataclass(frozen=True)
class TunedHoldout(_WithInner, Holdout):
    """Choose by k-fold cross-validation, retrain on all its folds, and test on held-out rows."""

    name = "tuned_holdout"
    full_name = "a holdout with tuning"

    refit: bool = flag(False)
    k: int = count(5, 2)

    def compose(self) -> Procedure:
        inner, folds = self._inner("k", self.k != TunedHoldout.k), Folds(self.k, **self.dealing)
        return replace(super().compose(), tuning=InsideHoldout(inner, folds))


@dataclass(frozen=True)
class Nested(_WithInner, KFold):
    """Choose inside each outer fold: on the other folds, on `inner_k` new ones, or by `inner`.

    The returned model has the `average` of those choices, or those of a `retune` on all rows.
    """

    name = "nested"
    full_name = "nested cross-validation"

    k: int = count(5, 2)
    final: str = option("average", "retune")
    inner_k: int | None = count(None, 2)

    def compose(self) -> Procedure:
        tuning = InsideFolds(self._inner("inner_k", bool(self.inner_k)), self.inner_k, self.final)
        return replace(super().compose(), tuning=tuning)


@dataclass(frozen=True)
class Tuned(_WithInner):
    """Any plain `outer` protocol, with tuning inside each training set and on all rows.

    Unless `inner` is given, that uses k splits which keep what the outer ones keep: groups, the
    order in time, or a distance. `interval=calibrated` replaces the outer protocol's own.
    """

    name = "tuned"
    full_name = "validation of a self-tuning learner"

    outer: Protocol = part_setting(Bootstrap632Plus(resamples=50), plain_protocol)
    k: int = count(5, 2)
    _: KW_ONLY
    interval: str = option("outer", "calibrated")

    def compose(self) -> Procedure:
        outer = self.outer
        if self.interval == "calibrated":
            try:
                outer = outer.updated({"interval": "calibrated"})
            except InputError:
                raise InputError(
                    f"{self.label}: {outer.label} has no calibrated interval. Leave interval out."
                ) from None
        inner, folds = self._inner("k", self.k != Tuned.k), Folds(self.k, **self.dealing)
        return replace(outer.procedure, tuning=InsideEachSplit(inner, folds))
