"""A plan as text, and as a page."""

import math
from collections.abc import Iterator
from pathlib import Path

from simstudy.core.arrays import Dataset
from simstudy.evaluation.report import write_page
from simstudy.planning.wording import StoredPlan, share_error, size_text
from simstudy.plotting import citations
from simstudy.plotting import document as doc
from simstudy.plotting.prose import cited
from simstudy.plotting.wording import digits, limits_text, metric_name

FIGURE, PARAGRAPH = "sample_size", "methods.md"
_CAPTION = (
    "First, the share of samples whose model meets every requirement, with two Monte Carlo "
    "standard errors either side. Then each metric's true value, with its required bounds."
)


def _sizes(plan: StoredPlan) -> doc.Table:
    facts, metrics = plan.facts, plan.dataset["metric"].values.tolist()
    named = {"needed": plan.n, "formula": facts["formula_n"], "asked": facts["asked_n"]}
    named |= {"pilot": facts["pilot_rows"], "largest": None if plan.n else plan.simulated[-1]}
    rows = []
    for n, name in sorted((n, name) for name, n in named.items() if n in plan.simulated):
        share, samples = plan.at(n)["assurance"], plan.at(n)["samples"]
        error = max(100 * share_error(share, samples), 1)
        values = (plan.at(n, metric) for metric in metrics)
        cells = [f"{digits(own['mean'])} ({digits(own['sd'], 2)})" for own in values]
        rows.append([name, f"{n:,}", f"{samples:,.0f}", f"{share:.0%} ({error:.0f})", *cells])
    headings = ["", "rows", "samples", "will do", *map(metric_name, metrics)]
    note = (
        "Will do: the share that meet every requirement, with its Monte Carlo standard error. "
        "Metrics: the models' mean true value, with their SD."
    )
    return doc.Table(headings, rows, range(1, len(headings)), note)


def _signals(plan: StoredPlan) -> Iterator[doc.Block]:
    facts = plan.facts
    if not facts["signals"]:
        return
    rows = [
        [
            f"{one['factor']:g}",
            digits(one["best"]),
            size_text(one),
            limits_text(one["low"], one["high"], "{:,.0f}".format) if one["n"] else "",
        ]
        for one in sorted([facts | {"factor": 1}, *facts["signals"]], key=lambda one: one["factor"])
    ]
    best = f"at {facts['best_at']:,} rows" if facts["best_at"] else "at best"
    notes = ["The pilot's sampling error allows for about this range."] * bool(facts["pilot_rows"])
    notes += [f"The bound on the {plan.measure} moves with the signal."] * facts["usual"]
    yield doc.Heading("If the signal is weaker or stronger")
    headings = ["signal times", f"{plan.measure} {best}", "rows needed", "interval"]
    yield doc.Table(headings, rows, range(4), " ".join(notes))


def _forecast(plan: StoredPlan) -> Iterator[doc.Block]:
    if not (pilot_rows := plan.facts["pilot_rows"]):
        return
    rows = []
    for n in plan.dataset["n"].values.tolist():
        if math.isfinite((own := plan.at(n))["measured"]):
            rows.append([f"{n:,}", digits(own["measured"]), ""])
        elif n > pilot_rows and n % pilot_rows == 0:
            rows.append([f"{n:,}", "", limits_text(own["lower"], own["upper"], digits)])
    yield doc.Heading("Would more data help?")
    yield doc.Paragraph(plan.forecast())
    yield doc.Table(["rows", f"measured {plan.measure}", "forecast (80% band)"], rows, range(3))


def _answer(plan: StoredPlan) -> list[doc.Block]:
    first, *others = plan.answer()
    warnings = (doc.Paragraph(text, "warning") for text in plan.cautions())
    return [doc.Paragraph(first, "lead"), *map(doc.Paragraph, others), *warnings, _sizes(plan)]


def _details(plan: StoredPlan) -> Iterator[doc.Block]:
    yield from (*_forecast(plan), *_signals(plan))
    if "table" in plan.about:
        yield doc.Heading("The pilot table")
        yield doc.Bullets(plan.about["table"])


def _paragraph(plan: StoredPlan) -> list[doc.Block]:
    text = plan.paragraph()
    references = doc.Bullets([citations.reference(key) for key in sorted(cited(text))])
    return [doc.Heading("For a grant or a protocol"), doc.Paragraph(text), references]


def summary(dataset: Dataset) -> list[doc.Block]:
    """What the terminal shows."""
    plan = StoredPlan(dataset)
    return [*_answer(plan), *_details(plan)]


def write_report(dataset: Dataset, folder: Path) -> None:
    from simstudy.planning.figure import plan_figure
    from simstudy.plotting.markdown import as_markdown

    plan = StoredPlan(dataset)
    blocks = [doc.Heading("How many rows does the model need?", 1), *_answer(plan)]
    blocks += [doc.Figure(f"figures/{FIGURE}", _CAPTION), *_details(plan), *_paragraph(plan)]
    texts = {PARAGRAPH: as_markdown(_paragraph(plan))}
    write_page(dataset, folder, blocks, {FIGURE: plan_figure(plan)}, texts)
