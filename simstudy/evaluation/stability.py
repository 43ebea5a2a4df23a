"""`stability=`: how far each row's prediction moves when the whole procedure is refitted."""

from dataclasses import replace
from functools import partial

import numpy as np

from simstudy.assessment.batch import Run
from simstudy.core.arrays import Dataset, Floats, Ints
from simstudy.core.errors import RunError
from simstudy.core.stream import Stream
from simstudy.data.sample import Sample
from simstudy.data.splits import Splits
from simstudy.evaluation.dataset import training_outputs
from simstudy.learners.notes import first_failure
from simstudy.metrics.base import Output
from simstudy.protocols.tuning import choose_within
from simstudy.protocols.validator import FitLog
from simstudy.tables import Table


def _resamples(sample: Sample, number: int, stream: Stream) -> Splits:
    """Of whole groups, if there are any. Each tests every row."""
    units = np.arange(sample.n) if sample.groups is None else sample.groups[0]
    size, rng = int(units.max()) + 1, stream.generator()
    counts = rng.multinomial(size, np.full(size, 1 / size), number).astype(np.uint16)
    return Splits(sample.n, None, np.ones((1, number, sample.n)), counts[None, :, units])


def _refitted(run: Run, number: int) -> dict[Output, Floats]:
    """The outputs (resamples, n, ...) of the refits that did not fail."""
    validator = replace(run.validator, metrics=run.batch.metrics, log=FitLog())
    sample, stream = validator.sample, run.batch.stream.child("stability")
    if validator.candidates > 1:
        inner = run.procedure.chooser(sample.problem)
        choose = partial(choose_within, inner, validator, stream=stream.child("inner"))
        validator = validator.selecting(choose)
    tested = validator.test(_resamples(sample, number, stream))
    if (sound := ~tested.failed[0, :, 0]).sum() < 2:
        reason = first_failure(validator.log.notes)
        raise RunError(f"stability: no resample could be fitted. {reason}")
    return {name: values[0, sound, 0] for name, values in tested.outputs.items()}


def with_stability(dataset: Dataset, run: Run, table: Table, number: int) -> Dataset:
    """Of the probability, or else of the score or number; of many classes, of the predicted one's.

    A decision is the model's class, unless a metric has a threshold of probability.
    """
    refits = _refitted(run, number)
    final = {name: own[0, 0] for name, own in training_outputs(run, refits).items()}
    order: tuple[Output, ...] = ("probability", "score", "prediction")
    shown = next(name for name in order if name in refits)
    own, others = final[shown], refits[shown]
    if own.ndim == 3:
        predicted: Ints = own.argmax(-1, keepdims=True)
        own, others = (np.take_along_axis(v, predicted, -1)[..., 0] for v in (own, others))
    lower, upper = np.quantile(others, [0.025, 0.975], axis=0)
    found = {"prediction": own[0], "lower": lower, "upper": upper}
    found["instability"] = np.abs(others - own).mean(0)
    metrics = (m for m in run.batch.setup.metrics.values() if m.needs == "probability")
    threshold = next(filter(None, (getattr(m, "threshold", None) for m in metrics)), None)
    attributes = {"stability_of": shown, "stability_refits": len(others), "stability_asked": number}
    attributes["stability_grouped"] = int(table.groups is not None)
    if threshold:
        found["changed"] = ((others >= threshold) != (own >= threshold)).mean(0)
        attributes["stability_threshold"] = threshold
    elif table.kind.classes:
        found["changed"] = (refits["prediction"] != final["prediction"]).mean(0)
    if table.kind.classes and shown == "prediction":  # the codes of classes have no distance
        found = {"changed": found["changed"]}
    variables = {f"stability_{name}": ("table_row", values) for name, values in found.items()}
    return dataset.assign(variables).assign_coords(table_row=table.rows).assign_attrs(attributes)
