# Sum of squares + penalty |f|^2, with the kernel exp(-gamma |x - x'|^2) and no intercept.
_target_: simstudy.learners.KernelRidge
# gamma: null is 1 / features
