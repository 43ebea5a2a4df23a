"""`evaluate`, against published values and against scikit-learn on the same splits."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn import metrics
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from support import main, said

import simstudy
from simstudy import InputError, RunError, evaluate, learners, protocols

DATA = Path(__file__).parents[3] / "shared" / "data"
FOLDS = KFold(5, shuffle=True, random_state=0)
AUTO = (
    *(24.23151, 19.24821, 19.33498, 19.42443, 19.03321),
    *(18.97864, 18.83305, 18.96115, 19.06863, 19.49093),
)

# The target of `mixed` is log-normal, and rightly gets that caution.
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:The target or its errors")


def published(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is kept outside the repository, in ../shared/data")
    return DATA / name


@pytest.fixture
def mixed():
    """Gaps in a number and in a category, and a level that only one row has."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": rng.lognormal(size=60), "age": rng.integers(20, 80, 60)})
    frame["site"] = ["rare", *rng.choice(["north", "south", "east"], 59)]
    y = 2 * frame["dose"] + 3 * (frame["site"] == "north") + rng.normal(size=60)
    frame.loc[::5, "dose"] = np.nan
    frame.loc[3::11, "site"] = np.nan
    return frame, y.rename("response")


@pytest.fixture
def grouped():
    """The features identify the group, and only the group tells the target."""
    rng = np.random.default_rng(1)
    groups = np.repeat(np.arange(20), 5)
    x = rng.normal(size=(20, 3))[groups] + 0.01 * rng.normal(size=(100, 3))
    return x, rng.normal(size=20)[groups] + 0.01 * rng.normal(size=100), groups


def by_name(*, columns=("site",)):
    encode = OneHotEncoder(handle_unknown="ignore"), columns if callable(columns) else [*columns]
    return make_pipeline(
        make_column_transformer(encode, (SimpleImputer(), ["dose", "age"])), Ridge()
    )


@pytest.mark.slow_but_first
@pytest.mark.parametrize(("degree", "expected"), list(enumerate(AUTO, 1)))
def test_auto_leave_one_out(degree, expected):
    result = evaluate(
        published("Auto.csv"),
        target="mpg",
        features=["horsepower"],
        learner=learners.Polynomial(degree=degree),
        protocol="loo",
    )
    assert result.estimate == pytest.approx(expected, abs=5e-6)


def test_hormone_from_the_terminal(tmp_path, capsys):
    words = ["target=amount", "learner.penalty=0", "protocol=[resubstitution,loo]", "report=false"]
    assert main(["evaluate", f"data={published('hormone.csv')}", *words, f"out={tmp_path}"]) == 0
    estimate = xr.load_dataset(tmp_path / "results.nc")["estimate"]
    assert estimate.sel(metric="squared").values == pytest.approx([2.195218, 3.092669], abs=5e-7)
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("Rows: 27", " 2.20 ", " 3.09 ", "optimistic"))


def test_filip():
    with pytest.warns(UserWarning, match="optimistic"):
        result = evaluate(
            published("nist_filip.csv"),
            target="y",
            learner=learners.Polynomial(degree=10),
            protocol="resubstitution",
        )
    assert 82 * result.estimate == pytest.approx(7.95851382172941e-4, rel=1e-7)


def test_it_is_the_first_replicate_of_a_study():
    keys = {
        "learner": "knn",
        "tune": {"k": [1, 5, 9]},
        "protocols": ["nested", "triple"],
        "seed": 3,
    }
    study = simstudy.Study("two_gaussians", n=60, replicates=1, **keys)
    simulated = study.run(n_jobs=1, progress=False).isel(replicate=0)
    result = evaluate(*study.sample()[:2], metrics="zero_one", positive=1, **keys)
    assert result.dataset["estimate"].values == pytest.approx(simulated["estimate"].values)
    assert result.chosen == {"k": simulated["chosen_k"][0, 0]}


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["ridge", by_name()], ids=["built-in", "own pipeline"])
def test_categories_and_gaps_are_handled_inside_each_split(mixed, learner):
    frame, y = mixed
    result = evaluate(frame, y, learner=learner, protocol=FOLDS)
    expected = cross_val_predict(by_name(), frame, y, cv=FOLDS)
    assert result.predictions["predicted"].to_numpy() == pytest.approx(expected)
    assert result.estimate == pytest.approx(np.mean((expected - y) ** 2))
    new = pd.DataFrame({"site": ["west", "north"], "age": [30.5, 41], "dose": [np.nan, 2.0]})
    model = pickle.loads(pickle.dumps(result.model))
    assert model.predict(new) == pytest.approx(by_name().fit(frame, y).predict(new))


@pytest.mark.slow
def test_a_tuned_pipeline_keeps_its_gaps_and_its_category_types(mixed):
    frame, y = mixed
    frame = frame.assign(site=frame["site"].map({"north": 1, "south": 2}).astype("category"))
    pipeline = by_name(columns=make_column_selector(dtype_include="category"))
    pipeline.set_params(columntransformer__simpleimputer__add_indicator=True)
    grid = {"ridge__alpha": [1e4, 1.0]}
    with pytest.warns(UserWarning, match="protocol=nested"):
        result = evaluate(frame, y, learner=pipeline, tune=grid, protocol=FOLDS)
    search = GridSearchCV(pipeline, grid, cv=FOLDS, scoring="neg_mean_squared_error").fit(frame, y)
    assert result.chosen == search.best_params_
    assert result.estimate == pytest.approx(-search.best_score_)
    assert result.model.estimator[-1].coef_ == pytest.approx(search.best_estimator_[-1].coef_)


def test_a_pipeline_sees_a_level_that_the_table_lacked():
    frame = pd.DataFrame({"size": ["small", "medium"] * 10})
    y = np.tile([1.0, 2.0], 10) + np.linspace(0, 1e-3, 20)
    order = OrdinalEncoder(categories=[["small", "medium", "large"]])
    model = evaluate(frame, y, learner=make_pipeline(order, Ridge(0)), protocol=FOLDS).model
    assert model.predict(pd.DataFrame({"size": ["large"]})) == pytest.approx([3], abs=0.01)


def test_breast_cancer_agrees_with_scikit_learn():
    data = load_breast_cancer(as_frame=True)
    labels = data.target_names[data.target]
    result = evaluate(data.data, labels, learner="logistic", steps="scale", protocol=FOLDS)
    reference = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10, max_iter=2000))
    shares = cross_val_predict(reference, data.data, labels, cv=FOLDS, method="predict_proba")[:, 1]
    held_out, sick = result.predictions, labels == "malignant"
    assert held_out["probability_malignant"].to_numpy() == pytest.approx(shares, abs=1e-4)
    assert held_out["observed"].tolist() == labels.tolist()
    by_fold = [metrics.roc_auc_score(sick[test], shares[test]) for _, test in FOLDS.split(sick)]
    assert result.estimates.loc[("KFold", "auc"), "estimate"] == pytest.approx(np.mean(by_fold))
    reference.fit(data.data, labels)
    shuffled = data.data.iloc[:, ::-1]
    assert result.model.predict(shuffled).tolist() == reference.predict(data.data).tolist()
    scores = reference.decision_function(data.data)
    assert result.model.decision_function(shuffled) == pytest.approx(scores, abs=1e-3)
    rates = result.figures()["roc"].axes[0].lines[0].get_data()
    assert metrics.auc(*rates) == pytest.approx(metrics.roc_auc_score(sick, shares), abs=1e-4)


@pytest.mark.slow
def test_several_classes_and_a_choice_among_learners():
    x, codes = load_iris(return_X_y=True)
    labels = np.array(["c", "a", "b"])[codes]
    result = evaluate(x, labels, tune={"learner": ["constant", "tree"]})
    assert result.chosen == {"learner": "tree"}
    assert result.dataset["protocol"].item() == "nested"
    assert result.model.predict(x).tolist() == labels.tolist()
    assert result.model.classes_[result.model.predict_proba(x).argmax(1)].tolist() == [*labels]


def test_without_a_refit_the_tested_model_is_returned(mixed):
    frame, y = mixed
    result = evaluate(frame, y, protocol=protocols.Holdout(refit=False))
    held_out = result.predictions
    assert len(held_out) == 12
    assert result.model.predict(frame.iloc[held_out["row"]]) == pytest.approx(held_out["predicted"])


def test_bootstrap_predictions_come_from_models_that_had_not_seen_the_row():
    rng = np.random.default_rng(2)
    x, y = rng.normal(size=(40, 2)), rng.normal(size=40)
    with pytest.warns(UserWarning, match="memorise"):
        result = evaluate(x, y, learner=learners.KNN(k=1), protocol="optimism_bootstrap")
    assert len(result.predictions) == 40
    assert (result.predictions["predicted"] != y).all()


def test_groups_are_kept_together_unless_a_warning_says_otherwise(grouped):
    x, y, groups = grouped
    keys = {"groups": groups, "learner": learners.KNN(k=1)}
    assert evaluate(x, y, **keys).estimate > 0.5
    with pytest.warns(UserWarning, match="protocol.kfold.grouped=true"):
        assert evaluate(x, y, protocol="kfold", **keys).estimate < 0.01


def test_no_errors_still_give_an_interval():
    y = np.arange(40) % 2
    result = evaluate(10.0 * y + np.linspace(0, 1, 40), y)
    assert result.estimate == 0
    assert result.interval == pytest.approx((0, 0.0881), abs=1e-4)  # Clopper-Pearson, 0 of 40


@pytest.mark.parametrize(
    ("keys", "remedy"),
    [
        ({"steps": learners.Screen(keep=1, inside=False)}, "step.screen.inside=true"),
        ({"protocol": protocols.LeaveOneOut(aggregate="pooled")}, "leave_pair_out"),
        ({"protocol": "loo", "metrics": "auc"}, "loo gives no auc"),
        ({"protocol": "holdout", "tune": {"penalty": [1, 2]}}, "protocol=nested"),
    ],
)
def test_misleading_choices_get_a_remedy(keys, remedy):
    x = np.random.default_rng(3).normal(size=(40, 3))
    with pytest.warns(UserWarning, match=remedy):
        evaluate(x, np.arange(40) % 2, **keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"lerner": "ridge"}, "Did you mean 'learner'"),
        ({"learner": "logistic"}, "logistic is for classification"),
        ({"protocol": "loo", "protocols": "loo"}, "given twice"),
        ({"protocol.kfold.k": 100}, "Lower k"),
        ({"learner": by_name(), "steps": "scale"}, "inside the pipeline"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_input(mixed, keys, message):
    with pytest.raises(InputError, match=message):
        evaluate(*mixed, **keys)


def test_a_pipeline_that_cannot_be_fitted_says_why(mixed):
    with pytest.raises(RunError, match=r"No model could be fitted: .*column"):
        evaluate(*mixed, learner=by_name(columns=["absent"]), protocol="holdout")


def test_a_gap_in_new_rows_is_refused_unless_the_model_imputes(grouped):
    x, y, _ = grouped
    with pytest.raises(InputError, match=r"has no 'x1'.*step=impute"):
        evaluate(x, y, checks=False).model.predict([[0, np.nan, 0]])
    model = evaluate(x, y, steps="impute", checks=False).model
    assert model.predict([[0, np.nan, 0]]) == pytest.approx(model.predict([[0, x[:, 1].mean(), 0]]))


@pytest.mark.slow
def test_another_result_is_never_replaced_silently(mixed, tmp_path):
    keys = {"out": tmp_path, "report": False}
    first = evaluate(*mixed, **keys).estimate
    assert evaluate(*mixed, **keys).estimate == first
    with pytest.raises(InputError, match="overwrite=true"):
        evaluate(*mixed, seed=1, **keys)
    assert simstudy.load(tmp_path)["estimate"].item() == first
    with pytest.raises(InputError, match="is an input"):
        evaluate(tmp_path / "predictions.csv", target="observed", overwrite=True, **keys)
    evaluate(*mixed, seed=1, overwrite=True, **keys)
    assert simstudy.load(tmp_path)["estimate"].item() != first


@pytest.mark.slow
def test_a_file_that_went_with_an_earlier_result_is_not_named_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["x", "y"]).to_csv(
        "rows.csv", index=False
    )
    words = ("evaluate", "data=rows.csv", "target=y", "out=out", "report=false", "overwrite=true")
    assert "new_predictions.csv" in said(*words, "predict=rows.csv")[1]
    assert "Wrote results.nc, predictions.csv in out" in said(*words)[1]


@pytest.mark.slow
def test_a_name_may_begin_with_a_tilde(mixed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.concat(mixed, axis=1).to_csv(tmp_path / "~draft.csv", index=False)
    words = ["data=~draft.csv", "target=response", "predict=~draft.csv", "report=false"]
    assert main(["evaluate", *words, "out=~draft"]) == 0
    assert (tmp_path / "~draft" / "new_predictions.csv").exists()


@pytest.mark.slow
def test_names_stay_text_and_the_report_can_be_rebuilt(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(5).normal(size=60)
    target, labels = "<b>[red]$x_$", np.where(x > 0.3, "=1+1", r"<i>$\bad$")
    pd.DataFrame({"x": x, target: labels}).to_csv("my table.csv", index=False)
    pd.DataFrame({"x": [3, -3]}).to_csv("new.csv", index=False)
    assert (
        main(["evaluate", "data=my table.csv", f"target={target}", "predict=new.csv", "out=o"]) == 0
    )
    assert target in capsys.readouterr().out
    page = Path("o/report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;[red]$x_$" in page
    assert "<b>" not in page
    assert "<i>" not in page
    assert pd.read_csv("o/new_predictions.csv")["predicted"].tolist() == ["'=1+1", r"<i>$\bad$"]
    Path("o/report.html").unlink()
    assert main(["report", "o"]) == 0
    assert Path("o/report.html").read_text(encoding="utf-8") == page


def test_new_rows_keep_their_identifiers_and_odd_ones_are_named(mixed, tmp_path, capsys):
    pd.concat(mixed, axis=1).to_csv(tmp_path / "old.csv", index=False)
    (tmp_path / "new.csv").write_text("=id,dose,age,site\n007,1,40,west\n008,1,600,north\n")
    words = [f"data={tmp_path / 'old.csv'}", "target=response", f"predict={tmp_path / 'new.csv'}"]
    assert main(["evaluate", *words, "report=false", f"out={tmp_path / 'o'}"]) == 0
    lines = (tmp_path / "o" / "new_predictions.csv").read_text().splitlines()
    assert [line.split(",")[:2] for line in lines] == [["row", "'=id"], ["2", "007"], ["3", "008"]]
    printed = capsys.readouterr().out
    assert "New row 2 has site = west" in printed
    assert "New row 3 has age = 600" in printed


def test_a_class_in_two_spellings_is_refused_unless_it_is_meant():
    x, y = np.arange(40.0) % 7, ["Yes", "No"] * 19 + ["yes", "No"]
    with pytest.raises(InputError, match=r"'yes' in row 38, and 'Yes' elsewhere.*categorical="):
        evaluate(x, y)
    with pytest.warns(UserWarning, match="'yes' has only 1"):
        assert len(evaluate(x, y, categorical=["y"]).model.classes_) == 3


def test_an_error_rate_stands_beside_that_of_guessing():
    x = np.random.default_rng(6).normal(size=80)
    said = " ".join(repr(evaluate(x, np.arange(80) < 12)).split())
    assert "against 0.150 for always naming the largest class" in said
    assert "The AUC on new rows" in said
