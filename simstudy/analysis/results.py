"""The series of a result dataset, their summaries, and comparisons between protocols."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from simstudy.analysis.arithmetic import Scaled, calculate, scaled
from simstudy.analysis.estimand import ESTIMAND, applicable, is_simulation, method_dim
from simstudy.analysis.series import Series, spent
from simstudy.analysis.slabs import SeriesReader
from simstudy.analysis.summary import summarise_series
from simstudy.core.arrays import Array, Dataset
from simstudy.core.errors import InputError, unknown

Position = Mapping[str, int]
"""An index along each of the dimensions but `replicate`."""


class Results:
    """The series of a dataset, or of any selection from one, read one at a time."""

    def __init__(self, dataset: Dataset) -> None:
        if "status" not in dataset or "replicate" not in dataset.dims:
            raise InputError("This dataset holds no replicates. Give the result of a study.")
        self.any_estimand, self.method = is_simulation(dataset.attrs), method_dim(dataset.attrs)
        for name in [self.method] if self.any_estimand else [self.method, "metric"]:
            dataset = dataset if name in dataset.dims else dataset.expand_dims(name)
        self.dataset = dataset
        self.dims = [str(dim) for dim in dataset["status"].dims if dim != "replicate"]
        self.levels: dict[str, list[Any]] = {dim: dataset[dim].values.tolist() for dim in self.dims}
        self.levels.setdefault("metric", [ESTIMAND])
        self.factors = [dim for dim in self.dims if dim not in (self.method, "metric")]
        self.settings = json.loads(dataset.attrs["analysis"])
        self._columns = SeriesReader(dataset, self.dims)
        self._keys = self.broadcast("key")
        self._traits = {
            name: self.broadcast(name)
            for name in ("higher_is_better", "bounded", "conditionable", "nominal_level")
            if name in dataset
        }

    def across(self, dims: Sequence[str], at: Position | None = None) -> Iterator[dict[str, int]]:
        """Every combination of the levels of `dims`, with other dimensions as in `at`."""
        start = dict.fromkeys(self.levels, 0) | dict(at or {})
        for index in itertools.product(*(range(len(self.levels[dim])) for dim in dims)):
            yield start | dict(zip(dims, index, strict=True))

    def positions(self) -> Iterator[dict[str, int]]:
        return self.across(self.dims)

    def broadcast(self, name: str) -> Array:
        """A variable along all of `dims`."""
        sizes = {dim: len(self.levels[dim]) for dim in self.dims}
        return self.dataset[name].variable.set_dims(sizes).values  # type: ignore[no-untyped-call]

    def index(self, position: Position) -> tuple[int, ...]:
        return tuple(position[dim] for dim in self.dims)

    def planned(self, position: Position) -> bool:
        """False in a cell that the study excludes, or that lacks this protocol or metric."""
        return bool(self._keys[self.index(position)])

    def series(self, position: Position) -> Series:
        index = self.index(position)
        traits = {name: values[index].item() for name, values in self._traits.items()}
        if bounded := self.settings.get("bounded_differences"):
            traits["bounded"] |= self.levels["metric"][position["metric"]] in bounded
        traits["any_estimand"] = self.any_estimand
        return Series(self._columns[index], against=self.settings["against"], **traits)

    def alpha(self, replicates: int) -> float:
        """The error rate of one test on this many replicates."""
        alpha = self.settings["alpha"]
        return spent(alpha, max(replicates, 1)) if self.settings["sequential"] else alpha

    def collect(self, figures: list[dict[str, Any]]) -> dict[str, Any]:
        """Variables from one dictionary of figures for each position."""
        shape, variables = [len(self.levels[dim]) for dim in self.dims], {}
        for name, example in {k: v for row in figures for k, v in row.items()}.items():
            blank = "" if isinstance(example, str) else np.nan
            values = np.array([row.get(name, blank) for row in figures])
            variables[name] = (self.dims, values.reshape(shape))
        return applicable(variables, self.dataset.attrs)


def summarise(
    dataset: Dataset, against: Literal["returned", "average", "tested"] | None = None
) -> Dataset:
    """Compute every summary of a study anew from its replicates.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one.
    against
        The target of the errors: the true value of the "returned" model, its "average" over
        samples, or that of the models that were "tested". By default, the study's own.

    Returns
    -------
    xarray.Dataset
        A copy of `dataset` with the new summaries.
    """
    settings = json.loads(dataset.attrs["analysis"])
    if against not in (None, "returned", "average", "tested"):
        raise unknown("target", against, ("returned", "average", "tested"))
    if against == "tested" and "truth_tested" not in dataset:
        raise InputError("This result has no truth_tested. It takes a Study with against=tested.")
    settings["against"] = against or settings["against"]
    optional = ("bias_conditioned", "n_withheld", "n_open")
    stale = [name for name in dataset.data_vars if str(name).startswith(optional)]
    results = Results(dataset.drop_vars(stale).assign_attrs(analysis=json.dumps(settings)))
    figures = []
    with np.errstate(all="ignore"):
        for position in results.positions():
            series = results.series(position)
            figures.append(summarise_series(series, results.alpha(series.ran)))
    return results.dataset.assign(results.collect(figures))


def _scaled_mse(series: Series) -> Scaled:
    return scaled(series.rescaled.measure("mse"), 2 * series.exponent)


def compare(dataset: Dataset, reference: str) -> Dataset:
    """Compare the MSE of each protocol or method with that of one of them, paired by sample.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one.
    reference
        The label of the one to compare with.

    Returns
    -------
    xarray.Dataset
        ``mse_difference`` and ``mse_ratio``, each with its ``_mcse``, and ``n_pairs``: the number
        of replicates in which both gave an estimate.
    """
    import xarray as xr

    results = Results(dataset)
    if reference not in (methods := results.levels[results.method]):
        raise unknown(f"reference {results.method}", reference, methods)
    figures = []
    for position in results.positions():
        own = results.series(position)
        other = results.series(position | {results.method: methods.index(reference)})
        both = own.ok & other.ok
        mse, base = (_scaled_mse(series.within(both)) for series in (own, other))
        row = {"n_pairs": float(both.sum())}
        for name, operator in (("mse_difference", "-"), ("mse_ratio", "/")):
            with np.errstate(all="ignore"):
                found, exponent = calculate(operator, mse, base)
                row[name], row[f"{name}_mcse"] = np.ldexp([found.value, found.mcse], exponent)
        figures.append(row)
    coordinates = {dim: results.dataset[dim] for dim in results.dims}
    return xr.Dataset(results.collect(figures), coordinates, {"reference": reference})
