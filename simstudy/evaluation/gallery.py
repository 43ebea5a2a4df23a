"""All figures of an evaluation: those of its predictions, its subgroups and its stability."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.core.arrays import Dataset
from simstudy.evaluation import figures as of_predictions
from simstudy.evaluation.dataset import EXTERNAL, external_of, learner_alone
from simstudy.plotting.style import INK, MUTED, PALETTE, new_figure, styled
from simstudy.plotting.wording import metric_name, one_line

CAPTIONS = of_predictions.CAPTIONS | {
    "subgroups": (
        "Each level's figure with its interval; a hollow dot marks a level that is too small. The "
        "dashed line is the estimate for all rows."
    ),
    "stability": (
        "For each row, the range that holds 95% of the refitted models' predictions, against the "
        "final model's."
    ),
}
_PANELS_IN_A_ROW, _MOST_BARS = 3, 1500


def _forest_panel(ax: Axes, cell: Dataset) -> None:
    value, low, high = (cell[f"subgroup_{k}"].values for k in ("estimate", "lower", "upper"))
    colours = [PALETTE[0]] * len(value)
    faces = np.where(cell["subgroup_too_small"].values, "white", colours).tolist()
    if "subgroup_pooled" in cell:
        stems = ("subgroup_pooled", "subgroup_new_site")
        value = np.r_[value, cell["subgroup_pooled"], np.nan]
        low = np.r_[low, [cell[f"{stem}_lower"] for stem in stems]]
        high = np.r_[high, [cell[f"{stem}_upper"] for stem in stems]]
        colours, faces = [*colours, INK, PALETTE[1]], [*faces, INK, INK]
    places, overall = np.arange(len(value)), float(cell["estimate"][0])
    finite = np.r_[value, low, high, overall]
    finite = finite[np.isfinite(finite)]
    if len(finite) and (margin := 0.06 * np.ptp(finite)):  # an open limit runs to the edge
        ax.set_xlim(finite.min() - margin, finite.max() + margin)
    low, high = np.clip([low, high], *ax.get_xlim())
    ax.hlines(places, low, high, colors=colours)
    ax.scatter(value, places, 18, faces, edgecolors=colours, zorder=3)
    ax.axvline(overall, color=MUTED, linestyle="--", linewidth=0.8, zorder=1)
    ax.set_xlabel(metric_name(cell["metric"].item()))


def _forest(data: Dataset) -> Figure:
    by, metrics = one_line(data.attrs["by"])[:24], data.sizes["metric"]
    sizes = zip(data["subgroup"].values, data["subgroup_rows"].values, strict=True)
    labels = [f"{one_line(level)[:24]} (n = {rows:,})" for level, rows in sizes]
    labels += ["pooled", f"a new {by}"] * ("subgroup_pooled" in data)
    rows, columns = -(-metrics // _PANELS_IN_A_ROW), min(metrics, _PANELS_IN_A_ROW)
    size = (1.4 + 2.2 * columns, 0.3 + rows * (0.8 + 0.2 * len(labels)))
    figure, axes = new_figure(rows, columns, size=size, sharey=True)
    for place, ax in enumerate(axes.flat):
        if place < metrics:
            _forest_panel(ax, data.isel(metric=place))
        else:
            ax.remove()
    axes[0, 0].set_yticks(range(len(labels)), labels)
    axes[0, 0].set_ylim(len(labels) - 0.4, -0.6)
    figure.suptitle(f"By {by}{', in the external table' * ('cohort' in data.attrs)}")
    return figure


def _stability(data: Dataset) -> Figure:
    some = slice(None, None, -(-data.sizes["table_row"] // _MOST_BARS))
    own, low, high = (data[f"stability_{k}"].values[some] for k in ("prediction", "lower", "upper"))
    figure, axes = new_figure(size=(3.9, 3.8))
    ax, span, name = axes[0, 0], (own.min(), own.max()), data.attrs["stability_of"]
    ax.vlines(own, low, high, color=PALETTE[0], alpha=0.35, linewidth=0.7)
    ax.plot(span, span, color=INK, linestyle="--", linewidth=0.8)
    ax.set(xlabel=f"the final model's {name}", ylabel=f"the refitted models' {name}")
    ax.set_title(f"{data.attrs['stability_refits']:,} bootstrap refits")
    return figure


def all_figures(dataset: Dataset) -> dict[str, Figure]:
    """By the names of their files."""
    own = learner_alone(dataset)
    with styled():
        found = of_predictions.figures(own)
        if "subgroup" in own.dims:
            found["subgroups"] = _forest(own)
        if "stability_prediction" in own:
            found["stability"] = _stability(own)
    if (external := external_of(dataset)) is not None:
        found |= {EXTERNAL + name: figure for name, figure in all_figures(external).items()}
    return found
