"""The performance of a model that already exists, from what it predicts for a cohort."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from simstudy.assessment.batch import Run
from simstudy.assessment.setup import Setup
from simstudy.config.cells import parts
from simstudy.core.arrays import Dataset
from simstudy.core.cores import Cores
from simstudy.core.describe import describe
from simstudy.core.errors import InputError
from simstudy.core.settings import Part, option
from simstudy.engine.cell import repeatable
from simstudy.evaluation.cohort import Cohort, CohortSource, class_places
from simstudy.evaluation.compared_models import given_sources
from simstudy.evaluation.comparing import with_differences
from simstudy.evaluation.dataset import as_dataset
from simstudy.evaluation.defaults import usual_metrics
from simstudy.evaluation.destination import DESTINATION_KEYS, Destination
from simstudy.evaluation.estimator_inputs import labels_of
from simstudy.evaluation.given_outputs import SCALES, ModelOutputs, outputs_of
from simstudy.evaluation.methods_section import procedures
from simstudy.evaluation.model import Model
from simstudy.evaluation.recalibration import with_net_benefit, with_recalibration
from simstudy.evaluation.recipes import part_from, read_table, run_protocols, sample_of, settled
from simstudy.evaluation.result import Evaluation, write_result
from simstudy.evaluation.subgroups import is_too_small, with_subgroups
from simstudy.learners.grid import Grid
from simstudy.metrics import AUC, Metric
from simstudy.protocols.given import AsGiven, Outputs, StoredOutputs
from simstudy.tables import Table
from simstudy.tables.column import Column, written
from simstudy.tables.events import may_name_follow_up, refuse_unnamed_event
from simstudy.tables.table import digest_of

_Given = Mapping[str, ModelOutputs]  # by name: the model to validate, and then its rivals
_OF_FITTING = ("learner", "step", "tune", "tune_metric", "tune_rule", "protocol", "fit_params")


@dataclass(frozen=True)
class _Scale(Part):
    scale: str = option(*SCALES)


def _metrics(keys: Mapping[str, Any], table: Table, given: _Given) -> dict[str, Metric]:
    """The usual ones that every model's outputs allow, unless the keys name others."""
    usual = usual_metrics(table.kind, calibration=True)
    outputs = [one.outputs for one in given.values()]
    possible = {k: m for k, m in usual.items() if all(m.needs in one for one in outputs)}
    metrics = parts("metric", settled({"metric": possible or usual}, keys)["metric"])
    if not metrics:
        raise InputError("metric names none. Name one, or leave it out.")
    for label, metric in metrics.items():
        metrics[label] = metric = metric.for_target(table.kind)
        metric.check(sample_of(table).problem)
        for name, one in given.items():
            if metric.needs not in one.outputs:
                remedy = one.doubt or "Change the metric, or say with scale= what the column holds."
                raise InputError(
                    f"The metric {label} needs a {metric.needs}, which {name} ({one.reading}) does "
                    f"not give. {remedy}"
                )
    return metrics


def _refuse_censored_target(cohort: Cohort, predictions: Sequence[Column]) -> None:
    """Stop, as `evaluate` does, if another column is the other half of a time to an event."""
    table, source = cohort.table, cohort.source
    if table.kind.horizon or source.reading.task or source.reading.features:
        return
    target = source.sheet.find(table.target, "target")
    aside = {target.name, *(column.name for column in predictions)}
    aside |= {column.name for column in source.sheet.find_all(source.reading.ignore, "ignore")}
    # As rtime goes with recur, and dtime with death.
    for other in sorted(source.sheet.columns, key=lambda c: c.name[:1] != target.name[:1]):
        if other.name not in aside and may_name_follow_up(other.name):
            sheet = replace(source.sheet, columns=(target, other))
            try:
                pair = read_table(sheet, None, {"target": target.name})
            except InputError:  # a column that nothing uses need not be readable
                continue
            refuse_unnamed_event(pair)


def _doubts(table: Table, given: _Given) -> Iterator[str]:
    weight = np.ones(len(table.y)) if table.weights is None else table.weights
    for name, one in given.items():
        yield from filter(None, [one.doubt])
        if "score" not in one.outputs:
            continue
        if np.ptp(one.outputs["score"]) == 0:
            units = " Check that the times and horizon= are in the units that it was fitted in."
            yield f"{name} predicts the same for every row.{units * bool(table.kind.horizon)}"
            continue
        area = AUC().for_target(table.kind).value(table.y, one.outputs["score"], weight)
        if area < 0.5:
            remedy = "If it is higher for a later event, as survival is, reverse it."
            if table.labels:
                other = written(table.labels[0])
                remedy = f"If it is about the other class, give positive={other}."
            yield f"{name} ranks the rows the wrong way round (AUC {area:.2f}). {remedy}"
    if is_too_small(sample_of(table)):
        yield "The table has so few rows, events or groups that the intervals are only rough."


class Validation:
    """A checked request. It takes `metric`, the keys that read the table, and `KEYS`."""

    KEYS = (
        *("predictions", "model", "scale", "versus", "test", "confidence", "weights", "by"),
        *(*DESTINATION_KEYS, "n_jobs"),
    )

    def __init__(self, cohort: Cohort, given: _Given, keys: Mapping[str, Any], model: Any) -> None:
        self.cohort, self.given, self.model = cohort, given, model
        table, own = cohort.table, {k: keys[k] for k in ("test", "confidence") if k in keys}
        grouped, weighted = table.groups is not None, table.weights is not None
        self.protocol = protocol = AsGiven(grouped=grouped, weighted=weighted, **own)
        self.metrics = _metrics(keys, table, given)
        if not any(protocol.procedure.test(m, weighted=weighted) for m in self.metrics.values()):
            raise InputError(f"test={protocol.test} suits none of the metrics. Leave it out.")
        self.destination, self.cores = part_from(Destination, keys), part_from(Cores, keys)

    @classmethod
    def of(cls, data: Any, y: Any, keys: Mapping[str, Any]) -> Self:
        for key in keys:
            if key.partition(".")[0] in (*_OF_FITTING, "time", "date_format", "coordinates"):
                raise InputError(f"validate fits nothing, so it takes no {key}. Use evaluate.")
        if isinstance(model := keys.get("model"), Model):
            keys = _with_model_keys(model, keys)
        source, scale = CohortSource.of(data, y, keys), part_from(_Scale, keys).scale
        sources = given_sources(keys, source)
        columns = [c for own in sources.values() if isinstance(own, list) for c in own]
        if any(c in source.sheet.matches(source.reading.target or "") for c in columns):
            raise InputError("The target cannot be its own prediction. Name another column.")
        cohort = Cohort.of(source, keys, columns, _classes(model, keys))
        _refuse_censored_target(cohort, columns)
        return cls(cohort, outputs_of(sources, cohort, scale), keys, model)

    def _runs(self, outputs: Outputs) -> dict[str, Run]:
        """The predictions stand in for the features, whose long tails an interval looks for."""
        x = next(iter(outputs.values())).reshape(len(self.cohort.table.y), -1)
        table, grid = replace(self.cohort.table, x=x), Grid.of(StoredOutputs(outputs), {}, {})
        protocols, first = {self.protocol.label: self.protocol}, next(iter(self.metrics.values()))
        setup = Setup(grid, protocols, self.metrics, first, sample_of(table).problem, versus=grid)
        return run_protocols(setup, table)

    def _config(self) -> dict[str, Any]:
        table = self.cohort.table
        outputs = (values for one in self.given.values() for values in one.outputs.values())
        digest = digest_of(np.column_stack(list(outputs)), table.y, table.groups, w=table.weights)
        data = {"digest": digest, "target": table.target, "labels": table.labels}
        config = {"protocol": {self.protocol.label: self.protocol}, "metric": self.metrics}
        return describe(config | {"data": data, "by": self.cohort.by and self.cohort.by.name})

    def dataset(self) -> Dataset:
        table, group = self.cohort.table, self.cohort.table.encoder.reading.groups
        with repeatable(), self.cores.in_use():
            models = {name: self._runs(one.outputs) for name, one in self.given.items()}
            runs, *rivals = models.values()
            run = runs[self.protocol.label]
            dataset = as_dataset(table, run.batch.setup, runs, _doubts(table, self.given))
            dataset = dataset.assign_attrs(
                config=json.dumps(self._config()),
                given=json.dumps({name: one.reading for name, one in self.given.items()}),
                population=f"for a new {group}" if group else "on rows like these",
                procedures=procedures(run.batch.setup, paired=bool(rivals)),
            )
            if rivals:
                dataset = with_differences(dataset, models)
            assert run.outcome.tested
            dataset = with_recalibration(dataset, run.outcome.tested, run.procedure)
            dataset = with_net_benefit(dataset, run.outcome.tested, run.procedure)
            if self.cohort.by:
                dataset = with_subgroups(dataset, self.cohort.by, runs, self.metrics, fitted=False)
        of_fits = ("apparent", "optimism", "n_fits", "split", "held_out_score")
        return dataset.drop_vars([k for k in dataset if str(k).removeprefix("model_") in of_fits])

    def run(self) -> Evaluation:
        table, inputs, destination = self.cohort.table, [self.cohort.source.data], self.destination
        figures = [*table.kind.figures, *["subgroups"] * bool(self.cohort.by)]
        config, tables = self._config(), ["predictions.csv"]
        with destination.claimed("evaluation", config, inputs, figures, tables) as attributes:
            dataset = self.dataset().assign_attrs(attributes)
            result = Evaluation(self.model, {}, dataset, labels_of(table))
            write_result(result, table, destination)
        return result


def _with_model_keys(model: Model, keys: Mapping[str, Any]) -> dict[str, Any]:
    """The target is read as that of the model's own table was."""
    horizon, reading = model.kind.horizon, model.encoder.reading
    if not horizon:
        return {"task": model.kind.name, **keys}
    if keys.get("horizon", horizon) != horizon:
        raise InputError(f"The model predicts the risk by {horizon:g}. Leave out horizon=.")
    return {"horizon": horizon, "positive": reading.positive, **keys}


def _classes(model: Any, keys: Mapping[str, Any]) -> Sequence[Any]:
    """A classifier's, in its own order unless positive= says otherwise."""
    classes = np.asarray(getattr(model, "classes_", ())).tolist()
    swapped = "positive" in keys and class_places([keys["positive"]], classes) == [0]
    return classes[::-1] if swapped else classes
