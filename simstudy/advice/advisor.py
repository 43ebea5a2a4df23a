"""Which protocol to use on the user's problem, and how far off it will be."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.advice import candidates
from simstudy.advice.budget import Budget
from simstudy.advice.described_data import DESCRIPTION_KEYS, DescribedScenario
from simstudy.advice.experiment import Experiment
from simstudy.advice.report import figure_names, write_report
from simstudy.advice.result import Advice
from simstudy.advice.scenarios import Scenario, TableScenario, check_one_source
from simstudy.advice.simulating import quietly
from simstudy.assessment.setup import Setup
from simstudy.config.arguments import Data, LearnerLike, MetricLike, ProtocolLike, Several, StepLike
from simstudy.config.cells import as_rival
from simstudy.config.study_schema import Config
from simstudy.core.arrays import Dataset
from simstudy.core.describe import describe
from simstudy.core.errors import InputError
from simstudy.core.shell import command_line
from simstudy.evaluation.comparing import with_usual_tests
from simstudy.evaluation.defaults import question, suitable_protocol
from simstudy.evaluation.destination import DESTINATION_KEYS, Destination
from simstudy.evaluation.findings import Finding
from simstudy.evaluation.recipes import (
    Recipe,
    completed_setup,
    keys_of_call,
    part_from,
    settled,
    with_shared_steps,
)
from simstudy.learners.grid import Grid, Tune
from simstudy.metrics import AUC, Brier, CalibrationSlope, Metric, Squared, ZeroOne
from simstudy.metrics.concordance import HarrellC
from simstudy.targets import Target

_REFUSED_KEYS = ("weights", "fit_params")
"""Of `evaluate`. They belong to the table's own rows, and a stand-in's rows are new."""
_BUDGET_KEYS = tuple(field.name for field in fields(Budget))
KEYS = (*DESTINATION_KEYS, *_BUDGET_KEYS, *DESCRIPTION_KEYS, "versus", "test", *_REFUSED_KEYS)


def _check_keys(keys: Mapping[str, Any], *, has_table: bool) -> None:
    for key in keys:
        if (head := key.partition(".")[0]) in _REFUSED_KEYS:
            raise InputError(
                f"advise cannot use {head}, since it simulates new rows. Leave {head} out, for "
                "advice that holds without it."
            )
    if "difference" in keys and "versus" not in keys:
        raise InputError("difference is that between two learners. Add versus=LEARNER.")
    if isinstance(keys.get("versus"), list | tuple):
        raise InputError("advise compares with one learner at a time. Give versus=LEARNER.")
    check_one_source(set(keys) - {"n"}, DESCRIPTION_KEYS, has_table=has_table)


def _usual_metrics(target: Target, keys: Mapping[str, Any], recipes: Iterable[Recipe]) -> Config:
    offered: list[Metric] = [ZeroOne(), Brier()] if target.classes else [Squared()]
    if target.classes == 2:
        offered = [AUC(), Brier(), CalibrationSlope(), ZeroOne()]
    if target.horizon:
        offered = [HarrellC(), Brier(), CalibrationSlope()]
    if "accuracy" in keys:
        offered.sort(key=lambda metric: not metric.binomial)
    if "versus" in keys:
        offered = [metric for metric in offered if metric.selects]
    for recipe in recipes:
        offered = list(recipe.measurable(offered).values())
    return {metric.label: metric for metric in offered}


def _as_rival(config: Config) -> Config:
    return {"use": config["learner"], "step": config["step"], "tune": config["tune"]}


def _names(grid: Grid) -> str:
    return ", ".join({candidate.label: None for candidate in grid.candidates})


def _next_command(dataset: Dataset, command: str, findings: Sequence[Finding]) -> str:
    """The `evaluate` that follows the advice, with the data and learner of this `command`."""
    label = dataset["recommended"].values[0]
    if not (command and label and (keys := dataset["protocol_keys"].sel(protocol=label).item())):
        return ""
    typed = [(re.split("[=.]", word.lstrip("+"))[0], word) for word in shlex.split(command)]
    names = {name for name, _ in typed}
    own = {"simstudy", "advise", "protocol", "test", *DESCRIPTION_KEYS, *_BUDGET_KEYS}
    own -= {"features"} if "data" in names else set()
    words = ["simstudy", "evaluate"]
    if "data" not in names:
        words += ["data=FILE", "target=COLUMN"]
    words += [word for name, word in typed if name not in own]
    if "metric" not in names:
        words.append(f"metric={dataset['metric'].values[0]}")
    roles = [one for one in findings if one.groups is not None or one.times is not None]
    if not all(one.columns for one in roles):  # no key names copies, or the order of the rows
        return command_line(words) if label == candidates.DEFAULT else ""
    words += [f"{'groups' if one.times is None else 'time'}={one.columns[0]}" for one in roles]
    return f"{command_line(words)} {keys}"


@dataclass(frozen=True)
class Adviser:
    """A checked request. Making one reads the table and simulates nothing."""

    scenario: Scenario
    setup: Setup
    learners: Config  # as a result records them
    budget: Budget
    destination: Destination
    own_protocols: bool

    @classmethod
    def of(cls, data: Any, y: Any, keys: Mapping[str, Any]) -> "Adviser":
        _check_keys(keys, has_table=data is not None)
        budget, destination = part_from(Budget, keys), part_from(Destination, keys)
        if data is None:
            scenario: Scenario = DescribedScenario.of(keys, destination.seed)
        else:
            scenario = TableScenario.of(data, y, keys, destination.seed)
        problem = scenario.problem(scenario.n)
        with quietly():  # estimators are tried on a few rows
            recipes = [scenario.recipe(keys)]
            config, learners = recipes[0].config, recipes[0].described
            if rival := as_rival(settled({"versus": None}, keys)["versus"]):
                own = {"learner": rival.pop("use")} | {k: v for k, v in rival.items() if v}
                recipes.append(scenario.recipe(with_shared_steps(own, keys)))
                config = config | {"versus": _as_rival(recipes[1].config)}
                learners = learners | {"versus": _as_rival(recipes[1].described)}
            metrics = _usual_metrics(problem.target, keys, recipes)
        tuned = any(len(recipe.grid) > 1 for recipe in recipes)
        usual = candidates.usual_candidates(
            scenario.table, problem, tuned=tuned, paired=len(recipes) > 1
        )
        defaults = {"protocol": usual, "metric": metrics, "test": None}
        config = config | settled(defaults, keys)
        setup = completed_setup(config, problem, own_metrics="metric" in keys)
        if setup.versus:
            setup = replace(setup, protocols=with_usual_tests(setup.protocols))
        if "protocol" not in keys:
            setup = replace(setup, protocols=candidates.runnable(setup))
        setup.check()
        return cls(scenario, setup, learners, budget, destination, "protocol" in keys)

    def _config(self) -> dict[str, Any]:
        setup, budget = self.setup, self.budget.settings()
        seed = self.destination.seed
        asked = {"protocol": setup.protocols, "metric": setup.metrics, "seed": seed}
        del budget["n_jobs"], budget["progress"]
        if setup.versus is None:
            del budget["difference"]
        return self.learners | describe(asked | budget | self.scenario.identity)

    def _dataset(self, say: Callable[[str], object]) -> Dataset:
        scenario, setup = self.scenario, self.setup
        experiment = Experiment(scenario, setup, self.own_protocols, self.budget, say)
        dataset = experiment.run()
        labels = dataset["protocol"].values.tolist()
        dataset = dataset.assign(
            protocol_keys=("protocol", [candidates.as_keys(setup.protocols[k]) for k in labels]),
            optimistic=("protocol", [candidates.is_mistake(k, setup) for k in labels]),
            higher_is_better=("metric", [m.higher_is_better for m in setup.metrics.values()]),
        )
        facts = {
            "problem": scenario.summary,
            "learner": _names(setup.grid),
            "rows": scenario.rows,
            "notes": json.dumps([one.note for one in scenario.findings]),
            "assumptions": json.dumps(experiment.source.assumptions),
            "relatives": json.dumps(experiment.substitutions),
            "too_slow": json.dumps([k for k in setup.protocols if k not in labels]),
        }
        if setup.versus:
            facts["versus"] = _names(setup.versus)
        default = suitable_protocol(scenario.table, tuned=False)
        if asks := question(default.procedure, setup.problem):
            facts["question"] = asks
        return dataset.assign_attrs(facts)

    def run(self, say: Callable[[str], object] = lambda text: None) -> Advice:
        inputs, figures = [self.scenario.data], figure_names(len(self.setup.metrics))
        claimed = self.destination.claimed("advice", self._config(), inputs, figures)
        with claimed as attributes, np.errstate(all="ignore"):
            dataset = self._dataset(say if self.budget.progress else lambda text: None)
            following = _next_command(dataset, attributes["command"], self.scenario.findings)
            dataset = dataset.assign_attrs(attributes, next_command=following)
            self.destination.store(dataset, write_report, {})
        return Advice(dataset, dict(self.setup.protocols))


def advise(
    X: "Data | None" = None,
    y: ArrayLike | None = None,
    *,
    learner: LearnerLike | None = None,
    protocols: Several[ProtocolLike] | None = None,
    metrics: Several[MetricLike] | None = None,
    tune: Tune | None = None,
    steps: Several[StepLike] | None = None,
    groups: str | ArrayLike | None = None,
    precision: float | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Advice:
    """Simulate protocols on stand-ins for your problem, and say which to use.

    Parameters
    ----------
    X, y, learner, metrics, tune, steps, groups, seed, out
        As for `evaluate`. Without data, ``n``, ``features``, ``events`` or ``prevalence``, and the
        ``auc``, ``accuracy`` or ``r2`` that you expect of the fitted model describe the problem.
    protocols : name or protocol, or several, optional
        The candidates, in place of the usual ones.
    precision : float, optional
        The RMSE that you want for the first metric; by default half of the expected one.
    **options
        ``n``, the sample size to advise on, by default the table's. ``seconds`` (25) of processor
        time, or ``replicates``: raise it if the MCSEs hide the ranking. ``versus``, and the
        ``difference`` that you want to detect. ``checks=False`` simulates the fitted stand-in
        alone. Also ``n_jobs``, ``progress``, and the keys that read a table.

    Returns
    -------
    Advice

    Examples
    --------
    >>> print(advise(n=150, features=8, events=25, auc=0.75, precision=0.03))
    """
    return Adviser.of(X, y, keys_of_call(locals(), KEYS)).run()
