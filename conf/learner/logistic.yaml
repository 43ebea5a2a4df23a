# Sum of log losses + penalty |w|^2, so scikit-learn's C is 1 / (2 penalty).
_target_: simstudy.learners.Logistic
# class_weight: balanced gives each class the same total weight in a training set
