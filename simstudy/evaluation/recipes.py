"""What `evaluate` and `advise` share: the user's table, and the keys that say what to fit to it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np

from simstudy.assessment.batch import Batch, Run
from simstudy.assessment.setup import Setup
from simstudy.config.build import as_part
from simstudy.config.cells import as_tune, build_setup, parts
from simstudy.config.study_schema import ALIASES, Config, set_key
from simstudy.core.describe import describe
from simstudy.core.errors import InputError, unknown
from simstudy.core.settings import Part
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem, Sample
from simstudy.evaluation.estimator_inputs import InputChooser
from simstudy.evaluation.user_columns import ColumnDecoder
from simstudy.evaluation.user_data import UserData
from simstudy.learners import Constant, Estimator, Impute, Learner, Scale
from simstudy.learners.auto_linear import AutoLinear
from simstudy.learners.grid import Grid
from simstudy.learners.steps import Pipeline, with_imputation
from simstudy.metrics import Metric
from simstudy.tables import Reading, Table, load_table, table_from_arrays
from simstudy.tables.in_memory import as_pandas, is_frame
from simstudy.tables.missing_codes import MissingCodeError
from simstudy.tables.roles import ROLES, names_columns

P = TypeVar("P", bound=Part)

READING_KEYS = tuple(field.name for field in fields(Reading))
PART_KEYS = ("learner", "step", "tune", "tune_metric", "tune_rule", "protocol", "metric")


def given_keys(keys: Mapping[str, Any], others: Iterable[str]) -> Config:
    """The keys that have a value, under their names on the command line."""
    known, found = (*PART_KEYS, *READING_KEYS, *others), {}
    nested = {"fit_params", "versus", "distribution", "require"} & set(known)
    for name, value in keys.items():
        key = ALIASES.get(name, name)
        head = key.partition(".")[0]
        if key not in known and head not in PART_KEYS and head not in nested:
            raise unknown("key", name, known)
        if value is None and key == head:
            continue
        if key in found:
            raise InputError(f"{key} is given twice, once as {name}. Keep one.")
        found[key] = value
    return found


def keys_of_call(arguments: Mapping[str, Any], others: Iterable[str]) -> Config:
    """From all arguments of a public function, which has X, y and further `options`."""
    named = {name: value for name, value in arguments.items() if name not in ("X", "y", "options")}
    return given_keys(named | arguments["options"], others)


def heads(keys: Iterable[str]) -> set[str]:
    """The keys without what follows a dot, so `tune` for `tune.penalty`."""
    return {key.partition(".")[0] for key in keys}


def part_from(kind: type[P], keys: Mapping[str, Any]) -> P:
    """From those of the keys that are its settings."""
    return kind(**{f.name: keys[f.name] for f in fields(kind) if f.name in keys})


def read_table(data: Any, y: Any, keys: Mapping[str, Any]) -> Table:
    """From a file or a DataFrame with `target`, or from features and y."""
    options = {key: keys[key] for key in READING_KEYS if key in keys}
    data, weights = as_pandas(data), keys.get("weights")
    if isinstance(y, str):
        raise InputError(f"y must hold a value for each row. Name a column with target={y!r}.")
    beside = {role: options.pop(role) for role in ROLES if not names_columns(options.get(role))}
    if y is not None:
        return table_from_arrays(data, y, Reading(**options), weights=weights, **beside)
    if beside and not hasattr(data, "columns"):
        raise InputError(f"With a file, {min(beside)} must be the name of a column.")
    if isinstance(data, np.ndarray | list | tuple):
        raise InputError("An array needs y beside it, with the target's value for each row.")
    return load_table(data, Reading(**options), weights=weights, **beside)


def problem_of(table: Table) -> Problem:
    return sample_of(table).problem


def sample_of(table: Table) -> Sample:
    names = ("groups", "rows", "times", "places", "weights")
    arrays = {k: getattr(table, k)[None] for k in names if getattr(table, k) is not None}
    sample = Sample(table.x[None], table.y[None], table.kind, dropped=table.dropped, **arrays)
    return replace(sample, user_rows=table.user_rows, as_frame=ColumnDecoder.of(table, None).decode)


def run_protocols(
    setup: Setup, table: Table, seed: int = 0, extra: Mapping[str, Metric] | None = None
) -> dict[str, Run]:
    """By label: the same steps, on the same streams, as the first replicate of a study.

    A protocol that shows its predictions also gives those that the `extra` metrics need.
    """
    metrics = {**setup.metrics, **(extra or {})}
    batch = Batch(setup, setup.grid, sample_of(table), Stream(seed, 0, range(1)), metrics)
    return {
        label: batch.run(label, metrics=setup.metrics if own.estimator.is_opaque else metrics)
        for label, own in setup.procedures.items()
    }


def settled(defaults: Config, keys: Mapping[str, Any]) -> Config:
    """The `defaults`, with those of the keys that replace one or reach into it."""
    config = dict(defaults)
    for key in sorted(keys, key=lambda key: "." in key):
        if key.partition(".")[0] in defaults:
            set_key(config, key, keys[key])
    return config


@dataclass(frozen=True)
class Recipe:
    """The keys learner, step, tune and tune_metric: as they run, and as a result records them."""

    config: Config
    described: Config
    problem: Problem

    @classmethod
    def of(
        cls, keys: Mapping[str, Any], problem: Problem, table: Table | None = None, data: Any = None
    ) -> Self:
        """For simulated rows, which may be like those of a table."""
        if table is None:
            config = _asked(keys, problem)
            return cls(config, describe(config), problem)
        given = UserData(data, None, keys)
        return cls.on_table(keys, InputChooser(table, given, sample_of(table), simulated=True))

    @classmethod
    def on_table(cls, keys: Mapping[str, Any], chooser: InputChooser) -> Self:
        """Each learner gets the first form of the table that it can take."""
        config = _asked(keys, chooser.sample.problem)
        steps = config["step"]
        running = _each_learner(config, partial(chooser.set_up, after_steps=bool(steps)))
        imputed = [learner for learner, form in chooser.taken if form.imputed]
        if imputed and (steps or len(imputed) == len(chooser.taken)):
            steps = with_imputation(steps)
        elif imputed:

            def imputing(learner: Learner, grid: Config) -> Learner:
                needs = any(learner is one for one in imputed)
                return Pipeline(with_imputation({}), learner) if needs else learner

            running = _each_learner(running, imputing)
        described = describe(config | {"step": steps})
        return cls(running | {"step": steps}, described, chooser.sample.problem)

    @property
    def grid(self) -> Grid:
        return Grid.of(self.config["learner"], self.config["tune"], self.config["step"])

    def measurable(self, metrics: Iterable[Metric]) -> dict[str, Metric]:
        """By label, those of the metrics whose kind of output every candidate gives."""
        learners = [branch.learner for branch in self.grid.branches]
        return {
            metric.label: metric
            for metric in metrics
            if all(one.gives_once_fitted(metric.needs, self.problem) for one in learners)
        }


def _each_learner(config: Config, change: Callable[[Learner, Config], Learner]) -> Config:
    """With `change(learner, its grid)` in place of the learner, and of each that `tune` lists."""
    tune, learner = config["tune"], config["learner"]
    grids = tune if isinstance(tune, list) else [tune]
    changed = [
        grid | {"learner": [change(one, grid) for one in grid["learner"]]}
        if "learner" in grid
        else grid
        for grid in grids
    ]
    if own := [grid for grid in grids if "learner" not in grid]:
        learner = change(learner, {key: values for grid in own for key, values in grid.items()})
    return config | {"learner": learner, "tune": changed if isinstance(tune, list) else changed[0]}


def _asked(keys: Mapping[str, Any], problem: Problem | None) -> Config:
    """The default learner is the target's `model`. Where the keys set or tune a setting of it, it
    is the target's plain `learner` after scaling. Without a problem, there is none."""
    empty: Config = {"step": {}, "tune": {}, "tune_metric": None}
    if "tune_rule" in keys:
        empty["tune_rule"] = None
    config = settled(empty, keys)
    tune, steps = as_tune(config["tune"]), parts("step", config["step"])
    default = problem.target.evaluate_learner if problem else None
    grids = [grid for grid in (tune if isinstance(tune, list) else [tune]) if "learner" not in grid]
    settings = [key for grid in grids for key in grid if not key.startswith("step.")]
    settings += [key for key in keys if key.startswith("learner.")]
    if problem and settings and "learner" not in keys:
        default = problem.target.study_learner
        if not any(isinstance(step, Scale) for step in steps.values()):
            steps["scale"] = Scale()
    learner = as_part("learner", settled({"learner": default}, keys)["learner"])
    return config | {"learner": learner, "tune": tune, "step": steps}


def with_shared_steps(rival: Mapping[str, Any], keys: Mapping[str, Any]) -> Config:
    """A rival's keys, with the `scale` and `impute` of the learner's, unless it has steps.

    Beside the default model, which scales its features, a built-in rival is scaled too.
    """
    learner = as_part("learner", rival["learner"])
    if "step" in heads(rival):
        return dict(rival)
    named = parts("step", settled({"step": {}}, keys)["step"])
    steps = {label: step for label, step in named.items() if isinstance(step, Scale | Impute)}
    if isinstance(learner, Estimator):
        steps = {} if hasattr(learner.estimator, "steps") else steps
    elif "learner" not in keys and not isinstance(learner, AutoLinear | Constant):
        steps |= {} if Scale() in steps.values() else {"scale": Scale()}
    return {**rival, "step": steps} if steps else dict(rival)


def completed_setup(config: Config, problem: Problem, *, own_metrics: bool) -> Setup:
    """With the defaults that differ from a study's.

    `interval=auto` is the calibrated one. Unless the metrics are the user's own, a proper score
    chooses among candidates. A metric that is no mean over rows is taken of all held-out rows
    together, since small folds bias it; under a user's splitter only the calibration slope is, and
    the others are as in `cross_validate`.
    """
    protocols = parts("protocol", config["protocol"]).items()
    config = config | {"protocol": {k: one.resolved(calibrated=True) for k, one in protocols}}
    setup = build_setup(config, problem)
    if setup.tuned and not own_metrics and config.get("tune_metric") is None:
        tune_metric = build_setup(config | {"metric": None}, problem).tune_metric
        setup = replace(setup, tune_metric=tune_metric)
    by_splitter = any(one.scheme.looped for one in setup.procedures.values())

    def pooling(metric: Metric) -> Metric:
        return metric.pooled_unless_set() if metric.skewed_on_folds or not by_splitter else metric

    metrics = {label: pooling(metric) for label, metric in setup.metrics.items()}
    return replace(setup, metrics=metrics, tune_metric=pooling(setup.tune_metric))


def _own_estimators(keys: Mapping[str, Any]) -> list[Estimator]:
    """The learners, if all are the user's estimators and no step comes before them."""
    if "learner" not in keys:
        return []
    config = _asked(keys, None)
    branches = Grid.of(config["learner"], config["tune"], config["step"]).branches
    own = [branch.learner for branch in branches if isinstance(branch.learner, Estimator)]
    return own if len(own) == len(branches) else []


def _unread(given: UserData, amend: Callable[[Table], Table]) -> tuple[Table, Recipe] | None:
    """With a table that only numbers the rows, if the estimators take the data as it is."""
    stub, names = given.numbered_rows()
    table = amend(read_table(stub, given.y, {**given.keys, **names}))
    chooser = InputChooser(table, given, sample_of(table), unread=True)
    recipe = Recipe.on_table(given.keys, chooser)
    return None if chooser.refused else (chooser.described_table(), recipe)


def understand(
    data: Any, y: Any, keys: Mapping[str, Any], amend: Callable[[Table], Table] = lambda t: t
) -> tuple[Table, Recipe]:
    """The table, after `amend`, and the learners set up for its own rows."""
    given = UserData(data, y, keys)
    estimators = _own_estimators(keys) if given.can_pass_unread else []
    if estimators and given.is_no_table(estimators) and (found := _unread(given, amend)):
        return found
    try:
        table = amend(read_table(data, y, keys))
    except MissingCodeError:
        raise
    except InputError:
        if estimators and is_frame(data) and (found := _unread(given, amend)):
            return found
        raise
    chooser = InputChooser(table, given, sample_of(table))
    recipe = Recipe.on_table(keys, chooser)
    return chooser.described_table(), recipe
