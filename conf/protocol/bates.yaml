# The interval of Bates, Hastie and Tibshirani: inner folds measure how far off CV tends to be.
bates:
  _target_: simstudy.protocols.Bates
