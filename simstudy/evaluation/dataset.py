"""The dataset of an evaluation: its estimates, and its held-out predictions."""

import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from simstudy.assessment.batch import Run
from simstudy.assessment.setup import Setup
from simstudy.config.build import as_part
from simstudy.core.arrays import Floats, Ints
from simstudy.data.splits import Splits
from simstudy.evaluation.interval_notes import interval_notes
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
    import xarray as xr

FIGURES = ("estimate", "lower", "upper")
EXTERNAL = "external_"
"""Begins the name of each variable, dimension and figure of the external validation."""
_ENOUGH_EVENTS = 50  # of the rarer class in a test set, for a calibration slope of its own


def _first_held_out(tested: Predictions) -> tuple[Ints, Ints, Ints]:
    """The rows that a sound model was tested on and not trained on, each with (split, place)."""
    splits = tested.splits
    held = (tested.weight[0, :, 0] > 0) & ~tested.failed[0]
    rows = np.broadcast_to(
        np.arange(splits.n) if splits.test is None else splits.test[0], held.shape
    )
    if splits.train is not None:
        held &= np.take_along_axis(splits.train[0], rows, 1) == 0
    split, place = np.nonzero(held)
    found, first = np.unique(rows[split, place], return_index=True)
    return found, split[first], place[first]


def _training_share(splits: Splits, which: Ints) -> float:
    """The mean share of the rows that these splits train on."""
    if splits.train is None:
        return float(1 - np.count_nonzero(splits.weight[0], axis=-1)[which].mean() / splits.n)
    return float(np.count_nonzero(splits.train[0], axis=-1)[which].mean() / splits.n)


class HeldOutRows(NamedTuple):
    """The places (m,) of rows in a table, each with the first split of a run that held it out."""

    run: Run
    rows: Ints
    split: Ints
    outputs: Outputs


def held_out_rows(runs: Mapping[str, Run]) -> HeldOutRows | None:
    """From the first protocol that holds rows out."""
    for run in runs.values():
        if (tested := run.outcome.tested) is not None:
            rows, split, place = _first_held_out(tested)
            if len(rows):
                outputs = {k: values[0, split, 0, place] for k, values in tested.outputs.items()}
                return HeldOutRows(run, rows, split, outputs)
    return None


def _held_out(table: Table, metrics: Mapping[str, Metric], runs: Mapping[str, Run]) -> "xr.Dataset":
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


def apparent_values(runs: Mapping[str, Run], metrics: Mapping[str, Metric]) -> Floats:
    """(protocol, metric). Protocols that return the same model share its predictions."""
    known: dict[int | str, list[float]] = {}
    values = []
    for label, run in runs.items():
        model = int(run.outcome.choice[0]) if run.outcome.models is None else label
        if model not in known:
            known[model] = _on_training_rows(run, metrics)
        values.append(known[model])
    return np.array(values)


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


def _averages_skewed_folds(run: Run, metric: Metric) -> bool:
    tested = run.outcome.tested
    if tested is None or not metric.skewed_on_folds or len(tested.splits) == 1:
        return False
    resampled = tested.splits.train is not None and tested.splits.train.max() > 1
    if resampled or tested.pools(metric, run.procedure.estimator.aggregate):
        return False
    events = (tested.sample.target.stratum(tested.y) * (tested.weight > 0)).sum(-1).mean()
    return min(events, np.count_nonzero(tested.weight, axis=-1).mean() - events) < _ENOUGH_EVENTS


def _lowered_by_folds(run: Run, metric: Metric) -> bool:
    """A mean of roots is below the root of the mean, and the more so for small test sets."""
    tested, aggregate = run.outcome.tested, run.procedure.estimator.aggregate
    if tested is None or not metric.pools_single_rows or aggregate != "auto" or metric.pooled:
        return False
    return bool(tested.score(metric)[0, 0] < 0.95 * tested.score(metric, "pooled")[0, 0])


def _gaps(label: str, setup: Setup, run: Run) -> list[str]:
    """Why an estimate is missing, rests on some of the splits, or suffers from small ones."""
    if any(note.failed for note in run.validator.log.notes):
        return []
    texts = []
    for name in setup.metrics:
        estimate = run.outcome.estimates[name]
        if np.isnan(estimate.value[0]):
            if not run.validator.log.fits:
                texts.append(f"{name} is undefined on these rows.")
                continue
            why = (
                "it cannot be computed from one row"
                if setup.workloads[label].leaves_one_out
                else "it is undefined on these test sets"
            )
            texts.append(f"{label} gives no {name}: {why}. Use k-fold, with few folds.")
        elif _averages_skewed_folds(run, setup.metrics[name]):
            texts.append(
                f"{name} is a mean over the test sets of {label}, which small ones inflate, so it "
                f"can hide overfitting. Set metric.{name}.pooled=true."
            )
        elif _lowered_by_folds(run, setup.metrics[name]):
            texts.append(
                f"{name} is a mean over the test sets of {label}, which is over 5% below that of "
                f"all their rows together, and so optimistic. Set metric.{name}.pooled=true."
            )
        elif estimate.skipped is not None and estimate.skipped[0]:
            texts.append(
                f"{name} is undefined on {estimate.skipped[0]:.0f} splits of {label}, and is the "
                "mean of the others. Use fewer folds, stratified if there are classes."
            )
    return texts


def as_dataset(
    table: Table,
    setup: Setup,
    runs: Mapping[str, Run],
    attributes: Mapping[str, Any],
) -> "xr.Dataset":
    figures = np.full((3, len(runs), len(setup.metrics)), np.nan)
    cautions, notes = (json.loads(attributes.get(k, "[]")) for k in ("cautions", "notes"))
    fits = [round(float(np.sum(run.fits))) for run in runs.values()]
    for p, (label, run) in enumerate(runs.items()):
        with np.errstate(all="ignore"):
            estimates = run.estimates()
        for m, (name, metric) in enumerate(setup.metrics.items()):
            values = np.concatenate([estimates[name].value, *(estimates[name].interval or ())])
            figures[: len(values), p, m] = values
            if np.isfinite(values[0]):
                notes += interval_notes(run.outcome.tested, metric, estimates[name].interval)
        cautions += _gaps(label, setup, run)
    stated = ~np.isnan(figures[1]).all(1)
    confidence = [protocol.procedure.confidence for protocol in setup.protocols.values()]
    dataset = _held_out(table, setup.metrics, runs)
    apparent = apparent_values(runs, setup.metrics)
    with np.errstate(all="ignore"):
        baselines = _baselines(next(iter(runs.values())), setup.metrics)
    return (
        dataset.assign(
            {k: (("protocol", "metric"), v) for k, v in zip(FIGURES, figures, strict=True)}
        )
        .assign(
            apparent=(("protocol", "metric"), apparent),
            optimism=(("protocol", "metric"), apparent - figures[0]),
            baseline=("metric", baselines),
            n_fits=("protocol", fits),
            confidence=("protocol", np.where(stated, confidence, np.nan)),
            higher_is_better=("metric", [m.higher_is_better for m in setup.metrics.values()]),
        )
        .assign_coords(protocol=list(setup.protocols), metric=list(setup.metrics))
        .assign_coords({"label": list(map(written, table.labels))} if table.labels else {})
        .assign_attrs(attributes, table=table.describe(), target=table.target)
        .assign_attrs({"horizon": table.kind.horizon} if table.kind.horizon else {})
        .assign_attrs(cautions=json.dumps(cautions), notes=json.dumps(list(dict.fromkeys(notes))))
    )


def estimate_and_limits(cell: "xr.Dataset", stem: str = "") -> tuple[float, float, float]:
    """Of one protocol and metric, from the variables whose names have this stem."""
    value, low, high = (float(cell[stem + name]) for name in FIGURES)
    return value, low, high


def confidence_level(dataset: "xr.Dataset") -> float:
    """That of the first protocol, or 95% if it gives no interval."""
    return float(np.nan_to_num(dataset["confidence"][0], nan=0.95))


def row_weights(data: "xr.Dataset") -> Floats:
    return data["weight"].values if "weight" in data else np.ones(data.sizes["row"])


def net_benefit(data: "xr.Dataset", threshold: float, risk: Floats | float) -> float:
    """Of treating a dataset's held-out rows where their `risk` is at least the threshold."""
    y = data["observed"].values
    metric: Metric = NetBenefit(threshold=threshold)
    if "event" in data:
        y, metric = coded_times(y, data["event"]), metric.for_target(Times(data.attrs["horizon"]))
    return float(metric.value(y, risk + np.zeros(len(y)), row_weights(data)))


def with_external(dataset: "xr.Dataset", external: "xr.Dataset") -> "xr.Dataset":
    """With another table's dataset inside it, from which `external_of` takes that again."""
    names = {name: f"{EXTERNAL}{name}" for name in (*external.variables, *external.dims)}
    facts = json.dumps(external.attrs | {"cohort": "external"})
    return dataset.assign(external.rename(names).variables).assign_attrs(external=facts)


def external_of(dataset: "xr.Dataset") -> "xr.Dataset | None":
    if "external" not in dataset.attrs:
        return None
    own = dataset[[name for name in dataset.variables if str(name).startswith(EXTERNAL)]]
    own = own.rename({k: str(k).removeprefix(EXTERNAL) for k in (*own.variables, *own.dims)})
    return own.drop_attrs(deep=False).assign_attrs(json.loads(dataset.attrs["external"]))
