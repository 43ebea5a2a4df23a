"""The part of TeX that a formula may use: what LaTeX, Matplotlib and MathML all have.

It holds no command that acts, such as one that reads a file.
"""

import re
import unicodedata
from itertools import accumulate

_SMALL = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_CAPITAL = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
LETTERS = {
    name: unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")
    for case, names in (("SMALL", _SMALL), ("CAPITAL", _CAPITAL))
    for name in names.split()
} | {"varepsilon": "\u03b5", "ell": "ℓ", "infty": "∞", "top": "\u22a4"}  # noqa: RUF001
OPERATORS = {
    **{"leq": "≤", "geq": "≥", "neq": "≠", "approx": "≈", "sim": "\u223c", "in": "∈", "to": "→"},
    **{"pm": "±", "times": "×", "cdot": "⋅", "ldots": "…", "sum": "∑", "prod": "∏"},
    **{"lfloor": "⌊", "rfloor": "⌋"},
}
_LETTER = rf"\\(?:{'|'.join(LETTERS)})(?![A-Za-z])"
_ALLOWED = re.compile(
    rf"(?:{_LETTER}|\\(?:{'|'.join(OPERATORS)}|sin|cos|tanh|exp|log|ln|min|max)(?![A-Za-z])"
    r"|\\(?:hat|bar|tilde|sqrt|frac|mathrm)(?= *\{)"
    rf"|[_^](?= *(?:[A-Za-z0-9{{]|{_LETTER}))"
    r"|\\[|{}%,]|\{(?! *\})|[A-Za-z0-9 .()\[\]|/+=<>,;:!*}-]){1,300}"
)


def is_allowed(tex: str) -> bool:
    """Whether it has only known commands, and braces that match."""
    braces = re.findall(r"[{}]", re.sub(r"\\.", "", tex))
    depths = [0, *accumulate(1 if brace == "{" else -1 for brace in braces)]
    return bool(tex.strip() and _ALLOWED.fullmatch(tex)) and min(depths) == depths[-1] == 0


def as_characters(tex: str) -> str:
    """For a terminal: with letters and operators in place of their commands."""
    known = LETTERS | OPERATORS | {",": " "}
    tex = re.sub(r"\\mathrm\{([^{}]*)\}", r"\1", tex)
    return re.sub(r"\\([A-Za-z]+|.)", lambda command: known.get(command[1], command[1]), tex)
