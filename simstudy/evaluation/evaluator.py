"""A model and an honest estimate of its performance, from the user's own rows."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from simstudy.assessment.batch import Batch, Run
from simstudy.assessment.setup import Setup
from simstudy.core.cores import Cores
from simstudy.core.describe import describe
from simstudy.core.errors import InputError, RunError
from simstudy.core.stream import Stream
from simstudy.engine.cell import repeatable
from simstudy.evaluation.cautions import about_fits, about_new_rows, cautions
from simstudy.evaluation.coefficients import with_coefficients
from simstudy.evaluation.cohort import CohortSource
from simstudy.evaluation.comparing import Comparison, Rival, with_differences
from simstudy.evaluation.contenders import contenders
from simstudy.evaluation.dataset import EXTERNAL, as_dataset, held_out_rows
from simstudy.evaluation.defaults import population, question, usual_metrics, usual_setup
from simstudy.evaluation.destination import Destination, stamp
from simstudy.evaluation.external import External, shared_horizon
from simstudy.evaluation.findings import Checking, Finding, examine, with_roles, without_columns
from simstudy.evaluation.method import procedures
from simstudy.evaluation.model import Model
from simstudy.evaluation.recipes import Recipe, part_from, sample_of, understand
from simstudy.evaluation.remarks import about_edges, about_flexibility, with_findings
from simstudy.evaluation.result import Evaluation, write_result
from simstudy.evaluation.stability import Stability, with_stability
from simstudy.evaluation.subgroups import Subgroups, with_subgroups
from simstudy.evaluation.user_data import UserData
from simstudy.learners import Estimator
from simstudy.learners.base import Learner
from simstudy.learners.fitted import Fitted
from simstudy.learners.notes import first_failure
from simstudy.learners.precompiling import compiling_beside
from simstudy.metrics import Absolute
from simstudy.tables import Table
from simstudy.tables.table import digest_of

if TYPE_CHECKING:
    import xarray as xr

KEYS = (
    *("seed", "out", "overwrite", "report", "n_jobs"),
    *("versus", "test", "weights", "fit_params", "checks", "external", "by", "stability"),
)
"""Beside those that choose parts and those that read the table."""
_CHECKED_ROWS = 100


@dataclass(frozen=True)
class Evaluator:
    """A checked request, with the table's findings applied."""

    table: Table
    recipe: Recipe
    setup: Setup
    destination: Destination
    given: UserData = field(repr=False)
    findings: Sequence[Finding] = ()
    comparison: Comparison | None = None
    cores: Cores = field(default_factory=Cores)
    by: Subgroups | None = None
    external: External | None = None
    stability: int | None = None

    @classmethod
    def of(cls, data: Any, y: Any, keys: Mapping[str, Any]) -> Self:
        own = contenders(keys)[1]
        table, recipe = understand(data, y, own)
        if "external" in keys and "horizon" not in keys and table.kind.horizon:
            return cls.of(data, y, {**keys, "horizon": shared_horizon(keys, table)})
        checks = part_from(Checking, keys).checks
        findings = examine(table, own, own_features=y is not None) if checks else []
        changed = any(finding.applied for finding in findings)
        return cls._with_findings(
            UserData(data, y, keys), findings, None if changed else (table, recipe)
        )

    @classmethod
    def _with_findings(
        cls, given: UserData, findings: Sequence[Finding], known: tuple[Table, Recipe] | None = None
    ) -> Self:
        """`known` is the learner's table and recipe, if the findings leave them as they are."""

        def mended(keys: Mapping[str, Any]) -> tuple[Table, Recipe]:
            amend = partial(with_roles, findings=findings)
            return understand(given.data, given.y, without_columns(keys, findings), amend)

        name, keys, of_rivals = contenders(given.keys)
        destination, cores = part_from(Destination, keys), part_from(Cores, keys)
        table, recipe = known or mended(keys)
        rivals = {label: Rival(*mended(its)) for label, its in of_rivals.items()}
        by = None
        if "by" in keys:
            by = Subgroups.of(
                CohortSource.of(given.data, given.y, keys).column(keys["by"], "by"), table
            )
        recipes = [recipe, *(rival.recipe for rival in rivals.values())]
        setup = usual_setup(table, keys, recipes, sites=bool(by and by.sites))
        comparison = None
        if rivals:  # it checks the setup, with its tests
            comparison, setup = Comparison.of(name, table, setup, rivals, given.keys)
        else:
            setup.check()
        estimators = (one.estimator for one in setup.procedures.values())
        if by and all(one.training_error_share == 1 or one.is_opaque for one in estimators):
            raise InputError("by= needs held-out predictions. Leave protocol out, or use kfold.")
        external = External.of(keys, table, setup) if "external" in keys else None
        further = by, external, part_from(Stability, keys).stability
        return cls(table, recipe, setup, destination, given, findings, comparison, cores, *further)

    def _repeat(self, findings: Sequence[Finding]) -> "xr.Dataset":
        """The learner's own estimates with these findings applied, and the protocol that suits."""
        keys = contenders(self.given.keys)[1] | {"out": None}
        for key in list(keys):
            head = key.partition(".")[0]
            splits = any(one.groups is not None or one.times is not None for one in findings)
            if head in ("metric", "external", "by") or (head == "protocol" and splits):
                del keys[key]
        keys["metric"] = self.setup.metrics
        keys |= {"tune_metric": self.setup.tune_metric} if len(self.setup.grid) > 1 else {}
        other = self._with_findings(replace(self.given, keys=keys), findings)
        with other._threads():
            return as_dataset(other.table, other.setup, other._runs(), {})

    @contextmanager
    def _threads(self) -> Iterator[None]:
        """A user's estimator keeps its threads, as it would in `cross_validate`."""
        own = all(isinstance(one.final, Estimator) for one in self.setup.candidates)
        with np.errstate(all="ignore") if own else repeatable(), self.cores.in_use():
            yield

    def _runs(self) -> dict[str, Run]:
        """The same steps, on the same streams, as the first replicate of a study."""
        setup, stream = self.setup, Stream(self.destination.seed, 0, range(1))
        # The held-out predictions need every kind of output, whichever metrics were asked for.
        outputs = self.recipe.measurable(usual_metrics(setup.problem.target).values()).values()
        needed = {metric.needs for metric in setup.metrics.values()}
        extra = {f"({m.needs})": m for m in outputs if m.needs not in needed}
        if "squared" in setup.metrics:  # it stands in where a squared error has an open limit
            extra = {"absolute": Absolute()} | extra
        metrics = {**setup.metrics, **{k: m for k, m in extra.items() if k not in setup.metrics}}
        batch = Batch(setup, setup.grid, sample_of(self.table), stream, metrics)
        return {
            label: batch.run(
                label, metrics=setup.metrics if protocol.procedure.estimator.is_opaque else None
            )
            for label, protocol in setup.protocols.items()
        }

    def _later_learners(self) -> list[Learner]:
        """The rivals' candidates, if a core is free to prepare them."""
        setups = self.comparison.setups.values() if self.comparison and self.cores.count > 1 else ()
        own = {one.final.label for one in self.setup.grid.candidates}
        return [one for its in setups for one in its.grid.candidates if one.final.label not in own]

    def _final(self, run: Run) -> tuple[Fitted, dict[str, Any]]:
        grid, outcome, choice = self.setup.grid, run.outcome, int(run.outcome.choice[0])
        fitted = Fitted(run.model, grid.candidates[choice], self.setup.problem.target)
        x, some = self.table.x[None], np.arange(min(len(self.table.y), _CHECKED_ROWS))[None, None]
        if choice < 0 or not np.isfinite(run.model.predict(x, some, "prediction")).all():
            reason = first_failure([*run.validator.log.notes, *run.model.notes(), *run.batch.notes])
            raise RunError(
                f"No model could be fitted: {reason}"
                if reason
                else f"No candidate could be chosen: {self.setup.tune_metric.label} is undefined "
                "on these splits. Use larger, stratified folds, or another tune_metric."
            )
        between = {k: float(v[0]) for k, v in outcome.settings.items() if np.isfinite(v[0])}
        fitted = replace(fitted, learner=fitted.learner.updated(between))
        own = fitted.learner.chosen_settings(run.batch.whole.sample) if run.procedure.refit else {}
        return fitted, grid.settings[choice] | between | own

    def _attributes(self, command: str, secrets: Mapping[str, str], new: Any) -> dict[str, Any]:
        table, setup = self.table, self.setup
        digest = None if new is None else digest_of(table.encoder.encode(new), table.y, None)
        config = self.recipe.described | describe(
            {
                "protocol": setup.protocols,
                "metric": setup.metrics,
                "seed": self.destination.seed,
                "data": {"digest": table.digest, "target": table.target, "labels": table.labels},
                "predict": digest,
            }
        )
        config |= self.comparison.described() if self.comparison else {}
        further = {"external": self.external and self.external.digest, "stability": self.stability}
        config |= {k: v for k, v in (further | {"by": self.by and self.by.name}).items() if v}
        return stamp("evaluation", config, command, secrets)

    def run(
        self, command: str = "", secrets: Mapping[str, str] | None = None, predict: Any = None
    ) -> Evaluation:
        """With `predict`, the folder also gets the final model's predictions for those rows."""
        table = self.table
        # Reading and encoding the new rows now keeps a bad file from costing the whole evaluation.
        new = None if predict is None else table.encoder.sheet(predict)
        attributes = self._attributes(command, secrets or {}, new)
        external = self.external.cohort if self.external else None
        stems = ["", *[EXTERNAL] * bool(external)]
        names = [*table.kind.figures, *["subgroups"] * bool(self.by)]
        figures = [stem + name for stem in stems for name in names]
        figures += ["stability"] * bool(self.stability)
        tables = [f"{stem}predictions.csv" for stem in stems + ["new_"] * (new is not None)]
        inputs = [self.given.data, predict, external and external.source.data]
        for setup in (self.setup, *(self.comparison.setups.values() if self.comparison else ())):
            splits = sum(work.splits for work in setup.workloads.values())
            self.cores.tally.planned += splits * len(setup.grid)
        with self.destination.claimed(attributes, inputs, figures, tables):
            with self._threads(), compiling_beside(self._later_learners(), table.kind):
                runs = self._runs()
                first = next(iter(runs.values()))
                fitted, chosen = self._final(first)
            remarks = [t for k, run in runs.items() for t in about_fits(k, run.notes)]
            remarks += about_fits("", [note for note in first.model.notes() if not note.failed])
            remarks += [] if new is None else about_new_rows(table, new)
            attributes |= {
                "learner": fitted.learner.label,
                "question": question(first.procedure, self.setup.problem),
                "population": population(first.procedure, table, self._group_name()),
                "procedures": procedures(self.setup, paired=bool(self.comparison)),
                "chosen": json.dumps(describe(chosen)),
                "notes": json.dumps(self._notes(int(first.outcome.choice[0]), chosen)),
                "cautions": json.dumps([*cautions(self.setup, table), *dict.fromkeys(remarks)]),
            }
            if len(self.setup.grid) > 1:
                attributes["chosen_by"] = self.setup.tune_metric.label
            setup = self._with_absolute_error(first)
            with self.cores.in_use():
                dataset = as_dataset(table, setup, runs, attributes)
            dataset = with_findings(dataset, self.findings, self.setup, self._repeat)
            if self.comparison:
                dataset = self._compared(self.comparison, dataset, runs)
            model = Model.of(fitted, table)
            dataset = self._validated(with_coefficients(dataset, fitted, table), setup, runs, model)
            result = Evaluation(model, chosen, dataset, model.classes_)
            if self.destination.out:
                write_result(
                    result, table, self.destination, external.table if external else None, new
                )
        return result

    def _validated(
        self, dataset: "xr.Dataset", setup: Setup, runs: Mapping[str, Run], model: Model
    ) -> "xr.Dataset":
        """With the subgroups, the external table and the stability, where they are asked for."""
        table = self.table
        if self.external:
            dataset = self.external.added_to(dataset, model, table, setup, self.given.keys)
        with self._threads():
            if self.by and (held := held_out_rows(runs)):
                dataset = with_subgroups(dataset, self.by, table, setup.metrics, held, fitted=True)
            if self.stability:
                dataset = with_stability(dataset, next(iter(runs.values())), table, self.stability)
        return dataset

    def _group_name(self) -> str:
        found = (
            one.columns[0] for one in self.findings if one.applied and one.kind == "identifier"
        )
        copies = any(one.applied and one.kind == "copies" for one in self.findings)
        return self.table.encoder.reading.groups or next(found, "row" if copies else "group")

    def _notes(self, choice: int, chosen: Mapping[str, Any]) -> list[str]:
        keys, grid = self.given.keys, self.setup.grid
        notes = list(about_edges(grid, choice, chosen))
        is_default = "learner" not in keys and "learner" not in grid.tuned and not self.comparison
        if is_default and part_from(Checking, keys).checks:
            notes += about_flexibility(self.table, grid, choice)
        return notes

    def _with_absolute_error(self, run: Run) -> Setup:
        """The setup, with that metric too if the default one has no upper limit."""
        setup = self.setup
        if (
            self.comparison
            or "metric" in self.given.keys
            or "absolute" not in run.outcome.estimates
        ):
            return setup
        with np.errstate(all="ignore"):
            interval = run.estimates()["squared"].interval
        if interval is None or not np.isinf(interval[1]).any():
            return setup
        return replace(setup, metrics={**setup.metrics, "absolute": Absolute()})

    def _compared(
        self, comparison: Comparison, dataset: "xr.Dataset", runs: Mapping[str, Run]
    ) -> "xr.Dataset":
        texts = json.loads(dataset.attrs["cautions"])
        with repeatable(), self.cores.in_use():
            rivals = comparison.runs(self.destination.seed)
            added = comparison.remarks(self.table.summary)
            dataset = with_differences(dataset, comparison.name, runs, rivals, added)
        texts += comparison.cautions(texts)
        for name, own in rivals.items():
            remarks = (t for k, run in own.items() for t in about_fits(k, run.notes))
            texts += [f"For {name}: {text}" for text in dict.fromkeys(remarks)]
        return dataset.assign_attrs(cautions=json.dumps(texts))
