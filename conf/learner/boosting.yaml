# Gradient boosting as scikit-learn's: squared error for numbers, log-loss for classes.
_target_: simstudy.learners.Boosting
# subsample: the share of the rows that each tree draws
# max_features: tried at each node: a count, a share, sqrt, log2, or null for all
# class_weight: balanced gives each class the same total weight in a training set
