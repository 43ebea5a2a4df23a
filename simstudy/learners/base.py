"""What a learner is, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from simstudy.core.arrays import Array, Floats, Ints, choose
from simstudy.core.errors import InputError
from simstudy.core.settings import Part
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.notes import Note, notes_of
from simstudy.learners.traits import Footprint, Traits
from simstudy.metrics.base import Output

if TYPE_CHECKING:
    from simstudy.learners.trained import Trained

PathValues = Mapping[str, Array]
"""The values (R, C) that each replicate's candidates give to some settings."""


class Models(ABC):
    """(R, S, C) fitted models. A fit that failed predicts NaN."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """(R, S, C)."""

    @abstractmethod
    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        """Outputs (R, S, C, t) at each split's rows (R, S, t) of x (R, m, p), or at all rows."""

    def predict_all(
        self, x: Floats, rows: Ints | None, names: Iterable[Output]
    ) -> dict[Output, Floats]:
        """Several kinds of output. Models whose kinds share their work do that once."""
        return {name: self.predict(x, rows, name) for name in names}

    @abstractmethod
    def pick(self, choice: Ints) -> Self:
        """The candidates choice (R, S, any number); what -1 yields will not be used."""

    @abstractmethod
    def take(self, replicates: slice) -> Self:
        """The models of some replicates."""

    def trained(self) -> "Trained | None":
        """The fitted estimator behind (1, 1, 1) models; None if they are batched."""
        return None

    def for_prediction(self) -> "Models":
        """(1, 1, 1) models with only what `predict` needs, so that they are safe to pass on."""
        return self

    def linear_predictor(self, x: Floats) -> Floats | None:
        """(m, 1 or K) of (1, 1, 1) models at rows x (m, p); None unless they have coefficients."""
        return None

    def out_of_bag(self, output: Output) -> Floats:
        """Outputs (R, S, C, n) at the sample's rows, each from the members not trained on it.

        NaN at a row that every member of the ensemble was trained on.
        """
        raise NotImplementedError

    def notes(self) -> list[Note]:
        """Why fits failed, and what they warned of."""
        return []

    def each(self, measure: Callable[["Models"], Floats]) -> Floats:
        """`measure` (R, S, C, ...) applied to each kind of model that these consist of."""
        return measure(self)


@dataclass(frozen=True)
class ArrayModels(Models):
    """Models whose parameters are arrays. Name those fields, and define `predict`."""

    by_candidate: ClassVar[tuple[str, ...]]  # the fields (R, S, C, ...)
    by_replicate: ClassVar[tuple[str, ...]] = ()  # the fields (R, ...) that candidates share

    remarks: tuple[Note, ...] = field(default=(), kw_only=True)

    @property
    def shape(self) -> tuple[int, ...]:
        return getattr(self, self.by_candidate[0]).shape[:3]

    def pick(self, choice: Ints) -> Self:
        arrays: Any = {name: choose(getattr(self, name), choice) for name in self.by_candidate}
        return replace(self, **arrays)

    def take(self, replicates: slice) -> Self:
        arrays = {n: getattr(self, n)[replicates] for n in self.by_candidate + self.by_replicate}
        remarks = notes_of(self.remarks, range(self.shape[0])[replicates])
        return replace(self, remarks=remarks, **arrays)

    def notes(self) -> list[Note]:
        return list(self.remarks)


@dataclass(frozen=True)
class Learner(Traits, Footprint, Part):
    """Fits (replicates x splits x candidates) models in one call.

    Define `tasks` and `fit`, whose models are usually `ArrayModels`. All else has a safe default,
    here and in `traits.py`.
    """

    tasks: ClassVar[tuple[str, ...]] = ("regression", "classification")  # the kinds of target
    path: ClassVar[tuple[str, ...]] = ()  # the settings in which one call's candidates may differ
    symbols = {"penalty": r"\lambda"}
    wording = {
        ("class_weight", None): "",
        ("class_weight", "balanced"): (
            "The rows are weighted so that each class has an equal share of a training set."
        ),
    }

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        """Fit a model for each replicate, split and candidate.

        `sample` has x (R, n, p) and y (R, n). `splits.counts` (R, S, n) says how often each row is
        in each training set: a row with count 0 must not affect the fit, and one with count 2
        acts as two rows. `path` has the candidates' values (R, C) of each setting in `self.path`,
        which replace this object's own; C is 1 if there are none. A random learner takes its
        seeds from `splits.seeds(sample)`, and a `weighted` one uses `training_weights` in place of
        the counts. No model may depend on the others in the call.
        """
        raise NotImplementedError

    def check(self, problem: Problem) -> None:
        """Refuse a problem that cannot be fitted; `problem.n` is the smallest training set."""
        if not (target := problem.target).is_among(self.tasks):
            raise InputError(
                f"The learner {self.label} is for {' or '.join(self.tasks)}, and the task is "
                f"{target.name}. Use learner={target.study_learner}, for one, or other data."
            )

    def degrees_of_freedom(self, sample: Sample, splits: Splits, path: PathValues) -> Floats:
        """(R, S, C): the effective number of parameters of each fit, the intercept included."""
        raise NotImplementedError

    @property
    def has_degrees_of_freedom(self) -> bool:
        return type(self).degrees_of_freedom is not Learner.degrees_of_freedom

    @property
    def final(self) -> "Learner":
        """The learner that comes after any steps."""
        return self
