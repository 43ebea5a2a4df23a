"""What `evaluate` and `validate` return."""

import json
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy.core.arrays import Array
from simstudy.evaluation.dataset import DIFFERENCE, EXTERNAL, external_of
from simstudy.evaluation.destination import Destination
from simstudy.evaluation.report import summary, write_report
from simstudy.tables import Table
from simstudy.tables.column import Sheet, written
from simstudy.tables.words import loose, words_of

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure


_KEYS = ("pid", "subject", "record", "rownames")


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The final `model`, the settings that were `chosen` for it, and every figure in `dataset`.

    After `validate`, the model is the one that was given, or None. `labels` are the classes.
    """

    model: Any
    chosen: dict[str, Any]
    dataset: "xr.Dataset"
    labels: Array

    @property
    def estimate(self) -> float:
        """Of the first metric, by the first protocol; with `versus`, less the first rival's."""
        return float(self.dataset["estimate"][0, 0])

    @property
    def interval(self) -> tuple[float, float] | None:
        """Around `estimate`; None if the protocol gives none."""
        low, high = (float(self.dataset[end][0, 0]) for end in ("lower", "upper"))
        return None if np.isnan(low) else (low, high)

    @property
    def estimates(self) -> "pd.DataFrame":
        """The estimate and its bounds, by protocol and metric."""
        return self.dataset[["estimate", "lower", "upper"]].to_dataframe(["protocol", "metric"])

    @property
    def p_value(self) -> float | None:
        """Of the difference in `estimate`, by Holm's method if there are several rivals."""
        p_value = float(self.dataset["p_value"][0, 0, 0]) if "p_value" in self.dataset else np.nan
        return None if np.isnan(p_value) else p_value

    @property
    def comparisons(self) -> "pd.DataFrame | None":
        """The estimates, their difference, its bounds and p-values, by rival, protocol, metric."""
        if "versus" not in (data := self.dataset).dims:
            return None
        own = data["model_estimate"]
        rivals = own[1:].rename(model="versus")
        data = data.assign(estimate_learner=own.isel(model=0, drop=True), estimate_versus=rivals)
        names = ["estimate_learner", "estimate_versus", *DIFFERENCE, "p_value", "p_unadjusted"]
        return data[names].to_dataframe(["versus", "protocol", "metric"])

    @property
    def coefficients(self) -> "pd.DataFrame | None":
        """Of a linear model, by term and in the table's units; for several classes, by class."""
        if "coefficient" not in self.dataset:
            return None
        return self.dataset["coefficient"].to_pandas().rename_axis(columns=None)  # type: ignore[call-overload]

    @property
    def cautions(self) -> list[str]:
        """The warnings about choices that are known to mislead."""
        return json.loads(self.dataset.attrs["cautions"])

    @property
    def notes(self) -> list[str]:
        """What was mended in the table, and what might give a better model."""
        return json.loads(self.dataset.attrs["notes"])

    @property
    def predictions(self) -> "pd.DataFrame | None":
        """For each row that was held out, what the first model that had not seen it predicted."""
        import pandas as pd

        if "observed" not in (data := self.dataset):
            return None
        labels = self.labels
        names = ("row", "split", "observed", "event", "predicted", "weight", "score")
        columns = {name: data[name].values for name in names if name in data}
        for name in columns.keys() & {"observed", "predicted"} if len(labels) else ():
            columns[name] = labels[columns[name].astype(int)]
        if "probability" in data:
            headings = (f"probability_{written(label)}" for label in labels)
            columns |= zip(headings, data["probability"].values.T, strict=True)
        if "subgroup" in data.dims:
            columns["subgroup"] = data["subgroup"].values[data["subgroup_code"].values]
        return pd.DataFrame(columns)

    @property
    def external(self) -> "Evaluation | None":
        """With ``external=``: what `validate` gives for the final model on that table."""
        found = external_of(self.dataset)
        return None if found is None else replace(self, chosen={}, dataset=found)

    def _frame(self, stem: str, *dims: str) -> "pd.DataFrame | None":
        """The variables whose names have this stem, and that have no other dimensions."""
        own = (str(k) for k, v in self.dataset.items() if set(v.dims) <= set(dims))
        names = {name: name.removeprefix(stem) for name in own if name.startswith(stem)}
        return self.dataset[list(names)].rename(names).to_dataframe(dims) if names else None

    @property
    def subgroups(self) -> "pd.DataFrame | None":
        """With ``by=``: the estimate, its bounds and the sizes, by subgroup and metric.

        `p_value` tests whether all subgroups are alike in that metric. Sites also have their
        `pooled` figure, and the prediction interval from `new_site_lower` to `new_site_upper`.
        """
        return self._frame("subgroup_", "subgroup", "metric")

    @property
    def stability(self) -> "pd.DataFrame | None":
        """With ``stability=``: by row, the final model's `prediction`, the bounds of 95% of the
        refits', their mean distance from it (`instability`), and the share of `changed` decisions.
        """
        found = self._frame("stability_", "table_row")
        return None if found is None else found.rename_axis("row").sort_index()

    def figures(self) -> dict[str, "Figure"]:
        """By the names that their files have, such as "roc", "calibration" or "predictions"."""
        from simstudy.evaluation.gallery import all_figures

        return all_figures(self.dataset)

    def __repr__(self) -> str:
        from simstudy.plotting.terminal import as_text

        return as_text(summary(self.dataset))


def _joinable(found: "pd.DataFrame", table: Table) -> "pd.DataFrame":
    """With `index`, each row's place in the user's table, and its identifiers, but no names."""
    rows = found["row"].to_numpy()
    found["index"] = np.searchsorted(np.union1d(table.rows, table.dropped), rows)
    for column in table.unused:
        is_key = "id" in words_of(column.name)[-1:] or loose(column.name) in _KEYS
        if is_key and len(column.distinct) == len(column.rows):
            name = f"{column.name} (table)" if column.name in found else column.name
            found[name] = np.array(column.texts, object)[np.searchsorted(column.rows, rows)]
    return found


def write_result(
    result: Evaluation,
    table: Table,
    destination: Destination,
    external: Table | None = None,
    new: Sheet | None = None,
) -> None:
    """The dataset, the report, and the predictions for the table, an `external` one and `new`."""
    if destination.out is None:
        return
    import pandas as pd

    tables = {}
    for stem, own, rows in (("", result, table), (EXTERNAL, result.external, external)):
        if own and rows and (found := own.predictions) is not None:
            tables[f"{stem}predictions.csv"] = _joinable(found, rows)
    if new is not None:
        others = table.encoder.unused(new)
        sides = [others, result.model.table(new).set_axis(others.index)]
        named = pd.concat(sides, axis=1).reset_index(names="row", allow_duplicates=True)
        tables["new_predictions.csv"] = named
    destination.store(result.dataset, write_report, tables)
