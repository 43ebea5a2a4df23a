"""Times to an event: reading the column of events, and noticing one that no key names."""

import re
from typing import Any

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError
from simstudy.plotting.wording import listed
from simstudy.tables.column import Column
from simstudy.tables.numbers import holds_numbers
from simstudy.tables.reading import Label, Reading
from simstudy.tables.table import Table
from simstudy.tables.target import CodedTarget, polarity, positive_class
from simstudy.tables.words import folded, typed, words_of
from simstudy.targets.risk_sets import RiskSets
from simstudy.targets.times import Times, coded_times

_FOLLOW_UP = re.compile(
    r"(?!diag|wait|over|full|part|day|bed|run)\w{0,4}time\d?|stop|tt\w{1,2}|fu|follow|followup"
    r"|surv|survival|os|dfs|pfs|rfs|lenfol"
)
_DURATION = re.compile(r"t\d?|days?|weeks?|months?|years|dur|durat|duration")
_FILLER = {"to", "in", "up", "until", "obs", "observed", "overall", "free", "total"}
_EVENT = re.compile(
    r"\w{0,3}stat(us)?\d?|event|death|dead|died|cens(or|ored)?|delta|recur(rence)?|relapsed?"
    r"|fail(ed|ure)?|arrest"
)
_NOT_THE_EVENT = {"censored", "cnsr", "alive", "survived"}
_HAPPENED = re.compile(r"deceased|relapsed?|recur(red|rence)|progress(ed|ion)|fail(ed|ure)")
_VITAL = re.compile(r"[0-3]|true|false|yes|no|.*(dead|died|death|deceased|alive|censored|event).*")


def _event_value(column: Column, wanted: Label | None) -> str | None:
    """The one of at most two levels that marks an event; None if none does."""
    levels, numbers = list(column.levels(caseless=True)), column.plain
    if len(levels) > 2:
        raise InputError(
            f"event= needs a column of two values, and {column.name!r} has {listed(levels, 5)}. "
            "Competing risks are not supported, and taking them as censored would overstate the "
            "risk. Recode it to one event, such as the first of any kind."
        )
    if wanted is not None:
        return levels[positive_class(list(levels), [0] * len(levels), wanted)[0]]
    if numbers is not None:
        last = max(levels, key=lambda text: numbers[column.texts.index(text)])
        signs = [int(text == last and text != "0") for text in levels]
    else:
        pairs = zip(map(folded, levels), map(folded, levels[::-1]), strict=True)
        signs = [polarity(own, other) or int(bool(_HAPPENED.search(own))) for own, other in pairs]
    if len(levels) == 1 and (signs[0] or levels == ["0"]):
        return levels[0] if signs[0] > 0 else None
    is_flag = numbers is not None or folded(levels[0]) in ("false", "no", "f", "n")
    if len(set(signs)) == 1 or (is_flag and _NOT_THE_EVENT.intersection(words_of(column.name))):
        raise InputError(
            f"Column {column.name!r} does not say which of {listed(levels)} marks an event, and "
            "not a censored time. Name that value with positive=."
        )
    return levels[int(np.argmax(signs))]


def refuse_swap(target: Column, event: Column | None) -> None:
    if event and len(event.distinct) > 3 >= len(target.distinct) and holds_numbers(event):
        raise InputError(
            "target= and event= look swapped: the target is the time of follow-up, and event= "
            f"says how it ended. Give target={typed(event.name)} event={typed(target.name)}."
        )


def understand_times(column: Column, times: Floats, event: Column, reading: Reading) -> CodedTarget:
    """From the target's `times` (n,) of follow-up. Neither column has a missing cell."""
    if (times < 0).any():
        raise InputError(
            f"{column.quote(int(np.argmax(times < 0)))}, and a time of follow-up cannot be "
            "negative. Correct it, or drop the row."
        )
    value = _event_value(event, reading.positive)
    key = None if value is None else folded(value)
    happened = np.array([folded(text) == key for text in event.texts])
    if reading.horizon == times.max():  # rows that are followed to the end are known to survive it
        times = np.where(~happened & (times == times.max()), np.nextafter(times, np.inf), times)
    y = coded_times(times, happened)
    kind, rows = Times.of(y, reading.horizon), RiskSets(y, np.ones(len(y)))
    how = "" if reading.positive is not None else " (positive= changes it)"
    chosen = "" if reading.horizon else " (chosen from the follow-up; horizon= changes it)"
    lines = (
        f"Task: the time to an event, followed for {column.name}.",
        f"Events: {happened.sum():,}, where {event.name} is {value}{how}; the other "
        f"{np.sum(~happened):,} rows are censored.",
        f"Horizon: {kind.horizon:g}{chosen}. By then "
        f"{np.sum(happened & (times <= kind.horizon)):,} have had one, a Kaplan-Meier risk of "
        f"{rows.risk(kind.horizon):.1%}, and {np.sum(times > kind.horizon):,} are still followed.",
    )
    return CodedTarget(y, kind, (), lines)


def time_and_event(y: Any) -> tuple[Any, Any]:
    """Of a structured array as scikit-survival takes; anything else comes back with no event."""
    names = getattr(getattr(y, "dtype", None), "names", None)
    if not names:
        return y, None
    flags = [name for name in names if y.dtype[name].kind == "b"]
    if len(names) != 2 or len(flags) != 1:
        raise InputError("A structured y needs two fields: the event, as booleans, and the time.")
    return y[names[1 - names.index(flags[0])]], y[flags[0]]


def is_follow_up(name: str, values: Floats) -> bool:
    known, words = values[~np.isnan(values)], words_of(name)
    others = [w for w in words if not (_FOLLOW_UP.fullmatch(w) or _DURATION.fullmatch(w))]
    named = others != words and all(w in _FILLER or _EVENT.fullmatch(w) for w in others)
    # Some follow-up ends early, unlike a laboratory time or an age.
    return named and len(np.unique(known)) >= 15 and bool(0 <= known.min() < np.median(known) / 3)


def is_event(name: str, values: Floats) -> bool:
    words = words_of(name)
    named = any(map(_EVENT.fullmatch, words)) and (len(words) == 1 or "status" not in words)
    return named and len(np.unique(values[~np.isnan(values)])) in (2, 3)


def _are_plainly_a_pair(name: str, times: Floats, flag: str, levels: list[str]) -> bool:
    """Not so a loan's duration and status, a response's time and status, or a clock."""
    distinct, sizes = np.unique(times[~np.isnan(times)], return_counts=True)
    is_clock = np.ptp(sizes) == 0 and np.allclose(np.diff(distinct), distinct[1] - distinct[0])
    named = any(map(_FOLLOW_UP.fullmatch, words_of(name))) or words_of(flag) != ["status"]
    flags = [text for text in map(folded, levels) if _VITAL.fullmatch(text)]
    in_words = any(len(text) > 3 and text not in ("true", "false") for text in flags)
    return not is_clock and (in_words or (named and len(flags) == len(levels)))


def may_name_follow_up(name: str) -> bool:
    """Whether a word of it is usual for a time of follow-up, or for its event."""
    patterns = (_FOLLOW_UP, _DURATION, _EVENT)
    return any(pattern.fullmatch(word) for word in words_of(name) for pattern in patterns)


def refuse_unnamed_event(table: Table) -> None:
    """Stop if the target is half of a time to an event, and the other half would be a feature."""
    reading, target = table.encoder.reading, table.target
    if reading.task or reading.features or table.encoder.by_position:
        return
    features = zip(table.encoder.features, table.coded().T, strict=True)
    halves = []  # the name and values of a time, and the name and levels of an event
    if table.labels and is_event(target, table.y):
        times = [(f.name, v) for f, v in features if not f.levels and is_follow_up(f.name, v)]
        halves = [(name, values, target, list(map(str, table.labels))) for name, values in times]
    elif table.kind.is_number and is_follow_up(target, table.y):
        for feature, values in features:
            if is_event(feature.name, values):
                levels = feature.levels or (f"{v:g}" for v in set(values) if v == v)
                halves.append((target, table.y, feature.name, list(filter(None, levels))))
    if pairs := [(half[0], half[2]) for half in halves if _are_plainly_a_pair(*half)]:
        time, event = min(pairs, key=lambda pair: pair[0][0].casefold() != pair[1][0].casefold())
        raise InputError(
            f"{time!r} and {event!r} look like a time of follow-up and whether it ended in an "
            f"event, which are one outcome. Give target={typed(time)} "
            f"event={typed(event)}; or, if they are not that, task={table.kind.name}."
        )
