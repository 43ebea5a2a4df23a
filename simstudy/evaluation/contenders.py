"""The models that an evaluation compares: their names, and the keys that are each one's own."""

from collections.abc import Mapping
from typing import Any

from simstudy.config.build import rival_label, separated
from simstudy.config.catalogue import is_spec
from simstudy.config.overrides import Config, set_key
from simstudy.core.errors import InputError
from simstudy.evaluation.recipes import with_shared_steps

_OF_THE_LEARNER = ("learner", "step", "tune", "fit_params", "versus")
_OF_A_TUNING = ("tune_metric", "tune_rule")


def _by_name(versus: Any) -> dict[str, Any]:
    if not is_spec(versus):
        return {str(name): spec for name, spec in versus.items()}
    named: dict[str, Any] = {}
    for number, spec in enumerate(versus if isinstance(versus, list | tuple) else [versus], 1):
        label = rival_label(spec)
        named[f"{label} #{number}" if label in named else label] = spec
    return named


def _rivals(keys: Mapping[str, Any]) -> dict[str, Any]:
    """By name, with what `versus.SETTING` or, of several, `versus.NAME.SETTING` sets."""
    if not (rivals := _by_name(keys.get("versus", []))):
        raise InputError("versus names no learner. Give one, as in versus=logistic.")
    for key in (key for key in keys if key.startswith("versus.")):
        rest = key.removeprefix("versus.")
        owners = [name for name in rivals if rest.startswith(f"{name}.")]
        if not owners and len(rivals) > 1:
            raise InputError(f"Write versus.NAME.{rest}. The names are: {', '.join(rivals)}.")
        name = max(owners or rivals, key=len)
        own = {"versus": rivals[name]}
        set_key(own, f"versus.{rest.removeprefix(f'{name}.')}", keys[key])
        rivals[name] = own["versus"]
    return rivals


def _is_tuned(keys: Mapping[str, Any]) -> bool:
    return any(key.partition(".")[0] == "tune" for key in keys)


def contenders(keys: Mapping[str, Any]) -> tuple[str, Config, dict[str, Config]]:
    """The learner's name, if it was given one, and its keys; and each rival's keys, by name."""
    if not any(key.partition(".")[0] == "versus" for key in keys):
        if "test" in keys:
            raise InputError("test compares two learners. Add versus=LEARNER.")
        return "", dict(keys), {}
    name, own = "", {k: v for k, v in keys.items() if k.partition(".")[0] not in ("versus", "test")}
    if "learner" in keys and not is_spec(learner := keys["learner"]):
        if len(learner) != 1:
            raise InputError("learner takes one name and its model. Put the others in versus.")
        ((name, own["learner"]),) = learner.items()
    shared = {k: v for k, v in keys.items() if k.partition(".")[0] not in _OF_THE_LEARNER}
    rivals = {}
    for label, spec in _rivals(keys).items():
        learner, more = separated(spec)
        rivals[label] = with_shared_steps(shared | {"learner": learner} | more, own)
    everyone = [own, *rivals.values()]
    for one in everyone if any(map(_is_tuned, everyone)) else []:
        for key in () if _is_tuned(one) else _OF_A_TUNING:
            one.pop(key, None)
    return str(name), own, rivals
