"""`external=`: the final model on another table, and how the two tables differ."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from simstudy.assessment.setup import Setup
from simstudy.core.arrays import Dataset, Floats
from simstudy.core.errors import InputError
from simstudy.evaluation.cautions import about_new_rows
from simstudy.evaluation.cohort import Cohort, CohortSource
from simstudy.evaluation.dataset import with_cautions, with_external
from simstudy.evaluation.defaults import usual_metrics
from simstudy.evaluation.given_outputs import from_model
from simstudy.evaluation.model import Model
from simstudy.evaluation.recipes import READING_KEYS
from simstudy.evaluation.validation import Validation
from simstudy.learners import Estimator
from simstudy.plotting.wording import listed
from simstudy.tables import Table
from simstudy.tables.column import written
from simstudy.tables.in_memory import as_pandas, is_file, is_frame
from simstudy.tables.reading import FILE_OPTIONS
from simstudy.tables.table import digest_of
from simstudy.tables.words import suggested
from simstudy.targets.risk_sets import RiskSets

_OF_ONE_TABLE = (
    *("features", "ignore", "categorical", "numeric", "sheet", "header"),
    *("groups", "time", "date_format", "coordinates"),
)
"""The reading keys that the external table does not inherit."""


def _described(table: Table, x: Floats) -> dict[str, tuple[float, float, float]]:
    """The mean, standard deviation and missing share of the target and of each column of x.

    A level's mean is its share, and it has no standard deviation.
    """
    kind, features = table.kind, table.encoder.features
    columns = {table.target: (table.y, False)}
    if kind.horizon:  # the share with an event would only show which was followed for longer
        risk = np.full(len(table.y), RiskSets(table.y, np.ones(len(table.y))).risk(kind.horizon))
        columns = {f"Kaplan-Meier risk by {kind.horizon:g}": (risk, True)}
        columns[table.target] = np.abs(table.y), False
    elif kind.strata:
        names = [f"{table.target}={written(label)}" for label in table.labels]
        strata = range(kind.strata == 2, kind.strata)
        columns = {names[k]: ((kind.stratum(table.y) == k) * 1.0, True) for k in strata}
    named = ((name, bool(feature.levels)) for feature in features for name in feature.names)
    columns |= {name: (own, is_level) for (name, is_level), own in zip(named, x.T, strict=False)}
    found = {}
    for name, (values, is_level) in columns.items():
        known = values[~np.isnan(values)]
        mean, spread = (known.mean(), known.std(ddof=1)) if len(known) > 1 else (np.nan, np.nan)
        found[name] = mean, np.nan if is_level else spread, 1 - len(known) / len(values)
    return found


def _check_features(table: Table, rows: Any, setup: Setup) -> Floats:
    """The encoded rows. Refuses those that the model would misread, or could not predict."""
    encoder = table.encoder
    x, frame = encoder.encode(rows), encoder.clean(rows)
    imputes = all(
        isinstance(one.final, Estimator) or any(step.imputes for step in one.preparation.values())
        for one in setup.grid.candidates
    )
    for feature in encoder.features:
        name, cells = feature.name, frame[feature.name]
        if cells.isna().all():
            raise InputError(f"Column {name!r} is empty. Give {suggested('ignore', name)}.")
        if feature.levels is None and cells.isna().any() and not imputes:
            raise InputError(
                f"Column {name!r} lacks a value in {cells.isna().sum():,} of the rows, and the "
                "model learns from complete ones. Fill them in, or add step=impute."
            )
        if feature.levels and (unseen := ~cells.dropna().isin(feature.levels)).mean() > 0.5:
            raise InputError(
                f"Column {name!r} has the levels {listed(cells.dropna()[unseen].unique(), 4)}, "
                f"where the model learns {listed(filter(None, feature.levels), 4)}. Spell them "
                f"alike, or give {suggested('ignore', name)}."
            )
    return x


def _shared_rows(table: Table, x: Floats, y: Floats) -> Iterator[str]:
    known = {row.tobytes() for row in np.column_stack([table.x, table.y])}
    copies = np.mean([row.tobytes() in known for row in np.column_stack([x, y])])
    if copies > 0.1 + 3 * (1 - len(known) / len(table.y)):
        yield (
            f"{copies:.0%} of its rows are also in the table that the model is fitted to, which is "
            "optimistic. Remove them from one of the two."
        )


@contextmanager
def _naming_the_table() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the external table: {error}") from error


def _cohort(keys: Mapping[str, Any], table: Table) -> tuple[Cohort, list[str]]:
    """The external table, read as the model's own was, and cautions about the columns it lacks."""
    given = keys["external"]
    data, y = given if isinstance(given, tuple) and len(given) == 2 else (given, None)
    if y is None and not (is_file(data) or is_frame(data)):
        raise InputError("Give a file or a DataFrame with the target's column, or a pair (X, y).")
    left_out = [*_OF_ONE_TABLE, *FILE_OPTIONS * (not is_file(data))]
    left_out += ["positive"] * bool(table.labels)
    own = {key: keys[key] for key in READING_KEYS if key in keys and key not in left_out}
    own |= {"target": table.target, "task": table.kind.name}
    if not isinstance(own.get("event", ""), str):  # the values of the model's own table
        del own["event"]
    source, cautions = CohortSource.of(data, y, own), []
    for key in ("groups", "weights", "by"):
        if isinstance(name := keys.get(key), str) and source.sheet.matches(name):
            if key == "weights" or len(source.sheet.find(name, key).distinct) > 1:
                own[key] = name
        elif key in keys:
            cautions.append(f"It has no column for {key}=, and is scored without that.")
    return Cohort.of(source, own, classes=table.labels), cautions


@_naming_the_table()
def shared_horizon(keys: Mapping[str, Any], table: Table) -> float:
    """The earlier of the horizons that the follow-up of each table would choose."""
    return min(table.kind.horizon, _cohort(keys, table)[0].table.kind.horizon)


class External:
    """A cohort that has been checked against the model's table. `x` has its encoded features."""

    @_naming_the_table()
    def __init__(self, keys: Mapping[str, Any], table: Table, setup: Setup) -> None:
        self.cohort, self.cautions = _cohort(keys, table)
        self.keys, self.development, own = keys, table, self.cohort.table
        self.x = np.empty((len(own.y), 0))
        inputs = (getattr(one.final, "inputs", None) for one in setup.grid.candidates)
        if not any(getattr(one, "unread", False) for one in inputs):  # it has columns to compare
            rows = as_pandas(self.cohort.rows)
            self.x = _check_features(table, rows, setup)
            self.cautions += [*about_new_rows(table, rows), *_shared_rows(table, self.x, own.y)]
        self.digest = digest_of(self.x, own.y, own.groups, weights=own.weights)

    def added_to(self, dataset: Dataset, model: Model, setup: Setup) -> Dataset:
        """With what `validate` gives for the model, which was fitted to the development table."""
        table, said = self.development, from_model(model, self.cohort)
        usual = {} if "metric" in self.keys else usual_metrics(table.kind, calibration=True)
        metrics = {**setup.metrics, **{k: m for k, m in usual.items() if m.needs in said.outputs}}
        keys = {"metric": metrics, "confidence": next(iter(setup.procedures.values())).confidence}
        keys |= {"n_jobs": self.keys.get("n_jobs")}
        found = Validation(self.cohort, {model.label: said}, keys, model).dataset()
        other = replace(table, y=self.cohort.table.y)
        both = [_described(table, table.x[:, : self.x.shape[1]]), _described(other, self.x)]
        figures = np.array([list(one.values()) for one in both])
        names, dims = ("cohort_mean", "cohort_sd", "cohort_missing"), ("cohort", "column")
        dataset = dataset.assign({k: (dims, figures[..., i]) for i, k in enumerate(names)})
        dataset = dataset.assign_coords(cohort=["development", "external"], column=list(both[0]))
        dataset = dataset.assign(cohort_rows=("cohort", [len(table.y), len(other.y)]))
        texts = (*self.cautions, *json.loads(found.attrs["cautions"]))
        dataset = with_cautions(dataset, (f"In the external table: {text}" for text in texts))
        return with_external(dataset, found)
