"""Taking passwords and other secrets out of text that is stored or shown."""

import re

HIDDEN = "(hidden)"

_SECRET_NAME = r"""(?: password | passwd | pwd | passphrase | secret | credentials? | authorization
    | (?:api|secret|access|private|account) [_-]? key
    | (?: (?<![a-z]) | (?-i:(?<=[a-z])(?=[A-Z])) ) (?: pass | pw | token | auth ) )"""
_SECRET_KEY = re.compile(f"{_SECRET_NAME}$", re.I | re.X)
_SECRET_VALUE = re.compile(
    rf"""( {_SECRET_NAME} (?: [ ]?=[ ]? | ["']:[ ]? | :(?=\S) ) )
    (?! ["']? (?: \$\{{ | \(hidden\) )
      | (?:\d{{1,3}}(?:\.\d+)?|true|false|null|none) (?![^\s,;)'"]) )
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


def is_secret(key: str) -> bool:
    """Whether a setting's name ends in a word such as `password`, `pwd` or `secret_key`."""
    return bool(_SECRET_KEY.search(key))


def without_secrets(text: str) -> str:
    """With `(hidden)` for each login in an address, and each value of a secret's name."""
    return _SECRET_VALUE.sub(rf"\1{HIDDEN}", _LOGIN.sub(f"{HIDDEN}@", text))
