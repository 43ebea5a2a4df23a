"""What was fitted and how it was tested, in words, from an evaluation's stored configuration."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from simstudy.plotting.wording import level_text, listed, metric_name

if TYPE_CHECKING:
    import xarray as xr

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
        items = listed((_words(item, nested=True) for item in value), _MOST_ITEMS, ", ")
        return f"[{items}]" if nested else items
    if not isinstance(value, dict):
        return level_text(value)
    if "_target_" in value or "_opaque_" in value:
        return _object(value, nested=nested)
    pairs = map(_unwrapped, value["_items_"]) if "_items_" in value else value.items()
    return f"{{{listed((f'{k}: {_words(v, nested=True)}' for k, v in pairs), _MOST_ITEMS, ', ')}}}"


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
        fixed = {k: v for k, v in spec.items() if f"step.{name}.{k}" not in chosen}
        steps.append(_call(name, fixed | ({"inside": None} if fixed.get("inside") else {})))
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


def _metrics(config: Spec) -> list[str]:
    """Those that their label does not tell in full."""
    texts = []
    for label, spec in config["metric"].items():
        settings = {k: v for k, v in spec.get("of", spec).items() if v is not False}
        if settings.get("on") == "probability":
            del settings["on"]
        text = _call(label, settings)
        if "of" in spec:
            text += " as the mean over the classes"
        if text != label:
            texts.append(text)
    return texts


def method(dataset: "xr.Dataset") -> dict[str, str]:
    """By heading."""
    config, chosen = (json.loads(dataset.attrs[key]) for key in ("config", "chosen"))
    lines = {"Model": _model(config, dataset.attrs["learner"], chosen)}
    if chosen:
        lines["Chosen"] = _assignments(chosen) + _chosen_by(dataset.attrs)
    for name, rival in config.get("versus", {}).items():
        lines[f"Versus {name}"] = _rival(rival)
    label, spec = next(iter(config["protocol"].items()))
    lines["Protocol"] = _call(label, _protocol_settings(spec))
    if metrics := _metrics(config):
        lines["Metrics"] = "; ".join(metrics)
    return lines


def _protocol_settings(spec: Spec) -> dict[str, Any]:
    """Without those that are off, also in the protocols that it holds."""
    return {
        key: _protocol_settings(value) if isinstance(value, dict) else value
        for key, value in spec.items()
        if value not in (False, "auto") or key == "refit"
    }
