import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from internals import Grid, Splits, batched_twin
from sklearn import discriminant_analysis, linear_model, neighbors, tree
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from support import fit, index_pairs, one, stream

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


def data(n, p, classes, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, p))
    if not classes:
        return one(x, x[:, 0] + rng.standard_normal(n))
    y = np.arange(n) % classes
    return one(x + 0.7 * y[:, None] * (np.arange(p) < 2), y, classes)


def logistic(c):
    return linear_model.LogisticRegression(C=c, solver="newton-cg", tol=1e-12, max_iter=1000)


def lda():
    return discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr")


def assert_agrees(learner, twin, sample, plan, steps=None, tolerance=1e-7):
    splits = plan.procedure.scheme.plan(sample, stream())
    models = fit(learner, sample, splits, steps=steps)
    new = np.random.default_rng(9).standard_normal((12, sample.features))
    x, y = sample.x[0], sample.y[0]
    on_test = models.predict(sample.x, splits.test, "prediction")[0, :, 0]
    on_new = models.predict(new[None], None, "prediction")[0, :, 0]
    for s, (train, _) in enumerate(index_pairs(splits)):
        twin.fit(x[train], y[train])
        rows = slice(None) if splits.test is None else splits.test[0, s]
        np.testing.assert_allclose(on_test[s], twin.predict(x[rows]), atol=tolerance)
        np.testing.assert_allclose(on_new[s], twin.predict(new), atol=tolerance)
        if sample.classes and learner.gives("probability"):
            expected = twin.predict_proba(new)
            shares = models.predict(new[None], None, "probability")[0, s, 0]
            np.testing.assert_allclose(
                shares, expected[:, 1] if sample.classes == 2 else expected, atol=tolerance
            )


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
    assert_agrees(learner, twin, data(39, p, classes), PLANS[plan], tolerance=1e-6)


@pytest.mark.parametrize("learner", [Ridge(0), Ridge(50)])
def test_rows_taken_in_several_turns_agree_with_scikit_learn(learner):
    sample = data(700, 6, 0)
    sample.x[0, :300, 2] = 0  # this column is dependent at first, and later is not
    assert_agrees(learner, linear_model.Ridge(learner.penalty), sample, KFold(3))
    assert_agrees(learner, linear_model.Ridge(learner.penalty), sample, LooBootstrap(2))


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_on_a_large_design_agrees_with_scikit_learn(classes):
    assert_agrees(Logistic(0.5), logistic(1), data(500, 20, classes), KFold(3), tolerance=1e-6)


def test_unpenalised_logistic_agrees_with_scikit_learn():
    assert_agrees(Logistic(0), logistic(np.inf), data(120, 3, 2), KFold(3), tolerance=1e-6)


@pytest.mark.parametrize("p", [36, 60])
def test_lda_of_low_rank_gives_the_classes_of_scikit_learn(p):
    sample, new = data(40, p, 2), np.random.default_rng(1).standard_normal((200, p))
    splits = KFold(4).procedure.scheme.plan(
        sample, stream()
    )  # the training classes are balanced or not, by chance
    scores = fit(LDA(), sample, splits).predict(new[None], None, "score")[0, :, 0]
    for s, (train, _) in enumerate(index_pairs(splits)):
        twin = discriminant_analysis.LinearDiscriminantAnalysis().fit(
            sample.x[0, train], sample.y[0, train]
        )
        # Older releases divide the scatter by n - K, which only rescales the scores.
        assert np.corrcoef(scores[s], twin.decision_function(new))[0, 1] > 1 - 1e-10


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
    sample.x[0] *= np.arange(1, 9)
    pipeline = make_pipeline(
        SelectKBest(f_classif if classes else f_regression, k=3), StandardScaler(), twin
    )
    steps = {"screen": Screen(keep=3), "scale": Scale()}
    assert_agrees(learner, pipeline, sample, PLANS[plan], steps, 1e-6)


def test_imputing_agrees_with_a_pipeline():
    sample = data(30, 3, 0)
    sample.x[0, ::4, 1] = np.nan
    pipeline = make_pipeline(SimpleImputer(), linear_model.Ridge())
    assert_agrees(Ridge(), pipeline, sample, KFold(3), {"impute": Impute()})


def test_a_step_outside_the_splits_learns_from_all_rows():
    sample = data(30, 20, 0)
    kept = SelectKBest(f_regression, k=2).fit(sample.x[0], sample.y[0]).get_support()
    models = fit(
        Ridge(),
        sample,
        KFold(5).procedure.scheme.plan(sample, stream()),
        steps={"s": Screen(2, inside=False)},
    )
    assert ((models.slopes[0, :, 0, 0] != 0) == kept).all()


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
    sample = one(x, y)
    splits = LeaveOneOut().procedure.scheme.plan(sample, stream())
    splits = splits if plan == "loo" else Splits(n + 1, splits.test, splits.weight, splits.counts)
    predicted = fit(Polynomial(degree, penalty), sample, splits).predict(
        sample.x, None, "prediction"
    )
    for s, (train, _) in enumerate(index_pairs(splits)[:4]):
        exact = reference(
            powers(x[train], degree), y[train], powers(x, degree), [penalty] * (degree + 1)
        )
        np.testing.assert_allclose(predicted[0, s, 0], exact, rtol=1e-6, atol=1e-6)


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
    x, y = sample.x[0], sample.y[0]
    if collinear:
        x[:, :3] = np.arange(n)[:, None] % 3 == np.arange(3)
    x += offset
    new = offset + np.random.default_rng(3).standard_normal((5, p))
    splits = PLANS[plan].procedure.scheme.plan(sample, stream())
    predicted = fit(Ridge(penalty), sample, splits).predict(new[None], None, "prediction")
    for s, (train, _) in enumerate(index_pairs(splits)[:3]):
        design, rows = (np.c_[np.ones(len(a)), a].tolist() for a in (x[train], new))
        exact = reference(design, y[train], rows, [None] + [penalty] * p)
        np.testing.assert_allclose(predicted[0, s, 0], exact, rtol=1e-6, atol=1e-6)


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
    sample, spoiled = data(24, p, classes), data(24, p, classes)
    splits = PLANS[plan].procedure.scheme.plan(sample, stream())
    held = splits.counts[0, 2] == 0
    if changed != "y":
        spoiled.x[0, held] *= 1e8
    if changed != "x":
        spoiled.y[0, held] = 1 - spoiled.y[0, held] if classes else 1e8 * spoiled.y[0, held]
    output = "score" if classes else "prediction"
    with np.errstate(all="ignore"):
        before, after = (
            fit(learner, s, splits, steps=steps).predict(sample.x, None, output)
            for s in (sample, spoiled)
        )
    np.testing.assert_allclose(after[0, 2], before[0, 2], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    "learner", [Logistic(), Logistic(0), LDA(), KNN(3), Constant(), Tree(), SVM()]
)
@pytest.mark.parametrize("label", [0, 1])
def test_one_training_class_predicts_that_class(learner, label):
    sample = data(12, 2, 2)
    sample.y[0] = label
    sample.y[0, 5] = 1 - label
    models = fit(learner, sample, LeaveOneOut().procedure.scheme.plan(sample, stream()))
    assert (models.predict(sample.x, None, "prediction")[0, 5] == label).all()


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
    sample = data(20, p, classes)
    splits, grid = PLANS[plan].procedure.scheme.plan(sample, stream()), Grid.of(learner, tune, {})
    output = "score" if classes else "prediction"
    models = grid.fit(sample, splits)
    together = models.predict(sample.x, None, output)
    for c, candidate in enumerate(grid.candidates):
        alone = fit(candidate, sample, splits).predict(sample.x, None, output)
        np.testing.assert_allclose(together[:, :, c], alone[:, :, 0], rtol=1e-7, atol=1e-7)
    choice = (np.arange(len(splits)) % len(grid))[None, :, None]
    picked = models.pick(choice).predict(sample.x, None, output)
    np.testing.assert_allclose(
        picked, np.take_along_axis(together, choice[..., None], 2), atol=1e-12
    )


@pytest.mark.parametrize(
    ("estimator", "twin"),
    [
        (linear_model.LogisticRegression(), "Logistic()"),
        (linear_model.LogisticRegression(C=4), "Logistic(penalty=0.125)"),
        (
            linear_model.LogisticRegression(class_weight="balanced"),
            "Logistic(class_weight='balanced')",
        ),
        (linear_model.LogisticRegression(class_weight={0: 1, 1: 3}), None),
        (linear_model.LinearRegression(), "Ridge(penalty=0.0)"),
        (discriminant_analysis.LinearDiscriminantAnalysis(), "LDA()"),
        (neighbors.KNeighborsClassifier(weights="distance"), None),
    ],
)
def test_batched_twins(estimator, twin):
    assert batched_twin(Estimator(estimator)) == twin


def test_fixed_ignores_its_data():
    models = fit(Fixed((2, -1), 0.5), data(10, 2, 0))
    assert models.predict(np.array([[[1.0, 3.0]]]), None, "prediction").item() == -0.5


def test_the_adapter_repeats_rows_and_passes_no_weights():
    seen = []

    class Recorder:
        def fit(self, x, y):
            seen.append(np.sort(y))

        def predict(self, x):
            return np.zeros(len(x))

    sample = one(np.zeros(8), np.arange(8))
    splits = LooBootstrap(3).procedure.scheme.plan(sample, stream())
    fit(Estimator(Recorder()), sample, splits).predict(sample.x, None, "prediction")
    np.testing.assert_array_equal(seen, [train for train, _ in index_pairs(splits)])


@given(st.integers(3, 25), st.integers(1, 30), st.floats(1e-3, 1e3), st.integers(0, 99))
def test_ridge_satisfies_its_normal_equations(n, p, penalty, seed):
    sample = data(n, p, 0, seed)
    models = fit(Ridge(penalty), sample)
    residual = sample.y[0] - models.predict(sample.x, None, "prediction")[0, 0, 0]
    np.testing.assert_allclose(sample.x[0].T @ residual, penalty * models.slopes.ravel(), atol=1e-9)
    assert abs(residual.sum()) < 1e-9


@given(st.integers(8, 90), st.integers(1, 6), st.integers(2, 4), st.integers(0, 99))
def test_neighbours_of_any_depth_match_a_full_sort(n, k, folds, seed):
    sample = data(n, 1, 0, seed)
    sample.x[0].sort(0)
    test = np.arange(n // folds)[None, None]  # neighbours held out together force a deeper search
    k = min(k, n - test.size)
    test = np.repeat(test, 9, 1)  # splits that share their queries share one ordering
    models = fit(KNN(k), sample, Splits.holding_out(n, test))
    predicted = models.predict(sample.x, test, "prediction")
    np.testing.assert_allclose(predicted, sample.y[0, n // folds : n // folds + k].mean())


@pytest.mark.parametrize("gap", [1e-3, 1e-6, 1e-9, 1e-12])
@pytest.mark.parametrize("scale", [1e-30, 1.0, 1e30])
def test_neighbours_are_told_apart_beyond_single_precision(gap, scale):
    x = scale * (1 + gap * np.random.default_rng(0).permutation(40))
    sample = one(x[:, None], np.argsort(np.argsort(x)).astype(float))
    predicted = fit(KNN(5), sample).predict(np.zeros((1, 20, 1)), None, "prediction")
    np.testing.assert_array_equal(predicted, np.mean([0, 1, 2, 3, 4]))
