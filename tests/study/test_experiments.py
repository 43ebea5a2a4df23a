"""The named studies, their published figures, and the suite."""

import json
import re

import pytest
import yaml
from support import main, options, said

from simstudy import InputError, Simulation, Study, judge, report

pytestmark = pytest.mark.usefixtures("unrendered")
NAMES = list(options("experiment"))
OWN = """
title: '<b>[x](y) | z'
learner: {use: ridge, penalty: 0, intercept: false}
protocol: {holdout: {test_fraction: 0.2}, kfold: {k: 5}}
factors: {n: [30, 100]}
claims: [variance(kfold) < variance(holdout)]
figures: [{plot: measure, measure: variance, x: n}]
published:
  - source: Closed form
    quantity: bias of holdout at n = 30
    published: 0.0694
    tolerance: 0.00005
    ours: bias(holdout, n=30)
  - {source: Any textbook, finding: a holdout overstates the error, claim: holdout is pessimistic}
"""
PUBLISHED = {"source": "s", "quantity": "q", "published": 0, "tolerance": 0, "ours": "bias(loo)"}


def run(study):
    return study.run(n_jobs=1, progress=False)


def verdicts(name, **overrides):
    return {v["statement"]: v["verdict"] for v in judge(run(Study.named(name, **overrides)))}


def compared(dataset, folder):
    """The report's rows of published results: ours (MCSE), the result and a note."""
    config = json.loads(dataset.attrs["config"]) | {"figures": [{"plot": "errors"}]}
    page = report.write_report(dataset.assign_attrs(config=json.dumps(config)), folder).read_text(
        "utf-8"
    )
    table = page.partition("Published results</h")[2].partition("</table>")[0]
    return [
        re.findall(r"<td.*?>(.*?)</td>", re.sub("</?span.*?>", "", row))[3:]
        for row in table.split("<tr")[2:]
    ]


def suite(out, *words):
    return main(["suite", f"out={out}", "n_jobs=1", "replicates=40", *words])


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_every_study_runs_and_names_only_what_it_has(name):
    kind = (
        Simulation if "generate" in yaml.safe_load(said("list", "experiment", name)[1]) else Study
    )
    study = kind.named(name, replicates=3)
    assert options("experiment")[name]
    assert study.question
    assert study.topic
    assert study.seed == 0
    dataset = run(study)
    assert (dataset["n_replicates"] == 3).all()
    assert all(verdict["cells"] for verdict in judge(dataset))
    for row in study.published:
        assert judge(dataset, row.get("claim") or f"{row['ours']} > 0")[0]["cells"]
    for spec in study.figures:
        dataset.sel(spec.get("select", {}))
        assert spec.get("x", "replicate") in dataset.dims


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "overrides", "statement"),
    [
        ("double_descent", {"n": [40, 80], "replicates": 200}, "holdout is pessimistic"),
        ("majority_loo", {"n": 200}, "variance(loo) < variance(holdout)"),
        ("pooled_auc", {"replicates": 100}, "loo_pooled is unbiased within 0.015"),
    ],
)
def test_where_the_textbook_fails(name, overrides, statement):
    assert verdicts(name, **overrides)[statement] == "refuted"


@pytest.mark.slow
def test_where_the_textbook_holds():
    assert set(verdicts("fixed_model").values()) == {"supported"}


def test_published_figures_agree_disagree_or_are_not_compared(tmp_path):
    exact = -5 / 30 - 5 / 24  # of resubstitution: least squares, 5 features, 30 rows
    changes = [
        {"published": exact},
        {"published": exact + 0.1},
        {"published": exact + 0.1, "tolerance": 0.1},
        {"ours": "bias(resubstitution, n=31)"},
        {"ours": "bias(resubstitution)"},
        {"ours": "bias(loo, n=30)"},
    ]
    study = Study(
        learner={"use": "ridge", "penalty": 0, "intercept": False},
        protocols="resubstitution",
        factors={"n": [30, 60]},
        published=[PUBLISHED | {"ours": "bias(resubstitution, n=30)"} | each for each in changes],
    )
    dataset = run(study)
    ours, results, notes = zip(*compared(dataset, tmp_path), strict=True)
    assert results == ("agrees", "disagrees", "agrees", *["undecided"] * 3)
    assert ours[0] == "{0.bias:.4f} ({0.bias_mcse:.4f})".format(dataset.sel(n=30).squeeze())
    assert all("Not compared" in note for note in notes[3:])


def test_a_published_finding_follows_the_verdict_on_its_claim(tmp_path):
    claims = ["resubstitution is optimistic", "resubstitution is pessimistic", "loo is optimistic"]
    published = [{"source": "s", "finding": "f", "claim": claim} for claim in claims]
    dataset = run(Study(protocols="resubstitution", replicates=100, published=published))
    assert [row[1] for row in compared(dataset, tmp_path)] == [
        "agrees",
        "disagrees",
        "undecided",
    ]
    for change in ({"claim": "loo is fine"}, {"tolerance": 0}):
        with pytest.raises(InputError):
            run(Study(published=[published[0] | change]))


@pytest.mark.slow
def test_the_index_is_ordered_by_topic(tmp_path):
    topics = {"a": "", "b": "Zebras", "c": "ants", "d": "Zebras"}
    for name, topic in topics.items():
        (tmp_path / f"{name}.yaml").write_text(f"title: {name}\ntopic: '{topic}'\nprotocol: kfold")
    files = [str(tmp_path / f"{name}.yaml") for name in topics]
    assert suite(tmp_path, f"studies={files}", "report=false") == 0
    expected = ["ants", "c", "Zebras", "b", "d", "Other studies", "a"]
    assert re.findall(r"(?m)^###? (.*)", (tmp_path / "README.md").read_text("utf-8")) == expected
    page = (tmp_path / "index.html").read_text("utf-8")
    assert re.findall(r"<h[23].*?>(.*)</h", page) == expected
    assert (
        re.findall(r'<td class="\w+"><a href="#(.*?)"', page)
        == re.findall(r'<h3 id="(.*?)"', page)
        != []
    )


@pytest.mark.parametrize(
    "change", [{"ours": "bais(loo)"}, {"tolerance": -1}, {"published": "3%"}, {"sauce": ""}]
)
def test_a_bad_published_figure_is_refused(change):
    with pytest.raises(InputError):
        run(Study(published=[PUBLISHED | change]))


@pytest.mark.slow
def test_the_suite_writes_an_index_in_which_text_stays_text(tmp_path):
    own, out = tmp_path / "my study.yaml", tmp_path / "out"
    own.write_text(OWN)
    assert suite(out, f"studies=['{own}']") == 0
    page, readme = ((out / name).read_text("utf-8") for name in ("index.html", "README.md"))
    assert "<b>" not in page
    assert r"### \<b\>\[x\](y) \| z" in readme
    (claim,) = json.loads((out / "my study" / "claims.json").read_text())
    assert claim["verdict"] in page
    assert "Closed form" in page
    assert 'href="./my%20study/report.html"' in page
    assert "(figures/my%20study.png)" in readme
    assert (out / "figures" / "my study.png").exists()


def test_the_suite_checks_every_study_before_any_work(tmp_path, capsys):
    (bad := tmp_path / "bad.yaml").write_text("claims: [nobody is optimistic]\n")
    assert suite(tmp_path / "out", f"studies=[fixed_model,'{bad}']") == 2
    assert "bad.yaml" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_the_suite_carries_on_past_a_failing_study(tmp_path):
    Study(replicates=5).run(tmp_path / "fixed_model", n_jobs=1, report=False, progress=False)
    words = ["studies=[fixed_model,majority_loo]", "report=false"]
    assert suite(tmp_path, *words) == 1
    assert "holds another study" in (tmp_path / "index.html").read_text("utf-8")
    assert (tmp_path / "majority_loo" / "claims.json").exists()
    assert suite(tmp_path, *words, "overwrite=true") == 0


def interrupt(X, y, fit, rng):
    raise KeyboardInterrupt


def test_an_interrupted_suite_says_how_to_resume(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.yaml").write_text(f"protocol: {__name__}.interrupt")
    assert suite(tmp_path / "out", "studies=own.yaml", "overwrite=true") == 130
    advice = capsys.readouterr().err
    assert (
        f"simstudy suite n_jobs=1 replicates=40 studies=own.yaml out={tmp_path / 'out'}" in advice
    )


def test_new_levels_outdate_what_named_the_old_ones():
    whole = Study.named("polynomial_degree")
    study = Study.named("polynomial_degree", **{"learner.degree": [1, 2, 12], "n": [10, 40]})
    assert "learner.degree" in whole.figures[0]["select"]
    assert study.figures[0]["select"] == {}
    assert study.claims
    assert set(study.claims) == {claim for claim in whole.claims if "=" not in claim}
