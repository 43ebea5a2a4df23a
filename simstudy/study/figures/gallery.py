"""The report's figures: which to draw, what to call them, and their captions."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from simstudy.analysis.measures import variable
from simstudy.analysis.model_measures import AT_POINTS
from simstudy.analysis.results import Position
from simstudy.analysis.statistic import HEAVY, NO_MEAN
from simstudy.config.factors import as_list
from simstudy.core.arrays import Dataset
from simstudy.core.errors import InputError, unknown
from simstudy.plotting import document as doc
from simstudy.plotting.style import save_figures
from simstudy.plotting.wording import capitalised, level_text, one_line
from simstudy.store.files import SAMPLES, Files, figure_files
from simstudy.study.figures import comparisons, grids, measures, power, replicates
from simstudy.study.figures.layout import competing_dim, x_and_hue
from simstudy.study.figures.specs import COMMON, PLOTS
from simstudy.study.report.overview import tuning_text
from simstudy.study.report.view import View, measure_name
from simstudy.study.samples.drawing import draw_panels
from simstudy.study.samples.panels import read_panels

Spec = Mapping[str, Any]
MOST_FACETS = 12
_FUNCTIONS = vars(comparisons) | vars(grids) | vars(measures) | vars(power) | vars(replicates)
_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.I)  # no file on Windows has such a name
_KEYS = {
    "measure": "Bars and bands are 95% Monte Carlo intervals.",
    "dots": "Lines are 95% Monte Carlo intervals.",
    "truth": "Boxes span the quartiles, and whiskers the middle 90%.",
    "decomposition": "Lines are 95% Monte Carlo intervals of the MSE.",
    "cost": "Bars are 95% Monte Carlo intervals.",
    "coverage": "In brackets: the 95% Wilson interval of the coverage.",
    "power": "Bars are 95% Monte Carlo intervals. Under the null, a rejection is false.",
    "p_values": "Where the null hypothesis holds, a valid test stays on or below the diagonal.",
    "heatmap": "! marks heavy tails, and * missing replicates.",
}
_CAPTIONS = {
    "errors": "The distribution of each {method}'s {of} over samples.",
    "truth": "The distribution of the truth over samples.",
    "estimate_vs_truth": "Each sample's estimate against its truth.",
    "decomposition": "The MSE as squared bias plus the variance of the error.",
    "cost": "The error of each {method} against its cost.",
    "coverage": "Intervals around the truth, from the best centred up to the worst misses.",
    "power": "How often each test rejects, against the true value.",
    "p_values": "The cumulative distribution of each test's p-values.",
    "choices": "What each protocol chose. An averaged choice counts for the nearest candidate.",
}


def select(dataset: Dataset, selection: Mapping[str, Any]) -> Dataset:
    """The dataset at some levels, each given as a value or as its text."""
    dims = [str(dim) for dim in dataset["status"].dims if dim != "replicate"]
    for dim, wanted in selection.items():
        if dim not in dims:
            raise unknown("dimension", dim, dims)
        levels = dataset[dim].values.tolist()
        dataset = dataset.isel({dim: [_index(dim, levels, level) for level in as_list(wanted)]})
    return dataset


def _index(dim: str, levels: list[Any], level: Any) -> int:
    for index, known in enumerate(levels):
        if known == level or level_text(known) in (level_text(level), json.dumps(level)):
            return index
    raise unknown(f"level of {dim}", level, levels)


def _or_quantile(view: View, measure: str) -> dict[str, Any]:
    """A figure of this measure or, if it has no expectation in some cell, of its counterpart."""
    robust = variable(measure).robust
    spec = {"measure": measure, "name": "bias" if measure == view.best_bias else measure}

    def has_no_mean(at: Position) -> bool:  # the errors' own tail guards against a chance estimate
        of_errors = np.fmax(view.pareto_k("bias", at), view.pareto_k(view.best_bias, at))
        return of_errors > HEAVY and np.fmax(of_errors, view.pareto_k(measure, at)) > NO_MEAN

    if not robust or not any(map(has_no_mean, view.positions())):
        return spec
    caption = (
        f"{capitalised(measure_name(robust))}, in place of the {measure_name(measure)}, which may "
        f"not exist here: some {view.method}'s errors have very heavy tails."
    )
    return spec | {"measure": robust, "caption": caption}


def _usual_plot(view: View, cells: int, metrics: int) -> dict[str, Any]:
    """Curves, or dots if many methods compete, or else nested loops if the cells are many."""
    x, hue = x_and_hue(view, None, None, {})
    if contrast := view.compared_factor not in (None, x):
        hue = view.compared_factor
    methods = hue or (view.method if view.numeric(x) else x)
    sizes = {dim: len(view.levels[dim]) for dim in view.factors}
    panels = metrics * cells // math.prod(sizes.get(dim or "", 1) for dim in (x, hue))
    if panels > MOST_FACETS:
        return {"plot": "nested_loop"}
    many = len(view.levels[methods]) > (3 if contrast else measures.MOST_BANDS)
    if many and (methods == x or len(view.levels[x]) <= measures.MOST_BANDS):
        return {"plot": "dots", "y": methods} | ({} if methods == x else {"hue": x})
    by_metric = 1 < metrics < panels <= 4 * metrics and not view.estimates
    plot = {"plot": "measure"} | ({"x": x, "hue": hue} if contrast else {})
    return plot | ({"rows": "metric"} if by_metric else {})


def _of_models(view: View, cells: int, metrics: int) -> Iterator[Spec]:
    """Learning curves and boxes where nothing is estimated, and what `points` gives."""
    plot = _usual_plot(view, cells, metrics)
    if view.compared_factor or (not view.estimates and cells > 1):
        heavy = any("!" in view.reading("mean_truth", at).marks for at in view.positions())
        yield plot | {"measure": "median_truth" if heavy else "mean_truth", "name": "mean_truth"}
    if not view.estimates and plot["plot"] != "nested_loop":
        yield {"plot": "truth"} | {key: plot[key] for key in plot.keys() & {"rows"}}
    if cells > 1 and view.has("instability"):
        plot = _usual_plot(view, cells, 1)
        plot |= {"select": {"metric": view.levels["metric"][0]}} if metrics > 1 else {}
        names = view.present(*AT_POINTS)
        one_colour = not competing_dim(view, view.by_size[:1])
        if plot["plot"] == "measure" and one_colour and len(names) == 3:
            yield plot | {"measure": names[:2], "name": "model_variance"}
            names = names[2:]
        yield from (plot | {"measure": name, "name": name} for name in names)


def _summaries(view: View, cells: int, metrics: int) -> Iterator[Spec]:
    shown = [view.best_bias, "variance", "mse"]
    shown += ["coverage"] * (view.has("coverage") and cells * metrics > 1)
    if view.any_estimand and cells > 1:
        shown += view.present("model_se_relative_error", "rejection_rate")
    specs = [_or_quantile(view, measure) for measure in shown]
    if view.heavy_tailed and cells > 1 and specs[0]["measure"] != "median_error":
        specs.insert(3, {"measure": "median_error", "name": "median_error"})
    yield from (_usual_plot(view, cells, metrics) | spec for spec in specs)
    large = len(view.by_size) == 2 and all(len(view.levels[dim]) > 4 for dim in view.by_size)
    if large and metrics * len(view.levels[view.method]) <= MOST_FACETS:
        yield specs[0] | {"plot": "heatmap", "name": "bias_heatmap"}


def _tests(view: View, cells: int, metrics: int) -> Iterator[Spec]:
    if not view.has("rejection_rate"):
        return
    if view.compares and cells > 1:
        shortest = min(len(view.levels[factor]) for factor in view.by_size)
        if metrics * cells <= MOST_FACETS * shortest:
            yield {"plot": "power"}
    if cells * metrics <= 6:
        yield {"plot": "p_values"}


def _without_estimates(view: View, dim: str) -> list[Any]:
    """The levels that have only a truth, in a study where others have an estimate."""
    if view.any_estimand or not view.estimates:
        return []
    others = tuple(axis for axis, name in enumerate(view.dims) if name != dim)
    succeeded = (view.values("n_failed") < view.values("n_replicates")).any(others)
    bare = np.isnan(view.values("median_estimate")).all(others) & succeeded
    return np.array(view.levels[dim], object)[bare].tolist()


def _with_intervals(view: View, metrics: list[str]) -> list[str]:
    return [m for m in metrics if View(select(view.dataset, {"metric": m})).has("coverage")]


def default_specs(view: View) -> list[Spec]:
    cells = math.prod(len(view.levels[factor]) for factor in view.factors)
    bare = _without_estimates(view, "metric")
    most_metrics = MOST_FACETS if cells == 1 else 4
    metrics = [m for m in view.levels["metric"] if m not in bare][:most_metrics]
    kinds = [_tests, _summaries] * view.estimates
    kinds.insert(0 if view.compared_factor else len(kinds), _of_models)
    specs = [spec for kind in kinds for spec in kind(view, cells, len(metrics))]
    if cells * len(metrics) <= 6 and view.estimates:
        specs.append({"plot": "errors"})
    if cells * len(metrics) == 1 and view.has("coverage"):
        specs.append({"plot": "coverage"})
    if view.settings_tuned and cells <= 6:
        specs += [{"plot": "choices", "setting": setting} for setting in view.settings_tuned[:3]]
        specs += [{"plot": "cost"}] * (cells * len(metrics) <= 6 and view.estimates)
    unused = _without_estimates(view, view.method)
    methods = [m for m in view.levels[view.method] if m not in unused]
    shown = {"metric": metrics, view.method: methods}
    if shown := {dim: own for dim, own in shown.items() if own != view.levels[dim]}:
        specs = [{"select": shown, **spec} for spec in specs]
    if len(metrics) > 1 and (covered := _with_intervals(view, metrics)) != metrics:
        own = {"select": shown | {"metric": covered}} if covered else {}
        specs = [{**spec, **own} if spec.get("measure") == "coverage" else spec for spec in specs]
    return specs + [{"plot": "truth", "select": {"metric": bare}}] * bool(bare)


def _caption(view: View, spec: Spec) -> str:
    kind = spec["plot"]
    measures = as_list(spec.get("measure", view.usual_measure))
    names = " and ".join(map(measure_name, measures))
    usual = _CAPTIONS.get(kind, "{names}." if kind in PLOTS else "").format(
        of=spec.get("of", "error"), method=view.method, names=capitalised(names)
    )
    parts = [one_line(spec.get("caption") or usual)]
    if chosen := spec.get("select") if kind in PLOTS else None:
        levels = (
            f"{view.names.of(dim)} = {', '.join(view.level_name(dim, v) for v in as_list(own))}"
            for dim, own in chosen.items()
        )
        parts.append(f"Shown: {'; '.join(levels)}.")
    if view.compares and kind not in PLOTS:
        parts.append("This shows the first learner alone, not the difference.")
    if "bias_conditioned" in measures and view.best_bias in measures:
        parts.append("Conditioned estimator where that is valid.")
    if kind == "choices":
        parts.append(tuning_text(view))
    return " ".join([*parts, _KEYS.get(kind, "")]).strip()


def _name(spec: Spec, taken: set[str]) -> str:
    """Safe as a file name on any system, and not yet `taken` even where case is ignored."""
    details = (v for key in ("measure", "setting", "of") for v in as_list(spec.get(key, [])))
    wanted = str(spec.get("name") or "_".join([spec["plot"], *details]))
    name = stem = re.sub(r"[^A-Za-z0-9_-]+", "_", wanted).strip("_-")[:80] or "figure"
    for number in range(2, len(taken) + 4):
        if name.lower() not in taken and not _DEVICES.fullmatch(name):
            break
        name = f"{stem}_{number}"
    taken.add(name.lower())
    return name


def files_of(specs: Iterable[Spec]) -> list[str]:
    taken: set[str] = set()
    return figure_files(*(f"figures/{_name(spec, taken)}" for spec in specs))


def possible_specs(tuned: Sequence[str], swept: bool, compares: bool) -> list[Spec]:
    """All that `default_specs` may choose, for a study whose results are not yet known."""
    names = ["bias", "variance", "mse", "errors", "coverage", "mean_truth", "truth", *AT_POINTS]
    if swept:
        names += ["median_error", "bias_heatmap"]
    if compares:
        names += ["power", "p_values"]
    if tuned:
        names += ["cost", *(f"choices_{setting}" for setting in tuned)]
    return [{"name": name} for name in names]


def _draw(view: View, folder: Path, index: int, spec: Spec) -> Figure:
    if spec["plot"] in PLOTS:
        plot = _FUNCTIONS[f"plot_{spec['plot']}"]
        keywords = {key: value for key, value in spec.items() if key not in COMMON}
        return plot(select(view.dataset, spec.get("select", {})), **keywords).figure
    if not (panels := read_panels(folder / SAMPLES, index, spec["plot"])):
        raise InputError("No sample is stored for it. Run the study again with the same out.")
    return draw_panels(panels)


def _drawn(view: View, folder: Path, blocks: list[doc.Block]) -> Iterator[tuple[str, Any]]:
    """Each figure with its stem. `blocks` gets it too, or a warning if its spec does not fit."""
    taken: set[str] = set()
    for specs in (view.config.get("figures") or [], default_specs(view)):
        for index, spec in enumerate(specs):
            name = _name(spec, taken)
            try:
                figure = _draw(view, folder, index, spec)
            except InputError as error:
                text = f"The figure {name} is not drawn. {one_line(error)}"
                blocks.append(doc.Paragraph(text, "warning"))
            else:
                yield f"figures/{name}", figure
                blocks.append(doc.Figure(f"figures/{name}", _caption(view, spec)))
        if any(isinstance(block, doc.Figure) for block in blocks):
            break


def draw_figures(view: View, folder: Path) -> list[doc.Block]:
    """Saves the figures, and returns the blocks that show them."""
    blocks: list[doc.Block] = []
    save_figures(_drawn(view, folder, blocks), Files(folder))
    return blocks
