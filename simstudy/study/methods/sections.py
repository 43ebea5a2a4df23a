"""The design by the ADEMP outline: aims, data, estimands, methods and performance measures."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress

import numpy as np

from simstudy.analysis.claims import claims_of, how_judged
from simstudy.analysis.measure_types import Variable
from simstudy.analysis.measures import measure, variable
from simstudy.analysis.model_measures import AT_POINTS
from simstudy.analysis.slabs import IN_MEMORY_VALUES, slabs
from simstudy.assessment.points import SET_SIZE
from simstudy.core.describe import flatten
from simstudy.core.errors import without_paths
from simstudy.plotting import document as doc
from simstudy.plotting.prose import code, written
from simstudy.plotting.wording import capitalised, counted, joined, one_line, rounded
from simstudy.study.methods import learners, simulation
from simstudy.study.methods.learners import alternatives, at_levels, described, factor_name
from simstudy.study.methods.values import choices, equation, value_text
from simstudy.study.report import overview
from simstudy.study.report.verdicts import Verdict
from simstudy.study.report.view import View, measure_name

_PARTS = ("distribution", "learner", "versus", "step", "tune")
"""Keys whose swept values are described where the part is, and not among the factors."""


def _aims(view: View) -> Iterator[str]:
    usual = "how far each protocol's estimate of a model's performance is from the truth"
    if view.compares:
        usual = "how well each protocol tells the difference between two learners"
    if not view.estimates:
        usual = "how well the fitted model truly performs, and how much that varies between samples"
    if view.any_estimand:
        usual = f"how well each method estimates {simulation.estimand_name(view)}"
    question = one_line(view.config.get("question") or "")
    aim = f"The question is: {question}" if question else f"The study asks {usual}."
    yield written("The design is given by the ADEMP outline [@morris2019]. ") + aim
    if claims := [code(without_paths(claim)) for claim in view.settings["claims"]]:
        yield f"The claims that are tested are {joined(claims)}."


def _factors(view: View) -> Iterator[str]:
    if not (sweeps := view.sweeps).factors:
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


def _data(view: View) -> Iterator[str]:
    if view.any_estimand:
        yield from simulation.generation(view)
    else:
        for start, spec in alternatives(view, "distribution"):
            yield f"{start} data come from {described(view, 'distribution', 'distribution', spec)}"
    n = equation("n", view.configured("n"))
    extent = f"the size {n}" if view.any_estimand else f"{n} rows"
    size = (
        f"A sample has {extent}. The number {written('$N$')} of independent samples, or "
        f"replicates, is {overview.replicates_text(view)}{' in each cell' * bool(view.factors)}, "
        f"and the seed is {choices(view.configured('seed'))}."
    ) + f" All {view.method}s are applied to the same samples." * view.estimates
    aimed_at = "bias" if view.estimates else "mean truth"
    if precision := view.config.get("precision"):
        size += f" Each stopped once the MCSE of its {aimed_at} was at most {precision:g}."
    yield size
    yield " ".join(_factors(view))
    if view.has("bayes_risk"):
        risks = overview.range_text(view.values("bayes_risk"), ".4g")
        yield f"The Bayes risk, the least possible squared error or error rate, is {risks}."


def _exactness(view: View) -> str:
    stored = view.dataset["truth_se"].variable
    step = math.ceil(stored.size / IN_MEMORY_VALUES)  # of a large result, an even sample will do
    parts = (stored[slab].values for slab in slabs(stored.shape))
    errors = np.concatenate([part[part > 0][::step].copy() for part in parts])
    if not len(errors):
        return "It is computed exactly."
    typical = rounded(typical := float(np.median(errors)), typical)
    rows = choices(view.configured("truth_samples"))
    return (
        f"Where it has no exact form, each replicate measures it on a test sample of its own, of "
        f"up to about {rows} rows (median standard error {typical})."
    ) + (" The corrected MSE subtracts that noise." if view.estimates else " That adds to its SD.")


def _called(view: View, group: str, label: str) -> str:
    return view.names.of_level(group, label) or code(label)


def _truth(view: View) -> Iterator[str]:
    target = "the true performance of the fitted model"
    if view.estimates:
        target = overview.TARGETS[view.settings["against"]]
    yield f"The estimand, or truth, is {target}: the metric's value on the whole population."
    yield _exactness(view)
    if view.has("best_truth"):
        yield "The best achievable value of a metric is that of the true model."
    if not view.present(*AT_POINTS):
        return
    points = choices(view.configured("points"))
    yield (
        f"Each model also predicts at {points} points, which are drawn once from the population. "
        "For classes it predicts probabilities, whose terms are summed if there are more than two. "
        f"Models are compared within sets of {SET_SIZE} consecutive replicates, which gives "
        "unbiased estimates of the variance and the squared bias, so the latter can fall below 0."
    )
    yield written(
        "With the noise, the two add up to the expected squared error or Brier score [@hastie2009]."
        if view.has("model_bias2")
        else "The bias is not given, since the true mean of $y$ is unknown."
    )


def _estimands(view: View) -> Iterator[str]:
    yield " ".join(_truth(view))
    yield overview.difference_text(view)
    metrics = view.config.get("metric") or {}
    for label in view.levels["metric"]:
        text = described(view, "metric", f"metric.{label}", metrics.get(label, label))
        yield f"The metric {_called(view, 'metric', label)} is {text}"


def _procedure(view: View, label: str) -> Iterator[str]:
    """What the protocol said of itself when it ran: see `StudyPlan._procedures`."""
    for text, metrics, levels in view.attribute("procedures").get(label, []):
        limits = [f"for {joined(_called(view, 'metric', m) for m in metrics)}"] * bool(metrics)
        if levels is not None:
            limits.append(f"where {at_levels(view, levels)}" if levels else "in some cells")
        yield (f"{capitalised(', '.join(limits))}: " if limits else "") + written(text)


def _methods(view: View) -> Iterator[str]:
    yield from learners.paragraphs(view)
    if not view.estimates:
        text = "The learner is fitted to all rows of each sample. Its performance is not estimated."
        for label, spec in view.config["protocol"].items() if view.settings_tuned else ():
            key, inner = f"protocol.{label}.inner", spec.get("inner") or "kfold"
            text += " The protocol that chooses among the candidates is "
            text += described(view, "protocol", key, inner)
        yield text
        return
    yield (
        "A protocol turns a sample into a model and an estimate of that model's performance. "
        "Unless said otherwise, the model is the learner fitted to all rows, and intervals have "
        "the level 0.95" + (", and tests one minus that of the interval." if view.compares else ".")
    )
    protocols: Mapping[str, object] = view.config.get("protocol") or {}
    for label in view.levels["protocol"]:
        spec, procedure = protocols.get(label, label), " ".join(_procedure(view, label))
        text = described(view, "protocol", f"protocol.{label}", spec, procedure)
        yield f"The protocol {_called(view, 'protocol', label)} is {text}"


def _definitions(view: View, entries: Mapping[str, Variable]) -> Iterator[str]:
    """What each measure, by its name, says of itself and of its Monte Carlo error."""
    start = (
        f"In replicate $i$ a {view.method} gives the estimate $e_i$ of the truth $t_i$, with the "
        "error $d_i = e_i - t_i$."
    )
    if not view.estimates:
        start = "In replicate $i$ the fitted model has the true performance $t_i$."
    defined = (f"The {k} is {written(v.definition)}." for k, v in entries.items() if v.definition)
    yield " ".join([written(start), *defined])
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
    yield overview.nulls_text(view)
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
    scores = ", ".join(_called(view, "metric", m) for m in compress(view.levels["metric"], higher))
    scores = f" ({scores})" if scores else ""
    yield f"Optimistic means too low for a loss, and too high for a score{scores}. {tests}"


def _software(view: View) -> Iterator[str]:
    run = view.attribute("provenance")
    versions = joined(one_line(f"{name} {version}") for name, version in run["versions"].items())
    earlier = " Some replicates came from other versions." if run.get("earlier") else ""
    yield f"The study ran on Python {one_line(run['python'])}, with {versions}.{earlier}"


def design_blocks(view: View, shown: Iterable[str], verdicts: Sequence[Verdict]) -> list[doc.Block]:
    """`shown` are the measures that the report's tables and figures have."""
    sections = {
        "Aims": _aims(view),
        "Data-generating mechanisms": _data(view),
        "Estimands": simulation.estimands(view) if view.any_estimand else _estimands(view),
        "Methods": simulation.methods(view) if view.any_estimand else _methods(view),
        "Performance measures": _measures(view, shown, verdicts),
        "Software": _software(view),
    }
    blocks: list[doc.Block] = []
    for heading, paragraphs in sections.items():
        blocks += [doc.Heading(heading, 3), *map(doc.Paragraph, paragraphs)]
    return blocks
