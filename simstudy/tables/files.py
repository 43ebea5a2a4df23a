"""From a file of any format to a sheet."""

import bz2
import gzip
import io
import lzma
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from simstudy.core.errors import InputError, cause, unknown
from simstudy.plotting.wording import listed
from simstudy.tables import limits
from simstudy.tables.arff import is_arff, read_arff
from simstudy.tables.column import Sheet
from simstudy.tables.delimited import read_text
from simstudy.tables.in_memory import from_frame
from simstudy.tables.layout import TOP, Row, has_name, is_blank, lay_out
from simstudy.tables.reading import FILE_OPTIONS, Reading
from simstudy.tables.words import loose

if TYPE_CHECKING:
    import pandas as pd

_COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_FRAMES = {
    **{".parquet": "Parquet", ".pq": "Parquet", ".feather": "Feather", ".arrow": "Feather"},
    **{".dta": "Stata", ".sas7bdat": "SAS", ".xpt": "SAS", ".json": "JSON", ".jsonl": "JSON"},
}
_UNREAD = re.compile(r"\.(xlsb?|ods|numbers|pkl|pickle|sav|rds|rda(ta)?|mat|h5|tar|tgz|7z|zst|zip)")


def read_file(path: Path, reading: Reading, anchor: str | None, *, strict: bool = True) -> Sheet:
    """The table in a file. `anchor` is a column known to be in it.

    If `strict`, an option that does not apply to the file's format is an error.
    """
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}.")
    limits.check_bytes(path.name, path.stat().st_size, limits.FILE_BYTES)
    with _read_as(path, f"a {path.suffix} file"):
        suffix, data = _contents(path)
    limits.check_bytes(f"{path.name}, uncompressed,", len(data), limits.FILE_BYTES)
    given = reading if strict else Reading()
    if _UNREAD.fullmatch(suffix):
        raise InputError(f"Cannot read {suffix} files. Save it as CSV, TSV, xlsx or Parquet.")
    if suffix in (".xlsx", ".xlsm"):
        given.refuse_options("a workbook", "separator", "encoding")
        with _read_as(path, "a workbook"):
            return _read_workbook(path.name, io.BytesIO(data), reading, anchor)
    if kind := _FRAMES.get(suffix):
        idle = (key for key in FILE_OPTIONS if key != "encoding" or kind not in ("SAS", "JSON"))
        given.refuse_options(f"a {kind} file", *idle)
        with _read_as(path, kind):
            frame = _read_frame(path.name, suffix, data, reading.encoding)
        return from_frame(frame, reading, first_row=1)
    given.refuse_options("a text file", "sheet")
    text = _decode(path.name, data, reading.encoding)
    if is_arff(text):
        given.refuse_options("an ARFF file", "separator", "header")
        limits.check_cells(path.name, text.count(","))
        return read_arff(path.name, text, reading)
    return read_text(path.name, text, reading, anchor)


def _contents(path: Path) -> tuple[str, bytes]:
    """The suffix and the bytes of a file, unpacked no further than just over the limit."""
    suffix, most = path.suffix.lower(), limits.FILE_BYTES + 1
    if suffix in _COMPRESSED:
        with _COMPRESSED[suffix](path) as file:
            return PurePath(path.stem).suffix.lower(), file.read(most)
    if suffix != ".zip":
        return suffix, path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.", name)]
        if len(names) != 1:
            raise InputError(f"{path.name} holds {len(names)} files. Unpack the one to read.")
        with archive.open(names[0]) as file:
            return PurePath(names[0]).suffix.lower(), file.read(most)


@contextmanager
def _read_as(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # a damaged file can raise anything inside these libraries
        raise InputError(f"Cannot read {path.name} as {kind} ({cause(error)}).") from error


def _decode(file: str, data: bytes, encoding: str) -> str:
    remedy = (
        "Save it as CSV UTF-8, or give its encoding, such as encoding=cp1252 or encoding=utf-16."
    )
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"Row {row} of {file} is not {encoding} text. {remedy}") from error
    if "\0" in text:
        raise InputError(f"{file} is not {encoding} text. {remedy}")
    return text.removeprefix("\ufeff").removesuffix("\x1a")


def _read_workbook(file: str, data: io.BytesIO, reading: Reading, anchor: str | None) -> Sheet:
    import openpyxl

    with zipfile.ZipFile(data) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.check_bytes(f"{file}, uncompressed,", size, limits.UNPACKED_BYTES)
    lines: list[Row] = []
    cells = 0
    # The warnings concern styles and extensions, which hold no data.
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),
        closing(openpyxl.load_workbook(data, read_only=True, data_only=True)) as book,
    ):
        for page in book.worksheets:
            page.reset_dimensions()  # some programs record them wrongly
        page = _find_page(book.worksheets, reading.sheet, anchor)
        for row in page.iter_rows(values_only=True):
            cells += len(row) + 1
            limits.check_cells(file, cells)
            lines.append(row)
        notes = [f"The sheet read is {page.title!r} (sheet=)."] if len(book.worksheets) > 1 else []
    sheet = lay_out(file, lines, reading, anchor, separator=None)
    return replace(sheet, notes=(*notes, *sheet.notes))


def _find_page(pages: list[Any], wanted: str | None, anchor: str | None) -> Any:
    if wanted is not None:
        numbered = {str(number): page for number, page in enumerate(pages, 1)}
        known = numbered | {loose(page.title): page for page in pages}
        if loose(wanted) not in known:
            raise unknown("sheet", wanted, [page.title for page in pages])
        return known[loose(wanted)]
    tops = {page: list(islice(page.iter_rows(values_only=True), TOP)) for page in pages}
    filled = [page for page in pages if any(not all(map(is_blank, row)) for row in tops[page])]
    naming = [page for page in filled if any(has_name(row, anchor) for row in tops[page])]
    candidates = naming or filled or pages[:1]
    if len(candidates) > 1:
        titles = listed(repr(page.title) for page in candidates)
        raise InputError(f"The table could be on any of the sheets {titles}. Choose with sheet=.")
    return candidates[0]


def _read_frame(file: str, suffix: str, data: bytes, encoding: str) -> "pd.DataFrame":
    import pandas as pd
    import pyarrow.dataset

    if suffix == ".dta":
        return pd.read_stata(io.BytesIO(data))
    if suffix == ".sas7bdat":
        return pd.read_sas(io.BytesIO(data), format="sas7bdat", encoding=encoding)
    if suffix == ".xpt":  # pandas reads this format's 0 as 16 ** -65
        return pd.read_sas(io.BytesIO(data), format="xport", encoding=encoding).replace(16**-65, 0)
    if _FRAMES[suffix] == "JSON":
        text = _decode(file, data, encoding)
        limits.check_cells(file, text.count("{") * len(set(re.findall(r'"([^"]*)"\s*:', text))))
        as_written: Any = {"dtype": False, "convert_dates": False, "precise_float": True}
        return pd.read_json(io.StringIO(text), lines=suffix == ".jsonl", **as_written)
    is_parquet = _FRAMES[suffix] == "Parquet"
    form = pyarrow.dataset.ParquetFileFormat() if is_parquet else pyarrow.dataset.IpcFileFormat()
    part = form.make_fragment(pyarrow.py_buffer(data))
    limits.check_cells(file, part.count_rows() * len(part.physical_schema))
    size = sum(g.total_byte_size for g in part.row_groups) if is_parquet else part.to_table().nbytes
    limits.check_bytes(f"{file}, uncompressed,", size, limits.UNPACKED_BYTES)
    return part.to_table().to_pandas()
