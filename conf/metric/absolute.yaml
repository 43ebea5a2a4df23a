# Absolute error.
absolute:
  _target_: simstudy.metrics.Absolute
