"""How often do 95% intervals miss the truth on real tables, and how wide are they?

    python benchmarks/real.py default|published|protocols [--set-aside] [--tables NAME ...]

Each replicate draws a sample from a table of `real_tables.py`, and takes the truth from up to
10,000 of its other rows. Each cell of the Markdown table is `flatters / too harsh / width`: the
percentages of misses on either side, and the median width over the central 95% range of the real
error. docs/reference/accuracy.md has the results.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from real_tables import TABLES

import simstudy
from simstudy import protocols as p
from simstudy.core.arrays import Floats, slices
from simstudy.engine.cell import repeatable
from simstudy.learners import Boosting, Forest, Logistic, Ridge
from simstudy.study.study import job_at

MOST_MISSES, MOST_WIDTH = 0.035, 1.25
DEFAULT_CASES = [  # learner, rows, replicates
    ("linear", 100, 1024),
    ("linear", 200, 640),
    ("linear", 500, 640),
    ("forest", 100, 256),
    ("boosting", 200, 256),
]
OF_NUMBERS = ["squared", "absolute", "rmse", "r2"]
OF_CLASSES = ["brier", "zero_one", "auc", "log_loss", "precision", "recall", "f_measure"]
OF_CLASSES += ["average_precision", "calibration_slope"]


@dataclass(frozen=True)
class Intervals:
    """Of the replicates that have an estimate. Signs are such that less is better."""

    estimate: Floats
    low: Floats
    high: Floats
    truth: Floats

    @property
    def flatters(self) -> Floats:
        """A missing interval counts here."""
        return ~(self.truth <= self.high)

    @property
    def width(self) -> float:
        real = np.ptp(np.quantile(self.estimate - self.truth, [0.025, 0.975]))
        return float(np.nanmedian(self.high - self.low) / real)

    def cell(self, *, judged: bool = False) -> str:
        """If `judged`, a figure beyond its target is bold: for misses, by two standard errors."""
        if not len(self.truth):
            return "no estimate"
        noise = np.sqrt(MOST_MISSES * (1 - MOST_MISSES) / len(self.truth))
        shares = self.flatters.mean(), (self.truth < self.low).mean()
        figures = [(f"{100 * share:.1f}", share > MOST_MISSES + 2 * noise) for share in shares]
        figures.append((f"{self.width:.2f}", round(self.width, 2) > MOST_WIDTH))
        return " / ".join(f"**{text}**" if judged and over else text for text, over in figures)

    def finite(self) -> str:
        return f"{100 * np.isfinite(self.high - self.low).mean():.0f}"


def learner_for(kind: str, classes: bool) -> Any:
    if kind == "forest":
        return Forest(n_estimators=25)
    if kind == "boosting":
        return Boosting(n_estimators=30, learning_rate=0.2)
    return Logistic() if classes else Ridge()


def simulate(distribution: Any, **settings: Any) -> dict[tuple[str, str], Intervals]:
    """By protocol and metric."""
    settings = {"seed": 1, "truth_samples": 10_000, "conditioned": False} | settings
    cell = job_at(simstudy.Study(distribution, **settings), {}).cell
    found = defaultdict(list)
    with repeatable():
        for first, batch in cell.batches(range(settings["replicates"]), cell.metrics):
            size = min(batch.sample.replicates, settings["replicates"] - first)
            for label in cell.protocols:
                for some in slices(size, cell.chunk_size(label)):
                    run = batch.run(label, some)
                    for metric, columns in _columns(run):
                        found[label, metric].append(columns[:, np.isfinite(columns[[0, 3]]).all(0)])
    return {key: Intervals(*np.hstack(parts)) for key, parts in found.items()}


def _columns(run: Any) -> Iterator[tuple[str, Floats]]:
    for name, estimate in run.estimates().items():
        low, high = estimate.interval or (np.full(len(estimate.value), np.nan),) * 2
        value, truth = estimate.value, run.truth[name][:, 0, 0, 0]
        if run.validator.metrics[name].higher_is_better:
            value, low, high, truth = -value, -high, -low, -truth
        yield name, np.array([value, low, high, truth])


def default_protocol(classes: bool) -> Any:
    """`evaluate`'s, except that it takes fewer folds for a class of under ten rows."""
    return p.KFold(repeats=2, stratified=classes, interval="calibrated")


def row(*cells: Any) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def head(*cells: Any) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")


def default(names: list[str]) -> None:
    """`evaluate`'s interval, and how often both of its limits are finite."""
    head("Table", "Learner", "n", "Squared or Brier", "Absolute or 0-1", "AUC", "Finite, %")
    for name in names:
        table, classes = TABLES[name], TABLES[name].classification
        metrics = OF_CLASSES[:3] if classes else OF_NUMBERS[:2]
        for kind, n, replicates in DEFAULT_CASES:
            found = simulate(
                table.distribution,
                learner=learner_for(kind, classes),
                protocols={"default": default_protocol(classes)},
                metrics=metrics,
                n=n,
                replicates=replicates,
            )
            cells = [one.cell(judged=table.ordinary) for one in found.values()]
            title = name if table.ordinary else f"{name} †"
            row(title, kind, n, *[*cells, ""][:3], found["default", metrics[0]].finite())


def published(names: list[str]) -> None:
    """Beside the published methods, for squared error or the Brier score of a linear model."""
    head("Table", "`calibrated`", "`cautious`", "Corrected t", "Bates", "Conservative z")
    for name in names:
        table, classes = TABLES[name], TABLES[name].classification
        own = default_protocol(classes)
        protocols = {
            "default": own,
            "cautious": own.updated({"interval": "cautious", "splits": "default"}),
            "corrected_t": p.RandomSplits(),
            "bates": p.Bates(k=5, repeats=10),
            "conservative_z": p.RandomSplits(interval="conservative_z"),
        }
        found = simulate(
            table.distribution,
            learner=learner_for("linear", classes),
            protocols=protocols,
            metrics=["brier" if classes else "squared"],
            n=150,
            replicates=256,
            seed=2,
        )
        row(name if table.ordinary else f"{name} †", *(one.cell() for one in found.values()))


def _others(classes: bool) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Protocols for one learner, and then those that tune, each with the grid."""
    dealt: dict[str, Any] = {"stratified": classes}
    yield (
        {
            "holdout": p.Holdout(**dealt),
            "kfold": p.KFold(**dealt),
            **({} if classes else {"loo": p.LeaveOneOut()}),
            "bootstrap632plus": p.Bootstrap632Plus(25),
            "optimism_bootstrap": p.OptimismBootstrap(25),
        },
        {},
    )
    yield (
        {
            "triple": p.Triple(test_fraction=0.2, validation_fraction=0.2, **dealt),
            "tuned_holdout": p.TunedHoldout(refit=True, **dealt),
            "bbc": p.BBC(resamples=25, **dealt),
            "nested": p.Nested(repeats=2, **dealt),
            "tuned": p.Tuned(outer=p.Bootstrap632Plus(10), k=3),
        },
        {"tune": {"penalty": [0.1, 3, 100]}, "tune_metric": "brier" if classes else "squared"},
    )


def protocols(names: list[str]) -> None:
    """The calibrated interval of other protocols and metrics, for a linear model on 150 rows."""
    for name in names:
        classes = TABLES[name].classification
        metrics = OF_CLASSES if classes else OF_NUMBERS
        head(name, *metrics)
        for chosen, tuning in _others(classes):
            found = simulate(
                TABLES[name].distribution,
                learner=learner_for("linear", classes),
                protocols={k: one.resolved(calibrated=True) for k, one in chosen.items()},
                metrics=metrics,
                n=150,
                replicates=192 if classes else 512,
                truth_samples=3000,
                **tuning,
            )
            for label in chosen:
                row(f"`{label}`", *(found[label, metric].cell() for metric in metrics))
        print()


def main() -> None:
    parts = {part.__name__: part for part in (default, published, protocols)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--set-aside", action="store_true")
    parser.add_argument("--tables", nargs="+", choices=TABLES, metavar="NAME")
    given = parser.parse_args()
    usual = [name for name, table in TABLES.items() if table.set_aside == given.set_aside]
    parts[given.part](given.tables or usual)
    print(f"\n{time.process_time():.0f} s of processor time")


if __name__ == "__main__":
    main()
