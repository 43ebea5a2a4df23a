"""The types of the entries in the table of measures, and constructors for the usual kinds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from simstudy.analysis import formulas
from simstudy.analysis.replicates import Replicates
from simstudy.analysis.statistic import Statistic
from simstudy.core.arrays import Bools, Floats

PerReplicate = Callable[[Replicates], Floats]

# The ways to an MCSE, for `mcse_by`.
OF_A_MEAN = r"$s / \sqrt{N}$, where $s$ is the standard deviation of the terms that are averaged"
BINOMIAL = "binomial"
WOODRUFF = "Woodruff's, read off the neighbouring order statistics [@woodruff1952]"
INFLUENCE = "computed from the influence function"


@dataclass(frozen=True)
class Variable:
    """How tables and figures show a summary."""

    label: str = ""  # by default its name, with spaces
    kind: Literal["signed", "positive", "share", "count", "other"] = "other"
    """`signed` is drawn around 0, and `positive` may get a log axis. A `share` of the replicates
    has a binomial error, and a `count` has none."""
    same_tail_as: str | None = None  # the measure whose Pareto k applies to this one too
    rounded_by: str | None = None  # the MCSE that sets its digits, if it has none of its own
    definition: str = ""  # ends "The NAME is ..." in the methods section; formulas are in dollars
    mcse_by: str = ""  # ends "The MCSE is ..." there
    robust: str | None = None  # the measure that stands in for it where it has no expectation


class Needs(NamedTuple):
    """The replicates that a measure uses, if not those with an estimate."""

    what: str
    met: Callable[[Replicates], Bools]


@dataclass(frozen=True, kw_only=True)
class Measure(Variable):
    """A summary that claims can name. Give it `mean_of` or `formula`."""

    mean_of: PerReplicate | None = None
    formula: Callable[[Replicates], Statistic] | None = None
    tail_of: PerReplicate | None = None  # what a `formula` averages, if that can be heavy-tailed
    degree: int = 1  # the power of the metric's unit: 2 for an MSE, 0 for a share
    own_scale: bool = False  # a moment that has neither the metric's unit nor its bounds
    uses_estimate: bool = True
    of_column: str = ""  # it is of this column alone, in every replicate that has a number there
    needs: Needs | None = None
    root_of: str | None = None  # tables take the root of this stored measure
    stored: bool | Callable[[Replicates], bool] = True
    stored_as: str | None = None  # its variable in the dataset, if that has another name
    stores_pareto_k: bool = False

    def __post_init__(self) -> None:
        """Sets what follows from the other fields."""
        implied = vars(self)
        if self.kind == "share":
            implied.update(degree=0, mcse_by=BINOMIAL)
        elif self.mean_of and self.kind != "count":
            implied.update(mcse_by=OF_A_MEAN)
        if column := self.of_column:
            needs = Needs(column.replace("_", " "), lambda series: series.finite(column))
            implied.update(uses_estimate=False, needs=needs)

    def of(self, series: Replicates) -> Statistic:
        if self.mean_of:
            return Statistic.mean(self.mean_of(series))
        assert self.formula
        return self.formula(series)

    @property
    def is_moment(self) -> bool:
        """Whether one large value can move it far, unlike a quantile, a share or a setting."""
        averages = bool(self.tail_of or self.mean_of or self.same_tail_as)
        return averages and (self.degree > 0 or self.own_scale)

    @property
    def is_quantile(self) -> bool:
        return self.mcse_by == WOODRUFF

    def is_stored(self, series: Replicates) -> bool:
        return self.stored(series) if callable(self.stored) else self.stored


def has_column(column: str) -> Callable[[Replicates], bool]:
    return lambda series: column in series.columns


def column_mean(column: str, definition: str, label: str = "", **more: Any) -> Measure:
    return Measure(
        label, definition=definition, mean_of=lambda s: s[column], of_column=column, **more
    )


def median_of(values: PerReplicate, definition: str, **more: Any) -> Measure:
    return Measure(
        definition=f"the median of {definition}",
        mcse_by=WOODRUFF,
        formula=lambda series: series.quantile(values(series), 0.5),
        **more,
    )


def variance_of(values: PerReplicate, symbol: str) -> Measure:
    return Measure(
        kind="positive",
        definition=f"the sample variance of the ${symbol}_i$",
        mcse_by="computed from the fourth moment, without assuming normality",
        robust="error_iqr",
        formula=lambda series: Statistic.variance(values(series)),
        tail_of=lambda series: formulas.squared_deviations(values(series)),
        degree=2,
        stores_pareto_k=True,
    )


def interval_share(label: str, place: str, event: Callable[..., Bools]) -> Measure:
    return Measure(
        label,
        "share",
        definition=f"the share of replicates with an interval that {place}",
        mean_of=lambda series: series.share(event),
        stored=has_column("lower"),
    )


def of_standard_errors(label: str, kind: Any, definition: str, **more: Any) -> Measure:
    needs = Needs("standard error", lambda series: series.ok & series.finite("se"))
    return Measure(
        label,
        kind,
        definition=definition,
        mcse_by=INFLUENCE,
        tail_of=lambda series: series["se"] ** 2,
        needs=needs,
        stored=has_column("se"),
        **more,
    )
