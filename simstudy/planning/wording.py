"""A stored plan in sentences: the answer, and a paragraph for a grant or a protocol."""

import json
import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from simstudy.core.arrays import Dataset
from simstudy.planning.requirements import Requirement
from simstudy.plotting.prose import code, written
from simstudy.plotting.wording import counted, digits, joined, limits_text, metric_name, one_line
from simstudy.study.methods.parts import PartWriter
from simstudy.study.methods.sweeps import Sweeps


def share_text(share: float) -> str:
    return f"{100 * share:.4g}%"


def share_error(share: Any, samples: Any) -> Any:
    """Its standard error, with two successes and two failures added so that it is never 0."""
    adjusted = (share * samples + 2) / (samples + 4)
    return (adjusted * (1 - adjusted) / (samples + 4)) ** 0.5


def size_text(answer: dict[str, Any]) -> str:
    """An answer of the search, without its interval."""
    if answer["n"]:
        return f"{answer['n']:,}"
    return "out of reach" if answer["hopeless"] else f"over {answer['low']:,}"


class StoredPlan:
    """`facts` are the findings of the simulations, and `about` says what was simulated."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.facts, self.about = (json.loads(dataset.attrs[key]) for key in ("plan", "about"))
        self.requirements = [Requirement(*one) for one in self.facts["requirements"]]
        self.n: int | None = self.facts["n"]
        self.measure = metric_name(self.facts["measure"])

    def at(self, n: int, metric: str | None = None) -> dict[str, float]:
        own = self.dataset.sel(n=n, metric=metric or self.facts["measure"])
        return {str(name): float(value) for name, value in own.data_vars.items()}

    @cached_property
    def simulated(self) -> list[int]:
        return self.dataset["samples"].dropna("n", how="all")["n"].values.tolist()

    @cached_property
    def binding(self) -> Requirement:
        """The requirement that the fewest models meet, at the answer or else the largest size."""
        n = self.n if self.n in self.simulated else self.simulated[-1]
        return min(self.requirements, key=lambda one: self.at(n, one.metric)["share"])

    def events(self, n: int | None) -> int | None:
        share = self.facts["events"]
        return round(n * share) if n and math.isfinite(share) else None

    def rows(self, n: int) -> str:
        events = self.events(n)
        return f"{n:,} rows" + ("" if events is None else f" ({events:,} events)")

    @property
    def goal(self) -> str:
        return joined(map(str, self.requirements))

    @property
    def interval(self) -> str:
        return limits_text(self.facts["low"], self.facts["high"], "{:,.0f}".format)

    def answer(self) -> Iterator[str]:
        """The first sentence is the answer."""
        facts, assurance = self.facts, share_text(self.facts["assurance"])
        if self.n is None:
            yield from self._no_answer()
        elif self.n == facts["smallest"]:
            yield f"{self.rows(self.n)} are enough, and fewer were not tried."
            yield f"At least {assurance} of such samples give a model with {self.goal}."
        else:
            yield f"You need {self.rows(self.n)}; the 95% Monte Carlo interval is {self.interval}."
            binds = f" The {metric_name(self.binding.metric)} binds."
            yield (
                f"Then {assurance} of samples give a model with {self.goal}."
                + binds * (len(self.requirements) > 1)
            )
        yield f"The learner is {one_line(self.about['learner'])}."
        if facts["pilot_rows"] and facts["signals"]:
            sizes = joined(map(size_text, facts["signals"]))
            yield f"With the pilot's weakest and strongest likely signal, n is {sizes}."
        if facts["usual"]:
            yield (
                f"These are the usual requirements, where {self.best}. Give your own as "
                f"{code('require.' + facts['measure'] + '=BOUND')}."
            )
        yield self._formula()

    @property
    def best(self) -> str:
        value, rows = digits(self.facts["best"]), self.facts["best_at"]
        if rows:
            return f"the learner reaches {self.measure} {value} with {rows:,} rows"
        return f"the best possible {self.measure} is {value}"

    def _no_answer(self) -> Iterator[str]:
        never = [one for one in self.requirements if one.metric in self.facts["hopeless"]]
        unmet, largest = never or [self.binding], self.simulated[-1]
        goal = joined(map(str, unmet))
        medians = joined(
            f"{metric_name(one.metric)} is {digits(self.at(largest, one.metric)['median'])}"
            for one in unmet
        )
        if never:
            basis = ", to judge by the pilot" * bool(self.facts["pilot_rows"])
            yield f"No number of rows gives this learner {goal}{basis}."
            yield (
                f"With {largest:,} rows the median {medians}, and the trend will not close the "
                "gap. Ask for less, or change the learner."
            )
        else:
            yield f"No number of rows up to {self.facts['low']:,} gives {goal} often enough."
            yield (
                f"With {largest:,} rows the median {medians}. Ask for less, change the learner, or "
                f"try larger samples with {code('max_n')}."
            )

    def _formula(self) -> str:
        if (n := self.facts["formula_n"]) is None:
            return ""
        text = f"Riley's formula for a regression model gives {self.rows(n)}"
        if n not in self.simulated:
            return f"{text}."
        return f"{text}, with which {self.at(n)['assurance']:.0%} of samples would do."

    def cautions(self) -> Iterator[str]:
        facts = self.facts
        yield self.about["warning"]
        if self.n is None:
            return
        widest = 1 + max(2 * facts["precision"], 0.1)
        if max(facts["high"] / self.n, self.n / facts["low"]) > widest:
            yield f"The search ran out of budget. {code('effort=4')} about halves the interval."
        for n in (n for n in self.simulated if n > 1.3 * self.n):
            own = self.at(n)
            error = math.sqrt(facts["assurance"] * (1 - facts["assurance"]) / own["samples"])
            if own["assurance"] < facts["assurance"] - 3 * error:
                yield (
                    f"More rows are not better here: with {n:,}, only {own['assurance']:.0%} of "
                    "samples would do. See the curve, and consider a further requirement."
                )
                return

    def forecast(self) -> str:
        """Whether more rows than a pilot's would help."""
        rows = self.facts["pilot_rows"]
        if not rows or not (larger := [k * rows for k in (4, 2) if k * rows in self.simulated]):
            return ""
        then = self.at(larger[0])
        if not (band := limits_text(then["lower"], then["upper"], digits)):
            return ""
        why = " (long tails leave a limit open)" * math.isinf(then["upper"] - then["lower"])
        record = "This band has not been checked on real tables of this kind."
        if self.facts["band_checked"]:
            record = (
                "On real tables such a band held about four times in five, but its middle was no "
                "surer than a power law through the measured points."
            )
        return f"With {larger[0]:,} rows, expect a mean {self.measure} of {band}{why}. {record}"

    def _assumed(self) -> str:
        if self.about.get("description"):
            return self.about["description"]
        if rows := self.facts["pilot_rows"]:
            said = (one[0].lower() + one[1:].rstrip(".") for one in self.about["assumptions"])
            return (
                f"Samples came from a distribution that was fitted to a pilot table of {rows:,} "
                f"rows, and tied to the learner's cross-validated performance there. It assumes "
                f"that {'; and that '.join(said)}."
            )
        source = json.loads(self.dataset.attrs["config"])["distribution"]
        return f"Samples came from {PartWriter(Sweeps({})).describe('distribution', '', source)}"

    def paragraph(self) -> str:
        facts, assurance = self.facts, share_text(self.facts["assurance"])
        version = json.loads(self.dataset.attrs["provenance"])["versions"]["simstudy"]
        sentences = [
            written("We chose the sample size by simulation [@morris2019; @pavlou2024]"),
            f", with simstudy {version}. {self._assumed()} To each of {facts['samples']:,} samples "
            f"of various sizes we fitted {one_line(self.about['learner'])}, and found the model's "
            f"true performance in the population. We required {self.goal}, in at least "
            f"{assurance} of samples. ",
        ]
        if self.n is None:
            sentences.append(f"No size up to {self.simulated[-1]:,} rows achieved that.")
        else:
            sentences.append(
                f"The least size that achieved this was {self.rows(self.n)}, with a 95% Monte "
                f"Carlo interval of {self.interval}."
            )
        if signals := facts["signals"]:
            factors = joined(f"{one['factor']:g}" for one in signals)
            sentences.append(
                f" With effects {factors} times as large"
                + f", and the bound on the {self.measure} moved to match" * facts["usual"]
                + f", the size would be {joined(map(size_text, signals))}."
            )
        if facts["formula_n"]:
            work = "riley2019continuous" if facts["measure"] == "r2" else "riley2019binary"
            sentences.append(
                written(f" The usual formula for a regression model [@{work}] gives ")
                + f"{facts['formula_n']:,} rows for {counted(facts['parameters'], 'parameter')}."
            )
        return "".join(sentences)
