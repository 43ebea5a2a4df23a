"""From a study's keys to its checked cells, and the keys of their series."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from simstudy.assessment.cell import AssessmentCell
from simstudy.assessment.setup import MOST_CANDIDATES, Setup
from simstudy.config import factors
from simstudy.config.build import as_part, labelled, separated
from simstudy.config.catalogue import is_spec
from simstudy.config.factors import Level, as_list
from simstudy.config.objects import instantiate
from simstudy.config.study_schema import Config, StudyNumbers, has_setting, set_key, settings_of
from simstudy.core.describe import describe, fingerprint, hide, is_ambiguous
from simstudy.core.errors import InputError, unknown
from simstudy.data.sample import Problem
from simstudy.engine.cell import Keys
from simstudy.engine.memory import require
from simstudy.engine.schedule import Job
from simstudy.learners.grid import Grid
from simstudy.metrics import Metric
from simstudy.protocols import KFold, NoEstimate, Protocol
from simstudy.protocols.rules import TuneRule
from simstudy.targets import Target

_NEEDS_TUNE = "{} does nothing without tune. Add a grid, or leave it out."


@dataclass(frozen=True)
class StudyJob(Job):
    """A cell that can run, and what its results are stored under."""

    cell: AssessmentCell
    distribution_key: str = ""  # cells that share it share a Bayes risk
    candidates: Any = None  # the settings of each candidate, as plain data


def parts(group: str, value: Any) -> dict[str, Any]:
    return {label: as_part(group, spec) for label, spec in labelled(group, value).items()}


def _axes(grid: Any, prefix: str = "") -> dict[str, list[Any]]:
    if not isinstance(grid, Mapping):
        raise InputError("tune must map settings to their candidates, as in {'degree': [1, 3, 5]}.")
    axes: dict[str, list[Any]] = {}
    for name, values in grid.items():
        key = f"{prefix}{name}"
        if key == "learner" and is_spec(values):
            axes[key] = [as_part("learner", each) for each in as_list(values)]
        elif isinstance(values, Mapping):
            axes |= _axes(values, f"{key}.")
        else:
            listed = values.tolist() if hasattr(values, "tolist") else values
            if isinstance(listed, range):  # enough of it to be refused, if it is too long
                listed = listed[: MOST_CANDIDATES + 1]
            several = isinstance(listed, list | tuple | range)
            axes[key.removeprefix("learner.")] = instantiate(list(listed) if several else [listed])
    return axes


def as_tune(tune: Any) -> Any:
    """One grid as a mapping, and several as a list."""
    several = isinstance(tune, list | tuple) and tune
    grids = [_axes(grid) for grid in (tune if several else [tune or {}])]
    if sum(math.prod(map(len, grid.values())) for grid in grids) > MOST_CANDIDATES:
        raise InputError(
            f"tune has more than {MOST_CANDIDATES:,} candidates, the limit. List fewer values."
        )
    return grids if several else grids[0]


def as_rival(versus: Any) -> dict[str, Any] | None:
    """The key `versus`, with its learner under `use`, and its `step` and `tune`, all built."""
    if versus is None:
        return None
    learner, keys = separated(versus)
    own: dict[str, Any] = {"step": None, "tune": None}
    for key in sorted(keys, key=lambda key: "." in key):
        set_key(own, key, keys[key])
    built = {"step": parts("step", own["step"]), "tune": as_tune(own["tune"])}
    return {"use": as_part("learner", learner)} | built


def with_test(protocols: Mapping[str, Protocol], test: Any) -> dict[str, Protocol]:
    """Each protocol that takes a test, and was given none of its own, gets this one."""
    if test is None:
        return dict(protocols)
    changed = {}
    for label, protocol in protocols.items():
        settings = protocol.settings()
        for key in ("test", "outer.test"):
            if key in settings and settings[key] is None:
                try:
                    changed[label] = protocol.updated({key: instantiate(test)})
                except InputError as error:
                    raise InputError(
                        f"{error} Leave out {label}, or give each its own: protocol.LABEL.test=..."
                    ) from None
    if not changed:
        raise InputError(
            f"test does nothing: {', '.join(protocols)} take no test, or have their own. Add "
            "holdout, kfold, random_splits or five_by_two."
        )
    return {**protocols, **changed}


def tuning_metrics(named: Mapping[str, Metric], target: Target) -> dict[str, Metric]:
    """What may choose among candidates if `tune_metric` is not given, in order of preference.

    The user's own metrics come first, then a proper score, and last the error rate, for learners
    that give no probabilities.
    """
    usual = parts("metric", list(dict.fromkeys([target.proper_score, target.metrics[0]])))
    own = {label: metric for label, metric in named.items() if metric.selects}
    return own | {label: metric for label, metric in usual.items() if label not in named}


def _can_choose(metric: Metric, setup: Setup) -> bool:
    problem = setup.problem
    try:
        metric.check(problem)
        for protocol in setup.protocols.values():
            protocol.procedure.chooser(problem).check([metric], [], choosing=True)
    except InputError:
        return False
    return all(one.gives_once_fitted(metric.needs, problem) for one in setup.candidates)


def _with_tune_metric(setup: Setup, given: Any, named: Mapping[str, Metric]) -> Setup:
    """Of several metrics, the first that can score every candidate chooses."""
    offered = [
        named[one] if isinstance(one, str) and one in named else as_part("metric", one)
        for one in ([] if given is None else as_list(given))
    ] or list(tuning_metrics(named, setup.problem.target).values())
    offered = [metric.for_target(setup.problem.target) for metric in offered]
    fallback = setup.tune_metric if given is None else offered[0]  # `check` then gives the cause
    return replace(setup, tune_metric=next((m for m in offered if _can_choose(m, setup)), fallback))


def build_setup(config: Mapping[str, Any], problem: Problem, *, has_missing: bool = False) -> Setup:
    """From the keys of the learners, their tuning, the protocols and metrics; not yet checked."""
    learner = config.get("learner")
    learner = as_part("learner", problem.target.study_learner if learner is None else learner)
    tune, steps = as_tune(config.get("tune")), parts("step", config.get("step"))
    grid = Grid.of(learner, tune, steps, has_missing=has_missing)
    versus, tuned = None, bool(config.get("tune"))
    if rival := as_rival(config.get("versus")):
        versus = Grid.of(rival["use"], rival["tune"], rival["step"], has_missing=has_missing)
        tuned |= bool(rival["tune"])
    loss = as_part("metric", problem.target.metrics[0])
    named = parts("metric", config.get("metric"))
    if config.get("tune_metric") is not None and not tuned:
        raise InputError(_NEEDS_TUNE.format("tune_metric"))
    if config.get("tune_rule") not in (None, "best") and not tuned:
        raise InputError(_NEEDS_TUNE.format("tune_rule"))
    rule = TuneRule(instantiate(config.get("tune_rule") or "best"))
    protocols = parts("protocol", config.get("protocol"))
    if not protocols:
        raise InputError("There is no protocol. Give at least one, such as protocol=kfold.")
    if config.get("test") is not None and versus is None:
        raise InputError("test compares two learners. Add versus=LEARNER.")
    protocols = with_test(protocols, config.get("test"))
    if tuned:
        protocols |= {k: NoEstimate(KFold()) for k, own in protocols.items() if own == NoEstimate()}
    metrics = {k: m.for_target(problem.target) for k, m in (named or {loss.label: loss}).items()}
    setup = Setup(grid, protocols, metrics, loss, problem, tune_rule=rule, versus=versus)
    if not setup.tuned and config.get("tune_metric") is None:
        return setup
    return _with_tune_metric(setup, config.get("tune_metric"), named)


def _cell_config(
    study: Config, levels: Mapping[str, Level], lacking: dict[str, InputError | None]
) -> Config:
    """A swept setting passes over the parts that lack it.

    `lacking` gains the error for such a setting, or None once some cell has used it.
    """
    config = dict(study)
    changes = factors.cell_settings(levels)
    for key in sorted(changes, key=lambda key: "." in key):
        head, _, name = key.partition(".")
        tune = {"learner": config, "versus": config["versus"] or {}}.get(head, {}).get("tune")
        if isinstance(tune, dict) and name in tune:
            raise InputError(f"{key} is both swept and tuned. Keep one.")
        part = changes.get(head) if name and head in ("distribution", "learner", "versus") else None
        if part and not has_setting(head, part, name):
            known = sorted(settings_of(head, part))
            lacking.setdefault(key, unknown(f"{head} setting", name, known))
        else:
            lacking[key] = None
            set_key(config, key, changes[key])
    return config


def _branches(candidates: Grid) -> list[Any]:
    return [(branch.learner, list(branch.axes.items())) for branch in candidates.branches]


def _series_keys(cell: AssessmentCell, n: int, levels: Mapping[str, Level]) -> Keys:
    """For each protocol and metric, a digest of all that shapes its replicates.

    Cells share the series whose keys are equal, so what no digest tells apart goes by its label.
    """
    selects = cell.tune_metric if cell.tuned else None
    # The average risk is a matter of the summaries alone: the replicates are the same.
    against = cell.against.replace("average", "returned")
    simulation = [cell.distribution, cell.seed, cell.truth_samples, against, cell.conditioned]
    shaping = [n, simulation, _branches(cell.grid), selects]
    if cell.tuned and cell.tune_rule != TuneRule():
        shaping.append({"tune_rule": cell.tune_rule.tune_rule})
    if cell.points:
        shaping.append({"points": cell.points})
    if cell.versus:
        shaping.append({"versus": _branches(cell.versus)})
    shaping += factors.ambiguous_levels(levels)
    shared = fingerprint(*shaping)
    protocols = {label: fingerprint(protocol) for label, protocol in cell.protocols.items()}
    metrics = {k: fingerprint(m) + k * is_ambiguous(m) for k, m in cell.metrics.items()}
    return {
        label: {name: fingerprint(shared, label, own, metric) for name, metric in metrics.items()}
        for label, own in protocols.items()
    }


def _checked(config: Config, index: tuple[int, ...], levels: Mapping[str, Level]) -> StudyJob:
    numbers, label = StudyNumbers.of(config), factors.cell_label(levels)
    source = as_part("distribution", config["distribution"])
    require(4 * numbers.n * getattr(source, "dim", 1), f"A sample of n = {numbers.n:,}", "n or dim")
    problem = replace(source.problem(numbers.n), example=source.example)
    setup = build_setup(config, problem, has_missing=source.has_missing)
    cell = AssessmentCell(
        **vars(setup),
        distribution=source,
        seed=numbers.seed,
        truth_samples=numbers.truth_samples,
        against=config["against"],
        conditioned=config["conditioned"],
        points=numbers.points,
    )
    cell.check()
    keys, candidates = _series_keys(cell, numbers.n, levels), describe(cell.grid.settings)
    source_key = label if is_ambiguous(source) else fingerprint(source)
    return StudyJob(cell, keys, numbers.replicates, index, label, source_key, hide(candidates, {}))


def checked_cells(study: Config) -> Iterator[StudyJob]:
    """Each cell that `exclude` leaves. A swept setting that every cell lacks is an error."""
    lacking: dict[str, InputError | None] = {}
    chooses = False
    for index, levels in factors.grid_cells(study["factors"], study["exclude"]):
        with factors.naming(levels):
            config = _cell_config(study, levels, lacking)
            if config["tune"] or (as_rival(config["versus"]) or {}).get("tune"):
                chooses = True
            else:  # the study's own is for its cells that tune
                config["tune_metric"] = factors.cell_settings(levels).get("tune_metric")
            yield _checked(config, index, levels)
    if study["tune_metric"] is not None and not chooses:
        raise InputError(_NEEDS_TUNE.format("tune_metric"))
    for unused in filter(None, lacking.values()):
        raise unused
