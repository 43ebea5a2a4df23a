"""Writing a file whole or not at all, with a short error if the system refuses."""

import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from simstudy.core.errors import RunError, cause

TEMPORARY = re.compile(r"\.(?P<target>.+)\.[0-9a-f]{8}\.tmp")
_RETRY_SECONDS = (0.02, 0.1, 0.4)


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    """Turn the system's refusal to change `path` into a `RunError`."""
    try:
        yield
    except OSError as error:
        remedy = "make room"
        if isinstance(error, PermissionError):  # on Windows, also for a file that is open
            remedy = "close any program that has the file open, or get the right to write there"
        raise RunError(
            f"Cannot write {path}: {(error.strerror or cause(error)).rstrip('.')}. What was "
            f"finished is kept; {remedy}, and run the same command again."
        ) from error


def rename(source: Path, target: Path) -> None:
    """Tries again for a moment, since a virus scanner on Windows holds each new file open."""
    for seconds in _RETRY_SECONDS:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(seconds)
    source.replace(target)


@contextmanager
def atomic(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """A temporary path that becomes `path` once it has been written whole, and closed.

    This replaces whatever is there, so it is for random names; `Files` writes all others. A
    `durable` file is on the disk before it gets its name, and so outlasts a power cut.
    """
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with write_errors(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield temporary
            if durable:
                with temporary.open("r+b") as file:
                    os.fsync(file.fileno())
            rename(temporary, path)
    finally:
        with suppress(OSError):
            temporary.unlink()
