# A decision tree as scikit-learn's, for either task.
_target_: simstudy.learners.Tree
# max_depth: null grows it fully
