# Least squares + penalty |w|^2, intercept unpenalised; penalty 0 gives the minimum norm.
_target_: simstudy.learners.Ridge
