"""The design by the ADEMP outline: aims, data, estimands, methods and performance measures."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from simstudy.analysis.claims import claims_of, how_judged
from simstudy.analysis.measure_types import Variable
from simstudy.analysis.measures import measure, variable
from simstudy.analysis.slabs import IN_MEMORY_VALUES, slabs
from simstudy.core.describe import flatten
from simstudy.core.errors import without_paths
from simstudy.plotting import document as doc
from simstudy.plotting.prose import code, written
from simstudy.plotting.wording import counted, joined, one_line, rounded
from simstudy.study.methods import estimand
from simstudy.study.methods.learners import alternatives, at_levels, factor_name, learners
from simstudy.study.methods.parts import PartWriter
from simstudy.study.methods.sweeps import Sweeps
from simstudy.study.methods.values import choices, equation, value_text
from simstudy.study.report import models
from simstudy.study.report.design import TARGETS, difference_text, nulls_text, span
from simstudy.study.report.verdicts import Verdict
from simstudy.study.report.view import View, measure_name

_PARTS = ("distribution", "learner", "versus", "step", "tune")
"""Keys whose swept values are described where the part is, and not among the factors."""


def _aims(view: View) -> Iterator[str]:
    usual = "how far each protocol's estimate of a model's performance is from the truth"
    if view.compares:
        usual = "how well each protocol tells the difference between two learners"
    if not view.estimates:
        usual = models.AIM
    if view.any_estimand:
        usual = f"how well each method estimates {estimand.estimand_name(view)}"
    question = one_line(view.config.get("question") or "")
    aim = f"The question is: {question}" if question else f"The study asks {usual}."
    yield written("The design is given by the ADEMP outline [@morris2019]. ") + aim
    if claims := [code(without_paths(claim)) for claim in view.settings["claims"]]:
        yield f"The claims that are tested are {joined(claims)}."


def _factors(view: View, sweeps: Sweeps) -> Iterator[str]:
    if not sweeps.factors:
        return
    cells = int((view.dataset["cell_status"] != "skipped").sum())
    parts = ("generate", "truth") if view.any_estimand else _PARTS
    crossed = f", crossing {len(sweeps.factors)} factors" if len(sweeps.factors) > 1 else ""
    yield f"The study has {counted(cells, 'cell')}{crossed}."
    settings = [setting for own in sweeps.by_key.values() for setting in own]
    for factor, levels in sweeps.factors.items():
        own = [setting for setting in settings if setting.factor == factor]
        name = factor_name(view, factor)
        if all(setting.key == factor and setting.value == setting.label for setting in own):
            key = f" ({code(factor)})" if factor in view.names.given else ""
            shown = (
                f"{value_text(level)} ({named})" if named else value_text(level)
                for level in levels
                for named in [view.names.of_level(factor, level)]
            )
            yield f"The factor {name}{key} has the levels {joined(shown)}."
            continue
        given = {view.level_name(factor, level["label"]): list[str]() for level in levels}
        for setting in (setting for setting in own if setting.key not in parts):
            text = f"{code(setting.key)} = {value_text(setting.value)}"
            text += f" where {at_levels(view, setting.when)}" if setting.when else ""
            given[view.level_name(factor, setting.label)].append(text)
        shown = (f"{k}, with {joined(texts)}" if texts else k for k, texts in given.items())
        yield f"The factor {name} has these levels: {'; '.join(shown)}."
    usual = flatten(view.config)
    for key in sweeps.by_key:
        if key in usual and key not in parts and not sweeps.replaces(key):
            yield f"Where no level sets it, {code(key)} is {value_text(usual[key])}."
    for rule in view.config.get("exclude") or []:
        yield f"Cells are left out where {at_levels(view, rule)}."


def _sources(view: View, writer: PartWriter) -> Iterator[str]:
    for start, source in alternatives(
        view, writer, "distribution", view.config.get("distribution")
    ):
        yield f"{start} data come from {writer.describe('distribution', 'distribution', source)}"


def _data(view: View, writer: PartWriter) -> Iterator[str]:
    config, sweeps = view.config, writer.sweeps
    yield from estimand.generation(view, writer) if view.any_estimand else _sources(view, writer)
    ran = view.values("n_replicates")
    n = equation("n", sweeps.values("n", config.get("n")))
    size = (
        f"A sample has {f'the size {n}' if view.any_estimand else f'{n} rows'}. The number "
        f"{written('$N$')} of independent samples, or replicates, is "
        f"{span(ran[ran > 0] if ran.any() else 0)}{' in each cell' if view.factors else ''}, and "
        f"the seed is {choices(sweeps.values('seed', config.get('seed')))}."
    ) + f" All {view.method}s are applied to the same samples." * view.estimates
    aimed_at = "bias" if view.estimates else "mean truth"
    if precision := config.get("precision"):
        size += f" Each stopped once the MCSE of its {aimed_at} was at most {precision:g}."
    yield size
    if factors := " ".join(_factors(view, sweeps)):
        yield factors
    if view.has("bayes_risk"):
        risks = view.values("bayes_risk")
        yield (
            "The Bayes risk, the least possible squared error or error rate, is "
            f"{span(risks[np.isfinite(risks)], '.4g')}."
        )


def _exactness(view: View, sweeps: Sweeps) -> str:
    stored = view.dataset["truth_se"].variable
    step = math.ceil(stored.size / IN_MEMORY_VALUES)  # of a large result, an even sample will do
    parts = (stored[slab].values for slab in slabs(stored.shape))
    errors = np.concatenate([part[part > 0][::step].copy() for part in parts])
    if not len(errors):
        return "It is computed exactly."
    typical = rounded(typical := float(np.median(errors)), typical)
    rows = choices(sweeps.values("truth_samples", view.config.get("truth_samples")))
    return (
        f"Where it has no exact form, each replicate measures it on a test sample of its own, of "
        f"up to about {rows} rows (median standard error {typical})."
    ) + (" The corrected MSE subtracts that noise." if view.estimates else " That adds to its SD.")


def _called(view: View, group: str, label: str) -> str:
    return view.names.of_level(group, label) or code(label)


def _estimands(view: View, writer: PartWriter) -> Iterator[str]:
    target = TARGETS[view.settings["against"]] if view.estimates else models.TARGET
    yield (
        f"The estimand, or truth, is {target}: the metric's value on the whole population. "
        + " ".join([_exactness(view, writer.sweeps), *models.estimands(view)])
    )
    if view.compares:
        yield difference_text(view)
    metrics = view.config.get("metric") or {}
    for label in view.levels["metric"]:
        described = writer.describe("metric", f"metric.{label}", metrics.get(label, label))
        yield f"The metric {_called(view, 'metric', label)} is {described}"


def _procedure(view: View, label: str) -> Iterator[str]:
    """What the protocol said of itself when it ran: see `StudyPlan._procedures`."""
    for text, metrics, levels in json.loads(view.dataset.attrs.get("procedures", "{}")).get(
        label, []
    ):
        limits = [f"for {joined(_called(view, 'metric', m) for m in metrics)}"] * bool(metrics)
        if levels is not None:
            limits.append(f"where {at_levels(view, levels)}" if levels else "in some cells")
        start = ", ".join(limits)
        yield (f"{start[0].upper()}{start[1:]}: " if start else "") + written(text)


def _methods(view: View, writer: PartWriter) -> Iterator[str]:
    yield from learners(view, writer)
    if not view.estimates:
        yield models.fitting(view, writer)
        return
    yield (
        "A protocol turns a sample into a model and an estimate of that model's performance. "
        "Unless said otherwise, the model is the learner fitted to all rows, and intervals have "
        "the level 0.95" + (", and tests one minus that of the interval." if view.compares else ".")
    )
    protocols: Mapping[str, object] = view.config.get("protocol") or {}
    for label in view.levels["protocol"]:
        spec, text = protocols.get(label, label), " ".join(_procedure(view, label))
        described = writer.describe("protocol", f"protocol.{label}", spec, text)
        yield f"The protocol {_called(view, 'protocol', label)} is {described}"


def _definitions(view: View, entries: Mapping[str, Variable]) -> Iterator[str]:
    """What each measure, by its name, says of itself and of its Monte Carlo error."""
    start = (
        f"In replicate $i$ a {view.method} gives the estimate $e_i$ of the truth $t_i$, with the "
        "error $d_i = e_i - t_i$."
    )
    defined = (f"The {k} is {written(v.definition)}." for k, v in entries.items() if v.definition)
    yield " ".join([written(start if view.estimates else models.NOTATION), *defined])
    by_method: dict[str, list[str]] = {}
    for name, entry in entries.items():
        by_method.setdefault(entry.mcse_by, []).append(name)
    yield "Each has a Monte Carlo standard error (MCSE). " + " ".join(
        f"For the {joined(names)} it is {written(how)}." for how, names in by_method.items() if how
    )


def _measures(view: View, shown: Iterable[str], verdicts: Sequence[Verdict]) -> Iterator[str]:
    entries = {measure_name(name): variable(name) for name in shown}
    for term in (term for claim in claims_of(verdicts) for term in claim.terms):
        entries.setdefault(measure_name(term.measure.removeprefix("plain_")), measure(term.measure))
    yield from _definitions(view, entries)
    if view.best_bias != "bias":
        yield (
            "A bias marked c is conditioned: the mean true risk of the tested models minus the "
            "truth, which has the expectation of the error and none of its test noise. Verdicts "
            "use it where it is valid, and the plain mean of the errors elsewhere."
        )
    yield nulls_text(view)
    if not view.estimates:
        left_out = ["Replicates without a truth are counted, and left out."]
        rules = how_judged(view, verdicts) if verdicts else []
        yield " ".join([*left_out * bool(view.values("n_failed").any()), *map(written, rules)])
        return
    if view.values("n_failed").any():
        yield (
            "Replicates without an estimate are counted, and not drawn again. They are left out of "
            "all measures but those of the truth alone."
        )
    tests = " ".join(map(written, how_judged(view, verdicts)))
    if view.any_estimand:
        yield tests
        return
    higher = view.dataset["higher_is_better"].values.ravel()
    scores = [_called(view, "metric", m) for m in np.array(view.levels["metric"], object)[higher]]
    yield (
        "Optimistic means too low for a loss, and too high for a score"
        + (f" ({', '.join(scores)}). " if scores else ". ")
        + tests
    )


def _software(view: View) -> Iterator[str]:
    run = json.loads(view.dataset.attrs["provenance"])
    versions = joined(one_line(f"{name} {version}") for name, version in run["versions"].items())
    earlier = " Some replicates came from other versions." if run.get("earlier") else ""
    yield f"The study ran on Python {one_line(run['python'])}, with {versions}.{earlier}"


def design_blocks(view: View, shown: Iterable[str], verdicts: Sequence[Verdict]) -> list[doc.Block]:
    """`shown` are the measures that the report's tables and figures have."""
    writer = PartWriter(Sweeps(view.config))
    sections = {
        "Aims": _aims(view),
        "Data-generating mechanisms": _data(view, writer),
        "Estimands": (estimand.estimands if view.any_estimand else _estimands)(view, writer),
        "Methods": estimand.methods(view) if view.any_estimand else _methods(view, writer),
        "Performance measures": _measures(view, shown, verdicts),
        "Software": _software(view),
    }
    blocks: list[doc.Block] = []
    for heading, paragraphs in sections.items():
        blocks += [doc.Heading(heading, 3), *map(doc.Paragraph, paragraphs)]
    return blocks
