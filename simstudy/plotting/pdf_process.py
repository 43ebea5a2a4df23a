"""Rendering PDFs on a second core. With their fonts they take as long as PNG and SVG together."""

import io
import pickle
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

from simstudy.core.context import temporarily

DPI = 170
"""Of a saved figure, in every format."""
_PROCESS: ContextVar[subprocess.Popen[bytes] | None] = ContextVar("pdf_process", default=None)


def _rendered(figure: Any) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the other formats raise the same ones
        figure.savefig(file, format="pdf", dpi=DPI, metadata={"CreationDate": None})
    return file.getvalue()


@contextmanager
def pdf_process(wanted: bool) -> Iterator[None]:
    """Starts the process, which loads Matplotlib while the block has yet to draw."""
    if not wanted:
        yield
        return
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    try:
        with temporarily(_PROCESS, process):
            yield
    finally:
        process.kill()
        process.communicate()


def begin_pdf(figure: Any) -> Callable[[], bytes]:
    """A function that gives the figure's PDF. Without a living process, it renders it then."""
    import matplotlib as mpl

    if (process := _PROCESS.get()) is None:
        return partial(_rendered, figure)
    assert process.stdin is not None
    settings = {key: mpl.rcParams[key] for key in mpl.rcParams if key != "backend"}
    with suppress(OSError):
        process.stdin.write(pickle.dumps((figure, settings)))
        process.stdin.flush()

    def finish() -> bytes:
        assert process.stdout is not None
        with suppress(EOFError, pickle.UnpicklingError):
            return bytes(pickle.load(process.stdout))
        return _rendered(figure)

    return finish


def _serve() -> None:
    import matplotlib as mpl
    from matplotlib.figure import Figure

    with mpl.rc_context({"pdf.fonttype": 42}):  # a first figure loads the fonts and their tools
        _rendered(Figure().add_subplot().figure)

    while True:
        figure, settings = pickle.load(sys.stdin.buffer)
        with mpl.rc_context(settings):
            pickle.dump(_rendered(figure), sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    _serve()
