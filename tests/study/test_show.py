"""Single samples: `show`, and the figures that a study stores."""

import numpy as np
import pytest
from scipy.special import expit, logit, ndtr, ndtri
from support import main
from support_figures import marks

from simstudy import InputError, Study

RARE = {"use": "two_gaussians", "dim": 1, "separation": 2, "prior": 0.1}
DETECTOR = {"use": "fixed", "slope": 2}
TUNED = {"distribution": "sine", "learner": "polynomial", "tune": {"degree": [1, 3, 9]}}


@pytest.fixture
def stored(tmp_path, saved):
    def stored(spec, **settings):
        """The study, and the axes of that figure in its report."""
        study = Study(figures=[spec], **{"replicates": 5} | settings)
        study.run(tmp_path, n_jobs=1, progress=False)
        return study, [ax for figure in saved for ax in figure.axes]

    return stored


@pytest.mark.slow
def test_true_curves_match_their_closed_forms(stored):
    spec = {"plot": "score_curves", "of": ["roc", "precision_recall", "calibration"]}
    _, axes = stored(spec, distribution=RARE, learner=DETECTOR)
    (false, true), (recall, precision), (said, share) = (marks(ax)["true"] for ax in axes)
    inside = false < 0.999
    assert np.allclose(true[inside], ndtr(ndtri(false[inside]) + 2))
    assert np.trapezoid(true, false) == pytest.approx(ndtr(2**0.5), abs=1e-4)
    assert np.allclose(precision, recall / (recall + 9 * ndtr(ndtri(recall) - 2)), atol=1e-6)
    assert np.allclose(share, expit(logit(said) + logit(0.1)))


@pytest.mark.slow
def test_a_true_curve_without_a_law_comes_from_the_test_sample(stored):
    # In one dimension a linear SVM ranks the rows as the best model does.
    parts = {"distribution": RARE | {"prior": 0.4}, "learner": {"use": "svm", "kernel": "linear"}}
    _, (ax,) = stored({"plot": "score_curves", "of": "roc"}, **parts)
    assert np.interp(0.1, *marks(ax)["true"]) == pytest.approx(ndtr(ndtri(0.1) + 2), abs=0.02)


def test_what_is_shown_is_the_replicate_of_the_study():
    study = Study(protocols=["kfold", "triple", "nested"], **TUNED)
    (sample, *_, scores), replayed = map(marks, study.show(7).axes), study.replay(7)
    assert np.array_equal(sample["rows"][0], study.sample(7).X[:, 0])
    for (label, _), row in replayed.items():
        assert f"{label} says {row['estimate']:.3g}; true {row['truth']:.3g}" in scores
    kfold = replayed["kfold", "squared"]
    (own,) = (y for label, (_, y) in scores.items() if label.startswith("kfold"))
    assert own.min() == pytest.approx(kfold["estimate"])
    assert scores["true value"][1][own.argmin()] == pytest.approx(kfold["truth"])


def test_the_splits_show_what_each_row_does():
    cells = {
        one.get_label(): np.array(
            [path.get_extents().get_points().mean(0) for path in one.get_paths()]
        ).round()
        for one in Study(protocols="triple", n=50, **TUNED).show().axes[2].collections
    }
    uses = {label: set(own[own[:, 1] == 0, 0]) for label, own in cells.items()}
    tested = set(cells["tests"][:, 0])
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
    figure = Study(n=40, truth_samples=200, **settings).show()
    assert len(figure.axes) >= 2
    assert all(ax.has_data() for ax in figure.axes)


def test_a_cell_is_chosen_by_its_levels():
    study = Study(protocols="holdout", factors={"n": [20, 40]})
    assert "n = 40" in study.show(cell={"n": 40}).get_suptitle()
    with pytest.raises(InputError, match="level of n"):
        study.show(cell={"n": 30})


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


@pytest.mark.slow
def test_fitted_curves_are_those_of_the_first_replicate(stored, tmp_path, saved):
    study, (ax,) = stored({"plot": "fitted_curves", "samples": 3}, **TUNED | {"tune": None})
    rows, (x, y) = study.sample(0), marks(ax)["fitted to these rows"]
    assert np.array_equal(marks(ax)["rows"][1], rows.y)
    assert np.allclose(y, np.polyval(np.polyfit(rows.X[:, 0], rows.y, 3), x), equal_nan=True)
    assert main(["report", str(tmp_path)]) == 0
    assert np.array_equal(marks(saved[1].axes[0])["rows"][1], rows.y)
    (tmp_path / "samples.nc").unlink()
    assert main(["report", str(tmp_path)]) == 0
    assert not any("rows" in marks(ax) for figure in saved[2:] for ax in figure.axes)


@pytest.mark.slow
def test_a_fixed_models_estimates_follow_the_binomial_law(stored):
    settings = {"distribution": RARE, "learner": DETECTOR, "protocols": "resubstitution"}
    _, axes = stored({"plot": "binomial"}, **settings, replicates=20_000, factors={"n": [10, 30]})
    for ax, n in zip(axes, (10, 30), strict=True):
        (simulated,), (_, law) = ax.containers, marks(ax)["binomial law"]
        assert law[0] == pytest.approx(ndtr(1) ** n)
        assert np.allclose(simulated.datavalues, law, atol=0.012)


@pytest.mark.slow
def test_lucky_models_have_less_empirical_than_true_risk(stored):
    _, (ax,) = stored({"plot": "lucky_models"}, distribution="two_gaussians", replicates=100)
    lucky, unlucky, best = (marks(ax)[k] for k in ("lucky", "unlucky", "best of these"))
    assert len(lucky[0]) + len(unlucky[0]) == 99
    assert np.less(*lucky).all()
    assert np.greater_equal(*unlucky).all()
    assert best[0] == min(*lucky[0], *unlucky[0])


@pytest.mark.slow
def test_a_figure_that_does_not_fit_the_study_costs_only_itself(stored, tmp_path):
    with pytest.warns(RuntimeWarning, match="two classes"):
        _, axes = stored({"plot": "score_curves"})
    assert not any("true" in marks(ax) for ax in axes)
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize("keys", [{"of": "rock"}, {"of": []}, {"samples": 0}, {"hue": "n"}])
def test_a_bad_spec_is_refused(keys):
    with pytest.raises(InputError):
        Study(RARE, figures=[{"plot": "score_curves"} | keys]).run()
