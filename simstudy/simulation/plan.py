"""From a simulation's keys to its checked cells, and the layout of their results."""

import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from simstudy.analysis.estimand import ESTIMAND, KIND
from simstudy.analysis.language import parse
from simstudy.config import factors as grid
from simstudy.config.specification import Specification
from simstudy.core.describe import describe, fingerprint, hide
from simstudy.core.errors import InputError, cause, unknown
from simstudy.core.failures import CODE_ERRORS
from simstudy.core.functions import defaults_of
from simstudy.engine.cell import repeatable
from simstudy.engine.schedule import Job
from simstudy.simulation.cell import SimulationCell, as_number
from simstudy.simulation.functions import Call, CellArguments, unwrapped
from simstudy.simulation.schema import FUNCTIONS, SimulationNumbers
from simstudy.store.dataset import CellFacts, Layout, Slot
from simstudy.study.grid_plan import GridPlan

_USUAL_CONFIDENCE = 0.95


@dataclass(frozen=True)
class SimulationJob(Job):
    cell: SimulationCell


def _fixed_truth(call: Call) -> float:
    """A function of the settings alone is called here, once."""
    try:
        with repeatable():
            returned = call.function(**call.keywords)
    except CODE_ERRORS as error:
        raise InputError(f"truth failed ({cause(error)}). Mend it.") from error
    if not math.isfinite(truth := as_number(returned, "truth", "its value")):
        raise InputError(f"truth returned {truth}. Return a finite number.")
    return truth


def _by_function(config: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The dotted keys, such as `generate.rho`, by the key of the function that each is for."""
    own: dict[str, dict[str, Any]] = {"generate": {}, "truth": {}}
    own |= {f"method.{label}": {} for label in config["method"]}
    for key in (key for key in config if "." in key):
        function, _, name = key.rpartition(".")
        if function not in own:
            raise unknown(f"function in {key}", function, own)
        own[function][name] = config[key]
    return own


def _job(
    config: Mapping[str, Any], index: tuple[int, ...], levels: Mapping[str, grid.Level]
) -> tuple[SimulationJob, list[Call]]:
    numbers, own = SimulationNumbers.of(config), _by_function(config)
    for key in (key for key in FUNCTIONS if config[key] is None):
        raise InputError(f"There is no {key}. Give one.")
    ours = (*FUNCTIONS, "replicates", "seed", "confidence")
    given = {k: v for k, v in config.items() if k not in ours and "." not in k} | {"n": numbers.n}
    given |= {"confidence": numbers.confidence} if numbers.confidence else {}
    usual = {"confidence": _USUAL_CONFIDENCE}
    generate = CellArguments(given, usual).of_generate(config["generate"], own["generate"])
    # The truth and the methods see the settings that the data were generated with.
    given |= {k: v for k, v in generate.keywords.items() if k in given}
    arguments = CellArguments(given, usual | defaults_of(generate.function) | own["generate"])
    methods = {
        label: arguments.of_method(label, function, own[f"method.{label}"])
        for label, function in config["method"].items()
    }
    calls, truth = [generate, *methods.values()], config["truth"]
    if callable(truth):
        calls.append(call := arguments.of_truth(truth, own["truth"]))
        truth = call if call.takes_data or call.rng else _fixed_truth(call)
    elif own["truth"]:
        raise InputError(f"truth is a number, so there is no key truth.{next(iter(own['truth']))}.")
    confidence = numbers.confidence or _USUAL_CONFIDENCE

    def digest(call: Call | float) -> str:
        return fingerprint(*((call.function, call.keywords) if isinstance(call, Call) else [call]))

    shared = [digest(generate), digest(truth), numbers.seed, confidence]
    shared.append(grid.ambiguous_levels(levels))
    keys = {k: {ESTIMAND: fingerprint(shared, k, digest(call))} for k, call in methods.items()}
    cell = SimulationCell(generate, methods, truth, numbers.seed, confidence)
    return SimulationJob(cell, keys, numbers.replicates, index, grid.cell_label(levels)), calls


def _jobs(design: Specification) -> Iterator[SimulationJob]:
    """A job for each cell that `exclude` leaves. A setting that no function takes is an error."""
    schema, calls, named = design.schema, list[Call](), set[str]()
    study = {k: v for k, v in design.config().items() if schema.is_cell_key(k)}
    for index, levels in grid.grid_cells(design.factors, design.exclude):
        with grid.naming(levels):
            job, own = _job(config := study | grid.cell_settings(levels), index, levels)
        calls += own
        named |= {key for key in config if "." not in key}
        yield job
    taken = {name for call in calls for name in call.keywords}
    if "settings" not in taken:
        for name in sorted(named - taken - {*schema.cell_keys}):
            known = (*(name for call in calls for name in call.accepts), *schema.keys)
            raise unknown("key or argument", name, (one for one in known if one != name))


class SimulationPlan(GridPlan):
    method, has_tests = "method", True
    own_figures = ("model_se_relative_error", "rejection_rate")
    jobs: Sequence[SimulationJob]

    def __init__(self, design: Specification) -> None:
        super().__init__(design, list(_jobs(design)))

    def _docstrings(self) -> dict[str, str]:
        """For the methods section: the first paragraph of each function's docstring, by path."""
        config = self.design.config()
        levels = (level.settings for own in self.design.factors.values() for level in own)
        given = [own.get(key) for own in (config, *levels) for key in ("generate", "truth")]
        functions = map(unwrapped, filter(callable, [*given, *config["method"].values()]))
        texts = {describe(f).get("_target_"): inspect.getdoc(f) for f in functions}
        return hide({k: v.split("\n\n")[0] for k, v in texts.items() if k and v}, self.secrets)

    def layout(self) -> Layout:
        methods, levels = list(self.jobs[0].keys), self.design.levels()
        for claim in map(parse, self.design.claims):
            claim.check(methods, [], list(levels), self.method)
        self._check_output(extras=True, samples=False)
        slots = [
            Slot(
                (*job.index, i),
                job.keys[label][ESTIMAND],
                job.replicates,
                conditionable=False,
                nominal_level=round(1 - job.cell.confidence, 12),
            )
            for job in self.jobs
            for i, label in enumerate(methods)
        ]
        stated = {
            "kind": KIND,
            "config": self.describe(),
            "parameters": [k for k in self.design.config() if k not in self.design.schema.keys],
            "docstrings": self._docstrings(),
            "analysis": self._analysis(self.design.claims, "returned"),
        }
        facts = [CellFacts(job.index, 1, math.nan, []) for job in self.jobs]
        return Layout(levels | {self.method: methods}, slots, facts, {}, stated)
