"""Kinds of target: what is predicted, how it is coded, and the parts that suit it."""

from typing import Any

from simstudy.core.registry import export_parts
from simstudy.targets.base import Target
from simstudy.targets.classes import Classes
from simstudy.targets.numbers import Numbers

__all__ = ["Classes", "Numbers", "Target"]
export_parts(__name__)

TASKS: dict[str, type[Target]] = {
    kind.name: kind for kind in map(globals().__getitem__, __all__) if kind.name
}
"""Every kind of target, by the value of `task=`."""


def as_task(value: Any) -> str | None:
    """Checks the setting `task`."""
    if value is not None and value not in list(TASKS):
        raise ValueError(f"one of {', '.join(TASKS)}")
    return value


def classes_or_numbers(classes: int) -> Target:
    """So many classes, or a number if there are none."""
    return Classes(classes) if classes else Numbers()
