"""The dataset of an evaluation: its estimates, and its held-out predictions."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from simstudy.assessment.batch import Run
from simstudy.assessment.setup import Setup
from simstudy.config.build import as_part
from simstudy.core.arrays import Dataset, Floats, Ints
from simstudy.data.splits import Splits
from simstudy.evaluation.estimate_notes import estimate_cautions, interval_notes
from simstudy.learners.grid import Grid
from simstudy.metrics import Metric, NetBenefit
from simstudy.metrics.base import Output
from simstudy.protocols.given import Outputs
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.validator import Validator
from simstudy.protocols.whole_fit import WholeFit, outputs_needed
from simstudy.tables import Table
from simstudy.tables.column import written
from simstudy.targets.times import Times, coded_times

if TYPE_CHECKING:
    pass


Runs = Mapping[str, Run]
"""One model's, by the label of their protocol."""
FIGURES = ("estimate", "lower", "upper")
DIFFERENCE = ("difference", "difference_lower", "difference_upper")
EXTERNAL = "external_"
"""Begins the name of each variable, dimension and figure of the external validation."""


class HeldOutRows(NamedTuple):
    """The places (m,) of rows in a table, each with the first split of a run that held it out."""

    run: Run
    rows: Ints
    split: Ints
    outputs: Outputs


def held_out_rows(runs: Runs) -> HeldOutRows | None:
    """From the first protocol that tests a sound model on rows that it was not trained on."""
    for run in runs.values():
        if (tested := run.outcome.tested) is None:
            continue
        splits, held = tested.splits, (tested.weight[0, :, 0] > 0) & ~tested.failed[0]
        test = np.arange(splits.n) if splits.test is None else splits.test[0]
        test = np.broadcast_to(test, held.shape)
        if splits.train is not None:
            held &= np.take_along_axis(splits.train[0], test, 1) == 0
        if held.any():
            rows, first = np.unique(test[held], return_index=True)
            split, place = (places[first] for places in np.nonzero(held))
            outputs = {k: values[0, split, 0, place] for k, values in tested.outputs.items()}
            return HeldOutRows(run, rows, split, outputs)
    return None


def _training_share(splits: Splits, which: Ints) -> float:
    """The mean share of the rows that these splits train on."""
    if splits.train is None:
        return float(1 - np.count_nonzero(splits.weight[0], axis=-1)[which].mean() / splits.n)
    return float(np.count_nonzero(splits.train[0], axis=-1)[which].mean() / splits.n)


def _held_out(table: Table, metrics: Mapping[str, Metric], runs: Runs) -> Dataset:
    import xarray as xr

    if (found := held_out_rows(runs)) is None:
        return xr.Dataset()
    run, rows, split, outputs = found
    variables: dict[str, Any] = {"split": ("row", split), "observed": ("row", table.y[rows])}
    predicted, shares = outputs.get("prediction"), outputs.get("probability")
    if table.kind.horizon:
        followed = table.kind.decoded(table.y[rows])
        variables |= {"observed": ("row", followed["time"]), "event": ("row", followed["event"])}
        predicted, shares = shares, None
    if predicted is not None:
        variables["predicted"] = ("row", predicted)
    if table.weights is not None:
        variables["weight"] = ("row", table.weights[rows])
    if table.groups is not None:
        variables["group"] = ("row", np.unique(table.groups[rows], return_inverse=True)[1])
    y = table.y[rows][None]
    weight = np.ones(y.shape) if table.weights is None else table.weights[rows][None]
    with np.errstate(all="ignore"):
        scores = [m.value(y, outputs[m.needs][None], weight)[0] for m in metrics.values()]
    variables["held_out_score"] = ("metric", scores)
    if "score" in outputs:
        variables["score"] = ("row", outputs["score"])
    if shares is not None:
        shares = np.column_stack([1 - shares, shares]) if shares.ndim == 1 else shares
        variables["probability"] = (("row", "label"), shares)
    assert run.outcome.tested
    share = _training_share(run.outcome.tested.splits, split)
    attributes = {"held_out_by": run.label, "held_out_training_share": share}
    return xr.Dataset(variables, {"row": table.rows[rows]}, attributes)


def training_outputs(run: Run, names: Collection[Output]) -> dict[Output, Floats]:
    """(1, 1, 1, n, ...): of the model that a protocol returns, at all rows of the table."""
    if run.outcome.models is None and len(run.batch.grid) == 1:  # all protocols share these
        return run.batch.whole.outputs(names)
    return run.model.predict_all(run.validator.sample.x, None, names)


def _on_training_rows(run: Run, metrics: Mapping[str, Metric]) -> list[float]:
    """Each metric of the model that a protocol returns, on the rows that it was fitted to."""
    sample, tested = run.validator.sample, run.outcome.tested
    splits = Splits.whole(sample)
    if not run.procedure.refit and tested is not None:
        splits = replace(splits, weight=(tested.splits.counts > 0).astype(float))
    with np.errstate(all="ignore"):
        outputs = training_outputs(run, outputs_needed(metrics.values()))
        sound = run.outcome.choice[0] >= 0 and all(np.isfinite(o).all() for o in outputs.values())
        fitted = Predictions.of(sample, splits, outputs, np.full((1, 1, 1), not sound))
        return [fitted.by_split(metric).item() for metric in metrics.values()]


def estimates_of(run: Run, metrics: Collection[str]) -> Floats:
    """(metric, 3): the estimates and their limits, which are NaN without an interval."""
    with np.errstate(all="ignore"):
        found, unknown = run.estimates(), np.full((2, 1), np.nan)
    return np.array([np.hstack([found[k].value, *(found[k].interval or unknown)]) for k in metrics])


def performance(runs: Runs, metrics: Mapping[str, Metric]) -> dict[str, Floats]:
    """(protocol, metric): `FIGURES`, the apparent value, and its optimism.

    Protocols that return the same model share its predictions.
    """
    known: dict[int | str, list[float]] = {}
    apparent = []
    for label, run in runs.items():
        model = int(run.outcome.choice[0]) if run.outcome.models is None else label
        if model not in known:
            known[model] = _on_training_rows(run, metrics)
        apparent.append(known[model])
    figures = np.stack([estimates_of(run, metrics).T for run in runs.values()], 1)
    found = dict(zip(FIGURES, figures, strict=True))
    return found | {"apparent": np.array(apparent), "optimism": apparent - figures[0]}


def _baselines(run: Run, metrics: Mapping[str, Metric]) -> list[float]:
    """Each metric of a model without features: the training mean, or the classes' shares.

    It meets the protocol's own splits. A metric that constant predictions leave undefined, or that
    ranks them, is taken of predictions that are unrelated to the target.
    """
    sample, tested = run.validator.sample, run.outcome.tested
    bare = replace(sample, x=np.zeros((1, sample.n, 1)))
    trains = tested and (tested.splits.train is None or tested.splits.train.any())
    splits = tested.splits if tested and trains else Splits.whole(bare)
    whole = WholeFit(
        bare, Grid.of(as_part("learner", sample.target.baseline), {}, {}), tuple(metrics.values())
    )
    constant = Validator(whole, slice(0, 1), metrics, next(iter(metrics.values()))).test(splits)
    found = []
    for metric in metrics.values():
        value = constant.score(metric, run.procedure.estimator.aggregate).item()
        if sample.target.strata and (metric.ranks or metric.skewed_on_folds or np.isnan(value)):
            output = training_outputs(run, [metric.needs])[metric.needs]
            value = metric.no_information(sample.y[:, None, None], output, sample.target).item()
        found.append(0.0 if abs(value) < 1e-9 and not metric.per_row else value)
    return found


def as_dataset(
    table: Table, setup: Setup, runs: Runs, cautions: Iterable[str], notes: Iterable[str] = ()
) -> Dataset:
    """Its own cautions and notes, about the estimates and their intervals, follow those given."""
    metrics, found = setup.metrics, performance(runs, setup.metrics)
    cautions, notes = list(cautions), list(notes)
    for p, run in enumerate(runs.values()):
        for m, (name, metric) in enumerate(metrics.items()):
            cautions += estimate_cautions(run, name, metric)
            if np.isfinite(found["estimate"][p, m]):
                notes += interval_notes(run, metric, [found["lower"][p, m], found["upper"][p, m]])
    confidence = [own.confidence for own in setup.procedures.values()]
    variables = {name: (("protocol", "metric"), values) for name, values in found.items()}
    dataset = _held_out(table, metrics, runs).assign(variables)
    with np.errstate(all="ignore"):
        baselines = _baselines(next(iter(runs.values())), metrics)
    return (
        dataset.assign(
            baseline=("metric", baselines),
            n_fits=("protocol", [round(float(np.sum(run.fits))) for run in runs.values()]),
            confidence=("protocol", np.where(np.isnan(found["lower"]).all(1), np.nan, confidence)),
            higher_is_better=("metric", [metric.higher_is_better for metric in metrics.values()]),
        )
        .assign_coords(protocol=list(runs), metric=list(metrics))
        .assign_coords({"label": list(map(written, table.labels))} if table.labels else {})
        .assign_attrs(table=table.describe(), target=table.target)
        .assign_attrs({"horizon": table.kind.horizon} if table.kind.horizon else {})
        .assign_attrs(cautions=json.dumps(cautions), notes=json.dumps(list(dict.fromkeys(notes))))
    )


def with_cautions(dataset: Dataset, texts: Iterable[str]) -> Dataset:
    """With these after its own."""
    cautions = [*json.loads(dataset.attrs["cautions"]), *texts]
    return dataset.assign_attrs(cautions=json.dumps(cautions))


def estimate_and_limits(cell: Dataset, stem: str = "") -> tuple[float, float, float]:
    """Of one protocol and metric, from the variables whose names have this stem."""
    value, low, high = (float(cell[stem + name]) for name in FIGURES)
    return value, low, high


def confidence_level(dataset: Dataset) -> float:
    """That of the first protocol, or 95% if it gives no interval."""
    return float(np.nan_to_num(dataset["confidence"][0], nan=0.95))


def row_weights(data: Dataset) -> Floats:
    return data["weight"].values if "weight" in data else np.ones(data.sizes["row"])


def net_benefit(data: Dataset, threshold: float, risk: Floats | float) -> float:
    """Of treating a dataset's held-out rows where their `risk` is at least the threshold."""
    y = data["observed"].values
    metric: Metric = NetBenefit(threshold=threshold)
    if "event" in data:
        y, metric = coded_times(y, data["event"]), metric.for_target(Times(data.attrs["horizon"]))
    return float(metric.value(y, risk + np.zeros(len(y)), row_weights(data)))


def learner_alone(dataset: Dataset) -> Dataset:
    """With the learner's own estimates and intervals, where a comparison has differences."""
    names = (k for k in (*FIGURES, "apparent", "optimism") if f"model_{k}" in dataset)
    return dataset.assign({k: dataset[f"model_{k}"].isel(model=0, drop=True) for k in names})


def with_external(dataset: Dataset, external: Dataset) -> Dataset:
    """With another table's dataset inside it, from which `external_of` takes that again."""
    names = {name: f"{EXTERNAL}{name}" for name in (*external.variables, *external.dims)}
    facts = json.dumps(external.attrs | {"cohort": "external"})
    return dataset.assign(external.rename(names).variables).assign_attrs(external=facts)


def external_of(dataset: Dataset) -> "Dataset | None":
    if "external" not in dataset.attrs:
        return None
    own = dataset[[name for name in dataset.variables if str(name).startswith(EXTERNAL)]]
    own = own.rename({k: str(k).removeprefix(EXTERNAL) for k in (*own.variables, *own.dims)})
    return own.drop_attrs(deep=False).assign_attrs(json.loads(dataset.attrs["external"]))
