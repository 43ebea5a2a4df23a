# A decision tree as scikit-learn's, for either task.
_target_: simstudy.learners.Tree
# max_depth: null grows it fully
# class_weight: balanced gives each class the same total weight in a training set
