"""The data as the user passed it, before it is read as a table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from simstudy.core.errors import InputError
from simstudy.learners import Estimator
from simstudy.learners.conventions import takes_kernel
from simstudy.learners.trained import count_rows, take
from simstudy.tables import Reading
from simstudy.tables.in_memory import as_pandas, is_file, is_frame
from simstudy.tables.roles import names_columns
from simstudy.tables.words import loose, tidy

_CLEANING_KEYS = ("categorical", "numeric", "missing", "decimal", "thousands")
_ROW_NUMBER = "number of the row"


def _is_name(value: Any) -> bool:
    return value is not None and names_columns(value)


@dataclass(frozen=True, eq=False)
class UserData:
    """`data` is a file or anything that scikit-learn can index; y is None beside `target=`."""

    data: Any
    y: Any
    keys: Mapping[str, Any]

    @property
    def needs_cleaning(self) -> bool:
        """Whether it is a file, or the keys change its cells, so that it must be read first."""
        picks = not is_frame(self.data) and self._has("features", "ignore")
        names = (self.keys.get(key) for key in ("groups", "weights", "time", "event"))
        holds_others = not is_frame(self.data) and any(map(_is_name, names))
        return is_file(self.data) or picks or holds_others or self._has(*_CLEANING_KEYS)

    def _has(self, *keys: str) -> bool:
        return any(np.size(self.keys.get(key, ())) for key in keys)

    @property
    def can_pass_unread(self) -> bool:
        """Whether an estimator could be given it without its being read as a table."""
        if self.needs_cleaning or self._has("features"):
            return False
        if not is_frame(self.data):
            return self.y is not None and hasattr(self.data, "__getitem__")
        # A column with the target's name may be the target, which reading checks.
        target = self.keys.get("target") or getattr(self.y, "name", None) or "y"
        return self.y is None or not self._places([target])

    def is_no_table(self, estimators: Iterable[Estimator]) -> bool:
        """Whether it is a kernel matrix, a sparse one, images, or a list of texts or records."""
        if any(takes_kernel(one.estimator) for one in estimators) or hasattr(self.data, "toarray"):
            return True
        if is_frame(self.data) or not count_rows(self.data):
            return False
        first = next(iter(self.data))
        return isinstance(first, str | bytes | Mapping) or np.ndim(first) > 1

    def numbered_rows(self) -> tuple[Any, dict[str, Any]]:
        """Data whose one feature numbers the rows, and the keys to read it with.

        The numbers are shuffled, so that they say nothing of a target that is in order.
        """
        numbers = np.random.default_rng(0).permutation(count_rows(self.data))
        if not is_frame(self.data):
            return numbers[:, None], {}
        return as_pandas(self.data).assign(**{_ROW_NUMBER: numbers}), {"features": [_ROW_NUMBER]}

    @cached_property
    def names(self) -> list[str]:
        return [tidy(str(name)) for name in getattr(self.data, "column_names", self.data.columns)]

    def _places(self, names: Iterable[Any]) -> list[int]:
        """Of the columns with these names, spelt exactly or else nearly so."""
        exact = {name: place for place, name in enumerate(self.names)}
        near = {loose(name): place for name, place in exact.items()}
        found = (exact.get(tidy(str(name)), near.get(loose(str(name)))) for name in names)
        return [place for place in found if place is not None]

    def open_columns(self, reading: Reading) -> list[str]:
        """Of a frame: those that no key withholds, or gives another role."""
        target = reading.target if self.y is None else None
        weights = self.keys.get("weights")
        roles = (target, reading.event, reading.groups, *reading.time_columns, weights)
        named = [name for name in roles if isinstance(name, str)]
        withheld = self._places([*reading.ignore, *reading.coordinates, *named])
        return [name for place, name in enumerate(self.names) if place not in withheld]

    def with_columns(self, names: list[str]) -> Any:
        if names == self.names:
            return self.data
        return take(self.data, np.array(self._places(names)), axis=1)

    @cached_property
    def fit_params(self) -> dict[str, Any]:
        whole = self.keys.get("fit_params", {})
        if not isinstance(whole, Mapping):
            raise InputError("fit_params must map the names of fit's arguments to their values.")
        dotted = (key for key in self.keys if key.startswith("fit_params."))
        return {**whole, **{key.partition(".")[2]: self.keys[key] for key in dotted}}
