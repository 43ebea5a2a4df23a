"""Choosing the features among a sheet's columns, and the kind of each."""

from collections.abc import Iterable, Iterator

import numpy as np

from simstudy.core.arrays import Array
from simstudy.core.errors import InputError
from simstudy.plotting.wording import counted, listed
from simstudy.tables import kinds, limits
from simstudy.tables.column import Column, Sheet
from simstudy.tables.encoder import Feature
from simstudy.tables.missing_codes import refuse_missing_codes
from simstudy.tables.numbers import holds_numbers
from simstudy.tables.reading import Reading
from simstudy.tables.words import folded, suggested


class NamedColumns:
    """The columns that each option names, in the sheet's own spelling.

    With `screen`, those that no option asks for are left out if they look like identifiers.
    """

    def __init__(self, sheet: Sheet, reading: Reading, *, screen: bool) -> None:
        named = {
            option: {c.name for c in sheet.find_all(getattr(reading, option) or (), option)}
            for option in ("features", "ignore", "categorical", "numeric")
        }
        for one, other in (("features", "ignore"), ("categorical", "numeric")):
            if both := named[one] & named[other]:
                raise InputError(f"Column {min(both)!r} is in both {one}= and {other}=.")
        features, self.ignore, self.categorical, self.numeric = named.values()
        self.wanted = features | self.categorical | self.numeric
        self.all = {column.name for column in sheet.columns}
        self.screened = self.all - self.wanted if screen else set()

    def is_numeric(self, column: Column) -> bool:
        if column.name in self.numeric:
            return True
        is_category = column.name in self.categorical or column.is_categorical
        return not is_category and holds_numbers(column)


class FeatureColumns:
    """The columns that become features, and the reason for each that is left out.

    They are first judged by all that can be told without the decimal mark, which `read` takes.
    """

    def __init__(self, columns: Iterable[Column], named: NamedColumns) -> None:
        self.named = named
        self.columns: list[Column] = []
        self.numeric: list[Column] = []
        self.values: dict[Feature, Array] = {}
        self.left_out: dict[str, str] = {}
        self.remarks: list[str] = []
        for column in columns:
            if reason := self._reason_to_leave_out(column):
                self.left_out[column.name] = reason
            elif named.is_numeric(column):
                self.columns.append(column)
                self.numeric.append(column)
            elif column.name in named.screened and (doubt := kinds.doubt_about_levels(column)):
                self.left_out[column.name] = doubt
            else:
                self.columns.append(column)

    def _reason_to_leave_out(self, column: Column) -> str | None:
        name, named = column.name, self.named
        if name in named.ignore:
            return "ignore="
        if column.is_empty:
            if name in named.wanted:
                raise InputError(f"Column {name!r} is empty, so it cannot be a feature.")
            return "empty"
        if kinds.holds_dates(column):
            if name in named.wanted:
                raise InputError(
                    f"{column.quote(int(column.present.argmax()))}: a date or time cannot be a "
                    "feature. Add a column of numbers made from it, such as an age or a month."
                )
            return "a date or time"
        return kinds.doubt_about_name(column, named.all) if name in named.screened else None

    def read(self, decimal: str) -> None:
        """Fill `values` with the cells of each feature."""
        numeric, named = set(self.numeric), self.named
        for column in self.columns:
            feature = Feature(column.name) if column in numeric else self._category(column)
            values = feature.clean(column, decimal)
            if column in numeric:
                doubt = column.name in named.screened and kinds.doubt_about_numbers(column, values)
                if reason := "empty" if np.isnan(values).all() else doubt:
                    self.left_out[column.name] = reason
                    self.numeric.remove(column)
                    continue
                if column.name not in named.numeric:
                    refuse_missing_codes(column, values)
            self.values[feature] = values
        counters = [c for c in self.columns if self.left_out.get(c.name) == kinds.ROW_COUNTER]
        if not self.values and len(counters) == 1:  # then it is what the table is about
            feature = Feature(counters[0].name)
            del self.left_out[feature.name]
            self.values[feature] = feature.clean(counters[0], decimal)
        if not self.values:
            raise InputError(" ".join(["No column is left as a feature.", *self._left_out_lines()]))

    def _category(self, column: Column) -> Feature:
        as_typed = column.name in self.named.categorical
        caseless = not as_typed and not kinds.case_matters(column)
        levels = column.levels(caseless=caseless)
        if not as_typed:
            limits.check_levels(column.name, len(levels), len(column.rows))
        if merged := sorted(set(column.distinct) - set(levels)):
            usual = next(level for level in levels if folded(level) == folded(merged[0]))
            self.remarks.append(
                f"In {column.name}, spellings such as {merged[0]!r} and {usual!r} are one level; "
                f"{suggested('categorical', column.name)} keeps them apart."
            )
        return Feature(column.name, levels if column.present.all() else (*levels, ""), caseless)

    def lines(self) -> Iterator[str]:
        if numbers := [feature.name for feature in self.values if feature.levels is None]:
            yield f"Numbers ({len(numbers):,}): {listed(numbers)}."
        sizes = [f"{f.name} ({counted(len(f.levels), 'level')})" for f in self.values if f.levels]
        if sizes:
            yield f"Categories ({len(sizes):,}): {listed(sizes)}."
        yield from self._left_out_lines()
        # Only NaN differs from itself, among words as among numbers.
        gaps = {feature.name: int((v != v).sum()) for feature, v in self.values.items()}
        missing = listed(f"{name} ({size:,})" for name, size in gaps.items() if size)
        yield f"Missing values: {missing or 'none'}."
        yield from self.remarks
        yield from filter(None, map(_caution, self.values, self.values.values()))

    def _left_out_lines(self) -> Iterator[str]:
        if self.left_out:
            reasons = (f"{name} ({reason})" for name, reason in self.left_out.items())
            yield f"Left out: {listed(reasons, 20)}."
        if set(self.left_out.values()) - {"ignore=", "empty", "a date or time"}:
            yield "Naming a column in features=, numeric= or categorical= brings it in."


def _caution(feature: Feature, values: Array) -> str | None:
    """What may be wrong with a feature, on evidence too weak to act on."""
    name = feature.name
    if feature.levels is None and kinds.could_be_day_numbers(values):
        return f"If {name} holds spreadsheet dates, give {suggested('ignore', name)}."
    spellings: dict[str, str] = {}
    for level in feature.levels or ():
        if (first := spellings.setdefault(level.casefold(), level)) != level:
            return f"In {name}, {first!r} and {level!r} are different levels."
    return None
