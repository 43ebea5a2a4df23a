"""What an entry in the table of measures says of itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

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
    needs: Needs | None = None
    root_of: str | None = None  # tables take the root of this stored measure
    stored: bool | Callable[[Replicates], bool] = True
    stored_as: str | None = None  # its variable in the dataset, if that has another name
    stores_pareto_k: bool = False

    def __post_init__(self) -> None:
        if self.mean_of and self.kind != "count":
            object.__setattr__(self, "mcse_by", BINOMIAL if self.kind == "share" else OF_A_MEAN)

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
