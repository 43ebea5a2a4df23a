"""An evaluation as a document, for the terminal and as a page. The answer comes first."""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, SupportsFloat

import numpy as np

from simstudy.core.arrays import Dataset
from simstudy.evaluation import methods_section
from simstudy.evaluation import report_sections as sections
from simstudy.evaluation.comparison_report import comparison_finding, comparison_table
from simstudy.evaluation.dataset import (
    EXTERNAL,
    estimate_and_limits,
    external_of,
    learner_alone,
    net_benefit,
)
from simstudy.plotting import document as doc
from simstudy.plotting.prose import code
from simstudy.plotting.wording import (
    counted,
    digits,
    listed,
    metric_name,
    percent,
    rounded,
    uncertainty,
    with_interval,
)
from simstudy.store.files import figure_files
from simstudy.store.folder import Folder

_TERMS_IN_TERMINAL, _TERMS_ON_PAGE = 20, 200
_SCOPE = "The estimates hold for new rows from the same source as these."
_COLUMNS = {
    "baseline": "Baseline is the score of a model without features.",
    "apparent": "Apparent is the final model's score on the rows that it was fitted to.",
    "optimism": "Optimism is apparent minus estimate.",
}


def _shown(cell: Dataset, value: SupportsFloat) -> str:
    """A value of one protocol and metric, with the digits of their estimate."""
    return rounded(float(value), uncertainty(*estimate_and_limits(cell), float(value)))


def _estimates(dataset: Dataset) -> doc.Table:
    beside = [name for name in _COLUMNS if name in dataset]
    levels = dict.fromkeys(map(percent, dataset["confidence"].values))
    rows = []
    for protocol in dataset["protocol"].values:
        for metric in dataset["metric"].values:
            cell = dataset.sel(protocol=protocol, metric=metric)
            estimate, interval = with_interval(*estimate_and_limits(cell))
            level = percent(float(cell["confidence"]))
            rows.append(
                {"protocol": str(protocol) * ("n_fits" in cell)}
                | {"metric": str(metric), "estimate": estimate}
                | {f"{k} interval".strip(): interval if k == level else "" for k in levels}
                | {name: _shown(cell, cell[name]) for name in beside}
                | {"fits": f"{int(cell['n_fits']):,}" if "n_fits" in cell else ""}
            )
    headings = [key for key in rows[0] if any(row[key] for row in rows)]
    cells = [[row[key] for key in headings] for row in rows]
    note = " ".join(_COLUMNS[name] for name in beside)
    stubs = headings.index("estimate")
    return doc.Table(headings, cells, range(stubs, len(headings)), note, stubs)


def _coefficients(dataset: Dataset, most: int) -> doc.Table:
    """A long list loses its zeros first, and then its end."""
    found, labels = dataset["coefficient"], dataset.get("label")
    values, predicts = found.values, found.attrs["predicts"]
    single = values.shape[1] == 1
    if horizon := dataset.attrs.get("horizon"):
        note = (
            f"The coefficients give the {predicts} h by {horizon:g}; the risk is 1 - exp(-exp(h))."
        )
    elif labels is None:
        note = f"The coefficients give the {predicts} of {dataset.attrs['target']}."
    elif single:
        note = f"The coefficients give the {predicts} of class {labels.values[1]}."
    else:
        softmax = ", whose softmax is its probability" if predicts == "log-odds" else ""
        note = f"The coefficients give each class a score{softmax}."
    note += f" {found.attrs['note']}"
    places = np.arange(len(values))
    if len(values) > most:
        places = places[values.any(1) | (places == 0)][:most]
        zeros = int(np.sum(~values[1:].any(1)))
        note += f" Not shown: {counted(len(values) - len(places), 'term')}"
        note += f", of which {zeros:,} are 0." if zeros else "."
        note += " results.nc and the result's coefficients have all."
    headings = ["term", *map(str, dataset["equation"].values)]
    terms = dataset["term"].values
    rows = [[str(terms[i]), *(digits(value, 4) for value in values[i])] for i in places]
    if single and (predicts == "log-odds" or horizon):
        headings.append("hazard ratio" if horizon else "odds ratio")
        for i, row in zip(places, rows, strict=True):
            row.append(_exponentiated(values[i, 0]) if i else "")
    return doc.Table(headings, rows, range(1, len(headings)), note)


def _exponentiated(coefficient: float) -> str:
    """With two digits of its distance from 1, which is small for a column in small units."""
    if coefficient == 0:
        return "1"
    with np.errstate(over="ignore"):
        ratio = float(np.exp(coefficient))
    return rounded(ratio, min(ratio / 10, abs(coefficient)))


def _beside_baseline(cell: Dataset) -> str:
    metric, value = cell["metric"].item(), float(cell["estimate"])
    if math.isnan(baseline := float(cell.get("baseline", math.nan))):
        return ""
    shown = _shown(cell, baseline)
    if metric == "squared":
        share = f", and {percent(value / baseline)} of" if baseline else ", against"
        return f": an RMSE of {digits(math.sqrt(value))}{share} the {shown} of predicting the mean"
    threshold = json.loads(cell.attrs["config"])["metric"].get(metric, {}).get("threshold")
    if metric == "net_benefit" and threshold and "observed" in cell:
        of_all = _shown(cell, net_benefit(cell, threshold, 1.0))
        return f", against {of_all} for treating all and 0 for treating none"
    how = "for always naming the largest class" if metric == "zero_one" else "without features"
    return f", against {shown} {how}"


def _finding(cell: Dataset) -> str:
    name = metric_name(cell["metric"].item())
    if math.isnan(cell["estimate"]):
        return f"{cell['protocol'].item()} gave no estimate of the {name}."
    settings = json.loads(cell.attrs["config"])["metric"].get(cell["metric"].item(), {})
    if horizon := settings.get("horizon"):
        name += f" at {cell.attrs['target']} = {horizon:g}"
    estimate, interval = with_interval(*estimate_and_limits(cell))
    around = f" ({percent(float(cell['confidence']))} interval {interval})" if interval else ""
    rows = cell.attrs.get("population", "on new rows")
    return f"The {name} {rows} is estimated at {estimate}{around}{_beside_baseline(cell)}."


def _answers(dataset: Dataset) -> list[str]:
    """About the first metric, and those that it cannot stand for."""
    first, metrics = dataset.isel(protocol=0), dataset["metric"].values.tolist()
    if "versus" in dataset.dims:
        shown, rivals = (m for m in metrics if m in (metrics[0], "auc")), dataset["versus"].values
        return [comparison_finding(first.sel(metric=m, versus=k)) for m in shown for k in rivals]
    shown = (m for m in metrics if m in (metrics[0], "auc", "net_benefit", "absolute"))
    return [*(_finding(first.sel(metric=m)) for m in shown), *sections.calibration_finding(dataset)]


def _about_figures(dataset: Dataset) -> str:
    """Which rows the figures show, and how those score beside the table."""
    if "given" in dataset.attrs:
        return ""
    protocol = dataset.attrs["held_out_by"]
    text = (
        f"Each of {counted(dataset.sizes['row'], 'row')} is predicted by the first model of "
        f"{protocol} that had not seen it."
    )
    if share := dataset.attrs.get("held_out_training_share"):
        text += f" On average those models had seen {percent(share)} of the table's rows."
    text += " The figures pool these predictions, which is not how every estimate above is made."
    if "held_out_score" not in dataset:
        return text
    cells = (dataset.sel(protocol=protocol, metric=metric) for metric in dataset["metric"].values)
    scores = (
        f"{metric_name(cell['metric'].item())} {_shown(cell, cell['held_out_score'])} "
        f"({_shown(cell, cell['estimate'])} in the table)"
        for cell in cells
    )
    return f"{text} The plotted rows have {listed(scores)}."


def _blocks(dataset: Dataset, figures: sections.Figures, *, page: bool) -> Iterator[doc.Block]:
    """A `page` has more coefficients than the terminal, and the definitions of the metrics."""
    facts, own, external = dataset.attrs, learner_alone(dataset), external_of(dataset)
    yield from (doc.Paragraph(text, "lead") for text in _answers(dataset))
    if question := facts.get("question"):
        yield doc.Paragraph(f"That answers this question: {question}")
    notes = json.loads(facts.get("notes", "[]"))
    if external is not None:
        answers = _answers(external.assign_attrs(population="in the external table"))
        yield from (doc.Paragraph(text, "lead") for text in answers)
        notes += [f"In the external table: {text}" for text in json.loads(external.attrs["notes"])]
    yield from (doc.Paragraph(text, "warning") for text in json.loads(facts["cautions"]))
    yield doc.Bullets(notes)
    whose = ""
    if "versus" in dataset.dims:
        learner, *rivals = dataset["model"].values.tolist()
        whose = f" of {learner}"
        yield doc.Heading(f"{learner} versus {', '.join(rivals)}")
        yield comparison_table(dataset)
    yield doc.Heading(f"Estimates{whose}")
    yield _estimates(own)
    yield from (*sections.recalibration_blocks(own), *sections.benefit_blocks(own))
    yield doc.Definitions(methods_section.models(dataset).items())
    if "coefficient" in dataset:
        yield doc.Heading("The final model")
        yield _coefficients(dataset, _TERMS_ON_PAGE if page else _TERMS_IN_TERMINAL)
    further = ("subgroups", "stability", EXTERNAL)
    if plots := [figure for name, figure in figures.items() if not name.startswith(further)]:
        yield doc.Heading(f"{'The' if 'given' in facts else 'Held-out'} predictions{whose}")
        yield doc.Paragraph(_about_figures(own))
        yield from plots
    yield from sections.subgroup_blocks(own, figures)
    if external is not None:
        yield from sections.external_blocks(own, external, figures)
    yield from sections.stability_blocks(own, figures)
    yield doc.Heading("Method")
    yield doc.Definitions(methods_section.definitions(dataset, external, in_full=page))
    yield doc.Heading("How the table was understood")
    yield doc.Bullets(facts["table"].splitlines())
    if external is not None:
        yield doc.Heading("The external table", 3)
        yield doc.Bullets(external.attrs["table"].splitlines())


def summary(dataset: Dataset) -> list[doc.Block]:
    """What the terminal shows."""
    return list(_blocks(dataset, {}, page=False))


def write_page(
    dataset: Dataset,
    path: Path,
    blocks: list[doc.Block],
    figures: Mapping[str, Any],
    texts: Mapping[str, str],
) -> None:
    """report.html, which ends with the result's origin; its figures and further texts, by name."""
    from simstudy.plotting.html import as_html
    from simstudy.plotting.style import save_figures, styled

    if command := dataset.attrs["command"]:
        blocks = [*blocks, doc.Heading("To repeat this"), doc.Preformatted(command)]
    made = json.loads(dataset.attrs["provenance"])
    version = f"simstudy {made['versions']['simstudy']}, {made['date']}."
    end = doc.Paragraph(f"{version} Every figure is in {code('results.nc')}.", "note")
    folder, stems = Folder(path), {f"figures/{name}": one for name, one in figures.items()}
    names = ["report.html", *texts, *figure_files(*stems)]
    with folder.reporting(names) as written, styled():
        save_figures(stems.items(), folder)
        for name, text in {**texts, "report.html": as_html([*blocks, end], path)}.items():
            folder.write(name, text)
        written += names


def write_report(dataset: Dataset, folder: Path) -> None:
    from simstudy.evaluation.gallery import CAPTIONS, all_figures

    drawn = all_figures(dataset)
    figures = {k: doc.Figure(f"figures/{k}", CAPTIONS[k.removeprefix(EXTERNAL)]) for k in drawn}
    limits = (
        f"Choosing the best of several evaluations makes its estimate optimistic; use "
        f"{code('tune')} instead."
    )
    if "given" in dataset.attrs:
        limits = "They are optimistic if any of these rows helped to fit or to choose the model."
    title = doc.Heading(f"Predicting {dataset.attrs['target']}", 1)
    note = doc.Paragraph(f"{_SCOPE} {limits}", "note")
    write_page(dataset, folder, [title, *_blocks(dataset, figures, page=True), note], drawn, {})
