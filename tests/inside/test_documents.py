"""One document in four formats, in each of which users' text stays text."""

import math
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import as_markdown, as_text, citations, formulas, html, latex, prose, wording
from internals import document as doc
from markdown_it import MarkdownIt
from matplotlib.mathtext import MathTextParser

from simstudy import InputError

TEXTS = [r"\input{x} $y$ 50% & <b>_#^~ [/b] *a*|b", "# one", "- two", "3. three", "[a](b) `c`"]


def blocks(text):
    return [
        doc.Heading(text, 1),
        *(doc.Paragraph(text, kind) for kind in ("plain", "lead", "warning", "note")),
        doc.Bullets([text]),
        doc.Definitions([(text, text)]),
        doc.Table([text, "x"], [text, [text, "-1.5" + prose.mark("*")]], {1}, text),
        doc.Preformatted(text),
    ]


@pytest.mark.parametrize("text", TEXTS)
def test_text_stays_text(text, tmp_path):
    document = blocks(text)
    assert as_text(document, 200).count(text) == 13
    page = re.search("<main>.*</main>", html.as_html(document, tmp_path), re.S)[0]
    from_markdown = MarkdownIt("commonmark").enable("table").render(as_markdown(document))
    for markup in (page, f"<main>{from_markdown}</main>"):
        assert "\n".join(ElementTree.fromstring(markup).itertext()).count(text) == 13
    assert not re.search(r"\\input|\$y\$|[^\\]%.* <", latex.as_latex(document))


def test_text_cannot_pass_for_a_span():
    forged = prose.formula("x").replace("x", r"\input{x}")
    assert latex.inline(forged) == r"\textbackslash{}input\{x\}"
    assert "javascript:" not in html.inline(prose.link("a", "javascript:alert(1)"))
    assert "\x1b" not in as_text([doc.Paragraph("\x1b[2J"), doc.Preformatted("\x1b[2J")])


def test_a_wide_table_is_divided_and_never_squeezed():
    cells = [f"{i}.12345678" for i in range(8)]
    table = doc.Table(["name", *"abcdefgh"], [["row", *cells]], range(1, 9))
    lines = as_text([table], 60).splitlines()
    assert max(map(len, lines)) <= 60
    assert [line.split() for line in lines[1::3]] == [["row", *cells[:4]], ["row", *cells[4:]]]


def test_citations_are_set_from_the_bibliography():
    text = prose.written("[@hastie2009; @nadeau2003]")
    assert prose.plain(text) == "(Hastie et al., 2009; Nadeau and Bengio, 2003)"
    assert latex.inline(text) == r"\citep{hastie2009,nadeau2003}"
    assert citations.reference("diebold1995").endswith("& Economic Statistics, 13, 253–263.")
    assert r"Business \& Economic" in citations.bibtex(["diebold1995"])


def test_matplotlib_and_mathml_know_every_symbol():
    symbols = " ".join(f"\\{name}" for name in formulas.LETTERS | formulas.OPERATORS)
    assert "\\" not in html.inline(prose.with_formulas(f"${symbols[:290].rpartition(' ')[0]}$"))
    assert MathTextParser("path").parse(f"${symbols}$").width > 0


@pytest.mark.parametrize("tex", [r"\input{x}", "^^5cinput", "}x{", "a%", r"\frac{1}", "x^a^b"])
def test_what_is_not_plain_mathematics_is_refused(tex):
    with pytest.raises(InputError, match="Cannot set the formula"):
        prose.with_formulas(f"${tex}$")


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"{}^_x1(-|<", r"\hat", r"\mathrm{<b>}", r"\mu ", r"\,"])))
def test_a_formula_is_refused_or_is_only_mathml(tokens):
    try:
        markup = html.inline(prose.with_formulas(f"${''.join(tokens)}$"))
    except InputError:
        return
    assert all("MathML}m" in node.tag for node in ElementTree.fromstring(markup).iter())


@pytest.mark.parametrize(
    ("numbers", "texts"),
    [
        ((0.69712, 0.6123, 0.7809), ("0.697", "0.612 to 0.781")),
        ((0.04812, 0, 38.47), ("0.0481", "0 to 38.5")),
        ((5312.4, 0, 2.3e8), ("5312", "0 to 230,000,000")),
        ((6948709.3, 3433594, 14062392), ("6,950,000", "3,430,000 to 14,100,000")),
        ((100.0123, 100.0101, 100.0145), ("100.0123", "100.0101 to 100.0145")),
        ((1.2345, 0.8, math.inf), ("1.23", "0.80 or more")),
        ((1.2345, math.nan, math.nan), ("1.23", "")),
    ],
)
def test_no_estimate_is_rounded_away(numbers, texts):
    assert wording.with_interval(*numbers) == texts


@pytest.mark.parametrize(
    ("estimate", "low", "high", "expected"),
    [
        (19.69564, 15.23, 24.17, "19.7"),
        (0.69412, 0.58, 0.81, "0.694"),
        (0.69412, 0.6932, 0.6951, "0.69412"),
        (123456.7, 1.1e5, 1.4e5, "123,000"),
        (3.217, 0.5, 900, "3.22"),
        (0.0004, -0.3, 0.3, "0.000400"),
        (2.195218, np.nan, np.nan, "2.20"),
        (0.99996, np.nan, np.nan, "1.00"),
        (0.0, 0.0, 0.0, "0"),
        (np.nan, np.nan, np.nan, "n/a"),
    ],
)
def test_an_estimate_has_three_digits_or_more_in_a_narrow_interval(estimate, low, high, expected):
    assert wording.rounded(estimate, wording.uncertainty(estimate, low, high)) == expected
