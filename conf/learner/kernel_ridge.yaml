# Sum of squares + penalty |f|^2, with the kernel exp(-gamma |x - x'|^2) and no intercept.
_target_: simstudy.learners.KernelRidge
# gamma: null is 1 / features

#: name: kernel ridge regression
#: text: The model $f$ minimises $\sum_i (y_i - f(x_i))^2 + \lambda \|f\|^2$ in the space of the
#:   kernel $\exp(-\gamma \|x - z\|^2)$, without an intercept [@hastie2009]. Two classes are coded
#:   as $\pm 1$.
#: gamma: $\gamma$
#: gamma=null: $\gamma$ is one over the number of features.
