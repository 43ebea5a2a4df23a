"""Learners that fit whole batches, steps before them, and the scikit-learn adapter."""

from simstudy.core.registry import export_parts
from simstudy.learners.base import Learner
from simstudy.learners.boosting import Boosting
from simstudy.learners.cox import Cox
from simstudy.learners.estimator import Estimator
from simstudy.learners.estimator_step import EstimatorStep
from simstudy.learners.feature_steps import Impute, Scale, Screen
from simstudy.learners.forest import Forest
from simstudy.learners.kernel_ridge import KernelRidge
from simstudy.learners.knn import KNN
from simstudy.learners.lasso import Lasso
from simstudy.learners.lda import LDA
from simstudy.learners.least_squares import Polynomial, Ridge
from simstudy.learners.linear import Constant, Fixed
from simstudy.learners.logistic import Logistic
from simstudy.learners.naive_bayes import NaiveBayes
from simstudy.learners.svm import SVM
from simstudy.learners.tree import Tree

__all__ = [
    "KNN",
    "LDA",
    "SVM",
    "Boosting",
    "Constant",
    "Cox",
    "Estimator",
    "EstimatorStep",
    "Fixed",
    "Forest",
    "Impute",
    "KernelRidge",
    "Lasso",
    "Learner",
    "Logistic",
    "NaiveBayes",
    "Polynomial",
    "Ridge",
    "Scale",
    "Screen",
    "Tree",
]

export_parts(__name__)
