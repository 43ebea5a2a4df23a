"""The keys of a simulation. Any name that is not ours is an argument of the user's functions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from simstudy.analysis.estimand import OF_MODELS
from simstudy.config.factors import as_list
from simstudy.config.overrides import set_entry
from simstudy.config.schema import SHARED_KEYS, Config, NumericKeys, Schema, by_label
from simstudy.core.errors import unknown
from simstudy.core.settings import number
from simstudy.simulation.functions import unwrapped

FUNCTIONS = ("generate", "method", "truth")
_OF_THE_STUDY = (*SHARED_KEYS, "estimand")


@dataclass(frozen=True)
class SimulationNumbers(NumericKeys):
    confidence: float | None = number(None, 0, 1, strict=True)


def _label(spec: Any) -> str:
    path = spec.get("_target_", "") if isinstance(spec, Mapping) else spec
    if isinstance(path, str):
        return path.rpartition(".")[2]
    return getattr(unwrapped(spec), "__name__", type(spec).__name__).strip("<>")


def labelled(methods: Any) -> dict[str, Any]:
    """One method, a list of them or a mapping from labels, as a mapping from labels."""
    if isinstance(methods, Mapping) and "_target_" not in methods:
        return by_label("method", methods.items())
    listed = [] if methods is None else as_list(methods)
    return by_label("method", ((_label(spec), spec) for spec in listed))


class SimulationSchema(Schema):
    axes, aliases, numbers = ("method",), {"methods": "method"}, SimulationNumbers
    keys = (*FUNCTIONS, *vars(SimulationNumbers()), *_OF_THE_STUDY)
    free_names = ("sd", "error_sd", *OF_MODELS)

    def is_cell_key(self, key: str) -> bool:
        return key.partition(".")[0] not in _OF_THE_STUDY

    def may_sweep(self, key: str) -> bool:
        """As a factor, `alpha` or `precision` can only be an argument of the user's."""
        return key != "method" and key.partition(".")[0] not in ("factors", "names", "rng")

    def is_design_key(self, key: str) -> bool:
        return self.is_cell_key(key) and key not in ("method", "replicates", "seed")

    def labels(self, config: Mapping[str, Any], axis: str) -> list[str]:
        return list(labelled(config.get(axis)))

    def label(self, key: str, value: Any) -> str | None:
        is_path = key in FUNCTIONS and isinstance(value, str | Mapping)
        return _label(value) if is_path or callable(value) else None

    def set_key(self, config: Config, key: str, value: Any) -> None:
        """The argument of one function keeps its dotted key, and is passed in each cell."""
        head, dotted, rest = key.partition(".")
        methods = labelled(config.get("method"))
        if head == "method" and dotted and (rest in methods or "." not in rest):
            config[head] = methods | {rest: value}
        elif dotted and head not in FUNCTIONS:
            set_entry(config, key, value, ("names",))
        else:
            config[key] = value

    def override(self, config: Config, key: str, value: Any) -> None:
        if key == "method":  # a label picks the study's own method
            own, value = labelled(config.get(key)), labelled(value)
            for label in (label for label, spec in value.items() if spec == label):
                if label not in own:
                    raise unknown("method", label, own)
                value[label] = own[label]
        self.set_key(config, key, value)
