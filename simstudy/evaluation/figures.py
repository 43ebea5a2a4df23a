"""Pictures of an evaluation's held-out predictions."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.analysis.statistic import wilson
from simstudy.core.arrays import Dataset, Floats
from simstudy.core.describe import path_of
from simstudy.evaluation.dataset import net_benefit, row_weights
from simstudy.metrics import AUC, NetBenefit, precision_recall_curve, roc_curve
from simstudy.metrics.smoothing import smooth_calibration
from simstudy.metrics.survival import HorizonNetBenefit
from simstudy.plotting.style import INK, MUTED, PALETTE, new_figure
from simstudy.plotting.wording import counted, one_line
from simstudy.targets.risk_sets import RiskSets
from simstudy.targets.times import coded_times

Drawing = Callable[[Axes, Dataset], None]
CAPTIONS = {
    "risk_groups": (
        "Kaplan-Meier's risk of the event in each quarter of the rows, by their score. The dots "
        "are the quarters' mean predicted risks, at the horizon. The figures at the horizon weight "
        "each row whose outcome is known by its inverse probability of being uncensored."
    ),
    "roc": "ROC curve; of several classes, each against the rest. The dashed line is guessing.",
    "precision_recall": "Precision against recall. The dashed line is the prevalence.",
    "calibration": (
        "Calibration: a loess curve with its pointwise 95% band. On the dashed line probabilities "
        "are right. With two classes, dots are bins of equal size, and bars count the rows."
    ),
    "decision_curve": (
        "Decision curve: the net benefit of treating the rows whose probability reaches the "
        "threshold. The model helps where it lies above both other lines."
    ),
    "confusion": "Rows by their observed and predicted class, each counted once.",
    "predictions": "Observed against predicted values. On the dashed line they agree.",
    "residuals": "Errors against predicted values. A bend or a fan shows what the model misses.",
}
_MOST_POINTS = 5000
_MOST_CLASSES = 20
_MOST_CURVES = 8
_FEWEST_AT_RISK = 5  # where a Kaplan-Meier curve ends
_UNIT = (-0.02, 1.02)


def _short(text: object, width: int = 24) -> str:
    text = one_line(text)
    return text if len(text) <= width else f"{text[: width - 1]}…"


def _guide(ax: Axes, x: tuple[float, float], y: tuple[float, float]) -> None:
    ax.plot(x, y, color=MUTED, linestyle="--", linewidth=0.8, zorder=1)


def _each_class(data: Dataset, output: str) -> Iterator[tuple[str, Floats, Floats]]:
    """The positive class, or each of several: its label, its indicator, and the model's output."""
    labels, observed = data["label"].values, data["observed"].values
    for k in [1] if len(labels) == 2 else np.unique(observed).astype(int).tolist():
        own = data["score"] if output == "score" and "score" in data else data["probability"][:, k]
        yield _short(labels[k], 16), (observed == k).astype(float), own.values


def _legend(ax: Axes, lines: Sequence[Artist], labels: Sequence[str], place: Any) -> None:
    """The labels are passed as they are, since Matplotlib would hide one that begins with _."""
    legend = ax.legend(lines, [" "] * len(lines), loc=place, handlelength=1.6)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def _roc(ax: Axes, data: Dataset) -> None:
    lines, labels = [], []
    for label, member, score in _each_class(data, "score"):
        false, true, _ = roc_curve(member, score, weight=row_weights(data))
        lines += ax.plot(false, true)
        area = f"AUC {AUC().value(member, score, row_weights(data)):.2f}"
        labels.append(f"{label}: {area}" if data.sizes["label"] > 2 else f"these rows: {area}")
    _legend(ax, lines, labels, "lower right")
    _guide(ax, (0, 1), (0, 1))
    ax.set(xlabel="false-positive rate", ylabel="true-positive rate", xlim=_UNIT, ylim=_UNIT)


def _precision_recall(ax: Axes, data: Dataset) -> None:
    observed, weight = data["observed"].values, row_weights(data)
    recall, precision, _ = precision_recall_curve(observed, data["score"].values, weight=weight)
    ax.step(np.r_[0, recall], np.r_[precision[0], precision], where="pre")
    prevalence = np.average(observed, weights=weight)
    _guide(ax, (0, 1), (prevalence, prevalence))
    ax.set(xlabel="recall", ylabel="precision", xlim=_UNIT, ylim=_UNIT)


def _bins_and_rug(ax: Axes, member: Floats, said: Floats, weight: Floats) -> None:
    """The share in bins of equal size, and under the axis a histogram of the probabilities."""
    edges = np.quantile(said, np.linspace(0, 1, int(np.clip(len(said) // 25, 3, 10)) + 1)[1:-1])
    bins = np.unique(np.searchsorted(edges, said), return_inverse=True)[1]
    total = np.bincount(bins, weight)
    mean, share = (np.bincount(bins, weight * values) / total for values in (said, member))
    ax.plot(mean, share, "o", color=INK, markersize=3)
    top = ax.get_xlim()[1] / _UNIT[1]
    counts, edges = np.histogram(said, 50, (0, top), weights=weight)
    floor = -0.1 * top
    ax.stairs(
        floor + 0.07 * top * counts / counts.max(), edges, baseline=floor, fill=True, color=MUTED
    )
    ax.set_ylim(bottom=floor)


def _calibration(ax: Axes, data: Dataset) -> None:
    groups = data["group"].values if "group" in data else None
    weight, lines, labels, reach = row_weights(data), [], [], 0.0
    for label, member, said in _each_class(data, "probability"):
        curve = smooth_calibration(member, said, weight, groups)
        low, high = wilson(curve.share, curve.rows, 0.95)
        (line,) = ax.plot(curve.probability, curve.share)
        ax.fill_between(curve.probability, low, high, color=line.get_color(), alpha=0.18, lw=0)
        lines.append(line)
        labels.append(label)
        reach = max(reach, said.max(), high.max())
    top = 1.0 if reach > 0.5 else 1.1 * reach  # rare events would sit in a corner
    _guide(ax, (0, top), (0, top))
    limits = (top * _UNIT[0], top * _UNIT[1])
    ax.set(xlabel="predicted probability", ylabel="observed share", xlim=limits, ylim=limits)
    if data.sizes["label"] == 2:
        _bins_and_rug(ax, member, said, weight)
    else:
        _legend(ax, lines, labels, "upper left")


def _decision_curve(ax: Axes, data: Dataset) -> None:
    said = (data["predicted"] if "event" in data else data["probability"][:, 1]).values
    specs = json.loads(data.attrs["config"])["metric"].values()
    kinds = path_of(NetBenefit), path_of(HorizonNetBenefit)
    asked = [s["threshold"] for s in specs if s["_target_"] in kinds]
    prevalence = net_benefit(data, 1e-12, 1.0)
    last = min(1.1 * max(np.quantile(said, 0.99), 2 * prevalence, *asked), max([0.99, *asked]))
    thresholds = np.linspace(0, last, 101)[1:]
    for label, risk, colour, width in (
        ("model", said, PALETTE[0], 1.6),
        ("treat all", 1.0, PALETTE[1], 1),
        ("treat none", 0.0, INK, 1),
    ):
        benefit = [net_benefit(data, t, risk) for t in thresholds]
        ax.plot(thresholds, benefit, label=label, color=colour, linewidth=width, zorder=2 + width)
    for threshold in asked:
        ax.axvline(threshold, color=MUTED, linestyle=":", linewidth=0.8)
    ax.legend(loc="upper right", handlelength=1.6)
    ax.set(xlabel="threshold probability", ylabel="net benefit", xlim=(0, last))
    ax.set_ylim(-0.25 * prevalence, 1.15 * prevalence)


def _confusion(ax: Axes, data: Dataset) -> None:
    labels = [_short(label, 14) for label in data["label"].values]
    counts = np.zeros((len(labels), len(labels)), int)
    np.add.at(counts, tuple(data[name].values.astype(int) for name in ("observed", "predicted")), 1)
    ax.imshow(counts, cmap="Blues", vmin=0)
    for (row, column), count in np.ndenumerate(counts):
        ink = "white" if count > 0.6 * counts.max() else INK
        size = "medium" if len(labels) < 7 else "xx-small"
        ax.text(column, row, f"{count:,}", ha="center", va="center", color=ink, size=size)
    upright = len(labels) * max(map(len, labels)) > 28
    ax.set_xticks(range(len(labels)), labels, rotation=90 * upright)
    ax.set_yticks(range(len(labels)), labels)
    ax.set(xlabel="predicted", ylabel="observed")
    ax.spines[:].set_visible(False)


def _scatter(ax: Axes, data: Dataset, height: Floats) -> tuple[float, float]:
    predicted = data["predicted"].values
    some = slice(None, None, -(-len(predicted) // _MOST_POINTS))
    ax.scatter(predicted[some], height[some], 9, PALETTE[0], alpha=0.55, linewidths=0)
    ax.set_xlabel(f"predicted {_short(data.attrs['target'])}")
    return predicted.min(), predicted.max()


def _predictions(ax: Axes, data: Dataset) -> None:
    span = _scatter(ax, data, data["observed"].values)
    _guide(ax, span, span)
    ax.set_ylabel(f"observed {_short(data.attrs['target'])}")


def _residuals(ax: Axes, data: Dataset) -> None:
    _guide(ax, _scatter(ax, data, (data["observed"] - data["predicted"]).values), (0, 0))
    ax.set_ylabel("observed − predicted")


def _risk_groups(ax: Axes, data: Dataset) -> None:
    y, weight = coded_times(data["observed"], data["event"]), row_weights(data)
    score, horizon = data["score"].values, data.attrs["horizon"]
    quarters = np.searchsorted(np.quantile(score, [0.25, 0.5, 0.75]), score)
    for quarter in np.unique(quarters[weight > 0])[::-1]:
        own, name = quarters == quarter, ("lowest", "second", "third", "highest")[quarter]
        rows = RiskSets(y[own], weight[own])
        shown = np.arange(own.sum()) < max(own.sum() - _FEWEST_AT_RISK, own.sum() / 2)
        time, risk = (np.r_[0, values[shown]] for values in (rows.time, 1 - rows.curve(rows.event)))
        (line,) = ax.step(time, risk, where="post", label=name)
        if "predicted" in data:
            mean = np.average(data["predicted"].values[own], weights=weight[own])
            ax.plot(horizon, mean, "o", color=line.get_color(), markeredgecolor=INK, zorder=3)
    ax.axvline(horizon, color=MUTED, linestyle=":", linewidth=0.8)
    ax.legend(loc="best", handlelength=1.2)
    ax.set(xlabel=_short(data.attrs["target"]), ylabel="risk of the event", xlim=0, ylim=0)


def _at_horizon(draw: Drawing, ax: Axes, data: Dataset) -> None:
    """A figure of two classes, from the rows whose outcome by the horizon is known."""
    rows = RiskSets(coded_times(data["observed"], data["event"]), row_weights(data))
    case, known = map(rows.restored, rows.known(data.attrs["horizon"]))
    data = data.assign(observed=("row", case), weight=("row", known * row_weights(data)))
    if "predicted" in data:
        risk = data["predicted"].values
        data = data.assign(probability=(("row", "label"), np.column_stack([1 - risk, risk])))
    draw(ax, data.assign_coords(label=["no event", "event"]).isel(row=data["weight"].values > 0))


def _of_times(data: Dataset) -> dict[str, Drawing]:
    early = data["observed"].values <= data.attrs["horizon"]
    found: dict[str, Drawing] = {"risk_groups": _risk_groups}
    if (early & data["event"].values).any() and not early.all():
        found["roc"] = partial(_at_horizon, _roc)
        if "predicted" in data:
            found["calibration"] = partial(_at_horizon, _calibration)
            found["decision_curve"] = _decision_curve
    return found


def _drawings(data: Dataset) -> dict[str, Drawing]:
    if "observed" not in data:
        return {}
    if "event" in data:
        return _of_times(data) if "score" in data else {}
    if not (classes := data.sizes.get("label", 0)):
        return {"predictions": _predictions, "residuals": _residuals}
    varied, has_shares = np.ptp(data["observed"].values) > 0, "probability" in data
    binary, curves = varied and classes == 2, varied and classes <= _MOST_CURVES
    possible = {
        "roc": (_roc, curves and (has_shares or "score" in data)),
        "precision_recall": (_precision_recall, binary and "score" in data),
        "calibration": (_calibration, curves and has_shares),
        "decision_curve": (_decision_curve, binary and has_shares),
        "confusion": (_confusion, "predicted" in data and classes <= _MOST_CLASSES),
    }
    return {name: draw for name, (draw, suits) in possible.items() if suits}


def _title(data: Dataset) -> str:
    """A figure may be shown alone, so it says which rows it has."""
    rows = f"{counted(data.sizes['row'], 'row')} held out by {_short(data.attrs['held_out_by'])}"
    if "given" in data.attrs:
        rows = counted(data.sizes["row"], "external row" if "cohort" in data.attrs else "row")
    if horizon := data.attrs.get("horizon"):
        return f"Horizon: {_short(data.attrs['target'])} = {horizon:g}\n{rows}"
    if data.sizes.get("label") != 2:
        return rows
    return f"Positive class: {_short(data['label'].values[1])}\n{rows}"


def figures(dataset: Dataset) -> dict[str, Figure]:
    """Call it inside `styled`."""
    found = {}
    for name, draw in _drawings(dataset).items():
        found[name], axes = new_figure(size=(3.9, 3.8))
        draw(axes[0, 0], dataset)
        axes[0, 0].set_title(_title(dataset))
    return found
