"""From names, mappings and users' own objects to checked parts."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from simstudy.config.catalogue import KEYED_GROUPS, Catalogue, built_in_option, is_spec
from simstudy.config.objects import instantiate, make, with_defaults
from simstudy.config.schema import by_label
from simstudy.core.describe import ObjectSpec
from simstudy.core.errors import InputError, cause, unknown
from simstudy.core.functions import required_arguments
from simstudy.core.imports import locate
from simstudy.core.settings import Part, holds_part
from simstudy.distributions import Distribution, Sampler
from simstudy.learners import Estimator, EstimatorStep, Learner
from simstudy.learners.transform import Step
from simstudy.metrics import Loss, Metric
from simstudy.protocols import EstimateFunction, Protocol, SplitFunction, Splitter

BASES: dict[str, type[Part]] = {
    "distribution": Distribution,
    "learner": Learner,
    "step": Step,
    "protocol": Protocol,
    "metric": Metric,
}


def _wrap(group: str, value: Any) -> Any:
    """A user's own object as a part."""
    if inspect.isclass(value) and issubclass(value, Part):
        value = value()
    if isinstance(value, BASES[group]):
        return value
    if not isinstance(value, Part):
        if group == "learner" and hasattr(value, "fit"):
            return Estimator(value)
        if group == "step":
            return EstimatorStep(value)
        if group == "protocol" and hasattr(value, "split"):
            return Splitter(value)
        if callable(value) and group == "protocol":
            gives_estimate = len(required_arguments(value)) > 2
            return EstimateFunction(value) if gives_estimate else SplitFunction(value)
        if callable(value) and group in ("distribution", "metric"):
            return (Sampler if group == "distribution" else Loss)(value)
    example = next(iter(Catalogue().options(group)))
    raise InputError(
        f"{repr(value)[:80]} is not a {group}. Give one, or a name such as {example!r}."
    )


def _named(group: str, name: str) -> Any:
    catalogue = Catalogue.current()
    if "." in name.strip(".") and name not in catalogue.options(group):
        return locate(name)
    option = catalogue.option(group, name)
    if group not in KEYED_GROUPS or is_spec(option):
        return option
    if len(option) > 1:
        raise InputError(f"The {group} {name} has several labels. List it in {group}= itself.")
    return _or_label(*next(iter(option.items())))


def _setting(group: str, is_part: bool, value: Any) -> Any:
    return as_part(group, value) if is_part and value is not None else instantiate(value)


def with_settings(group: str, part: Any, settings: Mapping[str, Any]) -> Any:
    parts = part.part_settings()
    changes = {key: _setting(group, key in parts, value) for key, value in settings.items()}
    # A part inside this one is replaced first, since the other keys may be its successor's.
    inner = {key: changes.pop(key) for key in settings if key in parts}
    return (part.updated(inner) if inner else part).updated(changes)


def _own_part(group: str, cls: type[Part], spec: ObjectSpec) -> Any:
    """A part's class takes its fields; other keys, such as dotted ones, are set afterwards."""
    is_part = {field.name: holds_part(field) for field in fields(cls)}
    given = spec.settings
    own = {key: _setting(group, is_part[key], given[key]) for key in is_part if key in given}
    later = {key: value for key, value in given.items() if key not in is_part}
    try:
        part = _wrap(group, cls(*instantiate(list(spec.arguments)), **own))
        return with_settings(group, part, later)
    except TypeError as error:
        raise InputError(f"Cannot make {cls.__name__} ({cause(error)}).") from error


def _foreign_part(group: str, target: Any, spec: ObjectSpec) -> Any:
    """A user's function or object. Keys that reach inside it are set once it is a part."""
    takes_data = inspect.isfunction(target) and group != "learner" and required_arguments(target)
    if takes_data and spec.partial is None:
        spec = replace(spec, partial=not spec.arguments)
    given = spec.settings
    later = {k: v for k, v in given.items() if spec.partial or "." in k or "__" in k}
    later |= {k: v for k, v in given.items() if (group, k) == ("step", "inside")}
    own = {key: value for key, value in given.items() if key not in later}
    return with_settings(group, _wrap(group, make(replace(spec, settings=own))), later)


def as_part(group: str, value: Any) -> Any:
    """From a part, a name, a user's object, or a mapping of `use` or `_target_` and settings."""
    if isinstance(value, str):
        return as_part(group, _named(group, value))
    if not isinstance(value, Mapping):
        return _wrap(group, value)
    if "use" in value:
        settings = dict(value)
        base = settings.pop("use")
        base = _named(group, base) if isinstance(base, str) else base
        if isinstance(base, Mapping):
            return as_part(group, {**base, **settings})
        return with_settings(group, as_part(group, base), settings)
    if "_opaque_" in value:
        return instantiate(value)  # which explains that it cannot
    if "_target_" not in value:
        raise InputError(
            f"A {group} needs 'use: NAME' or '_target_: module.Name' beside {list(value)}."
        )
    spec = ObjectSpec.parse(value)
    target = locate(spec.target)
    if inspect.isclass(target) and issubclass(target, Part):
        return _own_part(group, target, spec)
    return _foreign_part(group, target, spec)


def built_in_settings(group: str, name: str) -> dict[str, Any]:
    """The class of a built-in part, and every setting with its default."""
    option = built_in_option(group, name)
    return with_defaults(option[name] if group in KEYED_GROUPS else option)


def label_of(group: str, value: Any) -> str:
    if isinstance(value, Mapping) and "use" in value:
        return label_of(group, value["use"])
    return value if isinstance(value, str) and "." not in value else as_part(group, value).label


def labelled(group: str, value: Any) -> dict[str, Any]:
    """One part, a list of them or a mapping from labels, as a mapping from labels."""
    if value is None or (group == "step" and isinstance(value, str) and value == "none"):
        return {}
    if not is_spec(value):
        return by_label(group, ((k, _or_label(str(k), spec)) for k, spec in value.items()))
    listed = value if group == "protocol" and isinstance(value, list) else []
    if listed and all(isinstance(one, tuple | list) and len(one) == 2 for one in listed):
        from sklearn.model_selection import check_cv

        value = check_cv(value)  # training and test rows, as scikit-learn's `cv` takes them
    several = isinstance(value, Sequence) and not isinstance(value, str)
    return by_label(group, ((label_of(group, one), one) for one in (value if several else [value])))


def _or_label(label: str, spec: Any) -> Any:
    """`kfold: {k: 5}` names its part by its label."""
    if spec is None or not is_spec(spec):
        return {"use": label, **(spec or {})}
    return spec


def split_label(group: str, key: str, labels: Sequence[str]) -> tuple[str, str]:
    """`kfold.k` as ("kfold", "k"); a label may itself hold dots."""
    for label in sorted(labels, key=len, reverse=True):
        if key.startswith(f"{label}."):
            return label, key.removeprefix(f"{label}.")
    name = key.partition(".")[0]
    if name in labels or "." not in key:
        raise InputError(f"Write {group}.LABEL.SETTING. The labels are: {', '.join(labels)}.")
    if name in Catalogue().options(group):
        raise InputError(
            f"{group}.{key} does nothing: {name} is not in this run. Add it to {group}=[...]."
        )
    raise unknown(group, name, labels)


def _is_rivals_own(key: str, value: Any, spec: Mapping[str, Any]) -> bool:
    """Unlike the `step` of an RFE, which is a number, and the `steps` of a Pipeline."""
    if key == "steps":
        return "use" in spec
    is_number = key == "step" and isinstance(value, int | float)
    return key.partition(".")[0] in ("step", "tune") and not is_number


def separated(versus: Any) -> tuple[Any, dict[str, Any]]:
    """The rival's learner, and its keys `step` and `tune` with those that reach into them."""
    if isinstance(versus, list | tuple):
        raise InputError(
            "A study compares with one learner at a time. Sweep several: -m versus=A,B or, in "
            "Python, factors={'versus': [A, B]}."
        )
    if not isinstance(versus, Mapping):
        return versus, {}
    own = {key: value for key, value in versus.items() if _is_rivals_own(str(key), value, versus)}
    learner = {key: value for key, value in versus.items() if key not in own}
    if learner.get("use", "") is None or not is_spec(learner):
        named = next((key for key in versus if key != "use"), "use")
        raise InputError(f"versus.{named} needs a learner: add versus=LEARNER, or 'use: NAME'.")
    return learner, {"step" if key == "steps" else key: value for key, value in own.items()}


def rival_label(versus: Any) -> str:
    return label_of("learner", separated(versus)[0])
