"""Features that give the target away: they restate it, or are known only once it is."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.evaluation.dependence import coded_target, ranks, standardised
from simstudy.tables import Table, kinds
from simstudy.tables.events import is_event, is_follow_up
from simstudy.tables.words import loose
from simstudy.targets import Classes, Numbers

_SCREENED_CELLS = 1_000_000
_MOST_SUMMED = 200
_BY_ZEROS = "tells the target by where it is 0"
_EARLIER = re.compile("pre|prior|past|last|lag|base|hist|fam|risk|score")


def _of_follow_up(table: Table, cells: Floats) -> Iterator[tuple[str, str]]:
    """In a table of times to an event, the times and the events are all outcomes."""
    features = table.encoder.features
    columns = list(zip(features, cells.T, strict=True))
    times = [f.name for f, v in columns if not f.levels and is_follow_up(f.name, v)]
    events = [f.name for f, v in columns if is_event(f.name, v)]
    is_time = not table.labels and is_follow_up(table.target, table.y)
    if (times and is_event(table.target, table.y)) or (events and is_time):
        yield from ((name, "is a time of follow-up, known only at its end") for name in times)
        yield from ((name, "is an outcome of the follow-up") for name in events)


def _stable_order(rows: Array) -> Ints:
    """A stable sort is slow, so only the rows with ties get one."""
    rows = np.ascontiguousarray(rows)
    ordered, order = np.sort(rows), np.argsort(rows)
    tied = ~(ordered[:, 1:] > ordered[:, :-1]).all(1)
    order[tied] = np.argsort(rows[tied], kind="stable")
    return order


def _unexplained(table: Table, cells: Array, rows: Ints) -> Floats:
    """(columns,): the share of the target's variance that the best function of each leaves.

    It is half the mean squared step of the target between neighbours: Rice's estimator.
    """
    order = _stable_order(cells.T)
    if not table.labels:
        scales = (standardised(y[rows]) for y in (coded_target(table), table.y[:, None]))
        return np.minimum(*(np.square(np.diff(y[order, 0])).mean(1) / 2 for y in scales))
    y = table.y[rows]
    shares = np.unique(y, return_counts=True)[1] / len(y)
    changes = np.count_nonzero(np.diff(y[order]), axis=1) - (len(shares) - 1)
    return changes / len(y) / (1 - shares @ shares)


def _off_trend(x: Floats, y: Floats) -> float:
    """One less the squared correlation, of the values or of their ranks, whichever is less."""
    known = ~np.isnan(x)
    pairs = ((x[known], y[known]), (ranks(x[known]), ranks(y[known])))
    products = (standardised(a[:, None]) * standardised(b[:, None]) for a, b in pairs)
    return 1 - max(float(product.mean()) ** 2 for product in products)


def _restating(table: Table, cells: Floats, rows: Ints) -> Iterator[tuple[str, str]]:
    features, y, gaps = table.encoder.features, table.y[rows], np.isnan(cells[rows])
    names = np.array([feature.name for feature in features], object)
    left = _unexplained(table, cells[rows], rows)
    for place in np.flatnonzero(left < 0.1) if not table.labels else ():
        is_coarse = len(np.unique(cells[rows, place])) < min(15, len(np.unique(y)) / 2)
        if features[place].levels or is_coarse or kinds.is_named_as_time(names[place]):
            left[place] = 1  # a number is restated only by a number as fine as itself
            continue
        left[place] = max(left[place], _off_trend(cells[rows, place], y))
        if table.times is not None:  # two series may share a trend, but hardly their changes
            order = np.lexsort([table.times, *([] if table.groups is None else [table.groups])])
            changes = np.diff(cells[order, place]), np.diff(table.y[order])
            left[place] = max(left[place], _off_trend(*changes) / 10)
    # Where many measurements nearly tell a target, as in anatomy, one must tell it far better.
    limit = 0.02 if table.labels else np.clip(left[left >= 0.02].min(initial=1) / 5, 0.002, 0.02)
    found = dict.fromkeys(names[left < limit], "restates the target")
    if (has_gaps := gaps.any(0)).any():
        telling = names[has_gaps][_unexplained(table, gaps[:, has_gaps], rows) < 0.6]
        found |= dict.fromkeys(telling, "tells the target by where it is missing")
    for place in np.argsort(left)[: np.count_nonzero(left < 0.7)] if table.labels else ():
        zero = cells[rows, place] == 0
        is_amount = len(np.unique(cells[rows, place])) >= 15 and not features[place].levels
        # A table that holds one such amount is likely to hold more, so less evidence will do.
        limit = 0.7 if _BY_ZEROS in found.values() else 0.2
        if is_amount and _unexplained(table, zero[:, None], rows)[0] < limit:
            found[names[place]] = _BY_ZEROS
    for name in names[left < 0.6] if table.labels and len(table.target) > 2 else ():
        if loose(table.target) in loose(name) and not _EARLIER.search(name.casefold()):
            found[name] = "is named after the target, and nearly tells it"
    others = [place for place in np.argsort(left) if names[place] not in found]
    if len(others) > 2 and len(rows) >= 50:  # an honest predictor seldom stands so far ahead
        best, second = left[others[:2]]
        ahead = best < (min(0.3, second / 2) if table.labels else min(0.04, second / 5))
        if ahead and _have_signal(table, cells[np.ix_(rows, others[1:])], rows):
            found[names[others[0]]] = "restates the target"
    yield from found.items()


def _have_signal(table: Table, cells: Floats, rows: Ints) -> bool:
    """Whether any of the columns correlates with the target, by Bonferroni's test at 5%."""
    x = np.nan_to_num(cells - np.nansum(cells, 0) / np.maximum(np.isfinite(cells).sum(0), 1))
    y = coded_target(table)[rows]
    sizes = np.outer(np.linalg.norm(x, axis=0), y.std(0))
    z = np.abs(x.T @ (y - y.mean(0))) / np.where(sizes > 0, sizes, np.inf)
    return bool(z.max() > -ndtri(0.025 / z.size))


def _bands(table: Table, cells: Floats, rows: Ints) -> Iterator[tuple[str, str]]:
    """Columns that cut a numeric target into ranges, as `low` does a birth weight."""
    ordered = cells[rows[np.argsort(table.y[rows], kind="stable")]]
    runs = np.count_nonzero(np.diff(ordered, axis=0), axis=0) + 1
    for place in np.flatnonzero((runs > 1) & (runs <= len(rows) / 10)):
        sizes = np.unique(ordered[:, place], return_counts=True)[1]
        name = table.encoder.features[place].name
        ranged = len(sizes) == runs[place] and len(rows) - sizes.max() >= 8
        if ranged and table.times is None and not kinds.is_named_as_measure(name):
            yield name, "is the target, cut into ranges"


def _parts(table: Table, cells: Floats, rows: Ints) -> Iterator[tuple[str, str]]:
    """Columns whose exact sum or difference is the target, or two of which all but give it."""
    features = table.encoder.features
    whole = [p for p, f in enumerate(features) if not (f.levels or np.isnan(cells[rows, p]).any())]
    if not 1 < len(whole) <= min(_MOST_SUMMED, len(rows) / 3):
        return
    x, y = cells[rows][:, whole], table.y[rows]
    signs = np.clip(np.linalg.lstsq(x - x.mean(0), y - y.mean())[0].round(), -1, 1)
    terms = np.flatnonzero(signs) if np.std(y - x @ signs) < 1e-3 * y.std() else _pair(x, y)
    for place in terms:
        yield features[whole[place]].name, "is a term of the sum that makes the target"


def _pair(x: Floats, y: Floats) -> Ints:
    """Two columns that leave a trace of the target's variance, and a fifth of what any one does."""
    with np.errstate(all="ignore"):  # a constant column
        correlation = np.nan_to_num(np.corrcoef(y, x.T))
    own, shared = correlation[0, 1:], correlation[1:, 1:]
    explained = own[:, None] ** 2 + (own - own[:, None] * shared) ** 2 / (1 + 1e-9 - shared**2)
    best = np.unravel_index(explained.argmax(), explained.shape)
    found = len(y) >= 50 and 1 - explained[best] < min(0.003, (1 - np.max(own**2)) / 5)
    return np.array(best if found else [], int)


def _twins(table: Table, cells: Floats, found: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Numbers that rise or fall with one of those `found`, as its logarithm does."""
    numbers = {
        f.name: v for f, v in zip(table.encoder.features, cells.T, strict=True) if not f.levels
    }
    for leak in (name for name in found if name in numbers):
        known = ~np.isnan(numbers[leak])
        for name, values in numbers.items():
            complete = not np.isnan(values[known]).any()
            if complete and _off_trend(values[known], numbers[leak][known]) < 0.01:
                yield name, f"is {leak} in another form"


def _other_outcomes(table: Table) -> dict[str, str]:
    """Of a time to an event: what gives away its time or its event, and other ends of follow-up."""
    features, time = table.encoder.features, np.abs(table.y)
    event, name = table.kind.stratum(table.y).astype(float), table.encoder.reading.event or "event"
    found = {}
    for feature, values in zip(features, table.coded().T, strict=True):
        shared = np.unique(time[values == time])  # another time often ends with the same visit
        if len(shared) >= max(15, len(np.unique(time)) / 4) and (values == time).mean() > 0.2:
            found[feature.name] = "is a time of follow-up, known only at its end"
        elif is_event(feature.name, values) and not _EARLIER.search(feature.name.casefold()):
            found[feature.name] = "is an outcome of the follow-up"
        elif is_follow_up(feature.name, values) and _off_trend(values, time) < 0.75:
            found[feature.name] = "is a time of follow-up, known only at its end"
    unnamed = replace(table, encoder=replace(table.encoder, by_position=True))
    found |= leaking_features(replace(unnamed, y=time, kind=Numbers()))
    found |= leaking_features(replace(unnamed, y=event, kind=Classes(), labels=(0, 1), target=name))
    return found if len(found) < len(features) else {}


def leaking_features(table: Table) -> dict[str, str]:
    """By name, what is wrong with each. Never all of them, since a model needs a feature."""
    if table.kind.horizon:
        return _other_outcomes(table)
    cells = table.coded()
    most = np.clip(_SCREENED_CELLS // cells.shape[1], 300, 5000)
    rows = np.random.default_rng(0).permutation(len(cells))[:most]
    commonest = np.unique(table.y[rows], return_counts=True)[1].max()
    if commonest > len(rows) - 5:
        return {}
    searches = [] if table.encoder.by_position else [_of_follow_up(table, cells)]
    searches.append(_restating(table, cells, rows))
    if not table.labels:
        searches += [_bands(table, cells, rows), _parts(table, cells, rows)]
    found: dict[str, str] = {}
    for search in searches:
        if len(more := dict(search) | found) < cells.shape[1]:
            found = more
    more = dict(_twins(table, cells[rows], found)) | found
    return more if len(more) < cells.shape[1] else found
