"""Simulation studies of any estimand, from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from math import isfinite
from typing import Any

from simstudy.config import factors as grid
from simstudy.config.objects import instantiate
from simstudy.config.schema import Config, NumericKeys
from simstudy.config.specification import Specification, parsed, text
from simstudy.core.errors import InputError
from simstudy.core.settings import setting
from simstudy.simulation.functions import Function, as_function
from simstudy.simulation.plan import SimulationPlan
from simstudy.simulation.schema import FUNCTIONS, SimulationSchema, labelled
from simstudy.store.dataset import is_number

FunctionLike = Function | str | Mapping[str, Any]


def _built(key: str, value: Any) -> Any:
    """The value of a key, with functions and objects in place of their paths."""
    if key not in FUNCTIONS or value is None:
        return instantiate(value)
    if key == "truth" and is_number(value) and isfinite(value):
        return float(value)
    if key == "truth" and not (callable(value) or isinstance(value, str | Mapping)):
        raise InputError(f"truth must be a finite number or a function, not {value!r:.60}.")
    return as_function(key, value)


def _built_by_case(key: str, value: Any) -> Any:
    if not grid.has_cases(value):
        return _built(key, value)
    cases = value[grid.CASES]
    built = [c | {"value": _built(key, c["value"])} if "value" in c else c for c in cases]
    return {grid.CASES: built}


@dataclass(frozen=True)
class SimulationDesign(Specification):
    """The fields hold parsed values. `Simulation` documents what may be given for each."""

    schema = SimulationSchema()

    generate: Function | None = parsed()
    methods: Mapping[str, Function] = parsed()
    truth: Function | float | None = parsed()
    n: int = NumericKeys.n
    replicates: int = NumericKeys.replicates
    _: KW_ONLY
    parameters: Mapping[str, Any] = parsed()
    seed: int = NumericKeys.seed
    confidence: float | None = None
    estimand: str = setting("", text)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.parameters, Mapping | None):
            raise InputError("parameters must map arguments to values, as in {'rho': 0.5}.")
        parameters = self.schema.singular(self.parameters or {})
        for name in sorted(parameters.keys() & {*self.schema.keys}):
            raise InputError(f"{name} is a key of the study. For yours, write generate.{name}.")
        methods = {k: as_function(f"method.{k}", v) for k, v in labelled(self.methods).items()}
        if not methods:
            raise InputError("There is no method. Give a mapping from labels to functions.")
        vars(self).update(
            generate=_built("generate", self.generate),
            methods=methods,
            truth=_built("truth", self.truth),
            parameters={name: instantiate(value) for name, value in parameters.items()},
            factors=grid.with_settings(grid.as_factors(self.factors, self.schema), _built_by_case),
        )
        self._check_grid()

    @classmethod
    def _arguments(cls, config: Mapping[str, Any]) -> Config:
        ours = {key: value for key, value in config.items() if key in cls.schema.keys}
        theirs = {key: value for key, value in config.items() if key not in ours}
        if isinstance(theirs.get("parameters"), Mapping):
            theirs = {**theirs.pop("parameters"), **theirs}
        return super()._arguments(ours) | {"parameters": theirs}

    def config(self) -> Config:
        config = super().config()
        return {k: v for k, v in config.items() if k != "parameters"} | dict(self.parameters)


class Simulation(SimulationDesign):
    """A simulation study of anything: generated data, each set put through every method.

    A function may also be given by its dotted path, or as a mapping of ``_target_`` and keyword
    arguments. Each gets those of `n`, `parameters` and `factors` that it names, and a generator
    of its own if it names ``rng``. A key such as ``generate.rho`` or ``method.LABEL.share`` is
    for that function alone.

    Parameters
    ----------
    generate : callable
        ``generate(n, rng, ...)`` returns one data set, of any type.
    methods : mapping of str to callable, or list of callables
        ``method(data, ...)`` gets a copy of the data. It returns a number, or a mapping with
        ``estimate`` and perhaps ``se``, ``lower``, ``upper``, ``p_value`` and further numbers.
        Given ``se`` and no limits, its interval is Wald's.
    truth : float or callable
        The estimand's value, or a function of the data, of the settings, or of both.
    n : int, default 30
        The size of a data set.
    replicates : int, default 2000
        Data sets in each cell.
    parameters : mapping, optional
        Arguments of the functions that are the same in every cell. In a YAML file and on the
        command line, each is a key of its own.
    factors : mapping, optional
        Levels by key or argument, as in ``{"n": [20, 50], "rho": [0, 0.5]}``. Each combination
        of levels is a cell.
    exclude : mapping or list of mappings, optional
        The cells to leave out, by their levels.
    claims : str or list of str, optional
        Statements to test, such as "mse(mean) < mse(median)".
    seed : int, default 0
        The root of all random streams.
    confidence : float, optional
        The nominal coverage of intervals, by default 0.95. Tests have one minus this level.
    precision : float, optional
        Stop at this Monte Carlo standard error of the bias; `replicates` is then the most.
    alpha : float, default 0.01
        The error rate of a verdict.
    multiplicity : {"none", "holm"}
        With "holm", `alpha` is the error rate of all claims together.
    estimand : str
        What is estimated, for the report: a noun phrase, such as "the odds ratio".
    title, question, topic, names, math, figures, published
        As for `Study`. In `names`, the key ``estimand`` gives a short name for axes.

    Examples
    --------
    >>> def generate(n, rng, df):
    ...     return rng.standard_t(df, n)
    >>> methods = {"mean": np.mean, "median": np.median}
    >>> results = Simulation(generate, methods, 0, factors={"df": [3, 30]}).run()
    >>> results["mse"].sel({"method": "median"})  # to xarray, sel(method=...) is an option
    """

    def __init__(
        self,
        generate: FunctionLike | None = None,
        methods: Mapping[str, FunctionLike] | Sequence[FunctionLike] | Function | None = None,
        truth: FunctionLike | float | None = None,
        n: int = NumericKeys.n,
        replicates: int = NumericKeys.replicates,
        *,
        parameters: Mapping[str, Any] | None = None,
        factors: Mapping[str, Any] | None = None,
        exclude: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        claims: str | Sequence[str] | None = None,
        seed: int = NumericKeys.seed,
        confidence: float | None = None,
        precision: float | None = None,
        alpha: float = Specification.alpha,
        multiplicity: str = Specification.multiplicity,
        estimand: str = "",
        title: str = "",
        question: str = "",
        topic: str = "",
        names: Mapping[str, Any] | None = None,
        math: bool = False,
        figures: Sequence[Mapping[str, Any]] = (),
        published: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        given = locals()
        super().__init__(**{spec.name: given[spec.name] for spec in fields(self)})

    def plan(self) -> SimulationPlan:
        return SimulationPlan(self)

    def sample(self, replicate: int = 0, cell: Mapping[str, Any] | None = None) -> Any:
        """Return the data of one replicate.

        Parameters
        ----------
        replicate : int, default 0
            Its number.
        cell : mapping, optional
            A level of each factor that has several, as in ``{"n": 50}``.
        """
        return self.only(cell or {}, replicate).plan().jobs[0].cell.sample(replicate)

    def replay(
        self, replicate: int, cell: Mapping[str, Any] | None = None, method: str | None = None
    ) -> dict[str, dict[str, float]]:
        """Run one replicate here and now, letting any exception through to a debugger.

        Parameters
        ----------
        replicate, cell
            As for `sample`.
        method : str, optional
            The label of the one to run. By default, all.

        Returns
        -------
        dict
            By method, the estimate, the truth and the other stored numbers.
        """
        return {label: own for (label, _), own in self._replay(replicate, cell, method).items()}
