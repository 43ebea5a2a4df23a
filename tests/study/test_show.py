"""Single samples: `show`, and the figures that a study stores."""

import numpy as np
import pytest
from internals import (
    StudyPlan,
    check_sample_spec,
    examples,
    read_panels,
    sample_figure,
    show,
    show_panels,
    store_illustrations,
    true_curve,
)
from scipy.special import expit, logit, ndtr, ndtri
from support import main

from simstudy import InputError, Study

RARE = {"use": "two_gaussians", "dim": 1, "separation": 2, "prior": 0.1}
DETECTOR = {"use": "fixed", "slope": 2}
TUNED = {"distribution": "sine", "learner": "polynomial", "tune": {"degree": [1, 3, 9]}}


def specimen_of(study, replicate=0):
    return next(examples(StudyPlan(study).jobs[0].cell, range(replicate, replicate + 1)))


def marks(panel):
    return {mark.label: mark for mark in panel.marks}


def stored(tmp_path, spec, **settings):
    study = Study(figures=[spec], **settings)
    study.run(tmp_path, n_jobs=1, report=False, progress=False)
    store_illustrations(study, StudyPlan(study).jobs, tmp_path)
    return study, read_panels(tmp_path / "samples.nc", 0, spec["plot"])


def test_true_curves_match_their_closed_forms():
    example = specimen_of(Study(RARE, DETECTOR))
    false, true = true_curve("roc", example, example.model)
    inside = false < 0.999
    assert np.allclose(true[inside], ndtr(ndtri(false[inside]) + 2))
    assert np.trapezoid(true, false) == pytest.approx(ndtr(2**0.5), abs=1e-4)
    recall, precision = true_curve("precision_recall", example, example.model)
    assert np.allclose(precision, recall / (recall + 9 * ndtr(ndtri(recall) - 2)), atol=1e-6)
    said, share = true_curve("calibration", example, example.model)
    assert np.allclose(share, expit(logit(said) + logit(0.1)))


def test_a_true_curve_without_a_law_comes_from_the_test_sample():
    # In one dimension a linear SVM ranks the rows as the best model does.
    example = specimen_of(Study(RARE | {"prior": 0.4}, {"use": "svm", "kernel": "linear"}))
    false, true = true_curve("roc", example, example.model)
    assert np.interp(0.1, false, true) == pytest.approx(ndtr(ndtri(0.1) + 2), abs=0.02)


def test_what_is_shown_is_the_replicate_of_the_study():
    study = Study(protocols=["kfold", "triple", "nested"], **TUNED)
    example, replayed = specimen_of(study, 7), study.replay(7)
    assert np.array_equal(example.x, study.sample(7).X)
    for label in study.protocols:
        run, row = example.run(label), replayed[label, "squared"]
        assert run.outcome.estimates["squared"].value[0] == pytest.approx(row["estimate"])
        assert example.true_values(run.model)[0] == pytest.approx(row["truth"])
    assert example.run("kfold").validator.log.candidate_scores.min() == pytest.approx(
        replayed["kfold", "squared"]["estimate"]
    )


def test_the_splits_show_what_each_row_does():
    _, (splits, _) = show_panels(specimen_of(Study(protocols="triple", n=50, **TUNED)))
    uses = {label: set(mark.x[mark.y == 0]) for label, mark in marks(splits).items()}
    tested = set(marks(splits)["tests"].x)
    assert (len(uses["trains"]), len(uses["chooses"]), len(tested)) == (40, 5, 5)
    assert not tested & (uses["trains"] | uses["chooses"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"distribution": "linear", "protocols": "resubstitution"},
        {"distribution": "sine", "learner": "knn", "protocols": ["bootstrap632plus", "bates"]},
        {"distribution": RARE, "learner": "majority", "metrics": "auc"},
        {"distribution": {"use": "mixture", "classes": 3}, "learner": "tree"},
        {"distribution": {"use": "mixture", "classes": 3, "dim": 4}, "learner": "lda"},
        {"distribution": "clustered", "protocols": "grouped_kfold"},
        {
            "distribution": "two_gaussians",
            "tune": [{"learner": ["tree"]}, {"learner": ["logistic"], "penalty": [0.1, 10.0]}],
            "protocols": ["nested", "bbc", "tuned_holdout"],
        },
    ],
)
def test_every_kind_of_problem_is_drawn(settings):
    figure = show(Study(n=40, truth_samples=200, **settings))
    assert len(figure.axes) >= 2
    assert all(ax.has_data() for ax in figure.axes)


def test_a_cell_is_chosen_by_its_levels():
    study = Study(protocols="holdout", factors={"n": [20, 40]})
    assert "n = 40" in show(study, cell={"n": 40}).get_suptitle()
    with pytest.raises(InputError, match="level of n"):
        show(study, cell={"n": 30})


@pytest.mark.slow
def test_the_command_writes_three_formats_and_keeps_text_as_text(tmp_path, capsys):
    study = tmp_path / "study.yaml"
    study.write_text("distribution: sine\nprotocol: {'$\\oops$ <b>': holdout}\n")
    assert main(["show", f"experiment={study}", "slides=true", f"out={tmp_path}"]) == 0
    assert str(tmp_path / "sample.png") in capsys.readouterr().out
    assert {path.suffix for path in tmp_path.glob("sample.*")} == {".png", ".pdf", ".svg"}


@pytest.mark.parametrize("word", ["replicate=-1", "slide=true", "replicates=5", "n=10,20"])
def test_the_command_refuses_what_it_cannot_use(word, tmp_path, capsys):
    assert main(["show", word, f"out={tmp_path}"]) == 2
    assert word.partition("=")[0] in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_fitted_curves_are_those_of_the_first_replicate(tmp_path):
    spec = {"plot": "fitted_curves", "samples": 3}
    study, [[panel]] = stored(tmp_path, spec, **TUNED | {"tune": None}, replicates=5)
    rows, fit = study.sample(0), marks(panel)["fitted to these rows"]
    assert np.array_equal(marks(panel)["rows"].y, rows.y)
    expected = np.polyval(np.polyfit(rows.X[:, 0], rows.y, 3), fit.x)
    assert np.allclose(fit.y, expected, equal_nan=True)
    assert sample_figure(tmp_path, 0, spec).axes
    assert sample_figure(tmp_path, 1, spec) is None
    assert sample_figure(tmp_path / "absent", 0, spec) is None


@pytest.mark.slow
def test_a_fixed_models_estimates_follow_the_binomial_law(tmp_path):
    settings = {"distribution": RARE, "learner": DETECTOR, "protocols": "resubstitution"}
    _, [panels] = stored(
        tmp_path, {"plot": "binomial"}, **settings, replicates=20_000, factors={"n": [10, 30]}
    )
    for panel, n in zip(panels, (10, 30), strict=True):
        simulated, law = panel.marks
        assert law.y[0] == pytest.approx(ndtr(1) ** n)
        assert np.allclose(simulated.y, law.y, atol=0.012)


@pytest.mark.slow
def test_lucky_models_have_less_empirical_than_true_risk(tmp_path):
    _, [[panel]] = stored(
        tmp_path, {"plot": "lucky_models"}, distribution="two_gaussians", replicates=100
    )
    lucky, unlucky, best = (marks(panel)[k] for k in ("lucky", "unlucky", "best of these"))
    assert len(lucky.x) + len(unlucky.x) == 99
    assert (lucky.x < lucky.y).all()
    assert (unlucky.x >= unlucky.y).all()
    assert best.x[0] == min(*lucky.x, *unlucky.x)


def test_a_figure_that_does_not_fit_the_study_costs_only_itself(tmp_path):
    with pytest.warns(RuntimeWarning, match="two classes"):
        _, panels = stored(tmp_path, {"plot": "score_curves"}, replicates=5)
    assert panels is None


@pytest.mark.parametrize("keys", [{"of": "rock"}, {"of": []}, {"samples": 0}, {"hue": "n"}])
def test_a_bad_spec_is_refused(keys):
    with pytest.raises(InputError):
        check_sample_spec({"plot": "score_curves"} | keys)
