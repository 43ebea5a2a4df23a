"""A model and an honest estimate of its performance, from the user's own rows."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from simstudy.assessment.batch import Run
from simstudy.assessment.setup import Setup
from simstudy.core.arrays import Floats
from simstudy.core.cores import Cores
from simstudy.core.describe import describe
from simstudy.core.errors import InputError, RunError
from simstudy.core.settings import Part, count, flag
from simstudy.engine.cell import repeatable
from simstudy.evaluation.cautions import about_fits, about_new_rows, cautions
from simstudy.evaluation.coefficients import with_coefficients
from simstudy.evaluation.cohort import CohortSource
from simstudy.evaluation.compared_models import keys_by_learner
from simstudy.evaluation.comparing import Comparison
from simstudy.evaluation.dataset import EXTERNAL, as_dataset, estimates_of
from simstudy.evaluation.defaults import population, question, usual_metrics, usual_setup
from simstudy.evaluation.destination import DESTINATION_KEYS, Destination
from simstudy.evaluation.external import External, shared_horizon
from simstudy.evaluation.findings import Finding, examine, with_roles, without_columns
from simstudy.evaluation.methods_section import procedures
from simstudy.evaluation.model import Model
from simstudy.evaluation.recipes import Recipe, part_from, run_protocols, understand
from simstudy.evaluation.remarks import about_edges, about_flexibility, with_findings
from simstudy.evaluation.result import Evaluation, write_result
from simstudy.evaluation.stability import with_stability
from simstudy.evaluation.subgroups import Subgroups, with_subgroups
from simstudy.evaluation.user_data import UserData
from simstudy.learners import Estimator
from simstudy.learners.fitted import Fitted
from simstudy.learners.notes import first_failure
from simstudy.learners.precompiling import compiling_beside
from simstudy.metrics import Absolute
from simstudy.tables import Table
from simstudy.tables.column import Sheet
from simstudy.tables.table import digest_of

_CHECKED_ROWS = 100


@dataclass(frozen=True)
class _Options(Part):
    checks: bool = flag(True)
    stability: int | None = count(None, 20, maximum=10_000)  # the number of bootstrap resamples


class Evaluator:
    """A checked request, with the table's findings applied. It takes `KEYS`, as in `given_keys`."""

    KEYS = (
        *(*DESTINATION_KEYS, "n_jobs", "versus", "test", "weights", "fit_params", "checks"),
        *("external", "by", "stability"),
    )

    def __init__(
        self,
        given: UserData,
        findings: Sequence[Finding],
        known: tuple[Table, Recipe] | None = None,
    ) -> None:
        """`known` is the learner's table and recipe, if the findings leave them as they are."""

        def mended(keys: Mapping[str, Any]) -> tuple[Table, Recipe]:
            amend = partial(with_roles, findings=findings)
            return understand(given.data, given.y, without_columns(keys, findings), amend)

        name, keys, of_rivals = keys_by_learner(given.keys)
        self.given, self.findings, self.options = given, findings, part_from(_Options, keys)
        self.destination, self.cores = part_from(Destination, keys), part_from(Cores, keys)
        self.table, self.recipe = table, recipe = known or mended(keys)
        rivals = {label: mended(its) for label, its in of_rivals.items()}
        self.by = None
        if "by" in keys:
            column = CohortSource.of(given.data, given.y, keys).column(keys["by"], "by")
            self.by = Subgroups.of(column, table)
        recipes = [recipe, *(its for _, its in rivals.values())]
        setup = usual_setup(table, keys, recipes, sites=bool(self.by and self.by.sites))
        self.comparison = Comparison(name, table, setup, rivals, given.keys) if rivals else None
        self.setup = self.comparison.setup if self.comparison else setup
        if not self.comparison:  # that has checked the setup, with its tests
            setup.check()
        estimators = (one.estimator for one in self.setup.procedures.values())
        if self.by and all(one.training_error_share == 1 or one.is_opaque for one in estimators):
            raise InputError("by= needs held-out predictions. Leave protocol out, or use kfold.")
        self.external = External(keys, table, self.setup) if "external" in keys else None

    @classmethod
    def of(cls, data: Any, y: Any, keys: Mapping[str, Any]) -> Self:
        own = keys_by_learner(keys)[1]
        table, recipe = understand(data, y, own)
        if "external" in keys and "horizon" not in keys and table.kind.horizon:
            return cls.of(data, y, {**keys, "horizon": shared_horizon(keys, table)})
        checks = part_from(_Options, keys).checks
        findings = examine(table, own, own_features=y is not None) if checks else []
        changed = any(finding.applied for finding in findings)
        return cls(UserData(data, y, keys), findings, None if changed else (table, recipe))

    def _repeat(self, findings: Sequence[Finding]) -> dict[str, Floats]:
        """The learner's own estimates with these findings applied, and the protocol that suits."""
        splits = any(one.groups is not None or one.times is not None for one in findings)
        dropped = ("metric", "external", "by", *["protocol"] * splits)
        own = keys_by_learner(self.given.keys)[1]
        keys = {key: value for key, value in own.items() if key.partition(".")[0] not in dropped}
        keys |= {"out": None, "metric": self.setup.metrics}
        keys |= {"tune_metric": self.setup.tune_metric} if len(self.setup.grid) > 1 else {}
        other = Evaluator(replace(self.given, keys=keys), findings)
        with other._threads():
            found = estimates_of(next(iter(other._runs().values())), self.setup.metrics)
        return dict(zip(self.setup.metrics, found, strict=True))

    @contextmanager
    def _threads(self) -> Iterator[None]:
        """A user's estimator keeps its threads, as it would in `cross_validate`."""
        own = all(isinstance(one.final, Estimator) for one in self.setup.candidates)
        with np.errstate(all="ignore") if own else repeatable(), self.cores.in_use():
            yield

    def _runs(self) -> dict[str, Run]:
        """The held-out predictions need every kind of output, whichever metrics were asked for."""
        metrics = self.setup.metrics
        usual = self.recipe.measurable(usual_metrics(self.table.kind).values()).values()
        needed = {metric.needs for metric in metrics.values()}
        extra = {f"({m.needs})": m for m in usual if m.needs not in needed}
        if "squared" in metrics and "absolute" not in metrics:  # see `_with_absolute_error`
            extra = {"absolute": Absolute()} | extra
        return run_protocols(self.setup, self.table, self.destination.seed, extra)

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

    def _config(self, new: Sheet | None) -> dict[str, Any]:
        table, setup = self.table, self.setup
        digest = None if new is None else digest_of(table.encoder.encode(new), table.y, None)
        data = {"digest": table.digest, "target": table.target, "labels": table.labels}
        own = {"protocol": setup.protocols, "metric": setup.metrics, "seed": self.destination.seed}
        config = self.recipe.described | describe(own | {"data": data, "predict": digest})
        config |= self.comparison.described if self.comparison else {}
        further = {
            "external": self.external and self.external.digest,
            "stability": self.options.stability,
            "by": self.by and self.by.name,
        }
        return config | {key: value for key, value in further.items() if value}

    def run(self, predict: Any = None) -> Evaluation:
        """With `predict`, the folder also gets the final model's predictions for those rows."""
        # Reading and encoding the new rows now keeps a bad file from costing the whole evaluation.
        new = None if predict is None else self.table.encoder.sheet(predict)
        external = self.external.cohort if self.external else None
        stems = ["", *[EXTERNAL] * bool(external)]
        names = [*self.table.kind.figures, *["subgroups"] * bool(self.by)]
        figures = [stem + name for stem in stems for name in names]
        figures += ["stability"] * bool(self.options.stability)
        tables = [f"{stem}predictions.csv" for stem in stems + ["new_"] * (new is not None)]
        inputs = [self.given.data, predict, external and external.source.data]
        config, destination = self._config(new), self.destination
        with destination.claimed("evaluation", config, inputs, figures, tables) as attributes:
            result = self._result(attributes, new)
            write_result(result, self.table, destination, external.table if external else None, new)
        return result

    def _result(self, attributes: Mapping[str, Any], new: Sheet | None) -> Evaluation:
        table, setup = self.table, self.setup
        rivals = [its for its, _ in self.comparison.rivals.values()] if self.comparison else []
        for one in (setup, *rivals):
            splits = sum(work.splits for work in one.workloads.values())
            self.cores.tally.planned += splits * len(one.grid)
        own = {one.final.label for one in setup.grid.candidates}
        later = [one for its in rivals for one in its.grid.candidates if one.final.label not in own]
        has_free_core = bool(later) and self.cores.count > 1
        with self._threads(), compiling_beside(later if has_free_core else [], table.kind):
            runs = self._runs()
            first = next(iter(runs.values()))
            fitted, chosen = self._final(first)
        texts = [*cautions(setup, table), *about_fits(runs, first.model.notes())]
        texts += [] if new is None else about_new_rows(table, new)
        notes = self._notes(int(first.outcome.choice[0]), chosen)
        shown = self._with_absolute_error(first)
        with self.cores.in_use():
            dataset = as_dataset(table, shown, runs, texts, notes)
        dataset = dataset.assign_attrs(
            attributes,
            learner=fitted.learner.label,
            question=question(first.procedure, setup.problem),
            population=population(first.procedure, setup.problem, self._group_name()),
            procedures=procedures(setup, paired=bool(rivals)),
            chosen=json.dumps(describe(chosen)),
        ).assign_attrs({"chosen_by": setup.tune_metric.label} if len(setup.grid) > 1 else {})
        dataset = with_findings(dataset, self.findings, setup, self._repeat)
        if self.comparison:
            with repeatable(), self.cores.in_use():
                dataset = self.comparison.added_to(dataset, runs, self.destination.seed)
        model = Model.of(fitted, table)
        dataset = with_coefficients(dataset, fitted, table)
        if self.external:
            dataset = self.external.added_to(dataset, model, shown)
        with self._threads():
            if self.by:
                dataset = with_subgroups(dataset, self.by, runs, shown.metrics, fitted=True)
            if self.options.stability:
                dataset = with_stability(dataset, first, table, self.options.stability)
        return Evaluation(model, chosen, dataset, model.classes_)

    def _group_name(self) -> str:
        applied = {one.kind: one for one in self.findings if one.applied}
        name = "row" if "copies" in applied else "group"
        if "identifier" in applied:
            name = applied["identifier"].columns[0]
        return self.table.encoder.reading.groups or name

    def _notes(self, choice: int, chosen: Mapping[str, Any]) -> list[str]:
        grid = self.setup.grid
        notes = list(about_edges(grid, choice, chosen))
        is_default = "learner" not in self.given.keys and "learner" not in grid.tuned
        if is_default and self.options.checks and not self.comparison:
            notes += about_flexibility(self.table, grid, choice)
        return notes

    def _with_absolute_error(self, run: Run) -> Setup:
        """The setup, with that metric too if the default one has no upper limit."""
        is_default = "metric" not in self.given.keys and "absolute" in run.outcome.estimates
        if is_default and not self.comparison and np.isinf(estimates_of(run, ["squared"])[0, 2]):
            return replace(self.setup, metrics={**self.setup.metrics, "absolute": Absolute()})
        return self.setup
