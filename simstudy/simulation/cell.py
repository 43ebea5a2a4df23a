"""The replicates of one cell: generate the data, find the truth, and apply each method."""

import copy
import hashlib
import math
import pickle
import warnings
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence
from scipy.special import ndtri

from simstudy.analysis.measures import check_extra_name, extra_column
from simstudy.analysis.replicates import Status
from simstudy.core.arrays import Array
from simstudy.core.errors import InputError, cause
from simstudy.core.failures import CODE_ERRORS, tolerated
from simstudy.engine.cell import Cell, Keys, repeatable
from simstudy.simulation.functions import Call
from simstudy.store.records import Checkpoint, Columns, blank, code, without_blanks

_FIELDS = ("estimate", "se", "lower", "upper", "p_value")
_FAILED = object()
_UNSEEDED = "It drew from numpy.random's global state, so it cannot be repeated. Draw from rng."


class _HashedSeed(ISpawnableSeedSequence):
    """The seed that a text names. NumPy's own SeedSequence costs more than a quick method."""

    def __init__(self, name: str) -> None:
        self.name, self.children = name, 0

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        word = np.dtype(dtype).newbyteorder("<")
        digest = hashlib.shake_256(self.name.encode()).digest(n_words * word.itemsize)
        return np.frombuffer(digest, word).astype(dtype)

    def spawn(self, n_children: int) -> list[Any]:
        first, self.children = self.children, self.children + n_children
        return [_HashedSeed(f"{i}/{self.name}") for i in range(first, self.children)]


def _copied(data: Any) -> Any:
    """A deep copy, by a short cut for the usual kinds of data."""
    kind = type(data)
    if kind is np.ndarray and not data.dtype.hasobject:
        return data.copy("K")
    if kind is tuple or kind is list:
        return kind(map(_copied, data))
    if kind is dict:
        return {key: _copied(value) for key, value in data.items()}
    return data if isinstance(data, float | int) else copy.deepcopy(data)


def as_number(value: Any, who: str, name: str) -> float:
    if isinstance(value, float | Real | np.bool_):
        return float(value)
    if getattr(value, "size", None) == 1 and (array := np.asarray(value)).dtype.kind in "fiub":
        return float(array.item())
    kind = "None" if value is None else f"a {type(value).__name__}"
    raise InputError(
        f"{who} returned {kind} as {name}. Return a number, or NaN if there is none"
        + ("; several go in a dict with the key estimate." if name == "its estimate" else ".")
    )


@lru_cache(maxsize=1024)
def _column(name: object, who: str) -> str:
    if name in _FIELDS:
        return str(name)
    check_extra_name(name, who)
    if not (column := extra_column(f"mean_{name}")):
        raise InputError(f"{who} returned {name}, but mean_{name} is taken. Rename it.")
    return column


def _read(returned: Any, who: str) -> dict[str, float]:
    """What a method returned, by column."""
    if isinstance(returned, float) or not hasattr(returned, "items"):
        return {"estimate": as_number(returned, who, "its estimate")}
    found = {
        _column(name, who): math.nan if value is None else as_number(value, who, name)
        for name, value in returned.items()
    }
    if "estimate" not in found:
        raise InputError(f"{who} returned no number called estimate. Add one.")
    if ("lower" in found) != ("upper" in found):
        return {"lower": -math.inf, "upper": math.inf} | found
    return found


def _check(columns: Columns, who: str) -> None:
    none = np.zeros(1)
    for wrong, what in (
        (columns.get("se", none) < 0, "a negative se"),
        (columns.get("lower", none) > columns.get("upper", none), "lower above upper"),
        (np.abs(columns.get("p_value", none) - 0.5) > 0.5 + 1e-9, "a p_value outside 0 to 1"),
    ):
        if wrong.any():
            raise InputError(f"{who} returned {what}. Mend it.")


class _MethodColumns:
    """The columns of one method, while they are being filled."""

    def __init__(self, size: int, messages: set[str]) -> None:
        self.numbers: dict[str, Array] = defaultdict(lambda: np.full(size, np.nan))
        self.codes = {name: blank(name, size) for name in ("failure", "warning")}
        self.messages = messages

    def note(self, kind: str, row: int, text: str) -> None:
        self.messages.add(text)
        self.codes[kind][row] = self.codes[kind][row] or code(text)


@dataclass(frozen=True)
class SimulationCell(Cell):
    generate: Call
    methods: Mapping[str, Call]
    truth: Call | float
    seed: int
    confidence: float

    def _apply(self, call: Call, stream: str, replicate: int, data: Any = None) -> Any:
        """Each function has random numbers and a copy of the data to itself."""
        keywords = call.keywords
        if call.rng:
            bits = np.random.PCG64(_HashedSeed(f"{self.seed} {replicate} {stream}"))  # type: ignore[arg-type]
            keywords = {**keywords, call.rng: np.random.Generator(bits)}
        if call.takes_data:
            return call.function(_copied(data), **keywords)
        return call.function(**keywords)

    def sample(self, replicate: int) -> Any:
        return self._apply(self.generate, "generate", replicate)

    def compute(self, keys: Keys, replicates: range) -> Checkpoint:
        messages: set[str] = set()
        series = {label: _MethodColumns(len(replicates), messages) for label in keys}
        with (
            repeatable(),
            np.errstate(all="warn", under="ignore"),
            warnings.catch_warnings(record=True, action="always") as caught,
        ):
            state = _global_state()
            truths = self._fill(series, replicates, caught)
            for own in series.values() if _global_state() != state else ():
                for row in range(len(replicates)):
                    own.note("warning", row, _UNSEEDED)
        columns = {
            key: self._columns(series[label], truths, f"The method {label}")
            for label, own in keys.items()
            for key in own.values()
        }
        return Checkpoint(replicates.start, columns, sorted(messages))

    def _fill(
        self, series: Mapping[str, _MethodColumns], replicates: range, caught: list[Any]
    ) -> Array:
        """Returns the truths. `caught` is the list to which Python adds each warning."""
        everyone = list(series.values())
        truths = np.full(len(replicates), np.nan if isinstance(self.truth, Call) else self.truth)

        def attempt(
            call: Call, stream: str, row: int, data: Any, affected: list[_MethodColumns]
        ) -> Any:
            found, notes = _FAILED, list[tuple[str, str]]()
            try:
                found = self._apply(call, stream, replicates[row], data)
            except CODE_ERRORS:
                with tolerated(lambda text: notes.append(("failure", text))):
                    raise
            if caught:
                notes.append(("warning", cause(caught[0].message)))
                caught.clear()
            for kind, text in notes:
                for own in affected:
                    own.note(kind, row, f"In {stream}: {text}" if affected is everyone else text)
            return found

        methods = [(self.methods[k], f"The method {k}", own) for k, own in series.items()]
        for row in range(len(replicates)):
            if (data := attempt(self.generate, "generate", row, None, everyone)) is _FAILED:
                continue
            if data is None:
                raise InputError("generate returned None. Return the data.")
            if isinstance(self.truth, Call):
                if (truth := attempt(self.truth, "truth", row, data, everyone)) is _FAILED:
                    continue
                truths[row] = as_number(truth, "truth", "its value")
            for call, who, own in methods:
                if (returned := attempt(call, who, row, data, [own])) is not _FAILED:
                    for name, value in _read(returned, who).items():
                        own.numbers[name][row] = value
        return truths

    def _columns(self, series: _MethodColumns, truths: Array, who: str) -> Columns:
        numbers = series.numbers
        _check(numbers, who)
        if "se" in numbers:  # Wald's interval, where the method gave none
            bare = np.isnan(numbers["lower"]) & np.isnan(numbers["upper"])
            with np.errstate(all="ignore"):
                reach = ndtri(0.5 + self.confidence / 2) * numbers["se"]
                for name, sign in (("lower", -1), ("upper", 1)):
                    numbers[name][bare] = (numbers["estimate"] + sign * reach)[bare]
        defined = np.isfinite(numbers["estimate"]) & np.isfinite(truths)
        status = np.where(defined, Status.OK, Status.UNDEFINED).astype(np.int8)
        status[series.codes["failure"] != 0] = Status.FAILED
        return without_blanks({"status": status, "truth": truths, **numbers, **series.codes})


def _global_state() -> bytes:
    return pickle.dumps(np.random.get_state())  # noqa: NPY002
