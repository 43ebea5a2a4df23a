"""Recognising the columns that are not measurements: dates and identifiers."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.tables.column import Column
from simstudy.tables.words import folded, words_of

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d{1,2}(st|nd|rd|th|\.)?"
CLOCK = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt)?([+-]\d\d:?(\d\d)?)?"
_DATES = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}",
    r"\d{1,2}[-/.] ?\d{1,2}[-/.] ?(\d{4}|\d\d)",
    r"(19|20)\d\d[-/](0[1-9]|1[0-2])",
    r"(0[1-9]|1[0-2])/(19|20)\d\d",
    rf"({_DAY}[ /-]?)?{_MONTH}[ ,/-]*\d{{2,4}}",
    rf"{_MONTH} {_DAY},? \d{{2,4}}",
    r"-?\d+ days",
    r"\d{4}[- ]?(q[1-4]|w\d\d?)|q[1-4][- ]\d{4}|\d{4}-\d\d-\d\d/\d{4}-\d\d-\d\d",
)
_DATE = re.compile(
    rf"([a-z]{{3,6}}(day)?,? )?({'|'.join(_DATES)})([ t,]+\+?{CLOCK})?|{CLOCK}", re.IGNORECASE
)
COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_PADDED_CODE = re.compile(r"0\d{3,}")

_SAMPLE = 200

_ID_WORDS = {"id", "uuid", "guid", "identifier"}
_DATE_WORDS = {"date", "datetime", "timestamp", "dob"}
_TIME_WORDS = {"year", "yr", "quarter", "month", "week", "day", "time", "t", "period"}
_MEASURE_WORDS = _TIME_WORDS | {
    *("hour", "minute", "second", "age", "dose", "temperature", "temp"),
    *("depth", "distance", "height", "weight", "length", "area", "size", "population", "pop"),
    *("income", "salary", "price", "cost", "amount", "total", "count", "score"),
}
# These patterns match a name's words in lower case, run together.
_ROW = re.compile(r"row(id|names?|number)|level0")
_LABEL = "(id|no|nr|num|number|code|key|name)"
_UNIT = re.compile(
    rf"(u?subj(ect)?|patient|participant|person|individual|respondent|mrn|name){_LABEL}?"
    rf"|(pat|pt|animal|customer|client|user|student|employee|member|family|household){_LABEL}"
)
# With few values these are predictors: a family's size, a kind of animal, a party identification.
_UNIT_IF_MANY = re.compile(
    r"(animal|customer|client|user|student|pupil|employee|member|family|household|cluster|child"
    rf"|kid|case|record|account|seqn){_LABEL}?|id(no|nr|num|code|case)|.*id"
)
_WORD_IN_ID = re.compile(r".*(ac|[aouwkb]|lip|sol|hum|rap|val|cov|gr|res|^m)id")
_SERIAL = re.compile(
    rf"(obs|observation|seq|sequence|serial|sample|specimen|entry|invoice|ticket){_LABEL}?"
    rf"|(case|rec|record|account|order|study){_LABEL}|case|record|seqn|[psu]id|code|key"
)
_PERSON = (
    "(patient|doctor|physician|surgeon|nurse|clinician|therapist|teacher|interviewer|rater|author"
    "|manager|agent|employee|customer|client|contact|player|mother|father|parent|spouse)"
)
_PERSONAL_NAME = re.compile(
    rf".*(first|last|full|given|middle|maiden|sur|fore|nick|user|{_PERSON}s?)name"
    rf"|[fl]name|nameof{_PERSON}|initials"
)
_FULL_NAME = re.compile(r"[^\W\da-z][^\d ]*( [^\d ]+)* [^\W\da-z][^\d ]*")
_CONTACT = re.compile(rf".*(phone|mobile|fax|address|street|ssn|passport|iban|nhs){_LABEL}?|tel|ip")
_CONTACT_VALUE = re.compile(r"(?=.*\d)(?!-?\d*[.,]\d+$).{7,}")
_PERSONAL_VALUE = re.compile(
    r"[^@ ]+@[^@ ]+\.[a-zA-Z]{2,}|(\+\d+ )?\(?\d{3}\)?[- ]\d{2,3}-\d{4}"
    r"|(Dr|Mrs?|Ms|Prof)\.? [A-Z].+"
)
_CASED_CODE = re.compile(r"((\w)\2)+|[^\Wmfyn]")  # genotypes such as Aa, and single letters

ROW_COUNTER = "it numbers the rows"


def holds_dates(column: Column) -> bool:
    """Whether most of a column is dates or times, stored as such or written out."""
    return column.plain is None and _mostly(_DATE, column)


def could_be_day_numbers(values: Floats) -> bool:
    """Whether these could be the years 2000 to 2039 in a spreadsheet that lost its date format."""
    return not np.count_nonzero((values < 36526) | (values >= 51136))


def mostly_distinct(distinct: int, rows: int) -> bool:
    """Whether levels repeat too seldom for anything to be learnt from them."""
    return distinct == rows > 2 or distinct > max(10, rows / 2)


def is_named_as_measure(name: str) -> bool:
    return any(word.removesuffix("s") in _MEASURE_WORDS for word in words_of(name))


def is_named_as_time(name: str) -> bool:
    """As a point in time, like `year`, and not as a span, like `years` or `time_spent`."""
    return any(word in _TIME_WORDS for word in words_of(name)[-1:])


def is_named_as_date(name: str) -> bool:
    return not _DATE_WORDS.isdisjoint(words_of(name))


def is_named_as_unit(name: str, levels: float = np.inf) -> bool:
    """Like `id`, `store_id`, `subject` or `patient_no`, given its number of distinct values."""
    words = words_of(name)
    joined = "".join(words)
    if not _ID_WORDS.isdisjoint({*words[:1], *words[-1:]}):
        return True
    if _UNIT.fullmatch(joined):
        return levels > 2 or len(words) > 1  # `patient` may say yes or no
    is_word = _WORD_IN_ID.fullmatch(joined) and joined not in ("kid", "uid")
    return levels > 20 and bool(_UNIT_IF_MANY.fullmatch(joined)) and not is_word


def doubt_about_name(column: Column, names: Collection[str]) -> str | None:
    """Why a column's name, one of the table's `names`, says that it is not a feature."""
    words = words_of(column.name)
    ends, joined = {*words[:1], *words[-1:]}, "".join(words)
    if not column.is_named or words[:1] == ["unnamed"] or re.fullmatch(r"\.{3}\d+", column.name):
        return "it has no name"
    if ends & _ID_WORDS or _ROW.fullmatch(joined) or column.name == "#":
        return "named as an identifier"
    if ends & _DATE_WORDS:
        return "named as a date"
    if column.plain is not None and (column.plain % 1 > 0).any():
        return None
    is_serial = _SERIAL.fullmatch(joined) or words[-1:] in (["no"], ["nr"])
    is_serial = is_serial or (column.name in ("X", "X.1") and "Y" not in names)  # R's row names
    if (
        joined in ("index", "idx", "row")
        or (is_named_as_unit(column.name) and is_named_as_unit(column.name, len(column.distinct)))
        or (is_serial and len(column.distinct) >= max(10, 0.95 * column.present.sum()))
    ):
        return "named as an identifier"
    return "personal details" if _is_personal(column, joined) else None


def _is_personal(column: Column, name: str) -> bool:
    """Whether it holds people's names, e-mail addresses, telephone numbers or the like."""
    if _CONTACT.fullmatch(name) and _mostly(_CONTACT_VALUE, column):
        return True
    if column.plain is not None:
        return False
    if _PERSONAL_NAME.fullmatch(name) or _mostly(_PERSONAL_VALUE, column):
        return True
    return bool(re.fullmatch(_PERSON, name)) and _mostly(_FULL_NAME, column)


def _mostly(pattern: re.Pattern[str], column: Column) -> bool:
    sample = column.distinct[:_SAMPLE]
    return 2 * sum(bool(pattern.fullmatch(text)) for text in sample) > len(sample)


def doubt_about_levels(column: Column) -> str | None:
    distinct, rows = len(set(map(folded, column.distinct))), int(column.present.sum())
    if mostly_distinct(distinct, rows):
        return f"like an identifier, with {distinct:,} distinct values in {rows:,} rows"
    return None


def doubt_about_numbers(column: Column, values: Floats) -> str | None:
    known = ~np.isnan(values)
    whole, rows = values[known], column.rows[known]
    if len(whole) < 3 or (whole % 1).any():
        return None
    sample = column.take(known & (np.cumsum(known) <= _SAMPLE)).distinct
    if all(map(COMPACT_DATE.fullmatch, sample)):
        return "like a date"
    # Years, ages and doses also rise in steps of one.
    is_measure = is_named_as_measure(column.name) or (whole.min() >= 1700 and whole.max() <= 2100)
    if not is_measure and _numbers_rows(whole, rows.astype(float)):
        return ROW_COUNTER
    return "codes with leading zeros" if any(map(_PADDED_CODE.fullmatch, sample)) else None


def case_matters(column: Column) -> bool:
    """Whether two of its texts differ in letter case alone, and look like codes that may."""
    spellings = Counter(text.casefold() for text in column.distinct)
    return any(size > 1 and _CASED_CODE.fullmatch(text) for text, size in spellings.items())


def _numbers_rows(values: Floats, rows: Floats) -> bool:
    """Whether whole numbers are serial numbers, perhaps of rows since filtered or shuffled."""
    size, steps, gaps = len(values), np.diff(values), np.diff(np.sort(values))
    ties = np.count_nonzero(gaps == 0)
    # A measurement has about one tie for every two values that differ by 1; a numbering has none.
    if np.count_nonzero(gaps == 1) >= 12 + 6 * ties:
        return True
    if size >= 10 and not ties and np.ptp(values) < 1.25 * size:
        return True
    if size >= 20 and (steps > 0).all() and steps.min() < steps.mean() / 4:
        # A thinned numbering is uniform (Kolmogorov's test), which a sorted measurement seldom
        # is, and its steps are irregular, unlike those of a growing series.
        spread = (values - values[0]) / np.ptp(values) - np.linspace(0, 1, size)
        return bool(np.abs(spread).max() < 1.63 / np.sqrt(size))
    return size >= 5 and bool((steps == 1).all() or np.ptp(values - rows) == 0)
