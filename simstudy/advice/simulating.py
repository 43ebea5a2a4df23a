"""What `advise` and `plan` share: a silent cell of a study, and trying out whether one can run."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import fields
from pathlib import Path
from typing import Self

from simstudy.assessment.cell import AssessmentCell
from simstudy.assessment.setup import Setup
from simstudy.core.errors import InputError
from simstudy.distributions import Distribution
from simstudy.engine.cell import Keys, repeatable
from simstudy.store.records import Checkpoint


def passes(check: Callable[[], object]) -> bool:
    """Whether it raises no InputError."""
    try:
        check()
    except InputError:
        return False
    return True


@contextmanager
def quietly() -> Iterator[None]:
    """Repeatably, and without what estimators log, from Python or from compiled code."""
    with ExitStack() as stack:
        void = stack.enter_context(Path(os.devnull).open("w", encoding="utf-8"))
        for number, stream in ((1, sys.stdout), (2, sys.stderr)):
            stream.flush()
            kept = os.dup(number)
            stack.callback(os.close, kept)
            stack.callback(os.dup2, kept, number)
            os.dup2(void.fileno(), number)
        with redirect_stdout(void), redirect_stderr(void), repeatable():
            yield


class QuietCell(AssessmentCell):
    @classmethod
    def of(cls, setup: Setup, source: Distribution, seed: int, test_rows: int) -> Self:
        own = {field.name: getattr(setup, field.name) for field in fields(Setup)}
        own |= {"distribution": source, "seed": seed, "truth_samples": test_rows}
        return cls(**own, conditioned=False)

    def compute(self, keys: Keys, replicates: range) -> Checkpoint:
        with quietly():
            return super().compute(keys, replicates)
