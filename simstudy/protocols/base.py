"""A protocol is a named preset of a procedure, with the settings that users see."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

from simstudy.core.errors import InputError
from simstudy.core.imports import locate
from simstudy.core.settings import Part, option, setting
from simstudy.protocols.procedure import Procedure
from simstudy.protocols.significance import ON_SEVERAL_SPLITS, Test, users_test


def interval_option(textbook: str | None, *others: str | None) -> Any:
    """The setting `interval`. `auto` is `textbook` in a study, and `calibrated` in `evaluate`."""
    convert = option("auto", textbook, *others).metadata["convert"]
    offered = {"textbook": textbook, "calibrated": "calibrated" in others}
    return field(default="auto", metadata={"convert": convert, **offered})


@dataclass(frozen=True)
class Protocol(Part):
    """Turns a sample into a model and an estimate of its performance, for any learner.

    Declare the settings, and define `compose`. The settings `confidence` and `refit`, if it has
    them, reach the procedure unasked.
    """

    def compose(self) -> Procedure:
        """The scheme, estimator, intervals, tests and tuning that these settings stand for."""
        raise NotImplementedError

    @cached_property
    def procedure(self) -> Procedure:
        return replace(self.resolved().compose(), **self._passed_on())

    def _passed_on(self) -> dict[str, Any]:
        """The fields of the procedure that `compose` need not set."""
        own = {name: value for name, value in vars(self).items() if name in ("confidence", "refit")}
        return own | {"label": self.label}

    def resolved(self, *, calibrated: bool = False) -> Self:
        """With `interval=auto` replaced by the calibrated one, if asked for and offered, and
        otherwise by the textbook one."""
        changes: dict[str, Any] = {}
        for spec in fields(self):
            value = getattr(self, spec.name)
            if isinstance(value, Protocol):
                changes[spec.name] = value.resolved(calibrated=calibrated and spec.name == "outer")
            elif "textbook" in spec.metadata and value == "auto":
                offered = calibrated and spec.metadata["calibrated"]
                changes[spec.name] = "calibrated" if offered else spec.metadata["textbook"]
        return replace(self, **changes) if changes else self

    def __getstate__(self) -> dict[str, Any]:
        """Without the procedure, whose functions need not be picklable."""
        return {name: value for name, value in vars(self).items() if name != "procedure"}


def _test(value: Any) -> Any:
    test = locate(value) if isinstance(value, str) and "." in value else value
    if not (test is None or isinstance(test, str) or callable(test)):
        raise ValueError("the name of a test, or a function or its dotted path")
    return test


def _label(value: Any) -> str | None:
    return None if value is None else str(value)


@dataclass(frozen=True, kw_only=True)
class Comparing(Protocol):
    """A protocol with a `test` for two learners: by default, the first that suits the metric.

    `splits` names another label, whose random splits and fits this one shares.
    """

    tests: ClassVar[Sequence[Test]] = ON_SEVERAL_SPLITS

    test: Any = setting(None, _test)
    splits: str | None = setting(None, _label)

    def __post_init__(self) -> None:
        super().__post_init__()
        names = [one.name for one in self.tests]
        if isinstance(self.test, str) and self.test not in names:
            raise InputError(
                f"{self.label}: test must be {', '.join(names)} or a function, not {self.test!r}."
            )

    def _passed_on(self) -> dict[str, Any]:
        tests = [one for one in self.tests if self.test in (None, one.name)]
        tests = [users_test(self.test)] if callable(self.test) else tests
        return super()._passed_on() | {"tests": tests, "shared_splits": self.splits}
