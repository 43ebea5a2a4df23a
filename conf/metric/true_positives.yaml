# Share of rows that are true positives.
true_positives:
  _target_: simstudy.metrics.TruePositives
  # threshold: null judges the model's own class
  # on: what the threshold applies to
