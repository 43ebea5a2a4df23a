"""Understanding the target: the task, the classes and which of them is positive."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError, unknown
from simstudy.tables.column import Column, text_of
from simstudy.tables.kinds import mostly_distinct
from simstudy.tables.reading import Label, Reading
from simstudy.tables.words import listed, loose, typed

_POSITIVE = {"1", "true", "t", "yes", "y", "positive", "pos", "+", "present", "case", "event"}
# YAML may have turned yes into True, which equals 1.
_SPELLINGS: dict[Label, tuple[str, ...]] = {1: ("1", "true", "yes"), 0: ("0", "false", "no")}
_FEW = 10


@dataclass(frozen=True)
class Target:
    y: Floats
    labels: tuple[Label, ...]
    lines: tuple[str, ...]


def understand_target(
    column: Column, values: Floats | None, reading: Reading, *, from_file: bool, as_typed: bool
) -> Target:
    """`column` has no missing cell; `values` (n,) are its numbers, or None if it holds words."""
    if values is None:
        if not as_typed:
            _refuse_two_spellings(column)
        codes = column.codes(column.levels())
    else:
        codes = np.unique(values, return_inverse=True)[1]
    _, firsts, sizes = np.unique(codes, return_index=True, return_counts=True)
    if len(sizes) == 1:
        raise InputError(
            f"The target {column.name!r} is {column.texts[0]!r} in every row, so there is nothing "
            "to predict."
        )
    task, doubt = _task(values, reading)
    if task == "regression" and values is not None:
        return Target(values, (), (f"Task: regression of {column.name}{doubt}.",))
    if mostly_distinct(len(sizes), len(codes)):
        raise InputError(
            f"The target {column.name!r} has {len(sizes):,} distinct values in {len(codes):,} "
            f"rows, too many to be classes. Check target={' and task=' if reading.task else ''}."
        )
    labels = [_label(column, values, int(place), from_file=from_file) for place in firsts]
    lines = [f"Task: classification of {column.name}{doubt}."]
    if len(labels) == 2:
        positive, reason = _positive(labels, sizes.tolist(), reading.positive)
        lines.append(f"Positive class: {labels[positive]}{reason}.")
        if positive == 0:
            codes, labels, sizes = 1 - codes, labels[::-1], sizes[::-1]
    elif reading.positive is not None:
        raise InputError(
            f"positive= needs two classes, but {column.name!r} has {len(labels)}: {listed(labels)}."
        )
    counts = (f"{label} ({size:,})" for label, size in zip(labels, sizes, strict=True))
    lines.append(f"Classes: {listed(counts, 12)}.")
    return Target(codes.astype(float), tuple(labels), tuple(lines))


def _refuse_two_spellings(column: Column) -> None:
    usual: dict[str, str] = {}
    for text, _ in Counter(column.texts).most_common():
        if (first := usual.setdefault(text.casefold(), text)) != text:
            raise InputError(
                f"{column.quote(list(column.texts).index(text))}, and {first!r} elsewhere. Spell "
                f"them alike, or give categorical=[{typed(column.name)}] if they are two classes."
            )


def _task(values: Floats | None, reading: Reading) -> tuple[str, str]:
    """The task, and a remark where the other one would make sense too."""
    if reading.task:
        return reading.task, ""
    if values is None or reading.positive is not None or len(levels := np.unique(values)) == 2:
        return "classification", ""
    if len(levels) > _FEW or (levels % 1).any() or len(values) < 3 * len(levels):
        return "regression", ""
    are_codes = levels[0] in (0, 1) and (np.diff(levels) == 1).all()
    task, other = ("classification", "regression")[:: 1 if are_codes else -1]
    return task, f" (it has {len(levels)} distinct whole numbers; task={other} is the alternative)"


def _label(column: Column, values: Floats | None, place: int, *, from_file: bool) -> Label:
    cell, text = column.cells[place], column.texts[place]
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if not from_file and isinstance(cell, str | int | float):
        return cell
    if text in ("True", "False"):
        return text == "True"
    if values is None:
        return text
    value = float(values[place])
    return int(value) if value.is_integer() else value


def _positive(labels: list[Label], sizes: list[int], wanted: Label | None) -> tuple[int, str]:
    """The positive class's place, and how it was chosen."""
    texts = [text_of(label) for label in labels]
    keys = [loose(text) for text in texts]
    if wanted is None:
        likely = [key in _POSITIVE for key in keys]
        if sum(likely) == 1:
            return likely.index(True), " (positive= changes it)"
        reason = "the later of two equally common" if sizes[0] == sizes[1] else "the rarer"
        return int(sizes[1] <= sizes[0]), f" ({reason}; positive= changes it)"
    if text_of(wanted) in texts:
        return texts.index(text_of(wanted)), ""
    for key in (loose(text_of(wanted)), *_SPELLINGS.get(wanted, ())):
        if key in keys:
            return keys.index(key), ""
    raise unknown("positive= class", wanted, labels)
