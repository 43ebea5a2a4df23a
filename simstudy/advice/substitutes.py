"""Batched learners that take the place of a slow estimator, where they predict as it does."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.stream import Stream
from simstudy.data.sample import Sample
from simstudy.data.splits import Splits
from simstudy.learners import Estimator, Learner, Scale
from simstudy.learners.branch import Branch
from simstudy.learners.estimator import find_twin
from simstudy.learners.grid import Grid
from simstudy.learners.steps import Pipeline, with_imputation
from simstudy.metrics.base import Output

_TOLERANCE = 0.01
"""For the mean squared difference of two learners' predictions, as a share of their variance."""
_SEED_TOLERANCE = 1.5
"""And beyond that, as a multiple of the difference between two fits with other seeds."""


def _proposals(candidate: Learner, sample: Sample, *, of_pipelines: bool) -> Iterator[Learner]:
    """The built-in learner of the estimator's method; for a pipeline, also after scaling."""
    own = candidate.final
    if not isinstance(own, Estimator):
        return
    chained = of_pipelines and hasattr(own.estimator, "steps")
    if twin := find_twin(Estimator(own.estimator[-1]) if chained else own):
        for further in ({"standardise": Scale()}, {}) if chained else ({},):
            steps = dict(candidate.preparation) | further
            steps = with_imputation(steps) if np.isnan(sample.x).any() else steps
            yield Pipeline(steps, twin) if steps else twin


def _held_out(learner: Learner, sample: Sample, output: Output) -> tuple[Floats, Floats]:
    """The outputs (t, L) at every third row, of two fits to the others with different seeds."""
    splits = Splits.holding_out(sample.n, np.arange(0, sample.n, 3)[None, None])
    seeds = [key for key in learner.settings() if key.endswith("random_state")]
    grid = Grid.of(learner.updated(dict.fromkeys(seeds)), {}, {})

    def fitted(seed: int) -> Floats:
        seeded = replace(sample, stream=Stream(seed, 0, range(1), ("substitute",)))
        found = grid.fit(seeded, splits).predict(seeded.x, splits.test, output)[0, 0, 0]
        if output == "prediction" and sample.classes:
            return (found[:, None] == np.arange(sample.classes)) + 0.0 * found[:, None]
        return found.reshape(len(found), -1)

    return fitted(0), fitted(1)


def _distance(first: Floats, second: Floats) -> float:
    return float(np.square(first - second).mean())


def _substitute(candidate: Learner, sample: Sample, *, of_pipelines: bool) -> Learner | None:
    """The first proposal whose held-out predictions are those of the candidate."""
    proposals = list(_proposals(candidate, sample, of_pipelines=of_pipelines))
    if not proposals:
        return None
    output: Output = "prediction"
    if sample.classes and candidate.gives("probability"):
        output = "probability"
    elif sample.classes == 2 and candidate.gives("score"):
        output = "score"
    own, again = _held_out(candidate, sample, output)
    # Where the noise is small, a small share of the variance can be most of the error.
    error = np.inf if sample.classes else _distance(own[:, 0], sample.y[0, ::3])
    allowed = _TOLERANCE * min(own.var(0).mean(), error) + 1e-20 * np.square(own).mean()
    for proposal in (one for one in proposals if one.gives(output)):
        theirs, other = _held_out(proposal, sample, output)
        by_seed = min(_distance(own, again), _distance(theirs, other))
        apart = np.mean([_distance(a, b) for a in (own, again) for b in (theirs, other)])
        if apart <= allowed + _SEED_TOLERANCE * by_seed:
            return proposal
    return None


def _branches(learners: list[Learner]) -> list[Branch]:
    """One branch, if they are all combinations of some settings; else a branch for each."""
    if len({(type(one.final), tuple(one.preparation)) for one in learners}) == 1:
        settings = [learner.settings() for learner in learners]
        values = {key: tuple(dict.fromkeys(own[key] for own in settings)) for key in settings[0]}
        axes = {key: own for key, own in values.items() if len(own) > 1}
        if math.prod(map(len, axes.values())) == len(learners):
            return [Branch(learners[0], axes)]
    return [Branch(learner, {}) for learner in learners]


def _with_settings(learner: Learner) -> str:
    defaults = type(learner.final)().settings()
    changed = [f"{k}={v!r}" for k, v in learner.final.settings().items() if v != defaults[k]]
    return f"{learner.label} ({', '.join(changed)})" if changed else learner.label


def substituted(grid: Grid, sample: Sample, *, of_pipelines: bool) -> tuple[Grid, list[str]]:
    """A grid to simulate, and a sentence on each estimator that it replaces. One is replaced only
    if each of its candidates has a substitute of its own."""
    branches, notes = [], []
    for branch in grid.branches:
        found: list[Learner] = []
        for candidate in branch.candidates:
            substitute = _substitute(candidate, sample, of_pipelines=of_pipelines)
            if substitute is None or substitute in found:
                branches.append(branch)
                break
            found.append(substitute)
        else:
            branches += _branches(found)
            name = _with_settings(found[0]) if len(found) == 1 else found[0].label
            notes.append(
                f"{branch.learner.label} was simulated by {name}, which is faster and predicted "
                "held-out rows alike."
            )
    return Grid(tuple(branches)), notes
