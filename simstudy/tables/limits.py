"""Size limits, each checked before the memory is taken."""

from simstudy.core.errors import InputError

FILE_BYTES = 200_000_000
UNPACKED_BYTES = 500_000_000
CELLS = 50_000_000


def check_bytes(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{what} is {size / 1e6:,.0f} MB, over the limit of {limit / 1e6:,.0f} MB. "
            "Use a sample of its rows."
        )


def check_cells(what: str, cells: int, remedy: str = "Use fewer rows or columns.") -> None:
    if cells > CELLS:
        raise InputError(f"{what} is over the limit of {CELLS:,} cells. {remedy}")
