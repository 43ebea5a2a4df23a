"""Numbers, levels and verdicts as text."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from simstudy.core.errors import without_paths

_MEANINGS = {
    "squared": "mean squared error",
    "absolute": "mean absolute error",
    "zero_one": "error rate",
    "auc": "AUC",
    "brier": "Brier score",
    "harrell_c": "concordance (Harrell's C)",
    "uno_c": "concordance (Uno's C)",
    "observed_expected": "ratio of observed to expected risk",
    "rmse": "RMSE",
    "r2": "R-squared",
}
MISSING = "n/a"
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufdd0-\ufdef]+")


def one_line(text: object) -> str:
    """Control characters would break a table's row, an SVG file, a terminal or `prose`."""
    return _UNPRINTABLE.sub(" ", str(text))


def _down_to(value: float, place: int) -> str:
    """With its last digit at 10 ** `place`. Every number that is shown is written here."""
    value = round(float(value), -place) + 0.0  # adding zero drops the sign of -0.0
    if abs(value) >= 1e9 or (place < -7 and 0 < abs(value) < 1e-3):
        exponent = int(f"{value:.15e}".partition("e")[2])
        return f"{value:.{min(max(exponent - place, 0), 15)}e}"
    grouped = "," * (abs(value) >= 1e4)
    return f"{value:{grouped}.{max(-place, 0)}f}" if value or place > -8 else "0"


def digits(value: float, count: int = 3) -> str:
    """So many significant digits, with trailing zeros; below 10,000, at least the whole number."""
    if not math.isfinite(value) or value == 0:
        return MISSING if math.isnan(value) else f"{value + 0.0:g}"
    place = _exponent(value, count) - count + 1
    return _down_to(value, min(place, 0) if abs(value) < 1e4 else place)


def percent(share: float) -> str:
    return f"{share:.0%}" if math.isfinite(share) else ""


def rounded(value: float | None, mcse: float | None = None) -> str:
    """`value`, down to the second significant digit of its MCSE; without one, to four digits.

    A value that is smaller than that keeps its first digit, unless it is only rounding error.
    """
    if value is None:
        return MISSING
    if mcse is None or not _is_error(mcse, value):
        if abs(value) < 1e9 and value == round(value):  # a count
            return _down_to(value, 0)
        return re.sub(r"(\.\d*[1-9])0+(?=e|$)|\.0+(?=e|$)", r"\1", digits(value, 4))
    place = _exponent(mcse) - 1
    return _down_to(value, min(place, _exponent(value, 1)) if abs(value) > 1e-9 * mcse else place)


def uncertainty(estimate: float, low: float, high: float, size: float = math.nan) -> float:
    """The MCSE with which `rounded` gives an estimate three digits, or more in a narrow interval.

    An estimate of 0 takes the digits of `size`.
    """
    size = abs(estimate) or abs(size)
    third_digit = 10.0 ** (_exponent(size, 3) - 1) if 0 < size < math.inf else math.nan
    third_digit = min(third_digit, 10) if size < 1e4 else third_digit  # as `digits` does
    half = (high - low) / 2
    return half if _is_error(half, estimate) and not half > third_digit else third_digit


def limits_text(low: float, high: float, text: Callable[[float], str]) -> str:
    """As in "0.61 to 0.78". An infinite limit is open, and with NaN there is no interval."""
    if math.isnan(low) or math.isnan(high):
        return ""
    if math.isinf(low):
        return "unbounded" if math.isinf(high) else f"{text(high)} or less"
    return f"{text(low)} or more" if math.isinf(high) else f"{text(low)} to {text(high)}"


def with_interval(estimate: float, low: float, high: float) -> tuple[str, str]:
    """As in ("0.697", "0.612 to 0.781"). No limit has more decimals than the estimate."""
    resolution = uncertainty(estimate, low, high)

    def text(limit: float) -> str:
        own = uncertainty(limit, low, high)
        return rounded(limit, own if own > resolution or math.isnan(resolution) else resolution)

    return rounded(estimate, resolution), limits_text(low, high, text)


def rounded_mcse(value: float, mcse: float) -> str:
    if _is_error(mcse, value):
        return rounded(mcse, mcse)
    return "0" if math.isfinite(mcse) and math.isfinite(value) else ""


def with_mcse(value: float | None, mcse: float | None) -> str:
    """As in 0.0298 (0.0012)."""
    error = "" if value is None or mcse is None else rounded_mcse(value, mcse)
    return rounded(value, mcse) + (f" ({error})" if error else "")


def _exponent(value: float, count: int = 2) -> int:
    """The power of ten of its first digit, once it is rounded to `count` digits."""
    return int(f"{value:.{count - 1}e}".partition("e")[2])


def _is_error(mcse: float | None, value: float) -> bool:
    """False for an MCSE that is unknown, or only rounding."""
    return mcse is not None and math.isfinite(value) and 1e-11 * abs(value) < mcse < math.inf


def level_text(level: Any) -> str:
    if isinstance(level, list):
        return " to ".join(map(level_text, level[:: max(1, len(level) - 1)]))
    return f"{level:.6g}" if isinstance(level, float) else one_line(level)


def metric_name(label: str) -> str:
    return _MEANINGS.get(label) or one_line(label.replace("_", " "))


def cell_text(cell: Mapping[str, Any]) -> str:
    return without_paths(", ".join(f"{one_line(k)} = {level_text(v)}" for k, v in cell.items()))


def listed(items: Iterable[object], most: int = 8, separator: str = ", ") -> str:
    texts = list(map(str, items))
    return separator.join(texts[:most]) + f" and {len(texts) - most:,} more" * (len(texts) > most)


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it keeps the capitals of MSE."""
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def joined(items: Iterable[str], word: str = "and") -> str:
    """As in "a, b and c"."""
    *first, last = list(items) or [""]
    return f"{', '.join(first)} {word} {last}" if first else last
