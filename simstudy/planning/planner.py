"""How many rows a model needs: the keys of `plan`, checked, and the run that answers them."""

import json
import math
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from simstudy.advice.scenarios import StandInFamily, check_one_source
from simstudy.advice.simulating import passes, quietly
from simstudy.assessment.setup import Setup
from simstudy.config.arguments import Data, DistributionLike, LearnerLike, Several, StepLike
from simstudy.config.build import as_part
from simstudy.config.cells import build_setup, parts
from simstudy.config.study_schema import Config
from simstudy.core.cores import Cores
from simstudy.core.describe import describe
from simstudy.core.errors import InputError
from simstudy.data.sample import Problem
from simstudy.distributions import Distribution
from simstudy.engine.backends import Backend
from simstudy.engine.progress import Progress
from simstudy.engine.runner import Runner
from simstudy.evaluation.destination import DESTINATION_KEYS, Destination
from simstudy.evaluation.recipes import Recipe, heads, keys_of_call, part_from, settled
from simstudy.learners.grid import Grid, Tune
from simstudy.metrics import Metric
from simstudy.planning import requirements
from simstudy.planning.description import DESCRIPTION_KEYS, DescribedPopulation
from simstudy.planning.pilot import Pilot, independent_rows
from simstudy.planning.report import FIGURE, PARAGRAPH, write_report
from simstudy.planning.requirements import CHANCE, SLOPE, Requirement
from simstudy.planning.result import SampleSize
from simstudy.planning.simulator import Simulator
from simstudy.planning.study import PlanStudy, SearchSettings
from simstudy.protocols import KFold, NoEstimate
from simstudy.store.records import Records

_MISTAKEN = {"auc": "best_auc", "r2": "best_r2", "events": "prevalence", "replicates": "effort"}
"""Keys of other commands, and what takes their place here."""
KEYS = (
    *(*DESTINATION_KEYS, *(field.name for field in fields(SearchSettings))),
    *(*DESCRIPTION_KEYS, *_MISTAKEN, "distribution", "require"),
)
_EXAMPLE_ROWS = 100


def _check_keys(keys: Mapping[str, Any], *, has_table: bool) -> None:
    """A problem is given in one way only."""
    given = heads(keys)
    for key in sorted(given & _MISTAKEN.keys()):
        raise InputError(f"plan has no key {key}. Did you mean {_MISTAKEN[key]!r}?")
    check_one_source(given, ("distribution", *DESCRIPTION_KEYS), has_table=has_table)
    for key in sorted(given & set(DESCRIPTION_KEYS) if "distribution" in given else ()):
        raise InputError(f"The distribution has its own settings. Leave out {key}, or that.")


def _source(keys: Mapping[str, Any]) -> tuple[Distribution, DescribedPopulation | None]:
    if "distribution" in heads(keys):
        if "distribution" not in keys:
            raise InputError("Name the distribution that has these settings: distribution=NAME.")
        return as_part("distribution", settled({"distribution": None}, keys)["distribution"]), None
    description = part_from(DescribedPopulation, keys)
    return description.scaled(1)[0], description


def _setup(recipe: Recipe, problem: Problem, keys: Mapping[str, Any], *, gaps: bool) -> Setup:
    """Without its metrics. A proper score chooses among candidates, unless `tune_metric` does."""
    inner, tuned = KFold(k=5, grouped=bool(problem.groups)), len(recipe.grid) > 1
    if "protocol" in heads(keys) and not tuned:
        raise InputError("plan estimates nothing, so a protocol only serves tune. Leave it out.")
    inner, *others = parts("protocol", settled({"protocol": inner}, keys)["protocol"]).values()
    if others:
        raise InputError("One protocol chooses among the candidates. Name only one.")
    config = recipe.config | {"protocol": {"none": NoEstimate(inner if tuned else None)}}
    return build_setup(config, problem, has_missing=gaps)


def _applies(metric: Metric, setup: Setup) -> bool:
    problem = setup.problem
    suitable = passes(lambda: metric.for_target(problem.target).check(problem))
    return suitable and all(c.gives_once_fitted(metric.needs, problem) for c in setup.candidates)


def _with_metrics(setup: Setup, keys: Mapping[str, Any]) -> tuple[Setup, str, list[Requirement]]:
    """With all that is required or reported. Also the measure of strength, and the requirements."""
    named = parts("metric", settled({"metric": None}, keys)["metric"])
    bounds = {}
    for name, bound in requirements.asked(keys).items():
        metric = named[name] if name in named else as_part("metric", name)
        label = name if isinstance(name, str) else metric.label
        named[label], bounds[label] = metric, bound
    usual = parts("metric", [*CHANCE, SLOPE])
    if not (measure := next((name for name in CHANCE if _applies(usual[name], setup)), None)):
        for candidate in setup.candidates:
            candidate.check(setup.problem)
        raise InputError(f"plan does not know the task {setup.problem.target.name}.")
    named = {measure: usual[measure]} | named
    if not bounds and _applies(usual[SLOPE], setup):
        named.setdefault(SLOPE, usual[SLOPE])
    metrics = {label: metric.for_target(setup.problem.target) for label, metric in named.items()}
    required = [requirements.requirement(k, metrics[k], bound) for k, bound in bounds.items()]
    return replace(setup, metrics=metrics), measure, required


def _learner_text(grid: Grid) -> str:
    """As in "logistic regression (penalty = 0) after scale"."""
    names = []
    for branch in grid.branches:
        final, steps = branch.learner.final, list(branch.learner.preparation)
        text = final.label
        if final.full_name and not final.looped:
            usual, own = type(final)().settings(), final.settings()
            changed = [k for k in own if own[k] != usual[k] and k not in branch.axes]
            settings = ", ".join(f"{k} = {own[k]}".removesuffix(".0") for k in changed)
            text = final.full_name + f" ({settings})" * bool(changed)
        names.append(text + f" after {', '.join(steps)}" * bool(steps))
    tuning = f", with {', '.join(grid.tuned)} tuned in each sample" * (len(grid) > 1)
    return " or ".join(dict.fromkeys(names)) + tuning


@dataclass(frozen=True)
class Planner:
    """A checked request. Making one reads the table, and simulates nothing."""

    setup: Setup
    measure: str
    required: Sequence[Requirement]
    settings: SearchSettings
    destination: Destination
    learner: Config  # as a result records it
    source: Distribution | None
    description: DescribedPopulation | None
    pilot: Pilot | None

    @classmethod
    def of(cls, data: Any, y: Any, keys: Mapping[str, Any]) -> Self:
        _check_keys(keys, has_table=data is not None)
        settings, destination = part_from(SearchSettings, keys), part_from(Destination, keys)
        source, description, scenario = None, None, None
        if data is None:
            source, description = _source(keys)
            problem = replace(source.problem(_EXAMPLE_ROWS), example=source.example)
        else:
            scenario = independent_rows(data, y, keys, destination.seed, settings.checks)
            problem = scenario.known
        with quietly():  # estimators are tried on a few rows
            recipe = scenario.recipe(keys) if scenario else Recipe.of(keys, problem)
            setup = _setup(recipe, problem, keys, gaps=bool(source and source.has_missing))
            setup, measure, required = _with_metrics(setup, keys)
            pilot = Pilot.of(scenario, setup) if scenario else None
        origin = source, description, pilot
        planner = cls(setup, measure, required, settings, destination, recipe.described, *origin)
        planner._check()
        return planner

    @cached_property
    def _stand_in(self) -> StandInFamily:
        assert self.pilot is not None
        if self.settings.progress:
            print("Cross-validating, and fitting a stand-in to the table.", file=sys.stderr)
        with quietly(), Cores(self.settings.n_jobs).in_use():
            self.pilot.scores  # noqa: B018  (they are computed here, on all cores)
            return self.pilot.scenario.source(self.setup.grid, self.pilot.scenario.n)

    @cached_property
    def simulator(self) -> Simulator:
        own, source = self.settings, self.source or self._stand_in.at(1)
        backend, progress = Backend(n_jobs=own.n_jobs), Progress(own.progress)
        runner = Runner({}, Records(), backend=backend, fail_fast=True, progress=progress)
        sizes = own.max_n, own.truth_samples
        return Simulator(source, self.setup, self.destination.seed, runner, *sizes)

    def _check(self) -> None:
        if self.source:
            with quietly():
                self.simulator.cell(self.settings.n or self.simulator.smallest).check()
        for wanted in self.required:
            metric = self.setup.metrics[wanted.metric]
            best = self.simulator.best(wanted.metric) if self.source else math.nan
            if self.description and metric.name == self.description.measure:
                best = self.description.best
            requirements.check_attainable(wanted, metric, self.setup.problem.target, best)

    def _about(self) -> Config:
        about: Config = {"learner": _learner_text(self.setup.grid), "warning": ""}
        if not self.pilot:
            return about | {"description": str(self.description or "")}
        return about | self.pilot.about() | {"assumptions": self._stand_in.assumptions[:-1]}

    def _config(self) -> dict[str, Any]:
        given = self.pilot.scenario.identity if self.pilot else {"distribution": self.source}
        search = self.settings.settings()
        del search["n_jobs"], search["progress"], search["checks"]
        given = given | {"metric": self.setup.metrics, "require": list(map(list, self.required))}
        given |= {"seed": self.destination.seed, "search": search}
        return self.learner | describe(given)

    def run(self) -> SampleSize:
        destination, texts = self.destination, [PARAGRAPH] * self.destination.report
        inputs = [self.pilot and self.pilot.scenario.data]
        claimed = destination.claimed("plan", self._config(), inputs, [FIGURE], texts)
        with claimed as attributes, np.errstate(all="ignore"):
            asked = self.measure, self.required, self.settings, self.description, self.pilot
            dataset = PlanStudy(self.simulator, *asked).run()
            dataset = dataset.assign_attrs(attributes, about=json.dumps(self._about()))
            destination.store(dataset, write_report, {})
        return SampleSize(dataset)


def plan(
    X: "Data | None" = None,
    y: ArrayLike | None = None,
    *,
    features: int | Sequence[str] | None = None,
    prevalence: float | None = None,
    best_auc: float | None = None,
    best_r2: float | None = None,
    best_c: float | None = None,
    distribution: DistributionLike | None = None,
    learner: LearnerLike | None = None,
    steps: Several[StepLike] | None = None,
    tune: Tune | None = None,
    require: Mapping[Any, float | Sequence[float]] | None = None,
    assurance: float = 0.8,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> SampleSize:
    """Find by simulation how many rows a model needs.

    Parameters
    ----------
    X, y
        A pilot table, given as to `evaluate`, with `target`, `event`, `groups` and the like.
    features, prevalence
        Without a table: the number of parameters, and the share of rows with the event.
    best_auc, best_r2, best_c
        What the true model achieves. Give one: for two classes, a number, or a time to an event.
    distribution
        In place of a table or a description, any distribution that a study takes.
    learner, steps, tune
        As in `evaluate`. Five-fold cross-validation tunes in each sample, unless `protocol` does.
    require
        For each metric, a bound (at least that good) or a pair (between). By default the
        calibration slope is at least 0.9, and the AUC, R-squared or concordance is within 0.02 of
        the best, or a tenth of the best's lead over chance if that is less. For a flexible learner,
        a pilot or a distribution, the best is what the learner reaches with very many rows.
    assurance
        The share of samples whose model must meet every requirement.
    seed
        It alone decides the answer, whatever the machine's speed or `n_jobs`.
    out
        A folder for the report, the figure, the paragraph and the numbers.
    **options
        `n`: a size to report on as well. `metrics`: further ones to report, or to give settings.
        `precision` (0.04): the search ends once its 95% interval is within this share of n, or its
        budget is spent, which `effort` (1) multiplies. `max_n`: the largest size to try.
        `sensitivity=False` skips the weaker and stronger signals. `checks=False` takes a pilot
        table as it stands. `truth_samples`, `n_jobs`, `progress`, `report` and `overwrite` are as
        in a study.

    Returns
    -------
    SampleSize

    Examples
    --------
    >>> print(plan(features=10, prevalence=0.2, best_auc=0.85, require={"auc": 0.83}))
    >>> print(plan("pilot.csv", target="relapse", learner="forest"))
    """
    X = options.pop("data", None) if X is None else X
    return Planner.of(X, y, keys_of_call(locals(), KEYS)).run()
