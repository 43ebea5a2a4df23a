# Equally likely classes, each clusters Gaussians, in turn around a circle.
_target_: simstudy.distributions.Mixture
# correlation: between neighbouring features
# fixed_counts: true gives each class its expected count in every sample
