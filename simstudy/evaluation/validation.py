"""The performance of a model that already exists, from what it predicts for a cohort."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from simstudy.assessment.batch import Batch, Run
from simstudy.assessment.setup import Setup
from simstudy.config.cells import parts
from simstudy.core.cores import Cores
from simstudy.core.describe import describe
from simstudy.core.errors import InputError
from simstudy.core.settings import Part, option
from simstudy.core.stream import Stream
from simstudy.engine.cell import repeatable
from simstudy.evaluation.cohort import Cohort, CohortSource, class_places
from simstudy.evaluation.comparing import with_differences
from simstudy.evaluation.dataset import as_dataset, held_out_rows
from simstudy.evaluation.defaults import usual_metrics
from simstudy.evaluation.destination import Destination, stamp
from simstudy.evaluation.estimator_inputs import labels_of
from simstudy.evaluation.given_outputs import (
    SCALES,
    ModelOutputs,
    columns_of,
    from_columns,
    from_model,
    is_model,
    lists_columns,
)
from simstudy.evaluation.method import procedures
from simstudy.evaluation.model import Model
from simstudy.evaluation.recalibration import with_net_benefit, with_recalibration
from simstudy.evaluation.recipes import part_from, read_table, sample_of, settled
from simstudy.evaluation.result import Evaluation, write_result
from simstudy.evaluation.subgroups import is_too_small, with_subgroups
from simstudy.learners.grid import Grid
from simstudy.metrics import AUC, Metric
from simstudy.protocols.given import AsGiven, StoredOutputs
from simstudy.tables import Table
from simstudy.tables.column import Column, written
from simstudy.tables.events import may_name_follow_up, refuse_unnamed_event
from simstudy.tables.table import digest_of

if TYPE_CHECKING:
    import xarray as xr

KEYS = (
    *("predictions", "model", "scale", "versus", "test", "confidence", "weights", "by"),
    *("seed", "out", "overwrite", "report", "n_jobs"),
)
"""Beside `metric` and the keys that read the table."""
_OF_FITTING = ("learner", "step", "tune", "tune_metric", "tune_rule", "protocol", "fit_params")


@dataclass(frozen=True)
class _Scale(Part):
    scale: str = option(*SCALES)


def _metrics(
    keys: Mapping[str, Any], table: Table, said: Mapping[str, ModelOutputs]
) -> dict[str, Metric]:
    """The usual ones that every model's outputs allow, unless the keys name others."""
    usual = usual_metrics(table.kind, calibration=True)
    given = {k: m for k, m in usual.items() if all(m.needs in one.outputs for one in said.values())}
    metrics = parts("metric", settled({"metric": given or usual}, keys)["metric"])
    if not metrics:
        raise InputError("metric names none. Name one, or leave it out.")
    for label, metric in metrics.items():
        metrics[label] = metric = metric.for_target(table.kind)
        metric.check(sample_of(table).problem)
        for name, one in said.items():
            if metric.needs not in one.outputs:
                remedy = one.doubt or "Change the metric, or say with scale= what the column holds."
                raise InputError(
                    f"The metric {label} needs a {metric.needs}, which {name} ({one.reading}) does "
                    f"not give. {remedy}"
                )
    return metrics


def _sources(keys: Mapping[str, Any], source: CohortSource) -> dict[str, Any]:
    """By name, the model or the columns of each contender. The first is the one to validate."""
    if ("predictions" in keys) == ("model" in keys):
        raise InputError("Give either predictions=COLUMN or, in Python, model=FITTED.")
    if "model" in keys and not is_model(keys["model"]):
        raise InputError(
            "model= takes a fitted model or a function, in Python. Put its predictions in a "
            "column, and name that with predictions=."
        )
    first, versus = keys.get("predictions", keys.get("model")), keys.get("versus", [])
    if isinstance(versus, Mapping):
        rivals: list[tuple[Any, Any]] = list(versus.items())
    else:
        numbers = (
            isinstance(versus, list | tuple)
            and np.size(versus[:1])
            and not (isinstance(versus[0], str) or is_model(versus[0]) or np.ndim(versus[0]))
        )
        by_class = lists_columns(first, source) and first[1:] and lists_columns(versus, source)
        several = isinstance(versus, list | tuple) and not (numbers or (by_class and versus))
        rivals = [(None, one) for one in (versus if several else [versus])]
    if "test" in keys and not rivals:
        raise InputError("test compares two models. Add versus=COLUMN.")
    found: dict[str, Any] = {}
    for number, (name, value) in enumerate([(None, first), *rivals]):
        if is_model(value):
            own = getattr(value, "label", None) or getattr(value, "__name__", type(value).__name__)
        else:
            value = columns_of(value, source, "versus" if number else "predictions")
            own = ", ".join(column.name for column in value[:3]) + ", ..." * (len(value) > 3)
        name = str(own if name is None else name)
        found[f"{name} #{number + 1}" if name in found else name] = value
    return found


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
            try:
                pair = read_table(
                    replace(source.sheet, columns=(target, other)), None, {"target": target.name}
                )
            except InputError:  # a column that nothing uses need not be readable
                continue
            refuse_unnamed_event(pair)


def _doubts(table: Table, said: Mapping[str, ModelOutputs]) -> Iterator[str]:
    weight = np.ones(len(table.y)) if table.weights is None else table.weights
    for name, one in said.items():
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
                remedy = (
                    f"If it is about the other class, give positive={written(table.labels[0])}."
                )
            yield f"{name} ranks the rows the wrong way round (AUC {area:.2f}). {remedy}"
    if is_too_small(sample_of(table)):
        yield "The table has so few rows, events or groups that the intervals are only rough."


@dataclass(frozen=True)
class Validation:
    """A checked request. `said` has the outputs of the model, and then those of its rivals."""

    cohort: Cohort
    said: Mapping[str, ModelOutputs]
    metrics: Mapping[str, Metric]
    protocol: AsGiven
    model: Any
    destination: Destination
    cores: Cores

    @classmethod
    def of(cls, data: Any, y: Any, keys: Mapping[str, Any]) -> Self:
        for key in keys:
            if key.partition(".")[0] in (*_OF_FITTING, "time", "date_format", "coordinates"):
                raise InputError(f"validate fits nothing, so it takes no {key}. Use evaluate.")
        if isinstance(model := keys.get("model"), Model):
            keys = _with_model_keys(model, keys)
        source, scale = CohortSource.of(data, y, keys), part_from(_Scale, keys).scale
        sources = _sources(keys, source)
        columns = [c for own in sources.values() if isinstance(own, list) for c in own]
        if any(c in source.sheet.matches(source.reading.target or "") for c in columns):
            raise InputError("The target cannot be its own prediction. Name another column.")
        cohort = Cohort.of(source, keys, columns, _classes(model, keys))
        _refuse_censored_target(cohort, columns)
        said: dict[str, ModelOutputs] = {}
        for name, own in sources.items():
            read = scale if not (said and _in_unit_range(own)) else "auto"
            if is_model(own):
                said[name] = from_model(own, cohort, read)
            else:
                own = list(map(cohort.own, own))
                said[name] = from_columns(cohort.table.kind, own, cohort, read)
        return cls.scoring(cohort, said, keys, model)

    @classmethod
    def scoring(
        cls, cohort: Cohort, said: Mapping[str, ModelOutputs], keys: Mapping[str, Any], model: Any
    ) -> Self:
        table, own = cohort.table, {k: keys[k] for k in ("test", "confidence") if k in keys}
        protocol = AsGiven(
            grouped=table.groups is not None, weighted=table.weights is not None, **own
        )
        metrics = _metrics(keys, table, said)
        tests = (protocol.procedure.test(m, weighted=protocol.weighted) for m in metrics.values())
        if not any(tests):
            raise InputError(f"test={protocol.test} suits none of the metrics. Leave it out.")
        destination, cores = part_from(Destination, keys), part_from(Cores, keys)
        return cls(cohort, said, metrics, protocol, model, destination, cores)

    def _run(self, said: ModelOutputs) -> dict[str, Run]:
        """The predictions stand in for the features, whose long tails an interval looks for."""
        table, grid = self.cohort.table, Grid.of(StoredOutputs(said.outputs), {}, {})
        x = next(iter(said.outputs.values())).reshape(len(table.y), -1)
        sample, first = sample_of(replace(table, x=x)), next(iter(self.metrics.values()))
        protocols = {self.protocol.label: self.protocol}
        setup = Setup(grid, protocols, self.metrics, first, sample.problem, versus=grid)
        batch = Batch(setup, grid, sample, Stream(0, 0, range(1)), self.metrics)
        return {label: batch.run(label) for label in protocols}

    def _config(self) -> dict[str, Any]:
        table = self.cohort.table
        outputs = (values for one in self.said.values() for values in one.outputs.values())
        digest = digest_of(np.column_stack(list(outputs)), table.y, table.groups, w=table.weights)
        data = {"digest": digest, "target": table.target, "labels": table.labels}
        config = {"protocol": {self.protocol.label: self.protocol}, "metric": self.metrics}
        return describe(config | {"data": data, "by": self.cohort.by and self.cohort.by.name})

    def dataset(self) -> "xr.Dataset":
        table, by, (name, own) = self.cohort.table, self.cohort.by, next(iter(self.said.items()))
        group = table.encoder.reading.groups
        with repeatable(), self.cores.in_use():
            runs = {label: self._run(one) for label, one in self.said.items()}
            first = runs.pop(name)
            setup = first[self.protocol.label].batch.setup
            attributes = {
                "config": json.dumps(self._config()),
                "given": json.dumps({label: one.reading for label, one in self.said.items()}),
                "population": f"for a new {group}" if group else "on rows like these",
                "procedures": procedures(setup, paired=bool(runs)),
                "cautions": json.dumps(list(_doubts(table, self.said))),
            }
            dataset = as_dataset(table, setup, first, attributes)
            if runs:
                dataset = with_differences(dataset, name, first, runs)
            dataset = with_recalibration(dataset, table, own.outputs, self.protocol.procedure)
            dataset = with_net_benefit(dataset, table, own.outputs, self.protocol.procedure)
            if by and (held := held_out_rows(first)):
                table = replace(table, x=held.run.validator.sample.x[0])
                dataset = with_subgroups(dataset, by, table, self.metrics, held, fitted=False)
        of_fits = ("apparent", "optimism", "n_fits", "split", "held_out_score")
        return dataset.drop_vars([k for k in dataset if str(k).removeprefix("model_") in of_fits])

    def run(self, command: str = "", secrets: Mapping[str, str] | None = None) -> Evaluation:
        table, inputs, destination = self.cohort.table, [self.cohort.source.data], self.destination
        attributes = stamp("evaluation", self._config(), command, secrets or {})
        figures = [*table.kind.figures, *["subgroups"] * bool(self.cohort.by)]
        with destination.claimed(attributes, inputs, figures, ["predictions.csv"]):
            dataset = self.dataset().assign_attrs(attributes)
            result = Evaluation(self.model, {}, dataset, labels_of(table))
            if destination.out:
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


def _in_unit_range(own: Any) -> bool:
    """A rival's column of probabilities stays that, whatever scale= says of the others."""
    if is_model(own):
        return True
    return all(c.plain is not None and not (np.abs(c.plain - 0.5) > 0.5).any() for c in own)
