# Minus the logarithm of the true class's probability.
log_loss:
  _target_: simstudy.metrics.LogLoss
