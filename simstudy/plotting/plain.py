"""Plain text that serves a terminal and `print` alike."""

import textwrap
from collections.abc import Collection, Sequence

from simstudy.plotting.wording import digits, one_line, percent

__all__ = ["aligned", "digits", "paragraph", "percent"]

WIDTH = 88


def paragraph(text: str, lead: str = "") -> str:
    return textwrap.fill(
        one_line(text),
        WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )


def aligned(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> str:
    """A table whose columns at the places `right` hold numbers."""
    rows = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(widths[i]) if i in right else cell.ljust(widths[i])
            for i, cell in enumerate(row)
        ).rstrip()
        for row in rows
    )
