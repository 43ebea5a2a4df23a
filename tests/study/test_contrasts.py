"""A study that compares learners or steps under one protocol, as a methods paper does."""

import pytest
from support import main

import simstudy
from simstudy import report


@pytest.fixture(scope="module")
def results():
    return simstudy.Study(
        "linear",
        "ridge",
        "holdout",
        metrics=["squared", "r2"],
        replicates=20,
        factors={"n": [40, 50, 60, 70], "step": ["none", "scale"]},
    ).run(n_jobs=1)


def test_the_step_none_is_no_step(results):
    plain = simstudy.Study("linear", "ridge", "holdout", n=40, replicates=20).run(n_jobs=1)
    own = results["mean_estimate"].sel(n=40, metric="squared")
    assert own.sel(step="none").item() == plain["mean_estimate"].item()
    assert own.sel(step="scale").item() != plain["mean_estimate"].item()


def test_a_claim_may_leave_out_the_only_protocol(results):
    short, full = (
        simstudy.judge(results, f"mean_truth({term}) > 0.5")[0]
        for term in ("squared", "holdout, squared")
    )
    assert short["verdict"] == full["verdict"] == "supported"


def test_four_panels_across_fit_a_page(results):
    drawn = report.plot_measure(results, "mse", x="step", rows="metric", columns="n")
    line = 6.3  # inches
    assert drawn[-1].get_yticklabels()[0].get_fontsize() * line / drawn.figure.get_figwidth() >= 7


@pytest.mark.slow
def test_the_paper_begins_with_the_truth_and_names_the_protocol_once(results, tmp_path):
    report.write_report(results, tmp_path)
    tex = (tmp_path / "methods.tex").read_text(encoding="utf-8")
    assert "_truth.pdf" in tex[tex.index(r"\includegraphics") :].splitlines()[0]
    assert "The protocol is holdout." in tex
    assert "& holdout &" not in tex


def test_stratified_folds_of_times_keep_the_share_of_events():
    study = simstudy.Study("proportional_hazards", "cox", "stratified_kfold", 100, 1)
    said = study.run(n_jobs=1).attrs["procedures"]
    assert "shares of events and censored rows" in str(said)


def test_a_dry_run_of_any_estimand_counts_no_fits(capsys):
    assert main(["experiment=conformal", "replicates=2", "--dry-run"]) == 0
    said = capsys.readouterr().out
    assert "replicates" in said
    assert "fits" not in said
