# P(y = 1) = prior, and x given y is N(+-m, I), with means separation apart.
_target_: simstudy.distributions.TwoGaussians
# informative: how many features matter; null is all
# correlation: between neighbouring features
# fixed_counts: true gives each class its expected count in every sample
