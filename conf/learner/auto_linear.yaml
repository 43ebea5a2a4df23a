# Ridge, logistic or Cox regression on standardised features, which picks its own penalty.
_target_: simstudy.learners.AutoLinear
