"""Do the default intervals and tests hold their level where that is hard, and at what price?

    python benchmarks/levels.py [KIND ...] [--cases tuning|revising] [--save FILE] [--against FILE]

A cell is `flatters / too harsh / finite`, in percent of the samples; a test's is its rate of false
rejections. `--save` keeps the widths. With `--against` such a file, made by another version of
simstudy, a cell ends with the median ratio of a finite interval's width to that version's.
The cases are in `level_cases.py`, and docs/reference/accuracy.md has the results.
"""

import argparse

import numpy as np
from level_cases import CONFIRMING, REVISING, TUNING

import simstudy

SEED = 3  # the constants were set on others
CASES = {"confirming": CONFIRMING, "tuning": TUNING, "revising": REVISING}


def simulate(case):
    settings = {"seed": SEED, "truth_samples": 4000, "conditioned": False} | case
    if not hasattr(case["distribution"], "draw"):
        settings["distribution"] = case["distribution"]()
    return simstudy.Study(**settings).run(n_jobs=1, progress=False)


def cell(found, earlier):
    """Of one metric. A sample with an estimate and no interval counts as flattering."""
    estimate, truth, low, high = (
        found[name].values.ravel() for name in ("estimate", "truth", "lower", "upper")
    )
    if found["metric"].item() in ("r2", "auc", "calibration_slope"):
        truth, low, high = -truth, -high, -low
    width, counted = high - low, np.isfinite(estimate + truth)
    shares = ~(truth <= high), truth < low, np.isfinite(width)
    figures = [f"{100 * share[counted].mean():.1f}" for share in shares]
    if earlier is not None and (both := np.isfinite(width + earlier) & (earlier > 0)).any():
        figures.append(f"{np.median(width[both] / earlier[both]):.2f}")
    return " / ".join(figures), width


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(TUNING))
    parser.add_argument("--cases", choices=CASES, default="confirming")
    parser.add_argument("--save")
    parser.add_argument("--against")
    given = parser.parse_args()
    cases, widths = CASES[given.cases], {}
    earlier = np.load(given.against) if given.against else {}
    for kind in given.kinds or cases:
        for name, case in cases[kind].items():
            found = simulate(case)
            cells = []
            for metric in found["metric"].values:
                own, key = found.sel(metric=metric), f"{kind}, {name}, {metric}"
                if "versus" in case:
                    text = f"rejects {100 * own['rejection_rate'].item():.1f}"
                else:
                    text, widths[key] = cell(own, earlier.get(key))
                cells.append(f"{metric} {text}")
            print(f"| {kind} | {name} | {' | '.join(cells)} |", flush=True)
    if given.save:
        np.savez(given.save, **widths)


if __name__ == "__main__":
    main()
