"""The errors that reach users as a short message."""

from collections.abc import Iterable
from difflib import get_close_matches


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


def cause(error: BaseException) -> str:
    """An exception or a warning in one line."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:300]}" if lines else type(error).__name__
