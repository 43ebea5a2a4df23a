# A numeric target that is linear in correlated normal, skewed, binary and categorical features.
_target_: simstudy.distributions.MixedLinear
# dim: all features; those that are not skewed, binary or categorical are normal, and come first
# informative: how many features matter; null is all
# correlation: between the normals behind neighbouring features
# log_sd: the standard deviation of a skewed feature's logarithm
# rate: how often a binary feature is 1
# levels: of a categorical feature, which has a column for each but the first
