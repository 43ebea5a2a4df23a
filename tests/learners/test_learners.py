import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import discriminant_analysis, linear_model, neighbors, tree
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from support_fits import (
    evaluated,
    fitted,
    held_out,
    output_of,
    outputs_by_split,
    splits_of,
    table,
)
from support_learners import (
    assert_agrees,
    assert_path_is_its_candidates,
    data,
    fit_without,
    pairs_of,
)

from simstudy import Study
from simstudy.learners import (
    KNN,
    LDA,
    SVM,
    Constant,
    Estimator,
    Fixed,
    Impute,
    Logistic,
    Polynomial,
    Ridge,
    Scale,
    Screen,
    Tree,
)
from simstudy.protocols import KFold, LeaveOneOut, LooBootstrap

PLANS = {"folds": KFold(4), "loo": LeaveOneOut(), "bootstrap": LooBootstrap(5)}


def logistic(c):
    return linear_model.LogisticRegression(C=c, solver="newton-cg", tol=1e-12, max_iter=1000)


def lda():
    return discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr")


def assert_is(learner, twin, sample, plan, steps=None, tolerance=1e-7):
    new = np.random.default_rng(9).standard_normal((12, sample.x.shape[1]))
    outputs = "prediction probability" if sample.classes else "prediction"
    assert_agrees(learner, twin.fit, sample, plan, outputs, tolerance, 1e-7, new, steps=steps)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("plan", [KFold(4), LeaveOneOut()], ids=["folds", "loo"])
@pytest.mark.parametrize(
    ("learner", "twin", "p", "classes"),
    [
        (Ridge(0.7), linear_model.Ridge(0.7), 4, 0),
        (Ridge(0.7), linear_model.Ridge(0.7), 70, 0),
        (Ridge(2, intercept=False), linear_model.Ridge(2, fit_intercept=False), 4, 0),
        (
            Polynomial(3),
            make_pipeline(PolynomialFeatures(3), linear_model.LinearRegression()),
            1,
            0,
        ),
        (LDA(), lda(), 4, 2),
        (LDA(), lda(), 4, 3),
        (KNN(4), neighbors.KNeighborsRegressor(4), 3, 0),
    ],
)
def test_the_models_of_folds_agree_with_scikit_learn_on_new_rows(learner, twin, p, classes, plan):
    """Folds share work that the splits of a user do not, and only the truth shows their models."""

    def source(n, rng):
        rows, new = data(n, p, classes), data(12, p, classes, 9)
        return rows.x, rows.y, new.x, new.y

    keys = {"n": 15, "metrics": "brier" if classes else "squared", "against": "tested"}
    ours, theirs = (
        next(iter(Study(source, one, plan, **keys).replay(0).values())) for one in (learner, twin)
    )
    assert ours["truth_tested"] == pytest.approx(theirs["truth_tested"], abs=1e-7)
    assert ours["truth_tested"] != pytest.approx(ours["truth"])


@pytest.mark.slow_but_first
@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize(
    ("learner", "twin", "p", "classes"),
    [
        (Ridge(0.7), linear_model.Ridge(0.7), 4, 0),
        (Ridge(0.7), linear_model.Ridge(0.7), 70, 0),
        (Ridge(2, intercept=False), linear_model.Ridge(2, fit_intercept=False), 4, 0),
        (Ridge(0), linear_model.LinearRegression(), 4, 0),
        (
            Polynomial(3, 0.1),
            make_pipeline(PolynomialFeatures(3), linear_model.Ridge(0.1, fit_intercept=False)),
            1,
            0,
        ),
        (Logistic(0.25), logistic(2), 4, 2),
        (Logistic(0.5), logistic(1), 60, 2),
        (Logistic(0.5), logistic(1), 4, 3),
        (LDA(), lda(), 4, 2),
        (LDA(), lda(), 4, 3),
        (KNN(4), neighbors.KNeighborsRegressor(4), 3, 0),
        (KNN(4), neighbors.KNeighborsClassifier(4), 3, 2),
        (KNN(5), neighbors.KNeighborsClassifier(5), 3, 3),
        (Constant(), DummyRegressor(), 2, 0),
        (Constant(), DummyClassifier(), 2, 2),
        (Constant(), DummyClassifier(), 2, 3),
        (Tree(max_depth=2), tree.DecisionTreeClassifier(max_depth=2), 1, 2),
        (Tree(max_depth=2), tree.DecisionTreeRegressor(max_depth=2), 1, 0),
    ],
    ids=lambda value: getattr(value, "label", None),
)
def test_agrees_with_scikit_learn(learner, twin, p, classes, plan):
    assert_is(learner, twin, data(39, p, classes), PLANS[plan], tolerance=1e-6)


@pytest.mark.parametrize("learner", [Ridge(0), Ridge(50)])
def test_rows_taken_in_several_turns_agree_with_scikit_learn(learner):
    sample = data(700, 6, 0)
    sample.x[:300, 2] = 0  # this column is dependent at first, and later is not
    assert_is(learner, linear_model.Ridge(learner.penalty), sample, KFold(3))
    assert_is(learner, linear_model.Ridge(learner.penalty), sample, LooBootstrap(2))


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_on_a_large_design_agrees_with_scikit_learn(classes):
    assert_is(Logistic(0.5), logistic(1), data(500, 20, classes), KFold(3), tolerance=1e-6)


def test_unpenalised_logistic_agrees_with_scikit_learn():
    assert_is(Logistic(0), logistic(np.inf), data(120, 3, 2), KFold(3), tolerance=1e-6)


@pytest.mark.parametrize("p", [36, 60])
def test_lda_of_low_rank_gives_the_classes_of_scikit_learn(p):
    sample, new = data(40, p, 2), np.random.default_rng(1).standard_normal((200, p))
    pairs = pairs_of(KFold(4), 40)  # the training classes are balanced or not, by chance
    found = outputs_by_split(LDA(), sample, pairs, new, "score")
    for scores, (train, _) in zip(found, pairs, strict=True):
        twin = discriminant_analysis.LinearDiscriminantAnalysis()
        twin.fit(sample.x[train], sample.y[train])
        # Older releases divide the scatter by n - K, which only rescales the scores.
        assert np.corrcoef(scores, twin.decision_function(new))[0, 1] > 1 - 1e-10


@pytest.mark.slow_but_first
@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize(
    ("learner", "twin", "classes"),
    [
        (Ridge(3), linear_model.Ridge(3), 0),
        (KNN(3), neighbors.KNeighborsClassifier(3), 2),
        (Logistic(), logistic(1), 3),
        (Estimator(linear_model.Lasso(0.1)), linear_model.Lasso(0.1), 0),
    ],
)
def test_steps_agree_with_a_pipeline(learner, twin, classes, plan):
    sample = data(36, 8, classes)
    sample.x[:] *= np.arange(1, 9)
    pipeline = make_pipeline(
        SelectKBest(f_classif if classes else f_regression, k=3), StandardScaler(), twin
    )
    steps = {"screen": Screen(keep=3), "scale": Scale()}
    assert_is(learner, pipeline, sample, PLANS[plan], steps, 1e-6)


def test_imputing_agrees_with_a_pipeline():
    sample = data(30, 3, 0)
    sample.x[::4, 1] = np.nan
    pipeline = make_pipeline(SimpleImputer(), linear_model.Ridge())
    assert_is(Ridge(), pipeline, sample, KFold(3), {"impute": Impute()})


def test_a_step_outside_the_splits_learns_from_all_rows():
    sample = data(30, 20, 0)
    kept = SelectKBest(f_regression, k=2).fit_transform(sample.x, sample.y)
    found = evaluated(sample, KFold(5), steps=Screen(2, inside=False))
    np.testing.assert_allclose(
        held_out(found), held_out(evaluated(table(kept, sample.y), KFold(5)))
    )


def reference(design, y, new, penalties):
    """Predictions from the penalised normal equations, in 600 digits; zero is a limit."""
    with mpmath.workdps(600):
        a = mpmath.matrix(design)
        gram = a.T * a + mpmath.diag(
            [0 if p is None else p or mpmath.mpf(10) ** -300 for p in penalties]
        )
        return np.array(
            (mpmath.matrix(new) * mpmath.lu_solve(gram, a.T * mpmath.matrix(list(y)))).tolist(),
            float,
        )[:, 0]


def powers(x, degree):
    with mpmath.workdps(600):
        return [[mpmath.mpf(float(v)) ** j for j in range(degree + 1)] for v in x]


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("n", "degree", "penalty", "offset"),
    [
        (10, 9, 0, 0),
        (10, 9, 1e-12, 0),
        (40, 15, 0, 0),
        (6, 9, 0, 0),
        (6, 9, 1e-6, 0),
        (30, 5, 0, 1e3),
        (30, 9, 0, 1e6),
        (30, 5, 1e-3, 1e3),
        (30, 9, 1e-8, 100),
        (30, 0, 2, 0),
        (300, 7, 1e-9, 10),
    ],
)
@pytest.mark.parametrize("plan", ["folds", "loo"])
def test_polynomial_matches_high_precision(n, degree, penalty, offset, plan):
    rng = np.random.default_rng(n + degree)
    u = rng.random(n + 1)
    x, y = offset + u, np.sin(6 * u) + 0.3 * rng.standard_normal(n + 1)
    sample, learner = table(x, y), Polynomial(degree, penalty)
    pairs = [(np.delete(np.arange(n + 1), row), [row]) for row in range(4)]
    if plan == "loo":
        predicted = held_out(evaluated(sample, "loo", learner))[:, None]
    else:
        predicted = outputs_by_split(learner, sample, pairs, sample.x)
    for s, (train, test) in enumerate(pairs):
        at = powers(x[test] if plan == "loo" else x, degree)
        exact = reference(powers(x[train], degree), y[train], at, [penalty] * (degree + 1))
        np.testing.assert_allclose(predicted[s], exact, rtol=1e-6, atol=1e-6)


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("n", "p", "penalty", "offset", "collinear"),
    [
        (12, 20, 0, 0, False),
        (12, 12, 0, 0, False),
        (12, 20, 1e-9, 1e4, False),
        (25, 4, 0, 1e8, False),
        (25, 4, 0, 0, True),
    ],
)
@pytest.mark.parametrize("plan", PLANS)
def test_ridge_matches_high_precision(n, p, penalty, offset, collinear, plan):
    sample = data(n, p, 0)
    x, y = sample.x, sample.y
    if collinear:
        x[:, :3] = np.arange(n)[:, None] % 3 == np.arange(3)
    x += offset
    new = offset + np.random.default_rng(3).standard_normal((5, p))
    pairs = pairs_of(PLANS[plan], n)[:3]
    predicted = outputs_by_split(Ridge(penalty), sample, pairs, new)
    tested = evaluated(sample, PLANS[plan], Ridge(penalty)).predictions
    for s, (train, _) in enumerate(pairs):
        own = tested[tested.split == s]
        design, rows = (
            np.c_[np.ones(len(a)), a].tolist() for a in (x[train], np.r_[new, x[own.row]])
        )
        exact = reference(design, y[train], rows, [None] + [penalty] * p)
        np.testing.assert_allclose(np.r_[predicted[s], own.predicted], exact, rtol=1e-6, atol=1e-6)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("changed", ["x", "y", "both"])
@pytest.mark.parametrize(
    ("learner", "p", "classes", "steps"),
    [
        (Ridge(0), 3, 0, {}),
        (Ridge(1), 40, 0, {}),
        (Ridge(1), 5, 0, {"scale": Scale(), "screen": Screen(keep=2)}),
        (Polynomial(5, 1e-3), 1, 0, {}),
        (Polynomial(0), 1, 0, {}),
        (Logistic(), 3, 2, {}),
        (Logistic(0), 20, 2, {}),
        (LDA(), 3, 2, {}),
        (KNN(3), 3, 0, {}),
        (Constant(), 1, 0, {}),
    ],
)
def test_held_out_rows_do_not_move_the_model(learner, p, classes, steps, changed, plan):
    sample, (train, held) = data(24, p, classes), pairs_of(PLANS[plan], 24)[0]
    if changed != "y":
        sample.x[held] *= 1e8
    if changed != "x":
        sample.y[held] = 1 - sample.y[held] if classes else 1e8 * sample.y[held]
    output = "score" if classes else "prediction"
    if learner == Logistic(0):  # it has no optimum, so a fit to fewer rows may stop elsewhere
        before, pairs = data(24, p, classes), pairs_of(PLANS[plan], 24)[:3]
        found = (outputs_by_split(learner, s, pairs, before.x, output)[0] for s in (sample, before))
        np.testing.assert_allclose(*found, rtol=1e-9, atol=1e-9)
        return
    result = evaluated(sample, PLANS[plan], learner, steps=steps)
    alone = output_of(fitted(learner, sample.take(train), steps=steps), sample.x[held], output)
    first = result.dataset["split"].values == 0
    np.testing.assert_allclose(held_out(result, output)[first], alone, rtol=1e-9, atol=1e-9)


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    "learner", [Logistic(), Logistic(0), LDA(), KNN(3), Constant(), Tree(), SVM()]
)
@pytest.mark.parametrize("label", [0, 1])
def test_one_training_class_predicts_that_class(learner, label):
    sample = data(12, 2, 2)
    sample.y[:] = label
    assert (held_out(fit_without(learner, sample, 2, sample.x)) == label).all()
    sample.y[5] = 1 - label
    assert held_out(evaluated(sample, "loo", learner))[5] == label


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("learner", "tune", "p", "classes"),
    [
        (Polynomial(), {"degree": [4, 0, 2], "penalty": [1.0, 0.0, 1e-3]}, 1, 0),
        (Ridge(), {"penalty": [0.0, 5.0], "intercept": [True, False]}, 3, 0),
        (Logistic(), {"penalty": [0.1, 10.0]}, 3, 2),
        (KNN(), {"k": [7, 1, 12]}, 3, 2),
        (Tree(), {"learner": [LDA(), SVM(), KNN(1)]}, 3, 2),
    ],
)
@pytest.mark.parametrize("plan", PLANS)
def test_a_path_equals_its_candidates_fitted_alone(learner, tune, p, classes, plan):
    output, sample = "score" if classes else "prediction", data(20, p, classes)
    assert_path_is_its_candidates(learner, tune, sample, PLANS[plan], output, 1e-7, 1e-7)


def test_fixed_ignores_its_data():
    assert fitted(Fixed((2, -1), 0.5), data(10, 2, 0)).predict([[1.0, 3.0]]) == -0.5


def test_the_adapter_repeats_rows_and_passes_no_weights():
    """A spy's `fit` takes no weights, and the built-in mean is that of the rows that it saw."""
    sample = data(8, 1, 0)
    pairs, found = (
        splits_of(LooBootstrap(3), sample),
        evaluated(sample, LooBootstrap(3), Constant()),
    )
    assert [len(train) for train, _ in pairs] == [8] * 3
    means = np.array([sample.y[train].mean() for train, _ in pairs])
    np.testing.assert_allclose(held_out(found), means[found.predictions.split])


@pytest.mark.slow
@given(st.integers(3, 25), st.integers(1, 30), st.floats(1e-3, 1e3), st.integers(0, 99))
def test_ridge_satisfies_its_normal_equations(n, p, penalty, seed):
    sample = data(n, p, 0, seed)
    result = evaluated(sample, learner=Ridge(penalty))
    residual, slopes = sample.y - result.model.predict(sample.x), result.coefficients.values[1:, 0]
    np.testing.assert_allclose(sample.x.T @ residual, penalty * slopes, atol=1e-9)
    assert abs(residual.sum()) < 1e-9


@pytest.mark.parametrize("gap", [1e-3, 1e-6, 1e-9, 1e-12])
@pytest.mark.parametrize("scale", [1e-30, 1.0, 1e30])
def test_neighbours_are_told_apart_beyond_single_precision(gap, scale):
    x = scale * (1 + gap * np.random.default_rng(0).permutation(40))
    model = fitted(KNN(5), table(x, np.argsort(np.argsort(x))))
    np.testing.assert_array_equal(model.predict(np.zeros((20, 1))), np.mean([0, 1, 2, 3, 4]))
