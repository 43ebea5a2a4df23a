"""Whether a study continues the one in a folder, and the study that covers both."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from simstudy.config.describe import flatten
from simstudy.config.design import Design
from simstudy.config.factors import as_factors, matches
from simstudy.core.errors import InputError
from simstudy.core.imports import UntrustedError, trusting

D = TypeVar("D", bound=Design)
_FREE = ("replicates", "precision", "claims", "alpha", "title", "question", "figures", "published")


def covering(design: D, stored: Mapping[str, Any], metrics: Sequence[str], replicates: int) -> D:
    """`design`, with the stored protocols, metrics, levels and replicates that it leaves out.

    `metrics` are the labels of those stored, which a configuration leaves out when they are the
    task's default, and `replicates` is the most that any series has.
    """
    config = design.config()
    config["replicates"] = max(design.replicates, replicates)
    config["protocol"] = stored["protocol"] | config["protocol"]
    if config["metric"] or stored["metric"]:
        usual = [] if config["metric"] else [design.distribution.problem(design.n).classes]
        config["metric"] = (
            (stored["metric"] or {label: label for label in metrics})
            | {
                label: label
                for label in ("zero_one" if classes else "squared" for classes in usual)
            }
            | config["metric"]
        )
    try:
        with trusting(False):
            config["factors"] = dict(design.factors)
            for name, old in as_factors(stored["factors"]).items():
                if new := design.factors.get(name):
                    kept = [next((n for n in new if matches(n, [o.label])), o) for o in old]
                    added = [n for n in new if not any(n is level for level in kept)]
                    config["factors"][name] = (
                        new if len(kept) + len(added) == len(new) else kept + added
                    )
            for group in ("protocol", "metric"):  # in the order asked for, if nothing was left out
                if config[group].keys() == design.config()[group].keys():
                    config[group] = design.config()[group]
            return design.from_config(config, secrets=design.secrets)
    except UntrustedError as error:
        raise InputError(
            f"The folder also holds results of {error.path}, which this run leaves out. List it "
            "again, choose another out, or add overwrite=true."
        ) from None


def _comparable(config: Mapping[str, Any]) -> dict[str, Any]:
    plain = {key: value for key, value in config.items() if key not in _FREE}
    plain["factors"] = {
        name: {str(lv["label"]): lv for lv in levels} if isinstance(levels[0], dict) else levels
        for name, levels in config["factors"].items()
    }
    return flatten(plain)


def differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str:
    """The changes that make two configurations two studies, in words."""
    old, new = _comparable(stored), _comparable(wanted)
    found = []
    for name in wanted["factors"].keys() - stored["factors"].keys():
        was = f" was {json.dumps(old[name])}, and" if name in old else ""
        found.append(f"{name}{was} is now swept")
    found += [f"{name} was swept" for name in stored["factors"].keys() - wanted["factors"].keys()]
    replaced = [
        k.removesuffix("_target_") for k in old if k.endswith("_target_") and old[k] != new.get(k)
    ]
    for key in {**old, **new}:
        owner, _, last = key.rpartition(".")
        extension = key.startswith(("protocol.", "metric.", "factors.")) and key not in old
        if old.get(key) == new.get(key) or extension or owner == "factors":
            continue
        if last != "_target_" and key.startswith(tuple(replaced)):
            continue
        if last in ("_code_", "_state_", "_contents_"):
            found.append(f"the {last.strip('_')} of {owner} changed")
        else:
            was, now = (json.dumps(side.get(key)) for side in (old, new))
            found.append(f"{key.removesuffix('._target_')} was {was}, and is now {now}")
    return "; ".join(found[:5]) or "a setting differs"
