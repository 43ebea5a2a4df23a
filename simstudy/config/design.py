"""The keys of a `Study`, parsed and checked once."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

from simstudy.config import factors as grid
from simstudy.config.build import as_part
from simstudy.config.catalogue import KEYED_GROUPS, PART_GROUPS
from simstudy.config.cells import StudyJob, as_rival, as_tune, checked_cells, parts, tuning_metrics
from simstudy.config.specification import Specification, parsed
from simstudy.config.study_schema import Config, StudyNumbers, StudySchema
from simstudy.core.settings import flag, option
from simstudy.distributions import Distribution
from simstudy.learners import Learner
from simstudy.learners.grid import Tune
from simstudy.learners.transform import Step
from simstudy.metrics import Metric
from simstudy.protocols import Protocol

_PROTOCOLS = ("resubstitution", "holdout", "kfold", "loo")
_TUNING = {"tune", "versus"}


def _built(key: str, value: Any) -> Any:
    if grid.has_cases(value):
        return value
    if key in KEYED_GROUPS:
        return parts(key, value) or parts(key, "none" if key == "protocol" else None)
    if key in PART_GROUPS:
        return as_part(key, value)
    if key == "versus":
        return as_rival(value)
    return as_tune(value) if key == "tune" else value


@dataclass(frozen=True)
class Design(Specification):
    """The fields hold parsed values. `Study` documents what may be given for each."""

    schema = StudySchema()
    _usual_parts = {"distribution": "linear", "protocol": _PROTOCOLS}

    distribution: Distribution = parsed("linear")
    learner: Learner = parsed()
    protocols: Mapping[str, Protocol] = parsed(_PROTOCOLS)
    n: int = StudyNumbers.n
    replicates: int = StudyNumbers.replicates
    _: KW_ONLY
    metrics: Mapping[str, Metric] = parsed()
    steps: Mapping[str, Step] = parsed()
    tune: Tune = parsed()
    tune_metric: Any = None  # these three are parsed in each cell, since they depend on its parts
    tune_rule: Any = None
    test: Any = None
    versus: Mapping[str, Any] | None = parsed()
    seed: int = StudyNumbers.seed
    truth_samples: int = StudyNumbers.truth_samples
    points: int | None = None
    against: str = option("returned", "average", "tested")
    conditioned: bool = flag(True)

    def __post_init__(self) -> None:
        super().__post_init__()
        factors = grid.as_factors(self.factors, self.schema)
        given = self.config() | self.schema.swept_axes(factors)
        keys = ("distribution", *KEYED_GROUPS, "tune", "versus")
        built = {key: _built(key, given[key]) for key in keys}
        estimable = [metric.estimable for metric in built["metric"].values()]
        if estimable and not any(estimable) and tuple(built["protocol"]) == _PROTOCOLS:
            built["protocol"] = parts("protocol", "none")  # the usual ones would have nothing to do
        learner = given["learner"]
        if learner is None or (isinstance(learner, Mapping) and learner.get("use", "") is None):
            sizes = (lv.settings.get("n") for levels in factors.values() for lv in levels)
            n = next((size for size in sizes if isinstance(size, int)), self.n)
            usual = built["distribution"].problem(n).target.study_learner
            learner = {**(learner or {}), "use": usual}
        built["learner"] = as_part("learner", learner)
        built["factors"] = grid.with_settings(factors, _built)
        vars(self).update(self._arguments(built))
        self._check_grid()

    def beside(self, stored: Mapping[str, Any], metrics: Sequence[str]) -> Config:
        config = self.config()
        if self.metrics or stored["metric"]:
            usual = self.distribution.problem(self.n).target.metrics[0]
            earlier = stored["metric"] or {label: label for label in metrics}
            config["metric"] = earlier | (config["metric"] or {usual: usual})
        if self.tune_metric is None and list(self.metrics) != list(stored["metric"]):
            # Further metrics score the same models, so the one that chose goes on choosing.
            config["tune_metric"] = self._stated_tune_metric() and stored["tune_metric"]
        return config

    @cached_property
    def cells(self) -> list[StudyJob]:
        return list(checked_cells(self.config()))

    def _stated_tune_metric(self) -> Any:
        """`tune_metric`, or the label of the default that chooses; a list if cells differ."""
        swept = {k.partition(".")[0] for f in self.factors.values() for v in f for k in v.settings}
        if self.tune_metric is not None or not (self.tune or self.versus or swept & _TUNING):
            return self.tune_metric
        tuned = [checked.cell for checked in self.cells if checked.cell.tuned]
        chosen = {
            label: None
            for cell in tuned
            for label, metric in tuning_metrics(self.metrics, cell.problem.target).items()
            if metric.for_target(cell.problem.target) == cell.tune_metric
        }
        labels = sorted(chosen, key=lambda label: (label not in self.metrics, label == "zero_one"))
        return labels if len(labels) > 1 else next(iter(labels), None)

    def _stated(self) -> Config:
        return {"tune_metric": self._stated_tune_metric()}
