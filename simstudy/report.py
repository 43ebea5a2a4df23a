"""Figures, tables and the HTML report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simstudy.study.figures.comparisons import plot_dots, plot_truth
    from simstudy.study.figures.grids import plot_heatmap, plot_nested_loop
    from simstudy.study.figures.measures import plot_cost, plot_decomposition, plot_measure
    from simstudy.study.figures.power import plot_p_values, plot_power
    from simstudy.study.figures.replicates import (
        plot_choices,
        plot_coverage,
        plot_errors,
        plot_estimate_vs_truth,
    )
    from simstudy.study.report.tables import replicates_frame, table
    from simstudy.study.report.writing import write_report

__all__ = [
    "plot_choices",
    "plot_cost",
    "plot_coverage",
    "plot_decomposition",
    "plot_dots",
    "plot_errors",
    "plot_estimate_vs_truth",
    "plot_heatmap",
    "plot_measure",
    "plot_nested_loop",
    "plot_p_values",
    "plot_power",
    "plot_truth",
    "replicates_frame",
    "table",
    "write_report",
]

# Names are imported when first used, so that a run without figures never loads Matplotlib.
_HOMES = (
    *("report.tables", "report.writing", "figures.measures", "figures.replicates"),
    *("figures.comparisons", "figures.grids", "figures.power"),
)


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"simstudy.study.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
