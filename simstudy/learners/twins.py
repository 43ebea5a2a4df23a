"""The built-in learners that are the same method as one of scikit-learn's estimators."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields
from functools import partial
from numbers import Real
from typing import Any

from simstudy.core.errors import InputError
from simstudy.learners.base import Learner
from simstudy.learners.boosting import Boosting
from simstudy.learners.forest import Forest
from simstudy.learners.kernel_ridge import KernelRidge
from simstudy.learners.knn import KNN
from simstudy.learners.lasso import Lasso
from simstudy.learners.lda import LDA
from simstudy.learners.least_squares import Ridge
from simstudy.learners.logistic import Logistic
from simstudy.learners.naive_bayes import NaiveBayes
from simstudy.learners.svm import SVM
from simstudy.learners.tree import Tree

Parameters = Mapping[str, Any]

_SAME_METHOD: dict[str, tuple[Any, ...]] = {
    "ccp_alpha": (0,),
    "class_weight": (None,),
    "criterion": ("gini", "squared_error", "friedman_mse", "deprecated"),
    "init": (None,),
    "loss": ("log_loss", "squared_error"),
    "max_features": (None,),
    "max_leaf_nodes": (None,),
    "min_impurity_decrease": (0,),
    "min_samples_split": (2,),
    "min_weight_fraction_leaf": (0,),
    "monotonic_cst": (None,),
    "n_iter_no_change": (None,),
    "splitter": ("best",),
}
"""scikit-learn's parameters that a tree learner may lack, and the values that it then acts as."""
_WITHOUT_EFFECT = {
    *("random_state", "n_jobs", "verbose", "warm_start", "oob_score"),
    *("alpha", "tol", "validation_fraction"),  # of other losses, and of early stopping
}


def _trees(learner: type[Learner], given: Parameters) -> Learner | None:
    own = {spec.name for spec in fields(learner)} & given.keys()
    for name in given.keys() - own - _WITHOUT_EFFECT:
        value = given[name]
        if not isinstance(value, str | Real | None) or value not in _SAME_METHOD.get(name, ()):
            return None
    leaf_is_share = isinstance(given.get("min_samples_leaf"), float)
    return None if leaf_is_share else learner(**{name: given[name] for name in own})


def _ridge(given: Parameters) -> Learner | None:
    penalty = given.get("alpha", 0)
    same = isinstance(penalty, int | float) and not given["positive"]
    return Ridge(penalty, given["fit_intercept"]) if same else None


def _lasso(given: Parameters) -> Learner | None:
    same = given["fit_intercept"] and not given["positive"]
    return Lasso(given["alpha"], given.get("l1_ratio", 1.0)) if same else None


def _logistic(given: Parameters) -> Learner | None:
    """With an L1 penalty it is not `Lasso`, since its C is not divided by the number of rows."""
    if given["l1_ratio"] or given.get("penalty", "l2") in ("l1", "elasticnet", None):
        return None
    if not given["fit_intercept"] or given["solver"] == "liblinear":  # which penalises it
        return None
    # From scikit-learn 1.10 on, there is no `penalty`, and C gives way to alpha = 1 / C.
    alpha = given["alpha"] if isinstance(given.get("C", ""), str) else 1 / given["C"]
    return Logistic(alpha / 2, given["class_weight"])


def _lda(given: Parameters) -> Learner | None:
    estimated = given["priors"] is None and given["covariance_estimator"] is None
    return LDA() if estimated and not given["shrinkage"] else None


def _naive_bayes(given: Parameters) -> Learner | None:
    return NaiveBayes(given["var_smoothing"]) if given["priors"] is None else None


def _knn(given: Parameters) -> Learner | None:
    euclidean = (given["metric"], given["p"]) == ("minkowski", 2) and not given["metric_params"]
    return KNN(given["n_neighbors"]) if given["weights"] == "uniform" and euclidean else None


def _kernel_ridge(given: Parameters) -> Learner | None:
    return KernelRidge(given["alpha"], given["gamma"]) if given["kernel"] == "rbf" else None


def _svm(given: Parameters) -> Learner | None:
    fixed = {"coef0": 0, "degree": 3, "epsilon": 0.1, "max_iter": -1, "break_ties": False}
    if given.get("probability") is True or any(given.get(k, v) != v for k, v in fixed.items()):
        return None
    gamma = None if given["gamma"] == "scale" else given["gamma"]
    return SVM(given["C"], given["kernel"], gamma, given.get("class_weight"))


_BY_CLASS_NAMES: dict[tuple[str, ...], Callable[[Parameters], Learner | None]] = {
    ("LinearRegression", "Ridge"): _ridge,
    ("Lasso", "ElasticNet"): _lasso,
    ("LogisticRegression",): _logistic,
    ("LinearDiscriminantAnalysis",): _lda,
    ("GaussianNB",): _naive_bayes,
    ("KNeighborsClassifier", "KNeighborsRegressor"): _knn,
    ("KernelRidge",): _kernel_ridge,
    ("SVC", "SVR"): _svm,
    ("DecisionTreeClassifier", "DecisionTreeRegressor"): partial(_trees, Tree),
    ("RandomForestClassifier", "RandomForestRegressor"): partial(_trees, Forest),
    ("GradientBoostingClassifier", "GradientBoostingRegressor"): partial(_trees, Boosting),
}


def twin_of(name: str, parameters: Parameters) -> Learner | None:
    """For the class of this name; None unless every parameter is accounted for."""
    for names, twin in _BY_CLASS_NAMES.items():
        if name in names:
            with suppress(InputError):  # a value that only scikit-learn takes
                return twin(parameters)
    return None
