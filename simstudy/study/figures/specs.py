"""Checking a study's figure specifications before anything is simulated."""

from collections.abc import Mapping, Sequence
from typing import Any

from simstudy.analysis.estimand import OF_MODELS
from simstudy.analysis.measures import extra_column, on_demand, plottable
from simstudy.config.factors import as_list
from simstudy.core.errors import InputError, unknown
from simstudy.study.figures.layout import PanelLayout, check_layout

PLOTS = {
    "measure": ("measure", "x", "hue", "logx", "logy"),
    "dots": ("measure", "y", "hue"),
    "truth": ("x", "hue"),
    "errors": ("of",),
    "estimate_vs_truth": (),
    "decomposition": (),
    "cost": (),
    "coverage": (),
    "heatmap": ("measure", "x", "y"),
    "nested_loop": ("measure",),
    "choices": ("setting",),
    "power": ("x",),
    "p_values": (),
}
"""The keywords of each `plot_KIND`, besides those of a `PanelLayout`."""
COMMON = ("plot", "caption", "name", "select")
_TYPES: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(("caption", "name", "x", "y", "hue", "setting"), (str, "text")),
    **dict.fromkeys(("logx", "logy"), (bool, "true or false")),
    "select": (Mapping, "a mapping such as {n: 20}"),
}


def _check_spec(spec: Mapping[str, Any], extras: bool) -> None:
    kind = spec["plot"]
    check_layout({key: spec[key] for key in PanelLayout.__annotations__ if key in spec})
    for key, value in spec.items():
        if key not in (known := (*COMMON, *PLOTS[kind], *PanelLayout.__annotations__)):
            raise unknown(f"keyword of the {kind} plot", key, known)
        if key in _TYPES and not isinstance(value, _TYPES[key][0]):
            raise InputError(f"A figure's {key} must be {_TYPES[key][1]}, not {value!r}.")
    measures = spec.get("measure", "bias")
    for measure in (as_list(measures) or [measures]) if kind == "measure" else [measures]:
        is_extra = extras and extra_column(str(measure))
        if not (measure in plottable() or on_demand(str(measure)) or is_extra):
            aside = ("_mcse", "_pareto_k", *OF_MODELS)
            usual = (name for name in plottable() if not name.endswith(aside))
            raise unknown("measure to plot", measure, usual)
    if spec.get("of", "error") not in ("error", "estimate"):
        raise unknown("quantity to plot", spec["of"], ("error", "estimate"))


def check_specs(
    figures: Sequence[Mapping[str, Any]],
    published: Sequence[Mapping[str, Any]],
    *,
    extras: bool = False,
    samples: bool = True,
) -> None:
    """`extras` says whether further numbers may be returned, and `samples` if one can be drawn."""
    for spec in figures:
        if not isinstance(spec, Mapping) or not isinstance(spec.get("plot"), str):
            raise InputError(f"The figure {spec!r} names no plot. Write {{plot: measure, ...}}.")
        if spec["plot"] in PLOTS:
            _check_spec(spec, extras)
            continue
        if not samples:
            raise unknown("plot", spec["plot"], PLOTS)
        from simstudy.study.samples.stored import SAMPLE_PLOTS, check_sample_spec

        if spec["plot"] not in SAMPLE_PLOTS:
            raise unknown("plot", spec["plot"], (*PLOTS, *SAMPLE_PLOTS))
        check_sample_spec(spec)
    if published:
        from simstudy.analysis.published import check_published

        check_published(published)
