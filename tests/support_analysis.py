"""Series and datasets made from given errors."""

import numpy as np
from internals import CellFacts, Checkpoint, Layout, Records, Series, Slot, assemble

from simstudy import judge


def series(estimate, truth=0.0, **flags):
    estimate = np.asarray(estimate, float)
    status = np.where(np.isnan(estimate), 2, 0).astype(np.int8)
    truth = np.broadcast_to(truth, estimate.shape)
    return Series(
        {"estimate": estimate, "truth": truth, "truth_se": 0 * estimate, "status": status}, **flags
    )


def dataset(higher_is_better=False, alpha=0.05, **errors):
    """From each protocol's errors (levels of n, replicates)."""
    errors = {name: np.atleast_2d(values) for name, values in errors.items()}
    cells, size = next(iter(errors.values())).shape
    records, slots = Records(), []
    for j, (name, values) in enumerate(errors.items()):
        for i in range(cells):
            records.add(Checkpoint(0, {f"{name}{i}": dict(series(1 + values[i], 1.0).columns)}))
            slots.append(Slot((i, j, 0), f"{name}{i}", size, False))
    layout = Layout(
        {"n": [10 * (i + 1) for i in range(cells)], "protocol": list(errors), "metric": ["loss"]},
        slots,
        [CellFacts((i,), 1, 0.0, []) for i in range(cells)],
        {"higher_is_better": [higher_is_better], "bounded": [False]},
        {"analysis": {"claims": [], "alpha": alpha, "against": "returned", "sequential": False}},
    )
    return assemble(layout, records)


def noise(*means, size=2000, seed=0):
    values = np.random.default_rng(seed).standard_normal((len(means), size))
    return values - values.mean(1, keepdims=True) + np.array(means)[:, None]


def verdict(result, statement):
    return judge(result, statement)[0]
