"""The panels of `show`: what the protocols make of one sample."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simstudy.assessment.batch import Run
from simstudy.core.arrays import Floats, Ints
from simstudy.data.splits import Splits
from simstudy.metrics.base import Output
from simstudy.plotting.wording import cell_text, level_text, metric_name
from simstudy.protocols.predictions import Predictions
from simstudy.study.samples.dependence_panels import has_layout, layout_panel, split_panel
from simstudy.study.samples.example import Example, outputs
from simstudy.study.samples.fit_panels import Fits, against_target, drawable, fit_panel, gives, span
from simstudy.study.samples.panels import DARK, PALE, Mark, Panel, PanelRows
from simstudy.study.samples.sample_plots import UNIT
from simstudy.study.samples.score_curves import KINDS, curve_of, true_curve

_MOST_SPLITS = 10
_MOST_ROWS = 120
_MOST_IN_TIME = 1000
_MOST_TICKS = 10
_USES = {"trains": PALE, "trains again": DARK, "chooses": 3, "tests": 0}
"""What a row can do in a split, and its colour."""


def _holdout(run: Run) -> Predictions | None:
    """What the protocol tested, unless it trained on all rows."""
    tested = run.outcome.tested
    return None if tested is None or np.all(tested.splits.counts[0, 0]) else tested


def _held_out(example: Example, run: Run, output: Output) -> tuple[Floats, Floats] | None:
    """The targets and outputs of every split's test rows."""
    if not (tested := _holdout(run)):
        return None
    if output in tested.outputs:
        values = tested.outputs[output]
    elif tested.models:
        values = tested.models.predict(example.sample.x, tested.splits.test, output)
    else:
        return None
    counted = np.broadcast_to(tested.weight, values.shape) > 0
    return tested.y[counted], values[counted]


def _model_panel(example: Example, run: Run) -> Panel:
    fits = [Fits([run.model], "line", f"returned by {run.label}", run.label)]
    if len(example.cell.grid) > 1:
        fits.append(Fits([example.candidates], "others", "candidates"))
    return fit_panel(example, "The sample and the model", fits)


def _roc_panel(example: Example, run: Run) -> Panel:
    (scores,) = outputs(run.model, example.x, "score")
    marks = [
        Mark("guide", np.array([0.0, 1.0]), np.array([0.0, 1.0])),
        Mark("truth", *true_curve("roc", example, run.model), "true"),
        Mark("line", *curve_of("roc", example.y, scores), "all rows", "resubstitution"),
    ]
    if held_out := _held_out(example, run, "score"):
        label = f"{run.label}'s test rows"
        marks.append(Mark("line", *curve_of("roc", *held_out), label, run.label))
    return Panel("The model's ROC curve", *KINDS["roc"][:2], marks, UNIT, UNIT)


def _tested_panel(example: Example, run: Run) -> Panel | None:
    if gives(example, "score"):
        return _roc_panel(example, run)
    if (tested := _holdout(run)) and tested.models and drawable(example):
        fits = Fits([tested.models], "others", "one model for each split", run.label)
        return fit_panel(example, f"The models that {run.label} tests", [fits])
    if not example.sample.classes and (held_out := _held_out(example, run, "prediction")):
        y, prediction = held_out
        title, target = f"What {run.label} tests", example.sample.target
        return against_target(title, prediction, y, "test rows", run.label, target)
    return None


def _uses(splits: Splits, tested_as: str) -> Iterator[Ints]:
    """For each split, every row's place in `_USES`, or -1."""
    shown = splits.select(slice(0, min(len(splits), _MOST_SPLITS)))
    for s, counts in enumerate(shown.counts[0]):
        uses = np.minimum(counts.astype(np.int64), 2) - 1
        rows = np.arange(splits.n) if shown.test is None else shown.test[0, s]
        uses[rows[shown.weight[0, s] > 0]] = list(_USES).index(tested_as)
        yield uses


def _split_panel(example: Example, runs: list[Run]) -> Panel | None:
    rows = min(len(example.y), _MOST_IN_TIME if example.cell.problem.times else _MOST_ROWS)
    order = np.argsort(example.sample.time_ranks[0], kind="stable")[:rows]
    lines: list[Ints] = []
    ticks = []
    for run in runs:
        if not (tested := _holdout(run)):
            continue
        splits = tested.splits
        own = [uses for inner in run.validator.log.validation for uses in _uses(inner, "chooses")]
        own += _uses(splits, "tests")
        part = f" ({_MOST_SPLITS} of {len(splits):,})" * (len(splits) > _MOST_SPLITS)
        ticks.append((len(lines) + (len(own) - 1) / 2, run.label + part))
        lines += [*own, *[np.full(splits.n, -1)] * 2]
    if not lines:
        return None
    table = np.array(lines[:-2])[:, order]
    marks = []
    for code, (use, colour) in enumerate(_USES.items()):
        line, row = np.nonzero(table == code)
        marks.append(Mark("cells", row.astype(float) + 1, line.astype(float), use, colour))
    xlabel = "row" + f" (the first {rows} of {len(example.y):,})" * (rows < len(example.y))
    return Panel("The splits", xlabel, "", marks, (0.5, rows + 0.5), (len(table), -1), yticks=ticks)


def _wide(marks: list[Mark]) -> bool:
    """Whether the values need a log scale, and allow one."""
    values = np.concatenate([mark.y for mark in marks])
    values = values[np.isfinite(values)]
    return bool(values.size and values.min() > 1e-12 and values.max() > 30 * values.min())


def _estimate_panel(example: Example, runs: list[Run]) -> Panel:
    name, at = example.metric[0], np.arange(float(len(runs)))
    truths = np.concatenate([example.true_values(run.model) for run in runs])
    estimates, ylabel = [run.estimates() for run in runs], metric_name(name)
    if rival := example.rival:
        others = [rival.run(run.label) for run in runs]
        truths -= np.concatenate([example.true_values(other.model) for other in others])
        estimates = [run.minus(other) for run, other in zip(runs, others, strict=True)]
        ylabel += ", learner minus rival"
    marks = [Mark("law", at + 0.04 * len(runs), truths, "true value")]
    for place, run, by_metric in zip(at, runs, estimates, strict=True):
        if (estimate := by_metric.get(name)) is not None:
            marks.append(Mark("dots", np.array([place]), estimate.value, "", run.label))
            if estimate.interval:
                ends = np.concatenate(estimate.interval)
                marks.append(Mark("others", np.array([place, place]), ends, "", run.label))
    values, ylim = np.concatenate([mark.y for mark in marks]), None
    if np.isinf(values).any():  # an open interval runs to the edge
        ylim = span(values, 0.15)
        marks = [replace(mark, y=np.clip(mark.y, *ylim)) for mark in marks]
    ticks = [(float(place), run.label) for place, run in zip(at, runs, strict=True)]
    title, xlim = "Each protocol's estimate, with its interval", (-0.5, len(runs) - 0.5)
    if not any(estimates):
        title, ticks = "The model's true performance", [(place, "") for place, _ in ticks]
    return Panel(title, "", ylabel, marks, xlim, ylim, ticks, logy=_wide(marks))


def _candidate_panel(example: Example, runs: list[Run]) -> Panel:
    name, settings = example.metric[0], example.cell.grid.settings
    at = np.arange(float(len(settings)))
    marks = [Mark("truth", at, example.true_values(example.candidates), "true value")]
    for run in runs:
        chose_by = run.validator.log.candidate_scores
        if chose_by is None or name not in run.outcome.estimates:
            continue
        scores = chose_by.mean(0)
        said, true = run.outcome.estimates[name].value[0], example.true_values(run.model)[0]
        choice = run.outcome.choice[run.outcome.choice >= 0]
        marks += [
            Mark("others", at, scores, "", run.label),
            Mark("dots", at, scores, f"{run.label} says {said:.3g}; true {true:.3g}", run.label),
            Mark("chosen", at[choice], scores[choice], "", run.label),
        ]
    keys = example.cell.grid.tuned
    ticks = [
        (float(c), level_text(*settings[c].values()) if len(keys) == 1 else cell_text(settings[c]))
        for c in range(0, len(settings), -(-len(settings) // _MOST_TICKS))
    ]
    title, xlabel = "Each candidate's score; choices are ringed", "".join(keys) * (len(keys) == 1)
    return Panel(title, xlabel, metric_name(name), marks, xticks=ticks, logy=_wide(marks))


def show_panels(example: Example) -> PanelRows:
    runs = [example.run(label) for label in example.cell.protocols]

    def interest(run: Run) -> int:
        """A few splits make a better picture than one, or than very many."""
        splits = len(tested.splits) if (tested := _holdout(run)) else 0
        return splits if splits <= _MOST_SPLITS else 2

    layout = has_layout(example)
    featured = next(filter(_holdout, runs), runs[0]) if layout else max(runs, key=interest)
    rows: tuple[Panel, Panel | None]
    if rival := example.rival:
        rows = (
            replace(_model_panel(example, featured), title="The learner's model"),
            replace(_model_panel(rival, rival.run(featured.label)), title="The rival's model"),
        )
    elif layout and (tested := _holdout(featured)):
        rows = layout_panel(example), split_panel(example, featured.label, tested.splits)
    else:
        rows = _model_panel(example, featured), _tested_panel(example, featured)
    scores = _candidate_panel if len(example.cell.grid) > 1 and not rival else _estimate_panel
    panels = list(filter(None, [*rows, _split_panel(example, runs), scores(example, runs)]))
    return [panels[:2], panels[2:]] if len(panels) > 2 else [panels]
