"""Progress on standard error: a bar on a terminal, and plain lines elsewhere."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

_QUIET_SECONDS = 1.0
_LINE_SECONDS = 10.0


@contextmanager
def heartbeat(message: str) -> Iterator[None]:
    """Says every ten seconds that work of unknown length goes on."""
    started, done = time.monotonic(), threading.Event()

    def beat() -> None:
        while not done.wait(_LINE_SECONDS):
            elapsed = timedelta(seconds=round(time.monotonic() - started))
            print(f"{message}, {elapsed} so far", file=sys.stderr, flush=True)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()


class Progress:
    """Says nothing during a run's first second, so short runs are silent."""

    def __init__(self, shown: bool) -> None:
        self.shown, self.started = shown, time.monotonic()
        self.next_line = self.started + _QUIET_SECONDS
        self.bar: Any = None
        self.spoke = False

    def say(self, message: str) -> None:
        if self.bar:
            self.bar.console.print(message, markup=False, highlight=False, soft_wrap=True)
        else:
            print(message, file=sys.stderr, flush=True)

    def update(self, done: int, total: int, seconds_left: float) -> None:
        if not self.shown or (now := time.monotonic()) < self.next_line:
            return
        text = f"{done:,} of {total:,} replicates, {timedelta(seconds=round(seconds_left))} left"
        if not sys.stderr.isatty():
            self.next_line, self.spoke = now + _LINE_SECONDS, True
            self.say(f"{done / total:4.0%}  {text}")
            return
        if self.bar is None:
            from rich import console, progress

            columns = (progress.BarColumn(), progress.TaskProgressColumn(), "{task.description}")
            self.bar = progress.Progress(
                *columns, console=console.Console(stderr=True), transient=True
            )
            self.bar.add_task(text)
            self.bar.start()
        self.bar.update(0, description=text, completed=done, total=total)

    def close(self) -> None:
        if self.bar:
            self.bar.stop()
        self.bar = None
