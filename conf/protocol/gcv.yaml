# Generalised cross-validation: the training error over (1 - df / n)^2.
gcv:
  _target_: simstudy.protocols.GCV
