import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special
from sklearn import calibration, linear_model
from sklearn import metrics as sk

from simstudy import InputError
from simstudy import metrics as m

RNG = np.random.default_rng(0)
Y = (RNG.random(200) < 0.3).astype(float)
SCORE = np.round(Y + RNG.standard_normal(200) - 0.5, 1)  # with ties
PROBABILITY = special.expit(SCORE)
CLASS = (SCORE > 0).astype(float)
NUMBER = SCORE + RNG.standard_normal(200)
WEIGHT = RNG.integers(0, 4, 200).astype(float)


@pytest.mark.parametrize(
    ("metric", "y", "output", "theirs"),
    [
        (m.Squared(), NUMBER, SCORE, sk.mean_squared_error),
        (m.RMSE(), NUMBER, SCORE, sk.root_mean_squared_error),
        (m.R2(), NUMBER, SCORE, sk.r2_score),
        (m.Absolute(), NUMBER, SCORE, sk.mean_absolute_error),
        (m.ZeroOne(), Y, CLASS, sk.zero_one_loss),
        (m.Accuracy(), Y, CLASS, sk.accuracy_score),
        (m.BalancedAccuracy(), Y, CLASS, sk.balanced_accuracy_score),
        (m.BalancedAccuracy(), Y + CLASS, 2 * CLASS, sk.balanced_accuracy_score),
        (m.Precision(), Y, CLASS, sk.precision_score),
        (m.Recall(), Y, CLASS, sk.recall_score),
        (m.TruePositiveRate(), Y, CLASS, sk.recall_score),
        (
            m.FalsePositiveRate(),
            Y,
            CLASS,
            lambda *a, **k: 1 - sk.recall_score(*a, pos_label=0, **k),
        ),
        (m.FMeasure(), Y, CLASS, sk.f1_score),
        (m.FMeasure(alpha=1), Y, CLASS, sk.precision_score),
        (m.FMeasure(alpha=0), Y, CLASS, sk.recall_score),
        (m.FBeta(beta=2), Y, CLASS, lambda *a, **k: sk.fbeta_score(*a, beta=2, **k)),
        (
            m.Precision(threshold=0.5),
            Y,
            PROBABILITY,
            lambda y, p, **k: sk.precision_score(y, p >= 0.5, **k),
        ),
        (
            m.Recall(threshold=0.7, on="score"),
            Y,
            SCORE,
            lambda y, s, **k: sk.recall_score(y, s >= 0.7, **k),
        ),
        (m.Hinge(), Y, SCORE, sk.hinge_loss),
        (m.LogLoss(), Y, PROBABILITY, sk.log_loss),
        (m.Brier(), Y, PROBABILITY, sk.brier_score_loss),
        (m.AUC(), Y, SCORE, sk.roc_auc_score),
        (m.AveragePrecision(), Y, SCORE, sk.average_precision_score),
    ],
    ids=lambda value: getattr(value, "label", ""),
)
def test_agrees_with_scikit_learn(metric, y, output, theirs):
    for weight in (np.ones(200), WEIGHT):
        assert metric.value(y, output, weight) == pytest.approx(
            theirs(y, output, sample_weight=weight)
        )


def test_probabilities_of_several_classes():
    y, shares = Y + CLASS, special.softmax(np.c_[SCORE, NUMBER, -SCORE], 1)
    assert m.LogLoss().value(y, shares, WEIGHT) == pytest.approx(
        sk.log_loss(y, shares, sample_weight=WEIGHT)
    )
    assert m.Brier().losses(np.array([1.0]), np.array([[0.2, 0.5, 0.3]])) == pytest.approx([0.38])


@pytest.mark.parametrize(
    ("metric", "y", "output", "losses"),
    [
        (m.Perceptron(), [1, 1, 0, 0], [2, -0.5, 0.25, -1], [0, 0.5, 0.25, 0]),
        (m.EpsilonInsensitive(0.5), [0, 0, 0], [0.4, -2, 1], [0, 1.5, 0.5]),
        (m.Cost(matrix=[[0, 1], [5, 0]]), [0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 5, 0]),
        (m.TrueNegatives(), [0, 0, 1, 1], [0, 1, 0, 1], [1, 0, 0, 0]),
        (m.FalsePositives(), [0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 0, 0]),
        (m.FalseNegatives(), [0, 0, 1, 1], [0, 1, 0, 1], [0, 0, 1, 0]),
        (m.TruePositives(), [0, 0, 1, 1], [0, 1, 0, 1], [0, 0, 0, 1]),
    ],
)
def test_losses_by_hand(metric, y, output, losses):
    assert metric.losses(np.array(y, float), np.array(output, float)).tolist() == losses


@pytest.mark.parametrize("labels", [(0, 1), (-1, 1), (False, True), ("no", "yes")])
def test_any_labels(labels):
    y, said = np.array(labels)[Y.astype(int)], np.array(labels)[CLASS.astype(int)]
    assert m.roc_auc(y, SCORE) == pytest.approx(sk.roc_auc_score(y, SCORE))
    assert m.average_precision(list(y), list(SCORE)) == pytest.approx(
        sk.average_precision_score(Y, SCORE)
    )
    assert m.f_measure(y, said) == pytest.approx(sk.f1_score(Y, CLASS))
    assert m.f_beta(y, said, 0.5) == pytest.approx(sk.fbeta_score(Y, CLASS, beta=0.5))
    assert m.roc_auc(y, -SCORE, positive=labels[0]) == pytest.approx(m.roc_auc(y, SCORE))
    tn, fp, fn, tp = sk.confusion_matrix(Y, CLASS).ravel()
    assert m.confusion_counts(y, said) == (tp, fp, fn, tn)


def test_curves_agree_with_scikit_learn():
    np.testing.assert_allclose(
        m.roc_curve(Y, SCORE), sk.roc_curve(Y, SCORE, drop_intermediate=False)
    )
    precision, recall, _ = sk.precision_recall_curve(Y, SCORE)
    np.testing.assert_allclose(
        m.precision_recall_curve(Y, SCORE)[:2], [recall[-2::-1], precision[-2::-1]]
    )
    true, said = calibration.calibration_curve(Y, PROBABILITY, n_bins=7, strategy="uniform")
    np.testing.assert_allclose(m.calibration_curve(Y, PROBABILITY, 7)[:2], [said, true])


@pytest.mark.parametrize(("stretch", "prevalence"), [(1, 0.3), (10, 0.3), (0.01, 0.3), (1, 0.02)])
def test_calibration_agrees_with_logistic_regression(stretch, prevalence):
    weight = WEIGHT * np.where(Y == 1, prevalence / 0.3, 1)
    probability = special.expit(np.clip(stretch * SCORE - 1, -30, 30))
    odds = special.logit(probability)
    twin = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    slope = twin.fit(odds[:, None], Y, weight).coef_.item()
    assert m.CalibrationSlope().value(Y[None], probability[None], weight) == pytest.approx(
        slope, rel=1e-6
    )
    intercept = optimize.brentq(lambda a: weight @ (Y - special.expit(a + odds)), -50, 50)
    assert m.CalibrationIntercept().value(Y[None], probability[None], weight) == pytest.approx(
        intercept
    )


def test_one_positive_in_ten_thousand():
    assert m.average_precision(np.arange(10_000) == 0, np.zeros(10_000)) == pytest.approx(1e-4)


@given(st.permutations([(1, 9), (0, 9), (1, 5), (0, 5)]))
def test_ties_in_any_order(rows):
    y, scores = zip(*rows, strict=True)
    assert m.roc_auc(y, scores) == m.equal_error_rate(y, scores) == 0.5
    assert m.roc_curve(y, scores).x.tolist() == [0, 0.5, 1]


@given(st.lists(st.tuples(st.booleans(), st.integers(-3, 3)), min_size=1, max_size=30))
def test_ranking_measures_follow_their_definitions(rows):
    y, scores = map(np.array, zip(*rows, (True, 0), (False, 1), strict=True))
    gaps = scores[y][:, None] - scores[~y]
    assert m.roc_auc(y, scores) == pytest.approx(np.mean((gaps > 0) + (gaps == 0) / 2))
    assert m.average_precision(y, scores) == pytest.approx(sk.average_precision_score(y, scores))
    false, true, _ = sk.roc_curve(y, scores, drop_intermediate=False)
    assert m.equal_error_rate(y, scores) == pytest.approx(np.interp(1, false + true, false))


def test_delong_variance_from_all_pairs():
    gaps = SCORE[Y == 1][:, None] - SCORE[Y == 0]
    right = (gaps > 0) + (gaps == 0) / 2
    expected = sum(right.mean(axis).var(ddof=1) / right.shape[1 - axis] for axis in (0, 1))
    assert m.AUC().variance(Y, SCORE, np.ones(200)) == pytest.approx(expected)


@pytest.mark.parametrize(
    "metric",
    [
        m.AUC(),
        m.AveragePrecision(),
        m.EqualErrorRate(),
        m.FMeasure(),
        m.R2(),
        m.BalancedAccuracy(),
        m.CalibrationSlope(),
        m.CalibrationIntercept(),
    ],
    ids=lambda metric: metric.label,
)
@pytest.mark.parametrize("y", [[1.0], [0.0], [1.0, 1.0, 1.0], [0.0, 0.0]])
def test_undefined_on_one_row_or_one_class(metric, y):
    output = np.linspace(0.2, 0.9, len(y))
    assert np.isnan(
        m.measure(metric, y, output.round() if metric.needs == "prediction" else output)
    )


@pytest.mark.parametrize(
    ("y", "scores", "message"),
    [
        ([0, 1, 2], [1, 2, 3], "two classes"),
        ([0, 1], [1], "equally long"),
        ([0, 1], [1, np.nan], "missing"),
    ],
)
def test_bad_input(y, scores, message):
    with pytest.raises(InputError, match=message):
        m.roc_auc(y, scores)
