"""A study in a few words: its title, its size, and what its numbers mean."""

import re
from typing import Any

import numpy as np

from simstudy.config.factors import as_list
from simstudy.plotting.wording import capitalised, counted, joined, one_line
from simstudy.study.methods.parts import name_of
from simstudy.study.report.view import View

TARGETS = {
    "returned": "the true performance of the model that each protocol returns",
    "average": "the true performance of the returned model, averaged over samples",
    "tested": "the true performance of the models that each protocol tested",
}
FORMER_TUNE_METRIC = "the mean squared error or, for classes, the error rate"
"""What chose in a stored study whose `tune_metric` is null."""


def range_text(values: Any, form: str = ",.0f") -> str:
    """From the least to the greatest of the finite values."""
    finite = np.extract(np.isfinite(values), values)
    low, high = (f"{end:{form}}" for end in (finite.min(), finite.max()))
    return low if low == high else f"{low} to {high}"


def _part_name(view: View, key: str, if_swept: str) -> str:
    if view.sweeps.of(key):
        return if_swept
    if key == "versus":
        return name_of("learner", view.config[key]["use"])
    return name_of(key, view.config.get(key))


def difference_text(view: View) -> str:
    """What is subtracted from what; empty unless the study compares two learners."""
    if not view.compares:
        return ""
    first = _part_name(view, "learner", "each learner")
    second = _part_name(view, "versus", "each rival")
    higher = set(view.dataset["higher_is_better"].values.ravel().tolist())
    side = "Above 0" if True in higher else "Below 0"
    if len(higher) > 1:
        side = "Below 0 for a loss, and above 0 for a score,"
    if not view.estimates:
        return f"Every truth is that of {first} minus that of {second}. {side} the first is better."
    margins = any(re.search("unbiased within [^ ]+%", claim) for claim in view.settings["claims"])
    return (
        f"Every estimate and truth is a difference: learner ({first}) minus versus "
        f"({second}). {side} the learner is the better. Optimistic means that an "
        "estimate favours the learner too much, and pessimistic that it favours its rival."
    ) + " A margin in % is a share of the rival's mean truth, not of the difference." * margins


def nulls_text(view: View) -> str:
    """What a rejection means; empty if there is no test."""
    if not view.has("rejection_rate"):
        return ""
    if view.any_estimand:
        levels = range_text(view.values("nominal_level"), "g")
        return f"A test rejects if its p-value is at most {levels}."
    return (
        "The rejection rate is the share of p-values below the level. It is about the null that "
        "the two learners are equally good on average: a rate of false rejections where the mean "
        "truth is 0, and the power elsewhere. Coverage and correct choice are about the truth of "
        "each sample: unless against says otherwise, the difference between its two fitted models."
    )


def tuning_text(view: View) -> str:
    """Names the metric that chose among the candidates; empty if nothing is tuned."""
    given = view.configured("tune_metric")
    if given == [None] and not view.settings_tuned:
        return ""

    def name(metric: Any) -> str:
        if metric is None:
            return FORMER_TUNE_METRIC
        own = view.config.get("metric", {}).get(metric) if isinstance(metric, str) else None
        label = f" ({one_line(metric)})" if isinstance(metric, str) else ""
        return name_of("metric", own or metric) + label

    names = (", or failing that by ".join(map(name, as_list(one))) for one in given)
    swept = ", as the factors say" * (len(given) > 1)
    return f"Candidates are chosen by {joined(names, 'or')}{swept}."


def headline(view: View) -> str:
    if view.any_estimand:
        estimand = view.config.get("estimand")
        usual = f"Estimating {estimand}" if estimand else "A simulation study"
        return one_line(view.config.get("title") or usual)
    learner = _part_name(view, "learner", "several learners")
    if view.compares:
        learner += f" versus {_part_name(view, 'versus', 'each rival')}"
    usual = f"{learner} on data from {_part_name(view, 'distribution', 'several distributions')}"
    return one_line(view.config.get("title") or capitalised(usual))


def replicates_text(view: View) -> str:
    ran = view.values("n_replicates")
    return range_text(ran[ran > 0]) if ran.any() else "0"


def size_text(view: View) -> str:
    count = replicates_text(view)
    parts = [f"{count} replicate{'s' * (count != '1')}"]
    if view.factors:
        cells = int((view.dataset["cell_status"] != "skipped").sum())
        parts[0] += f" in each of {counted(cells, 'cell')}" if cells > 1 else ""
    if not view.sweeps.of("n"):
        parts.append(f"n = {view.config.get('n')}")
    if not view.any_estimand:
        parts.append(f"metric: {', '.join(view.shown_levels('metric'))}")
    elif estimand := view.config.get("estimand"):
        parts.append(f"estimand: {one_line(estimand).rstrip('.')}")
    if (against := view.settings["against"]) != "returned":
        parts.append(f"truth: {'its average' if view.any_estimand else TARGETS[against]}")
    return f"{'; '.join(parts)}. {tuning_text(view)}".strip()


def versions(view: View) -> list[str]:
    """One line for each environment that contributed replicates."""
    latest = view.attribute("provenance")
    return [
        f"{run['date'][:10]}, {run['platform']}, Python {run['python']}, code {run['code']}: "
        + ", ".join(f"{name} {version}" for name, version in run["versions"].items())
        for run in (latest, *latest.get("earlier", []))
    ]
