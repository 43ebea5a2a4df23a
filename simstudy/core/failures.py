"""Exceptions in users' code cost one replicate, except while that replicate is replayed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from simstudy.core.errors import InputError, cause

_RAISING = ContextVar("raising", default=False)


@contextmanager
def raising() -> Iterator[None]:
    """Let exceptions through, with their tracebacks, for a debugger."""
    token = _RAISING.set(True)
    try:
        yield
    finally:
        _RAISING.reset(token)


@contextmanager
def tolerated(record: Callable[[str], object]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if _RAISING.get() or isinstance(error, InputError):
            raise
        record(cause(error))
