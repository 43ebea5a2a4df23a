"""Signs that a table's rows depend on each other: repeated subjects, and an order in time.

Most rest on one statistic: the correlation between rows that a column makes neighbours.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Bools, Floats, Ints
from simstudy.core.errors import InputError
from simstudy.tables import Table, dates, kinds
from simstudy.tables.column import Column
from simstudy.tables.words import words_of

_SIGNIFICANT = 3.3  # standard errors: one chance in 2,000
_EDGE = 25  # a column without a telling name is sought in so many first and last features
_MOST_REGRESSORS, _MOST_FITTED_ROWS = 200, 5000
_LABEL_WORDS = ("id", "no", "nr", "number", "code", "name")
_CLUSTER_WORDS = {
    *("school", "classroom", "teacher", "hospital", "clinic", "centre", "center", "site", "ward"),
    *("practice", "physician", "doctor", "surgeon", "village", "community", "litter", "herd"),
    *("farm", "brood", "nest", "mother", "mom", "dam", "sire", "child", "student", "player"),
    *("speaker", "rater", "firm", "store", "plot", "batch", "cage", "pair", "rat", "mouse"),
    *("dog", "cow", "pig", "horse", "sheep", "chick", "bird", "fish", "plant", "tree", "seed"),
}
"""Names of units that are sampled whole, so that new rows come with new ones."""
_OCCASION_WORDS = {"trend", "wave", "visit", "round", "session", "season"}


class Evidence(NamedTuple):
    """A column, as `values` (n,) that group or order the rows, with NaN where it is missing.

    Evidence that is not `conclusive` counts only once a refit shows that it matters.
    """

    column: str
    values: Floats
    conclusive: bool


class _Candidate(NamedTuple):
    name: str
    values: Floats
    is_text: bool = False
    is_date: bool = False
    is_feature: bool = False

    @property
    def known(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    @property
    def is_calendar(self) -> bool:
        """Whether it holds dates or years."""
        if self.is_date or self.is_text or not kinds.is_named_as_time(self.name):
            return self.is_date
        return bool(self.known.min() >= 1000 and self.known.max() <= 2100) or (
            words_of(self.name)[-1] in ("year", "yr") and self.known.min() > 30
        )


def ranks(values: Floats) -> Floats:
    """Equal values share the mean of their ranks."""
    _, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - sizes / 2)[codes]


def standardised(values: Floats) -> Floats:
    """(n, K) with mean 0 and a total variance of 1."""
    centred = values - values.mean(0)
    return centred / (np.sqrt(np.square(centred).sum(1).mean()) or 1)


def coded_target(table: Table) -> Floats:
    """(n, K), standardised: the indicators of the classes, or the ranks of a number."""
    y, classes = table.y, len(table.labels)
    return standardised(np.eye(classes)[y.astype(int)] if classes else ranks(y)[:, None])


def _levels(values: Floats) -> int:
    return len(np.unique(values[~np.isnan(values)]))


def _candidate_of(column: Column) -> _Candidate:
    """Texts, and dates whose format is ambiguous, are taken in the order of their first rows."""
    is_date = kinds.holds_dates(column) or kinds.is_named_as_date(column.name)
    values = column.plain
    if values is None:
        values = np.where(column.present, column.codes(column.distinct), np.nan)
    if kinds.holds_dates(column):
        with suppress(InputError):
            times = dates.seconds(column.take(column.present), None)[0]
            values = np.full(len(values), np.nan)
            values[column.present] = times
    return _Candidate(column.name, values, column.plain is None and not is_date, is_date)


@dataclass(frozen=True)
class Dependence:
    """`counted` (n,) marks the rows to look at, which leaves out copies."""

    table: Table
    counted: Bools

    @cached_property
    def _shuffled(self) -> Ints:
        """The counted rows in a random order, which then breaks the ties of any stable sort."""
        return np.random.default_rng(0).permutation(np.flatnonzero(self.counted))

    @cached_property
    def _features(self) -> Floats:
        return self.table.coded()

    @cached_property
    def _target(self) -> Floats:
        return coded_target(self.table)

    @cached_property
    def _residuals(self) -> Floats:
        """(n, K), standardised: of a ridge regression on the numbers and the small categories."""
        features = self.table.encoder.features
        widths = np.array([len(feature.names) for feature in features])
        x = self.table.x[:, np.flatnonzero(np.repeat(widths < 8, widths))[:_MOST_REGRESSORS]]
        if self.table.times is not None:  # a shared trend would hide what subjects have in common
            x = np.column_stack([x, self.table.times])
        some = self._shuffled[:_MOST_FITTED_ROWS]
        gaps = np.isnan(x)
        x = np.where(gaps, 0, x - np.nansum(x, 0) / np.maximum((~gaps).sum(0), 1))
        x = x / np.where(x.any(0), np.sqrt(np.square(x).mean(0)), 1)
        y, classes = self.table.y, len(self.table.labels)
        y = self._target if classes else standardised(y[:, None])
        gram = x[some].T @ x[some] + np.eye(x.shape[1]) * x.shape[1] ** 2 / len(some)
        left = y - x @ np.linalg.solve(gram, x[some].T @ y[some])
        return standardised(left if classes else ranks(left[:, 0].round(9))[:, None])

    def _sorted_by(self, values: Floats) -> Ints:
        """The counted rows that have a value, in its order."""
        rows = self._shuffled[~np.isnan(values[self._shuffled])]
        return rows[np.argsort(values[rows], kind="stable")]

    def _correlation(self, signal: Floats, keys: Floats, *, within: bool = False) -> float:
        """Of rows that `keys` make neighbours; 0 unless it is significant.

        If `within`, only rows with equal keys are neighbours.
        """
        rows = self._sorted_by(keys)
        products = (signal[rows[1:]] * signal[rows[:-1]]).sum(1)
        if within:
            products = products[np.diff(keys[rows]) == 0]
        null_error = np.sqrt(min(np.square(products).sum(), len(products)))
        return float(products.mean()) if products.sum() > _SIGNIFICANT * null_error else 0.0

    def _likeness(self, keys: Floats, *, within: bool = False) -> tuple[float, float]:
        """That correlation of the residuals, and the greater of it and the target's."""
        errors = self._correlation(self._residuals, keys, within=within)
        return errors, max(errors, self._correlation(self._target, keys, within=within))

    @cached_property
    def _candidates(self) -> list[_Candidate]:
        """The unused columns, and the features that could be an identifier or a time."""
        table = self.table
        found = [_candidate_of(column.at(table.rows)) for column in table.unused]
        fractional = np.max(self._features[:100] % 1 > 0, axis=0)
        has_names = not table.encoder.by_position
        for place, feature in enumerate(table.encoder.features):
            near_edge = min(place, len(fractional) - 1 - place) < _EDGE
            name, values = feature.name, self._features[:, place]
            named = has_names and (kinds.is_named_as_unit(name) or kinds.is_named_as_time(name))
            if named or (near_edge and not fractional[place]):
                found.append(_Candidate(name, values, bool(feature.levels), is_feature=True))
        return [one for one in found if _levels(one.values) > 1]

    def subjects(self) -> Evidence | None:
        """The column whose repeated values most plainly mark rows that belong together."""
        found = []
        for column in self._candidates:
            if column.is_calendar or not (evidence := self._evidence_of_subjects(column)):
                continue
            _, alike = self._likeness(column.values, within=True)
            if alike > 0.05 or evidence == "name":
                sure = evidence == "design"
                if evidence == "name":  # a few repeats need not matter
                    sure = _levels(column.values) < 0.7 * len(column.known)
                sign = Evidence(column.name, column.values, sure)
                found.append((evidence == "name" and sure and alike > 0.05, sure, alike, sign))
        return max(found, key=lambda one: one[:3])[3] if found else None

    def _evidence_of_subjects(self, column: _Candidate) -> str:
        """What suggests that the column names subjects: its `name`, a panel's or a cluster
        sample's `design`, the `layout` of its values, or nothing."""
        known = column.values[self.counted & ~np.isnan(column.values)]
        levels = _levels(known)
        if not 4 <= levels <= 0.95 * len(known) or len(known) < self.counted.sum() / 2:
            return ""
        words = [word for word in words_of(column.name) if word not in _LABEL_WORDS]
        is_cluster = len(words) == 1 and words[0].removesuffix("id") in _CLUSTER_WORDS
        if kinds.is_named_as_unit(column.name, levels):
            # With few values, a name such as `region_id` is that of a category.
            is_subject = not words or kinds.is_named_as_unit(words[0], levels)
            return "name" if levels >= (5 if is_subject else 10 if is_cluster else 20) else ""
        is_measure = kinds.is_named_as_measure(column.name) or _OCCASION_WORDS.intersection(words)
        commonest = np.unique(known, return_counts=True)[1].max()
        if (known % 1).any() or is_measure or commonest > 0.3 * len(known):
            return ""
        is_code = column.is_text or not column.is_feature or self._is_nominal(column)
        if is_code and (self._is_panel(column, levels) or (is_cluster and levels >= 10)):
            return "design"
        if levels < 10:
            return ""
        is_label = column.is_text and not column.is_feature
        return "layout" if is_cluster or is_label or self._shares(column) else ""

    def _is_nominal(self, column: _Candidate) -> bool:
        """Whether whole numbers are labels: rows with the next one are no more alike than any."""
        rows = self._sorted_by(column.values)
        starts = np.flatnonzero(np.diff(column.values[rows], prepend=-np.inf))
        means = np.add.reduceat(self._target[rows], starts) / np.diff([*starts, len(rows)])[:, None]
        # A quantity's effect is smooth, so successive means differ less than any two do.
        rough = np.square(np.diff(means, axis=0)).sum(1).mean() > means.var(0).sum()
        known = column.values[np.argsort(self.table.rows)]  # as it was before any sorting by time
        known = known[~np.isnan(known)]
        numbered = np.ptp(known) < 1.5 * len(starts) and known.min() in (0, 1)
        return bool(rough or (numbered and np.count_nonzero(np.diff(known)) < 1.2 * len(starts)))

    def _is_panel(self, column: _Candidate, levels: int) -> bool:
        """Whether each of its values is met about once at each value of a column of times."""
        given = [] if self.table.times is None else [_Candidate("time", self.table.times)]
        for other in (*given, *self._candidates):
            if other is column or not (other.is_calendar or kinds.is_named_as_measure(other.name)):
                continue
            pairs = np.nan_to_num(np.column_stack([column.values, other.values])[self.counted])
            cells, times = len(np.unique(pairs, axis=0)), _levels(other.values)
            crossed = cells > 0.98 * len(pairs) and cells > 0.4 * levels * times
            if crossed and (levels >= 8 or other.is_calendar):
                return True
        return False

    def _shares(self, column: _Candidate) -> bool:
        """Whether the rows of each value stand together under a running number, or share at least
        two other columns, as a subject's age and sex."""
        known, levels = column.known, _levels(column.values)
        dense = np.ptp(known) < 1.5 * levels
        if dense and np.count_nonzero(np.diff(known)) < 1.2 * levels and not column.is_text:
            return self._is_nominal(column)
        rows = self._sorted_by(column.values)[:2000]
        same = np.diff(column.values[rows]) == 0
        if same.sum() < 20 or same.all():
            return False
        cells = np.column_stack([self.table.y[rows], self._features[rows, :_MOST_REGRESSORS]])
        steps = np.nan_to_num(np.square(np.diff(cells, axis=0)))
        within, between = steps[same].mean(0), steps[~same].mean(0)
        is_small = levels >= max(20, len(known) / 10)  # a region's rows are alike too, but many
        tolerance = 0.2 if dense and (is_small or not column.is_text) else 0.0
        shared = (within <= tolerance * between) & (between > 0)
        return bool(shared.sum() - column.is_feature >= 2)

    def time(self, *, calendar_only: bool) -> Evidence | None:
        """The date, year or count of periods along which the rows depend the most."""
        found = []
        for column in self._candidates:
            times, known = _levels(column.values), column.known
            if times < 6 or len(known) < 0.9 * len(column.values):
                continue
            is_series = times > 0.8 * len(known) and (column.is_calendar or _is_regular(known))
            is_clock = not column.is_text and kinds.is_named_as_time(column.name) and is_series
            if "birth" in column.name.casefold() or "dob" in words_of(column.name):
                continue
            if not (column.is_calendar or (is_clock and not calendar_only)):
                continue
            errors, alike = self._likeness(column.values)
            # Years that each hold many independent cases are an ordinary predictor.
            if alike > (0.1 if column.is_date or is_series or calendar_only else 0.5):
                sure = errors > 0.1 and (column.is_date or is_series)
                sign = Evidence(column.name, column.values, sure)
                found.append((sure, column.is_date, alike, sign))
        return max(found, key=lambda one: one[:3])[3] if found else None

    def row_order(self) -> Evidence | None:
        """Whether neighbouring rows have alike errors, in a table that was not sorted."""
        order = np.arange(len(self.counted), dtype=float)
        errors = self._correlation(self._residuals, order)
        found = errors > 0.25 and (self._runs_by_calendar() or self._looks_like_series(errors))
        return Evidence("", order, conclusive=False) if found else None

    def _runs_by_calendar(self) -> bool:
        """Whether columns such as `month` and `day` together tell the rows apart, in order."""
        named = (c for c in self._candidates if kinds.is_named_as_time(c.name) and not c.is_text)
        parts = [np.nan_to_num(column.values) for column in named]
        if not any((np.diff(values) >= 0).all() for values in parts):
            return False
        return len(np.unique(np.column_stack(parts), axis=0)) > 0.9 * len(self.counted)

    def _looks_like_series(self, errors: float) -> bool:
        cells = np.column_stack([self.table.y, self._features[:, :_MOST_REGRESSORS]])[self.counted]
        steps, wandering = np.diff(cells, axis=0), np.array([_wanders(one) for one in cells.T[1:]])
        rises, falls = (steps > 0).sum(0), (steps < 0).sum(0)
        against, moves = np.minimum(rises, falls), rises + falls
        sorts = (against == 0) & (moves > len(steps) / 10)
        if (
            len(cells) < 50
            or against[0] < 0.02 * len(steps)
            or (sorts.sum() == 1 and wandering.mean() < 0.6)
        ):
            return False
        if errors > 0.6:
            return bool(wandering.any())
        # A column that runs one way, and then starts again, was sorted within groups.
        restarts = np.fmax.reduce(np.abs(steps)) > np.fmax.reduce(cells - np.fmin.reduce(cells)) / 2
        sorted_within = (against < 0.15 * moves) & (moves > len(steps) / 2) & restarts
        return bool(wandering.mean() > 0.6 and not sorted_within.any())


def _wanders(values: Floats) -> bool:
    """Whether a column moves as a series does: in small steps that add up, either way.

    In a table that is sorted by a column or by classes, the other columns jump about a level.
    """
    known = ranks(values[~np.isnan(values)])
    if len(known) < 20 or np.mean(np.diff(known) == 0) > 0.4 or (np.diff(known) >= 0).all():
        return False
    near, far = (np.square(known[lag:] - known[:-lag]).mean() / 2 for lag in (1, 5))
    return bool(near < 0.5 * known.var() and far > 1.3 * near)


def _is_regular(values: Floats) -> bool:
    """Whether most steps between the distinct values are the same."""
    steps = np.diff(np.unique(values))
    return bool(np.isclose(steps, np.median(steps), rtol=0.05).mean() > 0.8)
