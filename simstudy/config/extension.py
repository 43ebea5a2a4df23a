"""Comparing a study with a stored one, and making the study that covers both."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from simstudy.config.factors import as_factors, matches
from simstudy.config.objects import with_defaults
from simstudy.config.schema import SHARED_KEYS
from simstudy.config.specification import Specification
from simstudy.core.describe import DIGESTS, flatten, hide, is_remark
from simstudy.core.errors import InputError
from simstudy.core.imports import UntrustedError, trusting

D = TypeVar("D", bound=Specification)
_HARMLESS_KEYS = {"replicates", "estimand", *SHARED_KEYS} - {"factors", "exclude"}
"""Keys whose change leaves every stored replicate valid."""


def covering(design: D, stored: Mapping[str, Any], metrics: Sequence[str], replicates: int) -> D:
    """`design`, with the stored methods, metrics, levels and replicates that it leaves out.

    `metrics` are the labels of those stored, which a configuration leaves out when they are the
    task's default, and `replicates` is the most that any series has.
    """
    asked, schema = design.config(), design.schema
    if (methods := schema.axes[0]) not in stored:
        raise InputError(
            "The folder holds another kind of study. Choose another out, or add overwrite=true."
        )
    config = design.beside(stored, metrics)
    config["replicates"] = max(asked["replicates"], replicates)
    config[methods] = stored[methods] | config[methods]
    try:
        with trusting(False):
            config["factors"] = dict(asked["factors"])
            for name, old in as_factors(stored["factors"], schema).items():
                if new := asked["factors"].get(name):
                    kept = [next((n for n in new if matches(n, [o.label])), o) for o in old]
                    added = [n for n in new if not any(n is level for level in kept)]
                    is_complete = len(kept) + len(added) == len(new)
                    config["factors"][name] = new if is_complete else kept + added
            for group in schema.axes:  # in the order asked for, if nothing was left out
                if config[group].keys() == asked[group].keys():
                    config[group] = asked[group]
            return design.from_config(config, secrets=design.secrets)
    except UntrustedError as error:
        raise InputError(
            f"The folder also holds results of {error.path}, which this run leaves out. List it "
            "again, choose another out, or add overwrite=true."
        ) from None


def _comparable(plain: Any) -> Any:
    """With the defaults of settings added since it was stored, and no remarks but the digests."""
    if isinstance(plain, list):
        return list(map(_comparable, plain))
    if isinstance(plain, dict) and "_target_" in plain:
        plain = {k: v for k, v in with_defaults(plain).items() if k in DIGESTS or not is_remark(k)}
    return {k: _comparable(v) for k, v in plain.items()} if isinstance(plain, dict) else plain


def same_question(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    """Whether two configurations differ at most in versions, and in the methods of intervals."""
    old, new = (flatten(_comparable(hide(dict(config), {}))) for config in (stored, wanted))
    return all(old.get(key) == new.get(key) for key in old | new if not key.endswith(".interval"))


def _by_key(config: Mapping[str, Any]) -> dict[str, Any]:
    """What shapes replicates, by dotted keys that lead through lists of parts too."""

    def keyed(plain: Any) -> Any:
        if isinstance(plain, list) and any(isinstance(item, dict) for item in plain):
            labels = (v.get("label", i) if isinstance(v, dict) else i for i, v in enumerate(plain))
            plain = dict(zip(map(str, labels), plain, strict=True))
        return {k: keyed(v) for k, v in plain.items()} if isinstance(plain, dict) else plain

    shaping = {key: config[key] for key in config.keys() - _HARMLESS_KEYS}
    return flatten(keyed(_comparable(hide(shaping, {}, paths=False))))


def _shown(side: Mapping[str, Any], key: str) -> str:
    unlisted = key not in side and f"{key.rpartition('.')[0]}._target_" in side
    return "the default" if unlisted else json.dumps(side.get(key))


def differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> dict[str, str]:
    """By key, each change that is more than an addition to the stored study, in words."""
    old, new, found = _by_key(stored), _by_key(wanted), {}
    for name in sorted(wanted["factors"].keys() - stored["factors"].keys()):
        was = f" was {json.dumps(old[name])}, and" if name in old else ""
        found[name] = f"{name}{was} is now swept"
    for name in sorted(stored["factors"].keys() - wanted["factors"].keys()):
        found[name] = f"{name} was swept"
    changed = [key for key in sorted(old | new) if old.get(key) != new.get(key)]
    replaced = [k.removesuffix("_target_") for k in changed if k.endswith("_target_") and k in old]
    for key in changed:
        owner, _, last = key.rpartition(".")
        may_be_added = key.startswith(("protocol.", "method.", "metric.", "factors."))
        is_levels = key.removeprefix("factors.") in wanted["factors"] | stored["factors"]
        is_of_replaced = last != "_target_" and key.startswith(tuple(replaced))
        if (may_be_added and key not in old) or is_levels or is_of_replaced:
            continue
        if last in DIGESTS:
            found[key] = f"the {last.strip('_')} of {owner} changed"
        else:
            was, now = (_shown(side, key) for side in (old, new))
            found[key] = f"{key.removesuffix('._target_')} was {was}, and is now {now}"
    return found
