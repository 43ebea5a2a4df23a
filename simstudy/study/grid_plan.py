"""The plan of any study that has a grid of factors, claims and a report."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from simstudy.analysis.published import check_published
from simstudy.config.extension import covering, differences
from simstudy.config.interpolation import as_yaml
from simstudy.config.specification import Specification
from simstudy.core.arrays import Dataset
from simstudy.core.errors import InputError
from simstudy.engine.plan import Plan
from simstudy.engine.schedule import Job
from simstudy.store.files import SAMPLES
from simstudy.store.folder import Stored


class GridPlan(Plan):
    """A subclass is made from its `design` alone. It lays out the dataset."""

    # What decides which figures a report may have:
    tuned: Sequence[str] = ()  # the settings
    has_tests = False
    own_figures: Sequence[str] = ()

    def __init__(self, design: Specification, jobs: Sequence[Job]) -> None:
        if not jobs:
            raise InputError("exclude leaves no cell. Exclude less.")
        super().__init__(jobs, design.precision, design.secrets)
        self.design = design

    def _check_output(self, *, extras: bool, samples: bool) -> None:
        """The figures, the published values, and that one cell's results will fit in memory."""
        if self.design.figures:
            from simstudy.study.figures.specs import check_spec

            dims = [*self.design.factors, "protocol", "method", "metric"]
            for spec in self.design.figures:
                check_spec(spec, dims, extras=extras, samples=samples)
        check_published(self.design.published)
        self.require_memory(max(len(job.all_keys()) for job in self.jobs))

    def _analysis(self, claims: list[str], against: str) -> dict[str, Any]:
        """What `judge` reads from the dataset."""
        design = self.design
        found = {"claims": claims, "alpha": design.alpha, "sequential": self.precision is not None}
        if design.multiplicity != "none":
            found["multiplicity"] = design.multiplicity
        return found | {"against": against}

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

    def report_files(self) -> list[str]:
        from simstudy.study.figures.gallery import possible_specs
        from simstudy.study.figures.specs import SAMPLE_PLOTS
        from simstudy.study.report.writing import possible_files

        usual = possible_specs(self.tuned, bool(self.design.factors), self.has_tests)
        specs = self.design.figures or usual + [{"name": name} for name in self.own_figures]
        return possible_files(specs) + [SAMPLES] * any(s.get("plot") in SAMPLE_PLOTS for s in specs)

    def write_report(self, dataset: Dataset, out: Path, *, slides: bool) -> None:
        from simstudy.study.report.writing import write_report

        write_report(dataset, out, slides=slides)
