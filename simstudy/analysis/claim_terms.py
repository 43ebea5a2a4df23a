"""A claim as a tree of terms, and its checks against a study."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from simstudy.analysis.measures import extra_column, measure, unknown_measure
from simstudy.core.errors import InputError, unknown

Selection = Mapping[str, Any]
NO_PROTOCOL = "none"
"""The label that a term of the truth may leave out: `mean_truth(auc)`, or `mean_truth`."""


@dataclass(frozen=True)
class Term:
    """`bias(kfold)`, or with its own metric and levels `bias(kfold, auc, n=20)`."""

    measure: str
    protocol: str
    metric: str | None = None
    at: Selection = field(default_factory=dict)
    towards_worse: bool = False  # signed so that positive is pessimistic

    @property
    def levels(self) -> dict[str, Any]:
        """All that it fixes, besides its protocol."""
        return dict(self.at) if self.metric is None else {**self.at, "metric": self.metric}


@dataclass(frozen=True)
class Operation:
    operator: str  # + - * / ^ abs sqrt
    operands: tuple["Expression", ...]


Expression = Term | Operation | float | str
"""A string is the name of a factor, and stands for its level."""


@dataclass(frozen=True)
class Claim:
    """`effect` is positive, or within `margin` of zero, or has a shape along the factor `along`."""

    statement: str
    form: Literal["positive", "similar", "rises", "minimum"]
    effect: Expression
    margin: Expression = 0.0
    along: str | None = None
    where: Mapping[str, list[Any]] = field(default_factory=dict)
    flipped: bool = False  # the user speaks of minus `effect`

    def error(self, problem: object) -> InputError:
        return InputError(f"In the claim {self.statement!r}: {problem}")

    def leaves(self) -> Iterator[Term | str]:
        yield from leaves(self.effect)
        yield from leaves(self.margin)

    @property
    def terms(self) -> list[Term]:
        return [leaf for leaf in self.leaves() if isinstance(leaf, Term)]

    @property
    def fewest_levels(self) -> int:
        """Of the factor `along`."""
        return 3 if self.form == "minimum" else 2

    @property
    def by_medians(self) -> "Claim":
        """With a median in place of each mean."""
        return self._mapped(lambda t: replace(t, measure=measure(t.measure).robust or t.measure))

    def of_models(self, protocols: Collection[str], metrics: Collection[str]) -> "Claim":
        """With `mean_truth(auc)` read as of the protocol `none`, or else of the only protocol."""
        meant = next(iter(protocols)) if len(protocols) == 1 else NO_PROTOCOL

        def read(term: Term) -> Term:
            if term.protocol in protocols or meant not in protocols:
                return term
            if term.protocol in metrics and term.metric is None:
                return replace(term, protocol=meant, metric=term.protocol)
            return replace(term, protocol=meant) if term.protocol == NO_PROTOCOL else term

        return self._mapped(read)

    def _mapped(self, change: Callable[[Term], Term]) -> "Claim":
        def mapped(expression: Expression) -> Expression:
            if isinstance(expression, Operation):
                return replace(expression, operands=tuple(map(mapped, expression.operands)))
            return change(expression) if isinstance(expression, Term) else expression

        return replace(self, effect=mapped(self.effect), margin=mapped(self.margin))

    def fixes(self, dim: str) -> bool:
        """Whether every term has its own level of this factor, which the claim then ignores."""
        return all(dim in term.levels for term in self.terms) and dim not in self.leaves()

    def check(
        self, protocols: list[str], metrics: list[str], factors: list[str], noun: str = "protocol"
    ) -> None:
        """Refuse names that the study does not have. `noun` is what it calls a protocol."""
        terms = self.terms
        if noun != "protocol" and any(term.towards_worse for term in terms):
            raise self.error(
                "neither direction is the better one here. Write it as bias(LABEL) > 0, or < 0."
            )
        used = [leaf for leaf in self.leaves() if isinstance(leaf, str)]
        used += [*self.where, *(key for term in terms for key in term.at)]
        of_terms = [term.metric for term in terms if term.metric]
        for what, names, known in (
            (noun, [term.protocol for term in terms], protocols),
            ("metric", of_terms + self.where.get("metric", []), metrics),
            ("factor", [n for n in (*used, self.along) if n not in ("metric", None)], factors),
        ):
            for name in names:
                if name not in known:
                    raise self.error(unknown(what, name, known))

    def check_extras(self, protocols: Collection[str], known: Sequence[str] | None = None) -> None:
        """Only `protocols` return numbers of their own, whose measures are `known` after a run."""
        for term in self.terms:
            may_have = term.protocol in protocols and (known is None or term.measure in known)
            if extra_column(term.measure) and not may_have:
                raise self.error(unknown_measure(term.measure, known or ()))

    def check_measures(self, tuned: set[str], *, compares: bool) -> None:
        """Refuse measures of a choice or a comparison that the study does not make."""
        for name in (term.measure for term in self.terms):
            if name in ("rejection_rate", "mean_truth_versus") and not compares:
                raise self.error(f"{name} needs a second learner. Add versus.")
            if name == "correct_choice" and not (tuned or compares):
                raise self.error("correct_choice needs a choice. Add tune or versus.")
            if name.endswith("regret") and (compares or not tuned):
                raise self.error("regret needs a grid, and one learner. Add tune, without versus.")
            if (key := name.removeprefix("chosen_")) != name and key not in tuned:
                raise self.error(unknown("tuned setting", key, sorted(tuned)))


def leaves(expression: Expression) -> Iterator[Term | str]:
    if isinstance(expression, Operation):
        for operand in expression.operands:
            yield from leaves(operand)
    elif not isinstance(expression, float):
        yield expression
