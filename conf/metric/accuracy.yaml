# One minus the error rate.
accuracy:
  _target_: simstudy.metrics.Accuracy
  # threshold: null judges the model's own class
  # on: what the threshold applies to
