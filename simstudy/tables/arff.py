"""Weka's ARFF files, in their dense form. SciPy's reader refuses strings and accented levels."""

import re
import shlex
from dataclasses import replace

from simstudy.core.errors import InputError
from simstudy.tables.column import Sheet
from simstudy.tables.layout import Rows, columns_of
from simstudy.tables.reading import Reading


def is_arff(text: str) -> bool:
    """Whether its first line, comments aside, names a relation."""
    return bool(re.match(r"(?i)\s*+(%[^\r\n]*+\s*+)*+@relation", text))


def _split(line: str, separators: str) -> list[str]:
    """ARFF quotes and escapes as a shell does, and its comments start with %."""
    if separators == ",\t" and not re.search("['\"%\t]", line):
        return line.split(",")
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace, lexer.whitespace_split = separators, True
    lexer.commenters, lexer.escapedquotes = "%", lexer.quotes
    return list(lexer)


def read_arff(file: str, text: str, reading: Reading) -> Sheet:
    """An attribute that lists its values is a category, even if they are numbers."""
    header, nominal = [], []
    rows: Rows = {}
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1):
        try:
            if line.startswith("{"):
                raise ValueError("it is sparse ARFF: save it dense, or as CSV")
            if line.lower().startswith("@attribute"):
                _, name, kind, *_ = _split(line.replace("{", " {"), " \t")
                header.append(name.replace(" {", "{"))
                nominal.append(kind.startswith("{"))
            elif line[:1] not in "%@":
                rows[number] = ["" if c.strip() == "?" else c for c in _split(line, ",\t")]
                if len(rows[number]) != len(header):
                    raise ValueError(f"it has {len(rows[number])} cells for {len(header)} names")
        except ValueError as error:
            raise InputError(f"Row {number} of {file} cannot be read ({error}).") from error
    if not rows or not all(header or [""]):
        raise InputError(f"{file} needs named attributes, and rows below an @data line.")
    columns = columns_of(file, rows, header, reading)
    marked = (replace(c, is_categorical=n) for c, n in zip(columns, nominal, strict=False))
    return Sheet(tuple(marked), separator=",", from_file=True)
