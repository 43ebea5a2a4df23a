"""What every run prints."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from simstudy.analysis.claims import judge
from simstudy.analysis.measures import extra_column, extra_measures
from simstudy.analysis.model_measures import AT_POINTS
from simstudy.analysis.results import Position
from simstudy.core.arrays import Dataset
from simstudy.plotting import document as doc
from simstudy.plotting.prose import TONES, badge, mark
from simstudy.plotting.terminal import show
from simstudy.plotting.wording import counted, one_line
from simstudy.study.report import overview, tables
from simstudy.study.report.notes import notes, partial_note
from simstudy.study.report.verdicts import verdict_list
from simstudy.study.report.view import MeasureValue, View, footnotes, measure_name

MOST_ROWS = 48
MOST_NOTES = 12
_WITH_MCSE = (
    *("bias", "bias_conditioned", "mse", "median_error", "rejection_rate", "correct_choice"),
    *(*AT_POINTS, *tables.OF_UNCERTAINTY),
)
_HEADINGS = {
    "mean_estimate": "estimate",
    "mean_truth": "truth",
    "mse_corrected": "corrected",
    **{"sd_truth": "SD", "truth_q5": "5%", "truth_q95": "95%"},
    "best_truth": "best",
    "model_se_relative_error": "relative error",
    "bias_eliminated_coverage": "bias eliminated",
    "median_direction": "direction",
}

Groups = Mapping[str, Sequence[Position]]
"""The rows under each cell's heading."""


def _row_dim(view: View) -> str:
    if view.estimates:
        return view.compared_factor or view.method
    return (view.by_size or view.varying or ["metric"])[0]


def _groups(view: View) -> Groups:
    dims = [dim for dim in view.varying if dim != _row_dim(view)]
    if (
        view.compared_factor or not view.estimates
    ):  # the models' values of one metric belong together
        dims.sort(key=lambda dim: dim != "metric")
    dims += [view.method] * bool(view.compared_factor)
    groups = {}
    for cell in view.across(dims):
        if rows := [at for at in view.along(_row_dim(view), cell) if view.at("n_replicates", at)]:
            groups[view.label(cell, *dims)] = rows
    return groups


def _abridged(groups: Groups) -> Groups:
    """Cells spread evenly from the first to the last."""
    most = max(2, MOST_ROWS // max(map(len, groups.values())))
    if len(groups) <= most:
        return groups
    kept = {round(i * (len(groups) - 1) / (most // 2 or 1)) for i in range(most // 2 + 1)}
    return {heading: rows for i, (heading, rows) in enumerate(groups.items()) if i in kept}


def _cell(view: View, measure: str, reading: MeasureValue) -> str:
    if isinstance(reading.value, str):
        return badge(reading.value) if reading.value.rpartition(" ")[2] in TONES else reading.value
    of_truth = measure in ("mean_truth", "sd_truth") and not view.estimates
    with_mcse = measure in _WITH_MCSE or of_truth or extra_column(measure)
    return (str(reading) if with_mcse else reading.number) + mark(reading.marks)


def _table(
    view: View, groups: Groups, measures: Sequence[str], read: list[MeasureValue]
) -> doc.Table:
    """Its readings are added to `read`."""
    rows: list[str | list[str]] = []
    dim = _row_dim(view)
    for heading, group in groups.items():
        rows += [heading] * bool(heading)
        for at in group:
            read += (readings := [view.reading(measure, at) for measure in measures])
            level = view.level_name(dim, view.levels[dim][at[dim]])
            rows.append([level, *map(partial(_cell, view), measures, readings)])
    numeric = {i for i, reading in enumerate(readings, 1) if not isinstance(reading.value, str)}
    headings = (_HEADINGS.get(measure, measure_name(measure)) for measure in measures)
    return doc.Table([one_line(dim), *headings], rows, numeric)


def _directions(view: View, groups: Groups) -> Iterator[str]:
    for index, label in enumerate(view.levels[view.method]):
        rows = [at for group in groups.values() for at in group if at[view.method] == index]
        found = [view.at("direction", at) for at in rows]
        counts = (f"{word} in {found.count(word)}" for word in sorted(set(found)))
        yield f"{one_line(label)}: {', '.join(counts) or 'not run'}"


def _measures(view: View, groups: Groups) -> Iterator[doc.Block]:
    shown, read = _abridged(groups), list[MeasureValue]()
    measures = ["mean_estimate", "mean_truth", view.best_bias, "direction", "sd", "mse"]
    measures += ["mse_corrected"] * view.sampled_truth
    measures += ["coverage"] * (view.has("coverage") and not view.any_estimand)
    if not view.estimates:
        measures = [name for name in tables.usual_measures(view) if name != "median_truth"]
    yield _table(view, shown, measures, read)
    if view.any_estimand:  # what methods return besides their estimates
        others = [*view.present("rejection_rate"), *extra_measures(view.dataset)]
        for further in filter(None, [view.present(*tables.OF_UNCERTAINTY), others]):
            yield _table(view, shown, further, read)
    if names := view.present(*AT_POINTS):
        of_one_metric = tables.of_points(view)
        yield _table(of_one_metric, _abridged(_groups(of_one_metric)), names, read)
    if view.compares and view.estimates:
        yield _table(view, shown, tables.measures_of_tests(view), read)
    key = "Error = estimate - truth. In brackets: Monte Carlo standard errors (MCSE)."
    skewed = {
        heading: rows
        for heading, rows in shown.items()
        if view.settings_tuned
        or any("!" in view.reading(m, at).marks for at in rows for m in ("bias", "sd", "mse"))
    }
    if not view.estimates:
        key = (
            "Truth: the fitted model's performance on the population. 5% and 95% are its quantiles "
            "over samples. In brackets: Monte Carlo standard errors (MCSE)."
        )
    elif skewed:
        yield _table(view, skewed, [*tables.QUANTILES, "median_direction"], read)
        key += " 5% to 95% are quantiles of the error, and their direction is the median's."
    yield doc.Paragraph(key, "note")
    yield doc.Definitions([(k, [doc.Paragraph(v, "note")]) for k, v in footnotes(read).items()])
    yield doc.Paragraph(overview.nulls_text(view), "note")
    if len(shown) < len(groups):
        yield doc.Heading(f"Shown: {len(shown)} of {len(groups)} cells; the report has all")
        yield doc.Bullets(list(_directions(view, groups)) * view.estimates)


def _summary(view: View) -> Iterator[doc.Block]:
    yield doc.Heading(overview.headline(view), 1)
    yield doc.Paragraph(overview.size_text(view))
    yield doc.Paragraph(partial_note(view), "warning")
    if verdicts := judge(view.dataset):
        yield from (doc.Heading("Verdicts"), verdict_list(verdicts))
    yield doc.Paragraph(overview.difference_text(view))
    if groups := _groups(view):
        yield from _measures(view, groups)
    if found := notes(view):
        if (more := len(found) - MOST_NOTES) > 0:
            found[MOST_NOTES:] = [f"The report has {counted(more, 'more note')}."]
        yield from (doc.Heading("Notes"), doc.Bullets(found))


def print_summary(dataset: Dataset) -> None:
    """The verdicts, each protocol's figures, and the notes that qualify them."""
    show(_summary(View(dataset, named=False)))
