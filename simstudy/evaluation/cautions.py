"""Choices that are known to flatter a model or to mislead, each with its remedy."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from simstudy.assessment.batch import Run
from simstudy.assessment.setup import Setup
from simstudy.learners.notes import NAN_OUTPUT, Note
from simstudy.plotting.wording import level_text
from simstudy.tables import Table
from simstudy.tables.words import typed, words_of

_FEW_EVENTS = 10
_PREDICTION = re.compile(
    r"\b(pred(icted|ictions?|s)?|prob(a|s|ability)?|risk|logit|forecast|[yp] ?hat)\b"
)


def optimism(label: str, setup: Setup) -> Iterator[str]:
    """Why this protocol's estimate would be too good."""
    procedure, settings = setup.procedures[label], setup.protocols[label].settings()
    if procedure.estimator.training_error_share == 1:
        yield (
            f"{label} tests the model on the rows that it was fitted to, which is optimistic. "
            "Use cross-validation: protocol=kfold."
        )
        return
    if len(setup.grid) > 1 and not procedure.tuning.nests:
        in_place = setup.problem.times or setup.problem.coordinates
        nesting = "the default protocol, tuned" if in_place else "protocol=nested"
        yield (
            f"{label} reports the score of the best of {len(setup.grid)} candidates on the rows "
            f"that chose it, which is optimistic. Use {nesting}."
        )
    problem = setup.problem
    forward = bool(problem.times) and procedure.respects("order", problem)
    apart = procedure.respects("distance", problem)
    if problem.times and not forward:
        yield (
            f"{label} does not keep the order in time: it trains on later rows than it tests, "
            "which is optimistic for the future. Leave protocol out, or use protocol=forward."
        )
    elif problem.coordinates and not (forward or apart):
        yield (
            f"{label} ignores the places, so it tests next to rows that it has trained on, which "
            "is optimistic for new areas. Leave protocol out, or use protocol=spatial_kfold."
        )
    elif problem.groups and not (forward or apart or procedure.respects("groups", problem)):
        remedy = (
            f"Set protocol.{label}.grouped=true"
            if settings.get("stratified") is False and "outer" not in settings
            else "Leave protocol out, or use protocol=grouped_kfold"
        )
        yield (
            f"{label} ignores the groups, so it tests on groups that it has trained on, which is "
            f"optimistic for new groups. {remedy}."
        )
    steps = (step for one in setup.grid.candidates for step in one.preparation.values())
    if procedure.estimator.uses_all_rows and any(step.supervised for step in steps):
        yield (
            f"{label} tests on rows that helped to choose the features, which is optimistic. "
            "Use protocol=kfold."
        )
    memorises = any(one.memorises for one in setup.grid.candidates)
    if procedure.estimator.training_error_share and memorises:
        yield (
            f"{label} leans on the training error, which is optimistic for a learner that can "
            "memorise its rows. Use protocol=kfold or protocol=bootstrap632plus."
        )


def _misleading(label: str, setup: Setup) -> Iterator[str]:
    procedure = setup.procedures[label]
    ranking = [name for name, m in setup.metrics.items() if m.ranks]
    if ranking and procedure.estimator.aggregate == "pooled":
        yield (
            f"{label} pools the scores of different models for {' and '.join(ranking)}, which "
            "biases it, most of all with small folds. Use stratified folds with aggregate=auto, "
            "or protocol=leave_pair_out."
        )
    used = (procedure.interval(metric) for metric in setup.metrics.values())
    if procedure.respects("groups", setup.problem) and any(m and m.independent_rows for m in used):
        named = "interval" in setup.protocols[label].settings()
        remedy = f"Set protocol.{label}.interval=auto" if named else "Leave protocol out"
        yield (
            f"The interval of {label} takes the rows of a group as independent, so it is too "
            f"narrow. {remedy}."
        )


def _leaks(setup: Setup) -> Iterator[str]:
    steps = (c.preparation for c in setup.grid.candidates)
    for label, step in {k: s for own in steps for k, s in own.items() if not s.inside}.items():
        leak = "learns from all rows, the test rows among them"
        if step.resamples:
            leak = (
                "resamples before the rows are split, so test rows shape the training sets, or "
                "have copies and near copies in them"
            )
        yield f"The step {label} {leak}, which is optimistic. Set step.{label}.inside=true."


def _already_predictions(table: Table) -> Iterator[str]:
    """If every feature is named as a prediction is, or the only one could be a probability."""
    features, x = table.encoder.features, table.x
    named = all(_PREDICTION.search(" ".join(words_of(one.name))) for one in features)
    in_range = x.shape[1] == 1 and table.kind.classes == 2 and not table.encoder.by_position
    if (named and x.shape[1] <= 3) or (in_range and ((x > 0) & (x < 1)).mean() > 0.9):
        yield (
            f"If {features[0].name} already holds a model's predictions, these figures are not "
            f"that model's, since evaluate fits a new one to it. Use simstudy validate with "
            f"predictions={typed(features[0].name)}."
        )


def _few_events(table: Table) -> Iterator[str]:
    if horizon := table.kind.horizon:
        events = np.sum(table.kind.stratum(table.y) * (table.y <= horizon))
        if events < _FEW_EVENTS:
            yield f"There are only {events} events by the horizon, so the estimates are rough."
    if table.labels:
        sizes = np.bincount(table.y.astype(int))
        if sizes.min() < _FEW_EVENTS:
            yield (
                f"The class {table.labels[sizes.argmin()]!r} has only {sizes.min()} of the rows, "
                "so every estimate is rough. simstudy advise says how many rows would do."
            )


def _groups_across_tiles(setup: Setup, table: Table) -> Iterator[str]:
    if table.groups is None or table.places is None:
        return
    spread = len(np.unique(np.column_stack([table.groups, table.places]), axis=0))
    problem = setup.problem
    for label, own in setup.procedures.items():
        divides = own.respects("distance", problem) and not own.respects("groups", problem)
        if divides and spread > problem.groups:
            yield (
                f"{label} splits by place, and a group with rows in several places may fall on "
                "both sides. Leave protocol out, which keeps each group whole."
            )


def about_new_rows(table: Table, new: Any) -> Iterator[str]:
    """What the table gives no ground to predict from."""
    frame = table.encoder.clean(new).set_axis(table.encoder.unused(new).index)
    for feature in table.encoder.features:
        known, cells = table.frame[feature.name], frame[feature.name].dropna()
        if feature.levels is None:
            low, high = known.min(), known.max()
            odd, why = ~cells.between(2 * low - high, 2 * high - low), "far outside the table's"
        else:
            odd, why = ~cells.isin(feature.levels), "which is not among the table's"
        if odd.any():
            yield (
                f"New row {odd.idxmax()} has {feature.name} = {level_text(cells[odd].iloc[0])}, "
                f"{why} values. Check it, since the estimates do not hold for such rows "
                f"({odd.sum():,} here)."
            )


def _about_notes(label: str, notes: list[Note]) -> Iterator[str]:
    """A NaN is news only if nothing explains it."""
    failures = {note.text: None for note in notes if note.failed}
    if len(failures) > 1:
        failures.pop(NAN_OUTPUT, None)
    warned = {note.text: None for note in notes if not note.failed}
    yield from (f"A fit failed in {label}: {text}" for text in list(failures)[:3])
    yield from (f"A fit warned: {text}" for text in list(warned)[:3])


def about_fits(runs: Mapping[str, Run], final: Sequence[Note] = ()) -> list[str]:
    """Each thing that the fits met, once; with the warnings of the `final` model's fit."""
    texts = [text for label, run in runs.items() for text in _about_notes(label, run.notes)]
    texts += _about_notes("", [note for note in final if not note.failed])
    return list(dict.fromkeys(texts))


def cautions(setup: Setup, table: Table) -> Iterator[str]:
    for label in setup.protocols:
        yield from (*optimism(label, setup), *_misleading(label, setup))
    yield from (*_leaks(setup), *_groups_across_tiles(setup, table))
    yield from (*_already_predictions(table), *_few_events(table))
