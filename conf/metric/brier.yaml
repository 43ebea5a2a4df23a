# Squared error of the probability; summed over the classes if there are more than two.
brier:
  _target_: simstudy.metrics.Brier
