"""The form in which each learner gets the user's data.

An estimator gets what `cross_validate` would give it. One that cannot take that gets encoded
numbers, with means for missing ones unless its tags allow NaN. No tag says whether an estimator
takes a frame, its texts or its labels, so that is found by fitting it to a few rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.arrays import Array, Ints
from simstudy.core.errors import InputError
from simstudy.data.sample import Sample
from simstudy.evaluation.user_columns import ColumnDecoder, DataForm, OwnInputs
from simstudy.evaluation.user_data import UserData
from simstudy.learners import Estimator, Learner
from simstudy.learners.conventions import classes_in, is_xgboost, takes_kernel, takes_missing
from simstudy.learners.trained import Inputs, count_rows, take
from simstudy.plotting.wording import listed
from simstudy.tables import Table
from simstudy.tables.in_memory import as_pandas, is_file, is_frame

_PREPARERS = ("ColumnTransformer", "FunctionTransformer", "Encoder", "Vectorizer")
_COLUMN_SETTINGS = (
    *("categorical_features", "categorical_feature", "cat_features", "feature_types"),
    *("monotonic_cst", "monotone_constraints", "interaction_cst", "interaction_constraints"),
)
"""Of scikit-learn and its relatives: the settings that list columns, by name or by position."""


@dataclass(frozen=True)
class OnTable(Estimator):
    """An estimator, and the form in which it is shown a table."""

    shown: Any = None

    @property
    def inputs(self) -> Inputs:
        return self.shown


def labels_of(table: Table) -> Array:
    one_kind = len({type(label) for label in table.labels}) == 1
    return np.array(table.labels, None if one_kind else object)


def _lists_columns(learner: Estimator) -> bool:
    return any(
        key.rpartition("__")[2] in _COLUMN_SETTINGS and not isinstance(value, str | None)
        for key, value in (learner.settings() | dict(learner.fit_params or {})).items()
    )


def _variants(learner: Estimator, grid: Mapping[str, Any]) -> list[Estimator]:
    """The first candidate, and those that differ from it in one setting that is no number."""
    axes = {key: values for key, values in grid.items() if key != "learner" and len(values)}
    axes = {key: values for key, values in axes.items() if not key.startswith("step.")}
    first = {key: values[0] for key, values in axes.items()}
    others = ({k: v} for k, values in axes.items() for v in values[1:] if not isinstance(v, Real))
    return [learner.updated(first | change) for change in ({}, *others)]


class _Form(NamedTuple):
    inputs: Inputs
    remark: str = ""  # what the summary says of a learner that gets it
    imputed: bool = False  # its missing values must be filled
    beyond_table: bool = False  # it holds something that the table's digest does not cover


@dataclass(eq=False)
class InputChooser:
    """Sets up learners for a table, and records what each was given.

    `simulated` rows are like the table's, without being its own. An `unread` table only numbers
    the rows of the data. `refused` says that an estimator took no form.
    """

    table: Table
    given: UserData
    sample: Sample
    simulated: bool = False
    unread: bool = False
    refused: bool = False
    taken: list[tuple[Learner, _Form]] = field(default_factory=list)

    @cached_property
    def _has_gaps(self) -> bool:
        return bool(np.isnan(self.table.x).any())

    @cached_property
    def _own(self) -> OwnInputs:
        columns = ColumnDecoder.of(self.table, None if self.unread else as_pandas(self.given.data))
        as_series = self.given.y is None or hasattr(self.given.y, "iloc")
        name = self.table.target if as_series and not is_file(self.given.data) else None
        return OwnInputs(encoder=self.table.encoder, columns=columns, series_name=name)

    @cached_property
    def _positions(self) -> Ints:
        """Where the table has each row of its source."""
        positions = np.zeros(self.table.rows.max() + 1, np.int64)
        positions[self.table.rows] = np.arange(len(self.table.rows))
        return positions

    def _showing(self, data: Any, *, kernel: bool) -> OwnInputs:
        numbered = None
        if self.unread:
            numbered = np.zeros(count_rows(data), np.int64)
            numbered[self.table.x[:, 0].astype(int)] = self.table.rows
        own = replace(self._own, data=data, schema=DataForm.of(data), kernel=kernel)
        return replace(own, numbered=numbered, unread=self.unread)

    @cached_property
    def _every_column(self) -> Any:
        """The data as it was given, less the columns that a key withholds or gives a role."""
        given = self.given
        if is_frame(given.data):
            return given.with_columns(given.open_columns(self.table.encoder.reading))
        return given.data.tocsr() if hasattr(given.data, "tocsr") else given.data

    def _as_given(self, *, kernel: bool) -> list[_Form]:
        """Beside y, every column. Beside `target=`, the table's features, and then every column."""
        given, encoder = self.given, self.table.encoder
        whole = _Form(self._showing(self._every_column, kernel=kernel), beyond_table=self.unread)
        if self.unread or not is_frame(given.data):
            return [whole]
        chosen = [feature.name for feature in encoder.features]
        features = _Form(self._showing(given.with_columns(chosen), kernel=kernel))
        others = [name for name in given.open_columns(encoder.reading) if name not in chosen]
        if encoder.reading.features or not others:
            return [features]
        remark = f"gets every column as it is, with {listed(others)}; ignore= withholds one"
        whole = whole._replace(remark=remark, beyond_table=True)
        return [features, whole] if given.y is None else [whole]

    @cached_property
    def _as_read(self) -> Any:
        return self._own.columns.restore(self.table.frame.copy())

    def _user_rows(self, rows: Ints) -> Any:
        """These rows, for the user's splitter."""
        if self.given.needs_cleaning:
            return take(self._as_read, self._positions[rows])
        return take(self._every_column, rows)

    def _forms(self, learner: Estimator, variants: list[Estimator], steps: bool) -> list[_Form]:
        """The forms of the features that an estimator may get, the user's own first."""
        table, data = self.table, self.given.data
        features = table.encoder.features
        shifted = len(features) != table.x.shape[1] and _lists_columns(learner)
        prepares = any(kind.__name__.endswith(_PREPARERS) for kind in classes_in(learner.estimator))
        needs_own = prepares or shifted
        if steps and needs_own:
            raise InputError(
                "step= works on encoded numbers, and your estimator takes the columns as they "
                "are. Put the step inside the pipeline."
            )
        has_levels = any(feature.levels for feature in features)
        takes_gaps = not steps and all(takes_missing(one.estimator) for one in variants)
        remark = "gets each category as columns of 0 and 1" if has_levels else ""
        kept = None
        if has_levels and table.kind.horizon and not steps:  # Cox's fit refuses collinear columns
            kept = np.flatnonzero(table.encoder.references != np.arange(table.x.shape[1]))
            remark += ", without that of its first level"
        encoded = _Form(Inputs(kept=kept), remark, imputed=self._has_gaps and not takes_gaps)
        # Most estimators would take the codes in a column that categorical= names for amounts.
        named = set(table.encoder.reading.categorical) - {table.target}
        if steps or (named and not needs_own):
            return [encoded]
        if self.simulated:
            own = [_Form(self._own)]
        else:
            kernel = takes_kernel(learner.estimator)
            own = [] if self.given.needs_cleaning else self._as_given(kernel=kernel)
            if not self.unread:
                own.append(_Form(replace(self._own, data=self._as_read, cleaned=self._positions)))
        numbers = type(data) is np.ndarray and data.dtype.kind in "iuf"
        if numbers and data.shape == table.x.shape and not self._has_gaps:
            return own[:1]  # every form is the same numbers
        return own if needs_own or self.unread else [*own, encoded]

    def _with_classes(self, forms: list[_Form], variants: list[Estimator]) -> list[_Form]:
        """With the user's labels, and then with codes, which are all that XGBoost takes."""
        labels = labels_of(self.table)
        if not len(labels):
            return forms
        labelled = [form._replace(inputs=replace(form.inputs, labels=labels)) for form in forms]
        if labels.tolist() == list(range(len(labels))):
            return labelled
        codes = f"gets the classes as 0, 1, ..., in the order {listed(labels.tolist())}"
        coded = [f._replace(remark=", and ".join(filter(None, [f.remark, codes]))) for f in forms]
        needs_codes = set(labels) != set(range(len(labels)))
        if needs_codes and any(is_xgboost(one.estimator) for one in variants):
            return coded
        return labelled + coded

    @cached_property
    def _fit_params(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Those for every fit, and those with an entry for each row, as scikit-learn tells them."""
        fixed, by_row, given = {}, {}, self.given
        length = len(self.table.y) if is_file(given.data) else count_rows(given.data)
        # A file's rows are numbered by their lines.
        ranks = np.argsort(np.argsort(self.table.rows))[self._positions]
        for name, value in given.fit_params.items():
            listing = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
            if listing and count_rows(value) == length:
                by_row[name] = take(value, ranks) if is_file(given.data) else value
            else:
                fixed[name] = value
        return fixed, by_row

    def _takes(self, variants: list[Estimator], form: _Form) -> bool:
        sample = replace(self.sample, weights=None)
        if form.imputed:
            sample = replace(sample, x=np.nan_to_num(sample.x, nan=np.nanmean(sample.x, 1)))
        inputs = replace(form.inputs, by_row=self._fit_params[1])
        return all(OnTable(one.estimator, one.fit_params, inputs).trial(sample) for one in variants)

    def _set_up_estimator(
        self, learner: Estimator, grid: Mapping[str, Any], after_steps: bool
    ) -> tuple[Learner, _Form]:
        fixed, by_row = self._fit_params
        learner = replace(learner, fit_params={**(learner.fit_params or {}), **fixed})
        weighs = any(
            name.endswith("sample_weight") for name in (*(learner.fit_params or ()), *by_row)
        )
        if weighs and self.table.weights is not None:
            raise InputError("weights= already reach fit. Leave sample_weight out of fit_params.")
        variants = _variants(learner, grid)
        for variant in variants:
            variant.check(self.sample.problem)
        of_features = self._forms(learner, variants, after_steps)
        forms = self._with_classes(of_features, variants)
        no_choice = len(forms) == 1 and not self.unread
        form = next((form for form in forms if no_choice or self._takes(variants, form)), None)
        if form is None:
            # The fits will fail. Encoded rows best show why, as they rule out the columns' types.
            self.refused, last = True, forms[len(of_features) - 1]
            form = forms[0] if isinstance(last.inputs, OwnInputs) else last
        inputs = replace(form.inputs, by_row=by_row)
        return OnTable(learner.estimator, learner.fit_params, inputs), form

    def set_up(self, learner: Learner, grid: Mapping[str, Any], *, after_steps: bool) -> Learner:
        """The learner, set up for the first form that the candidates of its `grid` can take."""
        if isinstance(learner, Estimator):
            learner, form = self._set_up_estimator(learner, grid, after_steps)
        elif self.given.fit_params:
            raise InputError(
                f"fit_params are for an estimator's fit, and {learner.label} is built in. Leave "
                "them out, or give an estimator as the learner."
            )
        else:
            form = _Form(Inputs(), imputed=self._has_gaps)
        self.taken.append((learner, form))
        return learner

    def described_table(self) -> Table:
        """With a summary and a digest that cover what the estimators get."""
        import joblib

        table, summary = self.table, self.table.summary
        if self.unread:
            about_features = ("Numbers", "Missing values")
            summary = tuple(line for line in summary if not line.startswith(about_features))
            summary += ("Features: passed to the estimator as they are.",)
        remarks = {f"{one.label} {form.remark}.": None for one, form in self.taken if form.remark}
        beyond = self.given.data if any(form.beyond_table for _, form in self.taken) else None
        further = (beyond, self.given.fit_params or None)
        digest = table.digest
        if any(part is not None for part in further):
            digest = joblib.hash((digest, *further))
        return replace(
            table, summary=(*summary, *remarks), digest=digest, user_rows=self._user_rows
        )
