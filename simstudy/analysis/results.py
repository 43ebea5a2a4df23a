"""The series of a result dataset, their summaries, and comparisons between protocols."""

import itertools
import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from simstudy.analysis.arithmetic import Scaled, calculate, scaled
from simstudy.analysis.series import Series, spent
from simstudy.analysis.slabs import SeriesReader
from simstudy.analysis.summary import summarise_series
from simstudy.core.errors import InputError, unknown

if TYPE_CHECKING:
    import xarray as xr

Position = Mapping[str, int]
"""An index along each of the dimensions but `replicate`."""


class Results:
    """The series of a dataset, or of any selection from one, read one at a time."""

    def __init__(self, dataset: "xr.Dataset") -> None:
        if "status" not in dataset or "replicate" not in dataset.dims:
            raise InputError("This dataset holds no replicates. Give the result of a study.")
        for name in ("protocol", "metric"):
            dataset = dataset if name in dataset.dims else dataset.expand_dims(name)
        self.dataset = dataset
        self.dims = [str(dim) for dim in dataset["status"].dims if dim != "replicate"]
        self.levels: dict[str, list[Any]] = {dim: dataset[dim].values.tolist() for dim in self.dims}
        self.factors = [dim for dim in self.dims if dim not in ("protocol", "metric")]
        self.settings = json.loads(dataset.attrs["analysis"])
        self._columns = SeriesReader(dataset, self.dims)
        sizes = {dim: len(levels) for dim, levels in self.levels.items()}
        self._keys = dataset["key"].transpose(*self.dims).values
        self._traits = {
            name: dataset[name].variable.set_dims(sizes).values  # type: ignore[no-untyped-call]
            for name in ("higher_is_better", "bounded", "conditionable", "nominal_level")
            if name in dataset
        }

    def positions(self) -> Iterator[dict[str, int]]:
        for index in itertools.product(*(range(len(self.levels[dim])) for dim in self.dims)):
            yield dict(zip(self.dims, index, strict=True))

    def planned(self, position: Position) -> bool:
        """False in a cell that the study excludes, or that lacks this protocol or metric."""
        return bool(self._keys[tuple(position[dim] for dim in self.dims)])

    def series(self, position: Position) -> Series:
        index = tuple(position[dim] for dim in self.dims)
        traits = {name: values[index].item() for name, values in self._traits.items()}
        metric = self.levels["metric"][position["metric"]]
        traits["bounded"] = traits["bounded"] or metric in self.settings.get(
            "bounded_differences", ()
        )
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
        return variables


def summarise(
    dataset: "xr.Dataset", against: Literal["returned", "average", "tested"] | None = None
) -> "xr.Dataset":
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
        raise InputError("The tested models' risk was not computed. Run with against=tested.")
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


def compare(dataset: "xr.Dataset", reference: str) -> "xr.Dataset":
    """Compare each protocol's MSE with that of one protocol, paired by sample.

    Parameters
    ----------
    dataset
        The result of a study, or a selection from one.
    reference
        The label of the protocol to compare with.

    Returns
    -------
    xarray.Dataset
        ``mse_difference`` and ``mse_ratio``, each with its ``_mcse``, and ``n_pairs``: the number
        of replicates in which both protocols gave an estimate.
    """
    import xarray as xr

    results = Results(dataset)
    if reference not in results.levels["protocol"]:
        raise unknown("reference protocol", reference, results.levels["protocol"])
    figures = []
    for position in results.positions():
        own = results.series(position)
        other = results.series(position | {"protocol": results.levels["protocol"].index(reference)})
        both = own.ok & other.ok
        mse, base = (_scaled_mse(series.within(both)) for series in (own, other))
        row = {"n_pairs": float(both.sum())}
        for name, operator in (("mse_difference", "-"), ("mse_ratio", "/")):
            with np.errstate(all="ignore"):
                statistic, exponent = calculate(operator, mse, base)
                row[name], row[f"{name}_mcse"] = np.ldexp(
                    [statistic.value, statistic.mcse], exponent
                )
        figures.append(row)
    coordinates = {dim: results.dataset[dim] for dim in results.dims}
    return xr.Dataset(results.collect(figures), coordinates, {"reference": reference})
