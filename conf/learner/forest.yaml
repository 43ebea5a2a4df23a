# A random forest as scikit-learn's, for either task.
_target_: simstudy.learners.Forest
# max_features: sqrt for classes, all for numbers; or a count, a share, sqrt, log2, null (all)
# max_depth: null grows the trees fully
# bootstrap: false draws each tree's rows without replacement
# max_samples: each tree's rows: a count, a share, or null for as many as there are
# stratify: true draws from each class in proportion
# class_weight: balanced gives each class the same total weight in a training set
