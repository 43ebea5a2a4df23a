"""Spans inside text: formulas, code, citations, links, badges and footnote marks.

Prose is a string in which Unicode's noncharacters enclose those spans, so it can be built with
f-strings. `one_line` removes such characters from users' text.
"""

import re
from collections.abc import Callable

from simstudy.core.errors import InputError
from simstudy.plotting.formulas import is_allowed
from simstudy.plotting.wording import one_line

_FORMULA, _CODE, _CITATION, _LINK, _BADGE, _MARK, _TARGET, _END = map(chr, range(0xFDD0, 0xFDD8))
_SPAN = re.compile(f"([{_FORMULA}-{_MARK}])([^{_END}]*){_END}")
WORD = re.compile(f"(?:[{_FORMULA}-{_MARK}][^{_END}]*{_END}|\\S)+\\s*")
"""With the space after it. No span is divided."""
TONES = {
    **dict.fromkeys(("supported", "agrees", "pessimistic", "high"), "blue"),
    **dict.fromkeys(("refuted", "disagrees", "optimistic", "low", "failed"), "orange"),
}
"""The colour of a badge, by its last word."""


def formula(tex: str) -> str:
    if not is_allowed(tex):
        raise _bad_formula(tex)
    return f"{_FORMULA}{tex.strip()}{_END}"


def code(text: object) -> str:
    return f"{_CODE}{one_line(text)}{_END}"


def link(text: str, target: str) -> str:
    """To a file beside the document, or to `#` and the `anchor` of a heading."""
    return f"{_LINK}{one_line(text)}{_TARGET}{one_line(target)}{_END}"


def anchor(heading: str) -> str:
    return re.sub(r"[^\w-]", "", plain(heading).lower().replace(" ", "-"))


def badge(word: str) -> str:
    """A word that stands out, such as a verdict."""
    return f"{_BADGE}{one_line(word)}{_END}"


def mark(signs: str) -> str:
    """Footnote marks, at the end of a table's cell."""
    return f"{_MARK}{one_line(signs)}{_END}" if signs else ""


def _bad_formula(tex: str) -> InputError:
    return InputError(
        f"Cannot set the formula ${tex[:60]}$. Use letters, Greek ones such as \\lambda, ^, _, "
        "\\sqrt{}, \\frac{}{}, \\hat{}, \\mathrm{} and the usual operators, with matching braces."
    )


def _between_dollars(text: str) -> str:
    pieces = re.split(r"(?<!\\)\$", one_line(text))
    if len(pieces) % 2 == 0:
        raise InputError(f"A formula in {text[:60]!r} has no end. Write a dollar sign as \\$.")
    return "".join(
        formula(piece) if i % 2 else piece.replace("\\$", "$") for i, piece in enumerate(pieces)
    )


def with_formulas(text: str) -> str:
    r"""A user's text with formulas between dollar signs, where \$ is a dollar sign."""
    prose = _between_dollars(text)
    for tex in formulas_in(prose):
        from latex2mathml.converter import convert
        from matplotlib.mathtext import MathTextParser

        try:
            convert(tex)
            MathTextParser("path").parse(f"${tex}$")
        except Exception:  # latex2mathml's errors have no base class of their own
            raise _bad_formula(tex) from None
    return prose


def written(text: str) -> str:
    """This package's own text: formulas between dollar signs, and citations as [@one; @two]."""

    def citation(match: re.Match[str]) -> str:
        return _CITATION + ",".join(re.findall(r"\w+", match[1])) + _END

    return re.sub(r"\[(@[^]]*)\]", citation, _between_dollars(text))


def _bodies(prose: str, wanted: str) -> list[str]:
    return [body for kind, body in _SPAN.findall(prose) if kind == wanted]


def cited(prose: str) -> list[str]:
    return [key for body in _bodies(prose, _CITATION) for key in body.split(",")]


def formulas_in(prose: str) -> list[str]:
    return _bodies(prose, _FORMULA)


def has_formula(prose: str) -> bool:
    return _FORMULA in prose


def length(prose: str) -> int:
    """About as many characters as it takes up."""
    return len(_SPAN.sub(lambda span: re.sub(r"\\[A-Za-z]+", "x", span[2]), prose))


def split_marks(cell: str) -> tuple[str, str]:
    """A table's cell without its footnote marks, and those marks."""
    text, _, marks = cell.partition(_MARK)
    return text, one_line(marks).strip()


def converted(
    prose: str,
    text: Callable[[str], str],
    *,
    formula: Callable[[str], str] | None = None,
    code: Callable[[str], str] | None = None,
    citation: Callable[[list[str]], str] | None = None,
    link: Callable[[str, str], str] | None = None,
    badge: Callable[[str], str] | None = None,
    mark: Callable[[str], str] | None = None,
) -> str:
    """Prose in one format: `text` escapes, and takes each span that has no function of its own.

    Spans are checked again here, so text that imitates one can do no harm.
    """

    def span(kind: str, body: str) -> str:
        words, _, target = (one_line(piece) for piece in body.partition(_TARGET))
        if kind == _CITATION:
            from simstudy.plotting.citations import author_year, works

            if set(keys := words.split(",")) <= works().keys():
                return citation(keys) if citation else text(author_year(keys))
        if kind == _LINK and link:
            return link(words, target)
        own = {_FORMULA: formula, _CODE: code, _BADGE: badge, _MARK: mark}.get(kind)
        return own(words) if own and (kind != _FORMULA or is_allowed(words)) else text(words)

    first, *rest = _SPAN.split(prose)
    triples = zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    return text(one_line(first)) + "".join(span(k, b) + text(one_line(t)) for k, b, t in triples)


def plain(prose: str) -> str:
    return converted(prose, str)


def as_mathtext(prose: str) -> str:
    """For Matplotlib, with `parse_math`."""

    def text(piece: str) -> str:  # a last backslash would escape the formula's dollar sign
        return re.sub(r"\\$", r"\\ ", piece.replace("$", r"\$"))

    return "\n".join(converted(line, text, formula="${}$".format) for line in prose.split("\n"))
