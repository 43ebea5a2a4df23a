"""The figure of a plan: the share of samples that will do, and each metric's learning curve."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from simstudy.planning.wording import StoredPlan, share_error
from simstudy.plotting.style import INK, MUTED, PALETTE, new_figure, plain_log_ticks, styled
from simstudy.plotting.wording import metric_name

_BLUE, _ORANGE, _GREEN = PALETTE[:3]
_COLUMNS = 3


def _spaced(plan: StoredPlan) -> list[int]:
    """Of sizes that are close together, the one with the most samples."""
    kept: list[int] = []
    for n in sorted(plan.simulated, key=lambda n: -plan.at(n)["samples"]):
        kept += [n] * all(abs(math.log(n / other)) > 0.2 for other in kept)
    return sorted(kept)


def _assurance(ax: Axes, plan: StoredPlan) -> None:
    own = plan.dataset.sel(n=_spaced(plan)).isel(metric=0)
    share = own["assurance"].values
    error = 2 * share_error(share, own["samples"].values)
    ax.errorbar(own["n"], 100 * share, 100 * error, fmt="o-", color=_BLUE, ms=3, elinewidth=0.8)
    ax.axhline(100 * plan.facts["assurance"], color=INK, lw=0.8, ls="--", label="required")
    ax.set(ylim=(-3, 103), ylabel="samples that will do (%)")


def _metric(ax: Axes, plan: StoredPlan, label: str) -> None:
    every = plan.dataset.sel(metric=label)
    own, rows = every.sel(n=_spaced(plan)), plan.facts["pilot_rows"]
    if rows and own["lower"].notnull().any():
        own = own.sel(n=slice(min(rows, plan.n or rows) / 1.25, None))
        low, middle, high = (own[name].values for name in ("lower", "mean", "upper"))
        colour, names = _GREEN, ("mean on the stand-in", "80% forecast band")
        ax.plot(every["n"], every["measured"], "o", color=INK, ms=3.5, label="measured", zorder=4)
    else:
        low, middle, high = (own[name].values for name in ("p10", "median", "p90"))
        colour, names = _BLUE, ("median model", "80% of models")
    ax.plot(own["n"], middle, color=colour, label=names[0])
    for wanted in (one for one in plan.requirements if one.metric == label):
        for bound in filter(math.isfinite, (wanted.low, wanted.high)):
            ax.axhline(bound, color=INK, lw=0.8, ls="--")
    # The wild models of the smallest samples, or an open limit, must not set the scale.
    bottom, top = ax.get_ylim()
    reach = np.r_[low, high, bottom, top]
    reach = reach[np.isfinite(reach)].clip(2 * bottom - top, 2 * top - bottom)
    bottom, top = reach.min(), reach.max()
    band = low.clip(bottom, top), high.clip(bottom, top)
    ax.fill_between(own["n"], *band, color=colour, alpha=0.18, lw=0, label=names[1])
    ax.set(ylim=(bottom, top + 0.03 * (top - bottom)), ylabel=metric_name(label))


@styled()
def plan_figure(plan: StoredPlan) -> Figure:
    metrics = plan.dataset["metric"].values.tolist()
    columns = 2 if len(metrics) == _COLUMNS else min(1 + len(metrics), _COLUMNS)
    rows = math.ceil((1 + len(metrics)) / columns)
    figure, grid = new_figure(rows, columns, size=(0.4 + 2.8 * columns, 0.8 + 2.4 * rows))
    axes = list(grid.flat)
    for unused in axes[1 + len(metrics) :]:
        unused.remove()
    _assurance(axes[0], plan)
    for ax, label in zip(axes[1:], metrics, strict=False):
        _metric(ax, plan, label)
    sizes, formula_n = plan.dataset["n"].values, plan.facts["formula_n"]
    for ax in figure.axes:
        if plan.n:
            ax.axvline(plan.n, color=_ORANGE, lw=1.1, label=f"needed: {plan.n:,}")
        if formula_n in plan.simulated:
            ax.axvline(formula_n, color=MUTED, lw=1.1, ls=":", label=f"formula: {formula_n:,}")
        ax.set(xscale="log", xlabel="rows", xlim=(sizes.min() / 1.1, sizes.max() * 1.1))
        plain_log_ticks(ax.xaxis)
        if 30 < sizes.max() / sizes.min() < 300:  # the labels of 1, 2 and 5 would touch
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    entries = {
        name: handle
        for ax in figure.axes
        for handle, name in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns + 2)
    return figure
