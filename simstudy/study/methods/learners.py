"""What is fitted: the learner and its rival, with their steps and their tuning."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from simstudy.config.factors import as_list
from simstudy.plotting.prose import code, written
from simstudy.plotting.wording import joined
from simstudy.study.methods.parts import USUAL, PartWriter
from simstudy.study.methods.values import choices, value_text
from simstudy.study.report.overview import FORMER_TUNE_METRIC
from simstudy.study.report.view import View

_RULES = {
    "best": "the best score wins, and the first of equals",
    "one_se": "the simplest candidate within one standard error of the best wins "
    + written("[@breiman1984]"),
}


def factor_name(view: View, factor: str) -> str:
    return view.names.given.get(factor) or code(factor)


def at_levels(view: View, levels: Mapping[str, Any]) -> str:
    """As in "n is 20 or 40 and noise is 1"; several levels of a factor are a list."""
    return joined(
        f"{factor_name(view, factor)} is "
        + joined((view.level_name(factor, level) for level in as_list(own)), "or")
        for factor, own in levels.items()
    )


def alternatives(view: View, key: str, usual: Any = None) -> Iterator[tuple[str, Any]]:
    """Each value of a key, after the words with which a sentence about it begins.

    Where no factor sets it, the key has the study's own value or, failing that, `usual`.
    """
    for setting in (swept := view.sweeps.of(key)):
        levels = at_levels(view, {setting.factor: [setting.label], **setting.when})
        yield f"Where {levels}, the", setting.value
    if not view.sweeps.replaces(key):
        yield "Elsewhere, the" if swept else "The", view.config.get(key, usual)


def described(view: View, group: str, key: str, spec: Any, text: str = "") -> str:
    return PartWriter(view.sweeps).describe(group, key, spec, text)


def _grids(tune: Any) -> list[Mapping[str, Any]]:
    grids = tune if isinstance(tune, list) else [tune]
    return [grid for grid in grids if isinstance(grid, Mapping) and grid]


def _tuned(view: View, key: str, grids: Sequence[Mapping[str, Any]]) -> PartWriter:
    """A writer that gives a tuned setting as its candidates, after its own value if in use."""
    prefix, axes = "versus." if key == "versus" else "", {}
    for name in {name: None for grid in grids for name in grid if name != "learner"}:
        setting = f"{prefix}{name}" if name.startswith("step.") else f"{key}.{name}"
        own = [] if all(name in grid for grid in grids) else [USUAL]
        axes[setting] = own + [value for grid in grids for value in as_list(grid.get(name, []))]
    return PartWriter(view.sweeps, axes)


def _grid_text(grid: Mapping[str, Any]) -> str:
    axes = [
        f"{code(name)} = {choices(as_list(v))}" for name, v in grid.items() if name != "learner"
    ]
    return f"every combination of {'; '.join(axes)}" if len(axes) > 1 else "".join(axes)


def _steps(view: View, writer: PartWriter, key: str, usual: Any, role: str) -> Iterator[str]:
    for start, steps in alternatives(view, key, usual):
        if not isinstance(steps, Mapping):
            steps = {step: step for step in as_list(steps or []) if isinstance(step, str)}
        for index, (label, step) in enumerate(steps.items()):
            place = "next" if index else "first" if len(steps) > 1 else "one"
            text = writer.describe("step", f"{key}.{label}", step)
            yield f"{start} {place} step before the {role} is {text}"


def _pipeline(view: View, key: str, rival: Mapping[str, Any]) -> Iterator[str]:
    """A `rival` has its learner under `use`, its `step` and its `tune`."""
    role, prefix = ("rival", "versus.") if key == "versus" else ("learner", "")
    tunings = list(alternatives(view, f"{prefix}tune", rival.get("tune")))
    swept_axes = {}
    for name in view.sweeps.below(f"{prefix}tune"):
        settings = view.sweeps.of(f"{prefix}tune.{name}")
        swept_axes[name] = [value for setting in settings for value in as_list(setting.value)]
    grids = [{**grid, **swept_axes} for _, tune in tunings for grid in _grids(tune) or [{}]]
    if of_this_learner := [grid for grid in grids if "learner" not in grid]:
        tuned = _tuned(view, key, of_this_learner)
        learners = alternatives(view, key) if key == "learner" else [("The", rival["use"])]
        for start, learner in learners:
            yield f"{start} {role} is {tuned.describe('learner', key, learner)}"
    yield from _steps(view, _tuned(view, key, grids), f"{prefix}step", rival.get("step"), role)
    for start, tune in tunings:
        for index, grid in enumerate(_grids(tune)):
            opening = f"{start} {role} is {'also ' if index else ''}tuned over"
            if "learner" not in grid:
                yield f"{opening} {_grid_text(grid)}."
            for learner in as_list(grid.get("learner", [])):
                text = _tuned(view, key, [grid]).describe("learner", key, learner)
                axes = f" Its candidates are {_grid_text(grid)}." if len(grid) > 1 else ""
                yield f"{start} {role} is chosen among several, of which one is {text}{axes}"
    if swept_axes:
        yield f"The candidates over which the {role} is tuned vary with the factors."


def _choosing(view: View) -> Iterator[str]:
    metrics = view.config.get("metric") or {}
    for start, metric in alternatives(view, "tune_metric"):
        specs = (metrics.get(m, m) if isinstance(m, str) else m for m in as_list(metric or []))
        texts = (described(view, "metric", "tune_metric", spec) for spec in specs)
        text = " Where that cannot score them all, they are compared by ".join(texts)
        yield f"{start} candidates are compared by {text or f'{FORMER_TUNE_METRIC}.'}"
    for start, rule in alternatives(view, "tune_rule"):
        choice = _RULES.get(str(rule or "best")) or f"the function {value_text(rule)} chooses"
        yield f"{start} rule is that {choice}."
    if isinstance(view.config.get("tune"), list) or view.sweeps.of("tune"):
        yield "A setting that a grid leaves out has the first of its stated values."


def paragraphs(view: View) -> Iterator[str]:
    yield from _pipeline(view, "learner", {})
    for start, rival in alternatives(view, "versus"):
        if rival:
            own = rival if isinstance(rival, Mapping) and "use" in rival else {"use": rival}
            opening, *rest = _pipeline(view, "versus", own)
            yield " ".join([start + opening.removeprefix("The"), *rest])
    both = (view.config, *view.configured("versus"))
    tuned = (own.get("tune") for own in both if isinstance(own, Mapping))
    if any(tuned) or any("tune" in key.split(".") for key in view.sweeps.by_key):
        yield " ".join(_choosing(view))
