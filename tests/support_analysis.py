"""Results made from given errors, in the format of docs/reference/results.md."""

import json

import numpy as np
import xarray as xr

from simstudy import judge


def from_columns(
    columns, protocols="a", alpha=0.05, against="returned", metrics=("loss",), **traits
):
    """From `estimate`, `truth` and further columns, each (levels of n, protocols, replicates)."""
    estimate = np.array(columns["estimate"], float, ndmin=3)
    status = np.where(np.isnan(estimate), 2, 0).astype(np.int8)
    columns = {"truth": 0.0, "truth_se": 0.0, "status": status} | columns | {"estimate": estimate}
    dims, cells = ("n", "protocol", "metric", "replicate"), len(estimate)
    shape = (cells, len(protocols), len(metrics))
    variables = {
        name: (dims, np.broadcast_to(values, estimate.shape)[:, :, None].repeat(len(metrics), 2))
        for name, values in columns.items()
    }
    variables["key"] = dims[:3], np.arange(np.prod(shape)).astype(str).reshape(shape)
    variables["conditionable"] = dims[:3], np.full(shape, traits.pop("conditionable", False))
    for name, value in ({"higher_is_better": False, "bounded": False} | traits).items():
        variables[name] = "metric", [value] * len(metrics)
    levels = {
        "n": 10 * np.arange(1, cells + 1),
        "protocol": list(protocols),
        "metric": list(metrics),
    }
    analysis = {"claims": [], "alpha": alpha, "against": against, "sequential": False}
    return xr.Dataset(variables, levels, {"format_version": 1, "analysis": json.dumps(analysis)})


def series(estimate, truth=0.0, lower=None, upper=None, **keys):
    """Of the protocol `a`. Each row of a matrix is a cell."""
    columns = {"estimate": estimate, "truth": truth, "lower": lower, "upper": upper}
    return from_columns(
        {k: np.atleast_2d(v)[:, None] for k, v in columns.items() if v is not None}, **keys
    )


def dataset(higher_is_better=False, alpha=0.05, **errors):
    """From each protocol's errors (levels of n, replicates)."""
    estimate = 1 + np.stack([np.atleast_2d(values) for values in errors.values()], 1)
    columns = {"estimate": estimate, "truth": 1.0}
    return from_columns(columns, errors, alpha, higher_is_better=higher_is_better)


def noise(*means, size=2000, seed=0):
    values = np.random.default_rng(seed).standard_normal((len(means), size))
    return values - values.mean(1, keepdims=True) + np.array(means)[:, None]


def verdict(result, statement):
    return judge(result, statement)[0]


def measured(result, name):
    """A measure of `a`, and its MCSE."""
    found = verdict(result, f"{name}(a) > 0")
    return found["effect"], found["mcse"]


def holds(result, statement, alpha):
    analysis = json.loads(result.attrs["analysis"]) | {"alpha": alpha}
    found = verdict(result.assign_attrs(analysis=json.dumps(analysis)), statement)
    return found["verdict"] == "supported"
