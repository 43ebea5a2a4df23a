"""Notes on fits: why one failed, or what it warned of."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.arrays import Array, Bools, Floats
from simstudy.core.errors import cause
from simstudy.core.failures import tolerated
from simstudy.data.sample import Sample

NOT_FINITE = "the training rows hold NaN or infinity; for missing features, add step=impute"
NAN_OUTPUT = "the model's output is NaN or infinite"


class Note(NamedTuple):
    """Why a fit in some replicate failed, or what it warned of."""

    replicate: int
    failed: bool
    text: str


def notes_where(flagged: Bools, failed: bool, text: str) -> tuple[Note, ...]:
    """A note for each replicate with a fit that is flagged (R, S, C)."""
    return tuple(Note(int(r), failed, text) for r in np.flatnonzero(flagged.any((1, 2))))


def failure_notes(fitted: Floats, sample: Sample, counts: Array, why: str) -> tuple[Note, ...]:
    """Why fits (R, S, C, ...) hold NaN: `why`, unless their training rows are not finite."""
    if not np.isnan(fitted).any():
        return ()
    failed: Any = np.isnan(fitted).any(tuple(range(3, fitted.ndim)))
    finite = np.isfinite(sample.x).all(-1) & np.isfinite(sample.y)
    gaps = ((counts > 0) & ~finite[:, None]).any(-1, keepdims=True)
    return notes_where(failed & gaps, True, NOT_FINITE) + notes_where(failed & ~gaps, True, why)


def notes_of(notes: Sequence[Note], replicates: range) -> tuple[Note, ...]:
    """Those of some replicates, which are numbered from 0 again."""
    kept = (note for note in notes if note.replicate in replicates)
    return tuple(note._replace(replicate=replicates.index(note.replicate)) for note in kept)


@contextmanager
def noting(notes: list[Note], replicate: int) -> Iterator[None]:
    """Adds the block's warnings to `notes`, and its exception, which is not raised."""
    with (
        warnings.catch_warnings(record=True, action="always") as caught,
        tolerated(lambda reason: notes.append(Note(replicate, True, reason))),
    ):
        yield
    notes.extend(Note(replicate, False, cause(w.message)) for w in caught)  # type: ignore[arg-type]


def first_failure(notes: Iterable[Note]) -> str:
    """Why a fit failed; "" if none did. That its output is not finite is the last resort."""
    return min((note.text for note in notes if note.failed), key=NAN_OUTPUT.__eq__, default="")
