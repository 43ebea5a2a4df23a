"""In a study, a sampler outside the splits makes a new sample, which the protocols then split."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from simstudy.core.errors import InputError
from simstudy.core.failures import CODE_ERRORS
from simstudy.core.stream import Stream
from simstudy.data.sample import Problem, Sample
from simstudy.learners.base import Learner
from simstudy.learners.grid import Grid
from simstudy.learners.transform import Step


def outside_samplers(learner: Learner) -> list[Step]:
    return [step for step in learner.preparation.values() if step.resamples and not step.inside]


def check_outside_samplers(grids: Sequence[Grid], problem: Problem) -> None:
    learners = [learner for grid in grids for learner in grid.candidates]
    if not (samplers := next(filter(None, map(outside_samplers, learners)), [])):
        return
    if problem.groups or problem.times or problem.coordinates:
        reason = "its rows have no group, time or place. Use independent rows"
    elif len(grids) > 1 or any(outside_samplers(one) != samplers for one in learners):
        reason = "all learners and candidates share it. Sweep in place of versus or tune"
    elif list(learners[0].preparation.values())[: len(samplers)] != samplers:
        reason = "it comes before every other step. List it first"
    else:
        return
    raise InputError(f"With inside=false, {samplers[0].label} makes a new sample, so {reason}.")


def as_split(sample: Sample, grid: Grid, stream: Stream) -> Sample:
    """What the protocols get. With such samplers, the sample is of one replicate."""
    if not (samplers := outside_samplers(grid.candidates[0])):
        return sample
    with suppress(*CODE_ERRORS):  # each fit will then meet the same error, and record it
        new = sample
        for place, step in enumerate(samplers):
            new = step.resampled(replace(new, stream=stream.child("resample", place)))
        return replace(new.subset(stream.child("order").permutations(new.n)), resampled=True)
    return sample
