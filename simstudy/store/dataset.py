"""The result dataset: from records to xarray and back, as docs/reference/results.md says."""

import itertools
import json
import math
from dataclasses import asdict, dataclass
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np

from simstudy.analysis.estimand import applicable
from simstudy.analysis.measures import EXTRA, MEASURES, VARIABLES, extra_column, extra_measures
from simstudy.analysis.replicates import Status
from simstudy.analysis.results import summarise
from simstudy.analysis.slabs import SeriesReader, is_large
from simstudy.core.arrays import Array, Dataset
from simstudy.core.errors import InputError
from simstudy.store.records import (
    BLANKS,
    Checkpoint,
    Columns,
    DiskRecords,
    Records,
    blank,
    without_blanks,
)

FORMAT_VERSION = 1
_ALWAYS = ("status", "estimate", "truth", "truth_se")
_RESERVED = (
    *(*_ALWAYS, *MEASURES, *BLANKS),
    *("replicate", "metric", "key", "direction", "lower", "upper", "bounded", "se"),
    *("p_value", "estimate_versus", "truth_versus", "nominal_level", "test_name"),
)
"""Names that neither a factor nor a further number of a user's may have."""

_OTHER_VARIABLES = (
    *("cell_status", "cell_error", "block_size", "conditionable", "higher_is_better"),
    *("bias_estimator", "median_direction", "truth_tested", "regret", *VARIABLES),
)


@dataclass(frozen=True)
class Slot:
    """A series, and its place `index` along the layout's levels."""

    index: tuple[int, ...]
    key: str
    replicates: int
    conditionable: bool
    nominal_level: float | None = None  # of the test, if there may be one
    test_name: str = ""
    best: float | None = None  # the best truth that any model can have, if that is known


@dataclass(frozen=True)
class CellFacts:
    index: tuple[int, ...]
    block_size: int
    bayes_risk: float
    candidates: list[dict[str, Any]]
    error: str = ""


@dataclass(frozen=True)
class Layout:
    """All that a dataset holds besides the replicates, as plain data."""

    levels: dict[str, list[Any]]  # the factors, then protocol and metric, or method
    slots: list[Slot]
    cells: list[CellFacts]
    metrics: dict[str, list[bool]]  # higher_is_better and bounded, along `metric`
    attributes: dict[str, Any]

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> Self:
        slots = [Slot(**slot | {"index": tuple(slot["index"])}) for slot in plain["slots"]]
        cells = [CellFacts(**cell | {"index": tuple(cell["index"])}) for cell in plain["cells"]]
        return cls(plain["levels"], slots, cells, plain["metrics"], plain["attributes"])


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=repr)


def check_factor_name(name: str) -> None:
    taken = name in (*_RESERVED, *_OTHER_VARIABLES) or name.endswith(("_mcse", "_pareto_k"))
    if taken or "/" in name or not name.strip():
        raise InputError(f"A factor cannot be called {name!r} in the dataset. Rename it.")


def column_of_extra(name: str, protocol: str) -> str:
    """Where a further number of a user's protocol is stored."""
    if name in (*_RESERVED, *VARIABLES, "truth_tested") or not extra_column(f"mean_{name}"):
        raise InputError(f"{protocol} returned a number called {name!r}, as ours is. Rename it.")
    return EXTRA + name


def _check_extras(columns: list[str], factors: list[str]) -> None:
    """Their names are known only once a protocol has run."""
    means = extra_measures(columns)
    taken = {*columns, *(mean + end for mean in means for end in ("", "_pareto_k"))}
    for name in taken.intersection(factors):
        raise InputError(f"The factor {name!r} is named as a returned number is. Rename one.")


def coordinate(levels: list[Any]) -> list[Any]:
    """Levels as NetCDF can hold them: all numbers, all booleans, or else all text."""
    uniform = all(map(is_number, levels)) or all(isinstance(level, bool) for level in levels)
    return levels if uniform else [as_text(level) for level in levels]


class _Replicates:
    """The variables along `replicate`, any part of which is put together from the records."""

    def __init__(self, layout: Layout, records: Records) -> None:
        self.records = records
        self.slots = {slot.index: slot for slot in layout.slots}
        size = max(1, *map(self.length, layout.slots))
        self.shape = (*map(len, layout.levels.values()), size)
        self.numeric = sorted(set(_ALWAYS).union(*(records.names(s.key) for s in layout.slots)))
        # The chosen settings that are not numbers: for each cell, its candidates' labels.
        self.labels: dict[str, dict[tuple[int, ...], Array]] = {}
        for cell in layout.cells if "candidate" in self.numeric else []:
            for key in {key: None for candidate in cell.candidates for key in candidate}:
                values = [candidate.get(key, "") for candidate in cell.candidates]
                if not all(is_number(value) or value == "" for value in values):
                    name = f"chosen_{key}"
                    name += "_label" if name in self.numeric else ""
                    texts = np.array([*map(as_text, values), ""], object)
                    self.labels.setdefault(name, {})[cell.index] = texts

    def length(self, slot: Slot) -> int:
        return min(self.records.length(slot.key), slot.replicates)

    def columns(self, slot: Slot) -> Columns:
        columns = self.records.first(slot.key, self.length(slot))
        for name, cells in self.labels.items():
            if "candidate" in columns and slot.index[:-2] in cells:
                columns[name] = cells[slot.index[:-2]][columns["candidate"]]
        return columns

    def blank(self, name: str, *shape: int) -> Array:
        return np.full(shape, "", object) if name in self.labels else blank(name, *shape)

    def whole(self) -> Columns:
        arrays = {name: self.blank(name, *self.shape) for name in (*self.numeric, *self.labels)}
        for slot in self.slots.values():
            for name, values in self.columns(slot).items():
                arrays[name][slot.index][: len(values)] = values
        return arrays

    def part(self, name: str, index: tuple[int | slice, ...]) -> Array:
        axes = [np.arange(n)[i] for n, i in zip(self.shape[:-1], index, strict=False)]
        places = list(itertools.product(*(np.atleast_1d(axis).tolist() for axis in axes)))
        rows = self.blank(name, len(places), self.shape[-1])
        for row, place in zip(rows, places, strict=True):
            if place in self.slots and name in (columns := self.columns(self.slots[place])):
                row[: len(columns[name])] = columns[name]
        lengths = [len(axis) for axis in axes if axis.ndim]
        return rows.reshape(*lengths, self.shape[-1])[..., index[-1]]

    def lazy(self) -> dict[str, Any]:
        from simstudy.store.lazy import lazy_array

        return {
            name: lazy_array(self.shape, self.blank(name).dtype, partial(self.part, name))
            for name in (*self.numeric, *self.labels)
        }

    def cited_messages(self) -> list[int]:
        cited: set[int] = set()
        for slot in self.slots.values():
            for name in self.records.names(slot.key) & {"failure", "warning"}:
                cited.update(np.unique(self.columns(slot)[name]).tolist())
        return sorted(cited - {0})


def _of_series(layout: Layout, shape: tuple[int, ...]) -> dict[str, Array]:
    """The variables with one value for each series. Tests and best values only if there are any."""
    keys, names = np.full((2, *shape), "", object)
    levels, best = np.full((2, *shape), np.nan)
    conditionable = np.zeros(shape, bool)
    for slot in layout.slots:
        at = slot.index
        keys[at], conditionable[at], best[at] = slot.key, slot.conditionable, slot.best
        levels[at], names[at] = slot.nominal_level, slot.test_name
    found = {"key": keys, "conditionable": conditionable}
    if not np.isnan(levels).all():
        found |= {"nominal_level": levels, "test_name": names}
    return found if np.isnan(best).all() else found | {"best_truth": best}


def assemble(
    layout: Layout, records: Records, *, finished: bool = True, lazy: bool = False
) -> Dataset:
    """Unless `finished`, a dataset that lacks a planned replicate says that it is partial.

    If `lazy`, a large dataset leaves its replicates in the records, and reads them from there.
    """
    import xarray as xr

    replicates = _Replicates(layout, records)
    dims, shape, size = list(layout.levels), replicates.shape[:-1], replicates.shape[-1]
    _check_extras(replicates.numeric, dims)
    lazy = lazy and is_large(math.prod(replicates.shape))
    columns = replicates.lazy() if lazy else replicates.whole()
    factors = len(layout.cells[0].index)
    cell_status = np.full(shape[:factors], "skipped", object)
    cell_error = np.full(shape[:factors], "", object)
    block_size, bayes_risk = np.zeros(shape[:factors], int), np.full(shape[:factors], np.nan)
    for cell in layout.cells:
        cell_status[cell.index] = "failed" if cell.error else "ok"
        cell_error[cell.index] = cell.error
        block_size[cell.index], bayes_risk[cell.index] = cell.block_size, cell.bayes_risk
    for slot in layout.slots:
        if not finished and not records.done(slot.key, slot.replicates).all():
            cell_status[slot.index[:factors]] = "partial"
    attributes = layout.attributes | {
        "messages": {str(c): records.messages[c] for c in replicates.cited_messages()},
        "candidates": [
            {"cell": c.index, "settings": c.candidates}
            for c in layout.cells
            if len(c.candidates) > 1
        ],
    }
    variables = (
        {name: ([*dims, "replicate"], values) for name, values in columns.items()}
        | {name: (dims, values) for name, values in _of_series(layout, shape).items()}
        | {name: (["metric"], np.array(values)) for name, values in layout.metrics.items()}
        | {
            "cell_status": (dims[:factors], cell_status),
            "cell_error": (dims[:factors], cell_error),
            "block_size": (dims[:factors], block_size),
            "bayes_risk": (dims[:factors], bayes_risk),
        }
    )
    dataset = xr.Dataset(
        applicable(variables, attributes),
        {**layout.levels, "replicate": np.arange(size)},
        {"format_version": FORMAT_VERSION, "partial": int((cell_status == "partial").any())}
        | {key: as_text(value) for key, value in attributes.items()},
    )
    dataset["status"].attrs = {
        "flag_values": np.array(list(Status), np.int8),
        "flag_meanings": " ".join(status.name.lower() for status in Status),
    }
    return summarise(dataset)


def disassemble(dataset: Dataset, keys: Array | None = None) -> DiskRecords:
    """The records that a dataset was assembled from, under its own keys or under `keys`."""
    reader = SeriesReader(dataset, list(map(str, dataset["key"].dims)))
    messages = json.loads(dataset.attrs["messages"])
    records = DiskRecords(messages={int(code): text for code, text in messages.items()})

    def read(index: tuple[int, ...], _key: str) -> Columns:
        return without_blanks(dict(reader[index]))

    for index, key in np.ndenumerate(dataset["key"].values if keys is None else keys):
        if "status" in (columns := read(index, key)):
            records.add(Checkpoint(0, {str(key): columns}, reread=partial(read, index)))
    return records
