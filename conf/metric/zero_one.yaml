# Error rate.
zero_one:
  _target_: simstudy.metrics.ZeroOne
  # threshold: null judges the model's own class
  # on: what the threshold applies to
