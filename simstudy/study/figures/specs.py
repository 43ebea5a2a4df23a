"""Checking a study's figure specifications before anything is simulated."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from simstudy.analysis.estimand import OF_MODELS
from simstudy.analysis.measures import extra_column, on_demand, plottable
from simstudy.config.factors import as_list
from simstudy.core.errors import InputError, unknown
from simstudy.study.figures.layout import PanelLayout, named_dims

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
SAMPLE_PLOTS = {
    "fitted_curves": ("samples",),
    "lucky_models": (),
    "score_curves": ("samples", "of"),
    "binomial": (),
}
"""The keywords of each figure of single samples."""
_CURVES = ("roc", "precision_recall", "calibration")
_MOST_SAMPLES = 100
COMMON = ("plot", "caption", "name", "select")
_TYPES: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(("caption", "name", "x", "y", "hue", "setting"), (str, "text")),
    **dict.fromkeys(("logx", "logy"), (bool, "true or false")),
    "select": (Mapping, "a mapping such as {n: 20}"),
}


def _check_keywords(spec: Mapping[str, Any], own: Iterable[str], typed: Container[str]) -> None:
    known = (*COMMON, *own)
    for key, value in spec.items():
        if key not in known:
            raise unknown(f"keyword of the {spec['plot']} plot", key, known)
        if key in typed and not isinstance(value, _TYPES[key][0]):
            raise InputError(f"A figure's {key} must be {_TYPES[key][1]}, not {value!r}.")


def _check_plot(spec: Mapping[str, Any], dims: Sequence[str], extras: bool) -> None:
    kind, keys = spec["plot"], PanelLayout.__annotations__
    for dim in named_dims({key: spec[key] for key in keys if key in spec}):
        if dim not in dims:
            raise unknown("dimension of a figure's panels", dim, dims)
    _check_keywords(spec, (*PLOTS[kind], *keys), _TYPES)
    measures = spec.get("measure", "bias")
    for measure in (as_list(measures) or [measures]) if kind == "measure" else [measures]:
        is_extra = extras and extra_column(str(measure))
        if not (measure in plottable() or on_demand(str(measure)) or is_extra):
            aside = ("_mcse", "_pareto_k", *OF_MODELS)
            usual = (name for name in plottable() if not name.endswith(aside))
            raise unknown("measure to plot", measure, usual)
    if spec.get("of", "error") not in ("error", "estimate"):
        raise unknown("quantity to plot", spec["of"], ("error", "estimate"))


def _check_sample_plot(spec: Mapping[str, Any]) -> None:
    _check_keywords(spec, SAMPLE_PLOTS[spec["plot"]], ["select"])
    count = spec.get("samples", 1)
    if type(count) is not int or not 1 <= count <= _MOST_SAMPLES:
        raise InputError(
            f"samples must be a whole number from 1 to {_MOST_SAMPLES}, not {count!r}."
        )
    for curve in as_list(spec.get("of", _CURVES)) or [""]:
        if curve not in _CURVES:
            raise unknown("curve", curve, _CURVES)


def check_spec(spec: Any, dims: Sequence[str], *, extras: bool, samples: bool) -> None:
    """`extras` says whether further numbers may be returned, and `samples` if one can be drawn."""
    if not isinstance(spec, Mapping) or not isinstance(kind := spec.get("plot"), str):
        raise InputError(f"The figure {spec!r} names no plot. Write {{plot: measure, ...}}.")
    if kind in PLOTS:
        _check_plot(spec, dims, extras)
    elif samples and kind in SAMPLE_PLOTS:
        _check_sample_plot(spec)
    else:
        raise unknown("plot", kind, [*PLOTS, *SAMPLE_PLOTS] if samples else PLOTS)
