"""What an exception in users' code costs.

Most cost one replicate, and are stored as its result. Two kinds say nothing about the sample, and
are never stored: a shortage on the machine, and whatever the handler of a stopping signal raises.
"""

import errno
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from subprocess import CalledProcessError, TimeoutExpired
from types import FrameType

from simstudy.core.context import temporarily
from simstudy.core.errors import InputError, RunError, cause

CODE_ERRORS = (Exception, SystemExit)
"""What to catch around users' code, in which `sys.exit` is one more way to fail."""

_TRANSIENT = (
    MemoryError,
    TimeoutError,
    TimeoutExpired,
    ConnectionError,
    ImportError,
    BrokenExecutor,
)
_SHORTAGES = ("ENOMEM", "ENOSPC", "EDQUOT", "EMFILE", "ENFILE", "EAGAIN", "EIO", "ESTALE")
_SIGKILL = 9
_STOPPING_SIGNALS = [
    signal.Signals[name]
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGXCPU")
    if name in signal.Signals.__members__
]

_RAISING = ContextVar("raising", default=False)
_STOPS = ContextVar[list[BaseException] | None]("stops", default=None)
"""Inside `stoppable`, what signal handlers have raised."""


class TransientError(RunError):
    """A failure of the machine, which the same replicate need not meet again."""


class _Stop(BaseException):
    """Stands in for a signal handler's exception, to pass every `except Exception`."""


def _handle(
    handler: Callable[[int, FrameType | None], object],
    stops: list[BaseException],
    signum: int,
    frame: FrameType | None,
) -> None:
    try:
        handler(signum, frame)
    except BaseException as error:
        stops.append(error)
        raise _Stop from error


def _watch_handlers(stack: ExitStack, stops: list[BaseException]) -> None:
    signals = list(_STOPPING_SIGNALS)
    # An alarm that is already set is the caller's time-out. One set later is a learner's own.
    if hasattr(signal, "getitimer") and signal.getitimer(signal.ITIMER_REAL)[0]:
        signals.append(signal.SIGALRM)
    for signum in signals:
        if callable(handler := signal.getsignal(signum)):
            stack.callback(signal.signal, signum, handler)
            signal.signal(signum, partial(_handle, handler, stops))


@contextmanager
def stoppable() -> Iterator[None]:
    """If a signal handler raises inside this block, the block ends with that exception.

    That holds even if the code in between catches it and goes on, so that nothing computed after
    a time-out or a Ctrl-C passes for a result. Blocks nest: each inner one ends early too.
    """
    if threading.current_thread() is not threading.main_thread():  # handlers run in no other
        yield
    elif (stops := _STOPS.get()) is not None:
        try:
            yield
        finally:
            if stops:
                raise _Stop
    else:
        stops = []
        try:
            with temporarily(_STOPS, stops), ExitStack() as stack:
                _watch_handlers(stack, stops)
                yield
        finally:
            if stops:
                raise stops[0] from None


def raising() -> AbstractContextManager[None]:
    """Let exceptions through, with their tracebacks, for a debugger."""
    return temporarily(_RAISING, True)


def _is_transient(error: BaseException | None) -> bool:
    if isinstance(error, OSError) and errno.errorcode.get(error.errno or 0) in _SHORTAGES:
        return True
    if isinstance(error, CalledProcessError):  # a program that was stopped from outside
        return -error.returncode in (*_STOPPING_SIGNALS, _SIGKILL)
    return isinstance(error, _TRANSIENT)


@contextmanager
def tolerated(record: Callable[[str], object]) -> Iterator[None]:
    """Pass the cause of a failure in users' code to `record`, and go on after the block."""
    with stoppable():
        try:
            yield
        except (InputError, TransientError):
            raise
        except CODE_ERRORS as error:
            if _RAISING.get():
                raise
            if _is_transient(error) or _is_transient(error.__cause__):
                raise TransientError(
                    f"{cause(error).rstrip('.')}. That depends on the machine, so it is not "
                    "stored as a result. Mend it, and run the same command again."
                ) from error
            record(cause(error))
