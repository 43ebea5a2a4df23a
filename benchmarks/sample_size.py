"""How fast `plan` is, and how well it forecasts from pilots of real tables.

    python benchmarks/sample_size.py times [N_JOBS]
    python benchmarks/sample_size.py forecasts [PILOTS]

The second writes results/measurements/sample-size.md. From pilots of 300 rows it forecasts the
mean AUC or R-squared of models fitted to 1,200, and compares that with the whole table's. The
tables, the learners, the band and the third that is set aside were fixed before any run.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from real_tables import TABLES
from scipy.optimize import nnls

import simstudy
from simstudy.planning.planner import Planner

PILOT, LARGER = 300, 1200
NAMES = [
    "log_wages",
    "computers",
    "deliveries",
    "churn",
    "credit",
    "insurance",
    "maths",
    "food_share",
    "telecom",
]
LEARNERS = {"auto_linear": 32, "forest": 8}
"""With the samples that give a mean on the stand-in. The real mean takes twice as many."""
METHODS = ("forecast", "no change", "power law")
DESCRIBED = {"features": 10, "prevalence": 0.2, "best_auc": 0.85}
SLOPE = {"require": {"calibration_slope": 0.9}, "assurance": 0.5}
TIMED = {
    "logistic, median slope 0.9": ({"learner": "logistic", "learner.penalty": 0} | SLOPE, 10),
    "forest, median slope 0.9": ({"learner": "forest"} | SLOPE, 60),
    "forest, usual requirements": ({"learner": "forest"}, 60),
}


def times(n_jobs=None):
    simstudy.plan(**DESCRIBED, **SLOPE, precision=1, sensitivity=False, progress=False)
    print("| Plan | n | Interval | Seconds | This process's | Target |\n|---|--:|--:|--:|--:|--:|")
    for name, (keys, target) in TIMED.items():
        wall, used = time.perf_counter(), time.process_time()
        found = simstudy.plan(**DESCRIBED, **keys, n_jobs=n_jobs, progress=False)
        wall, used = time.perf_counter() - wall, time.process_time() - used
        interval = "{:,.0f} to {:,.0f}".format(*found.n_interval)
        print(f"| {name} | {found.n} | {interval} | {wall:.1f} | {used:.1f} | {target} |")


def power_law(measured):
    """1 - score = a + b n^-c by least squares, with a, b >= 0 and weights that grow with n."""
    n, score = np.array(sorted(measured.items())).T
    fits = (
        (*nnls(np.sqrt(n)[:, None] * np.column_stack([n**0, n**-c]), np.sqrt(n) * (1 - score)), c)
        for c in np.linspace(0.05, 2, 40)
    )
    (a, b), _, c = min(fits, key=lambda fit: fit[1])
    return 1 - a - b * LARGER**-c


def metric_of(table):
    return "auc" if table.classification else "r2"


def real_mean(table, learner):
    samples, metrics = 2 * LEARNERS[learner], [metric_of(table)]
    study = simstudy.Study(table.distribution, learner, [], LARGER, samples, metrics=metrics)
    return float(study.run(n_jobs=1, progress=False)["mean_truth"].squeeze())


def forecast(table, learner, seed):
    """By the steps of `plan` that give its curve, without the search for n."""
    metric, samples = metric_of(table), LEARNERS[learner]
    keys = {"target": table.target, "learner": learner, "require": {metric: 0.5}, "seed": seed}
    keys |= {"task": table.distribution.task, "n_jobs": 1, "progress": False}
    keys |= {"features": [name for name in table.frame if name != table.target]}
    planner = Planner.of(table.frame.sample(PILOT, random_state=seed), None, keys)
    pilot, simulator = planner.pilot, planner.simulator
    pilot.shift_curves(simulator, samples * simulator.cell(PILOT).cost)
    mean = simulator.mean(LARGER, 1e9, samples)[metric]
    curve = pilot.measured(simulator, 3 * samples * simulator.cell(PILOT).cost / 2)
    power = power_law({n: own[metric] for n, own in curve.items()})
    values = mean, pilot.scores[metric].value, power, *pilot.band(metric, np.array(mean))
    return dict(zip((*METHODS, "lower", "upper"), map(float, values), strict=True))


def summary(rows, by):
    held = rows["lower"].le(rows["real"]) & rows["real"].le(rows["upper"])
    errors = rows[list(METHODS)].sub(rows["real"], axis=0)
    columns = {"pilots": 1, "held": held, "width": rows["upper"] - rows["lower"]}
    data = errors.pow(2).assign(**columns, bias=errors["forecast"])
    lines = [
        f"| {', '.join(by)} | Pilots | Band holds | Band's width | Bias | RMSE: "
        + " | ".join(METHODS)
        + " |",
        "|---" + "|--:" * 7 + "|",
    ]
    for key, own in data.groupby([rows[name] for name in by], sort=False):
        mean = own.mean()
        cells = [", ".join(key), len(own), f"{mean['held']:.0%}", f"{own['width'].median():.3f}"]
        cells += [f"{mean['bias']:+.3f}", *(f"{mean[name] ** 0.5:.3f}" for name in METHODS)]
        lines.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join(lines)


def forecasts(pilots=3):
    real = {(name, one): real_mean(TABLES[name], one) for name in NAMES for one in LEARNERS}
    rows = []
    for seed in range(pilots):
        for (name, learner), mean in real.items():
            part = "set aside" if TABLES[name].set_aside else "others"
            case = {"Table": name, "Learner": learner, "Tables": part, "All": "all", "real": mean}
            rows.append(case | forecast(TABLES[name], learner, seed))
            print(seed, rows[-1], file=sys.stderr, flush=True)
        groups = (["All"], ["Learner"], ["Tables", "Learner"], ["Table", "Learner"])
        text = [
            f"# Forecasts from pilots of {PILOT} rows to {LARGER:,}",
            f"Written by `python benchmarks/sample_size.py forecasts {seed + 1}`. Each forecast is "
            "of the mean AUC or R-squared. The band's level is 80%, and its width is the median.",
            *(summary(pd.DataFrame(rows), by) for by in groups),
        ]
        path = Path(__file__).parents[1] / "results" / "measurements" / "sample-size.md"
        path.write_text("\n\n".join(text) + "\n", encoding="utf-8")


if __name__ == "__main__":
    {"times": times, "forecasts": forecasts}[sys.argv[1]](*map(int, sys.argv[2:]))
