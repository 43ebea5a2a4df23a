# Mean loss + penalty (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2), intercept unpenalised.
_target_: simstudy.learners.Lasso
# penalty: scikit-learn's alpha
# l1_ratio: below 1 it is the elastic net
