"""Do the intervals and tests of `validate`, `external=` and `by=` hold their levels?

    python benchmarks/validation.py

writes results/measurements/validation.md, in two minutes on one core.
Each real table is a population. Two
models are fitted once, to 300 and to 60 of its rows, and their predictions of the others are given.
An interval should miss at most 3.5% on each side, and a test reject a true null at most 6.5% of the
time, within Monte Carlo error.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from real_tables import TABLES
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import scale

from simstudy.assessment.batch import Batch
from simstudy.config.build import as_part
from simstudy.config.cells import build_setup
from simstudy.core.stream import Stream
from simstudy.data.sample import Sample
from simstudy.evaluation.subgroups import differences, figures_of
from simstudy.protocols.given import AsGiven, untrained
from simstudy.protocols.intervals import CALIBRATED
from simstudy.protocols.outcome import Estimate
from simstudy.targets import Classes, Numbers

NAMES = "churn telecom default log_wages computers maths"
REPLICATES, MOST_ROWS, SEED = 1000, 3000, 1
OF_CLASSES = ("zero_one", "auc", "brier", "calibration_intercept", "calibration_slope")
BOUNDS = {"low": 0.035, "high": 0.035, "rejects": 0.065}


class Population:
    def __init__(self, name):
        table, self.rng = TABLES[name], np.random.default_rng([SEED, *name.encode()])
        rows = table.frame.sample(frac=1, random_state=0)
        y = rows.pop(table.target).to_numpy(float)
        x, self.kind = scale(rows.to_numpy()), Classes() if table.classification else Numbers()
        # With rare events every size grows, so that 100 rows stand for about 15 events.
        self.scale = max(round(0.15 / y.mean()), 1) if table.classification else 1
        self.replicates = REPLICATES // self.scale
        first = 300 * self.scale
        self.x, self.y = x[first:][: MOST_ROWS * self.scale], y[first:][: MOST_ROWS * self.scale]
        self.models = [self._outputs(x[:m], y[:m]) for m in (first, first // 5)]
        names = OF_CLASSES if table.classification else ("squared", "absolute")
        self.metrics = {name: as_part("metric", name) for name in names}
        if table.classification:
            threshold = round(float(y.mean()), 2)
            self.metrics["net_benefit"] = as_part("metric", "net_benefit").updated(
                {"threshold": threshold}
            )

    def _outputs(self, x, y):
        if not self.kind.classes:
            return {"prediction": Ridge().fit(x, y).predict(self.x)}
        said = LogisticRegression().fit(x, y).predict_proba(self.x)[:, 1]
        return {"prediction": (said > 0.5) * 1.0, "score": said, "probability": said}

    def draw(self, n, replicates=None, p=None):
        return self.rng.choice(len(self.y), (replicates or self.replicates, n * self.scale), p=p)

    def tested(self, rows, model=0, **roles):
        outputs = {name: values[rows] for name, values in self.models[model].items()}
        x = outputs["prediction"][..., None]
        return untrained(Sample(x, self.y[rows], self.kind, **roles), outputs)

    def truth(self, metric, model=0, rows=None):
        rows = np.arange(len(self.y))[None] if rows is None else rows
        return self.tested(rows, model).score(metric)[:, 0]

    def blocks(self, size, noise):
        """The rows in blocks that are alike in their errors, the less so with more `noise`."""
        errors = self.y - list(self.models[0].values())[-1]
        order = np.argsort(errors + noise * errors.std() * self.rng.normal(size=len(errors)))
        return order[: len(order) // size * size].reshape(-1, size)


def bounds(tested, metric, procedure):
    return procedure.bounds(tested, metric, Estimate(tested.score(metric)[:, 0]))


def misses(low, high, truth):
    known = ~np.isnan(low)
    return {"low": (truth < low)[known], "high": (truth > high)[known]}


def intervals(own):
    heavy = np.exp(0.7 * own.x[:, 0].clip(-2, 2))
    groups = own.blocks(10 * own.scale, noise=2)
    designs = {f"{n} rows": (own.draw(n), {}) for n in (100, 400)}
    weighted = own.draw(400, p=1 / heavy / np.sum(1 / heavy))
    designs["400 weighted rows"] = weighted, {"weights": heavy[weighted]}
    for count in (12, 40):
        rows = groups[own.rng.choice(len(groups), (own.replicates, count))].reshape(
            own.replicates, -1
        )
        codes = np.broadcast_to(np.arange(count).repeat(groups.shape[1]), rows.shape)
        designs[f"{count} groups of 10"] = rows, {"groups": codes}
    for design, (rows, roles) in designs.items():
        procedure = AsGiven(grouped="groups" in roles, weighted="weights" in roles).procedure
        first, second = (own.tested(rows, model, **roles) for model in (0, 1))
        for name, metric in own.metrics.items():
            low, high = bounds(first, metric, procedure)
            yield "interval", design, name, misses(low, high, own.truth(metric))
            low, high = bounds(first.minus(second), metric, procedure)
            gap = own.truth(metric) - own.truth(metric, 1)
            yield "difference", design, name, misses(low, high, gap)


def compared(own, metric, parts, procedure, confidence=None):
    """For each replicate, what `differences` makes of these subgroups."""
    figures = np.stack([figures_of(part, metric, procedure) for part in parts], -1)
    if own.kind.classes:
        rarer = [np.minimum(p.y.sum(-1), (1 - p.y).sum(-1)).ravel() for p in parts]
        figures[:, np.transpose(rarer) < 10] = np.nan
    limits = metric.limits(own.kind)
    return zip(*(differences(f, limits, confidence) for f in figures.swapaxes(0, 1)), strict=True)


def rejections(p_values):
    p_values = np.array(p_values)
    return {"rejects": p_values[~np.isnan(p_values)] < 0.05}


def subgroups(own):
    for design, sizes in (("60, 120 and 400 rows", (60, 120, 400)), ("8 of 100 rows", (100,) * 8)):
        parts = [own.tested(own.draw(n)) for n in sizes]
        for name, metric in own.metrics.items():
            p_values, _ = compared(own, metric, parts, AsGiven().procedure)
            yield "subgroups", design, name, rejections(p_values)


def held_out(own):
    """Two subgroups at random, from the held-out predictions of the default model."""
    replicates = own.replicates * 2 // 5
    rows = own.draw(300, replicates)
    sample = Sample(own.x[rows], own.y[rows], own.kind)
    config = {"learner": "auto_linear", "protocol": "kfold", "metric": own.metrics}
    setup = build_setup(config, sample.problem)
    batch = Batch(setup, setup.grid, sample, Stream(0, 0, range(replicates)), setup.metrics)
    run = batch.run("kfold", slice(0, replicates))
    order = np.argsort(run.outcome.tested.splits.test.reshape(replicates, -1))
    flat = run.outcome.tested.flat().outputs
    outputs = {k: np.take_along_axis(values[:, 0, 0], order, 1) for k, values in flat.items()}
    parts = [
        untrained(
            sample.subset(np.tile(some, (replicates, 1))),
            {k: v[:, some] for k, v in outputs.items()},
        )
        for some in np.split(np.arange(sample.n), [sample.n // 3])
    ]
    procedure, x = (
        replace(AsGiven().procedure, intervals=CALIBRATED),
        np.tile(own.x, (replicates, 1, 1)),
    )
    for name, metric in own.metrics.items():
        said = run.model.predict(x, None, metric.needs)[:, 0, 0]
        truth = metric.value(np.broadcast_to(own.y, said.shape), said, np.ones(said.shape))
        low, high = bounds(parts[1], metric, procedure)
        yield "held-out subgroup", "200 of 300 rows", name, misses(low, high, truth)
        p_values, _ = compared(own, metric, parts, procedure)
        yield "subgroups", "100 and 200 held-out rows", name, rejections(p_values)


def sites(own):
    """The population is cut into 30 sites by a noisy copy of one feature. A new one is drawn."""
    replicates = own.replicates * 2 // 5
    order = np.argsort(own.x[:, 0] + 0.5 * own.rng.normal(size=len(own.y)))
    members = order[: len(order) // 30 * 30].reshape(30, -1)
    for count in (4, 10):
        chosen = own.rng.choice(30, (count, replicates, 1))
        places = own.rng.choice(members.shape[1], (count, replicates, 150 * own.scale))
        parts = [own.tested(rows) for rows in members[chosen, places]]
        for name in own.metrics.keys() & {"auc", "calibration_intercept", "squared"}:
            pooled = np.array(
                list(compared(own, own.metrics[name], parts, AsGiven().procedure, 0.95))[1]
            )
            truths = own.truth(own.metrics[name], rows=members)
            found = misses(pooled[:, 3], pooled[:, 4], truths[own.rng.choice(30, replicates)])
            yield "new site", f"{count} sites of 150 rows", name, found


def main(names):
    rates = defaultdict(list)
    for table in names:
        own = Population(table)
        for part in (intervals, subgroups, held_out, sites):
            for *case, found in part(own):
                for side, events in found.items():
                    bound = BOUNDS[side] + 2 * np.sqrt(BOUNDS[side] / max(len(events), 1))
                    if len(events):
                        rates[tuple(case)].append((events.mean(), table, events.mean() > bound))
        print(table, flush=True)
    lines = ["# Levels of validate and by=", "", __doc__.partition("core.")[2].strip(), ""]
    lines += [
        "A rate is an interval's misses on one side, or a test's rejections, on one table. The "
        "last column counts those more than two Monte Carlo errors above their bound.",
        "",
        "| What | Sample | Metric | Mean rate | Worst rate | On | Above |",
        "|---|---|---|--:|--:|---|--:|",
    ]
    for case, own in sorted(rates.items()):
        (worst, table, _), mean = max(own), np.mean([one[0] for one in own])
        above = f"{sum(one[2] for one in own)} of {len(own)}"
        lines.append(f"| {' | '.join(case)} | {mean:.1%} | {worst:.1%} | {table} | {above} |")
    (Path(__file__).parents[1] / "results/measurements/validation.md").write_text(
        "\n".join(lines) + "\n"
    )


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main(sys.argv[1:] or NAMES.split())
