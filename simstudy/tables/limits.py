"""Size limits, each checked before the memory is taken."""

from simstudy.core.errors import InputError
from simstudy.tables.words import suggested, typed

FILE_BYTES = 200_000_000
UNPACKED_BYTES = 500_000_000
CELLS = 50_000_000
LEVELS = 500
LEVEL_WORK = 5e9  # rows times levels squared: the operations of one linear fit


def check_bytes(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{what} is over the limit of {limit / 1e6:,.0f} MB. Use a sample of its rows."
        )


def check_levels(name: str, levels: int, rows: int) -> None:
    if levels > LEVELS and rows * levels**2 > LEVEL_WORK:
        raise InputError(
            f"Column {name!r} has {levels:,} levels, and a feature for each would take minutes "
            f"to fit on {rows:,} rows. Give {suggested('ignore', name)}, or groups={typed(name)} "
            f"if it says whose rows they are, or {suggested('categorical', name)} to fit them."
        )


def check_cells(what: str, cells: int, remedy: str = "Use fewer rows or columns.") -> None:
    if cells > CELLS:
        raise InputError(f"{what} is over the limit of {CELLS:,} cells. {remedy}")
