import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn import linear_model, model_selection, neighbors
from sklearn.metrics import roc_auc_score
from support import assert_near, run
from support_fits import (
    averaged,
    evaluated,
    fitted,
    splits_of,
    table,
)
from support_protocols import (
    CLASSES,
    LABELS,
    NUMBERS,
    X,
    Y,
    Z,
    applied,
    around,
    figures,
    first,
    losses,
    outer,
    ridge,
    seen,
    splits,
)

from simstudy import InputError
from simstudy import protocols as p
from simstudy.distributions import Clustered, Linear, TwoGaussians
from simstudy.learners import KNN, LDA, Constant, Fixed, Polynomial, Ridge

PENALTIES = [0.1, 3.0, 10.0, 30.0, 1000.0]


def test_holdout_and_its_normal_interval():
    protocol = p.Holdout(0.3)
    outcome = applied(protocol, NUMBERS)
    ((train, test),) = splits(protocol)
    assert (len(train), len(test)) == (30, 13)
    assert figures(outcome) == around(
        losses(train, test).mean(), Z * stats.sem(losses(train, test))
    )


@pytest.mark.parametrize("errors", [0, 3, 20])
def test_wilson_agrees_with_scipy(errors):
    y = np.arange(20) % 2
    sample = table(np.where(np.arange(20) < errors, -1, 1) * (2 * y - 1), y, 2)
    outcome = applied(p.KFold(interval="wilson", confidence=0.9), sample, learner=Fixed())
    assert figures(outcome)[1:] == pytest.approx(
        stats.binomtest(errors, 20).proportion_ci(0.9, "wilson")
    )


def test_no_errors_do_not_give_a_zero_width():
    perfect = table(2.0 * LABELS - 1, LABELS, 2)
    outcome = applied(p.Holdout(0.5), perfect, learner=Fixed(), metrics=["zero_one", "auc"])
    assert figures(outcome, "zero_one") == pytest.approx((0, 0, Z**2 / (22 + Z**2)))
    assert figures(outcome, "auc")[1] < 0.9


def test_the_auc_interval_is_delongs_on_the_logit_scale():
    protocol = p.Holdout(0.8)
    outcome = applied(protocol, CLASSES, learner=Fixed([1, 0, 0, 0, 0, 0]), metrics="auc")
    ((_, test),) = splits(protocol, CLASSES)
    auc = roc_auc_score(LABELS[test], X[test, 0])
    wins = np.greater.outer(*(X[test, 0][LABELS[test] == k] for k in (1, 0)))
    half = (
        Z
        * np.sqrt(sum(wins.mean(a).var(ddof=1) / wins.shape[1 - a] for a in (0, 1)))
        / (auc * (1 - auc))
    )
    assert figures(outcome, "auc") == pytest.approx(
        special.expit(special.logit(auc) + np.array([0, -half, half]))
    )


def test_kfold_and_its_intervals():
    protocol = p.KFold(5)
    outcome = applied(protocol, NUMBERS)
    folds = [losses(*pair) for pair in splits(protocol)]
    rows, means = np.concatenate(folds), [fold.mean() for fold in folds]
    assert figures(outcome) == around(rows.mean(), Z * stats.sem(rows))
    outcome = applied(p.KFold(5, aggregate="folds", interval="folds"), NUMBERS)
    assert figures(outcome) == around(np.mean(means), Z * stats.sem(means))


def test_rows_or_folds_are_averaged_by_name():
    def uneven(n, rng):
        return [([3, 4], [0, 1, 2]), ([0, 1, 2], [3, 4])]

    sample = table(np.ones(5), [1, 1, 1, 0, 0], 2)
    for aggregate, expected in [("auto", 0.4), ("pooled", 0.4), ("folds", 0.5)]:
        outcome = applied(p.SplitFunction(uneven, aggregate), sample, learner=Fixed())
        assert figures(outcome, "zero_one") == (expected,)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("repeats", [1, 3])
def test_auc_is_pooled_or_averaged(repeats):
    twin = neighbors.KNeighborsClassifier(7)
    protocol = p.KFold(4, repeats, stratified=True)
    outcome = applied(protocol, CLASSES, learner=KNN(7), metrics="auc")
    pairs = splits(protocol, CLASSES)
    by_fold = model_selection.cross_val_score(twin, X, LABELS, cv=pairs, scoring="roc_auc")
    assert figures(outcome, "auc")[0] == pytest.approx(by_fold.mean())
    outcome = applied(
        p.KFold(4, repeats, "pooled", stratified=True), CLASSES, learner=KNN(7), metrics="auc"
    )
    pooled = [
        roc_auc_score(
            LABELS,
            model_selection.cross_val_predict(
                twin, X, LABELS, cv=pairs[i : i + 4], method="predict_proba"
            )[:, 1],
        )
        for i in range(0, len(pairs), 4)
    ]
    assert figures(outcome, "auc")[0] == pytest.approx(np.mean(pooled))


def test_undefined_folds_are_skipped_and_counted():
    protocol = p.KFold(15)
    outcome = applied(protocol, CLASSES, learner=Fixed(), metrics="auc")
    tests = [test for _, test in splits(protocol, CLASSES) if len(set(LABELS[test])) == 2]
    assert outcome["auc"]["skipped"] == 15 - len(tests) > 0
    assert figures(outcome, "auc")[0] == pytest.approx(
        np.mean([roc_auc_score(LABELS[t], X[t].sum(1)) for t in tests])
    )


def test_corrected_t():
    protocol = p.RandomSplits(8, 0.25)
    outcome = applied(protocol, NUMBERS)
    scores = [losses(*pair).mean() for pair in splits(protocol)]
    half = stats.t.ppf(0.975, 7) * np.std(scores, ddof=1) * np.sqrt(1 / 8 + 11 / 32)
    assert figures(outcome) == around(np.mean(scores), half)


def test_the_cautious_interval_holds_the_others():
    def bounds(interval, sample, **config):
        outcome = applied(p.KFold(5, 2, interval=interval), sample, **config)
        return figures(outcome)[1:]

    lows, highs = zip(bounds("naive", NUMBERS), bounds("corrected_t", NUMBERS), strict=True)
    assert bounds("cautious", NUMBERS) == (min(lows), max(highs))
    perfect = table(2.0 * LABELS - 1, LABELS, 2)
    assert bounds("cautious", perfect, learner=Fixed()) == pytest.approx((0, Z**2 / (43 + Z**2)))


def test_conservative_z_estimates_the_variance_at_half_the_rows():
    # A fixed model's losses are IID with variance 2, so two random test sets of 4 among 20 rows
    # give an estimate of variance 2 (1/20 + (1/4 - 1/20) / 2).
    protocol = p.RandomSplits(2, 0.1, "conservative_z", halvings=3)
    result = run(Linear(dim=1), Fixed(1), protocol, 40, 20_000)
    variance = (((result.upper - result.lower) / (2 * Z)) ** 2).values.ravel()
    assert abs(variance.mean() - 2 * (1 / 20 + 0.1)) < 4 * stats.sem(variance) < 0.015


@pytest.mark.slow_but_first
@pytest.mark.parametrize("seed", range(4))
def test_bates_from_its_definition(seed):
    protocol = p.Bates(4, 3)
    outcome = applied(protocol, NUMBERS, seed=seed)
    pairs, inside, outside, terms = outer(splits(protocol, seed=seed)), [], [], []
    assert len(pairs) == 12
    for s, (train, test) in enumerate(pairs):
        others = [pairs[j][1] for j in range(s // 4 * 4, s // 4 * 4 + 4) if j != s]
        inside.append(np.concatenate([losses(np.setdiff1d(train, fold), fold) for fold in others]))
        outside.append(losses(train, test))
        terms.append(
            (inside[-1].mean() - outside[-1].mean()) ** 2 - outside[-1].var(ddof=1) / len(test)
        )
    inside, outside = np.concatenate(inside), np.concatenate(outside)
    naive = inside.std(ddof=1) / np.sqrt(43)
    error = np.clip(np.sqrt(max(3 / 4 * np.mean(terms), 0)), naive, 2 * naive)
    assert figures(outcome) == around(
        inside.mean() - 1.5 * (inside.mean() - outside.mean()), Z * error
    )


def test_leave_pair_out_visits_every_pair():
    sample = table(X[:14], LABELS[:14], 2)
    outcome = applied(p.LeavePairOut(), sample, learner=KNN(3), metrics="auc")
    wins = []
    for pair in ([i, j] for i in range(14) for j in range(14) if LABELS[i] < LABELS[j]):
        rest = np.setdiff1d(range(14), pair)
        low, high = neighbors.KNeighborsRegressor(3).fit(X[rest], LABELS[rest]).predict(X[pair])
        wins.append((high > low) + (high == low) / 2)
    assert figures(outcome, "auc") == pytest.approx((np.mean(wins),))
    assert outcome["auc"]["fits"] == len(wins) + 1


def blend_632_plus(apparent, left_out, gamma, better):
    capped = better(left_out, gamma)
    rate = (capped - apparent) / (gamma - apparent)
    blend = 0.368 * apparent + 0.632 * left_out
    return blend + (capped - apparent) * 0.368 * 0.632 * rate / (1 - 0.368 * rate)


def test_the_bootstraps_from_their_definitions():
    every = np.arange(43)
    counts = np.array(
        [np.bincount(train, minlength=43) for train, _ in splits({"b": p.LooBootstrap(7)})]
    )
    by_row = np.array([losses(np.repeat(every, c), every) for c in counts])
    left_out = np.mean(
        [row[c == 0].mean() for row, c in zip(by_row.T, counts.T, strict=True) if (c == 0).any()]
    )
    apparent = losses(every, every).mean()
    gamma = np.mean((Y[:, None] - ridge(every).predict(X)) ** 2)
    expected = {
        p.LooBootstrap: left_out,
        p.Bootstrap632: 0.368 * apparent + 0.632 * left_out,
        p.Bootstrap632Plus: blend_632_plus(apparent, left_out, gamma, min),
        p.OptimismBootstrap: apparent + np.mean(by_row.mean(1) - (by_row * counts).mean(1)),
    }
    for protocol, value in expected.items():
        assert figures(applied({"b": protocol(7)}, NUMBERS)) == pytest.approx((value,))


def test_the_bootstraps_for_auc():
    def auc(train, test):
        model = neighbors.KNeighborsRegressor(5).fit(X[train], LABELS[train])
        return roc_auc_score(LABELS[test], model.predict(X[test]))

    every = np.arange(43)
    draws = [train for train, _ in splits({"b": p.LooBootstrap(9)}, CLASSES)]
    apparent, left_out = auc(every, every), np.mean([auc(d, np.setdiff1d(every, d)) for d in draws])
    expected = {
        p.LooBootstrap: left_out,
        p.Bootstrap632Plus: blend_632_plus(apparent, left_out, 0.5, max),
        p.OptimismBootstrap: apparent - np.mean([auc(d, d) - auc(d, every) for d in draws]),
    }
    for protocol, value in expected.items():
        assert figures(
            applied({"b": protocol(9)}, CLASSES, learner=KNN(5), metrics="auc"), "auc"
        ) == pytest.approx((value,))


def search(cv, **options):
    grid = {"alpha": PENALTIES}
    return model_selection.GridSearchCV(
        linear_model.Ridge(), grid, cv=cv, scoring="neg_mean_squared_error", **options
    )


def test_a_plain_protocol_reports_the_winners_own_score():
    protocol = p.KFold(5, aggregate="folds")
    outcome = applied(protocol, NUMBERS, tune={"penalty": PENALTIES})
    twin = search(splits(protocol)).fit(X, Y)
    assert first(outcome)["candidate"] == twin.best_index_
    assert figures(outcome)[0] == pytest.approx(-twin.best_score_)
    assert first(outcome)["fits"] == 25 + 1


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_nested_agrees_with_cross_val_score_of_grid_search(seed):
    protocol = p.Nested(4, aggregate="folds", final="retune")
    outcome = applied(protocol, NUMBERS, seed=seed, tune={"penalty": PENALTIES})
    pairs, fold = outer(splits(protocol, seed=seed)), np.zeros(43, int)
    for i, (_, test) in enumerate(pairs):
        fold[test] = i
    scores = [
        model_selection.cross_val_score(
            search(model_selection.PredefinedSplit(fold[train])),
            X,
            Y,
            cv=[(train, test)],
            scoring="neg_mean_squared_error",
        )
        for train, test in pairs
    ]
    assert figures(outcome)[0] == pytest.approx(-np.mean(scores))
    assert first(outcome)["candidate"] == search(pairs).fit(X, Y).best_index_


@pytest.mark.parametrize("refit", [True, False])
def test_triple_from_its_definition(refit):
    protocol = p.Triple(test_fraction=0.2, validation_fraction=0.3, refit=refit)
    outcome = first(applied(protocol, NUMBERS, tune={"penalty": PENALTIES}))
    (train, validation), *_, (_, test) = splits(protocol, tune={"level": [0, 1]})
    assert (len(train), len(validation), len(test)) == (21, 13, 9)
    assert sorted([*train, *validation, *test]) == [*range(43)]
    best = np.argmin([losses(train, validation, penalty).mean() for penalty in PENALTIES])
    tested, returned = ([*train, *validation], range(43)) if refit else (train, train)
    assert outcome["candidate"] == best
    assert outcome["estimate"] == pytest.approx(losses(tested, test, PENALTIES[best]).mean())
    assert outcome["truth"] == pytest.approx(losses(returned, range(43), PENALTIES[best]).mean())


def test_tuned_holdout_from_its_definition():
    protocol = p.TunedHoldout(k=3)
    result = evaluated(NUMBERS, protocol, tune={"penalty": PENALTIES})
    found = splits_of(protocol, NUMBERS, tune={"level": [0, 1]})
    train, test = outer(found)[0]
    inner = {tuple(fold): (rest, fold) for rest, fold in found if len(rest) < len(train)}.values()
    assert sorted(np.concatenate([fold for _, fold in inner])) == sorted(train)
    best = np.argmin([sum(losses(*pair, penalty).sum() for pair in inner) for penalty in PENALTIES])
    assert result.chosen == {"penalty": PENALTIES[best]}
    np.testing.assert_allclose(result.model.predict(X), ridge(train, PENALTIES[best]).predict(X))
    assert result.estimate == pytest.approx(losses(train, test, PENALTIES[best]).mean())


@pytest.mark.parametrize(
    ("tune", "choices", "expected"),
    [
        ({"penalty": [0.01, 0.1, 1, 10]}, [0, 0, 3], {"penalty": 0.1}),
        ({"penalty": [0.01, 0.1, 1, 10]}, [0, 1], {"penalty": np.sqrt(0.001)}),
        ({"penalty": [0, 1, 2, 3]}, [0, 0, 1, 2], {"penalty": 0.75}),
        ({"degree": [1, 3, 5, 8]}, [0, 3, 3, 1], {"degree": 5}),
        ({"degree": [1, 3], "penalty": [1, 2, 3]}, [0, 4, 4], {"degree": 3, "penalty": 5 / 3}),
        ({"learner": [Ridge(), Constant(), KNN()]}, [2, 0, 2, 1], {"learner": "knn"}),
        (
            [{"learner": [Constant()]}, {"penalty": [1, 2, 3]}],
            [0, 1, 2],
            {"learner": "polynomial", "penalty": 1.5},
        ),
    ],
)
def test_averaging_the_choices(tune, choices, expected):
    sample = table(X[:, 0], Y)
    result = averaged(Polynomial(), sample, tune, choices)
    settings = dict(result.chosen)
    assert settings == pytest.approx(expected)
    direct = KNN() if settings.pop("learner", None) == "knn" else Polynomial(**settings)
    np.testing.assert_allclose(
        result.model.predict(sample.x), fitted(direct, sample).predict(sample.x)
    )


def test_fits_are_counted_as_the_lectures_count_them():
    protocols = {
        "kfold": p.KFold(5),
        "resubstitution": None,
        "triple": None,
        "kept": p.Triple(refit=False),
        "tuned_holdout": p.TunedHoldout(k=5),
        "nested": p.Nested(5),
        "retuned": p.Nested(5, final="retune", inner_k=3),
    }
    result = run(
        "sine", Polynomial(), protocols, 40, 3, tune={"degree": [1, 3], "penalty": [0.01, 0.1, 1]}
    )
    assert result.n_fits.values.ravel().tolist() == [
        31,
        6,
        8,
        6,
        31,
        6 * 20 + 5 + 1,
        6 * 15 + 5 + 6 * 3 + 1,
    ]


def test_regret_and_choices_are_stored():
    degrees = [1, 3, 6]
    tuned = run(
        "sine", Polynomial(penalty=1e-6), "kfold", 30, 200, tune={"degree": degrees}
    ).squeeze()
    each = run(
        "sine", Polynomial(penalty=1e-6), "kfold", 30, 200, factors={"learner.degree": degrees}
    ).squeeze()
    best = each.estimate.argmin("learner.degree")
    np.testing.assert_array_equal(tuned.chosen_degree, np.array(degrees)[best])
    np.testing.assert_allclose(
        tuned.regret,
        each.truth.isel({"learner.degree": best}) - each.truth.min("learner.degree"),
        atol=1e-10,
    )
    assert tuned.mean_regret > 0


def test_ties_go_to_the_first_candidate_and_the_tune_metric_selects():
    sample = table(X[:, :1], LABELS, 2)
    outcome = applied(
        p.KFold(), sample, learner=Fixed(), tune={"slope": [-1, 9, 1, 3]}, metrics="zero_one"
    )
    assert first(outcome)["candidate"] == 1
    outcome = applied(
        p.KFold(), sample, learner=Fixed(), tune={"slope": [-1, 9, 1, 3]}, tune_metric="log_loss"
    )
    assert first(outcome)["candidate"] == 2
    outcome = applied(
        p.KFold(3), sample, learner=Fixed(), tune={"slope": [-1, 2]}, tune_metric="auc"
    )
    assert first(outcome)["candidate"] == 1


@pytest.mark.parametrize(
    "protocol",
    [
        p.Nested(4, grouped=True),
        p.Nested(4, inner_k=2, final="retune", grouped=True),
        p.Triple(0.25, validation_fraction=0.25, grouped=True),
        p.TunedHoldout(0.25, k=3, grouped=True),
        p.Tuned(p.RandomSplits(3, grouped=True), 3),
        p.BBC(4, 5, grouped=True),
    ],
    ids=lambda protocol: protocol.label,
)
def test_groups_reach_the_inner_splits(protocol):
    sample = table(np.arange(36), Y[:36], groups=np.arange(36) // 3)
    held_out = seen(protocol, sample, tune={"level": [0, 1]})
    assert len(held_out) >= 3
    assert not any(set(train // 3) & set(test // 3) for train, test in held_out)


def test_tuning_inside_a_resample_keeps_copies_together():
    found = seen(
        p.Tuned(p.Bootstrap632(4), 3), table(np.arange(30), Y[:30]), tune={"level": [0, 1]}
    )
    inner = [(train, test) for train, test in found if len(test) < 30]
    assert len(inner) == (4 + 1) * 3 * 2
    assert any(len(set(train)) < len(train) for train, _ in inner)
    assert not any(set(train) & set(test) for train, test in inner)


@pytest.mark.slow
@given(st.integers(6, 40), st.integers(2, 6), st.booleans(), st.integers(0, 99))
def test_folds_partition_the_rows_evenly(n, k, stratified, seed):
    protocol, sample = p.KFold(k, stratified=stratified), table(X[:n], np.arange(n) % 3 == 0, 2)
    held = evaluated(sample, protocol, "constant", metrics="brier", seed=seed).predictions
    assert held.row.tolist() == list(range(n))
    folds = held.groupby("split")["observed"]
    assert len(folds) == k
    assert np.ptp(folds.size().values) <= 1
    assert not stratified or np.ptp(folds.sum().values) <= 1
    others = (sample.y.sum() - folds.transform("sum")) / (n - folds.transform("size"))
    np.testing.assert_allclose(
        held.probability_1, others, atol=1e-12
    )  # all of them were trained on


@pytest.mark.slow
@given(st.floats(0.1, 0.9), st.integers(0, 99))
def test_a_stratified_holdout_keeps_the_class_shares(fraction, seed):
    ((_, test),) = splits(p.Holdout(fraction, stratified=True), CLASSES, seed=seed)
    assert abs(LABELS[test].sum() - LABELS.mean() * len(test)) < 1


def test_any_scikit_learn_splitter():
    for splitter in (model_selection.TimeSeriesSplit(3), model_selection.GroupKFold(3)):
        groups = np.arange(43) % 7 if "Group" in repr(splitter) else None
        outcome = applied(p.Splitter(splitter, "folds"), table(X, Y, groups=groups))
        scores = model_selection.cross_val_score(
            linear_model.Ridge(), X, Y, groups=groups, cv=splitter, scoring="neg_mean_squared_error"
        )
        assert figures(outcome) == pytest.approx((-scores.mean(),))


def test_coverage_of_the_wilson_interval_is_the_binomial_sum():
    result = run(TwoGaussians(), Fixed(), p.Holdout(0.5), 40, 20_000)
    risk, errors = stats.norm.cdf(-1), np.arange(21)
    low, high = np.array([stats.binomtest(k, 20).proportion_ci(method="wilson") for k in errors]).T
    chance = stats.binom.pmf(errors, 20, risk)
    assert_near(result, "coverage", chance @ ((low <= risk) & (risk <= high)), at_most=0.002)
    assert_near(result, "miss_below", chance @ (risk < low))
    assert_near(result, "miss_above", chance @ (risk > high))
    assert_near(result, "width", chance @ (high - low), at_most=0.001)


def test_the_auc_interval_covers():
    result = run(
        TwoGaussians(separation=1.2), LDA(), p.Holdout(0.5, refit=False), 300, 3000, metrics="auc"
    )
    assert_near(result, "coverage", 0.95, at_most=0.005)


def test_the_default_n_plays_no_part_once_n_is_swept():
    result = run(distribution=Clustered(sites=40), factors={"n": [80, 120]}, replicates=4)
    assert (result["n_failed"] == 0).all()


def test_own_splits_declare_their_smallest_training_set_and_their_gap():
    def own(n, rng):
        yield [0, 1, 1, 2], [9, 6]
        yield np.arange(n) < 5, [7]

    sample = NUMBERS.take(slice(10))
    assert first(applied(own, sample, learner=KNN(4)))["fits"] == 2 + 1
    with pytest.raises(InputError, match="4"):
        applied(own, sample, learner=KNN(5))

    def with_a_gap(n, rng):
        yield np.arange(30), np.arange(32, n)

    found = seen(p.Tuned(p.SplitFunction(with_a_gap), 3), NUMBERS, tune={"level": [0, 1]})
    assert len(found) > 2 * 3
    assert {test.min() - train.max() - 1 for train, test in found} == {2}


@pytest.mark.parametrize(
    ("train", "cause"), [([[0, 1], [2, 3]], "one list of row"), (np.arange(0), "an empty side")]
)
def test_a_malformed_split_is_refused(train, cause):
    with pytest.raises(InputError, match=cause):
        run(protocols=lambda n, rng: [(train, [5])], n=10)
