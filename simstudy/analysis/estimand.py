"""How the dataset of a `Simulation` differs from that of a `Study`.

It has the dimension `method` in place of `protocol`, no dimension `metric`, and none of the
variables that are about fitted models.
"""

from collections.abc import Mapping
from typing import Any

KIND = "simulation"
"""Its attribute `kind`."""
ESTIMAND = "estimand"
"""Stands in for the metric, wherever the core asks for one."""
OF_MODELS = (
    *("bayes_risk", "block_size", "conditionable", "correlation", "mse_corrected", "n_fits"),
    *("n_skipped", "bias_estimator", "test_name", "truth_se"),
)


def is_simulation(attributes: Mapping[Any, Any]) -> bool:
    return attributes.get("kind") == KIND


def method_dim(attributes: Mapping[Any, Any]) -> str:
    return "method" if is_simulation(attributes) else "protocol"


def applicable(variables: dict[str, Any], attributes: Mapping[Any, Any]) -> dict[str, Any]:
    """Those that a dataset with these attributes stores."""
    unused = OF_MODELS if is_simulation(attributes) else ()
    return {k: v for k, v in variables.items() if k.removesuffix("_mcse") not in unused}
