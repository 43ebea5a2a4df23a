"""Whatever is typed or written is planned, or refused with an `InputError`; valid input runs."""

import inspect
import json
import os
import re
from contextlib import suppress

import numpy as np
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import said

from simstudy import InputError, Study, judge, load


def written(value):
    """In the terminal's grammar."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{written(own)}" for key, own in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(written, value))}]"
    return repr(value) if isinstance(value, float) else json.dumps(value)


many = settings(
    max_examples=int(os.environ.get("SIMSTUDY_EXAMPLES", "100")),
    suppress_health_check=list(HealthCheck),
)
SETTINGS = (
    "distribution.dim",
    "distribution.noise",
    "learner.penalty",
    "learner.k",
    "tune.penalty",
)
SETTINGS += ("protocol.kfold.k", "protocol.kfold.repeats", "factors.n", "factors.size", "learner.")
SINGULAR = {"protocols": "protocol", "metrics": "metric", "steps": "step"}
STUDY_KEYS = [SINGULAR.get(key, key) for key in inspect.signature(Study).parameters]
RUN_KEYS = [
    key for key in inspect.signature(Study.run).parameters if key not in ("self", "address")
]
keys = st.sampled_from([*STUDY_KEYS, *SETTINGS, *RUN_KEYS])
inner_keys = st.sampled_from(
    [
        "use",
        "label",
        "n",
        "k",
        "penalty",
        "kfold",
        "learner",
        "protocol",
        "_target_",
        "plot",
        ".",
        1,
    ]
)
scalars = st.sampled_from(
    [
        *(None, True, 0, 1, 3, 20, -1, 0.5, 10**12, 10**30, 1e300, float("inf"), float("nan")),
        *("", "x", "???", "ridge", "knn", "kfold", "loo", "sine", "mixture", "scale", "r2"),
        *("${n}", "${..n}", "${seed}", "${learner}", "${oc.select:n}", "${", "kfold is optimistic"),
    ]
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(inner_keys, inner, max_size=2),
    max_leaves=4,
)
sweeps = st.one_of(
    st.lists(values, min_size=2, max_size=3).map(lambda levels: ",".join(map(written, levels))),
    st.builds(
        str.format,
        st.sampled_from(["range({},{})", "sort(range(2,{},{}))", "interval({},{})", "int({},{})"]),
        scalars,
        scalars,
    ),
)
words = st.builds("{}={}".format, keys, values.map(written) | sweeps)
TOKENS = "kfold loo is optimistic unbiased within 5% bias(kfold) mse(loo) < > + / ^ ( ) 0 1e999"
TOKENS += " where n = 20 and for squared rises with in [ ] , ' \" \\ abs( - chosen_k(loo)"


def planned_or_refused(words, stored):
    """Any other exception than an `InputError` gets through. What is planned can be stored."""
    status, plan = said("-m", *words, "--dry-run")
    assert status in (0, 2), plan
    if status == 0:
        stored.write_text(said("-m", *words, "--cfg", "job")[1])
        again = Study.named(stored).describe()
        assert Study.from_config(again).describe() == again
        assert size(said(f"experiment={stored}", "--dry-run")[1]) == size(plan)
    return status == 0


def size(plan):
    return re.findall(r"([\d,]+) (?:cell|replicate)", plan)[-2:]


def assert_some_planned_and_some_refused(inputs, planned):
    outcomes = []

    @many
    @given(inputs)
    def attempt(one):
        outcomes.append(planned(one))

    attempt()
    assert 0.05 <= np.mean(outcomes) <= 0.95


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("any") / "study.yaml"


@pytest.mark.slow
def test_any_overrides(file):
    valid = [own.map(written).map(f"{key}={{}}".format) for key, own in VALID.items()]
    assert_some_planned_and_some_refused(
        st.lists(words | st.one_of(valid), min_size=1, max_size=2),
        lambda words: planned_or_refused(words, file),
    )


@pytest.mark.slow
def test_any_file(file):
    def planned(case):
        content, words = case
        file.write_text(yaml.safe_dump(content, sort_keys=False))
        with suppress(InputError):
            Study.named(file)
        return planned_or_refused([f"experiment={file}", *words], file.with_stem("stored"))

    contents = st.dictionaries(st.sampled_from(STUDY_KEYS), values, min_size=1, max_size=2)
    further = st.sampled_from([[], ["n=20,30"], ["learner.penalty=2"], ["protocol=kfold"]])
    assert_some_planned_and_some_refused(st.tuples(contents, further), planned)


@pytest.mark.slow
def test_any_claim():
    def planned(claim):
        keys = {"protocols": ["kfold", "loo"], "factors": {"n": [20]}}
        try:
            return bool(judge(Study(claims=claim, replicates=2, **keys).run(n_jobs=1)))
        except InputError:
            return False

    tokens = st.lists(st.sampled_from(TOKENS.split()), max_size=9).map(" ".join)
    starts = st.sampled_from(["", "kfold is optimistic", "bias(kfold) < mse(loo)"])
    ends = tokens | st.sampled_from(["", "where n = 20", "for squared"])
    assert_some_planned_and_some_refused(st.builds("{} {}".format, starts, ends), planned)


def from_terminal(file, *words):
    out = file.with_name("out")
    status, text = said("-m", *words, f"out={out}", "overwrite=true", "report=false", "n_jobs=1")
    assert status == 0, text
    return load(out)


VALID = {
    "n": st.integers(20, 60),
    "seed": st.integers(0, 2**31),
    "distribution.dim": st.integers(1, 5),
    "distribution.noise": st.floats(0.01, 100),
    "learner.penalty": st.floats(0, 1000),
    "protocol": st.lists(
        st.sampled_from(["resubstitution", "holdout", "kfold", "loo"]), min_size=1, unique=True
    ),
    "metric": st.lists(st.sampled_from(["squared", "absolute"]), min_size=1, unique=True),
}


@pytest.mark.slow
@settings(max_examples=12)
@given(st.fixed_dictionaries({}, optional=VALID), st.booleans())
def test_valid_overrides_run_and_give_finite_results(file, chosen, swept):
    words = [f"{key}={written(value)}" for key, value in chosen.items()]
    result = from_terminal(file, *words, "replicates=4,6" if swept else "replicates=4")
    assert set(result.n_replicates.values.flat) == ({4, 6} if swept else {4})
    for dim in chosen.keys() & {"protocol", "metric"}:
        assert list(result[dim].values) == chosen[dim]
    for name in ("mean_estimate", "mean_truth", "bias", "bias_mcse", "mse"):
        assert np.isfinite(result[name]).all(), name


def test_a_valid_file_runs_and_its_claims_are_judged(file):
    claims = ["resubstitution is optimistic", "mse(kfold) < mse(resubstitution) where n = 20"]
    content = {"protocol": ["resubstitution", "kfold"], "factors": {"n": [20, 30]}}
    file.write_text(yaml.safe_dump(content | {"replicates": 200, "claims": claims}))
    for result in (Study.named(file).run(n_jobs=1), from_terminal(file, f"experiment={file}")):
        assert np.isfinite(result.estimate - result.truth).all()
        first, _ = judge(result)
        assert first["verdict"] == "supported"
