"""Figures, tables and the HTML report."""

from pathlib import Path
from typing import Any


def write_report(dataset: Any, folder: Path) -> None:
    from simstudy.report.page import render

    (Path(folder) / "report.html").write_text(render("base.html.jinja"), encoding="utf-8")
