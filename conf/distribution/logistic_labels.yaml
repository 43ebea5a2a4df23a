# x ~ N(0, I) and logit P(y = 1 | x) = a + b.x, with |b| = signal and P(y = 1) = prior.
_target_: simstudy.distributions.LogisticLabels
# informative: how many features matter; null is all
# correlation: between neighbouring features
# fixed_counts: true gives each class its expected count in every sample
