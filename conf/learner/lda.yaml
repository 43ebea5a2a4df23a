# Linear discriminant analysis, with the maximum-likelihood covariance, as scikit-learn's.
_target_: simstudy.learners.LDA
