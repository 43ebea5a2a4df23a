"""Refusing what cannot fit in memory."""

from functools import cache

from simstudy.core.errors import InputError


@cache
def _installed() -> int:
    import psutil

    return psutil.virtual_memory().total


def require(numbers: float, what: str, keys: str) -> None:
    """Refuse a need for so many 8-byte numbers at once."""
    if 8 * numbers > _installed():
        raise InputError(
            f"{what} needs about {8 * numbers / 1e9:,.0f} GB of memory, and this machine has "
            f"{_installed() / 1e9:,.0f} GB. Lower {keys}."
        )
