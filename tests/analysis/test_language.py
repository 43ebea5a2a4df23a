import contextlib
import json

import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from support import run
from support_analysis import (
    from_columns,
    noise,
    verdict,
)

from simstudy import InputError, judge

ANY = from_columns({"estimate": noise(1, 2, 3, size=40)[:, None]}, metrics=["auc", "brier"])
WORDS = [" where ", " for ", " and ", " is ", "'", '"', "\\", "(", ")", ",", "=", "<", "⟦0⟧", "\n "]
labels = st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=5).map("".join)


def quote(label):
    mark = '"' if "'" in label and '"' not in label else "'"
    return label if label.isidentifier() else mark + label.replace(mark, 2 * mark) + mark


@pytest.mark.slow
@settings(derandomize=True, deadline=None)
@given(labels, labels)
@example("where", "for")
@example("x" * 600 + "-", "1")
def test_any_text_is_a_label(protocol, metric):
    protocols, metrics = [protocol, metric + "?"], [metric, protocol + "!"]
    assume(len(set(protocols)) == len(set(metrics)) == 2)
    found = from_columns({"estimate": noise(0, 0, size=40)[None]}, protocols, metrics=metrics)
    found = found.assign_coords(
        protocol=np.array(protocols, object), metric=np.array(metrics, object)
    )
    found["estimate"] = found.estimate + np.array([[1, 2], [4, 8]])[..., None]
    (p, other_p), (m, other_m) = (map(quote, names) for names in (protocols, metrics))
    (cell,) = verdict(found, f"{p} is pessimistic for {m}")["cells"]
    assert cell["effect"] == pytest.approx(1)
    gap = verdict(found, f"bias({p}, {m}) < bias({other_p}, metric={other_m})")
    assert gap["effect"] == pytest.approx(1 - 8)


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
        judge(ANY, statement)


PIECES = [*WORDS, "bias(a)", "mse(a, n=2)", " within ", "%", "==", "^", "-", "0", "n", "[", "\0"]


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_read_or_refused(statement):
    with contextlib.suppress(InputError):
        assert verdict(ANY, statement)["verdict"]


def test_a_stored_claim_that_is_now_refused_has_no_verdict():
    result = run(replicates=20)
    stored = json.loads(result.attrs["analysis"]) | {"claims": ["kfold is unbiased within -5%"]}
    (found,) = judge(result.assign_attrs(analysis=json.dumps(stored)))
    assert found["verdict"] == "inconclusive"
    assert "above 0" in found["reason"]
