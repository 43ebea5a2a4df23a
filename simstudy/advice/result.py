"""What `advise` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from simstudy.advice.report import summary
from simstudy.plotting.terminal import as_text
from simstudy.protocols import Protocol

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@dataclass(frozen=True, eq=False, repr=False)
class Advice:
    """`dataset` has every figure by stand-in, protocol and metric; `candidates` are by label."""

    dataset: "xr.Dataset"
    candidates: dict[str, Protocol]

    @property
    def recommended(self) -> dict[str, str]:
        """For each metric, the label of the cheapest protocol that cannot be told from the best."""
        labels = self.dataset["recommended"].to_series().items()
        return {str(metric): label for metric, label in labels if label}

    @property
    def _label(self) -> str:
        return str(self.dataset["recommended"].values[0])

    @property
    def protocol(self) -> Protocol | None:
        """The one for the first metric, ready for `evaluate`; None if none will do."""
        return self.candidates.get(self._label)

    @property
    def rmse(self) -> float:
        """The error to expect of `protocol`."""
        if not self._label:
            return float("nan")
        simulated = self.dataset["rmse"].sel(stand_in="fitted", protocol=self._label)[0]
        return float(simulated * self.dataset.attrs["scale"])

    @property
    def rmse_range(self) -> tuple[float, float]:
        """Where the real RMSE lies for at least four tables in five, given sampling error."""
        facts = self.dataset.attrs
        return facts.get("rmse_low", float("nan")), facts.get("rmse_high", float("nan"))

    @property
    def rows_needed(self) -> int | None:
        """For the wanted `precision` or `difference`, or else to halve `rmse`."""
        return self.dataset.attrs.get("rows_needed")

    @property
    def detectable(self) -> float | None:
        """With `versus`: the difference that `protocol` would show in four tables of five."""
        return self.dataset.attrs.get("detectable")

    @property
    def ranking(self) -> "pd.DataFrame":
        """On the fitted stand-in: by metric, the protocols from the least RMSE up."""
        import pandas as pd

        columns = ["rmse", "rmse_mcse", "bias", "coverage", "n_fits", "tied"]
        fitted = self.dataset.sel(stand_in="fitted", drop=True)[columns]
        metrics = fitted["metric"].values.tolist()
        tables = (
            fitted.sel(metric=m, drop=True).to_dataframe().sort_values("rmse") for m in metrics
        )
        return pd.concat(tables, keys=metrics, names=["metric"])

    def __repr__(self) -> str:
        return as_text(summary(self.dataset))
