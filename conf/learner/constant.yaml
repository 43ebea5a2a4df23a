# The training mean; for classes, the majority, with the training shares as probabilities.
_target_: simstudy.learners.Constant
