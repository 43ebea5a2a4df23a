"""Verdicts on claims, and comparisons with published results, as blocks of a document."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from simstudy.core.errors import without_paths
from simstudy.plotting import document as doc
from simstudy.plotting.prose import badge
from simstudy.plotting.wording import (
    cell_text,
    counted,
    limits_text,
    listed,
    one_line,
    rounded,
    with_mcse,
)

Verdict = Mapping[str, Any]
"""As `judge` returns it, or one of its `cells`."""
_AGREEMENT = {True: "agrees", False: "disagrees", None: "undecided"}


def _interval(found: Verdict) -> str:
    low, high = found["interval"]
    if low is None and high is None:
        return ""
    limits = -math.inf if low is None else low, math.inf if high is None else high
    return limits_text(*limits, lambda limit: rounded(limit, found["mcse"]))


def _statement(verdict: Verdict) -> str:
    """The claim, with the cells in which it was not about a mean."""
    text, cells = one_line(without_paths(verdict["statement"])), verdict["cells"]
    if not (count := sum("by_median" in cell for cell in cells)):
        return text
    where = f" in {count} of {counted(len(cells), 'cell')}" * (len(cells) > 1)
    return f"{text} (by the median error{where}, where the mean may not exist)"


def _evidence(verdict: Verdict) -> str:
    sentences, cells = [], verdict["cells"]
    if verdict["effect"] is not None:
        effect = f"Effect {rounded(verdict['effect'], verdict['mcse'])}"
        if interval := _interval(verdict):
            effect += f" ({100 - 200 * verdict['alpha']:g}% interval {interval})"
        if verdict["cell"]:
            effect += f" at {cell_text(verdict['cell'])}"
        if any("by_median" in cell and cell["cell"] == verdict["cell"] for cell in cells):
            effect += ", by the median"
        elif "conditioned" in (verdict["bias_estimator"] or ""):
            effect += f", by the {verdict['bias_estimator']} bias"
        sentences.append(f"{effect}.")
    if len(cells) > 1:
        holding = sum(cell["verdict"] == "holds" for cell in cells)
        open_ = sum(cell["verdict"] == "unresolved" for cell in cells)
        rest = f", and is not resolved in {open_}" * bool(open_)
        sentences.append(f"Holds in {holding} of {len(cells)} cells{rest}.")
    if any(verdict["failing_cells"]):
        sentences.append(f"Fails at {listed(map(cell_text, verdict['failing_cells']), 4, '; ')}.")
    if verdict["reason"]:
        sentences.append(f"Not decided: {one_line(verdict['reason'])}.")
    if verdict["replicates_needed"]:
        sentences.append(f"About {verdict['replicates_needed']:,} replicates would settle it.")
    return " ".join(sentences)


def _cell_by_cell(cells: Sequence[Verdict]) -> doc.Details:
    rows = []
    for cell in cells:
        result = cell["verdict"] + " by the median" * ("by_median" in cell)
        result += f": {one_line(cell['reason'])}" if cell["reason"] else ""
        effect = with_mcse(cell["effect"], cell["mcse"])
        rows.append([cell_text(cell["cell"]), effect, _interval(cell), result])
    table = doc.Table(["cell", "effect (MCSE)", "interval", "result"], rows, {1, 2})
    return doc.Details("Cell by cell", [table])


def verdict_list(verdicts: Sequence[Verdict], *, cells: bool = False) -> doc.Definitions:
    items = []
    for verdict in verdicts:
        body: list[doc.Block] = [doc.Paragraph(_statement(verdict))]
        body.append(doc.Paragraph(_evidence(verdict), "note"))
        if cells and len(verdict["cells"]) > 1:
            body.append(_cell_by_cell(verdict["cells"]))
        items.append((badge(verdict["verdict"]), body))
    return doc.Definitions(items)


def published_results(rows: Sequence[Mapping[str, Any]]) -> list[doc.Block]:
    """A section for the rows of `compare_published`, if there are any."""
    cells = []
    for row in rows:
        source, quantity, note = (one_line(row[key]) for key in ("source", "quantity", "note"))
        value, ours = row["published"], with_mcse(row["ours"], row["mcse"])
        theirs = "in words" if value is None else f"{value:g} ± {row['tolerance']:g}"
        cells.append([source, quantity, theirs, ours, badge(_AGREEMENT[row["agrees"]]), note])
    headings = ["source", "quantity or finding", "published", "ours (MCSE)", "result", "note"]
    note = (
        "The tolerance stands for the source's rounding and Monte Carlo error. Two figures agree "
        "if our interval reaches into it. A finding in words is tested as a claim, whose effect "
        "is shown."
    )
    table = doc.Table(headings, cells, {2, 3}, note)
    return [doc.Heading("Published results"), table] if rows else []
