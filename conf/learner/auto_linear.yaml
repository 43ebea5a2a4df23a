# Ridge or logistic regression on standardised features, which picks its own penalty.
_target_: simstudy.learners.AutoLinear

#: name: a penalised linear model
#: text: The features are standardised, and ridge regression, or for classes logistic regression,
#:   is fitted with the penalty that maximises the marginal likelihood.
