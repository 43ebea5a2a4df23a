"""Commands and options, written so that the user can paste them into a shell."""

import re
import shlex
import sys
from collections.abc import Iterable

_NEEDS_NO_QUOTES = re.compile(r"[\w+=:./-]+")


def command_line(words: Iterable[str]) -> str:
    """Join words, quoted for this system: for cmd and PowerShell on Windows, otherwise for sh.

    Text inside a word is best put in single quotes, as in ``ignore=['my column']``. That gets
    double quotes around it, which every one of these shells reads alike.
    """
    return " ".join(map(_for_windows if sys.platform == "win32" else _for_sh, words))


def _for_sh(word: str) -> str:
    if _NEEDS_NO_QUOTES.fullmatch(word):
        return word
    return f'"{word}"' if "'" in word and not re.search(r'["$`\\!]', word) else shlex.quote(word)


def _for_windows(word: str) -> str:
    # PowerShell splits a bare word such as -cd=a.b at its dot or colon.
    if _NEEDS_NO_QUOTES.fullmatch(word) and not re.match(r"-.*[.:]", word):
        return word
    if re.search("[$`]", word):  # no form suits both shells, and PowerShell is the default one
        return "'" + word.replace("'", "''") + "'"
    # A program reads backslashes before a quote as escapes, unless they are doubled.
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'
