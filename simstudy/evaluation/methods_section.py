"""What was fitted and how it was tested, in words, from an evaluation's stored configuration."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

from simstudy.assessment.setup import Setup
from simstudy.core.arrays import Dataset
from simstudy.plotting.prose import written
from simstudy.plotting.wording import capitalised, joined, level_text, listed, metric_name
from simstudy.study.methods.parts import PartWriter
from simstudy.study.methods.sweeps import Sweeps

Spec = Mapping[str, Any]
_MOST_ITEMS = 6


def _unwrapped(value: Any) -> Any:
    """A described tuple, array or infinite number as a list or a text."""
    if isinstance(value, dict):
        return next((value[k] for k in ("_tuple_", "_array_", "_float_") if k in value), value)
    return value


def _call(name: str, settings: Spec) -> str:
    """As in `Ridge (alpha=3)`."""
    shown = {key: value for key, value in settings.items() if key[0] != "_" and value is not None}
    return f"{name} ({_assignments(shown)})" if shown else name


def _assignments(settings: Spec) -> str:
    return ", ".join(f"{key}={_words(value, nested=True)}" for key, value in settings.items())


def _branch(_: str, transformer: Any, *columns: Any) -> str:
    """One entry of a ColumnTransformer, a FeatureUnion or a voting ensemble."""
    text = _words(transformer, nested=True)
    return f"{text} on {_words(columns[0])}" if columns else text


def _object(spec: Spec, *, nested: bool) -> str:
    name = spec.get("_opaque_") or spec["_target_"].rpartition(".")[2]
    if spec.get("_target_") == "simstudy.learners.Estimator":
        return _words(spec["estimator"], nested=nested)
    for key in ("steps", "transformers", "transformer_list", "estimators"):
        entries = _unwrapped(spec.get(key))
        entries = list(map(_unwrapped, entries)) if isinstance(entries, list) else []
        if not entries or not all(isinstance(one, list) and len(one) > 1 for one in entries):
            continue
        if key == "steps":
            steps = [_words(one[1]) for one in entries if one[1] not in (None, "passthrough")]
            return f"[{', then '.join(steps)}]" if nested else ", then ".join(steps)
        branches = [_branch(*entry) for entry in entries]
        if key == "transformers":
            branches.append(_branch("", spec.get("remainder", "drop"), "the other columns"))
            return f"[{'; '.join(branches)}]"
        others = {k: value for k, value in spec.items() if k != key}
        return f"{_call(name, others)} of [{'; '.join(branches)}]"
    return _call(name, spec)


def _words(value: Any, *, nested: bool = False) -> str:
    """Any described value. An estimator that holds others is told by its steps."""
    value = _unwrapped(value)
    if isinstance(value, list):
        items = listed((_words(item, nested=True) for item in value), _MOST_ITEMS)
        return f"[{items}]" if nested else items
    if not isinstance(value, dict):
        return level_text(value)
    if "_target_" in value or "_opaque_" in value:
        return _object(value, nested=nested)
    pairs = map(_unwrapped, value["_items_"]) if "_items_" in value else value.items()
    return f"{{{listed((f'{k}: {_words(v, nested=True)}' for k, v in pairs), _MOST_ITEMS)}}}"


def _without(spec: Any, path: list[str]) -> Any:
    """`spec` less the setting that a key such as `ridge__alpha` reaches. A step becomes a name."""
    spec, (head, *rest) = _unwrapped(spec), path
    if isinstance(spec, list):
        if spec and spec[0] == head and len(spec) > 1:
            return [head, _without(spec[1], rest) if rest else f"the chosen {head}", *spec[2:]]
        is_named_entry = spec and isinstance(spec[0], str)
        return spec if is_named_entry else [_without(item, path) for item in spec]
    if not isinstance(spec, dict):
        return spec
    if head not in spec:
        return {k: _without(v, path) if isinstance(v, list) else v for k, v in spec.items()}
    if rest:
        return spec | {head: _without(spec[head], rest)}
    return {key: value for key, value in spec.items() if key != head}


def _model(config: Spec, label: str, chosen: Spec) -> str:
    """The steps and the learner, without the settings that tuning replaced."""
    steps = []
    for name, spec in config["step"].items():
        given = spec.get("estimator", spec)
        fixed = {k: v for k, v in given.items() if f"step.{name}.{k}" not in chosen}
        steps.append(_call(name, fixed | {"inside": None if spec["inside"] else False}))
    learner = {} if "learner" in chosen else config["learner"]
    own: Any = learner.get("estimator", learner)
    for key in chosen:
        own = _without(own, key.replace(".", "__").split("__"))
    return ", then ".join([*steps, _words(own) if "estimator" in learner else _call(label, own)])


def _chosen_by(facts: Spec) -> str:
    return f", by the {metric_name(facts['chosen_by'])}" if "chosen_by" in facts else ""


def _rival(config: Spec) -> str:
    grids = config["tune"] if isinstance(config["tune"], list) else [config["tune"]]
    tuned = {key: None for grid in grids for key in grid}
    label = "a learner" if "learner" in tuned else config["learner"]["_target_"].rpartition(".")[2]
    text = _model(config, label, tuned)
    return f"{text}, tuned over {', '.join(tuned)}{_chosen_by(config)}" if tuned else text


def procedures(setup: Setup, *, paired: bool) -> str:
    """As JSON: what each protocol says of itself, and the metrics that each sentence holds for."""
    found = {}
    for label, own in setup.procedures.items():
        say = partial(own.sentences, setup.problem, setup.metrics, tuned=setup.tuned)
        tests = {own.test(m, weighted=setup.problem.weighted) for m in setup.metrics.values()}
        texts = {test.text for test in tests if test and paired}
        found[label] = [*say(paired=False), *(one for one in say(paired=True) if one[0] in texts)]
    return json.dumps(found)


def models(dataset: Dataset) -> dict[str, str]:
    """What was fitted or given, by heading."""
    if "given" in dataset.attrs:
        (name, reading), *rivals = json.loads(dataset.attrs["given"]).items()
        return {"Given": f"{name}: {reading}"} | {f"Versus {k}": text for k, text in rivals}
    config, chosen = (json.loads(dataset.attrs[key]) for key in ("config", "chosen"))
    lines = {"Model": _model(config, dataset.attrs["learner"], chosen)}
    if chosen:
        lines["Chosen"] = _assignments(chosen) + _chosen_by(dataset.attrs)
    return lines | {f"Versus {k}": _rival(rival) for k, rival in config.get("versus", {}).items()}


def _protocols(dataset: Dataset) -> dict[str, str]:
    """By label, what each does, with its intervals and tests."""
    said, found = json.loads(dataset.attrs.get("procedures", "{}")), {}
    for label, spec in json.loads(dataset.attrs["config"])["protocol"].items():
        text = " ".join(
            f"For {joined(own)}, {written(one[0].lower() + one[1:])}" if own else written(one)
            for one, own in sorted(said.get(label, ()), key=lambda pair: bool(pair[1]))
        )
        found[label] = text if "given" in dataset.attrs else _prose("protocol", spec, text)
    return found


def definitions(
    dataset: Dataset, external: "Dataset | None", *, in_full: bool
) -> list[tuple[str, str]]:
    """By label, the protocols, and the metrics with a threshold.

    `in_full` it has every metric, and a built-in learner that is not tuned.
    """
    found, config = list(_protocols(dataset).items()), json.loads(dataset.attrs["config"])
    if external is not None:
        found.append(("external", _protocols(external)["given"]))
        config["metric"] |= json.loads(external.attrs["config"])["metric"]
    learner = config.get("learner", {"estimator": None})
    if in_full and "estimator" not in learner and "chosen_by" not in dataset.attrs:
        found.insert(0, (dataset.attrs["learner"], _prose("learner", learner)))
    specs = [(k, v) for k, v in config["metric"].items() if in_full or v.get("threshold")]
    return found + [(label, _prose("metric", spec.get("of", spec))) for label, spec in specs]


def _prose(group: str, spec: Spec, text: str = "") -> str:
    return capitalised(PartWriter(Sweeps({})).describe(group, group, spec, text))
