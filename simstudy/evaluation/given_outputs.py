"""What a column of predictions, or a fitted model, says of each row of a cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError, cause
from simstudy.core.failures import CODE_ERRORS
from simstudy.evaluation.cohort import Cohort, CohortSource, class_places
from simstudy.evaluation.model import Model
from simstudy.learners.survival_estimators import is_survival_estimator, survival_outputs
from simstudy.learners.trained import ordered_scores
from simstudy.metrics.base import Output
from simstudy.plotting.wording import listed
from simstudy.protocols.given import Outputs
from simstudy.tables import Table
from simstudy.tables.column import Column, Sheet, written
from simstudy.tables.in_memory import as_pandas, is_frame
from simstudy.tables.load import load_table
from simstudy.tables.missing_codes import refuse_missing_codes
from simstudy.tables.numbers import decimal_mark, holds_numbers, numbers
from simstudy.tables.words import loose, words_of
from simstudy.targets import Classes, Target
from simstudy.targets.times import Times

SCALES = ("auto", "probability", "percent", "logit", "score", "label")
_ROUNDING = 0.01  # for each class, by which probabilities may miss a sum of 1


class ModelOutputs(NamedTuple):
    """`reading` says how the outputs were understood, and `doubt` what else they might be."""

    outputs: Outputs
    reading: str
    doubt: str = ""


def _from_probabilities(shares: Floats) -> Outputs:
    """Of (n, K)."""
    outputs: dict[Output, Floats] = {"prediction": shares.argmax(1) * 1.0, "probability": shares}
    if shares.shape[1] == 2:
        outputs |= {"probability": shares[:, 1], "score": ordered_scores(shares[:, 1])}
    return outputs


def _numbers(columns: Sequence[Column], source: CohortSource) -> Floats:
    """(n, columns)."""
    decimal = decimal_mark(columns, source.reading, source.sheet.separator)
    values = np.column_stack([numbers(column, decimal) for column in columns])
    for column, own in zip(columns, values.T, strict=True):
        if column.name not in source.reading.numeric:
            refuse_missing_codes(column, own)
        if np.isnan(own).any():
            cell = column.quote(int(np.isnan(own).argmax()))
            raise InputError(f"{cell}, which is no prediction.")
    return values


def _in_class_order(columns: Sequence[Column], table: Table) -> list[Column]:
    """By their names if each ends with a class, and else as the classes are when sorted."""
    labels = [loose(written(label)) for label in table.labels]
    ends = [
        max((k for k in labels if loose(column.name).endswith(k)), key=len, default="")
        for column in columns
    ]
    if sorted(ends) != sorted(labels) or len(set(ends)) < len(ends):
        order = sorted(table.labels, key=lambda label: (isinstance(label, str), label))
        return [columns[order.index(label)] for label in table.labels]
    return [columns[ends.index(label)] for label in labels]


def _of_each_class(columns: Sequence[Column], cohort: Cohort, scale: str) -> ModelOutputs:
    table, names = cohort.table, listed(column.name for column in columns)
    if len(columns) != len(table.labels) or scale in ("score", "label"):
        raise InputError(
            f"The target has {len(table.labels)} classes ({listed(table.labels)}), and the "
            f"predictions are in {names}. Give a column of probabilities for each class, or one of "
            "predicted classes; versus= compares models, and task=regression predicts a number."
        )
    columns = _in_class_order(columns, table)
    shares = _numbers(columns, cohort.source) / (100 if scale == "percent" else 1)
    shares = softmax(shares, 1) if scale == "logit" else shares
    total = shares.sum(1)
    if (wrong := (np.abs(total - 1) > _ROUNDING * len(columns)) | (shares < 0).any(1)).any():
        remedy = "Correct them, give scale=logit for logits, or compare two models with versus=."
        if np.allclose(total, 100, _ROUNDING * len(columns)):
            remedy = "If they are percentages, give scale=percent."
        raise InputError(
            f"{names} are not the probabilities of the classes: in row "
            f"{table.rows[wrong.argmax()]} they sum to {total[wrong.argmax()]:.4g}. {remedy}"
        )
    pairs = (f"{c.name} for {written(k)}" for c, k in zip(columns, table.labels, strict=True))
    return ModelOutputs(_from_probabilities(shares), f"probabilities, with {listed(pairs)}")


def _risks_or_scores(column: Column, cohort: Cohort, scale: str) -> tuple[Floats, bool, str]:
    """One column's numbers, whether they are probabilities, and what else they might be."""
    values = _numbers([column], cohort.source)[:, 0] / (100 if scale == "percent" else 1)
    low, high, outside = values.min(), values.max(), (values < 0) | (values > 1)
    if scale in ("logit", "score") or not outside.any():
        return values, scale not in ("logit", "score"), ""
    cell = column.quote(int(outside.argmax()))
    if scale != "auto":
        raise InputError(f"{cell}, which does not suit scale={scale}.")
    guess = "logits, give scale=logit"
    if 0 <= low <= high <= 100:
        guess = "percentages, give scale=percent"
    elif cohort.table.kind.horizon:
        guess = "log hazard ratios, calibration needs the risks by the horizon in their place"
    doubt = (
        f"{cell}, which is no probability, so it is taken as a score that only ranks the rows. It "
        f"runs from {low:.3g} to {high:.3g}: if it holds {guess}. scale=score confirms this "
        "reading."
    )
    return values, False, doubt


def _of_positive_class(column: Column, cohort: Cohort, scale: str) -> ModelOutputs:
    values, is_risk, doubt = _risks_or_scores(column, cohort, scale)
    other, positive = map(written, cohort.table.labels)
    if scale == "logit":
        outputs = _from_probabilities(expit(np.column_stack([-values, values])))
        return ModelOutputs({**outputs, "score": values}, f"log-odds of class {positive}")
    if not is_risk:
        return ModelOutputs({"score": values}, f"scores of class {positive}", doubt)
    if words_of(column.name)[1:][-1:] == [loose(other)] and not other.isdigit():
        doubt = (
            f"By its name {column.name} is the probability of {other}, but it is taken for that of "
            f"{positive}. If the name is right, give positive={other}."
        )
    outputs = _from_probabilities(np.column_stack([1 - values, values]))
    return ModelOutputs(outputs, f"probabilities of class {positive}", doubt)


@singledispatch
def from_columns(
    target: Target, columns: Sequence[Column], cohort: Cohort, scale: str
) -> ModelOutputs:
    """The columns have the cohort's rows. A kind of target may register its own reading."""
    if columns[1:]:
        raise InputError(f"The target is {target.noun}, so name one column. versus= compares two.")
    if scale != "auto":
        raise InputError(f"scale= is for classes, and the target is {target.noun}. Leave it out.")
    return ModelOutputs({"prediction": _numbers(columns, cohort.source)[:, 0]}, "numbers")


@from_columns.register
def _for_classes(
    target: Classes, columns: Sequence[Column], cohort: Cohort, scale: str
) -> ModelOutputs:
    column, labels = columns[0], cohort.table.labels
    if columns[1:]:
        return _of_each_class(columns, cohort, scale)
    many = scale != "label" and len(column.distinct) > 100 * len(labels) and holds_numbers(column)
    places = [-1] if many else class_places(column.distinct, labels)
    if scale in ("auto", "label") and min(places) >= 0:
        codes = np.array(places, float)[column.codes(column.distinct)]
        return ModelOutputs({"prediction": codes}, "predicted classes")
    if scale == "label" or not holds_numbers(column):
        raise InputError(
            f"{column.quote_text(column.distinct[np.argmin(places)])}, which is no class of the "
            f"target. Those are: {listed(labels)}."
        )
    if target.classes > 2:
        return _of_each_class(columns, cohort, scale)
    return _of_positive_class(column, cohort, scale)


@from_columns.register
def _for_times(
    target: Times, columns: Sequence[Column], cohort: Cohort, scale: str
) -> ModelOutputs:
    if columns[1:] or scale == "label":
        raise InputError("For times to an event, name one column of risks or of risk scores.")
    values, is_risk, doubt = _risks_or_scores(columns[0], cohort, scale)
    if not is_risk and scale != "logit":
        return ModelOutputs({"score": values}, "risk scores", doubt)
    if not cohort.source.reading.horizon:
        raise InputError(
            f"Give horizon=, the time by which {columns[0].name} is the risk of an event; or "
            "scale=score, if it only ranks the rows."
        )
    risk = values if is_risk else expit(values)
    outputs: Outputs = {"prediction": risk, "probability": risk, "score": values}
    return ModelOutputs(outputs, f"risks by {target.horizon:g}")


def _features(model: Any, cohort: Cohort) -> Any:
    """The columns that the model was fitted to, or else all that have no role."""
    rows, reading, sheet = cohort.rows, cohort.source.reading, cohort.source.sheet
    if isinstance(model, Model) or not (is_frame(rows) or isinstance(rows, Sheet)):
        return rows
    fitted_to = list(getattr(model, "feature_names_in_", ()))
    if absent := [name for name in fitted_to if not (reading.features or sheet.matches(name))]:
        raise InputError(f"The table lacks {listed(map(repr, absent))}, which the model takes.")
    own = sheet.columns[: rows.shape[1]] if is_frame(rows) else sheet.columns
    aside = {*cohort.roles, *(column.name for column in sheet.find_all(reading.ignore, "ignore"))}
    names = reading.features or fitted_to or [c.name for c in own if c.name not in aside]
    columns = sheet.find_all(names, "features")
    if is_frame(rows):
        frame = as_pandas(rows).iloc[:, [own.index(column) for column in columns]]
    else:
        frame = load_table(rows, replace(cohort.table.encoder.reading, features=tuple(names))).frame
    if fitted_to and not reading.features:
        return frame.set_axis(fitted_to, axis=1)
    return frame.to_numpy() if hasattr(model, "n_features_in_") and not fitted_to else frame


def _of_classifier(model: Any, rows: Any, table: Table) -> Outputs:
    """Each output is the model's own, since its class need not be its most probable one."""

    def has(output: Output, method: str) -> bool:
        return output in model.outputs if isinstance(model, Model) else hasattr(model, method)

    places = np.array(class_places(list(model.classes_), table.labels))
    said, inverse = np.unique(np.ravel(model.predict(rows)), return_inverse=True)
    coded = np.array(class_places(said.tolist(), table.labels), float)
    if len(places) != len(table.labels) or min(*places, *coded) < 0:
        raise InputError(f"A model's classes, {listed(model.classes_)}, are not the target's.")
    outputs: dict[Output, Floats] = {}
    if has("probability", "predict_proba"):
        shares = np.asarray(model.predict_proba(rows), float)
        outputs |= _from_probabilities(shares[:, np.argsort(places)])
    if len(places) == 2 and has("score", "decision_function"):
        outputs["score"] = np.ravel(model.decision_function(rows)) * (1.0 if places[1] else -1.0)
    return outputs | {"prediction": coded[inverse]}


def _of_survival_model(model: Any, rows: Any, horizon: float) -> Outputs:
    if not isinstance(model, Model):
        outputs = survival_outputs(model, rows, horizon, "score")
        return outputs | survival_outputs(model, rows, horizon, "probability")
    outputs = {"score": model.decision_function(rows)}
    if "probability" in model.outputs:
        outputs["prediction"] = outputs["probability"] = model.predict(rows)
    return outputs


def _remedy(rows: Any) -> str:
    remedy = "It must be fitted, and features= can name the columns that it takes."
    if is_frame(rows) and (gaps := as_pandas(rows).isna().any()).any():
        missing = f"Values are missing in {listed(map(repr, gaps.index[gaps]), 5)}"
        return f"{missing}: if it takes those, fill them in or drop the rows. {remedy}"
    return remedy


def from_model(model: Any, cohort: Cohort, scale: str = "auto") -> ModelOutputs:
    """A model without `classes_`, or a function, is read as the column that it returns."""
    rows, table = _features(model, cohort), cohort.table
    try:
        outputs: Outputs = {}
        if table.kind.horizon and (isinstance(model, Model) or is_survival_estimator(model)):
            outputs = _of_survival_model(model, rows, table.kind.horizon)
        elif len(getattr(model, "classes_", ())):
            outputs = _of_classifier(model, rows, table)
        if not all(np.isfinite(values).all() for values in outputs.values()):
            raise ValueError("its output is NaN or infinite")
        if outputs:
            return ModelOutputs(outputs, "a fitted model")
        values = np.asarray(getattr(model, "predict", model)(rows)).reshape(len(table.y), -1)
    except InputError:
        raise
    except CODE_ERRORS as error:
        message = f"The model cannot predict these rows ({cause(error)}). {_remedy(rows)}"
        raise InputError(message) from error
    columns = [Column("the model's output", own, table.rows) for own in values.T]
    return from_columns(table.kind, columns, cohort, scale)


def outputs_of(sources: Mapping[str, Any], cohort: Cohort, scale: str) -> dict[str, ModelOutputs]:
    """By name, from each model or list of columns.

    A rival's model, or its column of probabilities, stays that whatever scale= says of the others.
    """
    found: dict[str, ModelOutputs] = {}
    for name, source in sources.items():
        if isinstance(source, list):
            plain = (column.plain for column in source)
            in_range = (v is not None and not (np.abs(v - 0.5) > 0.5).any() for v in plain)
            own = "auto" if found and all(in_range) else scale
            columns = [column.at(cohort.table.rows) for column in source]
            found[name] = from_columns(cohort.table.kind, columns, cohort, own)
        else:
            found[name] = from_model(source, cohort, "auto" if found else scale)
    return found
