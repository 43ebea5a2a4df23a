"""From a study's checked cells to the jobs that compute them, and the layout of their results."""

from collections.abc import Iterable
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from simstudy.analysis.language import parse, quote
from simstudy.core.errors import InputError
from simstudy.distributions.custom import Sampler
from simstudy.engine.cell import Cell
from simstudy.engine.compute import Keys
from simstudy.engine.memory import require
from simstudy.engine.schedule import Job
from simstudy.store.dataset import CellFacts, Layout, Slot


class CheckedCell(NamedTuple):
    """A cell that can run, and what its results are stored under."""

    cell: Cell
    keys: Keys
    replicates: int
    place: tuple[int, ...]  # the position of its level in each factor
    label: str
    distribution_key: str  # cells that share it share a Bayes risk
    candidates: Any  # the settings of each candidate, as plain data


class Plannable(Protocol):
    """What the planner asks of a study's settings."""

    @property
    def claims(self) -> Any: ...
    @property
    def alpha(self) -> float: ...
    @property
    def multiplicity(self) -> str: ...
    @property
    def against(self) -> str: ...
    @property
    def precision(self) -> float | None: ...
    def cells(self) -> Iterable[CheckedCell]: ...
    def levels(self) -> dict[str, list[Any]]: ...
    def describe(self) -> dict[str, Any]: ...


D = TypeVar("D", bound=Plannable)


class Plan(Generic[D]):
    """A job for each cell of `design`, and the replicates that each series should reach."""

    def __init__(self, design: D) -> None:
        self.design = design
        self._cells = list(design.cells())
        if not self._cells:
            raise InputError("exclude leaves no cell. Exclude less.")
        self.jobs = [Job(c.cell, c.keys, c.replicates, c.place, c.label) for c in self._cells]
        self.compares = any(job.cell.versus is not None for job in self.jobs)
        if self.compares and any(job.cell.versus is None for job in self.jobs):
            raise InputError(
                "Some cells have versus and some do not, so their numbers are not alike. Run two "
                "studies."
            )
        for job in self.jobs:
            if isinstance(source := job.cell.distribution, Sampler):
                source.check_imputed(job.cell.candidates)
        by_size = sorted(self.jobs, key=lambda job: job.replicates)
        self.replicates = {key: job.replicates for job in by_size for key in job.all_keys()}

    def labels(self, group: str) -> dict[str, Any]:
        """The protocols or the metrics of any cell."""
        return {k: v for job in self.jobs for k, v in getattr(job.cell, f"{group}s").items()}

    def _default_claims(self) -> list[str]:
        """What the literature expects of each protocol's bias.

        That of a difference should be small beside its noise, since the truth may be near 0.
        """
        tuned = any(len(job.cell.grid) > 1 for job in self.jobs)
        metrics, claims = list(self.labels("metric")), []
        for label, protocol in self.labels("protocol").items():
            word = (
                "optimistic"
                if tuned and not protocol.procedure.tuning.nests
                else protocol.procedure.expected_bias
            )
            claim = f"{quote(label)} is {word}" + (" within 5%" if word == "unbiased" else "")
            if self.compares:
                claim = f"abs(bias({quote(label)})) < 0.25 * error_sd({quote(label)})"
            claims += [f"{claim} for {quote(m)}" for m in metrics] if len(metrics) > 1 else [claim]
        return claims

    def _facts(self) -> list[CellFacts]:
        distributions = {c.distribution_key: c.cell.distribution for c in self._cells}
        bayes = {key: distribution.bayes_risk() for key, distribution in distributions.items()}
        return [
            CellFacts(c.place, c.cell.block_size, bayes[c.distribution_key], c.candidates)
            for c in self._cells
        ]

    @property
    def with_extras(self) -> set[str]:
        """The protocols that may return further numbers."""
        labelled = (item for job in self.jobs for item in job.cell.protocols.items())
        return {label for label, protocol in labelled if protocol.procedure.estimator.is_opaque}

    def require_memory(self, series: int) -> None:
        """Refuse if so many series cannot be held at once."""
        if self.design.precision is None:
            most = max(job.replicates for job in self.jobs)
            require(24 * series * most, f"Keeping {series:,} x {most:,} estimates", "replicates")

    def layout(self) -> Layout:
        """Also checks the claims, and that one cell's results will fit in memory."""
        protocols, metrics = list(self.labels("protocol")), self.labels("metric")
        levels = self.design.levels()
        claims = self.design.claims or self._default_claims()
        tuned = {key for job in self.jobs for key in job.cell.grid.tuned}
        for statement in claims:
            (claim := parse(statement)).check(protocols, list(metrics), list(levels))
            claim.check_measures(tuned, compares=self.compares)
            claim.check_extras(self.with_extras)
        slots = [
            Slot(
                (*job.index, protocols.index(protocol), list(metrics).index(metric)),
                key,
                job.replicates,
                job.cell.conditionable(protocol, metric),
                job.cell.nominal_level(protocol),
                job.cell.test_name(protocol, metric),
            )
            for job in self.jobs
            for protocol, own in job.keys.items()
            for metric, key in own.items()
        ]
        self.require_memory(max(len(job.all_keys()) for job in self.jobs))
        analysis = {"claims": claims, "alpha": self.design.alpha, "against": self.design.against}
        if not self.design.claims:  # these, unlike a user's, may be judged by the median
            analysis["default_claims"] = claims
        if self.design.multiplicity != "none":
            analysis["multiplicity"] = self.design.multiplicity
        if self.compares:  # a difference of two shares is no share, and yet has no long tails
            analysis["bounded_differences"] = [name for name, m in metrics.items() if m.bounded]
        return Layout(
            levels | {"protocol": protocols, "metric": list(metrics)},
            slots,
            self._facts(),
            {
                "higher_is_better": [m.higher_is_better for m in metrics.values()],
                "bounded": [m.bounded and not self.compares for m in metrics.values()],
            },
            {
                "config": self.design.describe(),
                "analysis": analysis | {"sequential": self.design.precision is not None},
            },
        )
