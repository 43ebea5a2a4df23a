"""Ending a command at Ctrl-C, even while compiled code keeps Python from noticing it."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import NoReturn

_GRACE_SECONDS = 1.0
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Terminated(KeyboardInterrupt):
    """SIGTERM, which ends a command as Ctrl-C does."""


@contextmanager
def interruptible() -> Iterator[None]:
    """Either signal raises KeyboardInterrupt. If it cannot within a second, the process exits.

    Python runs a handler only between its own instructions, but writes the signal's number to the
    wake-up socket at once. Exiting loses nothing that was finished, since files are written whole.
    """
    handled = threading.Event()

    def handle(signum: int, frame: FrameType | None) -> NoReturn:
        handled.set()
        raise Terminated if signum == signal.SIGTERM else KeyboardInterrupt

    def watch(reader: socket.socket) -> None:
        with reader:
            while number := reader.recv(1):
                if number[0] in _SIGNALS and not handled.wait(_GRACE_SECONDS):
                    print("\nInterrupted.", file=sys.stderr, flush=True)
                    os._exit(128 + number[0])

    with ExitStack() as stack:
        reader, writer = socket.socketpair()
        stack.enter_context(writer).setblocking(False)
        threading.Thread(target=watch, args=(reader,), daemon=True).start()
        stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer.fileno()))
        for signum in _SIGNALS:
            if signal.getsignal(signum) != signal.SIG_IGN:
                stack.callback(signal.signal, signum, signal.signal(signum, handle))
        yield
