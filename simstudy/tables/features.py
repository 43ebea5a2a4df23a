"""Choosing the features among a sheet's columns, and the kind of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from simstudy.core.arrays import Array, Bools
from simstudy.core.errors import InputError
from simstudy.plotting.wording import counted, listed
from simstudy.tables import kinds, limits
from simstudy.tables.column import Column, Sheet
from simstudy.tables.encoder import Feature
from simstudy.tables.missing_codes import refuse_missing_codes
from simstudy.tables.numbers import holds_numbers
from simstudy.tables.reading import Reading
from simstudy.tables.words import folded, suggested


@dataclass(frozen=True)
class NamedColumns:
    """The columns that each option names, in the sheet's own spelling."""

    features: set[str]
    ignore: set[str]
    categorical: set[str]
    numeric: set[str]

    @classmethod
    def of(cls, sheet: Sheet, reading: Reading) -> "NamedColumns":
        named = {}
        for option in ("features", "ignore", "categorical", "numeric"):
            columns = sheet.find_all(getattr(reading, option) or (), option)
            named[option] = {column.name for column in columns}
        for one, other in (("features", "ignore"), ("categorical", "numeric")):
            if both := named[one] & named[other]:
                raise InputError(f"Column {min(both)!r} is in both {one}= and {other}=.")
        return cls(**named)

    def wants(self, column: Column) -> bool:
        name = column.name
        return name in self.features or name in self.categorical or name in self.numeric

    def is_numeric(self, column: Column) -> bool:
        if column.name in self.numeric:
            return True
        if column.name in self.categorical or column.is_categorical:
            return False
        return holds_numbers(column)


@dataclass
class Selection:
    """The columns on their way to being features, and the reason for each that is left out."""

    wishes: NamedColumns
    names: set[str]
    trusting: bool
    """Columns without names were picked by the caller, so their look is not held against them."""

    numeric: list[Column] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    features: list[Feature] = field(default_factory=list)
    values: list[Array] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def consider(self, columns: Sequence[Column], keep: Bools) -> None:
        """Judge by all that can be told before numbers are read, which takes the decimal mark."""
        for column in (column.take(keep) for column in columns):
            if reason := self._objection(column):
                self.left_out[column.name] = reason
            elif self.wishes.is_numeric(column):
                self.columns.append(column)
                self.numeric.append(column)
            elif self._is_open(column) and (doubt := kinds.doubt_about_levels(column)):
                self.left_out[column.name] = doubt
            else:
                self.columns.append(column)

    def read(self, decimal: str) -> None:
        """Read the cells of the columns still in the running."""
        numeric = set(self.numeric)
        for column in self.columns:
            is_numeric = column in numeric
            feature = Feature(column.name) if is_numeric else self._category(column)
            values = feature.clean(column, decimal)
            if is_numeric and (doubt := self._doubt_about_numbers(column, values)):
                self.left_out[column.name] = doubt
                self.numeric.remove(column)
                continue
            if is_numeric and column.name not in self.wishes.numeric:
                refuse_missing_codes(column, values)
            self.features.append(feature)
            self.values.append(values)
        counters = [c for c in self.columns if self.left_out.get(c.name) == kinds.ROW_COUNTER]
        if not self.features and len(counters) == 1:  # then it is what the table is about
            del self.left_out[counters[0].name]
            self.features.append(Feature(counters[0].name))
            self.values.append(self.features[0].clean(counters[0], decimal))
        if not self.features:
            raise InputError(" ".join(["No column is left as a feature.", *self._left_out_lines()]))

    def _category(self, column: Column) -> Feature:
        as_typed = column.name in self.wishes.categorical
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

    def _is_open(self, column: Column) -> bool:
        return not self.trusting and not self.wishes.wants(column)

    def _objection(self, column: Column) -> str | None:
        if column.name in self.wishes.ignore:
            return "ignore="
        if column.is_empty:
            if self.wishes.wants(column):
                raise InputError(f"Column {column.name!r} is empty, so it cannot be a feature.")
            return "empty"
        if kinds.holds_dates(column):
            if self.wishes.wants(column):
                raise InputError(
                    f"{column.quote(int(column.present.argmax()))}: a date or time cannot be a "
                    "feature. Add a column of numbers made from it, such as an age or a month."
                )
            return "a date or time"
        return kinds.doubt_about_name(column, self.names) if self._is_open(column) else None

    def _doubt_about_numbers(self, column: Column, values: Array) -> str | None:
        if np.isnan(values).all():
            return "empty"
        return kinds.doubt_about_numbers(column, values) if self._is_open(column) else None

    def lines(self) -> Iterator[str]:
        if numbers := [feature.name for feature in self.features if feature.levels is None]:
            yield f"Numbers ({len(numbers):,}): {listed(numbers)}."
        if categories := [
            f"{f.name} ({counted(len(f.levels), 'level')})" for f in self.features if f.levels
        ]:
            yield f"Categories ({len(categories):,}): {listed(categories)}."
        yield from self._left_out_lines()
        # Only NaN differs from itself, among words as among numbers.
        gaps = {
            f.name: int((v != v).sum()) for f, v in zip(self.features, self.values, strict=True)
        }
        missing = listed(f"{name} ({size:,})" for name, size in gaps.items() if size)
        yield f"Missing values: {missing or 'none'}."
        yield from self.remarks
        for feature, values in zip(self.features, self.values, strict=True):
            if caution := _caution(feature, values):
                yield caution

    def _left_out_lines(self) -> Iterator[str]:
        if self.left_out:
            reasons = (f"{name} ({reason})" for name, reason in self.left_out.items())
            yield f"Left out: {listed(reasons, 20)}."
        final = ("ignore=", "empty", "a date or time")
        if any(reason not in final for reason in self.left_out.values()):
            yield "Naming a column in features=, numeric= or categorical= brings it in."


def _caution(feature: Feature, values: Array) -> str | None:
    """What may be wrong with a feature, on evidence too weak to act on."""
    if feature.levels is None and kinds.could_be_day_numbers(values):
        return (
            f"If {feature.name} holds spreadsheet dates, give {suggested('ignore', feature.name)}."
        )
    spellings: dict[str, str] = {}
    for level in feature.levels or ():
        if (first := spellings.setdefault(level.casefold(), level)) != level:
            return f"In {feature.name}, {first!r} and {level!r} are different levels."
    return None
