"""In a study, a sampler outside the splits makes a new sample, which the protocols then split."""

from dataclasses import replace

from simstudy.assessment.setup import Setup
from simstudy.core.errors import InputError
from simstudy.core.failures import tolerated
from simstudy.core.stream import Stream
from simstudy.data.sample import Sample
from simstudy.learners.base import Learner
from simstudy.learners.transform import Step


def outside_samplers(learner: Learner) -> list[Step]:
    return [step for step in learner.preparation.values() if step.resamples and not step.inside]


def check_outside_samplers(setup: Setup) -> None:
    learners, problem = setup.candidates, setup.problem
    if not (samplers := next(filter(None, map(outside_samplers, learners)), [])):
        return
    if problem.groups or problem.times or problem.coordinates:
        reason = "its rows have no group, time or place. Use independent rows"
    elif setup.versus is not None or any(outside_samplers(one) != samplers for one in learners):
        reason = "all learners and candidates share it. Sweep in place of versus or tune"
    elif list(learners[0].preparation.values())[: len(samplers)] != samplers:
        reason = "it comes before every other step. List it first"
    else:
        return
    raise InputError(f"With inside=false, {samplers[0].label} makes a new sample, so {reason}.")


def as_split(sample: Sample, setup: Setup, stream: Stream) -> Sample:
    """What the protocols get. With such samplers, the sample is of one replicate."""
    if not (samplers := outside_samplers(setup.grid.candidates[0])):
        return sample
    new, reasons = sample, list[str]()
    with tolerated(reasons.append):
        for place, step in enumerate(samplers):
            new = step.resampled(replace(new, stream=stream.child("resample", place)))
        new = new.subset(stream.child("order").permutations(new.n))
        try:
            for procedure in setup.procedures.values() if new.n < sample.n else ():
                procedure.workload(new.problem)
        except InputError:
            reasons.append(f"{step.label} leaves too few rows to split; raise n, or lower k")
    return replace(sample, failure=reasons[0]) if reasons else replace(new, resampled=True)
