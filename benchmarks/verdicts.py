"""How often is a verdict false, and how often is a real effect found?

    python benchmarks/verdicts.py [--seeds 1000] [--seed 2] [--errors normal ...] [CLAIM ...]

Each form of claim is set exactly on its boundary, where "supported" and "refuted" are both false.
For the power it is moved to either side, by what would be five standard errors if the errors were
normal. Prints a Markdown table, and fails if a share of false verdicts is over 2.5%.
"""

import argparse
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from simstudy.analysis.claim_tests import Evidence, cell_groups, cell_test
from simstudy.analysis.language import parse
from simstudy.analysis.results import Position, Results
from simstudy.analysis.series import Series
from simstudy.core.arrays import Floats

ALPHA, TARGET = 0.01, 0.025
SIZES = (30, 200, 2000)
ERRORS: dict[str, Any] = {
    "normal": stats.norm(),
    "skewed": stats.expon(),
    "t(3)": stats.t(3),
    "rare event": stats.bernoulli(0.02),
}
HARDER: dict[str, Any] = {"lognormal": stats.lognorm(1)}
"""Beyond the target, to show where it ends."""


@dataclass(frozen=True)
class Draws:
    """Errors of mean 0 and variance 1, along (seed, replicate)."""

    law: Any
    shape: tuple[int, int]
    rng: np.random.Generator
    side: int  # 1 makes the claim true, -1 its opposite, and 0 is the boundary

    def standard(self, values: Any) -> Any:
        return (values - self.law.mean()) / self.law.std()

    def errors(self) -> Floats:
        return np.asarray(self.standard(self.law.rvs(self.shape, random_state=self.rng)))

    def normal(self) -> Floats:
        return self.rng.standard_normal(self.shape)

    def step(self, variance: float = 1) -> float:
        """Five standard errors of a mean of values with this variance."""
        return self.side * 5 * math.sqrt(variance / self.shape[1])

    def shrunk(self, variance: float) -> Floats:
        """Errors whose log MSE is lower by one step."""
        return self.errors() * math.exp(-self.step(variance) / 2)


Case = tuple[str, dict[str, list[Floats]]]
"""A claim, and each protocol's errors at each level of n."""


def coverage(draws: Draws) -> Case:
    """The interval reaches 1 below the estimate, and far above it."""
    edge = draws.law.ppf(0.95)
    angle = math.asin(math.sqrt(draws.law.cdf(edge))) - draws.step(1 / 4)
    claim = f"coverage(a) > {math.sin(min(angle, math.pi / 2)) ** 2}"
    return claim, {"a": [draws.errors() - draws.standard(edge) + 1 - 1e-9]}


def interquartile(draws: Draws) -> Case:
    width = draws.standard(draws.law.ppf(0.75)) - draws.standard(draws.law.ppf(0.25))
    return f"error_iqr(a) < {width}", {"a": [draws.shrunk(4 * 1.36)]}


CLAIMS: dict[str, Callable[[Draws], Case]] = {
    "pessimistic": lambda d: ("a is pessimistic", {"a": [d.errors() + d.step()]}),
    "typically pessimistic": lambda d: (
        "a is typically pessimistic",
        {"a": [d.errors() - d.standard(d.law.median()) + d.step(math.pi / 2)]},
    ),
    "unbiased within": lambda d: ("a is unbiased within 2", {"a": [d.errors() + 2 - d.step()]}),
    "mse < number": lambda d: ("mse(a) < 1", {"a": [d.shrunk(2)]}),
    "error_iqr < number": interquartile,
    "coverage > number": coverage,
    "mse < mse": lambda d: ("mse(a) < mse(b)", {"a": [d.shrunk(4)], "b": [d.normal()]}),
    "rmse == rmse within": lambda d: (
        "rmse(a) == rmse(b) within 100%",
        {"a": [2 * d.shrunk(4)], "b": [d.normal()]},
    ),
    "variance falls": lambda d: ("variance(a) falls with n", {"a": [d.normal(), d.shrunk(4)]}),
    "bias has a minimum": lambda d: (
        "bias(a) has an interior minimum over n",
        {"a": [d.normal(), d.errors() - d.step(2), d.errors() + 10]},
    ),
}


class Synthetic(Results):
    """A result with a cell for each seed, and a truth of 0."""

    def __init__(self, errors: dict[str, list[Floats]]) -> None:
        self.errors = np.array(list(errors.values()))
        _, levels, seeds, size = self.errors.shape
        self.factors = ["n", "seed"]
        self.levels = {"protocol": list(errors), "n": list(range(levels)), "metric": ["loss"]}
        self.levels["seed"] = list(range(seeds))
        self.dims = list(self.levels)
        self.settings = {"alpha": ALPHA, "sequential": False}
        self.shared = {
            "status": np.zeros(size),
            "truth": np.zeros(size),
            "upper": np.full(size, 1e9),
        }

    def planned(self, position: Position) -> bool:
        return True

    def series(self, position: Position) -> Series:
        estimate = self.errors[position["protocol"], position["n"], position["seed"]]
        return Series(self.shared | {"estimate": estimate, "lower": estimate - 1})


def shares(claim: str, draws: Draws) -> tuple[float, float]:
    """Of the seeds, each a study by itself: those that support the claim, and that refute it."""
    statement, errors = CLAIMS[claim](draws)
    with np.errstate(all="ignore"):
        results, parsed = Synthetic(errors), parse(statement)
        groups = cell_groups(results, parsed)
        tests = (cell_test(Evidence(results, parsed, cells), parsed, cells) for cells in groups)
        verdicts = [(test.p_holds <= ALPHA, test.p_opposite <= ALPHA) for test in tests]
    supported, refuted = np.mean(verdicts, axis=0)
    return float(supported), float(refuted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("claims", nargs="*", default=list(CLAIMS))
    parser.add_argument("--errors", nargs="+", default=list(ERRORS), choices=[*ERRORS, *HARDER])
    parser.add_argument("--seeds", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2)
    arguments = parser.parse_args()
    laws, few, worst = ERRORS | HARDER, max(arguments.seeds // 10, 1), 0.0
    print("| Claim | Replicates |", " | ".join(arguments.errors), "|")
    print("|---|--:|" + "--:|" * len(arguments.errors))
    for claim in arguments.claims:
        for size in SIZES:
            cells = []
            for name in arguments.errors:
                place = [list(CLAIMS).index(claim), list(laws).index(name), size]
                law, rng = laws[name], np.random.default_rng([arguments.seed, *place])
                false = shares(claim, Draws(law, (arguments.seeds, size), rng, 0))
                supported, _ = shares(claim, Draws(law, (few, size), rng, 1))
                _, refuted = shares(claim, Draws(law, (few, size), rng, -1))
                worst = max(worst, *false)
                cells.append(
                    f"{100 * false[0]:.1f}, {100 * false[1]:.1f} "
                    f"({100 * supported:.0f}, {100 * refuted:.0f})"
                )
            title = claim if size == SIZES[0] else ""
            print(f"| {title} | {size:,} |", " | ".join(cells), "|", flush=True)
    print(f"\nThe largest share of false verdicts is {worst:.1%}; the target is {TARGET:.1%}.")
    sys.exit(worst > TARGET)


if __name__ == "__main__":
    main()
