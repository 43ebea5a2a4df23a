"""The errors that reach users as a short message."""

import os
import re
from collections.abc import Iterable
from difflib import get_close_matches

from simstudy.core.redaction import without_secrets

_WORD = r"""[^\s/\\'":,;<>|]+"""
_FOLDERS = re.compile(
    rf"""(?:(?<![\w/\\:.~)\]-])(?:[A-Za-z]:|~|file:)?[/\\]+  # where an absolute path begins
    (?:{_WORD}(?:(?<!\.\w\w)(?<!\.\w\w\w)  # names may have blanks,
    \ (?!-\S|[^\s/\\]*=){_WORD}){{0,6}}[/\\]+)+)  # but none before a command's next option or key
    """,
    re.VERBOSE,
)


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class RunError(RuntimeError):
    """A run that could not finish. What it had computed is kept."""


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    names = list(dict.fromkeys(map(str, known)))
    lowered = {option.lower(): option for option in names}
    if nearest := get_close_matches(str(name).lower(), lowered, n=1):
        return InputError(f"Unknown {what} {name!r}. Did you mean {lowered[nearest[0]]!r}?")
    return InputError(f"Unknown {what} {name!r}. Choose from: {', '.join(names) or 'none'}.")


def without_paths(text: str) -> str:
    """With each absolute path cut to its last name, since folders tell of a user's machine."""
    if len(home := os.path.expanduser("~")) > 1:  # noqa: PTH111
        text = re.sub(rf"(?<![\w/]){re.escape(home)}(?![\w/\\-])", "~", text)
    return _FOLDERS.sub("", text)


def cause(error: BaseException) -> str:
    """An exception or a warning in one line, fit to be stored with a result."""
    lines, kind = str(error).strip().splitlines(), type(error).__name__
    return f"{kind}: {without_paths(without_secrets(lines[0][:2000]))[:300]}" if lines else kind
