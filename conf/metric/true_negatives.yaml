# Share of rows that are true negatives.
true_negatives:
  _target_: simstudy.metrics.TrueNegatives
  # threshold: null judges the model's own class
  # on: what the threshold applies to
