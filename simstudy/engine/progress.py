"""Progress on standard error: a bar on a terminal, and plain lines elsewhere."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from typing import Any

from simstudy.core.cores import Tally

_QUIET_SECONDS = 1.0
_FIRST_BEAT_SECONDS = 3.0
_LINE_SECONDS = 10.0


@contextmanager
def _every_ten_seconds(speak: Callable[[timedelta], None]) -> Iterator[None]:
    """Meanwhile, calls `speak` with the time so far: first after a few seconds."""
    started, done = time.monotonic(), threading.Event()

    def beat() -> None:
        pause = _FIRST_BEAT_SECONDS
        while not done.wait(pause):
            speak(timedelta(seconds=round(time.monotonic() - started)))
            pause = _LINE_SECONDS

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def heartbeat(message: str, tally: Tally | None = None) -> AbstractContextManager[None]:
    """Says now and then that work goes on and, once the tally can tell, for how long."""

    def speak(elapsed: timedelta) -> None:
        seconds = tally.seconds_left() if tally else None
        left = f", about {timedelta(seconds=round(seconds))} left" if seconds else ""
        print(f"{message}, {elapsed} so far{left}", file=sys.stderr, flush=True)

    return _every_ten_seconds(speak)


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

    def watching(self) -> AbstractContextManager[None]:
        """Meanwhile, speaks up if no replicate has yet been reported, as in one long fit."""

        def speak(elapsed: timedelta) -> None:
            if self.shown and not (self.spoke or self.bar):
                self.say(f"Computing the first replicates, {elapsed} so far")

        return _every_ten_seconds(speak)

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
