"""A study's grid, expanded into checked cells and the keys of their series."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from simstudy.config import factors as grid
from simstudy.config.build import as_part
from simstudy.config.cells import as_rival, build_setup
from simstudy.config.describe import describe, fingerprint, hide, is_ambiguous
from simstudy.config.factors import Level
from simstudy.config.overrides import Config, has_setting, set_key, settings_of
from simstudy.core.errors import InputError, unknown
from simstudy.core.settings import Part, count
from simstudy.engine.cell import Cell
from simstudy.engine.compute import Keys
from simstudy.engine.memory import require
from simstudy.engine.plan import CheckedCell
from simstudy.learners.grid import Grid
from simstudy.protocols.rules import TuneRule
from simstudy.store.dataset import as_text


@dataclass(frozen=True)
class Counts(Part):
    n: int = count(30, 2)
    replicates: int = count(2000)
    seed: int = count(0, 0)
    truth_samples: int = count(5000, 20)


def _cell_config(
    study: Config, levels: Mapping[str, Level], lacking: dict[str, InputError | None]
) -> Config:
    """A swept setting passes over the parts that lack it.

    `lacking` gains the error for such a setting, or None once some cell has used it.
    """
    config = dict(study)
    changes = grid.settings_of(levels)
    for key in sorted(changes, key=lambda key: "." in key):
        head, _, name = key.partition(".")
        tune = {"learner": config, "versus": config["versus"] or {}}.get(head, {}).get("tune")
        if isinstance(tune, dict) and name in tune:
            raise InputError(f"{key} is both swept and tuned. Keep one.")
        part = changes.get(head) if name and head in ("distribution", "learner", "versus") else None
        if part and not has_setting(head, part, name):
            lacking.setdefault(
                key, unknown(f"{head} setting", name, sorted(settings_of(head, part)))
            )
        else:
            lacking[key] = None
            set_key(config, key, changes[key])
    return config


def _branches(candidates: Grid) -> list[Any]:
    return [(branch.learner, list(branch.axes.items())) for branch in candidates.branches]


def _series_keys(cell: Cell, n: int, levels: Mapping[str, Level]) -> Keys:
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
    if cell.versus:
        shaping.append({"versus": _branches(cell.versus)})
    shaping += sorted([name, as_text(lv.label)] for name, lv in levels.items() if is_ambiguous(lv))
    shared = fingerprint(*shaping)
    protocols = {label: fingerprint(protocol) for label, protocol in cell.protocols.items()}
    metrics = {k: fingerprint(m) + k * is_ambiguous(m) for k, m in cell.metrics.items()}
    return {
        label: {name: fingerprint(shared, label, own, metric) for name, metric in metrics.items()}
        for label, own in protocols.items()
    }


def _checked(
    config: Config, index: tuple[int, ...], label: str, levels: Mapping[str, Level]
) -> CheckedCell:
    counts = Counts(**{field.name: config[field.name] for field in fields(Counts)})
    source = as_part("distribution", config["distribution"])
    require(4 * counts.n * getattr(source, "dim", 1), f"A sample of n = {counts.n:,}", "n or dim")
    problem = replace(source.problem(counts.n), example=source.example)
    setup = build_setup(config, problem, has_missing=source.has_missing)
    cell = Cell(
        **vars(setup),
        distribution=source,
        seed=counts.seed,
        truth_samples=counts.truth_samples,
        against=config["against"],
        conditioned=config["conditioned"],
    )
    cell.check()
    keys, candidates = _series_keys(cell, counts.n, levels), describe(cell.grid.settings)
    source_key = label if is_ambiguous(source) else fingerprint(source)
    return CheckedCell(
        cell, keys, counts.replicates, index, label, source_key, hide(candidates, {})
    )


def checked_cells(study: Config) -> Iterator[CheckedCell]:
    """Each cell that `exclude` leaves. A swept setting that every cell lacks is an error."""
    lacking: dict[str, InputError | None] = {}
    chooses = False
    for index, levels in grid.cells(study["factors"], study["exclude"]):
        label = ", ".join(f"{name}={as_text(level.label)}" for name, level in levels.items())
        try:
            config = _cell_config(study, levels, lacking)
            if config["tune"] or (as_rival(config["versus"]) or {}).get("tune"):
                chooses = True
            else:  # the study's own is for its cells that tune
                config["tune_metric"] = grid.settings_of(levels).get("tune_metric")
            yield _checked(config, index, label, levels)
        except InputError as error:
            error.args = (f"In the cell {label}: {error}",) if label else error.args
            raise
    if study["tune_metric"] is not None and not chooses:
        raise InputError("tune_metric does nothing without tune. Add a grid, or leave it out.")
    for unused in filter(None, lacking.values()):
        raise unused
