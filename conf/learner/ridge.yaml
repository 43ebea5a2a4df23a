# Least squares + penalty |w|^2, intercept unpenalised; penalty 0 gives the minimum norm.
_target_: simstudy.learners.Ridge

#: name: ridge regression
#: text: The model $a + w^\top x$ minimises $\sum_i (y_i - a - w^\top x_i)^2 + \lambda \|w\|^2$
#:   [@hoerl1970].
#: penalty=0: At $\lambda = 0$ this is least squares, with the minimum norm where the fit is not
#:   unique.
#: intercept=true:
#: intercept=false: The intercept $a$ is fixed at 0.
