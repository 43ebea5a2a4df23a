"""Compiling some learners' kernels in a second process, while this one compiles others.

Numba compiles one function at a time in a process. The other process fills the cache on disk.
"""

import pickle
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import Learner
from simstudy.learners.grid import Grid
from simstudy.targets import Target


def _fit_examples(learners: list[Learner], target: Target) -> None:
    sample = Sample.example_of(Problem(40 + 2 * target.classes, 3, target))
    for learner in learners:
        models = Grid.of(learner, {}, {}).fit(sample, Splits.whole(sample))
        models.predict(sample.x, None, "prediction")


@contextmanager
def compiling_beside(learners: Iterable[Learner], target: Target) -> Iterator[None]:
    """If the block has to compile, the built-in ones of these learners are compiled meanwhile."""
    kinds = {type(one.final): one.final for one in learners if not one.final.looped}
    built_in = [one for kind, one in kinds.items() if kind.__module__.startswith("simstudy.")]
    if not built_in:
        yield
        return
    from numba.core import event

    started: list[subprocess.Popen[bytes]] = []

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            if not started:
                arguments = pickle.dumps((built_in, target)).hex()
                command = [sys.executable, "-P", "-m", __name__, arguments]
                started.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
                stack.callback(started[0].wait)
                stack.callback(started[0].kill)

        def on_end(self, _: Any) -> None:
            pass

    with ExitStack() as stack, event.install_listener("numba:compile", Listener()):
        yield
        for process in started:
            process.wait()


if __name__ == "__main__":
    _fit_examples(*pickle.loads(bytes.fromhex(sys.argv[1])))
