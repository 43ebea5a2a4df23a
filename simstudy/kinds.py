"""The two kinds of study, and which of them a configuration is."""

from collections.abc import Mapping
from typing import Any

from simstudy.simulation.simulation import Simulation
from simstudy.study.study import Study


def kind_of(config: Mapping[str, Any]) -> type[Simulation] | type[Study]:
    """A simulation has the key `generate`, or sweeps it."""
    factors = config.get("factors")
    keys = {*config, *(factors if isinstance(factors, Mapping) else ())}
    return Study if keys.isdisjoint(("generate", "factors.generate")) else Simulation
