import contextlib
import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from internals import parse, quote
from support import run

from simstudy import InputError, judge

WORDS = [" where ", " for ", " and ", " is ", "'", '"', "\\", "(", ")", ",", "=", "<", "⟦0⟧", "\n "]
labels = st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=5).map("".join)


@pytest.mark.slow
@settings(derandomize=True, deadline=None)
@given(labels, labels)
@example("where", "for")
@example("x" * 600 + "-", "1")
def test_any_text_is_a_label(protocol, metric):
    p, m = quote(protocol), quote(metric)
    claim = parse(f"{p} is unbiased within 5% for {m}")
    assert {term.protocol for term in claim.terms} == {protocol}
    assert claim.where == {"metric": [metric]}
    first, second = parse(f"mse({p}, {m}) < mse({m}, metric={quote(protocol + '!')})").terms
    assert (first.protocol, first.metric) == (protocol, metric)
    assert (second.protocol, second.metric) == (metric, protocol + "!")


def test_default_claims_take_any_label():
    protocols = {r"$\alpha$-fold": "kfold", """it's "a" where b""": "holdout"}
    result = run(protocols=protocols, metrics={"a (b)": "squared", "x, 'y'": "absolute"})
    assert [found["verdict"] for found in judge(result)] == ["supported"] * 4


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("a is pessimistic where n = 20 and n = 30", "n is given twice"),
        ("a is pessimistic where n = 20 where n = 30", "KEY = LEVEL"),
        ("a is pessimistic where n = 20 or n = 30", "KEY = LEVEL"),
        ("a is pessimistic where n in []", "KEY = LEVEL"),
        ("a is pessimistic where n in [20, 20.0]", "a level twice"),
        ("a is pessimistic for auc where metric = brier", "metric is given twice"),
        ("bias(a, n=20, n=30) > 0", "n is given twice"),
        ("bias(a, auc, metric=brier) > 0", "metric is given twice"),
        ("bias(a, n=20) > 0 where n = 30", "another level"),
        ("bias(a, auc) > 0 for brier", "another level"),
        ("bias(a, n=20) falls with n", "nothing can change"),
        ("bias(a) falls with n where n = 20", "at least 2 levels"),
        ("a is unbiased within -5%", "above 0"),
        ("a is unbiased within 1 - 1", "above 0"),
        ("bias(a) == 0 within 5%", "percentage of 0"),
        ("a is unbiased within 1e999", "not a number"),
        ("a is unbiased within 1e200 * 1e200", "no finite number"),
        ("a is unbiased within sqrt(-1)", "no finite number"),
        ("bias(a) / 0 > 1", "divides by 0"),
        ("bias(a) > 9^9^9^9", "no finite number"),
        ("bias(a) > 1" + "0" * 400, "not a number"),
        ("bias(a) > " + "-" * 480 + "1", "nested"),
        ("bias(a) > " + "(" * 240 + "1" + ")" * 240, "not a number"),
        ("bias(a) > 1" + " + 1" * 10_000, "at most 500"),
        ("1 == 1 within bias(a)", "names no measure"),
    ],
    ids=lambda text: text[:50],
)
def test_a_claim_that_can_mean_nothing_is_refused(statement, message):
    with pytest.raises(InputError, match=message):
        parse(statement)


PIECES = [*WORDS, "bias(a)", "mse(a, n=2)", " within ", "%", "==", "^", "-", "0", "n", "[", "\0"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_read_or_refused(statement):
    with contextlib.suppress(InputError):
        assert parse(statement).terms


def test_a_stored_claim_that_is_now_refused_has_no_verdict():
    result = run(replicates=20)
    stored = json.loads(result.attrs["analysis"]) | {"claims": ["kfold is unbiased within -5%"]}
    (found,) = judge(result.assign_attrs(analysis=json.dumps(stored)))
    assert found["verdict"] == "inconclusive"
    assert "above 0" in found["reason"]
