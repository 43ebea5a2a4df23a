"""Reading claims. They are parsed and never run."""

import ast
import math
import operator
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from simstudy.analysis.claim_terms import NO_PROTOCOL, Claim, Expression, Operation, Term, leaves
from simstudy.analysis.measures import MEASURES, unknown_measure, with_parameter
from simstudy.analysis.measures import measure as entry_of
from simstudy.core.errors import InputError


def quote(label: str) -> str:
    """A protocol, metric or level as a claim writes it, whatever characters it has."""
    if label.isidentifier():
        return label
    mark = '"' if "'" in label and '"' not in label else "'"
    return mark + label.replace(mark, 2 * mark) + mark


_LONGEST, _LONGEST_WITH_LABELS, _DEEPEST = 500, 100_000, 60
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
_ARITHMETIC: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
    "abs": abs,
    "sqrt": math.sqrt,
}
# A quotation mark within a word is an apostrophe. A stray ⟦ is set aside too, and comes back.
_QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^']|'')*+'|"(?:[^"]|"")*+")|⟦""")
_PLACEHOLDER = re.compile(r"⟦(\d+)⟧")
_TERM = re.compile(r"([A-Za-z_](?:[\w.]|(?<=_)-(?=\d))*)\(([^()]*)\)")
_ITEM = re.compile(r"(?:[^,\[]|\[[^\]]*\])+")


def _operation(symbol: str, *operands: Expression) -> Expression:
    """Arithmetic on numbers alone is done at once, so that a bad number is refused."""
    if symbol == "/" and operands[1] == 0:
        raise InputError("It divides by 0.")
    if not all(isinstance(operand, float) for operand in operands):
        return Operation(symbol, operands)
    try:
        value = _ARITHMETIC[symbol](*operands)
    except (OverflowError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"Its {symbol} gives no finite number.")
    return value


def _add_once(given: dict[str, Any], key: str, value: Any) -> None:
    if key in given:
        raise InputError(f"{key} is given twice. For several levels, write 'where KEY in [A, B]'.")
    given[key] = value


class _ClaimParser:
    """Quoted labels are swapped for placeholders first, so that no rule can look inside one."""

    def __init__(self, statement: str) -> None:
        self.statement = statement
        self.labels: list[str] = []
        self.text = " ".join(_QUOTED.sub(self._set_aside, statement).split())

    def _set_aside(self, match: re.Match[str]) -> str:
        mark = match[0][0]
        self.labels.append(mark if mark == "⟦" else match[0][1:-1].replace(2 * mark, mark))
        return f"⟦{len(self.labels) - 1}⟧"

    def name(self, text: str) -> str:
        return _PLACEHOLDER.sub(lambda match: self.labels[int(match[1])], text.strip())

    def level(self, text: str) -> Any:
        try:
            return float(text)
        except ValueError:
            return {"true": True, "false": False}.get(text.strip().lower(), self.name(text))

    def term(self, measure: str, arguments: str) -> Term:
        if measure not in MEASURES and not with_parameter(measure):
            raise unknown_measure(measure)
        items = _ITEM.findall(arguments)
        plain = [self.name(item) for item in items if "=" not in item]
        if not plain and not entry_of(measure).uses_estimate:
            plain = [NO_PROTOCOL]
        if len(plain) not in (1, 2):
            raise InputError(f"Write {measure}(LABEL) or {measure}(LABEL, METRIC).")
        at: dict[str, Any] = {"metric": plain[1]} if len(plain) == 2 else {}
        for key, _, level in (item.partition("=") for item in items if "=" in item):
            _add_once(at, self.name(key), self.level(level))
        return Term(measure, plain[0], at.pop("metric", None), at)

    def expression(self, text: str) -> Expression:
        terms: dict[str, Term] = {}

        def set_aside(match: re.Match[str]) -> str:
            if match[1] in ("abs", "sqrt"):
                return match[0]
            terms[name := f"_term{len(terms)}"] = self.term(match[1], match[2])
            return name

        def convert(node: ast.expr, depth: int) -> Expression:
            if depth > _DEEPEST:
                raise InputError(f"Its arithmetic is nested over {_DEEPEST} deep. Simplify it.")
            match node:
                case ast.Constant(value=bool()):
                    raise SyntaxError
                case ast.Constant(value=int() | float() as value) if math.isfinite(value):
                    return float(value)
                case ast.Name(id=name) if name in MEASURES and not MEASURES[name].uses_estimate:
                    return Term(name, NO_PROTOCOL)
                case ast.Name() | ast.Attribute():
                    return terms.get(ast.unparse(node), ast.unparse(node))
                case ast.UnaryOp(op=ast.USub(), operand=operand):
                    return _operation("-", 0.0, convert(operand, depth + 1))
                case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                    operands = convert(left, depth + 1), convert(right, depth + 1)
                    return _operation(_OPERATORS[type(op)], *operands)
                case ast.Call(func=ast.Name(id="abs" | "sqrt" as name), args=[arg], keywords=[]):
                    return _operation(name, convert(arg, depth + 1))
            raise SyntaxError

        source = _TERM.sub(set_aside, text).replace("^", "**").strip()
        try:
            return convert(ast.parse(source, mode="eval").body, 0)
        except InputError:
            raise
        except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
            raise InputError(
                f"{self.name(text)[:60]!r} is not a number, a measure or arithmetic on them."
            ) from None

    def conditions(self, text: str) -> dict[str, list[Any]]:
        where: dict[str, list[Any]] = {}
        for item in _ITEM.findall(re.sub(r"\s+and\s+", ",", text)):
            match = re.fullmatch(r"\s*([^=]+?)\s*(?:==?|\sin\s)\s*(.+?)\s*", item)
            levels = [self.level(v) for v in _ITEM.findall(match[2].strip("[] "))] if match else []
            if not match or not levels or re.search(r" (where|or) .*(=| in )", match[2]):
                raise InputError(f"Write {self.name(item)!r} as KEY = LEVEL, or KEY in [A, B].")
            if len(set(levels)) < len(levels):
                raise InputError(f"{self.name(item)!r} lists a level twice.")
            _add_once(where, self.name(match[1]), levels)
        return where

    def margin(self, text: str | None, whole: Expression) -> Expression:
        """`whole` is what a margin in percent is a share of."""
        if text is None:
            raise InputError("Equality needs a margin: add 'within 0.005' or 'within 5%'.")
        margin = self.expression(text.removesuffix("%"))
        if isinstance(margin, float) and margin <= 0:
            raise InputError("The margin must be above 0.")
        if not text.endswith("%"):
            return margin
        if whole == 0:
            raise InputError("A percentage of 0 is no margin. Give a number, as in 'within 0.005'.")
        return _operation("*", _operation("/", margin, 100.0), _operation("abs", whole))

    def body(self, text: str) -> Claim:
        claim = partial(Claim, self.statement)
        if m := re.fullmatch(r"(.+) is (typically )?(optimistic|pessimistic)", text):
            term = Term("median_error" if m[2] else "bias", self.name(m[1]), towards_worse=True)
            return claim("positive", term, flipped=m[3] == "optimistic")
        if m := re.fullmatch(r"(.+) is unbiased(?: within (.+))?", text):
            protocol = self.name(m[1])
            margin = self.margin(m[2], Term("reference_truth", protocol))
            return claim("similar", Term("bias", protocol), margin)
        if m := re.fullmatch(r"(.+) (falls|rises) with (.+)", text):
            effect, along = self.expression(m[1]), self.name(m[3])
            return claim("rises", effect, along=along, flipped=m[2] == "falls")
        if m := re.fullmatch(r"(.+) has an interior (minimum|maximum) over (.+)", text):
            effect, along = self.expression(m[1]), self.name(m[3])
            return claim("minimum", effect, along=along, flipped=m[2] == "maximum")
        if m := re.fullmatch(r"(.+?)(?:==|~| is similar to )(.+?)(?: within (.+))?", text):
            left, right = self.expression(m[1]), self.expression(m[2])
            return claim("similar", _operation("-", left, right), self.margin(m[3], right))
        if m := re.fullmatch(r"([^<>]+)([<>])=?([^<>]+)", text):
            effect = _operation("-", self.expression(m[1]), self.expression(m[3]))
            return claim("positive", effect, flipped=m[2] == "<")
        raise InputError(
            "Write it like 'bias(A) > 0', 'variance(A) < variance(B)', "
            "'A is unbiased within 0.005' or 'mse(A) falls with n'."
        )

    def claim(self) -> Claim:
        text, _, conditions = self.text.partition(" where ")
        where = self.conditions(conditions)
        if match := re.fullmatch(r"(.+) for ([^()]+)", text):
            text = match[1]
            _add_once(where, "metric", [self.name(match[2])])
        return replace(self.body(text), where=where)


def _check_consistent(claim: Claim) -> None:
    if not any(isinstance(leaf, Term) for leaf in leaves(claim.effect)):
        raise InputError("It names no measure, such as bias(LABEL).")
    for key, levels in claim.where.items():
        if claim.fixes(key) and any(term.levels[key] not in levels for term in claim.terms):
            raise InputError(f"Its terms fix {key} at another level than its condition does.")
    if claim.along is None:
        return
    if claim.fixes(claim.along):
        raise InputError(f"Its terms fix {claim.along}, so nothing can change with it.")
    if claim.along in claim.where and len(claim.where[claim.along]) < claim.fewest_levels:
        raise InputError(f"It takes at least {claim.fewest_levels} levels of {claim.along}.")


def parse(statement: str) -> Claim:
    try:
        fits = isinstance(statement, str) and len(statement) <= _LONGEST_WITH_LABELS
        if not fits or len((parser := _ClaimParser(statement)).text) > _LONGEST:
            raise InputError(f"A claim is a sentence of at most {_LONGEST} characters.")
        _check_consistent(claim := parser.claim())
    except InputError as error:
        raise InputError(f"In the claim {str(statement)[:120]!r}: {error}") from None
    return claim
