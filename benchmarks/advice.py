"""Is the error that `advise` predicts from one sample of a real table the real one?

    python benchmarks/advice.py [--samples 6] [--cache DIR] [--choice] [--set-aside] [TABLE ...]

Each large table is a population. A study measures the real RMSE of 5-fold cross-validation on its
samples, and `advise` then sees single samples and nothing else. Prints a Markdown table of the
median ratio of predicted to real RMSE, and of how often `rmse_range` holds the real one.
With --choice, it prints the real RMSE of the advised protocol over that of the best candidate.
"""

import argparse
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from real_tables import TABLES

import simstudy
from simstudy.advice.result import Advice
from simstudy.learners import Boosting, Forest, Logistic, Ridge
from simstudy.protocols import KFold

FAMILIES = ("linear", "forest", "boosting")
SIZES = {"grades": 100, "insurance": 100, "maths": 100, "churn": 500, "pensions": 500}


class Prediction(NamedTuple):
    """From one sample, each as a ratio to the real RMSE."""

    rmse: float
    low: float
    high: float


@dataclass(frozen=True)
class Case:
    table: str
    family: str
    cache: Path | None

    @property
    def n(self) -> int:
        return SIZES.get(self.table, 200)

    @property
    def classes(self) -> bool:
        return TABLES[self.table].classification

    @property
    def keys(self) -> dict[str, Any]:
        """The ensembles have a quarter of the usual trees, to save time."""
        learners = {
            "linear": Logistic() if self.classes else Ridge(),
            "forest": Forest(n_estimators=25),
            "boosting": Boosting(n_estimators=25, learning_rate=0.25),
        }
        return {"learner": learners[self.family], "metrics": "auc" if self.classes else "squared"}

    def study(self, **settings: Any) -> simstudy.Study:
        source = TABLES[self.table].distribution
        return simstudy.Study(source, n=self.n, truth_samples=3000, **self.keys, **settings)

    def real_rmse(self, protocols: dict[str, Any], replicates: int) -> dict[str, float]:
        name = f"{self.table}-{self.family}-{len(protocols)}-{replicates}.json"
        if self.cache and (self.cache / name).exists():
            return dict(json.loads((self.cache / name).read_text()))
        study = self.study(protocols=protocols, replicates=replicates, seed=1, conditioned=False)
        mse = study.run(n_jobs=1, progress=False)["mse_corrected"].squeeze("metric")
        found = dict(zip(protocols, np.sqrt(mse.values).tolist(), strict=True))
        if self.cache:
            self.cache.mkdir(parents=True, exist_ok=True)
            (self.cache / name).write_text(json.dumps(found))
        return found

    def advice(self, samples: int, **keys: Any) -> Iterator[Advice]:
        study = self.study(seed=2)
        for number in range(samples):
            x, y, _ = study.sample(number)
            task = "classification" if self.classes else "regression"
            quick: dict[str, Any] = {"seed": number, "checks": False, "progress": False}
            yield simstudy.advise(x, y, task=task, **quick, **self.keys, **keys)

    def predictions(self, samples: int) -> list[Prediction]:
        """NaN for a sample that gets no advice."""
        protocols = {"5_fold": KFold(k=5, stratified=self.classes, interval=None)}
        linear = self.family == "linear"
        real = self.real_rmse(protocols, 1024 if linear else 320)["5_fold"]
        return [
            Prediction(*(value / real for value in (advice.rmse, *advice.rmse_range)))
            for advice in self.advice(samples, protocols=protocols, replicates=64 if linear else 32)
        ]

    def regrets(self, samples: int) -> list[float]:
        linear = self.family == "linear"
        advised = list(self.advice(samples, replicates=64 if linear else 32))
        candidates = {  # an interval changes no estimate
            label: one.updated({"interval": None} if "interval" in one.settings() else {})
            for label, one in advised[0].candidates.items()
        }
        real = self.real_rmse(candidates, 256 if linear else 96)
        optimistic = advised[0].dataset["optimistic"].to_series()
        best = min(rmse for label, rmse in real.items() if not optimistic[label])
        return [real[label] / best for one in advised for label in one.recommended.values()]


def summary(*tables: list[Prediction]) -> str:
    """Medians over the samples of each table, and then over the tables."""
    rmse, low, high = np.moveaxis(np.array(tables), -1, 0)
    ratio, span = (np.median(np.nanmedian(values, 1)) for values in (rmse, high / low))
    return f"{ratio:.2f} | {np.sum((low <= 1) & (high >= 1))}/{rmse.size} | {span:.1f}"


def print_accuracy(names: list[str], samples: int, cache: Path | None) -> None:
    print("| Table | n |", *(f"{family} | held | span |" for family in FAMILIES))
    print("|---|" + "--:|" * 10)
    found = {}
    for name in names:
        cases = [Case(name, family, cache) for family in FAMILIES]
        found[name] = [case.predictions(samples) for case in cases]
        mark = "" if TABLES[name].ordinary else f" ({TABLES[name].kind})"
        cells = " | ".join(map(summary, found[name]))
        print(f"| {name}{mark} | {cases[0].n} | {cells} |", flush=True)
    for title, ordinary in (("ordinary", True), ("the others", False)):
        if own := [found[name] for name in names if TABLES[name].ordinary == ordinary]:
            pooled = (summary(*family) for family in zip(*own, strict=True))
            print(f"| **{title}** | | {' | '.join(pooled)} |")


def print_choice(names: list[str], families: list[str], samples: int, cache: Path | None) -> None:
    for family in families:
        means = {name: np.mean(Case(name, family, cache).regrets(samples)) for name in names}
        each = ", ".join(f"{name} {mean:.2f}" for name, mean in means.items())
        print(f"{family}: {np.mean(list(means.values())):.2f} ({each})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE")
    parser.add_argument("--samples", type=int, default=6)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the real errors")
    parser.add_argument("--choice", nargs="*", choices=FAMILIES, metavar="FAMILY")
    parser.add_argument("--set-aside", action="store_true")
    given = parser.parse_args()
    names = given.tables or [k for k, table in TABLES.items() if table.set_aside == given.set_aside]
    if given.choice is None:
        print_accuracy(names, given.samples, given.cache)
    else:
        print_choice(names, given.choice or list(FAMILIES), given.samples, given.cache)
    print(f"\n{time.process_time():.0f} s of processor time")


if __name__ == "__main__":
    main()
