"""The values of settings, as prose."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from simstudy.config.objects import WRAPPERS
from simstudy.core.describe import ObjectSpec
from simstudy.plotting.prose import code, formula
from simstudy.plotting.wording import joined
from simstudy.store.dataset import is_number

_LONGEST_FORMULA = 30  # LaTeX breaks no line at a comma inside a formula


def in_full(number: float) -> str:
    return f"{number:.12g}" if isinstance(number, float) else str(number)


def value_text(value: Any) -> str:
    """Any stored value, in full."""
    if is_number(value):
        return in_full(value).replace("-", "−")
    if isinstance(value, list):
        return f"({', '.join(map(value_text, value))})"
    if not isinstance(value, Mapping):
        return code(value if isinstance(value, str) else json.dumps(value))
    if "_opaque_" in value:
        return f"a {code(value['_opaque_'])} that was made in Python"
    for wrapper in WRAPPERS:
        if wrapper in value:
            return value_text(value[wrapper])
    if "_target_" not in value:
        return f"({', '.join(f'{code(key)} = {value_text(v)}' for key, v in value.items())})"
    described = ObjectSpec.parse(value)
    given = (value_text(x) for x in (list(described.arguments), dict(described.settings)) if x)
    return " ".join([code(described.target), *given])


def choices(values: Iterable[Any]) -> str:
    return joined(map(value_text, values), "or")


def equation(symbol: str, values: Sequence[Any]) -> str:
    """As in p = 5, or p ∈ {2, 5}. The symbol is TeX."""
    listed = ", ".join(map(in_full, values))
    if len(listed) > _LONGEST_FORMULA or not all(map(is_number, values)):
        return f"{formula(symbol)} = {choices(values)}"
    listed = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", listed)
    return formula(f"{symbol} = {listed}" if len(values) == 1 else rf"{symbol} \in \{{{listed}\}}")
