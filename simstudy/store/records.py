"""Per-replicate numbers, by series."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from simstudy.analysis.replicates import Status
from simstudy.analysis.slabs import is_large
from simstudy.core.arrays import Array

Columns = dict[str, Array]

BLANKS: dict[str, Any] = {
    "status": np.int8(Status.NOT_RUN),
    "failure": np.uint32(0),
    "warning": np.uint32(0),
    "candidate": np.int32(-1),
    "fits": np.float32("nan"),
    "skipped": np.float32("nan"),
}
"""What a column holds, and in which type, for a replicate without a value; otherwise NaN."""


def blank(name: str, *shape: int) -> Array:
    return np.full(shape, BLANKS.get(name, np.nan))


def without_blanks(columns: Columns) -> Columns:
    """A result has the same variables however it was pieced together."""

    def is_blank(name: str, values: Array) -> bool:
        return bool(
            (np.isnan(values) if values.dtype.kind == "f" else values == BLANKS[name]).all()
        )

    return {name: values for name, values in columns.items() if not is_blank(name, values)}


def code(text: str) -> int:
    """A number for a message that is the same whichever worker meets it, and when."""
    return zlib.crc32(text.encode(errors="replace")) or 1


@dataclass(frozen=True)
class Checkpoint:
    """The replicates from `start` on of some series, by key, and the messages that they cite."""

    start: int
    series: Mapping[str, Columns]
    messages: Iterable[str] = ()
    reread: Callable[[str], Columns] | None = None  # gives one of these series again, from disk


@dataclass
class Records:
    series: dict[str, Columns] = field(default_factory=dict)
    messages: dict[int, str] = field(default_factory=dict)

    def add(self, piece: Checkpoint) -> None:
        """Fill in the replicates that have not run; a stored number is never replaced."""
        self.messages |= {code(text): text for text in piece.messages}
        for key, new in piece.series.items():
            columns = self.series.setdefault(key, {"status": blank("status", 0)})
            size, stop = len(columns["status"]), piece.start + len(new["status"])
            if stop > size:
                more = max(stop, size * 9 // 8) - size
                for name in columns:
                    columns[name] = np.concatenate([columns[name], blank(name, more)])
            rows = slice(piece.start, stop)
            empty = columns["status"][rows] == Status.NOT_RUN.value
            for name, values in new.items():
                if name not in columns:
                    columns[name] = blank(name, len(columns["status"]))
                np.copyto(columns[name][rows], values, "unsafe", where=empty)

    def keys(self) -> Set[str]:
        return self.series.keys()

    def names(self, key: str) -> set[str]:
        """The columns that a series has."""
        return set(self.series.get(key, ()))

    def done(self, key: str, size: int) -> Array:
        """Which of the first `size` replicates have run."""
        return self.first(key, size)["status"] != Status.NOT_RUN.value

    def length(self, key: str) -> int:
        """One more than the last replicate that has run."""
        status = self.series[key]["status"] if key in self.series else blank("status", 0)
        ran = np.flatnonzero(status != Status.NOT_RUN.value)
        return int(ran[-1]) + 1 if len(ran) else 0

    def first(self, key: str, size: int) -> Columns:
        columns = self.series.get(key, {"status": blank("status", 0)})
        short = size - len(columns["status"])
        return {
            name: np.concatenate([values, blank(name, short)]) if short > 0 else values[:size]
            for name, values in columns.items()
        }

    def drop(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.series.pop(key, None)


class _OnDisk(NamedTuple):
    start: int
    names: frozenset[str]
    reread: Callable[[str], Columns]


@dataclass
class DiskRecords(Records):
    """Holds the first pieces in memory; of later ones, only where on disk they are."""

    _held: int = 0
    _ran: dict[str, list[range]] = field(default_factory=dict)
    _on_disk: dict[str, list[_OnDisk]] = field(default_factory=dict)
    _recent: Records = field(default_factory=Records)
    _recent_values: int = 0

    def mark(self, key: str, start: int, status: Array) -> bool:
        """Note which replicates have run, and say whether any of them is new."""
        ran = status != Status.NOT_RUN.value
        if self.done(key, start + len(ran))[start:][ran].all():
            return False
        edges = start + np.flatnonzero(np.diff(ran, prepend=False, append=False))
        self._ran.setdefault(key, []).extend(map(range, edges[::2], edges[1::2]))
        return True

    def add(self, piece: Checkpoint) -> None:
        self.messages |= {code(text): text for text in piece.messages}
        for key, columns in piece.series.items():
            if not self.mark(key, piece.start, columns["status"]):
                continue
            self._recent.drop([key])
            growth = max(self.length(key) - len(self.series.get(key, {}).get("status", ())), 0)
            if piece.reread and (key in self._on_disk or is_large(self._held + growth)):
                place = _OnDisk(piece.start, frozenset(columns), piece.reread)
                self._on_disk.setdefault(key, []).append(place)
            else:
                self._held += growth
                super().add(Checkpoint(piece.start, {key: columns}))

    def keys(self) -> Set[str]:
        return self._ran.keys()

    def names(self, key: str) -> set[str]:
        return super().names(key).union(*(place.names for place in self._on_disk.get(key, [])))

    def done(self, key: str, size: int) -> Array:
        done = np.zeros(size, bool)
        for span in self._ran.get(key, []):
            done[span.start : span.stop] = True
        return done

    def length(self, key: str) -> int:
        return max((span.stop for span in self._ran.get(key, [])), default=0)

    def first(self, key: str, size: int) -> Columns:
        if key not in self._on_disk:
            return super().first(key, size)
        if key not in self._recent.series:
            if is_large(self._recent_values):
                self._recent, self._recent_values = Records(), 0
            whole = Records()
            whole.add(Checkpoint(0, {key: super().first(key, self.length(key))}))
            for place in self._on_disk[key]:
                whole.add(Checkpoint(place.start, {key: place.reread(key)}))
            self._recent.series |= whole.series
            self._recent_values += self.length(key)
        return self._recent.first(key, size)

    def drop(self, keys: Iterable[str]) -> None:
        for key in keys:
            for table in (self.series, self._ran, self._on_disk, self._recent.series):
                table.pop(key, None)
