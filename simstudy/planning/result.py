"""What `plan` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from simstudy.planning.report import summary
from simstudy.planning.wording import StoredPlan
from simstudy.plotting.prose import plain
from simstudy.plotting.terminal import as_text

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class SampleSize:
    """`dataset` is what results.nc holds."""

    dataset: "xr.Dataset"

    @cached_property
    def _stored(self) -> StoredPlan:
        return StoredPlan(self.dataset)

    @property
    def n(self) -> int | None:
        """The least number of rows that will do; None if no size that was tried does."""
        return self._stored.n

    @property
    def n_interval(self) -> tuple[float, float]:
        """The 95% Monte Carlo interval of `n`. An upper limit that was not found is infinite."""
        return self._stored.facts["low"], self._stored.facts["high"]

    @property
    def events(self) -> int | None:
        """Those expected among `n` rows, for two classes or a time to an event."""
        return self._stored.events(self.n)

    @property
    def formula_n(self) -> int | None:
        """The rows by Riley's formula, where there is one."""
        return self._stored.facts["formula_n"]

    @property
    def requirements(self) -> dict[str, tuple[float, float]]:
        """The lower and the upper bound, by metric."""
        return {one.metric: (one.low, one.high) for one in self._stored.requirements}

    @property
    def binding(self) -> str:
        """The metric whose requirement the fewest models meet."""
        return self._stored.binding.metric

    @property
    def curve(self) -> "pd.DataFrame":
        """The learning curve, with a row for each `n` and `metric`.

        The `mean`, `sd`, `median`, `p10` and `p90` are of the true values of `samples` models, less
        the `undefined` ones. `share` of them meet that metric's requirement, and `assurance` meet
        all. From a pilot, `measured` is the score on the table itself, `mean` is the stand-in's,
        and `lower` and `upper` are the 80% band of the forecast.
        """
        return self.dataset.to_dataframe(["n", "metric"]).dropna(how="all").reset_index()

    @property
    def sensitivity(self) -> "pd.DataFrame":
        """For each `factor` on the signal, the `best` performance, and `n` with its limits."""
        import pandas as pd

        facts = self._stored.facts
        rows = [facts | {"factor": 1.0}, *facts["signals"]]
        table = pd.DataFrame(rows, columns=["factor", "best", "n", "low", "high"], dtype=float)
        return table.sort_values("factor", ignore_index=True)

    @property
    def paragraph(self) -> str:
        """For a grant or a protocol."""
        return plain(self._stored.paragraph())

    def figure(self) -> "Figure":
        """The share of samples that will do, and each metric's learning curve."""
        from simstudy.planning.figure import plan_figure

        return plan_figure(self._stored)

    def __repr__(self) -> str:
        return as_text(summary(self.dataset))
