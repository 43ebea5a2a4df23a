"""The plan of any study that has a grid of factors, claims and a report."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from simstudy.analysis.published import check_published
from simstudy.config.extension import covering, differences
from simstudy.config.interpolation import as_yaml
from simstudy.config.specification import Specification
from simstudy.core.errors import InputError
from simstudy.engine.plan import Plan
from simstudy.engine.schedule import Job
from simstudy.store.folder import Stored

if TYPE_CHECKING:
    import xarray as xr


class GridPlan(Plan):
    """A subclass is made from its `design` alone. It lays out the dataset, and lists its files."""

    def __init__(self, design: Specification, jobs: Sequence[Job]) -> None:
        if not jobs:
            raise InputError("exclude leaves no cell. Exclude less.")
        super().__init__(jobs, design.precision, design.secrets)
        self.design = design

    def _check_figures(self, *, extras: bool, samples: bool = True) -> None:
        if self.design.figures:
            from simstudy.study.figures.specs import check_spec

            dims = [*self.design.factors, "protocol", "method", "metric"]
            for spec in self.design.figures:
                check_spec(spec, dims, extras=extras, samples=samples)
        check_published(self.design.published)

    def _analysis(self, claims: list[str]) -> dict[str, Any]:
        """What `judge` reads from the dataset."""
        design = self.design
        found = {"claims": claims, "alpha": design.alpha, "sequential": self.precision is not None}
        return found if design.multiplicity == "none" else found | {"multiplicity": "holm"}

    def describe(self) -> dict[str, Any]:
        return self.design.describe()

    def as_yaml(self) -> str:
        return as_yaml(self.describe())

    @property
    def yaml_files(self) -> Mapping[str, Path]:
        return self.design.yaml_files

    def differences(self, stored: Mapping[str, Any]) -> dict[str, str]:
        return differences(stored, self.describe())

    def covering(self, stored: Stored) -> Self:
        metrics = list(dict.fromkeys(labels[-1] for labels in stored.labels.values()))
        longest = max(map(stored.records.length, stored.records.keys()))
        design = covering(self.design, stored.attributes["config"], metrics, longest)
        same = json.dumps(design.describe()) == json.dumps(self.describe())
        return self if same else type(self)(design)  # type: ignore[call-arg]

    def write_report(self, dataset: "xr.Dataset", out: Path, *, slides: bool) -> None:
        from simstudy.study.report.writing import write_report

        write_report(dataset, out, slides=slides)
