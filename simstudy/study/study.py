"""Studies from Python."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from simstudy.config.arguments import (
    DistributionLike,
    LearnerLike,
    MetricLike,
    ProtocolLike,
    Several,
    StepLike,
)
from simstudy.config.cells import StudyJob
from simstudy.config.design import Design
from simstudy.core.arrays import Array, Floats, Ints
from simstudy.study.plan import StudyPlan

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class SampleArrays(NamedTuple):
    """One replicate's sample. Classes are coded 0, 1, ..."""

    X: Floats
    y: Array
    groups: Ints | None


class Study(Design):
    """A simulation study: many samples from a distribution, each put through every protocol.

    A part (a distribution, learner, step, protocol or metric) may be an object, a name from
    ``simstudy list``, a mapping such as ``{"use": "kfold", "k": 5}``, or a function or estimator
    of your own. Several parts are a list, or a mapping from labels.

    Parameters
    ----------
    distribution : part, default "linear"
        Where the samples come from.
    learner : part, optional
        What is fitted. By default "ridge", or "logistic" for classes.
    protocols : part or several
        How performance is estimated. With ``[]`` or "none", only the fitted model is studied.
    n : int, default 30
        Rows in a sample.
    replicates : int, default 2000
        Samples in each cell.
    metrics : part or several, optional
        What is estimated. By default "squared", or "zero_one" for classes.
    steps : part or several, optional
        Preparations of the features, which are learnt from each training set.
    tune : mapping or list of mappings, optional
        Candidate values by setting, as in ``{"degree": [1, 3, 5]}``.
    tune_metric : part or list of parts, optional
        What chooses among candidates: of a list, the first that can score them all. By default
        the first of `metrics`, or else the squared error or the Brier score.
    tune_rule : {"best", "one_se"} or callable, optional
        How scores become a choice. By default the best wins.
    versus : part, optional
        A second learner. Every estimate and truth is then `learner`'s minus this one's.
    test : str or callable, optional
        With `versus`, the test of every protocol that has none of its own.
    factors : mapping, optional
        Levels by key, as in ``{"n": [20, 50]}``. Each combination of levels is a cell.
    exclude : mapping or list of mappings, optional
        The cells to leave out, by their levels.
    claims : str or list of str, optional
        Statements to test, such as "holdout is pessimistic". By default one for each protocol.
    seed : int, default 0
        The root of all random streams.
    truth_samples : int, default 5000
        Test rows for each replicate, where the truth has no exact form.
    points : int, optional
        Compare the models' predictions at so many fixed points, for the measures `model_bias2`,
        `model_variance` and `instability`.
    precision : float, optional
        Stop at this Monte Carlo standard error of the bias or, without an estimate, of the mean
        truth. `replicates` is then the most.
    alpha : float, default 0.01
        The error rate of a verdict.
    multiplicity : {"none", "holm"}
        With "holm", `alpha` is the error rate of all claims together.
    against : {"returned", "average", "tested"}
        What an error is measured from: the truth of the returned model, its average over the
        samples, or the truth of the tested models.
    conditioned : bool, default True
        Use the conditioned estimator of the bias, which is more precise, where it is valid.
    title, question, topic : str
        Text for the report, and the heading in a suite's index.
    names : mapping, optional
        Display names for the report, as in ``{"n": "sample size"}``.
    math : bool, default False
        Whether `names` may hold formulas between dollar signs.
    figures, published : list of mappings
        The report's figures, and published values to compare with.

    Examples
    --------
    >>> study = Study("sine", "polynomial", ["holdout", "kfold"], factors={"n": [20, 50]})
    >>> study.run()["bias"].to_series()
    """

    def __init__(
        self,
        distribution: DistributionLike = Design.distribution,
        learner: LearnerLike | None = None,
        protocols: Several[ProtocolLike] = Design.protocols,
        n: int = Design.n,
        replicates: int = Design.replicates,
        *,
        metrics: Several[MetricLike] | None = None,
        steps: Several[StepLike] | None = None,
        tune: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        tune_metric: MetricLike | Sequence[MetricLike] | None = None,
        tune_rule: Literal["best", "one_se"] | Callable[..., int] | None = None,
        versus: LearnerLike | None = None,
        test: str | Callable[..., Any] | None = None,
        factors: Mapping[str, Any] | None = None,
        exclude: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        claims: str | Sequence[str] | None = None,
        seed: int = Design.seed,
        truth_samples: int = Design.truth_samples,
        points: int | None = None,
        precision: float | None = None,
        alpha: float = Design.alpha,
        multiplicity: str = Design.multiplicity,
        against: str = Design.against,
        conditioned: bool = Design.conditioned,
        title: str = Design.title,
        question: str = Design.question,
        topic: str = Design.topic,
        names: Mapping[str, Any] | None = None,
        math: bool = Design.math,
        figures: Sequence[Mapping[str, Any]] = Design.figures,
        published: Sequence[Mapping[str, Any]] = Design.published,
    ) -> None:
        given = locals()
        super().__init__(**{spec.name: given[spec.name] for spec in fields(self)})

    def plan(self) -> StudyPlan:
        return StudyPlan(self)

    def sample(self, replicate: int = 0, cell: Mapping[str, Any] | None = None) -> SampleArrays:
        """Return the features, target and groups of one replicate.

        Parameters
        ----------
        replicate : int, default 0
            Its number.
        cell : mapping, optional
            A level of each factor that has several, as in ``{"n": 50}``.
        """
        job = job_at(self, cell or {}, replicate)
        first, batch = next(job.cell.batches(range(replicate, replicate + 1), ()))
        sample, r = batch.sample, replicate - first
        groups = None if sample.groups is None else sample.groups[r].copy()
        return SampleArrays(sample.x[r].copy(), sample.target.decoded(sample.y[r].copy()), groups)

    def show(
        self, replicate: int = 0, cell: Mapping[str, Any] | None = None, *, slides: bool = False
    ) -> "Figure":
        """Draw one replicate: its rows, its splits, its fitted models and their scores.

        Parameters
        ----------
        replicate, cell
            As for `sample`.
        slides : bool, default False
            Large type.
        """
        from simstudy.study.samples.illustrating import show

        return show(self, replicate, cell, slides)

    def replay(
        self, replicate: int, cell: Mapping[str, Any] | None = None, protocol: str | None = None
    ) -> dict[tuple[str, str], dict[str, float]]:
        """Run one replicate here and now, letting any exception through to a debugger.

        Parameters
        ----------
        replicate, cell
            As for `sample`.
        protocol : str, optional
            The label of the one to run. By default, all.

        Returns
        -------
        dict
            By (protocol, metric), the estimate, the truth and the other stored numbers.
        """
        return self._replay(replicate, cell, protocol)


def job_at(design: Design, cell: Mapping[str, Any], replicate: int = 0) -> StudyJob:
    """The job with these levels; a factor with a single level need not be named."""
    return StudyPlan(design.only(cell, replicate)).jobs[0]
