"""What in a table would flatter a model, and the table with that mended.

The findings depend on the table alone. One is *applied* unless the user named what it would change:
the protocol, the groups, or the features.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from simstudy.config.factors import as_list
from simstudy.core.arrays import Array, Floats, Ints
from simstudy.evaluation.dependence import Dependence, Evidence
from simstudy.evaluation.duplicate_rows import copy_groups
from simstudy.evaluation.forest_trials import forest_loss, roles_matter
from simstudy.evaluation.leaks import leaking_features
from simstudy.evaluation.recipes import heads
from simstudy.plotting.wording import listed
from simstudy.tables import Table
from simstudy.tables.events import refuse_unnamed_event
from simstudy.tables.table import appearance_codes
from simstudy.tables.words import loose, suggested

_FEWEST_ROWS = 20
_MANY_COPIES = 0.05  # of the rows


class Finding(NamedTuple):
    """A fault of a table.

    `kind` is identifier, copies, time, order or leak. `fault` says what is wrong, `mended` what
    applying it does, and `remedy` how a user asks for that. The columns `left_out` are no features
    once it is applied; `groups` and `times` are indexed by the rows' numbers in the source.
    """

    kind: str
    columns: tuple[str, ...]
    fault: str
    mended: str
    remedy: str
    applied: bool
    left_out: Mapping[str, str]
    groups: Array | None = None
    times: Array | None = None

    @property
    def note(self) -> str:
        """What a result says of it, once it is applied."""
        return f"{self.fault}, so {self.mended}."


def _by_source_row(table: Table, values: Array) -> Array:
    found = np.zeros(table.rows.max() + 1, values.dtype)
    found[table.rows] = values
    return found


def _left_out(findings: Sequence[Finding]) -> dict[str, str]:
    """The columns that the applied findings take from the features, each with its reason."""
    return {k: why for one in findings if one.applied for k, why in one.left_out.items()}


def without_columns(keys: Mapping[str, Any], findings: Sequence[Finding]) -> dict[str, Any]:
    """The keys that read the table without the columns that the applied findings leave out."""
    changed, names = dict(keys), _left_out(findings)
    if not names:
        return changed
    dropped = set(map(loose, names))
    for key in {"features", "numeric", "categorical"} & keys.keys():
        changed[key] = [name for name in as_list(keys[key]) if loose(str(name)) not in dropped]
    if "features" not in keys:
        changed["ignore"] = [*as_list(keys.get("ignore", [])), *names]
    return changed


def with_roles(table: Table, findings: Sequence[Finding]) -> Table:
    """With the groups and times of the applied findings, and a summary that says so."""
    summary = table.summary
    for name, reason in _left_out(findings).items():
        summary = tuple(line.replace(f"{name} (ignore=)", f"{name} ({reason})") for line in summary)
    changed = table = replace(table, summary=summary)
    for one in (one for one in findings if one.applied):
        source = listed(one.columns) or ("copies" if one.kind == "copies" else "the rows' order")
        if one.groups is not None:
            codes = appearance_codes(one.groups[changed.rows])
            line = f"Groups: {codes.max() + 1:,}, from {source}."
            changed = replace(changed, groups=codes, summary=(*changed.summary, line))
        if one.times is not None:
            times = one.times[changed.rows]
            line = f"Times: {len(np.unique(times)):,}, from {source}."
            changed = replace(changed, times=times, summary=(*changed.summary, line))
    return table if changed is table else changed.in_time_order().digested()


def _joined(first: Ints, second: Ints) -> Ints:
    """The finest groups that divide neither of two groupings."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = len(first)
    links = coo_array((np.ones(size), (first, size + second)), (2 * size, 2 * size))
    return connected_components(links, directed=False)[1][first]


@dataclass(frozen=True)
class _Examiner:
    table: Table
    own_protocol: bool
    own_features: bool

    def _dropping(self, name: str, reason: str) -> dict[str, str]:
        """A column with a role is no feature, unless the user chose it or it is the only one."""
        names = [feature.name for feature in self.table.encoder.features]
        return {name: reason} if name in names and names[1:] and not self._is_named(name) else {}

    def _is_named(self, name: str) -> bool:
        reading = self.table.encoder.reading
        return self.own_features or loose(name) in map(loose, reading.numeric + reading.categorical)

    def _with(self, *findings: Finding) -> Table:
        return with_roles(self.table, [one._replace(applied=True) for one in findings])

    def _grouping(self, copies: Ints | None, subjects: Evidence | None) -> Finding | None:
        """Of repeated subjects, which then keep their copies with them; else of copies alone."""
        if subjects:
            name, groups = subjects.column, appearance_codes(subjects.values)
            if copies is not None and (both := _joined(groups, copies)).max() >= groups.max() / 2:
                groups = both
            found = Finding(
                "identifier",
                (name,),
                f"Rows with the same {name} are alike",
                f"each {name} is kept on one side of every split",
                f"If you will predict for a new {name}, give {suggested('groups', name)} and no "
                "protocol.",
                not self.own_protocol,
                self._dropping(name, "it names the groups"),
                _by_source_row(self.table, groups),
            )
            if subjects.conclusive or roles_matter(self._with(found)):
                return found
        if copies is None:
            return None
        count = len(copies) - int(copies.max()) - 1
        found = Finding(
            "copies",
            (),
            f"{count:,} rows are copies of others",
            "copies are kept on one side of every split",
            "Remove them, or leave protocol out.",
            not self.own_protocol,
            {},
            _by_source_row(self.table, copies),
        )
        many = count > _MANY_COPIES * len(copies)
        return found if many or roles_matter(self._with(found)) else None

    def _ordering(self, sign: Evidence | None, *, applied: bool) -> Finding | None:
        if sign is None:
            return None
        name, undated = sign.column, np.isnan(sign.values)
        times: Floats = np.where(undated, np.nanmin(sign.values), sign.values)
        mended = "each model is trained on earlier rows than it is tested on"
        if undated.any():
            mended += f"; the {undated.sum():,} rows without a {name} count as the earliest"
        found = Finding(
            "time" if name else "order",
            (name,) if name else (),
            f"Rows that are near in {name} are alike"
            if name
            else "Neighbouring rows are alike, as in a table that is in order of time",
            mended,
            f"If you will predict the future, give {suggested('time', name or 'COLUMN')} and no "
            "protocol.",
            applied,
            self._dropping(name, "it gives the times"),
            times=_by_source_row(self.table, times),
        )
        return found if sign.conclusive or roles_matter(self._with(found)) else None

    def dependence(self) -> list[Finding]:
        """At most one finding, or two for a panel whose future is harder than its new subjects."""
        table = self.table.without_censoring()
        at_random = table.times is None and table.groups is None and table.places is None
        copies = copy_groups(table) if at_random else None
        counted = np.full(len(table.y), True)
        everything = screen = Dependence(table, counted)
        if copies is not None:
            first = np.unique(copies, return_index=True)[1]
            screen = Dependence(table, np.isin(np.arange(len(counted)), first))
        subjects = screen.subjects()
        if copies is not None and not subjects and (named := everything.subjects()):
            subjects = named if named.conclusive else None
        if not at_random:
            found = list(self._codes(subjects))
            sign = screen.time(calendar_only=True) if table.times is None else None
            return [*found, *filter(None, [self._ordering(sign, applied=False)])]
        grouping = self._grouping(copies, subjects)
        has_subjects = bool(grouping and grouping.columns)
        # Within subjects, a column such as `week` counts visits, and marks no calendar.
        sign = screen.time(calendar_only=has_subjects)
        ordering = self._ordering(sign, applied=not self.own_protocol)
        if not (ordering or has_subjects):
            ordering = self._ordering(screen.row_order(), applied=not self.own_protocol)
        if not (grouping and ordering):
            found = list(filter(None, [grouping, ordering]))
        elif forest_loss(self._with(ordering)) > forest_loss(self._with(grouping)):
            later = grouping._replace(mended="the interval allows for that")
            found = [ordering, later] if has_subjects else [ordering]
        else:
            found = [grouping]
        return [*found, *self._codes(subjects if has_subjects and self.own_protocol else None)]

    def _codes(self, subjects: Evidence | None) -> Iterator[Finding]:
        """A subject's code is no predictor, even where the user has chosen the splits."""
        if not (subjects and (dropped := self._dropping(subjects.column, "it names subjects"))):
            return
        name = subjects.column
        is_category = any(f.name == name and f.levels for f in self.table.encoder.features)
        if self.table.times is not None and is_category:  # later rows have the same subjects
            return
        if subjects.conclusive or self.own_protocol:
            fault = f"The column {name} only names the subjects"
            yield Finding("code", (name,), fault, "it is no feature", "", True, dropped)

    def leaks(self, dependence: Sequence[Finding]) -> Iterator[Finding]:
        """One for the features that simstudy chose, and one for those that the user named."""
        taken = {name for one in dependence for name in one.columns}
        found = leaking_features(self._with(*dependence))
        if len({*found, *_left_out(dependence)}) == len(self.table.encoder.features):
            return
        for named in (False, True):
            names = [name for name in found if name not in taken and self._is_named(name) == named]
            if not names:
                continue
            them, target = "them" if names[1:] else "it", self.table.target
            faults = listed((f"{name} {found[name]}" for name in names), 4)
            yield Finding(
                "leak",
                tuple(names),
                f"Of the columns, {faults}" if names[1:] else f"The column {faults}",
                f"{'they are' if names[1:] else 'it is'} left out",
                f"Unless you will know {them} before {target}, take {them} out of the features.",
                not named,
                dict.fromkeys(names, f"it gives {target} away"),
            )


def examine(table: Table, keys: Mapping[str, Any], *, own_features: bool) -> list[Finding]:
    """The table's faults. With `own_features`, the user has chosen all of them."""
    if not own_features:
        refuse_unnamed_event(table)
    if len(table.y) < _FEWEST_ROWS:
        return []
    examiner = _Examiner(table, "protocol" in heads(keys), own_features or "features" in keys)
    dependence = examiner.dependence()
    return [*dependence, *examiner.leaks(dependence)]
