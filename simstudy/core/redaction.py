"""Taking passwords and this machine's paths out of text that is stored or shown."""

import os
import re
from pathlib import Path

HIDDEN = "(hidden)"

_SECRET_NAME = r"""(?: password | passwd | pwd | passphrase | secret | credentials? | authorization
    | (?:api|secret|access|private|account) [_-]? key
    | (?: (?<![a-z]) | (?-i:(?<=[a-z])(?=[A-Z])) ) (?: pass | pw | token | auth ) )"""
_SECRET_KEY = re.compile(f"{_SECRET_NAME}$", re.I | re.X)
_SECRET_VALUE = re.compile(
    rf"""( {_SECRET_NAME} (?: [ ]?=[ ]? | ["']:[ ]? | :(?=\S) ) )
    (?! ["']? (?: \$\{{ | \(hidden\) ) | (?:\d{{1,3}}(?:\.\d+)?|true|false|null|none) (?![^\s,;)'"]) )
    (?: "[^"]*" | '[^']*' | \{{[^}}]*\}} | [^;=]+(?=;) | [^\s;&]*[^\s;&'"] )""",
    re.I | re.X,
)
"""As in `Server=db;Pwd=abc;`, `?token=abc` or `{'pwd': 'abc'}`, but not `low_pass=0.5`."""
_LOGIN = re.compile(
    r"""(?: (?<=://) (?: [^\s/:@]*:\S* | [^\s/]+ )    # scheme://user:password@host
    | (?<=:thin:) \S+                                 # jdbc:oracle:thin:user/password@host
    | (?<![\w.:/{]) [\w.]+:[^\s:/]+ ) @""",  # user:password@host
    re.X,
)

_FOLDERS = re.compile(
    r"""(?: (?<![\w.:/~)\]}*<]) / | (?<=://) /+ | (?<!\w) [A-Za-z]:[\\/]+ | (?<!\w) \\{2,4} )
    (?: (?: [^\s\\/'".,;:]+ [ ] ){0,4} [^\s\\/'"]+ [\\/]+ )+""",
    re.X,
)
"""The folders of an absolute path, on any system. A folder's name may have a few words."""
_HOME = re.compile(r"""(?:/home/|/Users/|\w:\\+Users\\+)[^\\/'"]+(?=['"]|$)""")
"""A path whose last name is a user's."""


def is_secret(key: str) -> bool:
    """Whether a setting's name ends in a word such as `password`, `pwd` or `secret_key`."""
    return bool(_SECRET_KEY.search(key))


def without_secrets(text: str) -> str:
    """With `(hidden)` for each login in an address, and each value of a secret's name."""
    return _SECRET_VALUE.sub(rf"\1{HIDDEN}", _LOGIN.sub(f"{HIDDEN}@", text))


def without_paths(text: str) -> str:
    """With each absolute path cut to the part below the current folder, or else to its last name."""
    here = str(Path.cwd()).rstrip(os.sep) + os.sep

    def shortened(folders: re.Match[str]) -> str:
        below = here != os.sep and folders[0].startswith(here)
        return folders[0].removeprefix(here) if below else ""

    return _FOLDERS.sub(shortened, _HOME.sub("~", text))
