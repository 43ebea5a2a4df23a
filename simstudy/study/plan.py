"""From a study's checked cells to the jobs that compute them, and the layout of their results."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from simstudy.analysis.claim_terms import Claim
from simstudy.analysis.language import parse, quote
from simstudy.analysis.measures import measure
from simstudy.analysis.model_measures import AT_POINTS
from simstudy.config.cells import StudyJob
from simstudy.config.design import Design
from simstudy.core.arrays import Dataset
from simstudy.core.describe import fingerprint
from simstudy.core.errors import InputError
from simstudy.distributions.truth import best_value
from simstudy.engine.cell import repeatable
from simstudy.learners.estimator import batched_twin
from simstudy.store.dataset import CellFacts, Layout, Slot
from simstudy.study.grid_plan import GridPlan


class StudyPlan(GridPlan):
    """A job for each cell of `design`, and the replicates that each series should reach."""

    jobs: Sequence[StudyJob]
    design: Design

    def __init__(self, design: Design) -> None:
        super().__init__(design, design.cells)
        cells = [job.cell for job in self.jobs]
        self.protocols = {label: one for cell in cells for label, one in cell.protocols.items()}
        self.metrics = {label: one for cell in cells for label, one in cell.metrics.items()}
        self.tuned = list({key: None for cell in cells for key in cell.grid.tuned})
        self.compares = self.has_tests = any(cell.versus is not None for cell in cells)
        if self.compares and any(cell.versus is None for cell in cells):
            raise InputError(
                "Some cells have versus and some do not, so their numbers are not alike. Run two "
                "studies."
            )
        for cell in cells:
            for grid in cell.grids:
                grid.refuse_gaps(cell.distribution.features_with_gaps(cell.problem.n))

    def _default_claims(self) -> list[str]:
        """What the literature expects of each protocol's bias.

        That of a difference should be small beside its noise, since the truth may be near 0.
        """
        tuned = any(len(job.cell.grid) > 1 for job in self.jobs)
        metrics, claims = self.metrics, []
        estimable = [label for label, metric in metrics.items() if metric.estimable]
        for label, protocol in self.protocols.items():
            if not (estimable and protocol.procedure.estimator.gives_estimate):
                continue
            word = protocol.procedure.expected_bias
            if tuned and not protocol.procedure.tuning.nests:
                word = "optimistic"
            claim = f"{quote(label)} is {word}" + (" within 5%" if word == "unbiased" else "")
            if self.compares:
                claim = f"abs(bias({quote(label)})) < 0.25 * error_sd({quote(label)})"
            claims += [claim + f" for {quote(m)}" * (len(metrics) > 1) for m in estimable]
        return claims

    def _check_computed(self, claim: Claim) -> None:
        """Refuse a measure of estimates or of points, where the study has none."""
        for term in claim.terms:
            estimator = self.protocols[term.protocol].procedure.estimator
            entry = measure(term.measure)
            if term.measure in AT_POINTS and not any(job.cell.points for job in self.jobs):
                raise claim.error(f"{term.measure} needs points. Add points=1000.")
            if entry.uses_estimate and not (entry.needs or estimator.gives_estimate):
                raise claim.error(
                    f"{term.protocol} estimates nothing. Use a measure such as mean_truth."
                )

    def _best_values(self) -> Callable[[StudyJob, str], float | None]:
        """By job and metric. It is computed only where the study is about the fitted models."""
        found: dict[tuple[str, str], float] = {}
        boxes = any(spec["plot"] == "truth" for spec in self.design.figures)

        def best(job: StudyJob, label: str) -> float | None:
            cell, metric = job.cell, job.cell.metrics[label]
            if self.compares:
                return None
            if not (boxes or cell.points) and all(cell.estimates(k, metric) for k in job.keys):
                return metric.ideal
            if (key := (job.distribution_key, fingerprint(metric))) not in found:
                with repeatable():
                    rows = replace(cell, seed=0).fixed_rows
                    found[key] = best_value(cell.distribution, rows, metric)
            return found[key] if math.isfinite(found[key]) else None

        return best

    def _facts(self) -> list[CellFacts]:
        distributions = {c.distribution_key: c.cell.distribution for c in self.jobs}
        bayes = {key: distribution.bayes_risk() for key, distribution in distributions.items()}
        return [
            CellFacts(c.index, c.cell.block_size, bayes[c.distribution_key], c.candidates)
            for c in self.jobs
        ]

    def _procedures(self) -> dict[str, list[Any]]:
        """By protocol, the sentences of the methods section, each as [text, metrics, levels].

        No metrics stand for all of them. The levels are None if it holds in every cell, those of
        one factor if they say where it holds, and otherwise empty.
        """
        where: dict[str, dict[tuple[str, tuple[str, ...]], set[tuple[int, ...]]]] = {}
        for job in self.jobs:
            cell, paired = job.cell, job.cell.versus is not None
            for label, own in cell.procedures.items():
                metrics = {k: m for k, m in cell.metrics.items() if m.estimable}
                said = own.sentences(cell.problem, metrics, tuned=cell.tuned, paired=paired)
                for text, names in said:
                    found = where.setdefault(label, {}).setdefault((text, tuple(names)), set())
                    found.add(job.index)

        def levels(label: str, cells: set[tuple[int, ...]]) -> dict[str, list[Any]] | None:
            if not (others := set().union(*where[label].values()) - cells):
                return None
            for axis, (name, labels) in enumerate(self.design.levels().items()):
                if (own := {at[axis] for at in cells}).isdisjoint(at[axis] for at in others):
                    return {name: [labels[i] for i in sorted(own)]}
            return {}

        return {
            label: [[*sentence, levels(label, cells)] for sentence, cells in own.items()]
            for label, own in where.items()
        }

    def layout(self) -> Layout:
        protocols, metrics = list(self.protocols), self.metrics
        levels = self.design.levels()
        claims = self.design.claims or self._default_claims()
        every = (item for job in self.jobs for item in job.cell.protocols.items())
        with_extras = {label for label, one in every if one.procedure.estimator.is_opaque}
        for statement in claims:
            claim = parse(statement).of_models(protocols, metrics)
            claim.check(protocols, list(metrics), list(levels))
            self._check_computed(claim)
            claim.check_measures(set(self.tuned), compares=self.compares)
            claim.check_extras(with_extras)
        self._check_output(extras=bool(with_extras), samples=True)
        best = self._best_values()
        slots = [
            Slot(
                (*job.index, protocols.index(protocol), list(metrics).index(metric)),
                key,
                job.replicates,
                job.cell.conditionable(protocol, metric),
                job.cell.nominal_level(protocol),
                job.cell.test_name(protocol, metric),
                best(job, metric),
            )
            for job in self.jobs
            for protocol, own in job.keys.items()
            for metric, key in own.items()
        ]
        analysis = self._analysis(claims, self.design.against)
        if not self.design.claims:  # these, unlike a user's, may be judged by the median
            analysis["default_claims"] = claims
        if self.compares:  # a difference of two shares is no share, and yet has no long tails
            analysis["bounded_differences"] = [name for name, m in metrics.items() if m.bounded]
        traits = {
            "higher_is_better": [m.higher_is_better for m in metrics.values()],
            "bounded": [m.bounded and not self.compares for m in metrics.values()],
        }
        coordinates = levels | {"protocol": protocols, "metric": list(metrics)}
        stated = {"config": self.describe(), "procedures": self._procedures(), "analysis": analysis}
        return Layout(coordinates, slots, self._facts(), traits, stated)

    def remarks(self) -> Iterator[tuple[str, bool]]:
        grids = (grid for job in self.jobs for grid in job.cell.grids)
        for learner in (branch.learner.final for grid in grids for branch in grid.branches):
            if twin := batched_twin(learner):
                same = f"is the same method as scikit-learn's {learner.label}, and is batched"
                yield f"simstudy.learners.{twin} {same}, so it is far faster.", False
        sources = {job.cell.distribution.label: job.cell.distribution for job in self.jobs}
        yield from ((text, True) for source in sources.values() for text in source.cautions())

    def write_report(self, dataset: Dataset, out: Path, *, slides: bool) -> None:
        from simstudy.study.samples.illustrating import store_illustrations

        store_illustrations(self.design, self.jobs, out)
        super().write_report(dataset, out, slides=slides)
