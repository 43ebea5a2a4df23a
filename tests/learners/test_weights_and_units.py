"""Row weights against scikit-learn, and what a change of units or of weights must leave alone."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn import dummy, ensemble, linear_model, svm, tree
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge as SklearnKernelRidge
from sklearn.preprocessing import StandardScaler
from support_fits import (
    evaluated,
    finest,
    fitted,
    held_out,
    output_of,
    outputs_by_split,
    table,
)
from support_learners import (
    data,
    pairs_of,
)

from simstudy import RunError, learners
from simstudy.learners import (
    KNN,
    LDA,
    SVM,
    Boosting,
    Constant,
    Forest,
    Impute,
    KernelRidge,
    Lasso,
    Logistic,
    NaiveBayes,
    Polynomial,
    Ridge,
    Scale,
    Screen,
    Tree,
)
from simstudy.protocols import KFold

N = 60
WEIGHTS = np.random.default_rng(1).lognormal(3, 1, N)
STEPS = {"impute": Impute(), "screen": Screen(keep=2), "scale": Scale()}


def weighted(sample, weights):
    return replace(sample, keys={"weights": np.asarray(weights, float)})


def outputs(learner, sample, at=None, steps=None):
    """The finest kind of output that the learner gives."""
    model = fitted(learner, sample, steps=steps)
    return output_of(model, sample.x if at is None else at, finest(learner, sample.classes))


def named(value):
    return getattr(value, "label", None)


LEAVES = {"min_samples_leaf": 6, "max_depth": 3}  # in small nodes, several features would tie
PRUNED = {"min_samples_leaf": 6, "ccp_alpha": 0.03}
LOGISTIC = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12)


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("learner", "reference", "classes", "atol"),
    [
        (Ridge(5), linear_model.Ridge(5), 0, 1e-10),
        (Constant(), dummy.DummyRegressor(), 0, 1e-12),
        (Constant(), dummy.DummyClassifier(), 3, 1e-12),
        (Logistic(), LOGISTIC, 2, 1e-8),
        (Logistic(), LOGISTIC, 3, 1e-8),
        (Lasso(0.1, 0.5), linear_model.ElasticNet(0.1, tol=1e-12), 0, 1e-7),
        (KernelRidge(), SklearnKernelRidge(kernel="rbf"), 0, 1e-10),
        (SVM(), svm.SVR(tol=1e-8), 0, 2e-3),
        (SVM(), svm.SVC(tol=1e-8), 2, 2e-3),
        (SVM(), svm.SVC(tol=1e-8), 3, 0),
        (SVM(kernel="linear"), svm.SVC(kernel="linear", tol=1e-8), 2, 2e-3),
        (SVM(kernel="linear"), svm.SVC(kernel="linear", tol=1e-8), 3, 0),
        (Tree(**LEAVES), tree.DecisionTreeRegressor(**LEAVES), 0, 1e-12),
        (Tree(**PRUNED), tree.DecisionTreeRegressor(**PRUNED), 0, 1e-12),
        (Tree(**LEAVES), tree.DecisionTreeClassifier(**LEAVES), 2, 1e-12),
        (Tree(**PRUNED), tree.DecisionTreeClassifier(**PRUNED), 3, 1e-12),
        (Forest(2, None, 3, 6, bootstrap=False), tree.DecisionTreeRegressor(**LEAVES), 0, 1e-12),
        (Boosting(5, **LEAVES), ensemble.GradientBoostingRegressor(**LEAVES), 0, 1e-10),
        (Boosting(5, **LEAVES), ensemble.GradientBoostingClassifier(**LEAVES), 2, 1e-10),
    ],
    ids=named,
)
def test_weighted_fits_agree_with_scikit_learn(learner, reference, classes, atol):
    sample, output = weighted(data(N, 3, classes), WEIGHTS), finest(learner, classes)
    if learner.label == "boosting":
        reference.set_params(n_estimators=5)
    x, y, pairs = sample.x, sample.y, pairs_of(KFold(3), N)
    found = outputs_by_split(learner, sample, pairs, x, output)
    for ours, (train, _) in zip(found, pairs, strict=True):
        reference.fit(x[train], y[train], sample_weight=WEIGHTS[train] / WEIGHTS.mean())
        np.testing.assert_allclose(ours[train], output_of(reference, x[train], output), 0, atol)


@pytest.mark.parametrize("features", [3, 70])
def test_whole_weights_act_in_lda_as_repeated_rows(features):
    sample, times = data(N, features, 2), np.arange(N) % 5 + 1
    x, y = np.repeat(sample.x, times, 0), np.repeat(sample.y, times)
    expected = LinearDiscriminantAnalysis().fit(x, y).predict_proba(sample.x)[:, 1]
    assert outputs(LDA(), weighted(sample, times)) == pytest.approx(expected, abs=0.01)
    assert outputs(LDA(), weighted(sample, times)) == pytest.approx(
        outputs(LDA(), table(x, y, 2), sample.x)
    )


def test_leaving_one_out_of_a_weighted_polynomial_refits_it():
    sample = weighted(data(N, 1, 0), WEIGHTS)
    x, y = sample.x[:, 0], sample.y
    found = held_out(evaluated(sample, "loo", Polynomial(2)))
    for row, train in enumerate(~np.eye(N, dtype=bool)):
        expected = np.polyval(np.polyfit(x[train], y[train], 2, w=np.sqrt(WEIGHTS[train])), x[row])
        assert found[row] == pytest.approx(expected)


def test_impute_and_scale_use_the_weights():
    sample = weighted(data(N, 3, 0), WEIGHTS)
    x, y = sample.x, sample.y
    x[:9, 0] = np.nan
    filled = np.nan_to_num(x, nan=np.average(x[9:, 0], weights=WEIGHTS[9:]))
    scaled = StandardScaler().fit_transform(filled, sample_weight=WEIGHTS)
    expected = linear_model.Ridge(30).fit(scaled, y, WEIGHTS / WEIGHTS.mean()).predict(scaled)
    found = outputs(Ridge(30), sample, steps={"impute": Impute(), "scale": Scale()})
    assert found == pytest.approx(expected)


CASES = [
    *((one, 0) for one in (Ridge(), Lasso(), KernelRidge(), Constant(), SVM(), SVM(1, "linear"))),
    *((one, 0) for one in (Tree(**LEAVES), Boosting(5, **LEAVES))),
    *((one, 2) for one in (Logistic(), Logistic(0), Lasso(0.02), LDA(), NaiveBayes(), SVM())),
    *((one, 3) for one in (Logistic(), Lasso(0.02), LDA(), SVM(1, "linear"), Tree(1))),
]
RANDOM = [(Forest(5), 0), (Forest(5), 2), (Tree(), 3), (Boosting(5, subsample=0.7), 3)]


def tolerance(learner):
    return 3e-3 if learner.label == "svm" else 1e-5


@pytest.mark.slow_but_first
@pytest.mark.parametrize(("learner", "classes"), CASES + RANDOM, ids=named)
def test_the_scale_of_the_weights_changes_no_fit(learner, classes):
    sample = data(N, 3, classes)
    expected = outputs(learner, weighted(sample, WEIGHTS), steps=STEPS)
    for factor in 1e-300, 0.37, 1e305:
        found = outputs(learner, weighted(sample, factor * WEIGHTS), steps=STEPS)
        np.testing.assert_allclose(found, expected, 0, 1e-7)
    equal = outputs(learner, weighted(sample, np.full(N, 0.1)), steps=STEPS)
    np.testing.assert_allclose(equal, outputs(learner, sample, steps=STEPS), 0, 1e-7)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("steps", [{}, STEPS], ids=["alone", "after steps"])
@pytest.mark.parametrize(("learner", "classes"), CASES + RANDOM, ids=named)
def test_a_row_of_weight_zero_is_absent(learner, classes, steps):
    kept, extra = data(N, 3, classes), data(20, 3, classes, seed=5)
    x, y = np.vstack([kept.x, 1e3 * extra.x]), np.r_[kept.y, extra.y[::-1]]
    padded = weighted(table(x, y, classes), np.r_[WEIGHTS, np.zeros(20)])
    expected = outputs(learner, weighted(kept, WEIGHTS), steps=steps)
    np.testing.assert_allclose(outputs(learner, padded, kept.x, steps=steps), expected, 0, 1e-7)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("absent", range(3))
@pytest.mark.parametrize("name", ["SVM", "Logistic", "LDA", "Lasso", "Tree", "Forest", "Boosting"])
def test_a_class_of_weight_zero_is_never_predicted(name, absent):
    y = np.arange(N) % 3
    sample = weighted(table(5 * y + data(N, 1, 0).x[:, 0] / 3, y, 3), WEIGHTS * (y != absent))
    found = fitted(getattr(learners, name)(), sample).predict(sample.x)
    assert absent not in found
    assert (found == y)[y != absent].all()


@pytest.mark.slow_but_first
@pytest.mark.parametrize(("learner", "classes"), [*CASES, *RANDOM, (KNN(), 2)], ids=named)
def test_after_scaling_no_fit_depends_on_the_units(learner, classes):
    sample, steps = data(N, 4, classes), {"scale": Scale()}
    sample = weighted(sample, WEIGHTS) if learner.label != "knn" else sample
    moved = replace(sample, x=sample.x * [1e-9, 1e6, 1, 1e12] + [0, 1.7e9, -1e6, 0])
    expected = outputs(learner, sample, steps=steps)
    np.testing.assert_allclose(outputs(learner, moved, steps=steps), expected, 0, 1e-5)


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("learner", "classes"),
    [*CASES[:2], *CASES[5:13], *CASES[14:], *RANDOM, (KNN(), 0), (KernelRidge(), 0)],
    ids=named,
)
def test_no_fit_depends_on_the_origin_of_a_feature(learner, classes):
    sample = data(N, 3, classes)
    sample = replace(sample, x=np.round(sample.x * 1024) / 1024)  # so that the shift is exact
    moved = replace(sample, x=sample.x + np.array([1.7e9, 0, -1e5]))
    expected = outputs(learner, sample)
    np.testing.assert_allclose(outputs(learner, moved), expected, 0, tolerance(learner))


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("learner", "classes"),
    [(Ridge(0), 0), (Lasso(0), 0), (Logistic(0), 2), (Lasso(0), 2), (LDA(), 3), *RANDOM],
    ids=named,
)
def test_without_a_penalty_no_fit_depends_on_the_units(learner, classes):
    sample = weighted(data(N, 3, classes), WEIGHTS)
    moved = replace(sample, x=sample.x * [1e-9, 1e9, 1])
    np.testing.assert_allclose(outputs(learner, moved), outputs(learner, sample), 0, 1e-6)


@pytest.mark.parametrize("learner", [Logistic(0), Lasso(0), LDA()], ids=named)
@pytest.mark.parametrize("value", [0.1, 1.7e9 + 0.1])
def test_a_constant_feature_changes_no_fit(learner, value):
    sample = data(N, 2, 2)
    wider = table(np.column_stack([sample.x, np.full(N, value)]), sample.y, 2)
    np.testing.assert_allclose(outputs(learner, wider), outputs(learner, sample), 0, 1e-7)


def test_a_constant_feature_with_gaps_stays_constant():
    sample, steps = data(N, 2, 0), {"impute": Impute(), "scale": Scale()}
    column = np.where(np.arange(N) % 4, 0.1, np.nan)
    wider = weighted(table(np.column_stack([sample.x, column]), sample.y), WEIGHTS)
    expected = outputs(Ridge(), weighted(sample, WEIGHTS), steps=steps)
    assert outputs(Ridge(), wider, steps=steps) == pytest.approx(expected)


def test_one_row_may_carry_nearly_all_the_weight():
    sample = data(3000, 2, 2)
    weights = np.r_[1e4, np.ones(2999)]
    x, y = sample.x, sample.y
    expected = LOGISTIC.fit(x, y, weights / weights.mean()).predict_proba(x)[:, 1]
    assert outputs(Logistic(), weighted(sample, weights)) == pytest.approx(expected)


@pytest.mark.parametrize("extreme", [1e9, 1e12])
def test_logistic_regression_reaches_its_optimum_beside_an_extreme_value(extreme):
    """The extreme row lies on its own class's side, so its loss is 0 and the others decide."""
    sample = data(N, 2, 2)
    x, y = sample.x.copy(), sample.y
    sample.x[1, 0] = extreme
    others = np.arange(N) != 1

    def objective(w):
        scores = (x @ w[1:] + w[0])[others]
        return (np.logaddexp(0, scores) - y[others] * scores).sum() + 0.5 * w[1:] @ w[1:]

    w = minimize(objective, np.zeros(3), tol=1e-9).x
    expected = expit(x @ w[1:] + w[0])[others]
    assert outputs(Logistic(), sample)[others] == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("spread", [1, 1e3, 1e6, 1e9])
def test_a_linear_svm_beside_a_huge_idle_feature_is_sound_or_fails(spread, classes):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.standard_normal(400), 1.7e9 + spread * rng.standard_normal(400)])
    y = x[:, 0] + 0.5 * rng.standard_normal(400)
    y = np.digitize(y, np.linspace(-1.5, 1.5, classes + 1)[1:-1]) if classes else y
    try:
        found = fitted(SVM(kernel="linear"), table(x[:100], y[:100], classes)).predict(x[100:])
    except RunError as error:
        assert spread >= 1e6
        assert "step=scale" in str(error)  # noqa: PT017
    else:
        # The noise alone gives 0.25 for a number, and errors of 0.15 and 0.27 for classes.
        assert np.mean((found - y[100:]) ** 2) < 0.4


@pytest.mark.parametrize("learner", [Logistic(), Lasso(), SVM(), SVM(1, "linear")], ids=named)
def test_a_solver_that_overflows_fails_with_a_cause(learner):
    sample = data(20, 2, 2)
    sample.x[3] = -1e200  # on the wrong side, so that no fit can pass it over
    with pytest.raises(RunError, match="step=scale"):
        fitted(learner, sample)
