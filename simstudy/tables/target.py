"""Understanding the target: the task, the classes and which of them is positive."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simstudy.core.arrays import Floats, Ints
from simstudy.core.errors import InputError, unknown
from simstudy.plotting.wording import listed
from simstudy.tables.column import Column, text_of, written
from simstudy.tables.kinds import mostly_distinct
from simstudy.tables.reading import Label, Reading
from simstudy.tables.words import folded, loose, suggested, words_of
from simstudy.targets import TASKS, Classes, Target

_POSITIVE = re.compile(
    r"^[1ty+]$|\b(true|yes|positive|pos|present|case|event|dead|died|death|malignant|abnormal)\b"
)
_NEGATIVE = re.compile(
    r"^[0-]$|\b(false|negative|neg|absent|none|never|controls?|ctrl|ctl|hc|healthy|normal|benign"
    r"|placebo|sham|vehicle|untreated|unaffected|wild ?type|alive|living|survived|survivor"
    r"|censored)\b"
)
_CLASS_NAME = re.compile(
    r"(class|label|type|group|cluster|digit|code|kind|cultivar|region|origin|race)(e?s)?"
    r"|categor(y|ies)|species|variety|status|diagnosis"
)
_COUNT_NAME = re.compile(r"(n|nb|num|number|no) .+|.*(count|number|children|freq|[^siu ]s)")
# YAML may have turned yes into True, which equals 1.
_SPELLINGS: dict[Label, tuple[str, ...]] = {1: ("1", "true", "yes"), 0: ("0", "false", "no")}
_FEW = 10


@dataclass(frozen=True)
class CodedTarget:
    y: Floats
    kind: Target
    labels: tuple[Label, ...]
    lines: Sequence[str]  # of the summary


def understand_target(
    column: Column, values: Floats | None, reading: Reading, from_file: bool, as_typed: bool
) -> CodedTarget:
    """`column` has no missing cell; `values` (n,) are its numbers, or None if it holds words.

    `as_typed` says that categorical= or numeric= names it.
    """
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
    task, doubt = _task(column.name, values, sizes, reading, as_typed=as_typed)
    lines = [f"Task: {task} of {column.name}{doubt}."]
    if task != "classification" and values is not None:
        return CodedTarget(values, TASKS[task].of(values), (), lines)
    if mostly_distinct(len(sizes), len(codes)):
        raise InputError(
            f"The target {column.name!r} has {len(sizes):,} distinct values in {len(codes):,} "
            f"rows, too many to be classes. Check target={' and task=' if reading.task else ''}."
        )
    labels = [_label(column, values, int(place), from_file=from_file) for place in firsts]
    if len(labels) == 2:
        positive, reason = positive_class(labels, sizes.tolist(), reading.positive)
        lines.append(f"Positive class: {written(labels[positive])}{reason}.")
        if positive == 0:
            codes, labels, sizes = 1 - codes, labels[::-1], sizes[::-1]
    elif reading.positive is not None:
        raise InputError(
            f"positive= needs two classes, but {column.name!r} has {len(labels)}: {listed(labels)}."
        )
    counts = (f"{written(label)} ({size:,})" for label, size in zip(labels, sizes, strict=True))
    lines.append(f"Classes: {listed(counts, 12)}.")
    return CodedTarget(codes.astype(float), Classes(len(labels)), tuple(labels), lines)


def _refuse_two_spellings(column: Column) -> None:
    usual: dict[str, str] = {}
    for text, _ in Counter(column.texts).most_common():
        if (first := usual.setdefault(folded(text), text)) != text:
            raise InputError(
                f"{column.quote_text(text)}, and {first!r} elsewhere. Spell "
                f"them alike, or give {suggested('categorical', column.name)} if they differ."
            )


def _task(
    name: str, values: Floats | None, sizes: Ints, reading: Reading, *, as_typed: bool
) -> tuple[str, str]:
    """The task, and a remark where the other one would make sense too."""
    if reading.task:
        return reading.task, ""
    if values is None or reading.positive is not None or len(levels := np.unique(values)) == 2:
        return "classification", ""
    if as_typed or len(levels) > _FEW or (levels % 1).any() or len(values) < 3 * len(levels):
        return "regression", ""
    remark = f" (its {len(levels)} whole numbers are taken for {{}}; task={{}} changes that)"
    if _are_class_codes(words_of(name), levels, sizes):
        return "classification", remark.format("class codes", "regression")
    return "regression", remark.format("counts or amounts", "classification")


def _are_class_codes(words: list[str], levels: Floats, sizes: Ints) -> bool:
    """By the name, or else if they count up from 0 or 1 and do not tail off as counts do."""
    is_named_as_count = _COUNT_NAME.fullmatch(" ".join(words))
    if words and _CLASS_NAME.fullmatch(words[-1]) and not (is_named_as_count and words[1:]):
        return True
    if is_named_as_count or levels[0] not in (0, 1) or (np.diff(levels) != 1).any():
        return False
    if levels[-1] < 3 + 2 * levels[0] or 4 * sizes[-1] > sizes.max():
        return True
    # Counts have one mode, excess zeros aside, and it is no spike. Steps are in standard errors.
    sizes = sizes[levels > 0]
    steps, mode = np.diff(sizes) / np.sqrt(sizes[1:] + sizes[:-1]), sizes.argmax()
    if 0 < mode < len(steps) and 4 * max(sizes[mode - 1], sizes[mode + 1]) < sizes[mode]:
        return True
    return bool((steps[:mode] < -3).any() or (steps[mode:] > 3).any())


def _label(column: Column, values: Floats | None, place: int, *, from_file: bool) -> Label:
    cell, text = column.cells[place], column.texts[place]
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if not from_file and isinstance(cell, str | bytes | int | float):
        return cell
    if text in ("True", "False"):
        return text == "True"
    if values is None:
        return text
    value = float(values[place])
    return int(value) if value.is_integer() else value


def polarity(label: str, other: str) -> int:
    """1 for a label like `yes`, -1 for one like `control` or `non-smoker`, and otherwise 0."""
    text = label.casefold() if len(label) < 3 else " ".join(words_of(label))
    rest = re.escape(" ".join(words_of(other)))
    negated = re.match(rf"(no|non|not|without)\b|(non|not|un)(?={rest}$)", text)
    text = text[negated.end() :] if negated else text
    sign = -1 if _NEGATIVE.search(text) else int(bool(_POSITIVE.search(text)))
    return (-sign or -1) if negated else sign


def positive_class(labels: list[Label], sizes: list[int], wanted: Label | None) -> tuple[int, str]:
    """The positive class's place, and how it was chosen."""
    texts = [text_of(label) for label in labels]
    keys = [loose(text) for text in texts]
    if wanted is None:
        first, second = polarity(*texts), polarity(*texts[::-1])
        if first != second:
            return int(second > first), " (positive= changes it)"
        reason = "the later of two equally common" if sizes[0] == sizes[1] else "the rarer"
        return int(sizes[1] <= sizes[0]), f" ({reason}; positive= changes it)"
    if text_of(wanted) in texts:
        return texts.index(text_of(wanted)), ""
    for key in (loose(text_of(wanted)), *_SPELLINGS.get(wanted, ())):
        if key in keys:
            return keys.index(key), ""
    raise unknown("positive= class", wanted, labels)
