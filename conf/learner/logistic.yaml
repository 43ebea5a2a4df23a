# Sum of log losses + penalty |w|^2, so scikit-learn's C is 1 / (2 penalty).
_target_: simstudy.learners.Logistic
